//! `--output` loses nothing that is not a report.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

const LOG: &str = "hsa_init Failed\n";

/// A folder that holds `in.log`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in.log"), LOG).unwrap();
        Self(folder)
    }

    fn sh(&self, script: &str) -> Ran {
        let mut shell = Command::new("bash");
        shell.args(["-c", script]).env_remove("GITHUB_STEP_SUMMARY").env("RD", DOCTOR);
        shell.current_dir(&self.0).output().unwrap().into()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_log_that_a_redirection_leads_to_is_added_to() {
    for command in [
        "$RD triage in.log -o /dev/stderr 2>>job.log",
        "$RD triage in.log -o /dev/stdout >>job.log",
        "$RD triage in.log -o job.log 2>>job.log",
        "$RD triage in.log -o /dev/fd/3 3>>job.log",
        "$RD triage in.log -o /proc/self/fd/3 3>>job.log",
        "ln -s /dev/fd/3 link; $RD triage in.log -o link 3>>job.log",
        "{ echo earlier; $RD triage in.log -o /dev/stdout; } >job.log",
        "GITHUB_STEP_SUMMARY=job.log $RD triage in.log -o job.log",
    ] {
        let folder = Folder::new();
        assert_eq!(folder.sh(&format!("echo earlier > job.log; {command}")).status, 1, "{command}");
        assert!(folder.read("job.log").starts_with("earlier\n{\n  \"schema\": 1"), "{command}");
    }
}

#[test]
fn an_input_is_refused_under_any_name() {
    for command in [
        "$RD triage in.log -o ./in.log",
        "$RD triage -o in.log < in.log",
        "ln -s in.log link; $RD triage in.log -o link",
        "ln in.log twin; $RD triage /dev/null twin -o in.log",
        "$RD run --app ./in.log -o in.log",
        "$RD run -o in.log -- /bin/cat in.log",
    ] {
        let folder = Folder::new();
        let ran = folder.sh(command);
        assert_eq!((ran.status, &*folder.read("in.log")), (2, LOG), "{command}");
        assert_has(ran.stderr, "it is also an input");
    }
}

#[test]
fn a_dash_is_standard_output() {
    let folder = Folder::new();
    assert_eq!(folder.sh("$RD triage -o - < in.log").json()["verdict"], "broken");
    assert!(folder.sh("$RD demo --format markdown -o -").stdout.starts_with("## rocdxg-doctor"));
    assert_eq!(folder.sh("ls -A").stdout, "in.log\n");
}

#[test]
fn a_link_that_leads_nowhere_yet_is_followed() {
    let folder = Folder::new();
    let ran = folder.sh("mkdir a; ln -s new a/link; $RD demo -o a/link >&2; readlink a/link");
    assert_eq!(ran.stdout, "new\n");
    assert_has(folder.read("a/new"), "\"verdict\": \"broken\"");
    assert_has(folder.sh("ln -s loop loop; $RD demo -o loop").stderr, "too many");
}

#[test]
fn a_limit_on_file_size_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    let ran = folder.sh("ulimit -f 1; $RD demo -o in.log");
    assert_eq!((ran.status, &*folder.read("in.log")), (2, LOG));
    assert_has(ran.stderr, "file too large");
    assert_has(ran.stdout, "BROKEN: ");
    assert_eq!(folder.sh("ls -A").stdout, "in.log\n");
}

#[test]
fn a_log_that_comes_through_a_pipe_is_not_replaced_by_its_report_and_another_file_is() {
    let folder = Folder::new();
    for command in
        ["cat in.log | $RD triage", "cat in.log | $RD triage --each", "$RD triage <(cat in.log)"]
    {
        let ran = folder.sh(&format!("{command} -o in.log"));
        assert_eq!((ran.status, &*folder.read("in.log")), (2, LOG), "{command}");
        assert_has(ran.stderr, "it is also an input");
    }
    folder.sh("(cat in.log; echo more) | $RD triage -o in.log");
    assert_has(folder.read("in.log"), "verdict");
}
