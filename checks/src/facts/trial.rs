//! Trials: runs of the vendor's code in a worker, as the user has it or with a fix applied.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, ConsumerKind, Fact, FilePath, Gfx, PciId, Process, Stage, TorchBuild};
use crate::remedy::Remedy;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Hsa,
    Hip,
    Torch,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Hsa => "ROCr",
            Self::Hip => "HIP",
            Self::Torch => "PyTorch",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialPlan {
    pub consumer: ConsumerKind,
    pub route: Route,
    /// Which of the route's devices climbs the ladder. With none, they are only listed.
    pub device: Option<usize>,
    /// Changes to the user's environment.
    pub remedies: BTreeSet<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub plan: TrialPlan,
    pub observed: Observed,
    pub process: Process,
    /// Whether the worker was shown only the GPU that it climbed. `devices` is the whole list even so.
    pub isolated: bool,
    /// Whether Windows' count of GPU resets rose during a failed trial.
    pub gpu_was_reset: bool,
}

/// What a worker had seen by the time that it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Observed {
    pub torch: Option<TorchBuild>,
    /// The ROCm libraries that were really mapped.
    pub libraries: Vec<FilePath>,
    pub cpu_agents: u32,
    pub devices: Vec<Device>,
    /// How far the free figure fell over a test allocation.
    pub allocation: Option<Allocation>,
    pub rungs_passed: u32,
    pub sizes_verified: Vec<u32>,
    pub mismatch: Option<Mismatch>,
    pub refusal: Option<Refusal>,
    /// Why the doctor, rather than the machine, could not go on.
    pub untestable: Option<String>,
    /// Whether all the work that was asked for is done, shutting down aside.
    pub finished: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Device {
    pub name: String,
    pub gfx: Option<Gfx>,
    pub device_id: Option<PciId>,
    pub bus: Option<u32>,
    /// The embedded code object that suits it.
    pub kernel: Option<String>,
    pub total: Option<Bytes>,
    pub free: Option<Bytes>,
    /// What librocdxg itself answers, before ROCr adds its caches.
    pub bridge_free: Option<Bytes>,
}

impl Device {
    /// Whether two routes mean the same GPU.
    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.bus.zip(other.bus).is_none_or(|(a, b)| a == b)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Allocation {
    pub size: Bytes,
    pub free_fell_by: Bytes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mismatch {
    pub size: u32,
    pub wrong_elements: u64,
    pub first_row: u32,
    pub first_column: u32,
    pub found: WrongValue,
    /// Whether this size also gave a right result, earlier or on a retry.
    pub intermittent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WrongValue {
    Zero,
    NeverWritten,
    OtherNumber,
}

/// A call that returned an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub stage: Stage,
    pub message: String,
}

/// How many agents rocprofiler-sdk sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProfilerCount {
    pub library: FilePath,
    pub agents: Fact<u32>,
    pub process: Process,
}
