//! What PyTorch's operations add to its row.

use super::Outcome;
use crate::evidence::trials::{Health, Series, halt};
use crate::facts::{CheckId, Depth, OperationResult, OperationRun, Route, TorchOperation};
use crate::model::{Run, Target};
use crate::report::Status;

fn runs<'a>(target: &'a Target) -> impl Iterator<Item = (&'a Series<'a>, &'a OperationRun)> {
    let all = target.results.deeper_under(CheckId::Torch);
    all.flat_map(|series| series.last.observed.operations.iter().map(move |run| (series, run)))
}

pub(super) fn add_to(mut outcome: Outcome, target: &Target) -> Outcome {
    let has_passed = |operation: &&TorchOperation| {
        let mut own = runs(target).filter(|(_, run)| run.operation == **operation).peekable();
        own.peek().is_some() && own.all(|(_, run)| run.result == OperationResult::Passed)
    };
    let all = TorchOperation::USUAL.iter().chain([&TorchOperation::VideoConvolution]);
    let on_the_gpu = all.filter(|operation| **operation != TorchOperation::Torchvision);
    if let (Status::Pass, passed @ 1..) = (outcome.status, on_the_gpu.filter(has_passed).count()) {
        outcome.summary +=
            &format!("; {passed} model operations gave the same results as on the CPU");
    }
    outcome.showing(runs(target).map(|(series, run)| describe(series, run)))
}

fn describe(series: &Series, run: &OperationRun) -> String {
    let result = match &run.result {
        OperationResult::Passed => {
            run.timing.map_or("passed".into(), |time| format!("took {time}"))
        }
        OperationResult::NotInstalled => "not installed".into(),
        OperationResult::NotOffered(_) => "not available".into(),
        OperationResult::Untested(reason) => format!("not tested ({reason})"),
        OperationResult::NotImported(_) => "failed".into(),
        OperationResult::Wrong(_) => "wrong result".into(),
    };
    let gpu = series.device().filter(|_| series.last.observed.devices.len() > 1);
    format!(
        "{}{}: {result}",
        run.operation,
        gpu.map_or(String::new(), |device| format!(" on {}", device.name))
    )
}

/// The verdict stands on the matrix test, and must not seem to cover operations that did not run.
pub(crate) fn note(run: &Run) -> Option<String> {
    let is_due = |target: &&Target| {
        run.request.depth >= Depth::Usual
            && target
                .results
                .on(Route::Torch)
                .any(|series| series.health == Health::Passed && series.verified())
    };
    let target = run.targets.iter().find(is_due)?;
    let untested = runs(target).find_map(|(_, run)| match &run.result {
        OperationResult::Untested(reason) => Some(reason.clone()),
        _ => None,
    });
    let halted = || halt::reason(run.facts).map(String::from);
    let reason = untested.or_else(|| match target.results.deeper_under(CheckId::Torch).last() {
        Some(Series { health: Health::Undecided, last, .. }) => {
            last.observed.untestable.clone().or(last.process.mishap()).or_else(halted)
        }
        Some(_) => None,
        None => halted(),
    })?;
    Some(format!(
        "Not all of PyTorch's model operations were tested: {}.",
        reason.trim_end_matches('.')
    ))
}
