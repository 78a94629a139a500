//! One line on a terminal's standard error, while a worker is slow.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use rocdxg_doctor_checks::facts::Stage;

const QUIET_AT_FIRST: Duration = Duration::from_millis(300);
const BAR_WIDTH: usize = 30;
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    /// `None` where nothing is to be shown.
    started: Option<Instant>,
    shown: String,
}

impl Progress {
    pub fn new() -> Self {
        let is_capable =
            stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { started: is_capable.then(Instant::now), shown: String::new() }
    }

    pub fn show(&mut self, subject: &str, stage: Stage, duration: Option<Duration>) {
        self.write(|seconds| match duration {
            Some(duration) => format!("Testing {subject}: {}", bar(seconds, duration.as_secs())),
            None => format!("Testing {subject}: {stage} ({seconds} s)"),
        });
    }

    pub fn say(&mut self, what: &str) {
        self.write(|seconds| format!("{what} ({seconds} s)"));
    }

    fn write(&mut self, line: impl FnOnce(u64) -> String) {
        let Some(elapsed) = self.started.map(|at| at.elapsed()).filter(|e| *e > QUIET_AT_FIRST)
        else {
            return;
        };
        let line = line(elapsed.as_secs());
        if line != self.shown {
            let _ = write!(stderr(), "{ERASE_LINE}{line}");
            self.shown = line;
        }
    }
}

fn bar(elapsed: u64, total: u64) -> String {
    let elapsed = elapsed.min(total);
    let done = "#".repeat((elapsed * BAR_WIDTH as u64 / total.max(1)) as usize);
    format!("[{done:-<BAR_WIDTH$}] {elapsed} of {total} s")
}

impl Drop for Progress {
    fn drop(&mut self) {
        if !self.shown.is_empty() {
            let _ = write!(stderr(), "{ERASE_LINE}");
        }
    }
}
