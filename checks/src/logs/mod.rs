//! Reading pasted text: which lines matter, and what they add up to.

mod ambiguous;
mod clues;
mod context;
mod details;
mod diagnose;
mod harmless;

use std::collections::HashMap;

pub use ambiguous::messages_of;
pub(crate) use details::free_and_total;
pub(crate) use diagnose::diagnose;
pub use harmless::{HARMLESS, Harmless};

use crate::facts::{LogFacts, Sighting};
use crate::faults::{self, Fault};

/// A kind of line: one that has `phrase` in it and that `accepts` agrees to. A phrase holds no
/// quote mark and no run of spaces, since pasting changes both.
#[derive(Clone, Copy)]
pub struct Signature {
    pub phrase: &'static str,
    accepts: fn(&str) -> bool,
}

impl Signature {
    pub(crate) const fn new(phrase: &'static str) -> Self {
        Self { phrase, accepts: |_| true }
    }

    pub(crate) const fn only_if(phrase: &'static str, accepts: fn(&str) -> bool) -> Self {
        Self { phrase, accepts }
    }

    pub fn matches(&self, line: &str) -> bool {
        line.contains(self.phrase) && (self.accepts)(line)
    }
}

impl Fault {
    pub fn is_shown_by(&self, line: &str) -> bool {
        self.signatures.iter().any(|signature| signature.matches(line))
    }
}

/// What to do with a line that has a signature.
#[derive(Clone, Copy)]
enum Action {
    /// Quote it, and count its repeats.
    Count(&'static str),
    /// Quote it; only the first matters.
    Note(&'static str),
    /// Take a value from it, and say whether that is now settled.
    Extract(fn(&str, &mut LogFacts) -> bool),
}

#[derive(Clone)]
struct Rule {
    signature: Signature,
    action: Action,
    settled: bool,
    /// The file and line that it last fired on, so that a line counts once.
    last_line: (usize, u64),
}

/// Where a line is. `file` is its input's position and, among several, its name.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub file: (usize, Option<&'a str>),
    pub line: u64,
}

/// Gathers [`LogFacts`] in bounded memory, from the lines in which the caller finds a phrase.
#[derive(Clone)]
pub struct Collector {
    rules: Vec<Rule>,
    sighting_of: HashMap<usize, usize>,
    facts: LogFacts,
}

/// Every signature that can lead to a finding, with the key that its sightings carry.
pub fn signatures() -> impl Iterator<Item = (&'static str, Signature)> {
    let groups = faults::all()
        .map(|fault| (fault.id, fault.signatures))
        .chain(ambiguous::AMBIGUOUS.iter().map(|message| (message.key, message.signatures)))
        .chain(HARMLESS.iter().map(|message| (message.key, message.signatures)));
    groups.flat_map(|(key, signatures)| signatures.iter().map(move |signature| (key, *signature)))
}

pub fn is_harmless(line: &str) -> bool {
    HARMLESS.iter().flat_map(|message| message.signatures).any(|signature| signature.matches(line))
}

/// Whether `line` is a sign of some fault.
pub fn is_telling(line: &str) -> bool {
    !is_harmless(line) && signatures().any(|(_, signature)| signature.matches(line))
}

impl Default for Collector {
    fn default() -> Self {
        let counted = signatures().map(|(key, signature)| (signature, Action::Count(key)));
        let noted = clues::CLUES.iter().flat_map(|(key, signatures)| {
            signatures.iter().map(|signature| (*signature, Action::Note(key)))
        });
        let extracted = details::EXTRACTORS
            .iter()
            .map(|(phrase, extract)| (Signature::new(phrase), Action::Extract(*extract)));
        let rule =
            |(signature, action)| Rule { signature, action, settled: false, last_line: (0, 0) };
        Self {
            rules: counted.chain(noted).chain(extracted).map(rule).collect(),
            sighting_of: HashMap::new(),
            facts: LogFacts::default(),
        }
    }
}

impl Collector {
    /// The phrases to search for. The other methods take a phrase's index in this.
    pub fn phrases(&self) -> Vec<&'static str> {
        self.rules.iter().map(|rule| rule.signature.phrase).collect()
    }

    /// Whether a line with this phrase could still add anything.
    pub fn wants(&self, phrase: usize) -> bool {
        !self.rules[phrase].settled
    }

    pub fn see(&mut self, phrase: usize, line: &str, at: Position) {
        let rule = &mut self.rules[phrase];
        if rule.last_line == (at.file.0, at.line) || !(rule.signature.accepts)(line) {
            return;
        }
        let key = match rule.action {
            Action::Extract(extract) => return rule.settled = extract(line, &mut self.facts),
            Action::Note(key) => {
                rule.settled = true;
                key
            }
            Action::Count(key) => key,
        };
        rule.last_line = (at.file.0, at.line);
        let sightings = &mut self.facts.sightings;
        let index = *self.sighting_of.entry(phrase).or_insert_with(|| {
            sightings.push(Sighting {
                shows: key.into(),
                file: at.file.1.map(String::from),
                line: at.line,
                text: excerpt(line, rule.signature.phrase),
                count: 0,
            });
            sightings.len() - 1
        });
        sightings[index].count += 1;
    }

    pub fn finish(mut self) -> LogFacts {
        self.facts.origin = clues::origin(&self.facts).map(|(origin, _)| origin);
        self.facts.rocm = self.facts.rocm.or(clues::rocm_of_wheel(&self.facts));
        self.facts
    }
}

/// The line without its Markdown quoting and alignment, cut down to the words around `phrase`.
pub fn excerpt(line: &str, phrase: &str) -> String {
    const MARGIN: usize = 150;
    let line = line.trim_start_matches(['>', ' ', '\t']);
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let at = line.find(phrase.trim()).unwrap_or(0);
    let (from, to) = (at.saturating_sub(MARGIN), (at + phrase.len() + MARGIN).max(2 * MARGIN));
    // Cuts fall between words, since half of a path or a token would escape redaction.
    let head = &line[line.ceil_char_boundary(from)..at];
    let start =
        if from == 0 { 0 } else { at - head.len() + head.find(' ').map_or(head.len(), |i| i + 1) };
    let tail = &line[at..line.floor_char_boundary(to)];
    let end = if to >= line.len() {
        line.len()
    } else {
        at + tail.rfind(' ').unwrap_or(0).max(phrase.trim().len())
    };
    let dots = |cut: bool| if cut { "..." } else { "" };
    let kept = &line[start..line.floor_char_boundary(end)];
    format!("{}{kept}{}", dots(start > 0), dots(end < line.len()))
}
