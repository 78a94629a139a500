//! What rocdxg-doctor knows and concludes. Nothing here touches the machine.
//!
//! Probes fill in [`facts::Facts`], [`next`] and then [`next_control`] say what to run on the
//! facts so far, and [`judge`] turns facts into a [`report::Report`].
//!
//! This crate serves the binary alone, and has no stable API.
#![forbid(unsafe_code)]

mod advice;
pub mod autofix;
mod checks;
pub mod containers;
pub mod diff;
pub mod evidence;
pub mod facts;
pub mod faults;
mod install;
mod judge;
pub mod logs;
mod model;
mod planner;
mod recipes;
pub mod redact;
pub mod report;
pub mod setup;
mod symptoms;
pub mod tables;
#[cfg(test)]
mod testing;
pub mod text;
pub mod variables;

pub use facts::CheckId;
pub use judge::{changes_to_retry, judge, variables_to_trace};
pub use planner::{Control, Probe, corrections, hazard, next, next_control, outside, sequel};
