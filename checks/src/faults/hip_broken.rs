use super::prelude::*;

pub static FAULT: Fault = Fault::new(
    "hip-broken",
    Detection::Check(CheckId::MatmulLadder),
    "HIP fails, though ROCm's runtime works",
    "rocminfo lists the GPU, because it needs only ROCm's runtime, libhsa-runtime64. Frameworks \
     such as PyTorch also need HIP, the library that runs on top of the runtime, and HIP fails. \
     HIP reports no device when its compiler library, libamd_comgr, is missing, or when HIP and \
     the runtime come from different ROCm releases.",
)
.rules(&[Rule::Explains(Basis::Ending, explain)])
.fixes(fixes);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    (failed.route() == Route::Hip).then(|| {
        Diagnosis::fail(format!("HIP {}, though ROCm's runtime works", failed.error()))
            .because_all(failed.failing_size())
    })
}

fn fixes(_: &Stack) -> Vec<Fix> {
    vec![
        Fix::new(
            "reinstall-hip",
            "Reinstall HIP and its compiler library, comgr, from the same release as ROCm's \
             runtime",
        ),
        Fix::new("show-hip-log", "Turn on HIP's log to see why it fails")
            .run("AMD_LOG_LEVEL=2 rocdxg-doctor run --verbose"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Step, TrialPlan};
    use crate::report::Verdict;
    use crate::testing::{Does, Machine};

    #[test]
    fn a_hip_that_only_a_mask_blinds_is_not_broken() {
        Machine::recorded("hip-without-comgr").assert_has(&FAULT);
        Machine::recorded("gpu-hidden-from-hip").assert_lacks(&FAULT);
    }

    #[test]
    fn a_torch_that_works_overrules_a_refusal_and_not_a_hang() {
        let verdict = |does: Does| {
            Machine::recorded("torch").run(does.through(Route::Hip).always()).report().verdict
        };
        assert_eq!(verdict(Does::FindNoGpu), Verdict::Ready);
        assert_eq!(verdict(Does::Refuse(Step::Init, "hipInit returned 100")), Verdict::Ready);
        assert_eq!(verdict(Does::Hang(Step::Wait, 64)), Verdict::Broken);
    }

    #[test]
    fn a_torch_that_fails_with_it_is_no_second_fault() {
        let behave =
            |plan: &TrialPlan| if plan.route == Route::Hsa { Does::Pass } else { Does::FindNoGpu };
        let report = Machine::recorded("torch").run(behave).report();
        assert_eq!(Vec::from_iter(report.findings.iter().map(|finding| finding.id)), [FAULT.id]);
        assert_eq!(report.verdict, Verdict::Broken);
    }
}
