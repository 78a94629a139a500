//! The container that a run is about. With one, the facts' variables, installed files and trials
//! are those of a test container with the same image, and the rest are WSL's.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Engine, EnvChange, FilePath, Flag, Operation, RunLine, Version, bind, is_default};

/// What AMD's instructions give a container. It is a limit, and takes no memory until it is used.
pub const SHARED_MEMORY: &str = "8G";
/// The first with the tag `!override`, without which a second file can only add to a list.
const FIRST_COMPOSE_WITH_OVERRIDE: Version = Version::new([2, 24, 4]);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Container {
    pub options: RunLine,
    /// The command that the user gave, if it is a `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed: Option<RunLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compose: Option<ComposeService>,
    /// The user's own container, unless it has been removed or was never made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<Instance>,
    /// The recorded variables that the image sets.
    #[serde(skip_serializing_if = "is_default")]
    pub image_variables: BTreeSet<String>,
    /// The devices in its options that this machine does not have.
    #[serde(skip_serializing_if = "is_default")]
    pub absent_devices: Vec<FilePath>,
    /// Its mounts of the GPU's files whose source is no file.
    #[serde(skip_serializing_if = "is_default")]
    pub empty_mounts: Vec<EmptyMount>,
    /// ROCm's files that the user's container has added to its image, or changed.
    #[serde(skip_serializing_if = "is_default")]
    pub own_files: Vec<FilePath>,
    /// A script or a command that may set ROCm up when the container starts. It was not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_script: Option<FilePath>,
    /// Whether its command does not lead to ROCm, so that the image's usual copy was tested.
    #[serde(skip_serializing_if = "is_default")]
    pub has_unknown_program: bool,
    /// Why the doctor's test processes cannot run in the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_run_tests: Option<String>,
    pub in_wsl: WslFiles,
    /// In the order in which they were met. The tests ran with all of their corrections.
    #[serde(skip_serializing_if = "is_default")]
    pub obstacles: Vec<ContainerObstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ComposeService {
    pub name: String,
    pub version: Option<Version>,
    /// The command that the user gave, if they gave one.
    pub command: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Instance {
    pub name: String,
    /// The start of its id.
    pub id: String,
    pub is_running: bool,
    pub has_run: bool,
    pub removes_itself: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EmptyMount {
    pub source: FilePath,
    pub target: FilePath,
    pub found: SourceState,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceState {
    Missing,
    Directory,
    /// It is a file here, but Docker Desktop gave the container a directory.
    NotInDockerDesktop,
}

/// What this distribution has that a container may need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WslFiles {
    pub dxcore: Option<FilePath>,
    /// The best first.
    pub bridges: Vec<WslBridge>,
    pub legacy_runtime: Option<(FilePath, Option<Version>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WslBridge {
    pub path: FilePath,
    /// Its dids.conf, if that lists a GPU.
    pub device_list: Option<FilePath>,
    /// Whether it lacks a function that the image's ROCm needs.
    pub is_too_old: bool,
}

/// Something in a container's options that keeps it from starting, or from the GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContainerObstacle {
    pub cause: Cause,
    /// How it showed in a test container. Without that, it was inferred from the files.
    pub seen: Option<String>,
    pub corrections: Vec<Correction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NativeDevices,
    NativeGroups,
    Nvidia,
    EmptyMount(EmptyMount),
    NoDevice,
    NoDxcore,
    NoBridge,
    NoDeviceList,
    NoLegacyRuntime,
    /// Each of these has the source of the mount that is at fault.
    StaleRuntime(FilePath),
    BridgeTooOld(FilePath),
    BridgeOverItsOwn(FilePath),
}

/// A change to a container's options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Correction {
    RemoveDevice {
        path: FilePath,
    },
    AddDevice {
        path: FilePath,
    },
    RemoveGroup {
        name: String,
    },
    RemoveNvidia,
    Unmount {
        target: FilePath,
    },
    /// Read-only, and in place of any other mount at that target.
    Mount {
        source: FilePath,
        target: FilePath,
    },
    /// It sets the whole value, or removes the variable.
    Variable {
        change: EnvChange,
        is_in_image: bool,
    },
    RaiseSharedMemory,
}

impl Cause {
    /// Whether it is about libraries, which the container's own files or script could supply.
    pub fn is_about_files(&self) -> bool {
        !matches!(self, Self::NativeDevices | Self::NativeGroups | Self::Nvidia | Self::NoDevice)
    }
}

impl ComposeService {
    pub(crate) fn takes_an_override(&self) -> bool {
        self.version >= Some(FIRST_COMPOSE_WITH_OVERRIDE)
    }
}

impl Container {
    /// The options with which the tests run.
    pub fn corrected(&self) -> RunLine {
        self.options.corrected(self.obstacles.iter().flat_map(|obstacle| &obstacle.corrections))
    }
}

impl Correction {
    fn removes(&self, flag: &Flag) -> bool {
        match self {
            Self::RemoveDevice { path } | Self::AddDevice { path } => {
                flag.device().as_ref() == Some(path)
            }
            Self::RemoveGroup { name } => flag.value_of("group-add").as_ref() == Some(name),
            Self::RemoveNvidia => flag.asks_for_nvidia(),
            Self::Unmount { target } | Self::Mount { target, .. } => {
                flag.mount().is_some_and(|mount| mount.target == *target)
            }
            Self::Variable { change, .. } => flag.variable().as_deref() == Some(change.variable()),
            Self::RaiseSharedMemory => flag.long() == "shm-size",
        }
    }

    pub(crate) fn addition(&self, engine: Engine) -> Option<Flag> {
        Some(match self {
            Self::AddDevice { path } => Flag::new("--device", &path.0),
            Self::Mount { source, target } => Flag::new("--mount", bind([&source.0, &target.0])),
            Self::RaiseSharedMemory => Flag::new("--shm-size", SHARED_MEMORY),
            Self::Variable { change, is_in_image } => match (change.operation(), engine) {
                (Operation::Set(value), _) => {
                    Flag::new("-e", format!("{}={value}", change.variable()))
                }
                _ if !is_in_image => return None,
                (_, Engine::Podman) => Flag::new("--unsetenv", change.variable()),
                // With no value, and none in the shell, Docker removes the image's.
                (_, Engine::Docker) => Flag::new("-e", change.variable()),
            },
            _ => return None,
        })
    }
}

impl RunLine {
    pub fn corrected<'a>(&self, corrections: impl IntoIterator<Item = &'a Correction>) -> Self {
        let mut line = self.clone();
        for correction in corrections {
            line.flags.retain(|flag| !correction.removes(flag));
            line.flags.extend(correction.addition(self.client.engine));
        }
        line
    }
}

/// A `docker run` line or a Compose service in a text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastedContainer {
    pub options: RunLine,
    /// Its name, if it is a Compose service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
}
