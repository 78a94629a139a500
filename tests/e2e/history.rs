//! What has changed since it worked, with no report saved by hand.

use std::process::Command;

use crate::support::*;

const RUN: &str = "rocdxg-doctor run --sizes 64";
const FOLDER: &str = "~/.local/state/rocdxg-doctor/history";

fn said(rig: &Rig, file: &str) -> bool {
    rig.saved(file)["notes"].to_string().contains("last passed on")
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_run_that_fails_says_what_has_changed_and_diff_shows_all_of_it() {
    let rig = Rig::new("rocr-only");
    let ran = rig.sh(&format!(
        "cd /rig/share; rocdxg-doctor diff 2> empty; {RUN} > /dev/null; rocdxg-doctor diff > same
         export AMD_LOG_LEVEL=1 ROCR_VISIBLE_DEVICES=3; {RUN} > first; {RUN} --passive > /dev/null; {RUN} > table
         rocdxg-doctor diff --json
         {RUN} -o other.json -- rocminfo &> /dev/null; rocdxg-doctor diff 2> never
         {RUN} -o without.json --no-history > /dev/null; CI=true {RUN} -o ci.json > /dev/null"
    ));
    let table = rig.read("table");
    let last_screen = Vec::from_iter(table.lines().rev().take(22)).into_iter().rev();
    assert_has(
        unwrapped(&Vec::from_iter(last_screen).join(" ")),
        "(inferred): ROCR_VISIBLE_DEVICES (not set -> 3); AMD_LOG_LEVEL (not set -> 1).",
    );
    assert_eq!(
        (&ran.json()["old"]["verdict"], items(&ran.json(), "changes").len()),
        (&"ready".into(), 2)
    );
    assert_has(rig.read("empty"), "the history is empty");
    assert_has(unwrapped(&rig.read("same")), "and it worked");
    assert_has(rig.read("never"), "has no run in which GPU work passed");
    assert!(!["other.json", "without.json", "ci.json"].iter().any(|file| said(&rig, file)));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn it_is_the_users_own_under_sudo_holds_no_secret_and_is_not_written_in_ci() {
    let rig = Rig::like("rocr-only", "boots = true");
    let ran = rig.sh(&format!(
        "cd /rig/share; CI=1 {RUN} > /dev/null; {RUN} --no-history > /dev/null; ls -d ~/.local/state 2> /dev/null
         export HF_TOKEN=hf_abcdefghijklmnop; sudo {RUN} --no-redact -- sh -c 'rocminfo; echo $HF_TOKEN' &> /dev/null
         find ~/.local/state -printf '%u %m\n' | sort -u; grep -rl -e hf_abc -e $USER {FOLDER}"
    ));
    assert_eq!(ran.stdout, "marlo 600\nmarlo 700\n");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_history_that_is_damaged_or_cannot_be_written_changes_no_verdict() {
    let ran = Rig::new("rocr-only").sh(&format!(
        r#"both() {{ {RUN} > /dev/null; echo -n "$? "; ROCR_VISIBLE_DEVICES=3 {RUN} > /dev/null; echo $?; }}
           {RUN} > /dev/null; truncate -s 99 {FOLDER}/*; ROCR_VISIBLE_DEVICES=3 {RUN} > /dev/null; echo $?
           rocdxg-doctor diff 2>&1 | grep -c 'is damaged'
           for file in {FOLDER}/*; do rm $file; mkfifo $file; done; both
           chmod 0 {FOLDER}; both; XDG_STATE_HOME=/etc/passwd both; (ulimit -f 1; XDG_STATE_HOME=~/new both)"#
    ));
    assert_eq!((&*ran.stdout, &*ran.stderr), ("1\n1\n0 1\n0 1\n0 1\n0 1\n", ""));
}

#[test]
fn a_history_of_version_1_opens() {
    let home = tempfile::tempdir().unwrap();
    let mut diff = Command::new(DOCTOR);
    diff.args(["diff", "--json"]).env_clear().env("HOME", home.path());
    let diff =
        Ran::from(diff.env("XDG_STATE_HOME", checkout().join("tests/history/1")).output().unwrap())
            .json();
    assert_eq!(
        [&diff["old"]["verdict"], &diff["changes"][0]["name"]],
        ["ready", "ROCR_VISIBLE_DEVICES"]
    );
}
