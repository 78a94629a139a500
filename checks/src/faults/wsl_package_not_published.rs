use super::prelude::*;
use super::rocm_missing;
use crate::advice::rocm::INSTALLER;
use crate::install::rocm;
use crate::tables::releases::{LEGACY_PACKAGE, lacks_a_wsl_build, release_of_installer};

pub static FAULT: Fault = Fault::new(
    "wsl-package-not-published",
    Detection::Check(CheckId::Runtime),
    "AMD did not publish a WSL runtime for this ROCm release",
    "Older ROCm releases need a special WSL build of ROCm's runtime, the package \
     hsa-runtime-rocr4wsl-amdgpu. AMD published it for only a few releases between 6.1.3 and \
     7.2.0. With any other release, amdgpu-install --usecase=wsl stops, because apt cannot find \
     the package.",
)
.upstream("ROCm/legacy-rocm-build/issues/5361")
.signatures(
    SymptomKind::InstallFailed,
    &[Signature::only_if("rocr4wsl-amdgpu", |line| {
        // apt's words are translated, and its "E:" is not. A failed download names the file.
        let is_an_error = line.split_whitespace().any(|word| word == "E:") && !line.has(".deb");
        is_an_error || line.has("Unable to locate|no installation candidate")
    })],
)
.reads(&[Input::Package(INSTALLER), Input::Package(LEGACY_PACKAGE)])
.rules(&[Rule::Machine(detect)])
.fixes(rocm::install);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let release = attempted_release(run).filter(|release| lacks_a_wsl_build(*release));
    Vec::from_iter(release.map(|release| {
        Diagnosis::warn(format!(
            "apt is set up for ROCm {release}, for which AMD published no WSL runtime"
        ))
        .inferred()
    }))
}

/// The release that apt or amdgpu-install is set up for, where that gave no runtime for WSL.
pub(super) fn attempted_release(run: &Run) -> Option<Version> {
    let has_failed =
        rocm_missing::install_failed(run) && run.facts.installed(LEGACY_PACKAGE).is_absent();
    let source = run.facts.install.known().filter(|_| has_failed)?.apt_source.as_ref();
    source
        .and_then(|source| source.rocm)
        .or_else(|| release_of_installer(run.facts.installed(INSTALLER).into_known()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_installers_release_decides() {
        Machine::recorded("no-rocm").package(INSTALLER, "6.2.60204-1").assert_has(&FAULT);
        Machine::recorded("no-rocm").package(INSTALLER, "6.2.60203-1").assert_lacks(&FAULT);
    }

    #[test]
    fn packages_that_could_not_be_read_are_not_missing() {
        let machine = Machine::recorded("package-not-published");
        machine.assert_has(&FAULT);
        machine
            .install(|install| install.packages = Fact::unknown("unreadable"))
            .assert_lacks(&FAULT);
    }
}
