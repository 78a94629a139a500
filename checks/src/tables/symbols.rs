//! The exports that ROCr demands of librocdxg. One missing export crashes `hsa_init`. ROCr names
//! many more thunk functions than these, for its built-in KFD path, and starts without the
//! `amdgpu_bo_*` functions that it looks up last.

/// Required by ROCr 7.2.4. A rig test derives this list by dropping each export in turn.
const REQUIRED_BY_7_2: &str = "\
    amdgpu_device_deinitialize amdgpu_device_initialize amdgpu_query_gpu_info \
    hsaKmtAcquireSystemProperties hsaKmtAisReadWriteFile hsaKmtAllocMemory \
    hsaKmtAllocMemoryAlign hsaKmtAllocQueueGWS hsaKmtAvailableMemory \
    hsaKmtCheckRuntimeDebugSupport hsaKmtCloseKFD hsaKmtCreateEvent hsaKmtCreateQueue \
    hsaKmtCreateQueueExt hsaKmtDbgAddressWatch hsaKmtDbgDisable hsaKmtDbgEnable \
    hsaKmtDbgGetDeviceData hsaKmtDbgGetQueueData hsaKmtDbgRegister hsaKmtDbgUnregister \
    hsaKmtDbgWavefrontControl hsaKmtDebugTrapIoctl hsaKmtDeregisterMemory hsaKmtDestroyEvent \
    hsaKmtDestroyQueue hsaKmtExportDMABufHandle hsaKmtFreeMemory hsaKmtGetAMDGPUDeviceHandle \
    hsaKmtGetClockCounters hsaKmtGetNodeCacheProperties hsaKmtGetNodeIoLinkProperties \
    hsaKmtGetNodeMemoryProperties hsaKmtGetNodeProperties hsaKmtGetQueueInfo \
    hsaKmtGetRuntimeCapabilities hsaKmtGetTileConfig hsaKmtGetVersion hsaKmtGetXNACKMode \
    hsaKmtMapGraphicHandle hsaKmtMapMemoryToGPU hsaKmtMapMemoryToGPUNodes hsaKmtModelEnabled \
    hsaKmtOpenKFD hsaKmtOpenSMI hsaKmtPcSamplingCreate hsaKmtPcSamplingDestroy \
    hsaKmtPcSamplingQueryCapabilities hsaKmtPcSamplingStart hsaKmtPcSamplingStop \
    hsaKmtPcSamplingSupport hsaKmtPmcAcquireTraceAccess hsaKmtPmcGetCounterProperties \
    hsaKmtPmcQueryTrace hsaKmtPmcRegisterTrace hsaKmtPmcReleaseTraceAccess hsaKmtPmcStartTrace \
    hsaKmtPmcStopTrace hsaKmtPmcUnregisterTrace hsaKmtProcessVMRead hsaKmtProcessVMWrite \
    hsaKmtQueryEventState hsaKmtQueryPointerInfo hsaKmtQueueRingDoorbell \
    hsaKmtRegisterGraphicsHandleToNodes hsaKmtRegisterGraphicsHandleToNodesExt \
    hsaKmtRegisterMemory hsaKmtRegisterMemoryToNodes hsaKmtRegisterMemoryWithFlags \
    hsaKmtRegisterSharedHandle hsaKmtRegisterSharedHandleToNodes hsaKmtReleaseSystemProperties \
    hsaKmtReplaceAsanHeaderPage hsaKmtResetEvent hsaKmtReturnAsanHeaderPage hsaKmtRuntimeDisable \
    hsaKmtRuntimeEnable hsaKmtSPMAcquire hsaKmtSPMRelease hsaKmtSPMSetDestBuffer \
    hsaKmtSVMGetAttr hsaKmtSVMSetAttr hsaKmtSetEvent hsaKmtSetMemoryPolicy \
    hsaKmtSetMemoryUserData hsaKmtSetQueueCUMask hsaKmtSetTrapHandler hsaKmtSetXNACKMode \
    hsaKmtShareMemory hsaKmtUnmapGraphicHandle hsaKmtUnmapMemoryToGPU hsaKmtUpdateQueue \
    hsaKmtWaitOnEvent hsaKmtWaitOnEvent_Ext hsaKmtWaitOnMultipleEvents \
    hsaKmtWaitOnMultipleEvents_Ext";

/// Reported as fatal with later runtimes, from ROCm 7.12 to 10.0.
const REQUIRED_LATER: &[&str] = &[
    "hsaKmtCreateQueueV2",
    "hsaKmtGetDefaultHostGpu",
    "hsaKmtGetKernelQueueId",
    "hsaKmtHandleImport",
];

pub fn required_by_7_2() -> impl Iterator<Item = &'static str> {
    REQUIRED_BY_7_2.split_whitespace()
}

/// Whether a runtime that names `symbol` cannot start without it.
pub fn is_required(symbol: &str) -> bool {
    REQUIRED_LATER.contains(&symbol) || required_by_7_2().any(|name| name == symbol)
}
