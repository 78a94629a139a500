//! Faults of the ROCm installation itself.

use super::{Fault, Setting};
use crate::CheckId;
use crate::logs::Signature;
use crate::report::{Fix, Severity};

fn replace_rocm(setting: &Setting) -> Vec<Fix> {
    let remove = Fix::in_wsl("If amdgpu-install put the old release there, remove it first")
        .run("sudo amdgpu-install --uninstall --rocmrelease=all")
        .by_maintainer("ROCm/legacy-rocm-build/issues/5535");
    let remove = (!setting.without_apt).then_some(remove);
    remove.into_iter().chain([setting.install_rocm().by_unlinked_user()]).collect()
}

pub(super) static GROUP: &[&Fault] = &[
    &ROCM_MISSING,
    &NATIVE_RUNTIME_ON_WSL,
    &TORCH_BUNDLED_HSA_RUNTIME,
    &DISTRO_ROCM_PACKAGES_SHADOW,
    &CONDA_GLIBCXX,
    &MISSING_ROCM_LIBS,
    &LIBRARY_UNLOADABLE,
    &WSL_PACKAGE_NOT_PUBLISHED,
    &WSL_USECASE_REMOVED,
    &DISTRO_UNSUPPORTED,
    &SMI_NEEDS_AMDGPU,
];

pub static ROCM_MISSING: Fault = Fault {
    id: "rocm-missing",
    title: "ROCm is not installed",
    explanation: "There is no libhsa-runtime64 on the loader's path, under /opt/rocm, or in the \
        active Python environment. If ROCm lives in another environment, name it with --python.",
    fixes: |setting| vec![setting.install_rocm().by_unlinked_user()],
    ..Fault::found_by(CheckId::Runtime)
};

pub static NATIVE_RUNTIME_ON_WSL: Fault = Fault {
    id: "native-runtime-on-wsl",
    title: "This ROCm is built for native Linux only",
    explanation: "A stock HSA runtime before ROCm 7.1 knows only /dev/kfd. It reports \
        HSA_STATUS_ERROR_OUT_OF_RESOURCES, though nothing is short of resources.",
    report: Some("ROCm/legacy-rocm-build/issues/5535"),
    fixes: replace_rocm,
    ..Fault::found_by(CheckId::Runtime)
};

pub static TORCH_BUNDLED_HSA_RUNTIME: Fault = Fault {
    id: "torch-bundled-hsa-runtime",
    title: "PyTorch loads its own HSA runtime, which cannot reach the GPU here",
    explanation: "The wheel's copy of libhsa-runtime64 wins over the system's, so rocminfo works \
        and PyTorch finds no GPU. It returns whenever torch is reinstalled. A bundled copy is no \
        fault in itself: one from ROCm 7.1 or later works with librocdxg, and must stay.",
    report: Some("ROCm/hip/issues/3710"),
    fixes: |setting| {
        let asked = r#""$(python3 -c 'import torch; print(torch.__path__[0])')/lib""#;
        let folder = setting.runtime.as_ref().map_or(asked.into(), |file| file.parent().quoted());
        vec![
            Fix::in_wsl("Move the wheel's copy aside, so that the system's is used")
                .run(format!("lib={folder}"))
                .run(r#"mkdir -p "$lib/aside" && mv "$lib"/libhsa-runtime64.so* "$lib/aside""#)
                .by_maintainer("ROCm/legacy-rocm-build/issues/4749"),
            setting.install_torch(),
        ]
    },
    ..Fault::found_by(CheckId::Runtime)
};

pub static DISTRO_ROCM_PACKAGES_SHADOW: Fault = Fault {
    id: "distro-rocm-packages-shadow",
    title: "The distribution's own ROCm packages are used instead of AMD's",
    explanation: "Ubuntu 24.04 ships ROCm 5.7 in the system folders, with no support for \
        /dev/dxg. Its libraries and its rocminfo hide a working install under /opt/rocm.",
    report: Some("andweng/wsl-rocm"),
    fixes: |_| {
        vec![
            Fix::in_wsl("Remove the distribution's runtime")
                .run("sudo apt remove libhsa-runtime64-1 libhsakmt1")
                .by_user("andweng/wsl-rocm"),
        ]
    },
    ..Fault::found_by(CheckId::Runtime)
};

pub static CONDA_GLIBCXX: Fault = Fault {
    id: "conda-glibcxx",
    title: "The libstdc++ that gets loaded is too old for ROCm",
    explanation: "A conda environment brings its own libstdc++, which wins over the system's and \
        lacks a GLIBCXX_ version that the HSA runtime or librocdxg needs.",
    signatures: &[Signature::only_if("GLIBCXX_3.", |line| line.contains("not found"))],
    report: Some("ROCm/legacy-rocm-build/issues/3914"),
    fixes: |_| {
        vec![
            Fix::in_wsl("Give the conda environment a newer libstdc++")
                .run("conda install -c conda-forge 'libstdcxx-ng>=12'"),
            Fix::in_wsl("Or link the system's into it, keeping the old one as a backup")
                .run(r#"ln -sfb /usr/lib/x86_64-linux-gnu/libstdc++.so.6 "${CONDA_PREFIX:?}/lib/""#)
                .by_user("ROCm/legacy-rocm-build/issues/3914"),
        ]
    },
    ..Fault::found_by(CheckId::Runtime)
};

pub static MISSING_ROCM_LIBS: Fault = Fault {
    id: "missing-rocm-libs",
    title: "A ROCm library that the program needs cannot be found",
    explanation: "The program was built for another ROCm release, the ROCm install is \
        incomplete, or its folder is not registered with the loader.",
    signatures: &[Signature::only_if(": cannot open shared object file", names_a_rocm_library)],
    report: Some("ROCm/legacy-rocm-build/issues/6053"),
    fixes: |_| {
        vec![Fix::in_wsl(
            "Install the ROCm release that the program was built for, or a build of the program for \
         this release",
        )]
    },
    ..Fault::found_by(CheckId::Runtime)
};

pub static LIBRARY_UNLOADABLE: Fault = Fault {
    id: "library-unloadable",
    title: "A ROCm library is there, but cannot be loaded",
    explanation: "The file is truncated, built for another machine, unreadable, or a loop of links.",
    fixes: |_| vec![Fix::in_wsl("Reinstall the package that the file belongs to")],
    ..Fault::found_by(CheckId::Runtime)
};

pub static WSL_PACKAGE_NOT_PUBLISHED: Fault = Fault {
    id: "wsl-package-not-published",
    title: "AMD published no WSL runtime for this ROCm release",
    explanation: "hsa-runtime-rocr4wsl-amdgpu exists for a few releases between 6.1.3 and 7.2.0. \
        With any other, amdgpu-install --usecase=wsl stops at apt.",
    signatures: &[Signature::only_if("rocr4wsl-amdgpu", |line| {
        // apt's words are translated, and its "E:" is not. A failed download names the file.
        let is_an_error =
            line.split_whitespace().any(|word| word == "E:") && !line.contains(".deb");
        is_an_error
            || line.contains("Unable to locate")
            || line.contains("no installation candidate")
    })],
    report: Some("ROCm/legacy-rocm-build/issues/5361"),
    fixes: replace_rocm,
    ..Fault::found_by(CheckId::Runtime)
};

pub static WSL_USECASE_REMOVED: Fault = Fault {
    id: "wsl-usecase-removed",
    title: "This amdgpu-install no longer has the wsl use case",
    explanation: "From 7.2.1, WSL takes the ordinary ROCm and librocdxg. Older guides fail at \
        once, which does not mean that the GPU is unsupported.",
    signatures: &[Signature::only_if("Usecase implementation", |line| line.contains("wsl"))],
    fixes: |setting| vec![setting.install_rocm().by_unlinked_user()],
    ..Fault::found_by(CheckId::Runtime)
};

pub static DISTRO_UNSUPPORTED: Fault = Fault {
    id: "distro-unsupported",
    title: "AMD's WSL packages do not fit this distribution",
    explanation: "AMD builds them for Ubuntu 22.04, 24.04 and 26.04, each from its own \
        repository. Other distributions can work, as Debian 13 does, so this is information \
        wherever a runtime is installed.",
    signatures: &[Signature::only_if(" : Depends: ", |line| {
        (line.contains("rocr4wsl") || line.contains("rocdxg")) && line.contains("but")
    })],
    report: Some("Comfy-Org/ComfyUI/issues/6434"),
    fixes: |_| {
        vec![
            Fix::in_windows("Use a supported Ubuntu, with AMD's repository for that release")
                .run("wsl --install Ubuntu-24.04")
                .by_maintainer("ROCm/legacy-rocm-build/issues/4064"),
        ]
    },
    ..Fault::found_by(CheckId::Runtime)
};

pub static SMI_NEEDS_AMDGPU: Fault = Fault {
    id: "smi-needs-amdgpu",
    title: "The stock amd-smi and rocm-smi cannot work on WSL",
    explanation: "They read the amdgpu module's files, which WSL does not have. This says nothing \
        about compute. librocdxg 1.2.1 and later come with an amd-smi for WSL; there is no \
        such rocm-smi.",
    signatures: &[
        Signature::new("amdgpu not found in modules"),
        Signature::new("/sys/module/amdgpu/initstate"),
        Signature::new("check amdgpu version and module status"),
        Signature::new("Drivers not loaded (amdgpu"),
        Signature::new("initialize amdsmi - Error code: 34"),
        Signature::new("ROCm SMI returned 8"),
        Signature::new("AMDSMI_STATUS_DRIVER_NOT_LOADED"),
        Signature::new("amd-smi unavailable"),
    ],
    severity_in_logs: Severity::Info,
    report: Some("ROCm/amdsmi/issues/75"),
    fixes: |setting| {
        vec![
            Fix::in_wsl("See memory and sensors without it").run("rocdxg-doctor gpus"),
            setting
                .install_release(Fix::in_wsl("Install the amd-smi for WSL"), "rocdxg-amd-smi-lib")
                .by_user("ROCm/librocdxg/issues/6"),
        ]
    },
    ..Fault::found_by(CheckId::Smi)
};

/// Whether `name` is a file of ROCm's, other than the bridge.
pub fn is_rocm_library(name: &str) -> bool {
    const FAMILIES: [&str; 7] =
        ["libroc", "libhip", "libamd", "libhsa", "libMIOpen", "librccl", "libmigraphx"];
    FAMILIES.iter().any(|family| name.starts_with(family)) && !name.starts_with("librocdxg")
}

fn names_a_rocm_library(line: &str) -> bool {
    let subject = line.split(": cannot open shared object file").next().unwrap_or_default();
    // librocdxg looks for the runtime's unversioned name, and carries on without it.
    !line.contains("dlopen libhsa-runtime64.so")
        && !line.contains("hsa_loader_init")
        && !subject.contains("aqlprofile")
        && subject.rsplit([' ', ':', '/', '\'', '"']).next().is_some_and(is_rocm_library)
}
