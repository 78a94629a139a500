//! What changed between two reports, with the likeliest culprit first.
//!
//! Only chosen facts are compared, so timings, free memory, process ids, sensors and the kernel
//! log never show as changes.

mod change;
mod gpus;
mod host;
mod rank;
mod requests;
mod software;

use change::Changes;
pub use change::{Area, Change};
pub use requests::subject;
use serde::Serialize;

use crate::faults;
use crate::report::{Finding, Report, SCHEMA, Severity, Status, Verdict};

/// The JSON of `rocdxg-doctor diff`.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub schema: u64,
    pub old: Side,
    pub new: Side,
    /// The findings that only the new report has, gravest first.
    pub came: Vec<Difference>,
    /// Those that only the old one has.
    pub went: Vec<Difference>,
    /// The likeliest culprit first. That order is an inference.
    pub changes: Vec<Change>,
    /// What has a value in one report, and is unknown or not recorded in the other.
    pub not_compared: Vec<String>,
    /// Why the two may differ though the machine does not.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub verdict: Verdict,
    pub summary: String,
}

/// A finding that one report has and the other has not.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub id: &'static str,
    pub severity: Severity,
    pub summary: String,
    pub inferred: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    /// False if the other run has no result for its check, so that the fault may be there too.
    pub checked_in_both: bool,
}

pub fn compare(old: &Report, new: &Report) -> Diff {
    let both = [&old.facts, &new.facts];
    let mut changes = Changes::default();
    if both.iter().all(|facts| facts.request.is_some()) {
        host::compare(both, &mut changes);
        gpus::compare(both, &mut changes);
        software::compare(both, &mut changes);
    } else if let [Some(old), Some(new)] = both.map(|facts| facts.log.as_ref()) {
        software::compare_logs([old, new], &mut changes);
    }
    let (came, went) = (only_in(new, old), only_in(old, new));
    rank::sort(&mut changes.found, &came);
    let side = |report: &Report| Side { verdict: report.verdict, summary: report.summary.clone() };
    Diff {
        schema: SCHEMA,
        old: side(old),
        new: side(new),
        came: came.iter().map(|finding| difference(finding, old)).collect(),
        went: went.iter().map(|finding| difference(finding, new)).collect(),
        changes: changes.found,
        not_compared: changes.not_compared,
        notes: requests::notes(both),
    }
}

/// Summaries hold figures that vary, so a finding is known by its id and its severity.
fn only_in<'a>(report: &'a Report, other: &Report) -> Vec<&'a Finding> {
    let mut seen =
        Vec::from_iter(other.findings.iter().map(|finding| (finding.id, finding.severity)));
    let is_first = |finding: &&Finding| {
        let key = (finding.id, finding.severity);
        let is_first = !seen.contains(&key);
        seen.push(key);
        is_first
    };
    report.findings.iter().filter(is_first).collect()
}

fn difference(finding: &Finding, other: &Report) -> Difference {
    let row = other.checks.iter().find(|row| Some(row.id) == faults::check_of(finding));
    let has_result = match row {
        Some(row) => !matches!(row.status, Status::Skip | Status::Unknown),
        None => other.facts.log.is_some() || other.facts.program.is_some(),
    };
    Difference {
        id: finding.id,
        severity: finding.severity,
        summary: finding.summary.clone(),
        inferred: finding.inferred,
        allowed: finding.allowed,
        checked_in_both: has_result || other.findings.iter().any(|cause| cause.id == finding.id),
    }
}

#[cfg(test)]
mod tests;
