//! Every script that `setup` can print, linted and run. The rules are written from AMD's releases,
//! and share nothing with the code that chooses the steps.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

use super::machines::{
    DISTRIBUTIONS, OllamaState, PURPOSES, State, UNIT, fresh, on, request, script_for, with_an_app,
};
use super::sandbox::{Ran, STAND_IN, Sandbox};
use super::*;
use crate::facts::{Gfx, Installer};
use crate::tables::devices;
use crate::testing::Machine;

struct Case {
    /// The machine that the script runs on, which may be a new distribution.
    machine: Machine,
    state: State,
    purpose: Purpose,
    gfx: Option<Gfx>,
    script: String,
}

fn requests() -> Vec<SetupRequest> {
    let with_image =
        |name: &str| SetupRequest { image: Image::by_its_tag(name), ..request(Purpose::Docker) };
    let off_path =
        SetupRequest { doctors_folder: Some("/no such/it's".into()), ..request(Purpose::Pytorch) };
    let own = SetupRequest { destination: Destination::Examined, ..request(Purpose::Pytorch) };
    PURPOSES.map(request).into_iter().chain([with_image("a:rocm7.14"), off_path, own]).collect()
}

/// Each state of the system, and then each Ollama and each kind of environment on two of them.
fn machines(distribution: [&str; 3]) -> Vec<(Machine, State)> {
    let in_state = |state: &State| Some((state.on(on(distribution))?, *state));
    let mut all = Vec::from_iter(State::ALL.iter().filter_map(in_state));
    for (machine, state) in [State::Nothing, State::BridgeAlone].iter().filter_map(in_state) {
        let ollamas = OllamaState::ALL.map(|state| state.on(machine.clone()));
        let apps = [
            with_an_app(machine.clone(), |_| ()),
            with_an_app(machine.clone(), |setup| setup.is_conda = true),
            with_an_app(machine, |setup| {
                (setup.installer, setup.has_uv_lock) = (Installer::Uv, true)
            }),
        ];
        all.extend(ollamas.into_iter().chain(apps).map(|machine| (machine, state)));
    }
    all
}

/// One case for each script. Two that differ only in the GPU's numbers or Ubuntu's count as one.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let numbers = "(,device-)?gfx[0-9]+|0x[0-9A-F]{4},[0-9,]+|_VERSION=[0-9.]+|\
                   jammy|noble|resolute|2[246][.]?04";
    let numbers = Regex::new(numbers).unwrap();
    // The id matters only where librocdxg lacks it.
    let kinds = devices::all().map(|model| ((model.gfx, model.built_in_since.is_some()), model.id));
    let ids = BTreeMap::from_iter(kinds).into_values().map(|id| id.to_string());
    let names = ids.chain(["0x1234", "gfx1102", "780M"].map(String::from));
    let cards = names.filter_map(|name| match card::choose(&Facts::default(), Some(&name)) {
        Ok(Choice::Amd(card)) => Some(card).filter(|card| card.support != Support::NoKnownPath),
        _ => panic!("{name}"),
    });
    let (cards, requests, mut cases) = (Vec::from_iter(cards), requests(), BTreeMap::new());
    for (machine, state) in DISTRIBUTIONS.into_iter().flat_map(machines) {
        for machine in [machine.clone(), machine.windows_build(19045)] {
            let stack = Stack::of(&machine.facts);
            for (card, request) in
                cards.iter().flat_map(|card| requests.iter().map(move |it| (card, it)))
            {
                let Ok(route::InstallRoute { job, runs_here, .. }) =
                    route::choose(card, &stack, request)
                else {
                    continue;
                };
                let script = job.script.text(&job.stack);
                let target = card.gfx.map_or("gfx1".into(), String::from);
                assert_eq!(script.contains("gfx1"), script.contains(&target));
                cases.entry(numbers.replace_all(&script, "").into_owned()).or_insert_with(|| {
                    let (machine, state) = match runs_here {
                        false => (fresh(), State::Nothing),
                        true => (machine.clone(), state),
                    };
                    Case { machine, state, purpose: request.purpose, gfx: card.gfx, script }
                });
            }
        }
    }
    cases.into_values().collect()
});

#[test]
#[ignore = "generates hundreds of scripts: run tests/run"]
fn every_script_fits_a_terminal() {
    let lines = CASES.iter().flat_map(|case| case.script.lines());
    assert_eq!(BTreeSet::from_iter(lines.filter(|line| line.len() > 80)), BTreeSet::new());
}

#[test]
#[ignore = "needs shellcheck: run tests/run"]
fn every_script_passes_shellcheck() {
    let folder = tempfile::tempdir().unwrap();
    let undo = Regex::new("(?s)<<'END'\n#!/usr/bin/env bash\n(.*?\n)END").unwrap();
    let written =
        CASES.iter().filter_map(|case| Some(undo.captures(&case.script)?.get(1)?.as_str()));
    let written = BTreeSet::from_iter(written);
    assert!(written.len() > 2);
    let scripts = CASES.iter().map(|case| {
        // shellcheck does not look inside a here-document.
        case.script.split_once('\n').unwrap().1.strip_suffix("END_OF_SCRIPT\n").unwrap()
    });
    let scripts = scripts.chain(written);
    let files = scripts.enumerate().map(|(index, script)| {
        let file = folder.path().join(index.to_string());
        fs::write(&file, format!("#!/usr/bin/env bash\n{script}")).unwrap();
        file
    });
    let ran = Command::new("shellcheck").arg("--norc").arg(STAND_IN).args(files).output();
    let ran = ran.expect("shellcheck must be installed");
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
}

#[test]
#[ignore = "runs hundreds of scripts: run tests/run"]
fn every_script_runs_to_its_end_and_breaks_no_rule() {
    assert!(CASES.len() > 200, "{}", CASES.len());
    println!("{} scripts", CASES.len());
    for (index, case) in CASES.iter().enumerate() {
        let sandbox = Sandbox::like(&case.machine.facts);
        let sandbox = if index % 2 == 0 { sandbox } else { sandbox.for_root() };
        let mut ran = sandbox.run(&case.script);
        // What the script leaves to the user, it must ask for before it changes anything.
        if ran.stderr.ends_with(" first.\n") {
            assert_changed_nothing(&ran);
            if ran.stderr.contains("old ROCm") {
                fs::remove_dir_all(sandbox.path("system/opt")).unwrap();
            }
            if !sandbox.path("bin/docker").exists() {
                sandbox.provide("docker");
            }
            ran = sandbox.run(&case.script);
        }
        let broken = if ran.succeeded { broken_rule(case, &ran.calls) } else { Some("it stops") };
        assert_eq!(broken, None, "{:?}\n{}\n{}{}", case.state, case.script, ran.calls, ran.stderr);
        assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    }
}

fn broken_rule(case: &Case, calls: &str) -> Option<&'static str> {
    let has = |words: &str| calls.contains(words);
    // It holds where the second never happens.
    let precedes =
        |first: &str, second: &str| calls.find(second).is_none_or(|at| calls[..at].contains(first));
    let (rocm_7, rocm_10) = ("--usecase=rocm --no-dkms", "--no-remove amdrocm10.1");
    let installs_rocm = has(rocm_7) || has(rocm_10);
    let installs_bridge = has("dpkg -i ") || has("tar -C / ");
    let is_rdna2 = case.gfx.is_some_and(Gfx::is_rdna2);
    let target = case.gfx.map_or("all".into(), String::from);
    let is_after_it =
        |call: &str| ["rm ", "ls ", "systemctl "].iter().any(|prefix| call.starts_with(prefix));
    let last = calls.lines().rfind(|call| !is_after_it(call)).unwrap();
    let removes = has("purge") || has("apt remove") || has("--uninstall");
    let wheels: &[&str] = match has("whl-next") {
        true => &[
            &format!("device-{target}"),
            "]==2.14.0+rocm10.1.0 torchvision[device-",
            "]==0.29.0a0+rocm10.1.0 torchaudio==2.11.0.3+rocm10.1.0",
            "ln -sfn librocdxg.so.1 /core/lib/librocdxg.so",
        ],
        false => &["/torch-2.9.1%2Brocm7.2.4", "/torchvision-0.24.0%2B", "/torchaudio-2.9.0%2B"],
    };
    let rules = [
        ("ends in the doctor", last.contains("rocdxg-doctor run")),
        (
            "leaves the legacy runtime before another is installed",
            !(case.state.is_legacy() && installs_rocm)
                || removes
                    && [rocm_7, rocm_10]
                        .iter()
                        .all(|removal| precedes("dpkg -s hsa-runtime", removal)),
        ),
        (
            "removes only what is in the way",
            !removes || installs_rocm && case.state.may_be_in_the_way(),
        ),
        (
            "lets apt remove nothing unasked",
            calls
                .lines()
                .filter(|call| call.starts_with("apt ") && call.contains(" -y "))
                .all(|call| call.contains("--no-remove") || call.contains("--download-only")),
        ),
        ("installs no ROCm over one for WSL", !(installs_rocm && case.state.has_rocm_for_wsl())),
        (
            "gives a system without ROCm one",
            case.purpose != Purpose::System || installs_rocm || case.state.has_rocm_for_wsl(),
        ),
        (
            "puts librocdxg after ROCm 7.2.4",
            !has(rocm_7) || precedes(rocm_7, "dpkg -i ") && installs_bridge,
        ),
        (
            "keeps the standalone bridge from ROCm 10.1",
            !(installs_bridge && (has(rocm_10) || case.state == State::Rocm10))
                && (case.state != State::BridgeAlone || precedes("purge rocdxg-roct", rocm_10)),
        ),
        (
            "leaves /opt/rocm free for the link of ROCm 7.2.4",
            case.state != State::BridgeAlone || precedes("purge rocdxg-roct", rocm_7),
        ),
        (
            "names the target",
            !has(rocm_10) || case.gfx.is_none() || has(&format!("10.1-{target}\n")),
        ),
        (
            "lists RDNA2 in dids.conf, and gives it no ROCm 10",
            !is_rdna2 || case.state == State::Hidden || (has(",10,3,") && !has("rocm10")),
        ),
        (
            "pins torch and its companions, and then constrains them",
            case.purpose != Purpose::Pytorch
                || wheels.iter().all(|pin| has(pin)) && has("set install.constraint"),
        ),
        (
            "gets PyTorch a compiler, and fails its test without one",
            case.purpose != Purpose::Pytorch
                || (precedes("Python.h", "pip install") || !has("dnf ") && !has("dpkg "))
                    && last.contains("--deny triton-toolchain"),
        ),
        (
            "runs Ollama's installer only where there is no Ollama",
            !has("sh install.sh") || case.machine.facts.install.known().unwrap().ollama.is_none(),
        ),
        (
            "restarts Ollama's service once it is told, or else tells the terminals",
            case.purpose != Purpose::Ollama
                || has("try-restart ollama") && precedes("dxg-detection.conf", "daemon-reload")
                || has("fix --yes --set HSA_ENABLE_DXG_DETECTION=1"),
        ),
        (
            "mounts a bridge into the images before 10.1, and no others",
            case.purpose != Purpose::Docker
                || last.contains("--device=/dev/dxg")
                    && last.contains("dst=/usr/lib/librocdxg.so") != last.contains(":rocm10.1"),
        ),
    ];
    rules.into_iter().find_map(|(rule, holds)| (!holds).then_some(rule))
}

#[track_caller]
fn assert_changed_nothing(ran: &Ran) {
    let only_looks = |call: &str| {
        ["bash /", "ls ", "id ", "grep ", "dpkg -S "].iter().any(|prefix| call.starts_with(prefix))
    };
    assert!(!ran.succeeded && ran.calls.lines().all(only_looks), "{ran:#?}");
}

const VENV: &str = "home/rocm-10.1.0-venv";

#[test]
fn a_failure_ends_the_script_and_not_the_shell_that_it_was_pasted_into() {
    let script = script_for(&fresh(), Purpose::System);
    for failing in ["curl *.deb", "apt install*./amdgpu*", "dpkg -i *"] {
        let sandbox = Sandbox::like(&fresh().facts).set("FAILING", failing);
        let ran =
            sandbox.run(&format!("{script}echo \"open after $? in $PWD\"; false; echo still"));
        assert!(ran.stdout.contains("open after 1") && ran.stdout.ends_with("/home\nstill\n"));
        assert!(!ran.calls.contains("ldconfig") && !ran.calls.contains("doctor"), "{ran:#?}");
    }
}

#[test]
fn a_terminals_aliases_do_not_reach_a_pasted_script() {
    let aliases = "shopt -s expand_aliases\nalias pip='uv pip' stop='docker stop' rm='rm -i'\n";
    let script = script_for(&fresh(), Purpose::Pytorch);
    let ran = Sandbox::like(&fresh().facts).run(&format!("{aliases}{script}"));
    assert!(ran.succeeded && ran.stderr.is_empty() && !ran.calls.contains("rm -i"), "{ran:#?}");
}

#[test]
fn after_a_failed_download_it_goes_on_and_adds_nothing_twice() {
    let machine = State::Legacy.on(fresh()).unwrap().device_id(0x73DF);
    let script = script_for(&machine, Purpose::Pytorch);
    let sandbox = Sandbox::like(&machine.facts).set("FAILING", "python -m pip install *");
    let failed = sandbox.run(&script);
    assert!(!failed.succeeded && failed.calls.contains("--uninstall"));
    let sandbox = sandbox.set("FAILING", "");
    for ran in [sandbox.run(&script), sandbox.run(&script)] {
        assert!(ran.succeeded && !ran.calls.contains("--uninstall"), "{ran:#?}");
    }
    assert_eq!(sandbox.read("system/opt/rocm/share/rocdxg/dids.conf"), "#\n\n0x73DF,10,3,1\n");
}

#[test]
fn the_last_test_has_none_of_this_terminals_variables() {
    for purpose in [Purpose::Pytorch, Purpose::System] {
        let sandbox = Sandbox::like(&fresh().facts).set("HSA_ENABLE_DXG_DETECTION", "1");
        assert!(sandbox.run(&script_for(&fresh(), purpose)).succeeded);
        let variables = sandbox.read("last-environment");
        assert!(variables.contains("HOME=") && !variables.contains("HSA_"), "{variables}");
    }
}

#[test]
fn it_stops_before_any_change_where_it_must_not_run() {
    let machine = State::Legacy.on(fresh()).unwrap();
    let like = || Sandbox::like(&machine.facts);
    let (taken, no_gpu, other_ubuntu, with_a_snap) = (like(), like(), like(), like());
    taken.write(&format!("{VENV}/mine"), "");
    fs::remove_file(no_gpu.path("system/dev/dxg")).unwrap();
    other_ubuntu.write("system/etc/os-release", "VERSION_CODENAME=jammy\n");
    with_a_snap.provide("ollama");
    for (sandbox, purpose, reason) in [
        (taken, Purpose::Pytorch, "rocm-10.1.0-venv exists"),
        (like().for_root().set("SUDO_USER", "ann"), Purpose::Pytorch, "without sudo"),
        (no_gpu, Purpose::Ollama, "no /dev/dxg"),
        (with_a_snap, Purpose::Ollama, "Another Ollama"),
        (other_ubuntu, Purpose::System, "for Ubuntu 24.04"),
    ] {
        let ran = sandbox.run(&script_for(&machine, purpose));
        assert_changed_nothing(&ran);
        assert!(ran.stderr.contains(reason), "{ran:#?}");
    }
}

#[test]
fn a_script_for_a_new_distribution_runs_there_twice_and_not_in_the_old_one() {
    let machine = State::Rocm10.on(fresh()).unwrap().device_id(0x73DF);
    let script = script_for(&machine, Purpose::System);
    let ran = Sandbox::like(&machine.facts).run(&script);
    assert_changed_nothing(&ran);
    assert!(ran.stderr.starts_with("ROCm is already installed"));
    let new = Sandbox::like(&fresh().facts);
    assert!(new.run(&script).succeeded && new.path("system/opt/rocm").exists());
    assert!(new.run(&script).succeeded);
}

#[test]
fn ollama_gets_the_bundle_of_its_own_release_and_is_updated_only_if_it_must_be() {
    let lib = "system/usr/local/lib/ollama";
    for (state, replace, version) in [
        (OllamaState::Alone, "", "0.33.0"),
        (OllamaState::Old, "", "0.40.6"),
        (OllamaState::WithBundle, "1", "0.40.6"),
    ] {
        let machine = state.on(fresh());
        let sandbox = Sandbox::like(&machine.facts).set("REPLACE", replace);
        let unit = sandbox.read(UNIT);
        let ran = sandbox.run(&script_for(&machine, Purpose::Ollama));
        assert!(ran.succeeded, "{ran:#?}");
        for file in ["libggml-cpu.so", "rocm_v7_2/libhsa-runtime64.so.1", "../../bin/ollama"] {
            assert!(sandbox.read(&format!("{lib}/{file}")).contains(version), "{state:?} {file}");
        }
        assert_eq!(sandbox.read(&format!("{lib}/rocm_v7_2/librocdxg.so")), "standalone\n");
        assert_eq!(sandbox.path(&format!("{lib}.old")).exists(), state != OllamaState::Alone);
        assert!(sandbox.read(UNIT) == unit && !sandbox.path("system/opt").exists());
    }
}

#[test]
fn a_package_managers_ollama_gets_another_beside_it() {
    let machine = OllamaState::Packaged.on(fresh());
    let sandbox = Sandbox::like(&machine.facts);
    let ran = sandbox.run(&script_for(&machine, Purpose::Ollama));
    assert!(
        ran.succeeded && ran.stdout.contains("/home/ollama-rocm/bin/ollama' serve"),
        "{ran:#?}"
    );
    assert!(!ran.calls.contains("/system/") && !ran.calls.contains("systemctl"), "{ran:#?}");

    let unseen = machine.install(|install| install.ollama.as_mut().unwrap().is_packaged = false);
    let ran = sandbox.run(&script_for(&unseen, Purpose::Ollama));
    assert_changed_nothing(&ran);
    assert!(ran.stderr.contains("belongs to a package manager"));
}

#[test]
fn the_compose_service_has_the_mounts_and_variables_of_the_flags() {
    let machine = fresh().device_id(0x73DF);
    let sandbox = Sandbox::like(&machine.facts);
    let ran = sandbox.run(&script_for(&machine, Purpose::Docker));
    let (run, compose) = (sandbox.read("calls"), ran.stdout);
    let words: Vec<_> =
        run.lines().rfind(|line| line.starts_with("docker run")).unwrap().split(' ').collect();
    let given = words.windows(2).filter(|pair| ["--mount", "-e"].contains(&pair[0]));
    let given = given.map(|pair| pair[1]).filter(|mount| !mount.contains("rocdxg-doctor"));
    let volume = Regex::new(r#"source: "(.*)"\s+target: (.*)\s+read_only: true"#).unwrap();
    let volumes = volume.captures_iter(&compose);
    let volumes =
        volumes.map(|captures| format!("type=bind,src={},dst={},ro", &captures[1], &captures[2]));
    let variables = compose.lines().filter_map(|line| line.strip_prefix("      - \""));
    let listed = Vec::from_iter(volumes.chain(variables.map(|variable| variable.replace('"', ""))));
    assert_eq!(listed, Vec::from_iter(given));
    assert_eq!(listed.len(), 6);
}
