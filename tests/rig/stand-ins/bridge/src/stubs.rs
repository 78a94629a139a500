//! The exports that ROCr looks up, and that have little or nothing to do here.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{NOT_SUPPORTED, SUCCESS, Status};

macro_rules! answer {
    ($status:expr => $($name:ident)*) => {
        $(
            #[unsafe(no_mangle)]
            pub extern "C" fn $name() -> Status {
                $status
            }
        )*
    };
}

/// Declares functions that succeed, after writing a value to their last argument.
macro_rules! report {
    ($($name:ident($($ignored:ty),*) -> $type:ty = $value:expr;)*) => {
        $(
            #[unsafe(no_mangle)]
            pub extern "C" fn $name($(_: $ignored,)* out: &mut $type) -> Status {
                *out = $value;
                SUCCESS
            }
        )*
    };
}

fn nanoseconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64)
}

report! {
    hsaKmtGetVersion() -> [u32; 2] = [1, 17];
    hsaKmtModelEnabled() -> u8 = 0;
    hsaKmtGetXNACKMode() -> i32 = 0;
    hsaKmtGetRuntimeCapabilities() -> u32 = 0;
    // Only the native machine's ROCr makes events. Waits return at once, so it polls there too.
    hsaKmtCreateEvent(usize, bool, bool) -> &'static mut [u64; 16] = Box::leak(Box::default());
    hsaKmtGetAMDGPUDeviceHandle(u32) -> usize = 1;
    hsaKmtGetClockCounters(u32) -> [u64; 4] = [nanoseconds(), nanoseconds(), nanoseconds(), 1_000_000_000];
}

answer! { SUCCESS =>
    amdgpu_query_gpu_info hsaKmtDestroyEvent hsaKmtReleaseSystemProperties hsaKmtRuntimeDisable
    hsaKmtRuntimeEnable hsaKmtSetEvent hsaKmtSetTrapHandler hsaKmtUnmapMemoryToGPU
    hsaKmtWaitOnEvent_Ext hsaKmtWaitOnMultipleEvents_Ext
}

answer! { NOT_SUPPORTED =>
    amdgpu_bo_cpu_map amdgpu_bo_export amdgpu_bo_free amdgpu_bo_import amdgpu_bo_query_info
    amdgpu_bo_set_metadata amdgpu_bo_va_op amdgpu_device_deinitialize amdgpu_device_initialize
    drmCommandWriteRead hsaKmtAisReadWriteFile hsaKmtAllocMemoryAlign hsaKmtAllocQueueGWS
    hsaKmtCheckRuntimeDebugSupport hsaKmtCreateQueue hsaKmtDbgAddressWatch hsaKmtDbgDisable
    hsaKmtDbgEnable hsaKmtDbgGetDeviceData hsaKmtDbgGetQueueData hsaKmtDbgRegister
    hsaKmtDbgUnregister hsaKmtDbgWavefrontControl hsaKmtDebugTrapIoctl hsaKmtExportDMABufHandle
    hsaKmtGetQueueInfo hsaKmtGetTileConfig hsaKmtMapGraphicHandle hsaKmtOpenSMI
    hsaKmtPcSamplingCreate hsaKmtPcSamplingDestroy hsaKmtPcSamplingQueryCapabilities
    hsaKmtPcSamplingStart hsaKmtPcSamplingStop hsaKmtPcSamplingSupport hsaKmtPmcAcquireTraceAccess
    hsaKmtPmcGetCounterProperties hsaKmtPmcQueryTrace hsaKmtPmcRegisterTrace
    hsaKmtPmcReleaseTraceAccess hsaKmtPmcStartTrace hsaKmtPmcStopTrace hsaKmtPmcUnregisterTrace
    hsaKmtProcessVMRead hsaKmtProcessVMWrite hsaKmtQueryEventState
    hsaKmtRegisterGraphicsHandleToNodes hsaKmtRegisterGraphicsHandleToNodesExt
    hsaKmtRegisterMemory hsaKmtRegisterMemoryToNodes hsaKmtRegisterSharedHandle
    hsaKmtRegisterSharedHandleToNodes hsaKmtReplaceAsanHeaderPage hsaKmtResetEvent
    hsaKmtReturnAsanHeaderPage hsaKmtSPMAcquire hsaKmtSPMRelease hsaKmtSPMSetDestBuffer
    hsaKmtSVMGetAttr hsaKmtSVMSetAttr hsaKmtSetMemoryPolicy hsaKmtSetMemoryUserData
    hsaKmtSetQueueCUMask hsaKmtSetXNACKMode hsaKmtShareMemory hsaKmtUnmapGraphicHandle
    hsaKmtUpdateQueue hsaKmtWaitOnEvent hsaKmtWaitOnMultipleEvents
}
