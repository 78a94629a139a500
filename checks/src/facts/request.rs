use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Adapter, Bytes, CheckId, PciId};

/// The options of `run` that bear on the verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub passive: bool,
    pub only: Vec<CheckId>,
    pub skip: Vec<CheckId>,
    pub gpu: Option<GpuChoice>,
    /// The sizes of the matrix test, ascending.
    pub sizes: Vec<u32>,
    pub repeat: u32,
    pub require_vram: Option<Bytes>,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub depth: Depth,
    /// How long to keep verified work going on each GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_seconds: Option<u64>,
    /// The ids of the findings that do not count towards the verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// The ids of the findings that count as failures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    /// How many GPUs must give correct results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_gpus: Option<u32>,
    /// Whether every GPU that AMD supports must be usable.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub strict: bool,
}

/// Which tests a run has beside the matrix test.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// None, as in release 0.1.0.
    #[default]
    #[serde(rename = "ladder")]
    Matmul,
    /// PyTorch's operations, and the tests that need no ROCm.
    Usual,
    /// The memory and bandwidth tests too, and the timing of a 3D convolution.
    Deep,
}

impl Request {
    pub fn wants(&self, check: CheckId) -> bool {
        let by_default = self.only.is_empty() && self.depth >= check.depth();
        (by_default || self.only.contains(&check)) && !self.skip.contains(&check)
    }

    pub fn wants_deep_tests(&self) -> bool {
        self.wants(CheckId::VramTest) || self.wants(CheckId::Bandwidth)
    }

    pub fn allows(&self, finding: &str) -> bool {
        self.allow.iter().any(|id| id == finding)
    }

    pub fn denies(&self, finding: &str) -> bool {
        self.deny.iter().any(|id| id == finding)
    }

    pub fn is_partial(&self) -> bool {
        self.passive || !self.only.is_empty() || !self.skip.is_empty()
    }
}

/// The value of `--gpu`: an index, a device id such as 0x7590, or part of a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GpuChoice(pub String);

impl GpuChoice {
    pub fn names(&self, adapter: &Adapter) -> bool {
        self.matches(adapter.index, adapter.device_id(), &adapter.label())
    }

    pub fn matches(&self, index: usize, device_id: Option<PciId>, name: &str) -> bool {
        let choice = self.0.to_lowercase();
        if let Some(hex) = choice.strip_prefix("0x") {
            return device_id.is_some_and(|id| u16::from_str_radix(hex, 16) == Ok(id.0));
        }
        match choice.parse::<usize>() {
            // A longer number, such as 7900, is part of a name.
            Ok(number) if choice.len() <= 2 => number == index,
            _ => name.to_lowercase().contains(&choice),
        }
    }
}
