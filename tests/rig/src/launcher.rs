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
    let boots = rig::Machine::load(machine)?.boots;
    // If a test's time limit kills this process, the machine goes with it.
    let mut unshare = Command::new("setpriv");
    unshare.args(["--pdeathsig=KILL", "unshare", "--mount", "--uts", "--pid", "--fork"]);
    unshare
        .arg("--kill-child")
        .args(boots.then_some(["--net", "--ipc", "--cgroup"]).iter().flatten());
    if !nix::unistd::geteuid().is_root() {
        unshare.args(["--map-root-user"]).env("RIG_IN_USER_NAMESPACE", "1");
    }
    unshare.arg(this).args(arguments);
    match boots {
        true => rig::boot::supervise(unshare).map(ExitCode::from),
        false => Err(unshare.exec()).context("cannot run unshare"),
    }
}
