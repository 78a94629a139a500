use super::prelude::*;
use crate::evidence::owner::Owner;
use crate::facts::{ConsumerKind, FilePath, Gfx};
use crate::install::torch::install_torch;
use crate::symptoms::clues::{GGML, OLLAMA_USES_A_GPU, TORCH};
use crate::variables::GFX_OVERRIDE;

static XFORMERS: Clue = Clue::new("clue:xformers", &[Signature::new("xformers")]);

pub static FAULT: Fault = Fault::new(
    "missing-gfx-kernels",
    Detection::Check(CheckId::Frameworks),
    "A library was built without the code for this GPU",
    "The program finds the GPU, but its first real operation fails. Kernels, the small programs \
     that run on a GPU, are built separately for each gfx target, which is AMD's name for a type \
     of GPU chip. Either the Python package or one of ROCm's matrix libraries, rocBLAS and \
     hipBLASLt, was not built for this GPU's target. What to replace depends on what installed \
     that library: PyTorch, an app, or the system's ROCm. This is not specific to WSL.",
)
.upstream("ROCm/TheRock/issues/7839")
.signatures(
    SymptomKind::GpuError,
    &[
        Signature::only_if("Module not initialized", |line| line.has("hip_")),
        Signature::new("HIP_ERROR_NO_BINARY_FOR_GPU"),
        Signature::only_if("device kernel image is invalid", is_from_hip),
        // Ollama's.
        Signature::only_if("dropping ROCm device", |line| line.has("rocblas")),
        Signature::new("amdgpu is not supported|rocBLAS error: Cannot read"),
        Signature::only_if("for GPU arch", |line| line.has("Tensile")),
        Signature::only_if("rocblaslt error: ", |line| line.has("Could not load|Cannot read")),
        Signature::only_if("no kernel image is available", is_from_hip),
        Signature::only_if("invalid device function", is_from_hip),
        Signature::new("hipErrorInvalidImage"),
        // HIP also logs this for a library that the program may never call.
        Signature::only_if("hipErrorNoBinaryForGpu", |line| !line.has("continue parsing")),
        Signature::only_if("Ignoring visible gpu device", |line| !line.has("compute capability")),
    ],
)
.reads(&[Input::Variable(GFX_OVERRIDE)])
.elsewhere(&[Origin::NativeLinux, Origin::NativeWindows], Severity::Info)
// Ollama logs this for an integrated GPU, and then uses the card.
.condition(|stack| {
    Holds::no_if(OLLAMA_USES_A_GPU.is_in(&stack.output) && stack.output.says(FAULT.id, "msg="))
})
.rules(&[
    Rule::EachTarget(|target| Vec::from_iter(detect(target))),
    Rule::Explains(Basis::Output, explain),
])
.clues(&[&XFORMERS])
.fit(for_the_program)
.fixes(|stack| vec![other_build(format!("Install a build that includes {}", gpu(stack.gfx)))]);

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
    Some(match uses_torch(&target.stack) {
        true => diagnosis.fixed_by(install_torch(&target.stack)),
        false => diagnosis.fixed_by([other_build(format!("Install a build that includes {gfx}"))]),
    })
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let (log, stack) = (&failed.stack.output, &failed.target.stack);
    let has_torch = failed.route() == Route::Torch;
    FAULT
        .is_shown(&failed.stack)
        .then(|| Diagnosis::fail(FAULT.title).fixed_by(by_the_owner(log, has_torch, stack)))
}

fn uses_torch(stack: &Stack) -> bool {
    stack.consumer == Some(ConsumerKind::Python)
        && stack.python_env().is_some_and(|python| python.torch.known().is_some())
}

/// A family, such as gfx110X or gfx11-generic, covers the targets that start like it.
fn covers(built_for: &str, gfx: Gfx) -> bool {
    match built_for.split_once(['X', '-']) {
        Some((family, _)) => gfx.to_string().starts_with(family),
        None => built_for == gfx.to_string(),
    }
}

fn is_from_hip(line: &str) -> bool {
    line.has("HIP|ROCm")
}

fn gpu(gfx: Option<Gfx>) -> String {
    gfx.map_or("this GPU".into(), String::from)
}

/// Ollama and rocBLAS name the GPU that they lack, which need not be the machine's first.
fn lacking(log: &LogFacts, stack: &Stack) -> String {
    let named = |text: &str| {
        ["gfx_target=", "for GPU arch"].iter().find_map(|key| Gfx::find(text.split_once(key)?.1))
    };
    gpu(log.showing(FAULT.id).find_map(|line| named(&line.text)).or(stack.gfx))
}

fn other_build(summary: String) -> Fix {
    Fix::new("install-build-for-gpu", summary)
}

fn for_the_program(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let gpu = lacking(log, stack);
    if log.says(FAULT.id, "Ignoring visible gpu device") {
        let summary = format!(
            "Install AMD's current tensorflow-rocm for your ROCm release. The one on PyPI is old, \
             and ignores {gpu}"
        );
        return diagnosis.fixed_by([Fix::new("install-rocm-tensorflow", summary)]);
    }
    let is_xformers = XFORMERS.is_in(log) && log.says(FAULT.id, "Module not initialized");
    let without = is_xformers.then(|| {
        let summary = format!("Run without xFormers, which may not have been built for {gpu}");
        Fix::new("run-without-xformers", summary)
    });
    let has_torch = match (&stack.install, GGML.is_in(log)) {
        (Some(_), _) => uses_torch(stack),
        // llama.cpp's output can name torch as the source of a model.
        (None, true) => log.torch.is_some(),
        (None, false) => is_xformers || TORCH.is_in(log),
    };
    diagnosis.fixed_by(without.into_iter().chain(by_the_owner(log, has_torch, stack)))
}

/// rocBLAS and hipBLASLt look for their kernels in a folder beside them, and say which.
fn library_in(log: &LogFacts) -> Option<(FilePath, &'static str)> {
    let words = log.showing(FAULT.id).flat_map(|line| line.text.split([' ', '"', '\'']));
    words.filter(|word| word.starts_with(['/', '$'])).find_map(|path| {
        [("/rocblas/", "rocBLAS"), ("/hipblaslt/", "hipBLASLt")].into_iter().find_map(
            |(folder, name)| Some((FilePath::from(path.rsplit_once(folder)?.0).join(name), name)),
        )
    })
}

fn by_the_owner(log: &LogFacts, has_torch: bool, stack: &Stack) -> Vec<Fix> {
    let gpu = lacking(log, stack);
    let Some((library, name)) = library_in(log) else {
        return match (has_torch, GGML.is_in(log)) {
            (true, _) => install_torch(stack),
            (false, true) => vec![other_build(format!(
                "Use a build that includes {gpu}: update Ollama, or build llama.cpp with it in \
                 GPU_TARGETS"
            ))],
            (false, false) => vec![other_build(format!(
                "Install a build of the program that includes {gpu}, or build it for that target"
            ))],
        };
    };
    let folder = library.parent();
    let summary = match stack.owner_of(&library) {
        Owner::TorchWheel => return install_torch(stack),
        Owner::SdkWheel if has_torch => return install_torch(stack),
        Owner::SdkWheel => format!(
            "Install the ROCm libraries for {gpu} in this Python environment, with the version \
             and from the index of the ROCm that it has"
        ),
        Owner::Amd => format!(
            "The {name} in {folder} is part of the system's ROCm. Install that ROCm's packages \
             for {gpu}, or a release that supports this GPU"
        ),
        Owner::Distribution => format!(
            "The {name} in {folder} is the distribution's package. Update it to a release that \
             includes {gpu}, or use a build of the program that is made for AMD's own ROCm"
        ),
        Owner::Ollama => format!("Update Ollama and its ROCm bundle to a release that has {gpu}"),
        Owner::Conda | Owner::Snap | Owner::Other => {
            format!("Update whatever installed the {name} in {folder}, to a build that has {gpu}")
        }
    };
    // AMD's current PyTorch brings its own libraries, and so needs none of these.
    let torch = if has_torch { install_torch(stack) } else { Vec::new() };
    [other_build(summary)].into_iter().chain(torch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, fix_ids, known};

    fn cannot_read(folder: &str) -> String {
        format!(
            "rocBLAS error: Cannot read {folder}/library/TensileLibrary.dat: No such file or \
             directory for GPU arch : gfx1200"
        )
    }

    #[test]
    fn torchs_own_error_shows_it() {
        assert!(!Machine::recorded("torch-no-kernels").assert_has(&FAULT).inferred);
    }

    #[test]
    fn without_a_trial_a_family_covers_its_members() {
        let built_for = |name: &str| {
            Machine::recorded("torch")
                .passive()
                .consumers(|consumer| consumer.blas_targets = Fact::Known(vec![name.into()]))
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

    #[test]
    fn the_fix_goes_by_who_owns_the_library() {
        for (folder, words) in [
            ("/opt/rocm-6.3.3/lib/rocblas", "in /opt/rocm-6.3.3/lib is part of the system's ROCm"),
            ("/usr/lib/x86_64-linux-gnu/rocblas/5", "is the distribution's package"),
            ("/usr/local/lib/ollama/rocm/rocblas", "Update Ollama"),
            ("/env/site-packages/_rocm_sdk_libraries/lib/rocblas", "ROCm libraries for gfx1200"),
            ("/opt/app/rocblas", "whatever installed the rocBLAS in /opt/app,"),
        ] {
            let error = cannot_read(folder);
            for machine in
                [Machine::log(&error), Machine::healthy().watching(End::Exited(1), &error)]
            {
                let fixes = machine.assert_has(&FAULT).fixes;
                assert!(fixes.len() == 1 && fixes[0].summary.contains(words), "{fixes:?}");
            }
        }
    }

    #[test]
    fn torch_is_replaced_only_for_a_program_that_has_it() {
        let fixes = |text: &str| fix_ids(&Machine::log(text).assert_has(&FAULT));
        let own = cannot_read("/env/lib/python3.12/site-packages/torch/lib/rocblas");
        assert_eq!(fixes(&own), ["install-rocm-torch"]);
        let systems = format!("import torch\n{}", cannot_read("/opt/rocm/lib/rocblas"));
        assert_eq!(fixes(&systems), ["install-build-for-gpu", "install-rocm-torch"]);
        assert_eq!(fixes("hipErrorNoBinaryForGpu"), ["install-build-for-gpu"]);

        let only_jax = Machine::recorded("torch")
            .passive()
            .install(|install| known(&mut install.python).unwrap().torch = Fact::Absent)
            .consumers(|consumer| consumer.blas_targets = Fact::Known(vec!["gfx110X".into()]));
        assert_eq!(fix_ids(&only_jax.assert_has(&FAULT)), ["install-build-for-gpu"]);
    }
}
