use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::facts::{Fact, GpuChoice, Step};
use crate::report::Verdict;
use crate::testing::{Does, Machine, stuck_process};
use crate::variables::{DETECTION, GFX_OVERRIDE, PINNING_THRESHOLD, ROCR_MASK, SDMA};

/// Each trial, such as "Hip 0 HSA_ENABLE_SDMA".
fn steps(machine: &Machine) -> Vec<String> {
    let step = |Trial { plan, .. }: &Trial| {
        let device = plan.device.map_or("list".into(), |index| index.to_string());
        let changes: String =
            plan.changes.iter().map(|change| format!(" {}", change.variable())).collect();
        let deeper =
            plan.deeper().map_or(String::new(), |workload| format!(" {}", workload.check()));
        format!("{:?} {device}{deeper}{changes}", plan.route)
    };
    machine.facts.trials.iter().map(step).collect()
}

#[test]
fn it_asks_for_exactly_the_recorded_trials_of_every_machine() {
    for name in rig::Machine::names() {
        let mut facts = Machine::recorded(&name).facts;
        assert_eq!(next(&facts), None, "{name}");
        assert_eq!(next_control(&facts), None, "{name}");
        (facts.paging_tests, facts.d3d12_tests) = Default::default();
        while let Some(trial) = facts.trials.pop() {
            let Some(Probe::Trial(plan)) = next(&facts) else { panic!("{name} stops early") };
            assert_eq!(plan, trial.plan, "{name}");
        }
    }
}

#[test]
fn a_healthy_machine_runs_each_route_once_on_each_gpu() {
    assert_eq!(
        steps(&Machine::recorded("torch").run(|_| Does::Pass)),
        ["Hsa 0", "Hip 0", "Torch 0", "Torch 0 torch"]
    );
    assert_eq!(
        steps(&Machine::recorded("two-radeons").run(|_| Does::Pass)),
        ["Hsa 0", "Hsa 1", "Hip 0", "Hip 1"]
    );
}

#[test]
fn a_named_gpu_is_picked_from_the_list() {
    let machine = Machine::recorded("two-radeons")
        .request(|request| request.gpu = Some(GpuChoice("7900".into())));
    assert_eq!(steps(&machine.run(|_| Does::Pass)), ["Hsa list", "Hsa 1", "Hip list", "Hip 1"]);
}

#[test]
fn a_gpu_that_failed_is_not_tried_on_the_next_route() {
    let second_is_wrong =
        |plan: &TrialPlan| if plan.device == Some(1) { Does::Miscompute(64) } else { Does::Pass };
    assert_eq!(
        steps(&Machine::recorded("two-radeons").run(second_is_wrong)),
        ["Hsa 0", "Hsa 1", &format!("Hsa 1 {SDMA}"), "Hip list", "Hip 0"]
    );
}

#[test]
fn changes_are_added_until_one_works_then_taken_away_and_the_cure_is_carried_on() {
    let machine =
        Machine::healthy().unset(DETECTION).set(ROCR_MASK, "1").set(GFX_OVERRIDE, "12.0.0");
    assert_eq!(
        steps(&machine.run(Does::FindNoGpu.until(ROCR_MASK))),
        [
            "Hsa 0".into(),
            format!("Hsa 0 {DETECTION}"),
            format!("Hsa 0 {DETECTION} {ROCR_MASK}"),
            format!("Hsa 0 {ROCR_MASK}"),
            format!("Hip 0 {ROCR_MASK}"),
        ]
    );
}

#[test]
fn a_hang_that_a_change_seems_to_cure_is_run_again_without_it() {
    let machine =
        Machine::healthy().run(Does::Hang(Step::Wait, 64).through(Route::Hip).until(SDMA));
    assert_eq!(steps(&machine), ["Hsa 0", "Hip 0", &format!("Hip 0 {SDMA}"), "Hip 0"]);
}

#[test]
fn on_windows_10_a_hang_in_a_pinned_copy_is_not_risked_twice() {
    let hang = || Does::Hang(Step::Upload, 513).through(Route::Hip).until(PINNING_THRESHOLD);
    let pinned = |machine: Machine| {
        steps(&machine.run(hang())).iter().filter(|step_name| *step_name == "Hip 0").count()
    };
    assert_eq!(
        [pinned(Machine::healthy()), pinned(Machine::healthy().windows_build(19045))],
        [2, 1]
    );
}

#[test]
fn on_windows_10_everything_runs_with_the_workaround_before_anything_is_pinned() {
    let machine = Machine::recorded("torch").windows_build(19045);
    let machine =
        machine.run(Does::Wedge(Step::Upload, 513).through(Route::Hip).until(PINNING_THRESHOLD));
    assert_eq!(
        steps(&machine),
        [
            "Hsa 0",
            &format!("Hip 0 {PINNING_THRESHOLD}"),
            &format!("Torch 0 {PINNING_THRESHOLD}"),
            "Hip 0"
        ]
    );
}

#[test]
fn nothing_starts_beside_a_stuck_process_or_without_a_runtime() {
    for machine in [
        Machine::healthy().process(stuck_process("python")),
        Machine::healthy().consumers(|consumer| consumer.runtime = Fact::Absent),
    ] {
        assert_eq!(machine.run(|_| Does::Pass).facts.trials, []);
    }
}

const BEHAVIOURS: [Does; 10] = [
    Does::Pass,
    Does::Pass,
    Does::Pass,
    Does::FindNoGpu,
    Does::Crash("Found 0 rocprofiler agents and 2 HSA agents."),
    Does::Refuse(Step::Init, "an error"),
    Does::Hang(Step::Upload, 513),
    Does::Hang(Step::Wait, 64),
    Does::HangAtExit,
    Does::Miscompute(512),
];
const MACHINES: [&str; 5] =
    ["three-faults", "four-gpus", "two-radeons", "unlisted-gpu", "torch-expandable"];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::with_cases(150)
    })]

    #[test]
    fn however_a_machine_behaves_the_run_ends_repeats_only_failures_and_reports_its_failure(
        name in select(&MACHINES[..]),
        behaviours in prop::collection::vec(select(&BEHAVIOURS[..]), 1..12),
    ) {
        let behave = |plan: &TrialPlan| {
            let changes: usize = plan.changes.iter().map(|change| change.variable().len()).sum();
            let choice = changes + 3 * plan.route as usize + plan.device.unwrap_or(5);
            behaviours[choice % behaviours.len()]
        };
        let machine = Machine::recorded(name).run(behave);
        let steps = steps(&machine);
        for (step, trial) in steps.iter().zip(&machine.facts.trials) {
            let has_failed = !trial.process.succeeded() || trial.observed.mismatch.is_some();
            prop_assert!(steps.iter().filter(|step_name| *step_name == step).count() <= 1 + usize::from(has_failed));
        }
        let mut unchanged = machine.facts.trials.iter().filter(|trial| trial.plan.changes.is_empty());
        if unchanged.any(|trial| !trial.process.succeeded() || trial.observed.mismatch.is_some()) {
            prop_assert_eq!(machine.report().verdict, Verdict::Broken, "{:?}", steps);
        }
    }
}
