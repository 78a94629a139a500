//! The report: all that a renderer may read.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{CheckId, Facts};
pub use crate::fix::{Action, Confirmation, Fix, FixId, Form, Place, TestedFixes, link};
pub use crate::model::{Finding, Severity};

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
    /// What the verdict does not cover.
    pub notes: Vec<String>,
    /// Failures first, each root cause before what it hides.
    pub findings: Vec<Finding>,
    pub checks: Vec<CheckResult>,
    /// Every fix that was tested, as one block to paste.
    pub tested_fixes: Option<TestedFixes>,
    pub facts: Facts,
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
