//! Running a child that may crash, hang, flood its output or survive SIGKILL, and always getting
//! control back in time.

mod child;
mod progress;
mod tail;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use child::Listener;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use progress::Progress;
use rocdxg_doctor_checks::facts::{Cutoff, Process, Stage, Step};
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::channel::Event;
use crate::worker::{self, Job};

/// How long a killed child gets to disappear before it is abandoned.
const KILL_GRACE: Duration = Duration::from_secs(2);
const LEAST_LOADING_ALLOWANCE: Duration = Duration::from_secs(30);
const MOST_REPLY_BYTES: usize = 1 << 20;

/// Variables to set, or with `None` to remove.
pub type Environment = Vec<(String, Option<OsString>)>;

#[derive(Clone)]
pub struct Supervisor {
    /// For one stage of GPU or driver work.
    pub timeout: Duration,
    /// When work must stop, so that a stuck child can still be waited for before `deadline`.
    stop_at: Instant,
    deadline: Instant,
    interrupted: Arc<AtomicBool>,
}

impl Supervisor {
    /// Takes over Ctrl-C, so that a child is killed before we go.
    pub fn new(timeout: Duration) -> Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, interrupted.clone())
                .context("cannot handle signals")?;
        }
        // WSL pipes core dumps to Windows, and only a limit of exactly 1 stops a piped dump.
        if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_CORE) {
            let _ = setrlimit(Resource::RLIMIT_CORE, hard.min(1), hard);
        }
        let now = Instant::now();
        Ok(Self { timeout, stop_at: now, deadline: now, interrupted })
    }

    /// The same, with all work to be over `limit` after `start`.
    pub fn within(&self, start: Instant, limit: Duration) -> Self {
        let reserve = (KILL_GRACE + Duration::from_millis(250)).min(limit / 5);
        Self {
            stop_at: start + limit - reserve,
            deadline: start + limit - reserve / 5,
            ..self.clone()
        }
    }

    pub fn cutoff(&self) -> Option<Cutoff> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Some(Cutoff::Interrupted);
        }
        (Instant::now() >= self.stop_at).then_some(Cutoff::Deadline)
    }

    /// Runs `job` in a worker, and returns the last result that it published.
    pub fn work<T: DeserializeOwned + Default>(
        &self,
        job: &Job,
        environment: &Environment,
    ) -> (T, Process) {
        let mut events = Events::new(job, self.timeout);
        let started = (|| {
            let (mut ours, theirs) = UnixStream::pair()?;
            ours.write_all((serde_json::to_string(job)? + "\n").as_bytes())?;
            let (output, writer) = std::io::pipe()?;
            let mut command = Command::new(std::env::current_exe()?);
            command.arg(worker::ARGUMENT).stdin(std::os::fd::OwnedFd::from(theirs));
            command.stdout(writer.try_clone()?).stderr(writer);
            for (name, value) in environment {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
            child::spawn(command, ours.into(), output.into())
        })();
        let mut process = self.watch(started, &mut events);
        (process.stage, process.vendor_micros) = (events.stage, events.vendor_micros());
        (events.result, process)
    }

    /// Runs somebody else's program for at most `patience`, and returns its standard output.
    pub fn run(&self, mut command: Command, patience: Duration) -> (Vec<u8>, Process) {
        let mut reply = Reply { bytes: Vec::new(), since: Instant::now(), patience };
        let started = (|| {
            let ((stdout, out), (stderr, err)) = (std::io::pipe()?, std::io::pipe()?);
            command.stdin(Stdio::null()).stdout(out).stderr(err);
            child::spawn(command, stdout.into(), stderr.into())
        })();
        let process = self.watch(started, &mut reply);
        (reply.bytes, process)
    }
}

/// A plain program's standard output.
struct Reply {
    bytes: Vec<u8>,
    since: Instant,
    patience: Duration,
}

impl Listener for Reply {
    fn hear(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes.iter().take(MOST_REPLY_BYTES - self.bytes.len()));
    }

    fn overdue(&mut self) -> Option<Duration> {
        (self.since.elapsed() > self.patience).then_some(self.patience)
    }
}

/// A worker's events, and the clock of its current stage.
struct Events<'a, T> {
    job: &'a Job,
    timeout: Duration,
    unfinished_line: Vec<u8>,
    result: T,
    stage: Stage,
    since: Instant,
    /// When the stage began, by the worker's clock.
    since_micros: u64,
    finished_vendor_micros: u64,
    progress: Progress,
}

impl<'a, T: Default> Events<'a, T> {
    fn new(job: &'a Job, timeout: Duration) -> Self {
        Self {
            job,
            timeout,
            unfinished_line: Vec::new(),
            result: T::default(),
            stage: Step::Start.into(),
            since: Instant::now(),
            since_micros: 0,
            finished_vendor_micros: 0,
            progress: Progress::new(),
        }
    }
}

impl<T> Events<'_, T> {
    /// How long the current stage may take. Importing torch from a cold disk has no bound that we
    /// could know, so only the deadline ends it.
    fn allowance(&self) -> Duration {
        let loading = LEAST_LOADING_ALLOWANCE.max(self.timeout * 3);
        match (self.stage.step, self.job) {
            (Step::Import, _) => Duration::MAX,
            (Step::Start | Step::Load | Step::Generate | Step::Verify, _) => loading,
            (Step::Init | Step::Prepare, Job::Hip { .. } | Job::Torch { .. }) => loading,
            // A product of a new size makes rocBLAS load more kernels.
            (Step::Dispatch, Job::Torch { .. }) => loading,
            _ => self.timeout,
        }
    }

    fn in_vendor_code(&self) -> bool {
        !self.stage.step.is_our_own_work() && !matches!(self.job, Job::Survey { .. })
    }

    fn vendor_micros(&self) -> u64 {
        let last = if self.in_vendor_code() { self.since.elapsed().as_micros() as u64 } else { 0 };
        self.finished_vendor_micros + last
    }
}

impl<T: DeserializeOwned> Listener for Events<'_, T> {
    fn hear(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished_line.len() < MOST_REPLY_BYTES {
                self.unfinished_line.extend_from_slice(piece);
            }
            if !piece.ends_with(b"\n") {
                continue;
            }
            match serde_json::from_slice(&std::mem::take(&mut self.unfinished_line)) {
                Ok(Event::Result(result)) => self.result = result,
                Ok(Event::Entered { stage, micros }) => {
                    if self.in_vendor_code() {
                        self.finished_vendor_micros += micros.saturating_sub(self.since_micros);
                    }
                    (self.stage, self.since, self.since_micros) = (stage, Instant::now(), micros);
                }
                // Vendor code has written to a descriptor that is not its own.
                Err(_) => {}
            }
        }
    }

    fn overdue(&mut self) -> Option<Duration> {
        self.progress.show(self.job.label(), self.stage);
        Some(self.allowance()).filter(|allowance| self.since.elapsed() > *allowance)
    }
}
