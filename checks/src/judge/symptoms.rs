//! The symptoms of a run: how its failed trials and its program ended.

use std::collections::HashSet;

use super::text;
use crate::evidence::activity::State;
use crate::evidence::stack::Stack;
use crate::evidence::trials::{Health, Proof};
use crate::logs;
use crate::model::{FailedTrial, Run};
use crate::report::{Note, SeenSymptom};
use crate::symptoms::SymptomKind::*;

pub(super) fn of_run(run: &Run) -> Vec<SeenSymptom> {
    let mut all = Vec::new();
    for target in &run.targets {
        let series = target.results.series.iter().chain(&target.results.deeper);
        let failures = series
            .flat_map(|series| &series.failures)
            .filter(|failure| failure.proof != Proof::DidNotRecur);
        all.extend(
            failures.map(|failure| of_trial(&logs::failed_trial(target, failure, failure.trial))),
        );
    }
    if let Some(execution) =
        run.facts.program.as_ref().and_then(|program| program.execution.as_ref())
        && execution.failure().is_some()
    {
        let printed = text::of_output(&run.stack.with_output(execution.messages.clone())).symptoms;
        // The findings say what the causes are, since the tests have weighed them.
        all.extend(printed.into_iter().map(|symptom| SeenSymptom {
            cause: None,
            possible_causes: Vec::new(),
            decide_with: None,
            ..symptom
        }));
        let summary = format!("The program {}", execution.fate());
        all.extend(execution.end.is_a_crash().then(|| SeenSymptom::new(Crash, summary, None)));
    }
    let activity = run.facts.program.as_ref().and_then(|program| program.activity.as_ref());
    let waits = activity.is_some_and(|activity| activity.state() == State::Waiting);
    all.extend(waits.then(|| SeenSymptom::new(Hang, "The program waits for the GPU".into(), None)));
    let mut kinds = HashSet::new();
    all.retain(|symptom| kinds.insert(symptom.kind));
    all
}

fn of_trial(failed: &FailedTrial) -> SeenSymptom {
    let printed =
        |stack: &Stack| text::of_output(stack).symptoms.first().map(|symptom| symptom.kind);
    let (kind, what) = match printed(&failed.stack) {
        Some(MissingLibrary) => (MissingLibrary, "cannot load a library"),
        Some(OutOfMemory) => (OutOfMemory, "runs out of memory"),
        _ if failed.hung() => (Hang, "hangs"),
        _ if failed.trial.process.crashed() => (Crash, "crashes"),
        _ if failed.health == Health::NoGpu => (NoGpu, "finds no GPU"),
        _ if failed.trial.observed.is_wrong() => (WrongOutput, "gives wrong results"),
        _ => (GpuError, "reports an error"),
    };
    SeenSymptom::new(kind, format!("The test of {} {what}", failed.route()), None)
}

/// For a symptom with no known cause: its line, what it may be, and how to find out.
pub(super) fn notes(symptom: &SeenSymptom) -> impl Iterator<Item = Note> {
    let causes = symptom.possible_causes.join(", ");
    let hint = match symptom.decide_with {
        Some(command) if command.ends_with("COMMAND") => ", with your own command for COMMAND",
        _ => "",
    };
    let notes = [
        symptom.quote().map(|line| format!("It shows at {line}")),
        (!causes.is_empty()).then(|| format!("Possible causes: {causes}.")),
        symptom.decide_with.map(|how| format!("Next step: Run this on the machine{hint}: {how}")),
    ];
    notes.into_iter().flatten().map(Note::guidance)
}
