//! Carrying out what the planner asks for.

use std::time::Duration;

use rocdxg_doctor_checks::evidence::pinning::pinning_threshold;
use rocdxg_doctor_checks::facts::{
    Adapter, Consumer, Device, Ending, Fact, Facts, Observed, Operation, Process, ProfilerCount,
    Route, Step, Trial, TrialPlan, Workload, first_reset_millis,
};
use rocdxg_doctor_checks::variables::{
    HIP_MASKS, LIBRARY_PATH, PINNING_THRESHOLD, PROFILER_REGISTRATION, ROCR_MASK,
};
use rocdxg_doctor_checks::{Probe, sequel};
use serde::Deserialize;

use super::sampling;
use super::site::Runner;
use crate::launch::Launch;
use crate::supervise::Supervisor;
use crate::worker::{Extras, Job, Survey};
use crate::workloads::Task;

/// Each of these would make rocprofiler-sdk start ROCr, and so reach the abort.
const PROFILER_TRIGGERS: [&str; 5] = [
    "ROCP_TOOL_LIBRARIES",
    "ROCPROFILER_LIBRARY_CTOR",
    "ROCPROFILER_REGISTER_LIBRARY",
    "ROCPROFILER_REGISTER_FORCE_LOAD",
    "LD_PRELOAD",
];

pub fn run(
    probe: Probe,
    facts: &mut Facts,
    launch: &Launch,
    runner: &Runner,
    supervisor: &Supervisor,
) {
    match probe {
        Probe::CountProfilerAgents { consumer, library } => {
            let mut launch = with_search_path(launch, facts.consumer(consumer));
            PROFILER_TRIGGERS.into_iter().for_each(|name| launch.unset(name));
            launch.set(PROFILER_REGISTRATION, "0");
            let job = Job::CountProfilerAgents { library: library.as_path().into() };
            let (agents, process) = runner.work::<Option<Fact<u32>>>(&job, &launch, supervisor);
            let agents = agents
                .unwrap_or_else(|| Fact::Unknown(format!("its test process {}", process.fate())));
            facts.profiler_counts.push(ProfilerCount { library, agents, process });
        }
        Probe::Trial(plan) => {
            let sequel = sequel(facts, &plan);
            let (last, earlier) =
                in_one_process(plan.clone(), sequel, facts, launch, runner, supervisor);
            let Some(observed) = earlier else { return facts.trials.push(last) };
            // Either trial may be what made the exit fail, so the first must show that by itself.
            let Process { stage, survived_kill, .. } = last.process;
            let is_in_doubt =
                stage.step == Step::Exit && (last.process.hung() || last.process.crashed());
            if is_in_doubt && survived_kill {
                return facts.trials.push(Trial { plan, observed, ..last });
            }
            let first = match is_in_doubt {
                true => trial(plan, facts, launch, runner, supervisor),
                false => {
                    let process =
                        Process { stage: Step::Exit.into(), ..Process::that(Ending::Exited(0)) };
                    Trial {
                        plan,
                        observed,
                        process,
                        went_on: true,
                        gpu_was_reset: false,
                        ..last.clone()
                    }
                }
            };
            let last = first.process.succeeded().then_some(last);
            facts.trials.extend([first].into_iter().chain(last));
        }
    }
}

pub fn trial(
    plan: TrialPlan,
    facts: &Facts,
    launch: &Launch,
    runner: &Runner,
    supervisor: &Supervisor,
) -> Trial {
    in_one_process(plan, None, facts, launch, runner, supervisor).0
}

#[derive(Default, Deserialize)]
struct Published {
    #[serde(flatten)]
    observed: Observed,
    /// The result of the first trial, once the worker has gone on to its sequel.
    earlier: Option<Observed>,
}

/// The trial in which the process ended, and if that is the sequel, what the first one saw.
fn in_one_process(
    plan: TrialPlan,
    sequel: Option<TrialPlan>,
    facts: &Facts,
    launch: &Launch,
    runner: &Runner,
    supervisor: &Supervisor,
) -> (Trial, Option<Observed>) {
    let consumer = facts.consumer(plan.consumer);
    // Python finds its libraries by itself. Our worker must be told where the program would look.
    let mut launch = with_search_path(launch, consumer.filter(|_| plan.route != Route::Torch));
    // It loads these by itself too, and whether that works is part of the test.
    for change in facts.python_startup.iter().flat_map(|startup| &startup.changes) {
        if let (Route::Torch, Operation::Prepend(path)) = (plan.route, change.operation()) {
            launch.take_out(change.variable(), &path.0);
        }
    }
    plan.changes.iter().for_each(|change| launch.apply(change));
    let isolation = isolate(&plan, facts, &mut launch);
    let device = if isolation.is_some() { Some(0) } else { plan.device };
    let job = consumer.and_then(|consumer| job(&plan, device, consumer, facts, &launch));
    let mut job = job.expect("the planner asks only for routes that the consumer has");
    if let (Job::Torch { sequel: workload, .. }, Some(sequel)) = (&mut job, &sequel) {
        workload.clone_from(&sequel.workload);
    }

    let work = || runner.work::<Published>(&job, &launch, supervisor);
    let ((Published { mut observed, earlier }, process), samples) = match plan.workload {
        Some(Workload::Soak { seconds, adapter: Some(gpu), .. }) => {
            sampling::during(work, gpu, Duration::from_secs(seconds), supervisor)
        }
        // It can stop only between copies, and one of those can take seconds.
        _ if tests_memory(&plan) => (runner.work(&job, &launch, &supervisor.patient()), Vec::new()),
        _ => (work(), Vec::new()),
    };
    if let Some(listed) = isolation.filter(|_| observed.devices.len() == 1) {
        observed.devices = listed.to_vec();
    }
    let failed_at_work = plan.device.is_some()
        && !observed.devices.is_empty()
        && (!process.succeeded() || observed.is_wrong() || observed.refusal.is_some());
    let gpu_was_reset = first_reset_millis(&samples).is_some()
        || (failed_at_work && !process.survived_kill && resets_rose(facts, supervisor));
    let (plan, isolated) =
        (sequel.filter(|_| earlier.is_some()).unwrap_or(plan), isolation.is_some());
    (Trial { plan, observed, process, isolated, gpu_was_reset, went_on: false, samples }, earlier)
}

fn tests_memory(plan: &TrialPlan) -> bool {
    matches!(plan.workload, Some(Workload::VramTest { .. } | Workload::Bandwidth { .. }))
}

/// What `route` listed in the environment of `plan`, or in the nearest on the way to it. A change
/// can alter what a GPU is listed as.
fn listing<'a>(route: Route, plan: &TrialPlan, facts: &'a Facts) -> &'a [Device] {
    let earlier = facts.trials.iter().filter(|trial| {
        (trial.plan.consumer, trial.plan.route) == (plan.consumer, route)
            && trial.plan.changes.is_subset(&plan.changes)
            && !trial.observed.devices.is_empty()
    });
    earlier
        .max_by_key(|trial| trial.plan.changes.len())
        .map_or(&[], |trial| &trial.observed.devices)
}

/// librocdxg maps system memory for the first visible GPU alone, so a program that is to use any
/// other must see only that one. Returns the route's whole list, if the worker is made to.
fn isolate<'a>(plan: &TrialPlan, facts: &'a Facts, launch: &mut Launch) -> Option<&'a [Device]> {
    let index = plan.device.filter(|index| *index > 0 && facts.uses_dxg())?;
    let (listed, agents) = (listing(plan.route, plan, facts), listing(Route::Hsa, plan, facts));
    let device = listed.get(index)?;
    // Identical GPUs with no bus number differ only in their position in the list.
    let agent = match listed.len() == agents.len() && agents[index].is(device) {
        true => index,
        false => agents.iter().position(|agent| agent.is(device))?,
    };
    let own = launch
        .get(ROCR_MASK)
        .and_then(|list| Some(list.to_str()?.split(',').nth(agent)?.trim().to_owned()));
    launch.set(ROCR_MASK, own.unwrap_or(agent.to_string()));
    HIP_MASKS.into_iter().for_each(|mask| launch.unset(mask));
    Some(listed)
}

fn job(
    plan: &TrialPlan,
    device: Option<usize>,
    consumer: &Consumer,
    facts: &Facts,
    launch: &Launch,
) -> Option<Job> {
    let task =
        device.zip(plan.workload.clone()).map(|(device, workload)| Task { device, workload });
    let runtime = consumer.runtime.known()?.library.path.as_path().into();
    Some(match plan.route {
        Route::Hsa => {
            let setting =
                launch.get(PINNING_THRESHOLD).map(|value| value.to_string_lossy().into_owned());
            // HIP would split the large copies of the memory tests, so those are all staged.
            let imitates_hip = consumer.hip.known().is_none() && !tests_memory(plan);
            let pin_above = imitates_hip.then(|| pinning_threshold(setting.as_deref()));
            Job::Hsa { runtime, task, pin_above }
        }
        Route::Hip => {
            let agents = listing(Route::Hsa, plan, facts).to_vec();
            let comgr = consumer.comgr.as_ref().map(|file| file.as_path().into());
            Job::Hip {
                runtime,
                comgr,
                hip: consumer.hip.known()?.path.as_path().into(),
                agents,
                task,
            }
        }
        Route::Torch => {
            Job::Torch { python: facts.python()?.interpreter.as_path().into(), task, sequel: None }
        }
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
    let (survey, _) = supervisor.work::<Survey>(
        &Job::Survey { fence: None, extras: Extras::None },
        &Launch::of_the_doctor(),
    );
    total(survey.answers.adapters.items()).is_some_and(|after| after > before)
}

/// `launch`, with the folders that the consumer adds to the search for libraries.
fn with_search_path(launch: &Launch, consumer: Option<&Consumer>) -> Launch {
    let mut launch = launch.clone();
    for folder in consumer.iter().flat_map(|consumer| consumer.search_path.iter().rev()) {
        launch.prepend(LIBRARY_PATH, &folder.0);
    }
    launch
}
