use std::collections::BTreeSet;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run looked for. A report says nothing of any other variable or package.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recorded {
    pub variables: BTreeSet<String>,
    /// The beginnings of the names of Debian packages.
    pub packages: BTreeSet<String>,
}

impl Recorded {
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains(name)
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.packages.iter().any(|start| name.starts_with(start))
    }
}

/// What every report without a list of its own looked for. It must never change.
pub(super) static BY_RELEASE_0_1: LazyLock<Recorded> = LazyLock::new(|| {
    let names = |list: &str| list.split_whitespace().map(String::from).collect();
    Recorded {
        variables: names(
            "AMD_LOG_LEVEL CONDA_PREFIX CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL \
            GPU_PINNED_MIN_XFER_SIZE HIP_VISIBLE_DEVICES HSAKMT_DEBUG_LEVEL HSA_ENABLE_DTIF \
            HSA_ENABLE_DXG_DETECTION HSA_ENABLE_INTERRUPT HSA_ENABLE_SDMA \
            HSA_OVERRIDE_GFX_VERSION HSA_TOOLS_DISABLE_REGISTER HSA_TOOLS_LIB LD_LIBRARY_PATH \
            LD_PRELOAD PYTORCH_ALLOC_CONF PYTORCH_CUDA_ALLOC_CONF PYTORCH_HIP_ALLOC_CONF \
            ROCM_PATH ROCPROFILER_REGISTER_ENABLED ROCPROFILER_REGISTER_FORCE_LOAD \
            ROCPROFILER_REGISTER_LIBRARY ROCP_TOOL_LIBRARIES ROCR_USE_PM4 ROCR_VISIBLE_DEVICES \
            VIRTUAL_ENV VLLM_USE_V2_MODEL_RUNNER VLLM_WSL2_ENABLE_PIN_MEMORY \
            WSL_CHECK_AVAIL_SYSRAM WSL_DISTRO_NAME",
        ),
        packages: names(
            "amdgpu-dkms amdgpu-install amdrocm-runtime amdrocm-wsl hip-runtime-amd hsa-rocr \
            hsa-runtime-rocr4wsl libamdhip64 libhsa-runtime64 libhsakmt1 libstdc++6 rocdxg- \
            rocm-core",
        ),
    }
});
