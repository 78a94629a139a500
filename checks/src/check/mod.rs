//! The checks, one to a file. Each is a pure function of the facts.

mod adapters;
mod bridge;
mod containers;
mod dxg_device;
mod frameworks;
mod gpu_processes;
mod hsa_agents;
mod hws;
mod kernel;
mod matmul_ladder;
mod outcome;
mod platform;
mod rebar;
mod rocprofiler_agents;
mod runtime;
mod segments;
mod smi;
mod torch;
mod vram_avail;
mod wddm_version;
mod windows_build;
mod wsl_config;

use std::fmt;

pub(crate) use outcome::Outcome;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnosis::Subject;
use crate::facts::{Facts, Request, Route};
use crate::faults::Setting;
use crate::inquiry::{Attempt, halt};
use crate::report::Finding;

pub(crate) struct Check {
    pub about: &'static str,
    /// It is skipped if one of these failed.
    pub needs: &'static [CheckId],
    pub wsl_only: bool,
    pub weight: Weight,
    pub run: fn(&Case) -> Outcome,
}

/// What it means for the verdict that a check's result is unknown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weight {
    /// Inconclusive.
    Essential,
    /// Inconclusive, unless GPU work verified.
    Foundation,
    /// Inconclusive only if `--only` asks for it.
    Supporting,
    Advisory,
}

macro_rules! checks {
    ($($variant:ident, $module:ident, $id:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub enum CheckId {
            $(#[serde(rename = $id)] $variant,)*
        }

        impl CheckId {
            /// In the order in which they are judged and shown.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub(crate) fn check(self) -> &'static Check {
                match self { $(Self::$variant => &$module::CHECK,)* }
            }
        }
    };
}

checks! {
    Platform, platform, "platform";
    WindowsBuild, windows_build, "windows-build";
    WslConfig, wsl_config, "wsl-config";
    DxgDevice, dxg_device, "dxg-device";
    Adapters, adapters, "adapters";
    WddmVersion, wddm_version, "wddm-version";
    Hws, hws, "hws";
    Rebar, rebar, "rebar";
    Segments, segments, "segments";
    VramAvail, vram_avail, "vram-avail";
    Runtime, runtime, "runtime";
    Bridge, bridge, "bridge";
    HsaAgents, hsa_agents, "hsa-agents";
    MatmulLadder, matmul_ladder, "matmul-ladder";
    RocprofilerAgents, rocprofiler_agents, "rocprofiler-agents";
    Torch, torch, "torch";
    Frameworks, frameworks, "frameworks";
    GpuProcesses, gpu_processes, "gpu-processes";
    Kernel, kernel, "kernel";
    Smi, smi, "smi";
    Containers, containers, "containers";
}

impl CheckId {
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|check| check.name() == name)
    }

    /// What it looks at. The first sentence stands on its own.
    pub fn about(self) -> &'static str {
        self.check().about
    }

    pub fn prerequisites(self) -> &'static [Self] {
        self.check().needs
    }
}

impl fmt::Display for CheckId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The facts, with the diagnosis that several checks draw on.
pub(crate) struct Case<'a> {
    pub facts: &'a Facts,
    pub request: &'a Request,
    pub setting: Setting,
    pub subjects: Vec<Subject<'a>>,
}

impl<'a> Case<'a> {
    pub fn new(facts: &'a Facts, request: &'a Request) -> Self {
        let subjects =
            facts.subjects().into_iter().map(|c| Subject::new(facts, request, c)).collect();
        Self { facts, request, setting: Setting::of(facts), subjects }
    }

    /// The subjects' findings that belong to `check`.
    pub fn findings(&self, check: CheckId) -> impl Iterator<Item = Finding> {
        let all = self.subjects.iter().flat_map(|subject| &subject.findings);
        all.filter(move |(owner, _)| *owner == check).map(|(_, finding)| finding.clone())
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.subjects.iter().flat_map(|subject| &subject.inquiry.attempts)
    }

    pub fn runtime_starts(&self) -> bool {
        self.subjects.iter().any(|subject| subject.starts(Route::Hsa))
    }

    pub fn compute_verified(&self) -> bool {
        self.attempts().any(Attempt::verified)
    }

    /// The outcome of a check whose trial did not run: skipped if one of `causes` failed.
    pub fn untested(&self, causes: &'static [CheckId]) -> Outcome {
        let reason = halt::reason(self.facts).unwrap_or("an earlier step gave no answer");
        let summary = format!("not tested: {reason}");
        let outcome =
            if self.request.passive { Outcome::skip(summary) } else { Outcome::unknown(summary) };
        outcome.unless_failed(causes)
    }
}
