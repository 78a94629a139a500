//! The processes that have the device open. dxgkrnl knows each by the thread that first opened it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use rig_model::OPENINGS;

/// The processes as they were last listed, by their threads.
static LISTED: Mutex<BTreeMap<u32, u32>> = Mutex::new(BTreeMap::new());

fn holds_the_device(pid: u32) -> bool {
    let mut files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    files.any(|file| file.path().read_link().is_ok_and(|to| to.ends_with("dxg")))
}

/// The thread of each process.
pub fn all() -> BTreeMap<u32, u32> {
    let openings = fs::read_to_string(OPENINGS).unwrap_or_default();
    let numbers = |line: &str| {
        let (pid, thread) = line.split_once(' ')?;
        pid.parse::<u32>().ok().zip(thread.parse::<u32>().ok())
    };
    let first = BTreeMap::from_iter(openings.lines().rev().filter_map(numbers));
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
    let with_thread = |pid| (pid, first.get(&pid).copied().unwrap_or(pid));
    let all = BTreeMap::from_iter(pids.filter(|pid| holds_the_device(*pid)).map(with_thread));
    *LISTED.lock().unwrap() = all.iter().map(|(pid, thread)| (*thread, *pid)).collect();
    all
}

pub fn process_of(thread: u32) -> Option<u32> {
    LISTED.lock().unwrap().get(&thread).copied()
}

/// Looking through /proc for each query would cost far more than the real one does.
pub fn processes() -> Vec<u32> {
    if LISTED.lock().unwrap().is_empty() {
        all();
    }
    LISTED.lock().unwrap().values().copied().collect()
}
