//! ROCm for the whole distribution, under /opt/rocm.

use super::job::{InstallJob, Obstacle, Outline};
use super::packages::Release;
use super::script::say;
use crate::advice::rocm::has_another_for_wsl;
use crate::advice::standalone::would_harm_the_system;
use crate::advice::{Fix, bridge};
use crate::evidence::owner::Owner;
use crate::facts::{EnvChange, Generation, Gfx, Runtime};
use crate::tables::packages::{PACKAGED_ROCM, STANDALONE_ROCM};
use crate::tables::releases::{FIRST_ROCM_WITH_IN_TREE_BRIDGE, NEWEST_BRIDGE};
use crate::tables::symbols::is_required;
use crate::variables::GFX_OVERRIDE;

pub(super) fn recipe(job: &mut InstallJob) -> Result<Outline, Obstacle> {
    let installed = job.system_runtime(Generation::LoadsBridge).cloned();
    let (effect, confirmation, rocm) = match (installed, Release::choose(&job.stack)) {
        (Some(runtime), _) => {
            complete(&runtime, job)?;
            let effect = format!(
                "keeps {}, which is installed already, adds only what it lacks, and tests it",
                runtime.label()
            );
            (effect, "The steps are inferred from AMD's notes for that release.", runtime.rocm)
        }
        (None, _) if has_another_for_wsl(&job.stack) || would_harm_the_system(&job.stack) => {
            return Ok(Outline {
                effect:
                    "installs nothing, since a ROCm for WSL is already installed but programs do \
                     not find it. Its test says how to fix that"
                        .into(),
                confirmation: "It has no install step that needs confirming.",
                rocm: None,
                test: job.test_in_a_new_shell("", ""),
            });
        }
        (None, Some(release @ Release::Standalone(_))) => {
            release.install(job)?;
            let effect = format!(
                "installs ROCm {STANDALONE_ROCM} in /opt/rocm, and librocdxg {NEWEST_BRIDGE}, \
                 which connects it to Windows"
            );
            (effect, "Users report these steps working on WSL.", Some(STANDALONE_ROCM))
        }
        (None, Some(release @ Release::Packaged(_))) => {
            release.install(job)?;
            (
                format!("installs ROCm {} in /opt/rocm", PACKAGED_ROCM.truncated(2)),
                "The packages are AMD's own, and a user reports them working on WSL.",
                Some(PACKAGED_ROCM),
            )
        }
        (None, None) => return Err(Obstacle::NO_PACKAGES),
    };
    let mut variables = job.variables(rocm);
    variables.retain(|change| !is_needless(change, job));
    let (command, given) = job.set_for_terminals(&variables, false);
    if let Some(command) = command {
        job.step(Fix::new("set-variables", "Set ROCm's variables for new terminals").run(command));
        job.afterwards.push(say("Open a new terminal before you use ROCm."));
    }
    if !given.is_empty() {
        job.afterwards.push(say(&format!(
            "Start each program that uses this ROCm with {given}before its name. Set for every \
             program, that could break another GPU or ROCm here."
        )));
    }
    Ok(Outline { effect, confirmation, rocm, test: job.test_in_a_new_shell(&given, "") })
}

/// A ROCm that stays may have been built with the card's own kernels.
fn is_needless(change: &EnvChange, job: &InstallJob) -> bool {
    let stays =
        job.stack.system().filter(|_| job.system_runtime(Generation::LoadsBridge).is_some());
    let targets = stays.map_or(&[][..], |system| system.blas_targets.items());
    change.variable() == GFX_OVERRIDE
        && job.card.gfx.is_some_and(|gfx| targets.contains(&gfx.to_string()))
}

/// Gives a ROCm that is installed the librocdxg that goes with it.
fn complete(runtime: &Runtime, job: &mut InstallJob) -> Result<(), Obstacle> {
    let has_its_own = runtime.rocm >= Some(FIRST_ROCM_WITH_IN_TREE_BRIDGE);
    if !has_its_own && !would_harm_the_system(&job.stack) {
        job.complete_bridge();
        return Ok(());
    }
    if job.card.gfx.is_some_and(Gfx::is_rdna2) {
        return Err(Obstacle::CLASH);
    }
    let loaded = job.stack.system().and_then(|system| system.bridge.known());
    let lacks_one = loaded.is_none_or(|bridge| bridge.lacks.iter().any(|name| is_required(name)));
    if lacks_one && job.stack.owner_of(&runtime.library.path) == Owner::Amd {
        let fix = match runtime.rocm.filter(|_| has_its_own) {
            Some(release) => bridge::from_amds_packages(release, &job.stack),
            None => {
                bridge::by_release("Install the librocdxg that goes with this ROCm", &job.stack)
            }
        };
        if fix.commands.is_empty() {
            job.first.push(fix);
        } else {
            job.note(format!("The installed ROCm lacks librocdxg. {}.", fix.summary));
            let update = (!job.stack.without_apt).then_some("sudo apt update");
            job.step(Fix::new(bridge::ID, fix.summary).run_all(update).run_all(fix.commands));
        }
    }
    Ok(())
}
