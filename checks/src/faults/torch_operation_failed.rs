use super::prelude::*;
use crate::advice::common::{report_upstream, update_driver};
use crate::facts::TorchOperation;

const PREFER_HIPBLASLT: &str = "TORCH_BLAS_PREFER_HIPBLASLT";
const ROCBLAS_USES_HIPBLASLT: &str = "ROCBLAS_USE_HIPBLASLT";
/// Before this, PyTorch ignores `PREFER_HIPBLASLT` on the GPUs where it prefers that library.
const FIRST_TORCH_THAT_OBEYS: Version = Version::new([2, 12]);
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
.signatures(
    SymptomKind::GpuError,
    &[
        Signature::new("hipBLASLt on a unsupported architecture"),
        Signature::only_if("HIPBLAS_STATUS_", |line| {
            line.has("when calling") && !line.has("ALLOC_FAILED")
        }),
        Signature::new("No available kernel. Aborting"),
    ],
)
.reads(&[Input::Variables(&[
    PREFER_HIPBLASLT,
    ROCBLAS_USES_HIPBLASLT,
    NO_FUSED_BIAS,
    EXPERIMENTAL_ATTENTION,
])])
.rules(&[
    Rule::Try(Order::First, changes_to_try),
    Rule::Explains(Basis::Circumstances, explain),
    Rule::Explains(Basis::Output, |failed| {
        explain(failed).filter(|_| FAULT.is_shown(&failed.stack))
    }),
    Rule::ProgramMayGoOn,
])
.fit(by_its_words)
.also_on_linux()
.fixes(|_| {
    vec![
        without_fused_bias(),
        without_hipblaslt(),
        without_hipblaslt_in_rocblas(),
        without_experimental_attention(),
        with_experimental_attention(),
        report_upstream(),
    ]
});

fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    use TorchOperation::*;
    let stack = &failed.target.stack;
    let is_experimental =
        with_experimental_attention().change().is_some_and(|change| stack.has(change));
    let fixes = match failed.operation() {
        Some(Float16Product | Bfloat16Product) => around_hipblaslt(),
        Some(Backward) => vec![without_hipblaslt(), without_hipblaslt_in_rocblas()],
        // The matrix test goes through the same libraries, as does an outer product without Triton.
        None | Some(OuterProduct) if failed.stack.output.says(FAULT.id, "BLAS") => {
            vec![without_hipblaslt(), without_hipblaslt_in_rocblas()]
        }
        Some(Attention) if is_experimental => vec![without_experimental_attention()],
        Some(Attention) => vec![with_experimental_attention()],
        _ => Vec::new(),
    };
    fixes.iter().filter_map(Fix::change).filter(|change| !stack.has(change)).cloned().collect()
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    use TorchOperation::*;
    let operation = failed.operation().filter(|_| !failed.hung())?;
    let may_be_hipblaslt =
        matches!(operation, Float16Product | Bfloat16Product | Backward) && failed.cure.is_empty();
    let torch = failed.trial.observed.torch.as_ref().map(|build| &*build.version);
    let in_code = choose_rocblas_in_code(torch).filter(|_| may_be_hipblaslt);
    // What works without Triton has nothing to gain from another driver.
    let is_tritons = operation == OuterProduct && !failed.cure.is_empty();
    let driver = (!is_tritons).then(update_driver);
    Some(
        Diagnosis::fail(format!("PyTorch fails in the {operation}"))
            .fixed_by(in_code.into_iter().chain(driver).chain([report_upstream()])),
    )
}

/// There are three ways into hipBLASLt, and a GPU may need all of them closed.
fn around_hipblaslt() -> Vec<Fix> {
    vec![without_fused_bias(), without_hipblaslt(), without_hipblaslt_in_rocblas()]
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

fn without_hipblaslt_in_rocblas() -> Fix {
    let summary = "Stop rocBLAS from passing its work on to hipBLASLt, as it does on RX 9000 cards";
    Fix::new("avoid-hipblaslt-in-rocblas", summary)
        .changing(EnvChange::set(ROCBLAS_USES_HIPBLASLT, "0"))
}

/// Unless `torch` is known to be a version that needs only the variable.
fn choose_rocblas_in_code(torch: Option<&str>) -> Option<Fix> {
    torch.and_then(Version::leading).is_none_or(|torch| torch < FIRST_TORCH_THAT_OBEYS).then(|| {
        let summary = format!(
            "PyTorch before {FIRST_TORCH_THAT_OBEYS} can ignore {PREFER_HIPBLASLT}. Choose rocBLAS \
             at the start of the program with \
             torch.backends.cuda.preferred_blas_library(\"cublas\"), and also set \
             {ROCBLAS_USES_HIPBLASLT}=0 and {NO_FUSED_BIAS}=1"
        );
        Fix::new("choose-rocblas-in-code", summary)
    })
}

fn without_experimental_attention() -> Fix {
    Fix::new("avoid-experimental-attention", "Turn PyTorch's experimental attention kernels off")
        .changing(EnvChange::unset(EXPERIMENTAL_ATTENTION))
}

pub(super) fn with_experimental_attention() -> Fix {
    Fix::new("use-experimental-attention", "Turn PyTorch's experimental attention kernels on")
        .changing(EnvChange::set(EXPERIMENTAL_ATTENTION, "1"))
}

fn by_its_words(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let (what, fixes) = match log.says(FAULT.id, "No available kernel") {
        true => ("finds no attention kernel for this GPU", vec![with_experimental_attention()]),
        false => {
            let installed = stack.python_env().and_then(|python| python.torch.known());
            let torch = installed.map(|build| &*build.version).or(log.torch.as_deref());
            let fixes = around_hipblaslt().into_iter().chain(choose_rocblas_in_code(torch));
            ("fails in a matrix multiplication", fixes.collect())
        }
    };
    Diagnosis { summary: format!("PyTorch {what}"), ..diagnosis }.fixed_by(fixes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Step, TrialPlan};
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
        assert_eq!(
            Vec::from_iter(findings.iter().map(|finding| finding.fixes[0].tested)),
            [true, false]
        );
    }

    #[test]
    fn the_operations_after_one_that_stays_broken_still_run() {
        let machine = Machine::recorded("torch").run(|_| IN_A_PRODUCT);
        assert_eq!(machine.assert_has(&FAULT).ruled_out.len(), 3);
        assert!(
            machine.row(CheckId::Torch).evidence.contains(&"convolution (MIOpen): passed".into())
        );
    }

    #[test]
    fn where_rocblas_passes_the_work_on_both_variables_are_the_tested_cure() {
        let on_rx_9000 = |plan: &TrialPlan| {
            let has = |name| plan.changes.contains(&EnvChange::set(name, "0"));
            let is_avoided = has(PREFER_HIPBLASLT) && has(ROCBLAS_USES_HIPBLASLT);
            if is_avoided { Does::Pass } else { IN_A_PRODUCT }
        };
        let report = Machine::recorded("torch").run(on_rx_9000).report();
        assert_eq!(
            report.tested_fixes.unwrap().commands,
            ["export ROCBLAS_USE_HIPBLASLT=0", "export TORCH_BLAS_PREFER_HIPBLASLT=0"]
        );
        assert!(!fix_ids(&report.findings[0]).contains(&"choose-rocblas-in-code".into()));
    }

    #[test]
    fn they_are_tried_where_the_matrix_test_fails_in_hipblaslt_too() {
        let error = "CUDA error: HIPBLAS_STATUS_INTERNAL_ERROR when calling hipblasLtMatmul";
        let fails = Does::Refuse(Step::Dispatch, error).through(Route::Torch);
        let finding =
            Machine::recorded("torch").run(fails.until(ROCBLAS_USES_HIPBLASLT)).assert_has(&FAULT);
        assert!(finding.fixes[0].tested && fix_ids(&finding)[0] == "avoid-hipblaslt-in-rocblas");
    }

    #[test]
    fn a_torch_that_ignores_the_variable_is_told_to_choose_in_code() {
        let fixes = |torch| {
            let error = "HIPBLAS_STATUS_NOT_SUPPORTED when calling hipblasLtMatmul";
            fix_ids(&Machine::log(&format!("torch {torch}+rocm7.2\n{error}")).assert_has(&FAULT))
        };
        let variables = ["avoid-fused-bias", "avoid-hipblaslt", "avoid-hipblaslt-in-rocblas"];
        assert_eq!(fixes("2.12.0"), variables);
        assert_eq!(fixes("2.9.1"), [&variables[..], &["choose-rocblas-in-code"]].concat());
        let uncured = Machine::recorded("torch").run(|_| IN_A_PRODUCT).assert_has(&FAULT);
        assert_eq!(fix_ids(&uncured)[0], "choose-rocblas-in-code");
    }

    #[test]
    fn an_outer_product_that_fails_in_hipblaslt_gets_that_librarys_cure() {
        let fails = Does::Raise(
            TorchOperation::OuterProduct,
            "HIPBLAS_STATUS_INTERNAL_ERROR when calling x",
        );
        let finding =
            Machine::recorded("torch").run(fails.until(ROCBLAS_USES_HIPBLASLT)).assert_has(&FAULT);
        assert!(finding.fixes[0].tested && fix_ids(&finding)[0] == "avoid-hipblaslt-in-rocblas");
    }
}
