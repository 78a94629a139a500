//! What a test container met, as a fault's diagnosis.

use super::{Diagnosis, Run};
use crate::advice::Fix;
use crate::advice::docker::fetch_the_bridge;
use crate::facts::{Cause, CheckId, ContainerObstacle, Generation};
use crate::model::evidence::has_opened_the_gpu;

impl Run<'_> {
    pub fn obstacles(&self, is_wanted: impl Fn(&Cause) -> bool) -> Vec<&ContainerObstacle> {
        let all = self.facts.container.iter().flat_map(|container| &container.obstacles);
        all.filter(|obstacle| is_wanted(&obstacle.cause)).collect()
    }

    /// Whether the options were written for another kind of machine. All that they lack is then
    /// part of that one fault.
    pub fn has_foreign_options(&self) -> bool {
        !self.obstacles(|cause| matches!(cause, Cause::NativeDevices | Cause::Nvidia)).is_empty()
    }

    /// `fix` gets the corrections of `obstacles`. There is no diagnosis without any.
    pub fn of_obstacles(
        &self,
        obstacles: &[&ContainerObstacle],
        diagnosis: Diagnosis,
        fix: Fix,
    ) -> Option<Diagnosis> {
        let (container, program) =
            self.facts.container.as_ref().zip(self.facts.program.as_ref())?;
        let seen = obstacles.iter().find_map(|obstacle| obstacle.seen.clone());
        let corrections = obstacles.iter().flat_map(|obstacle| obstacle.corrections.clone());
        let fix =
            Fix { tested: seen.is_some() && self.rocr_starts(), ..fix.correcting(corrections) };
        let lacks_a_bridge = self.targets.iter().any(|target| {
            target.runtime_that(Generation::LoadsBridge).is_some()
                && target.consumer.bridge.is_absent()
        });
        let first = (lacks_a_bridge && !fix.tested).then(|| fetch_the_bridge(&container.options));
        // The user's own container was refused in the same words, which are quoted too.
        let output = program.execution.iter().flat_map(|execution| &execution.output);
        let is_new =
            |seen: &String| !output.clone().any(|line| seen.contains(line.trim_end_matches('.')));
        let mut diagnosis = diagnosis.inferred_if(seen.is_none()).because_all(seen.filter(is_new));
        // What the user's container has outranks our test of what a new one would have.
        if has_opened_the_gpu(program, self.facts) {
            let summary =
                format!("{} has the GPU now, but a new container would not", program.title());
            diagnosis = Diagnosis::warn(summary)
                .inferred()
                .because(diagnosis.summary)
                .because_all(diagnosis.evidence);
        }
        let diagnosis = diagnosis.fixed_by(first.into_iter().chain([fix]));
        (!obstacles.is_empty()).then(|| diagnosis.under(CheckId::Containers).always_shown())
    }
}

impl Cause {
    /// What the container was not given, if that is the cause.
    pub(crate) fn missing_part(&self) -> Option<&str> {
        Some(match self {
            Self::NoDevice => "/dev/dxg",
            Self::NoDxcore => "libdxcore.so",
            Self::NoBridge => "librocdxg.so",
            Self::NoDeviceList => "dids.conf",
            Self::NoLegacyRuntime => "WSL's libhsa-runtime64.so.1",
            Self::EmptyMount(mount) => mount.target.file_name(),
            _ => return None,
        })
    }
}

/// Such as "/dev/dxg or libdxcore.so".
pub(crate) fn missing_parts(obstacles: &[&ContainerObstacle]) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in obstacles.iter().filter_map(|obstacle| obstacle.cause.missing_part()) {
        parts.extend((!parts.contains(&part)).then_some(part));
    }
    let (last, most) = parts.split_last()?;
    Some(if most.is_empty() { last.to_string() } else { format!("{} or {last}", most.join(", ")) })
}
