use super::{missing_rocm_libs, native_runtime_on_wsl};
use crate::facts::CheckId;
use crate::fix::common::install_rocm;
use crate::model::{Detection, Diagnosis, Fault, Rule, Run, Target};

pub static FAULT: Fault = Fault::new(
    "rocm-missing",
    Detection::Check(CheckId::Runtime),
    "ROCm is not installed",
    "There is no libhsa-runtime64 on the loader's path, under /opt/rocm, or in the active Python \
     environment. If ROCm lives in another environment, name it with --python.",
)
.rules(&[Rule::EachTarget(detect)])
.fixes(|context| vec![install_rocm(context).by_unlinked_user()]);

fn detect(target: &Target) -> Vec<Diagnosis> {
    Vec::from_iter(is_missing(target).then(|| {
        Diagnosis::fail(FAULT.title)
            .because("There is no libhsa-runtime64 on the loader's path or under /opt/rocm")
    }))
}

fn is_missing(target: &Target) -> bool {
    target.consumer.runtime.is_absent() && !missing_rocm_libs::FAULT.stops(target)
}

/// Whether an attempt to install ROCm for WSL, if there was one, has come to nothing.
pub(super) fn install_failed(run: &Run) -> bool {
    let lacks_one =
        |target: &Target| is_missing(target) || native_runtime_on_wsl::FAULT.stops(target);
    run.facts.uses_dxg() && run.targets.iter().any(lacks_one)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn no_runtime_anywhere_is_plain_to_see() {
        assert!(!Machine::recorded("no-rocm").assert_has(&FAULT).inferred);
    }

    #[test]
    fn wheels_need_no_system_rocm_and_an_unreadable_runtime_is_not_a_missing_one() {
        Machine::recorded("case-d").assert_lacks(&FAULT);
        Machine::recorded("runtime-truncated").assert_lacks(&FAULT);
    }
}
