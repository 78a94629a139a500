//! The reports that `run` keeps, so that a failure can be compared with the last run that worked.

mod key;
mod store;

use std::os::unix::fs::MetadataExt;

use anyhow::{Result, anyhow};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};
use rocdxg_doctor_checks::facts::{Facts, Host};
use rocdxg_doctor_checks::report::Report;
use store::{Entry, Key, Slot, Store};

use crate::launch::{Account, Launch};
use crate::login::User;
use crate::subject::Named;

pub struct History {
    store: Store,
    /// Whoever ran sudo.
    account: Option<Account>,
}

/// The history of one subject.
pub struct Record {
    history: History,
    key: Key,
}

impl History {
    /// `None` in CI, and where the user has no home directory of their own.
    pub fn of(shell: &Launch) -> Option<Self> {
        let is_in_ci = shell.get("CI").is_some() || std::env::var_os("CI").is_some();
        shell.get("HOME").filter(|_| !is_in_ci)?;
        let user = User::with(shell.clone()).ok()?;
        // Root's files in somebody else's home would be in that user's way.
        user.home.metadata().ok().filter(|home| home.uid() == user.id)?;
        Some(Self {
            store: Store { folder: user.state_folder().join("history") },
            account: shell.account.clone(),
        })
    }

    pub fn about(self, named: &Named, facts: &Facts) -> Record {
        Record { history: self, key: key::of(named, facts) }
    }

    /// Of whatever was examined last: the last run in which GPU work passed, and the latest.
    pub fn last_pair(&self) -> Result<(Option<Entry>, Option<Entry>)> {
        self.as_the_user(|store| match store.latest_subject() {
            Some(key) => Ok((store.load(&key, Slot::Passed)?, store.load(&key, Slot::Latest)?)),
            None => Ok((None, None)),
        })
    }

    /// Under sudo, the files must be the user's, and no link of theirs may lead root elsewhere.
    /// These ids belong to one thread.
    fn as_the_user<T: Send>(&self, work: impl FnOnce(&Store) -> Result<T> + Send) -> Result<T> {
        let Some(account) = &self.account else { return work(&self.store) };
        let as_them = || {
            setfsgid(Gid::from_raw(account.group));
            setfsuid(Uid::from_raw(account.user));
            work(&self.store)
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, as_them)?;
            thread.join().map_err(|_| anyhow!("the history could not be used"))?
        })
    }
}

impl Record {
    pub fn last_passed(&self) -> Option<Entry> {
        self.history.as_the_user(|store| store.load(&self.key, Slot::Passed)).ok()?
    }

    /// `report` is redacted. A history that cannot be written is no fault of the machine's.
    pub fn add(&self, report: &Report) {
        if report.facts.cutoff.is_none() && report.facts.host() != Some(Host::PlainLinux) {
            let slots: &[_] = if report.shows_that_gpu_work_passes() {
                &[Slot::Latest, Slot::Passed]
            } else {
                &[Slot::Latest]
            };
            let _ = self.history.as_the_user(|store| store.save(&self.key, slots, report));
        }
    }
}
