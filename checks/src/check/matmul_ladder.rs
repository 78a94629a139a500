use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::Subject;
use crate::facts::{Ending, Gfx, Route};
use crate::faults;
use crate::inquiry::{Attempt, Health};
use crate::remedy::{GFX_OVERRIDE, Remedy};
use crate::report::Finding;

pub(super) static CHECK: Check = Check {
    about: "Real matrix products on every AMD GPU, through ROCr and then through HIP. Each rung \
            allocates, uploads, dispatches, waits, downloads, verifies every element and frees, and \
            the worker must then exit normally. HIP pins copies above 1 MiB, that is above 512x512. \
            Beside HIP the ROCr route pins nothing, as the control; without HIP it pins as HIP would.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    run,
};

const FOUNDATIONS: &[CheckId] =
    &[CheckId::Runtime, CheckId::Bridge, CheckId::HsaAgents, CheckId::VramAvail];

fn run(case: &Case) -> Outcome {
    let outcomes = case
        .subjects
        .iter()
        .map(|subject| climbed(case, subject, &[Route::Hsa, Route::Hip], FOUNDATIONS));
    let outcome = Outcome::merge(outcomes).unwrap_or_else(|| case.untested(FOUNDATIONS));
    outcome.with(case.findings(CheckId::MatmulLadder)).with(rdna2_risk(case))
}

/// How the ladder went on those of `routes` that the subject has. Failures come as findings.
pub(super) fn climbed(
    case: &Case,
    subject: &Subject,
    routes: &[Route],
    foundations: &'static [CheckId],
) -> Outcome {
    let inquiry = &subject.inquiry;
    let attempts: Vec<_> =
        inquiry.attempts.iter().filter(|a| routes.contains(&a.route())).collect();
    let verified: Vec<_> = attempts.iter().copied().filter(|attempt| attempt.verified()).collect();
    let evidence = attempts.iter().filter_map(|attempt| describe(attempt));

    let is_pending = inquiry.pending.as_ref().is_some_and(|plan| routes.contains(&plan.route));
    let cut_off = attempts.iter().any(|attempt| attempt.last.process.ending == Ending::CutOff);
    if verified.is_empty() || is_pending || cut_off {
        let excuse = attempts.iter().find_map(|attempt| match &attempt.last.process.ending {
            Ending::NotStarted(reason) => Some(reason),
            _ => attempt.last.observed.untestable.as_ref(),
        });
        let outcome = excuse.map_or_else(|| case.untested(foundations), Outcome::unknown);
        return outcome.showing(evidence);
    }
    let mut through: Vec<_> = verified.iter().map(|attempt| attempt.route().to_string()).collect();
    let gpus = through.iter().filter(|route| **route == through[0]).count();
    through.dedup();
    let sizes: Vec<_> = case.request.sizes.iter().map(u32::to_string).collect();
    let mut summary = format!("{} verified through {}", sizes.join(", "), through.join(" and "));
    summary += &if gpus > 1 { format!(" on {gpus} GPUs") } else { String::new() };
    summary += &if case.request.repeat > 1 {
        format!(", {} times", case.request.repeat)
    } else {
        String::new()
    };
    let as_it_is =
        verified.iter().any(|a| a.last.plan.remedies.iter().all(|r| *r == Remedy::AvoidPinning));
    let outcome = if as_it_is {
        Outcome::pass(summary)
    } else {
        Outcome::passed_after_fixing(foundations, &summary)
    };
    outcome.showing(evidence)
}

fn describe(attempt: &Attempt) -> Option<String> {
    let (device, seen) = (attempt.device()?, &attempt.last.observed);
    let result = match (attempt.health, &seen.untestable) {
        (_, Some(reason)) => format!("untested: {reason}"),
        (Health::Sound, _) => format!("all {} rungs passed", seen.rungs_passed),
        _ => format!("{} rungs passed, and no more", seen.rungs_passed),
    };
    let changes: String =
        attempt.last.plan.remedies.iter().map(|r| format!(", after {}", r.command())).collect();
    Some(format!("{} on {}: {result}{changes}", attempt.route(), device.name))
}

/// Results on RDNA2 differ from machine to machine, so this stands only where none was measured.
fn rdna2_risk(case: &Case) -> Option<Finding> {
    let is_measured = case.attempts().any(|attempt| attempt.device().is_some());
    let overridden = case.facts.var(GFX_OVERRIDE).and_then(Gfx::from_override);
    let all_rdna2 =
        case.facts.gpus().all(|gpu| overridden.or(gpu.gfx()).is_some_and(Gfx::is_rdna2));
    let gpu =
        case.facts.gpus().next().filter(|_| all_rdna2 && !is_measured && case.request.passive)?;
    let summary = format!(
        "{} runs as RDNA2, whose work hangs on some WSL machines; a full run will tell",
        gpu.label()
    );
    Some(faults::RDNA2_COMPUTE_HANG.warn(&case.setting, summary).inferred())
}
