use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Consumer, Fact, Generation};
use crate::model::{Run, Target};

pub(super) static CHECK: Check = Check {
    about: "Which HSA runtime (ROCr) each program would load, and whether it can reach the GPU. \
            Libraries are resolved as the loader does it, for the system, the Python environment \
            and --app, and judged by their symbols and strings. Faults in software that you are \
            not running are information.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Foundation,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let none = Outcome::unknown(run.facts.install.get().err().unwrap_or("nothing was examined"));
    let mut outcomes = Outcome::each_target(run, describe, none);
    outcomes.push(Outcome::only_evidence(run.facts.consumers().iter().flat_map(libraries)));
    outcomes
}

fn describe(target: &Target) -> Outcome {
    match &target.consumer.runtime {
        Fact::Known(runtime) => {
            let is_legacy = runtime.generation == Generation::LegacyWsl;
            let legacy = if is_legacy { ", the legacy WSL build," } else { "" };
            Outcome::pass(format!(
                "{}{legacy} in {}",
                runtime.label(),
                runtime.library.path.parent()
            ))
        }
        Fact::Absent => Outcome::unknown("no HSA runtime"),
        Fact::Unknown(reason) => Outcome::unknown(reason),
    }
}

/// The libraries that `consumer` would load, with their owners.
fn libraries(consumer: &Consumer) -> Vec<String> {
    let libraries = [
        ("libhsa-runtime64", consumer.runtime.clone().map(|runtime| runtime.library)),
        ("librocdxg", consumer.bridge.clone().map(|bridge| bridge.library)),
        ("libdxcore", consumer.dxcore.clone()),
        ("libamdhip64", consumer.hip.clone()),
        ("libstdc++", consumer.libstdcxx.clone()),
    ];
    let line = |(name, library)| match library {
        Fact::Known(library) => format!("{} loads {library}", consumer.kind),
        Fact::Absent => format!("{} finds no {name}", consumer.kind),
        Fact::Unknown(reason) => format!("{}'s {name} is unknown: {reason}", consumer.kind),
    };
    libraries.into_iter().map(line).collect()
}
