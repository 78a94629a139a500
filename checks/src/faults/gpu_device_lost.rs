use super::host_unresponsive::rocm_works;
use super::prelude::*;
use crate::advice::common::{restart_wsl_then_windows, update_driver};
use crate::evidence::fences;
use crate::facts::FenceTest;

pub static FAULT: Fault = Fault::new(
    "gpu-device-lost",
    Detection::Check(CheckId::DxgDevice),
    "Windows dropped the doctor's connection to the GPU",
    "A fence is a counter that tells a program when its GPU work is done. When Windows resets or \
     removes a GPU, it sets the fences of all programs on that GPU to their highest value, so \
     every wait ends even though no work was done. The doctor's own fence had that value. If GPU \
     work still gives correct results, the doctor reports this only for information.",
)
.rules(&[Rule::EachGpu(detect), Rule::EachGpu(while_paging)])
.fixes(|_| restart_wsl_then_windows().into_iter().chain([update_driver()]).collect());

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let test =
        fences::telling_result(run.facts, gpu).filter(|test| *test == FenceTest::DeviceLost)?;
    Some(lost(run, gpu, "fence").because(test.describe()))
}

fn while_paging(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let was_lost = run.facts.paging_test(gpu)?.lost_its_device();
    was_lost.then(|| lost(run, gpu, "memory").under(CheckId::DxgMemory))
}

fn lost(run: &Run, gpu: &Adapter, test: &str) -> Diagnosis {
    let severity = if rocm_works(run) { Severity::Info } else { Severity::Warn };
    let summary = format!("Windows reset or removed {} during the {test} test", gpu.label());
    Diagnosis::new(severity, summary).inferred()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Step;
    use crate::testing::{Does, Machine};

    #[test]
    fn it_is_a_warning_at_most_and_information_beside_verified_work() {
        let severity = |machine: Machine| machine.assert_has(&FAULT).severity;
        let lost = || Machine::recorded("device-lost");
        assert_eq!(severity(lost()), Severity::Info);
        assert_eq!(severity(lost().passive()), Severity::Warn);
        assert_eq!(severity(lost().run(|_| Does::Hang(Step::Wait, 64))), Severity::Warn);
    }

    #[test]
    fn a_fence_that_never_moves_is_no_lost_device() {
        Machine::recorded("fence-lost").assert_lacks(&FAULT);
    }
}
