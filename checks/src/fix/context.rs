use crate::facts::{Adapter, Consumer, Facts, FilePath, Gfx, Host, LogFacts, PciId, Version};

/// What a fix needs to know about the machine.
/// Whatever is unknown gives the fix for AMD's usual install on Ubuntu.
#[derive(Clone, Debug, Default)]
pub struct FixContext {
    pub device_id: Option<PciId>,
    pub gfx: Option<Gfx>,
    pub rocm: Option<Version>,
    pub runtime: Option<FilePath>,
    pub bridge: Option<FilePath>,
    pub python: Option<FilePath>,
    pub wsl_distribution: Option<String>,
    pub without_apt: bool,
    /// Where there is no Windows to fix anything in.
    pub is_native_linux: bool,
}

impl FixContext {
    /// For the software that the user is running.
    pub fn of(facts: &Facts) -> Self {
        Self::of_consumer(facts, facts.targets().first().copied())
    }

    pub fn of_consumer(facts: &Facts, consumer: Option<&Consumer>) -> Self {
        let runtime = consumer.and_then(|consumer| consumer.runtime.known());
        let bridge = consumer.and_then(|consumer| consumer.bridge.known());
        let system = facts.system_runtime();
        let gpu = facts.gpus().find(|gpu| !gpu.is_apu()).or(facts.gpus().next());
        let measured = facts.trials.iter().flat_map(|trial| &trial.observed.devices).next();
        let distribution = facts.platform.known().and_then(|p| p.distribution.known());
        let is_debian = |name: &str| name.contains("debian") || name.contains("ubuntu");
        Self {
            device_id: gpu.and_then(Adapter::device_id),
            gfx: gpu.and_then(Adapter::gfx).or(measured.and_then(|device| device.gfx)),
            rocm: runtime.or(system).and_then(|runtime| runtime.rocm),
            runtime: runtime.map(|runtime| runtime.library.path.clone()),
            bridge: bridge.map(|bridge| bridge.library.path.clone()),
            python: facts.python().map(|python| python.interpreter.clone()),
            wsl_distribution: facts.variable("WSL_DISTRO_NAME").into_known().map(String::from),
            is_native_linux: facts.host() == Some(Host::NativeRocm),
            without_apt: distribution.is_some_and(|d| !is_debian(&d.id) && !is_debian(&d.like)),
        }
    }

    pub fn of_log(log: &LogFacts) -> Self {
        Self { device_id: log.device_id, gfx: log.gfx, rocm: log.rocm, ..Self::default() }
    }

    pub fn for_gpu(self, gpu: &Adapter) -> Self {
        Self { device_id: gpu.device_id(), gfx: gpu.gfx(), ..self }
    }

    pub(crate) fn bridge_path(&self) -> FilePath {
        self.bridge.clone().unwrap_or(FilePath::from("/opt/rocm/lib/librocdxg.so"))
    }

    pub(crate) fn pip(&self) -> String {
        format!("{} -m pip", self.python.as_ref().map_or("python3".into(), FilePath::quoted))
    }

    pub(crate) fn package_manager(&self) -> &'static str {
        if self.without_apt { "dnf" } else { "apt" }
    }
}
