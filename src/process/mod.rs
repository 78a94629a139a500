//! Reading a process: what it was started with, what it has loaded, and where it runs.

pub mod environ;
mod snapshot;
mod start;
mod surroundings;

use std::fs;
use std::io::ErrorKind;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub use snapshot::{Snapshot, is_a_gpu_library};
pub use start::{Start, is_a_shell, is_python, is_setuid};

use crate::proc;

const TIME_TO_READ: Duration = Duration::from_secs(2);

pub enum Reading {
    Read(Box<Snapshot>),
    Refused,
    /// It is stuck, or has given up its memory on its way out.
    Unreadable,
}

/// The shells that started it are still there, unless they made way for it with exec.
fn start_of(pid: u32) -> std::io::Result<Start> {
    let parent = proc::parent(pid);
    let is_a_launcher = |pid: &u32| {
        fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|file| is_a_shell(&file.into()))
    };
    let launcher = parent.filter(is_a_launcher).and_then(|parent| start_of(parent).ok());
    Start::read(pid, launcher.filter(|start| start.script.is_some()).map(Arc::new))
}

/// Yama may refuse even one's own process.
pub fn can_read_memory(pid: u32) -> bool {
    fs::File::open(format!("/proc/{pid}/mem")).is_ok()
}

/// On a thread, since reading the memory of a process that is stuck can get stuck too.
pub fn read(pid: u32) -> Reading {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        let snapshot = start_of(pid).map(|start| {
            let snapshot = Snapshot::take(pid, Arc::new(start));
            let variables = snapshot.variables.or_else(|| environ::now(pid, &proc::mappings(pid)));
            Snapshot { variables, ..snapshot }
        });
        sender.send(snapshot).is_ok()
    });
    match receiver.recv_timeout(TIME_TO_READ) {
        Ok(Ok(snapshot)) => Reading::Read(snapshot.into()),
        Ok(Err(error)) if error.kind() == ErrorKind::PermissionDenied => Reading::Refused,
        _ => Reading::Unreadable,
    }
}
