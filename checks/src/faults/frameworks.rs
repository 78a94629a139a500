//! Faults of PyTorch, vLLM, JAX and Ollama.

use super::{Fault, restart_wsl};
use crate::CheckId;
use crate::logs::Signature;
use crate::report::Fix;

pub(super) static GROUP: &[&Fault] = &[
    &CUDA_BUILD_INSTALLED,
    &MISSING_GFX_KERNELS,
    &TORCH_DEVICE_QUERY_HANG,
    &TORCH_BROKEN,
    &VLLM_PLATFORM_UNDETECTED,
    &VLLM_UVA_UNAVAILABLE,
    &JAX_KFD_CHECK,
    &APP_GPU_DETECTION_MISSES_WSL,
];

pub static CUDA_BUILD_INSTALLED: Fault = Fault {
    id: "cuda-build-installed",
    title: "A CUDA or CPU build is installed in place of the ROCm one",
    explanation: "pip's default builds of torch and vLLM are for CUDA, and an app's requirements \
        can bring them back. Leftover nvidia-* packages beside a ROCm torch do no harm.",
    signatures: &[
        Signature::only_if("libcudart.so", |line| line.contains("cannot open shared object")),
        Signature::only_if("vllm._rocm_C", |line| line.contains("No module named")),
    ],
    report: Some("ROCm/legacy-rocm-build/issues/4866"),
    fixes: |setting| vec![setting.install_torch()],
    ..Fault::found_by(CheckId::Torch)
};

pub static MISSING_GFX_KERNELS: Fault = Fault {
    id: "missing-gfx-kernels",
    title: "A library has no kernels for this GPU",
    explanation: "The GPU is found, and the first real operation fails, because rocBLAS, hipBLASLt \
        or the wheel was not built for its gfx target. This is not specific to WSL.",
    signatures: &[
        Signature::new("rocBLAS error: Cannot read"),
        Signature::only_if("for GPU arch", |line| line.contains("Tensile")),
        Signature::only_if("rocblaslt error: ", |line| {
            line.contains("Could not load") || line.contains("Cannot read")
        }),
        Signature::only_if("no kernel image is available", is_from_hip),
        Signature::only_if("invalid device function", is_from_hip),
        Signature::new("hipErrorInvalidImage"),
        Signature::new("hipErrorNoBinaryForGpu"),
        Signature::only_if("Ignoring visible gpu device", |line| {
            !line.contains("compute capability")
        }),
    ],
    report: Some("ROCm/TheRock/issues/7839"),
    fixes: |setting| vec![setting.install_torch().by_maintainer("ROCm/TheRock/issues/7839")],
    ..Fault::found_by(CheckId::Frameworks)
};

pub static TORCH_DEVICE_QUERY_HANG: Fault = Fault {
    id: "torch-device-query-hang",
    title: "PyTorch hangs when it asks about the GPU",
    explanation: "get_device_name() or collect_env never returns, while rocminfo works. AMD \
        reproduced something like it and gave no cause.",
    report: Some("ROCm/legacy-rocm-build/issues/4881"),
    fixes: |_| vec![restart_wsl(), Fix::in_windows("If that does not help, restart Windows")],
    ..Fault::found_by(CheckId::Torch)
};

pub static TORCH_BROKEN: Fault = Fault {
    id: "torch-broken",
    title: "PyTorch fails over a working ROCm",
    explanation: "Importing torch, or using the GPU through it, raised an error that matches no \
        known fault.",
    fixes: |setting| vec![setting.install_torch()],
    ..Fault::found_by(CheckId::Torch)
};

pub static VLLM_PLATFORM_UNDETECTED: Fault = Fault {
    id: "vllm-platform-undetected",
    title: "vLLM does not recognise ROCm on WSL",
    explanation: "Older vLLM detects ROCm only through amdsmi. The stock one cannot start on WSL, \
        so vLLM finds no GPU though PyTorch does.",
    signatures: &[
        Signature::new("Failed to infer device type"),
        Signature::new("running on UnspecifiedPlatform"),
        Signature::new("ROCm platform is not available because"),
        Signature::new("Device string must not be empty"),
    ],
    report: Some("vllm-project/vllm/pull/38434"),
    fixes: |setting| {
        vec![
        Fix::in_wsl("Install a vLLM that falls back on PyTorch to detect ROCm")
            .run(format!(
                "{} install 'vllm==0.29.0+rocm723' --extra-index-url https://wheels.vllm.ai/rocm/",
                setting.pip()
            ))
            .by_user("vllm-project/vllm/pull/38434"),
        Fix::in_wsl("Or, with rocdxg-amd-smi-lib installed, have Python import its amdsmi")
            .run(r#"export PYTHONPATH=/opt/rocm-wsl/share/amd_smi"${PYTHONPATH:+:$PYTHONPATH}""#)
            .by_unlinked_user(),
    ]
    },
    ..Fault::found_by(CheckId::Frameworks)
};

pub static VLLM_UVA_UNAVAILABLE: Fault = Fault {
    id: "vllm-uva-unavailable",
    title: "vLLM's V2 model runner needs pinned memory, which vLLM turns off on WSL",
    explanation: "It affects releases from about 0.20 until September 2026. \
        VLLM_WSL2_ENABLE_PIN_MEMORY=1 cures it on NVIDIA, but 0.25.1 ignores that on ROCm.",
    signatures: &[Signature::new("UVA is not available")],
    report: Some("vllm-project/vllm/issues/49861"),
    fixes: |_| {
        vec![
            Fix::in_wsl("Upgrade vLLM").by_maintainer("vllm-project/vllm/pull/56908"),
            Fix::in_wsl("Or use the V1 model runner").run("export VLLM_USE_V2_MODEL_RUNNER=0"),
        ]
    },
    ..Fault::found_by(CheckId::Frameworks)
};

pub static JAX_KFD_CHECK: Fault = Fault {
    id: "jax-kfd-check",
    title: "This JAX counts GPUs in /sys/class/kfd, and finds none",
    explanation: "Its ROCm plugin falls back on the CPU, or crashes, before 0.9.1.",
    signatures: &[
        Signature::only_if("Jax plugin configuration error", |line| line.contains("rocm")),
        Signature::new("No AMD GPUs were found"),
    ],
    report: Some("ROCm/librocdxg/issues/5"),
    fixes: |setting| {
        vec![
            Fix::in_wsl("Install JAX 0.9.1 or later")
                .run(format!(
                    "{} install --upgrade 'jax>=0.9.1' jax-rocm7-plugin jax-rocm7-pjrt",
                    setting.pip()
                ))
                .by_maintainer("ROCm/librocdxg/issues/5"),
        ]
    },
    ..Fault::found_by(CheckId::Frameworks)
};

pub static APP_GPU_DETECTION_MISSES_WSL: Fault = Fault {
    id: "app-gpu-detection-misses-wsl",
    title: "The app set itself up for the CPU, because it saw no AMD GPU",
    explanation: "Installers look for an AMD PCI device, the amdgpu module or /dev/kfd, and WSL \
        has none. Ollama then leaves out its ROCm bundle.",
    signatures: &[
        Signature::new("No NVIDIA/AMD GPU detected"),
        Signature::new("no compatible GPUs were discovered"),
        Signature::only_if("100% CPU", |line| line.contains(" GB ") || line.contains(" MB ")),
    ],
    report: Some("ollama/ollama/issues/16551"),
    fixes: |_| {
        vec![
        Fix::in_wsl(
            "Unpack Ollama's ollama-linux-amd64-rocm bundle so that it lands in \
             /usr/local/lib/ollama, and tell its service to use /dev/dxg",
        )
        .run("unit=/etc/systemd/system/ollama.service.d && sudo mkdir -p $unit")
        .run(r"printf '[Service]\nEnvironment=HSA_ENABLE_DXG_DETECTION=1\n' | sudo tee $unit/dxg.conf")
        .run("sudo systemctl daemon-reload && sudo systemctl restart ollama")
        .by_user("ollama/ollama/issues/16551"),
    ]
    },
    ..Fault::found_by(CheckId::Frameworks)
};

fn is_from_hip(line: &str) -> bool {
    line.contains("HIP") || line.contains("ROCm")
}
