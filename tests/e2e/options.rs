//! The options of `run`.

use serde_json::Value;

use crate::support::*;

/// The report, and the products that the simulated GPUs were asked for.
fn with_products(machine: &str, options: &str) -> (Value, Vec<String>) {
    let rig = Rig::new(machine);
    let report = rig
        .sh(&format!("rocdxg-doctor run --json {options}; cp /rig/log/events /rig/share"))
        .json();
    (
        report,
        rig.read("events")
            .lines()
            .filter_map(|line| line.strip_prefix("multiply "))
            .map(String::from)
            .collect(),
    )
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn sizes_are_climbed_in_order_and_repeated() {
    let (_, products) = with_products("rocr-only", "--sizes 33,1,33 --repeat 2");
    assert_eq!(products, ["1 on 0x7590", "33 on 0x7590", "1 on 0x7590", "33 on 0x7590"]);
    assert_eq!(outline(&with_products("rocr-only", "--sizes 2048 --timeout 60").0), "ready:");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn every_gpu_climbs_on_both_routes_unless_one_is_named() {
    assert_eq!(
        with_products("two-radeons", "--sizes 8").1,
        ["8 on 0x7590", "8 on 0x744c"].repeat(2)
    );
    for name in ["1", "0x744C", "7900"] {
        assert_eq!(
            with_products("two-radeons", &format!("--sizes 8 --gpu {name}")).1,
            ["8 on 0x744c"; 2]
        );
    }
    assert_eq!(outline(&Rig::new("second-radeon-wrong").report("--gpu 0")), "ready:");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn naming_a_gpu_makes_its_absence_a_failure() {
    assert_eq!(
        outline(&Rig::new("mixed-adapters").report("--gpu 1")),
        "broken: fail:gpu-not-in-device-table"
    );
    let hidden = Rig::like("two-radeons", "env.ROCR_VISIBLE_DEVICES = \"0\"");
    assert_eq!(outline(&hidden.report("")), "ready: info:gpu-hidden");
    assert_eq!(outline(&hidden.report("--gpu 1")), "broken: fail:gpu-hidden*");

    let ran = Rig::new("mixed-adapters").sh("rocdxg-doctor run --gpu 0");
    assert_eq!((ran.status, &*ran.stdout), (2, ""));
    assert_has(
        &ran.stderr,
        "--gpu 0 matches no AMD GPU. Choose from: 1 (AMD Radeon(TM) Graphics), 2 (AMD Radeon RX \
         9060 XT)",
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_and_skip_choose_the_checks_and_say_so() {
    for options in ["--only platform,adapters", "--skip matmul-ladder"] {
        let (report, products) = with_products("wrong-above-512", options);
        assert_eq!((outline(&report).as_str(), products.len()), ("ready:", 0));
        assert_has(&report["notes"], "No GPU work was run");
    }
    // A chosen check cannot pass by leaving out what stops it.
    for machine in ["bridge-missing", "detection-unset", "no-dxg", "plain-linux"] {
        assert_eq!(
            Rig::new(machine).report("--only matmul-ladder")["verdict"],
            "broken",
            "{machine}"
        );
    }
    assert_eq!(Rig::new("queries-refused").report("--only segments")["verdict"], "inconclusive");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn require_vram_fails_before_any_gpu_work() {
    let (report, products) = with_products("healthy", "--require-vram 15GiB");
    assert_eq!(
        (outline(&report).as_str(), products.len()),
        ("broken: fail:vram-below-required", 0)
    );
    assert_eq!(outline(&Rig::new("rocr-only").report("--require-vram 14GiB")), "ready:");
    assert_eq!(
        Rig::new("queries-refused").report("--passive --require-vram 1GiB")["verdict"],
        "inconclusive"
    );
    assert_eq!(
        outline(&Rig::new("wrong-results").report("--require-vram 99GiB")),
        "broken: fail:vram-below-required"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn strict_fails_a_degraded_machine() {
    let status = |options| {
        Rig::new("build-22000").sh(&format!("rocdxg-doctor run --passive {options}")).status
    };
    assert_eq!([status(""), status("--strict")], [0, 1]);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_environment_is_tested_only_if_it_is_active_or_named() {
    let inactive = Rig::like("torch-old-runtime", "env.VIRTUAL_ENV = \"\"");
    assert_eq!(outline(&inactive.report("")), "ready:");
    assert_eq!(
        outline(&inactive.report("--python ~/venv/bin/python")),
        "broken: fail:torch-bundled-hsa-runtime"
    );
    let report = Rig::new("rocr-only").report("--python /usr/bin/python3");
    assert_eq!(report["verdict"], "inconclusive");
    assert_has(entry(&report, "checks", "torch"), "has no torch");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_app_is_tested_with_the_runtime_that_it_would_load() {
    let report = Rig::new("ollama").report("--app /opt/ollama/bin/ollama");
    assert_has(
        entry(&report, "checks", "hsa-agents"),
        "loaded /opt/ollama/lib/ollama/rocm_v7_2/libhsa-runtime64.so.1",
    );
    assert_eq!(outline(&Rig::new("ollama-old-bundle").report("")), "ready:");
    assert_has(
        outline(&Rig::new("leftovers").report("--app ollama")),
        "broken: fail:app-gpu-detection-misses-wsl",
    );
    assert_eq!(outline(&Rig::new("rocr-only").report("--app rocminfo")), "ready:");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_windows_build_is_exact_through_interop_and_the_base_build_without() {
    for (machine, build) in [
        ("rocr-only", "Windows 11 26H1, build 28020.1000"),
        ("chinese-windows", "Windows 11, build 28020.1000"),
        ("german-windows", "Windows 11, build 28020.1000"),
        ("no-interop", "Windows 11, base build 28000"),
        ("interop-hangs", "Windows 11, base build 28000"),
    ] {
        assert_eq!(
            entry(&Rig::new(machine).report("--passive"), "checks", "windows-build")["summary"],
            build
        );
    }
    let report = Rig::new("gpu-support-off").report("");
    assert_has(entry(&report, "findings", "dxg-not-exposed"), ".wslconfig has gpuSupport=false");
}
