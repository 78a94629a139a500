//! Which results in a program's sandbox are worth a second look outside it.

use crate::evidence::trials::{Health, Proof, Results, halt};
use crate::facts::{
    Consumer, Dxg, Fact, Facts, FilePath, GpuProcess, Host, Install, Trial, TrialPlan,
};
use crate::model::Target;

/// The GPU's device file, unless it is known not to open or opening it could get stuck.
pub fn device(facts: &Facts) -> Option<FilePath> {
    let is_stuck = facts.gpu_processes.items().iter().any(GpuProcess::is_stuck);
    let opens = |dxg: &Dxg| dxg.answers.open_error.is_none() && dxg.process.succeeded();
    match facts.host()? {
        _ if is_stuck => None,
        Host::NativeRocm => Some("/dev/kfd".into()),
        _ => facts.dxg.known().is_some_and(opens).then(|| "/dev/dxg".into()),
    }
}

/// A library of the program's that is found `outside` its sandbox, and not `inside`.
pub fn lost_library(outside: &Install, inside: &Install) -> Option<FilePath> {
    let libraries = |consumer: &Consumer| {
        [
            consumer.runtime.clone().map(|runtime| runtime.library),
            consumer.hip.clone(),
            consumer.bridge.clone().map(|bridge| bridge.library),
            consumer.dxcore.clone(),
        ]
    };
    let named = |install: &'_ Install| {
        install.consumers.iter().find(|consumer| consumer.named).map(libraries)
    };
    let mut pairs = named(outside)?.into_iter().zip(named(inside)?);
    pairs.find_map(|pair| match pair {
        (Fact::Known(library), Fact::Absent | Fact::Unknown(_)) => Some(library.path),
        _ => None,
    })
}

/// A trial that failed whatever changes it was given, and how it failed. A hang could block the
/// driver if it were repeated, and a wrong result is not a sandbox's doing.
pub fn trial_to_repeat(facts: &Facts) -> Option<(TrialPlan, String)> {
    let request = facts.request.as_ref().filter(|_| halt::reason(facts).is_none())?;
    facts.targets().into_iter().find_map(|consumer| {
        let target = Target::new(facts, request, consumer, |_| true);
        let failures = target.results.series.iter().flat_map(|series| &series.failures);
        let uncured = failures.filter(|failure| failure.proof == Proof::Stands);
        let mut trials = uncured.filter_map(|failure| {
            failure.shown_in.iter().max_by_key(|trial| trial.plan.changes.len())
        });
        let trial = trials.find(|trial| !trial.process.hung() && !trial.observed.is_wrong())?;
        Some((trial.plan.clone(), how_it_failed(trial)))
    })
}

pub(super) fn how_it_failed(trial: &Trial) -> String {
    let how = match &trial.observed.refusal {
        Some(refusal) => format!("failed with {}", refusal.message),
        None if trial.process.succeeded() => "found no GPU".into(),
        None => trial.process.fate(),
    };
    format!("the test of {} {how}", trial.plan.route)
}

pub fn has_passed(trial: &Trial, facts: &Facts) -> bool {
    Results::read(facts, &facts.trials).health(trial) == Health::Passed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn only_a_failure_that_nothing_cured_and_that_is_safe_to_repeat_is_repeated() {
        let repeats = |name| trial_to_repeat(&Machine::recorded(name).facts).is_some();
        assert!(["bridge-fails", "bridge-segfaults"].into_iter().all(repeats));
        for name in ["healthy", "gpu-hidden", "dispatch-hang", "wrong-above-512", "bridge-wedges"] {
            assert!(!repeats(name), "{name}");
        }
    }

    #[test]
    fn a_library_is_lost_only_if_it_is_found_outside() {
        let install = |name| {
            let machine = Machine::recorded(name).consumers(|consumer| consumer.named = true);
            machine.facts.install.known().unwrap().clone()
        };
        let (whole, lacking) = (install("rocr-only"), install("bridge-missing"));
        assert!(lost_library(&whole, &lacking).unwrap().file_name().starts_with("librocdxg"));
        assert_eq!(
            [lost_library(&lacking, &whole), lost_library(&lacking, &lacking)],
            [None, None]
        );
    }
}
