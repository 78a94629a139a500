//! Faults, and misunderstandings, of GPU memory.

use super::Fault;
use super::host::update_windows;
use crate::CheckId;
use crate::logs::{Signature, free_and_total};
use crate::report::{Fix, Severity};

fn close_programs() -> Fix {
    Fix::in_windows("Close the programs that hold video memory").by_user("ROCm/librocdxg/issues/57")
}

pub(super) static GROUP: &[&Fault] = &[
    &WIN10_VRAM_ZERO,
    &FREE_VRAM_LOWER_THAN_WINDOWS,
    &VRAM_BELOW_REQUIRED,
    &FREE_VRAM_DOES_NOT_TRACK,
    &APU_MEMORY_EXCEEDS_VM_RAM,
    &APU_POOL_CAPPED,
    &VRAM_OVERCOMMIT_PAGING,
];

pub static WIN10_VRAM_ZERO: Fault = Fault {
    id: "win10-vram-zero",
    title: "ROCm reports 4096 bytes of free VRAM, which is an error code",
    explanation: "librocdxg before 1.2.1 finds VRAM by its segment type, which Windows gives \
        only from 11 22H2. Finding none, it returns HSA_STATUS_ERROR, 0x1000, as a size. The \
        card is not full, and neither it nor Resizable BAR is at fault.",
    signatures: &[
        Signature::new("Failed to get segment id for type"),
        Signature::only_if("(4096,", |line| {
            free_and_total(line).is_some_and(|(free, _)| free.0 == 4096)
        }),
    ],
    report: Some("ROCm/librocdxg/issues/22"),
    fixes: |setting| vec![update_windows(), setting.upgrade_bridge_on_windows_10()],
    ..Fault::found_by(CheckId::VramAvail)
};

pub static FREE_VRAM_LOWER_THAN_WINDOWS: Fault = Fault {
    id: "free-vram-lower-than-windows",
    title: "WSL reports less free VRAM than Windows does, by design",
    explanation: "ROCm on WSL reports what is physically free on the whole card, as Linux does. \
        Native Windows reports a budget for one process, which counts memory that it could take \
        from others.",
    severity_in_logs: Severity::Info,
    report: Some("ROCm/librocdxg/issues/57"),
    fixes: |_| vec![close_programs()],
    ..Fault::found_by(CheckId::VramAvail)
};

pub static VRAM_BELOW_REQUIRED: Fault = Fault {
    id: "vram-below-required",
    title: "Less VRAM is free than --require-vram asks for",
    explanation: "No chosen GPU has that much physically free. The run starts no GPU work, so \
        that a CI job fails early.",
    fixes: |_| vec![close_programs()],
    ..Fault::found_by(CheckId::VramAvail)
};

pub static FREE_VRAM_DOES_NOT_TRACK: Fault = Fault {
    id: "free-vram-does-not-track",
    title: "The runtime's free figure cannot be trusted",
    explanation: "It exceeds the total, or did not fall when the doctor allocated memory. \
        Frameworks that size a model by it may choose wrongly. A Windows program that freed \
        memory at the same moment would look the same.",
    fixes: |setting| vec![setting.install_bridge()],
    ..Fault::found_by(CheckId::VramAvail)
};

pub static APU_MEMORY_EXCEEDS_VM_RAM: Fault = Fault {
    id: "apu-memory-exceeds-vm-ram",
    title: "The APU offers more GPU memory than the WSL VM has RAM",
    explanation: "The pool includes Windows' shared memory, while WSL gets half of the host's RAM \
        by default. A model that fits the pool can swap, or be killed, while it loads.",
    severity_in_logs: Severity::Info,
    report: Some("microsoft/WSL/issues/11151"),
    fixes: |_| {
        vec![
        Fix::in_windows(
            "Raise memory= and swap= under [wsl2] in %USERPROFILE%\\.wslconfig, leaving enough for \
             Windows, then restart WSL",
        )
        .run("wsl --shutdown")
        .by_unlinked_user(),
    ]
    },
    ..Fault::found_by(CheckId::VramAvail)
};

pub static APU_POOL_CAPPED: Fault = Fault {
    id: "apu-pool-capped",
    title: "The APU's pool is capped at the VM's RAM",
    explanation: "librocdxg before 1.1.2 sizes an APU's pool from the VM's memory, and leaves the \
        dedicated carve-out unused.",
    report: Some("ROCm/legacy-rocm-build/issues/6022"),
    fixes: |setting| vec![setting.install_bridge().by_user("ROCm/legacy-rocm-build/issues/6022")],
    ..Fault::found_by(CheckId::VramAvail)
};

pub static VRAM_OVERCOMMIT_PAGING: Fault = Fault {
    id: "vram-overcommit-paging",
    title: "A program asked for more VRAM than there is",
    explanation: "Windows then pages over PCIe instead of failing, so the job crawls or seems to \
        hang. Unlike the dxg lines at boot, this kernel message means something.",
    signatures: &[Signature::new("dxgkio_make_resident: Ioctl failed: -12")],
    severity_in_logs: Severity::Warn,
    fixes: |_| {
        vec![
            Fix::in_wsl("Use a smaller model or batch, or lower vLLM's --gpu-memory-utilization")
                .by_unlinked_user(),
        ]
    },
    ..Fault::found_by(CheckId::Kernel)
};
