use crate::facts::{CheckId, EnvChange, Route};
use crate::fix::Fix;
use crate::fix::common::unset;
use crate::messages::shared::PYTHON_RUN;
use crate::messages::{Clue, SharedMessage, Signature};
use crate::model::{Detection, Diagnosis, Fault, Input, Order, Rule, Symptom, Target};

const SETTING: &str = "expandable_segments:True";
const VARIABLES: [&str; 3] =
    ["PYTORCH_HIP_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"];

/// PyTorch's out-of-memory message recommends the setting, which does not mean that it is on.
static TURNED_ON: Clue = Clue::new(
    "clue:expandable-segments",
    &[Signature::only_if(SETTING, |line| !line.contains("try setting"))],
);

static INVALID_VALUE: SharedMessage = SharedMessage::new(
    "message:invalid-value",
    PYTHON_RUN,
    &[Signature::new("hipErrorInvalidValue"), Signature::new("HIP error: invalid argument")],
)
.innocent_if(|log| !TURNED_ON.is_in(log));

pub static FAULT: Fault = Fault::new(
    "expandable-segments",
    Detection::Check(CheckId::Torch),
    "PyTorch's expandable segments fail on WSL",
    "expandable_segments:True is an option for PyTorch's memory allocator, set in a variable such \
     as PYTORCH_HIP_ALLOC_CONF. With it, allocating GPU memory fails with hipErrorInvalidValue. \
     This is based on a single report, and similar failures occur on native Linux.",
)
.upstream("ROCm/legacy-rocm-build/issues/6521")
.reads(&[Input::Variables(&VARIABLES)])
.rules(&[
    Rule::EachTarget(risks),
    Rule::Try(Order::Usual, changes_to_try),
    Rule::CuredBy(cured_by),
    Rule::Notes(&TURNED_ON),
    Rule::may_cause(&INVALID_VALUE, 1),
])
.fixes(|_| vec![remove(VARIABLES[0])]);

fn variables_that_turn_it_on(target: &Target) -> impl Iterator<Item = &'static str> {
    VARIABLES.into_iter().filter(|name| {
        target
            .facts
            .variable(name)
            .known()
            .is_some_and(|value| value.replace(' ', "").contains(SETTING))
    })
}

fn risks(target: &Target) -> Vec<Diagnosis> {
    let is_untried = target.may_have_rocm_torch() && !target.torch_was_run();
    let describe = |name| {
        Diagnosis::info(format!(
            "{name} turns on PyTorch's expandable segments, which have failed on WSL"
        ))
        .inferred()
        .fixed_by([remove(name)])
    };
    variables_that_turn_it_on(target).filter(|_| is_untried).map(describe).collect()
}

fn changes_to_try(symptom: &Symptom) -> Vec<EnvChange> {
    let torch_raised = symptom.route() == Route::Torch && symptom.was_refused();
    variables_that_turn_it_on(symptom.target)
        .filter(|_| torch_raised)
        .map(EnvChange::unset)
        .collect()
}

fn cured_by(symptom: &Symptom, change: &EnvChange) -> Option<Diagnosis> {
    let setting = symptom.removed_setting(change, &VARIABLES)?;
    let fix = Fix::for_change(change.clone()).by_unlinked_user();
    Some(Diagnosis::fail(format!("{setting} makes GPU memory allocations fail")).fixed_by([fix]))
}

fn remove(variable: &'static str) -> Fix {
    unset(variable).by_unlinked_user()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, commands};

    #[test]
    fn it_is_a_failure_only_where_removing_it_is_the_cure() {
        assert!(Machine::recorded("torch-expandable").assert_has(&FAULT).fixes[0].tested);
        Machine::recorded("torch-expandable").run(|_| Does::Pass).assert_lacks(&FAULT);
    }

    #[test]
    fn without_a_trial_the_variable_that_has_it_is_named() {
        let passive = |value| Machine::recorded("torch").passive().set(VARIABLES[2], value);
        assert_eq!(
            commands(&passive("expandable_segments: True").assert_has(&FAULT)),
            ["unset PYTORCH_ALLOC_CONF"]
        );
        passive("expandable_segments:False").assert_lacks(&FAULT);
    }
}
