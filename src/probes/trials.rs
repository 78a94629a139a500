//! Carrying out what the planner asks for.

use std::ffi::OsString;

use rocdxg_doctor_checks::Probe;
use rocdxg_doctor_checks::facts::{
    Adapter, Consumer, Ending, Fact, Facts, FilePath, Observed, ProfilerCount, Route, Trial,
    TrialPlan,
};
use rocdxg_doctor_checks::remedy::{
    Change, PINNING_THRESHOLD, PROFILER_REGISTRATION, Remedy, pinning_threshold,
};

use crate::contain::{Environment, Supervisor};
use crate::ladder::Climb;
use crate::worker::{Job, Survey};

/// Each of these would make rocprofiler-sdk start ROCr, and so reach the abort.
const PROFILER_TRIGGERS: [&str; 5] = [
    "ROCP_TOOL_LIBRARIES",
    "ROCPROFILER_LIBRARY_CTOR",
    "ROCPROFILER_REGISTER_LIBRARY",
    "ROCPROFILER_REGISTER_FORCE_LOAD",
    "LD_PRELOAD",
];

pub fn run(probe: Probe, facts: &mut Facts, supervisor: &Supervisor) {
    match probe {
        Probe::CountProfilerAgents { consumer, library } => {
            let mut environment = search_path(facts.consumer(consumer));
            environment.extend(PROFILER_TRIGGERS.map(|name| (name, None)));
            environment.push((PROFILER_REGISTRATION, Some("0".into())));
            let job = Job::CountProfilerAgents { library: library.as_path().into() };
            let (agents, process) = supervisor.work::<Option<Fact<u32>>>(&job, &environment);
            let agents =
                agents.unwrap_or_else(|| Fact::Unknown(format!("its worker {}", process.fate())));
            facts.profiler_counts.push(ProfilerCount { library, agents, process });
        }
        Probe::Trial(plan) => facts.trials.push(trial(plan, facts, supervisor)),
    }
}

fn trial(plan: TrialPlan, facts: &Facts, supervisor: &Supervisor) -> Trial {
    let consumer = facts.consumer(plan.consumer);
    // Python finds its libraries by itself. Our worker must be told where the program would look.
    let mut environment = search_path(consumer.filter(|_| plan.route != Route::Torch));
    plan.remedies.iter().for_each(|remedy| apply(remedy, &mut environment));
    let job = consumer.and_then(|consumer| job(&plan, consumer, facts, &environment));
    let job = job.expect("the planner asks only for routes that the consumer has");

    let (observed, process) = supervisor.work::<Observed>(&job, &environment);
    let failed_at_work = plan.device.is_some()
        && !observed.devices.is_empty()
        && (process.ending != Ending::Exited(0)
            || observed.mismatch.is_some()
            || observed.refusal.is_some());
    let gpu_was_reset = failed_at_work && !process.survived_kill && resets_rose(facts, supervisor);
    Trial { plan, observed, process, gpu_was_reset }
}

fn job(
    plan: &TrialPlan,
    consumer: &Consumer,
    facts: &Facts,
    environment: &Environment,
) -> Option<Job> {
    let request = facts.request.as_ref()?;
    let climb = plan.device.map(|device| Climb {
        device,
        sizes: request.sizes.clone(),
        repeat: request.repeat,
    });
    let runtime = consumer.runtime.known()?.library.path.as_path().into();
    Some(match plan.route {
        Route::Hsa => {
            let setting = value(PINNING_THRESHOLD, environment)
                .map(|value| value.to_string_lossy().into_owned());
            let pin_above =
                consumer.hip.known().is_none().then(|| pinning_threshold(setting.as_deref()));
            Job::Hsa { runtime, climb, pin_above }
        }
        Route::Hip => {
            let mut earlier = facts
                .trials
                .iter()
                .rev()
                .filter(|t| t.plan.consumer == plan.consumer && t.plan.route == Route::Hsa);
            let agents = earlier.find(|t| {
                t.plan.remedies.is_subset(&plan.remedies) && !t.observed.devices.is_empty()
            });
            let agents = agents.map(|trial| trial.observed.devices.clone()).unwrap_or_default();
            Job::Hip { runtime, hip: consumer.hip.known()?.path.as_path().into(), agents, climb }
        }
        Route::Torch => Job::Torch { python: facts.python()?.interpreter.as_path().into(), climb },
    })
}

fn resets_rose(facts: &Facts, supervisor: &Supervisor) -> bool {
    let total = |adapters: &[Adapter]| -> Option<u64> {
        let counts = adapters.iter().filter(|a| a.is_amd()).filter_map(|a| a.resets.known());
        counts.map(|count| u64::from(*count)).reduce(|sum, count| sum + count)
    };
    let Some(before) = total(facts.adapters()).filter(|_| supervisor.cutoff().is_none()) else {
        return false;
    };
    let (survey, _) = supervisor
        .work::<Survey>(&Job::Survey { fence_patience: None, sensors: false }, &Vec::new());
    total(survey.answers.adapters.items()).is_some_and(|after| after > before)
}

fn search_path(consumer: Option<&Consumer>) -> Environment {
    let mut environment = Vec::new();
    for folder in consumer.iter().flat_map(|consumer| consumer.search_path.iter().rev()) {
        prepend("LD_LIBRARY_PATH", folder, &mut environment);
    }
    environment
}

fn apply(remedy: &Remedy, environment: &mut Environment) {
    match remedy.change() {
        Change::Set(name, value) => environment.push((name, Some(value.into()))),
        Change::Prepend(name, path) => prepend(name, path, environment),
        Change::Unset(name) => environment.push((name, None)),
    }
}

fn prepend(name: &'static str, path: &FilePath, environment: &mut Environment) {
    let mut list = OsString::from(&path.0);
    if let Some(rest) = value(name, environment).filter(|rest| !rest.is_empty()) {
        list.push(":");
        list.push(rest);
    }
    environment.push((name, Some(list)));
}

/// What a worker would see.
fn value(name: &str, environment: &Environment) -> Option<OsString> {
    let changed = environment.iter().rev().find(|(changed, _)| *changed == name);
    changed.map_or_else(|| std::env::var_os(name), |(_, value)| value.clone())
}
