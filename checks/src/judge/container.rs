//! How far what the tests found in an image holds for the user's container.

use crate::facts::{CheckId, Layer};
use crate::faults::{self, Fault};
use crate::model::{Found, Run, Severity};
use crate::symptoms::no_gpu;

/// Whether a fault is one of Windows, WSL or the GPU, which all containers share.
pub(super) fn is_of_the_host(fault: &Fault) -> bool {
    use CheckId::*;
    faults::TOPICS[0].faults.iter().any(|other| other.id == fault.id)
        || fault.check().is_some_and(|check| {
            check.layer() <= Layer::Driver
                || [GpuProcesses, Kernel, DxgMemory, D3d12].contains(&check)
        })
}

/// The tests ran in the image as it is. Where the user's container may differ from that, what they
/// found in it is only information.
pub(super) fn weigh(run: &Run, all: &mut [Found]) {
    let (Some(container), Some(program)) = (&run.facts.container, &run.facts.program) else {
        return;
    };
    let output =
        program.execution.as_ref().map(|execution| execution.messages.clone()).unwrap_or_default();
    let is_borne_out = no_gpu::is_shown(&run.stack.with_output(output));
    // Nobody has written a script for WSL's GPU into a container that is not given it.
    let lacks_the_device =
        container.obstacles.iter().any(|obstacle| !obstacle.cause.is_about_files());
    let may_differ = !container.own_files.is_empty()
        || container.start_script.is_some() && !is_borne_out && !lacks_the_device;
    let is_for_the_device = |found: &Found| found.is_under(CheckId::Containers) && lacks_the_device;
    for found in all.iter_mut().filter(|found| found.finding.severity == Severity::Fail) {
        if is_for_the_device(found) || faults::find(found.finding.id).is_none_or(is_of_the_host) {
            continue;
        }
        let Found { finding, placement } = found;
        finding.inferred |= container.start_script.is_some() || container.has_unknown_program;
        if may_differ {
            finding.summary = format!("In the image alone: {}", finding.summary);
            (finding.severity, finding.inferred) = (Severity::Info, true);
            finding.fixes.clear();
            placement.always_shown = true;
        }
    }
}
