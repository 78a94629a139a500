//! The Direct3D 12 copy, over real vkd3d and lavapipe.

use crate::support::*;

fn machine(behaviour: &str) -> Rig {
    Rig::like("d3d12-without-rocm", &format!("adapter.main.d3d12 = '{behaviour}'"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_what_goes_wrong_in_the_copy_is_the_gpus_fault() {
    for (behaviour, status, words) in [
        ("works", "pass", "copied 4 MiB correctly without ROCm"),
        ("no-device", "unknown", "not tested: D3D12CreateDevice returned DXGI_ERROR_UNSUPPORTED"),
        ("crashes", "unknown", "not tested: the test process crashed with SIGABRT"),
        ("hangs", "warn", "never finished"),
        ("removed", "warn", "DXGI_ERROR_DEVICE_HUNG (0x887A0006)"),
        ("copies-short", "warn", "corrupted 512 of 524288 values"),
    ] {
        let report = machine(behaviour).report("");
        let row = entry(&report, "checks", "d3d12");
        assert_eq!(row["status"], status, "{row}");
        assert_has(&row["summary"], words);
        assert_eq!(outline(&report).contains("gpu-fails-without-rocm"), status == "warn");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn it_runs_on_the_gpu_whose_rocm_failed_and_on_no_other() {
    let rig = Rig::like("second-radeon-wrong", "layers = ['rocr', 'd3d12']");
    let ran =
        rig.sh(&format!("rocdxg-doctor run {QUICK} > /dev/null; grep direct3d /rig/log/events"));
    assert_eq!(ran.stdout, "direct3d on 0x744c\n");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn setup_says_whether_the_card_and_its_driver_work() {
    let plan = |behaviour| machine(behaviour).sh("rocdxg-doctor setup --json").json();
    assert_has(&plan("works")["notes"], "The card and its Windows driver work");
    let broken = plan("removed");
    assert_has(&broken["first"][0]["summary"], "fails a simple copy that uses no ROCm");
    assert!(!broken["notes"].to_string().contains("driver work"));
}
