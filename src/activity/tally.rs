//! Adding up the samples of one thread.

use std::time::{Duration, Instant};

use rocdxg_doctor_checks::evidence::activity::Task;
use rocdxg_doctor_checks::facts::{SampledThread, ThreadPlace, Wait};

use super::caution::{Caution, Counts};
use super::stack::CallStack;
use crate::proc::{self, Thread};

/// A wait may sleep and wake over and over, and is then seen only while it sleeps.
const LONGEST_GAP: Duration = Duration::from_millis(700);

pub struct Tally {
    pub thread: SampledThread,
    pub stack: Option<CallStack>,
    pub caution: Caution,
    first_ticks: u64,
    /// At the latest sample, if it was asleep then.
    sleeps: Option<u64>,
    /// When the thread was first seen in the call that it is in.
    since: Instant,
    longest_millis: u64,
}

impl Tally {
    pub fn of(pid: u32, thread: &Thread) -> Self {
        Self {
            thread: SampledThread { pid, id: thread.id, ..SampledThread::default() },
            stack: None,
            first_ticks: thread.stat.utime + thread.stat.stime,
            sleeps: None,
            caution: Caution::new(counts(pid, thread)),
            since: Instant::now(),
            longest_millis: 0,
        }
    }

    pub fn note(&mut self, now: &Thread) {
        if !self.has_not_woken(now) {
            self.caution.note(counts(self.thread.pid, now));
        }
    }

    pub fn has_not_woken(&self, now: &Thread) -> bool {
        now.stat.state != 'R' && self.sleeps == Some(now.sleeps)
    }

    pub fn may_miss_a_sample(&self) -> bool {
        self.thread.wait.is_some_and(|wait| {
            self.since.elapsed() < Duration::from_millis(wait.millis) + LONGEST_GAP
        })
    }

    pub fn add(&mut self, now: &Thread, mut place: ThreadPlace, stack: Option<CallStack>) {
        let has_not_woken = self.has_not_woken(now);
        let thread = &mut self.thread;
        thread.name.clone_from(&now.stat.comm);
        thread.cpu_millis =
            super::millis((now.stat.utime + now.stat.stime).saturating_sub(self.first_ticks));
        let task = thread.task_at(&place);
        let lines = thread
            .places
            .last()
            .map(|place| &place.python)
            .filter(|python_lines| !python_lines.is_empty());
        let has_moved_on = !place.python.is_empty()
            && lines.is_some_and(|python_lines| *python_lines != place.python);
        if let Some(at) = thread.places.iter().position(|place| thread.task_at(place) == task) {
            let earlier = thread.places.remove(at);
            place.samples += earlier.samples;
            // Reading Python's frames fails now and then.
            if place.python.is_empty() {
                place.python = earlier.python;
            }
        }
        thread.places.push(place);

        let is_the_same_call = match (&stack, &self.stack) {
            (Some(now), Some(before)) if now.is_in_the_runtime() => {
                now.is_in_the_same_call_as(before)
            }
            _ => has_not_woken,
        };
        thread.wait = match thread.wait {
            Some(wait) if task == Task::InRocm && is_the_same_call && !has_moved_on => Some(Wait {
                millis: self.since.elapsed().as_millis() as u64,
                samples: wait.samples + 1,
                ..wait
            }),
            ended => {
                self.longest_millis = self.longest_millis.max(ended.map_or(0, |wait| wait.millis));
                self.since = Instant::now();
                let wait =
                    Wait { millis: 0, samples: 1, longest_before_millis: self.longest_millis };
                (task == Task::InRocm).then_some(wait)
            }
        };
        (self.stack, self.sleeps) = (stack, (now.stat.state != 'R').then_some(now.sleeps));
    }
}

fn counts(pid: u32, thread: &Thread) -> Counts {
    let written = proc::io(format!("{pid}/task/{}", thread.id)).map_or(0, |io| io.wchar);
    Counts { sleeps: thread.sleeps, user_ticks: thread.stat.utime, yields: thread.yields, written }
}
