use super::{Area, Check, Outcome, Run, Weight};
use crate::facts::{CheckId, End, Fact, GpuProcess, Program, Source};
use crate::logs::quote_output;
use crate::report::Status;

pub(super) static CHECK: Check = Check {
    about: "Your own program, which you name with `run -- COMMAND`, `--pid`, `--unit` or \
            `--container`. It records which process loaded ROCm, with which variables and libraries, and how it \
            ended. The other checks then run as that program does: with its variables, its \
            libraries, its account and its sandbox.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Advisory,
    has_a_reading: false,
    areas: &[Area::Python],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let Some(program) = &run.facts.program else {
        return vec![Outcome::skip("no program was named")];
    };
    let (has_failed, summary) = match &program.execution {
        Some(execution) if program.source == Source::Command => {
            let rocm = if program.has_loaded_rocm() { "loaded ROCm" } else { "did not load ROCm" };
            let summary = format!("{} {rocm}, and {}", program.name(), execution.fate());
            (execution.failure().is_some(), summary)
        }
        Some(execution) if execution.failure().is_some() => {
            (true, format!("{} {}", program.title(), execution.fate()))
        }
        Some(execution) if run.facts.container.is_some() && execution.end != End::Running => {
            (false, format!("{} in {} {}", program.name(), program.title(), execution.fate()))
        }
        _ => as_it_is_now(program, run),
    };
    let set = program.assignments.iter();
    let output = program.execution.iter().flat_map(|own| quote_output(&own.output));
    let outcome = match (has_failed, run.doubt(program)) {
        (true, _) => Outcome::new(Status::Fail, summary),
        (_, Some(_)) => Outcome::unknown(summary),
        _ => Outcome::pass(summary),
    };
    let sandbox = program.sandbox.iter().map(|own| format!("{}={}", own.name, own.value));
    let outcome = outcome
        .showing([format!("its executable is {}", program.executable)])
        .showing(program.libraries.items().iter().map(|file| format!("loaded {file}")))
        .showing(set.map(|own| format!("{} gets its value from {}", own.variable, own.place())))
        .showing(sandbox.map(|setting| format!("its service has {setting}")))
        .showing(output);
    vec![outcome]
}

fn as_it_is_now(program: &Program, run: &Run) -> (bool, String) {
    let who = match &program.source {
        Source::Unit(unit) => unit.name.clone(),
        Source::Container(name) => format!("{} in the container {name}", program.name()),
        _ => format!("{} (pid {})", program.name(), program.pid().unwrap_or_default()),
    };
    let process = run.facts.gpu_processes.items().iter().find(|own| Some(own.pid) == program.pid());
    let is_stuck = process.is_some_and(GpuProcess::is_stuck);
    let state = match (process.and_then(|own| own.blocked_in.as_ref()), &program.libraries) {
        (Some(place), _) if is_stuck => format!("is stuck in {place}"),
        (Some(place), _) => format!("is waiting in {place}"),
        (None, Fact::Absent) => "is not running".into(),
        (None, Fact::Unknown(_)) => "is running, but could not be inspected".into(),
        _ if program.has_loaded_rocm() => "is running with ROCm loaded, and is not stuck".into(),
        _ => "is running, and has not loaded ROCm".into(),
    };
    (is_stuck, format!("{who} {state}"))
}
