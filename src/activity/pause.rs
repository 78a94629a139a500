//! Holding one thread of another process still, for as long as it takes to copy its stack.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;

/// The thread goes on after this, whether or not its stack has been copied.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// A thread stops only once it gets a core, and it is not paused until then.
const TIME_TO_STOP: Duration = Duration::from_millis(200);
/// Linux's own number for a call that is made again unless a signal handler runs.
const ERESTARTNOHAND: i64 = 514;
/// The calls that fail with EINTR after any pause, and have done nothing by then. See signal(7).
const NOT_RESTARTED: [i64; 19] = [
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_io_getevents,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_recvmmsg,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
];

#[derive(Clone, Copy, PartialEq)]
pub struct Registers {
    pub ip: u64,
    pub sp: u64,
    /// Linux does not show it for a thread that is merely asleep.
    pub bp: Option<u64>,
}

/// The thread goes on when this is dropped.
pub struct Paused {
    pub registers: Registers,
    release: Sender<()>,
}

impl Paused {
    /// Says whether the thread was held until now.
    pub fn release(self) -> bool {
        self.release.send(()).is_ok()
    }
}

/// Asks a thread's tracer to stop it, and then to call [`hold`].
pub struct PauseRequest {
    pub thread: u32,
    reply: Sender<io::Result<Paused>>,
}

/// How requests reach a tracer.
pub type Tracer = Box<dyn Fn(PauseRequest) + Send>;

pub fn pause(thread: u32, tracer: &Tracer) -> io::Result<Paused> {
    let (reply, answer): (_, Receiver<_>) = mpsc::channel();
    tracer(PauseRequest { thread, reply });
    answer.recv_timeout(TIME_TO_STOP).unwrap_or(Err(io::ErrorKind::TimedOut.into()))
}

impl PauseRequest {
    pub fn interrupt(&self) -> nix::Result<()> {
        ptrace::interrupt(Pid::from_raw(self.thread as i32))
    }

    /// For the tracer. It fails with ESRCH while the thread has not stopped.
    pub fn hold(&self) -> nix::Result<()> {
        let thread = Pid::from_raw(self.thread as i32);
        let mut all = ptrace::getregs(thread)?;
        if all.rax as i64 == -i64::from(libc::EINTR)
            && NOT_RESTARTED.contains(&(all.orig_rax as i64))
        {
            all.rax = -ERESTARTNOHAND as u64;
            ptrace::setregs(thread, all)?;
        }
        let (release, released) = mpsc::channel();
        let registers = Registers { ip: all.rip, sp: all.rsp, bp: Some(all.rbp) };
        let _ = self.reply.send(Ok(Paused { registers, release }));
        let _ = released.recv_timeout(LONGEST_PAUSE);
        Ok(())
    }
}

/// For a process that nobody traces. Each pause has a tracer of its own, since Linux lets go of all
/// that a thread traces when that ends or is killed: of a thread that never stopped too, and with
/// any signal that it was about to get.
pub fn own_tracer() -> Tracer {
    Box::new(|request| {
        let trace = move || {
            if let Err(error) = seize_and_hold(&request) {
                let _ = request.reply.send(Err(error.into()));
            }
        };
        let _ = thread::Builder::new().spawn(trace);
    })
}

fn seize_and_hold(request: &PauseRequest) -> nix::Result<()> {
    ptrace::seize(Pid::from_raw(request.thread as i32), Options::empty())?;
    request.interrupt()?;
    let started = Instant::now();
    loop {
        match request.hold() {
            Err(Errno::ESRCH) if started.elapsed() < TIME_TO_STOP => {
                thread::sleep(Duration::from_micros(100))
            }
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Child, Command, Stdio};

    use super::*;
    use crate::proc;

    /// It waits in epoll_wait for its input, and prints what that returned.
    fn poller() -> Child {
        let script = r#"my $events = pack "LQ", 1, 0; my $poller = syscall(291, 0);
            syscall(233, $poller, 1, 0, $events); print syscall(232, $poller, $events, 1, -1), "\n""#;
        let mut perl = Command::new("perl");
        let child =
            perl.args(["-e", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let call = format!("/proc/{}/syscall", child.id());
        wait_until(|| std::fs::read_to_string(&call).unwrap().starts_with("232 "));
        child
    }

    fn wait_until(holds: impl Fn() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < Duration::from_secs(60));
            thread::sleep(Duration::from_millis(1));
        }
    }

    #[test]
    fn a_thread_goes_on_even_if_it_is_never_released_and_its_call_does_not_fail() {
        let mut child = poller();
        let pid = child.id();
        let paused =
            std::iter::repeat_with(|| pause(pid, &own_tracer())).take(100).find_map(Result::ok);
        wait_until(|| proc::status(pid).unwrap().tracerpid == 0);
        assert!(!paused.unwrap().release());

        child.stdin.as_ref().unwrap().write_all(b"x").unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert_eq!(printed.unwrap().unwrap(), "1");
        assert!(child.wait().unwrap().success());
    }
}
