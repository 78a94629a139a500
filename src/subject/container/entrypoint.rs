//! Which program a container's command would start, without starting it.

use std::path::Path;

use rocdxg_doctor_checks::facts::{FilePath, Program, Source};

use crate::files;
use crate::launch::Launch;
use crate::origin::statement::commands;
use crate::process::is_a_shell;
use crate::subject::exec_start;

/// Each with the number of its own arguments that are no options.
const WRAPPERS: [(&str, usize); 8] = [
    ("exec", 0),
    ("tini", 0),
    ("docker-init", 0),
    ("dumb-init", 0),
    ("catatonit", 0),
    ("podman-init", 0),
    ("gosu", 1),
    ("su-exec", 1),
];
/// What a script has that changes which libraries its program finds.
const SETS_UP: [&str; 8] =
    ["ldconfig", "ln -", "cp ", "install", "uv sync", "activate", " PATH=", "eval "];
const MOST_SCRIPTS: usize = 4;

pub struct Followed {
    pub program: Program,
    pub launch: Launch,
    /// Whether it only keeps the container open, for the user to start programs in.
    pub is_idle: bool,
    /// The first script on the way that may do more than its plain assignments show.
    pub start_script: Option<FilePath>,
}

fn name_of(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_start_matches('-')
}

pub fn is_a_wrapper(name: &str) -> bool {
    WRAPPERS.iter().any(|(known, _)| *known == name)
}

pub fn is_idle(words: &[String]) -> bool {
    let Some((first, rest)) = words.split_first() else { return true };
    ["sleep", "tail", "cat"].contains(&name_of(first))
        || is_a_shell(&name_of(first).into()) && rest.iter().all(|word| word.starts_with('-'))
}

/// The file under `root` with which an interactive shell may set ROCm's variables.
pub fn startup_file(root: &str, launch: &Launch) -> Option<FilePath> {
    let home = launch.get("HOME").map_or("/root".into(), |value| value.display().to_string());
    let files = [format!("{home}/.bashrc"), "/etc/bash.bashrc".into()];
    files
        .into_iter()
        .find(|file| may_decide_on_the_gpu(format!("{root}{file}")))
        .map(FilePath::from)
}

/// Whether the file names a variable that can give a program its GPU, or hide it.
fn may_decide_on_the_gpu(file: impl AsRef<Path>) -> bool {
    let text = files::text_or_empty(file);
    ["HSA_", "_VISIBLE_DEVICES"].iter().any(|part| text.contains(part))
}

fn after_wrappers(mut words: &[String]) -> &[String] {
    while let Some((_, count)) =
        words.first().and_then(|first| WRAPPERS.iter().find(|(known, _)| *known == name_of(first)))
    {
        let options = words[1..].iter().take_while(|word| word.starts_with('-')).count();
        words = words.get(1 + options + count..).unwrap_or_default();
    }
    words
}

/// The words of the last program in `code`, with `arguments` for its `"$@"`.
fn last_command(code: &str, arguments: &[String]) -> Vec<String> {
    // The last is what is left of `2>&1`.
    const NO_PROGRAMS: [&str; 11] =
        ["fi", "done", "}", "esac", "wait", "echo", "printf", "exit", "true", ":", "1"];
    let without_assignments = |words: Vec<&'_ str>| {
        let words = words.into_iter().skip_while(|word| word.contains('='));
        Vec::from_iter(words.map(|word| word.trim_matches(['"', '\'']).to_owned()))
    };
    let mut all = code.lines().flat_map(commands).map(without_assignments);
    let words =
        all.rfind(|words| words.first().is_some_and(|word| !NO_PROGRAMS.contains(&&**word)));
    words
        .into_iter()
        .flatten()
        .flat_map(|word| if word == "$@" { arguments.to_vec() } else { vec![word] })
        .collect()
}

fn sets_up(code: &str) -> bool {
    let mut lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.any(|line| SETS_UP.iter().any(|phrase| format!(" {line}").contains(phrase)))
}

pub fn follow(command: &[String], launch: Launch) -> Followed {
    let named = |words: &[String]| FilePath::from(words.first().map_or("", |word| word));
    let program = Program::new(Source::Command, named(command));
    let mut own = Followed { program, launch, is_idle: false, start_script: None };
    let mut words = command.to_vec();
    for _ in 0..MOST_SCRIPTS {
        words = after_wrappers(&words).to_vec();
        let first = own.launch.find(named(&words).0.as_ref()).map(FilePath::from);
        own.program.executable = first.clone().unwrap_or(own.program.executable);
        own.is_idle = is_idle(&words) && (!words.is_empty() || command.is_empty());
        let Some(first) = first.filter(|_| !own.is_idle) else { break };
        words = match &words[1..] {
            [option, code, arguments @ ..]
                if is_a_shell(&first) && option.starts_with('-') && option.ends_with('c') =>
            {
                let names_one = crate::origin::variables().any(|name| code.contains(name));
                let reads_files = option.contains(['l', 'i'])
                    || code.contains("source ")
                    || code.starts_with(". ");
                own.doubt(&first, sets_up(code) || names_one || reads_files);
                last_command(code, arguments.get(1..).unwrap_or_default())
            }
            _ => match own.start(&words) {
                Some(next) => next,
                None => break,
            },
        };
    }
    own
}

impl Followed {
    fn doubt(&mut self, file: &FilePath, is_in_doubt: bool) {
        self.start_script = self.start_script.take().or(is_in_doubt.then(|| file.clone()));
    }

    /// Returns the command that it goes on to, if it is a shell script.
    fn start(&mut self, words: &[String]) -> Option<Vec<String>> {
        let script = exec_start::launcher(words, &self.launch).map(|(script, _)| script);
        self.program.assignments.splice(0..0, exec_start::assignments_of_env(words));
        let started = exec_start::follow(words, None, &mut self.launch).ok();
        let is_followed = started.is_some();
        if let Some(started) = started {
            (self.program.executable, self.program.script) = (started.executable, started.script);
            // The last word on a variable comes first.
            self.program.assignments.splice(0..0, started.assignments);
        }
        let Some(script) = script.filter(|script| !script.is_ollama()) else {
            // Python can set the variables before it loads ROCm.
            let file = self.program.script.clone().unwrap_or(self.program.executable.clone());
            let sets_one = self.program.script.is_some() && may_decide_on_the_gpu(file.as_path());
            self.doubt(&file, sets_one || !is_followed);
            return None;
        };
        let code = files::text_or_empty(script.as_path());
        self.doubt(&script, !is_followed || sets_up(&code));
        let arguments = &words[1 + usize::from(is_a_shell(&name_of(&words[0]).into()))..];
        Some(last_command(&code, arguments))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// `SCRIPT` in `command` stands for a script with `code` in it.
    fn followed(command: &[&str], code: &str) -> Followed {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("entry.sh");
        std::fs::write(&script, format!("#!/bin/sh\n{code}\n")).unwrap();
        std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
        let mut launch = Launch::default();
        launch.set("PATH", "/usr/bin:/bin");
        let words = command.iter().map(|word| word.replace("SCRIPT", script.to_str().unwrap()));
        follow(&Vec::from_iter(words), launch)
    }

    #[test]
    fn a_plain_entrypoint_gives_its_variable_and_its_program() {
        for (command, last) in [
            (&["tini", "-g", "--", "SCRIPT", "true"][..], r#"exec "$@""#),
            (&["sh", "SCRIPT"], "exec gosu app true -x"),
        ] {
            let own = followed(command, &format!("export HSA_ENABLE_DXG_DETECTION=1\n{last}"));
            assert_eq!(own.launch.get("HSA_ENABLE_DXG_DETECTION").unwrap(), "1");
            assert_eq!(
                (own.program.executable.file_name(), own.start_script, own.is_idle),
                ("true", None, false)
            );
        }
    }

    #[test]
    fn what_only_running_would_show_is_named() {
        for code in [
            "[ -e /dev/dxg ] && export HSA_ENABLE_DXG_DETECTION=1",
            "ldconfig",
            ". /venv/bin/activate",
        ] {
            let own = followed(&["SCRIPT", "true"], &format!("{code}\nexec \"$@\""));
            assert_eq!(own.start_script.unwrap().file_name(), "entry.sh", "{code}");
        }
        assert!(
            followed(&["sh", "-c", "HSA_ENABLE_DXG_DETECTION=1 true"], "").start_script.is_some()
        );
        assert!(followed(&["sh", "-c", "cd / && true"], "").start_script.is_none());
    }

    #[test]
    fn a_python_script_that_may_hide_the_gpu_is_named() {
        for (code, is_named) in [("os.environ['HIP_VISIBLE_DEVICES'] = '1'", true), ("pass", false)]
        {
            let own = followed(&["python3", "SCRIPT"], code);
            assert_eq!(own.start_script.is_some(), is_named, "{code}");
        }
    }

    #[test]
    fn env_has_the_last_word_on_what_it_sets_or_takes_away() {
        const NAME: &str = "HSA_ENABLE_DXG_DETECTION";
        for (arguments, decides) in [
            ("-i", true),
            ("-u HSA_ENABLE_DXG_DETECTION", true),
            ("HSA_ENABLE_DXG_DETECTION=1", true),
            ("HSA_ENABLE_SDMA=0", false),
        ] {
            let own = followed(&["SCRIPT", "true"], &format!("exec env {arguments} \"$@\""));
            assert_eq!(own.program.assignment(NAME).is_some(), decides, "{arguments}");
        }
    }

    #[test]
    fn a_shell_command_leads_to_its_last_program() {
        for code in ["A=1 uname", "cd /; uname >/dev/null 2>&1 && echo done"] {
            assert_eq!(
                followed(&["sh", "-c", code], "").program.executable.file_name(),
                "uname",
                "{code}"
            );
        }
    }

    #[test]
    fn only_a_shell_or_a_wait_is_idle() {
        assert!(
            followed(&["sh"], "").is_idle && followed(&["sh", "-c", "sleep infinity"], "").is_idle
        );
        assert!(!followed(&["SCRIPT"], "").is_idle && !followed(&["no-such-program"], "").is_idle);
    }
}
