//! The closed list of changes of environment that release 0.1.0 had. Its reports name a trial's
//! changes this way, and today's still do so beside the changes themselves. Nothing is added here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EnvChange, FilePath, Operation};
use crate::variables::{
    DETECTION, GFX_OVERRIDE, LIBRARY_PATH, PINNING_THRESHOLD, PRELOAD, PROFILER_REGISTRATION, SDMA,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Remedy {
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
pub(super) enum Variable {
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
    const OTHERS: [Self; 2] = [Self::RocrVisibleDevices, Self::HsaOverrideGfxVersion];
    /// Those that hide devices from HIP, but not from ROCr.
    const HIP_MASKS: [Self; 3] =
        [Self::HipVisibleDevices, Self::CudaVisibleDevices, Self::GpuDeviceOrdinal];
    const ALLOCATOR_SETTINGS: [Self; 3] =
        [Self::PytorchHipAllocConf, Self::PytorchCudaAllocConf, Self::PytorchAllocConf];

    fn name(self) -> &'static str {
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

/// What a remedy does to the environment.
enum RemedyEffect<'a> {
    Set(&'static str, &'static str),
    Prepend(&'static str, &'a FilePath),
    Unset(&'static str),
}

impl Remedy {
    fn change(&self) -> RemedyEffect<'_> {
        match self {
            Self::EnableDetection => RemedyEffect::Set(DETECTION, "1"),
            Self::LibraryPath(folder) => RemedyEffect::Prepend(LIBRARY_PATH, folder),
            Self::Preload(library) => RemedyEffect::Prepend(PRELOAD, library),
            Self::DisableProfiler => RemedyEffect::Set(PROFILER_REGISTRATION, "0"),
            Self::Unset(variable) => RemedyEffect::Unset(variable.name()),
            Self::AvoidPinning => RemedyEffect::Set(PINNING_THRESHOLD, "1000000"),
            Self::DisableSdma => RemedyEffect::Set(SDMA, "0"),
        }
    }

    pub(super) fn naming(change: &EnvChange) -> Option<Self> {
        let candidates = match change.operation() {
            Operation::Set(_) => {
                vec![
                    Self::EnableDetection,
                    Self::DisableProfiler,
                    Self::AvoidPinning,
                    Self::DisableSdma,
                ]
            }
            Operation::Prepend(path) => {
                vec![Self::LibraryPath(path.clone()), Self::Preload(path.clone())]
            }
            Operation::Unset => {
                [&Variable::OTHERS[..], &Variable::HIP_MASKS, &Variable::ALLOCATOR_SETTINGS]
                    .concat()
                    .into_iter()
                    .map(Self::Unset)
                    .collect()
            }
        };
        candidates.into_iter().find(|remedy| EnvChange::from(remedy) == *change)
    }
}

impl From<&Remedy> for EnvChange {
    fn from(remedy: &Remedy) -> Self {
        match remedy.change() {
            RemedyEffect::Set(name, value) => Self::set(name, value),
            RemedyEffect::Prepend(name, path) => Self::prepend(name, path.clone()),
            RemedyEffect::Unset(name) => Self::unset(name),
        }
    }
}
