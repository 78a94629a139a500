use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Fact, Generation, Route};
use crate::model::{Run, Target};

pub(super) static CHECK: Check = Check {
    about: "Whether the runtime finds librocdxg, its bridge to /dev/dxg, and whether the two fit. \
            This covers the exports that the runtime requires, libdxcore, and dids.conf.",
    needs: &[CheckId::Platform, CheckId::DxgDevice],
    wsl_only: true,
    weight: Weight::Foundation,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    Outcome::each_target(run, describe, Outcome::unknown("the installation was not examined"))
}

fn describe(target: &Target) -> Outcome {
    let trial = target.results.listing(Route::Hsa);
    let mut mapped = trial.into_iter().flat_map(|trial| &trial.observed.libraries);
    let loaded = mapped.find(|file| file.file_name().starts_with("librocdxg"));
    let blocked = |why: &str| Outcome::unknown(why).unless_failed(&[CheckId::Runtime]);
    match (target.runtime().map(|runtime| runtime.generation), &target.consumer.bridge, loaded) {
        (Some(Generation::LegacyWsl), ..) => Outcome::pass("built into the legacy runtime"),
        (Some(Generation::LoadsBridge), Fact::Known(bridge), _) => {
            Outcome::pass(format!("{} in {}", bridge.label(), bridge.library.path.parent()))
        }
        (_, _, Some(file)) => Outcome::pass(format!("the runtime loaded {file}")),
        (None | Some(Generation::KfdOnly), ..) => blocked("there is no runtime that could load it"),
        (_, Fact::Unknown(reason), _) => blocked(reason),
        (_, _, None) => blocked("librocdxg was not found"),
    }
}
