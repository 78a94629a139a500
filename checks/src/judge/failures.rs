//! Which fault each failed trial shows.

use std::cmp::Reverse;

use super::findings::{Claim, Tried, found, unhidden};
use crate::evidence::trials::{Failure, Health, Proof, Series};
use crate::facts::{CheckId, EnvChange, Route, Trial, Workload, readings};
use crate::model::{Basis, Diagnosis, Effect, FailedTrial, Found, Reach, Rule, Severity, Target};
use crate::tables::devices;
use crate::variables::HIP_MASKS;
use crate::{faults, logs};

/// The failure of ROCr's very first trial, if that listed no GPU and it was no passing mishap.
pub(super) fn at_startup<'a>(target: &'a Target) -> Option<&'a Failure<'a>> {
    let first = target.results.on(Route::Hsa).next()?.failures.first();
    first.filter(|failure| {
        failure.health == Health::NoGpu && matches!(failure.proof, Proof::Stands | Proof::Cured)
    })
}

/// Those of every failure but the one at startup, which the faults' predictions bear on.
pub(super) fn findings(target: &Target) -> Vec<Found> {
    let at_startup = at_startup(target);
    let each = target.results.series.iter().chain(&target.results.deeper).flat_map(|series| {
        let later = series.failures.iter();
        let later = later
            .filter(move |failure| at_startup.is_none_or(|first| !std::ptr::eq(*failure, first)));
        later.filter_map(move |failure| finding(target, series, failure))
    });
    each.collect()
}

fn finding(target: &Target, series: &Series, failure: &Failure) -> Option<Found> {
    let (trial, failed) = (failure.trial, logs::failed_trial(target, failure, failure.trial));
    let by_cure = failure.cure().iter().find_map(|change| claim_by_cure(&failed, change));
    let (fault, diagnosis) = by_cure.or_else(|| explain(&failed))?;
    let mut diagnosis = diagnosis.because_all(evidence_of(trial)).because_all(doubt(failure));
    let unsaid = failed.deeper_work().filter(|work| {
        !diagnosis
            .evidence
            .iter()
            .chain([&diagnosis.summary])
            .any(|line| line.contains(work.trim_start_matches("in the ")))
    });
    diagnosis.evidence.splice(0..0, unsaid.map(|work| format!("It happened {work}")));
    match failed.operation() {
        Some(operation) if operation.is_optional() && diagnosis.severity == Severity::Fail => {
            diagnosis.severity = Severity::Warn;
            diagnosis.placement.reach = Reach::Optional(operation);
        }
        Some(_) => diagnosis.placement.reach = Reach::Operation,
        None => {}
    }
    let mut cure = Vec::new();
    for change in failure.cure() {
        match faults::effect_of(target, &trial.plan, change) {
            Effect::Imitated(evidence) => diagnosis = diagnosis.because(evidence),
            _ => cure.push(change.clone()),
        }
    }
    if failure.proof == Proof::Stands && is_overruled_by_torch(target, series) {
        let summary = "The doctor's own test of HIP failed, but PyTorch works with the same HIP";
        diagnosis = Diagnosis { severity: Severity::Info, summary: summary.into(), ..diagnosis }
            .fixed_by([]);
    } else if let Some(why) = why_the_gpu_is_a_spare(target, series) {
        let reason = format!("{why}, and another GPU passed the test");
        let gfx = series.device().and_then(|device| device.gfx);
        diagnosis = diagnosis.because(reason).of_a_spare_gpu(gfx, target.request);
    } else if trial.isolated && !failed.is_after_the_ladder() {
        diagnosis = beside_another_gpu(target, diagnosis);
    }
    let check = match series.route() {
        Route::Torch => CheckId::Torch,
        _ if trial.plan.device.is_none() && failure.health == Health::BadExit => CheckId::HsaAgents,
        _ => trial.plan.deeper().map_or(CheckId::MatmulLadder, Workload::check),
    };
    let tried = Tried { cure, ruled_out: failure.ruled_out.clone() };
    Some(found((fault, diagnosis), Some(check), &target.stack, &tried))
}

/// Why no fix is called tested, though a trial passed.
fn doubt(failure: &Failure) -> Option<String> {
    let changes: Vec<_> = failure.needed.iter().map(EnvChange::command).collect();
    match failure.proof {
        Proof::DidNotRecur => Some("It did not happen when the same test was run again".into()),
        Proof::Unconfirmed => Some(format!(
            "One test passed after {}, but the fault was seen only once, so that may be chance",
            changes.join(" and ")
        )),
        Proof::Stands | Proof::Cured => None,
    }
}

pub(super) fn claim_by_cure(failed: &FailedTrial, change: &EnvChange) -> Option<Claim> {
    let claims = faults::rules().filter_map(|(fault, rule)| match rule {
        Rule::CuredBy(claim) => Some((fault, claim(failed, change)?)),
        _ => None,
    });
    unhidden(claims.collect()).into_iter().next()
}

/// The explanation with the strongest basis. Each route has a fault of last resort.
pub(super) fn explain(failed: &FailedTrial) -> Option<Claim> {
    let mut explanations = Vec::new();
    for fault in faults::all().filter(|fault| !fault.is_excluded(&failed.stack)) {
        for rule in fault.rules {
            if let Rule::Explains(basis, explain) = rule {
                explanations.extend(explain(failed).map(|diagnosis| (*basis, fault, diagnosis)));
            }
        }
        let is_fatal = fault.kind.is_some() && !fault.has_incidental_output();
        if is_fatal && fault.is_shown(&failed.stack) {
            explanations.push((Basis::Output, fault, Diagnosis::fail(fault.title)));
        }
    }
    explanations.sort_by_key(|(basis, ..)| Reverse(*basis));
    let mut explanations = explanations.into_iter();
    let (basis, fault, mut diagnosis) = explanations.next()?;
    for (_, other, suspicion) in explanations.filter(|(basis, ..)| *basis == Basis::Suspicion) {
        if basis == Basis::Ending {
            diagnosis = diagnosis.because(suspicion.summary).or_else(other);
        }
    }
    Some((fault, diagnosis))
}

/// The user's own program outranks our worker.
fn is_overruled_by_torch(target: &Target, series: &Series) -> bool {
    let is_on_the_same_gpu = |torch: &Series| match series.device() {
        Some(device) => torch.device().is_some_and(|other| other.is(device)),
        None => true,
    };
    let mut passed = target.results.on(Route::Torch).filter(|torch| torch.health == Health::Passed);
    series.last.plan.deeper().is_none()
        && series.is_a_hip_refusal()
        && passed.any(is_on_the_same_gpu)
}

/// Why a GPU's failure does not count: another works, and this one is unsupported or hidden.
fn why_the_gpu_is_a_spare(target: &Target, series: &Series) -> Option<&'static str> {
    let Target { facts, results, .. } = target;
    let (device, agents) = (series.device()?, target.agents()?);
    let position = agents.iter().position(|agent| agent.is(device))?;
    let is_another = |other: &&Series| other.last.plan.device != series.last.plan.device;
    if target.request.gpu.is_some()
        || !results.on(series.route()).filter(is_another).any(Series::verified)
    {
        return None;
    }
    let mask = HIP_MASKS.iter().find_map(|mask| facts.variable(mask).into_known());
    let shown: Option<Vec<usize>> =
        mask.and_then(|list| list.split(',').map(|index| index.trim().parse().ok()).collect());
    if shown.is_some_and(|shown| !shown.contains(&position)) {
        return Some("Your environment variables hide this GPU from HIP");
    }
    let model = agents[position].device_id.and_then(devices::find)?;
    (model.built_in_since.is_none() && (facts.uses_dxg() || model.apu))
        .then_some("ROCm does not support this GPU")
}

/// A build of librocdxg from ROCm's own tree has been seen to drive only the first GPU, whatever
/// the mask says, so there a failure on another may be no fault of that GPU's.
fn beside_another_gpu(target: &Target, diagnosis: Diagnosis) -> Diagnosis {
    let diagnosis = diagnosis.because(
        "librocdxg can use only one GPU in a process, so the test set ROCR_VISIBLE_DEVICES to \
         select this one",
    );
    let is_in_tree =
        target.consumer.bridge.known().is_some_and(|bridge| bridge.release().is_none())
            && target.runtime().is_some_and(|runtime| runtime.has_abi_handshake);
    if is_in_tree { diagnosis.with_severity(Severity::Warn).inferred() } else { diagnosis }
}

/// What a trial did, as lines of evidence.
pub(super) fn evidence_of(trial: &Trial) -> Vec<String> {
    let (route, seen, process) = (trial.plan.route, &trial.observed, &trial.process);
    let mut lines = Vec::new();
    lines.extend(seen.refusal.iter().map(|refusal| format!("{route}: {}", refusal.message)));
    if seen.refusal.is_none() && seen.finished && seen.devices.is_empty() {
        lines.push(format!("{route} started, but found no GPU"));
    }
    if !process.succeeded() {
        lines.push(format!("The test process for {route} {}", process.fate()));
    }
    lines.extend(
        readings(&trial.samples).map(|span| format!("During the test, Windows reported {span}")),
    );
    if !seen.is_wrong() || !process.succeeded() {
        let is_incidental = |line: &str| {
            faults::all().any(|fault| fault.has_incidental_output() && fault.is_shown_by(line))
        };
        lines.extend(logs::quote_output(&process.output).filter(|line| !is_incidental(line)));
    }
    lines
}
