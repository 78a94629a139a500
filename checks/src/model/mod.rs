//! What a fault is made of, what its rules are shown, and what they return.

mod diagnosis;
pub(crate) mod doubt;
pub(crate) mod evidence;
mod failed_trial;
mod fault;
mod finding;
mod free_memory;
pub(crate) mod obstacles;
mod run;
mod sampled;
mod watched;

pub(crate) use diagnosis::Diagnosis;
pub(crate) use failed_trial::FailedTrial;
pub(crate) use fault::{Basis, Effect, Input, Order, Rule};
pub use fault::{Detection, Fault};
pub use finding::{Finding, Severity};
pub(crate) use finding::{Found, Placement, Reach};
pub(crate) use free_memory::FreeMemory;
pub(crate) use run::{Run, Target};
pub(crate) use sampled::Sampled;
pub(crate) use watched::Watched;
