//! From facts to a report: ask every fault, put the findings under their checks, give the verdict.

mod activity;
mod allowed;
mod apps;
mod container;
pub(crate) mod container_fixes;
mod coverage;
mod denied;
mod failures;
mod findings;
mod operations;
mod program;
mod rows;
mod standing;
mod startup;
mod symptoms;
mod text;

use std::collections::BTreeSet;

#[cfg(test)]
pub(crate) use findings::finding;
use findings::merge;
use rows::Row;

use crate::advice::{TestedFixes, launcher};
use crate::checks;
use crate::evidence::stack::Stack;
use crate::evidence::trials::halt;
use crate::facts::{CheckId, Cutoff, EnvChange, Facts, Operation, Request};
use crate::model::{Finding, Found, Run, Severity, Target};
use crate::report::{Note, Report, SCHEMA, Status, TOOL_NAME, Tool, Verdict};

/// The report on `facts`, whether they come from a live run, a saved one, or logs.
pub fn judge(facts: Facts) -> Report {
    let mut report = Report {
        schema: SCHEMA,
        tool: Tool { name: TOOL_NAME, version: env!("CARGO_PKG_VERSION") },
        verdict: Verdict::Inconclusive,
        summary: "No known fault is in the text".into(),
        headline: None,
        notes: Vec::new(),
        symptoms: Vec::new(),
        findings: Vec::new(),
        checks: Vec::new(),
        apps: Vec::new(),
        tested_fixes: None,
        facts: Facts::default(),
    };
    if let Some(request) = &facts.request {
        judge_run(&diagnosed_run(&facts, request), &mut report);
    }
    let of_the_run = report.findings.len();
    let reading = facts.log.as_ref().map(text::of_text).unwrap_or_default();
    report.symptoms.extend(reading.symptoms);
    for new in reading.findings {
        // Of a message's several causes, the one that the run found is the right one.
        let explains = |finding: &&mut Finding| {
            finding.severity <= new.severity
                && (finding.id == new.id || new.also_possible.contains(&finding.id))
        };
        match report.findings.iter_mut().take(of_the_run).find(explains) {
            Some(known) => known.evidence.extend(new.evidence),
            None => merge(&mut report.findings, new),
        }
    }
    if let Some(request) = &facts.request {
        report
            .findings
            .iter_mut()
            .skip(of_the_run)
            .for_each(|finding| denied::raise(request, finding));
        allowed::mark(request, &mut report.findings);
    }
    report.findings.sort_by_key(|finding| (!finding.counts(), finding.severity));
    container_fixes::place(&facts, reading.is_in_a_container, &mut report);
    give_the_verdict(&facts, reading.excuse, &mut report);
    Report { facts, ..report }
}

fn give_the_verdict(facts: &Facts, excuse: Option<String>, report: &mut Report) {
    let (is_a_log, open) = (facts.request.is_none(), report.open_symptom().cloned());
    let gravest = report.findings.iter().position(|finding| !finding.allowed);
    let verdict = match gravest.map(|at| report.findings[at].severity) {
        Some(Severity::Fail) => Some(Verdict::Broken),
        Some(Severity::Warn) if report.verdict == Verdict::Ready => Some(Verdict::Degraded),
        Some(Severity::Warn) if is_a_log && open.is_none() => Some(Verdict::Degraded),
        _ => None,
    };
    match (verdict.zip(gravest), open.as_ref().or(report.symptoms.first())) {
        (Some((verdict, at)), _) => {
            let cause = &report.findings[at];
            (report.verdict, report.summary) = (verdict, cause.headline());
            report.headline = Some(cause.id);
        }
        _ if !is_a_log => {}
        _ if let Some(excuse) = excuse => report.summary = excuse,
        (_, Some(symptom)) if open.is_some() => {
            report.summary =
                format!("{}, and the doctor cannot tell why from the text", symptom.summary)
        }
        (_, Some(symptom)) => {
            report.summary = format!("{}, but the text is not from ROCm on WSL", symptom.summary)
        }
        _ if gravest.is_some() => {
            report.summary = "Nothing in the text shows that ROCm on WSL is failing".into()
        }
        _ => {}
    }
    facts.request.iter().for_each(|request| allowed::explain(request, report));
    apps::qualify_good_news(report);
    match open.filter(|_| report.verdict != Verdict::Broken) {
        Some(symptom) => report.notes.extend(symptoms::notes(&symptom)),
        None if is_a_log && report.verdict == Verdict::Inconclusive => report.notes.push(
            Note::guidance("A log cannot show that a machine works. `rocdxg-doctor run` can."),
        ),
        None => {}
    }
}

fn diagnosed_run<'a>(facts: &'a Facts, request: &'a Request) -> Run<'a> {
    let diagnosed = |consumer| {
        let mut target = Target::new(facts, request, consumer, |_| true);
        target.found = [startup::findings(&target), failures::findings(&target)].concat();
        target
    };
    let targets = facts.targets().into_iter().map(diagnosed).collect();
    Run { facts, request, targets, stack: Stack::of(facts) }
}

/// The changes of environment with which to start a program again, to prove them on it.
pub fn changes_to_retry(facts: &Facts) -> BTreeSet<EnvChange> {
    let Some(request) = facts.request.as_ref().filter(|_| halt::reason(facts).is_none()) else {
        return BTreeSet::new();
    };
    let found = all_found(&diagnosed_run(facts, request));
    program::changes_to_retry(&Vec::from_iter(found.into_iter().map(|found| found.finding)))
}

/// The variables that have a value which a fix would replace, and that the program does not decide.
pub fn variables_to_trace(facts: &Facts) -> BTreeSet<String> {
    let findings = unplaced_findings(facts);
    let changes = findings.iter().flat_map(|finding| &finding.fixes).filter_map(|fix| fix.change());
    let is_inherited = |change: &&EnvChange| {
        let name = change.variable();
        let is_its_own =
            facts.program.as_ref().is_some_and(|program| program.assignment(name).is_some());
        let replaces = !matches!(change.operation(), Operation::Prepend(_));
        facts.environment.contains_key(name) && replaces && !is_its_own
    };
    changes.filter(is_inherited).map(|change| change.variable().into()).collect()
}

/// A run's findings, with their changes of environment not yet turned into edits for the program.
pub(crate) fn unplaced_findings(facts: &Facts) -> Vec<Finding> {
    let Some(request) = &facts.request else { return Vec::new() };
    let run = diagnosed_run(facts, request);
    let mut findings = findings_of(&rows::shown(&run, &all_found(&run)));
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn findings_of(rows: &[Row]) -> Vec<Finding> {
    let mut shown = Vec::from_iter(rows.iter().flat_map(|row| &row.found));
    shown.sort_by_key(|found| found.placement.is_a_consequence);
    let mut findings = Vec::new();
    shown.into_iter().for_each(|found| merge(&mut findings, found.finding.clone()));
    findings
}

fn all_found(run: &Run) -> Vec<Found> {
    let of_targets = run.targets.iter().flat_map(|target| target.found.iter().cloned());
    // A program's variables say nothing of how the other copies of ROCm would be started.
    let unused = run.facts.program.is_none().then(|| startup::of_unused_consumers(run));
    let mut found: Vec<_> =
        of_targets.chain(standing::findings(run)).chain(unused.into_iter().flatten()).collect();
    findings::follow_from_a_missing_runtime(&mut found);
    container::weigh(run, &mut found);
    program::add_findings(run, &mut found);
    activity::add_findings(run, &mut found);
    activity::name_the_holders(run.facts, &mut found);
    found
}

fn judge_run(run: &Run, report: &mut Report) {
    let mut found = all_found(run);
    denied::raise_all(run.request, &mut found);
    let excuse = found.iter().find(|found| found.placement.leaves_no_verdict);
    let rows = rows::shown(run, &found);
    let missing = rows.iter().find(|row| row.is_essential && row.result.status == Status::Unknown);
    let missing = missing.map(|Row { result, .. }| {
        format!("The {} check has no answer: {}", result.id, result.summary)
    });
    report.headline = excuse.map(|found| found.finding.id);
    let unanswered = excuse.map(|found| found.finding.summary.clone());
    let unanswered = unanswered.or(missing).or_else(|| allowed::left_untested(run, &rows));
    let unanswered = unanswered.or_else(|| denied::left_untested(run, &rows));
    report.findings = findings_of(&rows);
    allowed::mark(run.request, &mut report.findings);
    report.checks = rows.into_iter().map(|row| row.result).collect();

    let has_result = report.checks.iter().any(|check| check.status != Status::Skip);
    (report.verdict, report.summary) = match unanswered {
        Some(reason) => (Verdict::Inconclusive, reason),
        None if !has_result => {
            (Verdict::Inconclusive, "None of the chosen checks could run".into())
        }
        None if run.compute_verified() => {
            (Verdict::Ready, "ROCm runs real work on the GPU, and the results are right".into())
        }
        None => (Verdict::Ready, "The chosen checks found nothing wrong".into()),
    };
    let advice = program::weigh_good_news(run, report);
    let has_a_finding = found
        .iter()
        .any(|found| found.is_under(CheckId::Program) && found.finding.severity != Severity::Info);
    let of_the_program = |program| {
        [
            activity::notes(program, run.facts, has_a_finding),
            program::first_notes(program, run.facts),
        ]
        .concat()
    };
    let first = run.facts.program.iter().flat_map(of_the_program).chain(advice);
    let first = first.chain(coverage::of_the_start(run.facts));
    report.notes = first.map(Note::from).chain(coverage::notes(run, report)).collect();
    report.notes.extend(notes(run).into_iter().map(Note::from));
    apps::add(run, report);
    if let Some(program) = &run.facts.program {
        program::credit_retry(program, &mut report.findings);
        report.notes.extend(program::notes(program, &report.findings).into_iter().map(Note::from));
    }
    // A test that fails where no program would go, such as on a hidden GPU, is no symptom.
    if report.findings.iter().any(|finding| finding.severity != Severity::Info) {
        report.symptoms = symptoms::of_run(run);
    }
    if run.facts.container.is_none() {
        report.tested_fixes = tested_fixes(&report.findings, run.facts);
        program::place_fixes(run.facts, &mut report.findings);
    }
}

fn notes(run: &Run) -> Vec<String> {
    let mut notes = Vec::new();
    if run.request.is_partial() {
        let compute = if run.compute_was_tested() { "" } else { " No GPU work was run." };
        notes.push(format!("The verdict covers only the checks that you chose.{compute}"));
    }
    // The verdict stands on the others, and must not seem to cover these.
    for series in run.series().filter(|_| run.compute_verified()) {
        if let (Some(reason), Some(gpu)) = (&series.last.observed.untestable, series.device()) {
            notes.push(format!("{} was not tested on {}: {reason}.", series.route(), gpu.name));
        }
    }
    notes.extend(run.facts.python_startup.iter().map(|startup| {
        let names = BTreeSet::from_iter(startup.changes.iter().map(EnvChange::variable));
        format!(
            "This Python environment has a fix for {}, in {}. Other programs do not get it.",
            Vec::from_iter(names).join(", "),
            startup.file
        )
    }));
    notes.extend(checks::notes(run));
    if run.facts.declined_gpu_work {
        notes.push(match run.facts.could_not_ask {
            true => "No GPU work was run, because it can block the GPU for all of WSL on this \
                     machine. To accept that risk, add --yes."
                .into(),
            false => "No GPU work was run, as you chose.".into(),
        });
    }
    notes.extend(run.facts.cutoff.map(|cutoff| match cutoff {
        Cutoff::Deadline => "The deadline cut the run short. Raise --deadline to finish it.".into(),
        Cutoff::Interrupted => "The run was interrupted.".into(),
    }));
    notes
}

fn tested_fixes(findings: &[Finding], facts: &Facts) -> Option<TestedFixes> {
    findings
        .iter()
        .find(|finding| finding.counts() && finding.fixes.iter().any(|fix| fix.tested))?;
    // That of an allowed finding stays, since the others were tested on top of it.
    let offered = findings.iter().filter(|f| f.severity != Severity::Info).flat_map(|f| &f.fixes);
    let (of_variables, others): (Vec<_>, Vec<_>) =
        offered.filter(|fix| fix.tested).partition(|fix| fix.change().is_some());
    let changes = of_variables.into_iter().filter_map(|fix| fix.change().cloned());
    let changes = changes.filter(|change| launcher::can_be_pasted(change, facts)).collect();
    Some(TestedFixes::of(&changes, launcher::commands(&others, &changes, facts)))
        .filter(|_| !changes.is_empty())
}

#[cfg(test)]
mod container_tests;
#[cfg(test)]
mod recorded_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod text_tests;
