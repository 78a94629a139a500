use super::{Area, Check, Outcome, Run, Target, Weight, soak};
use crate::evidence::trials::{Health, Series, scope};
use crate::facts::{CheckId, Ending, Request, Route};

pub(super) static CHECK: Check = Check {
    about: "Whether each AMD GPU multiplies matrices correctly, through ROCm's runtime and then \
            through HIP. For each matrix size, a test process copies the matrices to the GPU, \
            multiplies them, copies the result back and checks every element. It must then free \
            its memory and exit normally. HIP pins, which means locks in RAM, the memory of any \
            copy above 1 MiB, that is, of a matrix above 512x512. Where HIP is installed, the test \
            through ROCm's runtime pins nothing, so that the two can be compared. Where it is not, \
            that test pins memory as HIP would. With --duration, the largest size is then repeated \
            for that long.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    has_a_reading: true,
    areas: &[Area::Gpu, Area::Driver, Area::Rocm, Area::Librocdxg, Area::Hip],
    outcomes,
};

const FOUNDATIONS: &[CheckId] =
    &[CheckId::Runtime, CheckId::Bridge, CheckId::HsaAgents, CheckId::VramAvail];

fn outcomes(run: &Run) -> Vec<Outcome> {
    let describe = |target: &Target| products(run, target, &[Route::Hsa, Route::Hip], FOUNDATIONS);
    let matmuls = Outcome::each_target(run, describe, Outcome::untested(run, FOUNDATIONS));
    matmuls.into_iter().chain(soak::outcomes(run)).collect()
}

/// How the matrix products went on those of `routes` that the target has.
pub(super) fn products(
    run: &Run,
    target: &Target,
    routes: &[Route],
    foundations: &'static [CheckId],
) -> Outcome {
    let Target { facts, request, consumer, results, .. } = target;
    let all: Vec<_> = routes.iter().flat_map(|route| results.on(*route)).collect();
    let verified: Vec<_> = all.iter().copied().filter(|series| series.verified()).collect();
    let evidence = all.iter().copied().filter_map(describe);

    let mut wanted =
        scope::routes(facts, request, consumer).into_iter().filter(|route| routes.contains(route));
    let was_cut_off = all.iter().any(|series| series.last.process.ending == Ending::CutOff);
    let mishap = all.iter().find_map(|series| series.last.process.mishap());
    if verified.is_empty()
        || was_cut_off
        || mishap.is_some()
        || !wanted.all(|route| results.covers(route))
    {
        let excuse = mishap
            .or_else(|| all.iter().find_map(|series| series.last.observed.untestable.clone()));
        let outcome = excuse.map_or_else(|| Outcome::untested(run, foundations), Outcome::unknown);
        return outcome.showing(evidence);
    }
    let summary = summarise(request, &verified);
    match verified.iter().any(|series| series.last.plan.changes.is_empty()) {
        true => Outcome::pass(summary).showing(evidence),
        false => Outcome::passed_after_fixing(foundations, &summary).showing(evidence),
    }
}

fn summarise(request: &Request, verified: &[&Series]) -> String {
    let by_route: Vec<_> = verified.chunk_by(|a, b| a.route() == b.route()).collect();
    let routes: Vec<_> = by_route.iter().map(|same| same[0].route().to_string()).collect();
    let sizes: Vec<_> = request.sizes.iter().map(u32::to_string).collect();
    let mut summary = format!(
        "correct results for matrix sizes {} through {}",
        sizes.join(", "),
        routes.join(" and ")
    );
    if let Some(gpus @ 2..) = by_route.first().map(|same| same.len()) {
        summary += &format!(" on {gpus} GPUs");
    }
    if request.repeat > 1 {
        summary += &format!(", {} times", request.repeat);
    }
    summary
}

fn describe(series: &Series) -> Option<String> {
    let (device, seen) = (series.device()?, &series.last.observed);
    let result = match (series.health, &seen.untestable) {
        (_, Some(reason)) => format!("not tested: {reason}"),
        (Health::Passed, _) => {
            format!("all {} matrix multiplications gave correct results", seen.steps_passed)
        }
        _ => format!("the test ended after {} correct matrix multiplications", seen.steps_passed),
    };
    let changes =
        series.last.plan.changes.iter().map(|change| format!(", after {}", change.command()));
    Some(format!("{} on {}: {result}{}", series.route(), device.name, changes.collect::<String>()))
}
