//! Debian's llama.cpp and rocBLAS. What the real program prints is the truth, and the doctor's
//! verdict must agree with it, before and after the printed fix.

use serde_json::Value;

use crate::support::*;

const HAS_THE_GPU: &str = "ROCm0: AMD Radeon RX ";
const HAS_NO_GPU: &str = "failed to initialize ROCm";
const DETECTION: &str = "Environment=HSA_ENABLE_DXG_DETECTION=1";
const LIST: &str = "llama-cli --list-devices";

/// A card that the rig's rocBLAS has kernels for.
const CARD: &str =
    r#"adapter.main = { name = "AMD Radeon RX 7900 XTX", device = 0x744C, gfx = [11, 0, 0] }"#;

fn machine(changes: &str) -> Rig {
    with_another_card(&format!("{CARD}\n{changes}"))
}

/// It has HIP 7.2 too, which llama.cpp does not use.
fn with_another_card(changes: &str) -> Rig {
    let layers = r#"layers = ["llama", "rocr", "hip", "comgr"]"#;
    Rig::like("healthy", &format!("{layers}\nboots = true\n{changes}")).alone()
}

#[track_caller]
fn assert_agrees(report: &Value, output: &str, expected: &str) {
    let has_the_gpu = output.contains(HAS_THE_GPU) && !output.contains(HAS_NO_GPU);
    assert!(has_the_gpu || !output.contains(HAS_THE_GPU), "it is of two minds: {output}");
    assert_eq!(
        report["verdict"],
        if has_the_gpu { "ready" } else { "broken" },
        "{}\n{output}",
        report["summary"]
    );
    let outline = outline_of_what_counts(report).replace(" warn:cpu-fallback", "");
    assert_eq!(outline, expected, "{}", report["findings"]);
    let findings = items(report, "findings");
    let fallback = findings.iter().find(|finding| finding["id"] == "cpu-fallback");
    fallback.iter().for_each(|value| assert_eq!(value["caused_by"], findings[0]["id"]));
}

/// `setup` runs in the shell first, and `wrapper` goes before the command.
fn as_a_command(setup: &str, wrapper: &str, expected: &str) -> (Value, String) {
    let rig = machine("");
    let ran = rig.sh(&format!(
        "{setup}
         {wrapper} {LIST} &> /rig/share/alone
         rocdxg-doctor run --sizes 64 -o /rig/share/report.json -- {wrapper} {LIST}"
    ));
    assert_agrees(&rig.saved("report.json"), &rig.read("alone"), expected);
    assert_eq!(ran.status, i32::from(expected != "ready:"));
    (rig.saved("report.json"), ran.prose())
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_healthy_command_is_ready_by_tests_of_the_hip_that_it_loaded() {
    for wrapper in ["", "bwrap --bind / / --dev /dev --dev-bind /dev/dxg /dev/dxg"] {
        let (report, said) = as_a_command("", wrapper, "ready:");
        assert_has(said, "READY: llama-cli opened the GPU");
        let trials = report["facts"]["trials"].to_string();
        assert!(trials.contains("libamdhip64.so.6") && !trials.contains("libamdhip64.so.7"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_way_to_deny_the_command_its_gpu_gives_its_cause() {
    for (setup, wrapper, cause) in [
        ("unset HSA_ENABLE_DXG_DETECTION", "", "dxg-detection-unset*"),
        ("export HIP_VISIBLE_DEVICES=1", "", "gpu-hidden*"),
        ("", "env ROCR_VISIBLE_DEVICES=1", "gpu-hidden"),
        (
            "sudo rm /etc/ld.so.conf.d/rocdxg.conf; sudo ldconfig",
            "",
            "librocdxg-not-on-loader-path*",
        ),
        ("sudo rm /opt/rocm/lib/librocdxg*; sudo ldconfig", "", "librocdxg-missing"),
        ("sudo chmod 600 /dev/dxg", "", "dxg-not-exposed"),
        ("", "bwrap --bind / / --dev /dev", "sandbox-hides-gpu"),
        ("", "bwrap --dev-bind / / --tmpfs /usr/lib/wsl", "sandbox-hides-gpu"),
        ("", "bwrap --bind / / --dev /dev --unshare-pid", "sandbox-hides-gpu"),
    ] {
        let (_, said) = as_a_command(setup, wrapper, &format!("broken: fail:{cause}"));
        assert!(!said.contains("do not fix everything"), "{said}");
    }
}

/// Starts the package's service with `settings`, diagnoses it with and without root, pastes the
/// last commands of root's report, and diagnoses it again.
fn as_a_service(settings: &[&str], expected: &str) -> Rig {
    let rig = machine(&format!(
        "files.\"/etc/gpu.env\" = {:?}",
        "HSA_ENABLE_DXG_DETECTION=\"1\" # for WSL\n"
    ));
    let settings = shlex::try_join(settings.iter().copied()).unwrap();
    let ran = rig.sh(&format!(
        r#"{UNITS}
           output() {{
               journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID llama-server)
           }}
           settle() {{
               until output | grep -q listening || systemctl is-failed -q llama-server; do sleep 0.05; done
           }}
           diagnose() {{
               settle; output > /rig/share/$1.log
               sudo rocdxg-doctor run --sizes 64 --unit llama-server -o /rig/share/$1.json > /rig/share/table
           }}
           drop_in llama-server 'ExecStartPre=-/usr/bin/llama-server --list-devices' {settings}
           sudo systemctl start llama-server; settle; before=$(systemctl show -P MainPID llama-server)
           diagnose before; status=$?
           rocdxg-doctor run --sizes 64 --unit llama-server --json > /rig/share/as-user.json
           target="--pid $before"; [ $before != 0 ] || target='--unit llama-server'
           sudo rocdxg-doctor run --sizes 64 $target --json > /rig/share/by-pid.json
           [ $before = $(systemctl show -P MainPID llama-server) ] || echo 'it was restarted'
           journalctl -q -o cat | grep -c 'Starting llama-server'
           journalctl -q -o cat -t llama-server --output-fields=_SYSTEMD_UNIT | grep run-
           until [ -z "$(systemctl list-units -q --all 'run-*.service')" ]; do sleep 0.05; done
           if [ $status = 1 ]; then {{ {PASTE_THE_LAST_BLOCK}; }} > /dev/null; diagnose after; fi"#
    ));
    assert_eq!(ran.stdout, "1\n", "none of its commands is run again: {}", ran.stderr);
    assert_agrees(&rig.saved("before.json"), &rig.read("before.log"), expected);
    assert_agrees(&rig.saved("by-pid.json"), &rig.read("before.log"), expected);
    assert_fits_the_schema(&rig.saved("before.json"));
    assert_eq!(triage(rig.read("before.json"))["findings"], rig.saved("before.json")["findings"]);
    if expected != "ready:" {
        assert_agrees(&rig.saved("after.json"), &rig.read("after.log"), "ready:");
    }
    // Without root the tests cannot run as it runs, so there is never good news.
    let as_user = rig.saved("as-user.json");
    assert_ne!(as_user["verdict"], "ready");
    assert_has(&as_user["notes"], "run --unit llama-server.service");
    rig
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_healthy_service_is_ready_even_in_a_sandbox_that_lets_the_gpu_in() {
    let hardened = [
        DETECTION,
        "PrivateDevices=yes",
        "BindPaths=/dev/dxg \"-/a b\"",
        "DeviceAllow=/dev/dxg rw",
        "ProtectSystem=strict",
        "ProtectHome=yes",
        "PrivateTmp=yes",
        "PrivateUsers=yes",
        "ProtectProc=invisible",
        "ProtectKernelTunables=yes",
        "NoNewPrivileges=yes",
        "CapabilityBoundingSet=",
        "RestrictNamespaces=yes",
        "RestrictAddressFamilies=AF_INET AF_INET6",
        "SystemCallFilter=@system-service",
        "SystemCallFilter=~@privileged",
        "StateDirectory=llama-server",
        "RuntimeDirectory=llama",
    ];
    for settings in [
        &[DETECTION][..],
        &hardened,
        &[
            DETECTION,
            "User=llama",
            "Group=",
            "DynamicUser=yes",
            "StateDirectory=llama",
            "WorkingDirectory=/var/lib/llama",
        ],
    ] {
        let rig = as_a_service(settings, "ready:");
        assert_eq!(rig.saved("as-user.json")["verdict"], "inconclusive");
        assert_eq!(rig.saved("before.json")["facts"]["program"]["untested"], Value::Null);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_variable_that_denies_the_service_its_gpu_gives_its_cause_and_its_fix() {
    for (settings, cause) in [
        (&[][..], "dxg-detection-unset*"),
        (&[DETECTION, "EnvironmentFile=/etc/gpu.env"], "dxg-detection-unset*"),
        (&[DETECTION, "Environment=HIP_VISIBLE_DEVICES=1"], "gpu-hidden*"),
    ] {
        let rig = as_a_service(settings, &format!("broken: fail:{cause}"));
        assert_agrees(
            &rig.saved("as-user.json"),
            &rig.read("before.log"),
            &format!("broken: fail:{cause}"),
        );
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_sandbox_that_denies_the_service_its_gpu_is_named_by_the_setting_that_does_it() {
    let harmless = [DETECTION, "ProtectHome=yes", "NoNewPrivileges=yes"];
    for (setting, is_foreseen) in [
        ("PrivateDevices=yes", true),
        ("DevicePolicy=closed", true),
        ("DeviceAllow=/dev/kfd rw", true),
        ("InaccessiblePaths=/usr/lib/wsl", false),
        ("TemporaryFileSystem=/opt", false),
    ] {
        let rig =
            as_a_service(&[&harmless[..], &[setting]].concat(), "broken: fail:sandbox-hides-gpu*");
        let evidence = rig.saved("before.json")["findings"][0]["evidence"].clone();
        assert_eq!(
            evidence.as_array().unwrap().last().unwrap(),
            &format!("The service has {setting}")
        );
        let first = &rig.saved("as-user.json")["findings"][0];
        assert_eq!(first["id"] == "sandbox-hides-gpu" && first["inferred"] == true, is_foreseen);
    }
    let rig = as_a_service(
        &["PrivateDevices=yes"],
        "broken: fail:dxg-detection-unset* fail:sandbox-hides-gpu*",
    );
    assert_has(rig.read("table"), "READY");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn fix_cures_it_in_a_launcher_in_a_service_and_in_a_conda_environment() {
    let launcher = format!(
        "printf '#!/bin/sh\\nexport HIP_VISIBLE_DEVICES=1\\nexec {LIST}\\n' > start; chmod +x start
         app() {{ shortcut ./start; }}; fix() {{ rocdxg-doctor fix \"$@\" --retry -- ./start; }}"
    );
    let service = format!(
        "drop_in llama-server 'ExecStartPre=-/usr/bin/{LIST}' Environment=HIP_VISIBLE_DEVICES=1
         output() {{ journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID llama-server); }}
         app() {{
             sudo systemctl daemon-reload; sudo systemctl restart llama-server
             until output | grep -q listening; do sleep 0.05; done; output
         }}
         fix() {{ sudo rocdxg-doctor fix \"$@\" --unit llama-server; }}"
    );
    let conda = format!(
        "/opt/conda/condabin/conda create -q -y --offline -p ~/ml > /dev/null
         /opt/conda/condabin/conda env config vars set HIP_VISIBLE_DEVICES=1 -p ~/ml > /dev/null
         activate='. /opt/conda/etc/profile.d/conda.sh; conda activate ~/ml'
         app() {{ login \"$activate; {LIST}\"; }}
         fix() {{ login \"$activate; rocdxg-doctor fix $* --retry -- {LIST}\"; }}"
    );
    for (setup, word) in [(launcher, "FIXED"), (service, "CHANGED"), (conda, "FIXED")] {
        let rig = machine("has_conda = true");
        rig.sh(&format!(
            "{UNITS}{TREE_AND_LOGIN}
             {setup}
             app &> /rig/share/before; fix --yes --sizes 64 > /rig/share/said && app &> /rig/share/after"
        ));
        assert!(!rig.read("before").contains(HAS_THE_GPU));
        assert_has(rig.read("said"), &format!("\n{word}: "));
        assert!(rig.read("after").contains(HAS_THE_GPU) && !rig.read("after").contains(HAS_NO_GPU));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn real_rocblas_is_ready_where_it_starts_and_lacks_kernels_where_it_aborts() {
    let program =
        "python3 -c \"import ctypes; ctypes.CDLL('librocblas.so.4', 256).rocblas_initialize()\"";
    for (rig, expected) in
        [(machine(""), "ready:"), (with_another_card(""), "broken: fail:missing-gfx-kernels")]
    {
        let ran = rig.sh(&format!(
            "{program} &> /rig/share/alone; echo $?
             rocdxg-doctor run --sizes 64 --json -- {program} > /rig/share/report.json"
        ));
        assert_eq!(ran.stdout == "0\n", expected == "ready:", "{}", rig.read("alone"));
        assert_eq!(outline_of_what_counts(&rig.saved("report.json")), expected);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_gpu_that_llama_lists_and_its_rocblas_has_no_kernels_for_is_not_ready() {
    // HIP 6.4 leaves a larger matrix pinned after copying it, which the rig would count as our leak.
    let run = format!("rocdxg-doctor run --sizes 64 --json -- {LIST}");
    let report = with_another_card("").sh(&run).json();
    assert_eq!(outline_of_what_counts(&report), "degraded: warn:missing-gfx-kernels");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn real_amd_smi_fails_for_want_of_amdgpu_and_not_by_a_fault_of_its_own() {
    let rig = Rig::like("rocr-only", r#"layers = ["llama", "rocr", "comgr", "smi"]"#);
    let ran = rig.sh("rocdxg-doctor run --sizes 64 --json -- amd-smi list");
    assert_has(&ran.stderr, "Drivers not loaded");
    assert_eq!(outline(&ran.json()), "broken: fail:smi-needs-amdgpu");
}
