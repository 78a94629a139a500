//! The user's own program: a command that the doctor watched, a process, a service, or what runs in
//! a container.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Activity, Assignment, EnvChange, Fact, FilePath, Gap, LogFacts, Obstacle, Operation,
    PeakMemory, Reader, SandboxSetting,
};
use crate::text::shell::quote;

/// sudo has a PATH of its own, which lacks the folders of pipx and cargo.
pub const DOCTOR_AS_ROOT: &str = r#"sudo "$(command -v rocdxg-doctor)""#;

/// With one of these, the facts' variables are the program's, and the trials ran with them.
/// Its arguments are not recorded, since they may hold anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Program {
    pub source: Source,
    /// The executable or interpreter of the process that loaded ROCm, or that came nearest to it.
    pub executable: FilePath,
    /// The script that the interpreter ran.
    pub script: Option<FilePath>,
    /// The libraries of ROCm and of its frameworks that it had loaded. Absent if it was not running.
    pub libraries: Fact<Vec<FilePath>>,
    /// The recorded variables that its launcher, its unit or the program itself decides.
    pub assignments: Vec<Assignment>,
    /// Its lines that need one of those variables to be set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<Reader>,
    /// What only root could have read.
    pub hidden: Option<Hidden>,
    /// How it went, if the doctor started it or read its journal.
    pub execution: Option<Execution>,
    pub retry: Option<Retry>,
    /// What its process had of the GPU's device file. Absent if it was not running.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub device: Fact<DeviceUse>,
    /// The settings with which systemd confines it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sandbox: Vec<SandboxSetting>,
    /// What kept the tests from the GPU where it runs. They then ran without that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// The ways in which the tests could not run as it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<Gap>,
    /// What it was doing, if it was running or was about to be stopped by the deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    /// For a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_memory: Option<PeakMemory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeviceUse {
    Open,
    Visible,
    /// Its own /dev has no such file.
    Missing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Command,
    Process(u32),
    Unit(Unit),
    /// By its name, or else that of its Compose service or its image.
    Container(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unit {
    /// Such as ollama.service.
    pub name: String,
    /// Whether it belongs to the user's own systemd, and not to the system's.
    pub is_of_user: bool,
    /// Where its drop-ins go.
    pub drop_in_folder: FilePath,
    /// Its process, if it is running.
    pub pid: Option<u32>,
    /// Why the doctor worked its variables out from files, if it did not get them from systemd.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_from_files: Option<Fallback>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    NoSystemd,
    /// The files have changed since systemd read them.
    NotReloaded,
    /// systemd reads an environment file only to start a process.
    EnvironmentFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hidden {
    /// Variables that the process has set since it started.
    LaterVariables,
    /// The unit's process, so that its files had to stand in for it.
    Process,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Execution {
    /// How the process ended, and how the whole command did.
    pub end: End,
    pub end_of_command: End,
    /// Whether anything opened the GPU's device while it ran.
    pub opened_gpu: Fact<bool>,
    /// Whether the kernel's out-of-memory killer struck while it ran.
    pub ran_out_of_memory: Fact<bool>,
    /// The end of what it printed.
    pub output: Vec<String>,
    /// The known messages in all that it printed.
    pub messages: LogFacts,
    /// The processes that it left running.
    pub left_running: Vec<u32>,
    /// A setuid program that it started, which got no privileges because it was being watched.
    pub unprivileged: Option<FilePath>,
    /// A client such as docker, through which it had work done where that cannot be watched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handed_to: Option<FilePath>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Exited(i32),
    /// By the signal of this name.
    Killed(String),
    /// It was still running when Ctrl-C or the deadline came.
    Stopped,
    LeftRunning,
    /// A service or a container that has not ended.
    Running,
    /// A container that its engine refused to start.
    NotStarted,
    /// A container that has ended by itself a moment ago, and that its engine has started again.
    Restarted,
}

/// The second start that `--retry` allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub changes: BTreeSet<EnvChange>,
    pub execution: Execution,
}

impl Source {
    /// What names it on the command line.
    pub fn option(&self) -> String {
        match self {
            Self::Command => "-- COMMAND".into(),
            Self::Process(pid) => format!("--pid {pid}"),
            Self::Unit(unit) => format!("--unit {}", quote(&unit.name)),
            Self::Container(name) => format!("--container {}", quote(name)),
        }
    }

    /// The command that examines it as root.
    pub fn as_root(&self) -> String {
        format!("{DOCTOR_AS_ROOT} run {}", self.option())
    }
}

impl Program {
    /// One of which nothing more is known.
    pub fn new(source: Source, executable: FilePath) -> Self {
        Self {
            source,
            executable,
            script: None,
            libraries: Fact::Absent,
            assignments: Vec::new(),
            readers: Vec::new(),
            hidden: None,
            execution: None,
            retry: None,
            device: Fact::Absent,
            sandbox: Vec::new(),
            obstacle: None,
            untested: Vec::new(),
            activity: None,
            peak_memory: None,
        }
    }

    /// The name of its service or its container, or else its own.
    pub(crate) fn title(&self) -> &str {
        match &self.source {
            Source::Unit(Unit { name, .. }) | Source::Container(name) => name,
            Source::Command | Source::Process(_) => self.name(),
        }
    }

    /// Whether Ctrl-C or the deadline ended it.
    pub(crate) fn was_stopped(&self) -> bool {
        self.execution.as_ref().is_some_and(|execution| execution.end == End::Stopped)
    }

    /// What its user calls it, such as main.py.
    pub(crate) fn name(&self) -> &str {
        self.script.as_ref().unwrap_or(&self.executable).file_name()
    }

    pub fn unit(&self) -> Option<&Unit> {
        if let Source::Unit(unit) = &self.source { Some(unit) } else { None }
    }

    pub fn pid(&self) -> Option<u32> {
        match &self.source {
            Source::Command | Source::Container(_) => None,
            Source::Process(pid) => Some(*pid),
            Source::Unit(unit) => unit.pid,
        }
    }

    pub(crate) fn has_loaded(&self, start: &str) -> bool {
        self.libraries.items().iter().any(|library| library.file_name().starts_with(start))
    }

    /// rocminfo and its like load ROCm, but have no work that they could do on the CPU instead.
    pub(crate) fn has_loaded_a_framework(&self) -> bool {
        let frameworks = ["libamdhip64", "libtorch", "libggml", "libonnxruntime"];
        frameworks.into_iter().any(|start| self.has_loaded(start))
    }

    pub(crate) fn has_loaded_rocm(&self) -> bool {
        self.has_loaded("libhsa-runtime64")
    }

    pub fn assignment(&self, variable: &str) -> Option<&Assignment> {
        self.assignments.iter().find(|assignment| assignment.variable == variable)
    }

    /// The line that `change` could break.
    pub fn reader(&self, change: &EnvChange) -> Option<&Reader> {
        let removes_it = *change.operation() == Operation::Unset;
        self.readers.iter().find(|reader| removes_it && reader.variable == change.variable())
    }
}

impl Unit {
    /// The command after which the service runs as its files now say.
    pub fn restart_command(&self) -> String {
        let systemctl = if self.is_of_user { "systemctl --user" } else { "sudo systemctl" };
        let name = quote(&self.name);
        format!("{systemctl} daemon-reload && {systemctl} restart {name}")
    }
}

impl End {
    pub fn is_a_crash(&self) -> bool {
        const FAULTS: [&str; 7] =
            ["SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGSYS"];
        matches!(self, Self::Killed(signal) if FAULTS.contains(&&**signal))
    }

    pub fn is_a_failure(&self) -> bool {
        matches!(self, Self::Exited(1..) | Self::Killed(_) | Self::NotStarted | Self::Restarted)
    }
}

impl Execution {
    /// One that is known only by how it ended, and by what it printed.
    pub fn unwatched(end: End, output: Vec<String>, messages: LogFacts) -> Self {
        let unseen = || Fact::unknown("the doctor did not watch it");
        Self {
            end_of_command: end.clone(),
            end,
            opened_gpu: unseen(),
            ran_out_of_memory: unseen(),
            output,
            messages,
            left_running: Vec::new(),
            unprivileged: None,
            handed_to: None,
        }
    }

    pub(crate) fn got_sigkill(&self) -> bool {
        [&self.end, &self.end_of_command].contains(&&End::Killed("SIGKILL".into()))
    }

    pub(crate) fn was_killed_for_memory(&self) -> bool {
        self.got_sigkill() && self.ran_out_of_memory == Fact::Known(true)
    }

    /// The end that makes it a failure. A launcher may hide one, and programs that work also kill
    /// their own helpers.
    pub(crate) fn failure(&self) -> Option<&End> {
        let is_its_own = matches!(self.end, End::Exited(_))
            || self.end.is_a_crash()
            || self.was_killed_for_memory()
            || self.end_of_command.is_a_failure();
        let own = Some(&self.end).filter(|_| is_its_own);
        own.into_iter().chain([&self.end_of_command]).find(|end| end.is_a_failure())
    }

    /// How it ended, as the rest of a sentence that starts with its name.
    pub(crate) fn fate(&self) -> String {
        match self.failure() {
            Some(end) if *end != self.end => format!("{}, and then the command {end}", self.end),
            _ => self.end.to_string(),
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(0) => f.write_str("ended normally"),
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Killed(signal) if self.is_a_crash() => write!(f, "crashed with {signal}"),
            Self::Killed(signal) => write!(f, "was killed by {signal}"),
            Self::Stopped => f.write_str("was still running when it was stopped"),
            Self::LeftRunning => f.write_str("was left running"),
            Self::Running => f.write_str("is running"),
            Self::Restarted => f.write_str("ended, and was restarted"),
            Self::NotStarted => f.write_str("could not be started"),
        }
    }
}
