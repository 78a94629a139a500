//! Other processes that hold the GPU: is one stuck, or spinning?

use std::time::Duration;

use rocdxg_doctor_checks::facts::{Fact, GpuProcess};

use crate::files;
use crate::procfs::{self, Stat, Thread};

const SAMPLE: Duration = Duration::from_millis(250);
/// Of the 25 clock ticks in a sample. Two spinning threads may have to share a core.
const BUSY_TICKS: u64 = 8;
const MOST_REPORTED: usize = 16;

struct Candidate {
    pid: u32,
    name: String,
    threads: Vec<Thread>,
    runtime_copies: u32,
}

pub fn probe() -> Fact<Vec<GpuProcess>> {
    let pids: Vec<u32> = files::list("/proc").iter().filter_map(|name| name.parse().ok()).collect();
    if pids.is_empty() {
        return Fact::unknown("/proc cannot be read");
    }
    let candidates: Vec<_> = pids.into_iter().filter_map(candidate).take(MOST_REPORTED).collect();
    // A second look is worth its wait only if the first saw something move or block.
    if candidates.iter().flat_map(|c| &c.threads).any(|thread| "DR".contains(thread.stat.state)) {
        std::thread::sleep(SAMPLE);
    }
    Fact::Known(candidates.into_iter().map(look_again).collect())
}

fn candidate(pid: u32) -> Option<Candidate> {
    let Stat { name, state, parent, threads, .. } = Stat::read(&format!("/proc/{pid}"))?;
    let is_worker = name == GpuProcess::WORKER_NAME;
    // A shell that execs us hands us its own children, which are not our workers.
    let is_ours = pid == std::process::id() || (parent == std::process::id() && is_worker);
    // ROCr starts threads, so an ordinary process with one is of no interest.
    if is_ours || (threads == 1 && state != 'D' && !is_worker) {
        return None;
    }
    // Reading the mappings of a process that is stuck can get stuck too.
    let files = if "DZ".contains(state) { Default::default() } else { procfs::mapped_files(pid) };
    let mapped =
        |prefix| files.iter().filter(|file| file.file_name().starts_with(prefix)).count() as u32;
    let uses_rocm = mapped("librocdxg") + mapped("libhsa-runtime64") > 0;
    if !uses_rocm && !is_worker && !"DZ".contains(state) {
        return None;
    }
    let threads = procfs::threads(pid);
    let is_held = threads
        .iter()
        .any(|thread| thread.is_blocked() && (is_worker || thread.waits_on_the_host()));
    (uses_rocm || is_held).then(|| Candidate {
        pid,
        name,
        threads,
        runtime_copies: mapped("libhsa-runtime64"),
    })
}

fn look_again(first: Candidate) -> GpuProcess {
    let now = procfs::threads(first.pid);
    let pairs = || {
        now.iter()
            .filter_map(|after| Some((first.threads.iter().find(|t| t.id == after.id)?, after)))
    };
    let is_worker = first.name == GpuProcess::WORKER_NAME;
    let blocked = pairs().find(|(before, after)| {
        before.is_blocked()
            && after.is_blocked()
            && before.sleeps == after.sleeps
            && (is_worker || after.waits_on_the_host())
    });
    // The main thread is the program's own; the runtime polls on others.
    let busy = pairs().filter(|(before, after)| {
        after.id != first.pid
            && after.stat.user_ticks >= before.stat.user_ticks + BUSY_TICKS
            && after.sleeps <= before.sleeps + 2
    });
    GpuProcess {
        pid: first.pid,
        blocked_in: blocked.map(|(_, thread)| thread.wchan.clone().unwrap_or("the kernel".into())),
        kill_pending: now.iter().any(|thread| thread.kill_pending),
        busy_threads: busy.count() as u32,
        runtime_copies: first.runtime_copies,
        name: first.name.clone(),
    }
}
