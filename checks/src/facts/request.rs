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
    /// The ladder's matrix sizes, ascending.
    pub sizes: Vec<u32>,
    pub repeat: u32,
    pub require_vram: Option<Bytes>,
}

impl Request {
    pub fn wants(&self, check: CheckId) -> bool {
        (self.only.is_empty() || self.only.contains(&check)) && !self.skip.contains(&check)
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
