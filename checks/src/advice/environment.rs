//! A set of changes of environment, written for each place that a program can start from.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{EnvChange, Operation, bind};
use crate::text::shell;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TestedFixes {
    /// For a shell. They last until it is closed; `rocdxg-doctor fix` makes them for good.
    pub commands: Vec<String>,
    /// Lines for the `[Service]` section of a systemd unit.
    pub systemd: Vec<String>,
    /// Flags for `docker run`. They set variables, and mount what `in_container` needs.
    pub container: Vec<String>,
    /// Commands to run in the container before the program, for what no flag can do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub in_container: Vec<String>,
    /// Commands that make the changes where the program that was diagnosed will see them, if a
    /// shell's exports alone would not: in its launcher, or in its unit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub for_program: Vec<String>,
    /// The lists that redaction took something out of, so that they do not work as they are.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub redacted: BTreeSet<Form>,
}

/// One of the lists of the tested fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Commands,
    Systemd,
    Container,
    ForProgram,
}

impl Form {
    pub(crate) const ALL: [Self; 4] =
        [Self::Commands, Self::Systemd, Self::Container, Self::ForProgram];
}

impl TestedFixes {
    pub(crate) fn of(changes: &BTreeSet<EnvChange>, for_program: Vec<String>) -> Self {
        let mut fixes = Self {
            commands: changes.iter().map(EnvChange::command).collect(),
            systemd: unit_lines(changes),
            container: container_flags(changes),
            in_container: container_commands(changes),
            for_program,
            redacted: BTreeSet::new(),
        };
        let is_redacted = |form: &Form| shell::is_redacted(fixes.lines_mut(*form));
        let redacted = Form::ALL.into_iter().filter(is_redacted).collect();
        Self { redacted, ..fixes }
    }

    pub(crate) fn lines_mut(&mut self, form: Form) -> &mut Vec<String> {
        match form {
            Form::Commands => &mut self.commands,
            Form::Systemd => &mut self.systemd,
            Form::Container => &mut self.container,
            Form::ForProgram => &mut self.for_program,
        }
    }
}

/// The value that each variable ends with, where it starts with none.
fn values(changes: &BTreeSet<EnvChange>) -> BTreeMap<&str, String> {
    let mut values = BTreeMap::new();
    for change in changes {
        let name = change.variable();
        values.extend(change.applied_to(values.get(name).cloned()).map(|value| (name, value)));
    }
    values
}

pub(super) fn unit_lines(changes: &BTreeSet<EnvChange>) -> Vec<String> {
    let set = values(changes).into_iter().map(|(name, value)| {
        // systemd expands no variable, and %h is root's home in a system unit.
        let value = shell::without_home(&value).replace('\\', r"\\").replace('"', "\\\"");
        format!("Environment=\"{name}={}\"", value.replace('%', "%%").replace('\n', r"\n"))
    });
    let unset = changes.iter().filter(|change| *change.operation() == Operation::Unset);
    set.chain(unset.map(|change| format!("UnsetEnvironment={}", change.variable()))).collect()
}

pub(super) fn drop_in_lines(change: EnvChange) -> Vec<String> {
    [vec!["[Service]".into()], unit_lines(&[change].into())].concat()
}

/// Where a container sees the path of the change at `index`. Its own name could hide the image's.
fn mount_point(index: usize) -> String {
    format!("/mnt/host-{}", index + 1)
}

pub(super) fn container_flags(changes: &BTreeSet<EnvChange>) -> Vec<String> {
    let flag = |(index, change): (usize, &EnvChange)| match change.operation() {
        Operation::Set(value) => Some(format!("-e {}={}", change.variable(), shell::quote(value))),
        Operation::Prepend(path) => {
            Some(format!("--mount {}", shell::quote(&bind([&path.0, &mount_point(index)]))))
        }
        Operation::Unset => None,
    };
    changes.iter().enumerate().filter_map(flag).collect()
}

/// `-e` can only replace a variable of the image's, not extend or remove it.
fn container_commands(changes: &BTreeSet<EnvChange>) -> Vec<String> {
    let command = |(index, change): (usize, &EnvChange)| match change.operation() {
        Operation::Set(_) => None,
        Operation::Prepend(_) => Some(change.with_path(mount_point(index).into()).command()),
        Operation::Unset => Some(change.command()),
    };
    changes.iter().enumerate().filter_map(command).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_a_unit_and_a_container_get_the_same_values() {
        let fixes = TestedFixes::of(
            &BTreeSet::from([
                EnvChange::set("A", "50% \"b\""),
                EnvChange::prepend("L", "/x".into()),
                EnvChange::prepend("L", "/y".into()),
                EnvChange::unset("U"),
            ]),
            Vec::new(),
        );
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
        assert_eq!(
            fixes.container,
            [
                r#"-e A='50% "b"'"#,
                "--mount 'type=bind,src=/x,dst=/mnt/host-2,ro'",
                "--mount 'type=bind,src=/y,dst=/mnt/host-3,ro'"
            ]
        );
        assert_eq!(
            fixes.in_container,
            [r#"export L=/mnt/host-2"${L:+:$L}""#, r#"export L=/mnt/host-3"${L:+:$L}""#, "unset U"]
        );
        assert!(fixes.redacted.is_empty());
    }

    #[test]
    fn only_a_shell_can_fill_the_home_folder_in() {
        let fixes =
            TestedFixes::of(&[EnvChange::prepend("L", "$HOME/x".into())].into(), Vec::new());
        assert_eq!(fixes.commands, [r#"export L="$HOME"/x"${L:+:$L}""#]);
        assert_eq!(fixes.systemd, [r#"Environment="L=/home/REDACTED/x""#]);
        assert_eq!(fixes.container, [r#"--mount 'type=bind,src='"$HOME"'/x,dst=/mnt/host-1,ro'"#]);
        assert_eq!(fixes.redacted, [Form::Systemd].into());
    }
}
