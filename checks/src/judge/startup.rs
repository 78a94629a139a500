//! Why ROCr lists no GPU: what the faults predict, weighed against what happened when it was run.

use super::failures::{self, evidence_of};
use super::findings::{Claim, Tried, found, unhidden};
use crate::evidence::trials::Failure;
use crate::facts::{CheckId, Consumer, EnvChange, Route, Trial};
use crate::model::{Diagnosis, Found, Rule, Run, Severity, Target};
use crate::{faults, logs};

pub(super) fn findings(target: &Target) -> Vec<Found> {
    let predictions = predictions(target);
    match failures::at_startup(target) {
        Some(failure) if failure.cure().is_empty() => uncured(target, failure, predictions),
        Some(failure) => cured(target, failure, predictions),
        // A runtime that starts overrules every prediction.
        None if target.results.listing(Route::Hsa).is_some() => Vec::new(),
        None => {
            let risks = faults::rules().filter_map(|(fault, rule)| match rule {
                Rule::MayStopStartup(risk) => Some((fault, risk(target)?)),
                _ => None,
            });
            let claims = predictions.into_iter().chain(risks);
            claims
                .map(|(fault, diagnosis)| untried((fault, diagnosis.inferred()), target))
                .collect()
        }
    }
}

/// The first thing wrong with each copy of ROCm that the user is not running, as information.
/// It gets no fix, since that could only put at risk what does work.
pub(super) fn of_unused_consumers(run: &Run) -> Vec<Found> {
    let file = |consumer: &'_ Consumer| Some(consumer.runtime.known()?.library.file.clone());
    // A copy that a target shares is already judged, by a trial if there was one.
    let is_unused = |consumer: &&Consumer| {
        file(consumer).is_some()
            && run.targets.iter().all(|target| file(target.consumer) != file(consumer))
    };
    let first_fault = |consumer| {
        let target = Target::new(run.facts, run.request, consumer, |_| false);
        let (fault, own) = predictions(&target).into_iter().next()?;
        let summary =
            format!("In {}'s ROCm, which you are not using: {}", target.consumer.kind, own.summary);
        let diagnosis = Diagnosis { severity: Severity::Info, summary, ..own }.fixed_by([]);
        Some(untried((fault, diagnosis.inferred().under(CheckId::Runtime)), &target))
    };
    run.facts.consumers().iter().filter(is_unused).filter_map(first_fault).collect()
}

/// Root cause first.
pub(super) fn predictions(target: &Target) -> Vec<Claim> {
    let claims = faults::rules().filter_map(|(fault, rule)| match rule {
        Rule::StopsStartup(predict) => Some((fault, predict(target)?)),
        _ => None,
    });
    let mut claims = unhidden(claims.collect());
    claims.sort_by_key(|(fault, diagnosis)| {
        diagnosis.placement.check.or(fault.check()).map(CheckId::layer)
    });
    claims
}

fn untried(claim: Claim, target: &Target) -> Found {
    found(claim, None, &target.stack, &Tried::default())
}

/// Each change of the cure is a fault of its own: the one that predicted it, or else the one that
/// claims it.
fn cured(target: &Target, failure: &Failure, mut predictions: Vec<Claim>) -> Vec<Found> {
    let failed = logs::failed_trial(target, failure, failure.trial);
    let (mut claims, mut unclaimed) = (Vec::new(), Vec::new());
    for change in failure.cure() {
        let is_expected = |(_, diagnosis): &Claim| diagnosis.expected_cure.as_ref() == Some(change);
        let claim = match predictions.iter().position(is_expected) {
            Some(at) => Some((predictions.remove(at), None)),
            None => failures::claim_by_cure(&failed, change)
                .map(|claim| (claim, Some(CheckId::HsaAgents))),
        };
        match claim {
            Some(((fault, diagnosis), check)) => {
                let diagnosis =
                    diagnosis.because_all(evidence_of(nearest_without(change, failure)));
                claims.push(((fault, diagnosis), check, vec![change.clone()]));
            }
            None => unclaimed.push(change.clone()),
        }
    }
    if claims.is_empty() {
        claims.extend(failures::explain(&failed).map(|(fault, diagnosis)| {
            (
                (fault, diagnosis.because_all(evidence_of(failure.trial))),
                Some(CheckId::HsaAgents),
                vec![],
            )
        }));
    }
    // The first finding takes what belongs to no fault in particular.
    let mut rest = Some(Tried { cure: unclaimed, ruled_out: failure.ruled_out.clone() });
    let resolve = |(claim, check, cure): (_, _, Vec<_>)| {
        let rest = rest.take().unwrap_or_default();
        found(claim, check, &target.stack, &Tried { cure: [cure, rest.cure].concat(), ..rest })
    };
    claims.into_iter().map(resolve).collect()
}

/// The trial that shows best what `change` cured: the one with the most of the other changes.
fn nearest_without<'a>(change: &EnvChange, failure: &Failure<'a>) -> &'a Trial {
    let without = failure.shown_in.iter().filter(|trial| !trial.plan.changes.contains(change));
    without.max_by_key(|trial| trial.plan.changes.len()).unwrap_or(&failure.trial)
}

/// Every prediction stands. If none accounts for the failure that is left once their changes are
/// made, the best explanation of that failure is added.
fn uncured(target: &Target, failure: &Failure, mut predictions: Vec<Claim>) -> Vec<Found> {
    let needed: Vec<_> =
        predictions.iter().filter_map(|(_, diagnosis)| diagnosis.expected_cure.clone()).collect();
    let has_them = |trial: &&Trial| needed.iter().all(|change| trial.plan.changes.contains(change));
    let deepest = failure.shown_in.iter().copied().find(has_them);
    for (_, diagnosis) in &mut predictions {
        if diagnosis.expected_cure.as_ref().is_some_and(|change| failure.ruled_out.contains(change))
        {
            diagnosis.evidence.push(
                "The fix for this is needed, but a test showed that it is not enough by itself"
                    .into(),
            );
        }
    }
    let to_blame = predictions.iter().position(|(_, diagnosis)| diagnosis.expected_cure.is_none());
    let evidence = evidence_of(deepest.unwrap_or(failure.trial));
    let remainder = match (to_blame, deepest) {
        (None, Some(trial)) => failures::explain(&logs::failed_trial(target, failure, trial)).map(
            |(fault, diagnosis)| {
                let ruled_out = failure.ruled_out.iter().filter(|change| !needed.contains(change));
                let tried = Tried { cure: Vec::new(), ruled_out: ruled_out.cloned().collect() };
                found(
                    (fault, diagnosis.because_all(evidence)),
                    Some(CheckId::HsaAgents),
                    &target.stack,
                    &tried,
                )
            },
        ),
        _ => {
            predictions[to_blame.unwrap_or(0)].1.evidence.extend(evidence);
            None
        }
    };
    predictions.into_iter().map(|claim| untried(claim, target)).chain(remainder).collect()
}
