use super::prelude::*;
use super::runtime_error;
use crate::advice::common::unset;
use crate::symptoms::values::assigned_to;
use crate::variables::{HIP_MASKS, ROCR_MASK};

const ANY_MASK: &str = "_VISIBLE_DEVICES";

static FIRST_GPU_HIDDEN: Clue =
    Clue::passing("clue:first-gpu-hidden", &[Signature::only_if(ANY_MASK, skips_the_first_gpu)]);

pub static FAULT: Fault = Fault::new(
    "gpu-hidden",
    Detection::Check(CheckId::HsaAgents),
    "A *_VISIBLE_DEVICES variable hides the GPU",
    "These environment variables list, by number, the GPUs that programs may use. \
     ROCR_VISIBLE_DEVICES hides the other GPUs from all of ROCm. HIP_VISIBLE_DEVICES, \
     CUDA_VISIBLE_DEVICES and GPU_DEVICE_ORDINAL hide them only from HIP, the library through \
     which programs use the GPU, so rocminfo still lists them. The usual cause is a number that \
     was copied from another machine's setup.",
)
.reads(&[Input::Variable(ROCR_MASK), Input::Variables(&HIP_MASKS)])
.condition(holds)
.rules(&[
    Rule::MayStopStartup(names_no_gpu),
    Rule::EachTarget(hides_some),
    Rule::Try(Order::Usual, changes_to_try),
    Rule::CuredBy(cured_by),
])
.clues(&[&FIRST_GPU_HIDDEN]);

fn names_no_gpu(target: &Target) -> Option<Diagnosis> {
    let value = target.runtime_on_wsl().and(target.facts.variable(ROCR_MASK).into_known())?;
    let count = target.facts.adapters().iter().filter(|adapter| adapter.is_amd()).count();
    let first = value.split(',').next()?.trim().parse::<i64>().ok()?;
    (count > 0 && !(0..count as i64).contains(&first)).then(|| {
        Diagnosis::warn(format!(
            "{ROCR_MASK}={value} selects a GPU that this machine does not have"
        ))
        .fixed_by([unset(ROCR_MASK)])
    })
}

fn hides_some(target: &Target) -> Vec<Diagnosis> {
    let Fact::Known(value) = target.facts.variable(ROCR_MASK) else { return Vec::new() };
    let describe = |gpu: &Adapter| {
        Diagnosis::info(format!("{ROCR_MASK}={value} hides {}", gpu.label()))
            .about_gpu(gpu.index)
            .hiding(&[&runtime_error::FAULT])
    };
    target.gpus_left_out().into_iter().map(describe).collect()
}

fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let masks: &[_] = match (failed.health, failed.route()) {
        (Health::NoGpu, Route::Hsa) => &[ROCR_MASK],
        (Health::NoGpu, _) => &HIP_MASKS,
        _ => &[],
    };
    let set = masks.iter().filter(|mask| failed.target.facts.variable(mask).known().is_some());
    set.map(|mask| EnvChange::unset(mask)).collect()
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    let setting = failed.removed_setting(change, &[&[ROCR_MASK][..], &HIP_MASKS].concat())?;
    Some(Diagnosis::fail(format!("{setting} hides the GPU from {}", failed.route())))
}

fn skips_the_first_gpu(line: &str) -> bool {
    assigned_to(ANY_MASK, line)
        .is_some_and(|first| first.parse::<i8>().is_ok_and(|index| index != 0))
}

fn holds(stack: &Stack) -> Holds {
    let has_a_mask =
        HIP_MASKS.iter().chain([&ROCR_MASK]).any(|mask| stack.environment.contains_key(*mask));
    FIRST_GPU_HIDDEN
        .suggests(stack, "hides the first GPU")
        .unless(stack.is_measured() && !has_a_mask)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn the_mask_that_was_to_blame_is_the_one_removed() {
        for (machine, mask) in [("gpu-hidden", "ROCR"), ("gpu-hidden-from-hip", "CUDA")] {
            let finding = Machine::recorded(machine).assert_has(&FAULT);
            assert!(
                finding.fixes[0].tested
                    && commands(&finding) == [format!("unset {mask}_VISIBLE_DEVICES")]
            );
        }
    }

    #[test]
    fn without_a_trial_the_index_decides() {
        Machine::healthy().passive().set(ROCR_MASK, "1").assert_has(&FAULT);
        Machine::healthy().passive().set(ROCR_MASK, "0").assert_lacks(&FAULT);
    }
}
