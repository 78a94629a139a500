use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rocdxg_doctor_checks::diff::{self, Diff};
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::report::Report;

use crate::cli::{DiffArgs, DiffFormat};
use crate::exit::Exit;
use crate::history::History;
use crate::input::{self, Reading, source};
use crate::login;
use crate::output::judged::{JudgedReport, redacted};
use crate::output::{self, Page, json, print};
use crate::probes::environment;

pub fn main(args: &DiffArgs) -> Result<Exit> {
    let diff = match args.old.as_ref().zip(args.new.as_ref()) {
        Some((old, new)) => of_files(old, new, args.no_redact)?,
        None => of_the_history()?,
    };
    print(&match args.json || args.format == Some(DiffFormat::Json) {
        true => json::pretty(&diff)?,
        false => output::diff::render(&diff, Page::for_stdout()),
    })?;
    Ok(Exit::Success)
}

fn of_files(old: &PathBuf, new: &PathBuf, no_redact: bool) -> Result<Diff> {
    source::check_standard_input([old, new])?;
    let identity = (!no_redact).then(environment::identity);
    let (old, old_notes) = read(old, identity.as_ref())?;
    let (new, new_notes) = read(new, identity.as_ref())?;
    // Redacted first, so that a report saved with $HOME matches one saved with the real path.
    let mut diff = diff::compare(&old, &new);
    diff.notes.extend(old_notes.into_iter().chain(new_notes));
    Ok(diff)
}

fn of_the_history() -> Result<Diff> {
    const INSTEAD: &str = "To compare two saved reports, run: rocdxg-doctor diff OLD NEW";
    let history = History::of(&login::shell()?);
    let history = history.with_context(|| {
        format!("there is no history where CI is set, or without a home directory. {INSTEAD}")
    })?;
    let (passed, latest) = history.last_pair().context("cannot read the history")?;
    let latest = latest.with_context(|| {
        format!("the history is empty, since only rocdxg-doctor run adds to it. {INSTEAD}")
    })?;
    let subject = diff::subject(&latest.facts).unwrap_or("this machine".into());
    let passed = passed.with_context(|| {
        format!("the latest run was about {subject}, and the history has no run in which GPU work passed for that. {INSTEAD}")
    })?;
    let [then, now] = [passed.time, latest.time].map(output::diff::local);
    let note = match passed.facts == latest.facts {
        true => format!(
            "The latest run was about {subject}, on {now}, and it worked. To compare, run that again."
        ),
        false => format!(
            "These runs are about {subject}: the last that worked, on {then}, and the latest, on {now}."
        ),
    };
    let mut diff = diff::compare(&judge(passed.facts), &judge(latest.facts));
    diff.notes.insert(0, note);
    Ok(diff)
}

/// The report in a file, and what else is to be said about how it was read.
fn read(path: &Path, identity: Option<&Identity>) -> Result<(Report, Vec<String>)> {
    let Reading { facts, mut notes, has_a_report } =
        input::read(std::iter::once(source::open(path)))?;
    // That an input is a report goes without saying here.
    notes.retain(|note| !note.is_guidance);
    if !has_a_report {
        let reasons = String::from_iter(notes.iter().map(|note| format!(" {}", note.text)));
        bail!(
            "{} holds no saved report that can be read.{reasons} To save one: rocdxg-doctor run \
             --output report.json",
            source::name(path)
        );
    }
    let report = JudgedReport::new(facts, identity, Vec::new())?.report(Reader::Public)?;
    Ok((report, notes.iter().map(|note| redacted(note, identity)).collect()))
}
