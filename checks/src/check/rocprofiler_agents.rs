use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::Subject;
use crate::facts::Route;
use crate::faults;
use crate::remedy::PROFILER_REGISTRATION;
use crate::report::Finding;
use crate::tables::releases::DETECTION_ON_BY_DEFAULT;

pub(super) static CHECK: Check = Check {
    about: "How many agents rocprofiler-sdk and ROCr each count, from separate workers. They differ \
            on every WSL machine, which is fatal only to a program that loads the profiler.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    let outcomes = case.subjects.iter().map(|subject| judge(case, subject));
    Outcome::merge(outcomes).unwrap_or_else(|| case.untested(&[]))
}

fn judge(case: &Case, subject: &Subject) -> Outcome {
    let hsa = subject
        .inquiry
        .started(Route::Hsa)
        .map(|t| t.observed.cpu_agents as usize + t.observed.devices.len());
    let library = subject.consumer.profiler.known();
    let count = library
        .and_then(|library| case.facts.profiler_counts.iter().find(|c| c.library == library.path));
    let counts = count
        .and_then(|count| count.agents.known())
        .zip(hsa)
        .map(|(own, hsa)| (*own as usize, hsa));
    let counted =
        counts.map(|(own, hsa)| format!("rocprofiler-sdk counts {own} agents, and ROCr {hsa}"));

    let mut aborts =
        subject.findings.iter().filter(|(check, _)| *check == CheckId::RocprofilerAgents);
    if let Some((_, abort)) = aborts.next() {
        return Outcome::of(abort.clone().because_all(counted));
    }
    if subject.consumer.profiler.is_absent() {
        return Outcome::pass("rocprofiler-sdk is not installed");
    }
    let is_off = case.facts.var(PROFILER_REGISTRATION) == Some("0");
    let outcome = match (counts, counted, count) {
        (Some((own, hsa)), Some(counted), _) if own != hsa && !is_off => {
            let summary = format!("{counted}; only a program that loads the profiler would abort");
            Outcome::of(faults::ROCPROFILER_AGENT_ABORT.info(&subject.setting, summary))
        }
        (_, Some(counted), _) => {
            Outcome::pass(counted + if is_off { "; profiling is off" } else { "" })
        }
        (_, _, Some(count)) if count.agents.known().is_none() => {
            let reason = count.agents.get().err().unwrap_or_default();
            let outcome = Outcome::unknown(format!("rocprofiler-sdk gave no count: {reason}"));
            let failed = count.process.crashed() || count.process.hung();
            let fault =
                if count.process.hung() { &faults::RUNTIME_HANG } else { &faults::RUNTIME_CRASH };
            outcome.with(failed.then(|| {
                let summary = format!("The rocprofiler-sdk worker {}", count.process.fate());
                fault.info(&subject.setting, summary).because_all(count.process.last_output())
            }))
        }
        _ => case.untested(&[CheckId::Runtime, CheckId::Bridge, CheckId::HsaAgents]),
    };
    outcome.with(predicted(subject, counts).filter(|_| !is_off))
}

/// The abort that a program would meet, where the program itself was not run.
fn predicted(subject: &Subject, counts: Option<(usize, usize)>) -> Option<Finding> {
    let consumer = subject.consumer;
    let runtime = consumer.runtime.known()?;
    let is_affected = runtime.rocm.is_some_and(|rocm| rocm < DETECTION_ON_BY_DEFAULT);
    let untried = subject.inquiry.on(Route::Torch).next().is_none();
    (consumer.loads_profiler
        && is_affected
        && untried
        && counts.is_none_or(|(own, hsa)| own != hsa))
    .then(|| {
        let summary = format!(
            "{} loads rocprofiler-sdk, which aborts at the first GPU call on {}",
            consumer.kind,
            runtime.label()
        );
        faults::ROCPROFILER_AGENT_ABORT.warn(&subject.setting, summary).inferred()
    })
}
