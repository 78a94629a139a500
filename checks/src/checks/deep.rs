//! What the rows of `--deep` and `--duration` have in common.

use super::Outcome;
use crate::evidence::trials::{Health, Series, deep};
use crate::facts::{CheckId, Trial};
use crate::model::{Run, Target};

const FOUNDATIONS: &[CheckId] = &[
    CheckId::Runtime,
    CheckId::Bridge,
    CheckId::HsaAgents,
    CheckId::MatmulLadder,
    CheckId::VramAvail,
    CheckId::VramTest,
    CheckId::Bandwidth,
];

/// One for each GPU whose matrix test passed. `describe` is shown a trial that finished its work.
pub(super) fn outcomes(run: &Run, check: CheckId, describe: fn(&Trial) -> Outcome) -> Vec<Outcome> {
    let of_gpu = |target: &Target, matmul: &Series| {
        let device = matmul.last.plan.device;
        let series =
            target.results.deeper_under(check).find(|series| series.last.plan.device == device);
        let Some(Series { last, health, .. }) = series else {
            return match deep::workload(check, run.facts, run.request, matmul.last) {
                Ok(_) => Outcome::untested(run, FOUNDATIONS),
                Err(reason) => Outcome::unknown(format!("not tested: {reason}")),
            };
        };
        match health {
            Health::Passed | Health::BadExit => describe(last),
            Health::Failed | Health::NoGpu => Outcome::unknown("did not finish").giving_way(),
            Health::Undecided => {
                let reason = last.observed.untestable.clone().or(last.process.mishap());
                let outcome =
                    reason.map(|reason| Outcome::unknown(format!("not tested: {reason}")));
                outcome.unwrap_or_else(|| Outcome::untested(run, FOUNDATIONS))
            }
        }
    };
    let mut outcomes = Vec::new();
    for target in &run.targets {
        let matmuls = deep::passed_matmuls(&target.results);
        for matmul in &matmuls {
            let mut outcome = of_gpu(target, matmul);
            if let Some(device) = matmul.device().filter(|_| matmuls.len() > 1) {
                outcome.summary = format!("{}: {}", device.name, outcome.summary);
            }
            outcomes.push(outcome);
        }
    }
    if outcomes.is_empty() { vec![Outcome::untested(run, FOUNDATIONS)] } else { outcomes }
}
