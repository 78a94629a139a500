//! The fixes that several faults offer.

use super::action::move_aside;
use super::environment::{container_flags, unit_lines};
use super::{Action, Fix, FixContext, Place};
use crate::facts::{EnvChange, FilePath};
use crate::shell::quote;
use crate::tables::releases::{FIRST_ROCM_WITH_IN_TREE_BRIDGE, NEWEST_BRIDGE};
use crate::variables::{DETECTION, LIBRARY_PATH, PRELOAD};

pub fn add_to_library_path(folder: FilePath) -> Fix {
    Fix::for_change(EnvChange::prepend(LIBRARY_PATH, folder))
}

pub fn preload(library: FilePath) -> Fix {
    Fix::for_change(EnvChange::prepend(PRELOAD, library))
}

pub fn unset(variable: &'static str) -> Fix {
    Fix::for_change(EnvChange::unset(variable))
}

/// A drop-in called `name` that makes `change` for a system service.
pub fn drop_in(service: &str, name: &str, change: EnvChange) -> Action {
    Action::WriteFile {
        path: format!("/etc/systemd/system/{service}.service.d/{name}.conf").into(),
        lines: [vec!["[Service]".into()], unit_lines(&[change].into())].concat(),
        needs_root: true,
    }
}

/// Adds the step that moves the files aside, from a folder that only a shell can work out.
pub fn move_aside_by_hand(fix: Fix, folder_word: &str, prefix: &str) -> Fix {
    move_aside(folder_word, prefix).into_iter().fold(fix, Fix::run)
}

pub fn restart_wsl() -> Fix {
    Fix::new("restart-wsl", "Restart WSL; this ends everything that runs in it")
        .at(Place::Windows)
        .run("wsl --shutdown")
}

pub fn restart_wsl_then_windows() -> Vec<Fix> {
    let windows = Fix::new("restart-windows", "If that does not help, restart Windows");
    vec![restart_wsl(), windows.at(Place::Windows)]
}

pub fn update_driver() -> Fix {
    Fix::new("update-driver", "Install AMD's current Adrenalin driver, then restart Windows")
        .at(Place::Windows)
}

pub fn update_windows() -> Fix {
    Fix::new("update-windows", "Update to Windows 11 22H2 or later")
        .at(Place::Windows)
        .by_user("ROCm/librocdxg/issues/22")
}

pub fn update_windows_or_bridge(context: &FixContext) -> Vec<Fix> {
    let summary = "Or use librocdxg 1.2.1 or later, which AMD does not support on Windows 10";
    let bridge = install_release(Fix::new("install-librocdxg", summary), "rocdxg-roct", context);
    vec![update_windows(), bridge.by_user("ROCm/librocdxg/pull/36")]
}

pub fn close_windows_programs() -> Fix {
    Fix::new("close-windows-programs", "Close the programs that hold video memory")
        .at(Place::Windows)
        .by_user("ROCm/librocdxg/issues/57")
}

pub fn report_upstream() -> Fix {
    Fix::new("report-upstream", "Send this report to AMD, at github.com/ROCm/rocm-systems")
        .run("rocdxg-doctor run --format markdown")
}

/// Adds the commands that fetch and install a package of the newest standalone librocdxg.
pub fn install_release(fix: Fix, package: &str, context: &FixContext) -> Fix {
    let file = format!("{package}_{NEWEST_BRIDGE}_amd64.deb");
    let fix = fix
        .run(format!("from=https://github.com/ROCm/librocdxg/releases/download/v{NEWEST_BRIDGE}"))
        .run(format!("curl -fLO \"$from/{file}\""));
    if context.without_apt {
        fix.run(format!("ar x {file} && sudo tar -C / --keep-directory-symlink -xf data.tar.*"))
            .run("sudo ldconfig")
    } else {
        fix.run(format!("sudo dpkg -i {file} && sudo ldconfig"))
    }
}

/// Installs the librocdxg that goes with this generation of ROCm.
pub fn install_bridge(context: &FixContext) -> Fix {
    if context.rocm.is_some_and(|rocm| rocm >= FIRST_ROCM_WITH_IN_TREE_BRIDGE) {
        return Fix::new("install-librocdxg", "Install the librocdxg that is built with this ROCm")
            .run(format!("sudo {} install amdrocm-wsl", context.package_manager()));
    }
    let fix = Fix::new("install-librocdxg", format!("Install librocdxg {NEWEST_BRIDGE}"));
    install_release(fix, "rocdxg-roct", context)
}

pub fn install_rocm(context: &FixContext) -> Fix {
    if context.without_apt {
        let summary = "Install ROCm 7.2.1 or later for this distribution, without the amdgpu \
                       kernel module, and then librocdxg";
        return install_release(Fix::new("install-rocm", summary), "rocdxg-roct", context);
    }
    let summary = "Get amdgpu-install 7.2.1 or later from repo.radeon.com, then install ROCm and \
                   librocdxg";
    let fix =
        Fix::new("install-rocm", summary).run("sudo amdgpu-install -y --usecase=rocm --no-dkms");
    install_release(fix, "rocdxg-roct", context).changing(EnvChange::set(DETECTION, "1"))
}

pub fn replace_rocm(context: &FixContext) -> Vec<Fix> {
    let remove =
        Fix::new("remove-rocm", "If amdgpu-install put the old release there, remove it first")
            .run("sudo amdgpu-install --uninstall --rocmrelease=all")
            .by_maintainer("ROCm/legacy-rocm-build/issues/5535");
    let remove = (!context.without_apt).then_some(remove);
    remove.into_iter().chain([install_rocm(context).by_unlinked_user()]).collect()
}

/// A ROCm build of PyTorch, for this GPU where its target is known.
pub fn install_torch(context: &FixContext) -> Fix {
    let (index, package) = match context.gfx {
        Some(gfx) => ("https://stable.repo.amd.com/rocm/whl-next/", format!("torch[device-{gfx}]")),
        None => ("https://download.pytorch.org/whl/rocm7.2", "torch".into()),
    };
    let (pip, package) = (context.pip(), quote(&package));
    Fix::new(
        "install-rocm-torch",
        "Install a ROCm build of PyTorch, after the app's own requirements",
    )
    .run(format!("{pip} install --force-reinstall --index-url {index} {package}"))
}

pub fn docker_flags(context: &FixContext) -> Fix {
    let bridge = quote(&format!("{}:/usr/lib/librocdxg.so", context.bridge_path()));
    let variables = container_flags(&[EnvChange::set(DETECTION, "1")].into()).join(" ");
    Fix::new(
        "pass-dxg-to-container",
        "Start the container with the distribution's own docker and these flags, in place of \
         /dev/kfd and /dev/dri; set IMAGE to an image with ROCm 7.1 or later",
    )
    .run(format!(
        "docker run -it --device=/dev/dxg -v /usr/lib/wsl/lib/libdxcore.so:/usr/lib/libdxcore.so \
         -v {bridge} {variables} \"$IMAGE\""
    ))
    .by_maintainer("ROCm/librocdxg")
}
