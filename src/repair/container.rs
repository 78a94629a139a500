//! `fix` for a container. Only a Compose project has a place for a change that lasts: an override
//! file. The user's own files are not edited, and their command is not run again.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rocdxg_doctor_checks::autofix::container::{self as repairs, override_document};
use rocdxg_doctor_checks::facts::{ComposeService, Correction, Cutoff};
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::Report;

use super::asking::{Consent, Signals};
use crate::apply::{Change, Draft, Journal, Scope, Stop};
use crate::container::compose::{HEADING, Up, is_ours};
use crate::exit::Exit;
use crate::output::fix::container::{self as render, Outcome};
use crate::output::{Page, fix::diagnosis, print};
use crate::subject::container::{Containers, services};
use crate::subject::{Description, Examination};

type Service = (ComposeService, Vec<Correction>);

pub fn run(
    examination: &Examination,
    containers: Containers,
    mut journal: Journal,
    consent: Consent,
) -> Result<Exit> {
    let Containers { engine, up, each } = containers;
    let examine = |all: Vec<Description>| -> Result<Vec<Report>> {
        let each = examination.examine_each(all, consent == Consent::Given)?;
        Ok(each.into_iter().map(|(facts, _)| judge(facts)).collect())
    };
    let first = examine(each)?;
    for report in &first {
        let service = repairs::service(report).filter(|_| first.len() > 1);
        let notes = Vec::from_iter(
            service.map(|service| format!("That is for the service {}.", service.name)),
        );
        print(&diagnosis(report, &notes, Page::for_stdout()))?;
    }
    let to_change = |report: &Report| {
        let (service, corrections) = (repairs::service(report)?, repairs::corrections(report));
        let is_possible = !corrections.is_empty() && repairs::can_override(service, &corrections);
        is_possible.then(|| (service.clone(), corrections))
    };
    let mut wanted = Vec::from_iter(first.iter().filter_map(to_change));
    let Some(up) = up.filter(|_| !wanted.is_empty() && !was_interrupted(&first)) else {
        let stop = was_interrupted(&first).then_some(Stop::Interrupted);
        return finish(stop.as_ref().map_or(Outcome::Unchanged, Outcome::Stopped), &first);
    };

    let as_the_files_say = |up: &Up, wanted: &[Service]| {
        let names = Vec::from_iter(wanted.iter().map(|(service, _)| service.clone()));
        examine(services(&engine, up, &names)?)
    };
    // The container may be older than the files, and a fix must suit those.
    if up.is_from_labels() {
        let now = as_the_files_say(&up, &wanted)?;
        if was_interrupted(&now) {
            return finish(Outcome::Stopped(&Stop::Interrupted), &now);
        }
        if now.iter().all(Report::works) {
            return finish(Outcome::OutOfDate { command: &up.command_line(&engine) }, &now);
        }
        wanted = Some(Vec::from_iter(now.iter().filter_map(to_change)))
            .filter(|changes| !changes.is_empty())
            .unwrap_or(wanted);
    }
    let (file, next) = up.with_our_file()?;
    let changes = changes(&file, &up, &up.config(&engine)?, &wanted)?;
    let proposal = render::proposal(&changes, Page::for_stdout());
    print(&proposal)?;
    let signals = Signals::from_now()?;
    if let Some(stop) = consent.refusal(&proposal, "Make these changes?", &signals) {
        return finish(Outcome::Stopped(&stop), &[]);
    }
    let first_file = up.files_in_use().into_iter().next().context("the Compose file is gone")?;
    let (scope, start) = (Scope::Compose(first_file), journal.position());
    let after = changes.iter().try_for_each(|change| journal.make(&scope, change)).and_then(|()| {
        print(&render::checking(Page::for_stdout()))?;
        as_the_files_say(&next, &wanted)
    });
    let failure = |after: &[Report]| {
        after
            .iter()
            .zip(&wanted)
            .find_map(|(report, (_, corrections))| repairs::failure(corrections, report))
    };
    let stop = match after {
        _ if signals.has_interrupted() => Stop::Interrupted,
        Err(error) => {
            Stop::Failed(format!("The change was undone, because of this error: {error:#}"))
        }
        Ok(after) if let Some(why) = failure(&after) => {
            Stop::Failed(format!("The change was undone, because {why}"))
        }
        Ok(after) => {
            let outcome = Outcome::Changed {
                file: &file,
                is_read_as_it_is: up.files_in_use().contains(&file),
                is_a_guess: up.is_from_labels(),
                command: &next.command_line(&engine),
                scope: &scope,
            };
            // A service that only failed along with another is judged at the next start.
            let others = first
                .iter()
                .filter(|report| to_change(report).is_none() && repairs::has_a_known_fault(report));
            return finish(outcome, &Vec::from_iter(after.into_iter().chain(others.cloned())));
        }
    };
    journal.go_back_to(start)?;
    finish(Outcome::Stopped(&stop), &first)
}

fn was_interrupted(reports: &[Report]) -> bool {
    reports.iter().any(|report| report.facts.cutoff == Some(Cutoff::Interrupted))
}

/// Compose merges the documents of one file in order, so a later fix only adds its own.
fn changes(
    file: &Path,
    up: &Up,
    config: &serde_json::Value,
    wanted: &[Service],
) -> Result<Vec<Change>> {
    ensure!(
        !file.exists() || is_ours(file),
        "{} is in the way, and is not the doctor's",
        file.display()
    );
    let documents = wanted.iter().map(|(service, corrections)| {
        let lines =
            override_document(&service.name, &config["services"][&service.name], corrections);
        lines.join("\n") + "\n"
    });
    let (documents, mut draft) = (Vec::from_iter(documents).join("---\n"), Draft::default());
    let is_in_use = up.files_in_use().iter().any(|listed| listed == file);
    draft.rewrite(file, |old| {
        let start =
            if is_in_use { [old, b"---\n"].concat() } else { format!("{HEADING}\n").into() };
        Ok([start, documents.into()].concat())
    })?;
    Ok(draft.changes())
}

fn finish(outcome: Outcome, reports: &[Report]) -> Result<Exit> {
    print(&render::ending(&outcome, reports, Page::for_stdout()))?;
    Ok(match outcome {
        Outcome::Stopped(Stop::Interrupted) => Exit::Interrupted,
        _ if outcome.is_a_success(reports) => Exit::Success,
        _ => Exit::Failure,
    })
}
