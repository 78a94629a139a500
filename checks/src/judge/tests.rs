//! What holds for the judging of any fault.

use std::collections::BTreeSet;

use serde_json::json;

use crate::facts::{
    Bridge, CheckId, Ending, Fact, Facts, Observed, Route, Step, Trial, TrialPlan, Version,
};
use crate::judge;
use crate::report::{Report, Severity, Status, Verdict};
use crate::testing::{Does, Machine};
use crate::variables::{DETECTION, PINNING_THRESHOLD, SDMA};

/// Each tested fix, with the fault that it is for.
fn tested(report: &Report) -> BTreeSet<(&'static str, Vec<String>)> {
    let fixes = report
        .findings
        .iter()
        .flat_map(|finding| finding.fixes.iter().map(|fix| (finding.id, fix)));
    fixes.filter(|(_, fix)| fix.tested).map(|(id, fix)| (id, fix.commands.clone())).collect()
}

fn has_failed(trial: &Trial) -> bool {
    let seen = &trial.observed;
    !trial.process.succeeded()
        || seen.devices.is_empty()
        || seen.refusal.is_some()
        || seen.mismatch.is_some()
}

fn status(report: &Report, check: CheckId) -> Status {
    report.checks.iter().find(|row| row.id == check).unwrap().status
}

#[test]
fn taking_out_an_unsuccessful_attempt_loses_no_tested_fix() {
    let mut taken_out = 0;
    for name in rig::Machine::names() {
        let facts = Machine::recorded(&name).facts;
        let expected = tested(&judge(facts.clone()));
        for (at, trial) in facts.trials.iter().enumerate().filter(|(_, trial)| has_failed(trial)) {
            // A trial that changes more than another failed one is an attempt at curing that.
            let is_an_attempt =
                facts.trials.iter().filter(|other| has_failed(other)).any(|other| {
                    (other.plan.route, other.plan.device) == (trial.plan.route, trial.plan.device)
                        && other.plan.changes.len() < trial.plan.changes.len()
                });
            if is_an_attempt && !expected.is_empty() {
                let mut fewer = facts.clone();
                fewer.trials.remove(at);
                assert_eq!(tested(&judge(fewer)), expected, "{name} without trial {at}");
                taken_out += 1;
            }
        }
    }
    assert!(taken_out >= 5);
}

#[test]
fn the_first_failure_can_go_too_where_each_change_has_another_witness() {
    let mut facts = Machine::recorded("three-faults").facts;
    let expected = tested(&judge(facts.clone()));
    assert!(facts.trials.remove(0).plan.changes.is_empty());
    assert_eq!((expected.len(), tested(&judge(facts))), (3, expected));
}

#[test]
fn without_any_trial_that_shows_the_fault_nothing_is_tested_and_nothing_is_ready() {
    let mut facts = Machine::recorded("pytorch-abort").facts;
    facts.trials.retain(|trial| !has_failed(trial));
    let report = judge(facts);
    assert!(tested(&report).is_empty());
    assert_eq!(
        (report.verdict, status(&report, CheckId::Torch)),
        (Verdict::Inconclusive, Status::Unknown)
    );
}

#[test]
fn the_order_of_the_trials_changes_no_cure() {
    for name in rig::Machine::names() {
        let mut facts = Machine::recorded(&name).facts;
        let before = judge(facts.clone());
        facts.trials.reverse();
        let after = judge(facts);
        assert_eq!((after.verdict, tested(&after)), (before.verdict, tested(&before)), "{name}");
    }
}

/// A hang on the healthy machine, and one more trial that passed with `change`.
fn cured_by(change: serde_json::Value) -> serde_json::Result<Facts> {
    let machine = Machine::healthy().run(Does::Hang(Step::Wait, 64).until(SDMA));
    let text = serde_json::to_string(&machine.facts)?;
    let own = json!({"variable": SDMA, "operation": {"set": "0"}});
    let own = format!(r#"{{"variable":{},"operation":{}}}"#, own["variable"], own["operation"]);
    assert!(text.contains(&own));
    serde_json::from_str(&text.replace(&own, &change.to_string()))
}

#[test]
fn a_cure_that_todays_planner_would_never_try_still_counts() {
    let facts =
        cured_by(json!({"variable": "ROCR_USE_PM4", "operation": {"set": "1; ls"}})).unwrap();
    let expected = ("compute-hang", vec!["export ROCR_USE_PM4='1; ls'".into()]);
    assert_eq!(tested(&judge(facts)), [expected].into());
}

#[test]
fn a_saved_report_cannot_put_a_command_of_its_own_into_a_fix() {
    let hook = cured_by(json!({"variable": "PROMPT_COMMAND", "operation": {"set": "ls"}})).unwrap();
    let report = judge(hook);
    assert!(tested(&report).is_empty() && report.tested_fixes.is_none());
    assert!(
        report.findings[0].evidence.iter().any(|line| line.contains("change to PROMPT_COMMAND"))
    );
    assert!(cured_by(json!({"variable": "A; ls", "operation": "unset"})).is_err());
}

#[test]
fn trials_of_a_workload_from_a_later_release_are_left_aside() {
    let mut facts = serde_json::to_value(Machine::healthy().facts).unwrap();
    let mut later = facts["trials"][0].clone();
    later["plan"]["workload"] = json!({"kind": "ray_tracing", "bytes": 1});
    later["process"]["ending"] = json!({"crashed": "SIGABRT"});
    facts["trials"].as_array_mut().unwrap().push(later);
    assert_eq!(judge(serde_json::from_value(facts).unwrap()).verdict, Verdict::Ready);
}

#[test]
fn a_route_that_ran_only_with_a_precaution_has_not_passed() {
    let mut facts = Machine::recorded("win10-working").facts;
    assert!(facts.trials.pop().unwrap().plan.changes.is_empty());
    assert_eq!(status(&judge(facts), CheckId::MatmulLadder), Status::Unknown);
}

#[test]
fn a_route_that_passed_only_with_another_routes_cure_says_so() {
    let hang = Does::Hang(Step::Upload, 513).through(Route::Hip).until(PINNING_THRESHOLD);
    let report = Machine::recorded("torch").run(hang).report();
    assert_eq!(status(&report, CheckId::Torch), Status::Skip);
}

#[test]
fn a_precaution_is_not_listed_as_tried_against_a_crash() {
    let report = Machine::recorded("four-gpus").report();
    assert!(report.findings.iter().all(|finding| finding.ruled_out.is_empty()));
}

#[test]
fn the_headline_is_about_the_software_in_use_where_an_unused_copy_has_the_same_fault() {
    let both_lack_it = || {
        Machine::recorded("torch-own-runtime").consumers(|consumer| consumer.bridge = Fact::Absent)
    };
    let report = both_lack_it().run(|_| Does::Crash("Cannot load librocdxg.so")).report();
    assert!(report.summary.starts_with("ROCm 7.2 is installed") && !report.findings[0].inferred);
    let report = Machine::recorded("torch-own-runtime").passive().unset(DETECTION).report();
    assert!(report.summary.starts_with("ROCm 7.2 is not looking"), "{}", report.summary);
    let unused =
        report.findings.iter().find(|finding| finding.summary.contains("not using")).unwrap();
    assert_eq!((unused.severity, unused.fixes.len()), (Severity::Info, 0));
}

#[test]
fn a_change_that_only_moves_a_hang_is_neither_a_cure_nor_ruled_out() {
    let moved =
        |plan: &TrialPlan| Does::Hang(Step::Wait, if plan.changes.is_empty() { 64 } else { 512 });
    let report = Machine::healthy().run(moved).report();
    assert_eq!((report.findings.len(), report.findings[0].id), (1, "compute-hang"));
    assert!(tested(&report).is_empty() && report.findings[0].ruled_out.is_empty());
}

#[test]
fn two_hangs_behind_each_other_get_both_their_cures() {
    let behave = |plan: &TrialPlan| {
        let has = |name| plan.changes.iter().any(|change| change.variable() == name);
        match (plan.route, has(SDMA), has(PINNING_THRESHOLD)) {
            (Route::Hip, false, _) => Does::Hang(Step::Wait, 64),
            (Route::Hip, true, false) => Does::Hang(Step::Upload, 513),
            _ => Does::Pass,
        }
    };
    assert_eq!(tested(&Machine::healthy().run(behave).report()).len(), 2);
}

#[test]
fn a_change_that_leads_to_a_failure_of_another_kind_has_cured_the_first() {
    let behave = |plan: &TrialPlan| match plan.changes.is_empty() {
        true => Does::Hang(Step::Wait, 64),
        false => Does::Miscompute(513),
    };
    let report = Machine::healthy().run(behave).report();
    assert_eq!(tested(&report), [("compute-hang", vec![format!("export {SDMA}=0")])].into());
    assert_eq!(report.findings[1].id, "wrong-result");
}

#[test]
fn a_wrong_result_or_a_crash_that_does_not_come_back_is_a_failure_with_no_cure() {
    for (mishap, fault) in
        [(Does::Miscompute(512), "wrong-result"), (Does::Crash(""), "runtime-crash")]
    {
        let report = Machine::recorded("torch").run(mishap.through(Route::Torch).once()).report();
        assert_eq!((report.verdict, report.findings[0].id), (Verdict::Broken, fault));
        assert!(tested(&report).is_empty());
    }
}

#[test]
fn a_hang_that_was_seen_once_is_not_cured_by_a_trial_that_passed() {
    let mut machine =
        Machine::healthy().run(Does::Hang(Step::Wait, 64).through(Route::Hip).until(SDMA));
    assert_eq!(tested(&machine.report()).len(), 1);
    machine.facts.trials.pop();
    let report = machine.report();
    assert!(tested(&report).is_empty() && report.verdict == Verdict::Broken);
    assert!(report.findings[0].evidence.iter().any(|line| line.ends_with("may be chance")));
}

#[test]
fn a_worker_that_never_ran_or_was_killed_from_outside_is_neither_a_pass_nor_a_fault() {
    for ending in [Ending::NotStarted("No such file".into()), Ending::Crashed("SIGKILL".into())] {
        let mut facts = Machine::healthy().facts;
        let hip = facts.trials.last_mut().unwrap();
        (hip.observed, hip.process.ending) = (Observed::default(), ending);
        let report = judge(facts);
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Inconclusive, 0));
        assert!(report.summary.contains("the test process"), "{}", report.summary);
    }
}

#[test]
fn ready_names_what_the_doctor_could_not_test() {
    let mut facts = Machine::healthy().facts;
    facts.trials.last_mut().unwrap().observed.untestable = Some("it has no kernel".into());
    let report = judge(facts);
    assert_eq!(report.verdict, Verdict::Ready);
    let note = "HIP was not tested on AMD Radeon RX 9060 XT: it has no kernel.";
    assert!(report.notes.contains(&note.into()), "{:?}", report.notes);
}

#[test]
fn strict_does_not_pass_with_a_supported_gpu_that_cannot_be_used() {
    let with_second = Machine::with_a_second_gpu_left_out;
    let old_bridge = |bridge: &mut Bridge| bridge.version = Some(Version::new([1, 2, 0]));
    let (ready, degraded) = (Verdict::Ready, Verdict::Degraded);
    for (case, machine, verdicts) in [
        ("an unlisted card", with_second(0x744C), [degraded, degraded]),
        ("an unlisted APU", with_second(0x1586), [ready, degraded]),
        ("an APU that is too new", with_second(0x1902).bridge(old_bridge), [ready, degraded]),
        (
            "a hidden card that is wrong",
            Machine::recorded("wrong-radeon-hidden"),
            [ready, degraded],
        ),
        ("a hidden card", with_second(0x744C).set("ROCR_VISIBLE_DEVICES", "0"), [ready, ready]),
        ("an unsupported APU", Machine::recorded("mixed-adapters"), [ready, ready]),
        ("two that work", Machine::recorded("two-radeons"), [ready, ready]),
    ] {
        let verdict =
            |strict| machine.clone().request(|request| request.strict = strict).report().verdict;
        assert_eq!([false, true].map(verdict), verdicts, "{case}");
    }
}
