//! Crashes, hangs and stuck processes: the doctor always reports, and leaves nothing that it could
//! have cleared.

use crate::support::*;

const LIST_WORKERS: &str = "cat /proc/[0-9]*/comm | grep -c rocdxg-worker";
const WAIT_FOR_BRIDGE: &str = "until grep -q open /rig/log/events; do sleep 0.05; done";

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_crash_is_reported_with_its_signal_stage_and_last_words_and_leaves_no_core() {
    let rig = Rig::new("bridge-aborts");
    let report =
        rig.sh("ulimit -c unlimited; rocdxg-doctor run --json; ls -A > /rig/share/files").json();
    let evidence = &entry(&report, "findings", "runtime-crash")["evidence"];
    assert_has(evidence, r#"SIGABRT in stage \"init\""#);
    assert_has(evidence, "giving up on purpose");
    assert_eq!(rig.read("files"), "");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_worker_that_survives_sigkill_holds_no_pipe_and_stops_later_runs_too() {
    let rig = Rig::new("case-a");
    // If the worker held a stream or the extra descriptor, cat would never end.
    let ran = rig.sh(&format!(
        "rocdxg-doctor run {QUICK} 2>&1 7>&1 | cat
         {LIST_WORKERS} > /rig/share/workers
         cp /rig/log/events /rig/share/before
         rocdxg-doctor run {QUICK} --output /rig/share/second.json > /dev/null
         cp /rig/log/events /rig/share/after"
    ));
    assert_has(ran.prose(), "survived SIGKILL and was left behind; wsl --shutdown clears it");
    assert_eq!(rig.read("workers"), "1\n");
    assert_eq!(rig.read("before"), rig.read("after"), "the second run started GPU work");
    let second = serde_json::from_str(&rig.read("second.json")).unwrap();
    assert_has(entry(&second, "findings", "stuck-gpu-process"), "A worker of an earlier run");
    assert_eq!(entry(&second, "checks", "matmul-ladder")["status"], "unknown");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn after_an_unforeseen_stuck_worker_or_a_reset_the_fixes_are_untested() {
    for (rig, fault) in [
        (Rig::like("case-a2", "bridge.on_unpin = \"wedges\""), "pinned-copy-hang"),
        (Rig::new("gpu-reset"), "compute-hang"),
    ] {
        let report = rig.report("");
        let finding = entry(&report, "findings", fault);
        assert!(items(finding, "ruled_out").is_empty() && report["tested_fixes"].is_null());
        assert!(
            items(&report["facts"], "trials")
                .iter()
                .all(|trial| items(&trial["plan"], "remedies").is_empty())
        );
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn somebody_elses_stuck_program_is_named() {
    let script = format!(
        "rocminfo >/dev/null 2>&1 & {WAIT_FOR_BRIDGE}; sleep 1; kill -9 $!; rocdxg-doctor run --json"
    );
    let report = Rig::new("win10-exit-hang").sh(&script).json();
    assert_has(entry(&report, "findings", "win10-exit-hang"), "rocminfo (pid");
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_idle_hip_program_that_spins_is_information_and_a_sleeping_one_is_nothing() {
    let beside = |program: &str| {
        let python = format!("{program}; open('/tmp/up', 'w'); import time; time.sleep(300)");
        let script = format!(
            "~/venv/bin/python -c \"{python}\" >/dev/null 2>&1 & until [ -e /tmp/up ]; do sleep 0.05; done; rocdxg-doctor run --passive --json"
        );
        Rig::like("torch", "adapter.main.used_mib = 4000").sh(&script).json()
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
             sleep 0.5; echo alive $(grep -h rocdxg-worker /proc/[0-9]*/stat | grep -vc ') Z')"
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
        let ran = rig.sh("rocdxg-doctor run --json --sizes 64 --timeout 1000 --deadline 6");
        assert_eq!((outline(&ran.json()).as_str(), ran.status), ("inconclusive:", 3));
        assert_has(&ran.json()["notes"], "Raise --deadline");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn compiling_on_a_cold_cache_is_not_a_hang() {
    let ran = Rig::new("case-a2")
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
    assert_has(&coloured, "Testing ROCr: init");
    assert_has(&coloured, "\x1b[31");
    assert!(!on_a_terminal("NO_COLOR=1").contains("\x1b[3"));
}
