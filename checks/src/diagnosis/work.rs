//! What went wrong after ROCr started: on the ladder, in HIP, or in PyTorch.

use super::Subject;
use crate::CheckId;
use crate::facts::{Ending, Mismatch, Route, Step, Trial, WrongValue};
use crate::faults::{self, Fault};
use crate::inquiry::{Attempt, Episode, Health, pins};
use crate::remedy::{Change, Remedy, Variable};
use crate::report::{Finding, Severity};
use crate::tables::devices;

pub(super) fn findings(subject: &Subject) -> Vec<(CheckId, Finding)> {
    let mut found = Vec::new();
    for (position, attempt) in subject.inquiry.attempts.iter().enumerate() {
        // Why the very first trial does not start is the business of `startup`.
        for episode in
            attempt.episodes.iter().filter(|e| position > 0 || e.health != Health::NoStart)
        {
            let mut finding = explain(subject, attempt, episode).because_all(symptom(episode.sick));
            finding =
                episode.cure.iter().rev().fold(finding, |f, remedy| credit(f, episode, remedy));
            finding = episode.ruled_out.iter().fold(finding, Finding::rule_out);
            if let Some(why) = why_it_is_a_spare(subject, attempt) {
                finding.severity = Severity::Info;
                finding.evidence.push(format!("{why}, and another one passed"));
            } else if episode.sick.isolated {
                finding = beside_another_gpu(subject, finding);
            }
            let check = match attempt.route() {
                _ if finding.id == faults::ROCPROFILER_AGENT_ABORT.id => CheckId::RocprofilerAgents,
                Route::Torch => CheckId::Torch,
                _ if episode.sick.plan.device.is_none() && episode.health == Health::BadExit => {
                    CheckId::HsaAgents
                }
                _ => CheckId::MatmulLadder,
            };
            found.push((check, finding));
        }
    }
    found
}

fn credit(finding: Finding, episode: &Episode, remedy: &Remedy) -> Finding {
    // The variable is HIP's. Without HIP we only imitated it, which is no test of the fix.
    if *remedy == Remedy::AvoidPinning && episode.sick.plan.route == Route::Hsa {
        return finding.because("The same sizes passed with staged copies");
    }
    finding.cured_by(remedy)
}

/// Why a GPU's failure does not count: another works, and this one is unsupported or hidden.
fn why_it_is_a_spare(subject: &Subject, attempt: &Attempt) -> Option<&'static str> {
    let Subject { facts, inquiry, .. } = subject;
    let (device, agents) = (attempt.device()?, &inquiry.started(Route::Hsa)?.observed.devices);
    let position = agents.iter().position(|agent| agent.is(device))?;
    let is_named = facts.request.as_ref().is_some_and(|request| request.gpu.is_some());
    let is_another = |other: &&Attempt| other.last.plan.device != attempt.last.plan.device;
    if is_named || !inquiry.on(attempt.route()).filter(is_another).any(Attempt::verified) {
        return None;
    }
    let mask = Variable::HIP_MASKS.iter().find_map(|mask| facts.var(mask.name()));
    let shown: Option<Vec<usize>> =
        mask.and_then(|list| list.split(',').map(|index| index.trim().parse().ok()).collect());
    if shown.is_some_and(|shown| !shown.contains(&position)) {
        return Some("You hide this GPU from HIP");
    }
    let model = agents[position].device_id.and_then(devices::find)?;
    (model.built_in_since.is_none() && (facts.uses_dxg() || model.apu))
        .then_some("ROCm does not support this GPU")
}

/// A build of librocdxg from ROCm's own tree has been seen to drive only the first GPU, whatever
/// the mask says, so there a failure on another may be no fault of that GPU's.
fn beside_another_gpu(subject: &Subject, finding: Finding) -> Finding {
    let finding = finding.because(
        "librocdxg drives one GPU in a process, so ROCR_VISIBLE_DEVICES showed it only this one",
    );
    let Subject { consumer, .. } = subject;
    let is_in_tree = consumer.bridge.known().is_some_and(|bridge| bridge.release().is_none())
        && consumer.runtime.known().is_some_and(|runtime| runtime.has_abi_handshake);
    if is_in_tree { Finding { severity: Severity::Warn, ..finding.inferred() } } else { finding }
}

fn explain(subject: &Subject, attempt: &Attempt, episode: &Episode) -> Finding {
    let (trial, setting) = (episode.sick, &subject.setting);
    let names_its_fault =
        |remedy: &&Remedy| !matches!(remedy, Remedy::AvoidPinning | Remedy::DisableSdma);
    if let Some(remedy) = episode.cure.iter().find(names_its_fault) {
        return named_by_cure(subject, trial, remedy);
    }
    if let Some(mismatch) = &trial.observed.mismatch {
        return wrong_result(subject, trial, mismatch);
    }
    if let Some(fault) = shown_in_output(trial) {
        return fault.fail(setting, fault.title);
    }
    if trial.plan.route == Route::Torch
        && let Some(build) = trial.observed.torch.as_ref().filter(|build| build.hip.is_none())
    {
        return faults::CUDA_BUILD_INSTALLED
            .fail(setting, format!("PyTorch {} is not a ROCm build", build.version));
    }
    if trial.process.hung() && trial.observed.refusal.is_none() && episode.health != Health::NoStart
    {
        return hang(subject, attempt, episode);
    }
    by_ending(subject, trial)
}

fn hang(subject: &Subject, attempt: &Attempt, episode: &Episode) -> Finding {
    let Subject { facts, consumer, setting, .. } = subject;
    let (trial, stage) = (episode.sick, episode.sick.process.stage);
    let route = trial.plan.route;
    let place = place(trial, stage.size);

    let copies = [Step::Pin, Step::Upload, Step::Unpin, Step::Download].contains(&stage.step);
    let pinned = stage.size.is_some_and(|size| pins(facts, consumer, route, size))
        && !trial.plan.remedies.contains(&Remedy::AvoidPinning);
    let cured = episode.cure.contains(&Remedy::AvoidPinning);
    if cured || (copies && pinned && !episode.ruled_out.contains(&Remedy::AvoidPinning)) {
        let mut finding =
            faults::PINNED_COPY_HANG.fail(setting, format!("Pinned copies hang {place}"));
        finding.inferred = !cured && ![Step::Pin, Step::Unpin].contains(&stage.step);
        finding.evidence.push(
            "Above 1 MiB (512x512 floats), HIP pins the caller's pages instead of staging a copy"
                .into(),
        );
        if route != Route::Hsa && subject.inquiry.on(Route::Hsa).any(Attempt::verified) {
            finding.evidence.push("The same sizes passed through ROCr with staged copies".into());
        }
        if !facts.is_windows_10() {
            finding.fixes.truncate(1);
        }
        return finding;
    }
    let tears_down = [Step::Free, Step::Shutdown, Step::Exit].contains(&stage.step);
    if tears_down && facts.is_windows_10() {
        return faults::WIN10_EXIT_HANG
            .fail(setting, format!("{route} finishes its work and never exits"));
    }
    if episode.health == Health::BadExit {
        return by_ending(subject, trial);
    }
    let is_rdna2 = attempt.device().and_then(|device| device.gfx).is_some_and(|gfx| gfx.is_rdna2());
    if is_rdna2 && facts.uses_dxg() {
        let summary = format!("Work on this RDNA2 GPU never finishes {place}");
        return faults::RDNA2_COMPUTE_HANG.fail(setting, summary).or_else(&faults::COMPUTE_HANG);
    }
    faults::COMPUTE_HANG.fail(setting, format!("GPU work never finishes {place}"))
}

fn wrong_result(subject: &Subject, trial: &Trial, mismatch: &Mismatch) -> Finding {
    let Mismatch { size, wrong_elements, first_row, first_column, found, intermittent } = mismatch;
    let summary = match trial.observed.rungs_passed {
        passed if *intermittent => {
            format!(
                "Results are sometimes wrong {}: size {size} failed after {passed} right products",
                place(trial, None)
            )
        }
        _ => format!("Results are wrong {}", place(trial, Some(*size))),
    };
    let found = match found {
        WrongValue::Zero => "zero",
        WrongValue::NeverWritten => "never written",
        WrongValue::OtherNumber => "another number",
    };
    faults::WRONG_RESULT.fail(&subject.setting, summary).because(format!(
            "Stage \"verify at {size}x{size}\": {wrong_elements} of {} elements differ; the first, at row \
             {first_row}, column {first_column}, is {found}",
            u64::from(*size).pow(2),
        ))
        .because_all(intermittent.then(|| "The same size also gave a right result".into()))
}

/// Such as "through HIP on Radeon: 512 passes, 513 does not".
fn place(trial: &Trial, bad: Option<u32>) -> String {
    let device = trial.plan.device.and_then(|index| trial.observed.devices.get(index));
    let gpu = device.map_or(String::new(), |device| format!(" on {}", device.name));
    let good = trial.observed.sizes_verified.iter().filter(|size| Some(**size) < bad).max();
    let sizes = match (good, bad) {
        (Some(good), Some(bad)) => format!(": size {good} passes, {bad} does not"),
        (None, Some(bad)) => format!(": even size {bad}, the smallest, fails"),
        (_, None) => String::new(),
    };
    format!("through {}{gpu}{sizes}", trial.plan.route)
}

/// The fault that `remedy` is the fix for.
pub(super) fn named_by_cure(subject: &Subject, sick: &Trial, remedy: &Remedy) -> Finding {
    let route = sick.plan.route;
    let assignment = match remedy.change() {
        Change::Unset(name) => format!("{name}={}", subject.facts.var(name).unwrap_or_default()),
        _ => String::new(),
    };
    let (fault, summary) = match remedy {
        Remedy::EnableDetection => {
            (&faults::DXG_DETECTION_UNSET, format!("{route} is not looking for the WSL GPU"))
        }
        Remedy::LibraryPath(folder)
            if sick.process.printed("librocdxg.so") && sick.process.crashed() =>
        {
            (
                &faults::LIBROCDXG_NOT_ON_LOADER_PATH,
                format!("{route} does not find the librocdxg in {folder}"),
            )
        }
        Remedy::LibraryPath(folder) if folder.0.contains("/wsl/") => {
            (&faults::LIBDXCORE_MISSING, format!("{route} does not find the libdxcore in {folder}"))
        }
        Remedy::LibraryPath(folder) => {
            (&faults::MISSING_ROCM_LIBS, format!("{route} does not find a library in {folder}"))
        }
        Remedy::Preload(file) if file.file_name().starts_with("libstdc++") => {
            (&faults::CONDA_GLIBCXX, faults::CONDA_GLIBCXX.title.into())
        }
        Remedy::Preload(_) => (&faults::TWO_HSA_RUNTIMES, faults::TWO_HSA_RUNTIMES.title.into()),
        Remedy::DisableProfiler => (
            &faults::ROCPROFILER_AGENT_ABORT,
            format!("rocprofiler-sdk aborts {route} at its first GPU call"),
        ),
        Remedy::Unset(Variable::HsaOverrideGfxVersion) => {
            (&faults::GFX_OVERRIDE_ASSERT, format!("{assignment} breaks {route}"))
        }
        Remedy::Unset(variable) if Variable::ALLOCATOR_SETTINGS.contains(variable) => {
            (&faults::EXPANDABLE_SEGMENTS, format!("{assignment} makes allocations fail"))
        }
        Remedy::Unset(_) => {
            (&faults::GPU_HIDDEN, format!("{assignment} hides the GPU from {route}"))
        }
        Remedy::AvoidPinning | Remedy::DisableSdma => return by_ending(subject, sick),
    };
    let mut finding = fault.fail(&subject.setting, summary);
    // The catalogue's fixes guess at paths and variables that the cure now gives exactly.
    finding.fixes.retain(|fix| fix.commands == remedy.fix().commands);
    finding
}

/// The failure that the worker's own messages show, by the signatures that `triage` uses.
pub(super) fn shown_in_output(trial: &Trial) -> Option<&'static Fault> {
    let refusal = trial.observed.refusal.iter().map(|refusal| &refusal.message);
    let lines: Vec<_> = trial.process.output.iter().chain(refusal).collect();
    // The segment message comes with every memory query, whatever else goes wrong.
    let mut fatal = faults::all()
        .filter(|f| f.severity_in_logs == Severity::Fail && f.id != faults::WIN10_VRAM_ZERO.id);
    fatal.find(|fault| lines.iter().any(|line| fault.is_shown_by(line)))
}

/// The finding of last resort, which says only what happened.
pub(super) fn by_ending(subject: &Subject, trial: &Trial) -> Finding {
    let (route, process) = (trial.plan.route, &trial.process);
    let refusal = trial.observed.refusal.as_ref();
    let stage = refusal.map_or(process.stage, |refusal| refusal.stage);
    let at_stage = format!("in stage \"{stage}\"");
    let lists_nothing = trial.observed.finished && trial.observed.devices.is_empty();
    let (fault, summary) = match (&process.ending, route) {
        (Ending::Crashed(signal), _) if refusal.is_none() => {
            (&faults::RUNTIME_CRASH, format!("{route} died of {signal} {at_stage}"))
        }
        (Ending::Hung { .. }, Route::Torch) if refusal.is_none() && !trial.observed.finished => {
            (&faults::TORCH_DEVICE_QUERY_HANG, format!("PyTorch hangs {at_stage}"))
        }
        (Ending::Hung { .. }, _) if refusal.is_none() && !lists_nothing => {
            (&faults::RUNTIME_HANG, format!("{route} hangs {at_stage}"))
        }
        _ => {
            let fault = match route {
                Route::Hsa => &faults::RUNTIME_ERROR,
                Route::Hip => &faults::HIP_BROKEN,
                Route::Torch => &faults::TORCH_BROKEN,
            };
            let what = if trial.observed.finished && process.ending == Ending::Exited(0) {
                "finds no GPU".into()
            } else {
                format!("fails {at_stage}")
            };
            let beside = if route == Route::Hsa { "" } else { ", though ROCr works" };
            (fault, format!("{route} {what}{beside}"))
        }
    };
    let finding = fault.fail(&subject.setting, summary);
    finding.because_all(stage.size.map(|size| format!("It failed {}", place(trial, Some(size)))))
}

/// What a trial did, as lines of evidence.
pub(super) fn symptom(trial: &Trial) -> Vec<String> {
    let (route, seen) = (trial.plan.route, &trial.observed);
    let mut lines = Vec::new();
    lines.extend(seen.refusal.iter().map(|refusal| format!("{route}: {}", refusal.message)));
    if seen.refusal.is_none() && seen.finished && seen.devices.is_empty() {
        lines.push(format!("{route} started, and listed no GPU"));
    }
    if trial.process.ending != Ending::Exited(0) {
        lines.push(format!("The {route} worker {}", trial.process.fate()));
    }
    if seen.mismatch.is_some() && trial.process.ending == Ending::Exited(0) {
        return lines;
    }
    // That message is the evidence of another finding, and comes with every memory query.
    lines.extend(
        trial.process.last_output().filter(|line| !faults::WIN10_VRAM_ZERO.is_shown_by(line)),
    );
    lines
}
