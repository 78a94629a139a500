//! Containers, live and in texts. `tests/e2e/containers` has the same over real engines.

use crate::facts::{ComposeService, Correction, End, Fact, Instance, Version};
use crate::faults;
use crate::redact::{Identity, Reader};
use crate::report::{Report, Verdict};
use crate::testing::{Machine, commands};

const DXG: &str = "docker run --device /dev/dxg app";
const NO_KFD: &str =
    r#"error gathering device information while adding custom device "/dev/kfd": no such file"#;
const OLLAMA_HAS_NO_GPU: &str =
    "WSL2, Radeon RX 7800 XT\nmsg=\"no compatible GPUs were discovered\"";

fn block(report: &Report) -> Vec<String> {
    report.tested_fixes.clone().unwrap().for_program
}

fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().filter(|finding| finding.counts()).map(|finding| finding.id).collect()
}

#[test]
fn one_line_has_the_corrections_of_every_fault() {
    let line = "docker run -d --name web -p 80:80 --restart always --device /dev/kfd app";
    let instance = Instance {
        name: "web".into(),
        id: "0a1b".into(),
        is_running: true,
        has_run: true,
        removes_itself: false,
    };
    let report = (Machine::recorded("detection-unset").in_a_container(line))
        .its_container(|container| container.instance = Some(instance))
        .refused(NO_KFD)
        .closed()
        .found(Machine::recorded("bridge-missing"))
        .report();
    assert_eq!(ids(&report), ["container-dev-kfd", "dxg-detection-unset"]);
    assert_eq!(
        block(&report),
        [
            "docker update --restart no 0a1b",
            "docker stop 0a1b",
            "docker rename 0a1b web-old-0a1b",
            "docker run -d --name web -p 80:80 --restart always --device /dev/dxg --mount \
             type=bind,src=/opt/rocm/lib/librocdxg.so,dst=/usr/lib/librocdxg.so,ro -e \
             HSA_ENABLE_DXG_DETECTION=1 app",
        ]
    );
}

#[test]
fn a_container_that_would_remove_itself_is_not_stopped() {
    let instance = Instance {
        name: "dev".into(),
        id: "0a1b".into(),
        is_running: true,
        has_run: true,
        removes_itself: true,
    };
    let machine = Machine::container("docker run --rm app")
        .its_container(|container| container.instance = Some(instance));
    let block = block(&machine.closed().report());
    assert!(block[0].starts_with("# Stopping dev deletes") && block[1].starts_with("docker run"));
}

/// `docker cp` can have put files into it.
#[test]
fn a_container_that_never_ran_is_kept_too() {
    for removes_itself in [false, true] {
        let (name, id) = ("dev".into(), "0a1b".into());
        let instance = Instance { name, id, is_running: false, has_run: false, removes_itself };
        let machine = Machine::container("docker run --name dev app")
            .its_container(|container| container.instance = Some(instance));
        let block = block(&machine.closed().report());
        assert_eq!(block[..block.len() - 1], ["docker rename 0a1b dev-old-0a1b"]);
    }
}

#[test]
fn a_fault_of_the_host_is_blamed_once_and_there() {
    for (machine, id) in [("no-dxg", "dxg-not-exposed"), ("no-amd-adapter", "no-amd-adapter")] {
        let machine = Machine::recorded(machine).in_a_container("docker run --device /dev/kfd app");
        assert_eq!(ids(&machine.refused(NO_KFD).closed().report()), [id]);
    }
}

#[test]
fn no_fix_for_an_image_is_a_command_that_would_change_wsl() {
    let mut rewritten = 0;
    for name in rig::Machine::names() {
        let (on_the_host, report) = (
            Machine::recorded(&name).report(),
            Machine::recorded(&name).in_a_container(DXG).report(),
        );
        rewritten += on_the_host
            .findings
            .iter()
            .filter(|finding| commands(finding).concat().contains("install"))
            .count();
        let of_the_image = report
            .findings
            .iter()
            .filter(|finding| !super::container::is_of_the_host(faults::find(finding.id).unwrap()));
        for fix in of_the_image
            .flat_map(|finding| &finding.fixes)
            .filter(|fix| fix.place == crate::advice::FixPlace::Wsl)
        {
            let allowed = ["docker run ", "rocdxg-doctor run ", "rocdxg-doctor setup --for docker"];
            let is_allowed =
                |command: &String| allowed.iter().any(|prefix| command.starts_with(prefix));
            assert!(fix.commands.iter().all(is_allowed), "{name}: {fix:?}");
        }
    }
    assert!(rewritten > 10);
}

#[test]
fn a_container_that_differs_from_its_image_gets_neither_verdict() {
    let with_a_file = |machine: Machine| {
        machine
            .its_container(|container| container.own_files = vec!["/usr/lib/librocdxg.so".into()])
    };
    let with_a_script = |machine: Machine| {
        machine.its_container(|container| container.start_script = Some("/start.sh".into()))
    };
    for name in ["healthy", "bridge-missing", "detection-unset"] {
        for (change, named) in
            [(&with_a_file as &dyn Fn(_) -> Machine, "librocdxg.so"), (&with_a_script, "/start.sh")]
        {
            let report = change(Machine::recorded(name).in_a_container(DXG)).report();
            assert_eq!(report.verdict, Verdict::Inconclusive, "{name}");
            assert!(
                report.summary.contains(named) && report.tested_fixes.is_none(),
                "{}",
                report.summary
            );
        }
    }
    let failing = with_a_script(Machine::recorded("detection-unset").in_a_container(DXG));
    let report =
        failing.logging(End::Exited(1), "RuntimeError: No HIP GPUs are available").report();
    assert_eq!(ids(&report), ["dxg-detection-unset"]);
}

#[test]
fn a_librocdxg_of_ours_that_is_too_old_is_withdrawn() {
    let machine = Machine::container(DXG).found(Machine::recorded("bridge-missing"));
    assert_eq!(machine.facts.container.as_ref().unwrap().obstacles.len(), 1);
    let container = machine.found(Machine::recorded("bridge-too-old")).facts.container;
    let mut without = Machine::recorded("bridge-missing").in_a_container(DXG);
    without.facts.container = container;
    let report = without.report();
    assert_eq!(ids(&report), ["container-missing-bridge"]);
    assert_eq!(commands(&report.findings[0]), ["rocdxg-doctor setup --for docker --image app"]);
}

#[test]
fn the_legacy_runtime_is_mounted_only_into_an_image_of_its_own_release() {
    let mounts_it = |release| {
        let legacy =
            Some(("/opt/rocm/lib/libhsa-runtime64.so.1".into(), Some(Version::new(release))));
        let machine = Machine::container(DXG)
            .its_container(|container| container.in_wsl.legacy_runtime = legacy);
        let image = Machine::recorded("native-runtime")
            .runtime(|runtime| runtime.rocm = Some(Version::new([6, 3, 3])));
        let obstacles = machine.found(image).facts.container.unwrap().obstacles;
        obstacles
            .iter()
            .flat_map(|obstacle| &obstacle.corrections)
            .any(|correction| matches!(correction, Correction::Mount { .. }))
    };
    assert!(mounts_it([6, 3, 4]) && !mounts_it([6, 1, 3]));
}

#[test]
fn a_compose_that_cannot_override_gets_the_change_to_make_by_hand() {
    let with = |version| {
        let service = ComposeService {
            name: "web".into(),
            version: Some(Version::new(version)),
            command: Vec::new(),
        };
        let machine = Machine::container("docker run --device /dev/kfd app")
            .its_container(|container| container.compose = Some(service));
        machine.refused(NO_KFD).closed().report()
    };
    assert!(block(&with([2, 24, 4]))[0].starts_with("rocdxg-doctor fix"));
    let old = with([2, 24, 3]);
    let fix = &old.findings[0].fixes[0];
    assert!(
        fix.summary.contains("service web, take out the device /dev/kfd")
            && fix.commands.is_empty()
    );
    assert_eq!(fix.compose_settings, ["devices:", "  - \"/dev/dxg\""]);
}

#[test]
fn no_override_repeats_the_users_volumes_to_remove_one() {
    let service = ComposeService {
        name: "web".into(),
        version: Some(Version::new([2, 30])),
        command: Vec::new(),
    };
    let line =
        "docker run --device /dev/dxg -v /x/libhsa-runtime64.so.1:/lib/libhsa-runtime64.so.1 app";
    let machine =
        Machine::container(line).its_container(|container| container.compose = Some(service));
    let report = machine.found(Machine::recorded("bridge-missing")).report();
    assert!(report.tested_fixes.is_none());
    assert!(report.findings[0].fixes[0].summary.contains("take out the volume at /lib/libhsa"));
}

#[test]
fn a_published_report_has_no_variable_or_argument_of_the_users() {
    let real = Machine::container("docker run -e MODE=quokka app serve wombat").closed().report();
    let shown = |reader| Identity::default().redact_report(&real, reader).unwrap();
    let public = serde_json::to_string(&shown(Reader::Public)).unwrap();
    assert!(!public.contains("quokka") && !public.contains("wombat"));
    assert!(shown(Reader::Public).findings[0].fixes[0].redacted);
    assert_eq!(
        block(&shown(Reader::Owner)),
        ["docker run -e MODE=quokka --device /dev/dxg app serve wombat"]
    );
}

#[test]
fn the_containers_root_is_not_taken_for_the_home_of_whoever_reads_the_line() {
    let real =
        Machine::log("WSL2\ndocker run --device /dev/kfd -v models:/root/.ollama app").report();
    let root =
        Identity { homes: vec!["/root".into()], users: vec!["root".into()], ..Identity::default() };
    let shown = root.redact_report(&real, Reader::Public).unwrap();
    assert!(commands(&shown.findings[0])[0].contains(" -v models:/root/.ollama "));
}

#[test]
fn without_a_test_container_there_is_no_good_news() {
    let mut machine = Machine::container(DXG);
    (machine.facts.install, machine.facts.trials) = (Fact::unknown("it did not start"), Vec::new());
    assert_eq!(machine.report().verdict, Verdict::Inconclusive);
}

#[test]
fn a_pasted_line_comes_back_corrected() {
    let line = "docker run -d --privileged --device /dev/kfd --device /dev/dri -p 11434:11434 ollama/ollama:rocm";
    let report = Machine::log(&format!("{line}\n{OLLAMA_HAS_NO_GPU}")).report();
    assert_eq!(ids(&report), ["container-dev-kfd"]);
    assert_eq!(
        report.findings[0].fixes[0].commands,
        ["docker run -d --privileged -p 11434:11434 --device /dev/dxg --mount \
          type=bind,src=/usr/lib/wsl/lib/libdxcore.so,dst=/usr/lib/libdxcore.so,ro --mount \
          type=bind,src=/opt/rocm/lib/librocdxg.so,dst=/usr/lib/librocdxg.so,ro -e \
          HSA_ENABLE_DXG_DETECTION=1 ollama/ollama:rocm"]
    );
    let newer = Machine::log(&format!("{}10.1.0\n{OLLAMA_HAS_NO_GPU}", line)).report();
    assert!(!commands(&newer.findings[0]).concat().contains("librocdxg"));
}

#[test]
fn a_pasted_compose_file_gets_settings_for_its_gpu_service() {
    let file = "```yaml\nservices:\n  db:\n    image: postgres\n  llm:\n    image: ollama/ollama:rocm\n    \
                devices:\n      - /dev/kfd\n      - /dev/dri\n```";
    let report = Machine::log(&format!("{file}\n{OLLAMA_HAS_NO_GPU}")).report();
    let fix = &report.findings[0].fixes[0];
    assert!(fix.summary.contains("service llm") && fix.commands.is_empty(), "{fix:?}");
    assert!(fix.compose_settings.concat().contains("libdxcore.so"));
    let quoted = Machine::log(&format!("{}\n{OLLAMA_HAS_NO_GPU}", file.replace('\n', "\n> ")));
    assert_eq!(quoted.report().findings[0].fixes[0], *fix);
}

#[test]
fn a_profile_for_native_linux_beside_one_for_wsl_is_no_fault() {
    let file = "On WSL2 with ROCm:\nservices:\n  linux:\n    devices: [/dev/kfd]\n  wsl:\n    devices: [/dev/dxg]\n";
    assert_eq!(ids(&Machine::log(file).report()), [""; 0]);
}

#[test]
fn a_failure_in_a_pasted_container_gets_no_command_for_wsl() {
    let line = "docker run --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl -v /x/librocdxg.so:/usr/lib/librocdxg.so app";
    for failure in
        [OLLAMA_HAS_NO_GPU, "WSL2 ROCm\nAssertionError: Torch not compiled with CUDA enabled"]
    {
        let report = Machine::log(&format!("{line}\n{failure}")).report();
        let all = Vec::from_iter(report.findings.iter().flat_map(commands));
        assert!(
            !ids(&report).is_empty()
                && all.iter().all(|command| command.starts_with("docker run ")),
            "{all:?}"
        );
    }
}
