//! Which trials to run, and what they showed. The planner and the checks walk the same path over
//! the stored trials, so a saved report is judged exactly as the live run was.

mod candidates;
pub(crate) mod halt;
pub(crate) mod pairing;
mod walk;

pub(crate) use candidates::{expandable_segments, loadable_bridge, pins, system_libstdcxx};
pub(crate) use walk::{Attempt, Episode, Health, Inquiry};

use crate::CheckId;
use crate::facts::{ConsumerKind, Facts, FilePath, TrialPlan};

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    CountProfilerAgents { consumer: ConsumerKind, library: FilePath },
    Trial(TrialPlan),
}

/// The probe to run on the facts so far, or `None` when the run is complete.
pub fn next(facts: &Facts) -> Option<Probe> {
    let request = facts.request.as_ref()?;
    if halt::reason(facts).is_some() {
        return None;
    }
    let subjects = facts.subjects();
    // Counting starts no GPU work, so it goes before anything that could get stuck.
    let uncounted = subjects.iter().find_map(|consumer| {
        let library = consumer.profiler.known()?.path.clone();
        let counted = facts.profiler_counts.iter().any(|count| count.library == library);
        (!counted && facts.uses_dxg() && request.wants(CheckId::RocprofilerAgents))
            .then_some(Probe::CountProfilerAgents { consumer: consumer.kind, library })
    });
    // Where pinning is expected to hang, everything is first tried with the workaround.
    let careful = subjects
        .iter()
        .filter(|_| facts.is_windows_10())
        .find_map(|consumer| Inquiry::avoiding_pinning(facts, request, consumer).pending);
    let as_it_is =
        || subjects.iter().find_map(|consumer| Inquiry::new(facts, request, consumer).pending);
    uncounted.or(careful.or_else(as_it_is).map(Probe::Trial))
}
