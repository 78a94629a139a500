//! Making a change of environment where the user's program will see it: in the line of its
//! launcher or unit that decides the variable, or else in a drop-in.

use std::collections::BTreeSet;

use super::environment::unit_lines;
use super::{Action, Fix, common};
use crate::facts::{
    Assignment, EnvChange, Facts, Operation, Precedence, Program, Reader, Setter, Syntax, Unit,
};
use crate::text::shell::quote;

/// How a change of environment can be made.
enum WayToChange<'a> {
    Actions(Vec<Action>),
    /// The user must find the setting in this place.
    ByHand(&'a Assignment),
    /// The user must first change this line, which needs the variable.
    Needed(&'a Reader),
}

/// Where the variable that `change` replaces comes from, as evidence.
pub(crate) fn origin(change: &EnvChange, facts: &Facts) -> Option<String> {
    let name = change.variable();
    if let Some(own) = facts.program.as_ref().and_then(|program| program.assignment(name)) {
        let place = own.place();
        return Some(match own.precedence {
            Precedence::AlsoInherited => {
                format!("{name} has the same value in your shell and in {place}")
            }
            _ => format!(
                "{name} gets its value from {place}, so an export in your shell would not help"
            ),
        });
    }
    Some(match &facts.inherited.iter().find(|variable| variable.variable == name)?.origin {
        Some(origin) => format!("{name} gets its value from {}", origin.place()),
        None => format!("The doctor could not find where {name} is set"),
    })
}

/// `fix`, as it must be made for the program, if a command in the shell is not enough.
pub(crate) fn for_program(fix: &Fix, facts: &Facts) -> Option<Fix> {
    let change = fix.change()?;
    let assignment =
        facts.program.as_ref().and_then(|program| program.assignment(change.variable()));
    let proof = if fix.tested { ", which fixed the fault in a test" } else { "" };
    let (place, actions) = match way(&[change], facts) {
        WayToChange::Actions(actions) => {
            let actions =
                Vec::from_iter(in_the_shells_conda(change, facts).into_iter().chain(actions));
            let place = match (&actions[0], assignment) {
                (Action::EditLine { .. }, Some(assignment)) => {
                    format!(", by editing {}", assignment.place())
                }
                (Action::WriteFile { .. }, _) => {
                    ", in a systemd drop-in file for the service".into()
                }
                (Action::Manual { .. }, _) => ", in the conda environment".into(),
                _ => return None,
            };
            (place, actions)
        }
        WayToChange::ByHand(assignment) => {
            let search = search(assignment);
            let rest = match (&assignment.overruled_below, &search) {
                (Some(_), _) => {
                    ", or let rocdxg-doctor fix make it. This command shows where it is used"
                }
                (_, Some(_)) => {
                    " or in the option that sets the variable. This command shows where it is used"
                }
                _ => "",
            };
            (
                format!("{proof}. Make the change by hand, in {}{rest}", assignment.place()),
                Vec::from_iter(search),
            )
        }
        WayToChange::Needed(Reader { at, .. }) => {
            let place = assignment
                .map_or(String::new(), |assignment| format!(", in {}", assignment.place()));
            let rest = format!("Also change {at}, which needs the variable to be set");
            (format!("{proof}. Make the change by hand{place}. {rest}"), Vec::new())
        }
    };
    let bare = Fix {
        summary: format!("{}{place}", fix.summary),
        actions: Vec::new(),
        commands: Vec::new(),
        tested: fix.tested && can_be_pasted(change, facts),
        ..fix.clone()
    };
    Some(actions.into_iter().chain(restart(facts)).fold(bare, Fix::then))
}

/// Whether a command can make `change` for the program. If not, the user must find the place.
pub(crate) fn can_be_pasted(change: &EnvChange, facts: &Facts) -> bool {
    matches!(way(&[change], facts), WayToChange::Actions(_))
}

/// The commands that make the fixes `others`, and then all of `changes`. There are none where a
/// shell's exports are enough.
pub(crate) fn commands(
    others: &[&Fix],
    changes: &BTreeSet<EnvChange>,
    facts: &Facts,
) -> Vec<String> {
    let restart = restart(facts);
    let others = others
        .iter()
        .flat_map(|fix| &fix.actions)
        .filter(|action| Some(*action) != restart.as_ref());
    let in_conda = changes.iter().filter_map(|change| in_the_shells_conda(change, facts));
    let actions = Vec::from_iter(others.cloned().chain(in_conda).chain(placed(changes, facts)));
    if actions.iter().all(|action| matches!(action, Action::ChangeVariable(_))) {
        return Vec::new();
    }
    let mut commands = Vec::new();
    for command in actions.iter().chain(&restart).flat_map(Action::commands) {
        // Drop-ins share their folder.
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands
}

/// The actions that make `changes` where the program will see them, for those that have any.
fn placed(changes: &BTreeSet<EnvChange>, facts: &Facts) -> Vec<Action> {
    for_each_variable(changes, |changes| match way(changes, facts) {
        WayToChange::Actions(actions) => actions,
        WayToChange::ByHand(_) | WayToChange::Needed(_) => Vec::new(),
    })
}

/// The same for `rocdxg-doctor fix`, which has more means than a command to paste. So a change
/// that no such command makes is left to it as it is.
pub(crate) fn placed_or_left(changes: &BTreeSet<EnvChange>, facts: &Facts) -> Vec<Action> {
    for_each_variable(changes, |changes| match way(changes, facts) {
        WayToChange::Actions(actions) if !matches!(actions[0], Action::Manual { .. }) => actions,
        _ => as_they_are(changes),
    })
}

fn for_each_variable(
    changes: &BTreeSet<EnvChange>,
    actions: impl Fn(&[&EnvChange]) -> Vec<Action>,
) -> Vec<Action> {
    let changes = Vec::from_iter(changes);
    changes.chunk_by(|one, other| one.variable() == other.variable()).flat_map(actions).collect()
}

fn as_they_are(changes: &[&EnvChange]) -> Vec<Action> {
    changes.iter().map(|change| Action::ChangeVariable((*change).clone())).collect()
}

/// `changes` are all of one variable.
fn way<'a>(changes: &[&EnvChange], facts: &'a Facts) -> WayToChange<'a> {
    let (name, program) = (changes[0].variable(), facts.program.as_ref());
    let current = facts.environment.get(name).filter(|value| !value.is_empty());
    let whole = changes[0].with_value(value_after(changes, current));
    let where_it_starts = || match program.and_then(Program::unit) {
        Some(unit) => vec![drop_in(unit, whole.clone())],
        None => as_they_are(changes),
    };
    if let Some(reader) = program.and_then(|program| program.reader(&whole)) {
        return WayToChange::Needed(reader);
    }
    let all = program.iter().flat_map(|program| &program.assignments);
    let mut lines = all.filter(|assignment| assignment.variable == name);
    let Some(first) = lines.next() else { return WayToChange::Actions(where_it_starts()) };
    // Of several lines, we do not know which is the source.
    let edit = edit(first, changes, &whole, current.is_some()).filter(|_| lines.next().is_none());
    WayToChange::Actions(match (edit, first.precedence) {
        (Some(edit), Precedence::AlsoInherited) => [vec![edit], where_it_starts()].concat(),
        (Some(edit), _) => vec![edit],
        (None, Precedence::BelowRemoval) if *whole.operation() == Operation::Unset => {
            where_it_starts()
        }
        (None, Precedence::BelowDropIns) => where_it_starts(),
        (None, _) => return WayToChange::ByHand(first),
    })
}

/// The command that shows where a script or what is beside it mentions the variable.
fn search(assignment: &Assignment) -> Option<Action> {
    let (name, folder) = (quote(&assignment.variable), assignment.file.parent().quoted());
    let command = format!("grep -rnIw --exclude-dir='*venv' {name} {folder}");
    (assignment.setter == Setter::File).then_some(Action::Manual { command })
}

/// conda would otherwise bring the variable back when the environment is next activated.
fn in_the_shells_conda(change: &EnvChange, facts: &Facts) -> Option<Action> {
    let inherited =
        facts.inherited.iter().find(|variable| variable.variable == change.variable())?;
    in_conda(inherited.origin.as_ref()?, change)
}

fn in_conda(assignment: &Assignment, change: &EnvChange) -> Option<Action> {
    let (name, prefix) = (change.variable(), assignment.file.quoted());
    let order = match change.operation() {
        Operation::Set(value) => format!("set {name}={}", quote(value)),
        Operation::Unset => format!("unset {name}"),
        Operation::Prepend(_) => return None,
    };
    let command = format!("conda env config vars {order} -p {prefix}");
    (assignment.setter == Setter::Conda).then_some(Action::Manual { command })
}

fn value_after(changes: &[&EnvChange], current: Option<&String>) -> Option<String> {
    changes.iter().fold(current.cloned(), |value, change| change.applied_to(value))
}

/// `whole` sets or removes the variable, to the same effect as `changes`.
fn edit(
    assignment: &Assignment,
    changes: &[&EnvChange],
    whole: &EnvChange,
    has_a_value: bool,
) -> Option<Action> {
    if assignment.setter == Setter::Conda {
        return in_conda(assignment, whole);
    }
    let ((syntax, text), name) = (assignment.text.as_ref()?, whole.variable());
    let only_extends =
        changes.iter().all(|change| matches!(change.operation(), Operation::Prepend(_)));
    let (from, to) = match (syntax, whole.operation()) {
        // The rest of the list may be worked out each time that the script runs.
        (Syntax::ShellCommand | Syntax::ShellWord, _) if only_extends && has_a_value => {
            (format!("{name}="), format!("{name}={}:", quote(&value_after(changes, None)?)))
        }
        (Syntax::ShellCommand, _) => (text.clone(), whole.command()),
        (Syntax::ShellWord | Syntax::EnvironmentFile, Operation::Set(value)) => {
            let start = if text.starts_with("export ") { "export " } else { "" };
            (text.trim_end().into(), format!("{start}{name}={}", quote(value)))
        }
        (Syntax::ShellWord, _) => (text.clone(), String::new()),
        (Syntax::EnvironmentFile, _) => (text.clone(), format!("# {text}")),
        (Syntax::Python, _) => return None,
        (Syntax::Unit, _) => (text.clone(), unit_lines(&[whole.clone()].into()).concat()),
    };
    let Assignment { file, line, needs_root, .. } = assignment.clone();
    Some(Action::EditLine { path: file, line: line?, from, to, needs_root })
}

fn drop_in(unit: &Unit, change: EnvChange) -> Action {
    common::drop_in(&unit.drop_in_folder, change, !unit.is_of_user)
}

fn restart(facts: &Facts) -> Option<Action> {
    let unit = facts.program.as_ref()?.unit()?;
    Some(Action::Manual { command: unit.restart_command() })
}

#[cfg(test)]
mod tests;
