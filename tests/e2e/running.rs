//! `run --pid` and `run --unit`: a program that the doctor did not start.

use crate::support::*;

const DROP_IN: &str = "/etc/systemd/system/ollama.service.d/override.conf";
const SECRET_FILE: &str =
    "sudo install -m 600 /dev/null /etc/secret; drop_in ollama EnvironmentFile=/etc/secret";

/// Ollama as its installer leaves it, with `settings` in a drop-in. Its bundle is the real ROCr.
pub fn ollama(shell: &str, settings: &[&str]) -> Rig {
    let lines: String =
        settings.iter().map(|setting| format!("Environment=\"{setting}\"\n")).collect();
    Rig::like(
        "rocr-only",
        &format!(
            r##"{shell}
               env.PATH = "$PATH:/usr/local/bin"
               boots = true
               files."/etc/sysusers.d/ollama.conf" = "u ollama"
               copies."/usr/local/lib/ollama/rocm_v7_2/libhsa-runtime64.so.1" = {{ of = "rocr" }}
               files."/usr/local/bin/ollama" = "#!/bin/sh\nexec rocminfo"
               files."/etc/systemd/system/ollama.service" = "[Service]\nExecStart=/usr/local/bin/ollama serve\nUser=ollama"
               files."{DROP_IN}" = {:?}"##,
            format!("[Service]\n{lines}")
        ),
    )
}

/// Prints what Ollama's service printed when it was last started, once it has ended.
pub const SERVICE_OUTPUT: &str = r#"
    service_output() {
        while systemctl is-active -q ollama; do sleep 0.05; done; sudo journalctl --sync
        local id=$(journalctl -q -n 1 -o cat --output-fields=_SYSTEMD_INVOCATION_ID _SYSTEMD_UNIT=ollama.service)
        journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$id
    }"#;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_service_that_lacks_or_hides_the_gpu_is_broken_and_the_printed_commands_fix_it() {
    let wrong =
        ["HSA_ENABLE_DXG_DETECTION=1", "HSA_OVERRIDE_GFX_VERSION=10.3.0", "ROCR_VISIBLE_DEVICES=1"];
    for (settings, option, expected) in [
        (&[][..], "--app ollama", "broken: fail:dxg-detection-unset*"),
        (&wrong, "--unit ollama", "broken: fail:gpu-hidden* fail:gfx-override-assert*"),
    ] {
        let rig = ollama("", settings);
        let ran = rig.sh(&format!(
            "{SERVICE_OUTPUT}
             sudo systemctl start ollama; service_output > /rig/share/crashing
             rocdxg-doctor run {QUICK} {option} -o /rig/share/before.json > /rig/share/table
             {{ {PASTE_THE_LAST_BLOCK}; }} > /dev/null; service_output > /rig/share/service
             sudo rocdxg-doctor run {QUICK} {option} --json"
        ));
        let before: serde_json::Value = serde_json::from_str(&rig.read("before.json")).unwrap();
        assert!(outline(&before).starts_with(expected), "{}", outline(&before));
        assert!(!rig.read("crashing").contains("gfx1200"));
        assert_has(rig.read("service"), "gfx1200");
        assert_eq!(ran.json()["verdict"], "ready", "{}", rig.read("table"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn ollama_is_still_tested_as_an_app_where_its_unit_cannot_be_used() {
    for (spoil, reason) in [
        (SECRET_FILE, "run --unit ollama.service"),
        ("drop_in ollama EnvironmentFile=/none", "/none is missing"),
        ("sudo ln -sf /dev/null /etc/systemd/system/ollama.service", "it is masked"),
    ] {
        let ran = ollama("", &[])
            .sh(&format!("{UNITS}\n{spoil}; rocdxg-doctor run --json --sizes 64 --app ollama"));
        assert_eq!(ran.status, 0, "{spoil}: {}", ran.stderr);
        assert_has(&ran.json()["notes"][0], "tested with this shell's variables");
        assert_has(&ran.json()["notes"][0], reason);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_correct_unit_beside_a_bare_shell_is_ready_where_the_tests_can_run_in_its_account() {
    let rig = ollama("env.HSA_ENABLE_DXG_DETECTION = \"none\"", &["HSA_ENABLE_DXG_DETECTION=1"]);
    for option in ["--unit ollama.service", "--app ollama"] {
        let as_root = rig.sh(&format!("sudo rocdxg-doctor run --json {QUICK} {option}"));
        assert_eq!(as_root.json()["verdict"], "ready", "{option}");
        assert_eq!(rig.report(option)["verdict"], "inconclusive", "{option}");
    }
    assert_eq!(rig.report("")["verdict"], "broken");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_unit_whose_command_decides_a_variable_gets_no_guess_and_no_drop_in() {
    let unit = |command: &str| {
        let unit =
            format!("[Service]\nEnvironment=HSA_ENABLE_DXG_DETECTION=1\nExecStart={command}");
        let script = "#!/bin/sh\nif [ $1 ]; then\nexport ROCR_VISIBLE_DEVICES=-1\nfi";
        let files = format!(
            "files.\"/etc/systemd/system/a.service\" = {unit:?}\nfiles.\"/opt/a\" = {script:?}"
        );
        Rig::like("rocr-only", &files).sh("rocdxg-doctor run --json --sizes 64 --unit a")
    };
    for command in ["/bin/bash -c 'ROCR_VISIBLE_DEVICES=3 exec rocminfo'", "/opt/a"] {
        let ran = unit(command);
        assert_eq!(ran.status, 2, "{command}");
        assert_has(unwrapped(&ran.stderr), "rocdxg-doctor run --");
    }
    let report = unit("/usr/bin/env ROCR_VISIBLE_DEVICES=3 rocminfo").json();
    assert_eq!(outline(&report), "broken: fail:gpu-hidden");
    assert_has(
        &report["findings"][0]["fixes"][0]["summary"],
        "by hand, in line 3 of /etc/systemd/system/a.service",
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_process_is_judged_by_its_own_variables_whether_or_not_it_has_loaded_rocm() {
    let sets = "import os, torch; os.environ['HIP_VISIBLE_DEVICES'] = '3'";
    for (start, code, expected, state) in [
        ("", "pass", "ready:", "has not loaded ROCm"),
        (
            "env -u HSA_ENABLE_DXG_DETECTION",
            "pass",
            "broken: fail:dxg-detection-unset*",
            "has not loaded",
        ),
        ("", sets, "broken: fail:gpu-hidden", "with ROCm loaded"),
    ] {
        let report = Rig::new("torch").sh(&format!(
            r#"{start} venv/bin/python -c "{code}; open('/tmp/up', 'w'); import time; time.sleep(300)" &> /dev/null &
               until [ -e /tmp/up ]; do sleep 0.05; done; rocdxg-doctor run --json --sizes 64 --pid $!"#
        ));
        assert_eq!(outline(&report.json()), expected);
        assert_has(entry(&report.json(), "checks", "program"), state);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_process_that_is_stuck_is_said_to_be_and_no_command_is_started_behind_it() {
    let rig = Rig::new("bridge-wedges");
    let ran = rig.sh(&format!(
        "rocminfo &> /dev/null & {WAIT_FOR_IT_TO_BLOCK}; kill -9 $!
         rocdxg-doctor run --json --pid $!; rocdxg-doctor run -- touch /rig/share/started >&2"
    ));
    assert_eq!(outline(&ran.json()), "broken: fail:stuck-gpu-process");
    assert_has(entry(&ran.json(), "checks", "program"), "is stuck in vmbus_teardown_gpadl");
    assert_has(unwrapped(&ran.stderr), "The command was not started");
    assert!(!rig.shared("started").exists());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn what_may_not_be_read_is_named_with_the_command_that_would_read_it() {
    let rig = ollama("", &[]);
    for (script, advice) in [
        ("rocdxg-doctor run --pid 1".into(), "run --pid 1"),
        (
            format!("{UNITS}\n{SECRET_FILE}; rocdxg-doctor run --unit ollama"),
            "run --unit ollama.service",
        ),
    ] {
        let ran = rig.sh(&script);
        assert_eq!(ran.status, 2);
        assert_has(ran.stderr, &format!("sudo \"$(command -v rocdxg-doctor)\" {advice}"));
    }
}

#[test]
fn a_process_or_a_service_that_is_not_there_is_bad_usage() {
    for (option, value, cause) in [
        ("--pid", "4194304", "no such process"),
        ("--unit", "no-such-thing", "there is no such service"),
        ("--unit", "../x", "not the name of a service"),
    ] {
        let ran = doctor(&["run", option, value], "");
        assert_eq!(ran.status, 2);
        assert_has(ran.stderr, cause);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_unit_with_no_program_says_what_is_missing() {
    for (edit, cause) in [
        ("/^ExecStart/d", "it has no ExecStart= line"),
        ("s,/usr/local,/gone,", "its ExecStart= names /gone/bin/ollama, which does not exist"),
    ] {
        let ran = ollama("", &[]).sh(&format!(
            "sudo sed -i '{edit}' /etc/systemd/system/ollama.service; rocdxg-doctor run --unit ollama"
        ));
        assert_eq!(ran.status, 2, "{}", ran.stdout);
        assert_has(ran.stderr, cause);
    }
}
