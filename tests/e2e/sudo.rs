//! Under real sudo, the doctor is about the user who typed the command.

use crate::support::*;

fn booted(machine: &str, changes: &str) -> Rig {
    Rig::like(machine, &format!("boots = true\n{changes}"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn run_gives_the_verdict_that_it_gives_without_sudo() {
    for (machine, changes, expected) in [
        ("rocr-only", "", "ready:"),
        ("gpu-hidden", "", "broken: fail:gpu-hidden*"),
        ("bridge-off-path", "env.LD_LIBRARY_PATH = \"/opt/rocm/lib\"", "ready:"),
        ("torch-cpu", "", "broken: fail:cuda-build-installed"),
        ("dxg-private", "", "broken: fail:dxg-not-exposed"),
    ] {
        let ran = booted(machine, changes).sh("sudo rocdxg-doctor run --sizes 64 --json");
        assert_eq!(outline(&ran.json()), expected, "{machine}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_that_is_given_to_sudo_or_set_by_its_script_counts_too() {
    let run = "rocdxg-doctor run --sizes 64 --json";
    for command in [
        format!("sudo ROCR_VISIBLE_DEVICES=1 {run}"),
        format!("sudo sh -c 'ROCR_VISIBLE_DEVICES=1 {run}; exit'"),
    ] {
        let ran = booted("rocr-only", "").sh(&command);
        assert_eq!(outline(&ran.json()), "broken: fail:gpu-hidden*", "{command}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_command_runs_as_the_caller_and_without_sudos_process_a_login_shell_gives_the_variables() {
    let rig = booted("rocr-only", "files.\"~/.profile\" = \"export HSA_ENABLE_DXG_DETECTION=1\"");
    let ran = rig.sh("sudo rocdxg-doctor run --sizes 64 --json -- sh -c 'id -u > /dev/stderr; rocminfo' > /rig/share/command
         sudo systemd-run -q --pipe --wait -E SUDO_USER=$USER /rig/bin/rocdxg-doctor run --sizes 64 --json");
    assert!(ran.stderr.starts_with("1000\n"), "{}", ran.stderr);
    assert_eq!([outline(&rig.saved("command")), outline(&ran.json())], ["ready:", "ready:"]);
}
