//! The report: all that a renderer may read.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::CheckId;
use crate::facts::Facts;
use crate::faults::{Fault, Setting};
use crate::remedy::{Change, Remedy};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Fail,
    Warn,
    Info,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    pub summary: String,
    /// Whether this was deduced rather than seen to happen.
    pub inferred: bool,
    pub evidence: Vec<String>,
    pub also_possible: Vec<&'static str>,
    /// The command that would decide between the possible causes.
    pub decide_with: Option<&'static str>,
    pub fixes: Vec<Fix>,
    /// Fixes that were tried here and did not help.
    pub ruled_out: Vec<Fix>,
}

impl Finding {
    pub fn new(fault: &Fault, severity: Severity, summary: String, setting: &Setting) -> Self {
        let mut fixes = (fault.fixes)(setting);
        fixes.retain(|fix| !setting.is_native_linux || fix.place != Place::Windows);
        Self {
            id: fault.id,
            severity,
            summary,
            inferred: false,
            evidence: Vec::new(),
            also_possible: Vec::new(),
            decide_with: None,
            fixes,
            ruled_out: Vec::new(),
        }
    }

    pub fn because(mut self, evidence: impl Into<String>) -> Self {
        self.evidence.push(evidence.into());
        self
    }

    pub fn because_all(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn inferred(mut self) -> Self {
        self.inferred = true;
        self
    }

    pub fn or_else(mut self, other: &Fault) -> Self {
        self.also_possible.push(other.id);
        self
    }

    /// Puts `fix` before the fault's own.
    pub fn first_try(mut self, fix: Fix) -> Self {
        let fix = self.take_fix(fix);
        self.fixes.insert(0, fix);
        self
    }

    /// Records that `remedy` cured the fault on this machine.
    pub fn cured_by(mut self, remedy: &Remedy) -> Self {
        let fix = self.take_fix(remedy.fix());
        self.fixes.insert(0, Fix { tested: true, ..fix });
        self
    }

    pub fn rule_out(mut self, remedy: &Remedy) -> Self {
        let fix = self.take_fix(remedy.fix());
        self.ruled_out.push(fix);
        self
    }

    /// The fault's own wording of `fix`, which knows who confirmed it, or else `fix` itself.
    fn take_fix(&mut self, fix: Fix) -> Fix {
        let same = |own: &Fix| !fix.commands.is_empty() && own.commands == fix.commands;
        self.fixes.iter().position(same).map_or(fix, |index| self.fixes.remove(index))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Fix {
    pub summary: String,
    #[serde(rename = "where")]
    pub place: Place,
    pub commands: Vec<String>,
    /// True only if it cured the fault on this machine, in this run.
    pub tested: bool,
    pub confirmed_by: Confirmation,
    /// The upstream report.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Wsl,
    Windows,
    Firmware,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confirmation {
    Maintainer,
    User,
    /// A suggestion of ours.
    Nobody,
}

impl Fix {
    pub fn in_wsl(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            place: Place::Wsl,
            commands: Vec::new(),
            tested: false,
            confirmed_by: Confirmation::Nobody,
            source: None,
        }
    }

    pub fn in_windows(summary: impl Into<String>) -> Self {
        Self { place: Place::Windows, ..Self::in_wsl(summary) }
    }

    pub fn in_firmware(summary: impl Into<String>) -> Self {
        Self { place: Place::Firmware, ..Self::in_wsl(summary) }
    }

    pub fn run(mut self, command: impl Into<String>) -> Self {
        self.commands.push(command.into());
        self
    }

    /// `report` is a path on GitHub, such as `ROCm/librocdxg/issues/22`.
    pub fn by_maintainer(self, report: &str) -> Self {
        Self { confirmed_by: Confirmation::Maintainer, source: Some(link(report)), ..self }
    }

    pub fn by_user(self, report: &str) -> Self {
        Self { source: Some(link(report)), ..self.by_unlinked_user() }
    }

    /// For a fix from a write-up that we cannot link.
    pub fn by_unlinked_user(self) -> Self {
        Self { confirmed_by: Confirmation::User, ..self }
    }

    /// How far it can be trusted, in a few words.
    pub fn standing(&self) -> &'static str {
        match (self.tested, self.confirmed_by) {
            (true, _) => "tested just now: it cured the fault",
            (_, Confirmation::Maintainer) => "untested here, confirmed by a maintainer",
            (_, Confirmation::User) => "untested here, confirmed by a user",
            (_, Confirmation::Nobody) => "untested here, a suggestion",
        }
    }
}

pub fn link(github_path: &str) -> String {
    format!("https://github.com/{github_path}")
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TestedFixes {
    /// For a shell now, and for `~/.bashrc` to make them last.
    pub commands: Vec<String>,
    /// Lines for the `[Service]` section of a systemd unit.
    pub systemd: Vec<String>,
    /// Flags for `docker run`. A variable to unset needs none.
    pub container: Vec<String>,
}

impl TestedFixes {
    pub fn new(remedies: &BTreeSet<Remedy>) -> Self {
        let commands = remedies.iter().map(Remedy::command).collect();
        let mut values: Vec<(&str, String)> = Vec::new();
        let mut unset = Vec::new();
        for remedy in remedies {
            match remedy.change() {
                Change::Set(name, value) => values.push((name, value.into())),
                Change::Prepend(name, path) => match values.iter_mut().find(|(n, _)| *n == name) {
                    Some((_, list)) => *list = format!("{path}:{list}"),
                    None => values.push((name, path.to_string())),
                },
                Change::Unset(name) => unset.push(format!("UnsetEnvironment={name}")),
            }
        }
        let in_unit = |(name, value): &(&str, String)| {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
            format!("Environment=\"{name}={}\"", value.replace(crate::redact::HOME, "%h"))
        };
        let as_flag =
            |(name, value): &(&str, String)| format!("-e {name}={}", crate::shell::quote(value));
        Self {
            commands,
            systemd: values.iter().map(in_unit).chain(unset).collect(),
            container: values.iter().map(as_flag).collect(),
        }
    }
}
