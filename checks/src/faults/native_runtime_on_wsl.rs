use super::prelude::*;
use crate::evidence::owner::Owner;
use crate::facts::{ConsumerKind, Detail, FoundBy, Runtime};
use crate::install::rocm;
use crate::symptoms::clues::OLLAMA;
use crate::tables::releases::{FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITH_GENERIC_ISA};
use crate::variables::{DETECTION, LIBRARY_PATH};

pub static FAULT: Fault = Fault::new(
    "native-runtime-on-wsl",
    Detection::Check(CheckId::Runtime),
    "This ROCm is built for native Linux only",
    "Before ROCm 7.1, the standard build of ROCm's runtime, libhsa-runtime64, does not support \
     WSL. It can reach a GPU only through /dev/kfd, the GPU device of native Linux, which WSL does \
     not have. It then reports HSA_STATUS_ERROR_OUT_OF_RESOURCES, although no resource has run \
     out.",
)
.upstream("ROCm/legacy-rocm-build/issues/5535")
.condition(holds)
.rules(&[Rule::StopsStartup(predict)])
.fixes(rocm::replace);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = target.runtime_that(Generation::KfdOnly)?;
    let summary = format!("This build of {} does not support WSL", runtime.label());
    let diagnosis = Diagnosis::fail(summary).because_all(evidence(target, runtime));
    Some(
        diagnosis
            .fixed_by(use_newer(target, runtime).into_iter().chain(rocm::replace(&target.stack))),
    )
}

/// A bundle or an RPATH outranks the library path, and an older HIP refuses a newer runtime's GPUs.
fn use_newer(target: &Target, old: &Runtime) -> Option<Fix> {
    let file = target.install()?.wsl_runtimes_on_disk.first()?;
    let is_the_systems = target.stack.owner_of(&old.library.path) == Owner::Amd;
    let has_old_hip = target.consumer.kind != ConsumerKind::System
        && old.rocm < Some(FIRST_ROCM_WITH_GENERIC_ISA);
    (is_the_systems && old.library.found_by != FoundBy::Rpath && !has_old_hip).then(|| {
        Fix::new("use-newer-runtime", "Use the newer ROCm runtime that is already installed")
            .changing(EnvChange::prepend(LIBRARY_PATH, file.parent()))
    })
}

/// How we know that the target's runtime cannot use `/dev/dxg`.
pub(super) fn evidence(target: &Target, runtime: &Runtime) -> [String; 2] {
    [
        target.loads(runtime),
        format!(
            "That file has no sign of WSL support: it mentions neither {DETECTION} nor libdxcore"
        ),
    ]
}

fn holds(stack: &Stack) -> Holds {
    let (rocm, log) = (stack.rocm, &stack.output);
    match (stack.generation, rocm) {
        (Some(Generation::KfdOnly), Some(rocm)) => stack
            .yes(&[Detail::Rocm], format!("AMD published no build of ROCm {rocm} for WSL"))
            // Ollama does not use the system's.
            .only_if(!OLLAMA.is_in(log)),
        (Some(generation), _) => Holds::no_if(generation != Generation::KfdOnly),
        (None, _) => Holds::no_if(rocm >= Some(FIRST_ROCM_WITH_BRIDGE)),
    }
    .unless(stack.runtime_has_gpu)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Install;
    use crate::testing::{Machine, commands, fix_ids};

    #[test]
    fn a_runtime_that_knows_only_kfd_is_a_fault_on_wsl_alone() {
        Machine::recorded("native-runtime").assert_has(&FAULT);
        Machine::recorded("wrong-results")
            .runtime(|runtime| runtime.generation = Generation::KfdOnly)
            .passive()
            .assert_lacks(&FAULT);
    }

    #[test]
    fn a_newer_runtime_on_disk_is_used_and_never_removed() {
        let newer = |install: &mut Install| {
            install.wsl_runtimes_on_disk = vec!["/opt/rocm-7.2.4/lib/libhsa-runtime64.so".into()]
        };
        let finding = Machine::recorded("native-runtime").install(newer).assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["use-newer-runtime", "use-build-for-installed-rocm"]);
    }

    #[test]
    fn in_a_log_an_old_release_leaves_no_other_cause() {
        let finding = Machine::log("ROCm version: 6.4.2\nhsa_init Failed").assert_has(&FAULT);
        assert!(finding.also_possible.is_empty());
        Machine::log("ROCm version: 7.1.0\nhsa_init Failed").assert_lacks(&FAULT);
    }

    #[test]
    fn amdgpu_install_removes_only_what_it_installed() {
        let uninstalls = |machine: Machine| {
            crate::testing::script_behind(&machine, &FAULT).contains("--uninstall")
        };
        assert!(uninstalls(
            Machine::recorded("native-runtime").package("amdgpu-install", "6.3.60303-1")
        ));
        assert!(!uninstalls(Machine::recorded("native-runtime")));
    }

    #[test]
    fn an_apps_old_bundle_is_the_apps_to_update() {
        let machine =
            Machine::recorded("ollama-old-bundle").package("amdgpu-install", "7.2.4.70204-1");
        assert_eq!(fix_ids(&machine.assert_has(&FAULT)), ["install-ollama-rocm-bundle"]);
    }

    #[test]
    fn a_log_does_not_show_whose_runtime_it_is() {
        let log = Machine::log("rocminfo of ROCm 6.4:\nHSA_STATUS_ERROR_OUT_OF_RESOURCES");
        assert_eq!(commands(&log.assert_has(&FAULT)), ["rocdxg-doctor run --passive"]);
    }
}
