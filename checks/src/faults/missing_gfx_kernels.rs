use crate::facts::{Adapter, CheckId, ConsumerKind, Gfx, LogFacts, Origin, Route};
use crate::fix::python::install_torch;
use crate::fix::{Fix, FixContext};
use crate::messages::clues::{GGML, OLLAMA_USES_A_GPU};
use crate::messages::{Clue, Signature};
use crate::model::{Detection, Diagnosis, Fault, Input, Rule, Severity, Target};
use crate::variables::GFX_OVERRIDE;

static XFORMERS: Clue = Clue::new("clue:xformers", &[Signature::new("xformers")]);

pub static FAULT: Fault = Fault::new(
    "missing-gfx-kernels",
    Detection::Check(CheckId::Frameworks),
    "A library was built without the code for this GPU",
    "The program finds the GPU, but its first real operation fails. Kernels, the small programs \
     that run on a GPU, are built separately for each gfx target, which is AMD's name for a type \
     of GPU chip. Either the Python package or one of ROCm's matrix libraries, rocBLAS and \
     hipBLASLt, was not built for this GPU's target. This is not specific to WSL.",
)
.upstream("ROCm/TheRock/issues/7839")
.signatures(&[
    Signature::only_if("Module not initialized", |line| line.contains("hip_")),
    Signature::new("HIP_ERROR_NO_BINARY_FOR_GPU"),
    Signature::only_if("device kernel image is invalid", is_from_hip),
    // Ollama's.
    Signature::only_if("dropping ROCm device", |line| line.contains("rocblas")),
    Signature::new("amdgpu is not supported"),
    Signature::new("rocBLAS error: Cannot read"),
    Signature::only_if("for GPU arch", |line| line.contains("Tensile")),
    Signature::only_if("rocblaslt error: ", |line| {
        line.contains("Could not load") || line.contains("Cannot read")
    }),
    Signature::only_if("no kernel image is available", is_from_hip),
    Signature::only_if("invalid device function", is_from_hip),
    Signature::new("hipErrorInvalidImage"),
    // HIP also logs this for a library that the program may never call.
    Signature::only_if("hipErrorNoBinaryForGpu", |line| !line.contains("continue parsing")),
    Signature::only_if("Ignoring visible gpu device", |line| !line.contains("compute capability")),
])
.reads(&[Input::Variable(GFX_OVERRIDE)])
.rules(&[
    Rule::EachTarget(|target| Vec::from_iter(detect(target))),
    Rule::OffWsl(|origin| (origin != Origin::Nvidia).then_some(Severity::Info)),
    Rule::Refines(for_the_program),
    Rule::Notes(&XFORMERS),
    // Ollama logs this for an integrated GPU, and then uses the card.
    Rule::Excuse(|line, log| line.text.contains("msg=") && OLLAMA_USES_A_GPU.is_in(log)),
])
.fixes(install_torch);

fn detect(target: &Target) -> Option<Diagnosis> {
    // PyTorch's matrix test goes through rocBLAS, so its result replaces this prediction.
    let is_settled = target.results.on(Route::Torch).any(|series| series.device().is_some());
    let built =
        target.consumer.blas_targets.known().filter(|built| !built.is_empty() && !is_settled)?;
    let overridden = target.facts.variable(GFX_OVERRIDE).into_known().and_then(Gfx::from_override);
    let wanted: Vec<Gfx> = match (target.agents(), overridden) {
        (Some(agents), _) => agents.iter().filter_map(|agent| agent.gfx).collect(),
        (None, Some(overridden)) => vec![overridden],
        (None, None) => target.facts.gpus().filter_map(Adapter::gfx).collect(),
    };
    let has_kernels = wanted.iter().any(|gfx| built.iter().any(|name| covers(name, *gfx)));
    let (gfx, kind) = (wanted.first().filter(|_| !has_kernels)?, target.consumer.kind);
    let severity = if kind == ConsumerKind::System { Severity::Info } else { Severity::Warn };
    let diagnosis = Diagnosis::new(
        severity,
        format!("The rocBLAS that {kind} uses was not built for this GPU ({gfx})"),
    )
    .because(format!("It was built for {}", built.join(", ")))
    .inferred();
    let other_build =
        Fix::new("install-build-for-gpu", format!("Install a build that includes {gfx}"));
    Some(if kind == ConsumerKind::Python { diagnosis } else { diagnosis.fixed_by([other_build]) })
}

/// A family, such as gfx110X or gfx11-generic, covers the targets that start like it.
fn covers(built_for: &str, gfx: Gfx) -> bool {
    match built_for.split_once(['X', '-']) {
        Some((family, _)) => gfx.to_string().starts_with(family),
        None => built_for == gfx.to_string(),
    }
}

fn is_from_hip(line: &str) -> bool {
    line.contains("HIP") || line.contains("ROCm")
}

fn for_the_program(diagnosis: Diagnosis, log: &LogFacts, context: &FixContext) -> Diagnosis {
    let dropped =
        log.showing(FAULT.id).find_map(|line| Gfx::find(line.text.split_once("gfx_target=")?.1));
    let gpu = dropped.or(context.gfx).map_or("this GPU".into(), String::from);
    if log.says(FAULT.id, "Ignoring visible gpu device") {
        let summary = format!(
            "Install AMD's current tensorflow-rocm for your ROCm release. The one on PyPI is old, \
             and ignores {gpu}"
        );
        diagnosis.fixed_by([Fix::new("install-rocm-tensorflow", summary)])
    } else if XFORMERS.is_in(log) && log.says(FAULT.id, "Module not initialized") {
        let without = Fix::new(
            "run-without-xformers",
            format!("Run without xFormers, which may not have been built for {gpu}"),
        );
        diagnosis.fixed_by([without].into_iter().chain(install_torch(context)))
    } else if GGML.is_in(log) && log.torch.is_none() {
        let summary = format!(
            "Use a build that includes {gpu}: update Ollama, or build llama.cpp with it in GPU_TARGETS"
        );
        diagnosis.fixed_by([Fix::new("install-build-for-gpu", summary)])
    } else {
        diagnosis
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Fact;
    use crate::testing::Machine;

    #[test]
    fn torchs_own_error_shows_it() {
        assert!(!Machine::recorded("torch-no-kernels").assert_has(&FAULT).inferred);
    }

    #[test]
    fn without_a_trial_a_family_covers_its_members() {
        let built_for = |name: &str| {
            Machine::recorded("torch")
                .passive()
                .consumers(|own| own.blas_targets = Fact::Known(vec![name.into()]))
        };
        built_for("gfx110X").assert_has(&FAULT);
        built_for("gfx120X").assert_lacks(&FAULT);
        built_for("gfx12-generic").assert_lacks(&FAULT);
    }

    #[test]
    fn the_fix_is_for_the_program_in_the_text() {
        for (text, fix) in [
            ("Ignoring visible gpu device with AMDGPU version: gfx1100", "install-rocm-tensorflow"),
            (
                "ggml_cuda_compute_forward: failed\nROCm error: invalid device function",
                "install-build-for-gpu",
            ),
            ("RuntimeError: HIP error: invalid device function", "install-rocm-torch"),
        ] {
            assert_eq!(Machine::log(text).assert_has(&FAULT).fixes[0].id.to_string(), fix);
        }
    }
}
