//! The thunk's memory path. The stand-in fails any run that breaks one of the interface's rules.

use serde_json::Value;

use crate::support::*;

const PAGED_IN: &str = "reserve map make-resident evict free destroy";

/// The report, and the calls that Windows saw.
fn test(changes: &str) -> (Value, String) {
    let rig = Rig::like("no-rocm", changes);
    let ran = rig.sh(
        "rocdxg-doctor run --only dxg-memory --timeout 2 --json; cp /rig/log/paging /rig/share",
    );
    (ran.json(), unwrapped(&rig.read("paging")))
}

fn paging(setting: &str) -> (Value, String) {
    test(&format!("adapter.main.paging.{setting}"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn both_sizes_go_all_the_way_in_and_out_again() {
    let on_windows_10 = "windows.build = 19045\nadapter.main.wddm = 2700";
    let others =
        ["adapter.main.paging.refuses = 'shared-pin'", "adapter.main.paging.fence = 'unneeded'"];
    for changes in ["", on_windows_10].into_iter().chain(others) {
        let (report, calls) = test(changes);
        assert_eq!(calls, format!("pin 65536 {PAGED_IN} pin 2097152 {PAGED_IN}"), "{changes}");
        assert_eq!(entry(&report, "checks", "dxg-memory")["status"], "pass");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_refusal_at_any_step_unwinds_and_is_not_tested() {
    for (call, expected) in [
        ("pin", String::new()),
        ("large-pin", format!("pin 65536 {PAGED_IN}")),
        ("reserve", "pin 65536 destroy".into()),
        ("map", "pin 65536 reserve free destroy".into()),
        ("make-resident", "pin 65536 reserve map evict free destroy".into()),
    ] {
        let (report, calls) = paging(&format!("refuses = '{call}'"));
        assert_eq!((outline(&report), calls), ("inconclusive:".into(), expected));
        assert_has(&entry(&report, "checks", "dxg-memory")["summary"], "not tested");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_silent_fence_or_a_lost_device_is_named_and_still_evicted() {
    for (fence, id) in [
        ("silent", "paging-stalled"),
        ("lost", "gpu-device-lost"),
        ("hung", "gpu-device-lost"),
        ("faulted", "gpu-device-lost"),
    ] {
        let (report, calls) = paging(&format!("fence = '{fence}'"));
        assert_eq!(outline(&report), format!("degraded: warn:{id}"));
        assert_eq!(calls, format!("pin 65536 {PAGED_IN}"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn after_a_release_that_hangs_nothing_more_is_started() {
    let report =
        Rig::like("d3d12-without-rocm", "adapter.main.paging.on_destroy = 'wedges'").report("");
    assert_has(&entry(&report, "findings", "paging-stalled")["evidence"], "unpin");
    assert_has(outline(&report), "stuck-gpu-process");
    assert_eq!(report["facts"]["d3d12_tests"], Value::Null);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn ctrl_c_during_the_wait_still_evicts() {
    let rig = Rig::like("no-rocm", "adapter.main.paging.fence = 'silent'");
    let ran = rig.sh(
        "set -m; rocdxg-doctor run --only dxg-memory --timeout 60 --json > /rig/share/report &
         until grep -q resident /rig/log/paging; do sleep 0.05; done
         kill -INT $!; wait $!; echo $?; cat /rig/log/paging",
    );
    assert_eq!(ran.prose(), format!("130 pin 65536 {PAGED_IN}"));
    assert_eq!(outline(&serde_json::from_str(&rig.read("report")).unwrap()), "inconclusive:");
}
