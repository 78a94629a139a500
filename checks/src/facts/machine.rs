//! The Linux side: what kind of machine this is, and what runs on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Fact};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Platform {
    pub kernel: String,
    /// Files and variables that only WSL has.
    pub wsl_signs: Vec<String>,
    pub container: bool,
    pub dxg_node: Fact<NodeKind>,
    pub has_kfd: bool,
    pub amdgpu_loaded: bool,
    pub distribution: Fact<Distribution>,
    pub cpu: Option<String>,
    pub ram: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    CharacterDevice,
    Directory,
    OtherFile,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Distribution {
    pub id: String,
    pub name: String,
    pub version: String,
    pub codename: String,
    pub like: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Wsl1,
    Wsl2,
    Wsl2Container,
    /// `/dev/dxg` with no sign of WSL: probably Hyper-V with an out-of-tree dxgkrnl.
    DxgGuest,
    NativeRocm,
    PlainLinux,
}

impl Host {
    pub fn uses_dxg(self) -> bool {
        matches!(self, Self::Wsl2 | Self::Wsl2Container | Self::DxgGuest)
    }
}

impl Platform {
    pub fn has_wsl2_kernel(&self) -> bool {
        self.kernel.contains("microsoft") || self.kernel.contains("WSL2")
    }

    /// Docker makes a folder where it was asked to mount something that it could not find.
    pub fn lacks_dxg(&self) -> bool {
        matches!(self.dxg_node, Fact::Absent | Fact::Known(NodeKind::Directory))
    }

    pub fn host(&self) -> Host {
        let has_dxg = self.dxg_node.known().is_some();
        // A stray variable or folder must not turn a native ROCm machine into WSL.
        let custom_kernel = !self.wsl_signs.is_empty() && (has_dxg || !self.has_kfd);
        if self.has_wsl2_kernel() || (custom_kernel && !self.kernel.contains("Microsoft")) {
            if self.container { Host::Wsl2Container } else { Host::Wsl2 }
        } else if self.kernel.contains("Microsoft") {
            Host::Wsl1
        } else if has_dxg {
            Host::DxgGuest
        } else if self.has_kfd {
            Host::NativeRocm
        } else {
            Host::PlainLinux
        }
    }
}

/// A dxg message in the kernel log, with its repeats folded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KernelLine {
    pub text: String,
    pub count: u64,
}

impl KernelLine {
    pub(crate) fn quote(&self) -> String {
        format!("{} (x{})", self.text, self.count)
    }
}

/// Another process that holds the GPU, sampled twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GpuProcess {
    pub pid: u32,
    pub name: String,
    /// Where a thread slept uninterruptibly, without once waking, for the whole sample.
    pub blocked_in: Option<String>,
    pub kill_pending: bool,
    /// Whether that thread had begun to exit.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub is_exiting: bool,
    /// Whether it is another user's, so that where it waits and what it has loaded are hidden.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub is_hidden: bool,
    /// Threads that ran for the whole sample and never slept.
    pub busy_threads: u32,
    /// How many different copies of libhsa-runtime64 it has mapped.
    pub runtime_copies: u32,
}

impl GpuProcess {
    /// The name that our workers give themselves, so that a later run knows them.
    pub const WORKER_NAME: &str = "rocdxg-worker";

    pub fn is_our_worker(&self) -> bool {
        self.name == Self::WORKER_NAME
    }

    /// Such as "python (pid 7)".
    pub fn label(&self) -> String {
        format!("{} (pid {})", self.name, self.pid)
    }

    /// As a line of evidence.
    pub(crate) fn where_it_sleeps(&self) -> Option<String> {
        self.blocked_in
            .as_ref()
            .map(|wchan| format!("It is blocked in {wchan}, where it cannot be interrupted"))
    }

    /// Whether `wchan` is the release of GPU memory, or the lock that a process holds during that.
    pub fn is_a_dead_end(wchan: &str) -> bool {
        wchan.contains("teardown") || wchan.contains(GLOBAL_LOCK)
    }

    /// Whether it is only queueing behind a stuck process.
    pub(crate) fn waits_for_another(&self) -> bool {
        self.blocked_in.as_ref().is_some_and(|wchan| wchan.contains(GLOBAL_LOCK))
    }

    /// A healthy program also blocks in dxg for a moment, so only such a place counts, or an end
    /// that the process cannot reach.
    pub fn is_stuck(&self) -> bool {
        let cannot_end = self.kill_pending || (self.is_hidden && self.is_exiting);
        self.blocked_in.as_deref().is_some_and(|wchan| cannot_end || Self::is_a_dead_end(wchan))
    }
}

/// Where every GPU program of every distribution waits, while one process is stuck in its exit.
pub(crate) const GLOBAL_LOCK: &str = "dxgglobal_acquire_process_adapter_lock";
