//! Running a container engine's client. It is not traced: the engine says what its container did,
//! and a traced Podman could not start its setuid helpers.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::libc::SI_KERNEL;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rocdxg_doctor_checks::facts::{End, Execution};
use signal_hook::consts::{SIGHUP, SIGINT};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::relay;
use super::stop::TIME_TO_END;
use crate::supervise::{signal_name, stopping_signals};

const TICK: Duration = Duration::from_millis(5);

/// Returns how it went, and whether a signal other than Ctrl-C asked the doctor itself to end.
pub fn run(mut command: Command, deadline: Option<Duration>) -> Result<(Execution, bool)> {
    let (ours, theirs) = relay::open().context("cannot read the command's output")?;
    let successor = relay::start_successor(&ours).ok();
    let signals = SignalsInfo::<WithRawSiginfo>::new(stopping_signals())?;
    let name = command.get_program().display().to_string();
    let child = command.stdout(theirs.try_clone()?).stderr(theirs).spawn();
    let child = child.with_context(|| format!("cannot start {name}"))?;
    drop(command);
    let is_over = AtomicBool::new(false);
    let ((end, was_terminated), (output, messages)) = thread::scope(|scope| {
        let relay = thread::Builder::new()
            .spawn_scoped(scope, || relay::run(&ours, successor, &is_over))?;
        let ended = wait(child, signals, deadline);
        is_over.store(true, Ordering::Release);
        anyhow::Ok((ended?, relay.join().map_err(|_| anyhow!("watching the command failed"))??))
    })?;
    Ok((Execution::unwatched(end, output, messages), was_terminated))
}

fn wait(
    mut child: Child,
    mut signals: SignalsInfo<WithRawSiginfo>,
    deadline: Option<Duration>,
) -> Result<(End, bool)> {
    let (pid, started) = (Pid::from_raw(child.id() as i32), Instant::now());
    let steps = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL].into_iter().zip(0..);
    let mut steps = steps
        .filter_map(|(signal, turn)| Some((signal, deadline? + TIME_TO_END * turn)))
        .peekable();
    let (mut was_stopped, mut was_terminated) = (false, false);
    loop {
        // A Ctrl-C that has ended it is pending by then.
        let status = child.try_wait()?;
        for signal in signals.pending() {
            (was_stopped, was_terminated) = (true, was_terminated || signal.si_signo != SIGINT);
            // The terminal has sent its own to the client too.
            if status.is_none() && (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP) {
                let _ = Signal::try_from(signal.si_signo).and_then(|signal| kill(pid, signal));
            }
        }
        if let Some(status) = status {
            let end = match status.signal() {
                _ if was_stopped => End::Stopped,
                Some(signal) => End::Killed(signal_name(signal)),
                None => End::Exited(status.code().unwrap_or_default()),
            };
            return Ok((end, was_terminated));
        }
        if let Some((signal, _)) = steps.next_if(|(_, due)| started.elapsed() >= *due) {
            was_stopped = true;
            let _ = kill(pid, signal);
        }
        thread::sleep(TICK);
    }
}
