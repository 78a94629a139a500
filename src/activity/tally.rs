//! Adding up the samples of one thread.

use std::time::Instant;

use rocdxg_doctor_checks::evidence::activity::Task;
use rocdxg_doctor_checks::facts::{SampledThread, ThreadPlace, Wait};

use super::stack::Stack;
use crate::proc::Thread;

pub struct Tally {
    pub thread: SampledThread,
    pub stack: Option<Stack>,
    first_ticks: u64,
    sleeps: u64,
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
            sleeps: u64::MAX,
            since: Instant::now(),
            longest_millis: 0,
        }
    }

    pub fn add(&mut self, now: &Thread, mut place: ThreadPlace, stack: Option<Stack>) {
        let thread = &mut self.thread;
        thread.name.clone_from(&now.stat.comm);
        thread.cpu_millis =
            super::millis((now.stat.utime + now.stat.stime).saturating_sub(self.first_ticks));
        let task = thread.task_at(&place);
        if let Some(at) = thread.places.iter().position(|own| thread.task_at(own) == task) {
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
            _ => now.sleeps == self.sleeps,
        };
        thread.wait = match thread.wait {
            Some(wait) if task == Task::InRocm && is_the_same_call => Some(Wait {
                millis: self.since.elapsed().as_millis() as u64,
                samples: wait.samples + 1,
                ..wait
            }),
            ended => {
                self.longest_millis = self.longest_millis.max(ended.map_or(0, |own| own.millis));
                self.since = Instant::now();
                let wait =
                    Wait { millis: 0, samples: 1, longest_before_millis: self.longest_millis };
                (task == Task::InRocm).then_some(wait)
            }
        };
        (self.stack, self.sleeps) = (stack, now.sleeps);
    }
}
