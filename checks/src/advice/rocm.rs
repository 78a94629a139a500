//! The ROCm that the system already has.

use super::standalone::RUNTIME_PACKAGE;
use crate::evidence::stack::Stack;
use crate::facts::Generation;

pub(crate) const INSTALLER: &str = "amdgpu-install";

/// Whether the system has a ROCm for WSL, other than a legacy one that is the program's.
pub(crate) fn has_another_for_wsl(stack: &Stack) -> bool {
    let legacy =
        stack.program_runtime().filter(|runtime| runtime.generation == Generation::LegacyWsl);
    let own = legacy.map(|runtime| &runtime.library.file);
    let systems = stack.system_runtime().filter(|system| Some(&system.library.file) != own);
    systems.is_some_and(|system| system.generation != Generation::KfdOnly)
        || stack.install.as_ref().is_some_and(|install| !install.wsl_runtimes_on_disk.is_empty())
        || stack.has_package(RUNTIME_PACKAGE)
}
