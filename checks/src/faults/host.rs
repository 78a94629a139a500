//! Faults of Windows, WSL and the Windows driver.

use super::{Detection, Fault, restart_wsl, update_driver};
use crate::CheckId;
use crate::logs::Signature;
use crate::report::{Fix, Severity};

pub(super) fn update_windows() -> Fix {
    Fix::in_windows("Update to Windows 11 22H2 or later").by_user("ROCm/librocdxg/issues/22")
}

pub(super) static GROUP: &[&Fault] = &[
    &NOT_WSL,
    &WSL1,
    &WINDOWS_TOO_OLD,
    &INTEROP_FAILED,
    &WSL_CONFIG_MALFORMED,
    &DXG_NOT_EXPOSED,
    &HOST_UNRESPONSIVE,
    &NO_AMD_ADAPTER,
    &HOST_DRIVER_MISMATCH,
    &DRIVER_TIMEOUT_TDR,
    &WDDM_TOO_OLD,
    &HWS_OFF,
    &REBAR_OFF,
    &SEGMENT_TYPES_MISSING,
    &AMDGPU_MODULE_ON_WSL,
    &HARMLESS_MESSAGE,
];

pub static NOT_WSL: Fault = Fault {
    id: "not-wsl",
    title: "This is not WSL2",
    explanation: "The machine is neither WSL2 nor native Linux with /dev/kfd, so ROCm has no \
        way to a GPU. In triage, the text comes from native Windows, native Linux or an NVIDIA \
        machine, and the faults of WSL do not apply to it.",
    severity_in_logs: Severity::Info,
    fixes: |_| {
        vec![
            Fix::in_wsl(
                "Run the doctor inside WSL2, or see what it says about a simulated machine",
            )
            .run("rocdxg-doctor demo"),
        ]
    },
    ..Fault::found_by(CheckId::Platform)
};

pub static WSL1: Fault = Fault {
    id: "wsl1",
    title: "This distribution runs under WSL1, which has no GPU",
    explanation: "WSL1 translates system calls and has no virtual GPU. ROCm needs WSL2.",
    signatures: &[Signature::only_if("-Microsoft", |line| line.contains("4.4.0-"))],
    fixes: |setting| {
        // The command is for PowerShell or cmd, which quote differently, so odd names stay out.
        let plain =
            |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        vec![match setting.wsl_distribution.as_deref().filter(plain) {
            Some(name) => Fix::in_windows("Convert the distribution to WSL2")
                .run(format!("wsl --set-version {name} 2")),
            None => {
                Fix::in_windows("Find the distribution's NAME, then run wsl --set-version NAME 2")
                    .run("wsl --list --verbose")
            }
        }]
    },
    ..Fault::found_by(CheckId::Platform)
};

pub static WINDOWS_TOO_OLD: Fault = Fault {
    id: "windows-too-old",
    title: "Windows is older than 11 22H2",
    explanation: "librocdxg relies on WDDM 3.1, which came with Windows 11 22H2 (build 22621). \
        From 1.2.1 it also works on Windows 10, but AMD does not support that, and a GPU program \
        that is killed there can still hang in the kernel.",
    report: Some("ROCm/librocdxg/issues/22"),
    fixes: |_| vec![update_windows()],
    ..Fault::found_by(CheckId::WindowsBuild)
};

pub static INTEROP_FAILED: Fault = Fault {
    id: "interop-failed",
    title: "A Windows program hung or crashed",
    explanation: "The doctor runs reg.exe and cmd.exe to learn the exact Windows build and to \
        find .wslconfig. ROCm does not need them, so this only makes the report less exact.",
    fixes: |_| vec![restart_wsl()],
    ..Fault::found_by(CheckId::WindowsBuild)
};

pub static WSL_CONFIG_MALFORMED: Fault = Fault {
    id: "wsl-config-malformed",
    title: "A line of .wslconfig or wsl.conf is not understood",
    explanation: "The line is not a [section], a key=value setting or a comment, or its size \
        cannot be read. Whatever it was meant to set is not in force.",
    fixes: |_| vec![Fix::in_windows("Correct the line, then restart WSL").run("wsl --shutdown")],
    ..Fault::found_by(CheckId::WslConfig)
};

pub static DXG_NOT_EXPOSED: Fault = Fault {
    id: "dxg-not-exposed",
    title: "WSL has no working /dev/dxg",
    explanation: "/dev/dxg is the guest's only way to the GPU. A custom kernel without dxgkrnl \
        lacks it, and opening it fails with EBADF when Windows attached no GPU to the VM. Its \
        mode is 666, so the render and video groups play no part.",
    signatures: &[
        Signature::new("CreateVm/ConfigureGpu"),
        Signature::only_if("/dev/dxg", |line| line.contains("o such file")),
    ],
    report: Some("microsoft/WSL/issues/41473"),
    fixes: |_| {
        vec![
            Fix::in_windows("Update and restart WSL").run("wsl --update").run("wsl --shutdown"),
            update_driver(),
        ]
    },
    ..Fault::found_by(CheckId::DxgDevice)
};

pub static HOST_UNRESPONSIVE: Fault = Fault {
    id: "host-unresponsive",
    title: "Windows does not answer through /dev/dxg",
    explanation: "Calls on /dev/dxg go to Windows and have no timeout, so every GPU program \
        hangs with them. Where only an optional query or the fence test goes unanswered, and GPU \
        work still verifies, this is information.",
    fixes: |_| vec![restart_wsl(), Fix::in_windows("If that does not help, restart Windows")],
    ..Fault::found_by(CheckId::DxgDevice)
};

pub static NO_AMD_ADAPTER: Fault = Fault {
    id: "no-amd-adapter",
    title: "Windows offers WSL no AMD GPU",
    explanation: "/dev/dxg works, but none of its adapters has AMD's vendor id. The card is \
        disabled, or has no AMD driver in Windows. lspci never shows it in WSL, working or not.",
    fixes: |_| {
        vec![Fix::in_windows("Check that the card is enabled in Device Manager"), update_driver()]
    },
    ..Fault::found_by(CheckId::Adapters)
};

pub static HOST_DRIVER_MISMATCH: Fault = Fault {
    id: "host-driver-mismatch",
    title: "The Windows driver does not go with this ROCm",
    explanation: "Each legacy ROCm for WSL was paired with one Adrenalin release, and librocdxg \
        is used with 26.2.2 or later. Driver numbers do not rise with their dates across \
        branches, so only a driver that our table knows is judged. The evidence that a mismatch \
        is fatal is thin: where ROCm starts, it is ignored.",
    report: Some("ROCm/legacy-rocm-build/issues/5866"),
    fixes: |_| {
        vec![
            Fix::in_windows(
                "Install the Adrenalin release that goes with this ROCm, then restart Windows",
            )
            .by_maintainer("ROCm/legacy-rocm-build/issues/5866"),
        ]
    },
    ..Fault::found_by(CheckId::Adapters)
};

pub static DRIVER_TIMEOUT_TDR: Fault = Fault {
    id: "driver-timeout-tdr",
    title: "Windows has reset the GPU",
    explanation: "Windows resets a GPU that does not yield for 2 seconds, and counts the resets. \
        VAE decoding and other long kernels cause them, but so do games. After a reset during \
        its own run, the doctor starts no more GPU work.",
    report: Some("ROCm/legacy-rocm-build/issues/4119"),
    fixes: |_| {
        vec![
            Fix::in_wsl("Use shorter kernels, such as tiled VAE decoding")
                .by_user("ROCm/legacy-rocm-build/issues/4119"),
            update_driver(),
        ]
    },
    ..Fault::found_by(CheckId::Adapters)
};

pub static WDDM_TOO_OLD: Fault = Fault {
    id: "wddm-too-old",
    title: "The GPU driver is below WDDM 3.1",
    explanation: "Windows is new enough for WDDM 3.1, but the driver reports less, so librocdxg \
        falls back on older ways to count memory.",
    fixes: |_| vec![update_driver()],
    ..Fault::found_by(CheckId::WddmVersion)
};

pub static HWS_OFF: Fault = Fault {
    id: "hws-off",
    title: "Hardware-accelerated GPU scheduling is off",
    explanation: "librocdxg then uses software queues, which is a supported path. It was off on \
        one machine that hung, but was never shown to be the cause. It is a warning only beside \
        a kernel that never finishes.",
    report: Some("ROCm/librocdxg/issues/22"),
    fixes: |_| {
        vec![Fix::in_windows(
            "Turn it on in Settings > System > Display > Graphics, then restart Windows",
        )]
    },
    ..Fault::found_by(CheckId::Hws)
};

pub static REBAR_OFF: Fault = Fault {
    id: "rebar-off",
    title: "Resizable BAR seems to be off",
    explanation: "The CPU sees only a window of the card's memory. The guest cannot read BARs, so \
        this is inferred from a small first memory segment beside a second one. ROCm works \
        either way, and reports the same free memory.",
    report: Some("ROCm/librocdxg/issues/57"),
    fixes: |_| vec![Fix::in_firmware("Enable Above 4G Decoding and Resizable BAR")],
    ..Fault::found_by(CheckId::Rebar)
};

pub static SEGMENT_TYPES_MISSING: Fault = Fault {
    id: "segment-types-missing",
    title: "Windows does not say which memory segment is VRAM",
    explanation: "Segment types came with WDDM 3.1. librocdxg before 1.2.1 cannot count free \
        memory without them: see win10-vram-zero. The first Windows 11, build 22000, lacks them too.",
    report: Some("ROCm/librocdxg/issues/22"),
    fixes: |_| vec![update_windows()],
    ..Fault::found_by(CheckId::Segments)
};

pub static AMDGPU_MODULE_ON_WSL: Fault = Fault {
    id: "amdgpu-module-on-wsl",
    title: "The amdgpu kernel module is of no use on WSL",
    explanation: "The Windows driver owns the GPU, so the Linux module has no device to bind. \
        DKMS, modprobe and custom kernels never produce a /dev/kfd here, whatever amd-smi suggests.",
    signatures: &[
        Signature::new("amdgpu dkms failed for running kernel"),
        Signature::new("Module amdgpu not found in directory"),
        Signature::new("ROCm SMI returned 8"),
        Signature::only_if("modprobe amdgpu", |line| {
            ["$ sudo modprobe amdgpu", "# modprobe amdgpu"]
                .iter()
                .any(|typed| line.ends_with(typed))
        }),
    ],
    severity_in_logs: Severity::Warn,
    report: Some("ROCm/legacy-rocm-build/issues/5007"),
    fixes: |setting| {
        let tool = if setting.without_apt { "dnf" } else { "apt" };
        vec![
            Fix::in_wsl("Remove the module's package, and install ROCm with --no-dkms from now on")
                .run(format!("sudo {tool} remove amdgpu-dkms"))
                .by_maintainer("ROCm/legacy-rocm-build/issues/3470"),
        ]
    },
    ..Fault::found_by(CheckId::Kernel)
};

pub static HARMLESS_MESSAGE: Fault = Fault {
    id: "harmless-message",
    title: "A message that is often blamed, but is not a fault",
    explanation: "Working machines print these too. Triage names them so that nobody spends \
        time on them.",
    found_by: Detection::LogsOnly("It describes a line of text, not a machine."),
    severity_in_logs: Severity::Info,
    ..Fault::found_by(CheckId::Kernel)
};
