//! Which program a service's command would start, for a service that has no process to read.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use rocdxg_doctor_checks::facts::{Assignment, FilePath, Reader, Setter};
use rocdxg_doctor_checks::text::shell::quote;

use crate::launch::Launch;
use crate::origin::script::{Role, Script};
use crate::origin::statement::{Shape, Value};
use crate::origin::{self, MARK};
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
    let argument =
        words.iter().skip(1).map(|word| launch.resolve(word)).find(|path| path.is_file());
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

/// The shell script that `command` runs, with its interpreter.
pub fn launcher(command: &[String], launch: &Launch) -> Option<(FilePath, FilePath)> {
    let first = FilePath::from(launch.find(command.first()?.as_ref())?);
    match is_a_shell(&first) {
        true => Some((
            Some(launch.resolve(command.get(1)?)).filter(|path| path.is_file())?.into(),
            first,
        )),
        false => interpreter_of(&first, launch).filter(is_a_shell).map(|shell| (first, shell)),
    }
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

/// The variables that a leading `env` decides, whatever value it is given for them.
pub fn assignments_of_env(command: &[String]) -> Vec<Assignment> {
    const GIVEN: &str = "\0";
    let mut launch = Launch::default();
    origin::variables().for_each(|name| launch.set(name, GIVEN));
    // An option that is not understood is for `follow` to report.
    let _ = after_env(command, &mut launch);
    let decided =
        origin::variables().filter(|name| launch.get(name).is_none_or(|value| value != GIVEN));
    let place = |name| origin::assignment(name, &"env".into(), None, None);
    decided.map(|name| Assignment { setter: Setter::Arguments, ..place(name) }).collect()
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
            let is_plain = [name, "export ", "unset ", "exec "]
                .iter()
                .any(|prefix| line.text.starts_with(prefix));
            let is_for_all = !matches!(shape, Shape::Prefix { .. }) || script.ends_with(statement);
            let is_sure = is_plain && is_for_all && statement.role == Role::Unconditional;
            let is_ours = line.text.ends_with(MARK) && statement.role == Role::Unconditional;
            let now = launch.get(name).map(|value| value.to_string_lossy().into_owned());
            // A line of ours that has a test leaves any value but the faulty one alone.
            let has_a_test = is_ours && !is_plain;
            let is_faulty = |value: &String| {
                [format!("!= {} ]", quote(value)), format!("|{})", quote(value))]
                    .iter()
                    .any(|test| line.text.contains(test))
            };
            let is_spared = has_a_test && now.as_ref().is_some_and(|value| !is_faulty(value));
            let (is_sure, default) = (is_sure || is_ours, default_in(&line.text, name));
            match &statement.setting.value {
                Value::Literal(_) | Value::Removed if is_spared => {}
                Value::Default if is_sure && now.is_some_and(|value| !value.is_empty()) => {}
                Value::Default if is_sure && default.is_some() => {
                    launch.set(name, default.unwrap_or_default())
                }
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

/// The 1 of `${NAME:-1}`.
fn default_in<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (value, _) = line.split_once(&format!("${{{name}:-"))?.1.split_once('}')?;
    (!value.contains(['$', '`', '"', '\'', '~', '\\'])).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_and_a_line_of_ours_give_what_the_real_shell_gives() {
        const NAME: &str = "HSA_ENABLE_SDMA";
        for script in [
            "export V=${V:-1}",
            "[ \"${V-}\" != 1 ] || unset V  # rocdxg-doctor fix",
            "case \"${V-}\" in ''|1) export V=0 ;; esac  # rocdxg-doctor fix",
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, format!("{}\nprintenv {NAME}", script.replace('V', NAME)))
                .unwrap();
            for value in [None, Some("1"), Some("2")] {
                let (mut launch, mut shell) =
                    (Launch::default(), std::process::Command::new("/bin/sh"));
                value.iter().for_each(|value| launch.set(NAME, value));
                launch.configure(shell.arg(file.path()));
                apply_script(&file.path().into(), &mut launch).unwrap();
                let real = String::from_utf8(shell.output().unwrap().stdout).unwrap();
                assert_eq!(
                    launch.get(NAME).and_then(|value| value.to_str()),
                    real.lines().next(),
                    "{script}"
                );
            }
        }
    }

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
