//! What `run` and `fix` examine: this shell, or the program that the command line names.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rocdxg_doctor_checks::facts::{Depth, Facts, GpuChoice, Request};
use rocdxg_doctor_checks::redact::Identity;

use super::{consent, named};
use crate::cli::TargetArgs;
use crate::launch::Launch;
use crate::probes::install::Programs;
use crate::probes::{self, Options, processes};
use crate::program::{self, Subject, Watched};

pub struct Target {
    pub request: Request,
    pub python: Option<PathBuf>,
    pub app: Option<PathBuf>,
    pub command: Vec<OsString>,
    pub deadline: Option<Duration>,
    pid: Option<u32>,
    unit: Option<String>,
    timeout: Duration,
}

/// The target as it was at one start.
pub struct Found {
    pub start: Start,
    /// Why it is not what was asked for.
    pub notes: Vec<String>,
}

pub enum Start {
    /// No program is named, or it is only looked at, with these variables.
    InShell(Launch),
    Watched(Box<Watched>),
    /// A process or a service.
    Elsewhere(Box<Subject>),
}

impl Target {
    pub fn of(args: TargetArgs) -> Result<Self> {
        let TargetArgs { only, skip, gpu, mut sizes, repeat, .. } = args;
        sizes.sort_unstable();
        sizes.dedup();
        let gpu = gpu.map(GpuChoice);
        Ok(Self {
            request: Request {
                only,
                skip,
                gpu,
                sizes,
                repeat,
                depth: Depth::Usual,
                ..Request::default()
            },
            python: args.python.map(named::interpreter).transpose()?,
            app: args.app.map(named::app).transpose()?,
            command: args.command,
            deadline: args.deadline,
            pid: args.pid,
            unit: args.unit,
            timeout: args.timeout,
        })
    }

    /// Runs the command, or reads the process or the service. `shell` is what a command gets.
    pub fn find(&self, shell: Launch) -> Result<Found> {
        let mut notes = Vec::new();
        let is_ollama = |app: &&PathBuf| self.python.is_none() && app.ends_with("ollama");
        let subject = match (self.pid, &self.unit, self.app.as_ref().filter(is_ollama)) {
            (Some(pid), ..) => Some(program::of_pid(pid)?),
            (_, Some(unit), _) => Some(program::of_unit(unit)?),
            // `--app` names the program, which can be tested even if its service cannot.
            (.., Some(ollama)) => program::of_ollama(ollama).unwrap_or_else(|why| {
                notes.push(format!(
                    "Ollama was tested with this shell's variables, because the service's could \
                     not be used: {why:#}"
                ));
                None
            }),
            _ => None,
        };
        let start = match (subject, (!self.command.is_empty()).then(processes::first_stuck)) {
            (Some(subject), _) => Start::Elsewhere(subject.into()),
            (_, Some(None)) => {
                Start::Watched(program::watch(self.command.clone(), shell, self.deadline)?.into())
            }
            (_, stuck) => {
                notes.extend(stuck.flatten().map(|stuck| {
                    let who = stuck.label();
                    format!("The command was not started, since it would get stuck behind {who}.")
                }));
                Start::InShell(shell)
            }
        };
        Ok(Found { start, notes })
    }

    /// The facts are not yet redacted. `takes_risks` agrees beforehand to a test that may get stuck.
    pub fn examine(&self, start: &Start, takes_risks: bool) -> Result<(Facts, Identity)> {
        let of_subject = |subject: &Subject| (subject.programs(), Some(subject.program.clone()));
        let (programs, program) = match start {
            Start::InShell(launch) => {
                let (python, app, launch) = (self.python.clone(), self.app.clone(), launch.clone());
                (Programs { python, app, launch, loaded: Vec::new() }, None)
            }
            Start::Watched(watched) => of_subject(&watched.subject),
            Start::Elsewhere(subject) => of_subject(subject),
        };
        let options = Options {
            request: self.request.clone(),
            programs,
            program,
            timeout: self.timeout,
            deadline: self.deadline.filter(|_| self.command.is_empty()),
            is_interrupted: matches!(start, Start::Watched(watched) if watched.was_terminated),
        };
        probes::examine(options, |risk, supervisor| {
            consent::to_go_on(risk, takes_risks, supervisor)
        })
    }
}
