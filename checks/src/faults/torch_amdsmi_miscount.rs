use super::prelude::*;
use crate::advice::python::{Pip, install_vllm};
use crate::advice::wsl_smi::use_wsl_amdsmi;
use crate::facts::{DeviceCounts, Trial};

pub static FAULT: Fault = Fault::new(
    "torch-amdsmi-miscount",
    Detection::Check(CheckId::Torch),
    "PyTorch gets the wrong number of GPUs from the amdsmi package",
    "amdsmi is AMD's Python package for monitoring GPUs. If it is installed, \
     torch.cuda.device_count() asks it for the number of GPUs, instead of asking HIP, the ROCm \
     library that runs PyTorch's GPU work. Newer PyTorch does so only until the GPU is first used, \
     so only programs that count GPUs before that get the wrong number. Nothing is wrong with \
     PyTorch itself.",
)
.upstream("pytorch/pytorch/issues/186516")
.rules(&[Rule::EachTarget(detect), Rule::Explains(Basis::Circumstances, explain)])
.fixes(fixes);

fn describe(trial: &Trial) -> Option<Diagnosis> {
    let DeviceCounts { amdsmi, hip } = trial.observed.device_counts?;
    Some(Diagnosis::warn(format!(
        "torch.cuda.device_count() returns {amdsmi}, which it gets from the amdsmi package, but \
         HIP finds {hip}"
    )))
}

fn detect(target: &Target) -> Vec<Diagnosis> {
    let first = target.results.on(Route::Torch).find_map(|series| describe(series.last));
    Vec::from_iter(first.filter(|_| !FAULT.stops(target)))
}

/// Older torch keeps amdsmi's count, and refuses every GPU beyond it.
fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let diagnosis =
        describe(failed.trial).filter(|_| failed.health == Health::NoGpu && failed.was_refused());
    let (diagnosis, stack) = (diagnosis?.with_severity(Severity::Fail), &failed.target.stack);
    // Starting the GPU first does not help this torch, and vLLM chooses which torch there is.
    let is_only_that = fixes(stack) == [start_before_counting()];
    Some(if is_only_that { diagnosis.fixed_by([install_vllm(stack)]) } else { diagnosis })
}

fn start_before_counting() -> Fix {
    Fix::new(
        "start-gpu-before-counting",
        "This is harmless unless your program sees the wrong number of GPUs. If it does, make it \
         call torch.cuda.init() before it counts them",
    )
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let (pip, vllm) = (Pip::of(stack), stack.python_env().and_then(|python| python.vllm.as_ref()));
    match vllm {
        // vLLM cannot do without the package.
        Some(vllm) if vllm.has_wsl_amdsmi || stack.is_native_linux => Vec::new(),
        Some(_) => vec![use_wsl_amdsmi(stack).unwrap_or_else(start_before_counting)],
        None => {
            let fix = Fix::new(
                "remove-amdsmi",
                "Remove the amdsmi package, so that PyTorch counts GPUs through HIP",
            );
            vec![if pip.is_new() {
                fix
            } else {
                fix.run(format!("{} amdsmi", pip.command("uninstall")))
            }]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Step;
    use crate::testing::{Does, Machine, fix_ids};

    fn miscounting(mut machine: Machine) -> Machine {
        let torch =
            machine.facts.trials.iter_mut().find(|trial| trial.plan.route == Route::Torch).unwrap();
        torch.observed.device_counts = Some(DeviceCounts { amdsmi: 0, hip: 1 });
        machine
    }

    #[test]
    fn it_is_a_warning_where_torch_still_works() {
        Machine::recorded("torch").assert_lacks(&FAULT);
        let finding = miscounting(Machine::recorded("torch").without_vllm()).assert_has(&FAULT);
        assert_eq!(
            (finding.severity, fix_ids(&finding)),
            (Severity::Warn, vec!["remove-amdsmi".into()])
        );
    }

    #[test]
    fn it_is_the_one_failure_where_torch_keeps_the_count_and_vllm_keeps_its_package() {
        let refuses = Does::Refuse(Step::ListDevices, "AssertionError: Invalid device id");
        let report =
            miscounting(Machine::recorded("torch").run(refuses.through(Route::Torch).always()))
                .report();
        let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
        assert_eq!((finding.id, finding.severity), (FAULT.id, Severity::Fail));
        assert_eq!(fix_ids(finding), ["use-wsl-amdsmi"]);
    }

    #[test]
    fn vllm_on_rocm_10_is_not_given_the_wsl_amdsmi() {
        let on_rocm_10 = |machine: Machine| {
            let machine = machine.runtime(|runtime| runtime.rocm = Version::leading("10.1"));
            fix_ids(&miscounting(machine).assert_has(&FAULT))
        };
        assert_eq!(on_rocm_10(Machine::recorded("torch")), ["start-gpu-before-counting"]);
        let refuses = Does::Refuse(Step::ListDevices, "AssertionError: Invalid device id");
        let older = Machine::recorded("torch").run(refuses.through(Route::Torch).always());
        assert_eq!(on_rocm_10(older), ["install-rocm-vllm"]);
    }
}
