//! Changes to what is installed, and to which copy of each library is loaded.

use std::collections::BTreeSet;

use super::change::{Area, Changes, borrowed, if_known};
use crate::facts::{
    Consumer, Fact, Facts, FilePath, Generation, Library, LogFacts, PythonEnv, Topic, Version,
};

pub(super) fn compare(both: [&Facts; 2], changes: &mut Changes) {
    consumers(both, changes);
    loaded_by_the_program(both, changes);
    python(both, changes);
    let installs = both.into_iter().filter_map(|facts| facts.install.known());
    let packages = installs.flat_map(|install| install.packages.items());
    for name in BTreeSet::from_iter(packages.map(|package| &package.name)) {
        let versions = both.map(|facts| facts.installed(name).map(|package| &package.version));
        changes.compare(Area::Package, name, versions);
    }
}

/// For two reports of `triage` on logs. A log that does not name a thing says nothing of it.
pub(super) fn compare_logs(both: [&LogFacts; 2], changes: &mut Changes) {
    changes.compare(Area::Gpu, "GPU", both.map(|log| if_known(log.gpu.as_ref())));
    changes.compare(Area::Rocm, "ROCm", both.map(|log| if_known(log.rocm)));
    changes.compare(Area::Librocdxg, "librocdxg", both.map(|log| if_known(log.librocdxg)));
    changes.compare(Area::Python, "torch", both.map(|log| if_known(log.torch.as_ref())));
    changes.compare(Area::Driver, "Adrenalin", both.map(|log| if_known(log.adrenalin)));
    changes.compare(Area::Windows, "Windows build", both.map(|log| if_known(log.windows_build)));
}

/// The two targets are compared even if they are different programs, since the verdicts are theirs.
fn consumers(both: [&Facts; 2], changes: &mut Changes) {
    let [Some(old), Some(new)] = both.map(|facts| facts.targets().first().copied()) else {
        let targets = both.map(|facts| if_known(facts.targets().first().map(|_| "")));
        changes.compare(Area::Rocm, "ROCm and its libraries", targets);
        return;
    };
    let libraries = |pair: [&Consumer; 2], changes: &mut Changes| {
        libraries(pair, changes);
        if both.iter().all(|facts| facts.recorded.has(Topic::DamagedFiles)) {
            let damaged =
                pair.map(|consumer| listed(consumer.damaged_files.iter().map(|file| &file.0)));
            changes.compare(Area::Library, "Damaged libraries", damaged);
        }
    };
    libraries([old, new], changes);
    for other in both[1].consumers().iter().filter(|consumer| consumer.kind != new.kind) {
        let Some(before) = both[0].consumer(other.kind) else { continue };
        let mut own = Changes::default();
        libraries([before, other], &mut own);
        for mut change in own.found {
            if !changes.found.contains(&change) {
                change.of = Some(other.kind.to_string());
                change.is_aside = !both[1].targets().contains(&other);
                changes.found.push(change);
            }
        }
    }
}

fn libraries(pair: [&Consumer; 2], changes: &mut Changes) {
    let runtimes = pair.map(|consumer| borrowed(&consumer.runtime));
    let releases = runtimes.clone().map(|runtime| runtime.into_known()?.rocm);
    let with_release =
        runtimes.clone().map(|runtime| runtime.map(|runtime| (&runtime.library, runtime.rocm)));
    library(Area::Rocm, "ROCm", with_release, changes);
    if releases.contains(&None)
        && let [Some(old), Some(new)] = runtimes.map(|runtime| runtime.into_known()?.hsa_version)
    {
        changes.compare(Area::Rocm, "HSA runtime", [old, new].map(Fact::Known));
    }

    let bridges = pair.map(|consumer| borrowed(&consumer.bridge));
    let with_release =
        bridges.clone().map(|bridge| bridge.map(|bridge| (&bridge.library, bridge.release())));
    library(Area::Librocdxg, "librocdxg", with_release, changes);
    if let [Some(old), Some(new)] = bridges.map(Fact::into_known) {
        let devices = [old, new].map(|bridge| {
            borrowed(&bridge.dids_conf).and_then(|conf| {
                let lines =
                    conf.entries.iter().map(|entry| format!("{} {}", entry.device, entry.gfx));
                let lines = Vec::from_iter(BTreeSet::from_iter(lines));
                Some(lines.join(", ")).filter(|text| !text.is_empty()).into()
            })
        });
        changes.compare(Area::Librocdxg, "Devices in dids.conf", devices);
    }

    let mut by_file = |area, name, field: fn(&Consumer) -> &Fact<Library>| {
        library(
            area,
            name,
            pair.map(|consumer| borrowed(field(consumer)).map(|library| (library, None))),
            changes,
        )
    };
    by_file(Area::Hip, "HIP", |consumer| &consumer.hip);
    by_file(Area::Library, "libdxcore", |consumer| &consumer.dxcore);
    // It is looked for only where a library that needs it was found.
    if pair.iter().all(|consumer| !consumer.libstdcxx.is_absent()) {
        by_file(Area::Library, "libstdc++", |consumer| &consumer.libstdcxx);
    }
    by_file(Area::Library, "rocprofiler-sdk", |consumer| &consumer.profiler);
    contents(pair, changes);
    gaps(pair, changes);
}

/// What a program needs and does not get.
fn gaps(pair: [&Consumer; 2], changes: &mut Changes) {
    let missing =
        pair.map(|consumer| listed(consumer.missing_libraries.iter().map(|need| &need.name)));
    changes.compare(Area::Library, "Missing libraries", missing);
    if let [Some(old), Some(new)] = pair.map(|consumer| consumer.blas_targets.known()) {
        changes.compare(Area::Rocm, "GPU targets of rocBLAS", [old, new].map(listed));
    }
}

/// In an order of its own, so that the order of finding them is no change.
fn listed<'a>(items: impl IntoIterator<Item = &'a String>) -> Fact<String> {
    let items = Vec::from_iter(BTreeSet::from_iter(items.into_iter().map(String::as_str)));
    Fact::Known(if items.is_empty() { "none".into() } else { items.join(", ") })
}

/// A library can be overwritten by another build that has the same name and number.
fn contents(pair: [&Consumer; 2], changes: &mut Changes) {
    let [Some(old), Some(new)] = pair.map(|consumer| consumer.runtime.known()) else { return };
    let ways = [old, new].map(|runtime| match runtime.generation {
        Generation::KfdOnly => "for native Linux only",
        Generation::LegacyWsl => "for WSL, without librocdxg",
        Generation::LoadsBridge => "loads librocdxg on WSL",
    });
    changes.compare(Area::Rocm, "Build of ROCm", ways.map(Fact::Known));
    // What librocdxg lacks is reckoned against the runtime, so another runtime would change it too.
    if let (true, [Some(before), Some(after)]) =
        (old == new, pair.map(|consumer| consumer.bridge.known()))
        && (&before.library.file, before.release()) == (&after.library.file, after.release())
    {
        let lacks = [[before, after], [after, before]].map(|[bridge, other]| {
            let only = bridge.lacks.iter().filter(|name| !other.lacks.contains(name));
            let only = Vec::from_iter(only.map(String::as_str)).join(", ");
            if only.is_empty() {
                "has every function of the other build".into()
            } else {
                format!("lacks {only}")
            }
        });
        changes.compare(Area::Librocdxg, "Build of librocdxg", lacks.map(Fact::<String>::Known));
    }
}

/// One change for a library, whether its release differs, its file, or both.
fn library(
    area: Area,
    name: &str,
    pair: [Fact<(&Library, Option<Version>)>; 2],
    changes: &mut Changes,
) {
    if let [Fact::Known((old, old_release)), Fact::Known((new, new_release))] = pair
        && old.file == new.file
    {
        if let Some((old, new)) = old_release.zip(new_release).filter(|(old, new)| old != new) {
            changes.compare(area, name, [old, new].map(Fact::Known));
        }
        return;
    }
    let describe = |(library, release): (&Library, Option<Version>)| match release {
        Some(release) => format!("{release}, {}", library.file),
        None => library.file.to_string(),
    };
    changes.compare(area, name, pair.map(|library| library.map(describe)));
}

/// Only a library that both had is compared: a program that failed early never loaded the rest.
fn loaded_by_the_program(both: [&Facts; 2], changes: &mut Changes) {
    let [Some(old), Some(new)] = both.map(|facts| facts.program.as_ref()?.libraries.known()) else {
        return;
    };
    fn stem(path: &FilePath) -> &str {
        path.file_name().split(".so").next().unwrap_or_default()
    }
    for name in BTreeSet::from_iter(old.iter().map(stem)) {
        let [old, new] = [old, new].map(|paths| {
            let copies = paths.iter().filter(|path| stem(path) == name).map(|path| &*path.0);
            Vec::from_iter(BTreeSet::from_iter(copies)).join(", ")
        });
        let is_listed = changes
            .found
            .iter()
            .any(|change| change.new.as_ref().is_some_and(|to| to.ends_with(&new)));
        if !new.is_empty() && !is_listed {
            let name = format!("{name}, as the program loaded it");
            changes.compare(Area::Library, &name, [old, new].map(Fact::Known));
        }
    }
}

fn python(both: [&Facts; 2], changes: &mut Changes) {
    let pythons = both
        .map(|facts| if_known(facts.install.known()).and_then(|install| borrowed(&install.python)));
    let interpreters =
        pythons.clone().map(|environment| environment.map(|python| &python.interpreter));

    // A run that was given no environment says nothing of what is in one.
    let pythons = pythons.map(Fact::into_known);
    let mut compare = |name: &str, value: &dyn Fn(&PythonEnv) -> Fact<String>| {
        changes.compare(Area::Python, name, pythons.map(|python| if_known(python).and_then(value)));
    };
    compare("torch", &|python| borrowed(&python.torch).map(|torch| torch.version.clone()));
    if let [Some(old), Some(new)] = pythons.map(|python| python?.torch.known())
        && old.version == new.version
    {
        compare("Build of torch", &|python| {
            borrowed(&python.torch).map(|torch| match (&torch.hip, &torch.cuda) {
                (Some(hip), _) => format!("for HIP {hip}"),
                (_, Some(cuda)) => format!("for CUDA {cuda}"),
                _ => "for the CPU".into(),
            })
        });
    }
    let setups = pythons.into_iter().filter_map(|python| python?.setup.as_ref());
    for name in
        BTreeSet::from_iter(setups.flat_map(|setup| &setup.packages).map(|package| &package.name))
    {
        compare(name, &|python| {
            let setup = if_known(python.setup.as_ref());
            setup
                .and_then(|setup| setup.package(name).map(|package| package.version.clone()).into())
        });
    }
    compare("vllm", &|python| python.vllm.as_ref().map(|vllm| vllm.version.clone()).into());
    compare("JAX's ROCm plugin", &|python| {
        python.jax_rocm_plugin.as_ref().map(|p| p.to_string()).into()
    });
    compare("Python", &|python| {
        if_known(python.setup.as_ref().and_then(|setup| setup.python_version))
            .map(|v| v.to_string())
    });
    changes.compare(Area::Python, "Python environment", interpreters);
}
