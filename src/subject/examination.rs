//! What `run` and `fix` examine, and with which tests.

use std::cell::OnceCell;
use std::time::Duration;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::{
    Cutoff, Depth, Facts, FromWindows, GpuChoice, Host, Inherited, Request, Source,
};
use rocdxg_doctor_checks::redact::Identity;
use rocdxg_doctor_checks::variables_to_trace;

use super::{Description, Named};
use crate::cli::TargetArgs;
use crate::launch::Launch;
use crate::probes::{self, Options, WindowsAnswers};
use crate::{consent, origin, windows};

pub struct Examination {
    pub named: Named,
    pub request: Request,
    timeout: Duration,
    /// Windows does not change between the checks of one `fix`, and is slow to ask.
    windows: WindowsAnswers,
    from_windows: OnceCell<Option<FromWindows>>,
}

impl Examination {
    pub fn of(args: TargetArgs) -> Result<Self> {
        let TargetArgs { mut command, pid, unit, container, python, app, deadline, .. } = args;
        if let Some(program) = command.first_mut() {
            let path = windows::path::to_linux(program.clone().into());
            *program = path.with_context(|| program.display().to_string())?.into();
        }
        let TargetArgs { only, skip, gpu, mut sizes, repeat, timeout, .. } = args;
        sizes.sort_unstable();
        sizes.dedup();
        let (gpu, depth) = (gpu.map(GpuChoice), Depth::Usual);
        Ok(Self {
            named: Named { command, pid, unit, container, python, app, deadline },
            request: Request { only, skip, gpu, sizes, repeat, depth, ..Request::default() },
            timeout,
            windows: WindowsAnswers::default(),
            from_windows: OnceCell::new(),
        })
    }

    /// The deadline of the tests. With a command, the one that was given is the command's.
    pub fn deadline(&self) -> Option<Duration> {
        self.named.deadline.filter(|_| self.named.command.is_empty())
    }

    /// Ctrl-C ends it with the one that it has cut short.
    pub fn examine_each(
        &self,
        all: Vec<Description>,
        takes_risks: bool,
    ) -> Result<Vec<(Facts, Identity)>> {
        let mut each = Vec::new();
        for subject in all {
            let examined = self.examine(subject, takes_risks)?;
            if examined.0.cutoff == Some(Cutoff::Interrupted) {
                return Ok(vec![examined]);
            }
            each.push(examined);
        }
        Ok(each)
    }

    /// The facts are not yet redacted. `takes_risks` agrees beforehand to a test that may get stuck.
    pub fn examine(&self, subject: Description, takes_risks: bool) -> Result<(Facts, Identity)> {
        let Description {
            programs, site, program, container, python_startup, was_terminated, ..
        } = subject;
        let launch = programs.launch.clone();
        let options = Options {
            request: self.request.clone(),
            programs,
            program,
            container,
            python_startup,
            site,
            timeout: self.timeout,
            deadline: self.deadline(),
            is_interrupted: was_terminated,
            windows: self.windows.clone(),
        };
        let (mut facts, identity) = probes::examine(options, |risk, supervisor| {
            consent::to_go_on(risk, takes_risks, supervisor)
        })?;
        // No shell's files bear on a service or a container.
        let is_a_service = facts.program.as_ref().is_some_and(|program| program.unit().is_some());
        let has_a_shell = !is_a_service && facts.container.is_none();
        let trace = |variable: String| {
            let origin = has_a_shell.then(|| origin::inherited(&variable, &launch)).flatten();
            Inherited { variable, origin }
        };
        facts.inherited = variables_to_trace(&facts).into_iter().map(trace).collect();
        facts.from_windows = self.start_from_windows(&facts);
        Ok((facts, identity))
    }

    /// What is running already was started by something else.
    fn start_from_windows(&self, facts: &Facts) -> Option<FromWindows> {
        let is_ours =
            facts.program.as_ref().is_none_or(|program| program.source == Source::Command);
        if !is_ours || facts.container.is_some() || facts.host() != Some(Host::Wsl2) {
            return None;
        }
        let asks_a_shell = !self.request.passive && facts.cutoff.is_none();
        let probe = || windows::start::probe(&Launch::of_the_doctor(), asks_a_shell);
        self.from_windows.get_or_init(probe).clone()
    }
}
