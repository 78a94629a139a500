//! Jobs that run in the rig, for the tests that look at one.

use crate::support::*;

/// Defines `start KIND [ARGUMENT]`, which returns once that job is under way and sets `pid`, and
/// `finish`, which lets every job go on to its end and fails unless each ends well.
pub const JOBS: &str = r#"
    cd /rig/share
    start() {
        ~/venv/bin/python job.py "$@" > $1.log 2>&1 & pid=$!; echo $pid > $1.pid; pids+=($pid)
        until [ -e $1.up ]; do kill -0 $pid || exit; sleep 0.02; done
    }
    finish() { touch release; for job in "${pids[@]}"; do wait $job || return; done; }"#;

/// PyTorch over real HIP, on a GPU that holds one size of product back and labours at another.
pub fn machine(changes: &str) -> Rig {
    let sizes = "adapter.main.holds_back_size = 33\nadapter.main.labours_at_size = 34";
    let rig = Rig::like("torch", &format!("{sizes}\n{changes}"));
    std::fs::write(rig.shared("job.py"), include_str!("../fixtures/apps/sampled.py")).unwrap();
    rig
}
