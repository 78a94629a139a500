use super::prelude::*;
use crate::advice::python::install_vllm;
use crate::advice::wsl_smi::use_wsl_amdsmi;
use crate::facts::Vllm;

static PLATFORM_FOUND: Clue =
    Clue::new("clue:vllm-platform-found", &[Signature::new("Automatically detected platform")]);

pub static FAULT: Fault = Fault::new(
    "vllm-platform-undetected",
    Detection::Check(CheckId::Frameworks),
    "vLLM does not recognise ROCm on WSL",
    "Older vLLM detects ROCm only through amdsmi, AMD's Python package for monitoring GPUs. The \
     standard amdsmi cannot start on WSL, so vLLM finds no GPU, although PyTorch does.",
)
.upstream("vllm-project/vllm/pull/38434")
.signatures(
    SymptomKind::NoGpu,
    &[
        Signature::new("Failed to infer device type|running on UnspecifiedPlatform"),
        Signature::new("ROCm platform is not available because|Device string must not be empty"),
    ],
)
.condition(holds)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.clues(&[&PLATFORM_FOUND])
.fixes(|stack| {
    let upgrade = install_vllm(stack).by_user("vllm-project/vllm/pull/38434");
    [upgrade].into_iter().chain(use_wsl_amdsmi(stack)).collect()
});

/// vLLM is not run. The probe reads its `platforms/__init__.py` for a way other than amdsmi to
/// recognise ROCm, and looks at which amdsmi Python would import.
fn detect(run: &Run) -> Option<Diagnosis> {
    let (python, severity) = run.python_on_wsl()?;
    let Vllm { version, has_rocm_fallback, has_wsl_amdsmi, .. } = python.vllm.as_ref()?;
    (*has_rocm_fallback == Fact::Known(false) && !has_wsl_amdsmi).then(|| {
        let summary = format!(
            "vLLM {version} detects ROCm only through amdsmi, and the standard amdsmi cannot start \
             on WSL"
        );
        Diagnosis::new(severity, summary).inferred()
    })
}

/// vLLM's debug log says why each platform that it tries is unavailable, on every machine.
fn holds(stack: &Stack) -> Holds {
    let is_debug_output =
        stack.output.showing(FAULT.id).all(|line| line.text.has("not available because"));
    let is_about_rocm = stack.origin == Some(Origin::Wsl) || stack.gfx.is_some();
    Holds::no_if(
        is_debug_output
            && !stack.is_measured()
            && (PLATFORM_FOUND.is_in(&stack.output) || !is_about_rocm),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands, fix_ids};

    #[test]
    fn a_fallback_or_the_wsl_amdsmi_is_enough_and_an_unread_source_is_not_condemned() {
        let old = || Machine::recorded("old-frameworks");
        assert_eq!(fix_ids(&old().assert_has(&FAULT)), ["install-rocm-vllm", "use-wsl-amdsmi"]);
        old().vllm(|vllm| vllm.has_rocm_fallback = Fact::Known(true)).assert_lacks(&FAULT);
        old()
            .vllm(|vllm| vllm.has_rocm_fallback = Fact::unknown("unreadable"))
            .assert_lacks(&FAULT);
        old().vllm(|vllm| vllm.has_wsl_amdsmi = true).assert_lacks(&FAULT);
    }

    #[test]
    fn the_debug_line_counts_only_on_rocm_and_where_no_platform_was_found() {
        let debug = "ROCm platform is not available because: No module named 'amdsmi'";
        Machine::log(&format!("On WSL2:\n{debug}")).assert_has(&FAULT);
        Machine::log(debug).assert_lacks(&FAULT);
        Machine::log(&format!("On WSL2:\n{debug}\nAutomatically detected platform rocm."))
            .assert_lacks(&FAULT);
    }

    #[test]
    fn vllm_comes_from_its_releases_index_and_only_into_python_3_12() {
        let commands_on = |python| {
            let machine = Machine::recorded("old-frameworks");
            commands(
                &machine
                    .python_setup(|setup| setup.python_version = Version::leading(python))
                    .assert_has(&FAULT),
            )
        };
        for commands in ["3.12", "3.13"].map(|version| commands_on(version).concat()) {
            assert!(commands.contains("uv venv --python 3.12 ~/vllm-0.29.0-rocm723-venv "));
            assert!(commands.contains("--extra-index-url https://wheels.vllm.ai/rocm/0.29.0/"));
        }
        assert_eq!(commands_on("3.12").last().unwrap(), "source /opt/rocm-wsl/.env.sh");
    }

    #[test]
    fn the_wsl_amdsmi_is_not_offered_for_rocm_10() {
        let machine = Machine::recorded("old-frameworks")
            .runtime(|runtime| runtime.rocm = Version::leading("10.1"));
        assert_eq!(fix_ids(&machine.assert_has(&FAULT)), ["install-rocm-vllm"]);
    }
}
