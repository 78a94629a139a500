//! When not to start the vendor's code.

use crate::evidence::{activity, vram};
use crate::facts::{Barrier, Bytes, Cutoff, Dxg, Facts, GpuProcess, Host, Limit, Step};

/// Why no more GPU work may start, as a clause.
pub(crate) fn reason(facts: &Facts) -> Option<&'static str> {
    let request = facts.request.as_ref()?;
    let reasons = [
        (request.passive, "--passive does not load ROCm"),
        (
            facts.workers().any(|worker| worker.survived_kill),
            "a test process is stuck in the GPU driver",
        ),
        (
            facts.gpu_processes.items().iter().any(GpuProcess::is_stuck),
            "a process is stuck in the GPU driver",
        ),
        (
            facts.limits.iter().any(Limit::forbids_reading_files),
            "the limit on open files is too low",
        ),
        (!has_a_way_to_a_gpu(facts), "no GPU can be reached"),
        (facts.trials.iter().any(|trial| trial.gpu_was_reset), "Windows reset the GPU"),
        (
            request.require_vram.zip(most_free_vram(facts)).is_some_and(|(need, free)| free < need),
            "too little VRAM is free",
        ),
        (facts.cutoff == Some(Cutoff::Deadline), "the deadline passed"),
        (facts.cutoff == Some(Cutoff::Interrupted), "the run was interrupted"),
        (is_kept_out(facts), "the program's account cannot use ROCm"),
        (
            facts.container.as_ref().is_some_and(|container| container.cannot_run_tests.is_some()),
            "the doctor's tests cannot run in that image",
        ),
        (facts.could_not_ask, "a test could block the GPU, and there was no terminal to ask in"),
        (facts.declined_gpu_work, "you chose not to run the GPU tests"),
    ];
    let reason = reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason));
    reason.or_else(|| activity::reason_to_spare_the_program(facts))
}

/// The same, if it is only that the user's running program comes first.
pub(crate) fn reason_of_the_program(facts: &Facts) -> Option<&'static str> {
    activity::reason_to_spare_the_program(facts).filter(|given| reason(facts) == Some(given))
}

/// The tests would only fail for that reason, and must not run its code in another account.
fn is_kept_out(facts: &Facts) -> bool {
    let obstacle = facts.program.as_ref().and_then(|program| program.obstacle.as_ref());
    obstacle.is_some_and(|obstacle| obstacle.barrier == Barrier::Account)
}

pub(crate) fn has_a_way_to_a_gpu(facts: &Facts) -> bool {
    if facts.host() == Some(Host::NativeRocm) {
        return true;
    }
    let works = |dxg: &Dxg| dxg.answers.open_error.is_none() && !hung_on_an_essential_call(dxg);
    facts.uses_dxg() && facts.dxg.known().is_some_and(works) && !has_no_amd_adapter(facts)
}

/// Whether the host left unanswered a call that librocdxg must make too.
pub(crate) fn hung_on_an_essential_call(dxg: &Dxg) -> bool {
    let essential = [Step::OpenDevice, Step::ListAdapters, Step::CreateDevice];
    dxg.process.hung()
        && essential.contains(&dxg.process.stage.step)
        && !dxg.answers.has_tested_fences()
}

/// Whether every adapter is known to be something else.
pub(crate) fn has_no_amd_adapter(facts: &Facts) -> bool {
    let listed = facts.dxg.known().and_then(|dxg| dxg.answers.adapters.known());
    listed.is_some_and(|adapters| {
        adapters.iter().all(|a| !a.is_amd() && (a.vendor().is_some() || a.is_software()))
    })
}

/// The most that is physically free on any one chosen GPU. Where Windows does not say, as on
/// native Linux, the runtime's figure stands in.
pub(crate) fn most_free_vram(facts: &Facts) -> Option<Bytes> {
    let measured: Option<Vec<Bytes>> =
        facts.gpus().map(|gpu| Some(vram::available(gpu).ok()?.free)).collect();
    measured.and_then(|sizes| sizes.into_iter().max()).or_else(|| {
        let devices =
            &facts.trials.iter().find(|t| !t.observed.devices.is_empty())?.observed.devices;
        let chosen = super::pairing::chosen(facts, devices);
        let figures = chosen.into_iter().filter_map(|index| devices[index].free);
        figures.filter(|free| *free != ERROR_AS_A_SIZE).max()
    })
}

/// `HSA_STATUS_ERROR`, which older librocdxg returns where it should return a byte count.
pub(crate) const ERROR_AS_A_SIZE: Bytes = Bytes(0x1000);
