//! What we use of `hsa.h` and `hsa_ext_amd.h`.

use std::ffi::{c_char, c_void};

pub type Status = u32;

/// An agent, pool, signal, ISA, reader, executable or symbol: each is a struct of one u64.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Handle(pub u64);

pub type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> Status;

#[repr(C)]
pub struct Queue {
    pub kind: u32,
    pub features: u32,
    pub base_address: *mut DispatchPacket,
    pub doorbell_signal: Handle,
    pub size: u32,
    pub reserved: u32,
    pub id: u64,
}

#[repr(C)]
pub struct DispatchPacket {
    pub header: u16,
    pub setup: u16,
    pub body: DispatchBody,
}

/// What follows the header, which must be written last.
#[repr(C, packed(4))]
pub struct DispatchBody {
    pub workgroup_size: [u16; 3],
    pub reserved0: u16,
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: *mut c_void,
    pub reserved2: u64,
    pub completion_signal: Handle,
}

super::bindings! {
    const HSA_STATUS_SUCCESS: Status = 0;
    const HSA_AGENT_INFO_NAME: u32 = 0;
    const HSA_AGENT_INFO_QUEUE_MIN_SIZE: u32 = 13;
    const HSA_AGENT_INFO_DEVICE: u32 = 17;
    const HSA_AMD_AGENT_INFO_CHIP_ID: u32 = 0xA000;
    const HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: u32 = 0xA004;
    const HSA_AMD_AGENT_INFO_BDFID: u32 = 0xA006;
    const HSA_AMD_AGENT_INFO_PRODUCT_NAME: u32 = 0xA009;
    const HSA_AMD_AGENT_INFO_MEMORY_AVAIL: u32 = 0xA015;
    const HSA_DEVICE_TYPE_CPU: u32 = 0;
    const HSA_DEVICE_TYPE_GPU: u32 = 1;
    const HSA_ISA_INFO_NAME_LENGTH: u32 = 0;
    const HSA_ISA_INFO_NAME: u32 = 1;
    const HSA_AMD_MEMORY_POOL_INFO_SEGMENT: u32 = 0;
    const HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: u32 = 1;
    const HSA_AMD_MEMORY_POOL_INFO_SIZE: u32 = 2;
    const HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: u32 = 5;
    const HSA_AMD_SEGMENT_GLOBAL: u32 = 0;
    const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT: u32 = 1;
    const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED: u32 = 2;
    const HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED: u32 = 4;
    const HSA_PROFILE_FULL: u32 = 1;
    const HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT: u32 = 0;
    const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: u32 = 22;
    const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: u32 = 13;
    const HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: u32 = 14;
    const HSA_QUEUE_TYPE_MULTI: u32 = 0;
    const HSA_SIGNAL_CONDITION_LT: u32 = 2;
    const HSA_WAIT_STATE_BLOCKED: u32 = 0;
    const HSA_PACKET_TYPE_KERNEL_DISPATCH: u32 = 2;
    const HSA_PACKET_HEADER_BARRIER: u32 = 8;
    const HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE: u32 = 9;
    const HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE: u32 = 11;
    const HSA_FENCE_SCOPE_SYSTEM: u32 = 2;
    const HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: Status = 0x100d;
    const HSA_STATUS_ERROR_INVALID_CODE_OBJECT: Status = 0x1010;
    const HSA_STATUS_ERROR_INVALID_ISA_NAME: Status = 0x1017;

    fn hsa_init() -> Status;
    fn hsa_shut_down() -> Status;
    fn hsa_status_string(status: Status, text: *mut *const c_char) -> Status;
    fn hsa_iterate_agents(visit: Visitor, data: *mut c_void) -> Status;
    fn hsa_agent_get_info(agent: Handle, attribute: u32, value: *mut c_void) -> Status;
    fn hsa_agent_iterate_isas(agent: Handle, visit: Visitor, data: *mut c_void) -> Status;
    fn hsa_isa_get_info_alt(isa: Handle, attribute: u32, value: *mut c_void) -> Status;
    fn hsa_amd_agent_iterate_memory_pools(agent: Handle, visit: Visitor, data: *mut c_void) -> Status;
    fn hsa_amd_memory_pool_get_info(pool: Handle, attribute: u32, value: *mut c_void) -> Status;
    fn hsa_amd_memory_pool_allocate(pool: Handle, size: usize, flags: u32, address: *mut *mut c_void) -> Status;
    fn hsa_amd_memory_pool_free(address: *mut c_void) -> Status;
    fn hsa_amd_agents_allow_access(count: u32, agents: *const Handle, flags: *const u32, address: *const c_void) -> Status;
    fn hsa_amd_memory_lock(host: *mut c_void, size: usize, agents: *const Handle, count: i32, address: *mut *mut c_void) -> Status;
    fn hsa_amd_memory_unlock(host: *mut c_void) -> Status;
    fn hsa_amd_memory_async_copy(
        to: *mut c_void, to_agent: Handle, from: *const c_void, from_agent: Handle, size: usize,
        dependency_count: u32, dependencies: *const Handle, completion: Handle
    ) -> Status;
    fn hsa_signal_create(value: i64, consumer_count: u32, consumers: *const Handle, signal: *mut Handle) -> Status;
    fn hsa_signal_destroy(signal: Handle) -> Status;
    fn hsa_signal_store_screlease(signal: Handle, value: i64) -> ();
    fn hsa_signal_wait_scacquire(signal: Handle, condition: u32, value: i64, timeout: u64, state: u32) -> i64;
    fn hsa_queue_create(
        agent: Handle, size: u32, kind: u32, on_error: *const c_void, data: *mut c_void,
        private_segment_size: u32, group_segment_size: u32, queue: *mut *mut Queue
    ) -> Status;
    fn hsa_queue_destroy(queue: *mut Queue) -> Status;
    fn hsa_queue_add_write_index_relaxed(queue: *const Queue, count: u64) -> u64;
    fn hsa_code_object_reader_create_from_memory(code: *const u8, size: usize, reader: *mut Handle) -> Status;
    fn hsa_code_object_reader_destroy(reader: Handle) -> Status;
    fn hsa_executable_create_alt(profile: u32, rounding: u32, options: *const c_char, executable: *mut Handle) -> Status;
    fn hsa_executable_load_agent_code_object(
        executable: Handle, agent: Handle, reader: Handle, options: *const c_char, loaded: *mut Handle
    ) -> Status;
    fn hsa_executable_freeze(executable: Handle, options: *const c_char) -> Status;
    fn hsa_executable_destroy(executable: Handle) -> Status;
    fn hsa_executable_get_symbol_by_name(executable: Handle, name: *const c_char, agent: *const Handle, symbol: *mut Handle) -> Status;
    fn hsa_executable_symbol_get_info(symbol: Handle, attribute: u32, value: *mut c_void) -> Status;
}
