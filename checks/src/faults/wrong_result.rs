use super::prelude::*;
use crate::advice::common::{remove_overclock, report_upstream, update_driver};
use crate::facts::{Mismatch, WrongValue};

pub static FAULT: Fault = Fault::new(
    "wrong-result",
    Detection::Check(CheckId::MatmulLadder),
    "The GPU computes wrong results",
    "The doctor multiplied matrices on the GPU, and the result was not the known correct one. It \
     uses numbers for which 32-bit floating point is exact, so rounding cannot explain the \
     difference. To catch results that are wrong only sometimes, test for longer with --repeat or \
     --duration.",
)
.rules(&[Rule::Explains(Basis::Measurement, explain)])
.fixes(fixes);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let seen = &failed.trial.observed;
    let Mismatch { size, wrong_elements, first_row, first_column, found, intermittent } =
        seen.mismatch.as_ref()?;
    let summary = match (intermittent, seen.steps_passed) {
        _ if failed.is_after_the_ladder() => {
            format!("A result was wrong {}", failed.place(None))
        }
        (true, passed) => {
            let place = failed.place(None);
            let plural = if passed == 1 { "" } else { "s" };
            format!(
                "Results are sometimes wrong {place}: matrix size {size} failed after {passed} \
                 correct result{plural}"
            )
        }
        (false, _) => format!("Results are wrong {}", failed.place(Some(*size))),
    };
    let found = match found {
        WrongValue::Zero => "came back as zero",
        WrongValue::NeverWritten => "was never written by the GPU",
        WrongValue::OtherNumber => "came back as an incorrect nonzero value",
    };
    let elements = u64::from(*size).pow(2);
    let are = if *wrong_elements == 1 { "is" } else { "are" };
    let diagnosis = Diagnosis::fail(summary).because(format!(
        "In the {size}x{size} result, {wrong_elements} of {elements} elements {are} wrong. The \
         first wrong element, at row {first_row}, column {first_column}, {found}"
    ));
    Some(diagnosis.because_all(
        intermittent.then(|| "Another run with the same matrix size gave a correct result".into()),
    ))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    vec![remove_overclock(stack), update_driver(), report_upstream()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn a_second_gpu_counts_unless_the_user_hides_it() {
        assert_eq!(
            Machine::recorded("second-radeon-wrong").assert_has(&FAULT).severity,
            Severity::Fail
        );
        assert_eq!(
            Machine::recorded("wrong-radeon-hidden").assert_has(&FAULT).severity,
            Severity::Info
        );
        Machine::recorded("two-radeons").assert_lacks(&FAULT);
    }

    #[test]
    fn nothing_is_tried_against_a_result_that_is_only_sometimes_wrong() {
        assert_eq!(Machine::recorded("sometimes-wrong").assert_has(&FAULT).ruled_out, []);
        assert_eq!(Machine::recorded("wrong-above-512").assert_has(&FAULT).ruled_out.len(), 1);
    }

    #[test]
    fn an_overclock_is_a_suspect_on_native_linux_too() {
        let finding = Machine::recorded("wrong-results").assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["remove-overclock", "report-upstream"]);
    }
}
