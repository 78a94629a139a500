use super::CheckId;
use crate::facts::{Adapter, Facts};
use crate::report::{Finding, Status};

/// What one check concludes.
pub(crate) struct Outcome {
    pub status: Status,
    pub summary: String,
    pub evidence: Vec<String>,
    pub findings: Vec<Finding>,
    /// If one of these failed, that is why there is no result.
    pub waits_on: &'static [CheckId],
    /// Whether it passed only with an earlier check's fix, and so not as the user has it.
    pub needed_a_fix: bool,
}

fn gravity(status: Status) -> u8 {
    match status {
        Status::Skip => 0,
        Status::Pass => 1,
        Status::Info => 2,
        Status::Unknown => 3,
        Status::Warn => 4,
        Status::Fail => 5,
    }
}

impl Outcome {
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        Self {
            status,
            summary: summary.into(),
            evidence: vec![],
            findings: vec![],
            waits_on: &[],
            needed_a_fix: false,
        }
    }

    pub fn pass(summary: impl Into<String>) -> Self {
        Self::new(Status::Pass, summary)
    }

    pub fn skip(summary: impl Into<String>) -> Self {
        Self::new(Status::Skip, summary)
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Status::Unknown, reason)
    }

    pub fn passed_after_fixing(causes: &'static [CheckId], summary: &str) -> Self {
        let outcome = Self::skip(format!("with the tested fix, {summary}"));
        Self { needed_a_fix: true, ..outcome.unless_failed(causes) }
    }

    pub fn of(finding: Finding) -> Self {
        Self::pass(finding.summary.clone()).with([finding])
    }

    pub fn unless_failed(self, waits_on: &'static [CheckId]) -> Self {
        Self { waits_on, ..self }
    }

    pub fn showing(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    /// Adds findings. The gravest sets the status, and a warning or failure the summary too.
    pub fn with(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        for finding in findings {
            let status = Status::from(finding.severity);
            let untested = self.status == Status::Skip && status == Status::Info;
            if gravity(status) > gravity(self.status) && !untested {
                if status != Status::Info {
                    self.summary = finding.summary.clone();
                }
                self.status = status;
            }
            self.findings.push(finding);
        }
        self
    }

    /// One outcome from one for each GPU or program.
    pub fn merge(outcomes: impl IntoIterator<Item = Self>) -> Option<Self> {
        outcomes.into_iter().reduce(|mut all, next| {
            if gravity(next.status) > gravity(all.status) {
                (all.status, all.waits_on) = (next.status, next.waits_on);
            }
            if !all.summary.contains(&next.summary) {
                all.summary = format!("{}; {}", all.summary, next.summary);
            }
            all.needed_a_fix |= next.needed_a_fix;
            all.evidence.extend(next.evidence);
            all.findings.extend(next.findings);
            all
        })
    }

    /// Judges each chosen GPU, naming it where there are several.
    pub fn per_gpu(facts: &Facts, judge: impl Fn(&Adapter) -> Self) -> Self {
        let several = facts.gpus().count() > 1;
        let outcomes = facts.gpus().map(|gpu| {
            let mut outcome = judge(gpu);
            if several {
                let lines = std::iter::once(&mut outcome.summary).chain(&mut outcome.evidence);
                lines.for_each(|line| *line = format!("GPU {}: {line}", gpu.index));
            }
            outcome
        });
        Self::merge(outcomes).unwrap_or_else(|| Self::unknown("Windows identified no AMD adapter"))
    }
}
