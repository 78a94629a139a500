//! Fixes: what each one changes, as data, and how that reads in a shell, a unit or a container.

mod action;
pub(crate) mod bridge;
pub(crate) mod common;
pub mod compose;
pub(crate) mod docker;
pub(crate) mod driver;
mod environment;
pub(crate) mod jax;
pub(crate) mod launcher;
pub(crate) mod ollama;
#[cfg(test)]
mod paste_tests;
pub(crate) mod prerequisite;
pub(crate) mod python;
pub(crate) mod rocm;
pub(crate) mod run_line;
pub(crate) mod standalone;
pub(crate) mod system;
#[cfg(test)]
mod tests;
pub(crate) mod wsl_smi;

use std::fmt;

pub use action::Action;
pub use environment::{Form, TestedFixes};
use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{EnvChange, Operation};
use crate::variables::{LIBRARY_PATH, PRELOAD};

/// What a fix does, such as `restart-wsl`. It is the same under every fault that offers the fix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct FixId(String);

impl fmt::Display for FixId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Fix {
    // Reports of release 0.1.0 have no id, and still fit the schema.
    #[schemars(skip_serializing_if = "Option::is_none")]
    pub id: FixId,
    pub summary: String,
    #[serde(rename = "where")]
    pub place: FixPlace,
    /// What it changes, in order. With none, the summary is the whole instruction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// The actions, as commands to paste.
    pub commands: Vec<String>,
    /// Lines of YAML for a service in a Compose file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compose_settings: Vec<String>,
    /// Whether redaction took something out of the commands, so that they do not work as they are.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// True only if it cured the fault on this machine, in this run.
    pub tested: bool,
    pub confirmed_by: Confirmation,
    /// The upstream report.
    pub source: Option<String>,
    /// Whether it is written for somebody who is outside the container that has the fault.
    #[serde(skip)]
    pub(crate) suits_a_container: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FixPlace {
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
    /// A fix to carry out in WSL.
    pub(crate) fn new(id: &str, summary: impl Into<String>) -> Self {
        Self {
            id: FixId(id.into()),
            summary: summary.into(),
            place: FixPlace::Wsl,
            actions: Vec::new(),
            commands: Vec::new(),
            compose_settings: Vec::new(),
            redacted: false,
            tested: false,
            confirmed_by: Confirmation::Nobody,
            source: None,
            suits_a_container: false,
        }
    }

    /// The fix that makes `change`, named for what it does rather than for what it cures.
    pub(crate) fn for_change(change: EnvChange) -> Self {
        let name = change.variable();
        let (verb, summary) = match change.operation() {
            Operation::Set(value) => ("set", format!("Set {name} to {value}")),
            Operation::Prepend(path) => (
                "extend",
                match name {
                    LIBRARY_PATH => format!("Put {path} on the library path"),
                    PRELOAD => format!("Make programs load {path}"),
                    _ => format!("Put {path} at the front of {name}"),
                },
            ),
            Operation::Unset => ("unset", format!("Unset {name}")),
        };
        let id = format!("{verb}-{}", name.to_lowercase().replace('_', "-"));
        Self::new(&id, summary).changing(change)
    }

    pub(crate) fn at(self, place: FixPlace) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn then(mut self, action: Action) -> Self {
        self.commands.extend(action.commands());
        self.redacted = crate::text::shell::is_redacted(&self.commands);
        self.actions.push(action);
        self
    }

    pub(crate) fn changing(self, change: EnvChange) -> Self {
        self.then(Action::ChangeVariable(change))
    }

    /// Adds a command that only the user can run.
    pub fn run(self, command: impl Into<String>) -> Self {
        self.then(Action::Manual { command: command.into() })
    }

    pub(crate) fn run_all(self, commands: impl IntoIterator<Item = impl Into<String>>) -> Self {
        commands.into_iter().fold(self, Self::run)
    }

    /// The change of environment that is all there is to it. Only such a fix can be tested.
    pub fn change(&self) -> Option<&EnvChange> {
        match &self.actions[..] {
            [Action::ChangeVariable(change)] => Some(change),
            _ => None,
        }
    }

    pub(crate) fn unconfirmed(self) -> Self {
        Self { confirmed_by: Confirmation::Nobody, source: None, ..self }
    }

    /// `report` is a path on GitHub, such as `ROCm/librocdxg/issues/22`.
    pub(crate) fn by_maintainer(self, report: &str) -> Self {
        Self { confirmed_by: Confirmation::Maintainer, source: Some(link(report)), ..self }
    }

    pub(crate) fn by_user(self, report: &str) -> Self {
        Self { source: Some(link(report)), ..self.by_unlinked_user() }
    }

    /// For a fix from a write-up that we cannot link.
    pub(crate) fn by_unlinked_user(self) -> Self {
        Self { confirmed_by: Confirmation::User, ..self }
    }

    /// How far it can be trusted, in a few words.
    pub fn standing(&self) -> &'static str {
        match (self.tested, self.confirmed_by) {
            (true, _) => "tested just now: it fixed the fault",
            (_, Confirmation::Maintainer) => "not tested here, but confirmed by a maintainer",
            (_, Confirmation::User) => "not tested here, but confirmed by a user",
            (_, Confirmation::Nobody) => "a suggestion, not tested here",
        }
    }
}

pub fn link(github_path: &str) -> String {
    format!("https://github.com/{github_path}")
}
