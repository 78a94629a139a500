//! Running our tests where a program runs.

pub mod agent;
mod remote;

use std::sync::Arc;

pub use remote::{EarlyStart, Remote};
use rocdxg_doctor_checks::facts::{Facts, Process};
use serde::de::DeserializeOwned;

use crate::container::Throwaway;
use crate::launch::{Launch, Namespaces};
use crate::supervise::Supervisor;
use crate::systemd::Transient;
use crate::worker::Job;

/// What a program has around it, beside its `Launch`.
#[derive(Clone, Default)]
pub enum Site {
    #[default]
    Here,
    Namespaces(Arc<Namespaces>),
    /// A service's account and sandbox.
    Unit(Transient),
    Container(Box<Throwaway>, EarlyStart),
}

/// What starts the workers.
pub enum Runner {
    Doctor,
    Agent(Box<Remote>),
}

impl Runner {
    pub fn work<T>(&self, job: &Job, launch: &Launch, supervisor: &Supervisor) -> (T, Process)
    where
        T: DeserializeOwned + Default,
    {
        match self {
            Self::Doctor => supervisor.work(job, launch),
            Self::Agent(remote) => remote.work(job, launch, supervisor),
        }
    }
}

/// A site that has been entered, and where the tests may have to get past something.
pub trait Entered {
    fn runner(&self) -> &Runner;

    /// Once the trials are over, looks whether the site is what fails them. If it is, they are
    /// forgotten, and are to be run again.
    fn take_the_blame(&mut self, facts: &mut Facts, supervisor: &Supervisor) -> bool;
}
