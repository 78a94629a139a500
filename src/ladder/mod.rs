//! The ladder: matrix products of rising size, each doing all that a framework does.

pub mod kernels;
mod matrices;

use std::ffi::c_void;

use anyhow::{Result, bail};
pub use matrices::MAX_SIZE;
use matrices::{POISON, Problem};
use rocdxg_doctor_checks::facts::{Mismatch, Observed, Step, Workload};
use serde::{Deserialize, Serialize};

use crate::worker::Channel;

/// How often a size that gave a wrong result is tried again, to tell whether it always does.
const RETRIES: usize = 2;

/// A workload, and which of the route's devices is to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub device: usize,
    pub workload: Workload,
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

pub fn run(
    gpu: &impl Gpu,
    workload: &Workload,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    match workload {
        Workload::Matmul { sizes, repeat } => multiply(gpu, sizes, *repeat, channel, seen),
        Workload::Unknown => bail!(Untestable("this release does not know the workload".into())),
    }
}

/// Goes on until a product fails, publishing each result, since the next may never return.
fn multiply(
    gpu: &impl Gpu,
    sizes: &[u32],
    repeat: u32,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    let largest = sizes.iter().max().map_or(0, |size| *size as usize);
    let mut host = vec![0.0; largest * largest];
    for &size in (0..repeat).flat_map(|_| sizes) {
        channel.set_size(Some(size));
        let passed_before = seen.sizes_verified.contains(&size);
        if let Some(mismatch) = product(gpu, size, &mut host, channel)? {
            seen.mismatch = Some(Mismatch { intermittent: passed_before, ..mismatch.clone() });
            channel.publish(seen);
            if !passed_before {
                let mut retries =
                    (0..RETRIES).map_while(|_| product(gpu, size, &mut host, channel).ok());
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

fn product(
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
