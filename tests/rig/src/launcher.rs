//! usage: rig MACHINE COMMAND...
//!
//! MACHINE is a name in tests/rig/machines, or a path. In it, `rocdxg-doctor` is the one built
//! beside this program, or else $RIG_DOCTOR.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [machine, command @ ..] = &arguments[..] else { bail!("usage: rig MACHINE COMMAND...") };
    let this = std::env::current_exe()?;
    if std::process::id() == 1 {
        let built = this.ancestors().nth(2).context("the launcher is not in a target folder")?;
        return Ok(ExitCode::from(rig::enter(&rig::Machine::load(machine)?, built, command)?));
    }
    let mut unshare = Command::new("unshare");
    unshare.args(["--mount", "--uts", "--pid", "--fork", "--kill-child"]);
    if !nix::unistd::geteuid().is_root() {
        unshare.args(["--map-root-user"]).env("RIG_IN_USER_NAMESPACE", "1");
    }
    Err(unshare.arg(this).args(arguments).exec()).context("cannot run unshare")
}
