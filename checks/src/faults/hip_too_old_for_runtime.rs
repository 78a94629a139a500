use super::prelude::*;
use crate::advice::common::examine_the_machine;
use crate::evidence::owner::Owner;
use crate::install::rocm;
use crate::tables::releases::FIRST_ROCM_WITH_GENERIC_ISA;

pub static FAULT: Fault = Fault::new(
    "hip-too-old-for-runtime",
    Detection::Check(CheckId::MatmulLadder),
    "The program's HIP is too old for the ROCm runtime that it loads",
    "Programs use the GPU through HIP, a library that runs on top of ROCm's runtime, \
     libhsa-runtime64. From ROCm 6.4, the runtime lists two instruction sets for a GPU, its own \
     and a generic one, and HIP 6.3 or older rejects such a GPU. This happens when an old PyTorch \
     package is made to use the system's runtime, or when a distribution's old HIP is mixed with \
     AMD's ROCm.",
)
.upstream("ROCm/legacy-rocm-build/issues/6110")
.signatures(SymptomKind::NoGpu, &[Signature::new("can only support a single ISA")])
.also_on_linux()
.rules(&[Rule::EachTarget(predict), Rule::Explains(Basis::Circumstances, explain)])
.fixes(fixes);

fn mismatch(target: &Target) -> Option<Diagnosis> {
    let is_newer = |rocm: &Version| *rocm >= FIRST_ROCM_WITH_GENERIC_ISA;
    let (runtime, hip) = (target.runtime()?, target.consumer.hip.known()?);
    let release = match hip.path.is_inside_a_torch_wheel() {
        true => target.stack.torch_rocm,
        // A lone major number does not tell 6.3 from 6.4.
        false => hip.suffix().filter(|suffix| suffix.parts().len() > 1),
    };
    let release = release
        .filter(|version| !is_newer(version) && runtime.rocm.as_ref().is_some_and(is_newer))?;
    let summary = format!(
        "HIP {} is too old to use the GPUs that {} lists",
        release.truncated(2),
        runtime.label()
    );
    let diagnosis = Diagnosis::fail(summary).inferred().because(target.loads(runtime));
    Some(diagnosis.because(format!("{} loads {hip}", target.consumer.kind)))
}

fn predict(target: &Target) -> Vec<Diagnosis> {
    Vec::from_iter(mismatch(target).filter(|_| target.request.passive && target.found.is_empty()))
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    mismatch(failed.target)
        .filter(|_| failed.route() != Route::Hsa && failed.health == Health::NoGpu)
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    const ADVICE: &str = "Use a HIP from the same release as ROCm's runtime";
    let Some(hip) = stack.program().and_then(|program| program.hip.known()) else {
        return vec![examine_the_machine(ADVICE)];
    };
    match stack.owner_of(&hip.path) {
        Owner::Amd | Owner::Distribution => vec![Fix::new("reinstall-hip", ADVICE)],
        _ => rocm::update_owner(&hip.path, stack),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Consumer;
    use crate::faults::hip_broken;
    use crate::testing::{Does, Machine, known};

    fn with_hip(suffix: &'static str) -> Machine {
        let file = format!("/usr/lib/x86_64-linux-gnu/libamdhip64.so.{suffix}");
        Machine::healthy().consumers(|consumer: &mut Consumer| {
            known(&mut consumer.hip).unwrap().file = (&file).into()
        })
    }

    #[test]
    fn the_line_is_at_hip_6_4() {
        with_hip("6.3.42134").passive().assert_has(&FAULT);
        with_hip("6.4.0").passive().assert_lacks(&FAULT);
        with_hip("6").passive().assert_lacks(&FAULT);
    }

    #[test]
    fn it_explains_a_hip_that_finds_no_gpu_and_a_hip_that_works_overrules_it() {
        let blind = with_hip("6.3.42134").run(Does::FindNoGpu.through(Route::Hip).always());
        blind.assert_has(&FAULT);
        blind.assert_lacks(&hip_broken::FAULT);
        with_hip("6.3.42134").assert_lacks(&FAULT);
    }
}
