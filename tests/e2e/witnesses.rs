//! Programs that we did not write, on the same machines.

use regex::Regex;
use serde_json::Value;

use crate::support::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn rocminfo_lists_the_same_gpus() {
    let gpu = Regex::new(
        r"(?s)Name: +(gfx\w+) .*?Marketing Name: +(.*?) *\n.*?Chip ID: +(\d+).*?COARSE GRAINED\s+Size: +(\d+)",
    )
    .unwrap();
    for machine in [
        "healthy",
        "missing-vram",
        "pytorch-abort",
        "wrong-results",
        "mixed-adapters",
        "two-radeons",
    ] {
        let rig = Rig::new(machine);
        let listing = rig.sh("rocminfo").stdout;
        let theirs: Vec<_> =
            gpu.captures_iter(&listing).map(|found| found.extract::<4>().1.join("|")).collect();
        let report = rig.report("--only hsa-agents");
        let describe = |d: &Value| {
            let (gfx, name) = (d["gfx"].as_str().unwrap(), d["name"].as_str().unwrap());
            format!("{gfx}|{name}|{}|{}", d["device_id"], d["total"].as_u64().unwrap() / 1024)
        };
        let ours: Vec<_> = items(&report["facts"]["trials"][0]["observed"], "devices")
            .iter()
            .map(describe)
            .collect();
        assert!(!ours.is_empty() && ours == theirs, "{machine}: {ours:?} against {theirs:?}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn rocminfo_fails_where_we_say_that_rocm_cannot_start() {
    const SEGFAULT: i32 = 139;
    for (machine, status, words) in [
        ("bridge-missing", SEGFAULT, "Cannot load librocdxg.so"),
        ("bridge-off-path", SEGFAULT, "Cannot load librocdxg.so"),
        ("bridge-too-old", SEGFAULT, "undefined symbol: hsaKmtCreateQueueExt"),
        ("detection-true", 1, "hsa_init Failed"),
        ("gpu-hidden", 0, "*** Done ***"),
        ("unlisted-gpu", 1, "No WDDM adapters found"),
        ("no-dxg", 1, "ROCk module is NOT loaded"),
    ] {
        let ran = Rig::new(machine).sh("rocminfo 2>&1");
        assert_has(&ran.stdout, words);
        assert!(ran.status == status && !ran.stdout.contains("gfx1"), "{machine}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn triage_reads_real_rocminfo_as_the_run_reads_the_machine() {
    for (machine, expected) in [
        ("bridge-missing", "librocdxg-missing"),
        ("bridge-too-old", "librocdxg-abi-mismatch"),
        ("detection-unset", "dxg-detection-unset"),
        ("unlisted-gpu", "gpu-not-in-device-table"),
        ("rocr-only", "harmless-message"),
    ] {
        let report = Rig::new(machine).sh("rocminfo 2>&1 | rocdxg-doctor triage --json").json();
        assert_eq!(report["findings"][0]["id"], expected, "{machine}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn fastfetch_reads_the_same_adapters_through_its_own_ioctls() {
    for machine in ["healthy", "missing-vram", "rebar-off", "mixed-adapters"] {
        let rig = Rig::new(machine);
        let module = r#"{"modules": [{"type": "gpu", "temp": true, "driverSpecific": true}]}"#;
        let fetched = rig
            .sh(&format!("echo '{module}' > gpu.jsonc; fastfetch --config gpu.jsonc --format json"))
            .json();
        let listing = rig.sh("rocdxg-doctor gpus --json").json();
        let (theirs, ours) = (items(&fetched[0], "result"), items(&listing, "gpus"));
        assert!(!ours.is_empty() && theirs.len() == ours.len(), "{machine}");
        for (theirs, ours) in theirs.iter().zip(ours) {
            for (their_key, our_key) in [
                ("name", "name"),
                ("driver", "driver"),
                ("temperature", "temperature_celsius"),
                ("frequency", "core_clock_max_mhz"),
            ] {
                assert_eq!(theirs[their_key], ours[our_key], "{machine}: {our_key}");
            }
            assert_eq!(theirs["platformApi"], format!("WDDM {}", ours["wddm"].as_str().unwrap()));
            // An APU's pool, as ROCm has it, also takes in shared memory.
            let heaps = if theirs["type"] == "Integrated" {
                &["dedicated", "shared"][..]
            } else {
                &["dedicated"]
            };
            let sum = |key: &str| {
                heaps.iter().map(|heap| theirs["memory"][heap][key].as_u64().unwrap()).sum::<u64>()
            };
            assert_eq!(
                [&ours["vram_total_bytes"], &ours["vram_free_bytes"]],
                [sum("total"), sum("total") - sum("used")],
                "{machine}"
            );
        }
    }
}

/// Runs a Python program that can import `torch_trial`.
fn on_real_torch(program: &str) -> Ran {
    let rig = Rig::new("torch-cpu");
    std::fs::copy(checkout().join("src/worker/torch_trial.py"), rig.shared("torch_trial.py"))
        .unwrap();
    rig.sh(&format!(
        "PYTHONPATH=/rig/share /rig/real-torch/bin/python -Bc \"{program}\" 0>/dev/null"
    ))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn real_torch_agrees_with_the_products_that_our_script_expects() {
    let program = "import torch, torch_trial as t; seen = {}; \
                   t.matmul(torch, 'cpu', {'sizes': [1, 64, 513, 2048], 'repeat': 1}, t.Channel(), seen); print(seen)";
    let ran = on_real_torch(program);
    assert_eq!(
        ran.stdout, "{'rungs_passed': 4, 'sizes_verified': [1, 64, 513, 2048]}\n",
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn our_script_finds_one_wrong_element_in_a_product_of_real_torch() {
    let program = "
import torch, torch_trial as t
channel = t.Channel()
for error in (1.0, float('nan')):
    errors = torch.zeros(65, 65)
    errors[64, 3] = error
    torch.Tensor.__matmul__ = lambda a, b: torch.mm(a, b) + errors
    print(t.product(torch, 'cpu', 65, channel))";
    let ran = on_real_torch(program);
    let mismatch = "{'size': 65, 'wrong_elements': 1, 'found': 'other_number', \
                    'first_row': 64, 'first_column': 3}\n";
    assert_eq!(ran.stdout, mismatch.repeat(2), "{}", ran.stderr);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_rig_runs_the_doctor_unprivileged_and_catches_misuse() {
    let rig = Rig::new("rocr-only");
    assert_eq!(
        rig.sh("id -u; grep CapEff /proc/self/status").stdout,
        "1000\nCapEff:\t0000000000000000\n"
    );
    let wrong_size = "import fcntl; fcntl.ioctl(open('/dev/dxg'), 0xc0084715, bytes(8))";
    let ran = rig.sh(&format!(
        "python3 -c \"{wrong_size}\"; cat /rig/log/violations; : > /rig/log/violations"
    ));
    assert_has(ran.stdout, "has the wrong size");
}
