//! Which ROCm a system that has none should get, and the commands that install it.

use super::standalone::BRIDGE_PACKAGE;
use super::{Action, Fix, FixContext};
use crate::facts::{Gfx, Version};
use crate::tables::packages::{
    APT_REPOSITORY, PACKAGED_ROCM, STANDALONE_INSTALLER, STANDALONE_REPOSITORY, STANDALONE_ROCM,
    UBUNTUS, USUAL_UBUNTU, Ubuntu, needs_a_later_rocm,
};
use crate::tables::support::Support;

pub(super) const INSTALL: &str = "sudo amdgpu-install -y --usecase=rocm --no-dkms";
pub(crate) const DISTRO_RUNTIME: &str = "libhsa-runtime64-1";
pub(crate) const DISTRO_THUNK: &str = "libhsakmt1";

#[derive(Clone, Copy)]
pub(crate) enum Release {
    /// The last one for the standalone librocdxg, which more people have run.
    Standalone(Ubuntu),
    /// One whose packages include librocdxg.
    Packaged(Ubuntu),
}

impl Release {
    /// None where AMD has no packages for this distribution that suit the GPU.
    pub fn choose(context: &FixContext) -> Option<Self> {
        let ubuntu = ubuntu(context)?;
        let is_named = context.gfx.is_some() || context.device_id.is_some();
        let is_too_new = context.gfx.is_some_and(needs_a_later_rocm)
            || (is_named && Support::of(context.gfx) == Support::Unknown);
        match ubuntu.has_standalone_rocm && !is_too_new {
            true => Some(Self::Standalone(ubuntu)),
            // Only the standalone librocdxg is known to read the dids.conf that these need.
            false if context.gfx.is_some_and(Gfx::is_rdna2) => None,
            false => Some(Self::Packaged(ubuntu)),
        }
    }
}

/// The distribution, if AMD has packages for it. One that is not known is taken for the usual one.
pub(crate) fn ubuntu(context: &FixContext) -> Option<Ubuntu> {
    match &context.distribution {
        Some(own) => UBUNTUS.into_iter().find(|it| own.id == "ubuntu" && own.version == it.version),
        None => (!context.without_apt).then_some(USUAL_UBUNTU),
    }
}

/// Adds the commands, which need curl. librocdxg must be installed after them.
pub(crate) fn install_standalone(fix: Fix, ubuntu: Ubuntu, context: &FixContext) -> Fix {
    let folder = format!("amdgpu-install/{STANDALONE_ROCM}/ubuntu/{}", ubuntu.codename);
    // Some older installers have higher numbers, and must not run in place of this one.
    let installer = format!("sudo apt install -y --allow-downgrades ./{STANDALONE_INSTALLER}");
    let install = without_standalone_bridge(INSTALL, context);
    fix.run(format!("from={STANDALONE_REPOSITORY}/{folder}"))
        .run(format!("curl -fLO \"$from/{STANDALONE_INSTALLER}\""))
        .run(format!("sudo apt update && {installer} && {install}"))
}

/// Adds the commands, which need curl and gpg.
pub(crate) fn install_packaged(fix: Fix, ubuntu: Ubuntu, context: &FixContext) -> Fix {
    const KEY: &str = "/etc/apt/keyrings/amdrocm.gpg";
    let (release, suite) = (PACKAGED_ROCM.truncated(2), ubuntu.version.replace('.', ""));
    let source = [
        "Types: deb".into(),
        format!("URIs: {APT_REPOSITORY}/core/packages/ubuntu{suite}/"),
        "Suites: stable".into(),
        "Components: main".into(),
        "Architectures: amd64".into(),
        format!("Signed-By: {KEY}"),
    ];
    // Without a target, the package has the kernels for all of them.
    let target = context.gfx.filter(|_| Support::of(context.gfx) != Support::Unknown);
    let target = target.map_or(String::new(), |gfx| format!("-{gfx}"));
    let install = format!("sudo apt -y install amdrocm{release}{target}");
    let installed = fix
        .run("sudo mkdir -p /etc/apt/keyrings")
        .run(format!(
            "curl -fsSL {APT_REPOSITORY}/gpg/packages.gpg | sudo gpg --yes --dearmor -o {KEY}"
        ))
        // AMD's instructions use this name, and apt complains of a source that it has twice.
        .then(write("/etc/apt/sources.list.d/amdrocm-stable.sources", &source))
        .run(format!("sudo apt update && {}", without_standalone_bridge(&install, context)));
    register_libraries(installed, release)
}

/// Adds the commands that make the loader find a ROCm from AMD's amdrocm packages.
pub(crate) fn register_libraries(fix: Fix, rocm: Version) -> Fix {
    let folder = format!("/opt/rocm/core-{}/lib", rocm.truncated(2));
    fix.then(write("/etc/ld.so.conf.d/amdrocm.conf", &[folder])).run("sudo ldconfig")
}

fn write(path: &str, lines: &[String]) -> Action {
    Action::WriteFile { path: path.into(), lines: lines.into(), needs_root: true }
}

/// `install`, so that it runs only once the standalone librocdxg is gone. That crashes ROCm 10.1,
/// and has made folders of /opt/rocm and its lib, one of which each release needs for a link.
pub(super) fn without_standalone_bridge(install: &str, context: &FixContext) -> String {
    let is_gone = format!("! dpkg -s {BRIDGE_PACKAGE} >/dev/null 2>&1");
    match context.has_package(BRIDGE_PACKAGE) {
        true => format!("{{ {is_gone} || sudo apt -y purge {BRIDGE_PACKAGE}; }} && {install}"),
        false => install.into(),
    }
}

pub(crate) fn remove_distributions() -> Fix {
    let summary = "Remove the distribution's build of ROCm's runtime, and the packages that need \
                   it. apt lists them first";
    Fix::new("remove-distro-runtime", summary)
        .run(format!("sudo apt remove {DISTRO_RUNTIME} {DISTRO_THUNK}"))
        .by_user("andweng/wsl-rocm")
}
