//! Gathering what the lines of a text show, in bounded memory.

use std::collections::HashMap;
use std::ops::Range;

use memchr::memchr_iter;

use super::details::Details;
use super::excerpt::{bare, excerpt};
use super::search::{CONTEXT_BYTES, matches, surroundings};
use super::vocabulary::{gpu_error_in, is_telling};
use super::watches::{Handling, PHRASES, WATCHES};
use super::{own_table, stack};
use crate::facts::{LogFacts, Origin, Sighting};
use crate::faults;
use crate::symptoms::clues::TRACEBACK;
use crate::symptoms::failures::ERROR;
use crate::symptoms::{Clue, Search, gpu_errors, is_an_example, is_harmless, sentences};

/// How many lines with one phrase are read for a value or as a sentence. Reports have both near
/// the start.
const MOST_READINGS: u32 = 500;

/// Where a line is. `file` is its input's position and, among several, its name.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub file: (usize, Option<&'a str>),
    pub line: u64,
}

#[derive(Clone, Default)]
struct Progress {
    is_settled: bool,
    readings: u32,
    /// The line where it was last read, and the place in the text at hand.
    last: (u64, usize),
}

/// A sighting that later lines may repeat.
#[derive(Clone)]
struct Slot {
    index: usize,
    last_line: (usize, u64),
    /// Whether it has been seen in one input, and looked for afresh in the others.
    is_renewed: bool,
    is_passing: bool,
}

#[derive(Clone)]
pub struct Collector {
    reads_sentences: bool,
    progress: Vec<Progress>,
    /// By what it shows, whether in a sentence, and the phrase, which a family leaves out.
    slots: HashMap<(&'static str, bool, Option<usize>), Slot>,
    /// What is kept of each clue's line, by the index of its sighting, unless a finding quotes it.
    bare_clues: HashMap<usize, String>,
    /// The input and the line of the last command that changed the machine.
    last_change: (usize, u64),
    details: Details,
    sightings: Vec<Sighting>,
}

impl Collector {
    /// For a text that a person may have written in.
    pub fn of_a_paste() -> Self {
        Self { reads_sentences: true, ..Self::of_output() }
    }

    /// For what a program has printed. That may hold a prompt, which is no complaint.
    pub fn of_output() -> Self {
        Self {
            reads_sentences: false,
            progress: vec![Progress::default(); WATCHES.len()],
            slots: HashMap::new(),
            bare_clues: HashMap::new(),
            last_change: (0, 0),
            details: Details::default(),
            sightings: Vec::new(),
        }
    }

    pub(crate) fn read(mut self, text: &str) -> LogFacts {
        self.search(text.as_bytes(), 0..text.len(), Position { file: (0, None), line: 1 });
        self.finish()
    }

    /// Reads the lines whose phrases end `within` the text. `at` is where that part starts.
    pub fn search(&mut self, text: &[u8], within: Range<usize>, mut at: Position) {
        let mut counted = within.start;
        self.progress.iter_mut().for_each(|progress| progress.last = (0, 0));
        for (phrase, place) in matches(&PHRASES, text, within) {
            let Progress { is_settled: false, last, .. } = &mut self.progress[phrase] else {
                continue;
            };
            at.line += memchr_iter(b'\n', &text[counted..place.end]).count() as u64;
            counted = place.end;
            // So a line is read a few times at most, however often it has a phrase.
            if last.0 != at.line || place.end - last.1 > CONTEXT_BYTES / 2 {
                *last = (at.line, place.end);
                let line = surroundings(text, place, WATCHES[phrase].0.lines_after);
                self.see(phrase, &String::from_utf8_lossy(line), at);
            }
        }
    }

    fn see(&mut self, phrase: usize, line: &str, at: Position) {
        let ((signature, handling), progress) = (WATCHES[phrase], &mut self.progress[phrase]);
        let is_limited =
            !matches!(handling, Handling::Count(_) | Handling::GpuError | Handling::Error);
        progress.readings += u32::from(is_limited);
        progress.is_settled = progress.readings >= MOST_READINGS;
        let is_only_quoted = || {
            let has_failed = self.sightings.iter().any(|sighting| sighting.shows == TRACEBACK.key);
            // A sentence is read as a whole, whichever of its words led here.
            let at = line
                .position_of(signature.phrase)
                .filter(|_| !matches!(handling, Handling::Sentence));
            let before = &line[..at.unwrap_or(line.len())];
            is_an_example(line, before, has_failed)
        };
        match handling {
            _ if handling.is_for_people() && !self.reads_sentences => progress.is_settled = true,
            _ if !(signature.accepts)(line) => {}
            Handling::Count(_) | Handling::GpuError | Handling::Error | Handling::Sentence
                if self.reads_sentences && is_only_quoted() => {}
            Handling::Extract(extract) => progress.is_settled |= extract(line, &mut self.details),
            Handling::Report => self.note_reported(signature.phrase, line, at),
            Handling::Count(key) => self.note(key, phrase, line, at),
            Handling::Note(clue) => {
                progress.is_settled = true;
                self.note(clue.key, phrase, line, at);
            }
            Handling::Error
                if faults::all().any(|fault| fault.kind.is_none() && fault.is_shown_by(line)) => {}
            Handling::Error => {
                progress.is_settled = true;
                self.note(ERROR.key, phrase, line, at);
            }
            Handling::GpuError => gpu_errors::symptom_of(line)
                .iter()
                .for_each(|symptom| self.note(symptom.key, phrase, line, at)),
            Handling::Sentence => {
                let said = sentences::symptoms_of(line);
                let is_known =
                    || is_harmless(line) || is_telling(line) || gpu_error_in(line).is_some();
                if !said.is_empty() && !is_known() {
                    said.iter().for_each(|symptom| self.note(symptom.key, phrase, line, at));
                }
            }
            Handling::Solved => self.solve(at),
            Handling::Relapse => {
                let last = self.sightings.iter().map(|sighting| sighting.solved_at).max().flatten();
                self.sightings
                    .iter_mut()
                    .filter(|sighting| sighting.solved_at == last)
                    .for_each(|sighting| sighting.solved_at = None);
            }
            Handling::Change => self.last_change = (at.file.0, at.line),
            Handling::NewTopic => self.last_change = (0, 0),
            Handling::Ends(symptoms) => {
                let (file, changed) = self.last_change;
                for ((key, ..), slot) in &self.slots {
                    let is_before = slot.last_line.0 == file && slot.last_line.1 < changed;
                    if is_before
                        && file == at.file.0
                        && symptoms.iter().any(|symptom| symptom.key == *key)
                    {
                        self.sightings[slot.index].solved_at.get_or_insert(at.line);
                    }
                }
            }
        }
    }

    fn note(&mut self, key: &'static str, phrase: usize, line: &str, at: Position) {
        let ((signature, handling), here) = (WATCHES[phrase], (at.file.0, at.line));
        let in_words = matches!(handling, Handling::Sentence);
        let is_a_family = in_words || matches!(handling, Handling::GpuError);
        let is_passing = !matches!(handling, Handling::Note(Clue { is_passing: false, .. }));
        let (index, last_line) = (self.sightings.len(), (usize::MAX, 0));
        let slot = self.slots.entry((key, in_words, (!is_a_family).then_some(phrase)));
        let slot = slot.or_insert(Slot { index, last_line, is_renewed: false, is_passing });
        let earlier = std::mem::replace(&mut slot.last_line, here);
        if earlier == here {
            return;
        }
        if earlier.0 != here.0 && slot.index < index && !slot.is_renewed {
            // Lines of different inputs have no order, so it is noted in a second one as well.
            (slot.index, slot.is_renewed) = (index, true);
        }
        match self.sightings.get_mut(slot.index) {
            // A quotation of what is solved does not bring it back.
            Some(known) if known.solved_at.is_none() || line.starts_with('>') => known.count += 1,
            known => {
                let (shows, file) = (key.into(), at.file.1.map(String::from));
                let (line, text) = (at.line, (line, excerpt(line, signature.phrase)));
                if let Handling::Note(_) = handling {
                    self.bare_clues.insert(slot.index, bare(text.0, signature.phrase));
                }
                let new = Sighting {
                    shows,
                    file,
                    line,
                    text: text.1,
                    count: 1,
                    in_words,
                    solved_at: None,
                };
                match known {
                    Some(solved) => *solved = new,
                    None => self.sightings.push(new),
                }
            }
        }
    }

    /// What this input has shown so far is over, unless it shows again.
    fn solve(&mut self, at: Position) {
        for slot in
            self.slots.values().filter(|slot| slot.is_passing && slot.last_line.0 == at.file.0)
        {
            self.sightings[slot.index].solved_at.get_or_insert(at.line);
        }
        self.details.outdate();
        self.look_afresh();
    }

    /// For the next input, or for what follows a cure.
    pub fn look_afresh(&mut self) {
        let limited = self.progress.iter_mut();
        limited.for_each(|progress| progress.is_settled = progress.readings >= MOST_READINGS);
    }

    fn note_reported(&mut self, phrase: &str, text: &str, at: Position) {
        let Some(shows) = own_table::key_in(phrase, text) else { return };
        // Any log may have such a word, so a line with no id is not quoted, or kept twice in a row.
        let is_a_repeat =
            |last: &Sighting| last.shows == shows && last.text == own_table::unpadded(phrase);
        if self.sightings.last().is_some_and(is_a_repeat) {
            return;
        }
        let line = text.lines().next().filter(|_| !shows.ends_with(':'));
        let (text, file) = (excerpt(line.unwrap_or(phrase), phrase), at.file.1.map(String::from));
        let (line, count) = (at.line, 1);
        self.sightings.push(Sighting { shows, file, line, text, count, ..Sighting::default() });
    }

    pub fn finish(self) -> LogFacts {
        let mut facts = LogFacts { sightings: self.sightings, ..self.details.into_facts() };
        let sign = stack::origin(&facts).map(|(origin, sign)| (origin, sign.clone()));
        facts.origin = sign.as_ref().map(|(origin, _)| *origin);
        facts.rocm = facts.rocm.or(stack::rocm_of_wheel(&facts));
        // Nobody sees the other clues' lines before publishing them.
        let quoted = sign.filter(|(origin, _)| *origin != Origin::Wsl).map(|(_, sign)| sign);
        for (index, text) in self.bare_clues {
            if quoted.as_ref() != Some(&facts.sightings[index]) {
                facts.sightings[index].text = text;
            }
        }
        stack::keep_one_error(&mut facts);
        facts
    }
}
