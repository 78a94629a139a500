//! The doctor's own use of Windows' memory manager, with no ROCm.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Process, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PagingTest {
    /// The adapter's index.
    pub gpu: usize,
    pub observed: Paging,
    pub process: Process,
}

impl PagingTest {
    /// What Windows left undone, as a clause.
    pub(crate) fn stall(&self) -> Option<String> {
        let is_ours =
            [Step::Start, Step::OpenDevice, Step::ListAdapters].contains(&self.process.stage.step);
        match &self.observed.stop {
            Some(PagingStop { cause: PagingCause::SilentFence, size, .. }) => Some(format!(
                "Windows accepted {} of pinned memory, and never signalled that the GPU could reach it",
                size.unwrap_or_default()
            )),
            _ => (self.process.hung() && !is_ours)
                .then(|| format!("The test process {}", self.process.fate())),
        }
    }

    pub(crate) fn lost_its_device(&self) -> bool {
        self.observed.stop.as_ref().is_some_and(|stop| stop.cause == PagingCause::DeviceLost)
    }
}

/// What the worker had seen by the time that it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paging {
    /// Each of these was pinned, mapped, made resident, evicted and released.
    pub sizes_passed: Vec<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<PagingStop>,
    /// Whether every size passed.
    pub finished: bool,
}

/// Why the test went no further.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PagingStop {
    pub step: Step,
    /// Absent before the first allocation.
    pub size: Option<Bytes>,
    pub cause: PagingCause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PagingCause {
    /// A call was refused, or its answer made no sense. This says nothing about the machine.
    Refused(String),
    /// Windows accepted the work, and the paging fence never reached its value.
    SilentFence,
    DeviceLost,
}
