use std::path::Path;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::diff;
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::report::Report;

use crate::cli::{DiffArgs, DiffFormat};
use crate::exit::Exit;
use crate::input::{self, Reading, source};
use crate::output::judged::{Judged, redacted};
use crate::output::{self, Page, json, print};
use crate::probes::environment;

pub fn main(args: &DiffArgs) -> Result<Exit> {
    source::check_standard_input([&args.old, &args.new])?;
    let identity = (!args.no_redact).then(environment::identity);
    let (old, old_notes) = read(&args.old, identity.as_ref())?;
    let (new, new_notes) = read(&args.new, identity.as_ref())?;
    // Redacted first, so that a report saved with $HOME matches one saved with the real path.
    let mut diff = diff::compare(&old, &new);
    diff.notes.extend(old_notes.into_iter().chain(new_notes));
    print(&match args.json || args.format == Some(DiffFormat::Json) {
        true => json::pretty(&diff)?,
        false => output::diff::render(&diff, Page::for_stdout()),
    })?;
    Ok(Exit::Success)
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
    let report = Judged::new(facts, identity, Vec::new())?.report(Reader::Public)?;
    Ok((report, notes.iter().map(|note| redacted(note, identity)).collect()))
}
