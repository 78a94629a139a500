use super::dxg_detection_unset;
use crate::facts::{CheckId, EnvChange, Generation, LogFacts, Runtime};
use crate::fix::Fix;
use crate::fix::common::replace_rocm;
use crate::messages::shared::{INIT_FAILED, NO_GGML_GPUS, NO_KFD};
use crate::model::{Detection, Diagnosis, Fault, Likelihood, Rule, Target};
use crate::tables::releases::FIRST_ROCM_WITH_BRIDGE;
use crate::variables::{DETECTION, LIBRARY_PATH};

pub static FAULT: Fault = Fault::new(
    "native-runtime-on-wsl",
    Detection::Check(CheckId::Runtime),
    "This ROCm is built for native Linux only",
    "A stock HSA runtime before ROCm 7.1 knows only /dev/kfd. It reports \
     HSA_STATUS_ERROR_OUT_OF_RESOURCES, though nothing is short of resources.",
)
.upstream("ROCm/legacy-rocm-build/issues/5535")
.rules(&[
    Rule::StopsStartup(predict),
    Rule::may_cause(&NO_KFD, 1),
    Rule::Causes { message: &INIT_FAILED, rank: 2, weigh: behind_failed_init },
    Rule::Causes { message: &NO_GGML_GPUS, rank: 2, weigh: behind_ggml },
])
.fixes(replace_rocm);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = target.runtime_that(Generation::KfdOnly)?;
    let newer = target.install()?.wsl_runtimes_on_disk.first().map(|file| {
        Fix::new("use-newer-runtime", "Use the newer runtime that is already installed")
            .changing(EnvChange::prepend(LIBRARY_PATH, file.parent()))
    });
    let summary = format!("{} knows only /dev/kfd, which WSL does not have", runtime.label());
    let diagnosis = Diagnosis::fail(summary).because_all(evidence(target, runtime));
    Some(diagnosis.fixed_by(newer.into_iter().chain(replace_rocm(&target.context))))
}

/// How we know that the target's runtime cannot use `/dev/dxg`.
pub(super) fn evidence(target: &Target, runtime: &Runtime) -> [String; 2] {
    [target.loads(runtime), format!("That file names neither {DETECTION} nor libdxcore")]
}

fn is_too_old(log: &LogFacts) -> bool {
    log.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE)
}

/// With a release or a librocdxg in the text, the runtime is probably new enough.
fn behind_failed_init(log: &LogFacts) -> Likelihood {
    let names_no_version = log.rocm.or(log.librocdxg).is_none();
    let is_left = names_no_version && dxg_detection_unset::is_on_before(&INIT_FAILED, log);
    Likelihood::Certain.when(is_too_old(log)).max(Likelihood::Likely.when(is_left))
}

fn behind_ggml(log: &LogFacts) -> Likelihood {
    Likelihood::Likely
        .when(is_too_old(log) || dxg_detection_unset::is_on_before(&NO_GGML_GPUS, log))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Install;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn a_runtime_that_knows_only_kfd_is_a_fault_on_wsl_alone() {
        Machine::recorded("native-runtime").assert_has(&FAULT);
        Machine::recorded("case-e")
            .runtime(|own| own.generation = Generation::KfdOnly)
            .passive()
            .assert_lacks(&FAULT);
    }

    #[test]
    fn a_newer_runtime_on_disk_comes_first() {
        let newer = |install: &mut Install| {
            install.wsl_runtimes_on_disk = vec!["/opt/rocm-7.2.4/lib/libhsa-runtime64.so".into()]
        };
        let finding = Machine::recorded("native-runtime").install(newer).assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["use-newer-runtime", "remove-rocm", "install-rocm"]);
    }

    #[test]
    fn in_a_log_an_old_release_leaves_no_other_cause() {
        let finding = Machine::log("ROCm version: 6.4.2\nhsa_init Failed").assert_has(&FAULT);
        assert!(finding.also_possible.is_empty());
        Machine::log("ROCm version: 7.1.0\nhsa_init Failed").assert_lacks(&FAULT);
    }
}
