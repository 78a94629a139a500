//! Plain `fix` and the startup files of real shells.

use crate::repairs::with_undo;
use crate::support::*;

/// Prints the variable as a terminal has it, whichever shell that ends in.
const IN_A_TERMINAL: &str = r#"printf 'printenv HSA_ENABLE_DXG_DETECTION > /rig/share/value\nexit\n' |
    script -qec 'bash -li' /dev/null > /dev/null"#;

fn machine(bashrc: &str, files: &str) -> Rig {
    Rig::like(
        "detection-unset",
        &format!(
            "env.SHELL = '/bin/bash'\nfiles.'~/.profile' = '. ~/.bashrc'\n{files}
             files.'~/.bashrc' = {:?}",
            format!("case $- in *i*) ;; *) return ;; esac\n{bashrc}\n")
        ),
    )
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn fixed_is_said_only_if_the_shell_that_a_terminal_ends_in_has_the_variable() {
    let moved = "files.'~/.zshenv' = 'ZDOTDIR=$HOME/zsh'\nfiles.'~/zsh/.zshrc' = '#'";
    for (files, first, is_fixed) in
        [("", ":", true), (moved, ":", true), ("", "chmod 444 .zshrc", false)]
    {
        let rig = machine("exec zsh", &format!("files.'~/.zshrc' = '#'\n{files}"));
        let script = format!("{first}; tree > /rig/share/before; fix --yes; {IN_A_TERMINAL}");
        let ran = with_undo(&rig, &script);
        assert_has(&ran.stdout, if is_fixed { "\nFIXED: " } else { "\nNOT FIXED: " });
        assert_eq!(rig.read("value"), if is_fixed { "1\n" } else { "" }, "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_terminal_that_goes_to_tmux_is_said_not_to_be_checked_and_other_shells_are_left_alone() {
    let rig = machine("[ -n \"$TMUX\" ] || exec tmux new -A", "files.'~/.zshrc' = '#'");
    let ran = with_undo(&rig, "fix --yes; ls -A . .config > /rig/share/files; cat .zshrc");
    assert_has(ran.prose(), "A new terminal could not be checked");
    assert!(!ran.stdout.contains("FIXED") && ran.stdout.ends_with("status 0\n#"), "{}", ran.stdout);
    assert!(!rig.read("files").contains("fish") && !rig.read("files").contains("zprofile"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn our_line_inside_a_block_of_the_users_stays_there() {
    let hook = r#"[ ! -r "$HOME"/.config/rocdxg-doctor/env.sh ] || . "$HOME"/.config/rocdxg-doctor/env.sh  # rocdxg-doctor fix"#;
    let block =
        format!("if false; then\n{hook}\nfi\n# is HSA_ENABLE_DXG_DETECTION needed?\nexport MINE=1");
    let rig = machine(&block, "");
    let ran = with_undo(
        &rig,
        "fix --yes; cp .bashrc /rig/share; bash -ic 'printenv MINE HSA_ENABLE_DXG_DETECTION'",
    );
    assert!(ran.stdout.ends_with("status 0\n1\n1\n"), "{}", ran.stdout);
    assert_has(rig.read(".bashrc"), &block);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_terminal_that_never_reaches_our_line_is_not_called_fixed() {
    let rig = machine(
        "export HSA_ENABLE_DXG_DETECTION=0\nreturn 0",
        "env.HSA_ENABLE_DXG_DETECTION = '0'",
    );
    let ran = with_undo(&rig, "fix --yes; login \"bash -ic 'printenv HSA_ENABLE_DXG_DETECTION'\"");
    assert!(ran.stdout.ends_with("status 1\n0\n"), "{}", ran.stdout);
    assert_has(ran.prose(), "PARTLY FIXED: A login shell works");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_that_is_set_outright_reaches_a_new_terminal_and_yields_to_the_users_own() {
    for (bashrc, value) in [("", "1\n"), ("export HSA_ENABLE_DXG_DETECTION=0", "0\n")] {
        let rig = machine(bashrc, "");
        let set = "fix --set HSA_ENABLE_DXG_DETECTION=1";
        let script = format!("{set}; {set} --yes; {set} --yes; {IN_A_TERMINAL}; rm .bash_history");
        let ran = with_undo(&rig, &script);
        for words in ["there is no terminal", "\nCHANGED: ", "this is already set"] {
            assert_has(&ran.stdout, words);
        }
        assert_eq!(rig.read("value"), value);
    }
}

#[test]
fn only_rocms_variables_can_be_set_outright() {
    for (assignment, cause) in [
        ("LD_PRELOAD=/x", "not one of the ROCm variables"),
        ("BASH_ENV=/x", "not one of the ROCm variables"),
        ("HSA_ENABLE_DXG_DETECTION", "expected NAME=VALUE"),
    ] {
        let ran = doctor(&["fix", "--set", assignment], "");
        assert_eq!(ran.status, 2);
        assert_has(ran.stderr, cause);
    }
}
