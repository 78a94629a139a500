use super::prelude::*;
use crate::advice::python::install_vllm;
use crate::facts::{ConsumerKind, PciId};
use crate::install::torch::install_torch;
use crate::symptoms::clues::{GGML, NVIDIA, ROCM_WHEEL};
use crate::symptoms::no_gpu::TORCH_HAS_NO_GPU;

static MAY_TAKE_PYPIS: Clue = Clue::passing(
    "clue:extra-index",
    &[Signature::only_if("--extra-index-url", |line| line.has(" torch") && line.has("/whl/rocm"))],
);

pub static FAULT: Fault = Fault::new(
    "cuda-build-installed",
    Detection::Check(CheckId::Torch),
    "A CUDA or CPU build is installed in place of the ROCm one",
    "The builds of PyTorch (torch) and vLLM that pip installs by default are for CUDA, which works \
     only with NVIDIA GPUs. Installing an app's requirements can put them back in place of the \
     ROCm builds. Leftover nvidia-* packages do no harm if PyTorch itself is a ROCm build.",
)
.upstream("ROCm/legacy-rocm-build/issues/4866")
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::only_if("libcudart.so", |line| line.has("cannot open shared object")),
        Signature::only_if("vllm._rocm_C", |line| line.has("No module named")),
    ],
)
.by_facts_alone(Severity::Fail)
.condition(holds)
.rules(&[
    Rule::EachTarget(|target| Vec::from_iter(torch_on_disk(target))),
    Rule::Explains(Basis::Circumstances, torch_as_imported),
    Rule::Machine(|run| Vec::from_iter(vllm(run))),
])
.clues(&[&MAY_TAKE_PYPIS])
.fixes(install_torch);

fn torch_on_disk(target: &Target) -> Option<Diagnosis> {
    let python = target.facts.python().filter(|_| target.consumer.kind == ConsumerKind::Python)?;
    let build = python.torch.known().filter(|build| build.hip.is_none())?;
    let kind = if build.cuda.is_some() { "CUDA" } else { "CPU" };
    let diagnosis = Diagnosis::fail(format!(
        "PyTorch {} is a {kind} build, which cannot use an AMD GPU",
        build.version
    ))
    .because("It was built without ROCm: its version.py has hip = None");
    let has_nvidia =
        target.facts.adapters().iter().any(|adapter| adapter.vendor() == Some(PciId::NVIDIA));
    Some(match build.cuda.is_some() && has_nvidia && !target.consumer.named {
        true => diagnosis
            .with_severity(Severity::Info)
            .because("It is probably meant for the NVIDIA card"),
        false => diagnosis,
    })
}

/// The interpreter may have a torch where we did not look.
fn torch_as_imported(failed: &FailedTrial) -> Option<Diagnosis> {
    let build = failed.trial.observed.torch.as_ref().filter(|build| build.hip.is_none())?;
    Some(Diagnosis::fail(format!("PyTorch {} is not a ROCm build", build.version)))
}

fn vllm(run: &Run) -> Option<Diagnosis> {
    let (python, severity) = run.python_on_wsl()?;
    let version = &python.vllm.as_ref().filter(|vllm| !vllm.has_rocm_extension)?.version;
    let diagnosis = Diagnosis::new(
        severity,
        format!("vLLM {version} has no _rocm_C extension, so it is not a ROCm build"),
    );
    Some(diagnosis.inferred().under(CheckId::Frameworks).fixed_by([install_vllm(&run.stack)]))
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    // llama.cpp's own scripts use a CPU build of torch, so that is no fault beside llama.cpp.
    let has_another_use = [&GGML, &NVIDIA, &ROCM_WHEEL].iter().any(|clue| clue.is_in(log));
    let is_for_the_gpu = TORCH_HAS_NO_GPU.is_in(log) || (log.gpu.is_some() && !has_another_use);
    let torch = log.torch.as_ref().map_or("PyTorch".into(), |version| format!("PyTorch {version}"));
    match stack.has_rocm_torch {
        Some(false) => Holds::Yes(format!("{torch} is not a ROCm build")).only_if(is_for_the_gpu),
        // Its signatures are vLLM's.
        Some(true) => Holds::no_if(!log.shows(FAULT.id)),
        None => MAY_TAKE_PYPIS
            .suggests(stack, "uses --extra-index-url, with which pip may take torch from PyPI")
            .only_if(!stack.runtime_has_gpu),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Installer, PythonSetup};
    use crate::testing::{Machine, fix_ids, script_behind};

    #[test]
    fn a_gpu_that_the_wheels_cannot_reach_is_not_offered_them() {
        let first = |id| {
            let finding = Machine::recorded("torch-cpu").passive().device_id(id).assert_has(&FAULT);
            finding.fixes[0].id.to_string()
        };
        assert_eq!(
            [0x7590, 0x73DF, 0x67DF].map(first),
            ["install-rocm-torch", "use-supported-ubuntu", "use-vulkan-or-native-linux"]
        );
    }

    #[test]
    fn a_torch_without_hip_fails_and_one_beside_nvidia_packages_does_not() {
        assert_eq!(Machine::recorded("torch-cpu").assert_has(&FAULT).severity, Severity::Fail);
        Machine::recorded("torch").assert_lacks(&FAULT);
    }

    #[test]
    fn a_cuda_vllm_gets_vllm_and_not_torch() {
        let finding = Machine::recorded("torch")
            .vllm(|vllm| vllm.has_rocm_extension = false)
            .assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["install-rocm-vllm"]);
    }

    #[test]
    fn it_is_installed_by_what_the_environment_has_and_never_into_a_shared_python() {
        let with = |change: fn(&mut PythonSetup)| {
            script_behind(&Machine::recorded("torch-cpu").python_setup(change), &FAULT)
        };
        let is_new = |script: String| script.contains("/rocm-10.1.0-venv\n");
        assert!(with(|_| ()).contains(r#"pip() { "$python" -m pip"#) && !is_new(with(|_| ())));
        assert!(with(|setup| setup.installer = Installer::Uv).contains("pip() { uv pip"));
        assert!(is_new(with(|setup| setup.installer = Installer::ExternallyManaged)));
        assert!(is_new(with(|setup| setup.is_shared = true)));
        assert!(is_new(with(|setup| setup.python_version = Some(Version::new([3, 9])))));
    }

    #[test]
    fn in_a_text_the_version_beside_a_radeon_is_enough() {
        Machine::log("RX 7900 XTX on WSL2\ntorch 2.5.1+cu124").assert_has(&FAULT);
        Machine::log("RX 7900 XTX on WSL2\ntorch 2.5.1+cu124, then torch 2.5.1+rocm6.2")
            .assert_lacks(&FAULT);
        Machine::log("RX 7900 XTX, llama.cpp\ntorch 2.2.2+cpu").assert_lacks(&FAULT);
    }

    #[test]
    fn an_extra_index_is_suspect_until_the_version_shows() {
        let command =
            "pip install torch --extra-index-url https://download.pytorch.org/whl/rocm6.2";
        assert_eq!(Machine::log(command).assert_has(&FAULT).severity, Severity::Info);
        let failed = Machine::log(&format!("{command}\nIs CUDA available: False"));
        assert_eq!(failed.assert_has(&FAULT).severity, Severity::Fail);
        Machine::log(&format!("{command}\ntorch 2.5.1+rocm6.2")).assert_lacks(&FAULT);
    }
}
