//! The signal dispositions that the doctor needs, whatever it inherited.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::proc;

/// Returns the flag that Ctrl-C and its like set.
pub fn take_over() -> io::Result<Arc<AtomicBool>> {
    // While SIGCHLD is ignored the kernel reaps our children itself, and their fate is lost.
    flag::register(SIGCHLD, Arc::default())?;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in stopping_signals() {
        flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

pub fn stopping_signals() -> impl Iterator<Item = i32> {
    // nohup ignores SIGHUP so that the run outlives its terminal.
    [SIGINT, SIGTERM].into_iter().chain((!proc::ignores_signal("self", SIGHUP)).then_some(SIGHUP))
}

pub fn signal_name(number: i32) -> String {
    nix::sys::signal::Signal::try_from(number)
        .map_or(format!("signal {number}"), |signal| signal.to_string())
}
