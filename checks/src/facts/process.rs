//! How a contained child process fared.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub ending: Ending,
    /// The last stage that it announced.
    pub stage: Stage,
    pub survived_kill: bool,
    /// The last lines that it printed, with repeats folded.
    pub output: Vec<String>,
    pub output_bytes: u64,
    /// Time spent in stages that run the vendor's code.
    pub vendor_micros: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    /// The name of the signal.
    Crashed(String),
    Hung {
        seconds: f64,
        wchan: Option<String>,
    },
    /// Stopped by the deadline or by Ctrl-C, which says nothing about the machine.
    CutOff,
    NotStarted(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub step: Step,
    /// The size of the matrices that it was multiplying.
    pub size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Start,
    OpenDevice,
    ListAdapters,
    QueryAdapters,
    CreateDevice,
    SignalFence,
    MapAddress,
    MakeResident,
    WaitForPaging,
    Evict,
    FreeAddress,
    Load,
    Import,
    Init,
    ListDevices,
    Prepare,
    TrackMemory,
    Generate,
    Allocate,
    Pin,
    Upload,
    Unpin,
    Dispatch,
    Wait,
    Operate,
    CopyOnDevice,
    Download,
    Verify,
    Free,
    Shutdown,
    Exit,
}

impl Step {
    pub fn is_our_own_work(self) -> bool {
        matches!(self, Self::Start | Self::Generate | Self::Verify)
    }
}

impl From<Step> for Stage {
    fn from(step: Step) -> Self {
        Self { step, size: None }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.step {
            Step::Start => "start",
            Step::OpenDevice => "open /dev/dxg",
            Step::ListAdapters => "list adapters",
            Step::QueryAdapters => "query adapters",
            Step::CreateDevice => "create device",
            Step::SignalFence => "signal fence",
            Step::MapAddress => "map GPU address",
            Step::MakeResident => "make resident",
            Step::WaitForPaging => "wait for paging",
            Step::Evict => "evict",
            Step::FreeAddress => "free GPU address",
            Step::Load => "load library",
            Step::Import => "import torch",
            Step::Init => "initialize",
            Step::ListDevices => "list devices",
            Step::Prepare => "prepare GPU code",
            Step::TrackMemory => "test allocation",
            Step::Generate => "generate inputs",
            Step::Allocate => "allocate memory",
            Step::Pin => "pin memory",
            Step::Upload => "copy to GPU",
            Step::Unpin => "unpin memory",
            Step::Dispatch => "launch GPU code",
            Step::Wait => "wait for GPU",
            Step::Operate => "model operation",
            Step::CopyOnDevice => "copy within GPU",
            Step::Download => "copy from GPU",
            Step::Verify => "verify",
            Step::Free => "release memory",
            Step::Shutdown => "shutdown",
            Step::Exit => "exit",
        })?;
        self.size.map_or(Ok(()), |size| write!(f, " at {size}x{size}"))
    }
}

/// Signals that another process or a limit sends, and so not a crash.
const FROM_OUTSIDE: [&str; 7] =
    ["SIGKILL", "SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGXCPU", "SIGXFSZ"];

impl Process {
    /// One that came to `ending` before it had said or printed anything.
    pub fn that(ending: Ending) -> Self {
        let (stage, output) = (Step::Start.into(), Vec::new());
        Self { ending, stage, survived_kill: false, output, output_bytes: 0, vendor_micros: 0 }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    pub fn hung(&self) -> bool {
        matches!(self.ending, Ending::Hung { .. })
    }

    pub fn crashed(&self) -> bool {
        matches!(self.ending, Ending::Crashed(_))
    }

    /// Why its end says nothing about the machine: it never ran, or something else killed it.
    pub(crate) fn mishap(&self) -> Option<String> {
        match &self.ending {
            Ending::NotStarted(_) => Some(format!("the test process {}", self.fate())),
            Ending::Crashed(signal) if FROM_OUTSIDE.contains(&&**signal) => Some(format!(
                "the test process was killed by {signal}, as happens when memory runs out or a \
                 limit is reached"
            )),
            _ => None,
        }
    }

    pub(crate) fn waits_for_the_global_lock(&self) -> bool {
        matches!(&self.ending, Ending::Hung { wchan: Some(wchan), .. } if wchan.contains(super::GLOBAL_LOCK))
    }

    /// How it ended, as the rest of a sentence that starts with its name.
    pub fn fate(&self) -> String {
        let stage = match self.stage.step {
            Step::Start => String::new(),
            _ => format!(" in step \"{}\"", self.stage),
        };
        match &self.ending {
            Ending::Exited(status) => format!("exited with status {status}{stage}"),
            Ending::Crashed(signal) if FROM_OUTSIDE.contains(&&**signal) => {
                format!("was killed by {signal}{stage}")
            }
            Ending::Crashed(signal) => format!("crashed with {signal}{stage}"),
            Ending::Hung { seconds, wchan: Some(wchan) } => {
                format!("hung for {seconds} s{stage}, waiting in the Linux kernel ({wchan})")
            }
            Ending::Hung { seconds, wchan: None } => {
                format!("hung for {seconds} s{stage}, but was not waiting in the Linux kernel")
            }
            Ending::CutOff => format!("was stopped early{stage}"),
            Ending::NotStarted(reason) => format!("could not be started: {reason}"),
        }
    }
}
