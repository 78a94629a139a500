//! The kernels that the simulated GPU knows. It checks each dispatch, then does the work on the CPU.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use rig_model::{ARITHMETIC, Adapter, EVENTS, MIB, RELEASE, RESETS, record, stall};

use crate::memory::{is_blit_code, offset_on_card, reach, size_on_card};
use crate::{accounts, topology};

const SGEMM_KERNARG_SIZE: u32 = 28;
const HIP_7_COPY_KERNARG_SIZE: u32 = 48;
/// The same arguments, and then hidden ones.
const HIP_6_COPY_KERNARG_SIZE: u32 = 304;
/// One lane of PCIe 3. The card's memory is this machine's, which is faster even when it is busy.
const BUS_BYTES_PER_SECOND: f64 = 1e9;

/// The doctor's code objects, by target.
static CODE_OBJECTS: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let files = std::fs::read_dir("/rig/kernels").unwrap().map(|entry| entry.unwrap().path());
    files
        .map(|file| {
            (file.file_stem().unwrap().to_string_lossy().into(), std::fs::read(&file).unwrap())
        })
        .collect()
});

fn require(holds: bool, misuse: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(misuse.into()) }
}

pub fn dispatch(node: u32, packet: &[u64; 8]) -> Result<(), String> {
    let gpu = topology::gpu(node);
    require(
        topology::reaches_system_memory(node),
        "only the default GPU can reach the kernel's arguments",
    )?;
    let half = |word: u64, index: u32| u32::from((word >> (16 * index)) as u16);
    let group = [half(packet[0], 2), half(packet[0], 3), half(packet[1], 0)];
    let grid = [(packet[1] >> 32) as u32, packet[2] as u32, (packet[2] >> 32) as u32];
    let (descriptor, kernargs) = (packet[4], packet[5]);
    require((1..=3).contains(&half(packet[0], 1)), "a dispatch has no valid number of dimensions")?;
    require(
        group.iter().all(|size| (1..=1024).contains(size)),
        "a work-group size is out of range",
    )?;
    require(packet[3] >> 32 <= 64 << 10, "a dispatch asks for more LDS than there is")?;

    if is_blit_code(descriptor) {
        return blit(gpu, kernargs, grid[0]);
    }
    match reach::<u32>(descriptor, 16)?[2] {
        SGEMM_KERNARG_SIZE => {
            let [a, b, c, n] = reach::<u64>(kernargs, 4)?[..] else { unreachable!() };
            let n = n as u32;
            require(
                half(packet[0], 1) >= 2 && group == [16, 16, 1],
                "the product needs 16x16 work-groups",
            )?;
            require(
                grid == [n.next_multiple_of(16), n.next_multiple_of(16), 1],
                "the grid does not cover the matrix",
            )?;
            let count = u64::from(n).pow(2);
            let code_runs = runs_on(gpu, descriptor)?;
            let matrices = [reach(a, count)?, reach(b, count)?, reach(c, count)?];
            wait_in_the_queue(gpu, n);
            let started = Instant::now();
            accounts::keep_busy(node, || multiply(gpu, code_runs, matrices, n));
            record(ARITHMETIC, &started.elapsed().as_micros().to_string());
            Ok(())
        }
        HIP_7_COPY_KERNARG_SIZE | HIP_6_COPY_KERNARG_SIZE => {
            let [from, to, size] = reach::<u64>(kernargs, 3)?[..] else { unreachable!() };
            copy(gpu, from, to, size)
        }
        size => Err(format!("a kernel with {size} bytes of arguments is unknown")),
    }
}

/// ROCr's own fill and copy kernels.
fn blit(gpu: &Adapter, kernargs: u64, grid: u32) -> Result<(), String> {
    let (pointers, words) = (reach::<u64>(kernargs, 10)?, reach::<u32>(kernargs, 8)?);
    if words[7] == grid {
        reach::<u32>(pointers[0], (pointers[2] - pointers[0]) / 4)?.fill(words[6]);
        return Ok(());
    }
    let end = if pointers[0] % 4 == pointers[1] % 4 { pointers[8] } else { pointers[4] };
    copy(gpu, pointers[0], pointers[1], end - pointers[0])
}

fn copy(gpu: &Adapter, from: u64, to: u64, size: u64) -> Result<(), String> {
    static SLOW_PAGE: Once = Once::new();
    if gpu.sdma_hangs && std::env::var("HSA_ENABLE_SDMA").as_deref() != Ok("0") {
        stall();
    }
    let (started, target) = (Instant::now(), reach::<u8>(to, size)?);
    target.copy_from_slice(reach(from, size)?);
    // The matrix test's matrices are spared the wait for the bus. The buffer's size tells them apart,
    // and not the copy's, since HIP uploads a large buffer in small pieces.
    let waits_for_the_bus = [from, to].into_iter().any(|at| size_on_card(at) > Some(16 * MIB));
    let (from, to) = (offset_on_card(from), offset_on_card(to));
    let written_at = |mib: Option<u64>| (mib? * MIB).checked_sub(to?).filter(|at| *at < size);
    if let Some(at) = written_at(gpu.stuck_bit_at_mib) {
        target[at as usize] &= !0x08;
    }
    if written_at(gpu.slow_page_at_mib).is_some() {
        SLOW_PAGE.call_once(|| {
            record(EVENTS, "slow page");
            std::thread::sleep(Duration::from_millis(2500));
        });
    }
    let crossings = match (from, to) {
        (Some(_), Some(_)) if gpu.memory_is_paged_out => 2,
        (Some(_), Some(_)) => return Ok(()),
        _ => 1,
    };
    if waits_for_the_bus {
        let on_the_bus = Duration::from_secs_f64((size * crossings) as f64 / BUS_BYTES_PER_SECOND);
        std::thread::sleep(on_the_bus.saturating_sub(started.elapsed()));
    }
    Ok(())
}

/// Whether the loaded code, which must be one of the doctor's, is for this GPU's generation.
fn runs_on(gpu: &Adapter, descriptor: u64) -> Result<bool, String> {
    let entry = descriptor.wrapping_add(reach::<u64>(descriptor, 3)?[2]);
    let code = &*reach::<u8>(entry, 192)?;
    let mut sources = CODE_OBJECTS
        .iter()
        .filter(|(_, file)| file.windows(code.len()).any(|window| window == code))
        .peekable();
    require(sources.peek().is_some(), "the kernel is none of the doctor's code objects")?;
    Ok(sources.any(|(target, _)| target.starts_with(&format!("gfx{}", gpu.gfx[0]))))
}

fn wait_for_the_release() {
    while !std::path::Path::new(RELEASE).exists() {
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn wait_in_the_queue(gpu: &Adapter, size: u32) {
    record(EVENTS, &format!("multiply {size} on {:#x}", gpu.device));
    let so_far = || std::fs::read_to_string(EVENTS).unwrap().matches("multiply").count();
    let stalls_now = gpu.stalls_at_product.is_some_and(|number| number == so_far());
    if stalls_now || gpu.hangs_above.is_some_and(|limit| size > limit) {
        if gpu.resets_on_hang {
            record(RESETS, "reset");
        }
        stall();
    }
    if gpu.holds_back_size == Some(size) {
        wait_for_the_release();
    }
}

fn multiply(gpu: &Adapter, code_runs: bool, [a, b, c]: [&mut [f32]; 3], size: u32) {
    static PRODUCTS: AtomicU32 = AtomicU32::new(0);
    if gpu.labours_at_size == Some(size) {
        wait_for_the_release();
    }
    if !code_runs {
        return;
    }
    c.fill(0.0);
    if gpu.zeros_above.is_some_and(|limit| size > limit) {
        return;
    }
    let n = size as usize;
    for (a_row, c_row) in a.chunks_exact(n).zip(c.chunks_exact_mut(n)) {
        for (factor, b_row) in a_row.iter().zip(b.chunks_exact(n)) {
            c_row.iter_mut().zip(b_row).for_each(|(sum, element)| *sum += factor * element);
        }
    }
    let product = PRODUCTS.fetch_add(1, Ordering::Relaxed) + 1;
    if gpu.spoils_every.is_some_and(|period| product.is_multiple_of(period)) {
        c[n * n / 2] += 1.0;
    }
}
