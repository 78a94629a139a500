//! How often the doctor starts what is slow on a real machine.

use crate::support::*;

/// Runs `command`, and returns its output and the program and arguments of each start.
fn starts(machine: &str, command: &str) -> (Ran, Vec<String>) {
    let rig = Rig::new(machine);
    // A module is imported once, though Python reads a venv's .pth files twice.
    let ran = rig.sh(&format!(
        "site=$(echo venv/lib/*/site-packages); echo 'import count' > $site/count.pth
         echo 'print(\"python\", file=open(\"/rig/log/starts\", \"a\"))' > $site/count.py
         rocdxg-doctor {command} {QUICK}; cp /rig/log/starts /rig/share"
    ));
    (ran, rig.read("starts").lines().map(String::from).collect())
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_healthy_run_imports_torch_once() {
    let (ran, starts) = starts("torch", "run --json");
    assert_eq!(outline(&ran.json()), "ready:");
    assert_eq!(starts.iter().filter(|start| *start == "python").count(), 1, "{starts:?}");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fix_asks_windows_for_each_fact_once_and_starts_python_at_most_six_times() {
    let (ran, starts) = starts("torch-attention-nans", "fix --yes");
    assert_has(&ran.stdout, "\nFIXED");
    let (python, mut windows): (Vec<_>, Vec<_>) =
        starts.iter().partition(|start| *start == "python");
    assert!((2..=6).contains(&python.len()), "{starts:?}");
    windows.sort();
    assert!(!windows.is_empty() && windows.is_sorted_by(|a, b| a < b), "{windows:?}");
}
