//! What a running program did while the doctor sampled it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Fact, FilePath, HeldMemory, is_default};

/// It covers the program and the processes that it has started. Counts are for the time sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Activity {
    pub millis: u64,
    /// How often its threads were sampled.
    pub rounds: u32,
    /// Those that say most about it.
    pub threads: Vec<SampledThread>,
    /// Why it could not be seen where its threads are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_stacks: Option<NoStacks>,
    /// Whether its main process ended meanwhile.
    #[serde(skip_serializing_if = "is_default")]
    pub has_ended: bool,
    pub cpu_millis: u64,
    /// The page faults that had to wait for a disk.
    pub major_faults: u64,
    /// Through any file, pipe or terminal, so that `written` has its output in it.
    pub read: Fact<Bytes>,
    pub written: Fact<Bytes>,
    /// How much of it was in swap at the end.
    pub in_swap: Bytes,
    /// What Linux read back from swap, for all programs.
    pub swapped_in: Fact<Bytes>,
    /// A file on a Windows drive that it has open or mapped: the one that it read most of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_on_a_drive: Option<FilePath>,
    pub read_from_drives: Bytes,
    pub gpus: Vec<GpuActivity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoStacks {
    NeedsRoot,
    /// A debugger or the like is attached to it.
    AlreadyTraced,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SampledThread {
    pub pid: u32,
    pub id: u32,
    pub name: String,
    pub cpu_millis: u64,
    /// One for each kind of place that it was in, with the latest last.
    pub places: Vec<ThreadPlace>,
    /// The call into ROCm that it was in at the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
}

/// The latest of the samples that found a thread in one kind of place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ThreadPlace {
    pub samples: u32,
    pub state: ThreadState,
    /// Where in Linux it slept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wchan: Option<String>,
    /// The innermost first, with one for each library that the stack passes through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The innermost first: that one, the program's own, and one that imports or compiles.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub python: Vec<PythonLine>,
    /// Whether its process had nothing of ROCm's or a framework's, so that `calls` was not read.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks_gpu_libraries: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadState {
    /// On a core, or waiting for one.
    Running,
    #[default]
    Sleeping,
    /// Where no signal can wake it, as for a disk.
    Blocked,
    /// As by Ctrl-Z.
    Suspended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The name of the file that has the code.
    pub library: String,
    /// The outermost of its functions that the library exports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PythonLine {
    pub file: FilePath,
    pub line: u32,
    pub function: String,
}

/// Samples in a row in which the stack showed one and the same call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub millis: u64,
    pub samples: u32,
    /// The longest that was seen to end before it.
    pub longest_before_millis: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GpuActivity {
    /// The adapter's position in Windows' list.
    pub index: usize,
    /// The program's, at the end.
    pub memory: Fact<HeldMemory>,
    /// The program's time on the GPU's engines, and that of all programs.
    pub own_time: Fact<EngineTime>,
    pub all_time: Fact<EngineTime>,
    /// Since Windows started, and since the doctor first asked.
    pub resets: Fact<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub new_resets: u32,
    /// What Windows moved out of the card's memory, for all programs.
    pub evicted: Fact<Bytes>,
}

/// How a counter of the engines' time behaved. Its unit is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EngineTime {
    /// At any time since the doctor first read it.
    pub has_moved: bool,
    /// How long it had stood still at the end.
    pub still_millis: u64,
}

/// The most that a command held. The GPU's memory is sampled, so a short peak can be missed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeakMemory {
    /// Of all its processes, on all GPUs.
    pub gpu: Fact<HeldMemory>,
    /// Of the process that is the program.
    pub ram: Fact<Bytes>,
}
