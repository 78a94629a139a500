use super::prelude::*;
use crate::evidence::activity::{LONG_MILLIS, State, Task};
use crate::facts::{Bytes, End};
use crate::model::evidence::has_opened_the_gpu;
use crate::model::{Sampled, Watched};
use crate::symptoms::no_gpu::{HIP_HAS_NO_GPU, TORCH_HAS_NO_GPU};

/// A program that holds more has put a model on the GPU.
const LITTLE: Bytes = Bytes::mib(256);

static USES_THE_CPU: Clue = Clue::new(
    "clue:uses-the-cpu",
    &[Signature::new("Device: cpu|id=cpu library=cpu|falling back to CPU")],
);

pub static FAULT: Fault = Fault::new(
    "cpu-fallback",
    Detection::Check(CheckId::Program),
    "The program ran on the CPU",
    "Many programs continue on the CPU when they find no GPU, so they work, but slowly. If the \
     doctor found another fault, that fault is the cause. If it found none, the program chose the \
     CPU by itself.",
)
.rules(&[Rule::Program(detect), Rule::Activity(while_it_runs)])
.clues(&[&USES_THE_CPU])
.fixes(|_| {
    let summary = "Look for an option such as --cpu, or a device setting, in the program's \
                   launcher and its configuration";
    vec![Fix::new("choose-the-gpu-in-the-program", summary)]
});

fn detect(watched: &Watched) -> Option<Diagnosis> {
    let Watched { program, execution, .. } = watched;
    let has_work = program.has_loaded_a_framework();
    let keys = [USES_THE_CPU.key, TORCH_HAS_NO_GPU.key, HIP_HAS_NO_GPU.key];
    let said: Vec<_> = keys.iter().flat_map(|key| execution.messages.quotes(key)).collect();
    let never_opened = execution.opened_gpu == Fact::Known(false);

    let diagnosis = Diagnosis::warn(format!("{} ran on the CPU, not on the GPU", program.name()));
    let diagnosis = match () {
        () if execution.failure().is_some() => return None,
        () if !said.is_empty() => diagnosis.inferred_if(!never_opened).because_all(said),
        // A server may open the GPU only for its first job.
        () if has_work && never_opened && execution.end == End::Exited(0) => {
            diagnosis.because("It ended normally, and never opened the GPU")
        }
        () if has_work && watched.has_no_gpu => {
            diagnosis.inferred().because("It did not fail, even though ROCm gives it no GPU to use")
        }
        () => return None,
    };
    Some(watched.cause.into_iter().fold(diagnosis, Diagnosis::following_from))
}

fn while_it_runs(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { run, program, activity, .. } = *sampled;
    let has_the_gpu = has_opened_the_gpu(program, run.facts);
    // Some servers poll for requests in Python, with their model on the GPU.
    let has_nothing_there = activity.memory().map_or(!has_the_gpu, |memory| memory.vram < LITTLE);
    let tasks: &[Task] =
        if has_nothing_there { &[Task::CpuMath, Task::Computing] } else { &[Task::CpuMath] };
    let is_steady = activity.millis >= LONG_MILLIS && activity.share_of(tasks) >= 0.7;
    if sampled.state != State::OnTheCpu || !is_steady || !program.has_loaded_a_framework() {
        return None;
    }
    let diagnosis = Diagnosis::warn(format!("{} is computing on the CPU, not on the GPU", program.name()))
        .inferred()
        .because(format!("For the {} that the doctor watched, it kept the CPU busy and gave the GPU no work", activity.duration()))
        .because_all(activity.whereabouts_of(tasks))
        .because("A program that is only loading a model or preparing data looks the same, so look again in a minute");
    Some(sampled.cause.into_iter().fold(diagnosis, Diagnosis::following_from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_program_that_never_opens_the_gpu_used_the_cpu_unless_it_was_still_idle() {
        let unopened = |end| {
            let machine = Machine::healthy().watching(end, "");
            machine.execution(|execution| execution.opened_gpu = Fact::Known(false))
        };
        assert!(!unopened(End::Exited(0)).assert_has(&FAULT).inferred);
        unopened(End::Stopped).assert_lacks(&FAULT);
        unopened(End::Exited(1)).assert_lacks(&FAULT);
        Machine::healthy().watching(End::Exited(0), "Device: cuda:0").assert_lacks(&FAULT);
    }

    #[test]
    fn samples_show_it_unless_the_program_is_starting_polling_or_was_watched_too_briefly() {
        use crate::testing::activity::*;
        let holding = |mib, place| Machine::sampled(with_vram(always(place), mib));
        let (in_torch, in_python) =
            (|| running(&["libtorch_cpu.so", "python3"]), || running(&["python3"]));
        assert!(holding(9000, in_torch()).assert_has(&FAULT).inferred);
        holding(4, in_python()).assert_has(&FAULT);
        holding(9000, in_python()).assert_lacks(&FAULT);
        holding(4, at(in_python(), "<frozen importlib._bootstrap>")).assert_lacks(&FAULT);
        holding(4, running(&["libtorch_cpu.so", "libtorch_hip.so", "python3"]))
            .assert_lacks(&FAULT);
        Machine::sampled(crate::facts::Activity { millis: 2000, ..always(in_torch()) })
            .assert_lacks(&FAULT);
    }

    #[test]
    fn allowing_its_cause_allows_it_too() {
        let machine = Machine::recorded("gpu-hidden").watching(End::Exited(0), "");
        let machine = machine.request(|request| request.allow = vec!["gpu-hidden".into()]);
        assert!(machine.assert_has(&FAULT).allowed);
    }

    #[test]
    fn its_own_words_show_it() {
        let finding = Machine::healthy().watching(End::Stopped, "Device: cpu").assert_has(&FAULT);
        assert_eq!(finding.evidence, ["line 1: Device: cpu"]);
    }

    #[test]
    fn where_rocm_lists_no_gpu_that_fault_comes_first_and_has_the_fix() {
        let findings =
            Machine::recorded("gpu-hidden").watching(End::Exited(0), "").report().findings;
        assert_eq!([findings[0].id, findings[1].id], ["gpu-hidden", FAULT.id]);
        assert!(findings[1].inferred && findings[1].fixes.is_empty());
        assert_eq!(findings[1].caused_by, Some("gpu-hidden"));
    }
}
