//! A copy through the GPU with Direct3D 12, which needs no ROCm.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Process, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct D3d12Test {
    /// The adapter's index.
    pub gpu: usize,
    /// Absent if the worker ended before it had one.
    pub result: Option<D3d12Result>,
    pub process: Process,
}

impl D3d12Test {
    /// How much is copied.
    pub const SIZE: Bytes = Bytes::mib(4);

    pub(crate) fn passed(&self) -> bool {
        self.result == Some(D3d12Result::Verified)
    }

    /// What the GPU did wrong with the copy, as the rest of a sentence about it. Trouble before
    /// that may be the distribution's.
    pub(crate) fn failure(&self) -> Option<String> {
        let is_copying = [Step::Upload, Step::Download].contains(&self.process.stage.step);
        match &self.result {
            Some(D3d12Result::NeverFinished) => Some("never finished".into()),
            None if self.process.hung() && is_copying => Some("never finished".into()),
            Some(D3d12Result::DeviceRemoved(reason)) => Some(format!("ended in {reason}")),
            Some(D3d12Result::WrongData { words, wrong_words }) => {
                Some(format!("corrupted {wrong_words} of {words} values"))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum D3d12Result {
    Verified,
    /// There was no library or no device, or a call was refused. It holds the reason, as a clause.
    Untested(String),
    /// The GPU was given the copy, and its fence never moved.
    NeverFinished,
    /// It holds the reason that Direct3D gives, such as `DXGI_ERROR_DEVICE_HUNG (0x887A0006)`.
    DeviceRemoved(String),
    WrongData {
        words: u64,
        wrong_words: u64,
    },
}
