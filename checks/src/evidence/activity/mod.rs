//! What the samples of a running program show: whether it waits, works or is idle.

mod sparing;
mod task;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

pub(crate) use sparing::{is_beside_the_program, reason_to_spare_the_program};
pub use task::Task;

use crate::facts::{
    Activity, EngineTime, Fact, GpuActivity, HeldMemory, PythonLine, SampledThread, ThreadPlace,
    ThreadState, Wait,
};

/// A wait that lasts this long is reported. Windows resets a GPU that does not yield for 2 s.
pub(crate) const LONG_MILLIS: u64 = 4000;
const SHORTEST_LOOK_MILLIS: u64 = 2000;
/// It leaves time for an answer within 10 s.
pub const LONGEST_LOOK_MILLIS: u64 = 7500;
/// Fewer could all have fallen into separate waits.
const LEAST_SAMPLES: u32 = 5;
const MOST_THREADS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    /// For one piece of GPU work, for `LONG_MILLIS` or more.
    Waiting,
    /// The same, but the sampling ended too soon to tell.
    BeginningToWait,
    /// It keeps calling ROCm, and the GPU does nothing for it.
    Polling,
    Ended,
    Compiling,
    OnTheGpu,
    Reading,
    Loading,
    OnTheCpu,
    Suspended,
    /// It uses the CPU, and it could not be seen for what.
    Unseen,
    Idle,
}

impl Activity {
    pub(crate) fn state(&self) -> State {
        use Task::*;
        let is_new = |wait: &Wait| {
            wait.samples >= self.rounds.saturating_sub(1)
                || wait.millis >= 1000 && wait.millis / 2 > wait.longest_before_millis
        };
        let is_still = |gpu: &GpuActivity| {
            gpu.own_time
                .known()
                .is_some_and(|time| time.still_millis >= 1500.max(self.millis / 4 * 3))
        };
        let gpu_does_nothing =
            self.gpus.iter().any(is_still) && !self.gpus.iter().any(|gpu| is_moving(&gpu.own_time));
        let is_suspended = |thread: &SampledThread| {
            thread.id == thread.pid
                && thread.places.last().is_some_and(|place| thread.task_at(place) == Suspended)
        };
        let wait = self.longest_wait().map(|(_, wait)| wait);
        let may_spin = self.cpu_millis > self.millis / 20 || self.share_of(&[Unseen]) > 0.1;
        match wait {
            _ if self.has_ended => State::Ended,
            Some(wait) if wait.millis >= LONG_MILLIS && wait.samples >= LEAST_SAMPLES => {
                State::Waiting
            }
            Some(wait) if is_new(&wait) => State::BeginningToWait,
            _ if self.threads.iter().any(is_suspended) => State::Suspended,
            _ if self.share_of(&[Compiling]) >= 0.5 => State::Compiling,
            _ if self.share_of(&[InRocm, Launching]) >= 0.2 && gpu_does_nothing => State::Polling,
            _ if self.share_of(&[InRocm, Launching]) > 0.0 => State::OnTheGpu,
            // A thread that spins in a long wait may well be the one that keeps the GPU busy.
            _ if self.rounds < LEAST_SAMPLES || self.no_stacks.is_some() && may_spin => {
                State::Unseen
            }
            _ if self.gpus.iter().any(|gpu| is_moving(&gpu.own_time)) => State::OnTheGpu,
            _ if self.share_of(&[OnADrive, OnADisk]) >= 0.3 => State::Reading,
            _ if self.share_of(&[Loading]) >= 0.2 => State::Loading,
            _ if self.share_of(&[CpuMath, Computing]) >= 0.2 => State::OnTheCpu,
            _ if self.share_of(&[Unseen]) >= 0.5 => State::Unseen,
            _ => State::Idle,
        }
    }

    /// Whether a thread was in one call to ROCm for most of the time.
    pub fn is_mostly_one_wait(&self) -> bool {
        self.longest_wait().is_some_and(|(_, wait)| wait.samples > self.rounds / 2)
    }

    /// Whether to go on sampling. Only what could become a finding needs more than a short look.
    pub fn is_unsettled(&self) -> bool {
        let needed = match self.state() {
            State::Waiting | State::Ended => 0,
            State::BeginningToWait => LONGEST_LOOK_MILLIS,
            State::OnTheCpu => LONG_MILLIS,
            _ if self.rounds < 2 * LEAST_SAMPLES => LONGEST_LOOK_MILLIS,
            _ => SHORTEST_LOOK_MILLIS,
        };
        self.millis < needed
    }

    /// Keeps the threads that the judge or a reader could need.
    pub fn trim(&mut self) {
        use Task::*;
        self.threads.sort_by_cached_key(|thread| {
            let samples = |tasks: &[Task]| Reverse(thread.samples_of(tasks));
            let is_busy =
                samples(&[Compiling, Loading, CpuMath, Computing, OnADrive, OnADisk, Unseen]);
            let is_on_the_gpu = thread.samples_of(&[InRocm, Launching]) > 0;
            (
                Reverse(thread.wait.map(|wait| wait.millis)),
                !is_on_the_gpu,
                thread.id != thread.pid,
                is_busy,
                thread.id,
            )
        });
        let is_of_note = |thread: &SampledThread| {
            let is_quiet = |place: &ThreadPlace| {
                place.state == ThreadState::Sleeping
                    && [Asleep, Background].contains(&thread.task_at(place))
            };
            thread.id == thread.pid || !thread.places.iter().all(is_quiet)
        };
        self.threads.retain(is_of_note);
        // Many processes, such as a data loader's, must not crowd out the busiest thread of each kind.
        let busiest = [Compiling, Loading, CpuMath, Computing, OnADrive, OnADisk, Unseen];
        let busiest = busiest.map(|task| self.busiest(&[task]).map(|(thread, _)| thread.id));
        let mut position = 0..;
        self.threads.retain(|thread| {
            position.next() < Some(MOST_THREADS) || busiest.contains(&Some(thread.id))
        });
    }

    pub(crate) fn longest_wait(&self) -> Option<(&SampledThread, Wait)> {
        let waits = self.threads.iter().filter_map(|thread| Some((thread, thread.wait?)));
        waits.min_by_key(|(_, wait)| Reverse(wait.millis))
    }

    /// The thread that was most often at one of `tasks`, and where it was then.
    pub(crate) fn busiest(&self, tasks: &[Task]) -> Option<(&SampledThread, &ThreadPlace)> {
        let thread = self.threads.iter().min_by_key(|thread| Reverse(thread.samples_of(tasks)))?;
        let places = thread.places.iter().filter(|place| tasks.contains(&thread.task_at(place)));
        Some((thread, places.max_by_key(|place| place.samples)?))
    }

    /// The part of the time that such a thread was. Samples count, and not CPU time, since a loaded
    /// machine gives a busy thread little of that. Compilers are short processes, so theirs add up.
    pub(crate) fn share_of(&self, tasks: &[Task]) -> f64 {
        let each = self.threads.iter().map(|thread| f64::from(thread.samples_of(tasks)));
        let samples =
            if tasks == [Task::Compiling] { each.sum() } else { each.fold(0.0, f64::max) };
        samples / f64::from(self.rounds.max(1))
    }

    /// A thread with no Python of its own, such as the one that PyTorch starts for a backward pass,
    /// works for its process's main thread.
    pub(crate) fn line_of<'a>(
        &'a self,
        thread: &SampledThread,
        place: &'a ThreadPlace,
    ) -> Option<&'a PythonLine> {
        let main = self.threads.iter().find(|other| other.id == thread.pid);
        place.line().or_else(|| main?.places.last()?.line())
    }

    /// Where the thread that was most often at one of `tasks` is, as lines of evidence.
    pub(crate) fn whereabouts_of(&self, tasks: &[Task]) -> Vec<String> {
        self.busiest(tasks).map_or(Vec::new(), |(thread, place)| self.whereabouts(thread, place))
    }

    pub(crate) fn whereabouts(&self, thread: &SampledThread, place: &ThreadPlace) -> Vec<String> {
        let line = self.line_of(thread, place);
        let line = line.map(|line| format!("It is at {line}, in {}", line.function));
        let call = place.native();
        let call = call
            .map(|call| format!("Thread {} of process {} is inside {call}", thread.id, thread.pid));
        line.into_iter().chain(call).collect()
    }

    /// The GPU on which the program holds most, or else the only one.
    pub(crate) fn gpu(&self) -> Option<&GpuActivity> {
        let held =
            |gpu: &&GpuActivity| gpu.memory.known().map(|memory| (memory.vram, memory.shared));
        self.gpus.iter().max_by_key(held).filter(|gpu| held(gpu).is_some() || self.gpus.len() == 1)
    }

    pub(crate) fn memory(&self) -> Option<&HeldMemory> {
        self.gpu()?.memory.known()
    }

    /// Such as "4 s".
    pub(crate) fn duration(&self) -> String {
        seconds(self.millis)
    }
}

pub(crate) fn seconds(millis: u64) -> String {
    format!("{} s", (millis / 1000).max(1))
}

/// Readings are up to a second apart.
pub(crate) fn is_moving(time: &Fact<EngineTime>) -> bool {
    time.known().is_some_and(|time| time.has_moved && time.still_millis < 1500)
}
