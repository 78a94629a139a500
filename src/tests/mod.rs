//! Tests that span the binary's modules.

mod generated;
mod pasted;
mod reference;
mod robustness;
mod screen;
mod snapshots;
mod triage;
