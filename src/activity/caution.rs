//! When a running thread may be paused.
//!
//! A pause is like a signal: a write to a full pipe or socket returns with only a part done, and some
//! programs then lose the rest. Linux does not say whether a running thread is in such a call. But
//! it sleeps all the time in one, and a thread that spins in a wait for the GPU never does.

use std::time::{Duration, Instant};

use nix::libc::PIPE_BUF;

/// How long a thread is left alone after it has written more than a pipe takes in one piece.
const TIME_AFTER_A_WRITE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Counts {
    pub sleeps: u64,
    pub user_ticks: u64,
    pub yields: u64,
    pub written: u64,
}

pub struct Caution {
    last: Counts,
    has_run_awake: bool,
    wrote_at: Option<Instant>,
}

impl Caution {
    pub fn new(last: Counts) -> Self {
        Self { last, has_run_awake: false, wrote_at: None }
    }

    pub fn note(&mut self, now: Counts) {
        if now.written.saturating_sub(self.last.written) > PIPE_BUF as u64 {
            self.wrote_at = Some(Instant::now());
        }
        // One that spins with sched_yield is given too little time for a tick.
        let has_run = now.user_ticks > self.last.user_ticks || now.yields > self.last.yields + 1;
        self.has_run_awake = now.sleeps == self.last.sleeps && (self.has_run_awake || has_run);
        self.last = now;
    }

    /// Our own pause counts as one sleep.
    pub fn note_a_pause(&mut self) {
        self.last.sleeps += 1;
    }

    pub fn is_writing(&self) -> bool {
        self.wrote_at.is_some_and(|at| at.elapsed() < TIME_AFTER_A_WRITE)
    }

    /// Whether it has run its own code since it last slept, and has not been writing.
    pub fn allows_a_pause(&self) -> bool {
        self.has_run_awake && !self.is_writing()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thread_that_has_computed_since_it_slept_and_writes_little_is_paused() {
        let after = |steps: &[(u64, u64, u64)]| {
            let mut caution =
                Caution::new(Counts { sleeps: 0, user_ticks: 0, yields: 0, written: 0 });
            steps.iter().for_each(|&(sleeps, user_ticks, written)| {
                caution.note(Counts { sleeps, user_ticks, yields: 0, written })
            });
            caution.allows_a_pause()
        };
        assert!(after(&[(0, 1, 80)]) && after(&[(5, 1, 0), (5, 2, 0), (5, 2, 0)]));
        assert!(!after(&[]) && !after(&[(0, 0, 0)]) && !after(&[(0, 1, 0), (1, 2, 0)]));
        assert!(!after(&[(0, 1, 1 << 20), (0, 2, 1 << 20)]));
    }
}
