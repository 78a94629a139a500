//! Working out the changes that some edits come to, without making any.

mod lines;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use lines::Anchor;
use nix::unistd::{AccessFlags, access};
use rocdxg_doctor_checks::facts::Fact;

use super::atomic::{exists, folder_of, missing_folders};
use super::change::{Change, Contents, MOST_FILE_BYTES};
use crate::launch::Account;
use crate::{files, syntax};

/// The subfolder for what is moved out of the way.
const ASIDE: &str = "aside";

#[derive(Clone, Default)]
pub struct Draft {
    changes: Vec<Change>,
    /// The scripts among the files, each with its interpreter.
    scripts: Vec<(PathBuf, PathBuf)>,
}

/// A file's lines, each with its own ending. They are bytes, since a script may be in any encoding.
type Lines = Vec<Vec<u8>>;

impl Draft {
    /// Only what makes a difference, in an order in which it can be made.
    pub fn changes(&self) -> Vec<Change> {
        let is_idle = |change: &&Change| matches!(change, Change::Write { before: Some(before), after, .. } if before == after);
        self.changes.iter().filter(|change| !is_idle(change)).cloned().collect()
    }

    pub fn rewrite(
        &mut self,
        path: &Path,
        new: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.edit(path, |lines| {
            *lines = vec![new(&lines.concat())?];
            Ok(())
        })
    }

    /// A file that is not text, and is ours.
    pub fn put(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let path = real(path)?;
        let before = files::read(&path, MOST_FILE_BYTES).known().cloned().map(Contents);
        self.changes.retain(|change| change.path() != path);
        self.changes.push(Change::Write { path, before, after: Contents(bytes) });
        Ok(())
    }

    /// Notes that `interpreter` runs the file.
    pub fn is_run_by(&mut self, path: &Path, interpreter: &Path) -> Result<()> {
        self.scripts.push((real(path)?, interpreter.into()));
        Ok(())
    }

    /// Fails if an interpreter accepts its file as it was, and not as it would be.
    pub fn check_syntax(&self, account: Option<&Account>) -> Result<()> {
        for change in self.changes() {
            let Change::Write { path, before, after } = change else { continue };
            let Some((_, interpreter)) = self.scripts.iter().find(|(known, _)| *known == path)
            else {
                continue;
            };
            let check = |text: &Contents| syntax::check(interpreter, account, &text.0);
            if let Err(error) = check(&after)
                && before.is_none_or(|before| check(&before).is_ok())
            {
                return Err(error.context(format!("the change would break {}", path.display())));
            }
        }
        Ok(())
    }

    /// A real file that has the link's name is moved aside, and not lost.
    pub fn link(&mut self, link: &Path, target: &Path) -> Result<()> {
        let path = real(folder_of(link))?.join(link.file_name().unwrap_or_default());
        let before = fs::read_link(&path).ok();
        if before.as_deref() == Some(target) || self.has(&path) {
            return Ok(());
        }
        if before.is_none() && exists(&path) {
            self.move_aside(&path);
        }
        self.make_folders_for(&path);
        self.changes.push(Change::Link { path, before, after: target.into() });
        Ok(())
    }

    pub fn move_all_aside(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        let found = files::starting_with(real(folder)?, prefix);
        found.iter().filter(|path| !path.is_dir()).for_each(|path| self.move_aside(path));
        Ok(())
    }

    fn move_aside(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default();
        let mut to = path.with_file_name(ASIDE).join(name);
        // After a reinstall, an older copy may be there.
        while exists(&to) {
            to.as_mut_os_string().push("~");
        }
        self.make_folders_for(&to);
        self.changes.push(Change::Move { path: path.into(), to });
    }

    fn has(&self, path: &Path) -> bool {
        self.changes.iter().any(|change| change.path() == path)
    }

    fn make_folders_for(&mut self, path: &Path) {
        let folders = missing_folders(folder_of(path));
        let new = Vec::from_iter(folders.into_iter().filter(|folder| !self.has(folder)));
        self.changes.extend(new.into_iter().map(|path| Change::MakeFolder { path }));
    }

    fn edit(&mut self, path: &Path, edit: impl FnOnce(&mut Lines) -> Result<()>) -> Result<()> {
        let edited = real(path).and_then(|path| {
            if !self.has(&path) {
                let before = read(&path)?;
                self.make_folders_for(&path);
                let after = before.clone().unwrap_or(Contents(Vec::new()));
                self.changes.push(Change::Write { path: path.clone(), before, after });
            }
            let own = self.changes.iter_mut().find(|change| change.path() == path);
            let Some(Change::Write { after, .. }) = own else { bail!("it is not a file") };
            let mut lines = after.0.split_inclusive(|byte| *byte == b'\n').map(Vec::from).collect();
            edit(&mut lines)?;
            after.0 = lines.concat();
            Ok(())
        });
        edited.with_context(|| format!("{} cannot be edited", path.display()))
    }
}

/// `path` with its links followed, so that a link stays a link and its file gets the change.
pub fn real(path: &Path) -> Result<PathBuf> {
    ensure!(path.is_absolute(), "its path is not absolute");
    let known = path.ancestors().find(|folder| exists(folder)).unwrap_or(path);
    let followed = known.canonicalize().ok();
    let followed =
        followed.with_context(|| format!("the symbolic link {} is broken", known.display()))?;
    Ok(followed.components().chain(path.strip_prefix(known)?.components()).collect())
}

fn read(path: &Path) -> Result<Option<Contents>> {
    let Ok(metadata) = path.metadata() else { return Ok(None) };
    access(path, AccessFlags::R_OK).map_err(std::io::Error::from)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MOST_FILE_BYTES, "it is larger than 1 MiB");
    ensure!(metadata.nlink() == 1, "it has hard links, and replacing it would break them");
    match files::read(path, MOST_FILE_BYTES) {
        Fact::Known(bytes) if bytes.contains(&0) => bail!("it is not plain text, or is UTF-16"),
        Fact::Known(bytes) => Ok(Some(Contents(bytes))),
        Fact::Absent => Ok(None),
        Fact::Unknown(reason) => bail!(reason),
    }
}

#[cfg(test)]
mod tests;
