//! The matrix test: products of rising size, each doing all that a framework does.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use memmap2::{Advice, MmapMut};
use rocdxg_doctor_checks::evidence::pinning::matrix_bytes;
use rocdxg_doctor_checks::facts::{Mismatch, Observed, Step};
use zerocopy::{FromBytes, IntoBytes};

use super::gpu::{Gpu, Untestable};
use super::matrices::{MAX_SIZE, POISON, Problem};
use crate::channel::Channel;

/// How often a size that gave a wrong result is tried again, to tell whether it always does.
const RETRIES: usize = 2;
const HUGE_PAGE: usize = 2 << 20;

pub fn rising_sizes(
    gpu: &impl Gpu,
    sizes: &[u32],
    repeat: u32,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    run(gpu, (0..repeat).flat_map(|_| sizes).copied(), None, channel, seen)
}

pub fn soak(
    gpu: &impl Gpu,
    size: u32,
    seconds: u64,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    run(gpu, std::iter::repeat(size), Some(Duration::from_secs(seconds)), channel, seen)
}

/// Goes on until a product fails or `duration` is over, publishing each result, since the next may
/// never return.
fn run(
    gpu: &impl Gpu,
    sizes: impl Iterator<Item = u32>,
    duration: Option<Duration>,
    channel: &Channel,
    seen: &mut Observed,
) -> Result<()> {
    let started = Instant::now();
    let mut memory = host_memory()?;
    let start = memory.as_ptr().align_offset(HUGE_PAGE);
    let (host, _) =
        <[f32]>::mut_from_prefix(&mut memory[start..]).expect("a page is aligned for floats");
    for size in sizes.take_while(|_| !channel.is_asked_to_stop()) {
        channel.set_size(Some(size));
        let passed_before = seen.sizes_verified.contains(&size);
        let mismatch = product(gpu, size, host, channel)?;
        // One reading is both reported and compared, so a full run never shows less than was asked.
        let elapsed = started.elapsed();
        seen.soaked_millis = duration.map(|_| elapsed.as_millis() as u64);
        if let Some(mismatch) = mismatch {
            seen.mismatch = Some(Mismatch { intermittent: passed_before, ..mismatch.clone() });
            channel.publish(seen);
            if !passed_before {
                let mut retries =
                    (0..RETRIES).map_while(|_| product(gpu, size, host, channel).ok());
                seen.mismatch = Some(Mismatch {
                    intermittent: retries.any(|wrong| wrong.is_none()),
                    ..mismatch
                });
            }
            break;
        }
        seen.steps_passed += 1;
        seen.sizes_verified.extend((!passed_before).then_some(size));
        channel.publish(seen);
        if duration.is_some_and(|duration| elapsed >= duration) {
            break;
        }
    }
    channel.set_size(None);
    Ok(())
}

/// Room for the largest matrix. Faulting it in by small pages would take longer than all the rest
/// of the doctor's own work in a matrix test.
fn host_memory() -> Result<MmapMut> {
    let memory =
        MmapMut::map_anon(matrix_bytes(MAX_SIZE).0 as usize + HUGE_PAGE).map_err(|error| {
            anyhow!(Untestable(format!("the test process could not allocate memory: {error}")))
        })?;
    let _ = memory.advise(Advice::HugePage);
    Ok(memory)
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
        gpu.upload(buffer, host.as_bytes())?;
    }
    channel.enter(Step::Dispatch);
    gpu.dispatch(&matrices, size)?;
    channel.enter(Step::Wait);
    gpu.wait()?;
    channel.enter(Step::Download);
    gpu.download(host.as_mut_bytes(), &matrices[2])?;
    channel.enter(Step::Verify);
    let mismatch = problem.verify(host);
    channel.enter(Step::Free);
    matrices.into_iter().try_for_each(|buffer| gpu.free(buffer))?;
    Ok(mismatch)
}
