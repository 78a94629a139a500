//! Probes gather facts, and judge nothing.

pub mod config;
mod container;
mod controls;
pub mod environment;
pub mod install;
pub mod kernel_log;
mod limits;
mod platform;
pub mod processes;
mod sampling;
mod sandbox;
pub mod site;
pub mod smi;
pub mod threads;
mod trials;
pub mod windows;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use container::TestContainer;
use rocdxg_doctor_checks::facts::{
    Container, Dxg, Ending, Fact, Facts, GpuProcess, Host, Limit, NodeKind, Program, PythonStartup,
    Request, Route, TorchOperation, Windows, Workload,
};
use rocdxg_doctor_checks::redact::Identity;
use rocdxg_doctor_checks::{Probe, faults, hazard, next, next_control};
use sandbox::Sandbox;
use site::{Entered, Site};
use threads::{Background, side_by_side};

use crate::launch::Launch;
use crate::supervise::Supervisor;
use crate::worker::{Extras, FenceJob, Job, Survey};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);
const DEFAULT_DEADLINE_WITH_TORCH: Duration = Duration::from_secs(240);
/// For one test of `--deep`. A card of 48 GiB on four lanes of PCIe 3 needs about two minutes.
const TIME_FOR_A_DEEP_TEST: Duration = Duration::from_secs(600);
/// How long a question may go unanswered, where no deadline was asked for.
pub const LONGEST_WAIT_FOR_AN_ANSWER: Duration = Duration::from_secs(3600);
const LONGEST_FENCE_WAIT: Duration = Duration::from_secs(2);

pub struct Options {
    pub request: Request,
    pub programs: install::Programs,
    pub program: Option<Program>,
    pub container: Option<Container>,
    pub python_startup: Option<PythonStartup>,
    pub site: Site,
    pub timeout: Duration,
    pub deadline: Option<Duration>,
    /// Whether the doctor was told to end while it watched the program.
    pub is_interrupted: bool,
    pub windows: WindowsAnswers,
}

/// What Windows' programs have said, and the Windows user's name. Copies share it.
pub type WindowsAnswers = Arc<OnceLock<(Windows, Option<String>)>>;

/// The answer to the question whether to run a test that may get stuck.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
    NobodyToAsk,
}

/// Examines this machine. The facts are not yet redacted. `may_risk` is shown what a trial
/// puts at risk, if it is expected to get stuck, and says whether to run it.
pub fn examine(
    options: Options,
    may_risk: impl Fn(&str, &Supervisor) -> Answer,
) -> Result<(Facts, Identity)> {
    let mut start = Instant::now();
    let (limits, launch) = (limits::probe(), options.programs.launch.clone());
    // These set the time of a passive run, so they start before we know what machine this is.
    let readers = (!limits.iter().any(Limit::forbids_reading_files)).then(|| {
        // The survey waits for this one, so it must not queue behind the longer.
        let processes = Background::start(processes::probe);
        let programs = match options.site {
            Site::Container(..) => {
                install::Programs { launch: Launch::of_the_doctor(), ..Default::default() }
            }
            _ => options.programs.clone(),
        };
        (Background::start(move || install::probe(&programs)), processes)
    });
    let mut unbounded = Supervisor::new(options.timeout)?;
    let supervisor = unbounded.within(start, options.deadline.unwrap_or(DEFAULT_DEADLINE));
    if options.is_interrupted {
        supervisor.interrupt();
    }
    let mut identity = environment::identity();
    identity.secrets.extend(environment::secrets(&launch));
    let mut facts = Facts {
        request: Some(options.request),
        platform: Fact::Known(platform::probe()),
        recorded: faults::recorded().clone(),
        environment: environment::recorded_variables(&launch),
        program: options.program,
        container: options.container,
        python_startup: options.python_startup,
        limits,
        ..Facts::default()
    };
    let can_have_rocm = !matches!(facts.host(), Some(Host::Wsl1 | Host::PlainLinux));
    let Some((install, processes)) = readers.filter(|_| can_have_rocm) else {
        return Ok((facts, identity));
    };

    let finish_processes = |facts: &mut Facts| {
        facts.gpu_processes = processes.finish(&supervisor).and_then(|processes| processes);
        facts.inspected_all_processes = processes::can_inspect_all();
    };
    if facts.uses_dxg() {
        // Our own refused queries would add lines to it.
        facts.kernel_log = kernel_log::probe();
        identity.windows_user =
            probe_host(&mut facts, finish_processes, &options.windows, &launch, &supervisor);
        facts.wsl_conf = config::read("/etc/wsl.conf".as_ref());
    } else {
        finish_processes(&mut facts);
    }
    facts.install = install.finish(&supervisor);
    let mut site: Box<dyn Entered> = match &options.site {
        Site::Container(throwaway, early) => Box::new(TestContainer::enter(
            throwaway,
            early,
            &options.programs,
            &mut facts,
            &supervisor,
        )),
        site => Box::new(Sandbox::enter(site, &options.programs, &mut facts, &supervisor)),
    };
    facts.limits.splice(0..0, launch.limits.iter().copied());

    if facts.is_windows_10() {
        // There, killing a worker can block the driver for every program.
        unbounded = unbounded.patient();
    }
    let usual =
        if facts.python().is_some() { DEFAULT_DEADLINE_WITH_TORCH } else { DEFAULT_DEADLINE };
    let from = |start| unbounded.within(start, options.deadline.unwrap_or(usual));
    let (mut supervisor, mut is_before_trials) = (from(start), true);
    check_gpu_choice(&facts)?;
    loop {
        let Some(probe) = next(&facts) else {
            match site.take_the_blame(&mut facts, &supervisor) {
                true => continue,
                false => break,
            }
        };
        if matches!(probe, Probe::Trial(_))
            && std::mem::take(&mut is_before_trials)
            && let Some(risk) = hazard(&facts)
        {
            let asked = Instant::now();
            let waiting =
                unbounded.within(start, options.deadline.unwrap_or(LONGEST_WAIT_FOR_AN_ANSWER));
            let answer = may_risk(&risk, &waiting);
            facts.declined_gpu_work = answer != Answer::Yes && waiting.cutoff().is_none();
            facts.could_not_ask = answer == Answer::NobodyToAsk;
            // Only a deadline that the user set includes the time that they take to answer.
            start += options.deadline.map_or(asked.elapsed(), |_| Duration::ZERO);
            (facts.cutoff, supervisor) = (waiting.cutoff(), from(start));
            continue;
        }
        facts.cutoff = supervisor.cutoff();
        if facts.cutoff.is_none() {
            if let (Some(time), None) = (time_of_its_own(&probe), options.deadline) {
                start += time;
                supervisor = from(start);
            }
            trials::run(probe, &mut facts, &launch, site.runner(), &supervisor);
            check_gpu_choice(&facts)?;
        }
    }
    while let Some(control) = next_control(&facts) {
        facts.cutoff = supervisor.cutoff();
        if facts.cutoff.is_none() {
            controls::run(control, &mut facts, &supervisor);
        }
    }
    if facts.workers().any(|worker| worker.ending == Ending::CutOff)
        || facts.install.known().is_none()
    {
        facts.cutoff = supervisor.cutoff();
    }
    Ok((facts, identity))
}

/// What a long trial adds to the default deadline.
fn time_of_its_own(probe: &Probe) -> Option<Duration> {
    let Probe::Trial(plan) = probe else { return None };
    match plan.deeper()? {
        Workload::Soak { seconds, .. } => Some(Duration::from_secs(*seconds) + DEFAULT_DEADLINE),
        Workload::VramTest { .. } | Workload::Bandwidth { .. } => Some(TIME_FOR_A_DEEP_TEST),
        Workload::Operations { operations } => {
            operations.contains(&TorchOperation::VideoConvolution).then_some(TIME_FOR_A_DEEP_TEST)
        }
        _ => None,
    }
}

/// Asks Windows by both ways at once, and returns the Windows user's name. /dev/dxg waits for
/// `finish_processes`, since opening it behind a stuck process only adds another.
fn probe_host(
    facts: &mut Facts,
    finish_processes: impl FnOnce(&mut Facts),
    earlier: &WindowsAnswers,
    launch: &Launch,
    supervisor: &Supervisor,
) -> Option<String> {
    let node = facts.platform.known().map(|platform| platform.dxg_node.clone());
    let has_node = !matches!(node, Some(Fact::Absent | Fact::Known(NodeKind::Directory)));
    let patience = LONGEST_FENCE_WAIT.min(supervisor.timeout / 2);
    let gpu = facts.request.as_ref().and_then(|request| request.gpu.clone());
    let job = Job::Survey { fence: Some(FenceJob { patience, gpu }), extras: Extras::None };
    // Under sudo, it is the user's shell that must be able to open it.
    let account = launch.account.clone().filter(|_| facts.program.is_none());
    let launch = Launch { account, ..Launch::of_the_doctor() };
    let interop = windows::Interop::new(supervisor);
    let survey = || {
        finish_processes(facts);
        if facts.gpu_processes.items().iter().any(GpuProcess::is_stuck) {
            return facts.dxg =
                Fact::unknown("/dev/dxg was not opened, because a process is stuck");
        }
        facts.dxg = Fact::from(has_node.then(|| {
            let (survey, process) = supervisor.work::<Survey>(&job, &launch);
            Dxg { answers: survey.answers, process }
        }));
    };
    let ask = || interop.probe(kernel_log::hypervisor_build);
    let ((), (mut windows, user)) =
        side_by_side(survey, || earlier.get().cloned().unwrap_or_else(ask));
    if earlier.get().is_none() {
        if facts.gpus().any(|gpu| gpu.hws.known().is_none()) && windows.failed_programs.is_empty() {
            windows.hw_sch_mode = interop.hw_sch_mode();
        }
        earlier.get_or_init(|| (windows.clone(), user.clone()));
    }
    facts.windows = Fact::Known(windows);
    user
}

/// A `--gpu` that names nothing is a mistake in the command, not a fault of the machine.
fn check_gpu_choice(facts: &Facts) -> Result<()> {
    let Some(choice) = facts.request.as_ref().and_then(|request| request.gpu.as_ref()) else {
        return Ok(());
    };
    let adapters = facts.adapters().iter().filter(|adapter| adapter.is_amd());
    let mut offered: Vec<_> = adapters.map(|a| (a.index, a.device_id(), a.label())).collect();
    // The choice counts ROCr's devices. HIP and PyTorch number only those that their masks leave.
    let by_rocr = facts.trials.iter().rfind(|trial| trial.plan.route == Route::Hsa);
    if let (true, Some(trial)) = (offered.is_empty(), by_rocr) {
        offered.extend(
            trial
                .observed
                .devices
                .iter()
                .enumerate()
                .map(|(i, d)| (i, d.device_id, d.name.clone())),
        );
    }
    if !offered.is_empty()
        && !offered.iter().any(|(index, id, name)| choice.matches(*index, *id, name))
    {
        let names: Vec<_> =
            offered.iter().map(|(index, _, name)| format!("{index} ({name})")).collect();
        bail!("--gpu {} matches no AMD GPU. Choose from: {}", choice.0, names.join(", "));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rocdxg_doctor_checks::facts::GpuChoice;

    use super::*;

    #[test]
    fn without_adapters_a_gpu_keeps_its_number_where_hip_is_shown_only_that_one() {
        let mut facts: Facts =
            serde_json::from_value(rig::recordings::load("two-radeons").unwrap()).unwrap();
        facts.dxg = Fact::Absent;
        facts.trials.last_mut().unwrap().observed.devices.remove(0);
        let mut choosing = |index: &str| {
            facts.request.as_mut().unwrap().gpu = Some(GpuChoice(index.into()));
            check_gpu_choice(&facts).is_ok()
        };
        assert!(choosing("1") && !choosing("2"));
    }
}
