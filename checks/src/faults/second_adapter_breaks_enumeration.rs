use super::prelude::*;
use crate::install::rocm;

pub static FAULT: Fault = Fault::new(
    "second-adapter-breaks-enumeration",
    Detection::Check(CheckId::HsaAgents),
    "Another display adapter makes ROCm 6.3.4 for WSL abort",
    "ROCm 6.3.4 for WSL cannot list any GPU if the PC also has a display adapter that it does not \
     support. That is most often an NVIDIA card. Newer ROCm releases reach the GPU through the \
     library librocdxg, which skips such adapters.",
)
.upstream("ROCm/legacy-rocm-build/issues/4460")
.signatures(
    SymptomKind::Crash,
    &[Signature::only_if("thunk_proxy::QueryAdapterInfo", |line| line.has("Assertion"))],
)
.rules(&[
    Rule::MayStopStartup(risk),
    Rule::Explains(Basis::Output, |failed| {
        confirmed(failed).filter(|_| FAULT.is_shown(&failed.stack))
    }),
    Rule::Explains(Basis::Circumstances, |failed| Some(confirmed(failed)?.inferred())),
])
.fixes(fixes);

fn risk(target: &Target) -> Option<Diagnosis> {
    target
        .runtime_that(Generation::LegacyWsl)
        .filter(|runtime| runtime.rocm == Some(Version::new([6, 3, 4])))?;
    let other = target
        .facts
        .adapters()
        .iter()
        .find(|adapter| !adapter.is_amd() && !adapter.is_software())?;
    Some(Diagnosis::warn(format!(
        "ROCm 6.3.4 for WSL aborts if there is another display adapter, and this PC has {}",
        other.label()
    )))
}

fn confirmed(failed: &FailedTrial) -> Option<Diagnosis> {
    let has_aborted = failed.is_at_startup() && failed.trial.process.crashed();
    Some(risk(failed.target).filter(|_| has_aborted)?.with_severity(Severity::Fail))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let disable =
        Fix::new("disable-other-adapters", "Disable the other display adapters in Device Manager")
            .at(FixPlace::Windows);
    [disable.by_maintainer("ROCm/legacy-rocm-build/issues/4460")]
        .into_iter()
        .chain(rocm::replace(stack))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine};

    #[test]
    fn only_that_one_release_is_at_risk() {
        let machine = Machine::recorded("legacy-beside-nvidia");
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Warn);
        machine
            .runtime(|runtime| runtime.rocm = Some(Version::new([6, 4, 1])))
            .assert_lacks(&FAULT);
    }

    #[test]
    fn an_abort_confirms_it_and_a_start_clears_it() {
        let machine = || Machine::recorded("legacy-beside-nvidia");
        assert_eq!(machine().run(|_| Does::Crash("")).assert_has(&FAULT).severity, Severity::Fail);
        machine().run(|_| Does::Pass).assert_lacks(&FAULT);
    }
}
