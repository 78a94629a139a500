//! Reading one saved report.

use rocdxg_doctor_checks::facts::{Facts, Version};
use rocdxg_doctor_checks::redact::without_old_placeholders;
use rocdxg_doctor_checks::report::SCHEMA;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::later;
use crate::text::lines_of;

pub enum Saved {
    Sound(Sound),
    /// With where, and how.
    Damaged(String),
    /// With its schema.
    TooNew(u64),
}

pub struct Sound {
    pub facts: Box<Facts>,
    /// Whether its release is later than this one, and what of it this one cannot read.
    pub is_later: bool,
    pub dropped: Vec<String>,
}

type Damage = serde_path_to_error::Error<serde_json::Error>;

/// The report that `text` starts with, and its length. It is on `line`, after `margin` bytes.
pub fn read(text: &[u8], line: u64, margin: usize) -> (Saved, usize) {
    let mut error = match parse(text) {
        Ok(saved) => return (saved, length(text)),
        Err(error) => error,
    };
    if margin > 0 {
        let restored = without_margin(text, margin);
        match parse(&restored) {
            Ok(saved) => return (saved, length(&restored)),
            Err(later) if later.inner().line() > error.inner().line() => error = later,
            Err(_) => {}
        }
    }
    for margin in [0, margin] {
        let (restored, removed) = without_breaks(&without_margin(text, margin));
        if let Ok(saved) = parse(&restored) {
            let length = length(&restored);
            return (saved, length + removed.iter().filter(|at| **at < length).count());
        }
    }
    let (inner, path) = (error.inner(), error.path().to_string());
    let column = inner.column() + if inner.line() == 1 { margin } else { 0 };
    let message = inner.to_string();
    let (message, length) = match inner.is_eof() {
        true => ("it ends too soon", text.len()),
        false => (message.split(" at line ").next().unwrap_or_default(), 0),
    };
    let line = line + inner.line().saturating_sub(1) as u64;
    let within = if path.len() > 1 { format!(", in {path}") } else { String::new() };
    let place = format!("at line {line}, column {column}{within}: {message}");
    (Saved::Damaged(place.chars().take(300).collect()), length)
}

/// A Markdown quote or a log's timestamps put a margin of one width before every line.
fn without_margin(text: &[u8], margin: usize) -> Vec<u8> {
    let mut restored = Vec::with_capacity(text.len());
    for line in lines_of(text) {
        let blank = if restored.is_empty() { 0 } else { margin.min(line.len() - 1) };
        restored.extend(std::iter::repeat_n(b' ', blank).chain(line[blank..].iter().copied()));
    }
    restored
}

/// Wrapping may have left a line break in a string, for a space or after a hyphen. With the places
/// in the result at which a byte was taken out.
fn without_breaks(text: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut restored, mut removed) = (Vec::with_capacity(text.len()), Vec::new());
    for byte in text {
        match (byte, &restored[..]) {
            (b'\r', _) | (b'\n', [.., b'0'..=b'9' | b'A'..=b'z', b'-'] | [.., b' ']) => {
                removed.push(restored.len());
            }
            (b'\n', _) => restored.push(b' '),
            _ => restored.push(*byte),
        }
    }
    (restored, removed)
}

fn length(json: &[u8]) -> usize {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter::<IgnoredAny>();
    values.next();
    values.byte_offset()
}

fn parse(text: &[u8]) -> Result<Saved, Damage> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u64,
        #[serde(default)]
        tool: Tool,
    }
    #[derive(Default, Deserialize)]
    struct Tool {
        version: Option<String>,
    }
    #[derive(Deserialize)]
    struct Whole<T> {
        facts: T,
    }
    let reader = || serde_json::Deserializer::from_slice(text);
    let Versioned { schema, tool } = serde_path_to_error::deserialize(&mut reader())?;
    if schema > SCHEMA {
        return Ok(Saved::TooNew(schema));
    }
    let is_later = tool.version.as_deref().and_then(Version::leading)
        > Version::leading(env!("CARGO_PKG_VERSION"));
    let (facts, dropped) = match serde_path_to_error::deserialize(&mut reader()) {
        Ok(Whole { facts }) => (facts, Vec::new()),
        Err(damage) if is_later || damage.inner().to_string().starts_with("unknown variant") => {
            let tree = Whole::deserialize(&mut reader()).ok();
            tree.and_then(|tree| later::understood(tree.facts)).ok_or(damage)?
        }
        Err(damage) => return Err(damage),
    };
    Ok(match without_old_placeholders(&Facts::upgraded(*facts)) {
        Ok(facts) => Saved::Sound(Sound { facts: facts.into(), is_later, dropped }),
        Err(error) => Saved::Damaged(error.to_string()),
    })
}
