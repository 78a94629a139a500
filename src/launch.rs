//! What a program is started with: its variables, its working folder and its account.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::unistd::{User, getgrouplist};
use rocdxg_doctor_checks::facts::{EnvChange, Operation};

pub type Variables = BTreeMap<OsString, OsString>;

/// Reads entries such as `A=1`.
pub fn parse_variables<'a>(entries: impl DoubleEndedIterator<Item = &'a [u8]>) -> Variables {
    let split = |entry: &[u8]| {
        let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    // Of two with one name, getenv finds the first.
    entries.rev().filter_map(split).collect()
}

#[derive(Clone, Default)]
pub struct Launch {
    pub variables: Variables,
    /// `None` for the doctor's own.
    pub folder: Option<PathBuf>,
    /// Another user's, where the doctor is root. That user's code must not run as root.
    pub account: Option<Account>,
}

#[derive(Clone, Copy)]
pub struct Account {
    pub user: u32,
    pub group: u32,
}

impl Account {
    /// With the groups that the system gives that user; `None` unless the doctor is root.
    pub fn of(user: &User) -> Option<Self> {
        let groups = getgrouplist(&CString::new(&*user.name).ok()?, user.gid).ok()?;
        let groups = Vec::from_iter(groups.into_iter().map(u32::from));
        Self::for_worker(user.uid.into(), user.gid.into(), &groups)
    }

    /// For a worker that stands in for that user's program; `None` unless the doctor is root.
    pub fn for_worker(user: u32, own_group: u32, other_groups: &[u32]) -> Option<Self> {
        // A worker gets one group, so it had best be the one that opens the GPU on native Linux.
        let of_gpu = std::fs::metadata("/dev/kfd").ok().map(|device| device.gid());
        let group = of_gpu.filter(|group| other_groups.contains(group)).unwrap_or(own_group);
        (nix::unistd::geteuid().is_root() && user != 0).then_some(Self { user, group })
    }
}

impl Launch {
    pub fn of_the_doctor() -> Self {
        Self { variables: std::env::vars_os().collect(), ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The entries of a list that colons separate, as seen from the doctor's folder.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let list = self.get(name).filter(|list| !list.is_empty());
        list.into_iter().flat_map(std::env::split_paths).map(|path| self.resolve(path)).collect()
    }

    pub fn resolve(&self, path: impl Into<PathBuf>) -> PathBuf {
        let path = path.into();
        // The loader expands $ORIGIN and its like by itself.
        let is_relative = !path.as_os_str().as_encoded_bytes().starts_with(b"$");
        let folder = self.folder.as_ref().filter(|_| is_relative);
        folder.map_or(path.clone(), |folder| folder.join(&path).components().collect())
    }

    /// The program that a command's first word names.
    pub fn find(&self, word: &OsStr) -> Option<PathBuf> {
        let places = match word.as_encoded_bytes().contains(&b'/') {
            true => vec![self.resolve(word)],
            false => self.paths("PATH").into_iter().map(|folder| folder.join(word)).collect(),
        };
        places.into_iter().find(|file| crate::files::is_program(file))
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    pub fn prepend(&mut self, name: &str, path: &str) {
        let mut list = OsString::from(path);
        if let Some(rest) = self.get(name).filter(|rest| !rest.is_empty()) {
            list.push(":");
            list.push(rest);
        }
        self.set(name, list);
    }

    pub fn apply(&mut self, change: &EnvChange) {
        let name = change.variable();
        match change.operation() {
            Operation::Set(value) => self.set(name, value),
            Operation::Prepend(path) => self.prepend(name, &path.0),
            Operation::Unset => self.unset(name),
        }
    }

    pub fn configure(&self, command: &mut Command) {
        command.env_clear().envs(&self.variables);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        if let Some(Account { user, group }) = self.account {
            command.uid(user).gid(group);
        }
    }
}
