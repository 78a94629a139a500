//! Following a worker through its stages.

use std::time::{Duration, Instant};

use rocdxg_doctor_checks::facts::{Stage, Step};
use serde::de::DeserializeOwned;

use super::child::{Listener, MOST_REPLY_BYTES};
use super::progress::Progress;
use crate::channel::Event;
use crate::worker::Job;

const LEAST_LOADING_ALLOWANCE: Duration = Duration::from_secs(30);

/// A worker's events, and the clock of its current stage.
pub struct Events<'a, T> {
    job: &'a Job,
    timeout: Duration,
    unfinished_line: Vec<u8>,
    pub result: T,
    pub stage: Stage,
    /// Whether the worker has said anything, as it does before all else.
    pub has_started: bool,
    since: Instant,
    /// How much of the time since then it was able to run.
    waited: Duration,
    /// When the stage began, by the worker's clock.
    since_micros: u64,
    finished_vendor_micros: u64,
    progress: Progress,
    on_stage: fn(Stage),
}

impl<'a, T: Default> Events<'a, T> {
    pub fn new(job: &'a Job, timeout: Duration, on_stage: fn(Stage)) -> Self {
        Self {
            job,
            timeout,
            unfinished_line: Vec::new(),
            result: T::default(),
            stage: Step::Start.into(),
            has_started: false,
            since: Instant::now(),
            waited: Duration::ZERO,
            since_micros: 0,
            finished_vendor_micros: 0,
            progress: Progress::new(),
            on_stage,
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
            // MIOpen and its like compile and time their kernels on first use.
            (Step::Operate, _) => LEAST_LOADING_ALLOWANCE.max(self.timeout * 9),
            _ => self.timeout,
        }
    }

    fn in_vendor_code(&self) -> bool {
        !self.stage.step.is_our_own_work()
            && !matches!(self.job, Job::Survey { .. } | Job::Paging { .. })
    }

    pub fn vendor_micros(&self) -> u64 {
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
                    (self.has_started, self.waited) = (true, Duration::ZERO);
                    (self.on_stage)(stage);
                }
                // Vendor code has written to a descriptor that is not its own.
                Err(_) => {}
            }
        }
    }

    fn wait(&mut self, time: Duration) -> Option<Duration> {
        self.waited += time;
        self.progress.show(self.job.label(), self.stage, self.job.duration());
        Some(self.allowance()).filter(|allowance| self.waited > *allowance)
    }
}
