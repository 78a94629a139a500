//! A Compose project, as one command names it. Only Compose reads its files.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::containers::client_of;
use rocdxg_doctor_checks::facts::{EngineClient, FilePath, Version, Word};
use rocdxg_doctor_checks::text::shell::quote;
use serde_json::Value;

use super::engine::{answer, json};
use super::{Engine, Record};
use crate::{files, text};

/// The start of an override file of ours.
pub const HEADING: &str = "# Written by rocdxg-doctor. A list marked !override or !reset replaces yours.\n\
    # To see how to undo it, run: rocdxg-doctor fix --list";
const OWN_NAME: &str = "rocdxg-doctor.override.yaml";
/// In the order in which Compose looks for them.
const USUAL_NAMES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDES: [&str; 4] = [
    "compose.override.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "docker-compose.override.yaml",
];
const SWITCHES: [&str; 5] =
    ["--all-resources", "--compatibility", "--dry-run", "--no-ansi", "--verbose"];
const UP_WITH_A_VALUE: [&str; 8] = [
    "--attach",
    "--exit-code-from",
    "--no-attach",
    "--pull",
    "--scale",
    "--timeout",
    "-t",
    "--wait-timeout",
];

/// The words of a `compose up`.
#[derive(Clone)]
pub struct Up {
    pub client: EngineClient,
    /// Whether it is the program docker-compose.
    is_standalone: bool,
    files: Vec<PathBuf>,
    /// The others before `up`, each as one word.
    options: Vec<String>,
    /// Those after it.
    arguments: Vec<String>,
    services: Vec<String>,
    /// Where it is run, if that is not here.
    folder: Option<PathBuf>,
}

impl Up {
    pub fn of_words(words: &[Word]) -> Option<Self> {
        let with_sudo = words.first()?.text == "sudo";
        let (first, others) = words[usize::from(with_sudo)..].split_first()?;
        let is_standalone = FilePath::from(&first.text).file_name() == "docker-compose";
        let (client, rest) = match client_of(words) {
            _ if is_standalone => (EngineClient { with_sudo, ..EngineClient::default() }, others),
            Some((client, [verb, rest @ ..])) if verb.text == "compose" => (client, rest),
            _ => return None,
        };
        let (mut rest, mut files, mut options) =
            (rest.iter().map(|word| &*word.text), Vec::new(), Vec::new());
        loop {
            let word = rest.next()?;
            let (name, value) = match word.split_once('=') {
                _ if word == "up" => break,
                _ if !word.starts_with('-') => return None,
                _ if SWITCHES.contains(&word) => (word, "true"),
                Some(pair) => pair,
                None if word.len() > 2 && !word.starts_with("--") => word.split_at_checked(2)?,
                None => (word, rest.next()?),
            };
            match name {
                // A file on standard input cannot be read twice.
                "-f" | "--file" if value == "-" => return None,
                "-f" | "--file" => files.push(value.into()),
                _ => options.push(format!("{name}={value}")),
            }
        }
        let arguments = Vec::from_iter(rest.map(String::from));
        let is_a_service = |(at, word): &(usize, &String)| {
            let is_a_value = *at > 0 && UP_WITH_A_VALUE.contains(&&*arguments[at - 1]);
            !word.starts_with('-') && !is_a_value
        };
        let services = arguments
            .iter()
            .enumerate()
            .filter(is_a_service)
            .map(|argument| argument.1.clone())
            .collect();
        Some(Self { client, is_standalone, files, options, arguments, services, folder: None })
    }

    /// The one that made a container, as far as its labels say.
    pub fn of_labels(record: &Record, client: &EngineClient) -> Option<Self> {
        let label = |name: &str| record.label(&format!("com.docker.compose.{name}"));
        let (folder, service) = (PathBuf::from(label("project.working_dir")?), label("service")?);
        let files = Vec::from_iter(label("project.config_files")?.split(',').map(PathBuf::from));
        let env_files =
            label("project.environment_file").into_iter().flat_map(|list| list.split(','));
        let mut up = Self {
            client: client.clone(),
            is_standalone: false,
            files: Vec::new(),
            options: env_files.map(|file| format!("--env-file={file}")).collect(),
            arguments: vec!["-d".into(), service.into()],
            services: vec![service.into()],
            folder: Some(folder.clone()),
        };
        up.options.push(format!("--project-name={}", label("project")?));
        // Our override file may have come or gone since.
        let theirs = |files: &[PathBuf]| {
            Vec::from_iter(files.iter().filter(|file| file.exists() && !is_ours(file)).cloned())
        };
        if theirs(&up.files_in_use()) != theirs(&files) {
            up.files = files.iter().filter(|file| file.exists()).cloned().collect();
            up.options.push(format!("--project-directory={}", folder.display()));
        }
        files.first()?.is_file().then_some(up)
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let whole = self.folder.clone().unwrap_or_default().join(path);
        std::path::absolute(&whole).unwrap_or(whole)
    }

    fn project_folder(&self) -> PathBuf {
        self.resolve(self.option("--project-directory").unwrap_or("."))
    }

    /// The files that are named, by `-f` or by `COMPOSE_FILE`.
    fn named_files(&self) -> Vec<PathBuf> {
        let in_dotenv = || {
            let file = self
                .option("--env-file")
                .map_or(self.project_folder().join(".env"), |file| self.resolve(file));
            let text = files::text_or_empty(file);
            let values = text::lines(&text).filter_map(|line| {
                line.trim().trim_start_matches("export ").strip_prefix("COMPOSE_FILE=")
            });
            shlex::split(values.last()?)?.into_iter().next()
        };
        let list =
            std::env::var("COMPOSE_FILE").ok().filter(|list| !list.is_empty()).or_else(in_dotenv);
        let files = match self.files.is_empty() {
            true => list.iter().flat_map(std::env::split_paths).collect(),
            false => self.files.clone(),
        };
        files.iter().map(|file| self.resolve(file)).collect()
    }

    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let first_in = |folder: &Path, names: [&str; 4]| {
            names.map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
        };
        let usual = |folder: &Path| {
            Some(Vec::from_iter(
                [first_in(folder, USUAL_NAMES)?].into_iter().chain(first_in(folder, OVERRIDES)),
            ))
        };
        let named = Some(self.named_files()).filter(|files| !files.is_empty());
        named.or_else(|| self.project_folder().ancestors().find_map(usual)).unwrap_or_default()
    }

    /// The file for our settings, and the command with which Compose reads that.
    pub fn with_our_file(&self) -> Result<(PathBuf, Self)> {
        let in_use = self.files_in_use();
        let first = in_use.first().context("the project's Compose file cannot be found")?;
        if let Some(ours) = in_use.last().filter(|file| is_ours(file)) {
            return Ok((ours.clone(), self.clone()));
        }
        if self.named_files().is_empty() && in_use.len() == 1 {
            let name = FilePath::from(first).file_name().replace(".y", ".override.y");
            return Ok((first.with_file_name(name), self.clone()));
        }
        let ours = first.with_file_name(OWN_NAME);
        let files =
            in_use.iter().filter(|path| **path != ours).cloned().chain([ours.clone()]).collect();
        Ok((ours, Self { files, ..self.clone() }))
    }

    pub fn is_from_labels(&self) -> bool {
        self.folder.is_some()
    }

    fn global_words(&self) -> Vec<String> {
        let here = self.resolve(".");
        let files = self.files.iter().flat_map(|file| {
            ["-f".into(), file.strip_prefix(&here).unwrap_or(file).display().to_string()]
        });
        files.chain(self.options.iter().cloned()).collect()
    }

    /// For the user to paste.
    pub fn command_line(&self, engine: &Engine) -> String {
        let start = match self.is_standalone {
            true => format!("{}docker-compose", if engine.client.with_sudo { "sudo " } else { "" }),
            false => format!("{} compose", engine.client.command()),
        };
        let words = [self.global_words(), vec!["up".into()], self.arguments.clone()].concat();
        let words = String::from_iter(words.iter().map(|word| format!(" {}", quote(word))));
        let change =
            self.folder.iter().map(|folder| format!("cd {} && ", FilePath::from(folder).quoted()));
        String::from_iter(change) + &start + &words
    }

    fn command(&self, engine: &Engine, words: &[&str]) -> Command {
        let mut command = if self.is_standalone {
            Command::new("docker-compose")
        } else {
            engine.with(["compose"])
        };
        command.args(self.global_words()).args(words).current_dir(self.resolve("."));
        command
    }

    pub fn version(&self, engine: &Engine) -> Result<Option<Version>> {
        let text = answer(self.command(engine, &["version", "--short"]))?;
        Ok(Version::leading(text.trim_start_matches('v')))
    }

    /// The services that it starts, with profiles, other files and variables worked in.
    pub fn config(&self, engine: &Engine) -> Result<Value> {
        let mut command = self.command(engine, &["config", "--format", "json"]);
        command.args(&self.services);
        json(command)
    }

    pub fn container_of(&self, engine: &Engine, service: &str) -> Result<Option<Record>> {
        let ids = answer(self.command(engine, &["ps", "--all", "--quiet", service]))?;
        let mut records = ids.lines().filter_map(|id| Record::find(engine, id).transpose());
        let is_of_run = |record: &Result<Record>| {
            record
                .as_ref()
                .is_ok_and(|record| record.label("com.docker.compose.oneoff") == Some("True"))
        };
        records.find(|record| !is_of_run(record)).transpose()
    }
}

pub fn is_ours(file: &Path) -> bool {
    files::text_or_empty(file).starts_with(HEADING)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn up(line: &str) -> Option<Up> {
        Up::of_words(&Vec::from_iter(line.split(' ').map(Word::plain)))
    }

    #[test]
    fn files_and_services_are_told_from_the_values_of_options() {
        let own =
            up("docker compose -f a.yml --profile wsl -fb.yml --file=c.yml up -d -t 5 app --wait")
                .unwrap();
        assert_eq!(own.files, ["a.yml", "b.yml", "c.yml"].map(PathBuf::from));
        assert_eq!((own.options, own.services), (vec!["--profile=wsl".into()], vec!["app".into()]));
        assert!(
            up("sudo docker-compose up").is_some_and(|up| up.is_standalone && up.client.with_sudo)
        );
    }

    #[test]
    fn no_other_command_is_taken_for_it() {
        for line in [
            "docker compose down",
            "docker compose run up",
            "docker compose -f - up",
            "docker compose -p",
            "make up",
        ] {
            assert!(up(line).is_none(), "{line}");
        }
    }
}
