use super::prelude::*;
use crate::variables::DETECTION;

pub static FAULT: Fault = Fault::new(
    "dxg-detection-unset",
    Detection::Check(CheckId::HsaAgents),
    "ROCm is not looking for the WSL GPU",
    "Programs find no GPU, because ROCm's runtime, libhsa-runtime64, does not look for WSL's GPU \
     device, /dev/dxg. From ROCm 7.1 until 7.13, it looks only if the environment variable \
     HSA_ENABLE_DXG_DETECTION is exactly 1. ROCm 7.13 and later look unless the variable is 0. The \
     release that counts is that of the copy of ROCm that your program loads. Services and \
     containers do not read your shell's profile, so the variable must be set for them separately.",
)
.upstream("ROCm/librocdxg/issues/34")
.reads(&[Input::Variable(DETECTION)])
.condition(holds)
.rules(&[
    Rule::StopsStartup(predict),
    // Without it, ROCr does not even look for librocdxg.
    Rule::Try(Order::First, changes_to_try),
    Rule::CuredBy(cured_by),
])
.fixes(|_| vec![fix()]);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = target.runtime_on_wsl().filter(|_| holds(&target.stack).reason().is_some())?;
    let value = target.facts.variable(DETECTION).into_known();
    let setting = value.map_or("is not set".into(), |value| format!("is \"{value}\", not 1"));
    let rule = match value {
        Some("0") => "With the value 0, no release of ROCm uses /dev/dxg",
        _ => "ROCm before 7.13 uses /dev/dxg only when this variable is 1",
    };
    let diagnosis = Diagnosis::fail(format!("{} is not looking for the WSL GPU", runtime.label()));
    Some(
        diagnosis.because(format!("{DETECTION} {setting}. {rule}")).expecting_cure(Some(turn_on())),
    )
}

/// A prediction must be sure. A trial is cheap, and settles what the files could not.
fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let may_be_off = failed.target.runtime_on_wsl().is_some() && !FAULT.is_excluded(&failed.stack);
    Vec::from_iter((may_be_off && failed.health == Health::NoGpu).then(turn_on))
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    (*change == turn_on())
        .then(|| Diagnosis::fail(format!("{} is not looking for the WSL GPU", failed.route())))
}

pub(super) fn turn_on() -> EnvChange {
    EnvChange::set(DETECTION, "1")
}

fn fix() -> Fix {
    Fix::new("enable-dxg-detection", "Tell ROCm to use /dev/dxg")
        .changing(turn_on())
        .by_maintainer("ROCm/librocdxg/issues/34")
}

fn holds(stack: &Stack) -> Holds {
    match stack.detects_dxg {
        Some(false) => Holds::Yes(format!("{DETECTION} is not 1")),
        is_on => Holds::no_if(is_on.is_some()),
    }
    .unless(stack.predates_bridge())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, commands};

    #[test]
    fn before_7_13_only_exactly_1_will_do() {
        let passive = || Machine::healthy().passive();
        assert!(passive().unset(DETECTION).assert_has(&FAULT).inferred);
        passive().set(DETECTION, "true").assert_has(&FAULT);
        passive().set(DETECTION, "1").assert_lacks(&FAULT);
    }

    #[test]
    fn from_7_13_only_0_turns_it_off() {
        let newer = || {
            Machine::healthy()
                .passive()
                .runtime(|runtime| runtime.hsa_version = Some(Version::new([1, 21])))
        };
        newer().unset(DETECTION).assert_lacks(&FAULT);
        newer().set(DETECTION, "0").assert_has(&FAULT);
    }

    #[test]
    fn an_unknown_release_is_not_condemned_but_tested() {
        let unknown = Machine::healthy()
            .unset(DETECTION)
            .runtime(|runtime| (runtime.hsa_version, runtime.rocm) = (None, None));
        let unknown = unknown.passive();
        unknown.assert_lacks(&FAULT);
        let finding = unknown.run(Does::FindNoGpu.until(DETECTION)).assert_has(&FAULT);
        assert!(
            finding.fixes[0].tested && commands(&finding) == ["export HSA_ENABLE_DXG_DETECTION=1"]
        );
    }

    #[test]
    fn a_variable_that_was_not_recorded_is_not_unset() {
        Machine::healthy().passive().without_record_of(DETECTION).assert_lacks(&FAULT);
    }

    #[test]
    fn in_a_log_only_a_setting_before_the_failure_is_the_reporters() {
        Machine::log("hsa_init Failed\ntry HSA_ENABLE_DXG_DETECTION=1").assert_has(&FAULT);
        Machine::log("HSA_ENABLE_DXG_DETECTION=1\nhsa_init Failed").assert_lacks(&FAULT);
        let newer = |text: &str| Machine::log(&format!("ROCm version: 7.14.0\n{text}"));
        newer("HSA_ENABLE_DXG_DETECTION=0\nhsa_init Failed").assert_has(&FAULT);
        newer("hsa_init Failed\nnever set HSA_ENABLE_DXG_DETECTION=0").assert_lacks(&FAULT);
    }

    #[test]
    fn in_a_log_the_last_setting_before_the_failure_counts() {
        let log = |first, last| {
            Machine::log(&format!("{DETECTION}={first}\n{DETECTION}={last}\nhsa_init Failed"))
        };
        log(1, 0).assert_has(&FAULT);
        log(0, 1).assert_lacks(&FAULT);
        Machine::log(&format!("{DETECTION}=1\nunset {DETECTION}\nhsa_init Failed"))
            .assert_has(&FAULT);
    }
}
