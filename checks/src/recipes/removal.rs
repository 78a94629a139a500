//! Making room in /opt/rocm for a new ROCm. Nothing else in a script removes a ROCm, and no removal
//! has `-y`, so that apt lists what goes and asks.

use super::job::{InstallJob, Obstacle};
use super::script::{only_if, quietly, require};
use crate::advice::Fix;
use crate::advice::rocm::INSTALLER;
use crate::advice::system::{self, DISTRO_RUNTIME};
use crate::evidence::owner::Owner;
use crate::facts::{Generation, Runtime};
use crate::tables::releases::LEGACY_PACKAGE;

const UNINSTALL: &str = "sudo amdgpu-install --uninstall --rocmrelease=all";

pub(super) fn has_package(name: &str) -> String {
    quietly(&format!("dpkg -s {name}"))
}

/// A legacy ROCm that is no package may work, and no command of ours could remove it safely.
pub(super) fn is_possible(job: &InstallJob) -> Result<(), Obstacle> {
    match job.system_runtime(Generation::LegacyWsl) {
        Some(_) if !job.stack.has_package(LEGACY_PACKAGE) => Err(Obstacle::CLASH),
        _ => Ok(()),
    }
}

pub(super) fn make_room(job: &mut InstallJob) {
    if job.stack.has_package(LEGACY_PACKAGE) {
        legacy(job);
    }
    if let Some(old) = job.system_runtime(Generation::KfdOnly).cloned() {
        native(&old, job);
    }
}

fn legacy(job: &mut InstallJob) {
    let is_there = has_package(LEGACY_PACKAGE);
    let folder =
        job.system_runtime(Generation::LegacyWsl).map(|runtime| runtime.library.file.parent());
    let rocminfo = folder.unwrap_or("/opt/rocm/lib".into()).parent().join("bin/rocminfo");
    let test = format!("rocdxg-doctor run --app {}", rocminfo.quoted());
    job.keep_if_it_works("the old ROCm", &is_there, &test);

    let uninstall = [UNINSTALL.into(), format!("sudo apt purge {INSTALLER}")];
    let has_installer = job.stack.has_package(INSTALLER);
    let step = Fix::new("remove-legacy-runtime", "Remove the old ROCm for WSL")
        .run_all(if has_installer { only_if(&is_there, &uninstall) } else { Vec::new() })
        .run_all(only_if(&is_there, &[format!("sudo apt purge {LEGACY_PACKAGE}")]));
    job.step(step);
    job.cautions.push(
        "The old ROCm for WSL is in the way. The script tests it first, stops if it works, and \
         asks before removing it."
            .into(),
    );
}

fn native(old: &Runtime, job: &mut InstallJob) {
    let Runtime { library, .. } = old;
    let is_on_disk = quietly(&format!("ls {}", library.file.quoted()));
    let (is_there, commands) = match job.stack.owner_of(&library.path) {
        _ if library.package.as_ref().is_some_and(|package| package.name == DISTRO_RUNTIME) => {
            (has_package(DISTRO_RUNTIME), system::remove_distributions().commands)
        }
        Owner::Amd if job.stack.has_package(INSTALLER) => (is_on_disk, vec![UNINSTALL.into()]),
        _ => {
            let summary = format!(
                "Remove the old ROCm in {}, with the tool that installed it",
                library.file.parent().parent()
            );
            job.first.push(Fix::new("remove-rocm", summary));
            let guard = require(&format!("! {is_on_disk}"), "Remove the old ROCm first.");
            return job.script.guard(guard);
        }
    };
    let step = Fix::new("remove-rocm", "Remove the ROCm that cannot work on WSL");
    job.step(step.run_all(only_if(&is_there, &commands)));
    job.cautions.push(format!(
        "The script asks to remove {}, which cannot work on WSL, and the packages that need it.",
        old.label()
    ));
}
