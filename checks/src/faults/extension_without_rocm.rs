use crate::facts::{EnvChange, LogFacts};
use crate::fix::python::Pip;
use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::messages::clues::{is_about_amd, went_on_to_work};
use crate::messages::shared::NO_GPU_IN_APP;
use crate::model::{Detection, Diagnosis, Fault, Input, Rule, Severity};

const FLASH_ATTENTION_IN_TRITON: &str = "FLASH_ATTENTION_TRITON_AMD_ENABLE";

pub static FAULT: Fault = Fault::new(
    "extension-without-rocm",
    Detection::LogsOnly("It appears only when a program loads that package."),
    "A package that the program uses was not built for this ROCm",
    "The packages bitsandbytes, flash-attn, xFormers, ONNX Runtime and llama.cpp each contain \
     their own GPU code. Their usual builds are for NVIDIA GPUs or for the CPU, so they cannot use \
     an AMD GPU even if ROCm itself works.",
)
.signatures(&[
    Signature::new("Configured ROCm binary not found"),
    Signature::new("bitsandbytes was compiled without GPU support"),
    Signature::only_if("flash_attn_2_cuda", |line| {
        line.contains("No module named") || line.contains("undefined symbol")
    }),
    Signature::only_if("build with CUDA support", |line| line.contains("xFormers")),
    Signature::only_if("is not in available provider names", |line| {
        line.split("is not in")
            .next()
            .is_some_and(|own| own.contains("ROCM") || own.contains("MIGraphX"))
    }),
    Signature::new("no usable GPU found, --gpu-layers"),
])
.reads(&[Input::Variable(FLASH_ATTENTION_IN_TRITON)])
.rules(&[
    // A ROCm build of llama.cpp prints the same line when ROCm finds no GPU.
    Rule::Excuse(|line, log| {
        !is_about_amd(log) || (line.text.contains("--gpu-layers") && NO_GPU_IN_APP.is_in(log))
    }),
    Rule::Refines(name_it),
    Rule::SparesTheProcess,
    Rule::ALSO_ON_LINUX,
])
.fixes(|_| vec![build_for_rocm("Install the package's build for ROCm, or run without it")]);

fn name_it(diagnosis: Diagnosis, log: &LogFacts, context: &FixContext) -> Diagnosis {
    let says = |words| log.says(FAULT.id, words);
    let (name, fix) = if says("bitsandbytes") || says("ROCm binary") {
        let summary = "Install bitsandbytes 0.50 or later, which uses the closest ROCm build that \
                       it has";
        // Its requirements could bring a torch for NVIDIA.
        (
            "bitsandbytes",
            Pip::of(context).install(
                "upgrade-bitsandbytes",
                summary,
                "--no-deps 'bitsandbytes>=0.50'",
            ),
        )
    } else if says("flash_attn") {
        let fix = Fix::new(
            "flash-attention-in-triton",
            "Make flash-attn use its Triton kernels, or else uninstall it",
        );
        (
            "flash-attn",
            fix.changing(EnvChange::set(FLASH_ATTENTION_IN_TRITON, "TRUE")).by_unlinked_user(),
        )
    } else if says("xFormers") {
        (
            "xFormers",
            build_for_rocm("Run without xFormers, so that PyTorch's own attention is used"),
        )
    } else if says("provider names") {
        (
            "ONNX Runtime",
            build_for_rocm(
                "Install AMD's ONNX Runtime for your ROCm release, in place of the one from PyPI",
            ),
        )
    } else {
        (
            "llama.cpp",
            build_for_rocm("Use a build of llama.cpp for ROCm, or build it with -DGGML_HIP=ON"),
        )
    };
    // Apps load such packages in passing, and carry on without them.
    let severity = if went_on_to_work(log) { Severity::Warn } else { diagnosis.severity };
    let summary = format!("The installed {name} was not built for this ROCm");
    Diagnosis { summary, severity, ..diagnosis }.fixed_by([fix])
}

fn build_for_rocm(summary: &str) -> Fix {
    Fix::new("use-a-build-for-rocm", summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_package_is_named() {
        for (error, name) in [
            ("Configured ROCm binary not found at /env/libbitsandbytes_rocm84.so", "bitsandbytes"),
            ("ModuleNotFoundError: No module named 'flash_attn_2_cuda'", "flash-attn"),
            (
                "Specified provider 'ROCMExecutionProvider' is not in available provider names",
                "ONNX Runtime",
            ),
            ("warning: no usable GPU found, --gpu-layers option will be ignored", "llama.cpp"),
        ] {
            assert!(
                Machine::log(&format!("RX 7900 XTX\n{error}"))
                    .assert_has(&FAULT)
                    .summary
                    .contains(name)
            );
        }
    }

    #[test]
    fn a_llama_cpp_whose_rocm_finds_no_gpu_has_another_fault() {
        Machine::log("RX 7900 XTX\nfailed to initialize ROCm: no ROCm-capable device is detected\nno usable GPU found, --gpu-layers").assert_lacks(&FAULT);
    }

    #[test]
    fn it_is_only_a_warning_where_the_app_then_did_its_job() {
        let text = "RX 7900 XTX\nbitsandbytes was compiled without GPU support\nPrompt executed in 9.1 seconds";
        assert_eq!(Machine::log(text).assert_has(&FAULT).severity, Severity::Warn);
    }
}
