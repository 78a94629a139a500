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

/// Fatal with later runtimes, from ROCm 7.12 on: reported so, or looked up by ROCr's loader before
/// `amdgpu_query_gpu_info`, with no way past a miss. `hsaKmtSetSigbusDelay` is optional, and not
/// every build that names `hsaKmtGetMemoryHandle` looks it up.
const REQUIRED_LATER: &[&str] = &[
    "hsaKmtCreateQueueV2",
    "hsaKmtDestroyExternalSemaphore",
    "hsaKmtGetDefaultHostGpu",
    "hsaKmtGetKernelQueueId",
    "hsaKmtGetNodeWallclockFrequency",
    "hsaKmtHandleImport",
    "hsaKmtImportExternalSemaphore",
    "hsaKmtMemHandleFree",
    "hsaKmtMemoryCpuMap",
    "hsaKmtMemoryGetCpuAddr",
    "hsaKmtMemoryVaMap",
    "hsaKmtMemoryVaUnmap",
    "hsaKmtSetPersistingCacheSize",
];

pub fn required_by_7_2() -> impl Iterator<Item = &'static str> {
    REQUIRED_BY_7_2.split_whitespace()
}

/// Whether a runtime that names `symbol` cannot start without it.
pub fn is_required(symbol: &str) -> bool {
    REQUIRED_LATER.contains(&symbol)
        || REQUIRED_BY_7_2.contains(symbol) && required_by_7_2().any(|name| name == symbol)
}

#[cfg(test)]
mod tests {
    use crate::testing::Machine;

    fn is_blamed(name: &str) -> bool {
        let lacks = vec![format!("hsaKmt{name}")];
        let report =
            Machine::healthy().passive().bridge(|bridge| bridge.lacks = lacks.clone()).report();
        report.findings.iter().any(|finding| finding.id == "librocdxg-abi-mismatch")
    }

    #[test]
    fn a_bridge_is_too_old_without_what_a_later_loader_stops_at() {
        let fatal = "MemoryVaMap MemoryVaUnmap MemHandleFree MemoryGetCpuAddr MemoryCpuMap \
                     GetNodeWallclockFrequency ImportExternalSemaphore DestroyExternalSemaphore \
                     SetPersistingCacheSize";
        for name in fatal.split(' ') {
            assert!(is_blamed(name), "{name}");
        }
        assert!(!is_blamed("SetSigbusDelay") && !is_blamed("GetMemoryHandle"));
    }
}
