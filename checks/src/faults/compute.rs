//! Faults that show only when the vendor's code runs.

use super::host::update_windows;
use super::{Fault, report_upstream, restart_wsl, update_driver};
use crate::CheckId;
use crate::logs::Signature;
use crate::remedy::Remedy;
use crate::report::{Fix, Severity};

pub(super) static GROUP: &[&Fault] = &[
    &RUNTIME_CRASH,
    &RUNTIME_HANG,
    &RUNTIME_ERROR,
    &OUTPUT_FLOOD,
    &PINNED_COPY_HANG,
    &COMPUTE_HANG,
    &RDNA2_COMPUTE_HANG,
    &WRONG_RESULT,
    &HIP_BROKEN,
    &WIN10_EXIT_HANG,
    &STUCK_GPU_PROCESS,
    &IDLE_CPU_SPIN,
];

pub static RUNTIME_CRASH: Fault = Fault {
    id: "runtime-crash",
    title: "The vendor's code crashed",
    explanation: "A worker died inside ROCr, HIP, librocdxg or the driver, and nothing in the \
        installation explains it. The finding has the signal, the stage and the last output.",
    fixes: |_| vec![restart_wsl(), report_upstream()],
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static RUNTIME_HANG: Fault = Fault {
    id: "runtime-hang",
    title: "The vendor's code hung while starting or exiting",
    explanation: "A worker stopped making progress outside the ladder. The finding has the stage, \
        where in the kernel it waited, and the last output.",
    fixes: |_| vec![restart_wsl(), update_driver(), report_upstream()],
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static RUNTIME_ERROR: Fault = Fault {
    id: "runtime-error",
    title: "The HSA runtime finds no GPU, or refuses to use it",
    explanation: "A call failed, or listed no GPU, and nothing in the installation explains it.",
    fixes: |_| vec![restart_wsl(), update_driver(), report_upstream()],
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static OUTPUT_FLOOD: Fault = Fault {
    id: "output-flood",
    title: "The vendor's code printed megabytes of text",
    explanation: "The doctor keeps only the last lines. A debug variable such as AMD_LOG_LEVEL or \
        HSAKMT_DEBUG_LEVEL is the usual cause, and slows every GPU program.",
    ..Fault::found_by(CheckId::GpuProcesses)
};

pub static PINNED_COPY_HANG: Fault = Fault {
    id: "pinned-copy-hang",
    title: "Copies above 1 MiB never finish",
    explanation: "Above 1 MiB, which is a 512x512 matrix of floats, HIP pins the caller's pages \
        instead of staging the copy, and releasing them blocks. The size of the kernel is not \
        the cause. That pinning is what hung in the upstream report is inferred, and has not \
        been confirmed on hardware.",
    report: Some("ROCm/librocdxg/issues/22"),
    fixes: |setting| {
        vec![Remedy::AvoidPinning.fix(), update_windows(), setting.upgrade_bridge_on_windows_10()]
    },
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static COMPUTE_HANG: Fault = Fault {
    id: "compute-hang",
    title: "GPU work never finishes",
    explanation: "A kernel, or a copy that pins nothing, was submitted and never completed.",
    fixes: |_| vec![restart_wsl(), update_driver(), report_upstream()],
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static RDNA2_COMPUTE_HANG: Fault = Fault {
    id: "rdna2-compute-hang",
    title: "An RDNA2 GPU is listed, but its work never finishes",
    explanation: "AMD does not support gfx10 on WSL. Some people report that it computes, and \
        others that the first copy or kernel hangs, so only the ladder can tell.",
    report: Some("ROCm/legacy-rocm-build/issues/3834"),
    fixes: |_| {
        vec![
            Remedy::DisableSdma.fix(),
            Fix::in_windows("Use native Windows or native Linux with this card")
                .by_maintainer("ROCm/legacy-rocm-build/issues/3371"),
        ]
    },
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static WRONG_RESULT: Fault = Fault {
    id: "wrong-result",
    title: "The GPU computes wrong results",
    explanation: "The ladder's products are exact in 32-bit floats, so rounding cannot explain a \
        difference. --repeat catches results that go wrong only sometimes.",
    fixes: |_| {
        vec![
            Fix::in_windows("Remove any overclock or undervolt"),
            update_driver(),
            report_upstream(),
        ]
    },
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static HIP_BROKEN: Fault = Fault {
    id: "hip-broken",
    title: "HIP fails over a working HSA runtime",
    explanation: "rocminfo looks healthy, but every framework goes through HIP. It reports no \
        device when libamd_comgr is missing, or when it and the runtime are of different releases.",
    fixes: |_| {
        vec![
            Fix::in_wsl("Reinstall HIP and comgr from the same ROCm release as the runtime"),
            Fix::in_wsl("See HIP's own reason").run("AMD_LOG_LEVEL=2 rocdxg-doctor run --verbose"),
        ]
    },
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static WIN10_EXIT_HANG: Fault = Fault {
    id: "win10-exit-hang",
    title: "GPU programs finish their work and never exit",
    explanation: "Before WDDM 3.0, destroying memory that is still resident blocks in the dxg \
        driver. The process sits in state D and survives kill -9. librocdxg 1.2.1 fixes ordinary \
        exits; a process that is killed can still hang.",
    report: Some("ROCm/librocdxg/pull/36"),
    fixes: |setting| vec![update_windows(), setting.upgrade_bridge_on_windows_10()],
    ..Fault::found_by(CheckId::MatmulLadder)
};

pub static STUCK_GPU_PROCESS: Fault = Fault {
    id: "stuck-gpu-process",
    title: "A process is stuck in the GPU driver and cannot be killed",
    explanation: "It keeps its GPU memory until the VM restarts. The doctor starts no GPU work \
        while there is one, since more would probably get stuck too.",
    report: Some("ROCm/librocdxg/issues/17"),
    fixes: |_| vec![restart_wsl()],
    ..Fault::found_by(CheckId::GpuProcesses)
};

pub static IDLE_CPU_SPIN: Fault = Fault {
    id: "idle-cpu-spin",
    title: "An idle GPU program burns two CPU cores",
    explanation: "librocdxg has no interrupts to wait on, and the runtime polls without sleeping. \
        HSA_ENABLE_INTERRUPT makes no difference. From outside, a program that is really busy on \
        two threads looks the same.",
    signatures: &[Signature::new("Runtime::AsyncEventsLoop")],
    severity_in_logs: Severity::Warn,
    report: Some("ROCm/librocdxg/issues/60"),
    fixes: |_| {
        vec![
            Fix::in_wsl("Use a runtime with the fix, which is reported to be in ROCm 10.1")
                .by_maintainer("ROCm/rocm-systems/pull/7898"),
        ]
    },
    ..Fault::found_by(CheckId::GpuProcesses)
};
