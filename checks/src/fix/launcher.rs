//! Making a change of environment where the user's program will see it: in the line of its
//! launcher or unit that decides the variable, or else in a drop-in.

use std::collections::BTreeSet;

use super::environment::{drop_in_lines, unit_lines};
use super::{Action, Fix};
use crate::facts::{
    Assignment, EnvChange, Facts, Operation, Precedence, Program, Source, Syntax, Unit,
};
use crate::shell::quote;

/// `fix`, as it must be made for the program. With it comes the reason, as evidence.
pub(crate) fn for_program(fix: &Fix, facts: &Facts) -> Option<(Fix, Option<String>)> {
    let (program, change) = (facts.program.as_ref()?, fix.change()?);
    let (name, assignment) = (change.variable(), program.assignment(change.variable()));
    let actions = actions(&[change], program, facts);
    let place = match (&actions[0], assignment) {
        (Action::EditLine { .. }, Some(own)) => format!(", by editing {}", own.place()),
        (Action::WriteFile { .. }, _) => ", in a systemd drop-in file for the service".into(),
        (_, Some(own)) => format!(
            "{}. Make the change by hand, in {} or in the option that sets the variable. This \
             command shows where it is used",
            if fix.tested { ", which fixed the fault in a test" } else { "" },
            own.place()
        ),
        (_, None) => return None,
    };
    let bare = Fix {
        summary: format!("{}{place}", fix.summary),
        actions: Vec::new(),
        commands: Vec::new(),
        tested: fix.tested && can_be_pasted(change, facts),
        ..fix.clone()
    };
    let reason = assignment.map(|own| match own.precedence {
        Precedence::AlsoInherited => {
            format!("{name} has the same value in your shell and in {}", own.place())
        }
        _ => format!(
            "{name} gets its value from {}, so an export in your shell would not help",
            own.place()
        ),
    });
    Some((actions.into_iter().chain(restart(program)).fold(bare, Fix::then), reason))
}

/// Whether a command can make `change` for the program. If not, the user must find the place.
pub(crate) fn can_be_pasted(change: &EnvChange, facts: &Facts) -> bool {
    let mut actions = facts.program.iter().flat_map(|program| actions(&[change], program, facts));
    !actions.any(|action| matches!(action, Action::Manual { .. }))
}

/// The commands that make all of `changes`. There are none where a shell's exports are enough.
pub(crate) fn commands(changes: &BTreeSet<EnvChange>, facts: &Facts) -> Vec<String> {
    let Some(program) = &facts.program else { return Vec::new() };
    let actions = placed(changes, facts);
    if actions.iter().all(|action| matches!(action, Action::ChangeVariable(_))) {
        return Vec::new();
    }
    let mut commands = Vec::new();
    for command in actions.iter().chain(&restart(program)).flat_map(Action::commands) {
        // Drop-ins share their folder.
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands
}

/// The actions that make all of `changes` where the program will see them.
pub(crate) fn placed(changes: &BTreeSet<EnvChange>, facts: &Facts) -> Vec<Action> {
    let Some(program) = &facts.program else {
        return changes.iter().cloned().map(Action::ChangeVariable).collect();
    };
    let changes = Vec::from_iter(changes);
    let by_variable = changes.chunk_by(|one, other| one.variable() == other.variable());
    by_variable.flat_map(|own| actions(own, program, facts)).collect()
}

/// `changes` are all of one variable. There is always an action.
fn actions(changes: &[&EnvChange], program: &Program, facts: &Facts) -> Vec<Action> {
    let name = changes[0].variable();
    let current = facts.environment.get(name).filter(|value| !value.is_empty());
    let whole = changes[0].with_value(value_after(changes, current));
    let where_it_starts = || match &program.source {
        Source::Unit(unit) => vec![drop_in(unit, whole.clone())],
        _ => changes.iter().map(|change| Action::ChangeVariable((*change).clone())).collect(),
    };
    let Some(first) = program.assignment(name) else { return where_it_starts() };
    let lines = program.assignments.iter().filter(|own| own.variable == name);
    let edits: Option<Vec<_>> =
        lines.map(|own| edit(own, changes, &whole, current.is_some())).collect();
    match (edits, first.precedence) {
        (Some(edits), Precedence::AlsoInherited) => [edits, where_it_starts()].concat(),
        (Some(edits), _) => edits,
        (None, Precedence::BelowDropIns) => where_it_starts(),
        (None, _) => {
            let folder = first.file.parent().quoted();
            let command = format!("grep -rnIw --exclude-dir='*venv' {name} {folder}");
            vec![Action::Manual { command }]
        }
    }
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
    let ((syntax, text), name) = (assignment.text.as_ref()?, whole.variable());
    let only_extends = changes.iter().all(|own| matches!(own.operation(), Operation::Prepend(_)));
    let literal = |value| serde_json::Value::from(value).to_string();
    let (from, to) = match (syntax, whole.operation()) {
        // The rest of the list may be worked out each time that the script runs.
        (Syntax::ShellCommand | Syntax::ShellWord, _) if only_extends && has_a_value => {
            (format!("{name}="), format!("{name}={}:", quote(&value_after(changes, None)?)))
        }
        (Syntax::ShellCommand, _) => (text.clone(), whole.command()),
        (Syntax::ShellWord | Syntax::EnvironmentFile, Operation::Set(value)) => {
            (text.clone(), format!("{name}={}", quote(value)))
        }
        (Syntax::ShellWord, _) => (text.clone(), String::new()),
        (Syntax::EnvironmentFile, _) => (text.clone(), format!("# {text}")),
        (Syntax::Python, Operation::Set(value)) => {
            (text.clone(), format!("os.environ[\"{name}\"] = {}", literal(&**value)))
        }
        (Syntax::Python, _) => (text.clone(), format!("os.environ.pop(\"{name}\", None)")),
        (Syntax::Unit, _) => (text.clone(), unit_lines(&[whole.clone()].into()).concat()),
    };
    let Assignment { file, line, needs_root, .. } = assignment.clone();
    Some(Action::EditLine { path: file, line: line?, from, to, needs_root })
}

/// Its name sorts after `override.conf`, which is where `systemctl edit` writes.
fn drop_in(unit: &Unit, change: EnvChange) -> Action {
    let name = change.variable().to_lowercase().replace('_', "-");
    Action::WriteFile {
        path: unit.drop_in_folder.join(&format!("zz-{name}.conf")),
        lines: drop_in_lines(change),
        needs_root: !unit.is_of_user,
    }
}

fn restart(program: &Program) -> Option<Action> {
    program.unit().map(|unit| Action::Manual { command: unit.restart_command() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::Machine;

    fn launched(variable: &str, text: Option<(Syntax, &str)>) -> Facts {
        let mut facts = Machine::healthy().watching(End::Exited(1), "").facts;
        facts.environment.insert(variable.into(), "/old".into());
        facts.program.as_mut().unwrap().assignments.push(Assignment {
            variable: variable.into(),
            file: "/app/start".into(),
            line: text.map(|_| 3),
            text: text.map(|(syntax, text)| (syntax, text.into())),
            needs_root: false,
            precedence: Precedence::Final,
        });
        facts
    }

    #[test]
    fn each_kind_of_line_is_edited_in_its_own_language() {
        let changes = [
            EnvChange::set("V", "a b"),
            EnvChange::unset("V"),
            EnvChange::prepend("V", "/x".into()),
        ];
        for (syntax, text, expected) in [
            (Syntax::ShellCommand, "export V=$W", ["export V='a b'", "unset V", "export V=/x:$W"]),
            (Syntax::ShellWord, "V=/old", ["V='a b'", "", "V=/x:/old"]),
            (Syntax::EnvironmentFile, "V=/old", ["V='a b'", "# V=/old", "V=/x:/old"]),
            (
                Syntax::Python,
                "os.putenv('V', '/old')",
                [
                    r#"os.environ["V"] = "a b""#,
                    r#"os.environ.pop("V", None)"#,
                    r#"os.environ["V"] = "/x:/old""#,
                ],
            ),
            (
                Syntax::Unit,
                "Environment=V=/old",
                [r#"Environment="V=a b""#, "UnsetEnvironment=V", r#"Environment="V=/x:/old""#],
            ),
        ] {
            let facts = launched("V", Some((syntax, text)));
            let edited = changes.each_ref().map(|change| {
                match actions(&[change], facts.program.as_ref().unwrap(), &facts).remove(0) {
                    Action::EditLine { from, to, line: 3, .. } => text.replacen(&from, &to, 1),
                    other => panic!("{other:?}"),
                }
            });
            assert_eq!(edited, expected);
        }
    }

    #[test]
    fn an_export_is_offered_only_for_a_variable_that_the_launcher_leaves_alone() {
        let (own, other) = (EnvChange::unset("V"), EnvChange::set("W", "1"));
        let facts = launched("V", Some((Syntax::ShellCommand, "V=1")));
        assert!(commands(&[other.clone()].into(), &facts).is_empty());
        assert_eq!(for_program(&Fix::for_change(other.clone()), &facts), None);
        let both = commands(&[own.clone(), other].into(), &facts);
        assert!(
            matches!(&both[..], [edit, export] if edit.starts_with("sed ") && export == "export W=1")
        );
    }

    #[test]
    fn a_cure_whose_place_was_not_found_is_not_offered_for_pasting() {
        let mut facts = Machine::recorded("gpu-hidden").facts;
        facts.program = launched("ROCR_VISIBLE_DEVICES", None).program;
        let report = crate::judge(facts);
        let fix = &report.findings[0].fixes[0];
        assert!(
            report.tested_fixes.is_none() && !fix.tested && fix.summary.contains("fixed the fault")
        );
        assert_eq!(fix.commands, ["grep -rnIw --exclude-dir='*venv' ROCR_VISIBLE_DEVICES /app"]);
    }

    #[test]
    fn a_service_gets_the_whole_value_in_one_drop_in_and_is_restarted_once() {
        let mut facts = launched("V", None);
        let program = facts.program.as_mut().unwrap();
        let (name, drop_in_folder) = ("a.service".into(), "/d".into());
        program.source = Source::Unit(Unit { name, is_of_user: false, drop_in_folder, pid: None });
        program.assignments.clear();
        let changes = ["/x", "/y"].map(|path| EnvChange::prepend("V", path.into()));
        assert_eq!(
            commands(&changes.into(), &facts),
            [
                "sudo mkdir -p /d",
                r#"printf '%s\n' '[Service]' 'Environment="V=/y:/x:/old"' | sudo tee /d/zz-v.conf"#,
                "sudo systemctl daemon-reload && sudo systemctl restart a.service"
            ]
        );
    }
}
