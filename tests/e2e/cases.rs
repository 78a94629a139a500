//! The real cases, with default options: their answers, and the recordings that `demo` shows.

use serde_json::Value;

use crate::support::*;

fn demo(case: &str) -> Value {
    doctor(&["demo", case, "--json"], "").json()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn demos_recordings_are_still_true() {
    for (machine, options) in [
        ("windows-10", "--yes"),
        ("healthy", ""),
        ("missing-vram", ""),
        ("pytorch-abort", ""),
        ("apu-amd-smi", ""),
        ("wrong-results", "--repeat 5"),
        ("three-faults", ""),
    ] {
        let report = Rig::new(machine).sh(&format!("rocdxg-doctor run --json {options}")).json();
        let facts = steady_facts(&report);
        let file = checkout().join(format!("src/demo/{machine}.json"));
        if is_updating() {
            std::fs::write(&file, format!("{facts}\n")).unwrap();
        }
        let recorded = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let change = json_patch::diff(&recorded, &facts);
        assert!(change.is_empty(), "{machine} is stale (INSTA_UPDATE=always tests/run): {change}");
    }
}

#[test]
fn windows_10_has_4096_bytes_free_and_hangs_between_512_and_513() {
    let report = demo("windows-10");
    assert_has(entry(&report, "findings", "win10-vram-zero"), "HIP: 4096 bytes");
    let hang = entry(&report, "findings", "pinned-copy-hang");
    assert_has(
        &hang["summary"],
        "through HIP on AMD Radeon RX 9060 XT: matrix size 512 works, but 513 fails",
    );
    assert_has(&hang["evidence"], "vmbus_teardown_gpadl");
    assert_eq!(hang["fixes"][0]["commands"][0], "export GPU_PINNED_MIN_XFER_SIZE=1000000");
    assert_eq!(hang["fixes"][0]["tested"], true);
    assert_has(entry(&report, "checks", "rebar"), "on (inferred)");

    let trials = items(&report["facts"], "trials");
    let steps: Vec<_> = trials
        .iter()
        .map(|t| {
            format!(
                "{} {} {}",
                t["plan"]["route"], t["plan"]["remedies"], t["process"]["survived_kill"]
            )
        })
        .collect();
    assert_eq!(
        steps,
        [r#""hsa" [] false"#, r#""hip" ["avoid_pinning"] false"#, r#""hip" [] true"#]
    );
}

#[test]
fn a_healthy_machine_is_ready() {
    let report = demo("healthy");
    assert_eq!(outline(&report), "ready:");
    assert_has(
        entry(&report, "checks", "matmul-ladder"),
        "correct results for matrix sizes 64, 511, 512, 513, 1024 through ROCm's runtime and HIP",
    );
    assert_has(
        entry(&report, "checks", "vram-avail"),
        "Allocating 64 MiB lowered the free memory that ROCm's runtime reports by 64 MiB",
    );
}

#[test]
fn missing_vram_shows_both_figures_and_who_holds_the_difference() {
    let report = demo("missing-vram");
    let finding = entry(&report, "findings", "free-vram-lower-than-windows");
    assert_has(
        finding,
        "physically free: 21615 of 24517 MiB; Windows' budget: 24410 MiB; librocdxg: 21615 MiB; HIP: 21615 MiB",
    );
    assert_has(
        finding,
        "2902 MiB is in use. No other process here has the GPU open, so Windows programs",
    );
}

#[test]
fn pytorchs_abort_is_reproduced_and_its_fix_tested() {
    let report = demo("pytorch-abort");
    let abort = entry(&report, "findings", "rocprofiler-agent-abort");
    for evidence in [
        "SIGABRT",
        "Found 0 rocprofiler agents and 2 HSA agents.",
        "sees the CPU and the GPU, and its profiler sees none",
    ] {
        assert_has(&abort["evidence"], evidence);
    }
    assert_eq!(report["tested_fixes"]["commands"][0], "export ROCPROFILER_REGISTER_ENABLED=0");
    assert_eq!(entry(&report, "checks", "rebar")["status"], "skip");
}

#[test]
fn on_an_apu_the_amd_smi_that_works_is_named_and_so_is_what_torch_loaded() {
    let report = demo("apu-amd-smi");
    assert_has(entry(&report, "findings", "smi-needs-amdgpu"), "/opt/rocm-wsl/bin/amd-smi monitor");
    let torch = entry(&report, "checks", "torch");
    assert_has(
        torch,
        "loaded $HOME/venv/lib/python3.12/site-packages/_rocm_sdk_core/lib/libhsa-runtime64.so.1",
    );
    assert_has(torch, "loaded /opt/rocm/lib/librocdxg.so.1.2.1");
}

#[test]
fn native_linux_skips_the_wsl_checks_and_is_sometimes_wrong() {
    let report = demo("wrong-results");
    assert_has(entry(&report, "findings", "wrong-result"), "sometimes wrong");
    assert_eq!(entry(&report, "checks", "dxg-device")["status"], "skip");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn occasional_wrong_results_show_only_when_repeated() {
    assert_eq!(outline(&Rig::new("wrong-results").report("")), "ready:");
}

#[test]
fn three_faults_are_all_found_in_one_run() {
    assert_eq!(items(&demo("three-faults")["tested_fixes"], "commands").len(), 3);
}
