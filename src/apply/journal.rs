//! The record of what `fix` has changed. Each change is written here before it is made, so that
//! whatever stops the doctor, `--undo` knows all that may have happened.

mod format;
mod rebase;
mod undo;

use std::fs::{DirEntry, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
pub use format::Entry;
use format::{Saved, parse};
use rocdxg_doctor_checks::facts::Fact;
pub use undo::{Outcome, Which};

use super::atomic::{self, PRIVATE, missing_folders};
use super::change::{Change, State};
use super::draft::real;
use super::scope::Scope;
use crate::files;

const MOST_BYTES: u64 = 256 << 20;
const FILE: &str = "journal.json";
/// Space that an undo can free, since putting a file back on a full disk takes some.
const RESERVE: &str = "reserve";
const BLOCK_BYTES: usize = 4096;

pub struct Journal {
    folder: PathBuf,
    saved: Saved,
    _lock: Option<File>,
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
            Fact::Absent => Saved::default(),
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
        self.saved.entries.len()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.saved.entries
    }

    pub fn make(&mut self, scope: &Scope, change: &Change) -> Result<()> {
        let path = change.path().display();
        let failed = |error| anyhow!("cannot change {path}: {}", files::reason(&error));
        match (change, change.state().map_err(failed)?) {
            (_, State::NotMade) => {}
            // The journal's own folders may be among those of the change.
            (Change::MakeFolder { .. }, State::Made) => return Ok(()),
            _ => bail!("{path} was changed by something else in the meantime"),
        }
        self.saved.entries.push(Entry::new(scope.clone(), change.clone()));
        self.make_room().and_then(|()| self.save()).map_err(|error| {
            let (file, reason) = (self.file(), files::reason(&error));
            anyhow!("cannot write the undo journal {}: {reason}", file.display())
        })?;
        match change.state().map_err(failed)? {
            State::Made => Ok(()),
            _ => change.make().map_err(failed),
        }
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
        match reserve.metadata().is_ok_and(|metadata| metadata.len() >= size as u64) {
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
        [self.folder.join(RESERVE), self.file()]
            .iter()
            .for_each(|path| atomic::clear_scratch(path));
        let holds_nothing_else = |folder: &&Path| {
            let is_ours = *folder == self.folder
                || self.saved.own_folders.iter().any(|listed| listed == folder);
            let inner = self.file();
            let is_on_the_way = |entry: io::Result<DirEntry>| {
                entry.is_ok_and(|entry| inner.starts_with(entry.path()))
            };
            is_ours && folder.read_dir().is_ok_and(|mut entries| entries.all(is_on_the_way))
        };
        let _ = match self.folder.ancestors().take_while(holds_nothing_else).last() {
            Some(folder) => atomic::remove_folder(folder),
            None => atomic::remove(&self.file()),
        };
        self.saved.own_folders.clear();
    }
}

#[cfg(test)]
mod tests;
