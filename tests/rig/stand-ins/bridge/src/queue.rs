//! AQL queues, each with a thread for its packet processor.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, AtomicU16, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use rig_model::violation;

use crate::{NOT_SUPPORTED, SUCCESS, Status, engine};

const AQL_QUEUE: u32 = 21;
const PACKET_SIZE: u64 = 64;
const INVALID: u16 = 1;
const DISPATCH: u16 = 2;
const BARRIER_AND: u16 = 3;

/// HsaQueueResource.
#[repr(C)]
pub struct Resource {
    id: u64,
    doorbell: *mut u64,
    write_index: &'static AtomicU64,
    read_index: &'static AtomicU64,
}

/// The thread that drains a queue, and the channel whose closing stops it.
type Drain = (Sender<()>, JoinHandle<()>);

static QUEUES: Mutex<BTreeMap<u64, Drain>> = Mutex::new(BTreeMap::new());

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtCreateQueueExt(
    node: u32,
    kind: u32,
    _percentage: u32,
    _priority: i32,
    _sdma_engine: u32,
    ring: u64,
    ring_bytes: u64,
    _event: u64,
    resource: &mut Resource,
) -> Status {
    if kind != AQL_QUEUE {
        return NOT_SUPPORTED;
    }
    let (doorbell, rings) = channel();
    let (written, read) = (resource.write_index, resource.read_index);
    let processor =
        thread::spawn(move || process(node, ring..ring + ring_bytes, written, read, &rings));
    (resource.id, resource.doorbell) = (ring, Box::leak(Box::new(0)));
    QUEUES.lock().unwrap().insert(ring, (doorbell, processor));
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtQueueRingDoorbell(id: u64) -> Status {
    match QUEUES.lock().unwrap().get(&id) {
        Some((doorbell, _)) => drop(doorbell.send(())),
        None => violation("the doorbell of an unknown queue was rung"),
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsaKmtDestroyQueue(id: u64) -> Status {
    let (doorbell, processor) = QUEUES.lock().unwrap().remove(&id).expect("a queue of ours");
    drop(doorbell);
    processor.join().expect("the processor does not panic");
    SUCCESS
}

fn signal_value<'a>(handle: u64) -> &'a AtomicI64 {
    // SAFETY: a signal's handle is the address of an amd_signal_t, whose value is at offset 8.
    unsafe { AtomicI64::from_ptr((handle + 8) as *mut i64) }
}

fn process(
    node: u32,
    ring: std::ops::Range<u64>,
    written: &AtomicU64,
    read: &AtomicU64,
    rings: &Receiver<()>,
) {
    while rings.recv().is_ok() {
        while read.load(Ordering::Acquire) < written.load(Ordering::Acquire) {
            let address =
                ring.start + read.load(Ordering::Acquire) * PACKET_SIZE % (ring.end - ring.start);
            // SAFETY: the slot is within the ring, and is ours once its header is valid.
            let (header, packet) = unsafe {
                let header = AtomicU16::from_ptr(address as *mut u16);
                if header.load(Ordering::Acquire) & 0xff == INVALID {
                    break;
                }
                (header, (address as *const [u64; 8]).read())
            };
            match packet[0] as u16 & 0xff {
                DISPATCH => {
                    engine::dispatch(node, &packet).unwrap_or_else(|misuse| violation(&misuse))
                }
                BARRIER_AND => {
                    for dependency in packet[1..6].iter().filter(|handle| **handle != 0) {
                        while signal_value(*dependency).load(Ordering::Acquire) != 0 {
                            thread::yield_now();
                        }
                    }
                }
                // Vendor packets flush caches that we do not have.
                _ => {}
            }
            header.store(INVALID, Ordering::Release);
            read.fetch_add(1, Ordering::AcqRel);
            if packet[7] != 0 {
                signal_value(packet[7]).fetch_sub(1, Ordering::AcqRel);
            }
        }
    }
}
