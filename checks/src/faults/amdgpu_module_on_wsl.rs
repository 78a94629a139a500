use super::prelude::*;

const PACKAGE: &str = "amdgpu-dkms";

pub static FAULT: Fault = Fault::new(
    "amdgpu-module-on-wsl",
    Detection::Check(CheckId::Kernel),
    "The amdgpu kernel module is not needed on WSL",
    "amdgpu is the kernel module that drives AMD GPUs on native Linux. On WSL the Windows driver \
     controls the GPU, so the module has no device to drive. Building it with DKMS, loading it \
     with modprobe or using a custom kernel never creates its device file, /dev/kfd, whatever the \
     amd-smi tool suggests.",
)
.upstream("ROCm/legacy-rocm-build/issues/5007")
.notices(
    Severity::Warn,
    &[
        Signature::new("amdgpu dkms failed for running kernel"),
        Signature::new("Module amdgpu not found in directory|ROCm SMI returned 8"),
        Signature::only_if("modprobe amdgpu", |line| {
            ["$ sudo modprobe amdgpu", "# modprobe amdgpu"]
                .iter()
                .any(|typed| line.ends_with(typed))
        }),
    ],
)
.reads(&[Input::Package(PACKAGE)])
.rules(&[Rule::Machine(detect)])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let is_loaded = run.facts.platform.known().is_some_and(|platform| platform.amdgpu_loaded);
    Vec::from_iter(match run.facts.installed(PACKAGE) {
        Fact::Known(package) => {
            Some(Diagnosis::info(format!("{package} is installed, but WSL cannot use it")))
        }
        _ => is_loaded.then(|| {
            Diagnosis::info("The amdgpu kernel module is loaded, but WSL cannot use it")
                .fixed_by([])
        }),
    })
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let summary = "Remove the amdgpu-dkms package, and install ROCm with --no-dkms from now on";
    let remove = stack.package_manager().map(|manager| format!("sudo {manager} remove {PACKAGE}"));
    let fix = remove.into_iter().fold(Fix::new("remove-amdgpu-dkms", summary), Fix::run);
    // Native Linux cannot do without it.
    Vec::from_iter(
        (!stack.is_native_linux).then(|| fix.by_maintainer("ROCm/legacy-rocm-build/issues/3470")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn only_a_package_that_is_there_is_to_be_removed() {
        let installed = Machine::healthy().package(PACKAGE, "1:6.8.5").assert_has(&FAULT);
        assert_eq!(commands(&installed), ["sudo apt remove amdgpu-dkms"]);
        let loaded = Machine::healthy()
            .platform(|platform| platform.amdgpu_loaded = true)
            .assert_has(&FAULT);
        assert_eq!(loaded.fixes, []);
    }

    #[test]
    fn native_linux_needs_the_module() {
        Machine::recorded("wrong-results").package(PACKAGE, "1:6.8.5").assert_lacks(&FAULT);
    }
}
