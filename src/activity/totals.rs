//! What a program's processes have used since the sampling began: CPU time, pages and files.

use std::collections::HashMap;
use std::fs;

use rocdxg_doctor_checks::facts::{Activity, Bytes, Fact, FilePath};

use crate::{files, proc};

const MOST_DESCRIPTORS: usize = 1024;

#[derive(Clone, Copy)]
struct Counters {
    ticks: u64,
    major_faults: u64,
    /// What it has read, and what it has written.
    io: Option<(u64, u64)>,
}

pub struct Totals {
    /// The first reading of each process, and the latest.
    counters: HashMap<u32, (Counters, Counters)>,
    in_swap: Bytes,
    first_swapped_in: Option<u64>,
    /// How far each descriptor of a file on a Windows drive had got.
    positions: HashMap<(u32, String), (FilePath, u64)>,
    read_from_drives: HashMap<FilePath, u64>,
}

impl Totals {
    pub fn new() -> Self {
        Self {
            counters: HashMap::new(),
            in_swap: Bytes(0),
            first_swapped_in: proc::pages_swapped_in(),
            positions: HashMap::new(),
            read_from_drives: HashMap::new(),
        }
    }

    pub fn update(&mut self, pids: &[u32]) {
        for &pid in pids {
            let Some(stat) = proc::stat(pid) else { continue };
            let io = proc::io(pid).map(|io| (io.rchar, io.wchar));
            let now = Counters { ticks: stat.utime + stat.stime, major_faults: stat.majflt, io };
            self.counters.entry(pid).or_insert((now, now)).1 = now;
            self.follow_the_files(pid);
        }
        self.in_swap = pids
            .iter()
            .filter_map(|pid| proc::status(pid)?.vmswap)
            .map(|kib| Bytes(kib << 10))
            .sum();
    }

    /// Only /proc is asked, and never the drive.
    fn follow_the_files(&mut self, pid: u32) {
        for descriptor in files::list(format!("/proc/{pid}/fd")).into_iter().take(MOST_DESCRIPTORS)
        {
            let file = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).map(FilePath::from);
            let Some(file) = file.ok().filter(FilePath::is_on_a_windows_drive) else { continue };
            let Some(position) = proc::reading_position(pid, &descriptor) else { continue };
            let before = self.positions.insert((pid, descriptor), (file.clone(), position));
            let before =
                before.filter(|(earlier, _)| *earlier == file).map_or(position, |(_, at)| at);
            *self.read_from_drives.entry(file).or_default() += position.saturating_sub(before);
        }
    }

    pub fn fill_in(&self, activity: &mut Activity) {
        let sum = |of: fn(&Counters) -> Option<u64>| {
            let each = self
                .counters
                .values()
                .filter_map(|(first, last)| Some(of(last)?.saturating_sub(of(first)?)));
            each.reduce(u64::saturating_add)
        };
        let size = |bytes: Option<u64>| Fact::from(bytes.map(Bytes).ok_or("Linux does not say"));
        activity.cpu_millis = super::millis(sum(|counters| Some(counters.ticks)).unwrap_or(0));
        activity.major_faults = sum(|counters| Some(counters.major_faults)).unwrap_or(0);
        let read = sum(|counters| Some(counters.io?.0));
        (activity.read, activity.written) =
            (size(read), size(sum(|counters| Some(counters.io?.1))));
        activity.in_swap = self.in_swap;
        let pages = proc::pages_swapped_in().zip(self.first_swapped_in);
        activity.swapped_in =
            size(pages.map(|(now, first)| now.saturating_sub(first) * procfs::page_size()));
        // A position also moves by a seek, which reads nothing.
        activity.read_from_drives =
            Bytes(self.read_from_drives.values().sum::<u64>().min(read.unwrap_or(0)));
        let most_read = self.read_from_drives.iter().max_by_key(|(file, bytes)| (**bytes, *file));
        activity.file_on_a_drive = most_read.map(|(file, _)| file.clone());
    }
}
