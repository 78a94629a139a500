//! The table of checks: each one's own outcome, with the findings that come under it.

use std::collections::BTreeSet;

use crate::checks::{Outcome, Weight};
use crate::facts::{CheckId, Depth};
use crate::model::{Found, Run, Severity};
use crate::report::{CheckResult, Status};

pub(super) struct Row {
    pub result: CheckResult,
    pub found: Vec<Found>,
    /// Whether the verdict cannot do without its answer.
    pub is_essential: bool,
    /// Whether it did not run, even with the tested fixes, because an earlier check failed.
    pub is_blocked: bool,
}

struct JudgedCheck<'a> {
    id: CheckId,
    outcome: Outcome,
    found: Vec<&'a Found>,
    blocked_by: Option<CheckId>,
}

impl JudgedCheck<'_> {
    fn blocks_others(&self) -> bool {
        let blocks = |found: &&Found| {
            found.finding.severity == Severity::Fail && !found.placement.blocks_nothing
        };
        self.found.iter().any(blocks)
    }
}

/// A row for every check. One that was not chosen is skipped, unless a chosen one depends on it.
pub(super) fn shown(run: &Run, found: &[Found]) -> Vec<Row> {
    let mut judged = Vec::new();
    for id in CheckId::ALL {
        judged.push(judge(*id, run, found, &judged));
    }
    let chosen = || judged.iter().filter(|check| run.request.wants(check.id));
    let blockers: Vec<_> = chosen().filter_map(|check| check.blocked_by).collect();
    let needed_a_fix = chosen().any(|check| check.outcome.needed_a_fix);
    let row = |JudgedCheck { id, outcome, found, blocked_by }| {
        let must_show = |found: &&Found| {
            found.placement.always_shown
                || (needed_a_fix && found.finding.fixes.iter().any(|fix| fix.tested))
        };
        let is_shown =
            run.request.wants(id) || blockers.contains(&id) || found.iter().any(must_show);
        let (outcome, found) = if is_shown {
            (outcome, found)
        } else {
            (Outcome::skip(why_left_out(id, run)), vec![])
        };
        let Outcome { status, summary, evidence, is_essential, needed_a_fix, .. } = outcome;
        let ids = BTreeSet::from_iter(found.iter().map(|found| found.finding.id));
        Row {
            result: CheckResult { id, status, summary, evidence, findings: Vec::from_iter(ids) },
            found: found.into_iter().cloned().collect(),
            is_essential: is_essential || weighs(id, run),
            is_blocked: run.request.wants(id) && blocked_by.is_some() && !needed_a_fix,
        }
    };
    judged.into_iter().map(row).collect()
}

fn why_left_out(id: CheckId, run: &Run) -> &'static str {
    let needs_the_option = id.depth() == Depth::Deep && run.request.depth < Depth::Deep;
    if needs_the_option { "runs only with --deep" } else { "not chosen" }
}

fn judge<'a>(
    id: CheckId,
    run: &Run,
    found: &'a [Found],
    earlier: &[JudgedCheck],
) -> JudgedCheck<'a> {
    let check = id.check();
    let failed = |among: &[CheckId]| {
        earlier
            .iter()
            .find(|other| among.contains(&other.id) && other.blocks_others())
            .map(|other| other.id)
    };
    let mut blocked_by = failed(check.needs);
    let (mut outcome, found) = match blocked_by {
        None if !check.wsl_only || run.facts.uses_dxg() => {
            let found: Vec<_> = found.iter().filter(|found| found.is_under(id)).collect();
            (Outcome::combine((check.outcomes)(run), &found), found)
        }
        _ => (Outcome::skip("only for WSL"), Vec::new()),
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
    JudgedCheck { id, outcome, found, blocked_by }
}

/// Whether the verdict needs this check's answer.
fn weighs(id: CheckId, run: &Run) -> bool {
    match id.check().weight {
        Weight::Essential => true,
        Weight::Foundation => !run.compute_verified(),
        Weight::Supporting => run.request.only.contains(&id),
        Weight::Advisory => false,
    }
}
