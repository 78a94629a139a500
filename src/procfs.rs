//! Reading other processes' threads and mappings from /proc.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use nix::libc::SIGKILL;
use nix::time::ClockId;
use rocdxg_doctor_checks::facts::FilePath;

use crate::files;

/// When the process was created, to a hundredth of a second.
pub fn start_time(pid: u32) -> Option<SystemTime> {
    let stat = files::text_or_empty(format!("/proc/{pid}/stat"));
    let ticks: u64 = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let since_boot = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?);
    SystemTime::now().checked_sub(since_boot.checked_sub(Duration::from_millis(10 * (ticks + 1)))?)
}

/// The fields of a `stat` file that we use.
pub struct Stat {
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    flags: u64,
    pub user_ticks: u64,
    pub threads: u64,
}

impl Stat {
    pub fn read(folder: &str) -> Option<Self> {
        // This is done for every process, and one read has all the fields that we use.
        let mut start = [0; 512];
        let length = fs::File::open(format!("{folder}/stat")).ok()?.read(&mut start).ok()?;
        Self::parse(&String::from_utf8_lossy(&start[..length]))
    }

    /// The name is in brackets, and may hold brackets and spaces of its own.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().take(18).collect();
        Some(Self {
            name: name.into(),
            state: fields.first()?.chars().next()?,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            flags: fields.get(6)?.parse().ok()?,
            user_ticks: fields.get(11)?.parse().ok()?,
            threads: fields.get(17)?.parse().ok()?,
        })
    }

    pub fn is_dying(&self) -> bool {
        const PF_EXITING: u64 = 0x4;
        self.flags & PF_EXITING != 0
    }

    pub fn is_kernel_thread(&self) -> bool {
        const PF_KTHREAD: u64 = 0x20_0000;
        self.flags & PF_KTHREAD != 0
    }

    /// By a signal or a debugger.
    pub fn is_stopped(&self) -> bool {
        "Tt".contains(self.state)
    }
}

/// Whether a mask in a `status` file, such as `SigPnd:`, has `signal` in it.
fn has_signal(status: &str, mask: &str, signal: i32) -> bool {
    let bits = field(status, mask).and_then(|hex| u64::from_str_radix(hex, 16).ok());
    bits.is_some_and(|bits| bits & 1 << (signal - 1) != 0)
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

pub fn ignores_signal(pid: impl std::fmt::Display, signal: i32) -> bool {
    has_signal(&files::text_or_empty(format!("/proc/{pid}/status")), "SigIgn:", signal)
}

pub fn has_pending(pid: u32, signal: i32) -> bool {
    has_signal(&files::text_or_empty(format!("/proc/{pid}/status")), "ShdPnd:", signal)
}

pub fn has_a_blocked_thread(pid: u32) -> bool {
    let is_blocked = |id: &String| {
        Stat::read(&format!("/proc/{pid}/task/{id}")).is_some_and(|stat| stat.state == 'D')
    };
    files::list(format!("/proc/{pid}/task")).iter().any(is_blocked)
}

pub struct Thread {
    pub id: u32,
    pub stat: Stat,
    pub wchan: Option<String>,
    /// How often it has gone to sleep.
    pub sleeps: u64,
    pub kill_pending: bool,
}

impl Thread {
    pub fn is_blocked(&self) -> bool {
        self.stat.state == 'D'
    }

    pub fn waits_on_the_host(&self) -> bool {
        self.wchan.as_ref().is_some_and(|wchan| wchan.contains("vmbus") || wchan.contains("dxg"))
    }
}

/// The threads of a process, the main one first.
pub fn threads(pid: u32) -> Vec<Thread> {
    let read = |id: u32| {
        let folder = format!("/proc/{pid}/task/{id}");
        let status =
            String::from_utf8_lossy(&fs::read(format!("{folder}/status")).ok()?).into_owned();
        let has_sigkill = |mask| has_signal(&status, mask, SIGKILL);
        Some(Thread {
            id,
            stat: Stat::read(&folder)?,
            wchan: fs::read_to_string(format!("{folder}/wchan"))
                .ok()
                .map(|w| w.trim().to_owned())
                .filter(|w| w.len() > 1),
            sleeps: field(&status, "voluntary_ctxt_switches:")?.parse().ok()?,
            kill_pending: has_sigkill("SigPnd:") || has_sigkill("ShdPnd:"),
        })
    };
    let mut ids: Vec<u32> =
        files::list(format!("/proc/{pid}/task")).iter().filter_map(|id| id.parse().ok()).collect();
    ids.sort_by_key(|id| (*id != pid, *id));
    ids.into_iter().filter_map(read).collect()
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
pub fn mappings(pid: impl std::fmt::Display) -> Vec<Mapping> {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let read = |line: &str| {
        let start = u64::from_str_radix(line.split_once('-')?.0, 16).ok()?;
        Some(Mapping { start, file: FilePath::from(&line[line.find('/')?..]) })
    };
    String::from_utf8_lossy(&maps).lines().filter_map(read).collect()
}

pub fn mapped_files(pid: impl std::fmt::Display) -> BTreeSet<FilePath> {
    mappings(pid).into_iter().map(|mapping| mapping.file).collect()
}

/// The numbers in one line of a process's `status`, such as `Uid:`.
pub fn ids(pid: u32, name: &str) -> Vec<u32> {
    let status = files::text_or_empty(format!("/proc/{pid}/status"));
    field(&status, name).unwrap_or_default().split_whitespace().flat_map(str::parse).collect()
}

/// The words that a process was started with, unless it has rewritten them.
pub fn command_line(pid: impl std::fmt::Display) -> std::io::Result<Vec<OsString>> {
    let line = fs::read(format!("/proc/{pid}/cmdline"))?;
    let words = line.strip_suffix(&[0]).unwrap_or(&line).split(|byte| *byte == 0);
    Ok(words.map(|word| OsStr::from_bytes(word).into()).collect())
}

/// The process that a thread belongs to.
pub fn process_of(thread: u32) -> Option<u32> {
    ids(thread, "Tgid:").pop()
}

/// `None` for a thread other than a process's first.
pub fn parent_if_a_process(id: u32) -> Option<u32> {
    (process_of(id) == Some(id)).then(|| ids(id, "PPid:").pop()).flatten()
}

pub fn is_traced(id: u32) -> bool {
    ids(id, "TracerPid:").pop().is_some_and(|tracer| tracer != 0)
}

/// The path of its control group, in the hierarchy that systemd keeps.
pub fn cgroup(pid: impl std::fmt::Display) -> String {
    let lines = files::text_or_empty(format!("/proc/{pid}/cgroup"));
    let path = |mark| lines.lines().find_map(|line| Some(line.split_once(mark)?.1));
    path(":name=systemd:").filter(|own| *own != "/").or(path("::")).unwrap_or_default().into()
}

/// Its soft limit of this name, such as "Max data size", unless it has none.
pub fn limit(pid: impl std::fmt::Display, name: &str) -> Option<u64> {
    let limits = files::text_or_empty(format!("/proc/{pid}/limits"));
    field(&limits, name)?.split_whitespace().next()?.parse().ok()
}

/// How many processes the kernel has killed for want of memory since it started.
pub fn out_of_memory_kills() -> Option<u64> {
    field(&files::text_or_empty("/proc/vmstat"), "oom_kill ")?.parse().ok()
}
