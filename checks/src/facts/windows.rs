use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConfigFile, Fact, Hws, Process};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Windows {
    pub build: Fact<WindowsBuild>,
    pub wslconfig: Fact<ConfigFile>,
    /// `HwSchMode` in the registry; read only where the driver does not say.
    pub hw_sch_mode: Fact<u32>,
    /// Windows programs that hung or crashed.
    pub failed_programs: Vec<FailedProgram>,
}

impl Windows {
    /// What the registry asks for, which the driver may not grant.
    pub(crate) fn requested_hws(&self) -> Option<Hws> {
        match self.hw_sch_mode.known()? {
            1 => Some(Hws::Off),
            2 => Some(Hws::On),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedProgram {
    pub name: String,
    pub process: Process,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WindowsBuild {
    pub build: u32,
    pub revision: Option<u32>,
    /// Such as 25H2.
    pub release: Option<String>,
    pub source: BuildSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BuildSource {
    Interop,
    /// The hypervisor's build, which is the base of the one that users see: 19041 for 19045.
    Hypervisor,
}

impl WindowsBuild {
    pub(crate) const FIRST_OF_11: u32 = 22000;
}

impl fmt::Display for WindowsBuild {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // The registry's product name says Windows 10 on Windows 11, so the build decides.
        f.write_str(match self.build {
            20348 => "Windows Server 2022",
            Self::FIRST_OF_11.. => "Windows 11",
            _ => "Windows 10",
        })?;
        if let Some(release) = &self.release {
            write!(f, " {release}")?;
        }
        match (self.source, self.revision) {
            (BuildSource::Hypervisor, _) => write!(f, ", base build {}", self.build),
            (_, Some(revision)) => write!(f, ", build {}.{revision}", self.build),
            (_, None) => write!(f, ", build {}", self.build),
        }
    }
}

/// A run that wsl.exe has started with no terminal's shell in between, as a shortcut would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromWindows {
    /// The recorded variables that have another value in a new terminal.
    pub differs_in: Fact<Vec<String>>,
}
