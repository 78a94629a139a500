//! Running the checks in order, and weighing them into a verdict.

use std::collections::BTreeSet;

use crate::check::{Case, Outcome, Weight};
use crate::facts::{Cutoff, Facts, Request};
use crate::inquiry::halt;
use crate::report::{
    CheckResult, Finding, Report, SCHEMA, Severity, Status, TOOL_NAME, TestedFixes, Tool, Verdict,
};
use crate::{CheckId, logs};

/// The report on `facts`, whether they come from a live run, a saved one, or logs.
pub fn judge(facts: Facts) -> Report {
    let mut report = Report {
        schema: SCHEMA,
        tool: Tool { name: TOOL_NAME, version: env!("CARGO_PKG_VERSION") },
        verdict: Verdict::Inconclusive,
        summary: "No known fault is in the text".into(),
        notes: Vec::new(),
        findings: Vec::new(),
        checks: Vec::new(),
        tested_fixes: None,
        facts: Facts::default(),
    };
    if let Some(request) = &facts.request {
        judge_run(&Case::new(&facts, request), &mut report);
    }
    for finding in facts.log.iter().flat_map(logs::diagnose) {
        add(&mut report.findings, finding);
    }
    report.findings.sort_by_key(|finding| finding.severity);
    match report.findings.first().map(|finding| (finding.severity, finding.summary.clone())) {
        Some((Severity::Fail, summary)) => {
            (report.verdict, report.summary) = (Verdict::Broken, summary)
        }
        Some((Severity::Warn, summary))
            if report.verdict == Verdict::Ready || facts.request.is_none() =>
        {
            (report.verdict, report.summary) = (Verdict::Degraded, summary);
        }
        Some((Severity::Info, _)) if facts.request.is_none() => {
            report.summary = "Nothing in the text shows that ROCm on WSL is failing".into();
        }
        _ => {}
    }
    if facts.request.is_none() && report.verdict == Verdict::Inconclusive {
        report
            .notes
            .push("A log cannot show that a machine works. `rocdxg-doctor run` can.".into());
    }
    Report { facts, ..report }
}

/// One fault is one finding, however many GPUs or programs it stops in the same way.
fn add(findings: &mut Vec<Finding>, new: Finding) {
    let is_same = |known: &&mut Finding| {
        known.id == new.id
            && (known.summary == new.summary
                || (known.fixes == new.fixes && new.severity != Severity::Info))
    };
    let Some(known) = findings.iter_mut().find(is_same) else { return findings.push(new) };
    known.severity = known.severity.min(new.severity);
    let more =
        (known.summary != new.summary).then_some(new.summary).into_iter().chain(new.evidence);
    let more: Vec<_> = more.filter(|line| !known.evidence.contains(line)).collect();
    known.evidence.extend(more);
}

struct Judged {
    id: CheckId,
    outcome: Outcome,
    blocked_by: Option<CheckId>,
}

fn run_checks(case: &Case) -> Vec<Judged> {
    let mut judged: Vec<Judged> = Vec::new();
    for &id in CheckId::ALL {
        let check = id.check();
        let failed = |among: &[CheckId]| {
            // Of the failures of vram-avail, only --require-vram stops other checks.
            let stops = |earlier: &&Judged| {
                earlier.id != CheckId::VramAvail
                    || earlier
                        .outcome
                        .findings
                        .iter()
                        .any(|f| f.id == crate::faults::VRAM_BELOW_REQUIRED.id)
            };
            let mut failures = judged
                .iter()
                .filter(|earlier| earlier.outcome.status == Status::Fail)
                .filter(stops);
            failures.find(|earlier| among.contains(&earlier.id)).map(|earlier| earlier.id)
        };
        let mut blocked_by = failed(check.needs);
        let mut outcome = match blocked_by {
            None if !check.wsl_only || case.facts.uses_dxg() => (check.run)(case),
            _ => Outcome::skip("only for WSL"),
        };
        if matches!(outcome.status, Status::Unknown | Status::Skip) {
            blocked_by = blocked_by.or(failed(outcome.waits_on));
        }
        if let Some(cause) = blocked_by {
            let after =
                if outcome.needed_a_fix { format!("; {}", outcome.summary) } else { String::new() };
            (outcome.status, outcome.summary) =
                (Status::Skip, format!("needs {cause}, which failed{after}"));
        }
        judged.push(Judged { id, outcome, blocked_by });
    }
    judged
}

fn judge_run(case: &Case, report: &mut Report) {
    let request = case.request;
    let judged = run_checks(case);
    // A failure that stops a chosen check is shown, though it was not chosen itself.
    let blockers: Vec<_> =
        judged.iter().filter(|c| request.wants(c.id)).filter_map(|c| c.blocked_by).collect();
    let needed_a_fix = judged.iter().any(|c| request.wants(c.id) && c.outcome.needed_a_fix);
    let mut missing = None;
    for Judged { id, outcome, .. } in judged {
        let has_that_fix =
            needed_a_fix && outcome.findings.iter().flat_map(|f| &f.fixes).any(|fix| fix.tested);
        let is_shown =
            request.wants(id) || blockers.contains(&id) || has_that_fix || left_a_mess(case, id);
        let outcome = if is_shown { outcome } else { Outcome::skip("not chosen") };
        if outcome.status == Status::Unknown && is_essential(case, id) {
            missing.get_or_insert(format!("The {id} check has no answer: {}", outcome.summary));
        }
        let Outcome { status, summary, evidence, findings, .. } = outcome;
        findings.into_iter().for_each(|finding| add(&mut report.findings, finding));
        report.checks.push(CheckResult { id, status, summary, evidence });
    }

    let has_result = report.checks.iter().any(|check| check.status != Status::Skip);
    (report.verdict, report.summary) = match missing {
        Some(reason) => (Verdict::Inconclusive, reason),
        None if !has_result => {
            (Verdict::Inconclusive, "None of the chosen checks could run".into())
        }
        None if case.compute_verified() => {
            (Verdict::Ready, "ROCm runs real work on the GPU, and the results are right".into())
        }
        None => (Verdict::Ready, "The chosen checks found nothing wrong".into()),
    };
    report.notes = notes(case, request);
    report.tested_fixes = tested_fixes(case, &report.findings);
}

/// Whoever leaves a process behind must say so, whichever checks were chosen.
fn left_a_mess(case: &Case, id: CheckId) -> bool {
    id == CheckId::GpuProcesses && case.facts.workers().any(|worker| worker.survived_kill)
}

fn is_essential(case: &Case, id: CheckId) -> bool {
    match id.check().weight {
        Weight::Essential => true,
        Weight::Foundation => !case.compute_verified(),
        Weight::Supporting => {
            case.request.only.contains(&id)
                || (id == CheckId::VramAvail
                    && case.request.require_vram.is_some()
                    && halt::most_free_vram(case.facts).is_none())
        }
        Weight::Advisory => false,
    }
}

fn notes(case: &Case, request: &Request) -> Vec<String> {
    let mut notes = Vec::new();
    if request.is_partial() {
        let climbed = case.attempts().any(|attempt| attempt.device().is_some());
        let compute = if climbed { "" } else { "; compute was not tested" };
        notes.push(format!("The verdict speaks for the chosen checks only{compute}."));
    }
    notes.extend(case.facts.cutoff.map(|cutoff| match cutoff {
        Cutoff::Deadline => "The deadline cut the run short. Raise --deadline to finish it.".into(),
        Cutoff::Interrupted => "The run was interrupted.".into(),
    }));
    notes
}

fn tested_fixes(case: &Case, findings: &[Finding]) -> Option<TestedFixes> {
    let offered = findings.iter().filter(|f| f.severity != Severity::Info).flat_map(|f| &f.fixes);
    let commands: Vec<_> = offered.filter(|fix| fix.tested).flat_map(|fix| &fix.commands).collect();
    let cures =
        case.attempts().flat_map(|attempt| &attempt.episodes).flat_map(|episode| &episode.cure);
    let remedies: BTreeSet<_> =
        cures.filter(|remedy| commands.contains(&&remedy.command())).cloned().collect();
    (!remedies.is_empty()).then(|| TestedFixes::new(&remedies))
}
