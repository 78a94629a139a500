//! The report: all that a renderer may read.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::advice::{Action, Confirmation, Fix, FixId, FixPlace, Form, TestedFixes, link};
use crate::facts::{CheckId, Facts, Sighting};
use crate::faults;
pub use crate::model::{Finding, Severity};
pub use crate::symptoms::SymptomKind;

/// The version of the saved format. Added keys do not change it.
pub const SCHEMA: u64 = 1;
pub const TOOL_NAME: &str = "rocdxg-doctor";

/// The JSON of `rocdxg-doctor run` and `rocdxg-doctor triage`. Sizes are bytes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    pub schema: u64,
    pub tool: Tool,
    pub verdict: Verdict,
    /// The verdict's reason, in one sentence.
    pub summary: String,
    /// The id of the finding that `summary` is taken from.
    #[serde(skip)]
    pub headline: Option<&'static str>,
    /// What the verdict does not cover.
    pub notes: Vec<Note>,
    /// Failures first, each root cause before what it hides.
    pub findings: Vec<Finding>,
    /// How the failure shows, whatever its cause.
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    pub symptoms: Vec<SeenSymptom>,
    pub checks: Vec<CheckResult>,
    /// What a run that names no program has found, those with a fault first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<App>,
    /// Every fix that was tested, as one block to paste.
    pub tested_fixes: Option<TestedFixes>,
    pub facts: Facts,
}

/// The position of the report that most needs to be read. One service's fault fails the command of
/// them all, so a failure with a known cause comes before one without.
pub fn worst_of(reports: &[Report]) -> usize {
    let rank = |at: &usize| match reports[*at].verdict {
        Verdict::Broken
            if reports[*at].headline != Some(crate::faults::program_failed::FAULT.id) =>
        {
            0
        }
        Verdict::Broken => 1,
        Verdict::Inconclusive => 2,
        Verdict::Degraded => 3,
        Verdict::Ready => 4,
    };
    (0..reports.len()).min_by_key(rank).unwrap_or_default()
}

impl Report {
    /// The symptom to look into first, of those in a text that have no known cause.
    pub fn open_symptom(&self) -> Option<&SeenSymptom> {
        let open = self
            .symptoms
            .iter()
            .filter(|symptom| symptom.cause.is_none() && symptom.decide_with.is_some());
        open.min_by_key(|symptom| symptom.in_words)
    }

    /// Whether the subject does its work on the GPU. A warning may remain, unless it is about the
    /// user's own program, such as that it ran on the CPU.
    pub fn works(&self) -> bool {
        let is_about_it = |finding: &Finding| {
            finding.severity == Severity::Warn
                && faults::check_of(finding) == Some(CheckId::Program)
        };
        matches!(self.verdict, Verdict::Ready | Verdict::Degraded)
            && !self.findings.iter().any(is_about_it)
    }

    /// Whether the subject fails, if only by not using the GPU or by waiting for it.
    pub fn shows_a_failure(&self) -> bool {
        self.verdict == Verdict::Broken || self.verdict == Verdict::Degraded && !self.works()
    }

    /// Whether the subject works, with results that were checked and no fix in the tests.
    pub fn shows_that_gpu_work_passes(&self) -> bool {
        let has_passed =
            |check: &CheckResult| check.id == CheckId::MatmulLadder && check.status == Status::Pass;
        let has_a_failure = self.findings.iter().any(|finding| finding.severity == Severity::Fail);
        self.works() && !has_a_failure && self.checks.iter().any(has_passed)
    }

    /// Whether `check` failed or warned, and `--allow` accepts all that it found.
    pub fn allows(&self, check: &CheckResult) -> bool {
        matches!(check.status, Status::Fail | Status::Warn)
            && self
                .findings
                .iter()
                .any(|finding| finding.allowed && check.findings.contains(&finding.id))
            && !self
                .findings
                .iter()
                .any(|finding| finding.counts() && check.findings.contains(&finding.id))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Note {
    pub text: String,
    /// Whether it only guides whoever ran the doctor. A reply asks its reader in its own words.
    #[serde(skip)]
    pub is_guidance: bool,
}

impl Note {
    pub fn guidance(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_guidance: true }
    }
}

impl std::ops::Deref for Note {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl<T: Into<String>> From<T> for Note {
    fn from(text: T) -> Self {
        Self { text: text.into(), is_guidance: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct SeenSymptom {
    pub kind: SymptomKind,
    pub summary: String,
    /// Named only where several files were read.
    pub file: Option<String>,
    /// The first line that shows it, if it is from a text.
    pub line: Option<u64>,
    pub text: Option<String>,
    /// Whether that line is a sentence in somebody's own words, and no known message.
    pub in_words: bool,
    /// The id of the finding that explains that line.
    pub cause: Option<&'static str>,
    /// The faults that the text's facts leave for it, the likeliest first.
    pub possible_causes: Vec<&'static str>,
    /// The command that would decide between those.
    pub decide_with: Option<&'static str>,
}

impl SeenSymptom {
    pub(crate) fn new(kind: SymptomKind, summary: String, line: Option<&Sighting>) -> Self {
        let (file, text) = (
            line.and_then(|sighting| sighting.file.clone()),
            line.map(|sighting| sighting.text.clone()),
        );
        let (in_words, line) =
            (line.is_some_and(|sighting| sighting.in_words), line.map(|sighting| sighting.line));
        let (cause, possible_causes, decide_with) = (None, Vec::new(), None);
        Self { kind, summary, file, line, text, in_words, cause, possible_causes, decide_with }
    }

    /// Such as "line 4: Segmentation fault".
    pub fn quote(&self) -> Option<String> {
        let (file, line, text) = (self.file.clone(), self.line?, self.text.clone()?);
        Some(Sighting { file, line, text, ..Sighting::default() }.quote())
    }
}

/// An app or a Python environment of the user's.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct App {
    pub name: String,
    pub status: AppStatus,
    /// Why it has that status, in one sentence.
    pub summary: String,
    /// The id of its fault.
    pub fault: Option<&'static str>,
    /// Whether that fault was deduced rather than seen to happen.
    pub inferred: bool,
    /// The command that examines it.
    pub command: String,
    /// Whether it is a Python environment that no known app owns.
    #[serde(skip)]
    pub is_only_an_environment: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AppStatus {
    Fault,
    Works,
    Untested,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Tool {
    pub name: &'static str,
    pub version: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ready,
    Degraded,
    Broken,
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "ready",
            Self::Degraded => "degraded",
            Self::Broken => "broken",
            Self::Inconclusive => "inconclusive",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Info,
    Warn,
    Fail,
    Unknown,
    Skip,
}

impl From<Severity> for Status {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Fail => Self::Fail,
            Severity::Warn => Self::Warn,
            Severity::Info => Self::Info,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckResult {
    pub id: CheckId,
    pub status: Status,
    pub summary: String,
    pub evidence: Vec<String>,
    /// The ids of the findings that come under it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<&'static str>,
}
