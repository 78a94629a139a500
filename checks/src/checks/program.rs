use super::{Area, Check, Outcome, Run, Weight};
use crate::facts::{Activity, Bytes, CheckId, End, Fact, GpuProcess, Program, Source};
use crate::logs::quote_output;
use crate::report::Status;

pub(super) static CHECK: Check = Check {
    about: "Your own program, which you name with `run -- COMMAND`, `--pid`, `--unit` or \
            `--container`. It records which process loaded ROCm, with which variables and libraries, and how it \
            ended. A program that is running is first sampled for a few seconds, to see whether it \
            waits, works or is idle. The other checks then run as that program does: with its variables, its \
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
            let summary =
                format!("{} {rocm}, and {}{}", program.name(), execution.fate(), peak(program));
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
    let output = program.execution.iter().flat_map(|execution| quote_output(&execution.output));
    let outcome = match (has_failed, run.doubt(program)) {
        (true, _) => Outcome::new(Status::Fail, summary),
        (_, Some(_)) => Outcome::unknown(summary),
        _ => Outcome::pass(summary),
    };
    let sandbox =
        program.sandbox.iter().map(|setting| format!("{}={}", setting.name, setting.value));
    let outcome = outcome
        .showing([format!("its executable is {}", program.executable)])
        .showing(program.libraries.items().iter().map(|file| format!("loaded {file}")))
        .showing(set.map(|assignment| {
            format!("{} gets its value from {}", assignment.variable, assignment.place())
        }))
        .showing(sandbox.map(|setting| format!("its service has {setting}")))
        .showing(program.activity.iter().flat_map(figures))
        .showing(output);
    vec![outcome]
}

/// The rest of a sentence about a command.
fn peak(program: &Program) -> String {
    let Some(peak) = program.peak_memory.as_ref().filter(|_| program.has_loaded_rocm()) else {
        return String::new();
    };
    let gpu = peak
        .gpu
        .known()
        // A command that is brief may have ended between two readings.
        .filter(|memory| memory.vram.in_mib() > 0)
        .map(|memory| format!("at least {} of VRAM", Bytes::mib(memory.vram.in_mib())));
    let parts =
        Vec::from_iter(gpu.into_iter().chain(peak.ram.known().map(|ram| format!("{ram} of RAM"))));
    if parts.is_empty() { String::new() } else { format!("; its peak was {}", parts.join(" and ")) }
}

fn figures(activity: &Activity) -> Vec<String> {
    let size =
        |size: &Fact<Bytes>| size.known().map_or("an unknown amount".into(), Bytes::to_string);
    let totals = format!(
        "in {} ms it used {} ms of CPU time, had {} page faults that needed a disk, read {}, and \
         wrote or printed {}",
        activity.millis,
        activity.cpu_millis,
        activity.major_faults,
        size(&activity.read),
        size(&activity.written)
    );
    let threads = activity.threads.iter().filter_map(|thread| {
        let place = thread.places.iter().max_by_key(|place| place.samples)?;
        let call = place.native()?;
        let line = place.line().map_or(String::new(), |line| format!(", at {line}"));
        let (id, name, cpu) = (thread.id, &thread.name, thread.cpu_millis);
        Some(format!("thread {id} ({name}) used {cpu} ms, and was mostly inside {call}{line}"))
    });
    [totals].into_iter().chain(threads).collect()
}

fn as_it_is_now(program: &Program, run: &Run) -> (bool, String) {
    let who = match &program.source {
        Source::Unit(unit) => unit.name.clone(),
        Source::Container(name) => format!("{} in the container {name}", program.name()),
        _ => format!("{} (pid {})", program.name(), program.pid().unwrap_or_default()),
    };
    let process =
        run.facts.gpu_processes.items().iter().find(|process| Some(process.pid) == program.pid());
    let is_stuck = process.is_some_and(GpuProcess::is_stuck);
    let state = match (process.and_then(|process| process.blocked_in.as_ref()), &program.libraries)
    {
        (Some(place), _) if is_stuck => format!("is stuck in {place}"),
        (Some(place), _) => format!("is waiting in {place}"),
        _ if program.activity.as_ref().is_some_and(|activity| activity.has_ended) => {
            "has just ended".into()
        }
        (None, Fact::Absent) => "is not running".into(),
        (None, Fact::Unknown(_)) => "is running, but could not be inspected".into(),
        _ if program.has_loaded_rocm() => "is running with ROCm loaded".into(),
        _ => "is running, and has not loaded ROCm".into(),
    };
    (is_stuck, format!("{who} {state}"))
}
