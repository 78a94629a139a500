//! The guest's side: requests, handles and their lifetimes.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};

use libc::{EINVAL, ENOTTY, EOVERFLOW};
use rig_model::{Answering, FIRST_LUID, Fences, MODEL, violation};

use crate::fence::Fence;
use crate::{Memory, hang_if_unanswered, host, openers, paging};

pub type Outcome = Result<c_int, c_int>;
/// A positive NTSTATUS, which is a success.
pub const STATUS_PENDING: c_int = 0x103;
const STATUS_UNSUCCESSFUL: c_int = 0xc000_0001_u32 as c_int;

#[derive(Clone, Copy, Debug)]
pub enum Object {
    Adapter(usize),
    Device {
        adapter: u32,
    },
    /// Its fence has a handle too, which goes with the queue.
    PagingQueue {
        device: u32,
        fence: &'static Fence,
        fence_handle: u32,
    },
    /// An allocation or a resource.
    Memory {
        device: u32,
    },
    Fence {
        device: u32,
        fence: &'static Fence,
    },
}

static HANDLES: Mutex<BTreeMap<u32, Object>> = Mutex::new(BTreeMap::new());

pub fn misuse(what: &str) -> c_int {
    violation(what);
    EINVAL
}

pub fn open(object: Object) -> u32 {
    extern "C" fn report_leaks() {
        HANDLES
            .lock()
            .unwrap()
            .values()
            .for_each(|object| violation(&format!("leaked {object:?}")));
        (0..paging::leaks()).for_each(|_| violation("leaked a GPU address"));
    }
    static LEAK_CHECK: Once = Once::new();
    static NEXT: AtomicU64 = AtomicU64::new(0x4000_0000);
    // SAFETY: a preloaded library is never unloaded.
    LEAK_CHECK.call_once(|| assert_eq!(unsafe { libc::atexit(report_leaks) }, 0));
    let handle = NEXT.fetch_add(0x40, Ordering::Relaxed) as u32;
    HANDLES.lock().unwrap().insert(handle, object);
    handle
}

pub fn look_up<T>(
    argument: Memory,
    offset: usize,
    pick: impl Fn(Object) -> Option<T>,
) -> Result<T, c_int> {
    let object = HANDLES.lock().unwrap().get(&(argument.get(offset, 4) as u32)).copied();
    object.and_then(pick).ok_or_else(|| misuse("a handle is unknown, or of the wrong kind"))
}

pub fn adapter(argument: Memory, offset: usize) -> Result<usize, c_int> {
    look_up(
        argument,
        offset,
        |object| if let Object::Adapter(index) = object { Some(index) } else { None },
    )
}

pub fn device(argument: Memory) -> Result<u32, c_int> {
    look_up(argument, 0, |object| {
        matches!(object, Object::Device { .. }).then(|| argument.get(0, 4) as u32)
    })
}

pub fn forget(handle: u32) {
    HANDLES.lock().unwrap().remove(&handle);
}

/// The index of the adapter of a device that is open.
pub fn adapter_of(device: u32) -> usize {
    let handles = HANDLES.lock().unwrap();
    let Object::Device { adapter } = handles[&device] else { unreachable!() };
    let Object::Adapter(index) = handles[&adapter] else { unreachable!() };
    index
}

fn fences_of(device: u32) -> Fences {
    MODEL.adapters[adapter_of(device)].fences
}

fn adapter_of_luid(argument: Memory, offset: usize) -> Option<usize> {
    let index = argument.get(offset, 8).checked_sub(FIRST_LUID)? as usize;
    (index < MODEL.adapters.len()).then_some(index)
}

fn close(argument: Memory, is_right_kind: fn(Object) -> bool) -> Outcome {
    look_up(argument, 0, |object| is_right_kind(object).then_some(()))?;
    let handle = argument.get(0, 4) as u32;
    let mut handles = HANDLES.lock().unwrap();
    if let Some(Object::PagingQueue { fence_handle, .. }) = handles.remove(&handle) {
        handles.remove(&fence_handle);
    }
    let is_orphan = |object: &Object| match *object {
        Object::Device { adapter: parent }
        | Object::PagingQueue { device: parent, .. }
        | Object::Memory { device: parent }
        | Object::Fence { device: parent, .. } => parent == handle,
        Object::Adapter(_) => false,
    };
    if handles.values().any(is_orphan) {
        Err(misuse("an object was closed before its children"))
    } else {
        Ok(0)
    }
}

pub fn call(request: u32, argument: Memory) -> Outcome {
    match request {
        0xc018_473e | 0xc018_4748 if MODEL.dxg.old_kernel => Err(ENOTTY),
        0xc010_4714 => enumerate(argument, 0, 8, Err(EOVERFLOW)),
        0xc018_473e => enumerate(argument, 8, 16, Ok(0)),
        0xc018_4748 => processes(argument),
        0xc018_4709 => query(argument),
        0xc328_4743 => statistics(argument),
        0xc038_470a if argument.get(0, 8) != 0 => {
            Err(misuse("another process's budget was asked for"))
        }
        0xc038_470a => host::budget(adapter(argument, 8)?, argument),
        0xc040_4702 => {
            if MODEL.adapters[adapter(argument, 0)?].fences == Fences::DeviceStalls {
                rig_model::stall();
            }
            hang_if_unanswered("create-device");
            // A refusal by the host is a success with the handle unwritten.
            if MODEL.dxg.optional_queries != Answering::Blank {
                argument.put(12, 4, open(Object::Device { adapter: argument.get(0, 4) as u32 }));
            }
            Ok(0)
        }
        // A refusal leaves the kernel no page to map.
        0xc020_4707 if fences_of(device(argument)?) == Fences::QueueRefused => Err(libc::ENOMEM),
        0xc020_4707 => create_paging_queue(argument),
        0xc048_4706 => paging::create(argument),
        0xc048_4708 => paging::reserve(argument),
        0xc068_470c => paging::map(argument),
        0xc030_470b => paging::make_resident(argument),
        0xc038_470e => paging::device_state(argument),
        0xc020_471e => paging::evict(argument),
        0xc018_4720 => paging::free_address(argument),
        0xc018_4713 => paging::destroy(argument),
        0xc060_4710 => create_fence(argument),
        0xc020_4731 => signal(argument),
        0xc028_473a => wait(argument),
        0xc004_4715 => close(argument, |object| matches!(object, Object::Adapter(_))),
        0xc004_4719 => close(argument, |object| matches!(object, Object::Device { .. })),
        0xc004_471c => close(argument, |object| matches!(object, Object::PagingQueue { .. })),
        0xc004_471d => close(argument, |object| matches!(object, Object::Fence { .. })),
        _ => {
            violation(&format!("request {request:#x} is unknown, or has the wrong size"));
            Err(ENOTTY)
        }
    }
}

fn query(argument: Memory) -> Outcome {
    const ADAPTER_TYPE: u64 = 15;
    const PARAVIRTUALIZED: u64 = 1 << 7;
    let (kind, data) = (argument.get(4, 4), argument.follow(8, argument.get(16, 4) as usize));
    let status = host::query(adapter(argument, 0)?, kind, data)?;
    if kind == ADAPTER_TYPE {
        data.put(0, 4, data.get(0, 4) | PARAVIRTUALIZED);
    }
    Ok(status)
}

fn enumerate(
    argument: Memory,
    count_at: usize,
    array_at: usize,
    when_too_small: Outcome,
) -> Outcome {
    let (capacity, total) = (argument.get(count_at, 4) as usize, MODEL.adapters.len());
    argument.put(count_at, 4, total as u64);
    if argument.get(array_at, 8) == 0 || capacity == 0 {
        return Ok(0);
    }
    if capacity < total {
        return when_too_small;
    }
    let array = argument.follow(array_at, capacity * 20);
    for index in 0..total {
        array.put(index * 20, 4, open(Object::Adapter(index)));
        array.put(index * 20 + 4, 8, FIRST_LUID + index as u64);
    }
    Ok(0)
}

fn statistics(argument: Memory) -> Outcome {
    let asked_for = Some(argument.get(16, 8)).filter(|id| *id != 0 && !MODEL.dxg.old_kernel);
    let process = asked_for.map(|id| openers::process_of(id as u32).ok_or(EINVAL)).transpose()?;
    // For a LUID that it does not know, the kernel succeeds and does nothing.
    let Some(index) = adapter_of_luid(argument, 4) else { return Ok(0) };
    host::statistics(index, process.unwrap_or(std::process::id()), argument)
}

fn processes(argument: Memory) -> Outcome {
    adapter_of_luid(argument, 0).ok_or(EINVAL)?;
    let pids = Vec::from_iter(openers::all().into_values());
    let buffer = argument.follow(8, argument.get(16, 8) as usize * 4);
    pids.iter().enumerate().for_each(|(index, pid)| buffer.put(index * 4, 4, *pid));
    argument.put(16, 8, pids.len() as u64);
    Ok(0)
}

fn create_paging_queue(argument: Memory) -> Outcome {
    let device = device(argument)?;
    let fence = Fence::new(0, Fences::Work);
    let fence_handle = open(Object::Fence { device, fence });
    argument.put(8, 4, open(Object::PagingQueue { device, fence, fence_handle }));
    argument.put(12, 4, fence_handle);
    argument.put(16, 8, fence.value.as_ptr() as u64);
    Ok(0)
}

fn create_fence(argument: Memory) -> Outcome {
    let device = device(argument)?;
    if [argument.get(8, 4), argument.get(12, 4), argument.get(40, 4)] != [5, 0, 1] {
        return Err(misuse(
            "only a monitored fence with no flags and engine affinity 1 is modelled",
        ));
    }
    // The reply to a refusal is shorter than the kernel expects.
    if fences_of(device) == Fences::Refused {
        return Err(EOVERFLOW);
    }
    let fence = Fence::new(argument.get(16, 8), fences_of(device));
    argument.put(24, 8, fence.value.as_ptr() as u64);
    argument.put(88, 4, open(Object::Fence { device, fence }));
    Ok(0)
}

/// The fence that a signal or a wait names, and the value that goes with it.
fn fence_and_target(argument: Memory) -> Result<(&'static Fence, u64), c_int> {
    let own_device = device(argument)?;
    if argument.get(4, 4) != 1 {
        return Err(misuse("only one object at a time is modelled"));
    }
    let fence = look_up(argument.follow(8, 4), 0, |object| match object {
        Object::Fence { device, fence } if device == own_device => Some(fence),
        _ => None,
    })?;
    Ok((fence, argument.follow(16, 8).get(0, 8)))
}

fn signal(argument: Memory) -> Outcome {
    let (fence, target) = fence_and_target(argument)?;
    hang_if_unanswered("signal");
    if MODEL.dxg.optional_queries == Answering::Refused {
        return Err(libc::EPERM);
    }
    if fence.behaviour == Fences::SignalFails {
        return Ok(STATUS_UNSUCCESSFUL);
    }
    fence.signal(target);
    Ok(0)
}

fn wait(argument: Memory) -> Outcome {
    let (fence, target) = fence_and_target(argument)?;
    let event = argument.get(24, 8) as c_int;
    if event == 0 {
        return Err(misuse("a wait with no eventfd can block for ever"));
    }
    let name = std::fs::read_link(format!("/proc/self/fd/{event}")).unwrap_or_default();
    if name.as_os_str() != "anon_inode:[eventfd]" {
        return Err(misuse("the event is not an eventfd"));
    }
    // SAFETY: the descriptor is open, and is only copied, as the kernel takes its own reference.
    let event = unsafe { BorrowedFd::borrow_raw(event) }.try_clone_to_owned().unwrap();
    fence.wait(target, event.into());
    Ok(STATUS_PENDING)
}
