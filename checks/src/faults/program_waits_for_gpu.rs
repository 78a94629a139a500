use super::prelude::*;
use crate::evidence::activity::{LONG_MILLIS, State, is_moving, seconds};
use crate::facts::{EngineTime, GpuActivity};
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
.fixes(|_| vec![stop_and_test()]);

/// What Windows says of the GPU that the program waits for.
#[derive(Clone, Copy, PartialEq)]
enum Gpu {
    WasReset,
    /// It did work for this program, or for any, and then stopped.
    HasStopped,
    /// The same, before the doctor looked, and it has been reset at some time.
    IdleAfterAReset,
    Idle,
    BusyWithIt,
    Busy,
    Unknown,
}

impl Gpu {
    fn of(gpu: &GpuActivity) -> Self {
        let is_still = |own: &&EngineTime| own.still_millis >= LONG_MILLIS * 3 / 4;
        match gpu.own_time.known().or(gpu.all_time.known()).filter(is_still) {
            _ if gpu.new_resets > 0 => Self::WasReset,
            Some(time) if time.has_moved => Self::HasStopped,
            Some(_) if gpu.resets.known().is_some_and(|count| *count > 0) => Self::IdleAfterAReset,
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
    let waits = format!(
        "{} {} for the GPU{}",
        program.name(),
        if program.was_stopped() { "was waiting" } else { "is waiting" },
        activity.line_of(thread, place).map_or(String::new(), |own| format!(
            " at line {} of {}",
            own.line,
            own.file.file_name()
        ))
    );
    let diagnosis = match gpu {
        Gpu::WasReset => Diagnosis::fail(format!("{waits}, and Windows has reset the GPU")),
        Gpu::HasStopped => {
            Diagnosis::fail(format!("{waits}, and the GPU has stopped working on it")).inferred()
        }
        Gpu::IdleAfterAReset => {
            Diagnosis::fail(format!("{waits}, and the GPU is idle after a reset"))
                .inferred()
                .because("Windows has reset the GPU since it started, and does not say when")
        }
        Gpu::Idle => Diagnosis::warn(format!(
            "{waits}. The GPU seems idle, so the program is probably frozen"
        ))
        .inferred(),
        Gpu::BusyWithIt => Diagnosis::warn(format!(
            "{waits}. The GPU is busy with its work, so this may only be a long operation"
        ))
        .inferred(),
        Gpu::Busy => Diagnosis::warn(format!(
            "{waits}. The GPU is busy, so this may only be a long operation"
        ))
        .inferred()
        .because("Windows does not say whose work keeps the GPU busy"),
        Gpu::Unknown => {
            Diagnosis::warn(format!("{waits}. It is either frozen or in a long operation"))
                .inferred()
                .because("Windows does not say whether the GPU is busy")
        }
    };
    let wait_longer = Fix::new(
        "give-it-more-time",
        "Give it more time, and look again. If it still waits at the same line, it is stuck",
    );
    let fixes = match gpu {
        _ if sampled.run.compute_verified() && program.was_stopped() => {
            let longer = Fix::new(
                "give-it-more-time",
                "Run it again with a longer --deadline. If it still waits at the same line, it is stuck",
            );
            Vec::from_iter(
                (diagnosis.severity == Severity::Warn && gpu != Gpu::Idle)
                    .then_some(longer)
                    .into_iter()
                    .chain([find_the_operation()]),
            )
        }
        Gpu::BusyWithIt | Gpu::Busy | Gpu::Unknown => vec![wait_longer, stop_and_test()],
        _ => vec![stop_and_test(), find_the_operation()],
    };
    let diagnosis = diagnosis
        .because(format!(
            "The doctor watched for {}. For {} of that, the program stayed in one call to ROCm",
            activity.duration(),
            seconds(wait.millis)
        ))
        .because_all(activity.whereabouts(thread, place))
        .fixed_by(fixes);
    Some(sampled.cause.into_iter().fold(diagnosis, Diagnosis::following_from))
}

fn stop_and_test() -> Fix {
    let summary = "If it is stuck, stop it. Then start it like this, with your own command for \
                   COMMAND, and press Ctrl-C when it freezes. The doctor then tests the GPU as your program uses it";
    Fix::new("stop-it-and-test", summary).run("rocdxg-doctor run -- COMMAND")
}

fn find_the_operation() -> Fix {
    let summary = "To find the operation that never ends, start the program once with \
                   AMD_SERIALIZE_KERNEL=3 before its command, and look at it again. It then waits at the line that starts that operation";
    Fix::new("find-the-operation", summary)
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
        assert!(
            finding.inferred && finding.summary.contains("at line 12 of main.py"),
            "{finding:?}"
        );
        assert!(finding.evidence.concat().contains("watched for 4 s"));
        assert_eq!(machine.report().verdict, Verdict::Degraded);
        assert!(machine.report().facts.trials.is_empty());
    }

    #[test]
    fn it_fails_only_after_a_reset_or_where_a_counter_that_moved_stands_still() {
        let time = |has_moved, still_millis| Fact::Known(EngineTime { has_moved, still_millis });
        let unknown = || Fact::unknown("refused");
        for (own, all, resets, new_resets, severity, words) in [
            (time(false, 4000), time(true, 0), 0, 0, Severity::Warn, "seems idle"),
            (time(true, 0), time(true, 0), 3, 0, Severity::Warn, "busy with its work"),
            (unknown(), time(true, 0), 0, 0, Severity::Warn, "is busy, so"),
            (unknown(), unknown(), 3, 0, Severity::Warn, "either frozen"),
            (time(true, 2000), time(true, 0), 0, 0, Severity::Warn, "either frozen"),
            (time(true, 3500), time(true, 0), 0, 0, Severity::Fail, "has stopped"),
            (unknown(), time(true, 3500), 0, 0, Severity::Fail, "has stopped"),
            (time(false, 4000), unknown(), 1, 0, Severity::Fail, "after a reset"),
            (unknown(), unknown(), 1, 1, Severity::Fail, "has reset"),
        ] {
            let machine = frozen(|gpu| {
                (gpu.own_time, gpu.all_time) = (own, all);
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
    fn a_stream_of_short_waits_is_ready() {
        let report = Machine::sampled(waiting_for(100)).report();
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Ready, 0));
        assert!(report.notes[0].contains("working normally"));
    }
}
