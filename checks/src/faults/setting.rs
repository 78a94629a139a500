//! What a fix needs to know about the machine, and the fixes that several faults share.

use crate::facts::{
    Adapter, Consumer, ConsumerKind, Facts, FilePath, Gfx, Host, LogFacts, PciId, Version,
};
use crate::report::Fix;
use crate::shell::quote;
use crate::tables::releases::{FIRST_ROCM_WITH_IN_TREE_BRIDGE, NEWEST_BRIDGE};

/// Whatever is unknown gives the fix for AMD's usual install on Ubuntu.
#[derive(Clone, Debug, Default)]
pub struct Setting {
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

impl Setting {
    /// For the software that the user is running.
    pub fn of(facts: &Facts) -> Self {
        Self::of_consumer(facts, facts.subjects().first().copied())
    }

    pub fn of_consumer(facts: &Facts, consumer: Option<&Consumer>) -> Self {
        let runtime = consumer.and_then(|consumer| consumer.runtime.known());
        let bridge = consumer.and_then(|consumer| consumer.bridge.known());
        let system = facts.consumer(ConsumerKind::System).and_then(|c| c.runtime.known());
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
            wsl_distribution: facts.var("WSL_DISTRO_NAME").map(String::from),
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

    pub(super) fn bridge_path(&self) -> FilePath {
        self.bridge.clone().unwrap_or(FilePath::from("/opt/rocm/lib/librocdxg.so"))
    }

    pub(super) fn pip(&self) -> String {
        format!("{} -m pip", self.python.as_ref().map_or("python3".into(), FilePath::quoted))
    }

    /// Adds the commands that fetch and install a package of the newest standalone librocdxg.
    pub(super) fn install_release(&self, fix: Fix, package: &str) -> Fix {
        let file = format!("{package}_{NEWEST_BRIDGE}_amd64.deb");
        let fix = fix
            .run(format!(
                "from=https://github.com/ROCm/librocdxg/releases/download/v{NEWEST_BRIDGE}"
            ))
            .run(format!("curl -fLO \"$from/{file}\""));
        if self.without_apt {
            fix.run(format!("ar x {file} && sudo tar -C / --keep-directory-symlink -xf data.tar.*"))
                .run("sudo ldconfig")
        } else {
            fix.run(format!("sudo dpkg -i {file} && sudo ldconfig"))
        }
    }

    /// Installs the librocdxg that goes with this generation of ROCm.
    pub(super) fn install_bridge(&self) -> Fix {
        if self.rocm.is_some_and(|rocm| rocm >= FIRST_ROCM_WITH_IN_TREE_BRIDGE) {
            let tool = if self.without_apt { "dnf" } else { "apt" };
            return Fix::in_wsl("Install the librocdxg that is built with this ROCm")
                .run(format!("sudo {tool} install amdrocm-wsl"));
        }
        self.install_release(
            Fix::in_wsl(format!("Install librocdxg {NEWEST_BRIDGE}")),
            "rocdxg-roct",
        )
    }

    pub(super) fn upgrade_bridge_on_windows_10(&self) -> Fix {
        let summary = "Or use librocdxg 1.2.1 or later, which AMD does not support on Windows 10";
        self.install_release(Fix::in_wsl(summary), "rocdxg-roct").by_user("ROCm/librocdxg/pull/36")
    }

    pub(super) fn install_rocm(&self) -> Fix {
        if self.without_apt {
            let summary = "Install ROCm 7.2.1 or later for this distribution, without the amdgpu \
                           kernel module, and then librocdxg";
            return self.install_release(Fix::in_wsl(summary), "rocdxg-roct");
        }
        let summary = "Get amdgpu-install 7.2.1 or later from repo.radeon.com, then install ROCm \
                       and librocdxg";
        let fix = Fix::in_wsl(summary).run("sudo amdgpu-install -y --usecase=rocm --no-dkms");
        self.install_release(fix, "rocdxg-roct").run("export HSA_ENABLE_DXG_DETECTION=1")
    }

    /// A ROCm build of PyTorch, for this GPU where its target is known.
    pub(super) fn install_torch(&self) -> Fix {
        let install = format!("{} install --force-reinstall", self.pip());
        let fix = Fix::in_wsl("Install a ROCm build of PyTorch, after the app's own requirements");
        match self.gfx {
            Some(gfx) => fix.run(format!(
                "{install} --index-url https://stable.repo.amd.com/rocm/whl-next/ {}",
                quote(&format!("torch[device-{gfx}]"))
            )),
            None => fix.run(format!(
                "{install} --index-url https://download.pytorch.org/whl/rocm7.2 torch"
            )),
        }
    }

    pub(super) fn docker_flags(&self) -> Fix {
        let bridge = quote(&format!("{}:/usr/lib/librocdxg.so", self.bridge_path()));
        Fix::in_wsl(
            "Start the container with the distribution's own docker and these flags, in place of \
             /dev/kfd and /dev/dri; set IMAGE to an image with ROCm 7.1 or later",
        )
        .run(format!(
            "docker run -it --device=/dev/dxg \
             -v /usr/lib/wsl/lib/libdxcore.so:/usr/lib/libdxcore.so -v {bridge} \
             -e HSA_ENABLE_DXG_DETECTION=1 \"$IMAGE\""
        ))
        .by_maintainer("ROCm/librocdxg")
    }
}
