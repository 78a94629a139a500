use super::prelude::*;
use crate::advice::common::unset;
use crate::advice::{prerequisite, python};
use crate::facts::TorchOperation;
use crate::symptoms::clues::TRACEBACK;

const NO_NATIVE_JIT: &str = "TORCH_DISABLE_NATIVE_JIT";
const COMPILER: &str = "CC";
const NO_COMPILER: &str = "Failed to find C compiler";
const NO_HEADER: &str = "Python.h: No such file";

/// The folder of PyTorch's own code for it, as a traceback names it.
pub(crate) static IN_THE_OUTER_PRODUCT: Clue =
    Clue::new("clue:outer-product", &[Signature::new("bmm_outer_product")]);

pub static FAULT: Fault = Fault::new(
    "triton-toolchain-missing",
    Detection::Check(CheckId::Torch),
    "Triton cannot build its kernels, because a compiler or a header is missing",
    "Triton is a compiler for GPU code. When it starts, it compiles a small C module. That needs \
     gcc and Python's header files, and a newly installed WSL distribution has neither. \
     torch.compile and vLLM use Triton. Recent PyTorch also uses it unasked, for a kind of matrix \
     multiplication that most language models have. The doctor runs that multiplication. Its \
     failure is a warning, unless your own program failed in the same way.",
)
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::new(NO_COMPILER),
        Signature::new(NO_HEADER),
        Signature::only_if("ld.lld", |line| line.has("ROCm linker") && line.has("not found")),
    ],
)
.reads(&[Input::Variables(&[NO_NATIVE_JIT, COMPILER])])
.condition(|stack| Holds::no_if(!stack.is_amd))
.rules(&[
    Rule::Try(Order::First, changes_to_try),
    Rule::Explains(Basis::Measurement, explain),
    Rule::ProgramMayGoOn,
])
.clues(&[&IN_THE_OUTER_PRODUCT])
.fit(|diagnosis, log, stack| {
    let alternative = IN_THE_OUTER_PRODUCT.is_in(log).then(without_triton);
    diagnosis.fixed_by([supply(log, stack)].into_iter().chain(alternative))
})
.also_on_linux()
.fixes(|stack| vec![install(stack), without_triton()]);

/// Whether a traceback shows that something else called Triton, such as torch.compile.
pub(crate) fn is_from_other_code(log: &LogFacts) -> bool {
    TRACEBACK.is_in(log) && !IN_THE_OUTER_PRODUCT.is_in(log)
}

/// Whatever is wrong with Triton, PyTorch can do this operation without it.
fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    if failed.operation() != Some(TorchOperation::OuterProduct) {
        return Vec::new();
    }
    let own_compiler = absent_compiler(failed).map(|_| EnvChange::unset(COMPILER));
    let no_triton = without_triton().change().cloned();
    let changes = own_compiler.into_iter().chain(no_triton);
    changes.filter(|change| !failed.target.stack.has(change)).collect()
}

/// The value of `CC`, if Triton could not start it.
fn absent_compiler<'a>(failed: &FailedTrial<'a>) -> Option<&'a str> {
    let compiler = failed.target.facts.variable(COMPILER).into_known()?;
    let error = &failed.trial.observed.refusal.as_ref()?.message;
    let is_about_it = error.ends_with(&format!("'{compiler}'"));
    let cannot_start = ["FileNotFoundError", "PermissionError"].map(|name| error.starts_with(name));
    (is_about_it && cannot_start.contains(&true)).then_some(compiler)
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    failed.operation().filter(|operation| *operation == TorchOperation::OuterProduct)?;
    let (log, stack) = (&failed.stack.output, &failed.target.stack);
    let compiler = absent_compiler(failed);
    let lack = match compiler {
        Some(_) => "the C compiler that the variable CC names cannot be started",
        None if log.says(FAULT.id, NO_COMPILER) => "no C compiler was found",
        None if log.says(FAULT.id, NO_HEADER) => "Python's header file Python.h was not found",
        None if log.shows(FAULT.id) => "ROCm's linker, ld.lld, was not found",
        None => return None,
    };
    let needs_no_install = failed.cure == [EnvChange::unset(COMPILER)];
    let fixes = compiler.map(|_| unset(COMPILER)).into_iter();
    let fixes = fixes.chain((!needs_no_install).then(|| supply(log, stack)));
    let summary = format!("PyTorch fails in an operation that language models use, because {lack}");
    Some(Diagnosis::fail(summary).fixed_by(fixes))
}

fn supply(log: &LogFacts, stack: &Stack) -> Fix {
    if log.says(FAULT.id, "ld.lld") { name_the_linker() } else { install(stack) }
}

fn without_triton() -> Fix {
    let summary = "Make PyTorch use its ready-made GPU code instead of compiling some with \
                   Triton. This does not help torch.compile or vLLM";
    Fix::new("avoid-triton-in-torch", summary).changing(EnvChange::set(NO_NATIVE_JIT, "1"))
}

fn install(stack: &Stack) -> Fix {
    let setup = stack.python_env().and_then(|python| python.setup.as_ref());
    let version = setup.and_then(|setup| setup.python_version);
    prerequisite::compiler(&python::interpreter(stack), version, stack).by_unlinked_user()
}

fn name_the_linker() -> Fix {
    Fix::new(
        "name-triton-linker",
        "Set TRITON_HIP_LLD_PATH to the path of ld.lld in ROCm's llvm/bin directory",
    )
    .by_user("ROCm/TheRock/issues/2006")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{End, Step};
    use crate::report::Verdict;
    use crate::testing::{Does, Machine, fix_ids};

    const ERROR: &str = "RuntimeError: Failed to find C compiler. Please specify via CC";
    const INSTALL: &str = "install-gcc-and-python-headers";
    const AVOID: &str = "avoid-triton-in-torch";

    fn raising(error: &'static str) -> Machine {
        let fails = Does::Raise(TorchOperation::OuterProduct, error);
        Machine::recorded("torch").run(fails.until(NO_NATIVE_JIT))
    }

    fn traceback(through: &str, error: &str) -> String {
        format!("Traceback (most recent call last):\n  File \"/env/torch/{through}.py\"\n{error}")
    }

    /// Each finding's id, severity and first fix, beside a program that failed with `output`.
    fn beside(machine: Machine, output: &str) -> Vec<(&'static str, Severity, String)> {
        let findings = machine.watching(End::Exited(1), output).report().findings;
        findings
            .iter()
            .map(|finding| (finding.id, finding.severity, fix_ids(finding).remove(0)))
            .collect()
    }

    #[test]
    fn the_fix_is_for_what_is_missing() {
        let fix = |error| {
            fix_ids(&Machine::log(&format!("torch 2.9.1+rocm7.2\n{error}")).assert_has(&FAULT))
        };
        assert_eq!(
            fix("RuntimeError: Failed to find C compiler."),
            ["install-gcc-and-python-headers"]
        );
        assert_eq!(fix("ROCm linker /opt/rocm/llvm/bin/ld.lld not found."), ["name-triton-linker"]);
        Machine::log("fatal error: Python.h: No such file or directory").assert_lacks(&FAULT);
    }

    #[test]
    fn a_log_gets_the_variable_only_for_the_operation_that_it_helps() {
        let fixes = |through| {
            let text = format!("torch 2.14.0+rocm10.1.0\n{}", traceback(through, ERROR));
            fix_ids(&Machine::log(&text).assert_has(&FAULT))
        };
        assert_eq!(fixes("_native/ops/bmm_outer_product/triton_impl"), [INSTALL, AVOID]);
        assert_eq!(fixes("_inductor/compile_fx"), [INSTALL]);
    }

    #[test]
    fn on_a_machine_it_is_a_warning_with_a_tested_alternative() {
        for (machine, lack) in
            [("torch-no-compiler", "C compiler"), ("torch-no-headers", "Python.h")]
        {
            let machine = Machine::recorded(machine);
            let finding = machine.assert_has(&FAULT);
            assert!(finding.summary.contains(lack) && finding.fixes[0].tested);
            assert_eq!(fix_ids(&finding), [AVOID, INSTALL]);
            assert_eq!(machine.report().verdict, Verdict::Degraded);
        }
        Machine::recorded("torch-triton").assert_lacks(&FAULT);
    }

    #[test]
    fn a_compiler_that_cc_names_wrongly_needs_no_install() {
        let error = "FileNotFoundError: [Errno 2] No such file or directory: 'gcc-9'";
        let fails = Does::Raise(TorchOperation::OuterProduct, error).until(COMPILER);
        let finding =
            Machine::recorded("torch").set(COMPILER, "gcc-9").run(fails).assert_has(&FAULT);
        assert_eq!((fix_ids(&finding), finding.fixes[0].tested), (vec!["unset-cc".into()], true));
        raising(error).assert_lacks(&FAULT);
    }

    #[test]
    fn any_failure_of_the_outer_product_is_only_a_warning() {
        let operation = TorchOperation::OuterProduct;
        for does in [
            Does::Raise(operation, "RuntimeError: HIP error: invalid device function"),
            Does::Raise(operation, "ImportError: libtriton.so"),
            Does::GiveNans(operation),
            Does::HangIn(operation, Step::Operate),
            Does::HangIn(operation, Step::Wait),
        ] {
            let report = Machine::recorded("torch").run(does.until(NO_NATIVE_JIT)).report();
            assert_eq!(report.verdict, Verdict::Degraded, "{does:?}");
            assert_eq!(fix_ids(&report.findings[0])[0], AVOID);
        }
    }

    #[test]
    fn a_first_compilation_that_outlasts_its_allowance_is_no_alarm() {
        let slow = Does::HangIn(TorchOperation::OuterProduct, Step::Operate).in_operations();
        let report = Machine::recorded("torch").run(slow.once()).report();
        assert!(report.verdict == Verdict::Ready && report.tested_fixes.is_none());
    }

    #[test]
    fn it_is_the_cause_only_for_a_program_that_failed_on_it() {
        let in_it = |error| traceback("_native/ops/bmm_outer_product/triton_impl", error);
        for output in [ERROR, &in_it(ERROR)] {
            assert_eq!(beside(raising(ERROR), output), [(FAULT.id, Severity::Fail, AVOID.into())]);
        }
        let compiling = traceback("_inductor/compile_fx", ERROR);
        assert_eq!(
            beside(raising(ERROR), &compiling),
            [(FAULT.id, Severity::Fail, INSTALL.into())]
        );
        for output in ["KeyError: 'model'", "RuntimeError: HIP error: unknown error"] {
            let findings = beside(raising(ERROR), output);
            assert_eq!((findings[0].0, findings[1].1), ("program-failed", Severity::Warn));
        }
        let other = "ImportError: libtriton.so";
        assert_eq!(
            beside(raising(other), &in_it(other)),
            [("torch-operation-failed", Severity::Fail, AVOID.into())]
        );
        let survived =
            Machine::recorded("torch-no-compiler").watching(End::Exited(0), ERROR).report();
        assert_eq!((survived.verdict, survived.findings.len()), (Verdict::Degraded, 1));
    }

    #[test]
    fn a_server_whose_own_compilation_fails_is_not_given_the_cure_of_our_operation() {
        let output =
            "Traceback (most recent call last):\nInductorError: Failed to find C compiler.";
        let machine =
            Machine::recorded("torch-no-compiler").watching(crate::facts::End::Exited(0), output);
        assert!(machine.report().tested_fixes.is_none());
        assert_eq!(
            crate::testing::fix_ids(&machine.assert_has(&FAULT)),
            ["install-gcc-and-python-headers"]
        );
    }
}
