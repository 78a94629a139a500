use super::{Area, Check, Outcome, Run, Weight};
use crate::facts::{Adapter, CheckId, D3d12Result, D3d12Test};
use crate::planner::controls::{reason_for_none, why_no_d3d12};
use crate::report::Status;

pub(super) static CHECK: Check = Check {
    about: "Whether the GPU works without ROCm, by copying 4 MiB with WSL's own Direct3D 12. It \
            runs only where ROCm is missing or has failed, and shows whether the fault is in ROCm, \
            or in the card or its Windows driver. Direct3D needs libraries that ROCm does not, so \
            if it cannot open the GPU, the result is \"not tested\" and not a failure.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    has_a_reading: false,
    areas: &[Area::Driver],
    outcomes: |run| Outcome::each_gpu(run, |gpu| measure(run, gpu)),
};

fn measure(run: &Run, gpu: &Adapter) -> Outcome {
    let Some(test) = run.facts.d3d12_test(gpu) else {
        let reason = why_no_d3d12(run.facts, run.request, gpu).filter(|_| !run.request.passive);
        return reason
            .map_or_else(|| Outcome::not_started(reason_for_none(run.facts)), Outcome::skip);
    };
    match (&test.result, test.failure()) {
        (_, Some(failure)) => {
            Outcome::new(Status::Warn, format!("a GPU copy without ROCm {failure}"))
        }
        _ if test.passed() => {
            Outcome::pass(format!("the GPU copied {} correctly without ROCm", D3d12Test::SIZE))
        }
        (Some(D3d12Result::Untested(reason)), _) => {
            Outcome::unknown(format!("not tested: {reason}"))
        }
        _ => Outcome::unknown(format!("not tested: the test process {}", test.process.fate())),
    }
}

pub(super) fn note(run: &Run) -> Option<String> {
    let tests = &run.facts.d3d12_tests;
    let has_rocm_failed = run.request.wants(CheckId::MatmulLadder);
    (has_rocm_failed && !tests.is_empty() && tests.iter().all(D3d12Test::passed))
        .then(|| "A GPU test without ROCm passed, so the card and its driver probably work.".into())
}

#[cfg(test)]
mod tests {
    use crate::facts::CheckId::{D3d12, MatmulLadder};
    use crate::report::Status;
    use crate::testing::{Machine, stuck_process};
    use crate::{Control, next_control};

    fn would_run(mut machine: Machine) -> bool {
        machine.facts.d3d12_tests.clear();
        matches!(next_control(&machine.facts), Some(Control::D3d12(_)))
    }

    #[test]
    fn it_runs_only_where_rocm_is_absent_or_has_failed_and_nothing_is_stuck() {
        for name in ["no-rocm", "wrong-above-512", "bridge-missing", "second-radeon-wrong"] {
            assert!(would_run(Machine::recorded(name)), "{name}");
        }
        for name in
            ["healthy", "detection-unset", "hip-without-comgr", "mixed-adapters", "gpu-reset"]
        {
            assert!(!would_run(Machine::recorded(name)), "{name}");
        }
        assert!(!would_run(Machine::recorded("no-rocm").process(stuck_process("python"))));
        let untried = Machine::recorded("bridge-missing")
            .request(|request| request.skip = vec![MatmulLadder]);
        assert!(!would_run(untried));
    }

    #[test]
    fn a_pass_is_noted_and_no_device_is_not_tested() {
        let is_noted =
            |machine: &Machine| machine.report().note_texts().concat().contains("without ROCm");
        let (passed, untested) =
            (Machine::recorded("d3d12-without-rocm"), Machine::recorded("no-rocm"));
        assert_eq!((passed.row(D3d12).status, is_noted(&passed)), (Status::Pass, true));
        assert_eq!((untested.row(D3d12).status, is_noted(&untested)), (Status::Unknown, false));
    }
}
