//! One change to one path, which knows how to take itself back. This is the journal's format.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access, geteuid};
use rocdxg_doctor_checks::facts::Fact;
use serde::{Deserialize, Serialize};

use super::atomic::{self, PUBLIC, exists, folder_of};
use crate::files;

/// The name of the folder for our own files among the user's settings.
pub const OWN_FOLDER: &str = "rocdxg-doctor";
/// The journal holds each file twice, so only one of a script's size is edited.
pub const MOST_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents(#[serde(with = "hex")] pub Vec<u8>);

/// Paths have their links followed, but for the last part of a link's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    MakeFolder {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
        // A key that is missing must not read as "there was no file", which an undo would then remove.
        #[serde(deserialize_with = "Option::deserialize")]
        before: Option<Contents>,
        after: Contents,
    },
    Link {
        path: PathBuf,
        #[serde(deserialize_with = "Option::deserialize")]
        before: Option<PathBuf>,
        after: PathBuf,
    },
    Move {
        path: PathBuf,
        to: PathBuf,
    },
}

/// What the disk says of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    NotMade,
    Made,
    /// Somebody has changed the path since, and some of the change is still there.
    Edited,
    /// Somebody has changed the path since, and left nothing of the change.
    Overwritten,
}

/// Whether root would not have met this error.
pub fn needs_root(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && !geteuid().is_root()
}

impl Change {
    pub fn path(&self) -> &Path {
        let (Self::MakeFolder { path }
        | Self::Write { path, .. }
        | Self::Link { path, .. }
        | Self::Move { path, .. }) = self;
        path
    }

    /// Whether it touches `place`, or something inside that.
    pub fn touches(&self, place: &Path) -> bool {
        self.path().starts_with(place)
            || matches!(self, Self::Move { to, .. } if to.starts_with(place))
    }

    /// Whether `other` needs it: it makes the folder that `other` is in, or adds the line with which
    /// a shell reads the file that `other` writes.
    pub fn serves(&self, other: &Self) -> bool {
        let names = |text: &Contents| {
            let own = other.path().strip_prefix(folder_of(folder_of(other.path())));
            let own = own.ok().filter(|path| path.starts_with(OWN_FOLDER));
            own.is_some_and(|path| memmem::find(&text.0, path.as_os_str().as_bytes()).is_some())
        };
        match self {
            Self::MakeFolder { path } => other.touches(path),
            Self::Write { before, after, .. } => {
                names(after) && !before.as_ref().is_some_and(names)
            }
            _ => false,
        }
    }

    pub fn state(&self) -> io::Result<State> {
        let path = self.path();
        let kind = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            found => found.ok().map(|metadata| metadata.file_type()),
        };
        Ok(match (self, kind) {
            (Self::MakeFolder { .. }, Some(kind)) if kind.is_dir() => State::Made,
            (Self::Write { before, after, .. }, Some(kind)) if kind.is_file() => {
                access(path, AccessFlags::R_OK)?;
                // Room for what the change itself has added.
                match files::read(path, 2 * MOST_FILE_BYTES).map(Contents) {
                    Fact::Known(now) if now == *after => State::Made,
                    Fact::Known(now) if Some(&now) == before.as_ref() => State::NotMade,
                    Fact::Known(now) if !has_a_trace(&now, before, after) => State::Overwritten,
                    _ => State::Edited,
                }
            }
            (Self::Link { before, after, .. }, Some(kind)) if kind.is_symlink() => {
                match fs::read_link(path)? {
                    now if now == *after => State::Made,
                    now if Some(&now) == before.as_ref() => State::NotMade,
                    _ => State::Overwritten,
                }
            }
            (Self::Move { to, .. }, kind) => match (kind.is_some(), exists(to)) {
                (true, false) => State::NotMade,
                (false, true) => State::Made,
                (true, true) => State::Edited,
                (false, false) => State::Overwritten,
            },
            (Self::Write { before: Some(_), .. } | Self::Link { before: Some(_), .. }, None) => {
                State::Overwritten
            }
            (_, None) => State::NotMade,
            // A dotfile may have been moved into a repository, and linked to.
            (Self::Write { .. }, Some(_)) => State::Edited,
            (_, Some(_)) => State::Overwritten,
        })
    }

    /// Fails as making it or taking it back would, for want of permission.
    pub fn check_access(&self) -> io::Result<()> {
        let folder = folder_of(self.path()).ancestors().find(|folder| exists(folder));
        access(folder.unwrap_or(Path::new("/")), AccessFlags::W_OK | AccessFlags::X_OK)?;
        let (Self::Write { path, .. }, Ok(file)) = (self, self.path().metadata()) else {
            return Ok(());
        };
        // The file is replaced, and only root could give the new one to its owner.
        let may_keep_owner = geteuid().is_root() || file.uid() == geteuid().as_raw();
        Ok(access(path, AccessFlags::W_OK)
            .and(may_keep_owner.then_some(()).ok_or(Errno::EACCES))?)
    }

    pub fn make(&self) -> io::Result<()> {
        match self {
            Self::MakeFolder { path } => atomic::make_folder(path),
            Self::Write { path, after, .. } => atomic::write(path, &after.0, PUBLIC),
            Self::Link { path, after, .. } => atomic::link(path, after),
            Self::Move { path, to } => atomic::rename(path, to),
        }
    }

    pub fn take_back(&self) -> io::Result<()> {
        match self {
            Self::MakeFolder { path } => fs::remove_dir(path),
            Self::Write { path, before: Some(old), .. } => atomic::write(path, &old.0, PUBLIC),
            Self::Link { path, before: Some(target), .. } => atomic::link(path, target),
            Self::Write { path, .. } | Self::Link { path, .. } => atomic::remove(path),
            Self::Move { path, to } => atomic::rename(to, path),
        }
    }
}

/// Whether `now` has a line that only `after` had, with or without its comment.
fn has_a_trace(now: &Contents, before: &Option<Contents>, after: &Contents) -> bool {
    fn lines(contents: &Contents) -> impl Iterator<Item = &[u8]> {
        let lines = contents.0.split(|byte| *byte == b'\n');
        lines.map(|line| line[..memmem::find(line, b" #").unwrap_or(line.len())].trim_ascii())
    }
    let old: HashSet<_> = before.iter().flat_map(lines).chain([&b""[..]]).collect();
    let added: HashSet<_> = lines(after).filter(|line| !old.contains(line)).collect();
    added.is_empty() || lines(now).any(|line| added.contains(line))
}
