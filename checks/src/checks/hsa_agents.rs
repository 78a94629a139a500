use super::{Area, Check, Outcome, Run, Target, Weight};
use crate::facts::{CheckId, Device, Route};

pub(super) static CHECK: Check = Check {
    about: "Whether ROCm's runtime starts and finds the GPUs that Windows offers. The runtime, \
            libhsa-runtime64, is the part of ROCm that drives the GPU. If it finds none, the \
            doctor tries each likely change of environment variables in a new test process. With \
            --passive nothing is started, and the answer is predicted from the variables and from \
            librocdxg's list of GPUs.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    has_a_reading: false,
    areas: &[Area::Gpu, Area::Driver, Area::Rocm, Area::Librocdxg],
    outcomes,
};

const FOUNDATIONS: &[CheckId] = &[CheckId::Runtime, CheckId::Bridge, CheckId::VramAvail];

fn outcomes(run: &Run) -> Vec<Outcome> {
    let untested = || Outcome::untested(run, FOUNDATIONS);
    Outcome::each_target(run, |target| describe(target).unwrap_or_else(untested), untested())
}

fn describe(target: &Target) -> Option<Outcome> {
    let seen = &target.results.listing(Route::Hsa)?.observed;
    let name = |device: &Device| device.gfx.map_or(device.name.clone(), |gfx| gfx.to_string());
    let noun = if seen.devices.len() > 1 { "GPUs" } else { "GPU" };
    let names = Vec::from_iter(seen.devices.iter().map(name)).join(", ");
    let summary = format!("ROCm's runtime finds the {noun}: {names}");
    let mut failures = target.results.on(Route::Hsa).next()?.failures.iter();
    let was_fixed = failures
        .any(|failure| failure.trial.observed.devices.is_empty() && !failure.needed.is_empty());
    let outcome = match was_fixed {
        true => Outcome::passed_after_fixing(FOUNDATIONS, &summary),
        false => Outcome::pass(summary),
    };
    Some(outcome.showing(seen.libraries.iter().map(|file| format!("loaded {file}"))))
}
