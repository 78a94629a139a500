//! The structures on the ioctl wire, for x86-64. Each size and offset is asserted at compile time,
//! and a test compares them with the table that was compiled from Microsoft's headers.

use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub type Handle = u32;
/// Two halves, because it is aligned to 4.
pub type Luid = [u32; 2];
/// A user-space address.
pub type Pointer = u64;

pub const MAX_ADAPTERS: usize = 64;
pub const STATISTICS_RESULT_SIZE: usize = 776;

/// A C structure's name and size, and the name, offset and size of each field that we use.
#[cfg(test)]
type Declared = (&'static str, usize, &'static [(&'static str, usize, usize)]);

macro_rules! layouts {
    ($($name:ident = $c_name:literal, $size:literal {
        $($field:ident: $type:ty $(= $c_field:literal @ $offset:literal)?,)*
    })*) => {
        $(
            #[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }

            const _: () = {
                assert!(size_of::<$name>() == $size);
                $($(assert!(std::mem::offset_of!($name, $field) == $offset);)?)*
            };
        )*

        #[cfg(test)]
        const DECLARED: &[Declared] =
            &[$(($c_name, $size, &[$($(($c_field, $offset, size_of::<$type>()),)?)*])),*];
    };
}

layouts! {
    AdapterInfo = "D3DKMT_ADAPTERINFO", 20 {
        handle: Handle = "hAdapter" @ 0,
        luid: Luid = "AdapterLuid" @ 4,
        _rest: [u8; 8],
    }
    EnumAdapters2 = "D3DKMT_ENUMADAPTERS2", 16 {
        count: u32 = "NumAdapters" @ 0,
        _padding: u32,
        adapters: Pointer = "pAdapters" @ 8,
    }
    EnumAdapters3 = "D3DKMT_ENUMADAPTERS3", 24 {
        filter: u64 = "Filter" @ 0,
        count: u32 = "NumAdapters" @ 8,
        _padding: u32,
        adapters: Pointer = "pAdapters" @ 16,
    }
    QueryAdapterInfo = "D3DKMT_QUERYADAPTERINFO", 24 {
        adapter: Handle = "hAdapter" @ 0,
        kind: u32 = "Type" @ 4,
        data: Pointer = "pPrivateDriverData" @ 8,
        size: u32 = "PrivateDriverDataSize" @ 16,
        _padding: u32,
    }
    QueryStatistics = "D3DKMT_QUERYSTATISTICS", 808 {
        kind: u32 = "Type" @ 0,
        luid: Luid = "AdapterLuid" @ 4,
        _padding: u32,
        process: u64 = "hProcess" @ 16,
        result: [u8; STATISTICS_RESULT_SIZE] = "QueryResult" @ 24,
        selector: u32 = "QuerySegment" @ 800,
        _rest: u32,
    }
    QueryVideoMemoryInfo = "D3DKMT_QUERYVIDEOMEMORYINFO", 56 {
        _process: u64 = "hProcess" @ 0,
        adapter: Handle = "hAdapter" @ 8,
        group: u32 = "MemorySegmentGroup" @ 12,
        budget: u64 = "Budget" @ 16,
        usage: u64 = "CurrentUsage" @ 24,
        _rest: [u8; 24],
    }
    EnumProcesses = "d3dkmt_enumprocesses", 24 {
        luid: Luid = "adapter_luid" @ 0,
        pids: Pointer = "buffer" @ 8,
        count: u64 = "buffer_count" @ 16,
    }
    CreateDevice = "D3DKMT_CREATEDEVICE", 64 {
        adapter: Handle = "hAdapter" @ 0,
        _padding_and_flags: [u8; 8],
        device: Handle = "hDevice" @ 12,
        _rest: [u64; 6],
    }
    CreatePagingQueue = "D3DKMT_CREATEPAGINGQUEUE", 32 {
        device: Handle = "hDevice" @ 0,
        _priority: i32 = "Priority" @ 4,
        queue: Handle = "hPagingQueue" @ 8,
        fence: Handle = "hSyncObject" @ 12,
        value_address: Pointer = "FenceValueCPUVirtualAddress" @ 16,
        _rest: u64,
    }
    CreateSyncObject = "D3DKMT_CREATESYNCHRONIZATIONOBJECT2", 96 {
        device: Handle = "hDevice" @ 0,
        _padding: u32,
        kind: u32 = "Info.Type" @ 8,
        _flags: u32 = "Info.Flags" @ 12,
        _initial_value: u64 = "Info.MonitoredFence.InitialFenceValue" @ 16,
        value_address: Pointer = "Info.MonitoredFence.FenceValueCPUVirtualAddress" @ 24,
        _gpu_address: u64,
        engine_affinity: u32 = "Info.MonitoredFence.EngineAffinity" @ 40,
        _reserved: [u8; 44],
        handle: Handle = "hSyncObject" @ 88,
        _rest: u32,
    }
    SignalFromCpu = "D3DKMT_SIGNALSYNCHRONIZATIONOBJECTFROMCPU", 32 {
        device: Handle = "hDevice" @ 0,
        count: u32 = "ObjectCount" @ 4,
        objects: Pointer = "ObjectHandleArray" @ 8,
        values: Pointer = "FenceValueArray" @ 16,
        _flags: u64,
    }
    WaitFromCpu = "D3DKMT_WAITFORSYNCHRONIZATIONOBJECTFROMCPU", 40 {
        device: Handle = "hDevice" @ 0,
        count: u32 = "ObjectCount" @ 4,
        objects: Pointer = "ObjectHandleArray" @ 8,
        values: Pointer = "FenceValueArray" @ 16,
        event: u64 = "hAsyncEvent" @ 24,
        _flags: u64,
    }
    GetDeviceState = "D3DKMT_GETDEVICESTATE", 56 {
        device: Handle = "hDevice" @ 0,
        kind: u32 = "StateType" @ 4,
        execution: u32 = "ExecutionState" @ 8,
        _rest: [u32; 11],
    }

    CreateAllocation = "D3DKMT_CREATEALLOCATION", 72 {
        device: Handle = "hDevice" @ 0,
        resource: Handle = "hResource" @ 4,
        _sharing_and_runtime_data: [u64; 3],
        standard: Pointer = "pStandardAllocation" @ 32,
        _private_size: u32 = "PrivateDriverDataSize" @ 40,
        count: u32 = "NumAllocations" @ 44,
        allocations: Pointer = "pAllocationInfo2" @ 48,
        flags: u32 = "Flags" @ 56,
        _rest: [u32; 3],
    }
    StandardAllocation = "D3DKMT_CREATESTANDARDALLOCATION", 24 {
        kind: u32 = "Type" @ 0,
        _padding: u32,
        size: u64 = "ExistingHeapData.Size" @ 8,
        _flags: u64,
    }
    AllocationInfo = "D3DDDI_ALLOCATIONINFO2", 96 {
        allocation: Handle = "hAllocation" @ 0,
        _padding: u32,
        memory: Pointer = "pSystemMem" @ 8,
        _rest: [u64; 10],
    }
    DestroyAllocation = "D3DKMT_DESTROYALLOCATION2", 24 {
        device: Handle = "hDevice" @ 0,
        resource: Handle = "hResource" @ 4,
        allocations: Pointer = "phAllocationList" @ 8,
        count: u32 = "AllocationCount" @ 16,
        flags: u32 = "Flags" @ 20,
    }
    ReserveAddress = "D3DDDI_RESERVEGPUVIRTUALADDRESS", 72 {
        adapter: Handle = "hAdapter" @ 0,
        _padding_and_bounds: [u32; 7],
        size: u64 = "Size" @ 32,
        _type_and_protection: [u64; 2],
        address: u64 = "VirtualAddress" @ 56,
        _fence_value: u64,
    }
    MapAddress = "D3DDDI_MAPGPUVIRTUALADDRESS", 104 {
        queue: Handle = "hPagingQueue" @ 0,
        _padding: u32,
        base: u64 = "BaseAddress" @ 8,
        _bounds: [u64; 2],
        allocation: Handle = "hAllocation" @ 32,
        _padding_and_offset: [u32; 3],
        pages: u64 = "SizeInPages" @ 48,
        protection: u64 = "Protection" @ 56,
        _reserved: [u64; 3],
        _address: u64 = "VirtualAddress" @ 88,
        fence_value: u64 = "PagingFenceValue" @ 96,
    }
    FreeAddress = "D3DKMT_FREEGPUVIRTUALADDRESS", 24 {
        adapter: Handle = "hAdapter" @ 0,
        _padding: u32,
        address: u64 = "BaseAddress" @ 8,
        size: u64 = "Size" @ 16,
    }
    MakeResident = "D3DDDI_MAKERESIDENT", 48 {
        queue: Handle = "hPagingQueue" @ 0,
        count: u32 = "NumAllocations" @ 4,
        allocations: Pointer = "AllocationList" @ 8,
        _priorities: Pointer = "PriorityList" @ 16,
        flags: u32 = "Flags" @ 24,
        _padding: u32,
        fence_value: u64 = "PagingFenceValue" @ 32,
        _bytes_to_trim: u64,
    }
    Evict = "D3DKMT_EVICT", 32 {
        device: Handle = "hDevice" @ 0,
        count: u32 = "NumAllocations" @ 4,
        allocations: Pointer = "AllocationList" @ 8,
        _rest: [u64; 2],
    }

    DeviceIds = "D3DKMT_QUERY_DEVICE_IDS", 28 {
        _physical_adapter: u32 = "PhysicalAdapterIndex" @ 0,
        vendor: u32 = "DeviceIds.VendorID" @ 4,
        device: u32 = "DeviceIds.DeviceID" @ 8,
        _rest: [u32; 4],
    }
    AdapterAddress = "D3DKMT_ADAPTERADDRESS", 12 {
        bus: u32 = "BusNumber" @ 0,
        _rest: [u32; 2],
    }
    RegistryInfo = "D3DKMT_ADAPTERREGISTRYINFO", 2080 {
        name: [u16; 260] = "AdapterString" @ 0,
        _rest: [u16; 780],
    }
    DriverDescription = "D3DKMT_DRIVER_DESCRIPTION", 8192 {
        text: [u16; 4096] = "DriverDescription" @ 0,
    }
    SegmentSizes = "D3DKMT_SEGMENTSIZEINFO", 24 {
        dedicated_video: u64 = "DedicatedVideoMemorySize" @ 0,
        dedicated_system: u64 = "DedicatedSystemMemorySize" @ 8,
        shared_system: u64 = "SharedSystemMemorySize" @ 16,
    }
    NodeMetadata = "D3DKMT_NODEMETADATA", 78 {
        node: U32 = "NodeOrdinalAndAdapterIndex" @ 0,
        engine: U32 = "NodeData.EngineType" @ 4,
        _rest: [u8; 70],
    }
    AdapterPerfData = "D3DKMT_ADAPTER_PERFDATA", 64 {
        _physical_adapter: u64,
        memory_hz: u64 = "MemoryFrequency" @ 8,
        _limits_and_bandwidths: [u64; 4],
        fan_rpm: u32 = "FanRPM" @ 48,
        power_tenths_percent: u32 = "Power" @ 52,
        tenths_celsius: u32 = "Temperature" @ 56,
        _rest: u32,
    }
    NodePerfData = "D3DKMT_NODE_PERFDATA", 56 {
        node: u32 = "NodeOrdinal" @ 0,
        _physical_adapter: u32 = "PhysicalAdapterIndex" @ 4,
        hz: u64 = "Frequency" @ 8,
        max_hz: u64 = "MaxFrequency" @ 16,
        _rest: [u64; 4],
    }

    AdapterStatistics = "D3DKMT_QUERYSTATISTICS_ADAPTER_INFORMATION", 776 {
        segments: u32 = "NbSegments" @ 0,
        nodes: u32 = "NodeCount" @ 4,
        _display: [u32; 2],
        resets: u32 = "TdrDetectedCount" @ 16,
        _rest: [u32; 189],
    }
    SegmentStatistics = "D3DKMT_QUERYSTATISTICS_SEGMENT_INFORMATION", 152 {
        limit: u64 = "CommitLimit" @ 0,
        _committed: u64,
        resident: u64 = "BytesResident" @ 16,
        evicted: u64 = "Memory.TotalBytesEvicted" @ 24,
        _allocations: u64,
        aperture: u32 = "Aperture" @ 40,
        _evictions_and_power: [u32; 15],
        properties: u64 = "SegmentProperties" @ 104,
        _rest: [u64; 5],
    }
    MemoryUsage = "D3DKMT_QUERYSTATISTICS_MEMORY_USAGE", 40 {
        allocated: u64 = "AllocatedBytes" @ 0,
        unallocated: [u64; 4],
    }
    NodeStatistics = "D3DKMT_QUERYSTATISTICS_PROCESS_NODE_INFORMATION", 272 {
        running_time: u64 = "RunningTime" @ 0,
        _rest: [u64; 33],
    }
    ProcessMemory = "D3DKMT_QUERYSTATISTICS_PROCESS_SEGMENT_GROUP_INFORMATION", 64 {
        budget: u64 = "Budget" @ 0,
        _requested: u64 = "Requested" @ 8,
        usage: u64 = "Usage" @ 16,
        demoted: [u64; 5] = "Demoted" @ 24,
    }
}

/// A field of bits in a little-endian word.
#[derive(Clone, Copy)]
pub struct Bits {
    shift: u32,
    width: u32,
}

impl Bits {
    pub fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }

    pub fn of(self, word: impl Into<u64>) -> u64 {
        (word.into() & self.mask()) >> self.shift
    }

    pub fn is_set(self, word: impl Into<u64>) -> bool {
        self.of(word) != 0
    }
}

macro_rules! bits {
    ($($name:ident = $c_name:literal, $c_field:literal, $shift:literal, $width:literal;)*) => {
        $(pub const $name: Bits = Bits { shift: $shift, width: $width };)*
        #[cfg(test)]
        const DECLARED_BITS: &[(&str, &str, Bits)] = &[$(($c_name, $c_field, $name)),*];
    };
}

bits! {
    SOFTWARE_DEVICE = "D3DKMT_ADAPTERTYPE", "SoftwareDevice", 2, 1;
    HYBRID_DISCRETE = "D3DKMT_ADAPTERTYPE", "HybridDiscrete", 4, 1;
    HYBRID_INTEGRATED = "D3DKMT_ADAPTERTYPE", "HybridIntegrated", 5, 1;
    PARAVIRTUALIZED = "D3DKMT_ADAPTERTYPE", "Paravirtualized", 7, 1;
    COMPUTE_ONLY = "D3DKMT_ADAPTERTYPE", "ComputeOnly", 11, 1;
    HWS_SUPPORTED = "D3DKMT_WDDM_2_7_CAPS", "HwSchSupported", 0, 1;
    HWS_ENABLED = "D3DKMT_WDDM_2_7_CAPS", "HwSchEnabled", 1, 1;
    SYSTEM_MEMORY = "D3DKMT_QUERYSTATISTICS_SEGMENT_INFORMATION", "SegmentProperties.SystemMemory", 0, 1;
    SEGMENT_TYPE = "D3DKMT_QUERYSTATISTICS_SEGMENT_INFORMATION", "SegmentProperties.SegmentType", 2, 4;
    CREATE_RESOURCE = "D3DKMT_CREATEALLOCATION", "Flags.CreateResource", 0, 1;
    CREATE_SHARED = "D3DKMT_CREATEALLOCATION", "Flags.CreateShared", 1, 1;
    EXISTING_MEMORY = "D3DKMT_CREATEALLOCATION", "Flags.ExistingSysMem", 5, 1;
    NT_SHARING = "D3DKMT_CREATEALLOCATION", "Flags.NtSecuritySharing", 6, 1;
    CROSS_ADAPTER = "D3DKMT_CREATEALLOCATION", "Flags.CrossAdapter", 11, 1;
    STANDARD = "D3DKMT_CREATEALLOCATION", "Flags.StandardAllocation", 16, 1;
    NOT_IN_USE = "D3DKMT_DESTROYALLOCATION2", "Flags.AssumeNotInUse", 0, 1;
    SYNCHRONOUS = "D3DKMT_DESTROYALLOCATION2", "Flags.SynchronousDestroy", 1, 1;
    WRITABLE = "D3DDDI_MAPGPUVIRTUALADDRESS", "Protection.Write", 0, 1;
    CANNOT_TRIM = "D3DDDI_MAKERESIDENT", "Flags.CantTrimFurther", 0, 1;
}

/// The number of a query, tied to the type of its answer.
pub struct Query<T>(pub u32, std::marker::PhantomData<T>);

macro_rules! queries {
    ($list:ident: $($name:ident: $answer:ty = $c_name:literal, $number:literal;)*) => {
        $(pub const $name: Query<$answer> = Query($number, std::marker::PhantomData);)*
        #[cfg(test)]
        const $list: &[(&str, u32, usize)] = &[$(($c_name, $number, size_of::<$answer>())),*];
    };
}

queries! { DECLARED_QUERIES:
    SEGMENT_SIZES: SegmentSizes = "KMTQAITYPE_GETSEGMENTSIZE", 3;
    ADDRESS: AdapterAddress = "KMTQAITYPE_ADAPTERADDRESS", 6;
    REGISTRY_INFO: RegistryInfo = "KMTQAITYPE_ADAPTERREGISTRYINFO", 8;
    WDDM_VERSION: u32 = "KMTQAITYPE_DRIVERVERSION", 13;
    ADAPTER_TYPE: u32 = "KMTQAITYPE_ADAPTERTYPE", 15;
    UMD_VERSION: u64 = "KMTQAITYPE_UMD_DRIVER_VERSION", 18;
    NODE_METADATA: NodeMetadata = "KMTQAITYPE_NODEMETADATA", 25;
    DEVICE_IDS: DeviceIds = "KMTQAITYPE_PHYSICALADAPTERDEVICEIDS", 31;
    NODE_PERF: NodePerfData = "KMTQAITYPE_NODEPERFDATA", 61;
    ADAPTER_PERF: AdapterPerfData = "KMTQAITYPE_ADAPTERPERFDATA", 62;
    DESCRIPTION: DriverDescription = "KMTQAITYPE_DRIVER_DESCRIPTION", 65;
    WDDM_2_7_CAPS: u32 = "KMTQAITYPE_WDDM_2_7_CAPS", 70;
}

// Each answer here is the start of the call's result.
queries! { DECLARED_STATISTICS:
    ADAPTER_STATISTICS: AdapterStatistics = "D3DKMT_QUERYSTATISTICS_ADAPTER", 0;
    SEGMENT_STATISTICS: SegmentStatistics = "D3DKMT_QUERYSTATISTICS_SEGMENT", 3;
    NODE_STATISTICS: NodeStatistics = "D3DKMT_QUERYSTATISTICS_NODE", 5;
    PROCESS_NODE: NodeStatistics = "D3DKMT_QUERYSTATISTICS_PROCESS_NODE", 6;
    PROCESS_MEMORY: ProcessMemory = "D3DKMT_QUERYSTATISTICS_PROCESS_SEGMENT_GROUP", 9;
    PERF_STATISTICS: AdapterPerfData = "D3DKMT_QUERYSTATISTICS_PHYSICAL_ADAPTER", 10;
    GROUP_USAGE: MemoryUsage = "D3DKMT_QUERYSTATISTICS_SEGMENT_GROUP_USAGE", 17;
}

pub const INCLUDE_COMPUTE_ONLY: u64 = 1;
pub const MONITORED_FENCE: u32 = 5;
/// A reserved bit, which no answer has.
pub const UNUSED_CAP: u32 = 1 << 31;
pub const ENGINE_3D: u32 = 1;
pub const EXISTING_HEAP: u32 = 1;
pub const EXECUTION_STATE: u32 = 1;
/// The first of the states in which a device no longer works: reset, hung, stopped, and errors.
pub const DEVICE_RESET: u32 = 2;

#[derive(Clone, Copy)]
pub enum SegmentGroup {
    Local = 0,
    NonLocal = 1,
}

#[cfg(test)]
#[path = "layout_tests.rs"]
mod tests;
