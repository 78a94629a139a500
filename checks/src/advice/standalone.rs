//! The packages of librocdxg's own releases, which ROCm needs before it has the library itself.

use super::Fix;
use super::prerequisite::install_unless;
use crate::evidence::owner::Owner;
use crate::evidence::stack::Stack;
use crate::facts::{Package, Runtime};
use crate::tables::packages::BRIDGE_DOWNLOADS;
use crate::tables::releases::{
    FIRST_ROCM_WITH_IN_TREE_BRIDGE, FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE, NEWEST_BRIDGE,
};

pub(crate) const BRIDGE_PACKAGE: &str = "rocdxg-roct";
/// The librocdxg of ROCm 7.14 and 10.0.
pub(crate) const IN_TREE_PACKAGE: &str = "amdrocm-wsl";
pub(crate) const RUNTIME_PACKAGE: &str = "amdrocm-runtime";

/// Adds the commands that fetch `package` of the newest release, and names the file.
pub(crate) fn download(fix: Fix, package: &str) -> (Fix, String) {
    let file = format!("{package}_{NEWEST_BRIDGE}_amd64.deb");
    let fix = fix.run(format!("from={BRIDGE_DOWNLOADS}/v{NEWEST_BRIDGE}"));
    (fix.run(format!("curl -fLO \"$from/{file}\"")), file)
}

/// Adds the commands that fetch and install `package` of the newest release.
pub(crate) fn install(fix: Fix, package: &str, stack: &Stack) -> Fix {
    let fix = fix.run_all(install_unless("command -v curl", "curl", stack));
    let (fix, file) = download(fix, package);
    fix.run_all(unpack(&file, stack))
}

/// The commands that install the package in `file`.
pub(crate) fn unpack(file: &str, stack: &Stack) -> Vec<String> {
    match stack.without_apt {
        true => vec![
            format!("ar x {file} && sudo tar -C / --keep-directory-symlink -xf data.tar.*"),
            "sudo ldconfig".into(),
        ],
        false => vec![format!("sudo dpkg -i {file} && sudo ldconfig")],
    }
}

/// AMD's wheels may load the system's librocdxg in place of their own, and crash on it, unless
/// their own has the bare name too. These commands come before that is installed.
pub(crate) fn shield_the_wheels(stack: &Stack) -> Vec<String> {
    let runtimes = stack.bundles().filter_map(|(consumer, _)| consumer.runtime.known());
    let of_wheels = runtimes
        .filter(|runtime| stack.owner_of(&runtime.library.path) == Owner::SdkWheel)
        .filter(|runtime| runtime.rocm.is_none_or(|rocm| rocm >= FIRST_ROCM_WITH_IN_TREE_BRIDGE))
        .map(|runtime| runtime.library.path.parent().quoted());
    let is_needless = "[[ ! -e $lib/librocdxg.so.1 || -e $lib/librocdxg.so ]]";
    let link = format!(r#"{is_needless} || ln -s librocdxg.so.1 "$lib/librocdxg.so""#);
    of_wheels.flat_map(|folder| [format!("lib={folder}"), link.clone()]).collect()
}

/// Whether dpkg has the newest release of the bridge.
pub(crate) fn is_installed(stack: &Stack) -> bool {
    stack.packages(BRIDGE_PACKAGE).any(|package| package.number() >= Some(NEWEST_BRIDGE))
}

/// Whether installing the bridge would break the system's ROCm. It goes into /opt/rocm/lib, which is a link
/// to the newest release's own folder, so dpkg sees no conflict and replaces that release's copy.
pub(crate) fn would_harm_the_system(stack: &Stack) -> bool {
    let is_too_new = |release| release >= FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;
    let may_be_too_new =
        |runtime: &Runtime| runtime.rocm.map_or(runtime.has_abi_handshake, is_too_new);
    let systems_bridge = stack.system().and_then(|system| system.bridge.known());
    stack.system_runtime().is_some_and(may_be_too_new)
        || stack.packages(RUNTIME_PACKAGE).filter_map(Package::number).any(is_too_new)
        || stack.has_package(IN_TREE_PACKAGE)
        || systems_bridge.is_some_and(|bridge| bridge.release().is_none())
}
