//! ROCm for the whole distribution, under /opt/rocm.

use super::job::{Job, Obstacle, Outline};
use super::script::Need;
use crate::facts::{EnvChange, Generation, Gfx, Runtime};
use crate::fix::rocm::has_another_for_wsl;
use crate::fix::standalone::{BRIDGE_PACKAGE, would_harm_the_system};
use crate::fix::system::{self, Release};
use crate::fix::{Action, Fix, bridge};
use crate::tables::packages::{PACKAGED_ROCM, STANDALONE_ROCM};
use crate::tables::releases::{FIRST_ROCM_WITH_IN_TREE_BRIDGE, NEWEST_BRIDGE};
use crate::tables::symbols::is_required;

const TEST: &str = "rocdxg-doctor run";
const PROFILE: &str = "/etc/profile.d/rocm-wsl.sh";

pub(super) fn recipe(job: &mut Job) -> Result<Outline, Obstacle> {
    let installed = job.system_runtime(Generation::LoadsBridge).cloned();
    let (effect, confirmation, rocm) = match (installed, Release::choose(&job.context)) {
        (Some(runtime), _) => {
            complete(&runtime, job)?;
            let effect = format!(
                "keeps {}, which is installed already, adds only what it lacks, and tests it",
                runtime.label()
            );
            (effect, "The steps are inferred from AMD's notes for that release.", runtime.rocm)
        }
        (None, _) if has_another_for_wsl(&job.context) || would_harm_the_system(&job.context) => {
            return Ok(Outline {
                effect:
                    "installs nothing, since a ROCm for WSL is already installed but programs do \
                     not find it. Its test says how to fix that"
                        .into(),
                confirmation: "It has no install step that needs confirming.",
                rocm: None,
                test: vec![TEST.into()],
            });
        }
        (None, Some(Release::Standalone(ubuntu))) => {
            job.install_standalone_rocm(ubuntu);
            let effect = format!(
                "installs ROCm {STANDALONE_ROCM} in /opt/rocm, and librocdxg {NEWEST_BRIDGE}, \
                 which connects it to Windows"
            );
            (effect, "Users report these steps working on WSL.", Some(STANDALONE_ROCM))
        }
        (None, Some(Release::Packaged(ubuntu))) => {
            job.require_ubuntu(ubuntu);
            job.remove_native_runtime();
            job.script.need_curl();
            job.script.need(Need::program("gpg", "gpg"));
            if job.context.has_package(BRIDGE_PACKAGE) {
                job.note(format!(
                    "The script removes {BRIDGE_PACKAGE}, which would crash this ROCm. Ollama, and \
                     other programs that bring an older ROCm, will then stop using the GPU."
                ));
            }
            let release = PACKAGED_ROCM.truncated(2);
            let step = Fix::new("install-rocm", format!("Install ROCm {release}"));
            job.step(system::install_packaged(step, ubuntu, &job.context));
            let confirmation =
                "The packages are AMD's own, and a user reports them working on WSL.";
            (format!("installs ROCm {release} in /opt/rocm"), confirmation, Some(PACKAGED_ROCM))
        }
        (None, None) => return Err(lacks_packages()),
    };
    let mut variables = job.variables(rocm);
    // What is set already for a ROCm that stays is set somewhere that lasts.
    let stays = job.system_runtime(Generation::LoadsBridge).is_some();
    variables.retain(|change| !(stays && job.context.has(change)));
    let exports: Vec<_> = variables.iter().map(EnvChange::command).collect();
    if !exports.is_empty() {
        let write =
            Action::WriteFile { path: PROFILE.into(), lines: exports.clone(), needs_root: true };
        job.step(
            Fix::new("set-variables", "Set ROCm's environment variables for every new terminal")
                .then(write),
        );
        job.note(format!("Afterwards, open a new terminal, so that it reads {PROFILE}."));
    }
    let test = [exports, vec![TEST.into()]].concat();
    Ok(Outline { effect, confirmation, rocm, test })
}

/// Gives a ROCm that is installed the librocdxg that goes with it.
fn complete(runtime: &Runtime, job: &mut Job) -> Result<(), Obstacle> {
    let has_its_own = runtime.rocm >= Some(FIRST_ROCM_WITH_IN_TREE_BRIDGE);
    if !has_its_own && !would_harm_the_system(&job.context) {
        job.complete_bridge();
        return Ok(());
    }
    if job.card.gfx.is_some_and(Gfx::is_rdna2) {
        return Err(clashes());
    }
    let loaded = job.context.system().and_then(|system| system.bridge.known());
    if loaded.is_none_or(|own| own.lacks.iter().any(|name| is_required(name))) {
        for fix in bridge::restore(&job.context, Fix::unconfirmed) {
            if fix.commands.is_empty() {
                job.first.push(fix);
            } else {
                job.note(format!("The installed ROCm lacks librocdxg. {}.", fix.summary));
                job.script.need_downloads();
                job.step(fix);
            }
        }
    }
    Ok(())
}

pub(super) fn clashes() -> Obstacle {
    Obstacle::Distribution("the install would conflict with the ROCm that is already here")
}

pub(super) fn lacks_packages() -> Obstacle {
    Obstacle::Distribution("AMD has no WSL packages for this GPU on this distribution")
}
