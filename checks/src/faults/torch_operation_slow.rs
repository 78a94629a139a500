use super::miopen_broken::{is_in_a_convolution, skip_the_search};
use super::prelude::*;
use crate::evidence::trials::Proof;
use crate::facts::{Step, Timing, TorchOperation};
use crate::symptoms::clues::VAE;

const SEARCHING: &str = "[IsEnoughWorkspace]";

// The limits for the 3D convolution, which is a few milliseconds' work for a graphics card.
/// Compiling a handful of kernels takes less.
const SLOW_FIRST_MICROS: u64 = 30_000_000;
/// No GPU that ROCm supports should need this long.
const SLOW_LATER_MICROS: u64 = 2_000_000;
/// Below this, a difference may be only the cost of a call on a busy machine.
const NOTICEABLE_MICROS: u64 = 20_000;
const TIMES_SLOWER: u64 = 10;

/// ComfyUI prints this as it starts on a recent Radeon.
static MIOPEN_IS_OFF: Clue =
    Clue::new("clue:miopen-is-off", &[Signature::new("Set: torch.backends.cudnn.enabled = False")]);

pub static FAULT: Fault = Fault::new(
    "torch-operation-slow",
    Detection::Check(CheckId::Torch),
    "A small PyTorch operation takes minutes, or hangs",
    "ROCm's libraries compile and time their kernels (small GPU programs) on first use, which can \
     be slow. The doctor therefore allows each operation nine times the value of --timeout, and at \
     least 30 seconds. A compilation that takes longer than that looks the same as a hang. If the \
     next run is quick, this finding is only for your information. With --deep, the doctor also \
     times a small 3D convolution. Video models have many of those in their VAE, the part that \
     encodes and decodes the frames, and a slow one makes that step take minutes.",
)
.notices(Severity::Info, &[Signature::new(SEARCHING)])
.condition(holds)
.rules(&[Rule::Explains(Basis::Measurement, explain), Rule::EachTarget(by_the_clock)])
.clues(&[&MIOPEN_IS_OFF])
.fit(by_its_words)
.also_on_linux()
.fixes(|stack| vec![search_less(), without_miopen(), wait_longer("", stack)]);

fn by_its_words(diagnosis: Diagnosis, _: &LogFacts, _: &Stack) -> Diagnosis {
    if diagnosis.severity == Severity::Info {
        let summary =
            "MIOpen is timing its kernels, which makes the first run at each size slow".into();
        return Diagnosis { summary, ..diagnosis }.fixed_by([search_less()]);
    }
    let summary = "The model's convolutions, such as those of a VAE, are slow, probably in the library MIOpen";
    let test = Fix::new("time-a-convolution", "Time such a convolution, with the app's own Python")
        .run("rocdxg-doctor run --deep --python python3");
    diagnosis.saying(summary).fixed_by([search_less(), without_miopen(), test])
}

fn by_the_clock(target: &Target) -> Vec<Diagnosis> {
    let all = target.results.deeper_under(CheckId::Torch);
    let runs = all.flat_map(|series| &series.last.observed.operations);
    runs.filter_map(|run| describe(run.timing?)).collect()
}

fn describe(timing: Timing) -> Option<Diagnosis> {
    let Timing { first_micros, later_micros, without_miopen_micros } = timing;
    let is_faster_without = later_micros >= NOTICEABLE_MICROS
        && without_miopen_micros.is_some_and(|without| without <= later_micros / TIMES_SLOWER);
    let (what, fixes) = if is_faster_without {
        ("is far slower in MIOpen than without it", vec![without_miopen(), search_less()])
    } else if later_micros >= SLOW_LATER_MICROS {
        ("takes seconds every time", vec![search_less()])
    } else if first_micros >= SLOW_FIRST_MICROS {
        ("takes very long the first time at each size", vec![search_less(), without_miopen()])
    } else {
        return None;
    };
    let summary = format!("A small 3D convolution {what}, so video models will probably be slow");
    Some(Diagnosis::warn(summary).because(format!("It took {timing}")).fixed_by(fixes))
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let operation =
        failed.operation().filter(|_| failed.hung() && failed.stage().step == Step::Operate)?;
    let is_video = operation == TorchOperation::VideoConvolution;
    if failed.proof == Proof::DidNotRecur {
        let summary = format!("The {operation} was slow the first time, but not the second");
        // MIOpen keeps what it has found for one size, and a video model has many.
        return Some(Diagnosis::info(summary).fixed_by(is_video.then(search_less)));
    }
    let wait = wait_longer(if is_video { " --deep" } else { "" }, &failed.target.stack);
    let fixes = [is_in_a_convolution(failed).then(search_less), is_video.then(without_miopen)];
    let summary = format!("A small {operation} did not finish in time, and may still be compiling");
    Some(Diagnosis::warn(summary).fixed_by(fixes.into_iter().flatten().chain([wait])))
}

fn search_less() -> Fix {
    skip_the_search().by_user("ROCm/legacy-rocm-build/issues/4742")
}

fn without_miopen() -> Fix {
    let summary = "Make PyTorch use its own convolutions instead of MIOpen's: put \
                   torch.backends.cudnn.enabled = False at the start of the program";
    Fix::new("avoid-miopen", summary).by_user("ROCm/TheRock/issues/2591")
}

fn wait_longer(options: &str, stack: &Stack) -> Fix {
    let python = stack
        .python
        .as_ref()
        .map_or(String::new(), |python| format!(" --python {}", python.quoted()));
    Fix::new(
        "wait-for-compilation",
        "Allow each operation 15 minutes, to see whether it is compiling or has hung",
    )
    .run(format!("rocdxg-doctor run{python}{options} --timeout 100 --deadline 3600"))
}

fn holds(stack: &Stack) -> Holds {
    let is_off = MIOPEN_IS_OFF.is_in(&stack.output) && !stack.output.shows(FAULT.id);
    VAE.suggests(stack, "names a step that is made of convolutions").unless(is_off)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Depth;
    use crate::facts::TorchOperation::{Convolution, VideoConvolution};
    use crate::report::Verdict;
    use crate::testing::{Does, Machine, fix_ids};

    const SLOW: Does = Does::HangIn(Convolution, Step::Operate);

    /// With `--deep --skip vram-test,bandwidth`.
    fn deep() -> Machine {
        Machine::recorded("torch").request(|request| {
            request.depth = Depth::Deep;
            request.skip = vec![CheckId::VramTest, CheckId::Bandwidth];
        })
    }

    fn taking([first, later]: [u64; 2], without_miopen: Option<u64>) -> Machine {
        let mut machine = deep().run(|_| Does::Pass);
        let run = &mut machine.facts.trials.last_mut().unwrap().observed.operations[0];
        assert_eq!(run.operation, VideoConvolution);
        run.timing = Some(Timing {
            first_micros: first * 1000,
            later_micros: later * 1000,
            without_miopen_micros: without_miopen.map(|millis| millis * 1000),
        });
        machine
    }

    #[test]
    fn a_slow_first_run_is_no_alarm() {
        let machine = Machine::recorded("torch").run(SLOW.in_operations().once());
        machine.assert_has(&FAULT);
        let report = machine.report();
        assert!(report.verdict == Verdict::Ready && report.tested_fixes.is_none());
    }

    #[test]
    fn one_that_stays_slow_gets_its_tested_cure_and_a_kernel_that_hangs_is_another_fault() {
        let machine = Machine::recorded("torch").run(SLOW.until("MIOPEN_FIND_MODE"));
        assert!(machine.assert_has(&FAULT).fixes[0].tested);
        let hung = Machine::recorded("torch").run(|_| Does::HangIn(Convolution, Step::Wait));
        hung.assert_lacks(&FAULT);
        assert!(hung.report().summary.ends_with("in the convolution (MIOpen)"));
    }

    #[test]
    fn the_3d_convolution_is_judged_against_the_same_gpu_without_miopen() {
        for (millis, without) in
            [([29_000, 3], Some(2)), ([900, 400], Some(300)), ([50, 19], Some(1)), ([50, 50], None)]
        {
            taking(millis, without).assert_lacks(&FAULT);
        }
        for (millis, without, fix) in [
            ([400, 54], Some(3), "avoid-miopen"),
            ([30_000, 3], Some(2), "miopen-find-fast"),
            ([2500, 2000], None, "miopen-find-fast"),
        ] {
            let finding = taking(millis, without).assert_has(&FAULT);
            assert_eq!((finding.severity, &*fix_ids(&finding)[0]), (Severity::Warn, fix));
        }
    }

    #[test]
    fn one_that_takes_minutes_is_slow_and_not_hung_and_runs_only_with_deep() {
        let slow = || Does::HangIn(VideoConvolution, Step::Operate).until("MIOPEN_FIND_MODE");
        let report = deep().run(slow()).report();
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Degraded, 1));
        assert_eq!(report.findings[0].id, FAULT.id);
        assert_eq!(report.tested_fixes.unwrap().commands, ["export MIOPEN_FIND_MODE=2"]);
        Machine::recorded("torch").run(slow()).assert_lacks(&FAULT);
    }

    #[test]
    fn it_is_not_started_where_a_plain_convolution_fails_or_the_gpu_has_hung() {
        for does in [
            Does::Raise(Convolution, "RuntimeError: miopenStatusUnknownError"),
            Does::HangIn(TorchOperation::Backward, Step::Wait),
        ] {
            let trials = deep().run(|_| does).facts.trials;
            let mut runs = trials.iter().flat_map(|trial| &trial.observed.operations);
            assert!(runs.all(|run| run.operation != VideoConvolution));
        }
    }

    #[test]
    fn a_persons_words_about_a_slow_vae_are_an_inference() {
        let words = "The video model's VAE encode step needs over eight minutes. It is very slow.";
        let finding = Machine::log(&format!("WSL2, RX 7900 XT\n{words}")).assert_has(&FAULT);
        assert!(finding.inferred && finding.severity == Severity::Fail);
        assert_eq!(fix_ids(&finding), ["miopen-find-fast", "avoid-miopen", "time-a-convolution"]);
        Machine::log(words).assert_lacks(&FAULT);
        for innocent in ["VAE load device: cuda:0", "VAE decode is no longer slow"] {
            Machine::log(&format!("WSL2, RX 7900 XT\n{innocent}")).assert_lacks(&FAULT);
        }
    }

    #[test]
    fn a_time_alone_is_no_complaint_and_miopen_is_not_blamed_where_it_is_off() {
        let with = |text| Machine::log(&format!("WSL2, ROCm 7.2, RX 7900 XTX\n{text}"));
        with("The VAE decode is very slow").assert_has(&FAULT);
        with("It works now. VAE decode takes 3 minutes, as on Linux").assert_lacks(&FAULT);
        with("Set: torch.backends.cudnn.enabled = False\nThe VAE decode is very slow")
            .assert_lacks(&FAULT);
    }
}
