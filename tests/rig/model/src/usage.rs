//! What Windows counts for each process. The bridge writes it, and the host reads it.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

/// It has a record for each process and adapter, at an offset that follows from those.
pub const USAGE: &str = "/rig/log/usage";
const MOST_ADAPTERS: u64 = 8;
const RECORD_BYTES: u64 = 32;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub vram: u64,
    pub shared: u64,
    /// Of the work that has finished.
    pub busy_micros: u64,
    /// When the engine began the work that it is doing, or 0.
    pub busy_since: u64,
}

pub fn now_in_micros() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64
}

fn offset(pid: u32, adapter: usize) -> u64 {
    (u64::from(pid) * MOST_ADAPTERS + adapter as u64) * RECORD_BYTES
}

impl Usage {
    pub fn of(pid: u32, adapter: usize) -> Self {
        let mut bytes = [[0; 8]; 4];
        let _ = File::open(USAGE)
            .and_then(|file| file.read_at(bytes.as_flattened_mut(), offset(pid, adapter)));
        let [vram, shared, busy_micros, busy_since] = bytes.map(u64::from_le_bytes);
        Self { vram, shared, busy_micros, busy_since }
    }

    /// A sandbox may have made every file read-only, and a limit on file size would kill the process.
    pub fn save(self, adapter: usize) {
        static IS_UNLIMITED: LazyLock<bool> = LazyLock::new(|| {
            let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
            limits.lines().any(|line| {
                line.split_whitespace().take(4).eq(["Max", "file", "size", "unlimited"])
            })
        });
        if !*IS_UNLIMITED {
            return;
        }
        let bytes =
            [self.vram, self.shared, self.busy_micros, self.busy_since].map(u64::to_le_bytes);
        let file = OpenOptions::new().write(true).open(USAGE);
        let _ = file.and_then(|file| {
            file.write_at(bytes.as_flattened(), offset(std::process::id(), adapter))
        });
    }

    pub fn running_micros(self) -> u64 {
        let current = Some(self.busy_since).filter(|since| *since > 0);
        self.busy_micros + current.map_or(0, |since| now_in_micros().saturating_sub(since))
    }
}
