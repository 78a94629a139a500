//! Which GPUs the bridge takes, and how it describes them. Node 0 is the CPU.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::LazyLock;

use rig_model::{Adapter, Kind, MIB, MODEL};

use crate::{ERROR, SUCCESS, Status, complain, global_symbol, memory, put};

const BUILT_IN: [u16; 16] = [
    0x7448, 0x7449, 0x744a, 0x744b, 0x744c, 0x745e, 0x7470, 0x747e, 0x1900, 0x150e, 0x1586, 0x1114,
    0x1902, 0x7590, 0x7550, 0x7551,
];
const HSA_STATUS_ERROR: u64 = 0x1000;

/// Each GPU with its position among Windows' adapters.
static GPUS: LazyLock<Vec<(usize, &Adapter)>> = LazyLock::new(|| {
    let extra = device_list();
    let extra =
        extra.filter(|_| MODEL.bridge.version >= [1, 2, 1]).unwrap_or_default().to_lowercase();
    let is_added =
        |id: u16| extra.lines().any(|line| line.trim().starts_with(&format!("{id:#06x},")));
    let is_taken =
        |gpu: &Adapter| MODEL.is_native || BUILT_IN.contains(&gpu.device) || is_added(gpu.device);
    MODEL
        .adapters
        .iter()
        .enumerate()
        .filter(|(_, gpu)| gpu.vendor == 0x1002 && is_taken(gpu))
        .collect()
});

/// It lies above the directory that the library was loaded from, with no link followed.
fn device_list() -> Option<String> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: where dladdr succeeds, it fills the structure, with a name that lives as we do.
    let own = unsafe {
        (libc::dladdr((&raw const GPUS).cast(), found.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(found.assume_init().dli_fname))?
    };
    let prefix = Path::new(own.to_str().ok()?).parent()?.parent()?;
    std::fs::read_to_string(prefix.join("share/rocdxg/dids.conf")).ok()
}

pub fn gpu(node: u32) -> &'static Adapter {
    GPUS[node as usize - 1].1
}

pub fn adapter_index(node: u32) -> usize {
    GPUS[node as usize - 1].0
}

/// librocdxg maps system memory for one GPU: the first that `ROCR_VISIBLE_DEVICES` names.
pub fn reaches_system_memory(node: u32) -> bool {
    let mask = std::env::var("ROCR_VISIBLE_DEVICES").unwrap_or_default();
    let first = mask.split(',').next().and_then(|index| index.parse::<u32>().ok());
    MODEL.is_native || node == 1 + first.unwrap_or(0)
}

/// `None` where the variable is not set, and an error where it is malformed.
pub fn overridden_target() -> Option<Result<[u32; 3], ()>> {
    let value = std::env::var("HSA_OVERRIDE_GFX_VERSION").ok()?;
    let parts: Result<Vec<u32>, _> = value.split('.').map(str::parse).collect();
    Some(parts.map_err(drop).and_then(|parts| parts.try_into().map_err(drop)))
}

pub fn pool_bytes(gpu: &Adapter) -> u64 {
    match gpu.kind {
        Kind::Apu if MODEL.bridge.version < [1, 1, 2] => MODEL.ram_kib << 10,
        Kind::Apu => gpu.local_bytes() + gpu.shared_bytes,
        _ => gpu.local_bytes(),
    }
}

pub fn free_bytes(node: u32) -> u64 {
    pool_bytes(gpu(node)).saturating_sub(gpu(node).used_mib * MIB + memory::vram_in_use(node))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtAcquireSystemProperties(properties: &mut [u32; 4]) -> Status {
    if GPUS.is_empty() {
        complain("topology_sysfs_get_system_props", "No WDDM adapters found.");
        return ERROR;
    }
    if overridden_target() == Some(Err(())) {
        complain("topology_sysfs_get_node_props", "HSA_OVERRIDE_GFX_VERSION value is invalid");
        return ERROR;
    }
    let profiler = global_symbol(c"rocprofiler_configure");
    if !profiler.is_null() && std::env::var("ROCPROFILER_REGISTER_ENABLED").as_deref() != Ok("0") {
        // SAFETY: that is the prototype of the profiler's stand-in.
        let attach =
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, extern "C" fn(usize)>(profiler) };
        attach(1 + GPUS.len());
    }
    *properties = [1 + GPUS.len() as u32, 0, 0, 0];
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtGetNodeProperties(node: u32, out: &mut [u8; 368]) -> Status {
    out.fill(0);
    let mut set =
        |offset: usize, bytes: &[u8]| out[offset..offset + bytes.len()].copy_from_slice(bytes);
    let engine =
        |[major, minor, stepping]: [u32; 3]| 600 | major << 10 | minor << 16 | stepping << 24;
    let (name, words) = if node == 0 {
        ("Simulated CPU", vec![(0, 2), (12, 1), (20, GPUS.len() as u32)])
    } else {
        let (position, gpu) = GPUS[node as usize - 1];
        set(92, &pool_bytes(gpu).to_le_bytes());
        set(333, &[8]);
        let words = vec![
            (4, 16),
            (12, 3),
            (16, 2),
            (20, 1),
            (28, 0x8000_0000 + node * 0x1000),
            (32, 0x2000),
            (40, 16),
            (44, 64),
            (52, if gpu.gfx[0] == 9 { 64 } else { 32 }),
            (56, 1),
            (60, 2),
            (64, 4),
            (68, 2),
            (72, 32),
            (76, engine(gpu.gfx)),
            (80, overridden_target().and_then(Result::ok).map_or(0, engine)),
            (84, u32::from(gpu.vendor) | u32::from(gpu.device) << 16),
            (88, (3 + position as u32) << 8),
            (100, 2400),
            (108, 127 + node),
            (348, 0x6_0000),
            (352, 0x4000),
            (356, 1),
            (360, 1000 + node),
            (364, 145),
        ];
        (gpu.name.as_str(), words)
    };
    words.into_iter().for_each(|(offset, word): (usize, u32)| set(offset, &word.to_le_bytes()));
    name.encode_utf16()
        .take(63)
        .enumerate()
        .for_each(|(at, unit)| set(112 + 2 * at, &unit.to_le_bytes()));
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtGetNodeMemoryProperties(
    node: u32,
    count: u32,
    out: *mut u8,
) -> Status {
    // Type, size and base: system memory, or else VRAM and the LDS and scratch apertures.
    let heaps: Vec<(u32, u64, u64)> = match node {
        0 => vec![(0, MODEL.ram_kib << 10, 0)],
        _ => vec![(2, pool_bytes(gpu(node)), 0), (4, 64 << 10, 1 << 48), (5, 4 << 30, 2 << 48)],
    };
    for (index, (kind, size, base)) in heaps.into_iter().take(count as usize).enumerate() {
        // SAFETY: the caller has room for `count` entries of 32 bytes.
        unsafe {
            let entry = out.add(32 * index);
            put(entry, 0, [kind, 0, 0, 0, 128, 1250, 0, 0]);
            put(entry, 4, size);
            put(entry, 24, base);
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtGetNodeCacheProperties(
    _node: u32,
    processor: u32,
    count: u32,
    out: *mut u8,
) -> Status {
    const DATA_CACHE_OF_A_CU: u32 = 0b1001;
    for level in 1..=count {
        // SAFETY: the caller has room for `count` entries of 1056 bytes.
        unsafe {
            let entry = out.add(1056 * (level as usize - 1));
            entry.write_bytes(0, 1056);
            put(entry, 0, [processor, level, 32 << (level * 3), 64, 1, 4, 0, DATA_CACHE_OF_A_CU]);
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaKmtGetNodeIoLinkProperties(
    node: u32,
    count: u32,
    out: *mut u8,
) -> Status {
    const PCIE: u32 = 2;
    for link in 0..count {
        let peer = if node == 0 { link + 1 } else { 0 };
        // SAFETY: the caller has room for `count` entries of 52 bytes.
        unsafe { put(out, 52 * link as usize, [PCIE, 0, 0, node, peer, 20, 0, 0, 0, 0, 0, 0, 0]) };
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtAvailableMemory(node: u32, free: &mut u64) -> Status {
    *free = if MODEL.bridge.version < [1, 2, 1] && !gpu(node).has_segment_types() {
        complain("GetSegmentId", "Failed to get segment id for type 1");
        HSA_STATUS_ERROR
    } else if MODEL.bridge.frozen_free_figure {
        pool_bytes(gpu(node)) - gpu(node).used_mib * MIB
    } else {
        free_bytes(node)
    };
    SUCCESS
}
