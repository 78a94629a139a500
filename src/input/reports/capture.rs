//! Taking the saved reports out of a stream, and passing on the rest.

use std::ops::Range;

use anyhow::{Result, bail};
use memchr::{memchr_iter, memmem, memrchr};
use rocdxg_doctor_checks::report::TOOL_NAME;
use serde::Deserialize;
use serde_json::Value;

use super::rendering::{REACH_BYTES, Wording};
use super::saved::{self, Saved};
use super::thread::{Posted, Role, Thread};
use crate::input::line_feeds;
use crate::input::scan::Scanner;

/// A real report is under 100 KiB.
const MOST_REPORT_BYTES: usize = 2 << 20;
/// How far a report's opening brace may lie before the tool's name, as when its keys are sorted.
const LOOK_BACK_BYTES: usize = 256 << 10;
/// Enough to hold the tool's name and its key.
const NAME_BYTES: usize = 64;
const TOP_KEYS: [&str; 11] = [
    "schema",
    "tool",
    "verdict",
    "summary",
    "notes",
    "findings",
    "symptoms",
    "checks",
    "apps",
    "tested_fixes",
    "facts",
];

#[derive(Default)]
pub struct Capture {
    held: Vec<u8>,
    /// Offsets in `held`: the end of what has been passed on, and of what has no name left to read.
    passed: usize,
    searched: usize,
    lines_passed: u64,
    has_passed_text: bool,
    pub thread: Thread,
}

/// Where the tool's name stands as the value of a key `name`.
fn names_of_the_tool(text: &[u8]) -> impl Iterator<Item = usize> {
    memmem::find_iter(text, TOOL_NAME).filter(|at| {
        let before = &text[at.saturating_sub(24)..*at];
        before.ends_with(b"\"") && memmem::find(before, b"\"name\"").is_some()
    })
}

impl Capture {
    /// `scanner` gets the text later, with spaces in place of each sound report and its rendering.
    pub fn feed(&mut self, text: &[u8], is_last: bool, scanner: &mut Scanner) -> Result<()> {
        self.held.extend_from_slice(text);
        while let Some(name) = self.name_from(self.searched) {
            self.pass_on(name.saturating_sub(LOOK_BACK_BYTES), scanner);
            if !is_last && self.held.len() < name + MOST_REPORT_BYTES + REACH_BYTES {
                self.searched = name;
                return Ok(());
            }
            let (end, role) = self.take_report(name)?;
            self.pass_on(end, scanner);
            if role == Role::ShowsACure {
                scanner.forget_before_mark();
            }
            if role != Role::SetAside {
                scanner.mark();
            }
            self.searched = name + 1;
            if self.passed > LOOK_BACK_BYTES {
                self.forget();
            }
        }
        self.searched = self.searched.max(self.held.len().saturating_sub(NAME_BYTES));
        let kept = if is_last { 0 } else { LOOK_BACK_BYTES };
        self.pass_on(self.held.len().saturating_sub(kept), scanner);
        self.forget();
        Ok(())
    }

    fn name_from(&self, from: usize) -> Option<usize> {
        let start = from.saturating_sub(NAME_BYTES);
        names_of_the_tool(&self.held[start..]).map(|at| start + at).find(|at| *at >= from)
    }

    fn pass_on(&mut self, to: usize, scanner: &mut Scanner) {
        let text = &self.held[self.passed..to.max(self.passed)];
        scanner.feed(text);
        self.lines_passed += line_feeds(text);
        self.has_passed_text = self.has_passed_text || !text.trim_ascii_start().is_empty();
        self.passed += text.len();
    }

    fn forget(&mut self) {
        self.held.drain(..self.passed);
        self.searched = self.searched.saturating_sub(std::mem::take(&mut self.passed));
    }

    /// Reads the report around the tool's `name`, and returns where the next may start.
    fn take_report(&mut self, name: usize) -> Result<(usize, Role)> {
        let (text, from) = (&self.held, self.passed.min(name));
        // A report ends before the next one's name, so no text is parsed more than twice.
        let limit = self.name_from(name + 1).unwrap_or(text.len());
        let line_of = |at: usize| self.lines_passed + 1 + line_feeds(&text[from..at]);
        let mut braces = memchr_iter(b'{', &text[from..name]).rev().map(|at| from + at);
        // A finding has a summary too, but it ends before the name.
        let encloses = |at: &usize| opens_a_report(&text[*at..]) && !is_whole(&text[*at..name]);
        let Some(start) = braces.find(encloses) else {
            let keys = [&b"\"facts\""[..], b"\"verdict\""];
            if keys.iter().any(|key| memmem::find(&text[from..limit], key).is_some()) {
                let place = format!("before line {}: its beginning is missing", line_of(name));
                let posted = Posted { line: line_of(name), is_quoted: false, says_trouble: false };
                self.thread.add(posted, Saved::Damaged(place));
            }
            return Ok((name, Role::SetAside));
        };
        let margin = start - memrchr(b'\n', &text[from..start]).map_or(from, |at| from + at + 1);
        let (line, body) = (line_of(start), &text[start..limit.min(start + MOST_REPORT_BYTES)]);
        let (saved, length) = saved::read(body, line, margin);
        let end = start + length;
        let is_bare = !self.has_passed_text && text[from..start].trim_ascii().is_empty();
        if is_bare && length == MOST_REPORT_BYTES {
            bail!(
                "it is a report of more than {} MiB, the limit; real ones are under 100 KiB",
                MOST_REPORT_BYTES >> 20
            );
        }
        let is_damaged = matches!(saved, Saved::Damaged(_));
        let is_quoted = text[start - margin..start].starts_with(b">");
        let role =
            self.thread.add(Posted { line, is_quoted, says_trouble: says_trouble(body) }, saved);
        if is_damaged {
            return Ok((name, role));
        }
        // The next report's own start must stay.
        let rest = &text[end..limit.min(end + REACH_BYTES)];
        let next = memchr_iter(b'{', rest).find(|at| opens_a_report(&rest[*at..]));
        let before = from.max(start.saturating_sub(2 * REACH_BYTES))..start;
        let (wording, mut own) = (Wording::of(&text[start..end]), Vec::from_iter(Some(start..end)));
        for side in [before, end..end + next.unwrap_or(rest.len())] {
            let lines = wording.lines_in(&text[side.clone()]);
            own.extend(lines.iter().map(|at| side.start + at.start..side.start + at.end));
        }
        own.into_iter().for_each(|place| self.blank(place));
        Ok((end, role))
    }

    fn blank(&mut self, place: Range<usize>) {
        self.held[place].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
}

/// Whether `text` starts with a brace whose first key is one of a report's own.
fn opens_a_report(text: &[u8]) -> bool {
    let mut pieces = text[..text.len().min(200)].split(|byte| *byte == b'"');
    // After an empty object, the next key is its parent's.
    pieces.next().is_some_and(|opening| opening.starts_with(b"{") && !opening.contains(&b'}'))
        && pieces.next().is_some_and(|key| TOP_KEYS.iter().any(|known| known.as_bytes() == key))
}

/// Whether `text` starts with a whole JSON value. The limit on a `Value`'s depth bounds the rereading.
fn is_whole(text: &[u8]) -> bool {
    Value::deserialize(&mut serde_json::Deserializer::from_slice(text)).is_ok()
}

/// By the verdict near its start, which even a damaged report has.
fn says_trouble(report: &[u8]) -> bool {
    let head = &report[..report.len().min(400)];
    [&b"\"broken\""[..], b"\"degraded\""].iter().any(|word| memmem::find(head, word).is_some())
}

#[cfg(test)]
mod tests {
    use rocdxg_doctor_checks::report::Report;

    use super::*;

    #[test]
    fn a_report_is_recognised_by_whichever_of_its_keys_comes_first() {
        let schema = schemars::schema_for!(Report);
        for key in schema.get("properties").unwrap().as_object().unwrap().keys() {
            assert!(opens_a_report(format!("{{{key:?}: 1}}").as_bytes()), "{key}");
        }
    }
}
