//! The shells that the user really uses, the files that they read when they start, and our own file
//! that we have them read.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rocdxg_doctor_checks::text::shell::HOME;

use super::change::OWN_FOLDER;
use super::dialect::{Dialect, HEADING, subject, word};
use super::draft::Draft;
use crate::launch::{Launch, Setting};
use crate::login::{Terminal, User};
use crate::origin;
use crate::process::Start;

pub struct Shells<'a> {
    user: &'a User,
    /// This shell, without those of ROCm's variables that a new one would not inherit.
    pub bare: Launch,
    /// Running the startup files takes time, so it is done only if they matter.
    first_terminal: OnceCell<Result<Terminal, String>>,
}

#[derive(Clone, PartialEq)]
pub struct StartupFile {
    path: PathBuf,
    shell: PathBuf,
}

fn name_of(shell: &Path) -> &str {
    shell.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn dialect_of(shell: &Path) -> Dialect {
    if name_of(shell) == "fish" { Dialect::Fish } else { Dialect::Posix }
}

/// The interactive shell that the doctor was typed into.
fn parent_shell() -> Option<PathBuf> {
    let Start { file, words, .. } = Start::read(parent_id(), None).ok()?;
    let has_only_options =
        words.iter().skip(1).all(|word| word.as_encoded_bytes().starts_with(b"-"));
    Some(file).filter(|file| has_only_options && ["bash", "zsh", "fish"].contains(&name_of(file)))
}

/// Our own file of variables.
fn own_file(user: &User, dialect: Dialect) -> PathBuf {
    user.config_folder().join(OWN_FOLDER).join("env").with_extension(dialect.extension())
}

/// A path as a word for the user's shell, by way of `$HOME` if it is in there.
fn path_word(user: &User, path: &Path) -> Result<String> {
    let from_home = path.strip_prefix(&user.home).map(|rest| Path::new(HOME).join(rest));
    word(&from_home.as_deref().unwrap_or(path).to_string_lossy())
}

impl<'a> Shells<'a> {
    /// A new shell gets its variables from outside too: a container's own, or those of WSLENV.
    pub fn of(user: &'a User, is_in_a_container: bool) -> Self {
        let from_windows =
            user.launch.get("WSLENV").and_then(|list| list.to_str()).unwrap_or_default();
        let is_inherited = |name: &&str| {
            is_in_a_container
                || from_windows.split(':').any(|entry| entry.split('/').next() == Some(name))
        };
        let mut bare = user.launch.clone();
        origin::variables().filter(|name| !is_inherited(name)).for_each(|name| bare.unset(name));
        Self { user, bare, first_terminal: OnceCell::new() }
    }

    /// A new terminal, as it was before any change to the startup files.
    pub fn first_terminal(&self) -> Result<&Terminal> {
        let ask = || self.user.terminal(&self.bare).map_err(|error| format!("{error:#}"));
        self.first_terminal.get_or_init(ask).as_ref().map_err(|why| anyhow!("{why}"))
    }

    /// Those of the login shell, of a shell that it hands over to, and of the one that we run in.
    /// The login shell needs two, since Ubuntu's .bashrc returns early when there is no prompt.
    pub fn startup_files(&self) -> Result<Vec<StartupFile>> {
        let (user, mut all) = (self.user, Vec::<StartupFile>::new());
        let others = self.first_terminal()?.handed_to.clone().into_iter().chain(parent_shell());
        for (index, shell) in [user.shell.clone()].into_iter().chain(others).enumerate() {
            let first_of = |folder: &Path, names: &[&str]| {
                let mut files = names.iter().map(|name| folder.join(name));
                files.clone().find(|file| file.exists()).or(files.next_back())
            };
            let [of_login, interactive] = match name_of(&shell) {
                "bash" => [&[".bash_profile", ".bash_login", ".profile"][..], &[".bashrc"]]
                    .map(|names| first_of(&user.home, names)),
                "zsh" => {
                    let folder = user.folder_of_zsh(&shell)?;
                    [&[".zlogin", ".zprofile"][..], &[".zshrc"]]
                        .map(|names| first_of(&folder, names))
                }
                // fish reads conf.d before config.fish, which would then have the last word.
                "fish" => [None, Some(user.config_folder().join("fish/config.fish"))],
                _ => [Some(user.home.join(".profile")), None],
            };
            for path in of_login.filter(|_| index == 0).into_iter().chain(interactive) {
                if all.iter().all(|file| file.path != path) {
                    all.push(StartupFile { path, shell: shell.clone() });
                }
            }
        }
        Ok(all)
    }

    /// The command that gives this shell what is in our file.
    pub fn command_to_read_ours(&self) -> Option<String> {
        let dialect = self.dialect();
        let file = path_word(self.user, &own_file(self.user, dialect)).ok()?;
        Some(format!("{} {file}", if dialect == Dialect::Fish { "source" } else { "." }))
    }

    /// The command that makes `setting` in this shell.
    pub fn command_for(&self, setting: &Setting) -> Option<String> {
        self.dialect().line(&Setting { wrong_value: None, ..setting.clone() }).ok()
    }

    fn dialect(&self) -> Dialect {
        dialect_of(&parent_shell().unwrap_or(self.user.shell.clone()))
    }
}

impl StartupFile {
    /// A file that is read-only or somebody else's is kept so on purpose, as Nix keeps its own.
    /// So this holds for root too.
    fn is_locked(&self, user: &User) -> bool {
        let (own, home) = (self.path.metadata().ok(), user.home.metadata().ok());
        own.zip(home).is_some_and(|(metadata, home)| {
            metadata.uid() != home.uid() || metadata.mode() & 0o200 == 0
        })
    }
}

/// Makes `setting` in every shell that reads one of `files` from now on.
pub fn add(setting: &Setting, files: &[StartupFile], user: &User, draft: &mut Draft) -> Result<()> {
    for file in files {
        ensure!(!file.is_locked(user), "{} is read-only, or is not yours", file.path.display());
        let dialect = dialect_of(&file.shell);
        let hook = dialect.hook(&path_word(user, &own_file(user, dialect))?);
        draft.end_with(&file.path, &hook, setting.variable(), None)?;
        draft.is_run_by(&file.path, &file.shell)?;
    }
    // Last, so that the setting itself is nearest to the question on a small screen.
    for StartupFile { shell, .. } in files {
        let (dialect, own) = (dialect_of(shell), own_file(user, dialect_of(shell)));
        draft.end_with(&own, &dialect.line(setting)?, subject(setting), Some(HEADING))?;
        draft.is_run_by(&own, shell)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
