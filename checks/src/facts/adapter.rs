//! What Windows answers through `/dev/dxg`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Fact, PciId, Process, Version, Wddm, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dxg {
    pub answers: DxgAnswers,
    pub process: Process,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DxgAnswers {
    /// The name of the errno, where the device would not open.
    pub open_error: Option<String>,
    pub adapters: Fact<Vec<Adapter>>,
    /// Sums up the fence tests of the chosen GPUs, without an integrated one that ROCm passes over.
    pub fence: Fact<Fence>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OpenFailure {
    /// dxgkrnl's way of saying that Windows attached no GPU to the VM.
    NoGpu,
    Forbidden,
    Other,
}

impl DxgAnswers {
    /// Whether every GPU that `fence` speaks for has had its test.
    pub(crate) fn has_tested_fences(&self) -> bool {
        !is_default(&self.fence)
    }

    pub(crate) fn open_failure(&self) -> Option<(OpenFailure, &str)> {
        let errno = self.open_error.as_deref()?;
        let failure = match errno {
            "EBADF" => OpenFailure::NoGpu,
            "EACCES" | "EPERM" => OpenFailure::Forbidden,
            _ => OpenFailure::Other,
        };
        Some((failure, errno))
    }
}

/// The result of signalling a fence through the host and waiting for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fence {
    Signalled,
    Silent,
}

/// What came of waiting for one GPU's fence to reach 1, and then signalling it through the host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FenceTest {
    Passed,
    /// The fence did not move, and the wait did not end.
    Silent,
    /// The fence moved, and the wait did not end.
    NeverWoken,
    /// The wait ended before the signal.
    WokenEarly,
    /// The fence held something other than what was signalled.
    WrongValue,
    /// The fence was all ones, which is how Windows marks a lost device.
    DeviceLost,
}

impl FenceTest {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Passed => "Windows responds",
            Self::Silent => "Windows accepted a fence signal, and never delivered it",
            Self::NeverWoken => "Windows signalled a fence, and never woke the program that waited",
            Self::WokenEarly => "Windows ended the wait for a fence before it was signalled",
            Self::WrongValue => "Windows left a fence with a value that nobody signalled",
            Self::DeviceLost => "Windows set a fence to all ones, its mark for a lost device",
        }
    }
}

impl Fence {
    /// That of the first GPU that did not pass, if there is one.
    pub fn summing_up<'a>(gpus: impl IntoIterator<Item = &'a Adapter>) -> Fact<Self> {
        let tests = gpus.into_iter().map(|gpu| &gpu.fence);
        let telling = tests.min_by_key(|test| test.known() == Some(&FenceTest::Passed));
        telling.cloned().unwrap_or(Fact::Absent).and_then(|test| match test {
            FenceTest::Passed => Fact::Known(Self::Signalled),
            FenceTest::Silent | FenceTest::NeverWoken => Fact::Known(Self::Silent),
            _ => Fact::unknown(test.describe()),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Adapter {
    /// Position in Windows' list; what `--gpu` takes.
    pub index: usize,
    pub ids: Fact<PciIds>,
    pub name: Fact<String>,
    pub kind: Fact<AdapterKind>,
    pub bus: Fact<u32>,
    pub driver: Fact<Version>,
    pub wddm: Fact<Wddm>,
    pub hws: Fact<Hws>,
    pub sizes: Fact<HeapSizes>,
    pub segments: Fact<Vec<Segment>>,
    /// Adapter-wide use of the local and non-local segment groups (WDDM 3.1).
    pub local_used: Fact<Bytes>,
    pub shared_used: Fact<Bytes>,
    /// What Windows would let one process take, less what it has.
    pub budget: Fact<Bytes>,
    pub resets: Fact<u32>,
    /// Other processes of this distribution that have the adapter open, the largest first.
    pub clients: Fact<Vec<Client>>,
    /// Only the chosen GPUs are tested.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fence: Fact<FenceTest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PciIds {
    pub vendor: PciId,
    pub device: PciId,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdapterKind {
    Software,
    Integrated,
    Discrete,
    /// Hardware, with neither hybrid bit set.
    Unmarked,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hws {
    Unsupported,
    Off,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeapSizes {
    pub dedicated: Bytes,
    pub shared: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Segment {
    pub limit: Bytes,
    pub resident: Bytes,
    pub aperture: bool,
    pub system_memory: bool,
    /// 1 is memory and 2 is system memory. 0 is an aperture, or no answer before WDDM 3.1.
    pub segment_type: u8,
}

impl Segment {
    pub fn is_local(&self) -> bool {
        !self.aperture && !self.system_memory && !self.is_typed_as_system_memory()
    }

    pub(crate) fn is_typed_as_system_memory(&self) -> bool {
        self.segment_type == 2
    }

    pub fn is_typed(&self) -> bool {
        self.segment_type != 0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Client {
    pub pid: u32,
    pub name: String,
    /// The name of the script or the module, if it is a Python.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Fact<HeldMemory>,
}

/// What Windows counts for one process on one GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldMemory {
    pub vram: Bytes,
    /// Ordinary memory that the GPU can reach.
    pub shared: Bytes,
    /// What it asked to have in VRAM, and Windows keeps in ordinary memory.
    pub paged_out: Bytes,
}

impl Client {
    /// What its user calls it.
    pub fn title(&self) -> &str {
        self.script.as_ref().unwrap_or(&self.name)
    }
}

impl HeldMemory {
    pub fn total(&self) -> Bytes {
        self.vram.plus(self.shared)
    }
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.kind == Fact::Known(AdapterKind::Software)
    }

    pub fn vendor(&self) -> Option<PciId> {
        self.ids.known().map(|ids| ids.vendor)
    }

    pub fn device_id(&self) -> Option<PciId> {
        self.ids.known().map(|ids| ids.device)
    }

    pub fn is_amd(&self) -> bool {
        self.vendor() == Some(PciId::AMD) && !self.is_software()
    }

    /// Whether segments carry types, where the host listed any.
    pub fn has_segment_types(&self) -> Option<bool> {
        self.segments.known().map(|segments| segments.iter().any(Segment::is_typed))
    }

    pub fn label(&self) -> String {
        match (self.name.known(), self.ids.known()) {
            (Some(name), _) => name.clone(),
            (None, Some(ids)) if self.is_amd() => format!("AMD GPU {}", ids.device),
            (None, Some(ids)) => format!("adapter {}:{}", ids.vendor, ids.device),
            (None, None) => format!("adapter {}", self.index),
        }
    }
}
