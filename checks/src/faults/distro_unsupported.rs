use super::prelude::*;
use super::rocm_missing;
use crate::advice::common::install_ubuntu;
use crate::facts::Distribution;
use crate::tables::releases::SUPPORTED_UBUNTU;

pub static FAULT: Fault = Fault::new(
    "distro-unsupported",
    Detection::Check(CheckId::Runtime),
    "AMD's WSL packages are not made for this distribution",
    "AMD builds its WSL packages for Ubuntu 22.04, 24.04 and 26.04, and each of these has its own \
     repository. Other distributions can work, as Debian 13 does. If ROCm's runtime is already \
     installed, the doctor therefore reports this only for information.",
)
.upstream("Comfy-Org/ComfyUI/issues/6434")
.signatures(
    SymptomKind::InstallFailed,
    &[Signature::only_if(" : Depends: ", |line| line.has("rocr4wsl|rocdxg") && line.has("but"))],
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let own = run.facts.platform.known().filter(|_| run.facts.uses_dxg())?.distribution.known()?;
    let Distribution { name, codename, .. } = own;
    let source = run.facts.install.known()?.apt_source.as_ref();
    let is_ubuntu = own.id == "ubuntu";
    let is_too_old = Version::leading(&own.version) < Version::leading(SUPPORTED_UBUNTU[0]);
    let summary = match source.filter(|source| is_ubuntu && source.codename != *codename) {
        Some(source) => format!(
            "AMD's apt repository is set to {}, but this system is {name} ({codename})",
            source.codename
        ),
        None if !is_ubuntu || is_too_old => {
            format!("AMD builds its WSL packages for Ubuntu 22.04 and later, not {name}")
        }
        None => return None,
    };
    let is_to_blame = is_ubuntu && rocm_missing::install_failed(run);
    let diagnosis = if is_to_blame { Diagnosis::warn(summary) } else { Diagnosis::info(summary) };
    if is_ubuntu && !is_too_old {
        let summary = format!("In /etc/apt/sources.list.d, set AMD's repository to {codename}");
        return Some(diagnosis.fixed_by([Fix::new("correct-apt-source", summary)]));
    }
    Some(diagnosis)
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let fix =
        install_ubuntu("Use a supported Ubuntu, with AMD's repository for that release", None);
    vec![fix.by_maintainer("ROCm/legacy-rocm-build/issues/4064")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::AptSource;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn it_is_a_warning_only_on_an_ubuntu_where_the_install_failed() {
        assert_eq!(Machine::recorded("old-ubuntu").assert_has(&FAULT).severity, Severity::Warn);
        assert_eq!(Machine::recorded("missing-vram").assert_has(&FAULT).severity, Severity::Info);
        Machine::recorded("package-not-published").assert_lacks(&FAULT);
    }

    #[test]
    fn a_supported_ubuntu_with_the_wrong_repository_is_not_installed_again() {
        let source = AptSource { rocm: None, codename: "jammy".into() };
        let finding = Machine::healthy()
            .install(|install| install.apt_source = Some(source))
            .assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["correct-apt-source"]);
    }
}
