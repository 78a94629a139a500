use super::prelude::*;
use crate::tables::releases::DETECTION_ON_BY_DEFAULT;
use crate::variables::PROFILER_REGISTRATION;

pub static FAULT: Fault = Fault::new(
    "rocprofiler-agent-abort",
    Detection::Check(CheckId::RocprofilerAgents),
    "rocprofiler-sdk aborts the program, because it finds fewer devices than ROCm's runtime",
    "rocprofiler-sdk, ROCm's profiling library, counts GPUs in /sys/class/kfd, which WSL does not \
     have. It therefore finds fewer devices than ROCm's runtime does, and aborts the program. The \
     counts differ on every WSL machine, but this aborts only a program that loads the profiler, \
     as PyTorch does from 2.12. The model of the GPU makes no difference, and renaming the library \
     does not help.",
)
.upstream("ROCm/librocdxg/issues/55")
.signatures(
    SymptomKind::Crash,
    &[
        Signature::only_if(" rocprofiler agents and ", |line| line.has("HSA agents")),
        Signature::new("node ids not found by rocprofiler"),
        Signature::only_if("rocprofiler_set_api_table", is_a_stack_frame),
        Signature::only_if("rocprofiler_register_library_api_table", is_a_stack_frame),
    ],
)
.reads(&[Input::Variable(PROFILER_REGISTRATION)])
.rules(&[
    Rule::EachTarget(risks),
    Rule::Try(Order::First, changes_to_try),
    Rule::CuredBy(cured_by),
    Rule::Explains(Basis::Output, |failed| {
        FAULT.is_shown(&failed.stack).then(|| observed(failed, FAULT.title.into()))
    }),
])
.fixes(fixes);

fn may_be_on(target: &Target) -> bool {
    target.facts.variable(PROFILER_REGISTRATION) != Fact::Known("0")
}

/// The findings for when no test ran into the abort.
fn risks(target: &Target) -> Vec<Diagnosis> {
    let is_recorded = !target.facts.variable(PROFILER_REGISTRATION).is_unknown();
    if FAULT.stops(target) || !may_be_on(target) || !is_recorded {
        return Vec::new();
    }
    let counts = target.agent_counts();
    let may_differ = counts.as_ref().is_none_or(|counts| counts.profiler != counts.rocr);
    let difference = counts.filter(|_| may_differ).map(|counts| {
        let summary = "ROCm's profiler does not see the GPU, as is usual on WSL. That matters only \
                       to a program that loads it";
        Diagnosis::info(summary).because(counts.to_string())
    });
    let is_untried = target.consumer.loads_profiler && !target.torch_was_run();
    let affected = target
        .runtime()
        .filter(|runtime| runtime.rocm.is_some_and(|rocm| rocm < DETECTION_ON_BY_DEFAULT));
    let prediction = affected.filter(|_| is_untried && may_differ).map(|runtime| {
        let (who, rocm) = (target.consumer.kind, runtime.label());
        Diagnosis::warn(format!(
            "{who} loads rocprofiler-sdk, which aborts at the first GPU call on {rocm}"
        ))
        .inferred()
    });
    difference.into_iter().chain(prediction).collect()
}

/// A stack trace can push the message out of what is kept, so any crash of torch is worth a try.
fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let torch_crashed = failed.route() == Route::Torch && failed.trial.process.crashed();
    let is_suspected =
        FAULT.is_shown(&failed.stack) || (torch_crashed && failed.target.facts.uses_dxg());
    Vec::from_iter((is_suspected && may_be_on(failed.target)).then(turn_off))
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    (*change == turn_off()).then(|| {
        observed(failed, format!("rocprofiler-sdk aborts {} at its first GPU call", failed.route()))
    })
}

fn observed(failed: &FailedTrial, summary: String) -> Diagnosis {
    let diagnosis = Diagnosis::fail(summary)
        .closing_with(failed.target.agent_counts().map(|counts| counts.to_string()));
    // That check runs only on WSL, and is skipped if ROCm's runtime does not start.
    let has_own_row = failed.target.facts.uses_dxg() && !failed.is_at_startup();
    if has_own_row { diagnosis.under(CheckId::RocprofilerAgents) } else { diagnosis }
}

fn turn_off() -> EnvChange {
    EnvChange::set(PROFILER_REGISTRATION, "0")
}

fn fixes(_: &Stack) -> Vec<Fix> {
    vec![
        Fix::new("disable-profiler", "Turn GPU profiling off")
            .changing(turn_off())
            .by_user("ROCm/librocdxg/issues/55"),
    ]
}

fn is_a_stack_frame(line: &str) -> bool {
    line.has("0x") || line.contains('#') || line.contains('@')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_abort_is_reproduced_and_cured() {
        let finding = Machine::recorded("pytorch-abort").assert_has(&FAULT);
        assert!(finding.severity == Severity::Fail && finding.fixes[0].tested);
    }

    #[test]
    fn without_a_trial_it_is_predicted_unless_profiling_is_off() {
        let passive = Machine::recorded("pytorch-abort").passive();
        assert_eq!(passive.assert_has(&FAULT).severity, Severity::Warn);
        passive.set(PROFILER_REGISTRATION, "0").assert_lacks(&FAULT);
    }

    #[test]
    fn a_profiler_that_nothing_loads_is_information() {
        assert_eq!(
            Machine::recorded("profiler-unused").assert_has(&FAULT).severity,
            Severity::Info
        );
    }
}
