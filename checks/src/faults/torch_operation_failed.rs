use crate::facts::{CheckId, EnvChange, LogFacts, TorchOperation};
use crate::fix::common::{report_upstream, update_driver};
use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::messages::clues::is_about_amd;
use crate::model::{Basis, Detection, Diagnosis, Fault, Input, Order, Rule, Symptom};

const PREFER_HIPBLASLT: &str = "TORCH_BLAS_PREFER_HIPBLASLT";
const NO_FUSED_BIAS: &str = "DISABLE_ADDMM_CUDA_LT";
pub(super) const EXPERIMENTAL_ATTENTION: &str = "TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL";

pub static FAULT: Fault = Fault::new(
    "torch-operation-failed",
    Detection::Check(CheckId::Torch),
    "One of the operations that models use fails in PyTorch",
    "PyTorch multiplies float32 matrices correctly, but another operation that models need fails. \
     Such operations use other ROCm libraries, and each library has its own code for each type of \
     GPU. The doctor names the operation that failed, and tests the environment variable that \
     makes PyTorch compute it another way.",
)
.signatures(&[
    Signature::new("hipBLASLt on a unsupported architecture"),
    Signature::only_if("HIPBLAS_STATUS_", |line| {
        line.contains("when calling") && !line.contains("ALLOC_FAILED")
    }),
    Signature::new("No available kernel. Aborting"),
])
.reads(&[Input::Variables(&[PREFER_HIPBLASLT, NO_FUSED_BIAS, EXPERIMENTAL_ATTENTION])])
.rules(&[
    Rule::Try(Order::First, changes_to_try),
    Rule::Explains(Basis::Circumstances, explain),
    Rule::Explains(Basis::Output, |symptom| {
        explain(symptom).filter(|_| FAULT.is_shown_in(&symptom.output))
    }),
    Rule::Excuse(|_, log| !is_about_amd(log)),
    Rule::Refines(by_its_words),
    Rule::SparesTheProcess,
    Rule::ALSO_ON_LINUX,
])
.fixes(|_| {
    vec![
        without_fused_bias(),
        without_hipblaslt(),
        without_experimental_attention(),
        with_experimental_attention(),
        report_upstream(),
    ]
});

fn changes_to_try(symptom: &Symptom) -> Vec<EnvChange> {
    use TorchOperation::*;
    let context = &symptom.target.context;
    let is_experimental =
        with_experimental_attention().change().is_some_and(|own| context.has(own));
    let fixes = match symptom.operation() {
        Some(Float16Product | Bfloat16Product) => vec![without_fused_bias(), without_hipblaslt()],
        Some(Backward) => vec![without_hipblaslt()],
        Some(Attention) if is_experimental => vec![without_experimental_attention()],
        Some(Attention) => vec![with_experimental_attention()],
        _ => Vec::new(),
    };
    fixes.iter().filter_map(Fix::change).filter(|own| !context.has(own)).cloned().collect()
}

fn explain(symptom: &Symptom) -> Option<Diagnosis> {
    let operation = symptom.operation().filter(|_| !symptom.hung())?;
    Some(
        Diagnosis::fail(format!("PyTorch fails in the {operation}"))
            .fixed_by([update_driver(), report_upstream()]),
    )
}

/// A product with a bias goes to hipBLASLt whichever library PyTorch is told to prefer.
fn without_fused_bias() -> Fix {
    Fix::new("avoid-fused-bias", "Stop PyTorch from using hipBLASLt for linear layers")
        .changing(EnvChange::set(NO_FUSED_BIAS, "1"))
}

fn without_hipblaslt() -> Fix {
    Fix::new("avoid-hipblaslt", "Make PyTorch multiply matrices with rocBLAS instead of hipBLASLt")
        .changing(EnvChange::set(PREFER_HIPBLASLT, "0"))
}

fn without_experimental_attention() -> Fix {
    Fix::new("avoid-experimental-attention", "Turn PyTorch's experimental attention kernels off")
        .changing(EnvChange::unset(EXPERIMENTAL_ATTENTION))
}

pub(super) fn with_experimental_attention() -> Fix {
    Fix::new("use-experimental-attention", "Turn PyTorch's experimental attention kernels on")
        .changing(EnvChange::set(EXPERIMENTAL_ATTENTION, "1"))
}

fn by_its_words(diagnosis: Diagnosis, log: &LogFacts, _: &FixContext) -> Diagnosis {
    let (what, fixes) = match log.says(FAULT.id, "No available kernel") {
        true => ("finds no attention kernel for this GPU", vec![with_experimental_attention()]),
        false => {
            ("fails in a matrix multiplication", vec![without_fused_bias(), without_hipblaslt()])
        }
    };
    Diagnosis { summary: format!("PyTorch {what}"), ..diagnosis }.fixed_by(fixes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::TrialPlan;
    use crate::testing::{Does, Machine, fix_ids};

    const IN_A_PRODUCT: Does =
        Does::Raise(TorchOperation::Float16Product, "RuntimeError: HIPBLAS_STATUS_NOT_SUPPORTED");

    #[test]
    fn the_operation_is_named_and_its_own_variable_is_tried() {
        let finding =
            Machine::recorded("torch").run(IN_A_PRODUCT.until(PREFER_HIPBLASLT)).assert_has(&FAULT);
        assert_eq!(
            finding.summary,
            "PyTorch fails in the float16 matrix multiplication (hipBLASLt or rocBLAS)"
        );
        assert!(finding.fixes[0].tested && fix_ids(&finding)[0] == "avoid-hipblaslt");
        Machine::recorded("torch-broken").assert_lacks(&FAULT);
    }

    #[test]
    fn the_experimental_kernels_count_as_on_only_with_a_1() {
        for (value, fix) in
            [("0", "use-experimental-attention"), ("1", "avoid-experimental-attention")]
        {
            let fails = Does::Raise(TorchOperation::Attention, "RuntimeError: HIP error");
            let machine = Machine::recorded("torch").set(EXPERIMENTAL_ATTENTION, value);
            assert_eq!(
                fix_ids(&machine.run(fails.until(EXPERIMENTAL_ATTENTION)).assert_has(&FAULT))[0],
                fix
            );
        }
    }

    #[test]
    fn a_cure_counts_though_a_later_operation_fails_for_another_reason() {
        let then_another = |plan: &TrialPlan| match plan.changes.is_empty() {
            true => IN_A_PRODUCT,
            false => Does::Raise(TorchOperation::Normalization, "RuntimeError: HIP error"),
        };
        let findings = Machine::recorded("torch").run(then_another).report().findings;
        assert_eq!(Vec::from_iter(findings.iter().map(|own| own.fixes[0].tested)), [true, false]);
    }

    #[test]
    fn the_operations_after_one_that_stays_broken_still_run() {
        let machine = Machine::recorded("torch").run(|_| IN_A_PRODUCT);
        assert_eq!(machine.assert_has(&FAULT).ruled_out.len(), 2);
        assert!(
            machine.row(CheckId::Torch).evidence.contains(&"convolution (MIOpen): passed".into())
        );
    }
}
