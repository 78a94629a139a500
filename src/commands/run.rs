use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::facts::{Cutoff, Depth, Facts, Request};
use rocdxg_doctor_checks::faults;
use rocdxg_doctor_checks::redact::Identity;
use rocdxg_doctor_checks::report::worst_of;
use rocdxg_doctor_checks::{CheckId, changes_to_retry, diff, judge};

use super::windows_script;
use crate::cli::{CiArgs, RunArgs};
use crate::exit::Exit;
use crate::history::History;
use crate::output::judged::JudgedReport;
use crate::subject::{Description, Examination, Subject, container};
use crate::{login, output};

pub fn main(args: RunArgs) -> Result<Exit> {
    let mut examination = Examination::of(args.target)?;
    if let Some(exit) = windows_script::explain(&examination.named, "run")? {
        return Ok(exit);
    }
    examination.request.passive = args.passive;
    add_requirements(&args.ci, &mut examination.request)?;
    if args.deep {
        examination.request.depth = Depth::Deep;
    }
    examination.request.duration_seconds = args.duration;
    check_long_tests(&examination)?;
    // Any word of the command may name a file that it reads, such as its script.
    let (named, files) = (&examination.named, examination.named.command.iter().map(PathBuf::from));
    let inputs = named.python.iter().chain(&named.app).cloned().chain(files);
    args.output.check(&Vec::from_iter(inputs))?;

    let shell = login::shell();
    let history = shell.as_ref().ok().filter(|_| !args.no_history).and_then(History::of);
    let (facts, identity, notes) = match container::find(named)? {
        Some(containers) => {
            let (facts, identity, mut notes) =
                examine_each(&examination, containers.each, args.yes)?;
            notes.extend(
                args.retry.then(|| "The doctor never starts a container's command twice.".into()),
            );
            (facts, identity, notes)
        }
        None => {
            let subject = named.find(shell?)?;
            let description = subject.describe();
            let mut notes = description.notes.clone();
            let (mut facts, identity) = examination.examine(description, args.yes)?;
            if args.retry && facts.program.is_some() {
                let refusal = retry(&*subject, &mut facts).err();
                notes.extend(
                    refusal.map(|why| format!("The command was not started again: {why:#}.")),
                );
            }
            (facts, identity, notes)
        }
    };
    let was_interrupted = facts.cutoff == Some(Cutoff::Interrupted);
    let notes = notes.into_iter().map(Into::into).collect();
    let record = history.map(|history| history.about(named, &facts));
    let mut judged =
        JudgedReport::new(facts, (!args.output.no_redact).then_some(&identity), notes)?;
    let kept = record.and_then(|record| Some((record, judged.to_keep(&identity).ok()?)));
    if let Some((record, report)) = kept.as_ref().filter(|(_, report)| report.shows_a_failure())
        && let Some(passed) = record.last_passed()
    {
        let changes = diff::compare(&judge(passed.facts), report);
        judged.lead_with(output::diff::since_it_worked(&changes, passed.time).into());
    }
    let exit = args.output.deliver_judged(&judged, args.ci.strict);
    kept.iter().for_each(|(record, report)| record.add(report));
    let exit = exit?;
    Ok(if was_interrupted { Exit::Interrupted } else { exit })
}

/// A report is about one container, so it is that of the one that fares worst. Notes give the others.
fn examine_each(
    examination: &Examination,
    all: Vec<Description>,
    takes_risks: bool,
) -> Result<(Facts, Identity, Vec<String>)> {
    let mut each = examination.examine_each(all, takes_risks)?;
    let mut notes = Vec::new();
    if each.len() > 1 {
        let reports = Vec::from_iter(each.iter().map(|(facts, _)| judge(facts.clone())));
        let worst = worst_of(&reports);
        let others = reports.iter().enumerate().filter(|(at, _)| *at != worst);
        notes.extend(others.filter_map(|(_, report)| {
            let service = &report.facts.container.as_ref()?.compose.as_ref()?.name;
            Some(format!(
                "This report leaves out the service {service}, whose verdict is {}.",
                report.verdict
            ))
        }));
        each.swap(0, worst);
    }
    let (facts, identity) = each.swap_remove(0);
    Ok((facts, identity, notes))
}

fn add_requirements(ci: &CiArgs, request: &mut Request) -> Result<()> {
    ensure!(
        ci.require_vram.is_none() || request.wants(CheckId::VramAvail),
        "--require-vram needs the vram-avail check, which --only or --skip leaves out"
    );
    ensure!(
        ci.require_gpus.is_none() || request.wants(CheckId::MatmulLadder),
        "--require-gpus needs the matmul-ladder check, which --only or --skip leaves out"
    );
    (request.require_vram, request.require_gpus) = (ci.require_vram, ci.require_gpus);
    if let Some(id) = ci.deny.iter().find(|id| ci.allow.contains(id)) {
        bail!("--allow and --deny both name {id}; take it out of one of them");
    }
    for (id, check) in ci.deny.iter().filter_map(|id| Some((id, faults::find(id)?.check()?))) {
        ensure!(
            request.wants(check),
            "--deny {id} needs the {check} check, which --only or --skip leaves out"
        );
    }
    let each_once =
        |ids: &[&str]| Vec::from_iter(BTreeSet::from_iter(ids.iter().map(|id| id.to_string())));
    (request.allow, request.deny) = (each_once(&ci.allow), each_once(&ci.deny));
    request.strict = ci.strict;
    Ok(())
}

fn check_long_tests(examination: &Examination) -> Result<()> {
    let request = &examination.request;
    ensure!(
        request.depth < Depth::Deep || request.wants_deep_tests() || request.wants(CheckId::Torch),
        "--deep adds the vram-test and bandwidth checks and a part of the torch check, all of \
         which --only or --skip leaves out"
    );
    ensure!(
        !(request.wants_deep_tests() && request.skip.contains(&CheckId::MatmulLadder)),
        "vram-test and bandwidth run only after matmul-ladder has passed, which --skip leaves out"
    );
    let Some(seconds) = request.duration_seconds else { return Ok(()) };
    ensure!(
        request.wants(CheckId::MatmulLadder),
        "--duration is part of the matmul-ladder check, which --only or --skip leaves out"
    );
    ensure!(
        examination.deadline().is_none_or(|limit| limit > Duration::from_secs(seconds)),
        "--deadline must be longer than --duration; leave it out, and the run takes the time that it needs"
    );
    Ok(())
}

fn retry(subject: &dyn Subject, facts: &mut Facts) -> Result<()> {
    let changes = changes_to_retry(facts);
    ensure!(!changes.is_empty(), "there is no change of environment that could be tried on it");
    let retry = subject.retry(changes)?;
    facts.program.iter_mut().for_each(|program| program.retry = Some(retry.clone()));
    Ok(())
}
