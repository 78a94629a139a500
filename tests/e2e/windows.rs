//! Starts from Windows, Windows' paths and Windows' scripts.

use std::fs;

use crate::support::*;

/// What wsl.exe gives a program: no startup file has been read, and no shell has counted itself.
const WSL: &str = "wsl() { env -u SHLVL -u HSA_ENABLE_DXG_DETECTION \"${@:2}\"; }";

#[test]
fn a_path_that_a_shell_has_ruined_or_that_leads_elsewhere_is_refused_wherever_one_is_taken() {
    for start in [
        "demo -o",
        "triage",
        "diff a",
        "run --python",
        "run --app",
        "run --",
        "fix --",
        "setup --python",
        "setup --app",
    ] {
        for (path, cause) in [
            ("C:Usersa", "single quotes"),
            (r"Q:\a", "has not mounted the Windows drive Q:"),
            (r"\\nas\share\a", "starts with a drive letter"),
        ] {
            let ran = doctor(&Vec::from_iter(start.split(' ').chain([path])), "");
            assert_eq!((ran.status, &*ran.stdout), (2, ""), "{start} {path}");
            assert_has(unwrapped(&ran.stderr), cause);
        }
    }
}

#[test]
fn a_script_is_not_run_and_its_wsl_line_comes_back_under_the_doctor() {
    let folder = tempfile::tempdir().unwrap();
    let script = "\u{feff}@echo off\r\nwsl --shutdown\r\nwsl -d Ubuntu -e touch ran\r\npause\r\n";
    for (name, bytes) in [
        ("Start.BAT", script.into()),
        ("start.ps1", Vec::from_iter(script.encode_utf16().flat_map(u16::to_le_bytes))),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
        let path = format!(r"\\wsl.localhost\Ubuntu{}\{name}", folder.path().display());
        for [command, option] in [["run", "--"], ["run", "--app"], ["fix", "--"]] {
            let ran = doctor(&[command, option, &path.replace('/', "\\")], "");
            assert_eq!(ran.status, 2);
            assert_has(&ran.stdout, "Line 3 starts a program in WSL");
            assert_has(&ran.stdout, &format!("/rocdxg-doctor {command} -- touch ran\n"));
        }
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_report_is_saved_on_a_drive_and_read_from_there_and_another_distribution_is_refused() {
    let ran = Rig::like("torch", "links.'/mnt/d' = '/rig/share'").sh(&format!(
        r"rocdxg-doctor run {QUICK} -o 'D:\r.md' --python '\\wsl$\ubuntu-24.04\home\marlo\venv' >&2
          rocdxg-doctor triage '\\wsl$\Debian\tmp\r.md'; ls -d D:* >&2 && exit
          head -n 1 /rig/share/r.md >&2; rocdxg-doctor triage --json d:/r.md"
    ));
    assert_eq!(entry(&ran.json(), "checks", "torch")["status"], "pass");
    assert_has(&ran.stderr, "## rocdxg-doctor");
    assert_has(unwrapped(&ran.stderr), "in the WSL distribution Debian");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_run_from_windows_says_where_a_terminal_differs_and_its_words_cure_the_shortcut() {
    let rig = Rig::like("rocr-only", r#"files."~/.profile" = "export HSA_ENABLE_DXG_DETECTION=1""#);
    let ran = rig.sh(&format!(
        "{WSL}; wsl -e rocdxg-doctor run {QUICK} | tee /tmp/table
         wsl -e $(grep '^    env ' /tmp/table) rocdxg-doctor run {QUICK} >&2"
    ));
    assert_has(ran.prose(), "BROKEN");
    assert_has(
        ran.prose(),
        "would differ, since its startup files change HSA_ENABLE_DXG_DETECTION.",
    );
    assert_has(unwrapped(&ran.stderr), "READY");
    assert_has(unwrapped(&ran.stderr), "gets the same ROCm variables");
    assert!(rig.report("")["facts"]["from_windows"].is_null());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fix_that_reaches_only_terminals_is_not_called_fixed_from_windows() {
    let ran =
        Rig::new("detection-unset").sh(&format!("{WSL}; wsl -e rocdxg-doctor fix --yes {QUICK}"));
    assert!(!ran.stdout.contains("FIXED"), "{}", ran.stdout);
    assert_has(ran.prose(), "it does not get this change");
}
