use super::prelude::*;
use super::torch_operation_failed::{EXPERIMENTAL_ATTENTION, with_experimental_attention};
use crate::evidence::trials::Series;
use crate::facts::{OperationResult, OperationRun, TorchOperation};

const SKIPS_FAST_ATTENTION: &str = "GPU is still experimental";
const SLOWER: &str = "PyTorch does not use its fast attention kernels on this GPU";

pub static FAULT: Fault = Fault::new(
    "torch-operation-not-offered",
    Detection::Check(CheckId::Torch),
    "PyTorch does not support an operation on this GPU",
    "Not every GPU supports every number format or fast kernel (GPU routine), and PyTorch itself \
     reports this. Nothing is broken. Without the fast kernels for attention, an operation that \
     many models use, the results are still correct, but attention is slower and needs more \
     memory. PyTorch's experimental kernels can be turned on, but one user's WSL machine ran \
     without errors only with them off.",
)
.notices(Severity::Info, &[Signature::new(SKIPS_FAST_ATTENTION)])
.rules(&[Rule::EachTarget(detect)])
.fit(|diagnosis, _, _| Diagnosis { summary: SLOWER.into(), ..diagnosis })
.fixes(|_| vec![with_experimental_attention()]);

fn detect(target: &Target) -> Vec<Diagnosis> {
    let all = target.results.deeper_under(CheckId::Torch);
    let of_series = |series: &Series| {
        // Where turning those kernels off was the fix, they must not be offered again.
        let was_changed = series
            .last
            .plan
            .changes
            .iter()
            .any(|change| change.variable() == EXPERIMENTAL_ATTENTION);
        let runs = series.last.observed.operations.iter();
        Vec::from_iter(
            runs.filter(|run| !was_changed || run.operation != TorchOperation::Attention)
                .filter_map(describe),
        )
    };
    all.flat_map(of_series).collect()
}

fn describe(run: &OperationRun) -> Option<Diagnosis> {
    if let OperationResult::NotOffered(words) = &run.result {
        let summary = format!("PyTorch does not support the {} on this GPU", run.operation);
        return Some(Diagnosis::info(summary).because(words).fixed_by([]));
    }
    let warning = run.warnings.iter().find(|warning| warning.contains(SKIPS_FAST_ATTENTION))?;
    Some(Diagnosis::info(SLOWER).because(warning))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;
    use crate::testing::Machine;

    #[test]
    fn it_is_information() {
        let machine = Machine::recorded("torch-modest-gpu");
        machine.assert_has(&FAULT);
        assert_eq!(
            (machine.report().verdict, machine.report().findings.len()),
            (Verdict::Ready, 2)
        );
        Machine::recorded("torch").assert_lacks(&FAULT);
    }

    #[test]
    fn kernels_that_gave_nans_are_not_offered_again() {
        let machine = Machine::recorded("torch-attention-nans");
        let mut runs = machine.facts.trials.iter().flat_map(|trial| &trial.observed.operations);
        assert!(runs.any(|run| !run.warnings.is_empty()));
        machine.assert_lacks(&FAULT);
    }
}
