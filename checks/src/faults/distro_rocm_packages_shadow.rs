use super::native_runtime_on_wsl;
use super::prelude::*;
use crate::advice::common::examine_the_machine;
use crate::advice::system::{DISTRO_RUNTIME, DISTRO_THUNK, remove_distributions};
use crate::install::rocm;
use crate::symptoms::no_gpu::NO_KFD;

static PACKAGES: Clue = Clue::new(
    "clue:distro-packages",
    &[Signature::new(DISTRO_THUNK), Signature::new(DISTRO_RUNTIME)],
);

static SNAP: Clue =
    Clue::passing("clue:snap-rocminfo", &[Signature::only_if("snap", |line| line.has("rocminfo"))]);

pub static FAULT: Fault = Fault::new(
    "distro-rocm-packages-shadow",
    Detection::Check(CheckId::Runtime),
    "The distribution's own ROCm packages are used instead of AMD's",
    "Ubuntu 24.04 has its own packages of ROCm 5.7, which cannot use WSL's GPU device, /dev/dxg. \
     They install into the system directories, so their libraries and their rocminfo command are \
     used even if a working ROCm is installed in /opt/rocm.",
)
.upstream("andweng/wsl-rocm")
.reads(&[Input::Package(DISTRO_RUNTIME), Input::Package(DISTRO_THUNK)])
.condition(holds)
.rules(&[Rule::StopsStartup(predict)])
.clues(&[&PACKAGES, &SNAP])
.fit(|diagnosis, log, _| if SNAP.is_in(log) { of_a_snap(diagnosis) } else { diagnosis })
.fixes(|_| {
    // Newer distributions have a runtime that works, in a package of the same name.
    let summary =
        format!("If {DISTRO_RUNTIME} is from before ROCm 7.1, remove it and {DISTRO_THUNK}");
    vec![examine_the_machine(&summary).by_user("andweng/wsl-rocm")]
});

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = target.runtime_that(Generation::KfdOnly)?;
    runtime.library.package.as_ref().filter(|package| package.name == DISTRO_RUNTIME)?;
    let name = runtime.label();
    let diagnosis = match target.install()?.wsl_runtimes_on_disk.first() {
        Some(hidden) => Diagnosis::fail(format!(
            "The distribution's {name} is used instead of AMD's, and does not support WSL"
        ))
        .because(format!("{hidden} supports WSL, but is not the copy that gets loaded"))
        .fixed_by([remove_distributions()]),
        None => Diagnosis::fail(format!(
            "The distribution's own {name} is installed, but does not support WSL"
        ))
        .fixed_by(rocm::install(&target.stack))
        .or_else(&native_runtime_on_wsl::FAULT),
    };
    Some(
        diagnosis
            .because_all(native_runtime_on_wsl::evidence(target, runtime))
            .hiding(&[&native_runtime_on_wsl::FAULT]),
    )
}

fn of_a_snap(diagnosis: Diagnosis) -> Diagnosis {
    let summary = "The rocminfo from a snap brings its own ROCm, which cannot use WSL's GPU".into();
    let fix = Fix::new(
        "use-amds-rocminfo",
        "Run the rocminfo that came with your own ROCm, which may work",
    )
    .run("/opt/rocm/bin/rocminfo");
    Diagnosis { summary, ..diagnosis }.fixed_by([fix])
}

fn holds(stack: &Stack) -> Holds {
    let packages = PACKAGES.suggests(stack, "names one of the distribution's own ROCm packages");
    SNAP.suggests(stack, "shows a rocminfo from a snap")
        .or(packages.only_if(NO_KFD.is_in(&stack.output)))
        .unless(
            stack.is_measured()
                && stack.generation.is_some_and(|generation| generation != Generation::KfdOnly),
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn amds_rocm_is_installed_only_where_there_is_none_to_uncover() {
        let machine = Machine::recorded("distro-shadow");
        assert_eq!(fix_ids(&machine.assert_has(&FAULT)), ["remove-distro-runtime"]);
        let alone = machine.install(|install| install.wsl_runtimes_on_disk.clear());
        let script = crate::testing::script_behind(&alone, &FAULT);
        assert!(script.split_once("apt remove libhsa").unwrap().1.contains("--usecase=rocm"));
    }

    #[test]
    fn the_same_runtime_from_elsewhere_is_another_fault() {
        Machine::recorded("distro-shadow")
            .runtime(|runtime| runtime.library.package = None)
            .assert_lacks(&FAULT);
    }

    #[test]
    fn a_snaps_rocminfo_says_nothing_against_the_systems_rocm() {
        let machine =
            Machine::log("hsa-rocr 7.2.0\n/snap/bin/rocminfo\nHSA_STATUS_ERROR_OUT_OF_RESOURCES");
        assert_eq!(machine.assert_has(&FAULT).fixes[0].commands, ["/opt/rocm/bin/rocminfo"]);
    }
}
