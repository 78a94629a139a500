use super::prelude::*;
use super::vm_out_of_memory;
use crate::advice::common::repeat_the_test;
use crate::facts::End;
use crate::model::Watched;
use crate::model::doubt::Doubt;

pub static FAULT: Fault = Fault::new(
    "program-failed",
    Detection::Check(CheckId::Program),
    "The program failed, and nothing points at ROCm",
    "The program failed, and the checks that the doctor ran found no fault that explains it. The \
     report shows whether the GPU tests were among them. If they were, they used the program's \
     libraries and environment variables. Start with the last lines of the program's output. The \
     doctor's tests are small, so an error that appears only with a large model or in a long run \
     can still come from ROCm.",
)
.rules(&[Rule::Program(detect)])
.fixes(|_| {
    vec![Fix::new(
        "read-the-programs-error",
        "Look up the program's own error message, which is shown above",
    )]
});

fn detect(watched: &Watched) -> Option<Diagnosis> {
    let Watched { run, program, execution, .. } = *watched;
    let end = execution.failure().filter(|_| watched.cause.is_none())?;
    let fate = format!("{} {}", program.name(), execution.fate());
    let settle = |advice: String| Fix::new("diagnose-where-it-runs", advice.trim_end_matches('.'));
    let diagnosis = if let Some(setuid) = &execution.unprivileged {
        let fix = Fix::new(
            "diagnose-by-pid",
            "Start the program yourself, and give its process id to rocdxg-doctor run --pid",
        );
        let summary = format!("{fate}, perhaps only because the doctor was watching it");
        Diagnosis::warn(summary)
            .inferred()
            .because(format!("Linux gives {setuid} no privileges while it is being watched"))
            .fixed_by([fix])
            .leaving_no_verdict()
    } else if let Some(
        doubt @ (Doubt::HandedTo(_)
        | Doubt::NotWhereItRuns
        | Doubt::OtherLibrary(_)
        | Doubt::OwnFile(_)
        | Doubt::StartScript(_)),
    ) = run.doubt(program)
    {
        Diagnosis::fail(format!("{fate}, and the doctor could not test the ROCm that it uses"))
            .because(doubt.summary(program))
            .fixed_by(
                doubt.advice(program).map(settle).into_iter().chain((FAULT.fixes)(&run.stack)),
            )
    } else if !run.compute_verified() {
        Diagnosis::fail(format!(
            "{fate}. ROCm was not tested, but nothing points to it as the cause"
        ))
    } else if *end == End::NotStarted {
        let fix = Fix::new(
            "read-the-engines-error",
            "Look up the error message of Docker or Podman, which is shown above",
        );
        Diagnosis::fail(format!(
            "ROCm works in this image, but the container {} did not start",
            program.title()
        ))
        .fixed_by([fix])
    } else if execution.got_sigkill() {
        Diagnosis::fail(format!("ROCm works here, but {fate}"))
            .because(
                "Linux sends SIGKILL when memory runs out, but it recorded no out-of-memory kill",
            )
            .or_else(&vm_out_of_memory::FAULT)
            .fixed_by([Fix::new(
                "find-the-killer",
                "Look for a time limit or a watchdog that killed the program",
            )])
    } else if watched.has_rocm_message || (end.is_a_crash() && program.has_loaded_rocm()) {
        // Our tests are small, and pass on machines where real work does not.
        let longer = repeat_the_test("See whether a longer test fails too");
        Diagnosis::fail(format!("{fate}, though ROCm passes the doctor's tests in its environment"))
            .because("The cause may be in the program, or in a part of ROCm that was not tested")
            .fixed_by((FAULT.fixes)(&run.stack).into_iter().chain([longer]))
    } else {
        Diagnosis::fail("ROCm works here; the fault is in the program").inferred().because(fate)
    };
    Some(Diagnosis { output: execution.output.clone(), ..diagnosis })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;
    use crate::testing::Machine;

    const OWN_ERROR: &str = "ModuleNotFoundError: No module named 'yaml'";

    #[test]
    fn a_failure_with_no_sign_of_rocm_is_the_programs_own() {
        let finding = Machine::healthy().watching(End::Exited(1), OWN_ERROR).assert_has(&FAULT);
        assert_eq!(finding.summary, "ROCm works here; the fault is in the program");
        assert_eq!(
            finding.evidence,
            ["main.py exited with status 1", &format!("output: {OWN_ERROR}")]
        );
    }

    #[test]
    fn a_program_that_ends_well_or_is_stopped_or_has_another_cause_is_not_this() {
        for end in [End::Exited(0), End::Stopped, End::LeftRunning] {
            assert_eq!(Machine::healthy().watching(end, "").report().verdict, Verdict::Ready);
        }
        Machine::recorded("detection-unset").watching(End::Exited(1), "").assert_lacks(&FAULT);
    }

    #[test]
    fn the_program_is_not_blamed_where_rocm_may_be_at_fault() {
        for machine in [
            Machine::healthy().watching(End::Killed("SIGSEGV".into()), ""),
            Machine::healthy().watching(End::Exited(1), "RuntimeError: No HIP GPUs are available"),
            Machine::healthy().watching(End::Exited(1), "HIP error: an illegal memory access"),
            Machine::healthy().watching(End::Exited(1), OWN_ERROR).passive(),
            Machine::healthy()
                .watching(End::Exited(1), OWN_ERROR)
                .execution(|execution| execution.handed_to = Some("/usr/bin/docker".into())),
        ] {
            assert!(!machine.assert_has(&FAULT).summary.contains("fault is in the program"));
        }
    }

    #[test]
    fn a_launcher_cannot_hide_a_crash_and_a_helper_that_is_killed_is_none() {
        let hidden = |signal: &str| {
            let machine = Machine::healthy().watching(End::Killed(signal.into()), "");
            machine.execution(|execution| execution.end_of_command = End::Exited(0))
        };
        hidden("SIGABRT").assert_has(&FAULT);
        hidden("SIGTERM").assert_lacks(&FAULT);
    }

    #[test]
    fn a_failure_that_watching_may_have_caused_gives_no_verdict() {
        let machine = Machine::healthy().watching(End::Exited(1), "sudo: effective uid is not 0");
        let machine =
            machine.execution(|execution| execution.unprivileged = Some("/usr/bin/sudo".into()));
        assert_eq!(machine.report().verdict, Verdict::Inconclusive);
    }

    #[test]
    fn a_program_that_is_left_running_before_it_has_loaded_rocm_has_no_verdict() {
        let mut machine = Machine::healthy()
            .watching(End::LeftRunning, "")
            .execution(|execution| execution.left_running = vec![7]);
        machine.facts.program.as_mut().unwrap().libraries = crate::facts::Fact::Known(Vec::new());
        assert_eq!(machine.report().verdict, Verdict::Inconclusive);
    }
}
