//! Why ROCr lists no GPU: the static objections, weighed against what happened when it was run.

use super::{Objection, Subject, bridge, environment, runtime, work};
use crate::CheckId;
use crate::facts::{Consumer, Fact, Facts, Generation, Route, Step, Trial};
use crate::faults::{self, Setting};
use crate::inquiry::{Episode, Health};
use crate::report::{Finding, Severity};

/// The objections that files and variables establish, root cause first.
pub(crate) fn certain_objections(
    facts: &Facts,
    consumer: &Consumer,
    setting: &Setting,
) -> Vec<Objection> {
    let mut found = runtime::objections(facts, consumer, setting);
    let is_the_right_kind =
        found.iter().all(|o| o.finding.id != faults::TORCH_BUNDLED_HSA_RUNTIME.id);
    if let Some(runtime) = consumer.runtime.known()
        && facts.uses_dxg()
        && runtime.generation != Generation::KfdOnly
        && is_the_right_kind
    {
        found.extend(bridge::objections(facts, consumer, runtime, setting));
        found.extend(environment::objections(facts, consumer, runtime, setting));
    }
    found
}

pub(super) fn findings(subject: &Subject) -> Vec<(CheckId, Finding)> {
    let Subject { facts, consumer, setting, .. } = subject;
    let certain = certain_objections(facts, consumer, setting);
    let doubts = match consumer.runtime.known().filter(|_| facts.uses_dxg()) {
        Some(runtime) => environment::doubts(facts, consumer, runtime, setting),
        None => Vec::new(),
    };
    let attempt = subject.inquiry.on(Route::Hsa).next();
    let failure = attempt.and_then(|a| a.episodes.first()).filter(|e| e.health == Health::NoStart);
    match failure {
        Some(episode) if episode.cure.is_empty() => uncured(subject, episode, certain, doubts),
        Some(episode) => cured(subject, episode, certain),
        // A runtime that starts overrules every objection.
        None if subject.starts(Route::Hsa) => Vec::new(),
        None => {
            let doubts = doubts.into_iter().map(|doubt| (CheckId::HsaAgents, doubt));
            let predicted = certain.into_iter().map(|objection| {
                let is_plain = objection.finding.id == faults::ROCM_MISSING.id;
                (objection.check, Finding { inferred: !is_plain, ..objection.finding })
            });
            predicted.chain(doubts).collect()
        }
    }
}

fn cured(
    subject: &Subject,
    episode: &Episode,
    mut certain: Vec<Objection>,
) -> Vec<(CheckId, Finding)> {
    let mut found = Vec::new();
    for remedy in &episode.cure {
        let (check, finding) = match certain.iter().position(|o| o.remedy.as_ref() == Some(remedy))
        {
            Some(at) => {
                let objection = certain.remove(at);
                (objection.check, objection.finding)
            }
            None => (CheckId::HsaAgents, work::named_by_cure(subject, episode.sick, remedy)),
        };
        // The last trial without this change shows the symptom that it cured.
        let mut trials = [episode.sick].into_iter().chain(episode.tried.iter().copied());
        let without = trials.rfind(|trial| !trial.plan.remedies.contains(remedy));
        let symptom = without.map(work::symptom).unwrap_or_default();
        found.push((check, finding.because_all(symptom).cured_by(remedy)));
    }
    if let Some((_, first)) = found.first_mut() {
        *first = episode.ruled_out.iter().fold(first.clone(), Finding::rule_out);
    }
    found
}

fn uncured(
    subject: &Subject,
    episode: &Episode,
    certain: Vec<Objection>,
    doubts: Vec<Finding>,
) -> Vec<(CheckId, Finding)> {
    let needed: Vec<_> = certain.iter().filter_map(|objection| objection.remedy.clone()).collect();
    let mut trials = [episode.sick].into_iter().chain(episode.tried.iter().copied());
    let deepest =
        trials.find(|trial| needed.iter().all(|remedy| trial.plan.remedies.contains(remedy)));
    let explained = certain.iter().position(|objection| objection.remedy.is_none());

    let mut found: Vec<_> = certain
        .into_iter()
        .map(|Objection { check, mut finding, remedy }| {
            if remedy.is_some_and(|remedy| episode.ruled_out.contains(&remedy)) {
                finding.evidence.push(
                    "Its fix is needed, but was tried and ruled out as the whole cure".into(),
                );
            }
            (check, finding)
        })
        .collect();
    match (explained, deepest) {
        (Some(at), _) => {
            found[at].1.evidence.extend(work::symptom(deepest.unwrap_or(episode.sick)))
        }
        (None, Some(trial)) => {
            let (check, finding) = unexplained(subject, trial, doubts);
            let useless = episode.ruled_out.iter().filter(|remedy| !needed.contains(remedy));
            found.push((
                check,
                useless.fold(finding.because_all(work::symptom(trial)), Finding::rule_out),
            ));
        }
        (None, None) => found[0].1.evidence.extend(work::symptom(episode.sick)),
    }
    found
}

/// The best account of a failure that no certain objection explains.
fn unexplained(subject: &Subject, trial: &Trial, doubts: Vec<Finding>) -> (CheckId, Finding) {
    let Subject { consumer, setting, .. } = subject;
    let process = &trial.process;
    let doubt = |id: &str| doubts.iter().find(|doubt| doubt.id == id).cloned();
    let confirmed = |doubt| (CheckId::HsaAgents, Finding { severity: Severity::Fail, ..doubt });

    if let Some(fault) = work::shown_in_output(trial) {
        return confirmed(doubt(fault.id).unwrap_or_else(|| fault.fail(setting, fault.title)));
    }
    if let (Fact::Unknown(reason), true) = (&consumer.bridge, process.crashed()) {
        let finding = faults::LIBRARY_UNLOADABLE
            .fail(setting, format!("librocdxg cannot be loaded: {reason}"));
        return (
            CheckId::Bridge,
            finding.first_try((faults::LIBROCDXG_MISSING.fixes)(setting).remove(0)),
        );
    }
    if trial.observed.refusal.as_ref().is_some_and(|refusal| refusal.stage.step == Step::Load) {
        return (
            CheckId::Runtime,
            faults::LIBRARY_UNLOADABLE.fail(setting, "The HSA runtime cannot be loaded"),
        );
    }
    if let Some(unlisted) = doubt(faults::GPU_NOT_IN_DEVICE_TABLE.id)
        && !process.crashed()
        && !(process.hung() && trial.observed.refusal.is_none())
    {
        return confirmed(Finding { inferred: !process.printed("No WDDM adapters"), ..unlisted });
    }
    if let Some(second) =
        doubt(faults::SECOND_ADAPTER_BREAKS_ENUMERATION.id).filter(|_| process.crashed())
    {
        return confirmed(second);
    }
    let mut finding = work::by_ending(subject, trial);
    if let Some(driver) = doubt(faults::HOST_DRIVER_MISMATCH.id) {
        finding = finding.because(driver.summary).or_else(&faults::HOST_DRIVER_MISMATCH);
    }
    (CheckId::HsaAgents, finding)
}
