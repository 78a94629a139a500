//! Starting the user's command, and watching it until it ends or is stopped.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::{Signal, kill, raise};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use rocdxg_doctor_checks::facts::{End, EnvChange, Execution, Fact, Retry, Source};
use signal_hook::consts::{SIGCHLD, SIGINT};

use super::family::Family;
use super::ptrace::{self, Event};
use super::start::Start;
use super::stop::{Stop, Suspension};
use super::{Subject, relay};
use crate::launch::Launch;
use crate::supervise::stopping_signals;
use crate::{files, procfs, worker};

/// The first argument of the process that becomes the command.
pub const ARGUMENT: &str = "__start";
/// How long what the command left running is watched, so that it can start its program.
const TIME_TO_SETTLE: Duration = Duration::from_secs(1);

/// What to start: a file, its words from the zeroth on, and the rest.
struct Invocation {
    file: OsString,
    words: Vec<OsString>,
    launch: Launch,
}

pub struct Watched {
    pub subject: Subject,
    /// Whether a signal other than Ctrl-C asked the doctor itself to end.
    pub was_terminated: bool,
    command: Invocation,
    start: Arc<Start>,
}

/// Waits for the doctor to attach, then becomes the command. Returns why it could not.
pub fn start_when_traced() -> u8 {
    let mut words = std::env::args_os().skip(2);
    let _ = raise(Signal::SIGSTOP);
    let mut command = Command::new(words.next().unwrap_or_default());
    let error = command.arg0(words.next().unwrap_or_default()).args(words).exec();
    error.raw_os_error().unwrap_or(Errno::EINVAL as i32) as u8
}

/// `words` has at least the command's name.
pub fn watch(words: Vec<OsString>, launch: Launch, deadline: Option<Duration>) -> Result<Watched> {
    run(Invocation { file: words[0].clone(), words, launch }, deadline)
}

impl Watched {
    /// Starts it again with `changes`. A launcher that would undo one of them is left out.
    pub fn retry(self, changes: BTreeSet<EnvChange>, deadline: Option<Duration>) -> Result<Retry> {
        let Self { subject, command, start, .. } = self;
        let assignments =
            changes.iter().filter_map(|own| subject.program.assignment(own.variable()));
        let assignments = Vec::from_iter(assignments.map(|own| own.variable.as_str()));
        let is_its_own = |name: &&str| start.launch.get(name) != subject.launch.get(name);
        if let Some(name) = assignments.iter().copied().find(is_its_own) {
            bail!("the program sets {name} itself, so only editing the program can change it");
        }
        let mut again = match assignments.is_empty() {
            true => command,
            false => Invocation {
                file: start.executable.0.clone().into(),
                words: start.words.clone(),
                launch: start.launch.clone(),
            },
        };
        changes.iter().for_each(|change| again.launch.apply(change));
        let execution = run(again, deadline)?.subject.program.execution;
        Ok(Retry { changes, execution: execution.context("the doctor did not see it run")? })
    }
}

fn run(command: Invocation, deadline: Option<Duration>) -> Result<Watched> {
    let (ours, theirs) = relay::open().context("cannot read the command's output")?;
    let (openings, kills_before) = (watch_the_devices(), procfs::out_of_memory_kills());
    let is_over = AtomicBool::new(false);
    // The kernel detaches all that a thread traces when that thread ends.
    let (traced, relayed) = thread::scope(|scope| {
        let relay = thread::Builder::new().spawn_scoped(scope, || relay::run(ours, &is_over))?;
        let tracer =
            thread::Builder::new().spawn_scoped(scope, || trace(&command, theirs, deadline));
        let traced = tracer.map(|tracer| tracer.join());
        is_over.store(true, Ordering::Release);
        let failed = |_| anyhow!("watching the command failed");
        anyhow::Ok((traced?.map_err(failed)?, relay.join().map_err(failed)?))
    })?;
    let ((family, signal), (output, messages)) = (traced?, relayed?);

    let end_of_command = family.end_of_root.clone().unwrap_or(End::Stopped);
    let (left_running, unprivileged) = (family.alive(), family.unprivileged.clone());
    let left_running = if family.is_stopping { Vec::new() } else { left_running };
    let program = family.into_program().ok_or_else(|| cannot_start(&command, &end_of_command))?;
    let kills = kills_before.zip(procfs::out_of_memory_kills());
    let mut subject = program.snapshot.subject(Source::Command);
    subject.launch.account = command.launch.account;
    subject.program.execution = Some(Execution {
        end: program.end,
        end_of_command,
        opened_gpu: openings.map(|openings| openings.read_events().is_ok()),
        ran_out_of_memory: kills.map(|(before, after)| after > before).ok_or("not counted").into(),
        output,
        messages,
        left_running,
        unprivileged,
    });
    let was_terminated = signal.is_some_and(|signal| signal != SIGINT);
    Ok(Watched { subject, was_terminated, command, start: program.snapshot.start })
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

/// Returns the family as it is at the end, and the signal that asked for that end, if one did.
fn trace(
    command: &Invocation,
    output: OwnedFd,
    deadline: Option<Duration>,
) -> Result<(Family, Option<i32>)> {
    let (mut wakeups, waker) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
    let signal = Arc::new(AtomicUsize::new(0));
    for number in stopping_signals() {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let mut suspension = Suspension::take_over()?;
    let mut family = Family::new(start(command, output)?);
    let (started, mut ended) = (Instant::now(), None);
    let (mut stop, mut asked_by) = (Stop::default(), None);
    loop {
        let event = ptrace::next_event();
        // A terminal's Ctrl-C reaches us before the program can have died of it.
        if let number @ 1.. = signal.swap(0, Ordering::Relaxed) {
            asked_by = Some(number as i32);
            stop.hurry();
        }
        if !stop.has_begun() && deadline.is_some_and(|limit| started.elapsed() >= limit) {
            stop.hurry();
        }
        family.is_stopping = stop.has_begun();
        if let Some((thread, event)) = event {
            stop.has_had_ctrl_c |= family.is_stopping && matches!(event, Event::Signalled(SIGINT));
            family.note(thread, event);
            ptrace::resume(thread, event);
        }
        suspension.follow();
        let is_settled = family.end_of_root.is_some()
            && !family.is_stopping
            && ended.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_SETTLE;
        if family.is_empty() || is_settled || !stop.go_on(|| family.alive()) {
            return Ok((family, asked_by));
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
