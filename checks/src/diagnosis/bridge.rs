//! Objections to librocdxg and libdxcore.

use super::Objection;
use crate::CheckId;
use crate::facts::{Bridge, Consumer, Fact, Facts, Generation, Host, Runtime};
use crate::faults::{self, Setting};
use crate::inquiry::loadable_bridge;
use crate::remedy::Remedy;
use crate::report::{Finding, Fix};
use crate::tables::symbols;

pub(super) fn objections(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Vec<Objection> {
    let mut found = Vec::new();
    if runtime.generation == Generation::LoadsBridge {
        match &consumer.bridge {
            Fact::Known(bridge) => found.extend(too_old(runtime, bridge, setting).map(object)),
            Fact::Absent => found.push(not_found(facts, consumer, runtime, setting)),
            Fact::Unknown(reason) if is_an_empty_mount(facts, reason) => {
                found.push(object(not_mounted("librocdxg.so", setting).because(reason)));
            }
            Fact::Unknown(_) => {}
        }
    }
    let needs_dxcore = runtime.generation == Generation::LegacyWsl
        || consumer.bridge.known().is_some_and(|bridge| bridge.loads_dxcore);
    match &consumer.dxcore {
        Fact::Absent if needs_dxcore => found.push(no_dxcore(facts, setting)),
        Fact::Unknown(reason) if needs_dxcore && is_an_empty_mount(facts, reason) => {
            found.push(object(not_mounted("libdxcore.so", setting).because(reason)));
        }
        _ => {}
    }
    found
}

fn object(finding: Finding) -> Objection {
    Objection::new(CheckId::Bridge, finding)
}

fn in_container(facts: &Facts) -> bool {
    facts.host() == Some(Host::Wsl2Container)
}

/// Docker makes a folder where it was asked to mount a file that it could not find.
fn is_an_empty_mount(facts: &Facts, reason: &str) -> bool {
    in_container(facts) && reason.ends_with("is a folder")
}

fn not_mounted(library: &str, setting: &Setting) -> Finding {
    // The flags are for the distribution outside, so no path of this container belongs in them.
    let outside = Setting { bridge: None, ..setting.clone() };
    faults::CONTAINER_MISSING_BRIDGE
        .fail(&outside, format!("This container was not given {library}"))
}

fn too_old(runtime: &Runtime, bridge: &Bridge, setting: &Setting) -> Option<Finding> {
    let missing: Vec<_> =
        bridge.lacks.iter().filter(|name| symbols::is_required(name)).cloned().collect();
    let summary = format!(
        "{} lacks {}, which {} requires",
        bridge.label(),
        missing.first()?,
        runtime.label()
    );
    let finding = faults::LIBROCDXG_ABI_MISMATCH.fail(setting, summary);
    Some(finding.because(format!("{} does not export {}", bridge.library, missing.join(", "))))
}

fn not_found(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Objection {
    let asked = format!("{} asks the loader for librocdxg.so", runtime.library.file);
    if let Some(file) = loadable_bridge(facts, consumer) {
        let setting = Setting { bridge: Some(file.clone()), ..setting.clone() };
        let summary = format!("librocdxg is in {}, where the loader does not look", file.parent());
        let mut finding =
            faults::LIBROCDXG_NOT_ON_LOADER_PATH.fail(&setting, summary).because(asked);
        finding.fixes.push(
            Fix::in_wsl("Or register the folder with the loader, for every program")
                .run(format!(
                    "echo {} | sudo tee /etc/ld.so.conf.d/rocdxg.conf",
                    file.parent().quoted()
                ))
                .run("sudo ldconfig"),
        );
        return object(finding).cured_by(Some(Remedy::LibraryPath(file.parent())));
    }
    let versioned = facts.install.known().and_then(|install| install.bridges_on_disk.first());
    object(match versioned {
        Some(file) => {
            let link = file.parent().join("librocdxg.so");
            let sudo = if file.0.contains("site-packages") { "" } else { "sudo " };
            let setting = Setting { bridge: Some(link.clone()), ..setting.clone() };
            let summary = format!("{file} exists, but no working link to it is named librocdxg.so");
            faults::LIBROCDXG_NOT_ON_LOADER_PATH.fail(&setting, summary).because(asked).first_try(
                Fix::in_wsl("Give it the name that the runtime asks for").run(format!(
                    "{sudo}ln -sfn {} {}",
                    file.quoted(),
                    link.quoted()
                )),
            )
        }
        None if in_container(facts) => {
            not_mounted("librocdxg.so", setting).or_else(&faults::LIBROCDXG_MISSING)
        }
        None => faults::LIBROCDXG_MISSING
            .fail(
                setting,
                format!(
                    "{} is installed, but its bridge to /dev/dxg, librocdxg, is not",
                    runtime.label()
                ),
            )
            .because(asked)
            .because(
                "There is no such file on its path, under /opt/rocm, or in the Python environment",
            ),
    })
}

fn no_dxcore(facts: &Facts, setting: &Setting) -> Objection {
    let on_disk = facts.install.known().and_then(|install| install.dxcore_on_disk.as_ref());
    if on_disk.is_none() && in_container(facts) {
        return object(not_mounted("libdxcore.so", setting));
    }
    let mut finding =
        faults::LIBDXCORE_MISSING.fail(setting, "The loader cannot find Microsoft's libdxcore.so");
    // Its second fix is for native Linux, and its first helps only if the file is there.
    finding.fixes.truncate(usize::from(on_disk.is_some()));
    finding.evidence.extend(on_disk.map(|file| format!("{file} exists")));
    for (section, key) in [("gpu", "enabled"), ("automount", "ldconfig")] {
        if facts.wsl_conf.switches_off(&format!("{section}.{key}")) {
            finding.evidence.push(format!("/etc/wsl.conf has {key}=false under [{section}]"));
            finding.fixes.push(
                Fix::in_wsl("Remove that line, then run wsl --shutdown in Windows")
                    .run("sudoedit /etc/wsl.conf"),
            );
        }
    }
    if finding.fixes.is_empty() {
        finding.fixes = (faults::DXG_NOT_EXPOSED.fixes)(setting);
    }
    object(finding).cured_by(on_disk.map(|file| Remedy::LibraryPath(file.parent())))
}
