use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::certain_objections;
use crate::facts::{Consumer, Fact, Generation, Version};
use crate::faults::{self, Setting};
use crate::report::{Finding, Severity};
use crate::tables::releases::{
    self, INSTALLER_WITHOUT_WSL_USECASE, LEGACY_PACKAGE, SUPPORTED_UBUNTU,
};

pub(super) static CHECK: Check = Check {
    about: "Which HSA runtime (ROCr) each program would load, and whether it can reach the GPU. \
            Libraries are resolved as the loader does it, for the system, the Python environment and \
            --app, and judged by their symbols and strings. Faults in software that you are not \
            running are information.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Foundation,
    run,
};

fn run(case: &Case) -> Outcome {
    let found = case.subjects.iter().map(|subject| match &subject.consumer.runtime {
        Fact::Known(runtime) => {
            let legacy = if runtime.generation == Generation::LegacyWsl {
                ", the legacy WSL build,"
            } else {
                ""
            };
            Outcome::pass(format!(
                "{}{legacy} in {}",
                runtime.label(),
                runtime.library.path.parent()
            ))
        }
        Fact::Absent => Outcome::unknown("no HSA runtime"),
        Fact::Unknown(reason) => Outcome::unknown(reason),
    });
    let Some(outcome) = Outcome::merge(found) else {
        return Outcome::unknown(case.facts.install.get().err().unwrap_or("nothing was examined"));
    };
    let outcome = outcome
        .showing(case.facts.consumers().iter().flat_map(chain))
        .with(case.findings(CheckId::Runtime));
    let is_unusable = outcome.findings.iter().any(|finding| {
        [faults::ROCM_MISSING.id, faults::NATIVE_RUNTIME_ON_WSL.id].contains(&finding.id)
    });
    let setup = case
        .facts
        .uses_dxg()
        .then(|| [installer(case, is_unusable), distribution(case, is_unusable)]);
    outcome.with(setup.into_iter().flatten().flatten()).with(bystanders(case))
}

/// The libraries that `consumer` would load, with their owners.
fn chain(consumer: &Consumer) -> Vec<String> {
    let links = [
        ("libhsa-runtime64", consumer.runtime.clone().map(|runtime| runtime.library)),
        ("librocdxg", consumer.bridge.clone().map(|bridge| bridge.library)),
        ("libdxcore", consumer.dxcore.clone()),
        ("libamdhip64", consumer.hip.clone()),
        ("libstdc++", consumer.libstdcxx.clone()),
    ];
    let line = |(name, library)| match library {
        Fact::Known(library) => format!("{} loads {library}", consumer.kind),
        Fact::Absent => format!("{} finds no {name}", consumer.kind),
        Fact::Unknown(reason) => format!("{}'s {name} is unknown: {reason}", consumer.kind),
    };
    links.into_iter().map(line).collect()
}

/// Faults of the copies that the user is not running.
fn bystanders(case: &Case) -> Vec<Finding> {
    let mut found = Vec::new();
    for consumer in case.facts.consumers() {
        let setting = Setting::of_consumer(case.facts, Some(consumer));
        let is_running = case.subjects.iter().any(|subject| subject.consumer.kind == consumer.kind);
        // A copy that the running software shares is already judged, by a trial if there was one.
        let shared = case.subjects.iter().any(|subject| {
            let file = |consumer: &Consumer| Some(consumer.runtime.known()?.library.file.clone());
            file(subject.consumer) == file(consumer)
        });
        if !is_running && !shared && consumer.runtime.known().is_some() {
            let first = certain_objections(case.facts, consumer, &setting).into_iter().next();
            found.extend(first.map(|objection| {
                let summary = format!(
                    "In {}, which is not in use: {}",
                    consumer.kind, objection.finding.summary
                );
                Finding { severity: Severity::Info, summary, ..objection.finding.inferred() }
            }));
        }
        let stale = consumer
            .other_runtimes
            .iter()
            .filter(|r| r.generation == Generation::KfdOnly && case.facts.uses_dxg());
        found.extend(stale.map(|runtime| {
            let setting =
                Setting { runtime: Some(runtime.library.path.clone()), ..setting.clone() };
            let summary = format!(
                "{} knows only /dev/kfd, so what loads it finds no GPU",
                runtime.library.path
            );
            faults::TORCH_BUNDLED_HSA_RUNTIME.info(&setting, summary).inferred()
        }));
    }
    found
}

/// Why amdgpu-install cannot have given this machine a WSL runtime.
fn installer(case: &Case, is_unusable: bool) -> Option<Finding> {
    let install = case
        .facts
        .install
        .known()
        .filter(|_| is_unusable && case.facts.package(LEGACY_PACKAGE).is_none())?;
    let release = install
        .apt_source
        .as_ref()
        .and_then(|source| source.rocm)
        .or_else(|| installer_release(case))?;
    let finding = if releases::lacks_a_wsl_build(release) {
        let summary =
            format!("apt is set up for ROCm {release}, for which AMD published no WSL runtime");
        faults::WSL_PACKAGE_NOT_PUBLISHED.warn(&case.setting, summary)
    } else if release >= INSTALLER_WITHOUT_WSL_USECASE
        && case.facts.package("amdgpu-install").is_some()
    {
        let summary = format!(
            "amdgpu-install for ROCm {release} rejects --usecase=wsl, which older guides use"
        );
        faults::WSL_USECASE_REMOVED.warn(&case.setting, summary)
    } else {
        return None;
    };
    Some(finding.inferred())
}

/// The ROCm release of amdgpu-install, which is versioned as `7.2.1.70201` or `6.2.60203`, or
/// else after the kernel driver, as `30.30.1`.
fn installer_release(case: &Case) -> Option<Version> {
    let number = case.facts.package("amdgpu-install")?.number()?;
    match number.parts() {
        [(30..), ..] => {
            (number >= Version::new([30, 30, 1])).then_some(INSTALLER_WITHOUT_WSL_USECASE)
        }
        [.., packed @ (10000..)] => {
            Some(Version::new([packed / 10000, packed / 100 % 100, packed % 100]))
        }
        _ => Some(number.truncated(3)),
    }
}

fn distribution(case: &Case, is_unusable: bool) -> Option<Finding> {
    let own = case.facts.platform.known()?.distribution.known()?;
    let source = case.facts.install.known()?.apt_source.as_ref();
    let is_ubuntu = own.id == "ubuntu";
    let is_too_old =
        is_ubuntu && Version::leading(&own.version) < Version::leading(SUPPORTED_UBUNTU[0]);
    let foreign_repository = source.filter(|source| is_ubuntu && source.codename != own.codename);
    let summary = match foreign_repository {
        Some(source) => format!(
            "AMD's repository is set to {}, and this is {} ({})",
            source.codename, own.name, own.codename
        ),
        None if is_too_old || !is_ubuntu => {
            format!("AMD builds its WSL packages for Ubuntu 22.04 and later, not {}", own.name)
        }
        None => return None,
    };
    let fault = &faults::DISTRO_UNSUPPORTED;
    Some(if is_unusable && is_ubuntu {
        fault.warn(&case.setting, summary)
    } else {
        fault.info(&case.setting, summary)
    })
}
