//! Allocations and pinned pages. The simulated GPU can reach these, and nothing else.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rig_model::{MIB, MODEL, violation};

use crate::{INVALID_PARAMETER, NO_MEMORY, SUCCESS, Status, accounts, put, suffer, topology};

const NON_PAGED: u32 = 1;
const SCRATCH: u32 = 1 << 9;
const EXECUTABLE: u32 = 1 << 12;
/// ROCr sets this on the memory of its own copy and fill kernels.
const BLIT_CODE: u32 = 1 << 23;

#[derive(Clone, Copy)]
struct Range {
    size: u64,
    node: u32,
    flags: u32,
    /// How many times it is pinned; 0 for an allocation of ours.
    pins: u32,
    /// Where on the card it starts. Each allocation goes above those that there are.
    offset: u64,
}

impl Range {
    fn is_vram(&self) -> bool {
        self.pins == 0 && self.node != 0 && self.flags & (NON_PAGED | SCRATCH) == NON_PAGED
    }
}

static RANGES: Mutex<BTreeMap<u64, Range>> = Mutex::new(BTreeMap::new());
static PINS: AtomicU32 = AtomicU32::new(0);

fn containing(address: u64) -> Option<(u64, Range)> {
    let ranges = RANGES.lock().unwrap();
    ranges
        .range(..=address)
        .rev()
        .find(|(start, range)| address < **start + range.size)
        .map(|(start, range)| (*start, *range))
}

pub fn vram_in_use(node: u32) -> u64 {
    RANGES
        .lock()
        .unwrap()
        .values()
        .filter(|range| range.is_vram() && range.node == node)
        .map(|range| range.size)
        .sum()
}

/// Where on the card `address` is, if it is device memory.
pub fn offset_on_card(address: u64) -> Option<u64> {
    containing(address)
        .filter(|(_, range)| range.is_vram())
        .map(|(start, range)| range.offset + address - start)
}

/// The size of the allocation that `address` is in, if it is device memory.
pub fn size_on_card(address: u64) -> Option<u64> {
    containing(address).filter(|(_, range)| range.is_vram()).map(|(_, range)| range.size)
}

pub fn is_blit_code(address: u64) -> bool {
    containing(address).is_some_and(|(_, range)| range.flags & BLIT_CODE != 0)
}

/// The memory at `address`, if the GPU may touch all `count` elements of it.
pub fn reach<'a, T>(address: u64, count: u64) -> Result<&'a mut [T], String> {
    let end = address.saturating_add(count * size_of::<T>() as u64);
    match containing(address) {
        Some((start, range)) if end <= start + range.size && (address as *const T).is_aligned() => {
            // SAFETY: the range is mapped and aligned, and only plain numbers are kept in it.
            Ok(unsafe { std::slice::from_raw_parts_mut(address as *mut T, count as usize) })
        }
        _ => Err(format!(
            "the GPU was sent to {address:#x}..{end:#x}, which is neither allocated nor pinned"
        )),
    }
}

/// System memory is mapped for the first GPU.
fn account_for(range: Range, change: i64) {
    if range.flags & SCRATCH == 0 {
        accounts::update(range.node.max(1), |usage| {
            let held = if range.is_vram() { &mut usage.vram } else { &mut usage.shared };
            *held = held.saturating_add_signed(change);
        });
    }
}

fn has_run_out_of_pins() -> bool {
    MODEL.bridge.most_pins.is_some_and(|most| PINS.load(Ordering::Relaxed) > most)
}

static HAS_RUN_OUT_OF_ADDRESSES: AtomicBool = AtomicBool::new(false);

/// After an error, a program may leave its memory for the runtime to release.
pub fn report_leaks() {
    if has_run_out_of_pins() || HAS_RUN_OUT_OF_ADDRESSES.load(Ordering::Relaxed) {
        return;
    }
    for range in RANGES.lock().unwrap().values() {
        if range.pins > 0 || (range.is_vram() && range.flags & EXECUTABLE == 0) {
            violation(&format!("{} bytes are still allocated or pinned at shutdown", range.size));
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtAllocMemory(node: u32, size: u64, flags: u32, address: &mut u64) -> Status {
    let range = Range { size, node, flags, pins: 0, offset: vram_in_use(node) };
    if range.is_vram() && size > topology::free_bytes(node) {
        return NO_MEMORY;
    }
    let alignment = if size >= 2 * MIB { 2 * MIB } else { 4096 };
    let access = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
    );
    // SAFETY: it maps fresh memory. The slack before the aligned start is never touched or reused.
    let start = unsafe {
        libc::mmap(std::ptr::null_mut(), (size + alignment) as usize, access.0, access.1, -1, 0)
    };
    if start == libc::MAP_FAILED {
        HAS_RUN_OUT_OF_ADDRESSES.store(true, Ordering::Relaxed);
        return NO_MEMORY;
    }
    *address = (start as u64).next_multiple_of(alignment);
    RANGES.lock().unwrap().insert(*address, range);
    account_for(range, size as i64);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtFreeMemory(address: u64, _size: u64) -> Status {
    let Some(range) = RANGES.lock().unwrap().remove(&address) else {
        violation("memory was freed that is not allocated");
        return INVALID_PARAMETER;
    };
    account_for(range, -(range.size as i64));
    // SAFETY: we mapped this range, and it is no longer listed.
    unsafe { libc::munmap(address as *mut _, range.size as usize) };
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtRegisterMemoryWithFlags(address: u64, size: u64, flags: u32) -> Status {
    PINS.fetch_add(1, Ordering::Relaxed);
    if has_run_out_of_pins() {
        return NO_MEMORY;
    }
    let mut ranges = RANGES.lock().unwrap();
    let range = ranges.entry(address).or_insert(Range { size, node: 0, flags, pins: 0, offset: 0 });
    (range.size, range.pins) = (range.size.max(size), range.pins + 1);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtDeregisterMemory(address: u64) -> Status {
    let status = suffer(MODEL.bridge.on_unpin);
    let mut ranges = RANGES.lock().unwrap();
    match ranges.get(&address).map(|range| range.pins) {
        Some(1) => drop(ranges.remove(&address)),
        Some(2..) => drop(ranges.entry(address).and_modify(|range| range.pins -= 1)),
        _ => violation("memory was unpinned that is not pinned"),
    }
    status
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtMapMemoryToGPUNodes(
    address: u64,
    _size: u64,
    gpu_address: Option<&mut u64>,
) -> Status {
    gpu_address.into_iter().for_each(|gpu_address| *gpu_address = address);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtMapMemoryToGPU(
    address: u64,
    size: u64,
    gpu_address: Option<&mut u64>,
) -> Status {
    hsaKmtMapMemoryToGPUNodes(address, size, gpu_address)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtQueryPointerInfo(address: u64, out: *mut u8) -> Status {
    static MAPPED_NODE: u32 = 1;
    // SAFETY: the caller's structure is 68 bytes, packed to 4.
    unsafe {
        out.write_bytes(0, 68);
        let Some((start, range)) = containing(address) else { return crate::ERROR };
        put(out, 0, [if range.pins > 0 { 2 } else { 1 }, range.node, range.flags]);
        put(out, 12, [start, start, range.size]);
        put(out, 40, 1u32);
        put(out, 52, &raw const MAPPED_NODE);
    }
    SUCCESS
}
