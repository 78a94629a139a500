//! The machines that the tests of `setup` share.

use super::{Plan, Purpose, Wish, plan};
use crate::facts::{Distribution, Fact, FilePath, Generation, Installer, Ollama, Package, Version};
use crate::fix::FixContext;
use crate::testing::Machine;

/// Each one's id, version and codename.
pub const DISTRIBUTIONS: [[&str; 3]; 8] = [
    ["ubuntu", "24.04", "noble"],
    ["ubuntu", "22.04", "jammy"],
    ["ubuntu", "26.04", "resolute"],
    ["ubuntu", "20.04", "focal"],
    ["ubuntu", "26.10", "next"],
    ["debian", "13", "trixie"],
    ["fedora", "43", ""],
    ["arch", "", ""],
];

/// What is installed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Nothing,
    Legacy,
    LegacyWithoutInstaller,
    /// AMD's 6.2, which knows nothing of WSL.
    Native,
    NativeWithoutInstaller,
    Distributions,
    /// The distribution's, in front of one for WSL.
    Hidden,
    BridgeAlone,
    Rocm7,
    Rocm7WithoutBridge,
    Rocm10,
    Rocm10WithoutBridge,
    OllamaAlone,
    OllamaAtHome,
    OllamaWithBundle,
    Docker,
    Uv,
}

impl State {
    pub const ALL: [Self; 17] = [
        Self::Nothing,
        Self::Legacy,
        Self::LegacyWithoutInstaller,
        Self::Native,
        Self::NativeWithoutInstaller,
        Self::Distributions,
        Self::Hidden,
        Self::BridgeAlone,
        Self::Rocm7,
        Self::Rocm7WithoutBridge,
        Self::Rocm10,
        Self::Rocm10WithoutBridge,
        Self::OllamaAlone,
        Self::OllamaAtHome,
        Self::OllamaWithBundle,
        Self::Docker,
        Self::Uv,
    ];

    pub fn is_legacy(self) -> bool {
        matches!(self, Self::Legacy | Self::LegacyWithoutInstaller)
    }

    pub fn may_be_in_the_way(self) -> bool {
        self.is_legacy() || matches!(self, Self::Native | Self::Distributions | Self::BridgeAlone)
    }

    pub fn has_rocm_for_wsl(self) -> bool {
        use State::*;
        matches!(self, Hidden | Rocm7 | Rocm7WithoutBridge | Rocm10 | Rocm10WithoutBridge)
    }

    /// None where the distribution has no such packages.
    pub fn on(self, machine: Machine) -> Option<Machine> {
        use Generation::{KfdOnly, LegacyWsl, LoadsBridge};
        let has_apt = !FixContext::of(&machine.facts).without_apt;
        let installer = |machine: Machine| machine.package("amdgpu-install", "6.3.60304-1");
        let without_bridge = |machine: Machine| machine.consumers(|own| own.bridge = Fact::Absent);
        let ollama = |machine: Machine, folder: &str, has_rocm_bundle| {
            let (folder, service_enables_detection) = (folder.into(), Fact::Known(false));
            let own = Ollama {
                folder,
                has_rocm_bundle,
                service_enables_detection,
                service_igpu_enable: None,
                is_from_conda: false,
            };
            machine.install(|install| install.ollama = Some(own))
        };
        let machine = match self {
            Self::Nothing => machine,
            Self::Legacy => installer(Self::LegacyWithoutInstaller.on(machine)?),
            Self::LegacyWithoutInstaller => without_bridge(with_rocm(machine, "6.3.4", LegacyWsl))
                .package("hsa-runtime-rocr4wsl-amdgpu", "24.30"),
            Self::Native => installer(Self::NativeWithoutInstaller.on(machine)?),
            Self::NativeWithoutInstaller => without_bridge(with_rocm(machine, "6.2.4", KfdOnly)),
            Self::Distributions => {
                let package = Package { name: "libhsa-runtime64-1".into(), version: "5.7".into() };
                Self::NativeWithoutInstaller
                    .on(machine.package(&package.name, "5.7"))?
                    .runtime(|own| own.library.package = Some(package.clone()))
            }
            Self::Hidden => Self::Distributions.on(machine)?.install(|own| {
                own.wsl_runtimes_on_disk = vec!["/opt/rocm-7.2.4/lib/libhsa-runtime64.so".into()]
            }),
            Self::BridgeAlone => machine.package("rocdxg-roct", "1.2.2"),
            Self::Rocm7 => with_rocm(machine, "7.2.4", LoadsBridge).package("rocdxg-roct", "1.2.2"),
            Self::Rocm7WithoutBridge => without_bridge(with_rocm(machine, "7.2.4", LoadsBridge)),
            Self::Rocm10 => {
                with_rocm(machine, "10.1.0", LoadsBridge).bridge(|own| own.version = None)
            }
            Self::Rocm10WithoutBridge => without_bridge(Self::Rocm10.on(machine)?),
            Self::OllamaAlone => ollama(machine, "/usr/local/lib/ollama", false),
            Self::OllamaAtHome => ollama(machine, "$HOME/an app/lib/ollama", false),
            Self::OllamaWithBundle => ollama(machine, "/usr/local/lib/ollama", true),
            Self::Docker => machine.install(|own| own.docker = Some("/usr/bin/docker".into())),
            Self::Uv => {
                let python = Machine::recorded("torch-cpu").facts.python().cloned();
                let machine = machine.install(|own| own.python = python.into());
                machine.python_setup(|own| own.installer = Installer::Uv)
            }
        };
        let packages = machine.facts.install.known()?.packages.items();
        (has_apt || packages.iter().all(|own| own.name == "libstdc++6")).then_some(machine)
    }
}

fn with_rocm(machine: Machine, release: &str, generation: Generation) -> Machine {
    let system = Machine::healthy().facts.consumers()[0].clone();
    machine.consumers(|own| *own = system.clone()).runtime(|own| {
        let path = FilePath::from(format!("/opt/rocm-{release}/lib/libhsa-runtime64.so.1"));
        (own.library.path, own.library.file, own.library.package) = (path.clone(), path, None);
        (own.rocm, own.generation) = (Version::leading(release), generation);
    })
}

/// Ubuntu 24.04 and an RX 9060 XT, with no ROCm.
pub fn fresh() -> Machine {
    Machine::recorded("no-rocm").passive()
}

pub fn on(distribution: [&str; 3]) -> Machine {
    let [id, version, codename] = distribution.map(String::from);
    let own = Distribution { name: id.clone(), id, version, codename, like: String::new() };
    fresh().platform(|platform| platform.distribution = Fact::Known(own))
}

pub fn wish(purpose: Purpose) -> Wish {
    Wish { purpose, ..Wish::default() }
}

pub fn plan_for(machine: &Machine, purpose: Purpose) -> Plan {
    plan(&machine.facts, &wish(purpose)).unwrap()
}

pub fn script_for(machine: &Machine, purpose: Purpose) -> String {
    plan_for(machine, purpose).recipe.unwrap().script
}
