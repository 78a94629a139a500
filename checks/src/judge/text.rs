//! From the lines of a text, or of a program's output, to symptoms and their causes.

use std::collections::HashSet;

use super::findings::finding;
use crate::evidence::condition::Holds;
use crate::evidence::stack::Stack;
use crate::facts::{CheckId, Layer, LogFacts, Origin, Sighting};
use crate::faults::likelihood::{Row, TABLE};
use crate::faults::{container_missing_bridge, harmless_message, not_wsl};
use crate::model::{Diagnosis, Fault, Finding, Severity};
use crate::report::SeenSymptom;
use crate::symptoms::SymptomKind::{self, Crash, InstallFailed, MissingLibrary, NoGpu};
use crate::symptoms::clues::{OLLAMA, SAID_TO_WORK};
use crate::symptoms::failures::ERROR;
use crate::symptoms::{WATCHED_RUN, no_gpu};
use crate::{faults, logs};

const CONTAINER_RUN: &str = "rocdxg-doctor run --container NAME";

#[derive(Default)]
pub(super) struct Reading {
    pub findings: Vec<Finding>,
    pub symptoms: Vec<SeenSymptom>,
    /// Why the errors that it has do not count, as a sentence.
    pub excuse: Option<String>,
    pub is_in_a_container: bool,
}

/// A fault that the text shows.
struct Shown {
    fault: &'static Fault,
    diagnosis: Diagnosis,
    /// The symptom that it explains, and the first line of that.
    explains: Option<(SymptomKind, Sighting)>,
    /// Where it was chosen among a symptom's causes.
    decide_with: Option<&'static str>,
}

struct Engine<'a> {
    stack: &'a Stack,
    shown: Vec<Shown>,
    symptoms: Vec<SeenSymptom>,
}

/// The error that remains is diagnosed. If none does, the earlier ones are only named.
pub(super) fn of_text(log: &LogFacts) -> Reading {
    let reported = Vec::from_iter(faults::all().filter_map(|fault| as_reported(fault, log)));
    let mut log = logs::outside_tables(log, !reported.is_empty());
    let stack = logs::stack::of_text(&log);
    let mut reading = read(&stack, reported);
    let solved = log.sightings.iter_mut().filter_map(|line| line.solved_at.take()).max();
    // A plain statement outweighs a message that programs can get past.
    let has_an_end = |symptom: &SeenSymptom| ![NoGpu, MissingLibrary].contains(&symptom.kind);
    let works = SAID_TO_WORK
        .first_in(&log)
        .filter(|_| !reading.symptoms.iter().any(has_an_end) && !no_gpu::is_shown(&stack));
    let excuse = match (solved, works) {
        (Some(line), _) if reading.symptoms.is_empty() => {
            reading = read(&logs::stack::of_text(&log), Vec::new());
            format!("The text has an error, but by line {line} that is solved")
        }
        (_, Some(said)) => {
            format!("The text has an error, but line {} says that it works", said.line)
        }
        _ => return reading,
    };
    for finding in reading.findings.iter_mut().filter(|finding| finding.counts()) {
        (finding.severity, finding.decide_with, finding.fixes) = (Severity::Info, None, Vec::new());
    }
    let excuse = Some(excuse).filter(|_| !reading.symptoms.is_empty());
    Reading { symptoms: Vec::new(), excuse, ..reading }
}

/// For a stack that was measured, with a program's output.
pub(super) fn of_output(stack: &Stack) -> Reading {
    read(stack, Vec::new())
}

fn read(stack: &Stack, reported: Vec<Shown>) -> Reading {
    // A machine's own facts, or a table of them, outrank what a text suggests.
    let is_measured = stack.is_measured() || !reported.is_empty();
    let mut engine = Engine { stack, shown: reported, symptoms: Vec::new() };
    faults::all().filter(|fault| fault.is_shown(stack)).for_each(|fault| engine.add_shown(fault));
    TABLE.iter().filter(|row| row.symptom.is_shown(stack)).for_each(|row| engine.explain(row));
    faults::all().filter(|_| !is_measured).for_each(|fault| engine.add_risk(fault));
    engine.finish(is_measured)
}

impl Engine<'_> {
    fn has(&self, fault: &Fault) -> bool {
        self.shown.iter().any(|shown| shown.fault.id == fault.id)
    }

    fn add(&mut self, fault: &'static Fault, diagnosis: Diagnosis) -> &mut Shown {
        let diagnosis = (fault.fit)(diagnosis, &self.stack.output, self.stack);
        self.shown.push_mut(Shown { fault, diagnosis, explains: None, decide_with: None })
    }

    /// For a line that only this fault prints.
    fn add_shown(&mut self, fault: &'static Fault) {
        let log = &self.stack.output;
        let Some(line) = log.first(fault.id).filter(|_| !self.has(fault)) else { return };
        let diagnosis = Diagnosis::new(fault.severity_in_logs, fault.title);
        let shown = self.add(fault, diagnosis.because_all(log.quotes(fault.id)));
        if let Some(kind) = fault.kind.filter(|_| shown.diagnosis.severity == Severity::Fail) {
            shown.explains = Some((kind, line.clone()));
            let summary = shown.diagnosis.summary.clone();
            let seen = SeenSymptom::new(kind, summary, Some(line));
            self.symptoms.push(SeenSymptom { cause: Some(fault.id), ..seen });
        }
    }

    /// Gives a symptom to the failure that it follows from, or else to its likeliest cause.
    fn explain(&mut self, row: &Row) {
        let (stack, symptom) = (self.stack, row.symptom);
        let Some(line) = stack.output.first(symptom.key) else { return };
        let is_elsewhere = stack.origin.is_some_and(|origin| origin != Origin::Wsl);
        let is_needless = symptom.key == ERROR.key && !self.symptoms.is_empty();
        if is_needless || (line.in_words && is_elsewhere) {
            return;
        }
        let mut seen = SeenSymptom::new(symptom.kind, symptom.summary.into(), Some(line));
        let (lines, causes) = (stack.output.quotes(symptom.key), ranked(row, stack));
        seen.possible_causes = causes.iter().map(|(fault, _)| fault.id).collect();
        let is_spoken_for = causes.first().is_some_and(|(_, holds)| holds.reason().is_some());
        let accounts = |shown: &&mut Shown| shown.accounts_for(row, line, is_spoken_for);
        if let Some(cause) = self.shown.iter_mut().find(accounts) {
            let evidence = &mut cause.diagnosis.evidence;
            if !stack
                .output
                .showing(cause.fault.id)
                .any(|sighting| sighting.place() == line.place())
            {
                evidence.extend(Vec::from_iter(
                    lines.into_iter().filter(|line| !evidence.contains(line)),
                ));
            }
            seen.cause = Some(cause.fault.id);
            return self.symptoms.push(seen);
        }
        let decide_with = match symptom.decide_with {
            _ if stack.is_in_a_container && !stack.is_measured() => CONTAINER_RUN,
            WATCHED_RUN if OLLAMA.is_in(&stack.output) && !stack.is_in_a_container => {
                "rocdxg-doctor run --unit ollama"
            }
            command => command,
        };
        seen.decide_with = Some(decide_with);
        if let Some((fault, holds)) = causes.first().filter(|cause| self.may_name(row, line, cause))
        {
            // Beside a cause that the facts show, only one that they also speak for is a rival.
            let is_certain = matches!(holds, Holds::Yes(_));
            let rivals =
                causes[1..].iter().filter(|cause| !is_certain || cause.1.reason().is_some());
            let mut diagnosis = Diagnosis::fail(fault.title).inferred().because_all(lines);
            diagnosis.evidence.extend(holds.reason().map(String::from));
            diagnosis.also_possible = rivals.map(|(rival, _)| rival.id).collect();
            diagnosis.is_likeliest = !diagnosis.also_possible.is_empty();
            // A remark on the same fault is now part of the failure.
            let remarks = self.shown.extract_if(.., |shown| shown.fault.id == fault.id);
            diagnosis.evidence.extend(remarks.flat_map(|shown| shown.diagnosis.evidence));
            let shown = self.add(fault, diagnosis);
            (shown.explains, shown.decide_with) =
                (Some((symptom.kind, line.clone())), Some(decide_with));
            seen.cause = Some(fault.id);
        }
        self.symptoms.push(seen);
    }

    /// A line that any machine could print needs something that ties it to ROCm. A sentence needs
    /// WSL too, and gives way to what a program has printed.
    fn may_name(&self, row: &Row, line: &Sighting, (fault, holds): &(&Fault, Holds)) -> bool {
        let (stack, is_wsl) = (self.stack, self.stack.origin == Some(Origin::Wsl));
        let is_outweighed = line.in_words && self.symptoms.iter().any(|symptom| !symptom.in_words);
        let is_usual = row.usual.iter().any(|other| other.id == fault.id) && !is_outweighed;
        let is_ours = match line.in_words || row.symptom.is_vague {
            true => stack.is_amd && (is_wsl || !line.in_words),
            false => stack.is_amd || (is_wsl && stack.has_rocm_torch != Some(false)),
        };
        is_ours && (is_usual || holds.reason().is_some())
    }

    /// For a fault that the facts show, with no symptom of its own.
    fn add_risk(&mut self, fault: &'static Fault) {
        let Some(severity) = fault.by_facts_alone.filter(|_| !self.has(fault)) else { return };
        let holds = fault.holds(self.stack);
        let severity = match holds {
            Holds::Yes(_) => severity,
            _ if self.symptoms.is_empty() => Severity::Info,
            _ => severity.max(Severity::Warn),
        };
        if let Some(reason) = holds.reason().filter(|_| self.stack.is_amd) {
            self.add(fault, Diagnosis::new(severity, fault.title).inferred().because(reason));
        }
    }

    fn finish(self, is_measured: bool) -> Reading {
        let Self { stack, mut shown, mut symptoms } = self;
        let remark =
            |fault, diagnosis| Shown { fault, diagnosis, explains: None, decide_with: None };
        let harmless = harmless_message::remarks(&stack.output).into_iter();
        shown.extend(harmless.map(|diagnosis| remark(&harmless_message::FAULT, diagnosis)));
        let hidden = Vec::from_iter(shown.iter().flat_map(|shown| shown.diagnosis.hides.clone()));
        shown.retain(|shown| !hidden.contains(&shown.fault.id));
        let sign = logs::stack::origin(&stack.output).map(|(_, sign)| sign);
        match stack.origin {
            Some(Origin::Wsl) => {}
            _ if is_measured && !stack.is_measured() => {}
            Some(origin) => {
                shown.retain_mut(|shown| shown.applies_to(origin));
                shown.extend(
                    sign.map(|sighting| {
                        remark(&not_wsl::FAULT, not_wsl::in_a_text(origin, sighting))
                    }),
                );
                symptoms.iter_mut().for_each(|symptom| {
                    (symptom.possible_causes, symptom.decide_with) = (vec![], None)
                });
            }
            None => {
                let counted =
                    shown.iter_mut().filter(|shown| shown.diagnosis.severity != Severity::Info);
                counted.for_each(|shown| shown.diagnosis.summary += ", assuming that this is WSL");
            }
        }
        let is_named = |id: &&str| shown.iter().any(|shown| shown.fault.id == *id);
        symptoms.iter_mut().for_each(|symptom| symptom.cause = symptom.cause.filter(is_named));
        let mut listed = HashSet::new();
        symptoms.retain(|symptom| {
            listed.insert((
                symptom.kind,
                symptom.cause,
                symptom.cause.map_or(symptom.line, |_| None),
            ))
        });
        // An install that a program then ran on was got past.
        let at_work = shown
            .iter()
            .flat_map(|shown| &shown.explains)
            .filter(|explained| explained.0 != InstallFailed);
        let last = at_work
            .filter(|explained| !explained.1.in_words)
            .map(|explained| explained.1.line)
            .max();
        shown.sort_by_key(|Shown { fault, diagnosis, explains, .. }| {
            let is_past = matches!(explains, Some((InstallFailed, at)) if Some(at.line) < last);
            (!diagnosis.comes_first, is_past, faults::all().position(|other| other.id == fault.id))
        });
        // A container's options are quickly tried, and one that did not start has no name to give.
        let decides = |fault: &Fault| {
            fault.check() != Some(CheckId::Containers)
                && fault.id != container_missing_bridge::FAULT.id
        };
        let resolve = |Shown { fault, diagnosis, decide_with, .. }| Finding {
            decide_with: decide_with.filter(|_| decides(fault) && !diagnosis.comes_first),
            ..finding(fault, diagnosis, stack)
        };
        let (findings, is_in_a_container) =
            (shown.into_iter().map(resolve).collect(), stack.is_in_a_container);
        Reading { findings, symptoms, excuse: None, is_in_a_container }
    }
}

/// The causes that the facts leave: those that they speak for, and then the others.
fn ranked(row: &Row, stack: &Stack) -> Vec<(&'static Fault, Holds)> {
    let judged = |faults: [&[&'static Fault]; 2]| {
        faults.concat().into_iter().map(|fault| (fault, fault.holds(stack)))
    };
    let sure = judged([row.rare, row.usual]).filter(|cause| matches!(cause.1, Holds::Yes(_)));
    let likely = judged([row.rare, row.usual]).filter(|cause| matches!(cause.1, Holds::Likely(_)));
    let open = judged([row.usual, row.rare]).filter(|cause| cause.1 == Holds::Unknown);
    let mut listed = HashSet::new();
    sure.chain(likely).chain(open).filter(|cause| listed.insert(cause.0.id)).collect()
}

impl Shown {
    /// A failure of the same kind does not, where the facts speak for one of the row's own causes.
    fn accounts_for(&self, row: &Row, line: &Sighting, is_spoken_for: bool) -> bool {
        if self.diagnosis.severity != Severity::Fail {
            return false;
        }
        let Some((kind, first)) = &self.explains else { return true };
        let stops_startup = self.fault.check().is_some_and(|check| check.layer() <= Layer::Agents)
            && [NoGpu, MissingLibrary, Crash].contains(kind);
        // A framework's own way of missing the GPU does not explain ROCm's.
        let is_alike = match row.symptom.kind {
            NoGpu => stops_startup || (*kind == NoGpu && self.decide_with.is_some()),
            shown => shown == *kind && !is_spoken_for,
        };
        let is_its_cause = row.causes().any(|fault| fault.id == self.fault.id);
        let is_the_same_line = first.place() == line.place();
        is_alike || is_its_cause || is_the_same_line || row.symptom.is_vague || line.in_words
    }

    /// Whether anything is left of it in a text that is not from ROCm on WSL.
    fn applies_to(&mut self, origin: Origin) -> bool {
        let (origins, severity) = self.fault.elsewhere;
        self.diagnosis.severity = severity;
        origins.contains(&origin)
    }
}

/// The finding that a pasted table of the doctor's own names by its id.
fn as_reported(fault: &'static Fault, log: &LogFacts) -> Option<Shown> {
    let (line, severity) = logs::reported(fault, log)?;
    let diagnosis = Diagnosis::new(severity, fault.title).because(line.quote()).because(
        "This comes from the doctor's own table, which omits details. A report made with --format \
         markdown has them all",
    );
    Some(Shown { fault, diagnosis, explains: None, decide_with: None })
}
