use super::compute_hang;
use super::prelude::*;
use crate::facts::Gfx;
use crate::symptoms::failures::WORK_HANGS;
use crate::variables::GFX_OVERRIDE;

pub static FAULT: Fault = Fault::new(
    "rdna2-compute-hang",
    Detection::Check(CheckId::MatmulLadder),
    "An RDNA2 GPU is listed, but its work never finishes",
    "AMD does not support RDNA2 GPUs, whose gfx targets start with gfx10, on WSL. Some users \
     report that these GPUs work, and others that the first copy or computation hangs. Only the \
     doctor's matrix multiplication test can tell which is true on your machine.",
)
.upstream("ROCm/legacy-rocm-build/issues/3834")
.reads(&[Input::Variable(GFX_OVERRIDE)])
.condition(holds)
.rules(&[
    Rule::Explains(Basis::Circumstances, explain),
    Rule::Machine(|run| Vec::from_iter(risk(run))),
])
.fixes(fixes);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let is_rdna2 = failed.device()?.gfx?.is_rdna2() && failed.target.facts.uses_dxg();
    (is_rdna2 && !failed.is_after_the_ladder() && compute_hang::hung_in_gpu_work(failed)).then(
        || {
            let place = failed.place(failed.stage().size);
            Diagnosis::fail(format!("Work on this RDNA2 GPU never finishes {place}"))
                .or_else(&compute_hang::FAULT)
        },
    )
}

/// Results on RDNA2 differ from machine to machine, so this stands only where none was measured.
fn risk(run: &Run) -> Option<Diagnosis> {
    let overridden = run.facts.variable(GFX_OVERRIDE).into_known().and_then(Gfx::from_override);
    let all_rdna2 = run.facts.gpus().all(|gpu| overridden.or(gpu.gfx()).is_some_and(Gfx::is_rdna2));
    let gpu = run.facts.gpus().next().filter(|_| all_rdna2 && run.request.passive)?.label();
    let summary = format!(
        "{gpu} runs as an RDNA2 GPU, and those hang on some WSL machines. A full run will test it"
    );
    Some(Diagnosis::warn(summary).inferred())
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let native = Fix::new("leave-wsl", "Use native Windows or native Linux with this card")
        .at(FixPlace::Windows);
    let sdma = Fix::new("disable-sdma", "Make ROCm copy data without the GPU's SDMA engines")
        .changing(compute_hang::disable_sdma());
    vec![sdma, native.by_maintainer("ROCm/legacy-rocm-build/issues/3371")]
}

fn holds(stack: &Stack) -> Holds {
    let is_rdna2 = stack.gfx.map(Gfx::is_rdna2);
    let may_be_another = stack.adapters.len() > 1 || stack.environment.contains_key(GFX_OVERRIDE);
    Holds::likely_if(
        is_rdna2 == Some(true) && WORK_HANGS.is_in(&stack.output),
        "The GPU is an RDNA2 one",
    )
    .unless(is_rdna2 == Some(false) && !may_be_another)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_hang_is_this_one_on_rdna2_alone() {
        assert!(Machine::recorded("rdna2-hang").assert_has(&FAULT).fixes[0].tested);
        Machine::recorded("dispatch-hang").assert_lacks(&FAULT);
    }

    #[test]
    fn the_risk_stands_only_until_work_is_measured() {
        Machine::recorded("rdna2-working").assert_lacks(&FAULT);
        assert!(Machine::recorded("rdna2-working").passive().assert_has(&FAULT).inferred);
    }
}
