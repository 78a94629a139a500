//! The options for CI, the GitHub format, and the action's script.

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

#[test]
fn every_format_lists_an_allowed_failure_as_allowed_and_not_as_the_cause() {
    let mut facts = rig::recordings::load("second-radeon-wrong").unwrap();
    facts["request"]["allow"] = serde_json::json!(["wrong-result"]);
    let report = triage_facts(&facts).to_string();
    let healthy = "tests/reports/0.1.0-leftovers.json";
    for (command, marks) in [
        ("triage", 2),
        ("triage --format markdown", 2),
        ("triage --format reply", 1),
        ("triage --format github", 1),
        ("triage --format junit", 2),
        (&format!("diff {healthy} -"), 1),
    ] {
        let ran = doctor(&Vec::from_iter(command.split(' ')), &report);
        assert_eq!((ran.status, ran.stdout.matches("(allowed)").count()), (0, marks), "{command}");
        assert!(!ran.stdout.contains("Next step") && !ran.stdout.contains("::error"), "{command}");
    }
    assert_has(doctor(&["triage", "--each"], &report).stdout, "READY Nothing failed, apart from");
}

#[test]
fn options_that_cannot_be_met_or_name_nothing_are_refused() {
    for (options, why) in [
        ("--allow rebar-of", "there is no finding 'rebar-of'; did you mean 'rebar-off'?"),
        ("--deny rebar-of", "there is no finding 'rebar-of'; did you mean 'rebar-off'?"),
        ("--deny rebar-off --skip rebar", "--deny rebar-off needs the rebar check"),
        ("--allow hws-off --deny rebar-off,hws-off", "--allow and --deny both name hws-off"),
        ("--allow hws-off,torch", "there is no finding 'torch'"),
        ("--require-gpus 0", "0 is not in 1.."),
        ("--require-gpus 1 --passive", "cannot be used with '--passive'"),
        ("--require-gpus 1 --skip matmul-ladder", "needs the matmul-ladder check"),
    ] {
        let ran = doctor(&Vec::from_iter(["run"].into_iter().chain(options.split(' '))), "");
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{options}");
        assert_has(ran.stderr, why);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_allowed_failure_passes_until_its_gpu_is_required() {
    let rig = Rig::new("second-radeon-wrong");
    let run = |more: &str| {
        rig.sh(&format!("rocdxg-doctor run --json --sizes 64 --allow wrong-result,hws-off {more}"))
    };
    let (one, two) = (run("--require-gpus 1 --strict"), run("--require-gpus 2"));
    assert_eq!((one.status, &*outline(&one.json())), (0, "ready: fail:wrong-result"));
    assert_eq!(one.json()["findings"][0]["allowed"], true);
    assert_has(&one.json()["notes"], "--allow names hws-off, which no longer occurs");
    assert_fits_the_schema(&one.json());
    assert_eq!(doctor(&["triage"], &one.stdout).status, 0);
    let expected = "broken: fail:gpus-below-required fail:wrong-result";
    assert_eq!((two.status, &*outline(&two.json())), (1, expected));
    assert_has(doctor(&["triage"], &two.stdout).prose(), "(allowed) [wrong-result]");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_manuals_gitlab_job_shows_the_table_and_leaves_its_report() {
    let manual = include_str!("../../docs/ci.md");
    let after = |start| manual.lines().find_map(|line| line.trim().strip_prefix(start)).unwrap();
    let rig = Rig::new("rebar-off");
    let ran = rig.sh(&format!("cd /rig/share; rocdxg-doctor {}", after("- rocdxg-doctor ")));
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    assert_has(ran.prose(), "(inferred) (allowed) [rebar-off]");
    assert_has(rig.read(after("junit: ")), r#"failures="0" errors="0""#);
}

fn action(machine: &str, inputs: &str) -> (Ran, String, String) {
    action_on(&Rig::new(machine), inputs)
}

fn action_on(rig: &Rig, inputs: &str) -> (Ran, String, String) {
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
    let (ran, output, _) =
        action("windows-10", &format!("INPUT_ARGS='{QUICK}' INPUT_ACCEPT_RISK=true"));
    assert!(ran.status == 1 && output.starts_with("verdict=broken\n"));
    assert_has(ran.stdout, "::error title=rocdxg-doctor%3A pinned-copy-hang::");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_action_takes_no_risk_that_it_was_not_told_to() {
    let (ran, output, _) = action("windows-10", "INPUT_ALLOW=win10-vram-zero");
    assert!(ran.status == 3 && output.starts_with("verdict=inconclusive\n"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_action_allows_findings_counts_gpus_and_writes_junit() {
    let rig = Rig::new("build-22000");
    let run = |more: &str| {
        let inputs = "INPUT_STRICT=true INPUT_JUNIT='my report.xml' INPUT_ARGS='--sizes 64' \
                      INPUT_ALLOW=$'windows-too-old, hws-off\\nsegment-types-missing,wddm-too-old\\n'";
        action_on(&rig, &format!("{inputs} {more}")).0
    };
    let ran = run("INPUT_REQUIRE_GPUS=1");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    assert_has(ran.stdout, "::notice title=rocdxg-doctor%3A windows-too-old::");
    assert_has(rig.read("my report.xml"), r#"failures="0" errors="0""#);
    assert_eq!(run("INPUT_REQUIRE_GPUS=2").status, 1);
    assert_has(rig.read("my report.xml"), "[gpus-below-required]");
    assert_eq!(run("INPUT_JUNIT=/no/such/report.xml").status, 2);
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
