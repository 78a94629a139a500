use super::prelude::*;
use crate::evidence::pinning::{is_copying, matrix_bytes, pinning_threshold};
use crate::evidence::trials::Series;
use crate::facts::{Stage, Step, Trial, TrialPlan, Workload};
use crate::install::bridge::update_windows_or_upgrade;
use crate::model::Effect;
use crate::symptoms::failures::{TEARDOWN_BLOCKED, WORK_HANGS};
use crate::variables::PINNING_THRESHOLD;

/// A report or a table of the doctor's own, pasted where it cannot be parsed, still has its ids.
static REPORTED_BY_THE_DOCTOR: Clue =
    Clue::new("clue:pinned-copy-hang", &[Signature::new("pinned-copy-hang")]);

static NAMES_THE_LIMIT: Clue =
    Clue::new("clue:513", &[Signature::new("513x513|513, 513|513 x 513")]);

pub static FAULT: Fault = Fault::new(
    "pinned-copy-hang",
    Detection::Check(CheckId::MatmulLadder),
    "Copies of more than 1 MiB to or from the GPU never finish",
    "HIP, the ROCm library that programs use to run work on the GPU, copies small amounts of data \
     through a buffer. Above 1 MiB, which is a 512x512 matrix of floats, it instead pins the \
     program's own memory, which means that it locks it in RAM. With this fault, releasing that \
     memory never finishes. The size of the computation is not the cause. That pinning also caused \
     the hang in the upstream report is inferred, and has not been confirmed on hardware.",
)
.upstream("ROCm/librocdxg/issues/22")
.reads(&[Input::Variable(PINNING_THRESHOLD)])
.condition(holds)
.by_facts_alone(Severity::Warn)
.rules(&[
    // On Windows 10 the hang blocks the driver for good, so nothing could be tried after it.
    Rule::Precaution(|target| target.facts.is_windows_10().then(avoid_pinning)),
    Rule::Try(Order::Usual, changes_to_try),
    // Says where the variable changes nothing, and where a trial only imitates it.
    Rule::EffectOf(effect),
    Rule::Explains(Basis::Circumstances, explain),
])
.clues(&[&REPORTED_BY_THE_DOCTOR, &NAMES_THE_LIMIT])
.fixes(fixes);

const PINNING_STEPS: [Step; 2] = [Step::Pin, Step::Unpin];

/// Whether `route` pins a matrix of `size` in the user's environment. If HIP is installed, the
/// direct HSA test never pins, so that it serves as the comparison. Otherwise it pins as HIP would.
fn pins(target: &Target, route: Route, size: u32) -> bool {
    let setting = target.facts.variable(PINNING_THRESHOLD);
    (route != Route::Hsa || target.consumer.hip.known().is_none())
        && !setting.is_unknown()
        && matrix_bytes(size) > pinning_threshold(setting.into_known())
}

/// A hang after the last product, as at exit, may still be the release of its pinned pages.
fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let Trial { process, observed, .. } = failed.trial;
    let size = process.stage.size.or(observed.sizes_verified.iter().max().copied());
    let has_pinned = size.is_some_and(|size| pins(failed.target, failed.route(), size));
    Vec::from_iter((process.hung() && has_pinned).then(avoid_pinning))
}

fn effect(target: &Target, plan: &TrialPlan, change: &EnvChange) -> Option<Effect> {
    let would_pin = match &plan.workload {
        Some(Workload::Matmul { sizes, .. }) => {
            sizes.iter().any(|size| pins(target, plan.route, *size))
        }
        _ => false,
    };
    (*change == avoid_pinning()).then_some(match plan.route {
        _ if !would_pin => Effect::Nothing,
        // Only HIP reads the variable.
        Route::Hsa => Effect::Imitated(
            "The same matrix sizes passed when the data was copied through a buffer",
        ),
        Route::Hip | Route::Torch => Effect::Real,
    })
}

/// Copying through a buffer fixed the hang, or it came in a pinned copy and that was not ruled out.
fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let (target, route, Stage { step, size }) = (failed.target, failed.route(), failed.stage());
    let is_cured = failed.cure.contains(&avoid_pinning());
    let was_staged = failed.trial.plan.changes.contains(&avoid_pinning())
        || failed.ruled_out.contains(&avoid_pinning());
    let in_a_pinned_copy =
        is_copying(failed.stage()) && size.is_some_and(|size| pins(target, route, size));
    let points_at_pinning = is_cured || (in_a_pinned_copy && !was_staged);
    if !(failed.hung_at_work() && points_at_pinning) || failed.is_after_the_ladder() {
        return None;
    }
    let control_passed = route != Route::Hsa && target.results.on(Route::Hsa).any(Series::verified);
    let diagnosis =
        Diagnosis::fail(format!("Copies with pinned memory hang {}", failed.place(size)))
            .inferred_if(!is_cured && !PINNING_STEPS.contains(&step))
            .because(
                "Above 1 MiB (512x512 floats), HIP pins the program's memory instead of copying \
                 through a buffer",
            )
            .because_all(control_passed.then(|| {
                "The same matrix sizes passed without HIP, when the data was copied through a \
                 buffer"
                    .into()
            }));
    // The usual fixes include updates that help only Windows 10.
    Some(if target.facts.is_windows_10() {
        diagnosis
    } else {
        diagnosis.fixed_by([stage_copies()])
    })
}

/// GPU_PINNED_MIN_XFER_SIZE is in MiB, so no copy is large enough to be pinned.
fn avoid_pinning() -> EnvChange {
    EnvChange::set(PINNING_THRESHOLD, "1000000")
}

fn stage_copies() -> Fix {
    Fix::new("avoid-pinning", "Make HIP copy through a buffer instead of pinning memory")
        .changing(avoid_pinning())
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    [stage_copies()].into_iter().chain(update_windows_or_upgrade(stack)).collect()
}

/// The same wait blocks an exit, so that must be shown to have come in a copy.
fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    // Release 0.1.0 called these steps upload and download.
    let names_a_copy =
        TEARDOWN_BLOCKED.says("hipMemcpy|copy to GPU|copy from GPU|upload|download", log);
    let limit =
        NAMES_THE_LIMIT.suggests(stack, "mentions 513x513, the first matrix size above 1 MiB");
    let on_windows_10 =
        limit.or(Holds::likely_if(WORK_HANGS.is_in(log), "The text is from Windows 10"));
    Holds::likely_if(names_a_copy || REPORTED_BY_THE_DOCTOR.is_in(log), "The wait came in a copy")
        .or(on_windows_10.only_if(stack.is_windows_10 && !TEARDOWN_BLOCKED.is_in(log)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::faults::compute_hang;
    use crate::testing::{Does, Machine, fix_ids};

    #[test]
    fn the_workaround_is_tested_and_only_windows_10_is_told_to_update() {
        let on_10 = Machine::recorded("windows-10").assert_has(&FAULT);
        assert_eq!(fix_ids(&on_10), ["avoid-pinning", "update-windows", "install-librocdxg"]);
        let on_11 = Machine::recorded("unpin-hang-in-hip").assert_has(&FAULT);
        assert_eq!(fix_ids(&on_11), ["avoid-pinning"]);
        assert!(on_10.fixes[0].tested && on_11.fixes[0].tested && !on_11.inferred);
    }

    #[test]
    fn imitating_hip_is_no_test_of_hips_variable() {
        assert!(!Machine::recorded("unpin-hang").assert_has(&FAULT).fixes[0].tested);
    }

    #[test]
    fn a_copy_that_hangs_staged_too_or_is_too_small_to_pin_is_another_fault() {
        for size in [513, 512] {
            let machine =
                Machine::healthy().run(Does::Hang(Step::Upload, size).through(Route::Hip).always());
            machine.assert_lacks(&FAULT);
            machine.assert_has(&compute_hang::FAULT);
        }
    }

    #[test]
    fn a_blocked_copy_that_leaves_nothing_to_try_is_an_inference() {
        let machine =
            Machine::healthy().run(Does::Wedge(Step::Upload, 513).through(Route::Hip).always());
        assert!(machine.assert_has(&FAULT).inferred);
    }

    #[test]
    fn in_a_log_the_wait_alone_does_not_point_here() {
        Machine::log("FAIL [pinned-copy-hang]\nwchan: vmbus_teardown_gpadl").assert_has(&FAULT);
        Machine::log("wchan: vmbus_teardown_gpadl").assert_lacks(&FAULT);
    }

    #[test]
    fn on_windows_10_the_size_gives_it_away() {
        Machine::log("Windows 10, WSL2, ROCm: nn.Linear(513, 513) never reaches the GPU")
            .assert_has(&FAULT);
        Machine::log("Windows 11, WSL2, ROCm: nn.Linear(513, 513) never reaches the GPU")
            .assert_lacks(&FAULT);
    }
}
