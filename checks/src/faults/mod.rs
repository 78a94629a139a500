//! The catalogue. A fault's explanation, log signatures and fixes stand here once, and feed `run`,
//! `triage`, `explain` and the docs.

mod bridge;
mod compute;
mod environment;
mod frameworks;
mod host;
mod install;
mod memory;
mod setting;

pub use bridge::*;
pub use compute::*;
pub use environment::*;
pub use frameworks::*;
pub use host::*;
pub use install::*;
pub use memory::*;
pub use setting::Setting;

use crate::CheckId;
use crate::logs::Signature;
use crate::report::{Finding, Fix, Severity};

pub struct Fault {
    pub id: &'static str,
    /// The fault in one sentence; the summary of a finding drawn from a log.
    pub title: &'static str,
    pub explanation: &'static str,
    pub found_by: Detection,
    /// Lines that show this fault and no other. The rest are in `logs::ambiguous`.
    pub signatures: &'static [Signature],
    pub severity_in_logs: Severity,
    /// The upstream report, as a path on GitHub.
    pub report: Option<&'static str>,
    pub fixes: fn(&Setting) -> Vec<Fix>,
}

#[derive(Clone, Copy)]
pub enum Detection {
    Check(CheckId),
    /// With the reason why a machine cannot show it.
    LogsOnly(&'static str),
}

impl Fault {
    /// The start of an entry: a failure that `check` finds, with no signature and no report.
    const fn found_by(check: CheckId) -> Self {
        Self {
            id: "",
            title: "",
            explanation: "",
            found_by: Detection::Check(check),
            signatures: &[],
            severity_in_logs: Severity::Fail,
            report: None,
            fixes: |_| Vec::new(),
        }
    }

    pub fn fail(&self, setting: &Setting, summary: impl Into<String>) -> Finding {
        Finding::new(self, Severity::Fail, summary.into(), setting)
    }

    pub fn warn(&self, setting: &Setting, summary: impl Into<String>) -> Finding {
        Finding::new(self, Severity::Warn, summary.into(), setting)
    }

    pub fn info(&self, setting: &Setting, summary: impl Into<String>) -> Finding {
        Finding::new(self, Severity::Info, summary.into(), setting)
    }
}

/// Every fault, from the host upwards.
pub fn all() -> impl Iterator<Item = &'static Fault> {
    [
        host::GROUP,
        install::GROUP,
        bridge::GROUP,
        environment::GROUP,
        memory::GROUP,
        compute::GROUP,
        frameworks::GROUP,
    ]
    .into_iter()
    .flatten()
    .copied()
}

pub fn find(id: &str) -> Option<&'static Fault> {
    all().find(|fault| fault.id == id)
}

fn restart_wsl() -> Fix {
    Fix::in_windows("Restart WSL; this ends everything that runs in it").run("wsl --shutdown")
}

fn update_driver() -> Fix {
    Fix::in_windows("Install AMD's current Adrenalin driver, then restart Windows")
}

fn report_upstream() -> Fix {
    Fix::in_wsl("Send this report to AMD, at github.com/ROCm/rocm-systems")
        .run("rocdxg-doctor run --format markdown")
}
