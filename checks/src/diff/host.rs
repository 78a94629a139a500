//! Changes to Windows, WSL and the settings that a program inherits.

use std::collections::BTreeSet;

use super::change::{Area, Changes, borrowed, if_known};
use crate::facts::{ConfigFile, Fact, Facts, Host, Platform, Topic, WindowsBuild};

const SAFE_MODE: &str = "wsl2.safemode";

pub(super) fn compare(both: [&Facts; 2], changes: &mut Changes) {
    windows(both, changes);
    platform(both, changes);
    settings(both, ".wslconfig", |facts| facts.wslconfig(), changes);
    settings(both, "wsl.conf", |facts| Some(&facts.wsl_conf), changes);
    variables(both, changes);
    limits(both, changes);
}

fn windows(both: [&Facts; 2], changes: &mut Changes) {
    let builds = both.map(Facts::windows_build);
    if let [Some(old), Some(new)] = builds {
        let is_11 = |build: &WindowsBuild| build.build >= WindowsBuild::FIRST_OF_11;
        // The hypervisor gives only the base of the build that Windows' own programs give.
        let differs = match old.source == new.source {
            true => {
                old.build != new.build
                    || old.revision.zip(new.revision).is_some_and(|(a, b)| a != b)
            }
            false => is_11(old) != is_11(new),
        };
        if !differs {
            return;
        }
    }
    changes.compare(Area::Windows, "Windows", builds.map(if_known));
}

fn platform(both: [&Facts; 2], changes: &mut Changes) {
    let platforms = both.map(|facts| facts.platform.known());
    let mut compare = |area, name, value: fn(&Platform) -> Option<&str>| {
        changes.compare(area, name, platforms.map(|platform| if_known(platform.and_then(value))));
    };
    compare(Area::Wsl, "Platform", |platform| Some(host_name(platform.host())));
    compare(Area::Kernel, "Kernel", |platform| Some(&platform.kernel));
    compare(Area::Kernel, "amdgpu module", |platform| {
        Some(if platform.amdgpu_loaded { "loaded" } else { "not loaded" })
    });
    compare(Area::Distribution, "Distribution", |platform| {
        Some(&platform.distribution.known()?.name)
    });
    changes.compare(Area::Wsl, "/dev/dxg", both.map(dxg_device));

    // What the kernel keeps for itself varies a little from one start to the next.
    if let [Some(old), Some(new)] = platforms.map(|platform| platform?.ram)
        && old.distance(new).0 > old.max(new).0 / 20
    {
        changes.compare(Area::WslConfig, "WSL's memory", [old, new].map(Fact::Known));
    }
}

fn host_name(host: Host) -> &'static str {
    match host {
        Host::Wsl1 => "WSL1",
        Host::Wsl2 => "WSL2",
        Host::Wsl2Container => "a container on WSL2",
        Host::DxgGuest => "a virtual machine with /dev/dxg",
        Host::NativeRocm | Host::PlainLinux => "native Linux",
    }
}

fn dxg_device(facts: &Facts) -> Fact<String> {
    if facts.platform.known().is_some_and(Platform::lacks_dxg) {
        return Fact::Absent;
    }
    if_known(facts.dxg.known()).map(|dxg| match &dxg.answers.open_error {
        Some(errno) => format!("does not open ({errno})"),
        None => "opens".into(),
    })
}

fn settings(
    both: [&Facts; 2],
    name: &str,
    file: fn(&Facts) -> Option<&Fact<ConfigFile>>,
    changes: &mut Changes,
) {
    let files = both.into_iter().filter_map(|facts| file(facts)?.known());
    for key in BTreeSet::from_iter(files.flat_map(|file| file.settings.keys())) {
        let values = both.map(|facts| {
            let is_recorded = facts.recorded.has(Topic::SafeMode) || key != SAFE_MODE;
            let file = if_known(file(facts).filter(|_| is_recorded));
            file.and_then(|file| borrowed(file).and_then(|_| file.setting(key).into()))
        });
        changes.compare(Area::WslConfig, &format!("{key} in {name}"), values);
    }
}

fn variables(both: [&Facts; 2], changes: &mut Changes) {
    for name in BTreeSet::from_iter(both.iter().flat_map(|facts| facts.environment.keys())) {
        // It names the distribution, and sudo or a service goes without it.
        if name != "WSL_DISTRO_NAME" {
            changes.compare(Area::Variable, name, both.map(|facts| facts.variable(name)));
        }
    }
}

fn limits(both: [&Facts; 2], changes: &mut Changes) {
    let limits = both.iter().flat_map(|facts| &facts.limits);
    for option in BTreeSet::from_iter(limits.map(|limit| limit.resource.in_bash())) {
        let values = both.map(|facts| {
            let limit = facts.limits.iter().find(|limit| limit.resource.in_bash() == option);
            if_known(facts.recorded.has(Topic::Limits).then_some(&()))
                .and_then(|_| limit.map(|l| l.value / option.1).into())
        });
        changes.compare(Area::Limit, &format!("ulimit -{}", option.0), values);
    }
}
