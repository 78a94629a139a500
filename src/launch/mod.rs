//! What a program is started with: its variables, working folder, account, limits and namespaces.

pub mod caller;
mod enter;
mod setting;

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

pub use enter::Namespaces;
use nix::unistd::{User, getgrouplist};
use rocdxg_doctor_checks::facts::{EnvChange, Limit, Operation};
use serde::{Deserialize, Serialize};
pub use setting::Setting;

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

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    #[serde(with = "as_pairs")]
    pub variables: Variables,
    /// `None` for the doctor's own.
    pub folder: Option<PathBuf>,
    /// Another user's, where the doctor is root. That user's code must not run as root. An agent
    /// is not told, since it is in that account already.
    #[serde(skip)]
    pub account: Option<Account>,
    /// Those on memory that are lower than the doctor's own.
    pub limits: Vec<Limit>,
}

/// The keys of a JSON object must be text, which a variable's name need not be.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{OsString, Variables};

    pub fn serialize<S: Serializer>(variables: &Variables, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(variables)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Variables, D::Error> {
        Vec::<(OsString, OsString)>::deserialize(from).map(Variables::from_iter)
    }
}

#[derive(Clone)]
pub struct Account {
    pub user: u32,
    pub group: u32,
    pub other_groups: Vec<u32>,
}

impl Account {
    /// With the groups that the system gives that user; `None` unless the doctor is root.
    pub fn of(user: &User) -> Option<Self> {
        let groups = getgrouplist(&CString::new(&*user.name).ok()?, user.gid).ok()?;
        Self::new(user.uid.into(), user.gid.into(), groups.into_iter().map(u32::from).collect())
    }

    /// `None` unless the doctor is root, and `user` is not.
    pub fn new(user: u32, group: u32, other_groups: Vec<u32>) -> Option<Self> {
        (nix::unistd::geteuid().is_root() && user != 0).then_some(Self {
            user,
            group,
            other_groups,
        })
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
        // `which` asks whether we may run it, but a service's program may be for its account alone.
        if word.as_encoded_bytes().contains(&b'/') {
            return Some(self.resolve(word)).filter(|file| crate::files::is_program(file));
        }
        let list = self.get("PATH").filter(|list| !list.is_empty());
        which::which_in_all(word, list, self.resolve(".")).ok()?.next()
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

    /// Takes the first `path` out of a list.
    pub fn take_out(&mut self, name: &str, path: &str) {
        let mut entries =
            Vec::from_iter(self.get(name).into_iter().flat_map(std::env::split_paths));
        entries.iter().position(|entry| entry == path).map(|at| entries.remove(at));
        match std::env::join_paths(entries) {
            Ok(list) if !list.is_empty() => self.set(name, list),
            _ => self.unset(name),
        }
    }

    pub fn apply(&mut self, change: &EnvChange) {
        let name = change.variable();
        match change.operation() {
            Operation::Set(value) => self.set(name, value),
            Operation::Prepend(path) => self.prepend(name, &path.0),
            Operation::Unset => self.unset(name),
        }
    }

    /// Whether its variables are as `change` would have them.
    pub fn has(&self, change: &EnvChange) -> bool {
        change.holds_for(self.get(change.variable()).map(OsStr::to_string_lossy).as_deref())
    }

    pub fn configure(&self, command: &mut Command) {
        command.env_clear().envs(&self.variables);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        enter::with_limits(&self.limits, command);
        self.account.iter().for_each(|account| enter::as_account(account, command));
    }
}
