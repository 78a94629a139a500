//! Messages with one cause, which the rest of the text can still show to be innocent.

use super::ambiguous::INIT_FAILED;
use super::clues;
use crate::facts::{LogFacts, Origin, Sighting};
use crate::faults::{self as f, Fault};
use crate::tables::releases::FIRST_ROCM_WITH_BRIDGE;

type IsInnocent = fn(&Sighting, &LogFacts) -> bool;

static EXCUSES: &[(&Fault, IsInnocent)] = &[
    // The runtime says so for each GPU that it passes over, such as an iGPU beside a card.
    (&f::GPU_NOT_IN_DEVICE_TABLE, |_, log| log.shows(clues::GPU_AGENT) && !log.shows(INIT_FAILED)),
    (&f::CONDA_GLIBCXX, |line, log| line.text.contains("required by /") && !log.shows(clues::AMD)),
    // vLLM's debug log says why each platform that it tries is unavailable, on every machine.
    (&f::VLLM_PLATFORM_UNDETECTED, |line, log| {
        let is_about_rocm = log.shows(clues::AMD) || log.origin == Some(Origin::Wsl);
        line.text.contains("not available because")
            && (log.shows(clues::VLLM_PLATFORM_FOUND) || !is_about_rocm)
    }),
    // Ollama says so on every machine without a GPU.
    (&f::APP_GPU_DETECTION_MISSES_WSL, |line, log| {
        line.text.contains("no compatible GPUs")
            && !(log.shows(clues::AMD) && log.origin == Some(Origin::Wsl))
    }),
    // Every ROCm process has this thread, so every backtrace of all threads shows it.
    (&f::IDLE_CPU_SPIN, |line, log| {
        let is_a_frame = line.text.contains(" in rocr::");
        log.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE)
            || (is_a_frame && !log.shows(clues::CPU_LOAD))
    }),
    // Inside a container, the device is missing because nobody passed it in.
    (&f::DXG_NOT_EXPOSED, |line, log| {
        let is_the_hosts = line.text.contains("custom device");
        line.text.contains("/dev/dxg") && log.shows(clues::CONTAINER) && !is_the_hosts
    }),
];

/// Whether some line shows `fault`, and nothing else in the text explains that line away.
pub(super) fn stands(fault: &Fault, log: &LogFacts) -> bool {
    let excuse = EXCUSES.iter().find(|(excused, _)| excused.id == fault.id);
    log.showing(fault.id).any(|line| excuse.is_none_or(|(_, is_innocent)| !is_innocent(line, log)))
}
