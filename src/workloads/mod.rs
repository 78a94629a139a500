//! The GPU work that a trial runs, on whichever route.

mod bandwidth;
mod gpu;
pub mod kernels;
mod matmul;
mod matrices;
mod pattern;
mod vram;

use anyhow::{Result, bail};
pub use gpu::{Buffer, Direction, Gpu, Pinned, Untestable};
pub use matrices::MAX_SIZE;
pub use pattern::Pattern;
use rocdxg_doctor_checks::facts::{Observed, Workload};
use serde::{Deserialize, Serialize};

use crate::channel::Channel;

/// A workload, and which of the route's devices is to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub device: usize,
    pub workload: Workload,
}

pub fn run(
    gpu: &impl Gpu,
    workload: &Workload,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    match workload {
        Workload::Matmul { sizes, repeat } => {
            matmul::rising_sizes(gpu, sizes, *repeat, channel, seen)
        }
        Workload::Soak { size, seconds, .. } => matmul::soak(gpu, *size, *seconds, channel, seen),
        Workload::VramTest { size, keep_free } => vram::run(gpu, *size, *keep_free, channel, seen),
        Workload::Bandwidth { size, with_pinned } => {
            bandwidth::run(gpu, *size, *with_pinned, channel, seen)
        }
        Workload::Operations { .. } | Workload::Unknown => {
            bail!(Untestable("this test cannot be run through this library".into()))
        }
    }
}
