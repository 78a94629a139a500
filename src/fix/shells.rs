//! The files that shells read when they start, and the lines that we put into them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rocdxg_doctor_checks::facts::{EnvChange, Operation};
use rocdxg_doctor_checks::shell::{HOME, is_unprintable, quote};

use super::draft::Draft;
use super::login::User;

pub const HEADING: &str = "# Written by rocdxg-doctor fix. To remove it: rocdxg-doctor fix --undo";
const MARK: &str = "# rocdxg-doctor fix";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// sh, bash and zsh.
    Posix,
    Fish,
}

impl Dialect {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Posix => "sh",
            Self::Fish => "fish",
        }
    }

    /// One line that makes `change`, and does no more when it is read a second time.
    pub fn line(self, change: &EnvChange) -> Result<String> {
        let name = change.variable();
        Ok(match (self, change.operation()) {
            (Self::Posix, Operation::Set(value)) => format!("export {name}={}", word(value)?),
            (Self::Posix, Operation::Unset) => format!("unset {name}"),
            (Self::Posix, Operation::Prepend(path)) => {
                let path = word(&path.0)?;
                format!(
                    r#"case "${{{name}-}}:" in {path}:*) ;; *) export {name}={path}"${{{name}:+:${name}}}" ;; esac"#
                )
            }
            (Self::Fish, Operation::Set(value)) => format!("set -gx {name} {}", word(value)?),
            // Without -g it could erase a universal variable, which no undo would bring back.
            (Self::Fish, Operation::Unset) => format!("not set -qg {name}; or set -eg {name}"),
            (Self::Fish, Operation::Prepend(path)) => {
                let path = word(&path.0)?;
                format!(
                    r#"set -gx {name} (string join : -- {path} (string split -n : -- "${name}" | string match -v -- {path}))"#
                )
            }
        })
    }

    /// The same, for a file that is not ours.
    pub fn marked_line(self, change: &EnvChange) -> Result<String> {
        Ok(format!("{}  {MARK}", self.line(change)?))
    }

    /// It must do nothing once our file is gone, since an undo leaves an edited file alone.
    fn hook(self, file: &str) -> String {
        match self {
            Self::Posix => format!("[ ! -r {file} ] || . {file}  {MARK}"),
            Self::Fish => format!("not test -r {file}; or source {file}  {MARK}"),
        }
    }
}

/// `quote` has a form for other text that only bash and zsh know.
fn word(text: &str) -> Result<String> {
    let word = quote(text);
    let is_portable = !text.contains(is_unprintable) && !word.contains("$'");
    ensure!(is_portable, "{text:?} cannot be written in a way that every shell reads");
    Ok(word)
}

/// Our own file of variables.
pub fn own_file(user: &User, dialect: Dialect) -> PathBuf {
    user.config_folder().join("rocdxg-doctor/env").with_extension(dialect.extension())
}

/// A path as a word for the user's shell, by way of `$HOME` if it is in there.
pub fn path_word(user: &User, path: &Path) -> Result<String> {
    let from_home = path.strip_prefix(&user.home).map(|rest| Path::new(HOME).join(rest));
    word(&from_home.as_deref().unwrap_or(path).to_string_lossy())
}

/// For each shell that is installed, the file that a login shell reads last, and the one that an
/// interactive shell does. Both are needed: Ubuntu's .bashrc returns early when there is no prompt.
fn startup_files(user: &User) -> Vec<(PathBuf, Dialect)> {
    let of_login = [".bash_profile", ".bash_login"].map(|name| user.home.join(name));
    let profile = of_login.into_iter().find(|file| file.exists());
    let mut files = Vec::from_iter(profile);
    // sh reads .profile even where bash does not.
    if files.is_empty() || user.uses("sh") || user.uses("dash") {
        files.push(user.home.join(".profile"));
    }
    files.push(user.home.join(".bashrc"));
    if user.has_shell("zsh") {
        let folder = user.folder_in("ZDOTDIR").unwrap_or(user.home.clone());
        let last = Some(folder.join(".zlogin")).filter(|file| file.exists());
        files.extend([last.unwrap_or(folder.join(".zprofile")), folder.join(".zshrc")]);
    }
    // fish reads conf.d before config.fish, which would then have the last word.
    let of_fish = user.config_folder().join("fish/config.fish");
    let of_fish = user.has_shell("fish").then_some((of_fish, Dialect::Fish));
    files.into_iter().map(|file| (file, Dialect::Posix)).chain(of_fish).collect()
}

/// Makes `change` in every shell that the user starts from now on.
pub fn add(change: &EnvChange, user: &User, draft: &mut Draft) -> Result<()> {
    let name = change.variable();
    for (file, dialect) in startup_files(user) {
        let own = own_file(user, dialect);
        draft.end_with(&own, &dialect.line(change)?, name, Some(HEADING))?;
        draft.end_with(&file, &dialect.hook(&path_word(user, &own)?), name, None)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
