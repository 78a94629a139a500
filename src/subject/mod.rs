//! What `run` and `fix` examine. Each kind is one file, which knows how to find it, where our tests
//! run for it, how to describe it and how to check it again.

mod command;
mod exec_start;
mod installed;
mod process;
mod seen;
mod shell;
mod unit;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::{EnvChange, Program, Retry};

pub use unit::full_name;

use crate::launch::Launch;
use crate::probes::install::Programs;
use crate::probes::site::Site;

pub trait Subject {
    fn describe(&self) -> Description;

    /// The end of a sentence that says how it is checked again.
    fn manner(&self) -> &'static str {
        "in a new login shell"
    }

    /// Finds it as it will next start, with a repair in place. A command is started to see that.
    fn again(&self, next: &NextStart) -> Result<Box<dyn Subject>>;

    /// What it will next be started with, if it is not the user's shell that starts it.
    fn own_launch(&self) -> Option<Result<Launch>> {
        None
    }

    /// Whether what the user's shells set now decides what it gets.
    fn starts_from_a_shell(&self) -> bool {
        true
    }

    /// Starts it again with `changes`, and changes no file.
    fn retry(&self, _changes: BTreeSet<EnvChange>) -> Result<Retry> {
        bail!("it is not a command that the doctor started")
    }
}

/// What the report says of a subject, and what the tests need to stand in its place.
#[derive(Clone, Default)]
pub struct Description {
    pub programs: Programs,
    pub site: Site,
    pub program: Option<Program>,
    /// Why it is not what was asked for.
    pub notes: Vec<String>,
    /// Whether the doctor was told to end while it was finding it.
    pub was_terminated: bool,
}

/// What repairs have done to the way in which programs are started.
pub struct NextStart<'a> {
    /// Gives the variables of a new shell of the user's.
    pub shell: &'a dyn Fn() -> Result<Launch>,
    /// The changes that were made in the program's launcher, and those in a shell's files.
    pub in_launcher: Vec<EnvChange>,
    pub in_shell: Vec<EnvChange>,
}

/// What the command line names. With none of these, it is the user's shell.
pub struct Named {
    pub command: Vec<OsString>,
    pub pid: Option<u32>,
    pub unit: Option<String>,
    pub python: Option<PathBuf>,
    pub app: Option<PathBuf>,
    /// For the command.
    pub deadline: Option<Duration>,
}

impl Named {
    /// Runs the command, or reads the process, the service or the files. `shell` is the user's.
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
