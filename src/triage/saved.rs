//! Finding a saved report, bare or inside other text.

use anyhow::{Result, bail};
use memchr::{memchr_iter, memmem};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::report::{SCHEMA, TOOL_NAME};
use serde::Deserialize;

use crate::text::plain;

/// A real report is under 100 KiB.
pub const MOST_REPORT_BYTES: usize = 2 << 20;
/// How far a report's opening brace may lie before the tool's name, as when its keys are sorted.
const LOOK_BACK_BYTES: usize = 256 << 10;
const TOP_KEYS: [&str; 9] = [
    "schema",
    "tool",
    "verdict",
    "summary",
    "notes",
    "findings",
    "checks",
    "tested_fixes",
    "facts",
];
const MOST_ATTEMPTS: usize = 8;

pub enum Saved {
    Nothing,
    /// With where, and how.
    Damaged(String),
    Report(Box<Facts>),
}

/// Keeps the part of a stream that could be a report.
pub struct Capture {
    input_size: Option<u64>,
    kept: Vec<u8>,
    lines_dropped: usize,
    is_whole: bool,
    has_report: bool,
}

/// Where the tool's name stands as the value of a key `name`.
fn names_of_the_tool(text: &[u8]) -> impl Iterator<Item = usize> {
    memmem::find_iter(text, TOOL_NAME).filter(|at| {
        let before = &text[at.saturating_sub(24)..*at];
        before.ends_with(b"\"") && memmem::find(before, b"\"name\"").is_some()
    })
}

impl Capture {
    pub fn new(input_size: Option<u64>) -> Self {
        Self { input_size, kept: Vec::new(), lines_dropped: 0, is_whole: true, has_report: false }
    }

    /// `bytes` continue the input as it is. `cleaned` is about the same stretch, made plain.
    pub fn feed(&mut self, bytes: &[u8], cleaned: &[u8]) -> Result<()> {
        if !self.has_report && self.kept.len() > 4 * LOOK_BACK_BYTES {
            let dropped = self.kept.drain(..self.kept.len() - LOOK_BACK_BYTES);
            self.lines_dropped += memchr_iter(b'\n', dropped.as_slice()).count();
            self.is_whole = false;
        }
        if self.kept.len() <= MOST_REPORT_BYTES + 4 * LOOK_BACK_BYTES {
            self.kept.extend_from_slice(bytes);
        }
        self.has_report = self.has_report || names_of_the_tool(cleaned).next().is_some();
        // UTF-16 takes two bytes a character.
        let is_too_large = self.kept.len() > MOST_REPORT_BYTES
            || self.input_size > Some(2 * MOST_REPORT_BYTES as u64);
        if self.has_report
            && is_too_large
            && self.is_whole
            && opens_a_report(self.kept.trim_ascii_start())
        {
            bail!(
                "it is a report of more than {} MiB, the limit; real ones are under 100 KiB",
                MOST_REPORT_BYTES >> 20
            );
        }
        Ok(())
    }

    /// Of several reports in one thread, the last sound one counts.
    pub fn finish(self) -> Result<Saved> {
        let mut outcome = Saved::Nothing;
        if self.has_report {
            // Cleaning could change a report's own strings, so it is the second try.
            for text in [&self.kept[..], &plain(&self.kept)] {
                let names: Vec<_> = names_of_the_tool(text).collect();
                for name in names.into_iter().rev().take(MOST_ATTEMPTS) {
                    match self.parse_around(text, name)? {
                        report @ Saved::Report(_) => return Ok(report),
                        damaged @ Saved::Damaged(_) => outcome = damaged,
                        Saved::Nothing => {}
                    }
                }
            }
        }
        Ok(outcome)
    }

    fn parse_around(&self, text: &[u8], name: usize) -> Result<Saved> {
        let line_of = |at: usize| self.lines_dropped + 1 + memchr_iter(b'\n', &text[..at]).count();
        let mut braces = memchr_iter(b'{', &text[..name]).rev();
        let Some(start) = braces.find(|at| opens_a_report(&text[*at..])) else {
            let is_ours = memmem::find(text, b"\"facts\"").is_some()
                || memmem::find(text, b"\"verdict\"").is_some();
            return Ok(if is_ours {
                Saved::Damaged(format!("before line {}: its beginning is missing", line_of(name)))
            } else {
                Saved::Nothing
            });
        };
        let margin = start - memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let body = &text[start..text.len().min(start + MOST_REPORT_BYTES)];
        let (error, lost_columns) = match parse(body)? {
            Ok(facts) => return Ok(Saved::Report(facts)),
            Err(error) if margin == 0 => (error, 0),
            Err(plain) => match parse(&without_margin(body, margin))? {
                Ok(facts) => return Ok(Saved::Report(facts)),
                Err(error) if error.inner().line() > plain.inner().line() => (error, margin),
                Err(_) => (plain, 0),
            },
        };
        let (inner, path) = (error.inner(), error.path().to_string());
        let column = inner.column() + if inner.line() == 1 { margin } else { lost_columns };
        let message = inner.to_string();
        let message = if inner.is_eof() {
            "it ends too soon"
        } else {
            message.split(" at line ").next().unwrap_or_default()
        };
        let place =
            format!("at line {}, column {column}", line_of(start) + inner.line().saturating_sub(1));
        let within = if path.len() > 1 { format!(", in {path}") } else { String::new() };
        Ok(Saved::Damaged(format!("{place}{within}: {message}").chars().take(300).collect()))
    }
}

/// Whether `text` starts with a brace whose first key is one of a report's own.
fn opens_a_report(text: &[u8]) -> bool {
    let mut pieces = text[..text.len().min(200)].split(|byte| *byte == b'"');
    // After an empty object, the next key is its parent's.
    pieces.next().is_some_and(|opening| opening.starts_with(b"{") && !opening.contains(&b'}'))
        && pieces.next().is_some_and(|key| TOP_KEYS.iter().any(|own| own.as_bytes() == key))
}

/// A Markdown quote or a log's timestamps put a margin of one width before every line.
fn without_margin(body: &[u8], margin: usize) -> Vec<u8> {
    let lines = body.split_inclusive(|byte| *byte == b'\n').enumerate();
    lines
        .flat_map(|(index, line)| &line[if index == 0 { 0 } else { margin.min(line.len() - 1) }..])
        .copied()
        .collect()
}

type Damage = serde_path_to_error::Error<serde_json::Error>;

/// Reads the report that `text` starts with. A newer format is an error rather than damage.
fn parse(text: &[u8]) -> Result<Result<Box<Facts>, Damage>> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u64,
    }
    #[derive(Deserialize)]
    struct Whole {
        facts: Box<Facts>,
    }
    let reader = || serde_json::Deserializer::from_slice(text);
    match serde_path_to_error::deserialize(&mut reader()) {
        Ok(Versioned { schema }) if schema > SCHEMA => {
            bail!(
                "its report has schema {schema}, and this {TOOL_NAME} reads up to schema {SCHEMA}; use a newer release"
            )
        }
        Ok(_) => {
            Ok(serde_path_to_error::deserialize(&mut reader()).map(|whole: Whole| whole.facts))
        }
        Err(damage) => Ok(Err(damage)),
    }
}
