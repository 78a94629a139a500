//! A machine that answers each trial as a closure says. It knows nothing of faults.

use std::cell::Cell;

use crate::facts::{
    Deviation, Device, Ending, Fact, Facts, Mismatch, Observed, OperationResult, OperationRun,
    Process, ProfilerCount, Refusal, Route, Stage, Step, TorchOperation, Trial, TrialPlan,
    Workload, WrongValue,
};
use crate::{Probe, next};

const MOST_PROBES: usize = 200;

/// What a worker does. A number is a matrix size.
#[derive(Clone, Copy, Debug)]
pub enum Does {
    Pass,
    FindNoGpu,
    /// With its error, before it lists a GPU.
    Refuse(Step, &'static str),
    /// With its last words, as it starts.
    Crash(&'static str),
    HangAtStart,
    Hang(Step, u32),
    /// It hangs, and survives SIGKILL.
    Wedge(Step, u32),
    HangAtExit,
    Miscompute(u32),
    // These pass every workload but the one with this operation.
    Raise(TorchOperation, &'static str),
    GiveNans(TorchOperation),
    HangIn(TorchOperation, Step),
}

/// A mishap that only some trials have.
pub struct Through(Does, Box<dyn Fn(&TrialPlan) -> bool>);

impl Does {
    pub fn through(self, route: Route) -> Through {
        Through(self, Box::new(move |plan| plan.route == route))
    }

    pub fn in_operations(self) -> Through {
        Through(self, Box::new(|plan| matches!(plan.workload, Some(Workload::Operations { .. }))))
    }

    /// On every route, until `variable` is changed.
    pub fn until(self, variable: &'static str) -> impl Fn(&TrialPlan) -> Self {
        Through(self, Box::new(|_| true)).until(variable)
    }
}

impl Through {
    pub fn always(self) -> impl Fn(&TrialPlan) -> Does {
        move |plan| if self.1(plan) { self.0 } else { Does::Pass }
    }

    /// In the route's first trial, and never again.
    pub fn once(self) -> impl Fn(&TrialPlan) -> Does {
        let (unchanged, has_happened) = (self.always(), Cell::new(false));
        move |plan| match unchanged(plan) {
            Does::Pass => Does::Pass,
            _ if has_happened.replace(true) => Does::Pass,
            mishap => mishap,
        }
    }

    pub fn until(self, variable: &'static str) -> impl Fn(&TrialPlan) -> Does {
        let unchanged = self.always();
        move |plan| match plan.changes.iter().any(|change| change.variable() == variable) {
            true => Does::Pass,
            false => unchanged(plan),
        }
    }
}

pub(super) fn run(facts: &mut Facts, behaviour: impl Fn(&TrialPlan) -> Does) {
    for _ in 0..MOST_PROBES {
        match next(facts) {
            None => return,
            Some(Probe::Trial(plan)) => facts.trials.push(trial(behaviour(&plan), plan, facts)),
            Some(Probe::CountProfilerAgents { library, .. }) => {
                let process = process(Ending::Exited(0), Step::Exit.into());
                facts.profiler_counts.push(ProfilerCount {
                    library,
                    agents: Fact::Known(0),
                    process,
                });
            }
        }
    }
    panic!("the planner does not come to an end");
}

fn process(ending: Ending, stage: Stage) -> Process {
    Process {
        ending,
        stage,
        survived_kill: false,
        output: vec![],
        output_bytes: 0,
        vendor_micros: 0,
    }
}

fn trial(does: Does, plan: TrialPlan, facts: &Facts) -> Trial {
    let devices = facts.adapters().iter().filter(|adapter| adapter.is_amd()).map(|gpu| Device {
        name: gpu.label(),
        gfx: gpu.gfx(),
        device_id: gpu.device_id(),
        bus: gpu.bus.known().copied(),
        ..Device::default()
    });
    let sizes = match &plan.workload {
        Some(Workload::Matmul { sizes, .. }) => &sizes[..],
        _ => &[],
    };
    // What it has seen when it comes to `size`. Without that size, it finishes.
    let up_to = |size: u32| {
        let sizes_verified: Vec<_> =
            sizes.iter().copied().take_while(|passed| *passed != size).collect();
        let (steps_passed, finished) = (sizes_verified.len() as u32, !sizes.contains(&size));
        Observed {
            devices: devices.clone().collect(),
            cpu_agents: 1,
            steps_passed,
            sizes_verified,
            finished,
            ..Observed::default()
        }
    };
    let exits = || process(Ending::Exited(0), Step::Exit.into());
    let hangs = |stage| process(Ending::Hung { seconds: 3.0, wchan: None }, stage);
    let operations = match &plan.workload {
        Some(Workload::Operations { operations }) => &operations[..],
        _ => &[],
    };
    let run =
        |operation, result| OperationRun { operation, result, warnings: Vec::new(), timing: None };
    let before = |stop: Option<TorchOperation>| {
        let passed = operations.iter().take_while(|operation| Some(**operation) != stop);
        let operations: Vec<_> =
            passed.map(|operation| run(*operation, OperationResult::Passed)).collect();
        Observed {
            steps_passed: operations.len() as u32,
            operations,
            finished: stop.is_none(),
            ..up_to(0)
        }
    };
    let (observed, mut process) = match does {
        Does::Raise(operation, message) if operations.contains(&operation) => {
            let refusal = Some(Refusal { stage: Step::Operate.into(), message: message.into() });
            (Observed { refusal, ..before(Some(operation)) }, exits())
        }
        Does::HangIn(operation, step) if operations.contains(&operation) => {
            (before(Some(operation)), hangs(step.into()))
        }
        Does::GiveNans(operation) if operations.contains(&operation) => {
            let mut seen = Observed { finished: true, ..before(Some(operation)) };
            let nans =
                Deviation { elements: 9, wrong_elements: 9, nans: 9, ..Deviation::default() };
            seen.operations.push(run(operation, OperationResult::Wrong(nans)));
            (seen, exits())
        }
        Does::FindNoGpu => (Observed { finished: true, ..Observed::default() }, exits()),
        Does::Refuse(step, message) => {
            let refusal = Some(Refusal { stage: step.into(), message: message.into() });
            (Observed { refusal, ..Observed::default() }, exits())
        }
        Does::Crash(words) => {
            let crashed = process(Ending::Crashed("SIGABRT".into()), Step::Init.into());
            (Observed::default(), Process { output: vec![words.into()], ..crashed })
        }
        Does::HangAtStart => (Observed::default(), hangs(Step::Init.into())),
        Does::HangAtExit => (up_to(0), hangs(Step::Exit.into())),
        Does::Hang(step, size) | Does::Wedge(step, size) if sizes.contains(&size) => {
            (up_to(size), hangs(Stage { step, size: Some(size) }))
        }
        Does::Miscompute(size) if sizes.contains(&size) => {
            let (first_row, first_column, found) = (0, 0, WrongValue::Zero);
            let mismatch = Mismatch {
                size,
                wrong_elements: 1,
                first_row,
                first_column,
                found,
                intermittent: false,
            };
            (Observed { mismatch: Some(mismatch), ..up_to(size) }, exits())
        }
        _ if !operations.is_empty() => (before(None), exits()),
        _ => (up_to(0), exits()),
    };
    process.survived_kill = process.hung() && matches!(does, Does::Wedge(..));
    Trial {
        plan,
        observed,
        process,
        isolated: false,
        gpu_was_reset: false,
        went_on: false,
        samples: Vec::new(),
    }
}
