//! Do the fixes that we print work when they are pasted?

use rocdxg_doctor_checks::tables::symbols;

use crate::support::*;

/// Runs the doctor, pastes the commands that `pick` takes from its table, and runs it again.
fn after_pasting(rig: &Rig, pick: &str) -> String {
    let script = format!(
        "rocdxg-doctor run {QUICK} | {pick} > /rig/share/pasted
         . /rig/share/pasted >&2
         rocdxg-doctor run --json {QUICK}"
    );
    let outline = outline(&rig.sh(&script).json());
    assert_ne!(rig.read("pasted"), "");
    outline
}

const THE_BLOCK: &str = "sed '1,/^Paste this/d'";

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_printed_block_cures_the_machine() {
    for machine in [
        "three-faults",
        "gpu-hidden",
        "override-wrong",
        "dxcore-off-path",
        "rdna2-hang",
        "torch-expandable",
    ] {
        assert_eq!(
            after_pasting(&Rig::new(machine), THE_BLOCK)
                .replace(" info:rocprofiler-agent-abort", ""),
            "ready:",
            "{machine}"
        );
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_awkward_redacted_path_still_pastes() {
    let folder = "~/it's $(touch pwned) `here` ü";
    let rig = Rig::like(
        "bridge-off-path",
        &format!("bridge.at = \"{folder}/lib\"\nenv.ROCM_PATH = \"{folder}\""),
    );
    assert_eq!(after_pasting(&rig, THE_BLOCK), "ready:");
    assert_has(rig.read("pasted"), "\"$HOME\"");
    assert!(!rig.read("pasted").contains("marlo"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn moving_the_wheels_runtime_aside_cures_torch() {
    let first_fix = "sed -n '/^Next step: Move/,/# http/p' | grep '^    '";
    assert_eq!(after_pasting(&Rig::new("torch-movable-runtime"), first_fix), "ready:");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_dids_conf_line_gets_the_gpu_listed() {
    let rig = Rig::like("unlisted-gpu", "bridge.at = \"/home/marlo/rocm/lib\"");
    assert_eq!(
        after_pasting(
            &rig,
            "sed -n '/^Next step: Add/,$ s/^    \\(sudo \\)\\?//p' | sed 's/sudo //'"
        ),
        "ready:"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fix_that_does_not_help_is_ruled_out_and_not_offered() {
    let report = Rig::new("dispatch-hang").report("");
    let hang = entry(&report, "findings", "compute-hang");
    assert_eq!(hang["ruled_out"][0]["commands"][0], "export HSA_ENABLE_SDMA=0");
    assert_has(&hang["summary"], "matrix size 512 works, but 513 fails");
    assert_has(&hang["evidence"], "wait for GPU at 513x513");
    assert!(!hang["fixes"].to_string().contains("SDMA") && report["tested_fixes"].is_null());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fix_that_is_needed_but_not_enough_is_not_called_tested() {
    let report = Rig::like("detection-unset", "bridge.on_open = \"fails\"").report("");
    assert_eq!(outline(&report), "broken: fail:dxg-detection-unset fail:runtime-error");
    let report = Rig::like("detection-unset", "bridge.at = \"\"").report("");
    assert_eq!(outline(&report), "broken: fail:librocdxg-missing fail:dxg-detection-unset");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_systems_libstdcxx_is_tested_against_an_old_one() {
    let changes = "env.LD_LIBRARY_PATH = \"~/old\"\ncopies.\"~/old/libstdc++.so.6\" = { of = \"old-libstdcxx\" }";
    let report = Rig::like("rocr-only", changes).report("");
    assert_eq!(outline(&report), "broken: fail:conda-glibcxx*");
    assert_has(entry(&report, "findings", "conda-glibcxx"), "GLIBCXX_3.4.3");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn passive_names_the_same_cause_without_loading_anything() {
    for (machine, cause) in [
        ("bridge-missing", "librocdxg-missing"),
        ("bridge-off-path", "librocdxg-not-on-loader-path"),
        ("bridge-too-old", "librocdxg-abi-mismatch"),
        ("detection-unset", "dxg-detection-unset"),
        ("native-runtime", "native-runtime-on-wsl"),
        ("torch-old-runtime", "torch-bundled-hsa-runtime"),
        ("torch-missing-library", "missing-rocm-libs"),
        ("torch-no-kernels", "missing-gfx-kernels"),
        ("unlisted-gpu", "gpu-not-in-device-table"),
        ("windows-10", "win10-vram-zero"),
        ("pytorch-abort", "rocprofiler-agent-abort"),
    ] {
        let rig = Rig::new(machine);
        let report = rig.sh("LD_DEBUG=files LD_DEBUG_OUTPUT=/tmp/ld rocdxg-doctor run --passive --json; cat /tmp/ld.* > /rig/share/loaded").json();
        let first = &report["findings"][0];
        assert_eq!((&first["id"], &first["inferred"]), (&cause.into(), &true.into()), "{machine}");
        assert_has(&report["notes"], "No GPU work was run");
        assert!(rig.read("loaded").contains("libc.so") && !rig.read("loaded").contains("libhsa"));
    }
    for healthy in [
        "healthy",
        "missing-vram",
        "apu-amd-smi",
        "torch",
        "mixed-adapters",
        "queries-refused",
        "queries-blank",
    ] {
        assert_eq!(Rig::new(healthy).report("--passive")["verdict"], "ready", "{healthy}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_table_of_required_exports_is_what_real_rocr_requires() {
    // Renames each export in a copy of the bridge, and sees whether real rocminfo survives.
    let script = r#"python3 - <<'END'
import re, subprocess, os
bridge = open("/opt/rocm/lib/librocdxg.so", "rb").read()
runtime = open("/usr/lib/x86_64-linux-gnu/libhsa-runtime64.so.1", "rb").read()
for name in sorted(set(re.findall(rb"(?:hsaKmt|amdgpu_|drmCommand)\w+(?=\0)", runtime))):
    open("/tmp/librocdxg.so", "wb").write(bridge.replace(name + b"\0", b"_" + name[1:] + b"\0"))
    ran = subprocess.run(["rocminfo"], env=dict(os.environ, LD_LIBRARY_PATH="/tmp"), capture_output=True)
    print("optional" if ran.returncode == 0 else "required", name.decode())
END"#;
    let listing = Rig::new("rocr-only").sh(script).stdout;
    let required: Vec<_> =
        listing.lines().filter_map(|line| line.strip_prefix("required ")).collect();
    assert_eq!(required, symbols::required_by_7_2().collect::<Vec<_>>());
    assert_has(&listing, "optional hsaKmt");
}
