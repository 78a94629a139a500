//! One file for each subcommand.

pub mod demo;
pub mod diff;
mod each;
pub mod explain;
pub mod fix;
pub mod gpus;
pub mod run;
pub mod setup;
pub mod triage;
mod windows_script;
