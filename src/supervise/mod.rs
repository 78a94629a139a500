//! Running a child that may crash, hang, flood its output or survive SIGKILL, and always getting
//! control back in time.

mod child;
mod events;
mod fork;
mod progress;
mod signals;
mod stopwatch;
mod tail;

use std::io::{PipeWriter, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use child::MOST_REPLY_BYTES;
use child::{Kind, Listener};
use events::Events;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
pub use progress::Progress;
use rocdxg_doctor_checks::facts::{Cutoff, Ending, Process, Stage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use signals::{signal_name, stopping_signals};
pub use tail::Tail;

use crate::launch::Launch;
use crate::worker::{self, Job};

/// How long a killed child gets to disappear before it is abandoned.
const KILL_GRACE: Duration = Duration::from_secs(2);
const USUAL_TIME_TO_UNWIND: Duration = Duration::from_secs(2);
const LONG_TIME_TO_UNWIND: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Supervisor {
    /// For one stage of GPU or driver work.
    pub timeout: Duration,
    /// How long a worker that is cut off gets to free its memory and exit, before it is killed.
    time_to_unwind: Duration,
    /// When work must stop, so that a stuck child can still be waited for before `deadline`.
    stop_at: Instant,
    deadline: Instant,
    interrupted: Arc<AtomicBool>,
    /// Is told of each stage that a worker enters.
    pub on_stage: fn(Stage),
}

/// A supervisor's times, counted from now, so that one in another process can keep to them.
#[derive(Serialize, Deserialize)]
pub struct Pace {
    timeout: Duration,
    time_to_unwind: Duration,
    until_stop: Duration,
    until_deadline: Duration,
}

impl Supervisor {
    /// Takes over Ctrl-C, so that a child is killed before we go.
    pub fn new(timeout: Duration) -> Result<Self> {
        let interrupted = signals::take_over().context("cannot handle signals")?;
        // WSL pipes core dumps to Windows, and only a limit of exactly 1 stops a piped dump.
        if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_CORE) {
            let _ = setrlimit(Resource::RLIMIT_CORE, hard.min(1), hard);
        }
        Ok(Self { interrupted, ..Self::in_the_background(timeout) })
    }

    /// For work that goes on beside something else, which keeps the signals.
    pub fn in_the_background(timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            timeout,
            time_to_unwind: USUAL_TIME_TO_UNWIND,
            stop_at: now,
            deadline: now,
            interrupted: Arc::default(),
            on_stage: |_| {},
        }
    }

    /// The same, with all work to be over `limit` after `start`.
    pub fn within(&self, start: Instant, limit: Duration) -> Self {
        let reserve =
            (self.time_to_unwind + KILL_GRACE + Duration::from_millis(250)).min(limit / 5);
        Self {
            stop_at: start + limit - reserve,
            deadline: start + limit - reserve / 5,
            ..self.clone()
        }
    }

    /// The same, but a worker that is cut off gets longer to free its memory.
    pub fn patient(&self) -> Self {
        Self { time_to_unwind: LONG_TIME_TO_UNWIND, ..self.clone() }
    }

    pub fn pace(&self) -> Pace {
        let [until_stop, until_deadline] =
            [self.stop_at, self.deadline].map(|at| at.saturating_duration_since(Instant::now()));
        Pace {
            timeout: self.timeout,
            time_to_unwind: self.time_to_unwind,
            until_stop,
            until_deadline,
        }
    }

    pub fn at(&self, Pace { timeout, time_to_unwind, until_stop, until_deadline }: Pace) -> Self {
        let [stop_at, deadline] = [until_stop, until_deadline].map(|time| Instant::now() + time);
        Self { timeout, time_to_unwind, stop_at, deadline, ..self.clone() }
    }

    /// The longest that it takes to end a worker, once work must stop.
    pub fn time_to_stop(&self) -> Duration {
        self.time_to_unwind + KILL_GRACE
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    pub fn cutoff(&self) -> Option<Cutoff> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Some(Cutoff::Interrupted);
        }
        (Instant::now() >= self.stop_at).then_some(Cutoff::Deadline)
    }

    /// Runs `job` in a worker, and returns the last result that it published.
    pub fn work<T: DeserializeOwned + Default>(&self, job: &Job, launch: &Launch) -> (T, Process) {
        self.work_with(job, |command| launch.configure(command))
    }

    /// The same, sooner, for a job that loads no library and so needs no environment of its own.
    pub fn work_in_a_copy<T: DeserializeOwned + Default>(&self, job: &Job) -> (T, Process) {
        self.work_with(job, fork::skip_exec)
    }

    fn work_with<T: DeserializeOwned + Default>(
        &self,
        job: &Job,
        configure: impl FnOnce(&mut Command),
    ) -> (T, Process) {
        let mut events = Events::new(job, self.timeout, self.on_stage);
        let started = (|| {
            let (mut ours, theirs) = UnixStream::pair()?;
            ours.write_all((serde_json::to_string(job)? + "\n").as_bytes())?;
            let (output, writer) = std::io::pipe()?;
            let mut command = worker::own_program();
            command.arg(worker::ARGUMENT).stdin(std::os::fd::OwnedFd::from(theirs));
            command.stdout(writer.try_clone()?).stderr(writer);
            configure(&mut command);
            child::spawn(command, ours.into(), output.into())
        })();
        let mut process = self.watch(started, Kind::Worker, &mut events);
        if !events.has_started && !matches!(process.ending, Ending::CutOff | Ending::NotStarted(_))
        {
            let last_words =
                process.output.last().map_or(String::new(), |line| format!(" ({line})"));
            process.ending = Ending::NotStarted(format!("it {}{last_words}", process.fate()));
        }
        (process.stage, process.vendor_micros) = (events.stage, events.vendor_micros());
        (events.result, process)
    }

    /// Runs somebody else's program for at most `patience`, and returns its standard output.
    pub fn run(&self, command: Command, patience: Duration) -> (Vec<u8>, Process) {
        self.run_with(command, Reply::new(patience), |_, err| Ok(err))
    }

    /// The same, with its standard error among that.
    pub fn run_for_all_output(&self, command: Command, patience: Duration) -> (Vec<u8>, Process) {
        self.run_with(command, Reply::new(patience), |out, _| out.try_clone())
    }

    /// Sends a program's one line of output as soon as that is whole, and waits for its end.
    pub fn run_for_a_line(
        &self,
        command: Command,
        patience: Duration,
        to: Sender<Vec<u8>>,
    ) -> Process {
        self.run_with(command, Reply { line_to: Some(to), ..Reply::new(patience) }, |_, err| {
            Ok(err)
        })
        .1
    }

    fn run_with(
        &self,
        mut command: Command,
        mut reply: Reply,
        errors_to: fn(&PipeWriter, PipeWriter) -> std::io::Result<PipeWriter>,
    ) -> (Vec<u8>, Process) {
        let started = (|| {
            let ((stdout, out), (stderr, err)) = (std::io::pipe()?, std::io::pipe()?);
            command.stdin(Stdio::null()).stderr(errors_to(&out, err)?).stdout(out);
            child::spawn(command, stdout.into(), stderr.into())
        })();
        let process = self.watch(started, Kind::Program, &mut reply);
        (reply.bytes, process)
    }
}

/// A plain program's standard output.
struct Reply {
    bytes: Vec<u8>,
    waited: Duration,
    patience: Duration,
    line_to: Option<Sender<Vec<u8>>>,
}

impl Reply {
    fn new(patience: Duration) -> Self {
        Self { bytes: Vec::new(), waited: Duration::ZERO, patience, line_to: None }
    }
}

impl Listener for Reply {
    fn hear(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes.iter().take(MOST_REPLY_BYTES - self.bytes.len()));
        if let Some(to) = self.line_to.take_if(|_| self.bytes.ends_with(b"\n")) {
            let _ = to.send(self.bytes.clone());
        }
    }

    fn wait(&mut self, time: Duration) -> Option<Duration> {
        self.waited += time;
        (self.waited > self.patience).then_some(self.patience)
    }
}
