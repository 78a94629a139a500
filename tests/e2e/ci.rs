//! The GitHub format, and the action's script.

use crate::support::*;

#[test]
fn annotations_are_one_line_each_whatever_the_log_holds() {
    let log = "50% done ::set-output name=x::y ##[error] \x0b hsa_init Failed\n";
    let ran = doctor(&["triage", "--format", "github"], log);
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert!(
        lines[0].starts_with("::error title=rocdxg-doctor%3A dxg-detection-unset::"),
        "{}",
        lines[0]
    );
    assert_has(lines[0], "%0A- line 1: 50%25 done");
    assert!(lines.len() == 2 && lines[1].starts_with("::notice title=rocdxg-doctor%3A broken::"));
    assert!(!ran.stdout.contains("##["));
}

fn action(machine: &str, inputs: &str) -> (Ran, String, String) {
    let rig = Rig::new(machine);
    std::fs::copy(checkout().join("action/preflight"), rig.shared("preflight")).unwrap();
    // A runner reads the step's output until every writer has closed it.
    let ran = rig.sh(&format!(
        "set -o pipefail; cd /rig/share; echo earlier > summary; : > output
         GITHUB_OUTPUT=output GITHUB_STEP_SUMMARY=summary RUNNER_TEMP=/tmp {inputs} ./preflight 2>&1 | cat"
    ));
    (ran, rig.read("output"), rig.read("summary"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_action_passes_a_healthy_runner_and_gives_its_verdict() {
    let (ran, output, summary) =
        action("rocr-only", "INPUT_ARGS='--sizes 64' INPUT_REQUIRE_VRAM=8GiB");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    assert!(output.starts_with("verdict=ready\nreport=/tmp/"), "{output}");
    assert!(summary.starts_with("earlier\n\n## rocdxg-doctor") && summary.contains("</details>"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_action_fails_and_ends_though_a_worker_is_stuck() {
    let (ran, output, _) = action("case-a", &format!("INPUT_ARGS='{QUICK}'"));
    assert!(ran.status == 1 && output.starts_with("verdict=broken\n"));
    assert_has(ran.stdout, "::error title=rocdxg-doctor%3A pinned-copy-hang::");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_actions_inputs_are_options_and_never_code() {
    let (ran, output, _) = action("build-22000", "INPUT_STRICT=true INPUT_ARGS=--passive");
    assert!(ran.status == 1 && output.starts_with("verdict=degraded\n"));
    let (ran, output, _) = action("rocr-only", "INPUT_PYTHON='$(echo injected)'");
    assert_eq!((ran.status, &*output), (2, ""));
    assert_has(ran.stdout, "--python $(echo injected): no such file");
}
