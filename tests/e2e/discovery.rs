//! What a plain `run` finds, and the other ways to name a program.

use serde_json::Value;

use crate::support::*;

/// The first command in a report's notes that can be pasted as it stands.
fn first_command(report: &Value) -> &str {
    let mut notes = items(report, "notes").iter().filter_map(Value::as_str);
    let note =
        notes.find(|note| note.contains(": rocdxg-doctor") && !note.ends_with("COMMAND")).unwrap();
    &note[note.find("rocdxg-doctor run").unwrap()..]
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_command_for_what_was_found_tests_it_when_pasted() {
    for (machine, runtime) in [("found-wheels", "/_rocm_sdk_core/"), ("lemonade", "/therock/")] {
        let rig = Rig::new(machine);
        let plain = rig.report("");
        assert_eq!(plain["verdict"], "inconclusive");
        let named = rig
            .sh(&format!("{} --json {QUICK}", plain["apps"][0]["command"].as_str().unwrap()))
            .json();
        assert_eq!(named["verdict"], "ready");
        assert_has(entry(&named, "checks", "hsa-agents"), runtime);
        assert_eq!(named["facts"]["install"]["known"]["discovered"], Value::Null);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn nothing_that_was_merely_found_is_started_and_odd_files_do_no_harm() {
    let rig = Rig::new("found-many");
    let ran = rig.sh(&format!(
        "mkdir .conda; mkfifo .conda/environments.txt; ln -s .venv .venv; ln -s /mnt/c sdnext
         cd stable-diffusion-webui; PATH=venv/bin:$PATH rocdxg-doctor run --json {QUICK}"
    ));
    let report = ran.json();
    assert_eq!(outline(&report), "ready:");
    let found = items(&report["facts"]["install"]["known"], "discovered")
        .iter()
        .map(|value| &value["software"]);
    assert_eq!(Vec::from_iter(found), ["stable_diffusion", "comfyui", "conda", "ollama"]);
    assert!(!rig.shared("started").exists());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_venv_that_is_only_on_path_is_tested() {
    let rig =
        Rig::like("pytorch-abort", r#"env = { VIRTUAL_ENV = "", PATH = "~/venv/bin:$PATH" }"#);
    assert_has(outline(&rig.report("")), "broken: fail:rocprofiler-agent-abort*");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_shim_is_resolved_or_refused_and_never_run() {
    let rig = Rig::new("pyenv");
    for options in ["", "--python python3"] {
        assert_eq!(entry(&rig.report(options), "checks", "torch")["status"], "pass");
    }
    let ran = rig.sh("PYENV_VERSION=3.9 rocdxg-doctor run --python python3");
    assert_eq!(ran.status, 2);
    assert_has(unwrapped(&ran.stderr), r#"a shim for Python "3.9""#);
    assert!(!rig.shared("started").exists());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_folder_stands_for_the_program_in_it() {
    for option in ["--python", "--app"] {
        let report = Rig::new("found-wheels").report(&format!("{option} ComfyUI"));
        assert_eq!(entry(&report, "checks", "torch")["status"], "pass");
    }
    let report = Rig::new("ollama").report("--passive --app /opt/ollama");
    assert_eq!(
        report["facts"]["install"]["known"]["consumers"][1]["program"],
        "/opt/ollama/bin/ollama"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_script_given_as_the_app_points_to_running_it() {
    let rig = Rig::like("rocr-only", r##"files."~/start" = "#!/bin/sh\n""##);
    assert_eq!(
        first_command(&rig.report("--app ./start")),
        r#"rocdxg-doctor run -- "$HOME"/start"#
    );
}
