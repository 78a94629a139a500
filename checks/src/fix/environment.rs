//! A set of changes of environment, written for each place that a program can start from.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{EnvChange, Operation};
use crate::shell;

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
    pub(crate) fn of(changes: &BTreeSet<EnvChange>) -> Self {
        Self {
            commands: changes.iter().map(EnvChange::command).collect(),
            systemd: unit_lines(changes),
            container: container_flags(changes),
        }
    }
}

/// The value that each variable ends with, where it starts with none.
fn values(changes: &BTreeSet<EnvChange>) -> BTreeMap<&str, String> {
    let mut values = BTreeMap::new();
    for change in changes {
        let value = match (change.operation(), values.get(change.variable())) {
            (Operation::Set(value), _) => value.clone(),
            (Operation::Prepend(path), Some(list)) => format!("{path}:{list}"),
            (Operation::Prepend(path), None) => path.to_string(),
            (Operation::Unset, _) => continue,
        };
        values.insert(change.variable(), value);
    }
    values
}

pub(super) fn unit_lines(changes: &BTreeSet<EnvChange>) -> Vec<String> {
    let set = values(changes).into_iter().map(|(name, value)| {
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
        format!("Environment=\"{name}={}\"", value.replace(shell::HOME, "%h"))
    });
    let unset = changes.iter().filter(|change| *change.operation() == Operation::Unset);
    set.chain(unset.map(|change| format!("UnsetEnvironment={}", change.variable()))).collect()
}

pub(super) fn container_flags(changes: &BTreeSet<EnvChange>) -> Vec<String> {
    let flag = |(name, value): (&str, String)| format!("-e {name}={}", shell::quote(&value));
    values(changes).into_iter().map(flag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_a_unit_and_a_container_get_the_same_values() {
        let fixes = TestedFixes::of(&BTreeSet::from([
            EnvChange::set("A", "50% \"b\""),
            EnvChange::prepend("L", "/x".into()),
            EnvChange::prepend("L", "/y".into()),
            EnvChange::unset("U"),
        ]));
        assert_eq!(
            fixes.commands,
            [
                r#"export A='50% "b"'"#,
                r#"export L=/x"${L:+:$L}""#,
                r#"export L=/y"${L:+:$L}""#,
                "unset U"
            ]
        );
        assert_eq!(
            fixes.systemd,
            [r#"Environment="A=50%% \"b\"""#, r#"Environment="L=/y:/x""#, "UnsetEnvironment=U"]
        );
        assert_eq!(fixes.container, [r#"-e A='50% "b"'"#, "-e L=/y:/x"]);
    }
}
