//! Faults that an environment variable causes or cures.

use super::Fault;
use crate::CheckId;
use crate::logs::Signature;
use crate::remedy::{Remedy, Variable};

pub(super) static GROUP: &[&Fault] = &[
    &DXG_DETECTION_UNSET,
    &GPU_HIDDEN,
    &GFX_OVERRIDE_ASSERT,
    &ROCPROFILER_AGENT_ABORT,
    &EXPANDABLE_SEGMENTS,
];

pub static DXG_DETECTION_UNSET: Fault = Fault {
    id: "dxg-detection-unset",
    title: "ROCm is not looking for the WSL GPU",
    explanation: "From ROCm 7.1 until 7.13, the runtime uses /dev/dxg only if \
        HSA_ENABLE_DXG_DETECTION is exactly 1. Later ones use it unless the value is 0. What \
        counts is the copy that a program loads, and services and containers do not read your \
        shell's profile.",
    report: Some("ROCm/librocdxg/issues/34"),
    fixes: |_| vec![Remedy::EnableDetection.fix().by_maintainer("ROCm/librocdxg/issues/34")],
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static GPU_HIDDEN: Fault = Fault {
    id: "gpu-hidden",
    title: "A *_VISIBLE_DEVICES variable hides the GPU",
    explanation: "ROCR_VISIBLE_DEVICES hides devices from everything. HIP_VISIBLE_DEVICES, \
        CUDA_VISIBLE_DEVICES and GPU_DEVICE_ORDINAL hide them from HIP, while rocminfo still \
        lists them. An index copied from another machine is the usual cause.",
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static GFX_OVERRIDE_ASSERT: Fault = Fault {
    id: "gfx-override-assert",
    title: "HSA_OVERRIDE_GFX_VERSION breaks the runtime",
    explanation: "The legacy runtime's assertion seems to ask for the variable, but setting it is \
        what trips the assertion. With any runtime, a value that is not three dotted numbers, or \
        that names the wrong GPU, stops it too. Launchers may set it for you.",
    signatures: &[
        Signature::new("HSA_OVERRIDE_GFX_VERSION may be needed"),
        Signature::new("props.EngineId.ui32.Major"),
        Signature::only_if("HSA_OVERRIDE_GFX_VERSION ", |line| line.contains("is invalid")),
    ],
    report: Some("vladmandic/sdnext/issues/3973"),
    fixes: |_| vec![Remedy::Unset(Variable::HsaOverrideGfxVersion).fix().by_unlinked_user()],
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static ROCPROFILER_AGENT_ABORT: Fault = Fault {
    id: "rocprofiler-agent-abort",
    title: "rocprofiler-sdk aborts the program, because it counts fewer agents than ROCr",
    explanation: "It counts GPUs in /sys/class/kfd, which WSL lacks, and treats the difference as \
        fatal. Every WSL machine has the difference, but only a program that loads the profiler \
        dies of it, as PyTorch does from 2.12. The GPU's model plays no part, and renaming the \
        library does not help.",
    signatures: &[
        Signature::only_if(" rocprofiler agents and ", |line| line.contains("HSA agents")),
        Signature::new("node ids not found by rocprofiler"),
        Signature::only_if("rocprofiler_set_api_table", is_a_stack_frame),
        Signature::only_if("rocprofiler_register_library_api_table", is_a_stack_frame),
    ],
    report: Some("ROCm/librocdxg/issues/55"),
    fixes: |_| vec![Remedy::DisableProfiler.fix().by_user("ROCm/librocdxg/issues/55")],
    ..Fault::found_by(CheckId::RocprofilerAgents)
};

pub static EXPANDABLE_SEGMENTS: Fault = Fault {
    id: "expandable-segments",
    title: "PyTorch's expandable segments fail on WSL",
    explanation: "With expandable_segments:True, allocations fail with hipErrorInvalidValue. This \
        rests on one report, and native Linux has similar failures.",
    report: Some("ROCm/legacy-rocm-build/issues/6521"),
    fixes: |_| vec![Remedy::Unset(Variable::PytorchHipAllocConf).fix().by_unlinked_user()],
    ..Fault::found_by(CheckId::Torch)
};

fn is_a_stack_frame(line: &str) -> bool {
    line.contains("0x") || line.contains('#') || line.contains('@')
}
