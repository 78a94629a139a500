//! The person whom the doctor is run for, and the variables that a new shell of theirs gets.

mod new_shell;
mod sudo;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use new_shell::{Terminal, after_sourcing};
use nix::unistd::{self, geteuid};

use crate::files;
use crate::launch::{Account, Launch, caller};
use crate::python::PREFIX_VARIABLES;

pub struct User {
    pub id: u32,
    pub home: PathBuf,
    /// Their login shell.
    pub shell: PathBuf,
    /// What their programs start with.
    pub launch: Launch,
}

/// What the user's programs start with: the doctor's own, or under sudo what the caller's would.
pub fn shell() -> Result<Launch> {
    let Some(caller) = caller::user() else { return Ok(Launch::of_the_doctor()) };
    let account = Account::of(&caller);
    let mut launch = match sudo::variables_of_the_caller() {
        Some(variables) => Launch { variables, account, ..Launch::default() },
        None => User::behind_sudo(account, caller)?.launch,
    };
    // The printed sudo command passes on an environment that is active.
    for name in PREFIX_VARIABLES {
        let Some(prefix) = std::env::var_os(name) else { continue };
        let programs = Path::new(&prefix).join("bin");
        if !launch.paths("PATH").contains(&programs) {
            launch.prepend("PATH", &programs.to_string_lossy());
        }
        launch.set(name, prefix);
    }
    Ok(launch)
}

impl User {
    pub fn with(launch: Launch) -> Result<Self> {
        let entry = unistd::User::from_uid(geteuid()).ok().flatten();
        let named = |name| launch.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = named("HOME").or_else(|| Some(entry.as_ref()?.dir.clone()));
        let home = home.filter(|home| home.is_dir());
        let shell = named("SHELL").or(entry.map(|entry| entry.shell));
        Ok(Self {
            id: launch.account.as_ref().map_or(geteuid().as_raw(), |account| account.user),
            home: home.context(
                "fix keeps its undo journal in your home directory, but HOME does not name one",
            )?,
            shell: shell.filter(|shell| files::is_program(shell)).unwrap_or("/bin/sh".into()),
            launch,
        })
    }

    /// sudo has cleared the user's variables and has gone, so a new shell has to supply them.
    fn behind_sudo(account: Option<Account>, caller: unistd::User) -> Result<Self> {
        let mut launch = Launch { account, ..Launch::of_the_doctor() };
        launch.variables.retain(|name, _| !name.as_bytes().starts_with(b"SUDO_"));
        launch.set("HOME", &caller.dir);
        launch.set("SHELL", &caller.shell);
        ["USER", "LOGNAME"].into_iter().for_each(|name| launch.set(name, &caller.name));
        let mut user = Self::with(launch)?;
        user.launch.variables = user.terminal(&user.launch)?.variables;
        Ok(user)
    }

    pub fn folder_in(&self, variable: &str) -> Option<PathBuf> {
        self.launch.get(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    pub fn config_folder(&self) -> PathBuf {
        self.folder_in("XDG_CONFIG_HOME").unwrap_or(self.home.join(".config"))
    }

    pub fn state_folder(&self) -> PathBuf {
        let folder = self.folder_in("XDG_STATE_HOME").unwrap_or(self.home.join(".local/state"));
        folder.join("rocdxg-doctor")
    }
}
