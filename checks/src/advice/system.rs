//! The distribution and its packages.

use super::{Action, Fix};
use crate::evidence::stack::Stack;
use crate::facts::Version;
use crate::tables::packages::{UBUNTUS, USUAL_UBUNTU, Ubuntu};

pub(crate) const DISTRO_RUNTIME: &str = "libhsa-runtime64-1";
pub(crate) const DISTRO_THUNK: &str = "libhsakmt1";

/// The distribution, if AMD has packages for it. One that is not known is taken for the usual one.
pub(crate) fn ubuntu(stack: &Stack) -> Option<Ubuntu> {
    match &stack.distribution {
        Some(distribution) => UBUNTUS
            .into_iter()
            .find(|it| distribution.id == "ubuntu" && distribution.version == it.version),
        None => (!stack.without_apt).then_some(USUAL_UBUNTU),
    }
}

/// Adds the commands that make the loader find a ROCm from AMD's amdrocm packages.
pub(crate) fn register_libraries(fix: Fix, rocm: Version) -> Fix {
    let folder = format!("/opt/rocm/core-{}/lib", rocm.truncated(2));
    fix.then(write("/etc/ld.so.conf.d/amdrocm.conf", &[folder])).run("sudo ldconfig")
}

pub(crate) fn write(path: &str, lines: &[String]) -> Action {
    Action::WriteFile { path: path.into(), lines: lines.into(), needs_root: true }
}

pub(crate) fn remove_distributions() -> Fix {
    let summary = "Remove the distribution's build of ROCm's runtime, and the packages that need \
                   it. apt lists them first";
    Fix::new("remove-distro-runtime", summary)
        .run(format!("sudo apt remove {DISTRO_RUNTIME} {DISTRO_THUNK}"))
        .by_user("andweng/wsl-rocm")
}
