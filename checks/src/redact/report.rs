//! The report as it is shown. Its conclusions are those of the real facts. Its sentences and
//! commands are written from the redacted facts, so that they hold nothing that those do not, and
//! none of our own words is taken for a name.

use std::slice::from_ref;

use serde_json::Error;

use super::Identity;
use super::names::{self, Name};
use super::text::Redactor;
use super::tree::{self, Kind};
use crate::facts::Facts;
use crate::judge;
use crate::report::{Fix, Form, Report};
use crate::text::shell::{HIDDEN, HOME};

const NOT_REPEATABLE: &str =
    "Redaction hid something that this verdict rests on, so triage of this report may differ.";
const HAS_REAL_PATHS: &str = "Some commands and lines here have real paths, so that they work \
                              when pasted. To publish the report, use --format markdown.";

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// The user, whose commands must work.
    Owner,
    /// Anybody. A command that no longer works is marked as redacted.
    Public,
}

/// The report on the redacted facts, not yet checked against the real one.
#[derive(Clone)]
pub struct UncheckedReport(Report);

impl Identity {
    /// `real` is what [`judge()`] made of the real facts.
    pub fn redact_report(&self, real: &Report, reader: Reader) -> Result<Report, Error> {
        self.finish(self.draft(&real.facts)?, real, reader)
    }

    /// The first half of redacting. It needs no real report, so it can go on beside that one.
    pub fn draft(&self, facts: &Facts) -> Result<UncheckedReport, Error> {
        self.hiding(&names::of(self), facts).map(UncheckedReport)
    }

    pub fn finish(
        &self,
        draft: UncheckedReport,
        real: &Report,
        reader: Reader,
    ) -> Result<Report, Error> {
        let mut shown = self.reworded(draft.0, real)?;
        let mut has_real_paths = false;
        let home = self.shells_home();
        for (fix, real) in fixes_of(&mut shown).zip(fixes_in(real)) {
            if !mean_the_same(&fix.commands, &real.commands, home) {
                fix.redacted = true;
                if reader == Reader::Owner {
                    *fix = Fix { summary: fix.summary.clone(), ..real.clone() };
                    has_real_paths = true;
                }
            }
        }
        if let Some((tested, real)) = shown.tested_fixes.as_mut().zip(real.tested_fixes.as_ref()) {
            let mut real = real.clone();
            for form in Form::ALL {
                if !mean_the_same(tested.lines_mut(form), real.lines_mut(form), home) {
                    let is_restored = reader == Reader::Owner;
                    if is_restored {
                        std::mem::swap(tested.lines_mut(form), real.lines_mut(form));
                    }
                    match is_restored && !real.redacted.contains(&form) {
                        true => tested.redacted.remove(&form),
                        false => tested.redacted.insert(form),
                    };
                    has_real_paths |= is_restored;
                }
            }
        }
        if reader == Reader::Owner {
            for (note, real) in shown.notes.iter_mut().zip(&real.notes) {
                has_real_paths |= restore_command(&mut note.text, real, home);
            }
            for (app, real) in shown.apps.iter_mut().zip(&real.apps) {
                if !mean_the_same(from_ref(&app.command), from_ref(&real.command), home) {
                    (app.command, has_real_paths) = (real.command.clone(), true);
                }
            }
        }
        shown.notes.extend(has_real_paths.then(|| HAS_REAL_PATHS.into()));
        Ok(shown)
    }

    fn shells_home(&self) -> &str {
        self.homes.first().map_or(HOME, |home| home.trim_end_matches('/'))
    }

    fn hiding(&self, names: &[Name], facts: &Facts) -> Result<Report, Error> {
        let redactor = Redactor::new(self, names);
        tree::map(facts, &|text, kind| redactor.hide(text, kind)).map(judge)
    }

    fn reworded(&self, thorough: Report, real: &Report) -> Result<Report, Error> {
        let hiding = |names: &[Name]| self.hiding(names, &real.facts);
        // A host called noble must not get the commands for another release of Ubuntu.
        let is_the_real_fix = |(fix, real): (&Fix, &Fix)| {
            fix.redacted
                || fix.commands.iter().any(|command| command.contains(HOME))
                || mean_the_same(&fix.commands, &real.commands, self.shells_home())
        };
        let is_faithful = |report: &Report| {
            conclusions(report) == conclusions(real)
                && fixes_in(report).zip(fixes_in(real)).all(is_the_real_fix)
        };
        if is_faithful(&thorough) {
            return Ok(thorough);
        }
        let names = names::of(self);
        // A name that a fault looks for, such as part of a library's, is an ordinary word after all.
        let (mut hidden, mut report) = (Vec::new(), hiding(&[])?);
        if !is_faithful(&report) {
            return Ok(scrubbed(Report { facts: thorough.facts, ..real.clone() }, self, &names));
        }
        for name in names {
            hidden.push(name);
            match hiding(&hidden)? {
                with_it if is_faithful(&with_it) => report = with_it,
                _ => drop(hidden.pop()),
            }
        }
        Ok(report)
    }
}

/// Puts back the command that ends a note, if redaction broke it, and says whether it did.
fn restore_command(note: &mut String, real: &str, home: &str) -> bool {
    const START: &str = ": rocdxg-doctor run ";
    let Some(((words, shown), (_, real))) = note.split_once(START).zip(real.split_once(START))
    else {
        return false;
    };
    let is_broken = !mean_the_same(&[shown.into()], &[real.into()], home);
    if is_broken {
        *note = format!("{words}{START}{real}");
    }
    is_broken
}

/// All of a report that is not wording.
fn conclusions(report: &Report) -> impl PartialEq {
    let ids =
        |fixes: &[Fix]| fixes.iter().map(|fix| (fix.id.clone(), fix.tested)).collect::<Vec<_>>();
    let findings = report.findings.iter().map(|finding| {
        (
            finding.id,
            finding.severity,
            finding.inferred,
            finding.allowed,
            &finding.also_possible,
            ids(&finding.fixes),
            ids(&finding.ruled_out),
        )
    });
    let checks = report.checks.iter().map(|check| (check.id, check.status));
    let apps = Vec::from_iter(report.apps.iter().map(|app| (app.status, app.fault)));
    (report.verdict, findings.collect::<Vec<_>>(), checks.collect::<Vec<_>>(), apps)
}

fn fixes_in(report: &Report) -> impl Iterator<Item = &Fix> {
    report.findings.iter().flat_map(|finding| finding.fixes.iter().chain(&finding.ruled_out))
}

fn fixes_of(report: &mut Report) -> impl Iterator<Item = &mut Fix> {
    report
        .findings
        .iter_mut()
        .flat_map(|finding| finding.fixes.iter_mut().chain(&mut finding.ruled_out))
}

/// Whether a shell whose `$HOME` is `home` gets the same words from both.
fn mean_the_same(shown: &[String], real: &[String], home: &str) -> bool {
    let words = |command: &String| {
        Some(shlex::split(command)?.iter().map(|word| word.replace(HOME, home)).collect::<Vec<_>>())
    };
    let is_same =
        |(shown, real)| shown == real || words(shown).is_some() && words(shown) == words(real);
    shown.len() == real.len() && shown.iter().zip(real).all(is_same)
}

/// The last resort, where the redacted facts no longer show the fault: the real report's own
/// sentences, and only those commands that have nothing private in them.
fn scrubbed(mut report: Report, identity: &Identity, names: &[Name]) -> Report {
    let redactor = Redactor::new(identity, names);
    let hide = |text: &mut String| *text = redactor.hide(text, Kind::Prose);
    // Quoting could disguise a name, so a command goes whole.
    let withhold = |lines: &mut Vec<String>| {
        let is_private =
            |line: &String| line.contains("$'") || redactor.hide(line, Kind::Prose) != *line;
        let goes = lines.iter().any(is_private);
        if goes {
            *lines = vec![HIDDEN.into()];
        }
        goes
    };
    for fix in fixes_of(&mut report) {
        hide(&mut fix.summary);
        if withhold(&mut fix.commands) {
            fix.actions.clear();
        }
    }
    if let Some(tested) = &mut report.tested_fixes {
        Form::ALL.into_iter().for_each(|form| _ = withhold(tested.lines_mut(form)));
    }
    for app in &mut report.apps {
        hide(&mut app.summary);
        let mut lines = vec![app.command.clone()];
        withhold(&mut lines);
        app.command = lines.concat();
    }
    let findings =
        report.findings.iter_mut().map(|finding| (&mut finding.summary, &mut finding.evidence));
    let checks = report.checks.iter_mut().map(|check| (&mut check.summary, &mut check.evidence));
    for (summary, lines) in findings.chain(checks) {
        lines.iter_mut().chain([summary]).for_each(hide);
    }
    let notes = report.notes.iter_mut().map(|note| &mut note.text);
    let symptoms = report.symptoms.iter_mut();
    let quoted = symptoms.flat_map(|symptom| {
        symptom.text.iter_mut().chain(&mut symptom.file).chain([&mut symptom.summary])
    });
    notes.chain(quoted).chain([&mut report.summary]).for_each(hide);
    report.notes.push(NOT_REPEATABLE.into());
    report
}
