use super::finding::{Placement, Severity};
use crate::advice::Fix;
use crate::facts::{CheckId, EnvChange, Gfx, Process, Request};
use crate::tables::support::Support;

/// A fault's account of one case of itself. The judge adds what the trials showed, and makes the
/// finding.
#[derive(Clone)]
pub(crate) struct Diagnosis {
    pub severity: Severity,
    pub summary: String,
    pub inferred: bool,
    pub is_likeliest: bool,
    /// Whether fixing the other faults would be in vain.
    pub comes_first: bool,
    pub caused_by: Option<&'static str>,
    pub evidence: Vec<String>,
    /// A process's output, of which the lines that matter are quoted.
    pub output: Vec<String>,
    /// Evidence that reads best after what the failed worker did.
    pub closing_evidence: Vec<String>,
    pub also_possible: Vec<&'static str>,
    /// Faults that are not reported beside it, because it accounts for what they saw.
    pub hides: Vec<&'static str>,
    /// Fixes chosen for this case, in place of the fault's usual ones.
    pub fixes: Option<Vec<Fix>>,
    /// For a prediction, the change that would bear it out by curing the failure.
    pub expected_cure: Option<EnvChange>,
    pub placement: Placement,
}

impl Diagnosis {
    pub fn new(severity: Severity, summary: impl Into<String>) -> Self {
        Self {
            severity,
            summary: summary.into(),
            inferred: false,
            is_likeliest: false,
            comes_first: false,
            caused_by: None,
            evidence: Vec::new(),
            output: Vec::new(),
            closing_evidence: Vec::new(),
            also_possible: Vec::new(),
            hides: Vec::new(),
            fixes: None,
            expected_cure: None,
            placement: Placement::default(),
        }
    }

    pub fn fail(summary: impl Into<String>) -> Self {
        Self::new(Severity::Fail, summary)
    }

    pub fn warn(summary: impl Into<String>) -> Self {
        Self::new(Severity::Warn, summary)
    }

    pub fn info(summary: impl Into<String>) -> Self {
        Self::new(Severity::Info, summary)
    }

    pub fn saying(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// For a GPU that cannot be used, beside one that works. That is information, unless `--strict`
    /// was given and AMD supports it.
    pub fn of_a_spare_gpu(mut self, gfx: Option<Gfx>, request: &Request) -> Self {
        self.placement.is_about_a_spare_gpu = true;
        match request.strict && Support::of(gfx) == Support::Supported {
            true => self.with_severity(Severity::Warn).because(
                "With --strict, every GPU that AMD supports must work, unless --gpu chooses another",
            ),
            false => self.with_severity(Severity::Info),
        }
    }

    pub fn inferred(self) -> Self {
        self.inferred_if(true)
    }

    pub fn inferred_if(self, inferred: bool) -> Self {
        Self { inferred, ..self }
    }

    pub fn because(self, evidence: impl Into<String>) -> Self {
        self.because_all([evidence.into()])
    }

    pub fn because_all(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn quoting(self, process: &Process) -> Self {
        Self { output: process.output.clone(), ..self }
    }

    pub fn closing_with(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.closing_evidence.extend(evidence);
        self
    }

    pub fn fixed_by(self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        Self { fixes: Some(fixes.into_iter().collect()), ..self }
    }

    pub fn expecting_cure(self, expected_cure: Option<EnvChange>) -> Self {
        Self { expected_cure, ..self }
    }

    pub fn under(mut self, check: CheckId) -> Self {
        self.placement.check = Some(check);
        self
    }

    pub fn about_gpu(mut self, index: usize) -> Self {
        self.placement.gpu = Some(index);
        self
    }

    pub fn blocking_nothing(mut self) -> Self {
        self.placement.blocks_nothing = true;
        self
    }

    pub fn leaving_no_verdict(mut self) -> Self {
        self.placement.leaves_no_verdict = true;
        self
    }

    /// For a program that lacks its own ROCm, and so was tested with the system's.
    pub fn explaining_the_runtime(mut self) -> Self {
        self.placement.explains_the_runtime = true;
        self
    }

    pub fn after_its_causes(mut self) -> Self {
        self.placement.is_a_consequence = true;
        self
    }

    /// Only the cause needs a fix.
    pub fn following_from(self, cause: &'static str) -> Self {
        Self { caused_by: Some(cause), ..self }.fixed_by([]).after_its_causes()
    }

    pub fn always_shown(mut self) -> Self {
        self.placement.always_shown = true;
        self
    }
}
