//! What `run` and `fix` examine. Each kind is one file, which knows how to find it, where our tests
//! run for it, how to describe it and how to check it again.

mod command;
pub mod container;
mod examination;
mod exec_start;
mod installed;
mod next_start;
mod process;
mod project;
mod seen;
mod shell;
mod unit;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::{Container, EnvChange, Program, PythonStartup, Retry};

pub use examination::Examination;
pub use installed::{app, interpreter};
pub use project::destination;
pub use unit::full_name;

use crate::launch::{Launch, Setting};
use crate::probes::install::Programs;
use crate::probes::site::Site;
use crate::process::Start;

const NO_COMMAND: &str = "it is not a command that the doctor started";

pub trait Subject {
    fn describe(&self) -> Description;

    /// How its process came to be started, if one was seen.
    fn start(&self) -> Option<&Start> {
        None
    }

    /// What it will be at its next start, with the repairs in place. Nothing is started.
    fn again(&self, next: &NextStart) -> Result<Description>;

    /// What it will next be started with, if it is not the user's shell that starts it.
    fn own_launch(&self) -> Option<Result<Launch>> {
        None
    }

    /// Whether what the user's shells set now decides what it gets.
    fn starts_from_a_shell(&self) -> bool {
        true
    }

    /// Gets ready for `restart`, or says why that could cost the user their work.
    fn prepare_to_restart(&self) -> Result<()> {
        bail!(NO_COMMAND)
    }

    /// Starts it again from `shell`, and watches it.
    fn restart(&self, _shell: Launch) -> Result<Box<dyn Subject>> {
        bail!(NO_COMMAND)
    }

    /// Starts it again with `changes`, and changes no file.
    fn retry(&self, _changes: BTreeSet<EnvChange>) -> Result<Retry> {
        bail!(NO_COMMAND)
    }
}

/// What the report says of a subject, and what the tests need to stand in its place.
#[derive(Clone, Default)]
pub struct Description {
    pub programs: Programs,
    pub site: Site,
    pub program: Option<Program>,
    pub container: Option<Container>,
    pub python_startup: Option<PythonStartup>,
    /// Why it is not what was asked for.
    pub notes: Vec<String>,
    /// Whether the doctor was told to end while it was finding it.
    pub was_terminated: bool,
}

impl Description {
    /// For programs that were not seen to run.
    fn of(mut programs: Programs, note: Option<&String>) -> Self {
        let startup = programs.python_startup();
        let python_startup =
            startup.and_then(|startup| startup.apply(&mut programs.launch, |_| false));
        Self { programs, python_startup, notes: Vec::from_iter(note.cloned()), ..Self::default() }
    }
}

/// What repairs have done to the way in which a program is started.
pub struct NextStart<'a> {
    /// Gives the variables of whatever starts it.
    pub shell: &'a dyn Fn() -> Result<Launch>,
    /// The changes that are made on its way from there, as by its launcher.
    pub on_the_way: Vec<Setting>,
    /// The variables that are no longer set on that way, so that the shell's value gets through.
    pub released: Vec<String>,
    /// The changes that were made in what a shell reads.
    pub in_shell: Vec<Setting>,
}

/// What the command line names. With none of these, it is the user's shell.
pub struct Named {
    pub command: Vec<OsString>,
    pub pid: Option<u32>,
    pub unit: Option<String>,
    pub container: Option<String>,
    pub python: Option<PathBuf>,
    pub app: Option<PathBuf>,
    /// For the command.
    pub deadline: Option<Duration>,
}

impl Named {
    pub fn is_empty(&self) -> bool {
        let Self { command, pid, unit, container, python, app, .. } = self;
        let has_a_name = unit.is_some() || container.is_some();
        command.is_empty() && pid.is_none() && !has_a_name && python.is_none() && app.is_none()
    }

    /// Runs the command, or reads the process, the service or the files. `shell` is the user's.
    /// [`container::find`] comes before this.
    pub fn find(&self, shell: Launch) -> Result<Box<dyn Subject>> {
        match (self.pid, &self.unit) {
            (Some(pid), _) => process::find(pid, shell),
            (_, Some(name)) => unit::find(name),
            _ if !self.command.is_empty() => command::find(&self.command, self.deadline, shell),
            _ if self.python.is_some() || self.app.is_some() => {
                installed::find(self.python.clone(), self.app.clone(), shell)
            }
            _ => Ok(shell::find(shell, None)),
        }
    }
}
