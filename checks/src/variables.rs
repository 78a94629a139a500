//! The environment variables that more than one part of the doctor names.

pub const DETECTION: &str = "HSA_ENABLE_DXG_DETECTION";
pub const GFX_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
pub const PINNING_THRESHOLD: &str = "GPU_PINNED_MIN_XFER_SIZE";
pub const PROFILER_REGISTRATION: &str = "ROCPROFILER_REGISTER_ENABLED";
pub const SDMA: &str = "HSA_ENABLE_SDMA";
pub const OLLAMA_INTEGRATED: &str = "OLLAMA_IGPU_ENABLE";
pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
pub const PRELOAD: &str = "LD_PRELOAD";
/// Hides devices from everything.
pub const ROCR_MASK: &str = "ROCR_VISIBLE_DEVICES";
/// These hide devices from HIP, but not from ROCr.
pub const HIP_MASKS: [&str; 3] =
    ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

/// Whether it is a list of paths for the loader, which a fix only ever adds to.
pub fn is_a_list(name: &str) -> bool {
    [LIBRARY_PATH, PRELOAD].contains(&name)
}
