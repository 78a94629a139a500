use super::prelude::*;
use crate::advice::common::unset;
use crate::evidence::activity::State;
use crate::facts::{End, Program};
use crate::symptoms::values::assigned_to;

/// Each variable, and the least value that slows a program down.
const SLOW_FROM: [(&str, u32); 5] = [
    ("HIP_LAUNCH_BLOCKING", 1),
    ("CUDA_LAUNCH_BLOCKING", 1),
    ("AMD_SERIALIZE_KERNEL", 1),
    ("AMD_SERIALIZE_COPY", 1),
    ("AMD_LOG_LEVEL", 3),
];

pub static FAULT: Fault = Fault::new(
    "debug-variable-set",
    Detection::Check(CheckId::Frameworks),
    "A debugging variable is set, which slows every GPU program",
    "Environment variables such as HIP_LAUNCH_BLOCKING, AMD_SERIALIZE_KERNEL and AMD_LOG_LEVEL \
     make ROCm wait after each GPU operation or copy, or log every call. PyTorch's error messages \
     suggest setting some of them, so they are often left set afterwards.",
)
// Only an export lasts. PyTorch's advice and a single command do not.
.notices(Severity::Info, &[Signature::only_if("export ", |line| exported(line).is_some())])
.reads(&[Input::Variables(&[
    SLOW_FROM[0].0,
    SLOW_FROM[1].0,
    SLOW_FROM[2].0,
    SLOW_FROM[3].0,
    SLOW_FROM[4].0,
])])
.rules(&[Rule::Machine(detect)])
.fit(name_it)
.fixes(|_| {
    vec![Fix::new("unset-debug-variable", "Remove the variable once you have finished debugging")]
});

fn slow_ones<'a>(value_of: impl Fn(&str) -> Option<&'a str>) -> impl Iterator<Item = &'static str> {
    let is_slow = move |(name, least): &(&str, u32)| {
        value_of(name).and_then(|value| value.parse().ok()) >= Some(*least)
    };
    SLOW_FROM.into_iter().filter(is_slow).map(|(name, _)| name)
}

fn exported(line: &str) -> Option<&'static str> {
    slow_ones(|name| assigned_to(name, line)).next()
}

fn detect(run: &Run) -> Vec<Diagnosis> {
    let program = run.facts.program.as_ref();
    // Only HIP reads these, and a program that has not ended may yet load it.
    let has_ended = |program: &Program| {
        program.execution.as_ref().is_some_and(|execution| execution.end != End::Running)
    };
    let is_affected =
        program.is_none_or(|program| program.has_loaded("libamdhip64") || !has_ended(program));
    // It is the way to find the operation that never ends.
    let is_in_use = program
        .and_then(|program| program.activity.as_ref())
        .is_some_and(|activity| activity.state() == State::Waiting);
    let is_named = program.is_some() || run.targets.iter().any(|target| target.consumer.named);
    let describe = |name| {
        let whom = program.map_or("your program", |program| program.title());
        let diagnosis = match is_named && is_affected && !is_in_use {
            true => Diagnosis::warn(format!("{name} is set for debugging, and slows {whom} down"))
                .because("With it, ROCm waits for each GPU operation to end, or logs each call"),
            false => {
                Diagnosis::info(format!("{name} is set for debugging, and slows every GPU program"))
            }
        };
        diagnosis.fixed_by([unset(name)])
    };
    slow_ones(|name| run.facts.variable(name).into_known()).map(describe).collect()
}

fn name_it(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    diagnosis.fixed_by(log.showing(FAULT.id).find_map(|line| exported(&line.text)).map(unset))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn only_a_value_that_slows_and_that_lasts_counts() {
        let finding = Machine::healthy().set("AMD_SERIALIZE_KERNEL", "3").assert_has(&FAULT);
        assert_eq!(commands(&finding), ["unset AMD_SERIALIZE_KERNEL"]);
        Machine::healthy()
            .set("AMD_LOG_LEVEL", "2")
            .set("HIP_LAUNCH_BLOCKING", "0")
            .assert_lacks(&FAULT);
        Machine::log("export HIP_LAUNCH_BLOCKING=1").assert_has(&FAULT);
        Machine::log("For debugging consider passing AMD_SERIALIZE_KERNEL=3").assert_lacks(&FAULT);
    }

    #[test]
    fn for_a_named_program_it_is_a_warning_and_fix_removes_it() {
        let machine = Machine::healthy().set("HIP_LAUNCH_BLOCKING", "1");
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Info);
        let machine = machine.watching(End::Exited(0), "");
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Warn);
        let repairs = crate::autofix::repairs(&machine.facts, &[]);
        assert_eq!(repairs[0].variable_changes(), [EnvChange::unset("HIP_LAUNCH_BLOCKING")].into());
    }
}
