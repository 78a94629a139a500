//! Standard allocations over a program's own pages, their GPU addresses and their residency.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use libc::{EINVAL, ENOMEM, EOVERFLOW};
use rig_model::paging::{Call, Paging, PagingFence};
use rig_model::{MIB, MODEL, Mishap, PAGING, record, violation};

use crate::Memory;
use crate::fence::Fence;
use crate::kernel::{
    Object, Outcome, STATUS_PENDING, adapter, adapter_of, device, forget, look_up, misuse, open,
};

const RESOURCE: u64 = 1;
const SHARED: u64 = 1 << 1;
const PROTECTED: u64 = 1 << 3;
const EXISTING_MEMORY: u64 = 1 << 5;
const NT_SHARING: u64 = 1 << 6;
const STANDARD: u64 = 1 << 16;
const EXISTING_SECTION: u64 = 1 << 17;
const PAGE: u64 = 4096;
const GRAIN: u64 = 64 << 10;
/// The kernel returns this as it is, with no errno.
const STATUS_INVALID_PARAMETER: c_int = 0xc000_000d_u32 as c_int;

#[derive(Clone, Copy)]
struct Allocation {
    device: u32,
    /// 0 for none.
    resource: u32,
    memory: u64,
    size: u64,
    gpu_address: Option<u64>,
    is_resident: bool,
    /// The paging that it waits for.
    pending: Option<(&'static Fence, u64)>,
}

struct State {
    allocations: BTreeMap<u32, Allocation>,
    /// The size at each GPU address.
    reservations: BTreeMap<u64, u64>,
    last_fence_value: u64,
}

static STATE: Mutex<State> = Mutex::new(State {
    allocations: BTreeMap::new(),
    reservations: BTreeMap::new(),
    last_fence_value: 7000,
});

fn model(device: u32) -> &'static Paging {
    &MODEL.adapters[adapter_of(device)].paging
}

fn require(holds: bool, what: &str) -> Result<(), c_int> {
    if holds { Ok(()) } else { Err(misuse(what)) }
}

fn is_mapped(address: u64, size: u64) -> bool {
    // SAFETY: an asynchronous msync changes nothing. It fails if any page is not mapped.
    unsafe { libc::msync(address as *mut _, size as usize, libc::MS_ASYNC) == 0 }
}

pub fn leaks() -> usize {
    STATE.lock().unwrap().reservations.len()
}

pub fn create(argument: Memory) -> Outcome {
    let (device, flags) = (device(argument)?, argument.get(56, 4));
    require(flags & STANDARD != 0, "only a standard allocation needs no private data")?;
    require(argument.get(44, 4) == 1, "a standard allocation comes alone")?;
    let (standard, info) = (argument.follow(32, 24), argument.follow(48, 96));
    let (memory, size) = (info.get(8, 8), standard.get(8, 8));
    if memory == 0 || memory % PAGE != 0 || flags & EXISTING_MEMORY == 0 || standard.get(0, 4) != 1
    {
        violation("a standard allocation has a bad pointer, type or flag");
        return Ok(STATUS_INVALID_PARAMETER);
    }
    require(size != 0 && size % PAGE == 0 && size < 4 << 30, "an allocation has a bad size")?;
    require(argument.get(40, 4) == 0 && info.get(24, 4) == 0, "a private size is not 0")?;
    require(flags & (PROTECTED | EXISTING_SECTION) == 0, "a refused flag is set")?;
    let is_shared = flags & SHARED != 0;
    require(
        !is_shared || !flags & (RESOURCE | NT_SHARING) == 0,
        "sharing needs a resource and NT sharing",
    )?;
    // The host rounds the size up, and the kernel pins what it answers.
    if !is_mapped(memory, (size + 1).next_multiple_of(GRAIN)) {
        violation("the pinned pages have no spare memory behind them");
        return Err(ENOMEM);
    }
    match model(device).refuses {
        Some(Call::Pin) => return Err(EOVERFLOW),
        Some(Call::SharedPin) if is_shared => return Ok(STATUS_INVALID_PARAMETER),
        Some(Call::LargePin) if size > MIB => return Err(ENOMEM),
        _ => {}
    }
    let resource = if flags & RESOURCE == 0 { 0 } else { open(Object::Memory { device }) };
    let handle = open(Object::Memory { device });
    let allocation = Allocation {
        device,
        resource,
        memory,
        size,
        gpu_address: None,
        is_resident: false,
        pending: None,
    };
    STATE.lock().unwrap().allocations.insert(handle, allocation);
    argument.put(4, 4, resource);
    info.put(0, 4, handle);
    record(PAGING, &format!("pin {size}"));
    Ok(0)
}

pub fn reserve(argument: Memory) -> Outcome {
    let (gpu, size) = (&MODEL.adapters[adapter(argument, 0)?], argument.get(32, 8));
    require(size != 0 && size % GRAIN == 0, "a reservation is not a multiple of 64 KiB")?;
    // The reply has no status, so a refusal is an address of 0.
    if gpu.paging.refuses != Some(Call::Reserve) {
        let reservations = &mut STATE.lock().unwrap().reservations;
        let address = reservations.last_key_value().map_or(1 << 40, |(start, size)| start + size);
        reservations.insert(address, size);
        argument.put(56, 8, address);
        record(PAGING, "reserve");
    }
    Ok(0)
}

fn queue(argument: Memory) -> Result<(u32, &'static Fence), c_int> {
    look_up(argument, 0, |object| match object {
        Object::PagingQueue { device, fence, .. } => Some((device, fence)),
        _ => None,
    })
}

impl State {
    fn allocation(&mut self, handle: u64, device: u32) -> Result<&mut Allocation, c_int> {
        let found =
            self.allocations.get_mut(&(handle as u32)).filter(|found| found.device == device);
        found.ok_or_else(|| misuse("an allocation is unknown, or another device's"))
    }

    /// The one allocation that a list names, with its count at offset 4 and its address at 8.
    fn listed(&mut self, argument: Memory, device: u32) -> Result<&mut Allocation, c_int> {
        require(argument.get(4, 4) == 1, "only one allocation at a time is modelled")?;
        self.allocation(argument.follow(8, 4).get(0, 4), device)
    }

    fn next_fence_value(&mut self) -> u64 {
        self.last_fence_value += 1;
        self.last_fence_value
    }
}

/// Queues the work, and writes its fence value to `out`.
fn page(allocation: &mut Allocation, fence: &'static Fence, value: u64, out: Memory) -> Outcome {
    match model(allocation.device).fence {
        PagingFence::Unneeded => return Ok(0),
        PagingFence::Silent | PagingFence::Hung | PagingFence::Faulted => {}
        PagingFence::Lost => fence.signal(u64::MAX),
        PagingFence::Moves => {
            allocation.pending = Some((fence, value));
            fence.signal(value);
        }
    }
    out.put(0, 8, value);
    Ok(STATUS_PENDING)
}

pub fn map(argument: Memory) -> Outcome {
    let ((device, fence), mut state) = (queue(argument)?, STATE.lock().unwrap());
    let (address, size) = (argument.get(8, 8), argument.get(48, 8) * PAGE);
    require(
        state.reservations.get(&address) == Some(&size),
        "a mapping does not match a reservation",
    )?;
    let value = state.next_fence_value();
    let allocation = state.allocation(argument.get(32, 4), device)?;
    require(
        argument.get(40, 8) == 0 && size == allocation.size,
        "a mapping does not match its allocation",
    )?;
    require(argument.get(56, 8) == 1, "only a writable mapping is modelled")?;
    if model(device).refuses == Some(Call::Map) {
        return Err(EINVAL);
    }
    allocation.gpu_address = Some(address);
    argument.put(88, 8, address);
    record(PAGING, "map");
    page(allocation, fence, value, argument.part(96, 8))
}

pub fn make_resident(argument: Memory) -> Outcome {
    const MUST_SUCCEED: u64 = 2;
    let ((device, fence), mut state) = (queue(argument)?, STATE.lock().unwrap());
    require(argument.get(24, 4) & MUST_SUCCEED == 0, "MustSucceed can put the device in error")?;
    let value = state.next_fence_value();
    let allocation = state.listed(argument, device)?;
    if model(device).refuses == Some(Call::MakeResident) {
        return Err(ENOMEM);
    }
    allocation.is_resident = true;
    record(PAGING, "make-resident");
    page(allocation, fence, value, argument.part(32, 8))
}

pub fn device_state(argument: Memory) -> Outcome {
    require(argument.get(4, 4) == 1, "only the execution state is modelled")?;
    let state: u32 = match model(device(argument)?).fence {
        PagingFence::Lost => 2,
        PagingFence::Hung => 3,
        PagingFence::Faulted => 7,
        _ => 1,
    };
    argument.put(8, 4, state);
    Ok(0)
}

pub fn evict(argument: Memory) -> Outcome {
    let mut state = STATE.lock().unwrap();
    let allocation = state.listed(argument, device(argument)?)?;
    if allocation.is_resident
        && allocation.pending.is_some_and(|(fence, value)| !fence.has_reached(value))
    {
        record(PAGING, "unawaited");
    }
    allocation.is_resident = false;
    record(PAGING, "evict");
    Ok(0)
}

pub fn free_address(argument: Memory) -> Outcome {
    adapter(argument, 0)?;
    let (address, mut state) = (argument.get(8, 8), STATE.lock().unwrap());
    require(
        state.reservations.remove(&address) == Some(argument.get(16, 8)),
        "a freed address was not reserved",
    )?;
    for allocation in
        state.allocations.values_mut().filter(|allocation| allocation.gpu_address == Some(address))
    {
        require(!allocation.is_resident, "an address was freed before its allocation was evicted")?;
        allocation.gpu_address = None;
    }
    record(PAGING, "free");
    Ok(0)
}

pub fn destroy(argument: Memory) -> Outcome {
    let (device, resource, mut state) =
        (device(argument)?, argument.get(4, 4) as u32, STATE.lock().unwrap());
    require(
        argument.get(16, 4) == u64::from(resource == 0),
        "a destroy names a resource or one allocation",
    )?;
    let handle = match resource {
        0 => argument.follow(8, 4).get(0, 4) as u32,
        _ => state
            .allocations
            .iter()
            .find(|(_, allocation)| allocation.resource == resource)
            .map_or(0, |(handle, _)| *handle),
    };
    let allocation = *state.allocation(handle.into(), device)?;
    require(
        allocation.resource == resource,
        "an allocation with a resource was destroyed by handle",
    )?;
    // The handles go before the host is asked.
    state.allocations.remove(&handle);
    drop(state);
    [handle, resource].into_iter().for_each(forget);
    require(
        !allocation.is_resident,
        "a resident allocation was destroyed, which hangs Windows 10",
    )?;
    require(
        allocation.gpu_address.is_none(),
        "an allocation was destroyed before its address was freed",
    )?;
    require(is_mapped(allocation.memory, allocation.size), "pinned pages were unmapped")?;
    require(argument.get(20, 4) == 3, "only a synchronous destroy is modelled")?;
    record(PAGING, "destroy");
    match model(device).on_destroy {
        Mishap::Stalls => rig_model::stall(),
        Mishap::Wedges => rig_model::wedge(),
        _ => Ok(0),
    }
}
