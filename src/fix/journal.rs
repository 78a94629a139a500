//! The record of what `fix` has changed. Each change is written here before it is made, so that
//! whatever stops the doctor, `--undo` knows all that may have happened.

use std::fs::{DirEntry, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rocdxg_doctor_checks::facts::Fact;
use serde::{Deserialize, Serialize};

use super::atomic::{self, PRIVATE, missing_folders};
use super::change::{Change, State, needs_root};
use super::draft::real;
use crate::files;

const VERSION: u64 = 1;
const MOST_BYTES: u64 = 256 << 20;
const FILE: &str = "journal.json";
/// Space that an undo can free, since putting a file back on a full disk takes some.
const RESERVE: &str = "reserve";
const BLOCK_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u64,
    /// The folders that were made for the journal itself, the outermost first.
    own_folders: Vec<PathBuf>,
    changes: Vec<Change>,
}

pub struct Journal {
    folder: PathBuf,
    saved: Saved,
    _lock: Option<File>,
}

/// What an undo did with a change.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    TakenBack,
    /// Left alone, and kept in the journal.
    Edited,
    /// Left alone, with nothing of the change to take back.
    Overwritten,
    NeedsRoot,
    Failed(String),
}

impl Outcome {
    pub fn is_unfinished(&self) -> bool {
        !matches!(self, Self::TakenBack | Self::Overwritten)
    }
}

impl Journal {
    /// `None` while another `fix` has it. The lock is on `home`, so that taking it makes no file.
    pub fn open(folder: &Path, home: &Path) -> Result<Option<Self>> {
        let lock = File::open(home).map_err(TryLockError::Error);
        match lock.and_then(|lock| lock.try_lock().map(|()| lock)) {
            Ok(lock) => Ok(Some(Self { _lock: Some(lock), ..Self::read(folder)? })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                bail!(
                    "cannot lock the home directory {}: {}",
                    home.display(),
                    files::reason(&error)
                )
            }
        }
    }

    /// For a dry run.
    pub fn read(folder: &Path) -> Result<Self> {
        let folder = real(folder).context("cannot use the directory for the undo journal")?;
        let file = folder.join(FILE);
        let saved = match files::read(&file, MOST_BYTES) {
            Fact::Absent => Saved { version: VERSION, ..Saved::default() },
            Fact::Known(bytes) => parse(&bytes).with_context(|| {
                format!(
                    "nothing was changed, because the undo journal {} cannot be used",
                    file.display()
                )
            })?,
            Fact::Unknown(reason) => {
                bail!("nothing was changed, because the undo journal {reason}")
            }
        };
        Ok(Self { folder, saved, _lock: None })
    }

    pub fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// How many changes it holds, to give to `undo` later.
    pub fn position(&self) -> usize {
        self.saved.changes.len()
    }

    pub fn make(&mut self, change: &Change) -> Result<()> {
        let path = change.path().display();
        let failed = |error| anyhow!("cannot change {path}: {}", files::reason(&error));
        match (change, change.state().map_err(failed)?) {
            (_, State::NotMade) => {}
            // The journal's own folders may be among those of the change.
            (Change::MakeFolder { .. }, State::Made) => return Ok(()),
            _ => bail!("{path} was changed by something else in the meantime"),
        }
        self.saved.changes.push(change.clone());
        self.make_room().and_then(|()| self.save()).map_err(|error| {
            let (file, reason) = (self.file(), files::reason(&error));
            anyhow!("cannot write the undo journal {}: {reason}", file.display())
        })?;
        match change.state().map_err(failed)? {
            State::Made => Ok(()),
            _ => change.make().map_err(failed),
        }
    }

    /// Takes back the changes from `position` on, the last first.
    pub fn undo(&mut self, position: usize) -> Vec<(Change, Outcome)> {
        let _ = atomic::remove(&self.folder.join(RESERVE));
        let mut results: Vec<(Change, Outcome)> = Vec::new();
        for index in (position..self.position()).rev() {
            let change = self.saved.changes[index].clone();
            if is_held_up(&change, &results) {
                continue;
            }
            atomic::clear_scratch(change.path());
            let outcome = outcome_of(&change, Change::take_back);
            if !outcome.as_ref().is_some_and(Outcome::is_unfinished) {
                self.saved.changes.remove(index);
                // If this fails, the next undo sees by itself that the change is gone.
                let _ = self.save();
            }
            results.extend(outcome.map(|outcome| (change, outcome)));
        }
        match self.position() {
            0 => self.remove(),
            _ => drop(self.make_room()),
        }
        results
    }

    /// What `undo` would do, for the last change to each path.
    pub fn foresee_undo(&self) -> Vec<(Change, Outcome)> {
        let mut results: Vec<(Change, Outcome)> = Vec::new();
        for change in self.saved.changes.iter().rev() {
            let later = results.iter().rfind(|(own, _)| own.path() == change.path());
            let outcome = match later {
                _ if is_held_up(change, &results) => None,
                Some((later, Outcome::TakenBack)) if follows(later, change) => {
                    Some(Outcome::TakenBack)
                }
                _ => outcome_of(change, |_| Ok(())),
            };
            results.extend(outcome.map(|outcome| (change.clone(), outcome)));
        }
        results
    }

    fn make_room(&mut self) -> io::Result<()> {
        if let folders @ [outermost, ..] = &missing_folders(&self.folder)[..] {
            self.saved.own_folders = folders.into();
            let bytes = serde_json::to_vec_pretty(&self.saved)?;
            atomic::make_folder_with(outermost, &self.file(), &bytes)?;
        }
        // The journal is rewritten along the way, and it is larger than any file that it holds.
        let size = serde_json::to_vec_pretty(&self.saved)?.len().next_multiple_of(BLOCK_BYTES);
        let reserve = self.folder.join(RESERVE);
        match reserve.metadata().is_ok_and(|own| own.len() >= size as u64) {
            true => Ok(()),
            false => atomic::write(&reserve, &vec![b'\n'; size], PRIVATE),
        }
    }

    /// It is private, since it holds copies of files that may have passwords in them.
    fn save(&self) -> io::Result<()> {
        atomic::write(&self.file(), &serde_json::to_vec_pretty(&self.saved)?, PRIVATE)
    }

    /// The journal goes together with its folders, since nothing else knows that they are ours.
    fn remove(&mut self) {
        self.folder.ancestors().for_each(atomic::clear_scratch);
        [self.folder.join(RESERVE), self.file()].iter().for_each(|own| atomic::clear_scratch(own));
        let holds_nothing_else = |folder: &&Path| {
            let is_ours =
                *folder == self.folder || self.saved.own_folders.iter().any(|own| own == folder);
            let inner = self.file();
            let is_on_the_way =
                |entry: io::Result<DirEntry>| entry.is_ok_and(|own| inner.starts_with(own.path()));
            is_ours && folder.read_dir().is_ok_and(|mut entries| entries.all(is_on_the_way))
        };
        let _ = match self.folder.ancestors().take_while(holds_nothing_else).last() {
            Some(folder) => atomic::remove_folder(folder),
            None => atomic::remove(&self.file()),
        };
        self.saved.own_folders.clear();
    }
}

fn parse(bytes: &[u8]) -> Result<Saved> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let text = crate::text::decode(bytes);
    let damaged =
        "it is damaged. Move it elsewhere to continue, but then the earlier fixes cannot be undone";
    let Header { version } = serde_json::from_str(&text).context(damaged)?;
    ensure!(
        version == VERSION,
        "it has format version {version}. Use the release of rocdxg-doctor that wrote it"
    );
    let saved: Saved = serde_json::from_str(&text).context(damaged)?;
    ensure!(saved.changes.iter().all(|change| change.path().is_absolute()), damaged);
    Ok(saved)
}

/// Whether a later change to the same path, or inside the same folder, has to stay.
fn is_held_up(change: &Change, later: &[(Change, Outcome)]) -> bool {
    later.iter().any(|(own, outcome)| outcome.is_unfinished() && own.touches(change.path()))
}

/// Whether taking `later` back leaves its path as `earlier` made it.
fn follows(later: &Change, earlier: &Change) -> bool {
    match (later, earlier) {
        (Change::Write { before, .. }, Change::Write { after, .. }) => {
            before.as_ref() == Some(after)
        }
        (Change::Link { before, .. }, Change::Link { after, .. }) => before.as_ref() == Some(after),
        (Change::Link { before, .. }, Change::Move { .. }) => before.is_none(),
        _ => false,
    }
}

/// `None` where there is nothing to do or to say.
fn outcome_of(change: &Change, take_back: impl Fn(&Change) -> io::Result<()>) -> Option<Outcome> {
    let outcome = change.state().and_then(|state| match state {
        State::NotMade => Ok(None),
        State::Made => change
            .check_access()
            .and_then(|()| take_back(change))
            .map(|()| Some(Outcome::TakenBack)),
        State::Edited => Ok(Some(Outcome::Edited)),
        State::Overwritten => Ok(Some(Outcome::Overwritten)),
    });
    outcome.unwrap_or_else(|error| match error.kind() {
        // Others have put their own files into a folder of ours.
        ErrorKind::DirectoryNotEmpty => None,
        _ if needs_root(&error) => Some(Outcome::NeedsRoot),
        _ => Some(Outcome::Failed(files::reason(&error))),
    })
}

#[cfg(test)]
mod tests;
