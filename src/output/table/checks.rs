//! The rows of checks: which have one of their own, and which share one.

use owo_colors::Style;
use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::facts::Depth;
use rocdxg_doctor_checks::report::{CheckResult, Finding, Report, Status, Verdict};

use super::next_step::causes;
use super::style::colour;
use crate::output::status_word;

type Row = ([String; 3], Style);

pub fn rows(report: &Report, verbose: bool) -> Vec<Row> {
    let has_failure =
        report.checks.iter().any(|check| check.status == Status::Fail && !report.allows(check));
    let is_named =
        |id| report.facts.request.as_ref().is_some_and(|request| request.only.contains(&id));
    let has_own_row = |check: &&CheckResult| match check.status {
        _ if verbose || check.id == CheckId::Program => true,
        Status::Fail => true,
        // It has the driver's version, which whoever helps will ask for.
        Status::Pass | Status::Info if check.id == CheckId::Adapters => true,
        _ if is_named(check.id) => true,
        _ if check.id.has_a_reading() && !has_failure => true,
        Status::Warn => !has_failure,
        Status::Unknown => report.verdict == Verdict::Inconclusive,
        Status::Pass | Status::Info | Status::Skip => false,
    };
    let is_chosen = |check: &&CheckResult| {
        verbose
            || check.status != Status::Skip
            || report.facts.request.as_ref().is_none_or(|request| request.wants(check.id))
    };
    let is_asked_for = |id: CheckId| match &report.facts.request {
        _ if id == CheckId::Program => false,
        _ if verbose || id.depth() == Depth::Matmul => true,
        Some(request) => {
            request.only.contains(&id) || (id.depth() == Depth::Deep && request.wants(id))
        }
        None => false,
    };
    let listed =
        report.checks.iter().filter(|check| check.status != Status::Skip || is_asked_for(check.id));
    let (own, grouped): (Vec<_>, Vec<_>) =
        listed.partition(|check| has_own_row(check) && is_chosen(check));
    let mut rows = Vec::new();
    for check in own {
        if verbose {
            rows.push(row(check.status, check.id.name(), check.summary.clone()));
            let line = |line| ([String::new(), String::new(), format!("- {line}")], Style::new());
            rows.extend(check.evidence.iter().map(line));
        } else {
            rows.push(brief_row(check, report));
        }
    }
    let groups = [
        (&[Status::Warn][..], "gave warnings, which are listed below"),
        (&[Status::Pass, Status::Info], "found nothing wrong"),
        (&[Status::Unknown], "got no answer; --verbose says why"),
        (&[Status::Skip], "were not run; --verbose says why"),
    ];
    for (statuses, outcome) in groups {
        let group = Vec::from_iter(grouped.iter().filter(|check| statuses.contains(&check.status)));
        rows.extend(match group[..] {
            [] => None,
            [only] => Some(brief_row(only, report)),
            _ => Some(row(statuses[0], &format!("{} other checks", group.len()), outcome.into())),
        });
    }
    rows
}

fn row(status: Status, name: &str, text: String) -> Row {
    ([status_word(status).into(), name.into(), text], colour(status))
}

/// Causes have lines of their own further down, so the row only points to them.
fn brief_row(check: &CheckResult, report: &Report) -> Row {
    let status = if check.status == Status::Info { Status::Pass } else { check.status };
    let is_its_own =
        |cause: &&Finding| check.findings.contains(&cause.id) && !cause.summary.is_empty();
    let causes = causes(report).filter(is_its_own);
    let text = causes.fold(check.summary.clone(), |text, cause| {
        text.replace(&cause.summary, &format!("see [{}] below", cause.id))
    });
    row(status, check.id.name(), text + if report.allows(check) { " (allowed)" } else { "" })
}
