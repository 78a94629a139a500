//! The files that shells read when they start, and our own file that we have them read.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rocdxg_doctor_checks::shell::HOME;

use super::change::OWN_FOLDER;
use super::dialect::{Dialect, HEADING, Setting, word};
use super::draft::Draft;
use crate::login::User;

struct StartupFile {
    path: PathBuf,
    dialect: Dialect,
    /// Whether the user's login shell reads it.
    is_needed: bool,
}

/// Our own file of variables.
pub fn own_file(user: &User, dialect: Dialect) -> PathBuf {
    user.config_folder().join(OWN_FOLDER).join("env").with_extension(dialect.extension())
}

/// A path as a word for the user's shell, by way of `$HOME` if it is in there.
pub fn path_word(user: &User, path: &Path) -> Result<String> {
    let from_home = path.strip_prefix(&user.home).map(|rest| Path::new(HOME).join(rest));
    word(&from_home.as_deref().unwrap_or(path).to_string_lossy())
}

/// For each shell that is installed, the file that a login shell reads last, and the one that an
/// interactive shell does. Both are needed: Ubuntu's .bashrc returns early when there is no prompt.
fn startup_files(user: &User) -> Vec<StartupFile> {
    let of_login = [".bash_profile", ".bash_login"].map(|name| user.home.join(name));
    let mut of_bash = Vec::from_iter(of_login.into_iter().find(|file| file.exists()));
    // sh reads .profile even where bash does not.
    if of_bash.is_empty() || user.uses("sh") || user.uses("dash") {
        of_bash.push(user.home.join(".profile"));
    }
    of_bash.push(user.home.join(".bashrc"));
    let folder = user.folder_in("ZDOTDIR").unwrap_or(user.home.clone());
    let last = Some(folder.join(".zlogin")).filter(|file| file.exists());
    let of_zsh = vec![last.unwrap_or(folder.join(".zprofile")), folder.join(".zshrc")];
    // fish reads conf.d before config.fish, which would then have the last word.
    let of_fish = vec![user.config_folder().join("fish/config.fish")];

    let shells = [
        (of_bash, Dialect::Posix, true, !user.uses("zsh") && !user.uses("fish")),
        (of_zsh, Dialect::Posix, user.has_shell("zsh"), user.uses("zsh")),
        (of_fish, Dialect::Fish, user.has_shell("fish"), user.uses("fish")),
    ];
    let installed = shells.into_iter().filter(|(_, _, is_installed, _)| *is_installed);
    let files = installed.flat_map(|(paths, dialect, _, is_needed)| {
        paths.into_iter().map(move |path| StartupFile { path, dialect, is_needed })
    });
    files.collect()
}

impl StartupFile {
    /// A file that is read-only or somebody else's is kept so on purpose, as Nix keeps its own.
    /// So this holds for root too.
    fn refusal(&self, user: &User) -> Option<String> {
        let (own, home) = (self.path.metadata().ok(), user.home.metadata().ok()?);
        let is_locked = own.is_some_and(|own| own.uid() != home.uid() || own.mode() & 0o200 == 0);
        match is_locked {
            true => Some(format!("{} is read-only, or is not yours", self.path.display())),
            false => Draft::default().write(&self.path, &[]).err().map(|why| format!("{why:#}")),
        }
    }
}

/// Why the files of shells other than the login shell are left out, for each that is.
pub fn skipped(user: &User) -> Vec<String> {
    startup_files(user).iter().filter_map(|file| file.refusal(user)).collect()
}

/// Makes `setting` in every shell that the user starts from now on.
pub fn add(setting: &Setting, user: &User, draft: &mut Draft) -> Result<()> {
    let name = setting.change.variable();
    for file in startup_files(user) {
        match file.refusal(user) {
            Some(why) if file.is_needed => bail!(why),
            Some(_) => continue,
            None => {}
        }
        let own = own_file(user, file.dialect);
        draft.end_with(&own, &file.dialect.line(setting)?, setting.subject(), Some(HEADING))?;
        draft.end_with(&file.path, &file.dialect.hook(&path_word(user, &own)?), name, None)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
