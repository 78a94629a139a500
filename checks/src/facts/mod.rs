//! Everything that the probes learn. These types are the saved report's format: a field may be
//! added with a default, but never renamed or removed.

mod activity;
mod adapter;
mod assignment;
mod check_id;
mod config;
mod container;
mod d3d12;
mod env_change;
mod fact;
mod install;
mod limit;
mod log;
mod machine;
mod memory;
mod operation;
mod package;
mod paging;
mod path;
mod process;
mod program;
mod python;
mod recorded;
mod remedy;
mod request;
mod run_line;
mod sandbox;
mod soak;
mod trial;
mod units;
mod upgrade;
mod windows;

use std::collections::BTreeMap;

pub use activity::*;
pub use adapter::*;
pub use assignment::*;
pub use check_id::{CheckId, Layer};
pub use config::*;
pub use container::*;
pub use d3d12::*;
pub use env_change::*;
pub use fact::Fact;
pub use install::*;
pub use limit::*;
pub use log::*;
pub use machine::*;
pub use memory::*;
pub use operation::*;
pub use package::Package;
pub use paging::*;
pub use path::*;
pub use process::*;
pub use program::*;
pub use python::*;
pub use recorded::{Recorded, Topic};
pub use request::*;
pub use run_line::*;
pub use sandbox::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use soak::*;
pub use trial::*;
pub use units::*;
pub use windows::*;

/// A key is left out where reading would put its value back.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    #[serde(skip_serializing_if = "is_default")]
    pub platform: Fact<Platform>,
    /// Which variables and packages the run looked for.
    #[serde(skip_serializing_if = "is_default")]
    pub recorded: Recorded,
    /// Those of the recorded variables that are set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python_startup: Option<PythonStartup>,
    /// The user's own program, if the run is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<Container>,
    /// Where the variables that a fix changes come from, unless the program decides them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Inherited>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_windows: Option<FromWindows>,
    /// The limits on the tests' processes that are lower than usual.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub windows: Fact<Windows>,
    #[serde(skip_serializing_if = "is_default")]
    pub wsl_conf: Fact<ConfigFile>,
    #[serde(skip_serializing_if = "is_default")]
    pub kernel_log: Fact<Vec<KernelLine>>,
    #[serde(skip_serializing_if = "is_default")]
    pub gpu_processes: Fact<Vec<GpuProcess>>,
    /// Whether other users' processes could be inspected too.
    #[serde(skip_serializing_if = "is_default")]
    pub inspected_all_processes: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub dxg: Fact<Dxg>,
    #[serde(skip_serializing_if = "is_default")]
    pub install: Fact<Install>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiler_counts: Vec<ProfilerCount>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paging_tests: Vec<PagingTest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub d3d12_tests: Vec<D3d12Test>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Cutoff>,
    /// Whether GPU work was left out, because it might get stuck and the user did not agree to it.
    #[serde(skip_serializing_if = "is_default")]
    pub declined_gpu_work: bool,
    /// Whether that is because there was no terminal in which to ask.
    #[serde(skip_serializing_if = "is_default")]
    pub could_not_ask: bool,
    /// What `triage` drew out of pasted text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogFacts>,
}

impl Facts {
    /// A variable that the run did not look for is unknown, not unset.
    pub(crate) fn variable(&self, name: &str) -> Fact<&str> {
        match self.environment.get(name) {
            Some(value) => Fact::Known(value),
            None if self.recorded.has_variable(name) => Fact::Absent,
            None => Fact::Unknown(format!("{name} was not recorded")),
        }
    }

    /// A package that the run did not look for is unknown, not missing.
    pub(crate) fn installed(&self, name: &str) -> Fact<&Package> {
        let packages = match self.install.get() {
            Ok(install) => &install.packages,
            Err(reason) => return Fact::unknown(reason),
        };
        match (packages.items().iter().find(|package| package.name == name), packages) {
            (Some(package), _) => Fact::Known(package),
            (None, Fact::Unknown(reason)) => Fact::unknown(reason),
            (None, _) if self.recorded.has_package(name) => Fact::Absent,
            (None, _) => Fact::Unknown(format!("{name} was not recorded")),
        }
    }

    pub fn host(&self) -> Option<Host> {
        self.platform.known().map(Platform::host)
    }

    /// Whether ROCm must reach the GPU through `/dev/dxg` here.
    pub fn uses_dxg(&self) -> bool {
        self.host().is_some_and(Host::uses_dxg)
    }

    /// Whether the tests ran in a container, be it the doctor's own or one that it started.
    pub(crate) fn is_about_a_container(&self) -> bool {
        self.container.is_some() || self.host() == Some(Host::Wsl2Container)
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
            Some(windows) => windows.build < WindowsBuild::FIRST_OF_11,
            None => self.gpus().any(|gpu| gpu.wddm.known().is_some_and(|v| *v < Wddm::V3_0)),
        }
    }

    pub fn consumers(&self) -> &[Consumer] {
        self.install.known().map_or(&[], |install| &install.consumers)
    }

    pub fn consumer(&self, kind: ConsumerKind) -> Option<&Consumer> {
        self.consumers().iter().find(|consumer| consumer.kind == kind)
    }

    pub(crate) fn discovered(&self) -> &[Discovered] {
        self.install.known().map_or(&[], |install| &install.discovered)
    }

    pub fn python(&self) -> Option<&PythonEnv> {
        self.install.known()?.python.known()
    }

    /// The software that the user is running, whose faults decide the verdict: what the command
    /// line names, else the Python environment that is active or on PATH, else the system.
    pub fn targets(&self) -> Vec<&Consumer> {
        let named: Vec<_> = self.consumers().iter().filter(|consumer| consumer.named).collect();
        if !named.is_empty() {
            return named;
        }
        let python = self.consumer(ConsumerKind::Python);
        python.or(self.consumer(ConsumerKind::System)).into_iter().collect()
    }

    pub(crate) fn system_runtime(&self) -> Option<&Runtime> {
        self.consumer(ConsumerKind::System)?.runtime.known()
    }

    pub(crate) fn wslconfig(&self) -> Option<&Fact<ConfigFile>> {
        self.windows.known().map(|windows| &windows.wslconfig)
    }

    pub(crate) fn paging_test(&self, gpu: &Adapter) -> Option<&PagingTest> {
        self.paging_tests.iter().find(|test| test.gpu == gpu.index)
    }

    pub(crate) fn d3d12_test(&self, gpu: &Adapter) -> Option<&D3d12Test> {
        self.d3d12_tests.iter().find(|test| test.gpu == gpu.index)
    }

    /// Every worker that the run started.
    pub fn workers(&self) -> impl Iterator<Item = &Process> {
        let dxg = self.dxg.known().map(|dxg| &dxg.process);
        dxg.into_iter()
            .chain(self.profiler_counts.iter().map(|count| &count.process))
            .chain(self.trials.iter().map(|trial| &trial.process))
            .chain(self.paging_tests.iter().map(|test| &test.process))
            .chain(self.d3d12_tests.iter().map(|test| &test.process))
    }
}
