//! Everything that the probes learn. These types are the saved report's format: a field may be
//! added with a default, but never renamed or removed.

mod adapter;
mod install;
mod log;
mod machine;
mod path;
mod process;
mod request;
mod trial;
mod units;
mod windows;

use std::collections::BTreeMap;

pub use adapter::*;
pub use install::*;
pub use log::*;
pub use machine::*;
pub use path::*;
pub use process::*;
pub use request::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use trial::*;
pub use units::*;
pub use windows::*;

/// A value, known to be absent, or unknown with a reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Fact_of_{T}")]
pub enum Fact<T> {
    Known(T),
    Absent,
    Unknown(String),
}

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self::unknown("not probed")
    }
}

impl<T> Fact<T> {
    pub fn unknown(reason: impl ToString) -> Self {
        Self::Unknown(reason.to_string())
    }

    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// The value, or why there is none.
    pub fn get(&self) -> Result<&T, &str> {
        match self {
            Self::Known(value) => Ok(value),
            Self::Absent => Err("not reported"),
            Self::Unknown(reason) => Err(reason),
        }
    }

    pub fn and_then<U>(self, then: impl FnOnce(T) -> Fact<U>) -> Fact<U> {
        match self {
            Self::Known(value) => then(value),
            Self::Absent => Fact::Absent,
            Self::Unknown(reason) => Fact::Unknown(reason),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Fact<U> {
        self.and_then(|value| Fact::Known(convert(value)))
    }

    fn is_unprobed(&self) -> bool
    where
        T: PartialEq,
    {
        *self == Self::default()
    }
}

impl<T> Fact<Vec<T>> {
    /// The items, or none where the list is absent or unknown.
    pub fn items(&self) -> &[T] {
        self.known().map_or(&[], Vec::as_slice)
    }
}

impl<T> From<Option<T>> for Fact<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Known)
    }
}

impl<T, E: ToString> From<Result<T, E>> for Fact<T> {
    fn from(value: Result<T, E>) -> Self {
        value.map_or_else(Self::unknown, Self::Known)
    }
}

/// Why a run ended before its work was done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cutoff {
    Deadline,
    Interrupted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Facts {
    /// What the run was asked to do. Absent where only logs were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub platform: Fact<Platform>,
    /// Only the variables on the allowlist.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub windows: Fact<Windows>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub wsl_conf: Fact<ConfigFile>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub kernel_log: Fact<Vec<KernelLine>>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub gpu_processes: Fact<Vec<GpuProcess>>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub dxg: Fact<Dxg>,
    #[serde(skip_serializing_if = "Fact::is_unprobed")]
    pub install: Fact<Install>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiler_counts: Vec<ProfilerCount>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Cutoff>,
    /// What `triage` drew out of pasted text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogFacts>,
}

impl Facts {
    pub fn var(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    pub fn host(&self) -> Option<Host> {
        self.platform.known().map(Platform::host)
    }

    /// Whether ROCm must reach the GPU through `/dev/dxg` here.
    pub fn uses_dxg(&self) -> bool {
        self.host().is_some_and(Host::uses_dxg)
    }

    pub fn adapters(&self) -> &[Adapter] {
        self.dxg.known().map_or(&[], |dxg| dxg.answers.adapters.items())
    }

    /// The AMD adapters that the run is about: all of them, or those that `--gpu` names.
    pub fn gpus(&self) -> impl Iterator<Item = &Adapter> {
        let choice = self.request.as_ref().and_then(|request| request.gpu.as_ref());
        self.adapters()
            .iter()
            .filter(move |gpu| gpu.is_amd() && choice.is_none_or(|choice| choice.names(gpu)))
    }

    pub fn windows_build(&self) -> Option<&WindowsBuild> {
        self.windows.known()?.build.known()
    }

    /// Whether the host predates the WDDM 3.0 teardown rules, by its build or else its driver.
    pub fn is_windows_10(&self) -> bool {
        match self.windows_build() {
            Some(windows) => windows.build < crate::tables::releases::WINDOWS_11,
            None => self.gpus().any(|gpu| gpu.wddm.known().is_some_and(|v| *v < Wddm::V3_0)),
        }
    }

    pub fn consumers(&self) -> &[Consumer] {
        self.install.known().map_or(&[], |install| &install.consumers)
    }

    pub fn consumer(&self, kind: ConsumerKind) -> Option<&Consumer> {
        self.consumers().iter().find(|consumer| consumer.kind == kind)
    }

    pub fn python(&self) -> Option<&PythonEnv> {
        self.install.known()?.python.known()
    }

    /// The software that the user is running, whose faults decide the verdict: what the command
    /// line names, else an active Python environment with ROCm work in it, else the system.
    pub fn subjects(&self) -> Vec<&Consumer> {
        let named: Vec<_> = self.consumers().iter().filter(|consumer| consumer.named).collect();
        if !named.is_empty() {
            return named;
        }
        let python = self.consumer(ConsumerKind::Python);
        python.or(self.consumer(ConsumerKind::System)).into_iter().collect()
    }

    pub fn package(&self, name: &str) -> Option<&Package> {
        self.install.known()?.packages.items().iter().find(|package| package.name == name)
    }

    /// Every worker that the run started.
    pub fn workers(&self) -> impl Iterator<Item = &Process> {
        let dxg = self.dxg.known().map(|dxg| &dxg.process);
        dxg.into_iter()
            .chain(self.profiler_counts.iter().map(|count| &count.process))
            .chain(self.trials.iter().map(|trial| &trial.process))
    }
}
