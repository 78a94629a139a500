//! The ioctls, each behind a safe function that owns every buffer that the kernel is pointed at.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::{from_mut, from_ref};

use nix::errno::Errno;
use nix::libc;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

mod memory;

pub(super) use self::memory::{Pages, Pin, Sharing};
use super::layout::*;
use super::{Dxg, Error, Opener, Result};

/// A request number, which encodes the size of the argument that goes with it.
struct Ioctl<T>(u32, std::marker::PhantomData<T>);

macro_rules! requests {
    ($($name:ident: $argument:ty = $c_name:literal, $number:literal;)*) => {
        $(const $name: Ioctl<$argument> = Ioctl(
            nix::request_code_readwrite!(0x47, $number, size_of::<$argument>()) as u32,
            std::marker::PhantomData,
        );)*
        #[cfg(test)]
        pub(super) const DECLARED_REQUESTS: &[(&str, u32)] = &[$(($c_name, $name.0)),*];
    };
}

requests! {
    CREATE_DEVICE: CreateDevice = "LX_DXCREATEDEVICE", 0x02;
    CREATE_ALLOCATION: CreateAllocation = "LX_DXCREATEALLOCATION", 0x06;
    CREATE_PAGING_QUEUE: CreatePagingQueue = "LX_DXCREATEPAGINGQUEUE", 0x07;
    RESERVE_ADDRESS: ReserveAddress = "LX_DXRESERVEGPUVIRTUALADDRESS", 0x08;
    QUERY_ADAPTER_INFO: QueryAdapterInfo = "LX_DXQUERYADAPTERINFO", 0x09;
    QUERY_VIDEO_MEMORY: QueryVideoMemoryInfo = "LX_DXQUERYVIDEOMEMORYINFO", 0x0a;
    MAKE_RESIDENT: MakeResident = "LX_DXMAKERESIDENT", 0x0b;
    MAP_ADDRESS: MapAddress = "LX_DXMAPGPUVIRTUALADDRESS", 0x0c;
    GET_DEVICE_STATE: GetDeviceState = "LX_DXGETDEVICESTATE", 0x0e;
    CREATE_SYNC_OBJECT: CreateSyncObject = "LX_DXCREATESYNCHRONIZATIONOBJECT", 0x10;
    DESTROY_ALLOCATION: DestroyAllocation = "LX_DXDESTROYALLOCATION2", 0x13;
    ENUM_ADAPTERS_2: EnumAdapters2 = "LX_DXENUMADAPTERS2", 0x14;
    CLOSE_ADAPTER: Handle = "LX_DXCLOSEADAPTER", 0x15;
    DESTROY_DEVICE: Handle = "LX_DXDESTROYDEVICE", 0x19;
    DESTROY_PAGING_QUEUE: Handle = "LX_DXDESTROYPAGINGQUEUE", 0x1c;
    DESTROY_SYNC_OBJECT: Handle = "LX_DXDESTROYSYNCHRONIZATIONOBJECT", 0x1d;
    EVICT: Evict = "LX_DXEVICT", 0x1e;
    FREE_ADDRESS: FreeAddress = "LX_DXFREEGPUVIRTUALADDRESS", 0x20;
    SIGNAL_FROM_CPU: SignalFromCpu = "LX_DXSIGNALSYNCHRONIZATIONOBJECTFROMCPU", 0x31;
    WAIT_FROM_CPU: WaitFromCpu = "LX_DXWAITFORSYNCHRONIZATIONOBJECTFROMCPU", 0x3a;
    ENUM_ADAPTERS_3: EnumAdapters3 = "LX_DXENUMADAPTERS3", 0x3e;
    QUERY_STATISTICS: QueryStatistics = "LX_DXQUERYSTATISTICS", 0x43;
    ENUM_PROCESSES: EnumProcesses = "LX_DXENUMPROCESSES", 0x48;
}

#[derive(Clone, Copy)]
pub(super) enum Object {
    Adapter,
    Device,
    PagingQueue,
    Fence,
}

/// The page in which the host keeps a monitored fence's value.
pub(super) struct FencePage(*const u64);

impl FencePage {
    fn at(address: Pointer) -> Option<Self> {
        let page = address as *const u64;
        (!page.is_null() && page.is_aligned()).then_some(Self(page))
    }

    /// Valid until the fence is closed, which its owner does only when it is dropped.
    pub fn value(&self) -> u64 {
        // SAFETY: the kernel mapped this page for the fence, and the owner outlives this call.
        unsafe { self.0.read_volatile() }
    }
}

impl Dxg {
    /// # Safety
    /// Every address in `argument` must be valid for what the request does with it.
    unsafe fn call<T: FromBytes>(&self, request: Ioctl<T>, mut argument: T) -> Result<T> {
        // SAFETY: the request number encodes the size of `T`, any bytes are a valid `T`, and the
        // caller answers for the addresses in it.
        let status =
            unsafe { libc::ioctl(self.0.as_raw_fd(), request.0.into(), &raw mut argument) };
        // Some calls pass the host's NTSTATUS on as it is, whether a success or a failure.
        match status {
            0.. => Ok(argument),
            -1 => Err(Errno::last().into()),
            _ => Err(Error::Failed(status)),
        }
    }

    pub(super) fn enum_adapters3(&self) -> Result<Vec<AdapterInfo>> {
        // Given too small an array, this call succeeds and fills in nothing.
        listing(|adapters, count| {
            let argument =
                EnumAdapters3 { filter: INCLUDE_COMPUTE_ONLY, count, adapters, _padding: 0 };
            // SAFETY: `listing` lends room for `count` entries.
            Ok(unsafe { self.call(ENUM_ADAPTERS_3, argument) }?.count)
        })
    }

    pub(super) fn enum_adapters2(&self) -> Result<Vec<AdapterInfo>> {
        listing(|adapters, count| {
            // SAFETY: `listing` lends room for `count` entries.
            Ok(unsafe {
                self.call(ENUM_ADAPTERS_2, EnumAdapters2 { count, adapters, _padding: 0 })
            }?
            .count)
        })
    }

    /// `data` goes out with the query's inputs, and comes back with its answer.
    pub(super) fn query<T: FromBytes + IntoBytes>(
        &self,
        adapter: Handle,
        query: Query<T>,
        mut data: T,
    ) -> Result<T> {
        let (address, size) = (from_mut(&mut data) as Pointer, size_of::<T>() as u32);
        let argument =
            QueryAdapterInfo { adapter, kind: query.0, data: address, size, _padding: 0 };
        // SAFETY: `data` is `size` bytes, and any bytes are a valid `T`.
        unsafe { self.call(QUERY_ADAPTER_INFO, argument) }?;
        Ok(data)
    }

    /// For an adapter that has gone away this succeeds, and the result stays all zeros.
    pub(super) fn statistics<T: FromBytes>(
        &self,
        luid: Luid,
        query: Query<T>,
        selector: u32,
        of: Option<Opener>,
    ) -> Result<T> {
        let process = of.map_or(0, |opener| opener.0.into());
        let argument =
            QueryStatistics { kind: query.0, luid, process, selector, ..FromZeros::new_zeroed() };
        // SAFETY: the argument holds no address.
        let answer = unsafe { self.call(QUERY_STATISTICS, argument) }?;
        T::read_from_prefix(&answer.result).map(|(result, _)| result).map_err(|_| Error::Empty)
    }

    pub(super) fn video_memory(
        &self,
        adapter: Handle,
        group: SegmentGroup,
    ) -> Result<QueryVideoMemoryInfo> {
        let argument =
            QueryVideoMemoryInfo { adapter, group: group as u32, ..FromZeros::new_zeroed() };
        // SAFETY: the argument holds no address.
        unsafe { self.call(QUERY_VIDEO_MEMORY, argument) }
    }

    pub(super) fn processes(&self, luid: Luid) -> Result<Vec<Opener>> {
        let mut pids = vec![0u32; 1024];
        let argument =
            EnumProcesses { luid, pids: pids.as_mut_ptr() as Pointer, count: pids.len() as u64 };
        // SAFETY: `pids` has room for `count` ids.
        let answer = unsafe { self.call(ENUM_PROCESSES, argument) }?;
        pids.truncate(answer.count as usize);
        Ok(pids.into_iter().filter(|pid| *pid != 0).map(Opener).collect())
    }

    /// When the host refuses, the call succeeds with the handle unwritten.
    pub(super) fn create_device(&self, adapter: Handle) -> Result<Handle> {
        let argument = CreateDevice { adapter, ..FromZeros::new_zeroed() };
        // SAFETY: the addresses in the argument are outputs, and null.
        let answer = unsafe { self.call(CREATE_DEVICE, argument) };
        Ok(created("device", answer, |answer| answer.device)?.device)
    }

    /// Whether Windows says that the device no longer works.
    pub(super) fn is_lost(&self, device: Handle) -> bool {
        let argument = GetDeviceState { device, kind: EXECUTION_STATE, ..FromZeros::new_zeroed() };
        // SAFETY: the argument holds no address.
        let answer = unsafe { self.call(GET_DEVICE_STATE, argument) };
        answer.is_ok_and(|state| state.execution >= DEVICE_RESET)
    }

    /// The queue, its fence, and that fence's page.
    pub(super) fn create_paging_queue(
        &self,
        device: Handle,
    ) -> Result<(Handle, Handle, Option<FencePage>)> {
        let argument = CreatePagingQueue { device, ..FromZeros::new_zeroed() };
        // SAFETY: the address in the argument is an output.
        let answer = unsafe { self.call(CREATE_PAGING_QUEUE, argument) };
        let made = created("paging queue", answer, |answer| answer.queue)?;
        Ok((made.queue, made.fence, FencePage::at(made.value_address)))
    }

    pub(super) fn create_fence(&self, device: Handle) -> Result<(Handle, Option<FencePage>)> {
        let argument = CreateSyncObject {
            device,
            kind: MONITORED_FENCE,
            engine_affinity: 1,
            ..FromZeros::new_zeroed()
        };
        // SAFETY: the addresses in the argument are outputs.
        let answer = unsafe { self.call(CREATE_SYNC_OBJECT, argument) };
        let fence = created("fence", answer, |answer| answer.handle)?;
        Ok((fence.handle, FencePage::at(fence.value_address)))
    }

    /// May return before the host has acted, so success does not prove that the fence moved.
    pub(super) fn signal(&self, device: Handle, fence: Handle, value: u64) -> Result<()> {
        let (objects, values) = (from_ref(&fence) as Pointer, from_ref(&value) as Pointer);
        // SAFETY: each address is that of one element, which the kernel only reads.
        unsafe {
            self.call(
                SIGNAL_FROM_CPU,
                SignalFromCpu { device, count: 1, objects, values, _flags: 0 },
            )
        }
        .map(drop)
    }

    /// Has `event` signalled once the fence reaches `value`. Without an eventfd, the call would
    /// block with no timeout.
    pub(super) fn notify_at(
        &self,
        device: Handle,
        fence: Handle,
        value: u64,
        event: BorrowedFd,
    ) -> Result<()> {
        let (objects, values) = (from_ref(&fence) as Pointer, from_ref(&value) as Pointer);
        let argument = WaitFromCpu {
            device,
            count: 1,
            objects,
            values,
            event: event.as_raw_fd() as u64,
            _flags: 0,
        };
        // SAFETY: each address is that of one element, which the kernel only reads.
        unsafe { self.call(WAIT_FROM_CPU, argument) }.map(drop)
    }

    /// A failure is ignored: closing the device file releases whatever is left.
    pub(super) fn close(&self, object: Object, handle: Handle) {
        let request = match object {
            Object::Adapter => CLOSE_ADAPTER,
            Object::Device => DESTROY_DEVICE,
            Object::PagingQueue => DESTROY_PAGING_QUEUE,
            Object::Fence => DESTROY_SYNC_OBJECT,
        };
        // SAFETY: the argument holds no address.
        let _ = unsafe { self.call(request, handle) };
    }
}

/// The host's refusal of a queue or a fence has no status. The kernel then finds no page to map, or
/// the reply too short, and neither errno is the reason.
fn created<T>(object: &'static str, answer: Result<T>, handle: fn(&T) -> Handle) -> Result<T> {
    match answer {
        Ok(answer) if handle(&answer) != 0 => Ok(answer),
        Ok(_) | Err(Error::Refused(Errno::ENOMEM | Errno::EOVERFLOW)) => {
            Err(Error::NotCreated(object))
        }
        Err(error) => Err(error),
    }
}

/// Lends `fill` the largest array that the kernel takes, and returns the entries that it counts.
fn listing(fill: impl FnOnce(Pointer, u32) -> Result<u32>) -> Result<Vec<AdapterInfo>> {
    let mut entries = [AdapterInfo::new_zeroed(); MAX_ADAPTERS];
    let count = fill(entries.as_mut_ptr() as Pointer, MAX_ADAPTERS as u32)?;
    entries.get(..count as usize).map(<[_]>::to_vec).ok_or(Error::Empty)
}
