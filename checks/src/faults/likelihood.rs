//! The causes of each symptom, the likeliest first. A fault's condition outranks its place here.

use super::*;
use crate::symptoms::Symptom;
use crate::symptoms::failures::*;
use crate::symptoms::gpu_errors::*;
use crate::symptoms::no_gpu::*;

pub(crate) struct Row {
    pub symptom: &'static Symptom,
    /// Where no fact speaks for a cause, the first of these that is left is named.
    pub usual: &'static [&'static Fault],
    /// These are named only if a fact speaks for them, and then before the usual ones.
    pub rare: &'static [&'static Fault],
}

macro_rules! table {
    ($($symptom:ident: [$($usual:ident)*] [$($rare:ident)*])*) => {
        &[$(Row { symptom: &$symptom, usual: &[$(&$usual::FAULT),*], rare: &[$(&$rare::FAULT),*] }),*]
    };
}

/// Each symptom comes after those that it may follow from.
pub(crate) static TABLE: &[Row] = table! {
    BRIDGE_NOT_LOADED: [librocdxg_missing librocdxg_not_on_loader_path]
        [container_missing_bridge torch_bundled_hsa_runtime library_unloadable]
    NO_WDDM_ADAPTERS: [gpu_not_in_device_table no_amd_adapter host_driver_mismatch]
        [dids_line_ignored]
    NO_KFD: [native_runtime_on_wsl distro_rocm_packages_shadow dxg_detection_unset]
        [container_dev_kfd container_missing_bridge]
    INIT_FAILED:
        [dxg_detection_unset native_runtime_on_wsl gpu_not_in_device_table librocdxg_missing
            host_driver_mismatch dxg_not_exposed]
        [distro_rocm_packages_shadow container_dev_kfd container_missing_bridge
            librocdxg_not_on_loader_path libdxcore_missing gfx_override_assert no_amd_adapter
            torch_bundled_hsa_runtime runtime_error]
    ONLY_THE_CPU: [gpu_not_in_device_table host_driver_mismatch no_amd_adapter]
        [gpu_hidden container_missing_bridge dxg_detection_unset]
    TORCH_HAS_NO_GPU:
        [dxg_detection_unset torch_bundled_hsa_runtime cuda_build_installed librocdxg_missing
            host_driver_mismatch]
        [cuda_build_installed container_dev_kfd container_missing_bridge gpu_hidden
            gpu_not_in_device_table torch_amdsmi_miscount torch_broken]
    HIP_HAS_NO_GPU:
        [dxg_detection_unset torch_bundled_hsa_runtime native_runtime_on_wsl librocdxg_missing
            host_driver_mismatch]
        [container_dev_kfd container_missing_bridge gpu_hidden gpu_not_in_device_table
            jax_kfd_check hip_too_old_for_runtime hip_broken]
    OPENCL_HAS_NO_GPU: [] []
    APP_HAS_NO_GPU: [dxg_detection_unset native_runtime_on_wsl app_gpu_detection_misses_wsl]
        [container_dev_kfd container_nvidia_runtime container_missing_bridge
            gpu_not_in_device_table gpu_hidden cuda_build_installed app_gpu_detection_misses_wsl]
    PIP_FAILED: [] [rocm_package_unresolved]
    APT_FAILED: [] [distro_unsupported wsl_package_not_published amdgpu_repo_404]
    LIBRARY_NOT_FOUND: [missing_rocm_libs] [torch_broken library_unloadable]
    NO_ROCMINFO: [rocm_missing] []
    SYMBOL_NOT_FOUND: []
        [librocdxg_abi_mismatch conda_glibcxx torchvision_mismatch extension_without_rocm
            two_hsa_runtimes hip_broken]
    NO_KERNEL: [missing_gfx_kernels] [integrated_gpu_chosen gfx_override_assert]
    MEMORY_FAULT: [gpu_memory_fault] []
    TEARDOWN_BLOCKED: [win10_exit_hang pinned_copy_hang stuck_gpu_process] []
    NOTHING_USABLE: [win10_vram_zero free_vram_lower_than_windows] []
    LESS_FREE_THAN_DESIRED: [apu_memory_exceeds_vm_ram free_vram_lower_than_windows]
        [win10_vram_zero]
    OUT_OF_MEMORY: [gpu_out_of_memory vm_out_of_memory] [win10_vram_zero apu_pool_capped]
    KILLED: [vm_out_of_memory] []
    INVALID_VALUE: [] [expandable_segments torch_operation_failed hip_broken]
    GPU_ERROR: []
        [pcie_atomics_missing integrated_gpu_chosen driver_timeout_tdr gpu_memory_fault
            missing_gfx_kernels gpu_error_under_load torch_operation_failed hip_broken
            runtime_error]
    CRASH: []
        [profiler_unsupported_on_wsl librocdxg_abi_mismatch integrated_gpu_chosen
            rocprofiler_agent_abort gfx_override_assert missing_gfx_kernels library_unloadable
            runtime_crash]
    WORK_HANGS: [compute_hang]
        [rdna2_compute_hang pinned_copy_hang win10_exit_hang torch_operation_slow
            vram_overcommit_paging stuck_gpu_process paging_stalled gpu_fails_without_rocm]
    HANG: []
        [installer_hangs_in_wslinfo llama_fit_hang pinned_copy_hang win10_exit_hang
            rdna2_compute_hang torch_operation_slow model_on_windows_drive compute_hang
            stuck_gpu_process torch_device_query_hang runtime_hang paging_stalled
            gpu_fails_without_rocm]
    WRONG_OUTPUT: [torch_operation_wrong] [gfx_override_assert wrong_result vram_corrupt]
    SLOW: []
        [torch_operation_slow vram_overcommit_paging model_on_windows_drive debug_variable_set
            integrated_gpu_chosen llama_fit_hang container_dev_kfd cpu_fallback]
    ERROR: [] [torch_broken]
};

impl Row {
    pub fn causes(&self) -> impl Iterator<Item = &'static Fault> {
        self.usual.iter().chain(self.rare).copied()
    }
}

/// The symptoms that `fault` may cause, each as a sentence.
pub fn symptoms_of(fault: &Fault) -> impl Iterator<Item = &'static str> {
    let rows = TABLE.iter().filter(|row| row.causes().any(|other| other.id == fault.id));
    rows.map(|row| row.symptom.summary)
}
