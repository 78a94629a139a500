//! The Python line that each thread is at. py-spy reads that, and pauses nothing for it.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::time::{Duration, Instant};

use py_spy::config::LockingStrategy;
use py_spy::{Config, Frame, PythonSpy, StackTrace};
use rocdxg_doctor_checks::facts::PythonLine;

/// An interpreter that has only just started cannot be read yet.
const TIME_BETWEEN_TRIES: Duration = Duration::from_secs(1);
/// The C library keeps a thread's descriptor just above its stack.
const DEEPEST_STACK: u64 = 1 << 20;

pub struct Python {
    pid: u32,
    spy: Option<PythonSpy>,
    tried: Option<Instant>,
}

impl Python {
    pub fn of(pid: u32) -> Self {
        Self { pid, spy: None, tried: None }
    }

    /// By thread id. `stacks` has each thread's stack pointer, as far as it is known.
    pub fn lines(&mut self, stacks: &HashMap<u32, u64>) -> HashMap<u32, Vec<PythonLine>> {
        let traces = quietly(|| self.traces()).unwrap_or_default();
        // Before 3.11, Python knows a thread only by that descriptor.
        let by_stack = |trace: &StackTrace| {
            let depth = |(id, sp): (&u32, &u64)| Some((trace.thread_id.checked_sub(*sp)?, *id));
            stacks.iter().filter_map(depth).min().filter(|(depth, _)| *depth < DEEPEST_STACK)
        };
        let thread = |trace: &StackTrace| match trace.os_thread_id {
            Some(id) => id as u32,
            None => by_stack(trace).map_or(self.pid, |(_, id)| id),
        };
        // The main thread is the last, and so takes its own place back.
        traces.iter().map(|trace| (thread(trace), lines_of_note(&trace.frames))).collect()
    }

    fn traces(&mut self) -> Option<Vec<StackTrace>> {
        if self.spy.is_none() && self.tried.is_none_or(|at| at.elapsed() >= TIME_BETWEEN_TRIES) {
            let blocking = LockingStrategy::NonBlocking;
            let config = Config {
                blocking,
                full_filenames: true,
                collect_thread_names: false,
                ..Config::default()
            };
            self.spy = PythonSpy::new(self.pid as i32, &config).ok();
            self.tried = Some(Instant::now());
        }
        self.spy.as_mut()?.get_stack_traces().ok()
    }
}

fn lines_of_note(frames: &[Frame]) -> Vec<PythonLine> {
    let line = |frame: &Frame| PythonLine {
        file: (&*frame.filename).into(),
        line: frame.line.max(0) as u32,
        function: frame.name.clone(),
    };
    let all = Vec::from_iter(frames.iter().map(line));
    let kinds: [fn(&PythonLine) -> bool; 4] =
        [|_| true, PythonLine::is_the_programs, PythonLine::compiles, PythonLine::imports];
    let firsts = kinds.map(|kind| all.iter().position(kind));
    all.into_iter()
        .enumerate()
        .filter(|(at, _)| firsts.contains(&Some(*at)))
        .map(|(_, line)| line)
        .collect()
}

/// py-spy reads memory that is changing, and can panic on what it finds. That costs one sample.
fn quietly<T>(read: impl FnOnce() -> Option<T>) -> Option<T> {
    thread_local!(static IS_READING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_READING.get() {
                usual(panic)
            }
        }));
    });
    IS_READING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_READING.set(false);
    result.ok()?
}
