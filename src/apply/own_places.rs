//! The places that one program has to itself, where a fix reaches it and no other.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{ConsumerKind, Facts, FilePath, Program, Source};

use super::scope::Scope;
use crate::launch::Launch;
use crate::origin::dotenv;
use crate::process::{Start, is_a_shell, is_python};
use crate::python::{Prefix, Startup};

#[derive(Default)]
pub struct OwnPlaces<'a> {
    pub launcher: Option<Launcher<'a>>,
    pub python: Option<PythonPlace>,
    /// The active conda environment, if the program is installed in it, its command activates it,
    /// or the fault comes from it.
    pub conda: Option<Prefix>,
    /// A file of variables that its command names.
    pub environment_file: Option<PathBuf>,
    /// Each shell script that led to it, with its interpreter.
    scripts: Vec<(PathBuf, PathBuf)>,
    /// Its script, or else its executable.
    program: Option<PathBuf>,
}

pub struct Launcher<'a> {
    pub file: PathBuf,
    /// Its own start, and those that follow up to the program's.
    pub lineage: Vec<&'a Start>,
}

#[derive(Clone, PartialEq)]
pub struct PythonPlace {
    pub environment: Prefix,
    pub interpreter: PathBuf,
    pub file: PathBuf,
}

impl PythonPlace {
    /// `None` for a Python that many programs share.
    pub fn of(interpreter: &Path) -> Option<Self> {
        let environment = Prefix::of_program(interpreter).filter(|prefix| !prefix.is_shared())?;
        let file = Startup::file_of(&environment)?;
        Some(Self { file, environment, interpreter: interpreter.into() })
    }
}

fn real(file: &FilePath) -> Option<PathBuf> {
    file.as_path().canonicalize().ok()
}

impl<'a> OwnPlaces<'a> {
    /// `start` is that of its process, if one was seen.
    pub fn of(facts: &Facts, start: Option<&'a Start>, shell: &Launch) -> Self {
        let program = facts.program.as_ref();
        if program.is_some_and(|program| program.unit().is_some()) {
            return Self::default();
        }
        let target =
            facts.targets().into_iter().find(|consumer| consumer.kind != ConsumerKind::System);
        let executable = program
            .map(|program| &program.executable)
            .or(target.and_then(|consumer| consumer.program.as_ref()));
        let interpreter =
            executable.filter(|python| is_python(python) && !start.is_some_and(Start::skips_site));
        let python = interpreter.and_then(|python| PythonPlace::of(python.as_path()));
        let is_its_own = |conda: &Prefix| {
            let is_inside = executable
                .and_then(real)
                .is_some_and(|real_path| real_path.starts_with(&conda.folder));
            let origins = facts.inherited.iter().flat_map(|variable| &variable.origin);
            let gives_the_fault = origins
                .filter_map(|assignment| real(&assignment.file))
                .any(|path| path.starts_with(&conda.folder));
            conda.is_conda
                && !conda.is_shared()
                && (is_inside
                    || gives_the_fault
                    || !Prefix::active(shell).any(|prefix| prefix == *conda))
        };
        let lineage = start.map_or(Vec::new(), Start::lineage);
        let script_of = |start: &&Start| {
            is_a_shell(&start.executable)
                .then(|| Some((real(start.script.as_ref()?)?, start.file.clone())))?
        };
        Self {
            launcher: (0..lineage.len()).find_map(|index| launcher(&lineage[index..])),
            conda: Prefix::active(start.map_or(shell, |start| &start.launch)).find(is_its_own),
            environment_file: lineage
                .iter()
                .flat_map(|start| dotenv::named_by(start))
                .rfind(|file| file.is_file()),
            scripts: lineage.iter().filter_map(script_of).collect(),
            program: program
                .and_then(|program| program.script.as_ref())
                .or(executable)
                .and_then(real),
            python,
        }
    }

    /// Those of a process that has not been diagnosed.
    pub fn of_process(start: &'a Start) -> Self {
        let program = Program {
            script: start.script.clone(),
            ..Program::new(Source::Command, start.executable.clone())
        };
        Self::of(
            &Facts { program: Some(program), ..Facts::default() },
            Some(start),
            &Launch::default(),
        )
    }

    /// The shell that runs `file`, or the launcher that sources it.
    pub fn shell_of(&self, file: &Path) -> PathBuf {
        let own = self
            .scripts
            .iter()
            .find(|(script, _)| file.canonicalize().is_ok_and(|real_path| real_path == *script));
        own.or(self.scripts.last()).map_or("/bin/bash".into(), |(_, shell)| shell.clone())
    }

    pub fn scope(&self) -> Scope {
        let environment =
            self.python.as_ref().map(|place| &place.environment).or(self.conda.as_ref());
        let path = self
            .launcher
            .as_ref()
            .map(|launcher| &launcher.file)
            .or(environment.map(|prefix| &prefix.folder))
            .or(self.program.as_ref());
        path.cloned().map_or(Scope::Shell, Scope::Program)
    }
}

/// The script of the first of `lineage`, if it is there to start this very program.
fn launcher<'a>(lineage: &[&'a Start]) -> Option<Launcher<'a>> {
    let (start, later) =
        lineage.split_first().filter(|(start, _)| is_a_shell(&start.executable))?;
    let script = real(start.script.as_ref()?)?;
    let folder = script.parent()?;
    // A package's, a version manager's, or one that pip wrote, which is Python below its first lines.
    let is_installed = ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/snap"]
        .iter()
        .any(|prefix| script.starts_with(prefix))
        || folder.ends_with("shims")
        || Prefix::of_program(&script).is_some()
        || later.iter().any(|start| {
            is_python(&start.executable)
                && start.script.as_ref().and_then(real).as_ref() == Some(&script)
        });
    // Such as `with-gpu python app.py`, which starts whatever it is given.
    let name = |word: &OsStr| Path::new(word).file_name().map(ToOwned::to_owned);
    let own_name = start.script.as_ref().and_then(|script| name(script.0.as_ref()));
    let arguments =
        start.words.iter().map(|word| name(word)).skip_while(|word| *word != own_name).skip(1);
    let is_given = |other: &&Start| {
        let script = other.script.as_ref().filter(|_| is_a_shell(&other.executable));
        let word = script
            .map(|script| script.0.as_ref())
            .or(other.words.first().map(|word| word.as_os_str()));
        arguments.clone().any(|argument| argument.is_some() && argument == word.and_then(name))
    };
    let reads_startup_files = |start: &&Start| {
        let mut options = start
            .words
            .iter()
            .skip(1)
            .filter_map(|word| word.to_str())
            .take_while(|word| word.starts_with('-'));
        is_a_shell(&start.executable)
            && options.any(|word| {
                word == "--login" || !word.starts_with("--") && word.contains(['l', 'i'])
            })
    };
    // `env -i` and sudo clear the variables.
    let (given, last) = (&start.launch.variables, &lineage[lineage.len() - 1].launch.variables);
    let passes_them_on = last.is_empty() && !later.iter().any(|start| start.name() == "env")
        || 2 * given.keys().filter(|name| last.contains_key(*name)).count() >= given.len();
    (!is_installed
        && !later.iter().any(is_given)
        && passes_them_on
        && !later.iter().any(reads_startup_files))
    .then(|| Launcher { file: script, lineage: lineage.into() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apply::testing::Home;

    #[test]
    fn only_a_script_of_the_users_that_starts_this_very_program_is_its_launcher() {
        let files = ["start.sh", "shims/python", "venv/bin/tool", "venv/pyvenv.cfg", "app"];
        let home = Home::with(&files.map(|name| (name, &b""[..])));
        let is_one = |script: &str, arguments: &str, then: &str, variables: usize| {
            let start = |words: String, script: &str, variables: usize| {
                let words = Vec::from_iter(words.split_whitespace().map(std::ffi::OsString::from));
                let mut launch = Launch::default();
                (0..variables).for_each(|number| launch.set(&format!("V{number}"), "1"));
                let (file, script) = (PathBuf::from(&words[0]), Some(home.at(script).into()));
                Start { executable: (&file).into(), file, words, script, launch, parent: None }
            };
            let shell = start(format!("bash {script} {arguments}"), script, 6);
            launcher(&[&shell, &start(format!("python {then}"), then, variables)]).is_some()
        };
        assert!(
            is_one("start.sh", "--listen", "main.py", 6)
                && is_one("start.sh", "main.py", "main.py", 5)
        );
        assert!(!is_one("start.sh", "python main.py", "main.py", 6));
        assert!(!is_one("start.sh", "", "main.py", 1));
        assert!(!is_one("shims/python", "", "main.py", 6));
        assert!(!is_one("venv/bin/tool", "", "main.py", 6));
        assert!(!is_one("app", "", "app", 6));
    }
}
