//! Running probes at the same time, on a machine that may have no thread to spare.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rocdxg_doctor_checks::facts::Fact;

use crate::supervise::Supervisor;

/// Runs both at once, or else one after the other.
pub fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl Fn() -> B + Sync,
) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &second);
        (first(), thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(&second))
    })
}

/// A probe on a thread of its own, since even reading a file can hang on a dead mount.
pub struct Background<T>(mpsc::Receiver<T>);

impl<T: Send + 'static> Background<T> {
    pub fn start(probe: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        // If there is no thread to be had, the sender is dropped, and `finish` says so.
        let _ = std::thread::Builder::new().spawn(move || sender.send(probe()).is_ok());
        Self(receiver)
    }

    pub fn finish(self, supervisor: &Supervisor) -> Fact<T> {
        loop {
            match self.0.recv_timeout(Duration::from_millis(20)) {
                Ok(result) => return Fact::Known(result),
                Err(RecvTimeoutError::Disconnected) => {
                    return Fact::unknown("the check failed, or no thread could be started for it");
                }
                Err(_) if supervisor.cutoff().is_some() => {
                    return Fact::unknown("the check was stopped early");
                }
                Err(_) => {}
            }
        }
    }
}
