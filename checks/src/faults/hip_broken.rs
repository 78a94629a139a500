use crate::facts::{CheckId, Route};
use crate::fix::{Fix, FixContext};
use crate::model::{Basis, Detection, Diagnosis, Fault, Rule, Symptom};

pub static FAULT: Fault = Fault::new(
    "hip-broken",
    Detection::Check(CheckId::MatmulLadder),
    "HIP fails over a working HSA runtime",
    "rocminfo looks healthy, but every framework goes through HIP. It reports no device when \
     libamd_comgr is missing, or when it and the runtime are of different releases.",
)
.rules(&[Rule::Explains(Basis::Ending, explain)])
.fixes(fixes);

fn explain(symptom: &Symptom) -> Option<Diagnosis> {
    (symptom.route() == Route::Hip).then(|| {
        Diagnosis::fail(format!("HIP {}, though ROCr works", symptom.error()))
            .because_all(symptom.failing_size())
    })
}

fn fixes(_: &FixContext) -> Vec<Fix> {
    vec![
        Fix::new(
            "reinstall-hip",
            "Reinstall HIP and comgr from the same ROCm release as the runtime",
        ),
        Fix::new("show-hip-log", "See HIP's own reason")
            .run("AMD_LOG_LEVEL=2 rocdxg-doctor run --verbose"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_hip_that_only_a_mask_blinds_is_not_broken() {
        Machine::recorded("hip-without-comgr").assert_has(&FAULT);
        Machine::recorded("gpu-hidden-from-hip").assert_lacks(&FAULT);
    }
}
