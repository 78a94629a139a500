//! Lines that are no fault, but give a fault its context.

use super::{Signature, details};
use crate::facts::{LogFacts, Origin, Sighting, Version};
use crate::faults;

const WSL: &str = "clue:wsl";
const WSL_MENTIONED: &str = "clue:wsl-mentioned";
const NATIVE_LINUX: &str = "clue:native-linux";
const NATIVE_WINDOWS: &str = "clue:native-windows";
const NVIDIA: &str = "clue:nvidia";
const ROCM_WHEEL: &str = "clue:rocm-wheel";
pub(super) const AMD: &str = "clue:amd";
pub(super) const GPU_AGENT: &str = "clue:gpu-agent";
pub(super) const CONTAINER: &str = "clue:container";
pub(super) const BRIDGE_INSTALLED: &str = "clue:bridge-installed";
pub(super) const DETECTION_SET: &str = "clue:detection-set";
pub(super) const DETECTION_OFF: &str = "clue:detection-off";
pub(super) const FIRST_GPU_HIDDEN: &str = "clue:first-gpu-hidden";
pub(super) const VLLM_PLATFORM_FOUND: &str = "clue:vllm-platform-found";
pub(super) const CPU_LOAD: &str = "clue:cpu-load";
pub(super) const DISTRO_PACKAGES: &str = "clue:distro-packages";
pub(super) const FOREIGN_TORCH: &str = "clue:cuda-or-cpu-torch";
pub(super) const EXPANDABLE_SEGMENTS: &str = "clue:expandable-segments";

pub(super) static CLUES: &[(&str, &[Signature])] = &[
    (
        WSL,
        &[
            Signature::new("WSL environment detected"),
            Signature::new("microsoft-standard"),
            Signature::new("WSL version:"),
            Signature::new("WSL is detected"),
            Signature::new("librocdxg"),
            Signature::new("rocr4wsl"),
            Signature::only_if("/dev/dxg", |line| !line.contains("o such file")),
            Signature::new("dxgk"),
            Signature::new("/usr/lib/wsl"),
            Signature::new("/mnt/c/"),
            Signature::new("Wsl/Service"),
            Signature::new("No WDDM adapters"),
        ],
    ),
    (WSL_MENTIONED, &[Signature::new("WSL"), Signature::new("wsl"), Signature::new("/dev/dxg")]),
    (
        NATIVE_LINUX,
        &[
            Signature::only_if("ROCk module", |line| line.contains("is loaded")),
            Signature::only_if("Python platform: Linux-", |line| !line.contains("icrosoft")),
            Signature::only_if("-generic", |line| {
                line.contains("Linux") || line.contains("/lib/modules/")
            }),
            Signature::only_if("x86_64 GNU/Linux", |line| {
                line.contains(" SMP ") && !line.contains("icrosoft") && !line.contains("WSL")
            }),
            Signature::new("driver=amdgpu"),
            Signature::new("driver in use: amdgpu"),
            Signature::new("(RADV "),
            Signature::new("/dev/kfd read-write: Permission denied"),
            Signature::new("amdgpu 0000:"),
            Signature::new("kfd kfd:"),
        ],
    ),
    (
        NATIVE_WINDOWS,
        &[
            Signature::new("Python platform: Windows"),
            Signature::new("\\site-packages\\"),
            Signature::new("\\AppData\\"),
            Signature::new("\\AMD\\ROCm"),
            Signature::only_if(".dll", |line| line.contains("hip") || line.contains("ggml")),
            Signature::only_if(".exe", |line| {
                ["llama", "main.exe", "python.exe"].iter().any(|n| line.contains(n))
            }),
            Signature::new("with MSVC"),
            Signature::new("pc-windows-msvc"),
        ],
    ),
    (
        NVIDIA,
        &[
            Signature::new("GeForce"),
            Signature::new("NVIDIA RTX"),
            Signature::new("NVIDIA-SMI"),
            Signature::new("detected platform cuda"),
            Signature::only_if("Nvidia driver version:", |line| {
                !line.contains("No CUDA") && !line.contains("Could not")
            }),
        ],
    ),
    (
        AMD,
        &[
            // A Ryzen's own graphics are there also on a machine that computes on NVIDIA.
            Signature::only_if("Radeon", |line| {
                !["Ryzen", "RYZEN", "Radeon(TM) Graphics", "Radeon Graphics"]
                    .iter()
                    .any(|name| line.contains(name))
            }),
            Signature::only_if("ROCm ", |line| Version::after("ROCm ", line).is_some()),
            Signature::new(" RX 7"),
            Signature::new(" RX 9"),
            Signature::new("libhsa-runtime"),
            Signature::new("libamdhip"),
            Signature::new("gfx1"),
            Signature::new("gfx9"),
            Signature::new("+rocm"),
            Signature::new("/opt/rocm"),
            Signature::new("rocminfo"),
            Signature::new("librocdxg"),
            Signature::new("HSA_STATUS"),
            Signature::new("hsa_init"),
            Signature::new("hipError"),
            Signature::new("No HIP GPUs"),
        ],
    ),
    (
        GPU_AGENT,
        &[
            Signature::only_if("Device Type:", |line| line.contains("GPU")),
            Signature::only_if("Name:", |line| line.contains("gfx")),
            Signature::new("Is CUDA available: True"),
            Signature::new("Device: cuda:0"),
            Signature::only_if(" ROCm devices", |line| {
                line.contains("found ") && !line.contains("found 0")
            }),
        ],
    ),
    (
        CONTAINER,
        &[
            Signature::new("docker run"),
            Signature::new("docker compose"),
            Signature::new("podman run"),
            Signature::new("/.dockerenv"),
        ],
    ),
    (
        BRIDGE_INSTALLED,
        &[
            Signature::only_if("rocdxg-roct", |line| {
                line.contains("ii ") || line.contains("Setting up")
            }),
            Signature::only_if("/lib/librocdxg.so", |line| {
                !line.contains("No such file") && !line.contains("docker")
            }),
        ],
    ),
    (
        DETECTION_SET,
        &[Signature::only_if(DETECTION, |line| value_of(DETECTION, line) == Some("1"))],
    ),
    (
        DETECTION_OFF,
        &[Signature::only_if(DETECTION, |line| value_of(DETECTION, line) == Some("0"))],
    ),
    (
        FIRST_GPU_HIDDEN,
        &[Signature::only_if(VISIBLE, |line| {
            value_of(VISIBLE, line)
                .is_some_and(|first| first.parse::<i8>().is_ok_and(|index| index != 0))
        })],
    ),
    (ROCM_WHEEL, &[Signature::only_if("+rocm", |line| Version::after("+rocm", line).is_some())]),
    (VLLM_PLATFORM_FOUND, &[Signature::new("Automatically detected platform")]),
    (
        CPU_LOAD,
        &[
            Signature::new("%CPU"),
            Signature::new("% CPU"),
            Signature::new("CPU usage"),
            Signature::new("idle"),
        ],
    ),
    (DISTRO_PACKAGES, &[Signature::new("libhsakmt1"), Signature::new("libhsa-runtime64-1")]),
    (
        FOREIGN_TORCH,
        &[
            Signature::only_if("+cu1", names_torch),
            Signature::only_if("+cpu", names_torch),
            Signature::new("Torch not compiled with CUDA"),
            Signature::new("Found no NVIDIA driver"),
        ],
    ),
    // PyTorch's out-of-memory message recommends the setting, which does not mean that it is on.
    (
        EXPANDABLE_SEGMENTS,
        &[Signature::only_if("expandable_segments:True", |line| !line.contains("try setting"))],
    ),
];

const DETECTION: &str = "HSA_ENABLE_DXG_DETECTION";
const VISIBLE: &str = "_VISIBLE_DEVICES";

/// The first word assigned to `variable`, in a shell's, YAML's or Python's spelling.
fn value_of<'a>(variable: &str, line: &'a str) -> Option<&'a str> {
    const WRAPPING: [char; 4] = ['"', '\'', ']', ' '];
    let rest = line.split_once(variable)?.1.trim_start_matches(WRAPPING);
    let value = rest.strip_prefix(['=', ':'])?.trim_start_matches(WRAPPING);
    value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next()
}

/// The release that a Python wheel was built for, which need not be the system's.
pub(super) fn rocm_of_wheel(log: &LogFacts) -> Option<Version> {
    Version::after("+rocm", &log.showing(ROCM_WHEEL).next()?.text).and_then(details::release)
}

fn names_torch(line: &str) -> bool {
    line.contains("torch") || line.contains("Torch")
}

/// Where the text comes from, and the line that says so. What a program printed outranks a
/// person's mention of WSL, and a thread that has both kinds of output is taken to be about WSL.
pub(super) fn origin(log: &LogFacts) -> Option<(Origin, &Sighting)> {
    // Someone who builds or loads amdgpu on WSL gets the output of a native machine.
    let mention_outranks_output = log.shows(faults::AMDGPU_MODULE_ON_WSL.id);
    let ranked = [
        (Origin::Nvidia, NVIDIA, !log.shows(AMD)),
        (Origin::Wsl, WSL, true),
        (Origin::Wsl, WSL_MENTIONED, mention_outranks_output),
        (Origin::NativeLinux, NATIVE_LINUX, true),
        (Origin::NativeWindows, NATIVE_WINDOWS, true),
        (Origin::Wsl, WSL_MENTIONED, true),
    ];
    let mut counted = ranked.into_iter().filter(|(_, _, counts)| *counts);
    counted.find_map(|(origin, clue, _)| Some((origin, log.showing(clue).next()?)))
}
