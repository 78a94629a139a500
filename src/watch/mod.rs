//! Starting the user's command, and watching it until it ends or is stopped.

mod clients;
mod family;
mod input;
mod observer;
mod ptrace;
mod relay;
mod stop;
pub mod untraced;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use family::Family;
pub use input::Input;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::{SigSet, Signal, kill, raise};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use observer::{Link, Observed};
use ptrace::Event;
use rocdxg_doctor_checks::facts::{Activity, End, Execution, Fact, PeakMemory};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGWINCH};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use stop::{Stop, Suspension};

use crate::launch::Launch;
use crate::process::Snapshot;
use crate::supervise::stopping_signals;
use crate::{files, proc, worker};

/// The first argument of the process that becomes the command.
pub const ARGUMENT: &str = "__start";
/// How long what the command left running is watched, so that it can start its program.
const TIME_TO_SETTLE: Duration = Duration::from_secs(1);

/// What to start: a file, its words from the zeroth on, and the rest.
#[derive(Clone)]
pub struct Invocation {
    pub file: OsString,
    pub words: Vec<OsString>,
    pub launch: Launch,
}

pub struct WatchedCommand {
    /// The process that is the program, as it was at its end.
    pub snapshot: Snapshot,
    pub execution: Execution,
    /// What it was doing, if it had to be stopped.
    pub activity: Option<Activity>,
    pub peak_memory: PeakMemory,
    /// Whether a signal other than Ctrl-C asked the doctor itself to end.
    pub was_terminated: bool,
}

/// The command's processes at the end of the watch.
struct Traced {
    family: Family,
    left_running: Vec<u32>,
    was_terminated: bool,
}

/// Waits for the doctor to attach, then becomes the command. Returns why it could not.
pub fn start_when_traced() -> u8 {
    let mut words = std::env::args_os().skip(2);
    let _ = raise(Signal::SIGSTOP);
    let mut command = Command::new(words.next().unwrap_or_default());
    let error = command.arg0(words.next().unwrap_or_default()).args(words).exec();
    error.raw_os_error().unwrap_or(Errno::EINVAL as i32) as u8
}

pub fn watch(command: &Invocation, deadline: Option<Duration>) -> Result<WatchedCommand> {
    let (ours, theirs) = relay::open().context("cannot read the command's output")?;
    // A script opens it anew when it writes to /dev/stderr.
    let owner = command.launch.account.as_ref().map(|account| account.user);
    let _ = owner.map(|user| std::os::unix::fs::fchown(&theirs, Some(user), None));
    let successor = relay::start_successor(&ours).ok();
    let (openings, kills_before) = (watch_the_devices(), proc::out_of_memory_kills());
    let (is_over, (wakeups, waker)) = (AtomicBool::new(false), UnixStream::pair()?);
    let (observer, link) = observer::pair(&waker)?;
    // Only the tracer takes these, so it knows of a Ctrl-C before it sees the program die of it.
    let requests = SigSet::from_iter(stopping_signals().flat_map(Signal::try_from));
    requests.thread_block()?;
    // The kernel detaches all that a thread traces when that thread ends.
    let threads = thread::scope(|scope| {
        let relay = || relay::run(&ours, successor, &is_over);
        let relay = thread::Builder::new().spawn_scoped(scope, relay)?;
        let trace = || trace(command, (&ours, theirs), (wakeups, waker), link, requests, deadline);
        let tracer = thread::Builder::new().spawn_scoped(scope, trace);
        let observed = observer.run(openings.known(), deadline);
        let traced = tracer.map(|tracer| tracer.join());
        is_over.store(true, Ordering::Release);
        let failed = |_| anyhow!("watching the command failed");
        anyhow::Ok((traced?.map_err(failed)?, relay.join().map_err(failed)?, observed))
    });
    requests.thread_unblock()?;
    let (traced, relayed, Observed { activity, peak }) = threads?;
    let (Traced { family, left_running, was_terminated }, (output, messages)) = (traced?, relayed?);

    let end_of_command = family.end_of_root.clone().unwrap_or(End::Stopped);
    let unprivileged = family.unprivileged.clone();
    let (program, handed_to) =
        family.into_program(&left_running).ok_or_else(|| cannot_start(command, &end_of_command))?;
    let kills = kills_before.zip(proc::out_of_memory_kills());
    let execution = Execution {
        end: program.end,
        end_of_command,
        opened_gpu: openings.map(|openings| openings.read_events().is_ok()),
        ran_out_of_memory: kills.map(|(before, after)| after > before).ok_or("not counted").into(),
        output,
        messages,
        left_running,
        unprivileged,
        handed_to,
    };
    let peak_memory = PeakMemory {
        gpu: peak.ok_or("Windows gave no figure for it").into(),
        ram: program.snapshot.peak_ram.ok_or("it was not read").into(),
    };
    // One that ended by itself has got past whatever it was doing.
    let activity = activity.filter(|_| execution.end == End::Stopped);
    Ok(WatchedCommand {
        snapshot: program.snapshot,
        execution,
        activity,
        peak_memory,
        was_terminated,
    })
}

fn cannot_start(command: &Invocation, end: &End) -> anyhow::Error {
    let reason = match end {
        End::Exited(code)
            if *code == Errno::ENOENT as i32 && Path::new(&command.file).is_file() =>
        {
            "it needs ./ before its name, or the interpreter named in its first line was not \
             found, which also happens when the file has Windows line endings"
                .into()
        }
        End::Exited(code) => files::reason(&std::io::Error::from_raw_os_error(*code)),
        _ => "it was stopped before it could start".into(),
    };
    anyhow!("cannot start {}: {reason}", command.file.display())
}

/// The events do not say who opened a device, so they can show only that nothing did.
fn watch_the_devices() -> Fact<Inotify> {
    let watched =
        Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).and_then(|inotify| {
            let watch = |device| {
                inotify.add_watch(device, AddWatchFlags::IN_OPEN | AddWatchFlags::IN_ONESHOT)
            };
            watch("/dev/dxg").or_else(|_| watch("/dev/kfd")).map(|_| inotify)
        });
    watched.map_err(|_| "the program's use of the GPU could not be watched").into()
}

/// `relay` has our end of the command's output, and its own.
fn trace(
    command: &Invocation,
    relay: (&File, OwnedFd),
    (mut wakeups, waker): (UnixStream, UnixStream),
    mut observer: Link,
    requests: SigSet,
    deadline: Option<Duration>,
) -> Result<Traced> {
    signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(stopping_signals())?;
    requests.thread_unblock()?;
    let mut suspension = Suspension::take_over()?;
    let mut family = Family::new(start(command, relay.1)?);
    let (started, mut ended) = (Instant::now(), None);
    let (mut stop, mut was_terminated, mut looked) = (Stop::default(), false, Instant::now());
    loop {
        let event = ptrace::next_event();
        for signal in signals.pending() {
            was_terminated |= signal.si_signo != SIGINT;
            stop.request(&signal);
        }
        if ended.is_none() && deadline.is_some_and(|limit| started.elapsed() >= limit) {
            stop.pass_the_deadline();
        }
        family.is_stopping = stop.has_begun();
        observer.serve(&family, &stop, event);
        if let Some((thread, event)) = event {
            match event {
                Event::Signalled(SIGWINCH) => relay::pass_size_on(relay.0),
                Event::Signalled(signal) => stop.note(thread, signal),
                _ => {}
            }
            family.note(thread, event);
            ptrace::resume(thread, event);
        }
        suspension.follow();
        let is_settled = family.end_of_root.is_some()
            && !family.is_stopping
            && ended.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_SETTLE;
        // A command that never stops reporting events must still be stopped.
        let may_look = event.is_none() || looked.elapsed() >= TIME_TO_SETTLE;
        looked = if may_look { Instant::now() } else { looked };
        if family.is_empty() || is_settled || (may_look && !stop.go_on(&family)) {
            return Ok(Traced { left_running: stop.left_running(&family), family, was_terminated });
        }
        let mut ready = [PollFd::new(wakeups.as_fd(), PollFlags::POLLIN)];
        if event.is_none() && poll(&mut ready, 50u8) == Ok(1) {
            let _ = wakeups.read(&mut [0; 256])?;
        }
    }
}

/// Starts the command, traced from before its first instruction.
fn start(command: &Invocation, output: OwnedFd) -> Result<u32> {
    let mut starter = worker::own_program();
    starter.arg(ARGUMENT).arg(&command.file).args(&command.words);
    command.launch.configure(&mut starter);
    starter.stdout(output.try_clone()?).stderr(output);
    let mut child = starter.spawn().context("cannot start a process")?;
    let pid = Pid::from_raw(child.id() as i32);
    waitpid(pid, Some(WaitPidFlag::WUNTRACED))?;
    if let Err(error) = ptrace::seize(child.id()) {
        let _ = child.kill();
        bail!(
            "cannot watch the command, because ptrace is refused here ({}). Start it yourself, and \
             give its process id to --pid",
            files::reason(&error)
        );
    }
    kill(pid, Signal::SIGCONT)?;
    Ok(child.id())
}
