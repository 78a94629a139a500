//! The two system calls that watching needs. nix has no `PTRACE_LISTEN`, and cannot name a
//! real-time signal, which it would then fail to pass on.
#![allow(unsafe_code)]

use std::io;

use nix::libc::{self, c_int, c_long, c_uint};

/// What a traced thread has to report. After any but the last, it waits to be resumed.
#[derive(Clone, Copy)]
pub enum Event {
    /// It has started the thread or process with this id.
    Created(u32),
    /// It has become another program.
    Executed,
    /// It is about to end, and still has its memory.
    Exiting,
    /// It is about to get this signal.
    Signalled(c_int),
    /// Job control has stopped it.
    Suspended,
    /// It is new, or has been continued.
    Paused,
    /// With its wait status.
    Ended(c_int),
}

fn request(request: c_uint, thread: u32, data: c_long) -> io::Result<()> {
    // SAFETY: none of these requests takes an address, and the callers' data is a plain number or,
    // for PTRACE_GETEVENTMSG, points to an unsigned long that outlives the call.
    let result = unsafe { libc::ptrace(request, thread as libc::pid_t, 0usize, data) };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Traces a process and all that it starts, until the calling thread ends. System calls do not stop it.
pub fn seize(process: u32) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_TRACEEXIT;
    request(libc::PTRACE_SEIZE, process, options.into())
}

/// Lets a thread do what it would have done untraced. It may have been killed meanwhile.
pub fn resume(thread: u32, event: Event) {
    let _ = match event {
        Event::Ended(_) => Ok(()),
        Event::Suspended => request(libc::PTRACE_LISTEN, thread, 0),
        Event::Signalled(signal) => request(libc::PTRACE_CONT, thread, signal.into()),
        _ => request(libc::PTRACE_CONT, thread, 0),
    };
}

/// The next event of any thread that the calling thread traces, if one is ready.
pub fn next_event() -> Option<(u32, Event)> {
    let (mut status, flags) = (0, libc::WNOHANG | libc::__WALL | libc::__WNOTHREAD);
    // SAFETY: `status` is an int that outlives the call.
    let thread = unsafe { libc::waitpid(-1, &raw mut status, flags) };
    let thread = u32::try_from(thread).ok().filter(|thread| *thread > 0)?;
    let event = match (libc::WIFSTOPPED(status), status >> 16, libc::WSTOPSIG(status)) {
        (false, ..) => Event::Ended(status),
        (_, libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE, _) => {
            let mut new: libc::c_ulong = 0;
            let asked = request(libc::PTRACE_GETEVENTMSG, thread, &raw mut new as c_long);
            asked.map_or(Event::Paused, |()| Event::Created(new as u32))
        }
        (_, libc::PTRACE_EVENT_EXEC, _) => Event::Executed,
        (_, libc::PTRACE_EVENT_EXIT, _) => Event::Exiting,
        (_, libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Event::Paused,
        (_, libc::PTRACE_EVENT_STOP, _) => Event::Suspended,
        (_, _, signal) => Event::Signalled(signal),
    };
    Some((thread, event))
}
