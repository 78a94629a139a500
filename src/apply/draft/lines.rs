//! The edits that add or change single lines, and leave every other byte of a file as it is.

use std::path::Path;

use anyhow::{Context, Result};
use memchr::memmem;
use rocdxg_doctor_checks::facts::LineOfFile;

use super::{Draft, Lines, read};
use crate::apply::change::Contents;
use crate::origin::MARK;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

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
            |at: &usize| lines[*at].len() > 1 && self.text.ends_with(lines[*at].trim_ascii());
        let edited = || {
            (self.number - 1..lines.len()).find(|at| !is_ours(&lines[*at])).filter(ends_the_same)
        };
        same.min_by_key(|at| at.abs_diff(self.number - 1)).or_else(edited)
    }
}

impl Draft {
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
            let is_it = |text: &Vec<u8>| text.trim_ascii_end() == line.as_bytes();
            let mentions = |text: &Vec<u8>| memmem::find(text, subject.as_bytes()).is_some();
            if lines.iter().rfind(|text| is_it(text) || mentions(text)).is_some_and(is_it) {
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
            let is_a_comment = |text: &&Vec<u8>| {
                text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).starts_with(b"#")
            };
            insert(lines, lines.iter().take_while(is_a_comment).count(), line);
            Ok(())
        })
    }

    pub fn add_at(&mut self, path: &Path, anchor: &Anchor, line: &str) -> Result<()> {
        self.edit(path, |lines| {
            let at = anchor
                .find(lines)
                .with_context(|| format!("its line {} has changed", anchor.number))?;
            let ours_above = lines[..at].iter().rev().take_while(|text| is_ours(text)).count();
            let indent = indent_of(&lines[at]);
            insert(
                lines,
                if anchor.is_above { at - ours_above } else { at + 1 },
                &format!("{indent}{line}"),
            );
            Ok(())
        })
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
}

fn is_ours(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

fn indent_of(line: &[u8]) -> String {
    line.iter().take_while(|byte| b" \t".contains(byte)).map(|byte| char::from(*byte)).collect()
}

/// It goes after our lines that are at that index already, unless it is one of them.
fn insert(lines: &mut Lines, at: usize, line: &str) {
    let ours = Vec::from_iter(lines[at..].iter().take_while(|text| is_ours(text)));
    if ours.iter().any(|text| text.trim_ascii() == line.trim().as_bytes()) {
        return;
    }
    let end = at + ours.len();
    if let Some(above) = lines[..end].last_mut().filter(|text| !text.ends_with(b"\n")) {
        above.push(b'\n');
    }
    lines.insert(end, ended(line));
}

fn ended(line: &str) -> Vec<u8> {
    format!("{line}\n").into()
}
