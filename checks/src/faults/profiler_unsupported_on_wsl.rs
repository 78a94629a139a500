use super::prelude::*;
use super::{harmless_message, rocprofiler_agent_abort};
use crate::symptoms::failures::CRASH;
use crate::text::words::Words;

static PROFILER: Clue =
    Clue::new("clue:profiler", &[Signature::only_if("rocprof", names_the_tool)]);

pub static FAULT: Fault = Fault::new(
    "profiler-unsupported-on-wsl",
    Detection::LogsOnly("It appears only when the profiler is run."),
    "ROCm's profiler cannot trace the GPU on WSL",
    "rocprofv3 finds GPUs in /sys/class/kfd, which only the driver of native Linux makes. Users of \
     ROCm 7.2 report that it aborts on WSL, or writes no trace. The program itself is not at fault.",
)
.signatures(SymptomKind::WrongOutput, &[Signature::only_if("rocprof", leaves_nothing)])
.clues(&[&PROFILER])
.condition(holds)
.by_facts_alone(Severity::Fail)
.fit(|diagnosis, _, _| diagnosis.hiding(&[&harmless_message::FAULT, &rocprofiler_agent_abort::FAULT]))
.fixes(|_| {
    let events = "Time the GPU's work in the program, with HIP's events or torch.cuda.Event";
    vec![Fix::new("time-with-events", events).by_unlinked_user(), Fix::new("profile-on-linux", "For a trace, run the profiler on native Linux")]
});

fn names_the_tool(line: &str) -> bool {
    Words::of(line).has("rocprof|rocprofv2|rocprofv3") && !line.has("ii |Setting up|Unpacking|.so")
}

fn leaves_nothing(line: &str) -> bool {
    let nothing = "empty|no output|no data|no kernel*|no trace file*|writes no|produces no|get no";
    names_the_tool(line) && Words::of(line).has(nothing)
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let misses_the_gpu =
        log.shows("harmless:kfd-topology") || log.shows(rocprofiler_agent_abort::FAULT.id);
    match PROFILER.first_in(log) {
        Some(sighting) if misses_the_gpu => {
            Holds::Yes(format!("Line {} runs the profiler, which then finds no GPU", sighting.line))
        }
        Some(_) => PROFILER.suggests(stack, "runs the profiler").only_if(CRASH.is_in(log)),
        None => Holds::No,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn it_is_told_from_its_near_miss() {
        let line =
            "WSL2, ROCm 7.2.1\nsysfs nodes path '/sys/class/kfd/kfd/topology/nodes' does not exist";
        let machine = Machine::log(&format!("$ rocprofv3 --hip-trace -- ./app\n{line}"));
        machine.assert_has(&FAULT);
        machine.assert_lacks(&harmless_message::FAULT);
        Machine::log(line).assert_lacks(&FAULT);
    }
}
