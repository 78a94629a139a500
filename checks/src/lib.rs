//! What rocdxg-doctor knows and concludes. Nothing here touches the machine.
//!
//! Probes fill in [`facts::Facts`], [`next`] says which trial to run on the facts so far, and
//! [`judge`] turns facts into a [`report::Report`].
#![forbid(unsafe_code)]

mod check;
mod diagnosis;
pub mod facts;
pub mod faults;
mod inquiry;
pub mod logs;
pub mod redact;
pub mod remedy;
pub mod report;
pub mod shell;
pub mod tables;
mod verdict;
pub mod vram;

pub use check::CheckId;
pub use inquiry::{Probe, next};
pub use verdict::judge;
