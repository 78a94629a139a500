use super::prelude::*;
use crate::advice::common::{report_upstream, update_driver};
use crate::facts::{Deviation, TorchOperation};
use crate::symptoms::PYTHON_RUN;
use crate::symptoms::clues::GGML;

pub static FAULT: Fault = Fault::new(
    "torch-operation-wrong",
    Detection::Check(CheckId::Torch),
    "One of the operations that models use gives NaNs or wrong values",
    "Wrong values and NaNs (not-a-number values) are what cause black images and garbled text. The \
     doctor runs each operation on the GPU, and compares the result with the CPU's result in \
     float32. A value counts as wrong if it is off by more than 2% of the largest correct value in \
     float16, 8% in bfloat16, or 0.5% in float32. Normal rounding errors are less than a tenth of \
     that.",
)
.signatures(
    SymptomKind::WrongOutput,
    &[
        // NumPy prints this for any array. The next line shows the code that caused it.
        Signature::only_if("invalid value encountered in cast", |text| {
            text.has("uint8|nodes.py|image")
        })
        .and_next(1),
        Signature::only_if("NaNs was produced", |text| !text.has("will now convert")).and_next(1),
        Signature::new("probability tensor contains either"),
    ],
)
.condition(|stack| {
    Holds::no_if(
        !stack.is_amd
            || (GGML.is_in(&stack.output) && !stack.output.shows(FAULT.id) && !stack.is_measured()),
    )
})
.rules(&[Rule::Explains(Basis::Measurement, explain), Rule::ProgramMayGoOn])
.fit(in_a_model)
.also_on_linux()
.fixes(|_| vec![use_float32(), update_driver(), report_upstream()]);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let (operation, deviation) = (failed.operation()?, failed.trial.observed.deviation()?);
    let Deviation {
        elements,
        wrong_elements,
        nans,
        infinities,
        largest_error,
        tolerance,
        intermittent,
    } = deviation;
    let what = if *nans > 0 { "NaNs" } else { "wrong values" };
    let how_often = if *intermittent { "sometimes gives" } else { "gives" };
    let mut count = format!("{wrong_elements} of {elements} values differ from the CPU's result");
    for (number, name) in
        [(nans, "NaN"), (infinities, "infinite")].into_iter().filter(|tally| *tally.0 > 0)
    {
        count += &format!(", {number} of them {name}");
    }
    let size = (largest_error > tolerance).then(|| {
        format!(
            "The largest error is {:.1}% of the largest correct value, and the limit is {}%",
            largest_error * 100.0,
            tolerance * 100.0
        )
    });
    let diagnosis = Diagnosis::fail(format!("PyTorch {how_often} {what} in the {operation}"))
        .because(count)
        .because_all(size);
    // These are in float32 already.
    Some(match operation {
        TorchOperation::Backward | TorchOperation::OuterProduct => {
            diagnosis.fixed_by([update_driver(), report_upstream()])
        }
        _ => diagnosis,
    })
}

fn use_float32() -> Fix {
    Fix::new(
        "use-float32",
        "Run the model in float32, which takes twice the memory. In ComfyUI, add --force-fp32",
    )
}

/// A model can also overflow half precision on a GPU that computes correctly.
fn in_a_model(diagnosis: Diagnosis, _: &LogFacts, stack: &Stack) -> Diagnosis {
    let summary = "The model produced NaNs, which give black images or garbled text".into();
    let vae = Fix::new(
        "use-float32-vae",
        "For images, decode in float32: add --fp32-vae in ComfyUI, or --no-half-vae in the web UI",
    );
    let test =
        Fix::new("test-the-operations", "See whether one of the GPU's operations gives NaNs")
            .run(PYTHON_RUN);
    let test = stack.install.is_none().then_some(test);
    Diagnosis { summary, ..diagnosis }.fixed_by([vae, use_float32()].into_iter().chain(test))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, fix_ids};

    #[test]
    fn nans_are_named_with_their_operation() {
        let finding = Machine::recorded("torch-attention-nans").assert_has(&FAULT);
        assert!(finding.summary.starts_with("PyTorch gives NaNs in the attention"));
        assert!(finding.fixes[0].tested && fix_ids(&finding)[0] == "avoid-experimental-attention");
        Machine::recorded("torch").assert_lacks(&FAULT);
    }

    #[test]
    fn a_change_gets_no_credit_for_nans_that_do_not_come_back() {
        let once = Does::GiveNans(TorchOperation::Convolution).in_operations().once();
        let finding = Machine::recorded("torch").run(once).assert_has(&FAULT);
        assert!(finding.fixes.iter().all(|fix| !fix.tested));
    }

    #[test]
    fn a_programs_own_words_count_only_beside_an_amd_gpu() {
        let warning = "nodes.py:1594: RuntimeWarning: invalid value encountered in cast";
        Machine::log(&format!("RX 7900 XTX\n{warning}")).assert_has(&FAULT);
        Machine::log(warning).assert_lacks(&FAULT);
        for innocent in [
            "pandas/core/algorithms.py:1743: RuntimeWarning: invalid value encountered in cast",
            "A tensor with all NaNs was produced in VAE.\nWeb UI will now convert VAE into 32-bit float and retry.",
        ] {
            Machine::log(&format!("RX 7900 XTX\n{innocent}")).assert_lacks(&FAULT);
        }
    }
}
