//! The exit status of the process.

use rocdxg_doctor_checks::report::{Report, Verdict};

#[derive(Clone, Copy)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Inconclusive = 3,
    Interrupted = 130,
}

impl Exit {
    /// A warning fails with `strict`, or if the run that `report` tells of had `--strict`.
    pub fn for_report(report: &Report, strict: bool) -> Self {
        match report.verdict {
            Verdict::Degraded if is_strict(report, strict) => Self::Failure,
            Verdict::Ready | Verdict::Degraded => Self::Success,
            Verdict::Broken => Self::Failure,
            Verdict::Inconclusive => Self::Inconclusive,
        }
    }
}

pub fn is_strict(report: &Report, asked: bool) -> bool {
    asked || report.facts.request.as_ref().is_some_and(|request| request.strict)
}
