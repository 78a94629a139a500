//! When our own tests could harm the user's running program.

use super::{State, Task};
use crate::evidence::vram;
use crate::facts::{Activity, Bytes, DeviceUse, End, Fact, Facts, GpuActivity, Hidden};

/// Whether the user's program is running now, and has or may have the GPU.
pub(crate) fn is_beside_the_program(facts: &Facts) -> bool {
    let Some(program) = &facts.program else { return false };
    if program.activity.as_ref().is_some_and(|activity| activity.has_ended) {
        return false;
    }
    let end = program.execution.as_ref().map(|execution| &execution.end);
    let is_running =
        program.pid().is_some() || matches!(end, Some(End::Running | End::LeftRunning));
    let was_seen_there = program.activity.as_ref().is_some_and(|activity| {
        activity.memory().is_some() || activity.share_of(&[Task::InRocm, Task::Launching]) > 0.0
    });
    let is_hidden = program.hidden == Some(Hidden::Process);
    is_running && (was_seen_there || is_hidden || program.device == Fact::Known(DeviceUse::Open))
}

/// A test through PyTorch takes most, and the program may need more at any moment.
const ROOM_FOR_TESTS: Bytes = Bytes::mib(2048);

/// Why our tests could harm the user's running program, as a clause.
pub(crate) fn reason_to_spare_the_program(facts: &Facts) -> Option<&'static str> {
    let activity = facts.program.as_ref()?.activity.as_ref();
    let is_full = |gpu| {
        let is_its_gpu = |used: &GpuActivity| facts.adapters().get(used.index) == Some(gpu);
        activity.and_then(Activity::gpu).is_none_or(is_its_gpu)
            && vram::available(gpu).is_ok_and(|vram| vram.free < ROOM_FOR_TESTS)
    };
    let is_paged_out =
        activity.and_then(Activity::memory).is_some_and(|memory| memory.paged_out.0 > 0);
    match activity.map(Activity::state) {
        _ if !is_beside_the_program(facts) => None,
        Some(State::Waiting | State::BeginningToWait | State::Polling) => {
            Some("your program is waiting for the GPU")
        }
        _ if is_paged_out || facts.gpus().any(is_full) => {
            Some("a test could take GPU memory from your program")
        }
        _ => None,
    }
}
