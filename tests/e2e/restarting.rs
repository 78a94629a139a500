//! `fix` starts the user's command at most once more, and only where that cannot cost them work.

use crate::support::*;

pub const JOB: &str = include_str!("../fixtures/apps/job.py");

/// The GPU is hidden in this shell, by another value in a terminal, and a shortcut lacks a variable.
fn machine() -> Rig {
    Rig::like(
        "healthy",
        &format!(
            r##"env.ROCR_VISIBLE_DEVICES = "1"
                env.SHELL = "/bin/bash"
                files."~/.profile" = ". ~/.bashrc"
                files."~/.bashrc" = "export HSA_ENABLE_DXG_DETECTION=1 ROCR_VISIBLE_DEVICES=2"
                files."~/job.py" = {JOB:?}
                files."~/start" = "#!/bin/sh\npython3 job.py\n""##
        ),
    )
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_command_runs_again_at_most_once_and_only_with_all_of_its_input() {
    let (once, twice) = ("1000 cpu\n", "1000 cpu\n1000 gpu\n");
    for (command, runs, said) in [
        ("fix -- ./start < in", once, "not started again, because it had exited with 0"),
        ("fix --retry -- ./start < in", twice, "FIXED: job.py opened the GPU"),
        ("STATUS_WITHOUT_GPU=1 fix -- ./start < in", twice, "your command is started once more"),
        ("cat in | STATUS_WITHOUT_GPU=1 fix --retry -- ./start", once, "came through a pipe"),
        ("fix --retry -- sh -c './start < $0' <(cat in)", once, "came through a pipe"),
    ] {
        let rig = machine();
        let ran = rig.sh(&format!(
            "{TREE_AND_LOGIN}
             fix() {{ rocdxg-doctor fix --yes --sizes 64 \"$@\"; }}
             seq 1000 > in; {command} && cmp in result || exit
             cp /rig/share/runs /rig/share/by-fix; : > /rig/share/runs
             ./start < in; login ./start < in; shortcut ./start < in"
        ));
        assert_eq!((ran.status, &*rig.read("by-fix")), (0, runs), "{}", ran.stdout);
        assert_has(ran.prose(), said);
        assert_eq!(ran.stdout.contains("\nFIXED: "), runs == twice, "{}", ran.stdout);
        assert_eq!(ran.stdout.contains("\nCHANGED: "), runs == once, "{}", ran.stdout);
        assert_eq!(rig.read("runs"), "1000 gpu\n".repeat(3), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_retry_of_run_keeps_to_the_same_rule_for_input() {
    let run = "rocdxg-doctor run --retry --sizes 64 -- python3 job.py";
    for (command, runs) in
        [(format!("{run} < in"), "1000 cpu\n1000 gpu\n"), (format!("cat in | {run}"), "1000 cpu\n")]
    {
        let rig = machine();
        let ran = rig.sh(&format!("seq 1000 > in; {command}; cmp in result"));
        assert_eq!((ran.status, &*rig.read("runs")), (0, runs), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_tested_change_is_undone_if_the_program_then_fails_in_a_new_way() {
    let rig = machine();
    let ran = rig.sh(
        "printf '#!/bin/sh -e\npython3 job.py\nenv | grep -q ^ROCR_VIS\n' > start; cp start was
         rocdxg-doctor fix --yes --retry --sizes 64 -- ./start; echo status $?; cmp start was",
    );
    assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
    for expected in ["was undone, because job.py then failed in a new way", "NOT FIXED"] {
        assert_has(ran.prose(), expected);
    }
    assert!(!ran.prose().contains("the fault is in the program"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_change_that_is_in_place_while_the_program_fails_is_not_called_a_fix() {
    let rig = machine();
    let ran = rig.sh("rocdxg-doctor fix --yes --sizes 64 -- ./start > /dev/null
         sed -i '2i if false; then' start; sed -i '$i fi' start
         rocdxg-doctor fix --yes --sizes 64 -- ./start; : > /rig/share/runs; ./start");
    assert!(!ran.stdout.contains("ALREADY"), "{}", ran.stdout);
    assert_eq!(rig.read("runs"), "0 gpu\n", "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn on_a_small_screen_the_question_comes_with_the_changes_and_says_that_the_command_runs_again() {
    for (target, expected) in
        [("-- ComfyUI/start.sh", "started once more"), ("", "every new shell")]
    {
        let rig = crate::launchers::comfy(
            "three-faults",
            "env.SHELL = '/bin/bash'",
            "venv/bin/python main.py",
            "",
        );
        let ran = rig.sh(&format!(
            "VIRTUAL_ENV=~/ComfyUI/venv; echo n | script -qec 'stty cols 80 rows 24; NO_COLOR=1 rocdxg-doctor fix {QUICK} {target}' /dev/null"
        ));
        let (shown, _) = ran.stdout.split_once("[y/N]").unwrap();
        let rows = shown.lines().flat_map(|line| {
            line.trim_end().as_bytes().chunks(80).chain(line.trim().is_empty().then_some(&[][..]))
        });
        let rows = Vec::from_iter(rows);
        let screen = String::from_utf8(rows[rows.len().saturating_sub(24)..].join(&b' ')).unwrap();
        for expected in [
            "+export HSA_ENABLE_DXG_DETECTION=1",
            "+export ROCPROFILER_REGISTER_ENABLED=0",
            "/opt/rocm/lib",
            expected,
        ] {
            assert_has(unwrapped(&screen), expected);
        }
    }
}
