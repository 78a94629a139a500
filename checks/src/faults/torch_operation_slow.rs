use super::miopen_broken::{is_in_a_convolution, skip_the_search};
use crate::facts::{CheckId, Step};
use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::model::{Basis, Detection, Diagnosis, Fault, Rule, Severity, Symptom};
use crate::trials::Proof;

pub static FAULT: Fault = Fault::new(
    "torch-operation-slow",
    Detection::Check(CheckId::Torch),
    "A small PyTorch operation takes minutes, or hangs",
    "ROCm's libraries compile and time their kernels (small GPU programs) on first use, which can \
     be slow. The doctor therefore allows each operation nine times the value of --timeout, and at \
     least 30 seconds. A compilation that takes longer than that looks the same as a hang. If the \
     next run is quick, this finding is only for your information.",
)
.signatures(&[Signature::new("[IsEnoughWorkspace]")])
.in_logs(Severity::Info)
.rules(&[
    Rule::Explains(Basis::Measurement, explain),
    Rule::Refines(|diagnosis, _, _| {
        let summary =
            "MIOpen is timing its kernels, which makes the first run at each size slow".into();
        Diagnosis { summary, ..diagnosis }.fixed_by([search_less()])
    }),
])
.fixes(|context| vec![search_less(), wait_longer(context)]);

fn explain(symptom: &Symptom) -> Option<Diagnosis> {
    let operation =
        symptom.operation().filter(|_| symptom.hung() && symptom.stage().step == Step::Operate)?;
    Some(if symptom.proof == Proof::DidNotRecur {
        Diagnosis::info(format!("The {operation} was slow the first time, but not the second"))
            .fixed_by([])
    } else {
        let fixes = is_in_a_convolution(symptom)
            .then(search_less)
            .into_iter()
            .chain([wait_longer(&symptom.target.context)]);
        Diagnosis::warn(format!(
            "A small {operation} did not finish in time, and may still be compiling"
        ))
        .fixed_by(fixes)
    })
}

fn search_less() -> Fix {
    skip_the_search().by_user("ROCm/legacy-rocm-build/issues/4742")
}

fn wait_longer(context: &FixContext) -> Fix {
    let python =
        context.python.as_ref().map_or(String::new(), |own| format!(" --python {}", own.quoted()));
    Fix::new(
        "wait-for-compilation",
        "Allow each operation 15 minutes, to see whether it is compiling or has hung",
    )
    .run(format!("rocdxg-doctor run{python} --timeout 100 --deadline 3600"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::TorchOperation::Convolution;
    use crate::report::Verdict;
    use crate::testing::{Does, Machine};

    const SLOW: Does = Does::HangIn(Convolution, Step::Operate);

    #[test]
    fn a_slow_first_run_is_no_alarm() {
        let machine = Machine::recorded("torch").run(SLOW.in_operations().once());
        machine.assert_has(&FAULT);
        let report = machine.report();
        assert!(report.verdict == Verdict::Ready && report.tested_fixes.is_none());
    }

    #[test]
    fn one_that_stays_slow_gets_its_tested_cure_and_a_kernel_that_hangs_is_another_fault() {
        let machine = Machine::recorded("torch").run(SLOW.until("MIOPEN_FIND_MODE"));
        assert!(machine.assert_has(&FAULT).fixes[0].tested);
        let hung = Machine::recorded("torch").run(|_| Does::HangIn(Convolution, Step::Wait));
        hung.assert_lacks(&FAULT);
        assert!(hung.report().summary.ends_with("in the convolution (MIOpen)"));
    }
}
