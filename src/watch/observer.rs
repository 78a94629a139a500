//! Measuring the command while it is traced: its GPU memory, and before the deadline what it does.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::inotify::Inotify;
use rocdxg_doctor_checks::facts::{Activity, HeldMemory};

use super::family::Family;
use super::ptrace::Event;
use super::stop::Stop;
use crate::activity::pause::{PauseRequest, Tracer};
use crate::activity::{self, Meter, Pids};

/// It leaves a wait that is already under way the time to be seen as a long one.
const TIME_TO_SAMPLE: Duration = Duration::from_millis(5700);
/// No thread is paused for this long before and after the deadline. Linux would give the signal to
/// another thread in place of a paused one, and a sleeping Python would then never notice it.
const TIME_FOR_THE_SIGNAL: Duration = Duration::from_millis(250);
/// A shorter sampling shows only how the command starts.
const SHORTEST_MILLIS: u64 = 1000;
const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Shared {
    alive: Mutex<Vec<u32>>,
    is_stopping: AtomicBool,
    /// Whether it did not end when it was first asked to.
    is_forced: AtomicBool,
}

/// The tracer's side. A thread can have only one tracer, so the pauses go through this one.
pub struct Link {
    shared: Arc<Shared>,
    requests: Receiver<PauseRequest>,
    waiting: HashMap<u32, PauseRequest>,
    /// Is dropped when the tracer ends.
    _is_tracing: Sender<()>,
}

pub struct Observer {
    shared: Arc<Shared>,
    requests: Sender<PauseRequest>,
    waker: Arc<UnixStream>,
    tracing: Receiver<()>,
}

pub struct Observed {
    pub activity: Option<Activity>,
    pub peak: Option<HeldMemory>,
}

/// A byte on `waker` wakes the tracer.
pub fn pair(waker: &UnixStream) -> io::Result<(Observer, Link)> {
    let (shared, waker) = (Arc::<Shared>::default(), Arc::new(waker.try_clone()?));
    let ((sender, requests), (_is_tracing, tracing)) = (mpsc::channel(), mpsc::channel());
    let link = Link { shared: shared.clone(), requests, waiting: HashMap::new(), _is_tracing };
    Ok((Observer { shared, requests: sender, waker, tracing }, link))
}

impl Link {
    /// Before the tracer acts on `event`, or on what the family has become.
    pub fn serve(&mut self, family: &Family, stop: &Stop, event: Option<(u32, Event)>) {
        self.shared.is_stopping.store(stop.has_begun(), Ordering::Release);
        self.shared.is_forced.store(stop.is_forced(), Ordering::Release);
        match event {
            // A thread that reports anything has stopped, or is gone.
            Some((thread, _)) => drop(self.waiting.remove(&thread).map(|request| request.hold())),
            None => drop(self.shared.alive.lock().map(|mut alive| *alive = family.alive())),
        }
        let interrupted = self.requests.try_iter().filter(|request| request.interrupt().is_ok());
        self.waiting.extend(interrupted.map(|request| (request.thread, request)));
    }
}

impl Observer {
    /// Returns when the tracer has ended. `openings` tells when the GPU's device has been opened.
    pub fn run(self, openings: Option<&Inotify>, deadline: Option<Duration>) -> Observed {
        let (started, shared) = (Instant::now(), self.shared.clone());
        let pids: Pids =
            Arc::new(move || shared.alive.lock().map(|pids| pids.clone()).unwrap_or_default());
        let meter = OnceCell::new();
        let is_running = |after| {
            let is_opened = |inotify: &Inotify| {
                poll(&mut [PollFd::new(inotify.as_fd(), PollFlags::POLLIN)], 0u8) == Ok(1)
            };
            // Our own opening of the device must not pass for the command's.
            if meter.get().is_none() && openings.is_some_and(is_opened) {
                meter.get_or_init(|| Meter::start(pids.clone(), TICK));
            }
            self.tracing.recv_timeout(after) == Err(RecvTimeoutError::Timeout)
        };
        let is_left_alone =
            |after| is_running(after) && !self.shared.is_stopping.load(Ordering::Acquire);
        let readings = || meter.get().map(Meter::so_far).unwrap_or_default();
        let with_gpus = |activity: &Activity| Activity {
            gpus: readings().of_the_last(activity.millis),
            ..activity.clone()
        };

        let is_due_in = |time| deadline.is_some_and(|limit| started.elapsed() + time >= limit);
        while is_left_alone(TICK) && !is_due_in(TIME_TO_SAMPLE) {}
        let has_time = || is_left_alone(Duration::ZERO) && !is_due_in(TIME_FOR_THE_SIGNAL);
        let sample_before = || activity::sample(pids.clone(), self.tracer(), |_| has_time());
        let before = has_time().then(sample_before).flatten();
        let before = before
            .filter(|activity| activity.millis >= SHORTEST_MILLIS)
            .map(|activity| with_gpus(&activity));

        while is_left_alone(TICK) {}

        // A Python that is stuck in ROCm does not end at Ctrl-C, and so can still be seen there.
        let mut after = None;
        let is_settled = before
            .as_ref()
            .is_some_and(|activity| activity.is_mostly_one_wait() && !activity.is_unsettled());
        if meter.get().is_some() && !is_settled && is_running(TIME_FOR_THE_SIGNAL) {
            activity::sample(pids.clone(), self.tracer(), |so_far| {
                let goes_on = is_running(Duration::ZERO);
                let is_forced = self.shared.is_forced.load(Ordering::Acquire);
                after = so_far
                    .filter(|activity| is_forced && activity.is_mostly_one_wait())
                    .map(with_gpus);
                goes_on && !is_forced
            });
        }
        Observed { activity: after.or(before), peak: readings().peak }
    }

    fn tracer(&self) -> Tracer {
        let (requests, waker) = (self.requests.clone(), self.waker.clone());
        Box::new(move |request| {
            if requests.send(request).is_ok() {
                let _ = (&*waker).write(&[0]);
            }
        })
    }
}
