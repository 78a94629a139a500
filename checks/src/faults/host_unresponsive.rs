use crate::facts::{CheckId, Fact, Fence};
use crate::fix::common::restart_wsl_then_windows;
use crate::model::{Detection, Diagnosis, Fault, Rule, Run};
use crate::trials::halt;

pub static FAULT: Fault = Fault::new(
    "host-unresponsive",
    Detection::Check(CheckId::DxgDevice),
    "Windows does not answer through /dev/dxg",
    "Calls on /dev/dxg go to Windows and have no timeout, so every GPU program hangs with them. \
     Where only an optional query or the fence test goes unanswered, and GPU work still verifies, \
     this is information.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(|_| restart_wsl_then_windows());

fn detect(run: &Run) -> Option<Diagnosis> {
    let dxg = run.facts.dxg.known()?;
    let evidence = match &dxg.answers.fence {
        _ if dxg.process.hung() => format!("The worker on /dev/dxg {}", dxg.process.fate()),
        Fact::Known(Fence::Silent) => {
            "Windows accepted a fence signal, and never delivered it".into()
        }
        _ => return None,
    };
    let rocm_works =
        run.compute_verified() || (run.rocr_starts() && !run.request.wants(CheckId::MatmulLadder));
    let diagnosis = if rocm_works && !halt::hung_on_an_essential_call(dxg) {
        Diagnosis::info("One of the doctor's own calls went unanswered, but ROCm works")
    } else if dxg.process.hung() || run.facts.trials.iter().any(|trial| trial.process.hung()) {
        Diagnosis::fail(FAULT.title)
    } else {
        // Signalling from the CPU has little use in the field, so alone it proves little.
        Diagnosis::warn("Windows did not answer the fence test").inferred()
    };
    Some(diagnosis.because(evidence))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Step;
    use crate::model::Severity;
    use crate::testing::{Does, Machine};

    #[test]
    fn silence_is_a_failure_and_a_refusal_is_an_answer() {
        assert_eq!(Machine::recorded("host-silent").assert_has(&FAULT).severity, Severity::Fail);
        Machine::recorded("queries-refused").assert_lacks(&FAULT);
    }

    #[test]
    fn a_lost_fence_weighs_as_much_as_the_gpu_work_beside_it() {
        let severity = |machine: Machine| machine.assert_has(&FAULT).severity;
        let lost = || Machine::recorded("fence-lost");
        assert_eq!(severity(lost()), Severity::Info);
        assert_eq!(severity(lost().passive()), Severity::Warn);
        assert_eq!(severity(lost().run(|_| Does::Hang(Step::Wait, 64))), Severity::Fail);
    }
}
