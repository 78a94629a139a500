//! The ladder: matrix products of rising size, each doing all that a framework does.

pub mod kernels;
mod matrices;

use std::ffi::c_void;

use anyhow::Result;
pub use matrices::MAX_SIZE;
use matrices::{POISON, Problem};
use rocdxg_doctor_checks::facts::{Mismatch, Observed, Step};
use serde::{Deserialize, Serialize};

use crate::worker::Channel;

/// How often a size that gave a wrong result is tried again, to tell whether it always does.
const RETRIES: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Climb {
    /// Which of the route's devices.
    pub device: usize,
    pub sizes: Vec<u32>,
    pub repeat: u32,
}

/// An error that is the doctor's limit, not the machine's fault.
#[derive(Debug)]
pub struct Untestable(pub String);

impl std::fmt::Display for Untestable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Device memory.
pub struct Buffer {
    pub address: *mut c_void,
    pub size: usize,
}

pub trait Gpu {
    fn allocate(&self, size: usize) -> Result<Buffer>;
    fn upload(&self, to: &Buffer, from: &[f32]) -> Result<()>;
    /// Starts `c = a * b` on three n-by-n matrices.
    fn dispatch(&self, matrices: &[Buffer; 3], n: u32) -> Result<()>;
    fn wait(&self) -> Result<()>;
    fn download(&self, to: &mut [f32], from: &Buffer) -> Result<()>;
    fn free(&self, buffer: Buffer) -> Result<()>;
}

/// Climbs until a rung fails, publishing each result, since the next rung may never return.
pub fn climb(gpu: &impl Gpu, plan: &Climb, channel: &Channel, seen: &mut Observed) -> Result<()> {
    let largest = plan.sizes.iter().max().map_or(0, |size| *size as usize);
    let mut host = vec![0.0; largest * largest];
    for &size in (0..plan.repeat).flat_map(|_| &plan.sizes) {
        channel.set_size(Some(size));
        let passed_before = seen.sizes_verified.contains(&size);
        if let Some(mismatch) = rung(gpu, size, &mut host, channel)? {
            seen.mismatch = Some(Mismatch { intermittent: passed_before, ..mismatch.clone() });
            channel.publish(seen);
            if !passed_before {
                let mut retries =
                    (0..RETRIES).map_while(|_| rung(gpu, size, &mut host, channel).ok());
                seen.mismatch = Some(Mismatch {
                    intermittent: retries.any(|wrong| wrong.is_none()),
                    ..mismatch
                });
            }
            break;
        }
        seen.rungs_passed += 1;
        seen.sizes_verified.extend((!passed_before).then_some(size));
        channel.publish(seen);
    }
    channel.set_size(None);
    Ok(())
}

fn rung(
    gpu: &impl Gpu,
    size: u32,
    host: &mut [f32],
    channel: &Channel,
) -> Result<Option<Mismatch>> {
    let host = &mut host[..(size as usize).pow(2)];
    channel.enter(Step::Allocate);
    let bytes = size_of_val(host);
    let matrices = [gpu.allocate(bytes)?, gpu.allocate(bytes)?, gpu.allocate(bytes)?];

    let problem = Problem::random(size);
    // The poison goes last, so it is also what a download that does nothing leaves on the host.
    let writers: [fn(&Problem, &mut [f32]); 3] =
        [Problem::write_a, Problem::write_b, |_, c| c.fill(POISON)];
    for (buffer, write) in matrices.iter().zip(writers) {
        channel.enter(Step::Generate);
        write(&problem, host);
        channel.enter(Step::Upload);
        gpu.upload(buffer, host)?;
    }
    channel.enter(Step::Dispatch);
    gpu.dispatch(&matrices, size)?;
    channel.enter(Step::Wait);
    gpu.wait()?;
    channel.enter(Step::Download);
    gpu.download(host, &matrices[2])?;
    channel.enter(Step::Verify);
    let mismatch = problem.verify(host);
    channel.enter(Step::Free);
    matrices.into_iter().try_for_each(|buffer| gpu.free(buffer))?;
    Ok(mismatch)
}
