//! Finding what decides a variable between the start of a command and its program.

use rocdxg_doctor_checks::facts::{Assignment, Precedence, Reader, Setter};
use rocdxg_doctor_checks::variables::is_a_list;

use super::lines::{Line, assignment, variables};
use super::readers::readers;
use super::script::{Role, Script};
use super::statement::{Shape, Value, in_python};
use super::{conda, dotenv, imports};
use crate::launch::Launch;
use crate::process::{Start, is_python};

/// What a program of the lineage runs.
enum Code<'a> {
    Shell(Script<'a>),
    Python(Vec<Line>),
}

/// `lineage` ends with the program, and `last` is what that had in the end. The variables that
/// `are_explained` have changed inside it for a reason that is known already.
pub fn assignments(lineage: &[&Start], last: &Launch, are_explained: &[&str]) -> Vec<Assignment> {
    let passed_on = lineage.iter().skip(1).map(|next| &next.launch).chain([last]);
    let steps: Vec<_> = lineage
        .iter()
        .zip(passed_on)
        .map(|(start, after)| (start, Code::of(start), after))
        .collect();
    let decide = |name| {
        let real = last.get(name).map(|value| value.to_string_lossy());
        // `env A=1 program` changes a variable on behalf of the script that has that line.
        let mut changed_by = None;
        for (index, (start, code, after)) in steps.iter().enumerate().rev() {
            let is_explained = index + 1 == steps.len() && are_explained.contains(&name);
            let changes_it =
                changed_by.is_none() && start.launch.get(name) != after.get(name) && !is_explained;
            changed_by = changed_by.or(changes_it.then_some(**start));
            let has_changed = changed_by.is_some();
            let precedence =
                if has_changed { Precedence::Final } else { Precedence::AlsoInherited };
            let mut found =
                code.assignments(name, real.as_deref(), has_changed, &lineage[index + 1..]);
            if found.is_empty() && (changes_it || !has_changed) {
                let in_conda = changes_it.then(|| conda::assignment(name, after)).flatten();
                found.extend(
                    in_conda.or_else(|| dotenv::assignment(name, start, after, changes_it)),
                );
            }
            if !found.is_empty() {
                return found
                    .into_iter()
                    .map(|assignment| Assignment { precedence, ..assignment })
                    .collect();
            }
            if has_changed && let Some(script) = &start.script {
                return vec![assignment(name, script, None, None)];
            }
        }
        Vec::from_iter(changed_by.and_then(|start| by_no_script(name, start)))
    };
    variables().flat_map(decide).collect()
}

/// The lines of the lineage's scripts that need one of the variables of `last`.
pub fn readers_in(lineage: &[&Start], last: &Launch) -> Vec<Reader> {
    let all = Vec::from_iter(lineage.iter().map(|start| Code::of(start)));
    let started = all.iter().flat_map(|code| match code {
        Code::Shell(script) => script.lines_of_those_it_starts(),
        Code::Python(_) => Vec::new(),
    });
    let started = Vec::from_iter(started);
    readers(
        &Vec::from_iter(all.iter().map(Code::lines).chain(started.iter().map(Vec::as_slice))),
        last,
    )
}

/// A program adds to a list of paths, and lets the caller's entries through. One that renames
/// itself wipes the record of its start, so that every variable seems to have changed.
fn by_no_script(name: &str, start: &Start) -> Option<Assignment> {
    let is_named = start.words.iter().any(|word| word.to_string_lossy().contains(name));
    let setter = match is_named {
        true => Setter::Arguments,
        false if is_a_list(name) || start.launch.variables.is_empty() => return None,
        false => Setter::Program,
    };
    Some(Assignment { setter, ..assignment(name, &start.executable, None, None) })
}

impl<'a> Code<'a> {
    fn of(start: &'a Start) -> Self {
        match &start.script {
            Some(script) if !is_python(&start.executable) => {
                Self::Shell(Script::read(script, start.executable.file_name(), &start.launch))
            }
            script => Self::Python(script.iter().flat_map(imports::lines).collect()),
        }
    }

    fn lines(&self) -> &[Line] {
        match self {
            Self::Shell(script) => &script.lines,
            Self::Python(lines) => lines,
        }
    }

    /// The lines that may have given the `real` value. `later` are the programs that it led to.
    fn assignments(
        &self,
        name: &str,
        real: Option<&str>,
        has_changed: bool,
        later: &[&Start],
    ) -> Vec<Assignment> {
        // In a script that was saved on Windows, a value ends in the line's carriage return.
        let has_a_return = real.is_some_and(|value| value.ends_with('\r'));
        let real = real.map(|value| value.trim_end_matches('\r'));
        // A line that adds to the caller's value lets an export through.
        let may_decide =
            |value: &Value| value.agrees_with(real) && (has_changed || *value != Value::Computed);
        let only_named = |line: &Line| assignment(name, &line.file, Some(line.number), None);
        let script = match self {
            Self::Shell(script) => script,
            Self::Python(lines) => {
                let value =
                    |line: &Line| line.text.contains(name).then(|| in_python(&line.text, name))?;
                // A line that is not indented has surely run.
                let decides = |(line, value): &(&Line, Value)| {
                    may_decide(value)
                        || line.text.starts_with("os.environ[")
                            && value.agrees_with(real)
                            && !is_a_list(name)
                };
                let found =
                    lines.iter().filter_map(|line| Some((line, value(line)?))).filter(decides);
                let found = likeliest(found.collect(), |(_, value)| value);
                return found.into_iter().map(|(line, _)| only_named(line)).collect();
            }
        };
        let mut found = script.statements(name, may_decide);
        found.retain(|statement| !statement.is_for_another_command(later));
        match &likeliest(found, |statement| &statement.setting.value)[..] {
            // Such a value may come from an option, which a change would disable.
            [one] if one.setting.value != Value::Computed || is_a_list(name) => {
                let has_run = one.role == Role::Unconditional
                    || matches!(one.setting.shape, Shape::Prefix { .. });
                vec![script.assignment(name, one, (has_changed || has_run) && !has_a_return)]
            }
            others => others.iter().map(|statement| only_named(statement.line)).collect(),
        }
    }
}

/// Every one that gives the value outright, since any of them may have run, or else the last that
/// works one out.
fn likeliest<T>(all: Vec<T>, value: impl Fn(&T) -> &Value) -> Vec<T> {
    let (mut computed, outright): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|item| matches!(value(item), Value::Computed | Value::Default));
    if outright.is_empty() { Vec::from_iter(computed.pop()) } else { outright }
}

#[cfg(test)]
mod tests;
