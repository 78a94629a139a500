//! Fixes that are a change of environment, and so can be tried in a worker.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{Bytes, FilePath};
use crate::report::Fix;

pub const DETECTION: &str = "HSA_ENABLE_DXG_DETECTION";
pub const GFX_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
pub const PINNING_THRESHOLD: &str = "GPU_PINNED_MIN_XFER_SIZE";
pub const PROFILER_REGISTRATION: &str = "ROCPROFILER_REGISTER_ENABLED";
pub const SDMA: &str = "HSA_ENABLE_SDMA";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    EnableDetection,
    LibraryPath(FilePath),
    Preload(FilePath),
    DisableProfiler,
    Unset(Variable),
    AvoidPinning,
    DisableSdma,
}

/// A variable that may be better unset.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Variable {
    RocrVisibleDevices,
    HipVisibleDevices,
    CudaVisibleDevices,
    GpuDeviceOrdinal,
    HsaOverrideGfxVersion,
    PytorchHipAllocConf,
    PytorchCudaAllocConf,
    PytorchAllocConf,
}

impl Variable {
    /// Those that hide devices from HIP, but not from ROCr.
    pub const HIP_MASKS: [Self; 3] =
        [Self::HipVisibleDevices, Self::CudaVisibleDevices, Self::GpuDeviceOrdinal];
    pub const ALLOCATOR_SETTINGS: [Self; 3] =
        [Self::PytorchHipAllocConf, Self::PytorchCudaAllocConf, Self::PytorchAllocConf];

    pub fn name(self) -> &'static str {
        match self {
            Self::RocrVisibleDevices => "ROCR_VISIBLE_DEVICES",
            Self::HipVisibleDevices => "HIP_VISIBLE_DEVICES",
            Self::CudaVisibleDevices => "CUDA_VISIBLE_DEVICES",
            Self::GpuDeviceOrdinal => "GPU_DEVICE_ORDINAL",
            Self::HsaOverrideGfxVersion => GFX_OVERRIDE,
            Self::PytorchHipAllocConf => "PYTORCH_HIP_ALLOC_CONF",
            Self::PytorchCudaAllocConf => "PYTORCH_CUDA_ALLOC_CONF",
            Self::PytorchAllocConf => "PYTORCH_ALLOC_CONF",
        }
    }
}

/// What a remedy does to the environment. A worker and the printed command both follow this.
pub enum Change<'a> {
    Set(&'static str, &'static str),
    Prepend(&'static str, &'a FilePath),
    Unset(&'static str),
}

impl Remedy {
    pub fn change(&self) -> Change<'_> {
        match self {
            Self::EnableDetection => Change::Set(DETECTION, "1"),
            Self::LibraryPath(folder) => Change::Prepend("LD_LIBRARY_PATH", folder),
            Self::Preload(library) => Change::Prepend("LD_PRELOAD", library),
            Self::DisableProfiler => Change::Set(PROFILER_REGISTRATION, "0"),
            Self::Unset(variable) => Change::Unset(variable.name()),
            Self::AvoidPinning => Change::Set(PINNING_THRESHOLD, "1000000"),
            Self::DisableSdma => Change::Set(SDMA, "0"),
        }
    }

    pub fn command(&self) -> String {
        match self.change() {
            Change::Set(name, value) => format!("export {name}={value}"),
            // An empty list entry would mean the working folder, so the colon is conditional.
            Change::Prepend(name, path) => {
                format!("export {name}={}\"${{{name}:+:${name}}}\"", path.quoted())
            }
            Change::Unset(name) => format!("unset {name}"),
        }
    }

    pub fn fix(&self) -> Fix {
        let summary = match self {
            Self::EnableDetection => "Tell ROCm to use /dev/dxg".into(),
            Self::LibraryPath(folder) => format!("Put {folder} on the library path"),
            Self::Preload(library) => format!("Make programs load {library}"),
            Self::DisableProfiler => "Turn GPU profiling off".into(),
            Self::Unset(variable) => format!("Remove {}", variable.name()),
            Self::AvoidPinning => "Make HIP stage large copies instead of pinning them".into(),
            Self::DisableSdma => "Copy without the SDMA engines".into(),
        };
        Fix::in_wsl(summary).run(self.command())
    }
}

/// The largest copy that HIP stages rather than pins, given its variable's value in MiB.
pub fn pinning_threshold(setting: Option<&str>) -> Bytes {
    let mib = setting.and_then(|value| value.trim().parse::<u32>().ok());
    Bytes::mib(mib.unwrap_or(1).into())
}

/// The size of one matrix of the ladder.
pub fn matrix_bytes(size: u32) -> Bytes {
    Bytes(u64::from(size).pow(2).saturating_mul(4))
}
