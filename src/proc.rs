//! What /proc says of processes and threads. The `procfs` crate parses it, unless a comment says why
//! not. `id` is a process's or a thread's number, or "self".

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use nix::libc::{O_ACCMODE, O_RDONLY, SIGKILL};
use nix::time::ClockId;
use procfs::process::{Io, Limits, MMapPath, MemoryMap, MemoryMaps, Stat, StatFlags, Status};
use procfs::{FromRead, ProcessCGroups};
use rocdxg_doctor_checks::facts::FilePath;

use crate::files;

/// The crate's own readers refuse a file that is not UTF-8, as when the kernel has cut a process's
/// name in the middle of a letter.
fn read<T: FromRead>(id: impl Display, name: &str) -> Option<T> {
    let mut bytes = Vec::with_capacity(4096);
    // With `take`, the file is not asked for its length, which is always 0.
    File::open(format!("/proc/{id}/{name}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    T::from_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()
}

fn numbers_in(folder: &str) -> Vec<u32> {
    files::list(folder).iter().filter_map(|name| name.parse().ok()).collect()
}

pub fn pids() -> Vec<u32> {
    numbers_in("/proc")
}

/// `None` once it has been reaped, which for a moment shows only as a group of -1.
pub fn stat(id: impl Display) -> Option<Stat> {
    read(id, "stat").filter(|stat: &Stat| stat.pgrp >= 0)
}

pub fn status(id: impl Display) -> Option<Status> {
    read(id, "status")
}

pub fn limits(id: impl Display) -> Option<Limits> {
    read(id, "limits")
}

pub fn io(id: impl Display) -> Option<Io> {
    read(id, "io")
}

/// Where a descriptor that is only for reading has got to. The crate does not read this file.
pub fn reading_position(pid: u32, descriptor: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?;
    let field = |name| text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
    let flags = i32::from_str_radix(field("flags:")?, 8).ok()?;
    field("pos:").filter(|_| flags & O_ACCMODE == O_RDONLY)?.parse().ok()
}

pub fn parent(pid: u32) -> Option<u32> {
    stat(pid).map(|stat| stat.ppid as u32)
}

pub fn is_kernel_thread(stat: &Stat) -> bool {
    stat.flags & StatFlags::PF_KTHREAD.bits() != 0
}

/// When the process was created, to a clock tick.
pub fn start_time(pid: u32) -> Option<SystemTime> {
    let created =
        Duration::from_millis((stat(pid)?.starttime + 1) * 1000 / procfs::ticks_per_second());
    // The crate's time of boot is only to a second.
    let since_boot = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?);
    SystemTime::now().checked_sub(since_boot.checked_sub(created)?)
}

fn has_signal(mask: u64, signal: i32) -> bool {
    mask & 1 << (signal - 1) != 0
}

pub fn ignores_signal(id: impl Display, signal: i32) -> bool {
    status(id).is_some_and(|status| has_signal(status.sigign, signal))
}

pub fn has_pending(pid: u32, signal: i32) -> bool {
    status(pid).is_some_and(|status| has_signal(status.shdpnd, signal))
}

pub fn has_a_blocked_thread(pid: u32) -> bool {
    let is_blocked = |id| stat(format!("{pid}/task/{id}")).is_some_and(|stat| stat.state == 'D');
    numbers_in(&format!("/proc/{pid}/task")).into_iter().any(is_blocked)
}

pub struct Thread {
    pub id: u32,
    pub stat: Stat,
    pub wchan: Option<String>,
    /// How often it has gone to sleep.
    pub sleeps: u64,
    /// How often it has given up its core without sleeping.
    pub yields: u64,
    pub kill_pending: bool,
}

impl Thread {
    pub fn is_blocked(&self) -> bool {
        self.stat.state == 'D'
    }

    pub fn is_dying(&self) -> bool {
        self.stat.flags & StatFlags::PF_EXITING.bits() != 0
    }

    pub fn waits_on_the_host(&self) -> bool {
        self.wchan.as_ref().is_some_and(|wchan| wchan.contains("vmbus") || wchan.contains("dxg"))
    }
}

pub fn thread(pid: u32, id: u32) -> Option<Thread> {
    let task = format!("{pid}/task/{id}");
    let status = status(&task)?;
    Some(Thread {
        id,
        stat: stat(&task)?,
        // The crate has this only for a main thread.
        wchan: fs::read_to_string(format!("/proc/{task}/wchan"))
            .ok()
            .map(|w| w.trim().to_owned())
            .filter(|w| w.len() > 1),
        sleeps: status.voluntary_ctxt_switches?,
        yields: status.nonvoluntary_ctxt_switches?,
        kill_pending: has_signal(status.sigpnd | status.shdpnd, SIGKILL),
    })
}

/// The threads of a process, the main one first and then by id.
pub fn threads(pid: u32) -> Vec<Thread> {
    let mut ids = numbers_in(&format!("/proc/{pid}/task"));
    ids.sort_by_key(|id| (*id != pid, *id));
    ids.into_iter().filter_map(|id| thread(pid, id)).collect()
}

/// Where in the kernel a process waits: its most telling thread, or else its main one.
pub fn wchan(pid: u32) -> Option<String> {
    threads(pid)
        .into_iter()
        .min_by_key(|thread| (!thread.waits_on_the_host(), !thread.is_blocked()))?
        .wchan
}

/// A part of a file in a process's memory.
pub struct Mapping {
    pub start: u64,
    pub file: FilePath,
}

/// In the order of their addresses.
pub fn mappings(id: impl Display) -> Vec<Mapping> {
    let of_a_file = |map: MemoryMap| match map.pathname {
        // The crate takes a name such as `anon_inode:[io_uring]` for a path.
        MMapPath::Path(path) if path.is_absolute() => {
            Some(Mapping { start: map.address.0, file: path.into() })
        }
        _ => None,
    };
    maps(id).into_iter().filter_map(of_a_file).collect()
}

/// The same, with those of no file too.
pub fn maps(id: impl Display) -> Vec<MemoryMap> {
    read::<MemoryMaps>(id, "maps").map_or(Vec::new(), |maps| maps.0)
}

pub fn mapped_files(id: impl Display) -> BTreeSet<FilePath> {
    mappings(id).into_iter().map(|mapping| mapping.file).collect()
}

/// The words that a process was started with, unless it has rewritten them. The crate drops an
/// empty word, and refuses one that is not UTF-8.
pub fn command_line(id: impl Display) -> std::io::Result<Vec<OsString>> {
    let line = fs::read(format!("/proc/{id}/cmdline"))?;
    let words = line.strip_suffix(&[0]).unwrap_or(&line).split(|byte| *byte == 0);
    Ok(words.map(|word| OsStr::from_bytes(word).into()).collect())
}

/// The process that a thread belongs to.
pub fn process_of(thread: u32) -> Option<u32> {
    status(thread).map(|status| status.tgid as u32)
}

/// `None` for a thread other than a process's first, or one that nobody traces.
pub fn parent_if_a_traced_process(id: u32) -> Option<u32> {
    status(id)
        .filter(|status| status.tgid == status.pid && status.tracerpid != 0)
        .map(|status| status.ppid as u32)
}

/// The path of its control group, in the hierarchy that systemd keeps.
pub fn cgroup(id: impl Display) -> String {
    let all = read::<ProcessCGroups>(id, "cgroup").map_or(Vec::new(), |groups| groups.0);
    let named =
        all.iter().find(|group| group.controllers == ["name=systemd"] && group.pathname != "/");
    let unified = all.iter().find(|group| group.controllers.is_empty());
    named.or(unified).map(|group| group.pathname.clone()).unwrap_or_default()
}

/// How many processes the kernel has killed for want of memory since it started.
pub fn out_of_memory_kills() -> Option<u64> {
    procfs::vmstat().ok()?.remove("oom_kill")?.try_into().ok()
}

pub fn pages_swapped_in() -> Option<u64> {
    procfs::vmstat().ok()?.remove("pswpin")?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_utf8_hides_nothing() {
        let read_itself = || {
            fs::write("/proc/thread-self/comm", b"a) (caf\xc3").unwrap();
            let id = nix::unistd::gettid().as_raw() as u32;
            assert_eq!(stat(id).unwrap().comm, "a) (caf\u{fffd}");
            assert_eq!(process_of(id), Some(std::process::id()));
            assert!(threads(std::process::id()).iter().any(|thread| thread.id == id));
        };
        std::thread::spawn(read_itself).join().unwrap();
    }
}
