use super::prelude::*;
use crate::evidence::activity::{LONG_MILLIS, State, is_moving, seconds};
use crate::facts::{EngineTime, GpuActivity, Source};
use crate::model::Sampled;

pub static FAULT: Fault = Fault::new(
    "program-waits-for-gpu",
    Detection::Check(CheckId::Program),
    "The program waits for GPU work that does not finish",
    "For as long as the doctor watched, one of the program's threads stayed in one and the same \
     call to ROCm. ROCm keeps a CPU core busy while it waits, so a busy core does not mean \
     progress. The work may be stuck, or it may just be long: one large operation, or many that \
     the program queued before it began to wait. So this is a warning, unless Windows has reset \
     the GPU, or its count of the GPU's working time was seen to move and then stopped. The line \
     that waits is often not the one that started the work.",
)
.rules(&[Rule::Activity(detect)])
.fixes(|_| {
    vec![stop_and_test("If it is stuck, stop it, and let the doctor start it and test the GPU")]
});

/// What Windows says of the GPU that the program waits for.
#[derive(Clone, Copy, PartialEq)]
enum Gpu {
    WasReset,
    /// It did work for this program, or for any, and then stopped.
    HasStopped,
    /// It did work for this program before the doctor looked, and has been reset at some time.
    IdleAfterAReset,
    Idle,
    BusyWithIt,
    Busy,
    Unknown,
}

impl Gpu {
    fn of(gpu: &GpuActivity) -> Self {
        let is_still = |time: &&EngineTime| time.still_millis >= LONG_MILLIS * 3 / 4;
        match gpu.own_time.known().or(gpu.all_time.known()).filter(is_still) {
            _ if gpu.new_resets > 0 => Self::WasReset,
            Some(time) if time.has_moved => Self::HasStopped,
            Some(_) if gpu.own_time.known().is_some() && gpu.resets.known() > Some(&0) => {
                Self::IdleAfterAReset
            }
            Some(_) => Self::Idle,
            None if is_moving(&gpu.own_time) => Self::BusyWithIt,
            None if gpu.own_time.known().is_none() && is_moving(&gpu.all_time) => Self::Busy,
            None => Self::Unknown,
        }
    }
}

fn detect(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { program, activity, .. } = *sampled;
    let (thread, wait) = activity.longest_wait().filter(|_| sampled.state == State::Waiting)?;
    let place = thread.places.last()?;
    let gpu = activity.gpu().map_or(Gpu::Unknown, Gpu::of);
    let line = activity.line_of(thread, place).map(|line| match line.file.file_name() {
        file if file == program.name() => format!(" at its line {}", line.line),
        file => format!(" at line {} of {file}", line.line),
    });
    let verb = if program.was_stopped() { "was" } else { "is" };
    let waits =
        format!("{} {verb} waiting for the GPU{}", program.name(), line.unwrap_or_default());
    let resets = activity
        .gpu()
        .and_then(|activity| activity.resets.known())
        .filter(|count| **count > 0 && gpu != Gpu::WasReset);
    let diagnosis =
        describe(gpu, &waits)
            .because(format!(
                "The doctor watched for {}. For {} of that, the program stayed in one call to ROCm",
                activity.duration(),
                seconds(wait.millis)
            ))
            .because_all(activity.whereabouts(thread, place))
            .because_all(resets.map(|_| {
                "Windows has reset the GPU since it started, and does not say when".into()
            }))
            .fixed_by(fixes(sampled, gpu, thread.pid));
    Some(sampled.cause.into_iter().fold(diagnosis, Diagnosis::following_from))
}

fn describe(gpu: Gpu, waits: &str) -> Diagnosis {
    let (severity, rest) = match gpu {
        Gpu::WasReset => (Severity::Fail, ", and Windows has reset the GPU"),
        Gpu::HasStopped => (Severity::Fail, ", and the GPU has stopped working on it"),
        Gpu::IdleAfterAReset => (Severity::Fail, ", and the GPU is idle after a reset"),
        Gpu::Idle => (Severity::Warn, ". The GPU seems idle, so the program is probably frozen"),
        Gpu::BusyWithIt => (
            Severity::Warn,
            ". The GPU is busy with its work, so this may only be a long operation",
        ),
        Gpu::Busy => (
            Severity::Warn,
            ". The GPU is busy with some program's work, so this may only be a long operation",
        ),
        Gpu::Unknown => (
            Severity::Warn,
            ". Windows does not say whether the GPU is busy, so it is either frozen or in a long operation",
        ),
    };
    Diagnosis::new(severity, format!("{waits}{rest}")).inferred_if(gpu != Gpu::WasReset)
}

fn fixes(Sampled { run, program, .. }: &Sampled, gpu: Gpu, pid: u32) -> Vec<Fix> {
    let more_time = match program.was_stopped() {
        true => {
            "Run it again with a longer --deadline. If it still waits at the same line, it is stuck"
        }
        false => {
            "Give it more time, and look again. If it still waits at the same line, it is stuck"
        }
    };
    let may_be_long = matches!(gpu, Gpu::BusyWithIt | Gpu::Busy | Gpu::Unknown);
    let stop = match &program.source {
        Source::Command => None,
        Source::Process(_) => Some(
            stop_and_test(&format!(
                "If it is stuck, end it with \"kill {pid}\", since Ctrl-C may not work. Then let the \
                 doctor start it and test the GPU as it uses it. In this command, replace COMMAND with \
                 the way you start it, and SECONDS with the time until it freezes, plus 10"
            ))
            .run("rocdxg-doctor run --deadline SECONDS -- COMMAND"),
        ),
        Source::Unit(_) | Source::Container(_) => Some(stop_and_test(
            "If it is stuck, restart it. Then run this same command before it gets any work, so that \
             the doctor can test the GPU",
        )),
    };
    let find = match run
        .facts
        .environment
        .get("AMD_SERIALIZE_KERNEL")
        .is_some_and(|value| value == "3")
    {
        true => {
            "AMD_SERIALIZE_KERNEL=3 is set, so this line is the one that starts the operation. Try it with smaller data. If it still hangs, send this report to the program's authors"
        }
        false => {
            "To find the operation that never ends, start the program once with AMD_SERIALIZE_KERNEL=3 in its environment. It then waits at the line that starts that operation"
        }
    };
    let more_time = may_be_long.then(|| Fix::new("give-it-more-time", more_time));
    [more_time, stop, Some(Fix::new("find-the-operation", find))].into_iter().flatten().collect()
}

fn stop_and_test(summary: &str) -> Fix {
    Fix::new("stop-it-and-test", summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;
    use crate::testing::Machine;
    use crate::testing::activity::*;

    fn frozen(change: impl FnOnce(&mut GpuActivity)) -> Machine {
        let mut activity = waiting_for(4200);
        change(&mut activity.gpus[0]);
        Machine::sampled(activity)
    }

    #[test]
    fn one_unbroken_wait_is_an_inferred_warning_with_its_line_and_the_time_watched() {
        let machine = frozen(|_| {});
        let finding = machine.assert_has(&FAULT);
        assert!(finding.inferred && finding.summary.contains("at its line 12"), "{finding:?}");
        assert!(finding.evidence.concat().contains("watched for 4 s"));
        assert_eq!(machine.report().verdict, Verdict::Degraded);
        assert!(machine.report().facts.trials.is_empty());
    }

    #[test]
    fn it_fails_only_after_a_reset_or_where_a_counter_that_moved_stands_still() {
        let time = |has_moved, still_millis| Fact::Known(EngineTime { has_moved, still_millis });
        let unknown = || Fact::unknown("refused");
        for (time, all, resets, new_resets, severity, words) in [
            (time(false, 4000), time(true, 0), 0, 0, Severity::Warn, "seems idle"),
            (time(true, 0), time(true, 0), 3, 0, Severity::Warn, "busy with its work"),
            (unknown(), time(true, 0), 0, 0, Severity::Warn, "some program's work"),
            (unknown(), unknown(), 3, 0, Severity::Warn, "either frozen"),
            (time(true, 2000), time(true, 0), 0, 0, Severity::Warn, "either frozen"),
            (time(true, 3500), time(true, 0), 0, 0, Severity::Fail, "has stopped"),
            (unknown(), time(true, 3500), 0, 0, Severity::Fail, "has stopped"),
            (time(false, 4000), unknown(), 1, 0, Severity::Fail, "after a reset"),
            (unknown(), time(false, 4000), 1, 0, Severity::Warn, "seems idle"),
            (unknown(), unknown(), 1, 1, Severity::Fail, "has reset"),
        ] {
            let machine = frozen(|gpu| {
                (gpu.own_time, gpu.all_time) = (time, all);
                (gpu.resets, gpu.new_resets) = (Fact::Known(resets), new_resets);
            });
            let finding = machine.assert_has(&FAULT);
            assert!(
                finding.severity == severity && finding.summary.contains(words),
                "{words}: {finding:?}"
            );
        }
    }

    #[test]
    fn a_wait_that_was_not_watched_for_long_enough_is_neither_this_nor_good_news() {
        let machine = Machine::sampled(waiting_for(2500));
        machine.assert_lacks(&FAULT);
        assert_eq!(machine.report().verdict, Verdict::Inconclusive);
    }

    #[test]
    fn the_variable_that_it_advises_does_not_then_take_its_place() {
        let report = frozen(|_| {}).set("AMD_SERIALIZE_KERNEL", "3").report();
        assert_eq!(report.headline, Some(FAULT.id));
        assert!(report.findings[0].fixes.last().unwrap().summary.contains("is set, so"));
    }

    #[test]
    fn a_stream_of_short_waits_is_ready() {
        let report = Machine::sampled(waiting_for(100)).report();
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Ready, 0));
        assert!(report.notes[0].contains("seemed to be working"));
    }
}
