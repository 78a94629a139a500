//! The catalogue. A fault's text, detection, trials, condition, fixes and tests stand in its own
//! file, and feed `run`, `triage`, `explain` and the docs.

pub(crate) mod amdgpu_module_on_wsl;
mod amdgpu_repo_404;
mod app_gpu_detection_misses_wsl;
mod apu_memory_exceeds_vm_ram;
mod apu_pool_capped;
mod cmake_hsa_version_mismatch;
mod compute_hang;
mod conda_glibcxx;
mod container_dev_kfd;
mod container_legacy_runtime;
pub(crate) mod container_missing_bridge;
mod container_nvidia_runtime;
mod container_shm_too_small;
pub(crate) mod cpu_fallback;
pub(crate) mod cuda_build_installed;
mod debug_variable_set;
mod dids_line_ignored;
mod distro_rocm_packages_shadow;
mod distro_unsupported;
mod driver_timeout_tdr;
mod dxg_allocation_failed;
mod dxg_call_failed;
mod dxg_channel_congested;
mod dxg_detection_unset;
mod dxg_not_exposed;
mod expandable_segments;
mod extension_without_rocm;
mod free_vram_does_not_track;
mod free_vram_lower_than_windows;
mod gfx_override_assert;
mod gpu_device_lost;
mod gpu_error_under_load;
mod gpu_fails_without_rocm;
mod gpu_hidden;
mod gpu_memory_fault;
mod gpu_not_in_device_table;
mod gpu_out_of_memory;
mod gpus_below_required;
pub(crate) mod harmless_message;
mod hip_broken;
mod hip_too_old_for_runtime;
mod hip_toolchain_missing;
mod host_driver_mismatch;
mod host_unresponsive;
mod hws_off;
mod idle_cpu_spin;
mod installer_copies_old_runtime;
mod installer_hangs_in_wslinfo;
mod integrated_gpu_chosen;
mod intermittent_stall;
mod interop_failed;
mod jax_kfd_check;
mod libdxcore_missing;
mod library_unloadable;
mod librocdxg_abi_mismatch;
mod librocdxg_build_needs_sdk;
mod librocdxg_missing;
mod librocdxg_not_on_loader_path;
pub mod likelihood;
mod llama_fit_hang;
mod miopen_broken;
mod missing_gfx_kernels;
mod missing_rocm_libs;
mod model_on_windows_drive;
mod native_runtime_on_wsl;
mod no_amd_adapter;
pub(crate) mod not_wsl;
mod ollama_skips_integrated_gpu;
mod output_flood;
mod paging_stalled;
mod pcie_atomics_missing;
mod pinned_copy_hang;
mod prelude;
mod process_limit_too_low;
mod profiler_unsupported_on_wsl;
mod program_compiles_kernels;
pub(crate) mod program_failed;
pub(crate) mod program_waits_for_gpu;
mod rdna2_compute_hang;
mod rebar_off;
mod rocm_missing;
mod rocm_package_unresolved;
mod rocprofiler_agent_abort;
mod runtime_crash;
mod runtime_error;
mod runtime_hang;
pub(crate) mod sandbox_hides_gpu;
mod scratch_overflow;
mod second_adapter_breaks_enumeration;
mod second_gpu_context_fails;
mod segment_types_missing;
pub(crate) mod smi_needs_amdgpu;
pub(crate) mod stuck_gpu_process;
mod torch_amdsmi_miscount;
mod torch_broken;
mod torch_bundled_hsa_runtime;
mod torch_device_query_hang;
mod torch_operation_failed;
mod torch_operation_not_offered;
mod torch_operation_slow;
mod torch_operation_wrong;
mod torchvision_mismatch;
pub(crate) mod triton_toolchain_missing;
mod two_hsa_runtimes;
mod va_pool_exhausted;
mod vllm_platform_undetected;
mod vllm_uva_unavailable;
mod vm_out_of_memory;
mod vm_swapping;
mod vram_as_slow_as_bus;
mod vram_below_required;
mod vram_corrupt;
mod vram_overcommit_paging;
mod wddm_too_old;
mod wheel_damaged;
mod wheel_for_another_python;
mod win10_exit_hang;
mod win10_vram_zero;
mod windows_too_old;
mod wrong_result;
mod wsl1;
mod wsl_config_malformed;
mod wsl_package_not_published;
mod wsl_usecase_removed;

use std::sync::LazyLock;

pub use missing_rocm_libs::is_rocm_library;

use crate::advice::Fix;
use crate::evidence::stack::Stack;
use crate::facts::{EnvChange, Recorded, TrialPlan};
pub use crate::model::{Detection, Fault};
use crate::model::{Effect, Input, Rule, Target};

/// Faults that a reader would look for together.
pub struct Topic {
    pub title: &'static str,
    pub faults: &'static [&'static Fault],
}

macro_rules! topics {
    ($($title:literal: [$($fault:ident)*])*) => {
        &[$(Topic { title: $title, faults: &[$(&$fault::FAULT),*] }),*]
    };
}

/// From the host upwards. Of two faults with an equal claim, the earlier wins.
pub static TOPICS: &[Topic] = topics! {
    "Windows, WSL and the driver": [
        not_wsl wsl1 process_limit_too_low windows_too_old interop_failed wsl_config_malformed
        dxg_not_exposed host_unresponsive gpu_device_lost paging_stalled gpu_fails_without_rocm
        no_amd_adapter host_driver_mismatch driver_timeout_tdr wddm_too_old hws_off rebar_off
        segment_types_missing amdgpu_module_on_wsl dxg_channel_congested dxg_allocation_failed
        dxg_call_failed
    ]
    "Installing ROCm": [
        rocm_missing native_runtime_on_wsl torch_bundled_hsa_runtime distro_rocm_packages_shadow
        conda_glibcxx missing_rocm_libs library_unloadable wsl_package_not_published
        wsl_usecase_removed distro_unsupported amdgpu_repo_404 wheel_for_another_python
        wheel_damaged rocm_package_unresolved installer_hangs_in_wslinfo
        installer_copies_old_runtime hip_toolchain_missing cmake_hsa_version_mismatch
        smi_needs_amdgpu profiler_unsupported_on_wsl
    ]
    "Reaching the GPU from WSL or a container": [
        librocdxg_missing librocdxg_not_on_loader_path librocdxg_abi_mismatch libdxcore_missing
        dids_line_ignored two_hsa_runtimes librocdxg_build_needs_sdk gpu_not_in_device_table
        second_adapter_breaks_enumeration second_gpu_context_fails container_dev_kfd
        container_nvidia_runtime container_legacy_runtime container_missing_bridge
        container_shm_too_small gpus_below_required
    ]
    "Environment variables": [
        dxg_detection_unset gpu_hidden gfx_override_assert rocprofiler_agent_abort
        expandable_segments debug_variable_set
    ]
    "GPU memory": [
        win10_vram_zero free_vram_lower_than_windows apu_pool_capped apu_memory_exceeds_vm_ram
        free_vram_does_not_track vram_below_required vram_overcommit_paging va_pool_exhausted
        scratch_overflow gpu_out_of_memory vram_corrupt vram_as_slow_as_bus
    ]
    "Crashes, hangs and wrong results": [
        runtime_crash runtime_hang runtime_error pinned_copy_hang win10_exit_hang rdna2_compute_hang
        compute_hang intermittent_stall wrong_result gpu_error_under_load hip_too_old_for_runtime
        hip_broken stuck_gpu_process idle_cpu_spin output_flood gpu_memory_fault
        pcie_atomics_missing
    ]
    "PyTorch, other frameworks and apps": [
        cuda_build_installed integrated_gpu_chosen missing_gfx_kernels miopen_broken
        torch_operation_failed torch_operation_wrong torch_operation_slow
        torch_operation_not_offered torchvision_mismatch triton_toolchain_missing
        extension_without_rocm torch_device_query_hang torch_amdsmi_miscount torch_broken
        vllm_platform_undetected vllm_uva_unavailable jax_kfd_check app_gpu_detection_misses_wsl
        ollama_skips_integrated_gpu llama_fit_hang
    ]
    "Your own program": [
        sandbox_hides_gpu vm_out_of_memory program_waits_for_gpu vm_swapping
        program_compiles_kernels model_on_windows_drive cpu_fallback program_failed
    ]
    "Not a fault": [
        harmless_message
    ]
};

/// What no fault reads, but a probe does, or a person who reads the report would ask for.
static BACKGROUND: &[Input] = &[
    Input::Variables(&[
        "CONDA_PREFIX",
        "HSA_ENABLE_DTIF",
        "HSA_TOOLS_DISABLE_REGISTER",
        "HSA_TOOLS_LIB",
        "ROCM_PATH",
        "ROCPROFILER_REGISTER_FORCE_LOAD",
        "ROCPROFILER_REGISTER_LIBRARY",
        "ROCP_TOOL_LIBRARIES",
        "ROCR_USE_PM4",
        "VIRTUAL_ENV",
        "WSL_CHECK_AVAIL_SYSRAM",
    ]),
    Input::Package("amdrocm-runtime"),
    Input::Package("hip-runtime-amd"),
    Input::Package("hsa-rocr"),
    Input::Package("hsa-runtime-rocr4wsl"),
    Input::Package("libamdhip64"),
    Input::Package("libhsa-runtime64"),
    Input::Package("rocm-core"),
];

pub fn all() -> impl Iterator<Item = &'static Fault> {
    TOPICS.iter().flat_map(|topic| topic.faults).copied()
}

/// The check that a finding's fault usually comes under.
pub(crate) fn check_of(finding: &crate::model::Finding) -> Option<crate::facts::CheckId> {
    find(finding.id)?.check()
}

pub fn find(id: &str) -> Option<&'static Fault> {
    all().find(|fault| fault.id == id)
}

/// What a run is to record. Nothing else of its environment or its packages goes into a report.
pub fn recorded() -> &'static Recorded {
    static RECORDED: LazyLock<Recorded> = LazyLock::new(|| {
        let mut recorded = Recorded::default();
        for input in all().flat_map(|fault| fault.inputs).chain(BACKGROUND) {
            match *input {
                Input::Variable(name) => recorded.variables.extend([name.into()]),
                Input::Variables(names) => {
                    recorded.variables.extend(names.iter().copied().map(String::from))
                }
                Input::Package(start) => recorded.packages.extend([start.into()]),
            }
        }
        recorded
    });
    &RECORDED
}

pub(crate) fn rules() -> impl Iterator<Item = (&'static Fault, &'static Rule)> {
    all().flat_map(|fault| fault.rules.iter().map(move |rule| (fault, rule)))
}

/// What `change` does in the trial `plan`, by the fault whose change it is.
pub(crate) fn effect_of(target: &Target, plan: &TrialPlan, change: &EnvChange) -> Effect {
    let effect = rules().find_map(|(_, rule)| match rule {
        Rule::EffectOf(effect) => effect(target, plan, change),
        _ => None,
    });
    effect.unwrap_or(Effect::Real)
}

/// The fix that makes `change`, in the words of the fault that offers it. Who confirmed it there
/// says nothing about its use against another fault.
pub(crate) fn fix_for(change: &EnvChange) -> Fix {
    let mut offered = all().flat_map(|fault| (fault.fixes)(&Stack::default()));
    offered
        .find(|fix| fix.change() == Some(change))
        .map_or_else(|| Fix::for_change(change.clone()), Fix::unconfirmed)
}

#[cfg(test)]
mod tests;
