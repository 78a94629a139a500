//! Trials: runs of the vendor's code in a worker, as the user has it or with a fix applied.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::remedy::Remedy;
use super::{
    Bandwidth, Bytes, CheckId, ConsumerKind, Deviation, EnvChange, Fact, FilePath, Gfx,
    OperationResult, OperationRun, PciId, Process, Request, Sample, Stage, Step, TorchBuild,
    TorchOperation, VramTest,
};

/// The layer of ROCm through which a trial reaches the GPU.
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
            Self::Hsa => "ROCm's runtime",
            Self::Hip => "HIP",
            Self::Torch => "PyTorch",
        })
    }
}

/// What a trial does on a GPU, once it has listed them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Workload {
    /// Verified products of square matrices of each size in turn, `repeat` times over.
    Matmul { sizes: Vec<u32>, repeat: u32 },
    /// These operations of PyTorch in turn, each against the CPU, until one fails.
    Operations { operations: Vec<TorchOperation> },
    /// Patterns over at most `size` bytes, held at once. It stops short rather than let the
    /// runtime's free figure fall below `keep_free`.
    VramTest { size: Bytes, keep_free: Bytes },
    /// Timed and verified copies of `size` bytes, with two such buffers on the device.
    Bandwidth { size: Bytes, with_pinned: bool },
    /// Verified products of one size, for this long, while the sensors of `adapter` are read.
    Soak { size: u32, seconds: u64, adapter: Option<usize> },
    /// One that a later release added. Its trials are not read.
    #[serde(other)]
    Unknown,
}

impl Workload {
    pub(crate) fn matmul(request: &Request) -> Self {
        Self::Matmul { sizes: request.sizes.clone(), repeat: request.repeat }
    }

    /// The check that its result comes under.
    pub(crate) fn check(&self) -> CheckId {
        match self {
            Self::Operations { .. } => CheckId::Torch,
            Self::VramTest { .. } => CheckId::VramTest,
            Self::Bandwidth { .. } => CheckId::Bandwidth,
            Self::Matmul { .. } | Self::Soak { .. } | Self::Unknown => CheckId::MatmulLadder,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "SavedPlan", into = "SavedPlan")]
pub struct TrialPlan {
    pub consumer: ConsumerKind,
    pub route: Route,
    pub device: Option<usize>,
    pub workload: Option<Workload>,
    pub changes: BTreeSet<EnvChange>,
}

impl TrialPlan {
    /// Its workload, if that is one of those that run only after the matrix test has passed.
    pub fn deeper(&self) -> Option<&Workload> {
        self.workload.as_ref().filter(|workload| !matches!(workload, Workload::Matmul { .. }))
    }

    /// The same, with exactly these changes.
    pub(crate) fn with_changes(&self, changes: BTreeSet<EnvChange>) -> Self {
        Self { changes, ..self.clone() }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedPlan {
    consumer: ConsumerKind,
    route: Route,
    /// Which of the route's devices runs the workload. With none, they are only listed.
    device: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workload: Option<Workload>,
    /// Changes to the user's environment.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    changes: BTreeSet<EnvChange>,
    /// Those of the changes that release 0.1.0 has a name for.
    remedies: BTreeSet<Remedy>,
}

impl From<SavedPlan> for TrialPlan {
    fn from(saved: SavedPlan) -> Self {
        let SavedPlan { consumer, route, device, workload, mut changes, remedies } = saved;
        if changes.is_empty() {
            changes.extend(remedies.iter().map(EnvChange::from));
        }
        Self { consumer, route, device, workload, changes }
    }
}

impl From<TrialPlan> for SavedPlan {
    fn from(plan: TrialPlan) -> Self {
        let TrialPlan { consumer, route, device, workload, changes } = plan;
        let remedies = changes.iter().filter_map(Remedy::naming).collect();
        Self { consumer, route, device, workload, changes, remedies }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub plan: TrialPlan,
    pub observed: Observed,
    pub process: Process,
    /// Whether the worker was shown only the GPU that it tested. `devices` is still the whole list.
    pub isolated: bool,
    /// Whether Windows' count of GPU resets rose during a failed trial.
    pub gpu_was_reset: bool,
    /// Whether its process passed and went on to the next trial, which has how it ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub went_on: bool,
    /// The GPU's readings over a soak.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
}

impl Trial {
    /// The operation of PyTorch that gave a wrong answer, or that it never finished.
    pub(crate) fn failed_operation(&self) -> Option<TorchOperation> {
        let Some(Workload::Operations { operations }) = &self.plan.workload else { return None };
        let seen = &self.observed;
        let step = seen.refusal.as_ref().map_or(self.process.stage, |error| error.stage).step;
        let had_begun =
            !seen.devices.is_empty() && ![Step::ListDevices, Step::Prepare].contains(&step);
        let wrong = seen.operations.last().filter(|_| seen.deviation().is_some());
        let unfinished = operations.get(seen.operations.len()).filter(|_| had_begun);
        wrong.map(|run| run.operation).or(unfinished.copied())
    }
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
    /// Only where PyTorch's two ways of counting GPUs disagree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_counts: Option<DeviceCounts>,
    /// How far the free figure fell over a test allocation.
    pub allocation: Option<Allocation>,
    /// How many products were right, or how many operations it got past.
    #[serde(rename = "rungs_passed")]
    pub steps_passed: u32,
    pub sizes_verified: Vec<u32>,
    pub mismatch: Option<Mismatch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<OperationRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vram_test: Option<VramTest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<Bandwidth>,
    /// How long a soak had run when its last product ended, right or wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soaked_millis: Option<u64>,
    pub refusal: Option<Refusal>,
    /// Why the doctor, rather than the machine, could not go on.
    pub untestable: Option<String>,
    /// Whether all the work that was asked for is done, shutting down aside.
    pub finished: bool,
}

impl Observed {
    /// A fault that comes and goes would make any change look like a cure.
    pub(crate) fn is_only_sometimes_wrong(&self) -> bool {
        self.mismatch.as_ref().is_some_and(|mismatch| mismatch.intermittent)
            || self.deviation().is_some_and(|deviation| deviation.intermittent)
    }

    /// Whether any workload got a wrong result, or changed data.
    pub fn is_wrong(&self) -> bool {
        self.mismatch.is_some()
            || self.deviation().is_some()
            || self.vram_test.as_ref().is_some_and(|test| test.bad.is_some())
            || self.bandwidth.as_ref().is_some_and(|copies| copies.wrong_words > 0)
    }

    pub(crate) fn deviation(&self) -> Option<&Deviation> {
        match &self.operations.last()?.result {
            OperationResult::Wrong(deviation) => Some(deviation),
            _ => None,
        }
    }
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
pub struct DeviceCounts {
    pub amdsmi: u32,
    pub hip: u32,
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
