//! What Windows answers through `/dev/dxg`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Fact, PciId, Process, Version, Wddm};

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
    /// Other processes of this distribution that have the adapter open.
    pub clients: Fact<Vec<Client>>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Client {
    pub pid: u32,
    pub name: String,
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
