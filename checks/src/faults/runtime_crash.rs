use super::prelude::*;
use super::process_limit_too_low::excuses_a_crash;
use crate::advice::common::{report_upstream, restart};
use crate::facts::{Ending, Process};

pub static FAULT: Fault = Fault::new(
    "runtime-crash",
    Detection::Check(CheckId::HsaAgents),
    "ROCm or the GPU driver crashed",
    "One of the doctor's test processes crashed, and nothing in the installation explains why. The \
     crash was in the GPU driver or in one of ROCm's libraries: its runtime, HIP or librocdxg. The \
     finding shows the signal, the step that was running and the last output.",
)
.rules(&[
    Rule::Explains(Basis::Ending, explain),
    Rule::Machine(dxg_worker),
    Rule::EachTarget(profiler_worker),
])
.fixes(|stack| vec![restart(stack), report_upstream()]);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let Ending::Crashed(signal) = &failed.trial.process.ending else { return None };
    let summary =
        format!("{} crashed with {signal} in step \"{}\"", failed.route(), failed.stage());
    (!failed.was_refused()).then(|| Diagnosis::fail(summary).because_all(failed.failing_size()))
}

fn dxg_worker(run: &Run) -> Vec<Diagnosis> {
    let worker = run.facts.dxg.known().map(|dxg| &dxg.process).filter(|process| {
        process.crashed() && process.mishap().is_none() && !excuses_a_crash(run.facts)
    });
    let severity = if run.rocr_starts() { Severity::Info } else { Severity::Fail };
    Vec::from_iter(worker.map(|worker| {
        Diagnosis::new(severity, format!("The test process for /dev/dxg {}", worker.fate()))
            .quoting(worker)
            .under(CheckId::DxgDevice)
    }))
}

fn profiler_worker(target: &Target) -> Vec<Diagnosis> {
    Vec::from_iter(failed_count(target, Process::crashed))
}

/// The worker that was to count rocprofiler-sdk's agents, if it gave no count because it `failed`.
pub(super) fn failed_count(target: &Target, failed: fn(&Process) -> bool) -> Option<Diagnosis> {
    let count = target
        .profiler_count()
        .filter(|count| count.agents.known().is_none() && failed(&count.process))?;
    let diagnosis =
        Diagnosis::info(format!("The test process for rocprofiler-sdk {}", count.process.fate()));
    Some(diagnosis.quoting(&count.process).under(CheckId::RocprofilerAgents))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_crash_that_the_install_explains_is_not_this_one() {
        assert!(
            Machine::recorded("bridge-segfaults").assert_has(&FAULT).summary.contains("SIGSEGV")
        );
        Machine::recorded("bridge-too-old").assert_lacks(&FAULT);
    }

    #[test]
    fn a_crash_of_our_own_query_is_information_where_rocm_starts() {
        let crashed =
            Machine::healthy().dxg(|dxg| dxg.process.ending = Ending::Crashed("SIGBUS".into()));
        assert_eq!(crashed.assert_has(&FAULT).severity, Severity::Info);
        assert_eq!(crashed.passive().assert_has(&FAULT).severity, Severity::Fail);
    }
}
