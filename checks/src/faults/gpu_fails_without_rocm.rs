use super::prelude::*;
use crate::advice::common::{remove_overclock, update_driver};
use crate::evidence::trials::Proof;
use crate::facts::{D3d12Test, Facts};

pub static FAULT: Fault = Fault::new(
    "gpu-fails-without-rocm",
    Detection::Check(CheckId::D3d12),
    "The GPU fails a simple copy that uses no ROCm",
    "The doctor copied data on the GPU with Direct3D 12, the graphics interface that comes with \
     Windows, and that failed. Direct3D 12 and ROCm have only three things in common: WSL's GPU \
     device (/dev/dxg), the Windows driver and the card. The fault is probably in one of those, so \
     reinstalling ROCm will not help.",
)
.rules(&[Rule::Explains(Basis::Measurement, explain), Rule::EachGpu(detect)])
.fixes(fixes);

fn failure(facts: &Facts, gpu: &Adapter) -> Option<String> {
    let failure = facts.d3d12_test(gpu)?.failure()?;
    Some(format!("A copy of {} with Direct3D 12 {failure}", D3d12Test::SIZE))
}

/// A ROCm that lists no GPU has a fault of its own.
fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let facts = failed.target.facts;
    let mut gpus = facts.gpus().filter(|gpu| failed.may_be_on(gpu));
    let (gpu, failure) = gpus.find_map(|gpu| Some((gpu.label(), failure(facts, gpu)?)))?;
    let is_at_work = failed.health == Health::Failed || failed.hung();
    let wrong = failed.trial.observed.mismatch.as_ref();
    (is_at_work && failed.proof == Proof::Stands).then(|| {
        Diagnosis::fail(format!(
            "{gpu} also fails without ROCm, which points to the Windows driver or the card"
        ))
        .inferred()
        .because(failure)
        .because_all(
            wrong
                .map(|mismatch| format!("Results are wrong {}", failed.place(Some(mismatch.size)))),
        )
    })
}

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let failure = failure(run.facts, gpu)?;
    let summary = format!("{} fails a simple copy that uses no ROCm", gpu.label());
    (!run.targets.iter().any(|target| FAULT.stops(target)))
        .then(|| Diagnosis::warn(summary).because(failure))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let restart = Fix::new("restart-windows", "Restart Windows").at(FixPlace::Windows);
    vec![restart, update_driver(), remove_overclock(stack)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::D3d12Result;
    use crate::testing::Machine;

    fn with_result(name: &str, result: D3d12Result) -> Machine {
        let mut machine = Machine::recorded(name);
        machine.facts.d3d12_tests[0].result = Some(result);
        machine
    }

    #[test]
    fn beside_failing_work_it_is_the_one_failure() {
        let wrong = D3d12Result::WrongData { words: 8, wrong_words: 1 };
        for machine in [Machine::recorded("d3d12-hangs"), with_result("wrong-above-512", wrong)] {
            assert_eq!(machine.assert_has(&FAULT).severity, Severity::Fail);
            assert_eq!(machine.report().findings.len(), 1);
        }
        with_result("dispatch-hang", D3d12Result::Verified).assert_lacks(&FAULT);
        Machine::recorded("dispatch-hang").assert_lacks(&FAULT);
    }

    #[test]
    fn it_does_not_take_the_place_of_a_fault_in_the_installation() {
        let machine = with_result("bridge-missing", D3d12Result::NeverFinished);
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Warn);
        assert_eq!(machine.report().findings[0].id, "librocdxg-missing");
    }
}
