//! The real binary, end to end. Tests that need the rig are ignored unless `tests/run` runs them.

mod cases;
mod ci;
mod cli;
mod containment;
mod discovery;
mod fixes;
mod gpus;
mod launchers;
mod machines;
mod mishaps;
mod options;
mod output;
mod privacy;
mod running;
mod saved_reports;
mod setup;
mod stuck;
mod support;
mod thunk;
mod toolchain;
mod triage;
mod triage_context;
mod watching;
mod witnesses;
mod wsl;
