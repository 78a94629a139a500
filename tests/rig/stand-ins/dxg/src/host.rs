//! Windows' side: the answers to queries.

use libc::{EINVAL, ENOENT, EPERM};
use rig_model::usage::{USAGE, Usage, now_in_micros};
use rig_model::{Adapter, Answering, Kind, MIB, MODEL, RESETS, violation};

use crate::kernel::Outcome;
use crate::{Memory, hang_if_unanswered, openers};

const DEVICE_IDS: u64 = 31;
/// Copy first, so that a caller has to look for the 3D engine.
const ENGINES: [u32; 2] = [6, 1];

/// The outcome of an optional query that this host does not answer.
fn unanswered(errno: i32) -> Option<Outcome> {
    hang_if_unanswered("optional-query");
    match MODEL.dxg.optional_queries {
        Answering::Answered => None,
        Answering::Refused => Some(Err(errno)),
        Answering::Blank => Some(Ok(0)),
    }
}

pub fn query(index: usize, kind: u64, data: Memory) -> Outcome {
    let gpu = &MODEL.adapters[index];
    let size = match kind {
        3 => 24,
        6 => 12,
        8 => 2080,
        13 | 15 | 70 => 4,
        18 => 8,
        25 => 78,
        DEVICE_IDS => 28,
        61 => 56,
        62 => 64,
        65 => 8192,
        _ => return Err(ENOENT),
    };
    if data.size != size {
        violation(&format!("query {kind} takes {size} bytes, not {}", data.size));
        return Err(EINVAL);
    }
    hang_if_unanswered("query");
    if let Some(outcome) = (kind != DEVICE_IDS).then(|| unanswered(EINVAL)).flatten() {
        return outcome;
    }
    if MODEL.dxg.blank_queries.contains(&kind) {
        return Ok(0);
    }
    match kind {
        3 => {
            data.put(0, 8, gpu.local_bytes());
            data.put(16, 8, gpu.shared_bytes);
        }
        6 => data.put(0, 4, 3 + index as u64),
        8 | 65 => gpu
            .name
            .encode_utf16()
            .chain([0])
            .enumerate()
            .for_each(|(at, unit)| data.put(2 * at, 2, unit)),
        13 => data.put(0, 4, gpu.wddm),
        15 => {
            let role = match gpu.kind {
                Kind::Discrete => 0u32,
                Kind::Apu => 1 << 5,
                Kind::Software => 1 << 2,
            };
            data.put(0, 4, 1 | role);
        }
        18 => data.put(
            0,
            8,
            gpu.driver.iter().fold(0, |packed, part| packed << 16 | u64::from(*part)),
        ),
        25 => data.put(4, 4, *ENGINES.get(data.get(0, 4) as usize).ok_or(EINVAL)?),
        DEVICE_IDS => {
            data.put(4, 4, gpu.vendor);
            data.put(8, 4, gpu.device);
        }
        61 => node_perf(gpu, data.get(0, 4), data),
        62 => adapter_perf(gpu, data),
        _ if gpu.without_hws => data.put(0, 4, 0u32),
        _ => data.put(0, 4, 1 | u32::from(gpu.hws) << 1),
    }
    Ok(0)
}

fn node_perf(gpu: &Adapter, node: u64, data: Memory) {
    if !gpu.without_sensors && ENGINES.get(node as usize) == Some(&1) {
        data.put(8, 8, 1_450_000_000u64);
        data.put(16, 8, 2_780_000_000u64);
    }
}

/// Power stays 0, as on real Radeons.
fn adapter_perf(gpu: &Adapter, data: Memory) {
    if !gpu.without_sensors {
        data.put(8, 8, 1_258_000_000u64);
        data.put(48, 4, if gpu.kind == Kind::Apu { 0u32 } else { 820 });
        data.put(56, 4, 475u32);
    }
}

struct Segment {
    limit: u64,
    resident: u64,
    aperture: bool,
    system_memory: bool,
}

/// The visible heap, the invisible one if there is one, two apertures, and system memory.
fn segments(gpu: &Adapter) -> Vec<Segment> {
    let [local_used, shared_used] = usage(gpu);
    let visible_used = local_used.min(if gpu.invisible_bytes > 0 { 64 * MIB } else { u64::MAX });
    let local =
        |limit, resident| Segment { limit, resident, aperture: false, system_memory: false };
    let shared = |resident, system_memory| Segment {
        limit: gpu.shared_bytes,
        resident,
        aperture: true,
        system_memory,
    };
    let mut all = vec![local(gpu.visible_bytes, visible_used)];
    all.extend(
        (gpu.invisible_bytes > 0).then(|| local(gpu.invisible_bytes, local_used - visible_used)),
    );
    all.extend([shared(0, false), shared(0, false), shared(shared_used, true)]);
    all
}

/// What is in use of the local and the shared memory. What does not fit the first is in the second.
fn usage(gpu: &Adapter) -> [u64; 2] {
    let used = gpu.used_mib * MIB + of_the_guest(gpu, |usage| usage.vram);
    let local = gpu.local_bytes().min(used);
    [local, used - local]
}

fn of_the_guest(gpu: &Adapter, figure: fn(Usage) -> u64) -> u64 {
    let index = MODEL.adapters.iter().position(|adapter| std::ptr::eq(adapter, gpu)).unwrap();
    let is_in_use = std::fs::metadata(USAGE).is_ok_and(|file| file.len() > 0);
    let pids = is_in_use.then(openers::processes).into_iter().flatten();
    pids.map(|pid| figure(Usage::of(pid, index))).sum()
}

/// The size and the use of the local and the non-local segment group.
fn groups(gpu: &Adapter) -> [[u64; 2]; 2] {
    let [local, shared] = usage(gpu);
    if gpu.unified_memory {
        [[gpu.local_bytes() + gpu.shared_bytes, local + shared], [0, 0]]
    } else {
        [[gpu.local_bytes(), local], [gpu.shared_bytes, shared]]
    }
}

pub fn statistics(index: usize, process: u32, argument: Memory) -> Outcome {
    if let Some(outcome) = unanswered(EPERM) {
        return outcome;
    }
    let gpu = &MODEL.adapters[index];
    let result = argument.part(24, 776);
    let (selector, upper_half) = (argument.get(800, 4), argument.get(802, 2));
    result.bytes().fill(0);
    match argument.get(0, 4) {
        6 | 9 if MODEL.dxg.process_queries == Answering::Refused => return Err(EINVAL),
        6 | 9 if MODEL.dxg.process_queries == Answering::Blank => {}
        6 if *ENGINES.get(selector as usize).ok_or(EINVAL)? == 1 => {
            result.put(0, 8, Usage::of(process, index).running_micros() * 10);
        }
        6 => {}
        9 => {
            let Usage { vram, shared, .. } = Usage::of(process, index);
            let demoted = if gpu.memory_is_paged_out { vram } else { 0 };
            let figures = [[gpu.budget_mib * MIB, vram, demoted], [gpu.shared_bytes, shared, 0]];
            let [budget, used, demoted] = *figures.get(selector as usize).ok_or(EINVAL)?;
            [(0, budget), (8, used), (16, used), (40, demoted)]
                .into_iter()
                .for_each(|(at, value)| result.put(at, 8, value));
        }
        0 => {
            let since_boot = std::fs::read_to_string(RESETS).unwrap_or_default().lines().count();
            result.put(0, 4, segments(gpu).len() as u64);
            result.put(4, 4, ENGINES.len() as u64);
            result.put(16, 4, gpu.resets + since_boot as u32);
        }
        3 => {
            let all = segments(gpu);
            let segment = all.get(selector as usize).ok_or(EINVAL)?;
            let kind = if segment.system_memory { 2 } else { u64::from(!segment.aperture) };
            result.put(0, 8, segment.limit);
            result.put(16, 8, segment.resident);
            result.put(40, 4, segment.aperture);
            let known_bits = [
                (gpu.wddm >= 2900, u64::from(segment.system_memory)),
                (gpu.has_segment_types(), kind << 2),
            ];
            result.put(
                104,
                8,
                known_bits
                    .iter()
                    .filter(|(is_defined, _)| *is_defined)
                    .map(|(_, bits)| bits)
                    .sum::<u64>(),
            );
        }
        kind @ (5 | 18) => {
            let node = if kind == 5 { selector } else { upper_half };
            let of_windows = now_in_micros() / 100 * gpu.load_percent;
            let ticks = 10 * (of_windows + of_the_guest(gpu, Usage::running_micros));
            let is_3d = *ENGINES.get(node as usize).ok_or(EINVAL)? == 1;
            result.put(0, 8, 1 + u64::from(is_3d) * ticks);
            node_perf(gpu, node, result.part(544, 56));
        }
        10 => adapter_perf(gpu, result),
        17 if gpu.has_segment_types() && argument.get(800, 2) == 0 => {
            let [size, used] = *groups(gpu).get(upper_half as usize).ok_or(EINVAL)?;
            result.put(0, 8, used);
            result.put(8, 8, size - used);
        }
        _ => return Err(EINVAL),
    }
    Ok(0)
}

/// The reply has no status, so a refusal shows only as a budget of 0.
pub fn budget(index: usize, argument: Memory) -> Outcome {
    let gpu = &MODEL.adapters[index];
    if unanswered(EINVAL).is_none() {
        let [_, [non_local, _]] = groups(gpu);
        let is_local = argument.get(12, 4) == 0;
        argument.put(16, 8, if is_local { gpu.budget_mib * MIB } else { non_local / 10 * 9 });
    }
    Ok(0)
}
