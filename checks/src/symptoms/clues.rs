//! Lines that are no failure, but give facts.

use super::answers::{answers_true, echoes_one};
use super::statements::{says_that_it_works, says_that_rocm_sees_the_gpu};
use super::values::assigned_to;
use super::{Search, Signature};
use crate::evidence::condition::Holds;
use crate::evidence::stack::Stack;
use crate::facts::{LogFacts, Sighting, Version};
use crate::text::words::Words;
use crate::variables::{DETECTION, GFX_OVERRIDE};

pub(crate) struct Clue {
    /// What its sightings show. Saved reports hold it, so it never changes.
    pub key: &'static str,
    pub signatures: &'static [Signature],
    /// Whether it is over once the text says that a problem is solved.
    pub is_passing: bool,
}

impl Clue {
    pub const fn new(key: &'static str, signatures: &'static [Signature]) -> Self {
        Self { key, signatures, is_passing: false }
    }

    pub const fn passing(key: &'static str, signatures: &'static [Signature]) -> Self {
        Self { key, signatures, is_passing: true }
    }

    pub fn first_in<'a>(&self, log: &'a LogFacts) -> Option<&'a Sighting> {
        log.showing(self.key).next()
    }

    pub fn is_in(&self, log: &LogFacts) -> bool {
        log.shows(self.key)
    }

    /// Likely, if there is such a line. `what` is the rest of a sentence about it.
    pub fn suggests(&self, stack: &Stack, what: &str) -> Holds {
        let line = self.first_in(&stack.output).map(|sighting| sighting.line);
        line.map_or(Holds::Unknown, |line| Holds::Likely(format!("Line {line} {what}")))
    }
}

/// Those that no fault has for its own.
#[rustfmt::skip]
pub(crate) static ALL: &[&Clue] = &[
    &WSL, &WSL_MENTIONED, &NATIVE_LINUX, &LINUX_MENTIONED, &NATIVE_WINDOWS, &NVIDIA, &AMD,
    &CONTAINER, &WINDOWS_10, &GPU_AGENT, &GPU_SAID_TO_BE_SEEN, &PROGRAM_HAS_A_GPU, &ROCM_AVAILABLE,
    &ROCMINFO_ENDED, &ROCM_WHEEL, &FOREIGN_TORCH, &LEGACY_INSTALL, &AMDROCM_PACKAGES,
    &BRIDGE_INSTALLED, &DETECTION_ON, &DETECTION_OFF, &DETECTION_UNSET, &OVERRIDE, &TORCH, &GGML,
    &OLLAMA, &OLLAMA_USES_A_GPU, &VAE, &TRACEBACK, &WORK_WAS_DONE, &SAID_TO_WORK,
];

pub(crate) static WSL: Clue = Clue::new(
    "clue:wsl",
    &[
        Signature::new("WSL environment detected|microsoft-standard|WSL version:|WSL is detected"),
        Signature::new("librocdxg|rocr4wsl|dxgk|/usr/lib/wsl|/mnt/c/|Wsl/Service|### WSL Version"),
        Signature::new("wsl_rocdxg|amdrocm-wsl|misc dxg:|No WDDM adapter|vmbus_teardown_gpadl"),
        Signature::only_if("/dev/dxg", |line| !line.has("o such file")),
    ],
);

pub(crate) static WSL_MENTIONED: Clue = Clue::new(
    "clue:wsl-mentioned",
    &[
        Signature::only_if("WSL", |line| {
            let before = Words::of(line).around("wsl*").map(|(before, _)| before.last(2));
            before.is_none_or(|words| !words.has("not on|not using|not in|no|without|unlike"))
                && !line.has("not WSL")
        }),
        Signature::new("/dev/dxg|Subsystem for Linux|Docker Desktop"),
    ],
);

pub(crate) static NATIVE_LINUX: Clue = Clue::new(
    "clue:native-linux",
    &[
        Signature::only_if("ROCk module", |line| line.has("is loaded")),
        Signature::only_if("Python platform: Linux-", |line| !line.has("microsoft")),
        Signature::only_if("-generic", |line| {
            line.has("Linux|/lib/modules/|kernel") && !line.has("gfx")
        }),
        Signature::only_if("x86_64 GNU/Linux", |line| {
            line.has(" SMP ") && !line.has("microsoft|WSL")
        }),
        Signature::only_if("-arch1-|.fc4", |line| line.has("kernel|Linux")),
        Signature::new("driver=amdgpu|driver in use: amdgpu|(RADV |amdgpu 0000:|kfd kfd:"),
        Signature::new("/dev/kfd read-write: Permission denied|amdgpu_linux.go|amd_linux.go"),
    ],
);

/// Few people run these on WSL without saying so.
pub(crate) static LINUX_MENTIONED: Clue = Clue::new(
    "clue:linux-mentioned",
    &[
        Signature::new(
            "native Linux|native Ubuntu|bare metal|bare-metal|not WSL|dual boot|Proxmox",
        ),
        Signature::new("NixOS|Arch Linux|Manjaro|CachyOS|Fedora|Linux Mint|Pop!_OS|Bazzite|Unraid"),
        Signature::new("AMD Instinct|MI100|MI210|MI250|MI300|MI325|MI355"),
        // Ollama's current installer has already finished by then on WSL.
        Signature::new("No NVIDIA/AMD GPU detected|/run/media/|VirtualBox|Virtual Box|VMware"),
    ],
);

pub(crate) static NATIVE_WINDOWS: Clue = Clue::new(
    "clue:native-windows",
    &[
        Signature::new(r"Python platform: Windows|\site-packages\|\AppData\|\AMD\ROCm"),
        Signature::new("with MSVC|pc-windows-msvc|win_amd64|WinError|--use-zluda|ComfyUI-Zluda"),
        Signature::only_if(".dll", |line| line.has("hip|ggml")),
        Signature::only_if(".exe", |line| {
            line.has("llama|main.exe|python.exe") && !line.has(".exec")
        }),
    ],
);

pub(crate) static NVIDIA: Clue = Clue::new(
    "clue:nvidia",
    &[
        Signature::new("GeForce|NVIDIA RTX|RTX 20|RTX 30|RTX 40|RTX 50|detected platform cuda"),
        Signature::only_if("NVIDIA-SMI|Nvidia driver version:", |line| !line.has("No CUDA|not ")),
        Signature::only_if("3060|3070|3080|3090|4060|4070|4080|4090|5070|5080|5090", |line| {
            Words::of(line).has("wsl*|gpu|card|ti") && !line.has("line |pid|=|[")
        }),
    ],
);

pub(crate) static AMD: Clue = Clue::new(
    "clue:amd",
    &[
        // A Ryzen's own graphics are there also on a machine that computes on NVIDIA.
        Signature::only_if("Radeon", |line| !line.has("Ryzen|Radeon(TM) Graphics|Radeon Graphics")),
        // Every report of PyTorch's or Ollama's has the word, with no value.
        Signature::only_if("ROCm", |line| !line.has("N/A|None|Could not collect|ROCR_|False")),
        Signature::new(" RX 6| RX 7| RX 9|AMD card|amdgpu-install|gfx1|gfx9|rocminfo"),
        Signature::only_if("AMD GPU", |line| !line.has("NVIDIA/AMD")),
        Signature::new("libhsa-runtime|libamdhip|librocdxg|HSA_STATUS|hsa_init|HSA exception"),
        Signature::new(
            "hipError|hip_error|HIP error|HIP fail|No HIP GPUs|ROCk module|/dev/kfd|HSA error",
        ),
    ],
);

pub(crate) static CONTAINER: Clue = Clue::new(
    "clue:container",
    &[
        Signature::new("docker run|docker compose|docker-compose|podman run|/.dockerenv"),
        Signature::new("inside the container|devcontainer|outside Docker|outside the container"),
        Signature::only_if("/dev/kfd", |line| line.has(".yml|.yaml|--device|container")),
        Signature::only_if("container|docker", |line| {
            let found = Words::of(line).around("container|docker");
            let before = found.map(|(before, _)| before.last(6));
            before.is_some_and(|words| {
                words.has("in|inside|my") && !words.has("no|not|without|outside")
            })
        }),
    ],
);

pub(crate) static WINDOWS_10: Clue = Clue::new(
    "clue:windows-10",
    &[Signature::only_if("Windows 10|Win 10|Win10", |line| {
        let is_past = Words::of(line).has("from windows|from win*|was|had|used to|last year|not");
        !line.has("Windows 10.0|Windows 11|Win 11|Win11|10/11|Kits|SDK|win10-") && !is_past
    })],
);

pub(crate) const ROCMINFO_LISTS_A_GPU: Signature =
    Signature::only_if("Device Type:|Name:", |line| {
        line.has("gfx") || line.after("Type:").is_some_and(|kind| kind.has("GPU"))
    });
pub(crate) const TORCH_SAYS_TRUE: Signature =
    Signature::only_if("is_available", answers_true).and_next(6);

/// ROCm's runtime lists a GPU.
pub(crate) static GPU_AGENT: Clue = Clue::new(
    "clue:gpu-agent",
    &[
        ROCMINFO_LISTS_A_GPU,
        Signature::new("CUDA available: True|Device: cuda:0"),
        TORCH_SAYS_TRUE,
        Signature::only_if(" ROCm devices", |line| line.has("found ") && !line.has("found 0")),
    ],
);

pub(crate) static GPU_SAID_TO_BE_SEEN: Clue = Clue::new(
    "clue:gpu-said-to-be-seen",
    &[Signature::only_if(
        "rocminfo|torch|fine|great|perfectly|the GPU|my GPU",
        says_that_rocm_sees_the_gpu,
    )],
);

pub(crate) static PROGRAM_HAS_A_GPU: Clue = Clue::new(
    "clue:program-has-a-gpu",
    &[
        Signature::new("Device: cuda:0|using device ROCm|ROCm0 model buffer|100% GPU"),
        Signature::only_if("inference compute", |line| line.has(GPU_LIBRARIES)),
    ],
);

/// A program that prints this means an NVIDIA card by "CUDA available".
pub(crate) static ROCM_AVAILABLE: Clue =
    Clue::new("clue:rocm-available", &[Signature::new("ROCm available: True")]);

pub(crate) static ROCMINFO_ENDED: Clue =
    Clue::new("clue:rocminfo-ended", &[Signature::new("* Done *")]);

pub(crate) static ROCM_WHEEL: Clue = Clue::new(
    "clue:rocm-wheel",
    &[Signature::only_if("+rocm", |line| line.after("+rocm").and_then(Version::leading).is_some())],
);

pub(crate) static FOREIGN_TORCH: Clue = Clue::passing(
    "clue:cuda-or-cpu-torch",
    &[
        Signature::only_if("+cu1|+cpu", |line| line.has("torch") && is_current(line)),
        Signature::new("Torch not compiled with CUDA|Found no NVIDIA driver"),
        Signature::only_if("torch.__version__", |text| text.has("+cu1|+cpu")).and_next(1),
        Signature::new("CUDA used to build PyTorch: 1"),
        Signature::only_if("download.pytorch.org/whl/cu", |line| {
            line.has("pip") && is_current(line)
        }),
        Signature::new("CPU-only version installed|CPU version installed and ROCm is available"),
    ],
);

fn is_current(line: &str) -> bool {
    !line.trim_start().starts_with("# ") && !line.has("uninstall|existing installation")
}

/// The runtime for WSL from before librocdxg was asked for.
pub(crate) static LEGACY_INSTALL: Clue =
    Clue::new("clue:legacy-install", &[Signature::new("rocr4wsl|usecase=wsl")]);

/// AMD's packages from ROCm 7.14, whose names hold the release.
pub(crate) static AMDROCM_PACKAGES: Clue =
    Clue::new("clue:amdrocm-packages", &[Signature::new("amdrocm|/opt/rocm/core-")]);

pub(crate) static BRIDGE_INSTALLED: Clue = Clue::new(
    "clue:bridge-installed",
    &[
        Signature::only_if("rocdxg-roct", |line| line.has("ii |Setting up")),
        Signature::only_if("/lib/librocdxg.so", |line| !line.has("No such file|docker|missing")),
    ],
);

pub(crate) static DETECTION_ON: Clue = Clue::new(
    "clue:detection-set",
    &[
        Signature::only_if(DETECTION, |line| assigned_to(DETECTION, line) == Some("1")),
        Signature::only_if(DETECTION, echoes_one).and_next(1),
    ],
);

pub(crate) static DETECTION_OFF: Clue = Clue::passing(
    "clue:detection-off",
    &[Signature::only_if(DETECTION, |line| assigned_to(DETECTION, line) == Some("0"))],
);

pub(crate) static DETECTION_UNSET: Clue = Clue::passing(
    "clue:detection-unset",
    &[Signature::only_if(DETECTION, |line| line.has("unset HSA_ENABLE_DXG|-u HSA_ENABLE_DXG"))],
);

pub(crate) static OVERRIDE: Clue = Clue::new(
    "clue:override",
    &[Signature::only_if(GFX_OVERRIDE, |line| {
        assigned_to(GFX_OVERRIDE, line).is_some_and(|value| value.starts_with(char::is_numeric))
    })],
);

/// Its name, or its own wording, which a short paste may have without the name.
pub(crate) static TORCH: Clue =
    Clue::new("clue:torch", &[Signature::new("torch|RuntimeError: HIP error|AcceleratorError")]);

/// llama.cpp, or a program that is built on it.
pub(crate) static GGML: Clue = Clue::new(
    "clue:ggml",
    &[Signature::new("ggml|llama.cpp|llama-server|ollama|inference compute|dropping ROCm")],
);

pub(crate) static OLLAMA: Clue = Clue::new(
    "clue:ollama",
    &[
        Signature::new("ollama|inference compute|no compatible GPUs were discovered"),
        Signature::only_if("100% CPU", |line| line.has(" GB | MB ")),
    ],
);

const GPU_LIBRARIES: &str = "library=ROCm|library=CUDA|library=Vulkan";

pub(crate) static OLLAMA_USES_A_GPU: Clue = Clue::new(
    "clue:ollama-uses-a-gpu",
    &[Signature::only_if("inference compute", |line| line.has(GPU_LIBRARIES))],
);

/// The step of an image or video model that has the largest convolutions.
pub(crate) static VAE: Clue = Clue::new(
    "clue:vae",
    &[Signature::only_if("vae|conv", |line| {
        Words::of(line).has("vae|vaedecode*|vaeencode*|conv2d|conv3d|convolution*")
            && !line.has("load device|attention in VAE|VAE dtype")
    })],
);

pub(crate) const TRACEBACK_STARTS: &str = "Traceback (most recent call last)";

pub(crate) static TRACEBACK: Clue = Clue::passing(
    "clue:traceback",
    &[
        Signature::new(TRACEBACK_STARTS),
        Signature::only_if(", line ", |line| line.has("File ") && line.has(".py")),
    ],
);

pub(crate) static WORK_WAS_DONE: Clue = Clue::new(
    "clue:work-was-done",
    &[Signature::new("Prompt executed in|Model loaded in|eval time =")],
);

/// Whether the program went on to finish a job, with no exception on the way.
pub(crate) fn went_on_to_work(log: &LogFacts) -> bool {
    WORK_WAS_DONE.is_in(log) && !TRACEBACK.is_in(log)
}

pub(crate) static SAID_TO_WORK: Clue = Clue::new(
    "clue:said-to-work",
    &[Signature::only_if("works|is working|runs fine|runs well", says_that_it_works)],
);
