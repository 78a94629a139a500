use super::miopen_broken::skip_the_search;
use super::prelude::*;
use crate::evidence::activity::{State, Task};
use crate::model::Sampled;

pub static FAULT: Fault = Fault::new(
    "program-compiles-kernels",
    Detection::Check(CheckId::Program),
    "The program is compiling GPU code",
    "MIOpen, which is ROCm's library for neural networks, and Triton build their GPU code when it \
     is first needed. MIOpen also times several versions of it, again for each new image size. \
     That can take many minutes, with no output and an idle GPU. The results are kept, so the \
     next run of the same work is faster.",
)
.rules(&[Rule::Activity(detect)])
.fixes(|_| vec![let_it_finish()]);

fn detect(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { program, activity, .. } = *sampled;
    // Any build has compilers among its processes.
    if sampled.state != State::Compiling || !program.has_loaded_a_framework() {
        return None;
    }
    let (_, place) = activity.busiest(&[Task::Compiling])?;
    let is_in = |library| place.calls.iter().any(|call| call.library.starts_with(library));
    let is_triton =
        is_in("libtriton") || place.python.iter().any(|line| line.file.0.contains("/triton/"));
    let who = match () {
        () if is_in("libMIOpen") => "MIOpen",
        () if is_triton => "Triton",
        () => "it",
    };
    let percent = (activity.share_of(&[Task::Compiling]).min(1.0) * 100.0).round();
    Some(
        Diagnosis::warn(format!(
            "{} is slow for now, because {who} is compiling GPU code",
            program.name()
        ))
        .inferred_if(who == "it")
        .because(format!(
            "It compiled for {percent}% of the {} that the doctor watched",
            activity.duration()
        ))
        .because_all(activity.whereabouts_of(&[Task::Compiling]))
        .fixed_by([let_it_finish()].into_iter().chain(is_in("libMIOpen").then(skip_the_search))),
    )
}

fn let_it_finish() -> Fix {
    Fix::new(
        "let-it-compile",
        "Let it finish. The compiled code is kept, so the next run is faster",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::autofix::repairs;
    use crate::testing::Machine;
    use crate::testing::activity::*;

    #[test]
    fn most_samples_in_a_compiler_show_it_and_name_who_compiles() {
        let in_miopen =
            running(&["libamd_comgr.so.3", "libhiprtc.so.7", "libMIOpen.so.1", "libtorch_hip.so"]);
        let in_triton = at(running(&["python3"]), "/v/site-packages/triton/compiler/compiler.py");
        for (place, who, fixes) in [(in_miopen, "MIOpen", 2), (in_triton, "Triton", 1)] {
            let machine = Machine::sampled(always(place));
            let finding = machine.assert_has(&FAULT);
            assert!(finding.summary.contains(who) && finding.fixes.len() == fixes, "{finding:?}");
            assert_eq!(machine.report().findings.len(), 1);
            assert!(repairs(&machine.facts, &[]).is_empty());
        }
    }

    #[test]
    fn compilers_that_come_and_go_add_up_and_one_brief_one_is_no_alarm() {
        let with_compilers = |count: u32| {
            let mut activity = always(asleep());
            activity.threads.extend(
                (20..20 + count).map(|pid| process(pid, "clang-22", times(8, running(&[])))),
            );
            Machine::sampled(activity)
        };
        assert!(with_compilers(4).assert_has(&FAULT).inferred);
        with_compilers(1).assert_lacks(&FAULT);
    }
}
