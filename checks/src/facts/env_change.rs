use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::FilePath;
use crate::text::shell;

/// A change to one environment variable. A trial makes it in a worker, and a fix prints it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct EnvChange {
    #[serde(deserialize_with = "variable_name")]
    variable: String,
    operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Set(String),
    /// Puts a path at the front of a list that colons separate.
    Prepend(FilePath),
    Unset,
}

/// The name goes into commands unquoted, and a saved report is outside text.
fn variable_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_valid.then_some(name).ok_or(de::Error::custom("expected the name of a variable"))
}

impl EnvChange {
    pub fn new(variable: &'static str, operation: Operation) -> Self {
        Self { variable: variable.into(), operation }
    }

    pub(crate) fn set(variable: &'static str, value: &str) -> Self {
        Self { variable: variable.into(), operation: Operation::Set(value.into()) }
    }

    pub(crate) fn prepend(variable: &'static str, path: FilePath) -> Self {
        Self { variable: variable.into(), operation: Operation::Prepend(path) }
    }

    pub(crate) fn unset(variable: &'static str) -> Self {
        Self { variable: variable.into(), operation: Operation::Unset }
    }

    /// The change that puts `path` at the front of the same variable.
    pub(crate) fn with_path(&self, path: FilePath) -> Self {
        Self { variable: self.variable.clone(), operation: Operation::Prepend(path) }
    }

    /// The change that gives the same variable `value`, or removes it.
    pub(crate) fn with_value(&self, value: Option<String>) -> Self {
        Self {
            variable: self.variable.clone(),
            operation: value.map_or(Operation::Unset, Operation::Set),
        }
    }

    /// What it makes of the variable's value.
    pub fn applied_to(&self, value: Option<String>) -> Option<String> {
        match (&self.operation, value) {
            (Operation::Set(new), _) => Some(new.clone()),
            (Operation::Prepend(path), Some(list)) => Some(format!("{path}:{list}")),
            (Operation::Prepend(path), None) => Some(path.to_string()),
            (Operation::Unset, _) => None,
        }
    }

    /// Whether a variable with this value is as the change would have it.
    pub fn holds_for(&self, value: Option<&str>) -> bool {
        match &self.operation {
            Operation::Set(wanted) => value == Some(wanted),
            Operation::Prepend(path) => {
                value.is_some_and(|list| list.split(':').any(|entry| entry == path.0))
            }
            Operation::Unset => value.is_none(),
        }
    }

    /// The same, among the variables of a report.
    pub fn holds_in(&self, environment: &BTreeMap<String, String>) -> bool {
        self.holds_for(environment.get(&self.variable).map(String::as_str))
    }

    /// Whether, made for some other faulty value, it leaves these variables as they are.
    pub fn yields_to(&self, environment: &BTreeMap<String, String>) -> bool {
        self.operation == Operation::Unset || self.holds_in(environment)
    }

    pub fn variable(&self) -> &str {
        &self.variable
    }

    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    /// The path that it puts at the front of `variable`, if it does.
    pub fn prepended_to(&self, variable: &str) -> Option<&FilePath> {
        match &self.operation {
            Operation::Prepend(path) if self.variable == variable => Some(path),
            _ => None,
        }
    }

    /// The change as a shell command.
    pub(crate) fn command(&self) -> String {
        let name = &self.variable;
        match &self.operation {
            Operation::Set(value) => format!("export {name}={}", shell::quote(value)),
            // An empty list entry would mean the working folder, so the colon is conditional.
            Operation::Prepend(path) => {
                format!("export {name}={}\"${{{name}:+:${name}}}\"", path.quoted())
            }
            Operation::Unset => format!("unset {name}"),
        }
    }
}
