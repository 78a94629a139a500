use super::prelude::*;
use crate::advice::python::Pip;
use crate::facts::Sighting;
use crate::symptoms::clues::{FOREIGN_TORCH, GPU_AGENT, went_on_to_work};
use crate::symptoms::no_gpu::HIP_HAS_NO_GPU;
use crate::symptoms::{PYTHON_RUN, no_gpu};

const FLASH_ATTENTION_IN_TRITON: &str = "FLASH_ATTENTION_TRITON_AMD_ENABLE";
/// Older bitsandbytes prints this whenever PyTorch sees no GPU, too.
const BITSANDBYTES_ON_THE_CPU: &str = "bitsandbytes was compiled without GPU support";
const NO_SUCH_PROVIDER: &str = "is not in available provider names";
/// From this ROCm, AMD's builds of ONNX Runtime have MIGraphX in place of the ROCm provider.
const FIRST_ROCM_WITH_ONLY_MIGRAPHX: Version = Version::new([7, 1]);

static HAS_MIGRAPHX: Clue = Clue::new(
    "clue:migraphx-available",
    &[Signature::only_if("vailable providers", |line| {
        line.rsplit("vailable providers").next().is_some_and(|list| list.contains("MIGraphX"))
    })
    .and_next(1)],
);

pub static FAULT: Fault = Fault::new(
    "extension-without-rocm",
    Detection::LogsOnly("It appears only when a program loads that package."),
    "A package that the program uses was not built for this ROCm",
    "The packages bitsandbytes, flash-attn, xFormers, ONNX Runtime and llama.cpp each contain \
     their own GPU code. Their usual builds are for NVIDIA GPUs or for the CPU, so they cannot use \
     an AMD GPU even if ROCm itself works. ONNX Runtime's ROCm provider was removed in version \
     1.23, so a program must now ask for MIGraphXExecutionProvider, which no install changes.",
)
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::new("Configured ROCm binary not found"),
        Signature::new(BITSANDBYTES_ON_THE_CPU),
        Signature::only_if("flash_attn_2_cuda", |line| {
            line.has("No module named|undefined symbol")
        }),
        Signature::only_if("build with CUDA support", |line| line.has("xFormers")),
        Signature::only_if(NO_SUCH_PROVIDER, |line| {
            line.split("is not in").next().is_some_and(|providers| {
                providers.contains("ROCM") || providers.contains("MIGraphX")
            })
        }),
        Signature::new("no usable GPU found, --gpu-layers"),
    ],
)
.reads(&[Input::Variable(FLASH_ATTENTION_IN_TRITON)])
.condition(|stack| {
    Holds::no_if(
        stack.output.shows(FAULT.id)
            && stack.output.showing(FAULT.id).all(|line| has_another_cause(line, stack)),
    )
})
.rules(&[Rule::ProgramMayGoOn])
.clues(&[&HAS_MIGRAPHX])
.fit(name_it)
.also_on_linux()
.fixes(|_| vec![build_for_rocm("Install the package's build for ROCm, or run without it")]);

fn has_another_cause(line: &Sighting, stack: &Stack) -> bool {
    let log = &stack.output;
    let torch_has_no_gpu = no_gpu::is_shown(stack) || FOREIGN_TORCH.is_in(log);
    !stack.is_amd
        // A ROCm build of llama.cpp prints the same line when ROCm finds no GPU.
        || (line.text.has("--gpu-layers") && HIP_HAS_NO_GPU.is_in(log))
        || (line.text.has(BITSANDBYTES_ON_THE_CPU) && torch_has_no_gpu)
}

fn name_it(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let lines = || log.showing(FAULT.id).filter(|line| !has_another_cause(line, stack));
    let says = |words| lines().any(|line| line.text.contains(words));
    let (name, fix) = if says("bitsandbytes") || says("ROCm binary") {
        let summary = "Install bitsandbytes 0.50 or later, which uses the closest ROCm build that \
                       it has";
        // Its requirements could bring a torch for NVIDIA.
        let arguments = "--no-deps 'bitsandbytes>=0.50'";
        ("bitsandbytes", Pip::of(stack).install("upgrade-bitsandbytes", summary, arguments))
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
    } else if says("ROCMExecutionProvider") && HAS_MIGRAPHX.is_in(log) {
        // ONNX Runtime goes on with the program's next provider, which is usually the CPU.
        let summary = "The program asks ONNX Runtime for its ROCm provider, which MIGraphX has \
                       replaced";
        return Diagnosis { summary: summary.into(), severity: Severity::Warn, ..diagnosis }
            .fixed_by([ask_for_migraphx()]);
    } else if says(NO_SUCH_PROVIDER) {
        let mut summary =
            "Install AMD's ONNX Runtime for your ROCm release, in place of the one from PyPI"
                .to_owned();
        let may_lack_it = stack.rocm.is_none_or(|rocm| rocm >= FIRST_ROCM_WITH_ONLY_MIGRAPHX);
        if says("ROCMExecutionProvider") && may_lack_it {
            summary += ". From ROCm 7.1 that has no ROCm provider, so also make the program ask \
                        for MIGraphXExecutionProvider";
        }
        ("ONNX Runtime", build_for_rocm(&summary))
    } else {
        (
            "llama.cpp",
            build_for_rocm("Use a build of llama.cpp for ROCm, or build it with -DGGML_HIP=ON"),
        )
    };
    // Apps load such packages in passing, and carry on without them.
    let severity = if went_on_to_work(log) { Severity::Warn } else { diagnosis.severity };
    let summary = format!("The installed {name} was not built for this ROCm");
    let is_in_doubt = says(BITSANDBYTES_ON_THE_CPU)
        && !(says("ROCm binary") || GPU_AGENT.is_in(log) || stack.computes);
    let test = is_in_doubt.then(|| {
        let summary = "First see whether PyTorch can use the GPU, since bitsandbytes prints the \
                       same line when it cannot";
        Fix::new("test-torch", summary).run(PYTHON_RUN)
    });
    Diagnosis { summary, severity, ..diagnosis }
        .inferred_if(is_in_doubt)
        .fixed_by(test.into_iter().chain([fix]))
}

fn ask_for_migraphx() -> Fix {
    Fix::new(
        "ask-for-migraphx",
        "In the program's list of providers, replace ROCMExecutionProvider with \
         MIGraphXExecutionProvider. Nothing needs to be installed",
    )
}

fn build_for_rocm(summary: &str) -> Fix {
    Fix::new("use-a-build-for-rocm", summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, fix_ids};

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

    #[test]
    fn a_program_that_asks_for_the_removed_provider_is_told_to_ask_for_migraphx() {
        let asking = |rocm, provider, available| {
            Machine::log(&format!(
                "WSL2, ROCm {rocm}\nUserWarning: Specified provider '{provider}ExecutionProvider' \
                 is not in available provider names.Available providers: \
                 '{available}ExecutionProvider, CPUExecutionProvider'"
            ))
            .assert_has(&FAULT)
        };
        let replaced = asking("7.2.4", "ROCM", "MIGraphX");
        assert_eq!(replaced.severity, Severity::Warn);
        assert_eq!(fix_ids(&replaced), ["ask-for-migraphx"]);
        for (rocm, provider, must_ask_anew) in
            [("7.2.4", "ROCM", true), ("6.4.2", "ROCM", false), ("7.2.4", "MIGraphX", false)]
        {
            let finding = asking(rocm, provider, "Azure");
            assert_eq!(fix_ids(&finding), ["use-a-build-for-rocm"]);
            assert_eq!(finding.fixes[0].summary.contains("MIGraphX"), must_ask_anew);
        }
    }

    #[test]
    fn bitsandbytes_is_not_blamed_where_torch_has_no_gpu() {
        let beside =
            |line| Machine::log(&format!("WSL2, RX 7900 XTX\n{BITSANDBYTES_ON_THE_CPU}\n{line}"));
        for line in ["No HIP GPUs are available", "torch 2.9.1+cpu", "hsa_init Failed"] {
            beside(line).assert_lacks(&FAULT);
        }
        let server = Machine::recorded("gpu-hidden");
        server.watching(End::Exited(0), BITSANDBYTES_ON_THE_CPU).assert_lacks(&FAULT);
        let other = beside("No HIP GPUs are available\nNo module named 'flash_attn_2_cuda'");
        assert!(other.assert_has(&FAULT).summary.contains("flash-attn"));

        let fixes = |line| fix_ids(&beside(line).assert_has(&FAULT));
        assert_eq!(fixes(""), ["test-torch", "upgrade-bitsandbytes"]);
        assert_eq!(fixes("Is CUDA available: True"), ["upgrade-bitsandbytes"]);
    }
}
