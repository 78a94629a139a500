//! A new ROCm in /opt/rocm, from AMD's packages for Ubuntu.

use super::bridge::systems_dids_conf;
use super::job::{InstallJob, Obstacle};
use super::ollama;
use super::removal::{self, has_package};
use super::script::{Need, indented, only_if, quietly, require};
use crate::advice::standalone::{self, BRIDGE_PACKAGE};
use crate::advice::{Fix, system};
use crate::evidence::stack::Stack;
use crate::facts::{Gfx, Version};
use crate::tables::packages::{
    APT_REPOSITORY, PACKAGED_ROCM, STANDALONE_INSTALLER, STANDALONE_REPOSITORY, STANDALONE_ROCM,
    Ubuntu, needs_a_later_rocm,
};
use crate::tables::releases::NEWEST_BRIDGE;
use crate::tables::support::Support;

#[derive(Clone, Copy)]
pub(super) enum Release {
    /// The last one for the standalone librocdxg, which more people have run.
    Standalone(Ubuntu),
    /// One whose packages include librocdxg.
    Packaged(Ubuntu),
}

impl Release {
    /// None where AMD has no packages for this distribution that suit the GPU.
    pub fn choose(stack: &Stack) -> Option<Self> {
        let ubuntu = system::ubuntu(stack)?;
        let is_too_new =
            stack.gfx.is_some_and(needs_a_later_rocm) || Support::of(stack.gfx) == Support::Unknown;
        match ubuntu.has_standalone_rocm && !is_too_new {
            true => Some(Self::Standalone(ubuntu)),
            // Only the standalone librocdxg is known to read the dids.conf that these need.
            false if stack.gfx.is_some_and(Gfx::is_rdna2) => None,
            false => Some(Self::Packaged(ubuntu)),
        }
    }

    /// With an obstacle, nothing is added.
    pub fn install(self, job: &mut InstallJob) -> Result<(), Obstacle> {
        removal::is_possible(job)?;
        match self {
            Self::Standalone(ubuntu) => standalone_rocm(ubuntu, job),
            Self::Packaged(_) if has_lasting_users_of_the_bridge(job) => {
                return Err(Obstacle::CLASH);
            }
            Self::Packaged(ubuntu) => packaged_rocm(ubuntu, job),
        }
        Ok(())
    }
}

/// Whether a program would lose the GPU with rocdxg-roct. Ollama can be given a copy.
fn has_lasting_users_of_the_bridge(job: &InstallJob) -> bool {
    let can_be_given = ollama::can_be_given_a_bridge(&job.stack);
    job.stack.has_package(BRIDGE_PACKAGE)
        && job.stack.bundles().any(|(consumer, is_ollama)| {
            let bridge =
                consumer.bridge.known().filter(|bridge| bridge.library.file.0.starts_with("/opt/"));
            bridge.is_some() && !(is_ollama && can_be_given)
        })
}

/// A script for a system that was not seen may be run on one that has a ROCm. Its mark tells its
/// own earlier run from that.
fn start(step: Fix, rocm: Version, ubuntu: Ubuntu, job: &mut InstallJob) -> Fix {
    job.require_ubuntu(ubuntu);
    job.script.need_curl();
    if job.stack.install.is_some() {
        return step;
    }
    let mark = format!("~/.cache/rocdxg-doctor/installing-rocm-{rocm}");
    let is_ours = format!("[[ -e {mark} ]] || {}", quietly("! ls /opt/rocm"));
    let has_rocm = "ROCm is already installed. Get a new script from rocdxg-doctor setup.";
    job.script.guard(require(&is_ours, has_rocm));
    step.run("mkdir -p ~/.cache/rocdxg-doctor").run(format!("touch {mark}"))
}

fn standalone_rocm(ubuntu: Ubuntu, job: &mut InstallJob) {
    let (download, bridge) = job.download_bridge(format!(
        "Download the installer of ROCm {STANDALONE_ROCM}, and librocdxg {NEWEST_BRIDGE}"
    ));
    let folder = format!("amdgpu-install/{STANDALONE_ROCM}/ubuntu/{}", ubuntu.codename);
    job.step(
        download
            .run(format!("from={STANDALONE_REPOSITORY}/{folder}"))
            .run(format!("curl -fLO \"$from/{STANDALONE_INSTALLER}\"")),
    );
    removal::make_room(job);

    let summary = format!("Install ROCm {STANDALONE_ROCM} and librocdxg {NEWEST_BRIDGE}");
    // Some older installers have higher numbers, and must not run in place of this one.
    let step = start(Fix::new("install-rocm", summary), STANDALONE_ROCM, ubuntu, job)
        .run("sudo apt update")
        .run(format!("sudo apt install -y --no-remove --allow-downgrades ./{STANDALONE_INSTALLER}"))
        .run_all(standalone::shield_the_wheels(&job.stack));
    let install = "sudo amdgpu-install -y --usecase=rocm --no-dkms";
    let step = match job.stack.has_package(BRIDGE_PACKAGE) {
        true => step.run_all(around_the_bridge(install, &bridge, job)),
        false => step.run(install).run_all(standalone::unpack(&bridge, &job.stack)),
    };
    job.step(step);
    job.list_the_card();
}

/// rocdxg-roct has made a folder of /opt/rocm, which ROCm needs for a link. Programs may be using
/// it, so it comes back however the install ends.
fn around_the_bridge(install: &str, package: &str, job: &mut InstallJob) -> Vec<String> {
    job.cautions.push(format!(
        "The script asks to remove {BRIDGE_PACKAGE} while ROCm installs. It puts that back with \
         your dids.conf, even after a failure."
    ));
    let dids = systems_dids_conf();
    let restore = [format!("sudo mkdir -p {}", dids.parent()), format!("sudo cp dids.conf {dids}")];
    let put_back = [
        only_if("[[ -e dids.conf ]]", &restore),
        vec![format!("sudo dpkg -i --force-confold {package}"), "sudo ldconfig".into()],
    ];
    let body = [
        vec![
            format!("{} || cp {dids} .", quietly(&format!("! ls {dids}"))),
            "# shellcheck disable=SC2317,SC2329 # the trap calls it".into(),
            "put_back() {".into(),
        ],
        indented(put_back.concat()),
        vec!["}".into(), "trap put_back EXIT".into()],
        purge_the_bridge(),
        vec![install.into()],
    ];
    [vec!["(".into()], indented(body.concat()), vec![")".into()]].concat()
}

fn purge_the_bridge() -> Vec<String> {
    only_if(&has_package(BRIDGE_PACKAGE), &[format!("sudo apt purge {BRIDGE_PACKAGE}")])
}

fn packaged_rocm(ubuntu: Ubuntu, job: &mut InstallJob) {
    const KEY: &str = "/etc/apt/keyrings/amdrocm.gpg";
    job.script.need(Need::program("gpg", "gpg"));
    let (release, suite) = (PACKAGED_ROCM.truncated(2), ubuntu.version.replace('.', ""));
    let source = [
        "Types: deb".into(),
        format!("URIs: {APT_REPOSITORY}/core/packages/ubuntu{suite}/"),
        "Suites: stable".into(),
        "Components: main".into(),
        "Architectures: amd64".into(),
        format!("Signed-By: {KEY}"),
    ];
    // Without a target, the package has the kernels for all of them.
    let target = job.card.known_target().map_or(String::new(), |gfx| format!("-{gfx}"));
    let package = format!("amdrocm{release}{target}");
    let download = Fix::new("download-rocm", format!("Download ROCm {release}"))
        .run(format!("curl -fLO {APT_REPOSITORY}/gpg/packages.gpg"))
        .run("sudo mkdir -p /etc/apt/keyrings")
        .run(format!("sudo gpg --yes --dearmor -o {KEY} packages.gpg"))
        // AMD's instructions use this name, and apt complains of a source that it has twice.
        .then(system::write("/etc/apt/sources.list.d/amdrocm-stable.sources", &source))
        .run("sudo apt update")
        .run(format!("sudo apt install -y --download-only {package}"));
    job.step(download);

    let has_the_bridge = job.stack.has_package(BRIDGE_PACKAGE);
    if has_the_bridge {
        let for_ollama = ollama::keep_its_bridge(job).then_some(" Ollama gets its own copy first.");
        job.cautions.push(format!(
            "The script asks to remove {BRIDGE_PACKAGE}, which would crash this ROCm. Say no if \
             you use a program that brings ROCm 7.{}",
            for_ollama.unwrap_or_default()
        ));
    }
    removal::make_room(job);
    let step = Fix::new("install-rocm", format!("Install ROCm {release}"));
    let step = start(step, PACKAGED_ROCM, ubuntu, job)
        .run_all(if has_the_bridge { purge_the_bridge() } else { Vec::new() })
        .run(format!("sudo apt install -y --no-remove {package}"));
    job.step(system::register_libraries(step, release));
}
