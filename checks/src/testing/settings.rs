//! Generated machines: any ROCm on the system, beside any other that a program brings.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{Machine, known};
use crate::facts::{
    Consumer, ConsumerKind, Distribution, Fact, FilePath, Generation, Installer, Library, NodeKind,
    Package, Version,
};
use crate::variables::{DETECTION, SDMA};

#[derive(Clone, Copy, Debug)]
pub struct Rocm {
    pub release: &'static str,
    pub generation: Generation,
}

impl Rocm {
    pub fn is_from(self, release: &str) -> bool {
        Version::leading(self.release) >= Version::leading(release)
    }
}

const fn rocm(release: &'static str, generation: Generation) -> Rocm {
    Rocm { release, generation }
}

const RELEASES: [Rocm; 11] = [
    rocm("6.2.4", Generation::KfdOnly),
    rocm("7.0.2", Generation::KfdOnly),
    rocm("6.3.4", Generation::LegacyWsl),
    rocm("7.2.0", Generation::LegacyWsl),
    rocm("7.2.4", Generation::LoadsBridge),
    rocm("7.13.0", Generation::LoadsBridge),
    rocm("7.14.1", Generation::LoadsBridge),
    rocm("10.0.0", Generation::LoadsBridge),
    rocm("10.1.0", Generation::LoadsBridge),
    rocm("10.2.0", Generation::LoadsBridge),
    rocm("11.0.0", Generation::LoadsBridge),
];

const SYSTEM: &str = "/opt/rocm/lib";
/// Where a program may have a ROCm of its own.
const BUNDLES: [(ConsumerKind, &str); 6] = [
    (ConsumerKind::Python, "/home/a/venv/lib/python3.12/site-packages/torch/lib"),
    (ConsumerKind::Python, "/home/a/venv/lib/python3.12/site-packages/_rocm_sdk_core/lib"),
    (ConsumerKind::Python, "/home/a/conda/lib"),
    (ConsumerKind::App, "/usr/local/lib/ollama/rocm"),
    (ConsumerKind::App, "/snap/rocminfo/7/opt/rocm/lib"),
    (ConsumerKind::App, "/home/a/llama"),
];

#[derive(Clone, Debug)]
pub struct Configuration {
    pub is_native: bool,
    /// Its id, version and codename.
    pub distribution: [&'static str; 3],
    pub windows_build: u32,
    pub device_id: u16,
    pub system: Option<Rocm>,
    /// The installed release of rocdxg-roct.
    pub standalone: Option<&'static str>,
    pub amdgpu_install: Option<&'static str>,
    pub bundle: Option<((ConsumerKind, &'static str), Rocm)>,
    /// Whether a release that comes with librocdxg still has it.
    pub keeps_own_bridge: bool,
    pub installer: Installer,
    pub has_vllm: bool,
    pub companions: Vec<&'static str>,
    pub variables: Vec<(&'static str, &'static str)>,
}

pub fn any_setting() -> impl Strategy<Value = Configuration> {
    let distributions = [
        ["ubuntu", "22.04", "jammy"],
        ["ubuntu", "24.04", "noble"],
        ["ubuntu", "26.04", "resolute"],
        ["debian", "13", "trixie"],
        ["fedora", "43", ""],
        ["arch", "", ""],
    ];
    let host = (
        prop::bool::weighted(0.15),
        select(distributions.to_vec()),
        select(vec![19045, 26100]),
        select(vec![0x7590, 0x1586, 0x1902, 0x73DF, 0x67DF, 0x1234]),
    );
    let installed = (
        prop::option::weighted(0.85, select(&RELEASES[..])),
        prop::option::of(select(vec!["1.1.1", "1.2.1", "1.2.2"])),
        prop::option::of(select(vec!["6.2.60204-1", "7.2.4.70204-1", "31.60.0-1"])),
        prop::option::weighted(0.7, (select(&BUNDLES[..]), select(&RELEASES[..]))),
        any::<bool>(),
    );
    let python = (
        select(vec![Installer::Pip, Installer::Uv, Installer::ExternallyManaged]),
        prop::bool::weighted(0.3),
        subsequence(vec!["torchvision", "torchaudio"], 0..=2),
        subsequence(vec![(DETECTION, "1"), (SDMA, "0")], 0..=2),
    );
    (host, installed, python).prop_map(|(host, installed, python)| {
        let (is_native, distribution, windows_build, device_id) = host;
        let (system, standalone, amdgpu_install, bundle, keeps_own_bridge) = installed;
        let (installer, has_vllm, companions, variables) = python;
        Configuration {
            is_native,
            distribution,
            windows_build,
            device_id,
            system,
            standalone,
            amdgpu_install,
            bundle,
            keeps_own_bridge,
            installer,
            has_vllm,
            companions,
            variables,
        }
    })
}

impl Configuration {
    /// The ROCm that the verdict is about.
    pub fn in_use(&self) -> Option<Rocm> {
        self.bundle.map(|(_, rocm)| rocm).or(self.system)
    }

    pub fn has_python(&self) -> bool {
        matches!(self.bundle, Some(((ConsumerKind::Python, _), _)))
    }

    pub fn packages(&self) -> Vec<(String, &'static str)> {
        let in_tree = self.system.filter(|rocm| rocm.is_from("7.14"));
        let line = |rocm: Rocm| rocm.release.rsplit_once('.').unwrap().0;
        let has_bridge_package = |rocm: &Rocm| !rocm.is_from("10.1") && self.keeps_own_bridge;
        [
            self.standalone.map(|release| ("rocdxg-roct".into(), release)),
            self.amdgpu_install.map(|release| ("amdgpu-install".into(), release)),
            in_tree.map(|rocm| (format!("amdrocm-runtime{}", line(rocm)), rocm.release)),
            in_tree.filter(has_bridge_package).map(|rocm| ("amdrocm-wsl".into(), rocm.release)),
            in_tree
                .filter(has_bridge_package)
                .map(|rocm| (format!("amdrocm-wsl{}", line(rocm)), rocm.release)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The machine, as `--passive` would have found it.
    pub fn machine(&self) -> Machine {
        let [id, version, codename] = self.distribution.map(String::from);
        let distribution =
            Distribution { name: id.clone(), id, version, codename, like: String::new() };
        let machine = Machine::recorded("torch")
            .passive()
            .unset(DETECTION)
            .set("CONDA_PREFIX", "/home/a/conda");
        let machine =
            self.variables.iter().fold(machine, |machine, (name, value)| machine.set(name, value));
        let sdk = self.bundle.filter(|((_, folder), _)| folder.contains("_rocm_sdk_"));
        let wheels = self
            .companions
            .iter()
            .map(|name| (*name, "0.1"))
            .chain(sdk.map(|(_, rocm)| ("rocm-sdk-core", rocm.release)));
        let package =
            |name: &str, version: &str| Package { name: name.into(), version: version.into() };
        let machine = machine
            .windows_build(self.windows_build)
            .device_id(self.device_id)
            .python_setup(|setup| {
                setup.installer = self.installer;
                setup.packages = wheels.map(|(name, version)| package(name, version)).collect();
            })
            .platform(|platform| platform.distribution = Fact::Known(distribution));
        let machine = if self.has_vllm { machine } else { machine.without_vllm() };
        let machine = machine.install(|install| {
            let usual = install.consumers[0].clone();
            let bundle = self
                .bundle
                .map(|((kind, folder), rocm)| self.consumer(&usual, kind, folder, Some(rocm)));
            install.consumers =
                vec![self.consumer(&usual, ConsumerKind::System, SYSTEM, self.system)];
            install.consumers.extend(bundle);
            install.packages = Fact::Known(
                self.packages().iter().map(|(name, version)| package(name, version)).collect(),
            );
            install.bridges_on_disk = Vec::from_iter(
                self.standalone.map(|_| FilePath::from(SYSTEM).join("librocdxg.so")),
            );
            if !self.has_python() {
                install.python = Fact::Absent;
            }
        });
        if !self.is_native {
            return machine;
        }
        let mut machine = machine.platform(|platform| {
            (platform.kernel, platform.wsl_signs) = ("6.8.0-52-generic".into(), Vec::new());
            (platform.dxg_node, platform.has_kfd) = (Fact::<NodeKind>::Absent, true);
        });
        machine.facts.windows = Fact::default();
        machine
    }

    fn consumer(
        &self,
        usual: &Consumer,
        kind: ConsumerKind,
        folder: &str,
        rocm: Option<Rocm>,
    ) -> Consumer {
        let mut own = Consumer { kind, named: kind != ConsumerKind::System, ..usual.clone() };
        let Some(rocm) = rocm else {
            return Consumer { runtime: Fact::Absent, bridge: Fact::Absent, ..own };
        };
        let place = |library: &mut Library, folder: &str| {
            let path = FilePath::from(folder).join(library.path.file_name());
            (library.file, library.path, library.package) = (path.clone(), path, None);
        };
        let runtime = known(&mut own.runtime).unwrap();
        place(&mut runtime.library, folder);
        (runtime.generation, runtime.rocm) = (rocm.generation, Version::leading(rocm.release));
        (runtime.hsa_version, runtime.has_abi_handshake) = (None, rocm.is_from("7.13"));

        let bridge = known(&mut own.bridge).unwrap();
        if rocm.is_from("7.14") && self.keeps_own_bridge {
            place(&mut bridge.library, folder);
            bridge.version = None;
        } else if let Some(release) =
            self.standalone.filter(|_| rocm.generation == Generation::LoadsBridge)
        {
            bridge.version = Version::leading(release);
            if rocm.is_from("10.1") || (rocm.is_from("7.13") && release == "1.1.1") {
                bridge.lacks.push("hsaKmtGetDefaultHostGpu".into());
            }
        } else {
            own.bridge = Fact::Absent;
        }
        own
    }
}
