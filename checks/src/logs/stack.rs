//! The stack that a text describes.

use super::vocabulary::symptoms;
use crate::evidence::stack::Stack;
use crate::facts::{Detail, Distribution, Generation, LogFacts, Origin, Sighting, Version};
use crate::faults::{self, amdgpu_module_on_wsl};
use crate::symptoms::clues::*;
use crate::symptoms::failures::ERROR;
use crate::symptoms::no_gpu::INIT_FAILED;
use crate::symptoms::values::rocm_release;
use crate::symptoms::{Search, SymptomKind};
use crate::tables::packages::UBUNTUS;
use crate::tables::releases::*;

/// What the text says to be solved is left out of it.
pub(crate) fn of_text(log: &LogFacts) -> Stack {
    let mut log = log.clone();
    log.sightings.retain(|line| line.solved_at.is_none());
    let (torch_rocm, is_seen) = (rocm_of_wheel(&log), GPU_AGENT.is_in(&log));
    let is_said = GPU_SAID_TO_BE_SEEN.is_in(&log) || SAID_TO_WORK.is_in(&log);
    let mut mentioned = log.only_mentioned.clone();
    mentioned.extend(log.windows_build.is_none().then_some(Detail::Windows));
    let ubuntu = UBUNTUS.iter().find(|ubuntu| log.ubuntu.as_deref() == Some(ubuntu.version));
    Stack {
        origin: log.origin,
        is_native_linux: log.origin == Some(Origin::NativeLinux),
        is_in_a_container: CONTAINER.is_in(&log) || log.container.is_some(),
        container: log.container.as_ref().map(|container| container.options.clone()),
        is_amd: AMD.is_in(&log) || log.gfx.is_some(),
        windows_build: log.windows_build,
        is_windows_10: log.windows_build.map_or(WINDOWS_10.is_in(&log), |build| build < WINDOWS_11),
        adrenalin: log.adrenalin,
        distribution: ubuntu.map(|ubuntu| Distribution {
            id: "ubuntu".into(),
            name: format!("Ubuntu {}", ubuntu.version),
            version: ubuntu.version.into(),
            codename: ubuntu.codename.into(),
            like: String::new(),
        }),
        device_id: log.device_id,
        gfx: log.gfx,
        rocm: log.rocm,
        generation: generation(&log),
        detects_dxg: detects_dxg(&log, torch_rocm),
        librocdxg: log.librocdxg,
        has_bridge: (BRIDGE_INSTALLED.is_in(&log) || log.librocdxg.is_some()).then_some(true),
        runtime_has_gpu: (is_seen || is_said) && !INIT_FAILED.is_in(&log),
        torch_rocm,
        has_rocm_torch: if FOREIGN_TORCH.is_in(&log) {
            Some(false)
        } else {
            torch_rocm.map(|_| true)
        },
        mentioned,
        output: log,
        ..Stack::default()
    }
}

fn generation(log: &LogFacts) -> Option<Generation> {
    let was_asked_for = LEGACY_INSTALL.is_in(log) && log.librocdxg.is_none();
    match log.rocm {
        Some(rocm) if rocm >= INSTALLER_WITHOUT_WSL_USECASE => Some(Generation::LoadsBridge),
        // People leave out the last part of the number, and forms offer only some releases.
        Some(rocm) if lacks_a_wsl_build(rocm) => {
            (rocm.parts().len() > 2 && !GPU_AGENT.is_in(log)).then_some(Generation::KfdOnly)
        }
        Some(_) if was_asked_for => Some(Generation::LegacyWsl),
        Some(rocm) if rocm < FIRST_ROCM_WITH_BRIDGE => None,
        _ => log.librocdxg.map(|_| Generation::LoadsBridge),
    }
}

/// A value that follows the failure in the same file is somebody's advice, not the setting.
fn detects_dxg(log: &LogFacts, wheel: Option<Version>) -> Option<bool> {
    let printed = || {
        symptoms()
            .filter(|symptom| symptom.kind == SymptomKind::NoGpu)
            .flat_map(|symptom| log.showing(symptom.key))
    };
    let settings =
        [(&DETECTION_ON, Some(true)), (&DETECTION_OFF, Some(false)), (&DETECTION_UNSET, None)]
            .into_iter()
            .flat_map(|(clue, is_on)| log.showing(clue.key).map(move |set| (set, is_on)));
    let in_force = settings.filter_map(|(set, is_on)| {
        let beside = printed().filter(|failed| failed.file == set.file && !failed.in_words);
        match beside.map(|failed| failed.line).min() {
            // A message may itself advise turning it on.
            Some(failed) if failed < set.line || failed == set.line && is_on == Some(true) => None,
            failed => Some((failed.is_some(), set, is_on)),
        }
    });
    // The failure's own file outranks another, and a later line an earlier one.
    let last = in_force.max_by_key(|(is_beside, set, _)| (*is_beside, &set.file, set.line));
    let oldest = log.rocm.into_iter().chain(wheel).min();
    last.and_then(|(.., is_on)| is_on).or((oldest >= Some(DETECTION_ON_BY_DEFAULT)).then_some(true))
}

/// The release that a Python wheel was built for, which need not be the system's.
pub(super) fn rocm_of_wheel(log: &LogFacts) -> Option<Version> {
    Version::leading(ROCM_WHEEL.first_in(log)?.text.after("+rocm")?).and_then(rocm_release)
}

/// Where the text comes from, and the line that says so. What a program printed outranks a
/// person's mention, and a thread that has both kinds of output is taken to be about WSL.
pub(crate) fn origin(log: &LogFacts) -> Option<(Origin, &Sighting)> {
    // Someone who builds or loads amdgpu on WSL gets the output of a native machine.
    let mention_outranks_output = log.shows(amdgpu_module_on_wsl::FAULT.id);
    let ranked = [
        (Origin::Nvidia, &NVIDIA, !AMD.is_in(log)),
        (Origin::Wsl, &WSL, true),
        (Origin::Wsl, &WSL_MENTIONED, mention_outranks_output),
        (Origin::NativeLinux, &NATIVE_LINUX, true),
        (Origin::NativeWindows, &NATIVE_WINDOWS, true),
        (Origin::Wsl, &WSL_MENTIONED, true),
        (Origin::NativeLinux, &LINUX_MENTIONED, true),
    ];
    let mut counted = ranked.into_iter().filter(|(_, _, counts)| *counts);
    counted.find_map(|(origin, clue, _)| Some((origin, clue.first_in(log)?)))
}

/// Any line may read like an error, and nobody sees an unquoted one before publishing it. So only
/// the first is kept, and only where no known line says more.
pub(super) fn keep_one_error(log: &mut LogFacts) {
    let stack = of_text(log);
    let is_printed = |key| stack.output.showing(key).any(|line| !line.in_words);
    let is_known = faults::all().any(|fault| fault.kind.is_some() && fault.is_shown(&stack))
        || symptoms().any(|symptom| {
            symptom.key != ERROR.key && symptom.is_shown(&stack) && is_printed(symptom.key)
        });
    let errors = log.showing(ERROR.key).filter(|_| !is_known);
    let rank = |sighting: &&Sighting| {
        (sighting.solved_at, sighting.in_words, sighting.text.has(TRACEBACK_STARTS), sighting.line)
    };
    let first = errors.min_by_key(rank).cloned();
    log.sightings.retain(|line| line.shows != ERROR.key || first.as_ref() == Some(line));
}
