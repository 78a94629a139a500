//! Messages with more than one cause, and how their context tells the causes apart.

use super::{Signature, clues};
use crate::facts::{Bytes, LogFacts};
use crate::faults::{self as f, Fault};
use crate::tables::devices;
use crate::tables::releases::{
    DETECTION_ON_BY_DEFAULT, FIRST_ROCM_WITH_BRIDGE, WINDOWS_11, WINDOWS_WITH_SEGMENT_TYPES,
};

pub(super) struct Ambiguous {
    pub key: &'static str,
    pub signatures: &'static [Signature],
    /// Every cause, the likeliest without context first.
    pub causes: &'static [&'static Fault],
    /// Whether the message merely follows from any fault found before it that stops ROCm starting.
    pub follows_from_startup_faults: bool,
    /// What the context says: which causes to rule out, and which to put first.
    pub weigh: fn(&LogFacts) -> Reading,
    pub decide_with: &'static str,
}

pub(super) enum Reading {
    NoFault,
    AsListed,
    Likeliest(&'static Fault),
    Only(&'static Fault),
}

const PASSIVE_RUN: &str = "rocdxg-doctor run --passive";
const FULL_RUN: &str = "rocdxg-doctor run";
pub(super) const INIT_FAILED: &str = "message:init-failed";

pub(super) static AMBIGUOUS: &[Ambiguous] = &[
    Ambiguous {
        key: "message:bridge-not-loaded",
        signatures: &[
            Signature::new("Cannot load librocdxg.so"),
            Signature::new("undefined symbol: hsaKmtOpenKFD"),
        ],
        causes: &[
            &f::LIBROCDXG_MISSING,
            &f::LIBROCDXG_NOT_ON_LOADER_PATH,
            &f::CONTAINER_MISSING_BRIDGE,
        ],
        follows_from_startup_faults: false,
        weigh: |log| match () {
            () if log.shows(clues::CONTAINER) => Reading::Likeliest(&f::CONTAINER_MISSING_BRIDGE),
            () if log.shows(clues::BRIDGE_INSTALLED) => {
                Reading::Likeliest(&f::LIBROCDXG_NOT_ON_LOADER_PATH)
            }
            () => Reading::AsListed,
        },
        decide_with: PASSIVE_RUN,
    },
    Ambiguous {
        key: "message:no-wddm-adapters",
        signatures: &[Signature::new("No WDDM adapters found")],
        causes: &[&f::GPU_NOT_IN_DEVICE_TABLE, &f::NO_AMD_ADAPTER],
        follows_from_startup_faults: false,
        weigh: |log| unless(log.shows(clues::GPU_AGENT) && !log.shows(INIT_FAILED)),
        decide_with: "rocdxg-doctor gpus",
    },
    Ambiguous {
        key: "message:no-kfd",
        signatures: &[
            Signature::new("ROCk module is NOT loaded"),
            Signature::new("Unable to open /dev/kfd read-write: No such file"),
        ],
        causes: &[&f::NATIVE_RUNTIME_ON_WSL, &f::DISTRO_ROCM_PACKAGES_SHADOW],
        follows_from_startup_faults: false,
        weigh: |log| first_if(log.shows(clues::DISTRO_PACKAGES), &f::DISTRO_ROCM_PACKAGES_SHADOW),
        decide_with: PASSIVE_RUN,
    },
    Ambiguous {
        key: INIT_FAILED,
        signatures: &[
            // A queue that really runs out of memory reports the same status.
            Signature::only_if("HSA_STATUS_ERROR_OUT_OF_RESOURCES", |line| !line.contains("Queue")),
            Signature::new("hsa_init Failed"),
        ],
        causes: &[
            &f::DXG_DETECTION_UNSET,
            &f::NATIVE_RUNTIME_ON_WSL,
            &f::GPU_NOT_IN_DEVICE_TABLE,
            &f::DXG_NOT_EXPOSED,
        ],
        follows_from_startup_faults: true,
        weigh: |log| match log.rocm {
            Some(rocm) if rocm < FIRST_ROCM_WITH_BRIDGE => Reading::Only(&f::NATIVE_RUNTIME_ON_WSL),
            _ if detection_is_on(log, INIT_FAILED) => match log.rocm.or(log.librocdxg) {
                Some(_) => Reading::Likeliest(&f::GPU_NOT_IN_DEVICE_TABLE),
                None => Reading::Likeliest(&f::NATIVE_RUNTIME_ON_WSL),
            },
            _ => Reading::AsListed,
        },
        decide_with: PASSIVE_RUN,
    },
    Ambiguous {
        key: NO_HIP_GPUS,
        signatures: &[
            Signature::new("No HIP GPUs are available"),
            Signature::new("hipErrorNoDevice"),
            Signature::only_if("no ROCm-capable device is detected", |line| {
                !line.contains(GGML_FAILED)
            }),
            Signature::new("Is CUDA available: False"),
            Signature::new("Torch reports GPU not available"),
            Signature::new("Torch not compiled with CUDA"),
            Signature::new("Found no NVIDIA driver"),
        ],
        causes: &[
            &f::TORCH_BUNDLED_HSA_RUNTIME,
            &f::DXG_DETECTION_UNSET,
            &f::CUDA_BUILD_INSTALLED,
            &f::CONTAINER_MISSING_BRIDGE,
            &f::HOST_DRIVER_MISMATCH,
            &f::GPU_HIDDEN,
        ],
        follows_from_startup_faults: true,
        weigh: |log| match clues::rocm_of_wheel(log).or(log.rocm) {
            _ if log.shows(clues::FOREIGN_TORCH) && !log.shows(clues::AMD) => Reading::NoFault,
            _ if log.shows(clues::FOREIGN_TORCH) => Reading::Only(&f::CUDA_BUILD_INSTALLED),
            _ if log.shows(clues::CONTAINER) => Reading::Likeliest(&f::CONTAINER_MISSING_BRIDGE),
            _ if log.shows(clues::FIRST_GPU_HIDDEN) => Reading::Likeliest(&f::GPU_HIDDEN),
            // Where rocminfo lists the GPU, the system's runtime is looking for it.
            _ if log.shows(clues::GPU_AGENT) => Reading::AsListed,
            Some(rocm) if rocm >= FIRST_ROCM_WITH_BRIDGE && !detection_is_on(log, NO_HIP_GPUS) => {
                Reading::Likeliest(&f::DXG_DETECTION_UNSET)
            }
            _ => Reading::AsListed,
        },
        decide_with: "rocdxg-doctor run --python python3",
    },
    Ambiguous {
        key: NO_GGML_GPUS,
        signatures: &[Signature::only_if(GGML_FAILED, |line| line.contains("no ROCm-capable"))],
        causes: &[
            &f::DXG_DETECTION_UNSET,
            &f::NATIVE_RUNTIME_ON_WSL,
            &f::CONTAINER_MISSING_BRIDGE,
            &f::GPU_HIDDEN,
        ],
        follows_from_startup_faults: true,
        weigh: |log| match log.rocm {
            _ if log.shows(clues::CONTAINER) => Reading::Likeliest(&f::CONTAINER_MISSING_BRIDGE),
            _ if log.shows(clues::FIRST_GPU_HIDDEN) => Reading::Likeliest(&f::GPU_HIDDEN),
            rocm => first_if(
                rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE)
                    || detection_is_on(log, NO_GGML_GPUS),
                &f::NATIVE_RUNTIME_ON_WSL,
            ),
        },
        decide_with: "rocdxg-doctor run --app PATH",
    },
    Ambiguous {
        key: "message:teardown-blocked",
        signatures: &[
            Signature::new("vmbus_teardown_gpadl"),
            Signature::new("dxgkio_destroy_allocation: Ioctl failed: -22"),
        ],
        causes: &[&f::WIN10_EXIT_HANG, &f::PINNED_COPY_HANG, &f::STUCK_GPU_PROCESS],
        follows_from_startup_faults: false,
        weigh: |log| {
            let says = |text| is_said_by(log, "message:teardown-blocked", text);
            let blocked = says("vmbus");
            match log.windows_build {
                // The doctor's own words, quoted from a report that can no longer be parsed.
                _ if says("upload at ") || says("download at ") => {
                    Reading::Likeliest(&f::PINNED_COPY_HANG)
                }
                Some(WINDOWS_11..) if blocked => Reading::Likeliest(&f::STUCK_GPU_PROCESS),
                Some(WINDOWS_11..) => Reading::NoFault,
                _ => Reading::AsListed,
            }
        },
        decide_with: FULL_RUN,
    },
    Ambiguous {
        key: "message:nothing-usable",
        signatures: &[Signature::new("; 0.00 MB usable, 0.00 MB loaded")],
        causes: &[&f::WIN10_VRAM_ZERO, &f::FREE_VRAM_LOWER_THAN_WINDOWS],
        follows_from_startup_faults: false,
        weigh: |log| unless(log.windows_build.is_some_and(|b| b >= WINDOWS_WITH_SEGMENT_TYPES)),
        decide_with: FULL_RUN,
    },
    Ambiguous {
        key: "message:out-of-memory",
        signatures: &[Signature::new("HIP_ERROR_OutOfMemory"), Signature::new("HIP out of memory")],
        causes: &[&f::WIN10_VRAM_ZERO, &f::FREE_VRAM_LOWER_THAN_WINDOWS],
        follows_from_startup_faults: false,
        weigh: |log| {
            let old_windows = log.windows_build.is_some_and(|b| b < WINDOWS_WITH_SEGMENT_TYPES);
            let says_4096 = is_said_by(log, "message:out-of-memory", " 4.00 KiB is free");
            unless(!old_windows && !says_4096)
        },
        decide_with: FULL_RUN,
    },
    Ambiguous {
        key: "message:less-free-than-desired",
        signatures: &[Signature::new("is less than desired GPU memory utilization")],
        causes: &[&f::APU_MEMORY_EXCEEDS_VM_RAM, &f::FREE_VRAM_LOWER_THAN_WINDOWS],
        follows_from_startup_faults: false,
        weigh: |log| match is_apu(log) {
            Some(false) => Reading::Only(&f::FREE_VRAM_LOWER_THAN_WINDOWS),
            _ => Reading::AsListed,
        },
        decide_with: PASSIVE_RUN,
    },
    Ambiguous {
        key: "message:memory-totals",
        signatures: &[Signature::only_if("Total VRAM ", |line| line.contains("total RAM"))],
        causes: &[&f::APU_MEMORY_EXCEEDS_VM_RAM],
        follows_from_startup_faults: false,
        weigh: |log| {
            let totals: Option<(Bytes, Bytes)> = log.vram_total_bytes.zip(log.ram_bytes);
            unless(is_apu(log) == Some(false) || totals.is_none_or(|(vram, ram)| vram <= ram))
        },
        decide_with: PASSIVE_RUN,
    },
    Ambiguous {
        key: "message:invalid-value",
        signatures: &[
            Signature::new("hipErrorInvalidValue"),
            Signature::new("HIP error: invalid argument"),
        ],
        causes: &[&f::EXPANDABLE_SEGMENTS],
        follows_from_startup_faults: false,
        weigh: |log| unless(!log.shows(clues::EXPANDABLE_SEGMENTS)),
        decide_with: "rocdxg-doctor run --python python3",
    },
];

const NO_HIP_GPUS: &str = "message:no-hip-gpus";
const NO_GGML_GPUS: &str = "message:no-ggml-gpus";
const GGML_FAILED: &str = "failed to initialize ROCm";

/// The phrases of the messages that `fault` shares with other faults, or that need context.
pub fn messages_of(fault: &Fault) -> impl Iterator<Item = &'static str> {
    let shared = AMBIGUOUS.iter().filter(|m| m.causes.iter().any(|cause| cause.id == fault.id));
    shared.flat_map(|message| message.signatures).map(|signature| signature.phrase)
}

fn is_said_by(log: &LogFacts, message: &str, text: &str) -> bool {
    log.showing(message).any(|sighting| sighting.text.contains(text))
}

fn unless(innocent: bool) -> Reading {
    if innocent { Reading::NoFault } else { Reading::AsListed }
}

fn first_if(condition: bool, cause: &'static Fault) -> Reading {
    if condition { Reading::Likeliest(cause) } else { Reading::AsListed }
}

/// A mention of the variable after the failure is somebody's advice, not the reporter's setting.
fn detection_is_on(log: &LogFacts, failure: &str) -> bool {
    let line_of = |key| log.showing(key).map(|sighting| sighting.line).min();
    let by_default = log.rocm.is_some_and(|rocm| rocm >= DETECTION_ON_BY_DEFAULT);
    (by_default && !log.shows(clues::DETECTION_OFF))
        || line_of(clues::DETECTION_SET).zip(line_of(failure)).is_some_and(|(set, at)| set < at)
}

fn is_apu(log: &LogFacts) -> Option<bool> {
    let is_card =
        |name: &String| [" RX ", " PRO ", " Pro ", " VII"].iter().any(|word| name.contains(word));
    log.gfx.map(devices::is_apu_target).or(log.gpu.as_ref().map(|name| !is_card(name)))
}
