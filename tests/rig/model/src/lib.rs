//! The part of a machine's file that the stand-ins act on. It describes behaviour, never a verdict.

pub mod d3d12;
pub mod paging;
pub mod torch;
pub mod usage;

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use torch::Torch;

pub const MODEL_FILE: &str = "/rig/model.json";
/// Misuse of an interface. The launcher fails the run if anything is here.
pub const VIOLATIONS: &str = "/rig/log/violations";
/// One line for each start and orderly end of the bridge, matrix product and slow page.
pub const EVENTS: &str = "/rig/log/events";
/// The microseconds that each product took, for the benchmark to leave out.
pub const ARITHMETIC: &str = "/rig/log/arithmetic";
/// One line for each GPU reset.
pub const RESETS: &str = "/rig/log/resets";
/// One line, "process thread", for each opening of /dev/dxg.
pub const OPENINGS: &str = "/rig/log/openings";
/// One line for each call that pins, pages or releases a program's memory.
pub const PAGING: &str = "/rig/log/paging";
/// Work that a machine holds up goes on once this file exists.
pub const RELEASE: &str = "/rig/share/release";
/// The adapters' LUIDs count up from this.
pub const FIRST_LUID: u64 = 0x0000_0007_0000_1000;
/// A file system that never answers.
pub const TAR_PIT: &str = "/rig/tar-pit";
pub const MIB: u64 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Model {
    pub adapters: Vec<Adapter>,
    pub dxg: Dxg,
    pub bridge: Bridge,
    pub torch: Option<Torch>,
    pub ram_kib: u64,
    /// Native Linux: the bridge plays the KFD thunk, and takes any GPU.
    pub is_native: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adapter {
    pub name: String,
    pub vendor: u16,
    pub device: u16,
    pub gfx: [u32; 3],
    pub kind: Kind,
    pub wddm: u32,
    pub driver: [u16; 4],
    pub hws: bool,
    /// The driver has no hardware scheduling to turn on.
    pub without_hws: bool,
    pub visible_bytes: u64,
    pub invisible_bytes: u64,
    pub shared_bytes: u64,
    /// Windows counts shared memory in the local segment group, and leaves the other empty.
    pub unified_memory: bool,
    /// What Windows programs hold.
    pub used_mib: u64,
    pub budget_mib: u64,
    /// Temperature, fan and clocks are 0, as on a driver that does not report them.
    pub without_sensors: bool,
    pub resets: u32,
    /// How busy the 3D engine is. Its time is counted in 100 ns.
    pub load_percent: u64,
    pub hangs_above: Option<u32>,
    /// Which product since the machine started never finishes, counting from 1. All others do.
    pub stalls_at_product: Option<usize>,
    /// A product of this size stays in its queue until `RELEASE` exists, and the engine is idle.
    pub holds_back_size: Option<u32>,
    /// A product of this size keeps the engine busy until then.
    pub labours_at_size: Option<u32>,
    /// Whether Windows resets the GPU when a kernel hangs.
    pub resets_on_hang: bool,
    pub zeros_above: Option<u32>,
    /// Spoils one element of every so-manyth product in a process.
    pub spoils_every: Option<u32>,
    /// Copies never finish unless SDMA is off.
    pub sdma_hangs: bool,
    /// One bit of the card's memory, this far in, is always 0.
    pub stuck_bit_at_mib: Option<u64>,
    /// A process's first copy to the page this far in waits 2.5 s for Windows to make it resident.
    pub slow_page_at_mib: Option<u64>,
    /// Windows keeps every device allocation in system memory, across the bus.
    pub memory_is_paged_out: bool,
    pub fences: Fences,
    pub paging: paging::Paging,
    pub d3d12: d3d12::D3d12,
}

/// What Windows does with the fences of an adapter.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fences {
    #[default]
    Work,
    /// The value moves, and no waiter is woken.
    WakeNobody,
    /// Every waiter is woken as it begins to wait.
    WakeAtOnce,
    /// A signal moves the value one too far.
    Overshoot,
    /// The GPU is reset at the first signal, so the value becomes all ones.
    LostInAReset,
    /// The call that makes the device never returns.
    DeviceStalls,
    QueueRefused,
    Refused,
    /// A signal fails with an NTSTATUS that the kernel does not translate.
    SignalFails,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Discrete,
    Apu,
    Software,
}

impl Adapter {
    pub fn local_bytes(&self) -> u64 {
        self.visible_bytes + self.invisible_bytes
    }

    pub fn has_segment_types(&self) -> bool {
        self.wddm >= 3100
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dxg {
    pub node: Node,
    pub optional_queries: Answering,
    /// Adapter queries, by number, that succeed and fill in nothing.
    pub blank_queries: Vec<u64>,
    /// The call, by its name in the stand-in, that the host never answers.
    pub never_answers: Option<String>,
    pub loses_fence_signals: bool,
    /// The statistics of one process.
    pub process_queries: Answering,
    /// A process of another distribution is stuck with the driver's global lock.
    pub lock_is_held: bool,
    /// A kernel from before EnumAdapters3 and EnumProcesses.
    pub old_kernel: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Node {
    #[default]
    Working,
    Absent,
    /// Opening it fails with EBADF, as when Windows attached no GPU.
    NoGpu,
    /// Only root may open it.
    Private,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answering {
    #[default]
    Answered,
    Refused,
    /// They succeed, and fill in nothing.
    Blank,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bridge {
    /// Its folder. Empty where it is not installed.
    pub at: String,
    pub version: [u8; 3],
    /// Whether its folder is left out of the loader's cache.
    pub unregistered: bool,
    /// Exports that it lacks.
    pub without: Vec<String>,
    pub on_open: Mishap,
    pub on_unpin: Mishap,
    pub on_exit: Mishap,
    /// Its free figure ignores this process's allocations.
    pub frozen_free_figure: bool,
    /// A process can pin memory only so many times.
    pub most_pins: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mishap {
    #[default]
    Nothing,
    Fails,
    Segfaults,
    Aborts,
    /// Prints for ever.
    Floods,
    /// Sleeps for ever, and can be killed.
    Stalls,
    /// Blocks in the kernel, and survives SIGKILL.
    Wedges,
}

pub static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let file = std::fs::read(MODEL_FILE).expect("a stand-in runs only inside the rig");
    serde_json::from_slice(&file).expect("the launcher writes the model")
});

pub fn record(log: &str, line: &str) {
    let mut file = match OpenOptions::new().append(true).open(log) {
        // A sandbox may have made every file read-only.
        Err(error) if error.kind() == std::io::ErrorKind::ReadOnlyFilesystem => return,
        file => file.expect("the launcher makes the logs"),
    };
    file.write_all(format!("{line}\n").as_bytes()).expect("the logs are writable");
}

pub fn violation(what: &str) {
    let name = std::fs::read_to_string("/proc/self/comm").unwrap_or_default();
    record(VIOLATIONS, &format!("{}: {what}", name.trim()));
}

pub fn stall() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(3600));
    }
}

pub fn wedge() -> ! {
    let _ = std::fs::metadata(format!("{TAR_PIT}/{}", std::process::id()));
    stall()
}
