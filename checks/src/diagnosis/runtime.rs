//! Objections to the HSA runtime that a consumer loads.

use super::Objection;
use crate::CheckId;
use crate::facts::{Consumer, ConsumerKind, Fact, Facts, Generation, Need, Runtime};
use crate::faults::{self, Setting};
use crate::inquiry::system_libstdcxx;
use crate::remedy::Remedy;
use crate::report::{Finding, Fix};

pub(super) fn objections(facts: &Facts, consumer: &Consumer, setting: &Setting) -> Vec<Objection> {
    let object = |finding| Objection::new(CheckId::Runtime, finding);
    let runtime = match &consumer.runtime {
        Fact::Known(runtime) => runtime,
        Fact::Unknown(_) => return Vec::new(),
        Fact::Absent => return vec![object(absent(facts, consumer, setting))],
    };
    let mut found: Vec<_> =
        wrong_generation(facts, consumer, runtime, setting).map(object).into_iter().collect();
    if let Some(need) = consumer.missing_glibcxx.first() {
        let loaded = consumer.libstdcxx.known().map(|library| format!("loads {library}"));
        let summary =
            format!("libstdc++ lacks {}, which {} needs", need.name, need.needed_by.file_name());
        let finding = faults::CONDA_GLIBCXX.fail(setting, summary).because_all(loaded);
        found
            .push(object(finding).cured_by(system_libstdcxx(facts, consumer).map(Remedy::Preload)));
    }
    // What only a framework lacks is the business of the torch and frameworks checks.
    let own: Vec<_> =
        consumer.missing_libraries.iter().filter(|n| n.needed_by == runtime.library.path).collect();
    found.extend(missing_libraries(&own, setting).map(|finding| {
        object(finding)
            .cured_by(own[0].on_disk.as_ref().map(|file| Remedy::LibraryPath(file.parent())))
    }));
    found
}

pub(crate) fn missing_libraries(needs: &[&Need], setting: &Setting) -> Option<Finding> {
    let first = needs.first()?;
    let summary = format!(
        "{} needs {}, which the loader cannot find",
        first.needed_by.file_name(),
        first.name
    );
    let finding = faults::MISSING_ROCM_LIBS
        .fail(setting, summary)
        .because_all(needs.iter().map(|need| format!("{} needs {}", need.needed_by, need.name)));
    Some(match &first.on_disk {
        Some(file) => finding
            .because(format!("{file} exists"))
            .first_try(Remedy::LibraryPath(file.parent()).fix()),
        None => finding,
    })
}

fn absent(facts: &Facts, consumer: &Consumer, setting: &Setting) -> Finding {
    let needs: Vec<_> = consumer.missing_libraries.iter().collect();
    let installed =
        facts.consumer(ConsumerKind::System).is_some_and(|c| c.runtime.known().is_some());
    missing_libraries(&needs, setting).filter(|_| installed).unwrap_or_else(|| {
        faults::ROCM_MISSING
            .fail(setting, "ROCm is not installed")
            .because("There is no libhsa-runtime64 on the loader's path or under /opt/rocm")
    })
}

fn wrong_generation(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Option<Finding> {
    let loaded = format!("{} loads {}", consumer.kind, runtime.library);
    if !facts.uses_dxg() {
        return (runtime.generation == Generation::LegacyWsl).then(|| {
            let summary = "The runtime for WSL is installed on native Linux, where it cannot load";
            let mut finding = faults::LIBDXCORE_MISSING.fail(setting, summary).because(loaded);
            finding.fixes.remove(0);
            finding
        });
    }
    let system = facts.consumer(ConsumerKind::System).and_then(|system| system.runtime.known());
    // A legacy install has no librocdxg for a newer wheel to load.
    let outgrew_the_system = runtime.generation == Generation::LoadsBridge
        && consumer.bridge.is_absent()
        && system.is_some_and(|system| system.generation == Generation::LegacyWsl);
    if runtime.is_inside_a_torch_wheel() && outgrew_the_system {
        let summary = "PyTorch loads its own HSA runtime instead of the system's WSL one";
        return Some(faults::TORCH_BUNDLED_HSA_RUNTIME.fail(setting, summary).because(loaded));
    }
    if runtime.generation != Generation::KfdOnly {
        return None;
    }
    let name = runtime.label();
    let capable = facts.install.known().and_then(|install| install.wsl_runtimes_on_disk.first());
    let from_distribution =
        runtime.library.package.as_ref().is_some_and(|p| p.name == "libhsa-runtime64-1");
    let finding = if runtime.is_inside_a_torch_wheel() {
        faults::TORCH_BUNDLED_HSA_RUNTIME
            .fail(setting, format!("PyTorch loads its own {name}, which knows only /dev/kfd"))
    } else if let Some(hidden) = capable.filter(|_| from_distribution) {
        faults::DISTRO_ROCM_PACKAGES_SHADOW
            .fail(
                setting,
                format!("The distribution's {name} hides AMD's, and knows only /dev/kfd"),
            )
            .because(format!("{hidden} could use /dev/dxg"))
    } else if from_distribution {
        let summary =
            format!("The distribution's own {name} is installed, and knows only /dev/kfd");
        let mut finding = faults::DISTRO_ROCM_PACKAGES_SHADOW.fail(setting, summary);
        finding.fixes.extend((faults::ROCM_MISSING.fixes)(setting));
        finding.or_else(&faults::NATIVE_RUNTIME_ON_WSL)
    } else {
        let finding = faults::NATIVE_RUNTIME_ON_WSL
            .fail(setting, format!("{name} knows only /dev/kfd, which WSL does not have"));
        match capable {
            Some(other) => finding.first_try(
                Fix::in_wsl("Use the newer runtime that is already installed")
                    .run(Remedy::LibraryPath(other.parent()).command()),
            ),
            None => finding,
        }
    };
    Some(
        finding
            .because(loaded)
            .because("That file names neither HSA_ENABLE_DXG_DETECTION nor libdxcore"),
    )
}
