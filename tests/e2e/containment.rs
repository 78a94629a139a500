//! Crashes and hangs: the doctor always reports, and leaves nothing that it could have cleared.

use crate::support::*;

/// Gives up well before a hanging process would end by itself.
const WAIT_FOR_NONE: &str = "until [ $(count) = 0 ] || ((SECONDS > 30)); do sleep 0.02; done";

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_crash_is_reported_with_its_signal_stage_and_last_words_and_leaves_no_core() {
    let rig = Rig::new("bridge-aborts");
    let report = rig
        .sh("ulimit -c unlimited; rocdxg-doctor run --json --no-history; ls -A > /rig/share/files")
        .json();
    let crash = entry(&report, "findings", "runtime-crash");
    assert_has(&crash["summary"], r#"SIGABRT in step \"initialize\""#);
    assert_has(&crash["evidence"], "giving up on purpose");
    assert_eq!(rig.read("files"), "");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_idle_hip_program_that_spins_is_information_and_a_sleeping_one_is_nothing() {
    let beside = |program: &str| {
        let python = format!("{program}; open('/tmp/up', 'w'); import time; time.sleep(300)");
        let script = format!(
            "~/venv/bin/python -c \"{python}\" >/dev/null 2>&1 & until [ -e /tmp/up ]; do sleep 0.05; done; rocdxg-doctor run --passive --json"
        );
        Rig::like("torch", "adapter.main.used_mib = 4000").alone().sh(&script).json()
    };
    let report = beside("import torch; x = torch.tensor([[1]], torch.float32).to('cuda:0')");
    assert_has(entry(&report, "findings", "idle-cpu-spin"), "python (pid");
    assert_has(
        entry(&report, "findings", "free-vram-lower-than-windows"),
        "by Windows programs and by python (pid",
    );
    assert_eq!(report["verdict"], "ready");
    assert!(!outline(&beside("import torch")).contains("idle-cpu-spin"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn no_worker_outlives_a_signal_and_a_catchable_one_still_gets_a_report() {
    for (signal, status) in [("INT", "130"), ("TERM", "130"), ("KILL", "137")] {
        let rig = Rig::like("rocr-only", "bridge.on_open = \"stalls\"");
        let ran = rig.sh(&format!(
            "rocdxg-doctor run --timeout 100 & {WAIT_FOR_BRIDGE}
             kill -{signal} $!; wait $!; echo status $?
             count() {{ grep -hs rocdxg-worker /proc/[0-9]*/stat | grep -vc ') Z'; }}
             {WAIT_FOR_NONE}; echo alive $(count)"
        ));
        assert_has(&ran.stdout, &format!("status {status}\nalive 0"));
        assert_eq!(ran.stdout.contains("The run was interrupted"), signal != "KILL");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn what_the_deadline_cuts_off_is_unknown_and_never_a_hang() {
    for rig in [
        Rig::like("rocr-only", "bridge.on_open = \"stalls\""),
        Rig::like("torch", "torch.import_seconds = 900.0"),
    ] {
        let ran = rig.alone().sh("rocdxg-doctor run --json --sizes 64 --timeout 1000 --deadline 6");
        assert_eq!((outline(&ran.json()).as_str(), ran.status), ("inconclusive:", 3));
        assert_has(&ran.json()["notes"], "Raise --deadline");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn compiling_on_a_cold_cache_is_not_a_hang() {
    let ran = Rig::new("healthy")
        .sh("XDG_CACHE_HOME=/tmp/cold rocdxg-doctor run --json --sizes 64 --timeout 0.5");
    assert_eq!(outline(&ran.json()), "ready:");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_a_call_that_rocm_needs_too_makes_the_host_unresponsive() {
    for (call, expected) in [
        ("open", "broken: fail:host-unresponsive"),
        ("create-device", "broken: fail:host-unresponsive"),
        ("optional-query", "ready: info:host-unresponsive"),
        ("signal", "ready: info:host-unresponsive"),
    ] {
        let report = Rig::like("rocr-only", &format!("dxg.never_answers = \"{call}\"")).report("");
        assert_eq!(outline(&report), expected, "{call}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_terminal_gets_progress_and_colour_unless_it_says_no() {
    let on_a_terminal = |setting: &str| {
        let command = format!("TERM=xterm {setting} rocdxg-doctor run --sizes 64 --timeout 1");
        Rig::like("rocr-only", "bridge.on_open = \"stalls\"")
            .sh(&format!("script -qec '{command}' /dev/null"))
            .stdout
    };
    let coloured = on_a_terminal("");
    assert_has(&coloured, "Testing ROCm's runtime: initialize");
    assert_has(&coloured, "\x1b[31");
    assert!(!on_a_terminal("NO_COLOR=1").contains("\x1b[3"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_worker_that_is_cut_off_frees_its_memory_and_closes_the_driver() {
    for (machine, only) in [("rocr-only", "matmul-ladder"), ("torch", "torch")] {
        let rig = Rig::new(machine);
        rig.sh(&format!(
            "rocdxg-doctor run --only {only} --sizes 256 --repeat 1000 & {WAIT_FOR_A_PRODUCT}
             kill -TERM $!; wait $!; cp /rig/log/events /rig/share/events"
        ));
        let events = rig.read("events");
        assert_eq!(events.lines().last(), Some("close"), "{machine}");
        assert!(events.lines().count() < 500, "{machine} ran its whole matrix test");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_windows_program_that_hangs_does_not_outlive_a_doctor_that_is_killed() {
    let ran = Rig::new("interop-hangs").sh(&format!(
        "count() {{ grep -hs '(reg.exe)\\|(cmd.exe)' /proc/[0-9]*/stat | grep -vc ') Z'; }}
         rocdxg-doctor run --timeout 100 & until [ $(count) = 2 ]; do sleep 0.05; done
         kill -KILL $!; {WAIT_FOR_NONE}; echo alive $(count)"
    ));
    assert_eq!(ran.stdout, "alive 0\n");
}
