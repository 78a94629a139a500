//! One child process: reading its two streams without ever blocking, and ending it.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rocdxg_doctor_checks::facts::{Ending, Process, Step};

use super::tail::Tail;
use super::{KILL_GRACE, Supervisor};
use crate::procfs;

const TICK_MILLIS: u8 = 20;
/// Enough to empty a full pipe, yet an end to what a surviving grandchild keeps writing.
const LAST_READS: usize = 64;

/// Takes a child's reply, and knows when the child has taken too long.
pub trait Listener {
    fn hear(&mut self, bytes: &[u8]);
    /// The allowance that it has overrun, if it has.
    fn overdue(&mut self) -> Option<Duration>;
}

pub struct Running {
    child: Child,
    /// The reply, then the chatter. Each is `None` once it has ended.
    streams: [Option<File>; 2],
    tail: Tail,
}

/// The child gets its own process group, so that whatever it starts can be killed with it.
pub fn spawn(mut command: Command, reply: OwnedFd, chatter: OwnedFd) -> io::Result<Running> {
    let child = command.process_group(0).spawn()?;
    Ok(Running {
        child,
        streams: [Some(reply.into()), Some(chatter.into())],
        tail: Tail::default(),
    })
}

impl Running {
    /// Reads what is ready, waiting up to `millis` for something to be. Says whether it read.
    fn read(&mut self, millis: u8, listener: &mut dyn Listener) -> bool {
        let mut polled: Vec<_> = self
            .streams
            .iter()
            .flatten()
            .map(|s| PollFd::new(s.as_fd(), PollFlags::POLLIN))
            .collect();
        if polled.is_empty() || !poll(&mut polled, millis).is_ok_and(|ready| ready > 0) {
            return false;
        }
        let mut is_ready =
            polled.iter().map(|fd| fd.any().unwrap_or(true)).collect::<Vec<_>>().into_iter();
        let mut buffer = [0; 1 << 15];
        for (index, slot) in self.streams.iter_mut().enumerate() {
            let Some(stream) = slot.as_mut().filter(|_| is_ready.next() == Some(true)) else {
                continue;
            };
            match stream.read(&mut buffer) {
                Ok(0) | Err(_) => *slot = None,
                Ok(length) if index == 0 => listener.hear(&buffer[..length]),
                Ok(length) => self.tail.push(&buffer[..length]),
            }
        }
        true
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    fn kill_group(&self) {
        let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
    }

    /// Kills it, and says whether it is still there after the grace or at `deadline`.
    fn survives_kill(&mut self, deadline: Instant) -> bool {
        self.kill_group();
        let grace_ends = Instant::now() + KILL_GRACE;
        while self.status().is_none() {
            if Instant::now() >= grace_ends.min(deadline) {
                // With the grace cut short, it may only be slow.
                return grace_ends <= deadline
                    || procfs::threads(self.child.id()).iter().any(|t| t.is_blocked());
            }
            sleep(Duration::from_millis(2));
        }
        false
    }
}

impl Supervisor {
    pub(super) fn watch(
        &self,
        started: io::Result<Running>,
        listener: &mut dyn Listener,
    ) -> Process {
        let process = |ending, survived_kill, tail: &Tail| Process {
            ending,
            stage: Step::Start.into(),
            survived_kill,
            output: tail.lines(),
            output_bytes: tail.total,
            vendor_micros: 0,
        };
        let mut running = match started {
            Ok(running) => running,
            Err(error) => {
                return process(Ending::NotStarted(error.to_string()), false, &Tail::default());
            }
        };
        let mut nap = Duration::from_micros(50);
        let ending = loop {
            // Both streams close a moment before the child can be reaped, or before it gets stuck.
            if !running.read(TICK_MILLIS, listener) && running.streams.iter().all(Option::is_none) {
                sleep(nap);
                nap = (nap + nap / 4).min(Duration::from_millis(TICK_MILLIS.into()));
            }
            if let Some(status) = running.status() {
                break ending_of(status);
            }
            if let Some(allowance) = listener.overdue() {
                break Ending::Hung {
                    seconds: allowance.as_secs_f64(),
                    wchan: procfs::wchan(running.child.id()),
                };
            }
            if self.cutoff().is_some() {
                break Ending::CutOff;
            }
        };
        let survived_kill = running.survives_kill(self.deadline);
        (0..LAST_READS).take_while(|_| running.read(0, listener)).for_each(drop);
        process(ending, survived_kill, &running.tail)
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.signal() {
        Some(number) => Ending::Crashed(
            Signal::try_from(number).map_or(format!("signal {number}"), |s| s.to_string()),
        ),
        None => Ending::Exited(status.code().unwrap_or_default()),
    }
}
