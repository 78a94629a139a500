//! From a fault's diagnosis to a finding. This is the only place where its fixes are put in order.

use crate::advice::driver::with_caution;
use crate::advice::{Fix, FixPlace};
use crate::evidence::stack::Stack;
use crate::facts::{CheckId, EnvChange};
use crate::model::{Diagnosis, Fault, Finding, Found, Severity};
use crate::{faults, logs};

/// A diagnosis, and the fault that made it.
pub(super) type Claim = (&'static Fault, Diagnosis);

/// What the trials showed about the changes that were tried against a failure.
#[derive(Default)]
pub(super) struct Tried {
    pub cure: Vec<EnvChange>,
    pub ruled_out: Vec<EnvChange>,
}

/// The finding for a fault that nothing was tried against.
pub(crate) fn finding(fault: &Fault, diagnosis: Diagnosis, stack: &Stack) -> Finding {
    with_trials(fault, diagnosis, stack, &Tried::default())
}

/// `check` is the one that it comes under unless the diagnosis names another.
pub(super) fn found(
    (fault, diagnosis): Claim,
    check: Option<CheckId>,
    stack: &Stack,
    tried: &Tried,
) -> Found {
    let mut placement = diagnosis.placement;
    placement.check = placement.check.or(check).or(fault.check());
    Found { finding: with_trials(fault, diagnosis, stack, tried), placement }
}

/// What cured the fault comes first, and what was ruled out or is in place is not offered.
fn with_trials(fault: &Fault, diagnosis: Diagnosis, stack: &Stack, tried: &Tried) -> Finding {
    let chosen = diagnosis.fixes.unwrap_or_else(|| (fault.fixes)(stack));
    // The fault's own wording knows who confirmed the fix.
    let fix_for = |change: &EnvChange| {
        let own = chosen.iter().find(|fix| fix.change() == Some(change));
        own.cloned().unwrap_or_else(|| faults::fix_for(change))
    };
    let is_open = |fix: &&Fix| {
        let is_settled = |change| {
            tried.cure.contains(change) || tried.ruled_out.contains(change) || stack.has(change)
        };
        !(fix.change().is_some_and(is_settled)
            || stack.is_native_linux && fix.place == FixPlace::Windows)
    };
    // A saved report may name any variable, and some would run a command in the reader's shell.
    let (known, foreign): (Vec<_>, Vec<_>) =
        tried.cure.iter().partition(|change| faults::recorded().has_variable(change.variable()));
    let tested = known.into_iter().map(|change| Fix { tested: true, ..fix_for(change) });
    let foreign = foreign.into_iter().map(|change| {
        format!(
            "It passed with a change to {}, which this release does not know",
            change.variable()
        )
    });
    let says_more = |line: &String| !line.ends_with(&diagnosis.summary);
    let evidence = diagnosis
        .evidence
        .into_iter()
        .filter(says_more)
        .chain(logs::quote_output(&diagnosis.output));
    let is_possible = |id: &&str| faults::find(id).is_some_and(|fault| !fault.is_excluded(stack));
    let others = chosen.iter().filter(is_open).map(|fix| with_caution(fix.clone(), stack));
    Finding {
        id: fault.id,
        severity: diagnosis.severity,
        summary: diagnosis.summary.clone(),
        inferred: diagnosis.inferred,
        likeliest: diagnosis.is_likeliest,
        allowed: false,
        caused_by: diagnosis.caused_by,
        evidence: evidence.chain(diagnosis.closing_evidence).chain(foreign).collect(),
        also_possible: diagnosis.also_possible.into_iter().filter(is_possible).collect(),
        decide_with: None,
        fixes: tested.chain(others).collect(),
        ruled_out: tried.ruled_out.iter().map(fix_for).collect(),
    }
}

/// Fixing the system's ROCm would not help a program that is meant to bring its own.
pub(super) fn follow_from_a_missing_runtime(all: &mut [Found]) {
    let Some(cause) = all.iter().find(|found| found.placement.explains_the_runtime) else { return };
    let (cause, checks) =
        (cause.finding.id, [CheckId::Runtime, CheckId::Bridge, CheckId::HsaAgents]);
    for Found { finding, placement } in all {
        if finding.counts() && placement.check.is_some_and(|check| checks.contains(&check)) {
            (finding.caused_by, placement.is_a_consequence) = (Some(cause), true);
            finding.fixes.clear();
        }
    }
}

/// The claims that no other one hides. One about a GPU hides only those about the same GPU.
pub(super) fn unhidden(mut claims: Vec<Claim>) -> Vec<Claim> {
    let hidden = claims
        .iter()
        .flat_map(|(_, hider)| hider.hides.iter().map(|id| (*id, hider.placement.gpu)));
    let hidden: Vec<_> = hidden.collect();
    claims.retain(|(fault, diagnosis)| !hidden.contains(&(fault.id, diagnosis.placement.gpu)));
    claims
}

/// One fault is one finding, however many GPUs or programs it stops in the same way.
pub(super) fn merge(findings: &mut Vec<Finding>, new: Finding) {
    let is_the_same = |known: &Finding| {
        *known == new
            || (known.id == new.id && known.fixes == new.fixes && new.severity != Severity::Info)
    };
    let Some(at) = findings.iter().position(is_the_same) else { return findings.push(new) };
    // The headline must be what is gravest and was seen, not a remark that happens to come first.
    if (new.severity, new.inferred) < (findings[at].severity, findings[at].inferred) {
        findings.remove(at);
        return findings.push(new);
    }
    let known = &mut findings[at];
    let said: Vec<_> = known.evidence.iter().chain([&known.summary]).cloned().collect();
    let lines = [new.summary].into_iter().chain(new.evidence);
    known.evidence.extend(lines.filter(|line| !said.contains(line)));
}
