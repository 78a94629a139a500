//! Measuring the command while it is traced: its GPU memory, and before the deadline what it does.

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
use crate::activity::pause::{Request, Tracer};
use crate::activity::{self, Meter, Pids};

/// It leaves a wait that is already under way the time to be seen as a long one.
const TIME_TO_SAMPLE: Duration = Duration::from_millis(5500);
const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Shared {
    alive: Mutex<Vec<u32>>,
    is_stopping: AtomicBool,
}

/// The tracer's side. A thread can have only one tracer, so the pauses go through this one.
pub struct Link {
    shared: Arc<Shared>,
    requests: Receiver<Request>,
    waiting: HashMap<u32, Request>,
    /// Is dropped when the tracer ends.
    _is_tracing: Sender<()>,
}

pub struct Observer {
    shared: Arc<Shared>,
    tracer: Tracer,
    tracing: Receiver<()>,
}

pub struct Observed {
    pub activity: Option<Activity>,
    pub peak: Option<HeldMemory>,
}

/// A byte on `waker` wakes the tracer.
pub fn pair(waker: &UnixStream) -> io::Result<(Observer, Link)> {
    let (shared, waker) = (Arc::<Shared>::default(), waker.try_clone()?);
    let ((sender, requests), (_is_tracing, tracing)) = (mpsc::channel(), mpsc::channel());
    let tracer = Box::new(move |request| {
        if sender.send(request).is_ok() {
            let _ = (&waker).write(&[0]);
        }
    });
    let link = Link { shared: shared.clone(), requests, waiting: HashMap::new(), _is_tracing };
    Ok((Observer { shared, tracer, tracing }, link))
}

impl Link {
    /// Before the tracer acts on `event`, or on what the family has become.
    pub fn serve(&mut self, family: &Family, event: Option<(u32, Event)>) {
        self.shared.is_stopping.store(family.is_stopping, Ordering::Release);
        match event {
            // A thread that reports anything has stopped, or is gone.
            Some((thread, _)) => drop(self.waiting.remove(&thread).map(|request| request.hold())),
            None => drop(self.shared.alive.lock().map(|mut own| *own = family.alive())),
        }
        let interrupted = self.requests.try_iter().filter(|request| request.interrupt().is_ok());
        self.waiting.extend(interrupted.map(|request| (request.thread, request)));
    }
}

impl Observer {
    /// Returns when the command ends or is being stopped. `openings` tells when the GPU's device has been opened.
    pub fn run(self, openings: Option<&Inotify>, deadline: Option<Duration>) -> Observed {
        let (Self { shared, tracer, tracing }, started) = (self, Instant::now());
        let alive = shared.clone();
        let pids: Pids =
            Arc::new(move || alive.alive.lock().map(|own| own.clone()).unwrap_or_default());
        let mut meter = None;
        // Our own opening of the device must not pass for the command's.
        let mut goes_on = |time| {
            let is_opened = |own: &Inotify| {
                poll(&mut [PollFd::new(own.as_fd(), PollFlags::POLLIN)], 0u8) == Ok(1)
            };
            if meter.is_none() && openings.is_some_and(is_opened) {
                meter = Some(Meter::start(pids.clone(), TICK));
            }
            tracing.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
                && !shared.is_stopping.load(Ordering::Acquire)
        };
        let is_due = || deadline.is_some_and(|limit| started.elapsed() + TIME_TO_SAMPLE >= limit);
        let mut is_running = goes_on(TICK);
        while is_running && !is_due() {
            is_running = goes_on(TICK);
        }
        let activity = is_running
            .then(|| activity::sample(pids.clone(), tracer, |_| goes_on(Duration::ZERO)))
            .flatten();
        let readings = meter.take().map(|own| own.so_far()).unwrap_or_default();
        Observed {
            activity: activity
                .map(|own| Activity { gpus: readings.of_the_last(own.millis), ..own }),
            peak: readings.peak,
        }
    }
}
