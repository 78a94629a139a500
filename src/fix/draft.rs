//! Working out the changes that some edits come to, without making any.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use nix::unistd::{AccessFlags, access};
use rocdxg_doctor_checks::facts::{Fact, LineOfFile};

use super::atomic::{exists, folder_of, missing_folders};
use super::change::{Change, Contents, MOST_FILE_BYTES};
use crate::launch::Account;
use crate::origin::MARK;
use crate::{files, syntax};

/// The subfolder for what is moved out of the way.
const ASIDE: &str = "aside";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Default)]
pub struct Draft {
    changes: Vec<Change>,
    /// The scripts among the files, each with its interpreter.
    scripts: Vec<(PathBuf, PathBuf)>,
}

/// Where a new line goes: beside a line that is known by what it says, since ours may have moved it.
#[derive(Clone, PartialEq)]
pub struct Anchor {
    number: usize,
    text: Vec<u8>,
    is_above: bool,
}

impl Anchor {
    pub fn below(LineOfFile { file, line }: &LineOfFile) -> Result<Self> {
        let Contents(bytes) = read(file.as_path())?.with_context(|| format!("{file} is gone"))?;
        let text = bytes.split(|byte| *byte == b'\n').nth(line - 1).unwrap_or_default();
        Ok(Self { number: *line, text: text.trim_ascii_end().into(), is_above: false })
    }

    pub fn above(line: &LineOfFile) -> Result<Self> {
        Ok(Self { is_above: true, ..Self::below(line)? })
    }

    /// The index of the line. If another repair has edited it, it is still where it was.
    fn find(&self, lines: &Lines) -> Option<usize> {
        let same = (0..lines.len()).filter(|at| lines[*at].trim_ascii_end() == self.text);
        let ends_the_same =
            |at: &usize| self.text.ends_with(lines[*at].trim_ascii()) && !is_ours(&lines[*at]);
        let edited = || {
            (self.number - 1..lines.len()).find(|at| !is_ours(&lines[*at])).filter(ends_the_same)
        };
        same.min_by_key(|at| at.abs_diff(self.number - 1)).or_else(edited)
    }
}

/// A file's lines, each with its own ending. They are bytes, since a script may be in any encoding.
type Lines = Vec<Vec<u8>>;

impl Draft {
    /// Only what makes a difference, in an order in which it can be made.
    pub fn changes(&self) -> Vec<Change> {
        let is_idle = |change: &&Change| matches!(change, Change::Write { before: Some(before), after, .. } if before == after);
        self.changes.iter().filter(|change| !is_idle(change)).cloned().collect()
    }

    pub fn write(&mut self, path: &Path, new: &[String]) -> Result<()> {
        self.edit(path, |lines| {
            *lines = new.iter().map(|line| ended(line)).collect();
            Ok(())
        })
    }

    /// Makes sure that the file has `line`, after every other line that mentions `subject`. A file
    /// that is new or empty starts with `heading`. An earlier copy stays, since it may be all that
    /// is in a block of the user's.
    pub fn end_with(
        &mut self,
        path: &Path,
        line: &str,
        subject: &str,
        heading: Option<&str>,
    ) -> Result<()> {
        self.edit(path, |lines| {
            let is_it = |own: &Vec<u8>| own.trim_ascii_end() == line.as_bytes();
            let mentions = |own: &Vec<u8>| memmem::find(own, subject.as_bytes()).is_some();
            if lines.iter().rfind(|own| is_it(own) || mentions(own)).is_some_and(is_it) {
                return Ok(());
            }
            match lines.last_mut() {
                None => lines.extend(heading.map(ended)),
                Some(last) if !last.ends_with(b"\n") => last.push(b'\n'),
                Some(_) => {}
            }
            // A backslash would join our line to the last one.
            if lines.last().is_some_and(|last| last.ends_with(b"\\\n")) {
                lines.push(ended(""));
            }
            lines.push(ended(line));
            Ok(())
        })
    }

    /// Puts `line` before a script's first command. Its first comments may be read by other programs.
    pub fn start_with(&mut self, path: &Path, line: &str) -> Result<()> {
        self.edit(path, |lines| {
            let is_a_comment =
                |own: &&Vec<u8>| own.strip_prefix(BYTE_ORDER_MARK).unwrap_or(own).starts_with(b"#");
            insert(lines, lines.iter().take_while(is_a_comment).count(), line);
            Ok(())
        })
    }

    pub fn add_at(&mut self, path: &Path, anchor: &Anchor, line: &str) -> Result<()> {
        self.edit(path, |lines| {
            let at = anchor
                .find(lines)
                .with_context(|| format!("its line {} has changed", anchor.number))?;
            let ours_above = lines[..at].iter().rev().take_while(|own| is_ours(own)).count();
            let indent = indent_of(&lines[at]);
            insert(
                lines,
                if anchor.is_above { at - ours_above } else { at + 1 },
                &format!("{indent}{line}"),
            );
            Ok(())
        })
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
            let Some((_, interpreter)) = self.scripts.iter().find(|(own, _)| *own == path) else {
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

    /// `number` counts from 1.
    pub fn replace(&mut self, path: &Path, number: usize, from: &str, to: &str) -> Result<()> {
        self.edit(path, |lines| {
            let line = number.checked_sub(1).and_then(|index| lines.get_mut(index));
            let found = line.and_then(|line| Some((memmem::find(line, from.as_bytes())?, line)));
            let (at, line) = found.with_context(|| format!("its line {number} has changed"))?;
            line.splice(at..at + from.len(), to.bytes());
            Ok(())
        })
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

fn is_ours(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

fn indent_of(line: &[u8]) -> String {
    line.iter().take_while(|byte| b" \t".contains(byte)).map(|byte| char::from(*byte)).collect()
}

/// It goes after our lines that are at that index already, unless it is one of them.
fn insert(lines: &mut Lines, at: usize, line: &str) {
    let ours = Vec::from_iter(lines[at..].iter().take_while(|own| is_ours(own)));
    if ours.iter().any(|own| own.trim_ascii() == line.trim().as_bytes()) {
        return;
    }
    let end = at + ours.len();
    if let Some(above) = lines[..end].last_mut().filter(|own| !own.ends_with(b"\n")) {
        above.push(b'\n');
    }
    lines.insert(end, ended(line));
}

fn ended(line: &str) -> Vec<u8> {
    format!("{line}\n").into()
}

/// `path` with its links followed, so that a link stays a link and its file gets the change.
pub fn real(path: &Path) -> Result<PathBuf> {
    ensure!(path.is_absolute(), "its path is not absolute");
    let known = path.ancestors().find(|own| exists(own)).unwrap_or(path);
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
