//! Reading whatever people paste, in constant memory.

mod clean;
mod reports;
mod scan;
pub mod source;
mod speakers;

pub use reports::saved::{Saved, read as read_report};
use std::io::{self, Read};
use std::sync::mpsc;

use anyhow::{Context, Result, bail};
use clean::{blocks, escapes, json, wrapped};
use flate2::read::MultiGzDecoder;
use reports::capture::Capture;
pub use reports::later::facts_in;
use reports::thread::fault_ids;
use rocdxg_doctor_checks::facts::{Facts, LogFacts};
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::logs::Collector;
use rocdxg_doctor_checks::report::Note;
use scan::Scanner;
use serde_json::Value;
use speakers::Speakers;

use crate::{files, text};

const HEAD_BYTES: u64 = 8 << 10;
const WAITING_BLOCKS: usize = 2;
const GZIP: &[u8] = b"\x1f\x8b";

pub struct Input {
    pub name: String,
    pub reader: Box<dyn Read>,
}

pub struct Reading {
    pub facts: Facts,
    /// How the inputs were read.
    pub notes: Vec<Note>,
    pub has_a_report: bool,
}

pub fn read(inputs: impl ExactSizeIterator<Item = Result<Input>>) -> Result<Reading> {
    let several = inputs.len() > 1;
    let mut collector = Collector::of_a_paste();
    let (mut report, mut has_logs, mut notes) = (None, false, Vec::new());
    for (index, input) in inputs.enumerate() {
        let Input { name, reader } = input?;
        let mut scanner = Scanner::new(&mut collector, (index, several.then_some(&name)));
        let (mut capture, mut speakers) = (Capture::default(), Speakers::default());
        let mut feed = |text: &[u8], is_last| capture.feed(text, is_last, &mut scanner);
        let read = decoded(reader).and_then(|text| {
            read_clean(text, |block| feed(&speakers.openers_part(block), false))?;
            feed(&[], true)
        });
        read.with_context(|| name.clone())?;
        scanner.finish();
        if speakers.has_left_out_a_post {
            let note = "Only the posts of the person who opened the thread were diagnosed, since the \
                        others may be about other machines.";
            notes.push(Note::guidance(note));
        }
        let Some(facts) = capture.thread.finish(&name, &mut notes)? else {
            has_logs = true;
            continue;
        };
        if report.replace(*facts).is_some() {
            bail!(
                "{name} is a second saved report. Give one at a time, because each describes one \
                 machine"
            );
        }
    }
    let has_a_report = report.is_some();
    let (mut facts, log) = (report.unwrap_or_default(), collector.finish());
    let is_trouble_beside = !has_logs && adds_trouble(&facts, &log);
    if is_trouble_beside {
        notes.push(
            "The text beside the report shows an error, so it was included in the diagnosis."
                .into(),
        );
    }
    if has_logs || is_trouble_beside {
        facts.log = Some(match facts.log.take() {
            Some(saved) => merged(saved, log)?,
            None => log,
        });
    }
    Ok(Reading { facts, notes, has_a_report })
}

/// Whether the messages of `log` show what `report` does not. The versions that people mention
/// around a report may be past ones, so those alone show nothing.
fn adds_trouble(report: &Facts, log: &LogFacts) -> bool {
    let sightings = log.sightings.iter().filter(|line| !line.in_words).cloned().collect();
    let messages = LogFacts { origin: log.origin, sightings, ..LogFacts::default() };
    let known = fault_ids(&judge(report.clone()));
    let both = judge(Facts { log: Some(messages), ..report.clone() });
    fault_ids(&both).iter().any(|cause| !known.contains(cause)) || both.open_symptom().is_some()
}

/// What a saved report drew out of its logs, with what `more` adds.
fn merged(saved: LogFacts, more: LogFacts) -> Result<LogFacts> {
    let mut all = serde_json::to_value(saved)?;
    for (key, value) in serde_json::to_value(more)?.as_object_mut().into_iter().flatten() {
        match (&mut all[key], value.take()) {
            (Value::Array(items), Value::Array(others)) => items.extend(others),
            (slot @ Value::Null, value) => *slot = value,
            _ => {}
        }
    }
    Ok(serde_json::from_value(all)?)
}

/// The known messages in a program's output, whatever else that holds.
pub fn messages_in(output: impl Read) -> Result<LogFacts> {
    let mut collector = Collector::of_output();
    let mut scanner = Scanner::new(&mut collector, (0, None));
    read_clean(output, |block| {
        scanner.feed(block);
        Ok(())
    })?;
    scanner.finish();
    Ok(collector.finish())
}

/// Gives `each` the text as its program wrote it. Searching a block takes about as long as cleaning
/// the next, so `each` has a thread of its own.
fn read_clean(input: impl Read, mut each: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
    let (cleaned, waiting) = mpsc::sync_channel::<Vec<u8>>(WAITING_BLOCKS);
    std::thread::scope(|scope| {
        let search = move || waiting.into_iter().try_for_each(|block| each(&block));
        let searcher = std::thread::Builder::new().spawn_scoped(scope, search)?;
        let read = blocks::read(input, move |block| {
            let messages = json::messages(block);
            let decoded = escapes::without_quoted_printable(&messages);
            let raw = text::with_line_feeds(&decoded);
            let plain = text::plain(&raw);
            Ok(cleaned.send(wrapped::joined(&escapes::without_markup(&plain), &raw).into())?)
        });
        // Where the search has failed, that is why a block could not be sent.
        searcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(read)
    })
}

/// The first bytes, and the whole input again.
fn peek(mut reader: Box<dyn Read>) -> Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(reader))))
}

/// The input as UTF-8, unless its first bytes show that it is not text.
fn decoded(reader: Box<dyn Read>) -> Result<Box<dyn Read>> {
    let (mut head, mut reader) = peek(reader)?;
    if head.starts_with(GZIP) {
        (head, reader) = peek(Box::new(MultiGzDecoder::new(reader)))
            .context("it is damaged gzip-compressed binary data")?;
    }
    let sample = text::decode(&head);
    if let Some(kind) = binary_kind(&head, &sample) {
        bail!("it is {kind}, not text");
    }
    if head.len() < HEAD_BYTES as usize && sample.trim().is_empty() {
        bail!("it is empty");
    }
    let text = text::decoder(reader);
    Ok(if json::is_a_document(&sample) {
        Box::new(json::document(text).map_err(unreadable)?)
    } else {
        Box::new(text)
    })
}

fn binary_kind(head: &[u8], sample: &str) -> Option<&'static str> {
    let formats: [(&[u8], _); 5] = [
        (GZIP, "binary data that was compressed twice (unpack it first)"),
        (b"PK\x03\x04", "a binary zip archive (unpack it first)"),
        (b"\x7fELF", "a binary program or library"),
        (b"\x89PNG", "a binary picture (paste the text itself)"),
        (b"\xff\xd8\xff", "a binary picture (paste the text itself)"),
    ];
    // Text that has passed through a terminal or a crash has a few control characters of its own.
    let odd = sample
        .chars()
        .filter(|c| c.is_ascii_control() && !"\t\n\r\x07\x08\x0c\x1b".contains(*c))
        .count();
    let is_all_zeros = head.iter().max() == Some(&0);
    let named =
        formats.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| kind);
    named.or((odd * 20 > head.len() || is_all_zeros).then_some("binary data"))
}

fn unreadable(error: io::Error) -> anyhow::Error {
    anyhow::anyhow!("it cannot be read: {}", files::reason(&error))
}

fn line_feeds(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
