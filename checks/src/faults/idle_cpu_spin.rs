use super::prelude::*;
use crate::evidence::activity::State;
use crate::facts::GpuProcess;

static CPU_LOAD: Clue = Clue::new("clue:cpu-load", &[Signature::new("%CPU|% CPU|CPU usage|idle")]);

pub static FAULT: Fault = Fault::new(
    "idle-cpu-spin",
    Detection::Check(CheckId::GpuProcesses),
    "An idle GPU program keeps two CPU cores busy",
    "librocdxg, the library that connects ROCm to the Windows driver, gets no interrupts from the \
     GPU. ROCm's runtime therefore polls, which means that it checks the GPU constantly without \
     sleeping. Setting HSA_ENABLE_INTERRUPT makes no difference. Unless you name the process with \
     --pid, the doctor cannot tell this apart from a program that really is busy on two threads.",
)
.upstream("ROCm/librocdxg/issues/60")
.notices(Severity::Warn, &[Signature::new("AsyncEventsLoop")])
.reads(&[Input::Variable("HSA_ENABLE_INTERRUPT")])
.condition(holds)
.rules(&[Rule::Machine(detect)])
.clues(&[&CPU_LOAD])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    // A process that is stuck, or has two runtimes, has a finding of its own.
    let spins = |process: &&GpuProcess| {
        process.busy_threads >= 2 && !process.is_stuck() && process.runtime_copies <= 1
    };
    // Where a process was sampled, it is known whether it is idle.
    let state_of = |process: &GpuProcess| {
        let activity = run.facts.program.as_ref()?.activity.as_ref()?;
        activity.threads.iter().any(|thread| thread.pid == process.pid).then(|| activity.state())
    };
    let describe = |process: &GpuProcess| {
        let (who, cores) = (process.label(), process.busy_threads);
        match state_of(process) {
            None | Some(State::Unseen) => Some(Diagnosis::info(format!(
                "{who} keeps {cores} CPU cores busy. If it is idle, the cause is ROCm's runtime \
                 polling the GPU"
            )).inferred()),
            Some(State::Idle) => Some(Diagnosis::info(format!(
                "{who} is idle, but ROCm's runtime keeps {cores} CPU cores busy polling the GPU"
            ))),
            Some(_) => None,
        }
    };
    run.facts
        .gpu_processes
        .items()
        .iter()
        .filter(|_| run.facts.uses_dxg())
        .filter(spins)
        .filter_map(describe)
        .collect()
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    // On a machine, the process that spins need not use the ROCm that was examined.
    if stack.install.is_none() && stack.rocm >= Some(Version::new([10, 1])) {
        return Vec::new();
    }
    let fix = Fix::new(
        "upgrade-rocm",
        "Upgrade to a ROCm that fixes this, which ROCm 10.1 is reported to do",
    );
    vec![fix.by_maintainer("ROCm/rocm-systems/pull/7898")]
}

/// Every ROCm process has this thread, so every backtrace of all threads shows it.
fn holds(stack: &Stack) -> Holds {
    let is_a_frame = stack.output.says(FAULT.id, " in rocr::");
    Holds::no_if(stack.predates_bridge() || (is_a_frame && !CPU_LOAD.is_in(&stack.output)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, stuck_process};

    #[test]
    fn it_takes_two_busy_threads() {
        let busy = |busy_threads| {
            Machine::healthy().process(GpuProcess {
                blocked_in: None,
                busy_threads,
                ..stuck_process("python")
            })
        };
        assert!(busy(2).assert_has(&FAULT).inferred);
        busy(1).assert_lacks(&FAULT);
    }
}
