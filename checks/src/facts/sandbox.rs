//! What confines a program, and how far the tests shared that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FilePath;

/// One of a service's settings that differs from systemd's default, such as `PrivateDevices=yes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxSetting {
    pub name: String,
    pub value: String,
}

/// Something that works outside the place where the program runs, and not in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub blocked: Blocked,
    pub barrier: Barrier,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    Device {
        path: FilePath,
        error: String,
    },
    Library(FilePath),
    /// GPU work, with how its test process ended.
    Work(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Barrier {
    /// Its account is kept out even with no sandbox.
    Account,
    /// Its own view of the file system.
    Namespaces,
    /// Its service's settings. The obstacle was gone with this change to them.
    Settings(Loosening),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Loosening {
    /// Whether /dev/dxg is mounted into the service's /dev.
    pub mounts_device: bool,
    /// Whether /dev/dxg is added to the devices that it may open.
    pub allows_device: bool,
    /// Whether it gets a /tmp of its own. HIP cannot compile its own GPU code without one to write in.
    pub gives_tmp: bool,
    /// The names of the settings that are put back to their defaults.
    pub dropped: Vec<String>,
}

/// A way in which the tests did not run as the program runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Only root can use its account.
    Account,
    /// Only root can enter its sandbox.
    Sandbox,
    /// With the reason, as a clause.
    Other(String),
}

impl SandboxSetting {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    /// Whether it leaves the service only the devices that are listed.
    pub fn restricts_devices(&self) -> bool {
        ["DevicePolicy", "DeviceAllow"].contains(&&*self.name)
    }
}

impl Loosening {
    /// The settings that it adds.
    pub fn additions(&self) -> impl Iterator<Item = SandboxSetting> {
        let mount = self.mounts_device.then(|| SandboxSetting::new("BindPaths", "-/dev/dxg"));
        let allow = self.allows_device.then(|| SandboxSetting::new("DeviceAllow", "/dev/dxg rw"));
        let tmp = self.gives_tmp.then(|| SandboxSetting::new("PrivateTmp", "yes"));
        mount.into_iter().chain(allow).chain(tmp)
    }
}
