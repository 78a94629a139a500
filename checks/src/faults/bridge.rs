//! Faults of librocdxg, and of what it needs.

use super::{Detection, Fault};
use crate::CheckId;
use crate::facts::{DidsConf, FilePath};
use crate::logs::Signature;
use crate::remedy::Remedy;
use crate::report::Fix;

pub(super) static GROUP: &[&Fault] = &[
    &LIBROCDXG_MISSING,
    &LIBROCDXG_NOT_ON_LOADER_PATH,
    &LIBROCDXG_ABI_MISMATCH,
    &LIBDXCORE_MISSING,
    &TWO_HSA_RUNTIMES,
    &DIDS_LINE_IGNORED,
    &LIBROCDXG_BUILD_NEEDS_SDK,
    &GPU_NOT_IN_DEVICE_TABLE,
    &SECOND_ADAPTER_BREAKS_ENUMERATION,
    &CONTAINER_MISSING_BRIDGE,
    &CONTAINER_DEV_KFD,
];

pub static LIBROCDXG_MISSING: Fault = Fault {
    id: "librocdxg-missing",
    title: "librocdxg, ROCm's bridge to /dev/dxg, is not installed",
    explanation: "The bridge is a separate package, which installing ROCm does not bring. \
        Without it, the runtime prints a loader error and then segfaults.",
    report: Some("ROCm/librocdxg/issues/35"),
    fixes: |setting| vec![setting.install_bridge().by_maintainer("ROCm/librocdxg/issues/35")],
    ..Fault::found_by(CheckId::Bridge)
};

pub static LIBROCDXG_NOT_ON_LOADER_PATH: Fault = Fault {
    id: "librocdxg-not-on-loader-path",
    title: "librocdxg is installed, but the loader cannot find it",
    explanation: "The runtime asks for librocdxg.so by bare name. The loader's cache is stale, a \
        launcher overwrote LD_LIBRARY_PATH, or only the versioned name exists. The messages are \
        those of librocdxg-missing.",
    report: Some("ROCm/librocdxg/issues/46"),
    fixes: |setting| {
        vec![
            Remedy::LibraryPath(setting.bridge_path().parent())
                .fix()
                .by_maintainer("ROCm/librocdxg/issues/46"),
        ]
    },
    ..Fault::found_by(CheckId::Bridge)
};

pub static LIBROCDXG_ABI_MISMATCH: Fault = Fault {
    id: "librocdxg-abi-mismatch",
    title: "librocdxg is too old for this ROCm",
    explanation: "The runtime asks the bridge for a function that it does not export, and \
        segfaults. The file's version says little, so the doctor compares symbols.",
    signatures: &[
        Signature::only_if("undefined symbol: hsaKmt", |line| {
            line.contains("librocdxg.so") && !line.contains("hsaKmtOpenKFD")
        }),
        Signature::only_if("DxgAbiCheck", |line| {
            line.contains("mismatch") || line.contains("DxgAbiCheck failed")
        }),
    ],
    report: Some("ROCm/librocdxg/issues/4"),
    fixes: |setting| vec![setting.install_bridge().by_maintainer("ROCm/librocdxg/issues/4")],
    ..Fault::found_by(CheckId::Bridge)
};

pub static LIBDXCORE_MISSING: Fault = Fault {
    id: "libdxcore-missing",
    title: "Microsoft's libdxcore cannot be found",
    explanation: "WSL mounts it at /usr/lib/wsl/lib, unless wsl.conf says otherwise. On native \
        Linux the message means that the WSL runtime package was installed by mistake.",
    signatures: &[
        Signature::new("libdxcore.so: cannot open shared object file"),
        Signature::new("Cannot load libdxcore.so"),
        Signature::new("Failed to load libdxcore.so"),
    ],
    report: Some("ROCm/legacy-rocm-build/issues/4053"),
    fixes: |_| {
        vec![
            Remedy::LibraryPath(FilePath::from("/usr/lib/wsl/lib")).fix(),
            Fix::in_wsl("On native Linux, replace the WSL runtime with the native one")
                .run("sudo apt install hsa-rocr hsa-runtime-rocr4wsl-amdgpu-")
                .by_user("ROCm/legacy-rocm-build/issues/4053"),
        ]
    },
    ..Fault::found_by(CheckId::Bridge)
};

pub static TWO_HSA_RUNTIMES: Fault = Fault {
    id: "two-hsa-runtimes",
    title: "librocdxg cannot call back into the app's own HSA runtime",
    explanation: "Ollama and prebuilt llama.cpp load a private copy of the runtime. Older \
        librocdxg looks for the runtime again by another name, and the app hangs while it loads \
        a model.",
    signatures: &[Signature::only_if("undefined symbol: hsa_", |line| line.contains("librocdxg"))],
    report: Some("unslothai/unsloth/pull/7295"),
    fixes: |_| {
        vec![
            Remedy::Preload(FilePath::from("/opt/rocm/lib/libhsa-runtime64.so.1"))
                .fix()
                .by_user("unslothai/unsloth/pull/7295"),
        ]
    },
    ..Fault::found_by(CheckId::Bridge)
};

pub static DIDS_LINE_IGNORED: Fault = Fault {
    id: "dids-line-ignored",
    title: "librocdxg silently ignores a line of dids.conf",
    explanation: "A line is device_id,major,minor,stepping, such as 0x7480,11,0,2. An id without \
        0x is decimal, and a space before a comma spoils the line. Built-in ids win, and so does \
        the first of two lines for one id.",
    report: Some("ROCm/librocdxg/pull/44"),
    fixes: |setting| {
        vec![
            Fix::in_wsl("Correct the line")
                .run(format!("sudoedit {}", DidsConf::path_for(&setting.bridge_path()).quoted())),
        ]
    },
    ..Fault::found_by(CheckId::Bridge)
};

pub static LIBROCDXG_BUILD_NEEDS_SDK: Fault = Fault {
    id: "librocdxg-build-needs-sdk",
    title: "Building librocdxg cannot find the Windows SDK",
    explanation: "WIN_SDK does not name the shared folder of the SDK that is installed. It \
        matters only to the compiler, and a package needs no SDK.",
    found_by: Detection::LogsOnly("A failed build leaves nothing installed to examine."),
    signatures: &[Signature::only_if("ntstatus.h", |line| {
        line.contains("No such file") || line.contains("file not found")
    })],
    report: Some("ROCm/librocdxg/issues/18"),
    fixes: |setting| {
        vec![
            setting.install_bridge().by_maintainer("ROCm/librocdxg/issues/46"),
            Fix::in_wsl("Or point the compiler at the newest SDK on drive C")
                .run("kits='/mnt/c/Program Files (x86)/Windows Kits/10/Include'")
                .run(r#"export CPATH="$(ls -d "$kits"/*/shared | tail -n 1)${CPATH:+:$CPATH}""#)
                .by_user("ROCm/librocdxg/issues/18"),
        ]
    },
    ..Fault::found_by(CheckId::Bridge)
};

pub static GPU_NOT_IN_DEVICE_TABLE: Fault = Fault {
    id: "gpu-not-in-device-table",
    title: "The GPU is not on the WSL runtime's list of devices",
    explanation: "librocdxg and the legacy runtime take only the PCI device ids that they list. \
        From librocdxg 1.2.1, dids.conf adds ids. HSA_OVERRIDE_GFX_VERSION does not, because the \
        list is keyed by id.",
    signatures: &[Signature::new("ROCR: unsupported GPU")],
    report: Some("ROCm/librocdxg/pull/44"),
    fixes: |setting| {
        let file = DidsConf::path_for(&setting.bridge_path());
        let add = match setting.device_id.zip(setting.gfx) {
            Some((id, gfx)) => Fix::in_wsl("Add the GPU to dids.conf (librocdxg 1.2.1 or later)")
                .run(format!("sudo mkdir -p {}", file.parent().quoted()))
                .run(format!(
                    r"printf '\n{id},{},{},{}\n' | sudo tee -a {}",
                    gfx.major,
                    gfx.minor,
                    gfx.stepping,
                    file.quoted()
                )),
            None => Fix::in_wsl(format!(
                "With librocdxg 1.2.1 or later, add a line device_id,major,minor,stepping to \
                 {file}; this shows the id"
            ))
            .run("rocdxg-doctor gpus"),
        };
        vec![add.by_maintainer("ROCm/librocdxg/pull/44"), setting.install_bridge()]
    },
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static SECOND_ADAPTER_BREAKS_ENUMERATION: Fault = Fault {
    id: "second-adapter-breaks-enumeration",
    title: "Another display adapter makes the legacy runtime abort",
    explanation: "In ROCm 6.3.4 for WSL, one unsupported adapter, most often an NVIDIA card, \
        fails the listing of them all. librocdxg skips such adapters.",
    signatures: &[Signature::only_if("thunk_proxy::QueryAdapterInfo", |line| {
        line.contains("Assertion")
    })],
    report: Some("ROCm/legacy-rocm-build/issues/4460"),
    fixes: |setting| {
        vec![
            Fix::in_windows("Disable the other adapters in Device Manager")
                .by_maintainer("ROCm/legacy-rocm-build/issues/4460"),
            setting.install_rocm(),
        ]
    },
    ..Fault::found_by(CheckId::HsaAgents)
};

pub static CONTAINER_MISSING_BRIDGE: Fault = Fault {
    id: "container-missing-bridge",
    title: "The container was not given the GPU's device and libraries",
    explanation: "A container needs /dev/dxg, libdxcore.so and librocdxg.so from the \
        distribution. Windows' docker.exe mounts empty folders in their place.",
    report: Some("microsoft/WSL/issues/40988"),
    fixes: |setting| vec![setting.docker_flags()],
    ..Fault::found_by(CheckId::Bridge)
};

pub static CONTAINER_DEV_KFD: Fault = Fault {
    id: "container-dev-kfd",
    title: "The container asks for /dev/kfd, which WSL does not have",
    explanation: "The flags come from instructions for native Linux. --privileged cannot supply \
        a device that does not exist, and swapping the device alone leaves the app on the CPU.",
    signatures: &[
        Signature::only_if("adding custom device", |line| {
            line.contains("/dev/kfd") || line.contains("/dev/dri")
        }),
        Signature::new("stat /dev/kfd: no such file"),
    ],
    report: Some("ROCm/legacy-rocm-build/issues/1893"),
    fixes: |setting| vec![setting.docker_flags()],
    ..Fault::found_by(CheckId::Containers)
};
