use std::collections::{BTreeMap, BTreeSet};

use super::condition::Holds;
use super::owner::Owner;
use crate::facts::{
    Adapter, Consumer, ConsumerKind, Detail, Distribution, EnvChange, Fact, Facts, FilePath,
    Generation, Gfx, Host, Install, LogFacts, Operation, Origin, Package, PciId, PythonEnv,
    RunLine, Runtime, Software, Version,
};
use crate::tables::drivers;
use crate::tables::releases::{FIRST_ROCM_WITH_BRIDGE, detects_dxg_by_default};
use crate::tables::support;
use crate::variables::DETECTION;

/// The one view of a machine that conditions and fixes read, whether it was measured or a text
/// describes it. `None` is unknown. A fix that could do harm is offered only where this shows it to
/// be safe.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    pub device_id: Option<PciId>,
    pub gfx: Option<Gfx>,
    /// The release of the runtime that the program loads.
    pub rocm: Option<Version>,
    pub runtime: Option<FilePath>,
    pub bridge: Option<FilePath>,
    pub python: Option<FilePath>,
    pub wsl_distribution: Option<String>,
    pub without_apt: bool,
    /// Where there is no Windows to fix anything in.
    pub is_native_linux: bool,
    pub is_in_a_container: bool,
    /// That container's options, where they are known.
    pub container: Option<RunLine>,
    /// Whether the machine was seen to be WSL, of either version.
    pub is_wsl: bool,
    pub is_windows_10: bool,
    pub adapters: Vec<Adapter>,
    pub distribution: Option<Distribution>,
    /// What is installed. A log does not say.
    pub install: Option<Install>,
    /// Which of its consumers is the program.
    pub consumer: Option<ConsumerKind>,
    /// The recorded variables that are set.
    pub environment: BTreeMap<String, String>,
    /// The release of the standalone librocdxg that the program loads.
    pub librocdxg: Option<Version>,
    /// The ROCm release that torch was built for.
    pub torch_rocm: Option<Version>,
    /// Whether the program's ROCm has computed a right result.
    pub computes: bool,
    pub origin: Option<Origin>,
    /// Whether anything ties it to ROCm or an AMD GPU.
    pub is_amd: bool,
    pub windows_build: Option<u32>,
    pub adrenalin: Option<Version>,
    pub generation: Option<Generation>,
    /// Whether a runtime that can use librocdxg looks for the WSL GPU.
    pub detects_dxg: Option<bool>,
    /// Whether a librocdxg is installed.
    pub has_bridge: Option<bool>,
    /// Whether ROCm's runtime is known to list a GPU, with nothing changed.
    pub runtime_has_gpu: bool,
    pub has_rocm_torch: Option<bool>,
    /// The facts that a person only mentions. The others were measured or printed.
    pub mentioned: BTreeSet<Detail>,
    /// The text, or what the failing program printed.
    pub output: LogFacts,
}

impl Stack {
    /// For the software that the user is running.
    pub fn of(facts: &Facts) -> Self {
        Self::of_consumer(facts, facts.targets().first().copied())
    }

    pub fn of_consumer(facts: &Facts, consumer: Option<&Consumer>) -> Self {
        let runtime = consumer.and_then(|consumer| consumer.runtime.known());
        let bridge = consumer.and_then(|consumer| consumer.bridge.known());
        let kind = consumer.map(|consumer| consumer.kind);
        let gpu = support::best(facts.gpus());
        let measured = facts.trials.iter().flat_map(|trial| &trial.observed.devices).next();
        let distribution = facts.platform.known().and_then(|p| p.distribution.known());
        let is_debian = |name: &str| name.contains("debian") || name.contains("ubuntu");
        let torch = facts.python().and_then(|python| python.torch.known());
        let own_trials = || facts.trials.iter().filter(|trial| Some(trial.plan.consumer) == kind);
        let imported = own_trials().find_map(|trial| trial.observed.torch.as_ref());
        let install = facts.install.known();
        Self {
            device_id: gpu.and_then(Adapter::device_id),
            gfx: gpu.and_then(Adapter::gfx).or(measured.and_then(|device| device.gfx)),
            rocm: runtime.or(facts.system_runtime()).and_then(|runtime| runtime.rocm),
            runtime: runtime.map(|runtime| runtime.library.path.clone()),
            bridge: bridge.map(|bridge| bridge.library.path.clone()),
            python: facts.python().map(|python| python.interpreter.clone()),
            wsl_distribution: facts.variable("WSL_DISTRO_NAME").into_known().map(String::from),
            without_apt: distribution.is_some_and(|d| !is_debian(&d.id) && !is_debian(&d.like)),
            is_native_linux: facts.host() == Some(Host::NativeRocm),
            is_in_a_container: facts.is_about_a_container(),
            container: facts.container.as_ref().map(|container| container.options.clone()),
            is_wsl: facts.uses_dxg() || facts.host() == Some(Host::Wsl1),
            is_windows_10: facts.is_windows_10(),
            adapters: facts.adapters().to_vec(),
            distribution: distribution.cloned(),
            install: install.cloned(),
            consumer: kind,
            environment: facts.environment.clone(),
            librocdxg: bridge.and_then(|bridge| bridge.release()),
            torch_rocm: torch.and_then(|build| Version::after("+rocm", &build.version)),
            computes: own_trials().any(|trial| !trial.observed.sizes_verified.is_empty()),
            origin: Some(if facts.uses_dxg() { Origin::Wsl } else { Origin::NativeLinux }),
            is_amd: true,
            windows_build: facts.windows_build().map(|build| build.build),
            adrenalin: gpu.and_then(|gpu| drivers::adrenalin(*gpu.driver.known()?)),
            generation: runtime.map(|runtime| runtime.generation),
            detects_dxg: match (facts.variable(DETECTION), runtime) {
                (Fact::Known(value @ ("0" | "1")), _) => Some(value == "1"),
                (Fact::Unknown(_), _) => None,
                (_, runtime) => runtime.and_then(detects_dxg_by_default),
            },
            has_bridge: install
                .map(|install| bridge.is_some() || !install.bridges_on_disk.is_empty()),
            runtime_has_gpu: own_trials()
                .any(|trial| trial.plan.changes.is_empty() && !trial.observed.devices.is_empty()),
            has_rocm_torch: imported.or(torch).map(|build| build.hip.is_some()),
            ..Self::default()
        }
    }

    pub(crate) fn with_output(&self, output: LogFacts) -> Self {
        Self { output, ..self.clone() }
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.install.is_some()
    }

    /// Yes, or only likely if a person merely mentions one of the facts that it rests on.
    pub(crate) fn yes(&self, rests_on: &[Detail], reason: String) -> Holds {
        match rests_on.iter().any(|detail| self.mentioned.contains(detail)) {
            true => Holds::Likely(reason),
            false => Holds::Yes(reason),
        }
    }

    /// Whether the runtime is known to have no use for librocdxg.
    pub(crate) fn predates_bridge(&self) -> bool {
        let is_old = self.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE);
        self.generation.map_or(is_old, |generation| generation != Generation::LoadsBridge)
    }

    pub fn for_gpu(self, gpu: &Adapter) -> Self {
        Self { device_id: gpu.device_id(), gfx: gpu.gfx(), ..self }
    }

    /// The same machine, with the system's ROCm in place of the program's.
    pub(crate) fn for_the_system(&self) -> Self {
        let bridge = self.system().and_then(|system| system.bridge.known());
        Self {
            rocm: self.system_runtime().and_then(|runtime| runtime.rocm),
            runtime: self.system_runtime().map(|runtime| runtime.library.path.clone()),
            bridge: bridge.map(|bridge| bridge.library.path.clone()),
            librocdxg: bridge.and_then(|bridge| bridge.release()),
            consumer: self.system().map(|consumer| consumer.kind),
            computes: false,
            ..self.clone()
        }
    }

    /// The same Windows, with nothing installed.
    pub(crate) fn for_a_new_distribution(&self) -> Self {
        let (is_windows_10, adapters) = (self.is_windows_10, self.adapters.clone());
        Self { is_windows_10, adapters, ..Self::default() }
    }

    pub(crate) fn bridge_path(&self) -> FilePath {
        self.bridge.clone().unwrap_or(FilePath::from("/opt/rocm/lib/librocdxg.so"))
    }

    fn consumer_of(&self, kind: ConsumerKind) -> Option<&Consumer> {
        self.install.as_ref()?.consumers.iter().find(|consumer| consumer.kind == kind)
    }

    pub(crate) fn program(&self) -> Option<&Consumer> {
        self.consumer_of(self.consumer?)
    }

    pub(crate) fn program_runtime(&self) -> Option<&Runtime> {
        self.program()?.runtime.known()
    }

    pub(crate) fn system(&self) -> Option<&Consumer> {
        self.consumer_of(ConsumerKind::System)
    }

    pub(crate) fn system_runtime(&self) -> Option<&Runtime> {
        self.system()?.runtime.known()
    }

    /// The programs that bring a ROCm of their own, each with whether it is Ollama.
    pub(crate) fn bundles(&self) -> impl Iterator<Item = (&Consumer, bool)> {
        let install = self.install.iter();
        let found = install.clone().flat_map(|install| &install.discovered);
        let found = found.map(|found| (&found.consumer, found.software == Software::Ollama));
        let examined = install.flat_map(|install| &install.consumers).map(|consumer| {
            (consumer, consumer.program.as_ref().is_some_and(|program| program.is_ollama()))
        });
        let file = |consumer: &'_ Consumer| Some(consumer.runtime.known()?.library.file.clone());
        let systems = self.system().and_then(file);
        examined
            .chain(found)
            .filter(move |(consumer, _)| file(consumer).is_some() && file(consumer) != systems)
    }

    pub(crate) fn python_env(&self) -> Option<&PythonEnv> {
        self.install.as_ref()?.python.known()
    }

    /// The installed Debian packages whose names start with `start`.
    pub(crate) fn packages(&self, start: &str) -> impl Iterator<Item = &Package> {
        let all = self.install.iter().flat_map(|install| install.packages.items());
        all.filter(move |package| package.name.starts_with(start))
    }

    pub(crate) fn has_package(&self, start: &str) -> bool {
        self.packages(start).next().is_some()
    }

    /// The prefixes of the conda environments that are known.
    pub(crate) fn conda_prefixes(&self) -> Vec<FilePath> {
        let is_conda =
            |python: &&PythonEnv| python.setup.as_ref().is_some_and(|setup| setup.is_conda);
        let of_python =
            self.python_env().filter(is_conda).map(|python| python.interpreter.parent().parent());
        let active = self.environment.get("CONDA_PREFIX").filter(|prefix| !prefix.is_empty());
        of_python.into_iter().chain(active.map(FilePath::from)).collect()
    }

    pub(crate) fn owner_of(&self, file: &FilePath) -> Owner {
        Owner::of(file, &self.conda_prefixes())
    }

    /// Whether making `change` would leave the environment as it is.
    pub(crate) fn has(&self, change: &EnvChange) -> bool {
        let value = self.environment.get(change.variable());
        match change.operation() {
            Operation::Set(wanted) => value == Some(wanted),
            Operation::Prepend(path) => {
                value.is_some_and(|list| list.split(':').next() == Some(&path.0))
            }
            Operation::Unset => false,
        }
    }

    /// The program that takes `install` and `remove`, where it is one that AMD has packages for.
    pub(crate) fn package_manager(&self) -> Option<&'static str> {
        let has_dnf = |distribution: &Distribution| {
            ["fedora", "rhel"]
                .iter()
                .any(|family| distribution.id == *family || distribution.like.contains(family))
        };
        match self.without_apt {
            false => Some("apt"),
            true => self.distribution.as_ref().is_none_or(has_dnf).then_some("dnf"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, known};

    #[test]
    fn fixes_are_for_a_supported_apu_and_not_for_a_card_beside_it_that_cannot_work() {
        let old_card = Machine::healthy().device_id(0x67DF).facts.adapters()[0].clone();
        let machine = Machine::recorded("pytorch-abort")
            .dxg(|dxg| known(&mut dxg.answers.adapters).unwrap().insert(0, old_card));
        assert_eq!(Stack::of(&machine.facts).device_id, Some(PciId(0x150E)));
    }
}
