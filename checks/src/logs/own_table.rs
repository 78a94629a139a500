//! The doctor's own table or Markdown, pasted without the report that it came from.

use super::vocabulary::{clues, symptoms};
use crate::facts::{LogFacts, Sighting};
use crate::faults;
use crate::model::{Fault, Severity};

const KEY: &str = "reported:";
const MARKDOWN_CHECKS: &str = "| Check | Result |";

/// How a line of the doctor's starts.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub phrase: &'static str,
    /// How grave that makes the finding that the line names.
    severity: Option<Severity>,
    part: Part,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// Evidence follows it. It counts only if it names a finding.
    Heading,
    /// It counts only if it names a finding.
    Row,
    /// The first of the checks, which names no finding.
    Top,
    /// It follows the last evidence, and may name a finding.
    End,
}

const fn start(phrase: &'static str, severity: Option<Severity>, part: Part) -> Start {
    Start { phrase, severity, part }
}

pub(super) const STARTS: [Start; 16] = [
    start("BROKEN: ", Some(Severity::Fail), Part::End),
    start("DEGRADED: ", Some(Severity::Warn), Part::End),
    start("READY: ", None, Part::End),
    start("INCONCLUSIVE: ", None, Part::End),
    start(MARKDOWN_CHECKS, None, Part::End),
    start("  ok    platform  ", None, Part::Top),
    start("## rocdxg-doctor ", None, Part::Top),
    start("### FAIL: `", Some(Severity::Fail), Part::Heading),
    start("### WARN: `", Some(Severity::Warn), Part::Heading),
    start("FAIL: ", Some(Severity::Fail), Part::Heading),
    start("WARN: ", Some(Severity::Warn), Part::Heading),
    start("Details of [", None, Part::Heading),
    start("  FAIL  ", Some(Severity::Fail), Part::Row),
    start("  WARN  ", Some(Severity::Warn), Part::Row),
    start("  info  ", Some(Severity::Info), Part::Row),
    start("The fix for [", None, Part::Row),
];
/// A summary wraps, and its id comes last.
pub(super) const WRAPPED_LINES: usize = 2;
/// The most lines from one heading to the next, with room for every check's evidence.
const MOST_LINES_APART: u64 = 300;

/// As a quotation has it.
pub(super) fn unpadded(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn start_of(line: &str) -> Option<Start> {
    let line = unpadded(line);
    let has = |start: &Start| line.contains(&unpadded(start.phrase));
    STARTS.into_iter().find(has)
}

/// What the line that begins with `phrase` shows.
pub(super) fn key_in(phrase: &str, text: &str) -> Option<String> {
    let starts_another = |line: &&str| {
        STARTS.iter().any(|start| line.contains(start.phrase)) || line.contains("Next step")
    };
    let mut lines = text[text.find(phrase)?..].lines();
    let own = lines.next().into_iter().chain(lines.take_while(|line| !starts_another(line)));
    let (open, close) = if phrase.ends_with('`') { ('`', '`') } else { ('[', ']') };
    let mut ids = own.flat_map(|line| line.split(open).skip(1));
    let id = ids.find_map(|rest| faults::find(rest.split(close).next()?)).map(|fault| fault.id);
    let id = match start_of(phrase)?.part {
        Part::Heading | Part::Row => id?,
        Part::End if start_of(phrase)?.severity.is_some() => id.unwrap_or_default(),
        Part::Top | Part::End => "",
    };
    Some(format!("{KEY}{id}"))
}

/// The line of a table that names `fault`, and how grave the table says that it is.
pub(crate) fn reported<'a>(fault: &Fault, log: &'a LogFacts) -> Option<(&'a Sighting, Severity)> {
    let lines = || {
        log.sightings.iter().filter(|sighting| sighting.shows.strip_prefix(KEY) == Some(fault.id))
    };
    let stated = lines().find_map(|line| Some((line, start_of(&line.text)?.severity?)));
    stated.or(lines().next().map(|line| (line, Severity::Fail)))
}

/// `log` without what a table quotes, and without the doctor's own sentences around that.
pub(crate) fn outside_tables(log: &LogFacts, has_a_table: bool) -> LogFacts {
    let is_a_clue = |line: &Sighting| clues().any(|clue| clue.key == line.shows);
    let is_vague =
        |line: &Sighting| symptoms().any(|symptom| symptom.is_vague && symptom.key == line.shows);
    let is_in_a_verdict = |line: &Sighting| {
        let is_above = |sighting: &Sighting| {
            (sighting.line..=sighting.line + WRAPPED_LINES as u64).contains(&line.line)
        };
        log.showing(KEY).any(|sighting| {
            sighting.file == line.file && is_above(sighting) && sighting.text.ends_with(':')
        })
    };
    let is_prose =
        |sighting: &Sighting| sighting.in_words || is_vague(sighting) || is_in_a_verdict(sighting);
    let is_ours =
        |sighting: &Sighting| is_in_a_table(sighting, log) || (has_a_table && is_prose(sighting));
    let others = log.sightings.iter().filter(|line| is_a_clue(line) || !is_ours(line));
    LogFacts { sightings: others.cloned().collect(), ..log.clone() }
}

/// Whether `line` lies within a table, whose evidence quotes what its findings rest on.
fn is_in_a_table(line: &Sighting, log: &LogFacts) -> bool {
    let rows = log
        .sightings
        .iter()
        .filter(|sighting| sighting.shows.starts_with(KEY) && sighting.file == line.file);
    let Some(above) = rows
        .clone()
        .filter(|sighting| sighting.line <= line.line)
        .max_by_key(|sighting| sighting.line)
    else {
        return false;
    };
    let is_in_its_summary = above.shows != KEY && line.line <= above.line + WRAPPED_LINES as u64;
    let is_open = start_of(&above.text).is_some_and(|start| start.part != Part::End);
    let goes_on = || {
        rows.clone()
            .any(|sighting| (line.line..above.line + MOST_LINES_APART).contains(&sighting.line))
    };
    let is_a_check = above.text == MARKDOWN_CHECKS && line.text.starts_with('|');
    is_in_its_summary || is_a_check || (is_open && goes_on())
}
