//! Which program a service's command would start, for a service that has no process to read.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use rocdxg_doctor_checks::facts::{Assignment, FilePath, Reader};

use crate::launch::Launch;
use crate::origin;
use crate::origin::script::{Role, Script};
use crate::origin::statement::{Shape, Value};
use crate::process::{is_a_shell, is_python};
use crate::systemd::expand_variables;

pub struct Started {
    pub executable: FilePath,
    pub script: Option<FilePath>,
    /// Those of its script.
    pub assignments: Vec<Assignment>,
    pub readers: Vec<Reader>,
}

/// Makes in `launch` the changes that `command` makes on the way. `app` stands for its program.
pub fn follow(command: &[String], app: Option<&Path>, launch: &mut Launch) -> Result<Started> {
    let words = expand_variables(command, launch);
    let words = after_env(&words, launch)?;
    let named = app.map(Path::to_owned).or_else(|| launch.find(words.first()?.as_ref()));
    let named = FilePath::from(named.ok_or_else(|| match words.first() {
        Some(program) => anyhow!("its ExecStart= names {program}, which does not exist"),
        None => anyhow!("it has no ExecStart= line; name its program with --app instead"),
    })?);
    let argument = words.iter().skip(1).map(|word| launch.resolve(word)).find(|own| own.is_file());
    let argument = argument.map(FilePath::from);
    let (executable, script) = match interpreter_of(&named, launch) {
        Some(python) if is_python(&python) => (python, Some(named)),
        Some(_) if !named.is_ollama() => (named.clone(), Some(named)),
        None if is_python(&named) => (named, argument),
        None if is_a_shell(&named) => match argument.filter(|_| !words[1].starts_with('-')) {
            Some(script) => (script.clone(), Some(script)),
            None => return Err(needs_to_run("a shell command")),
        },
        _ => (named, None),
    };
    let is_a_script = script.as_ref() == Some(&executable);
    let (assignments, readers) =
        if is_a_script { apply_script(&executable, launch)? } else { Default::default() };
    Ok(Started { executable, script, assignments, readers })
}

fn needs_to_run(what: &str) -> anyhow::Error {
    anyhow!(
        "it uses {what}, and the doctor cannot tell what that starts without running it. Start \
         the service and try again, or give the command to rocdxg-doctor run --"
    )
}

/// The words after any `env` and its settings, which are made in `launch`.
fn after_env<'a>(words: &'a [String], launch: &mut Launch) -> Result<&'a [String]> {
    let Some((_, mut rest)) =
        words.split_first().filter(|(first, _)| Path::new(first).ends_with("env"))
    else {
        return Ok(words);
    };
    while let Some((word, others)) = rest.split_first() {
        let joined = word.strip_prefix("--unset=").or(word.strip_prefix("-u"));
        rest = match (&**word, others, joined, word.split_once('=')) {
            ("-u" | "--unset", [name, others @ ..], ..) => {
                launch.unset(name);
                others
            }
            (_, _, Some(name), _) => {
                launch.unset(name);
                others
            }
            ("-" | "-i" | "--ignore-environment", ..) => {
                // That is where the C library looks without a PATH.
                launch.variables.clear();
                launch.set("PATH", "/bin:/usr/bin");
                others
            }
            ("--", ..) => others,
            _ if word.starts_with('-') => return Err(needs_to_run(&format!("env {word}"))),
            (.., Some((name, value))) => {
                launch.set(name, value);
                others
            }
            _ => break,
        };
    }
    Ok(rest)
}

/// What the first line of a script names.
fn interpreter_of(file: &FilePath, launch: &Launch) -> Option<FilePath> {
    let first = origin::read_lines(file).into_iter().next()?.text;
    let mut words = first.strip_prefix("#!")?.split_whitespace();
    let program = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    Some(launch.find(program.as_ref()).unwrap_or(program.into()).into())
}

/// Makes the changes that a script is sure to make. If it may make another, only running it would
/// tell.
fn apply_script(file: &FilePath, launch: &mut Launch) -> Result<(Vec<Assignment>, Vec<Reader>)> {
    let (shell, before) = (interpreter_of(file, launch).filter(is_a_shell), launch.clone());
    let script = Script::read(file, shell.as_ref().map_or("bash", FilePath::file_name), &before);
    let mut assignments = Vec::new();
    for name in origin::variables() {
        let statements = script.statements(name, |_| true);
        for statement in &statements {
            let (line, shape) = (statement.line, &statement.setting.shape);
            let is_plain =
                [name, "export ", "unset ", "exec "].iter().any(|own| line.text.starts_with(own));
            let is_for_all = !matches!(shape, Shape::Prefix { .. }) || script.ends_with(statement);
            let is_sure = is_plain && is_for_all && statement.role == Role::Unconditional;
            match &statement.setting.value {
                Value::Literal(value) if is_sure => launch.set(name, value),
                Value::Removed if is_sure => launch.unset(name),
                _ => bail!(
                    "the doctor cannot tell what line {} of {} does to {name} without running that \
                     script. Run: rocdxg-doctor run -- {}",
                    line.number,
                    line.file,
                    file.quoted()
                ),
            }
        }
        assignments.extend(statements.last().map(|last| script.assignment(name, last, true)));
    }
    Ok((assignments, origin::readers(&[&script.lines], launch)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn env_sets_and_removes_variables_and_an_option_that_hides_the_command_is_refused() {
        let after = |command: &str| {
            let mut launch = Launch::default();
            ["A", "B", "C"].into_iter().for_each(|name| launch.set(name, "0"));
            let words = Vec::from_iter(command.split(' ').map(String::from));
            let rest = after_env(&words, &mut launch).ok()?.join(" ");
            Some(format!("{:?} {rest}", launch.variables))
        };
        assert_eq!(after("/bin/env -u A --unset=B C=1 app D=1").unwrap(), r#"{"C": "1"} app D=1"#);
        assert_eq!(after("env -uA -uB -- app -u C").unwrap(), r#"{"C": "0"} app -u C"#);
        assert_eq!(after("env -S app"), None);
    }
}
