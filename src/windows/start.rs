//! A start through wsl.exe, as from PowerShell, a .bat file or a shortcut.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;

use rocdxg_doctor_checks::facts::{Fact, FromWindows};
use rocdxg_doctor_checks::faults;

use crate::launch::Launch;
use crate::login::User;
use crate::proc;

/// `None` if a shell has started the doctor. With `asks_a_shell`, the user's startup files are run.
pub fn probe(launch: &Launch, asks_a_shell: bool) -> Option<FromWindows> {
    // WSL gives this variable to all that it starts. A shell counts itself in SHLVL, unless it only
    // hands over to one command, as the one that wsl.exe uses does.
    launch.get("WSL_DISTRO_NAME")?;
    let is_counted = launch.get("SHLVL").is_some_and(|level| level != "0");
    // dash does not count.
    let is_under_a_login_shell = || {
        let words = proc::command_line(parent_id()).unwrap_or_default();
        words.first().is_some_and(|name| name.as_bytes().starts_with(b"-"))
    };
    if is_counted || is_under_a_login_shell() {
        return None;
    }
    let differences = asks_a_shell.then(|| differences(launch)).flatten();
    let differs_in = differences.map_or(Fact::unknown("no terminal was asked"), Fact::Known);
    Some(FromWindows { differs_in })
}

fn differences(launch: &Launch) -> Option<Vec<String>> {
    let terminal = User::with(launch.clone()).ok()?.terminal(launch).ok()?;
    let variables = terminal.was_reached.then_some(terminal.variables)?;
    let terminal = Launch { variables, ..Launch::default() };
    let names = faults::recorded().variables.iter();
    Some(names.filter(|name| terminal.get(name) != launch.get(name)).cloned().collect())
}
