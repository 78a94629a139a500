//! Processes that are stuck in the driver: the doctor names them, adds none, and warns of the risk.

use crate::support::*;

const LIST_WORKERS: &str = "cat /proc/[0-9]*/comm | grep -c rocdxg-worker";

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_worker_that_survives_sigkill_holds_no_pipe_and_stops_later_runs_too() {
    let rig = Rig::new("windows-10");
    // If the worker held a stream or the extra descriptor, cat would never end.
    let ran = rig.sh(&format!(
        "rocdxg-doctor run --yes {QUICK} 2>&1 7>&1 | cat
         {LIST_WORKERS} > /rig/share/workers
         cp /rig/log/events /rig/share/before
         rocdxg-doctor run {QUICK} --output /rig/share/second.json > /dev/null
         cp /rig/log/events /rig/share/after"
    ));
    assert_has(ran.prose(), "is stuck and could not be killed; wsl --shutdown clears it");
    assert_eq!(rig.read("workers"), "1\n");
    assert_eq!(rig.read("before"), rig.read("after"), "the second run started GPU work");
    let second = serde_json::from_str(&rig.read("second.json")).unwrap();
    assert_has(
        entry(&second, "findings", "stuck-gpu-process"),
        "A test process from an earlier run",
    );
    assert_eq!(entry(&second, "checks", "matmul-ladder")["status"], "unknown");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn after_an_unforeseen_stuck_worker_or_a_reset_the_fixes_are_untested() {
    for (rig, fault) in [
        (Rig::like("healthy", "bridge.on_unpin = \"wedges\""), "pinned-copy-hang"),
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
        "rocminfo >/dev/null 2>&1 & {WAIT_FOR_IT_TO_BLOCK}; kill -9 $!; rocdxg-doctor run --json"
    );
    let report = Rig::new("win10-exit-hang").sh(&script).json();
    assert_has(entry(&report, "findings", "win10-exit-hang"), "rocminfo (pid");
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn behind_a_stuck_process_nothing_opens_the_device_however_many_others_use_the_gpu() {
    let rig = Rig::new("bridge-wedges");
    let ran = rig.sh(&format!(
        r#"for i in $(seq 24); do python3 -c "
import ctypes, threading, time
ctypes.CDLL('libhsa-runtime64.so.1')
threading.Thread(target=time.sleep, args=(300,)).start()
open('/tmp/up$i', 'w')" > /dev/null 2>&1 & done
           until [ $(ls /tmp | grep -c ^up) = 24 ]; do sleep 0.05; done
           rocdxg-doctor run --timeout 1 > /dev/null; cp /rig/log/openings /rig/share/before
           rocdxg-doctor run --timeout 1 --json; rocdxg-doctor gpus
           cp /rig/log/openings /rig/share/after; {LIST_WORKERS} > /rig/share/workers"#
    ));
    assert_eq!(rig.read("workers"), "1\n");
    assert_eq!(rig.read("before"), rig.read("after"));
    assert_has(
        entry(&ran.json(), "findings", "stuck-gpu-process"),
        "A test process from an earlier run",
    );
    assert_has(unwrapped(&ran.stderr), "is stuck, so /dev/dxg was not opened");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_lock_that_another_distribution_holds_is_not_blamed_on_windows_and_catches_one_worker() {
    let rig = Rig::like("rocr-only", "dxg.lock_is_held = true");
    let ran = rig.sh(&format!(
        "rocdxg-doctor run --timeout 1 --json; rocdxg-doctor run --timeout 1 >&2
         {LIST_WORKERS} > /rig/share/workers"
    ));
    let report = ran.json();
    assert_eq!(outline(&report), "broken: fail:stuck-gpu-process");
    assert_has(&report["summary"], "holds the GPU driver's lock");
    assert_eq!(rig.read("workers"), "1\n");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn where_a_test_may_get_stuck_a_person_at_a_terminal_is_asked_first() {
    let on_a_terminal = |machine: &str, typed: &str, options: &str| {
        let rig = Rig::new(machine);
        let ran = rig.sh(&format!(
            "shows() {{ until grep -qs \"$1\" /tmp/screen; do sleep 0.02; done; }}
             verdict='READY:\\|DEGRADED:\\|BROKEN:\\|INCONCLUSIVE:'
             (shows \"y/N\\|$verdict\"; printf '{typed}'; shows $verdict) |
             script -qfec 'rocdxg-doctor run --verbose --sizes 64 --timeout 1 {options}' /tmp/screen
             cp /rig/log/events /rig/share/events"
        ));
        (ran.prose(), !rig.read("events").is_empty())
    };
    for (typed, options, is_asked, goes_on) in [
        ("\\n", "", true, false),
        ("no\\n", "", true, false),
        ("\\003", "", true, false),
        ("Y\\n", "", true, true),
        ("", "--yes", false, true),
    ] {
        let (shown, has_worked) = on_a_terminal("windows-10", typed, options);
        assert_has(&shown, "a GPU test may get stuck");
        assert_eq!((shown.contains("[y/N]"), has_worked), (is_asked, goes_on), "{shown}");
        assert_eq!(shown.contains("correct results for matrix sizes"), goes_on, "{shown}");
    }
    for (machine, options) in [("win10-working", ""), ("windows-10", "--passive")] {
        assert!(!on_a_terminal(machine, "", options).0.contains("may get stuck"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn with_no_terminal_a_test_that_may_get_stuck_is_left_out_and_other_faults_still_count() {
    for (options, status) in [("--skip vram-avail", 3), ("", 1)] {
        let ran = Rig::new("windows-10")
            .sh(&format!("rocdxg-doctor run {options}; echo $?; cat /rig/log/events"));
        assert!(ran.stdout.ends_with(&format!("\n{status}\n")), "{}", ran.stdout);
        assert_has(ran.prose(), "To accept that risk, add --yes");
    }
}
