//! What `run` and `fix` examine, and with which tests.

use std::time::Duration;

use anyhow::Result;
use rocdxg_doctor_checks::facts::{Cutoff, Depth, Facts, GpuChoice, Inherited, Request};
use rocdxg_doctor_checks::redact::Identity;
use rocdxg_doctor_checks::variables_to_trace;

use super::{Description, Named};
use crate::cli::TargetArgs;
use crate::probes::{self, Options};
use crate::{consent, origin};

pub struct Target {
    pub named: Named,
    pub request: Request,
    timeout: Duration,
}

impl Target {
    pub fn of(args: TargetArgs) -> Self {
        let TargetArgs { command, pid, unit, container, python, app, deadline, .. } = args;
        let TargetArgs { only, skip, gpu, mut sizes, repeat, timeout, .. } = args;
        sizes.sort_unstable();
        sizes.dedup();
        let (gpu, depth) = (gpu.map(GpuChoice), Depth::Usual);
        Self {
            named: Named { command, pid, unit, container, python, app, deadline },
            request: Request { only, skip, gpu, sizes, repeat, depth, ..Request::default() },
            timeout,
        }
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
        Ok((facts, identity))
    }
}
