//! Getting no GPU, at each layer from librocdxg up to the app.

use super::answers::{answers_false, answers_none, lists_a_processor};
use super::clues::{PROGRAM_HAS_A_GPU, ROCM_AVAILABLE, ROCMINFO_ENDED, TORCH, WORK_WAS_DONE};
use super::symptom::SymptomKind::{MissingLibrary, NoGpu};
use super::symptom::{PASSIVE_RUN, PYTHON_RUN, RUN, Symptom};
use super::{Search, Signature};
use crate::evidence::stack::Stack;

const GGML_FAILED: &str = "failed to initialize ROCm";

pub(crate) static BRIDGE_NOT_LOADED: Symptom =
    Symptom::new("message:bridge-not-loaded", MissingLibrary, "ROCm cannot load librocdxg")
        .decided_by(PASSIVE_RUN)
        .signatures(&[
            Signature::new("Cannot load librocdxg|undefined symbol: hsaKmtOpenKFD"),
            // The runtime's debug log has this for each name that it tries.
            Signature::only_if("librocdxg.so: cannot open|librocdxg.so.1: cannot open", |line| {
                !line.has("LoadLib(")
            }),
        ]);

pub(crate) static NO_WDDM_ADAPTERS: Symptom =
    Symptom::new("message:no-wddm-adapters", NoGpu, "ROCm finds no GPU that it accepts")
        .decided_by("rocdxg-doctor gpus")
        .signatures(&[Signature::new("No WDDM adapter")])
        .unless(|stack| stack.runtime_has_gpu);

pub(crate) static NO_KFD: Symptom =
    Symptom::new("message:no-kfd", NoGpu, "ROCm looks for the GPU driver of native Linux")
        .decided_by(PASSIVE_RUN)
        .signatures(&[
            Signature::new("ROCk module is NOT|ROCk module not loaded|possibly no GPU devices"),
            Signature::only_if("open /dev/kfd", |line| !line.has("Permission")),
        ]);

pub(crate) static INIT_FAILED: Symptom =
    Symptom::new("message:init-failed", NoGpu, "ROCm's runtime fails to start")
        .decided_by(PASSIVE_RUN)
        .signatures(&[Signature::new("hsa_init fail|possibly no supported GPU")]);

/// A paste that is cut short may have lost the GPU, which rocminfo lists last.
pub(crate) static ONLY_THE_CPU: Symptom =
    Symptom::new("message:only-the-cpu", NoGpu, "rocminfo lists no GPU")
        .decided_by(PASSIVE_RUN)
        .signatures(&[
            Signature::only_if("Device Type:", |line| line.has(" CPU")),
            Signature::only_if("GPU:", lists_a_processor).and_next(1),
        ])
        .unless(|Stack { output, runtime_has_gpu, .. }| {
            let is_cut = output.showing(ONLY_THE_CPU.key).all(|line| line.text.has("Device Type:"));
            *runtime_has_gpu || (is_cut && !ROCMINFO_ENDED.is_in(output))
        });

pub(crate) static TORCH_HAS_NO_GPU: Symptom =
    Symptom::new("message:no-hip-gpus", NoGpu, "PyTorch finds no GPU")
        .decided_by(PYTHON_RUN)
        .signatures(&[
            Signature::new("No HIP GPUs|No CUDA GPUs|Torch reports GPU not available"),
            Signature::new("Torch not compiled with CUDA|Found no NVIDIA driver"),
            Signature::only_if("is_available", answers_false).and_next(6),
            Signature::only_if("cuda.device_count", answers_none).and_next(2),
            Signature::new("CUDA available: False|ROCm available: False"),
            Signature::only_if("GPU available: False", |line| !line.has("TPU")),
            // Stable Diffusion web UI, Forge, SD.Next, SGLang and Triton.
            Signature::new("Torch is not able to use GPU|the current version of Torch/CUDA"),
            Signature::new(
                "CPU-only version installed|CPU version installed and ROCm is available",
            ),
            Signature::new("No accelerator (CUDA, XPU|0 active drivers ([])"),
        ])
        .unless(|Stack { output, .. }| {
            let mut lines = output.showing(TORCH_HAS_NO_GPU.key);
            ROCM_AVAILABLE.is_in(output) && lines.all(|line| line.text.has("CUDA available"))
        });

pub(crate) static HIP_HAS_NO_GPU: Symptom =
    Symptom::new("message:no-ggml-gpus", NoGpu, "The program's ROCm finds no GPU").signatures(&[
        Signature::new(GGML_FAILED),
        Signature::new("no ROCm-capable device|ROCm: no agent was found|no usable AMD GPU"),
        Signature::only_if("Unable to initialize backend", |line| {
            line.has("rocm") && !line.has("GpuAllocatorConfig|INFO")
        }),
        Signature::only_if("list_physical_devices|jax.devices(", answers_none).and_next(2),
    ]);

pub(crate) static OPENCL_HAS_NO_GPU: Symptom =
    Symptom::new("message:no-opencl-gpus", NoGpu, "OpenCL finds no GPU, though ROCm itself may")
        .decided_by(RUN)
        .signatures(&[
            Signature::new("CL_DEVICE_NOT_FOUND|CL_PLATFORM_NOT_FOUND"),
            Signature::only_if("Number of devices|Number of platforms", |line| {
                line.split_whitespace().last() == Some("0")
            }),
        ])
        .vague();

/// A row of `ollama ps`.
pub(crate) const MODEL_ON_THE_CPU: Signature =
    Signature::only_if("100% CPU", |line| line.has(" GB | MB |model|ollama ps"));

pub(crate) static APP_HAS_NO_GPU: Symptom =
    Symptom::new("message:app-without-gpu", NoGpu, "The program does not use the GPU")
        .signatures(&[
            // Ollama's, which it also prints on a machine without a GPU.
            Signature::new("library=cpu|failure during llama-server GPU discovery"),
            Signature::new("no compatible GPUs were discovered|No NVIDIA/AMD GPU detected"),
            MODEL_ON_THE_CPU,
            Signature::new("Using device: cpu|torch device: cpu|Device set to use cpu"),
            Signature::new("cannot find any torch accelerator|only works on NVIDIA"),
        ])
        .vague()
        .unless(|Stack { output, .. }| {
            PROGRAM_HAS_A_GPU.is_in(output)
                && (WORK_WAS_DONE.is_in(output) || !APP_HAS_NO_GPU.says("100% CPU", output))
        });

pub(crate) static OF_THE_RUNTIME: [&Symptom; 5] =
    [&BRIDGE_NOT_LOADED, &NO_WDDM_ADAPTERS, &NO_KFD, &INIT_FAILED, &ONLY_THE_CPU];
pub(crate) static OF_TORCH: [&Symptom; 1] = [&TORCH_HAS_NO_GPU];

/// Whether ROCm itself gave a program no GPU.
pub(crate) fn is_shown(stack: &Stack) -> bool {
    [&BRIDGE_NOT_LOADED, &NO_WDDM_ADAPTERS, &INIT_FAILED, &TORCH_HAS_NO_GPU, &HIP_HAS_NO_GPU]
        .iter()
        .any(|symptom| symptom.is_shown(stack))
}

/// A text must name it. A machine's tests show for themselves whether they ran through it.
pub(crate) fn may_be_about_torch(stack: &Stack) -> bool {
    stack.is_measured() || TORCH.is_in(&stack.output) || TORCH_HAS_NO_GPU.is_in(&stack.output)
}
