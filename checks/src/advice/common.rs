//! The fixes that several faults offer.

use super::environment::drop_in_lines;
use super::{Action, Fix, FixPlace, driver};
use crate::evidence::stack::Stack;
use crate::facts::{EnvChange, FilePath};
use crate::symptoms::PASSIVE_RUN;
use crate::tables::packages::USUAL_UBUNTU;
use crate::variables::{LIBRARY_PATH, PRELOAD};

pub fn add_to_library_path(folder: FilePath) -> Fix {
    Fix::for_change(EnvChange::prepend(LIBRARY_PATH, folder))
}

pub fn preload(library: FilePath) -> Fix {
    Fix::for_change(EnvChange::prepend(PRELOAD, library))
}

pub fn unset(variable: &'static str) -> Fix {
    Fix::for_change(EnvChange::unset(variable))
}

/// The drop-in that makes `change` for the service whose drop-ins are in `folder`.
pub fn drop_in(folder: &FilePath, change: EnvChange, needs_root: bool) -> Action {
    // One name for each variable, which sorts after the override.conf of `systemctl edit`.
    let name = change.variable().to_lowercase().replace('_', "-");
    let path = folder.join(&format!("zz-{name}.conf"));
    Action::WriteFile { path, lines: drop_in_lines(change), needs_root }
}

/// The next step where a log leaves open which fix is safe. `what` is a whole sentence.
pub fn examine_the_machine(what: &str) -> Fix {
    let summary =
        format!("{what}. For the exact commands, run this on the machine that runs the program");
    Fix::new("examine-the-machine", summary).run(PASSIVE_RUN)
}

/// Clears the driver's state.
pub fn restart(stack: &Stack) -> Fix {
    match stack.is_native_linux {
        true => Fix::new("restart-machine", "Restart the machine"),
        false => restart_wsl(),
    }
}

pub fn restart_wsl() -> Fix {
    Fix::new("restart-wsl", "Restart WSL, which stops every program that is running in it")
        .at(FixPlace::Windows)
        .run("wsl --shutdown")
}

pub fn restart_wsl_then_windows() -> Vec<Fix> {
    let windows = Fix::new("restart-windows", "If that does not help, restart Windows");
    vec![restart_wsl(), windows.at(FixPlace::Windows)]
}

pub fn restore_dxg_mode() -> Fix {
    Fix::new("restore-dxg-mode", "Restore the usual permissions of /dev/dxg")
        .run("sudo chmod 666 /dev/dxg")
}

pub fn update_driver() -> Fix {
    Fix::new(driver::UPDATE, "Install AMD's current Adrenalin driver, then restart Windows")
        .at(FixPlace::Windows)
}

pub fn remove_overclock(stack: &Stack) -> Fix {
    let place = if stack.is_native_linux { FixPlace::Wsl } else { FixPlace::Windows };
    Fix::new("remove-overclock", "Remove any overclock or undervolt").at(place)
}

pub fn update_windows() -> Fix {
    Fix::new("update-windows", "Update to Windows 11 22H2 or later")
        .at(FixPlace::Windows)
        .by_user("ROCm/librocdxg/issues/22")
}

pub fn install_ubuntu(summary: impl Into<String>, name: Option<&str>) -> Fix {
    let name = name.map_or(String::new(), |name| format!(" --name {name}"));
    let command = format!("wsl --install Ubuntu-{}{name}", USUAL_UBUNTU.version);
    Fix::new("use-supported-ubuntu", summary).at(FixPlace::Windows).run(command)
}

/// For a GPU on which no ROCm is known to work on WSL.
pub fn do_without_rocm() -> Fix {
    let summary = "Use Vulkan in Windows itself, as llama.cpp, LM Studio and Ollama can. For \
                   PyTorch, use native Linux, with an old or community build of ROCm";
    Fix::new("use-vulkan-or-native-linux", summary)
}

pub fn close_windows_programs() -> Fix {
    Fix::new("close-windows-programs", "Close the programs that are using VRAM")
        .at(FixPlace::Windows)
        .by_user("ROCm/librocdxg/issues/57")
}

pub fn print_the_install(summary: impl Into<String>) -> Fix {
    Fix::new("print-the-install", summary).run("rocdxg-doctor setup")
}

pub fn repeat_the_test(summary: &str) -> Fix {
    Fix::new("repeat-the-test", summary).run("rocdxg-doctor run --repeat 50 --deadline 600")
}

pub fn report_upstream() -> Fix {
    Fix::new("report-upstream", "Send this report to AMD, at github.com/ROCm/rocm-systems")
        .run("rocdxg-doctor run --format markdown")
}
