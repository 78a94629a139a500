//! What decides a service's variables and its command, from systemd or from its files.

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

use super::environment_file;
use super::manager::Manager;
use super::words::quote;
use crate::launch::Launch;

#[derive(Default)]
pub struct Definition {
    /// Entries such as `A=1` that the manager gives to every service.
    pub inherited: Vec<String>,
    pub environment: Vec<String>,
    /// Each pattern, and whether it may match nothing.
    pub environment_files: Vec<(String, bool)>,
    pub passed: Vec<String>,
    pub unset: Vec<String>,
    pub command: Vec<String>,
    /// What the marks before the command exempt it from.
    pub exemption: Exemption,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Exemption {
    #[default]
    None,
    /// The mark `!`.
    Account,
    /// The mark `+`, which leaves only the rules on devices.
    Sandbox,
}

/// A path, the words from the zeroth on, the flags, and how it last went.
type Exec = (String, Vec<String>, Vec<String>, Skip, Skip, Skip, Skip, Skip, Skip, Skip);
type Skip = IgnoredAny;

impl Definition {
    pub fn from_systemd(manager: &Manager, name: &str) -> Result<Self> {
        let names = [
            "Environment",
            "EnvironmentFiles",
            "PassEnvironment",
            "UnsetEnvironment",
            "ExecStartEx",
        ];
        let (environment, environment_files, passed, unset, mut commands): (_, _, _, _, Vec<Exec>) =
            manager.typed(Some(name), &names)?;
        let (inherited,) = manager.typed(None, &["Environment"])?;
        let mut own =
            Self { inherited, environment, environment_files, passed, unset, ..Self::default() };
        if let Some((path, words, flags, ..)) = commands.pop() {
            own.command = [path].into_iter().chain(words.into_iter().skip(1)).collect();
            own.exemption = match () {
                () if flags.iter().any(|flag| flag == "privileged") => Exemption::Sandbox,
                () if flags.iter().any(|flag| flag == "no-setuid") => Exemption::Account,
                () => Exemption::None,
            };
        }
        Ok(own)
    }

    /// The options that give a transient unit the same variables.
    pub fn options(&self) -> Vec<String> {
        let set = self.environment.iter().map(|entry| format!("--setenv={entry}"));
        let files = self.environment_files.iter().map(|(pattern, is_optional)| {
            format!("--property=EnvironmentFile={}{pattern}", if *is_optional { "-" } else { "" })
        });
        let passed = self.passed.iter().map(|name| format!("--property=PassEnvironment={name}"));
        let unset = self
            .unset
            .iter()
            .map(|variable| format!("--property=UnsetEnvironment={}", quote(variable)));
        set.chain(files).chain(passed).chain(unset).collect()
    }

    /// Our own working of what those options would give. Environment files outrank `Environment=`,
    /// and `UnsetEnvironment=` outranks both.
    pub fn apply(&self, launch: &mut Launch) -> Result<()> {
        let entries = self.inherited.iter().chain(&self.environment);
        entries
            .filter_map(|entry| entry.split_once('='))
            .for_each(|(name, value)| launch.set(name, value));
        for (pattern, is_optional) in &self.environment_files {
            let files = environment_file::matching(pattern);
            if files.is_empty() && !is_optional {
                bail!("its environment file {pattern} is missing, so it cannot start");
            }
            for file in files {
                environment_file::read(&file)?
                    .into_iter()
                    .for_each(|entry| launch.set(&entry.name, entry.value));
            }
        }
        for entry in &self.unset {
            match entry.split_once('=') {
                Some((name, value)) if launch.get(name).is_some_and(|current| current == value) => {
                    launch.unset(name)
                }
                Some(_) => {}
                None => launch.unset(entry),
            }
        }
        Ok(())
    }
}
