//! The machines that the tests of `setup` share.

use super::{Purpose, SetupPlan, SetupRequest, plan};
use crate::evidence::stack::Stack;
use crate::facts::{
    Discovered, Distribution, Fact, FilePath, Generation, Installer, Ollama, Package, PythonEnv,
    PythonSetup, Runtime, Software, TorchBuild, Version,
};
use crate::testing::{Machine, known};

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
    Docker,
    Uv,
}

impl State {
    pub const ALL: [Self; 14] = [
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
        let has_apt = !Stack::of(&machine.facts).without_apt;
        let installer = |machine: Machine| machine.package("amdgpu-install", "6.3.60304-1");
        let without_bridge =
            |machine: Machine| machine.consumers(|consumer| consumer.bridge = Fact::Absent);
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
                    .runtime(|runtime| runtime.library.package = Some(package.clone()))
            }
            Self::Hidden => Self::Distributions.on(machine)?.install(|install| {
                install.wsl_runtimes_on_disk =
                    vec!["/opt/rocm-7.2.4/lib/libhsa-runtime64.so".into()]
            }),
            Self::BridgeAlone => {
                let bridge = Machine::healthy().facts.consumers()[0].bridge.clone();
                machine
                    .package("rocdxg-roct", "1.2.2")
                    .consumers(|consumer| consumer.bridge = bridge.clone())
            }
            Self::Rocm7 => with_rocm(machine, "7.2.4", LoadsBridge).package("rocdxg-roct", "1.2.2"),
            Self::Rocm7WithoutBridge => without_bridge(with_rocm(machine, "7.2.4", LoadsBridge)),
            Self::Rocm10 => {
                with_rocm(machine, "10.1.0", LoadsBridge).bridge(|bridge| bridge.version = None)
            }
            Self::Rocm10WithoutBridge => without_bridge(Self::Rocm10.on(machine)?),
            Self::Docker => {
                machine.install(|install| install.docker = Some("/usr/bin/docker".into()))
            }
            Self::Uv => with_an_app(machine, |setup| setup.installer = Installer::Uv),
        };
        let packages = machine.facts.install.known()?.packages.items();
        (has_apt || packages.iter().all(|package| package.name == "libstdc++6")).then_some(machine)
    }
}

pub const PURPOSES: [Purpose; 4] =
    [Purpose::Pytorch, Purpose::System, Purpose::Ollama, Purpose::Docker];
/// In the sandbox. Every Ollama but the one at home has one, which its user has edited.
pub const UNIT: &str = "system/etc/systemd/system/ollama.service";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OllamaState {
    Alone,
    AtHome,
    WithBundle,
    /// With the bundle of ROCm 6.3.
    Old,
    Packaged,
}

impl OllamaState {
    pub const ALL: [Self; 5] =
        [Self::Alone, Self::AtHome, Self::WithBundle, Self::Old, Self::Packaged];

    pub fn on(self, machine: Machine) -> Machine {
        let folder = match self {
            Self::AtHome => "$HOME/an app/lib/ollama",
            Self::Packaged => "/usr/lib/ollama",
            _ => "/usr/local/lib/ollama",
        };
        let own = Ollama {
            folder: folder.into(),
            has_rocm_bundle: matches!(self, Self::WithBundle | Self::Old | Self::Packaged),
            service_enables_detection: Fact::from((self != Self::AtHome).then_some(false)),
            service_igpu_enable: None,
            is_from_conda: false,
            is_packaged: self == Self::Packaged,
        };
        let bundle = if self == Self::Old { "rocm" } else { "rocm_v7_2" };
        let machine = match own.has_rocm_bundle {
            true => found(machine, Software::Ollama, &format!("{folder}/{bundle}")),
            false => machine,
        };
        machine.install(|install| install.ollama = Some(own))
    }
}

/// A Python environment that the script is not for.
#[derive(Clone, Copy, Debug)]
pub enum Second {
    /// With pytorch.org's wheels for ROCm 7.2.
    OnTheSystemsBridge,
    /// With AMD's for ROCm 10.1.
    WithItsOwn,
}

impl Second {
    pub fn on(self, machine: Machine) -> Machine {
        let package = match self {
            Self::OnTheSystemsBridge => "torch",
            Self::WithItsOwn => "_rocm_sdk_core",
        };
        found(machine, Software::Python, &format!("$HOME/second/{package}/lib"))
    }
}

/// With software whose own ROCm is in `folder`, and loads the system's librocdxg if it has none.
fn found(machine: Machine, software: Software, folder: &str) -> Machine {
    let mut consumer = Machine::healthy().facts.consumers()[0].clone();
    let Runtime { library, rocm, .. } = known(&mut consumer.runtime).unwrap();
    *rocm = Version::leading(if folder.contains("_rocm_sdk") { "10.1.0" } else { "7.2" });
    library.path = FilePath::from(folder).join("libhsa-runtime64.so.1");
    library.file = library.path.clone();
    consumer.bridge = machine.facts.consumers()[0].bridge.clone();
    let own = Discovered { software, consumer, python: None, bridges_on_disk: Vec::new() };
    machine.install(|install| install.discovered.push(own))
}

/// With a CUDA build of PyTorch in `~/app/.venv`.
pub fn with_an_app(machine: Machine, change: impl FnOnce(&mut PythonSetup)) -> Machine {
    let python = PythonEnv {
        interpreter: "$HOME/app/.venv/bin/python".into(),
        torch: Fact::Known(TorchBuild {
            version: "2.9.1+cu128".into(),
            hip: None,
            cuda: Some("12.8".into()),
        }),
        vllm: None,
        jax_rocm_plugin: None,
        setup: None,
    };
    machine.install(|install| install.python = Fact::Known(python)).python_setup(change)
}

fn with_rocm(machine: Machine, release: &str, generation: Generation) -> Machine {
    let system = Machine::healthy().facts.consumers()[0].clone();
    machine.consumers(|consumer| *consumer = system.clone()).runtime(|runtime| {
        let path = FilePath::from(format!("/opt/rocm-{release}/lib/libhsa-runtime64.so.1"));
        (runtime.library.path, runtime.library.file, runtime.library.package) =
            (path.clone(), path, None);
        (runtime.rocm, runtime.generation) = (Version::leading(release), generation);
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

pub fn request(purpose: Purpose) -> SetupRequest {
    SetupRequest { purpose, ..SetupRequest::default() }
}

pub fn plan_for(machine: &Machine, purpose: Purpose) -> SetupPlan {
    plan(&machine.facts, &request(purpose)).unwrap()
}

pub fn script_for(machine: &Machine, purpose: Purpose) -> String {
    plan_for(machine, purpose).recipe.unwrap().script
}
