//! What `--duration` adds to the matrix test's row.

use super::{Outcome, deep};
use crate::facts::{CheckId, Trial, elapsed, readings};
use crate::model::Run;

pub(super) fn outcomes(run: &Run) -> Vec<Outcome> {
    match run.request.duration_seconds.is_some() && run.compute_verified() {
        true => deep::outcomes(run, CheckId::MatmulLadder, describe),
        false => Vec::new(),
    }
}

fn describe(trial: &Trial) -> Outcome {
    let (products, time) =
        (trial.observed.steps_passed, elapsed(trial.observed.soaked_millis.unwrap_or(0)));
    let readings = readings(&trial.samples)
        .map_or("with no temperature or clock speed reported".into(), |readings| {
            format!("at {readings}")
        });
    Outcome::pass(format!("then {products} correct matrix multiplications in {time}, {readings}"))
}
