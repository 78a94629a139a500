use super::{Area, Check, Outcome, Run, Target, Weight};
use crate::facts::{CheckId, Fact};
use crate::variables::PROFILER_REGISTRATION;

pub(super) static CHECK: Check = Check {
    about: "Whether rocprofiler-sdk, ROCm's profiler, counts the same devices as ROCm's runtime. \
            Each is asked in its own test process. The counts differ on every WSL machine, which \
            crashes only a program that loads the profiler.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    has_a_reading: true,
    areas: &[Area::Rocm, Area::Python],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    Outcome::each_target(run, |target| describe(run, target), Outcome::untested(run, &[]))
}

fn describe(run: &Run, target: &Target) -> Outcome {
    let is_off = target.facts.variable(PROFILER_REGISTRATION) == Fact::Known("0");
    match (target.agent_counts(), target.profiler_count().map(|count| count.agents.get())) {
        _ if target.consumer.profiler.is_absent() => {
            Outcome::pass("ROCm's optional profiler is not installed")
        }
        (Some(counts), _) if is_off => Outcome::pass(format!("{counts}, but profiling is off")),
        (Some(counts), _) => Outcome::pass(counts.to_string()).giving_way(),
        (_, Some(Err(reason))) => {
            Outcome::unknown(format!("rocprofiler-sdk could not count its devices: {reason}"))
        }
        _ => Outcome::untested(run, &[CheckId::Runtime, CheckId::Bridge, CheckId::HsaAgents]),
    }
}
