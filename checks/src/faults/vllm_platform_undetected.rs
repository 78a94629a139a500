use crate::facts::{CheckId, EnvChange, Fact, LogFacts, Origin, Sighting, Vllm};
use crate::fix::{Fix, FixContext};
use crate::messages::clues::AMD;
use crate::messages::{Clue, Signature};
use crate::model::{Detection, Diagnosis, Fault, Rule, Run};

const WSL_AMDSMI: &str = "/opt/rocm-wsl/share/amd_smi";

static PLATFORM_FOUND: Clue =
    Clue::new("clue:vllm-platform-found", &[Signature::new("Automatically detected platform")]);

pub static FAULT: Fault = Fault::new(
    "vllm-platform-undetected",
    Detection::Check(CheckId::Frameworks),
    "vLLM does not recognise ROCm on WSL",
    "Older vLLM detects ROCm only through amdsmi. The stock one cannot start on WSL, so vLLM \
     finds no GPU though PyTorch does.",
)
.upstream("vllm-project/vllm/pull/38434")
.signatures(&[
    Signature::new("Failed to infer device type"),
    Signature::new("running on UnspecifiedPlatform"),
    Signature::new("ROCm platform is not available because"),
    Signature::new("Device string must not be empty"),
])
.rules(&[
    Rule::Machine(|run| Vec::from_iter(detect(run))),
    Rule::Notes(&PLATFORM_FOUND),
    Rule::Excuse(is_only_debug_output),
])
.fixes(fixes);

/// vLLM is not run. The probe reads its `platforms/__init__.py` for a way other than amdsmi to
/// recognise ROCm, and looks at which amdsmi Python would import.
fn detect(run: &Run) -> Option<Diagnosis> {
    let (python, severity) = run.python_on_wsl()?;
    let Vllm { version, has_rocm_fallback, has_wsl_amdsmi, .. } = python.vllm.as_ref()?;
    (*has_rocm_fallback == Fact::Known(false) && !has_wsl_amdsmi).then(|| {
        let summary = format!(
            "vLLM {version} detects ROCm only through amdsmi, and the stock one cannot start on WSL"
        );
        Diagnosis::new(severity, summary).inferred()
    })
}

/// vLLM's debug log says why each platform that it tries is unavailable, on every machine.
fn is_only_debug_output(line: &Sighting, log: &LogFacts) -> bool {
    let is_about_rocm = AMD.is_in(log) || log.origin == Some(Origin::Wsl);
    line.text.contains("not available because") && (PLATFORM_FOUND.is_in(log) || !is_about_rocm)
}

pub(super) fn install_newer(context: &FixContext) -> Fix {
    let pip = context.pip();
    Fix::new("install-rocm-vllm", "Install a vLLM that falls back on PyTorch to detect ROCm")
        .run(format!(
            "{pip} install 'vllm==0.29.0+rocm723' --extra-index-url https://wheels.vllm.ai/rocm/"
        ))
        .by_user("vllm-project/vllm/pull/38434")
}

fn fixes(context: &FixContext) -> Vec<Fix> {
    let amdsmi = Fix::new(
        "use-wsl-amdsmi",
        "Or, with rocdxg-amd-smi-lib installed, have Python import its amdsmi",
    )
    .changing(EnvChange::prepend("PYTHONPATH", WSL_AMDSMI.into()));
    vec![install_newer(context), amdsmi.by_unlinked_user()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn a_fallback_or_the_wsl_amdsmi_is_enough_and_an_unread_source_is_not_condemned() {
        let old = || Machine::recorded("old-frameworks");
        assert_eq!(fix_ids(&old().assert_has(&FAULT)), ["install-rocm-vllm", "use-wsl-amdsmi"]);
        old().vllm(|own| own.has_rocm_fallback = Fact::Known(true)).assert_lacks(&FAULT);
        old().vllm(|own| own.has_rocm_fallback = Fact::unknown("unreadable")).assert_lacks(&FAULT);
        old().vllm(|own| own.has_wsl_amdsmi = true).assert_lacks(&FAULT);
    }

    #[test]
    fn the_debug_line_counts_only_on_rocm_and_where_no_platform_was_found() {
        let debug = "ROCm platform is not available because: No module named 'amdsmi'";
        Machine::log(&format!("On WSL2:\n{debug}")).assert_has(&FAULT);
        Machine::log(debug).assert_lacks(&FAULT);
        Machine::log(&format!("On WSL2:\n{debug}\nAutomatically detected platform rocm."))
            .assert_lacks(&FAULT);
    }
}
