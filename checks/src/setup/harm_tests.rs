//! No script removes, overwrites or hides something that works, even if it fails halfway. Whether a
//! thing works is read from the sandbox's files, by rules that share nothing with the recipes.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::machines::{
    DISTRIBUTIONS, OllamaState, PURPOSES, Second, State, UNIT, fresh, on, plan_for, script_for,
};
use super::sandbox::Sandbox;
use super::*;
use crate::testing::Machine;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Works {
    LegacyRocm,
    SystemRocm,
    OllamasSettings,
    OllamaOnTheCpu,
    OllamaOnTheGpu,
    SecondEnvironment,
}

const STANDALONE: &str = "system/opt/rocm/lib/librocdxg.so";

/// `calls` are all that have been made on it.
fn what_works(sandbox: &Sandbox, machine: &Machine, calls: &str) -> BTreeSet<Works> {
    let exists = |name: &str| sandbox.path(name).exists();
    let has_standalone = sandbox.read(STANDALONE) == "standalone\n";
    let sets_for_all = |call: &str| call.contains("HSA_OVERRIDE") && !call.contains("--python");
    let is_overridden = calls.lines().filter(|line| line.contains(" fix ")).any(sets_for_all);
    let lists_the_gpu = |file: &str| sandbox.read(file).contains("0x1234,");
    let systems_will_do = has_standalone && lists_the_gpu("system/opt/rocm/share/rocdxg/dids.conf");

    let ollama = machine.facts.install.known().unwrap().ollama.as_ref();
    let lib = ollama.map_or("none".into(), |ollama| Sandbox::inside(&ollama.folder));
    let version = sandbox.read(&format!("{lib}/libggml-cpu.so"));
    let runs =
        !version.is_empty() && sandbox.read(&format!("{lib}/../../bin/ollama")).ends_with(&version);
    let has_a_bridge = match exists(&format!("{lib}/rocm_v7_2/librocdxg.so")) {
        true => lists_the_gpu(&format!("{lib}/share/rocdxg/dids.conf")),
        false => systems_will_do,
    };
    let bundle = sandbox.read(&format!("{lib}/rocm_v7_2/libhsa-runtime64.so.1"));
    let drop_ins = std::fs::read_dir(sandbox.path(&format!("{UNIT}.d"))).into_iter().flatten();
    let mut drop_ins =
        drop_ins.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());

    let wheels = "home/second/_rocm_sdk_core/lib/librocdxg.so";
    let second = match exists(&format!("{wheels}.1")) {
        true => exists(wheels) || !has_standalone,
        false => exists("home/second") && systems_will_do,
    };
    let system =
        machine.facts.system_runtime().map(|runtime| Sandbox::inside(&runtime.library.file));
    let has_its_rocm = system.is_some_and(|file| exists(&file));
    [
        (Works::LegacyRocm, has_its_rocm && exists("has-legacy-driver")),
        (Works::SystemRocm, has_its_rocm && exists("packages/rocdxg-roct") && systems_will_do),
        (
            Works::OllamasSettings,
            sandbox.read(UNIT).contains("OLLAMA_MODELS")
                && drop_ins.all(|drop_in| !drop_in.contains("HSA_OVERRIDE")),
        ),
        (Works::OllamaOnTheCpu, runs),
        (Works::OllamaOnTheGpu, runs && bundle.ends_with(&version) && has_a_bridge),
        (Works::SecondEnvironment, second && !is_overridden),
    ]
    .into_iter()
    .filter_map(|(what, works)| works.then_some(what))
    .collect()
}

/// Runs `script` with a failure at one of its downloads or installs, and then twice more.
fn check(machine: &Machine, script: &str, failure: Index) -> Result<(), TestCaseError> {
    let like = || Sandbox::like(&machine.facts).with_a_legacy_driver(machine);
    let whole = like().run(script);
    let can_fail = ["curl ", "apt ", "dnf ", "amdgpu-install ", "tar ", "uv ", "python -m pip i"];
    let can_fail =
        whole.calls.lines().filter(|call| can_fail.iter().any(|prefix| call.starts_with(prefix)));
    let pattern = |call: &str| {
        let words = call.split(' ').take(3).take_while(|word| !word.starts_with('/'));
        Vec::from_iter(words).join(" ").replace(['?', '['], "*") + "*"
    };
    let patterns = Vec::from_iter(can_fail.map(pattern).chain([String::new()]));

    let (mut sandbox, mut calls) = (like(), String::new());
    let before = what_works(&sandbox, machine, "");
    for failing in [failure.get(&patterns), "", ""] {
        sandbox = sandbox.set("FAILING", failing);
        let ran = sandbox.run(script);
        calls += &ran.calls;
        let after = what_works(&sandbox, machine, &calls);
        let lost = Vec::from_iter(before.difference(&after));
        prop_assert!(lost.is_empty(), "{lost:?}, with {failing:?} failing:\n{script}\n{calls}");
        let goes_on = !failing.is_empty() || ran.succeeded == whole.succeeded;
        prop_assert!(goes_on, "{script}\n{calls}\n{}", ran.stderr);
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(24),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..ProptestConfig::with_cases(250)
    })]

    #[test]
    #[ignore = "runs hundreds of scripts: run tests/run"]
    fn no_script_costs_what_works(
        distribution in prop_oneof![
            4 => select(&DISTRIBUTIONS[..3]),
            1 => select(&DISTRIBUTIONS[..]),
        ],
        state in prop_oneof![
            Just(State::Legacy),
            Just(State::BridgeAlone),
            select(&State::ALL[..]),
        ],
        ollama in prop::option::weighted(0.7, select(&OllamaState::ALL[..])),
        second in prop::option::of(select(&[Second::OnTheSystemsBridge, Second::WithItsOwn][..])),
        device in select(&[0x7590_u16, 0x7480, 0x73DF, 0x1900][..]),
        windows in select(&[19045_u32, 26100][..]),
        purpose in select(&PURPOSES[..]),
        failure in any::<Index>(),
    ) {
        let Some(machine) = state.on(on(distribution)) else { return Ok(()) };
        let machine = ollama.into_iter().fold(machine, |machine, state| state.on(machine));
        let machine = second.into_iter().fold(machine, |machine, second| second.on(machine));
        let machine = machine.device_id(device).windows_build(windows);
        let plan = plan_for(&machine, purpose);
        // One for a new distribution is run here too, as a hasty user would.
        if let Some(recipe) = plan.recipe {
            check(&machine, &recipe.script, failure)?;
        }
    }
}

#[test]
fn each_thing_that_must_be_kept_is_seen_to_work_and_to_be_lost() {
    let legacy = State::Legacy.on(fresh()).unwrap();
    let modern = OllamaState::WithBundle.on(State::Rocm7.on(fresh()).unwrap());
    let modern = Second::OnTheSystemsBridge.on(modern);
    for (machine, harm, lost) in [
        (&legacy, "sudo amdgpu-install --uninstall --all", &[Works::LegacyRocm][..]),
        (
            &modern,
            "sudo apt purge rocdxg-roct",
            &[Works::SystemRocm, Works::OllamaOnTheGpu, Works::SecondEnvironment],
        ),
        (
            &modern,
            "OLLAMA_VERSION=1 sh install.sh",
            &[Works::OllamasSettings, Works::OllamaOnTheGpu],
        ),
        (
            &modern,
            "rocdxg-doctor fix --set HSA_OVERRIDE_GFX_VERSION=1",
            &[Works::SecondEnvironment],
        ),
    ] {
        let sandbox = Sandbox::like(&machine.facts).with_a_legacy_driver(machine);
        let before = what_works(&sandbox, machine, "");
        let after = what_works(&sandbox, machine, &sandbox.run(harm).calls);
        assert_eq!(Vec::from_iter(before.difference(&after)), Vec::from_iter(lost), "{harm}");
    }
}

#[test]
fn a_legacy_rocm_that_works_is_replaced_only_on_request() {
    let machine = State::Legacy.on(fresh()).unwrap();
    let script = script_for(&machine, Purpose::System);
    let sandbox = Sandbox::like(&machine.facts).with_a_legacy_driver(&machine);
    let kept = sandbox.run(&script);
    assert!(!kept.succeeded && kept.stderr.contains("REPLACE=1") && !kept.calls.contains("sudo"));
    let replaced = sandbox.set("REPLACE", "1").run(&script);
    let (download, removal) = ("amdgpu-install_7.2.4", "--uninstall");
    assert!(replaced.succeeded && replaced.calls.find(download) < replaced.calls.find(removal));
}
