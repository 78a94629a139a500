//! Which changes of environment are worth trying against a symptom, likeliest first.

use super::Health;
use crate::facts::{Consumer, ConsumerKind, Facts, FilePath, Generation, Route, Step, Trial};
use crate::faults;
use crate::remedy::{
    DETECTION, PINNING_THRESHOLD, PROFILER_REGISTRATION, Remedy, SDMA, Variable, matrix_bytes,
    pinning_threshold,
};
use crate::tables::releases::detects_dxg_by_default;

pub(super) fn against(
    facts: &Facts,
    consumer: &Consumer,
    sick: &Trial,
    health: Health,
) -> Vec<Remedy> {
    let route = sick.plan.route;
    let set = |variable: &Variable| facts.var(variable.name()).is_some();
    let mut found = Vec::new();

    let profiler_suspected = sick.process.printed("rocprofiler agents")
        || (route == Route::Torch && sick.process.crashed() && facts.uses_dxg());
    if profiler_suspected && facts.var(PROFILER_REGISTRATION) != Some("0") {
        found.push(Remedy::DisableProfiler);
    }
    if sick.process.output.iter().any(|line| faults::TWO_HSA_RUNTIMES.is_shown_by(line)) {
        let system = facts.consumer(ConsumerKind::System).and_then(|c| c.runtime.known());
        found.extend(system.map(|runtime| Remedy::Preload(runtime.library.path.clone())));
    }
    match health {
        Health::NoStart => {
            found.extend(for_the_install(facts, consumer));
            let masks: &[_] = if route == Route::Hsa {
                &[Variable::RocrVisibleDevices]
            } else {
                &Variable::HIP_MASKS
            };
            found.extend(masks.iter().copied().filter(set).map(Remedy::Unset));
        }
        // A fault that comes and goes would make any change look like a cure.
        Health::Failed if sick.observed.mismatch.as_ref().is_some_and(|m| m.intermittent) => {
            return Vec::new();
        }
        Health::Failed | Health::BadExit => {
            let stage = sick.process.stage;
            let pinned = stage.size.or(sick.observed.sizes_verified.iter().max().copied());
            if sick.process.hung() && pinned.is_some_and(|size| pins(facts, consumer, route, size))
            {
                found.push(Remedy::AvoidPinning);
            }
            let is_gpu_work = sick.observed.refusal.is_none() && !sick.process.crashed();
            let unpinning = [Step::Pin, Step::Unpin].contains(&stage.step);
            if health == Health::Failed && is_gpu_work && !unpinning && facts.var(SDMA) != Some("0")
            {
                found.push(Remedy::DisableSdma);
            }
        }
        Health::Sound | Health::Undecided => {}
    }
    if route == Route::Torch && sick.observed.refusal.is_some() {
        found.extend(expandable_segments(facts).map(Remedy::Unset));
    }
    let overridden = Variable::HsaOverrideGfxVersion;
    if health != Health::BadExit && set(&overridden) {
        found.push(Remedy::Unset(overridden));
    }
    found
}

fn for_the_install(facts: &Facts, consumer: &Consumer) -> Vec<Remedy> {
    let mut found = Vec::new();
    if !consumer.missing_glibcxx.is_empty() {
        found.extend(system_libstdcxx(facts, consumer).map(Remedy::Preload));
    }
    let on_disk = consumer.missing_libraries.iter().filter_map(|need| need.on_disk.as_ref());
    found.extend(on_disk.map(|file| Remedy::LibraryPath(file.parent())));
    let Some(runtime) = consumer.runtime.known().filter(|_| facts.uses_dxg()) else { return found };
    if runtime.generation == Generation::LoadsBridge {
        let value = facts.var(DETECTION);
        if value == Some("0")
            || (value != Some("1") && detects_dxg_by_default(runtime) != Some(true))
        {
            found.push(Remedy::EnableDetection);
        }
        found.extend(
            loadable_bridge(facts, consumer).map(|file| Remedy::LibraryPath(file.parent())),
        );
    }
    if runtime.generation != Generation::KfdOnly && consumer.dxcore.known().is_none() {
        let on_disk = facts.install.known().and_then(|install| install.dxcore_on_disk.as_ref());
        found.extend(on_disk.map(|file| Remedy::LibraryPath(file.parent())));
    }
    found
}

/// A librocdxg.so that the loader does not find, preferably the one beside the runtime.
pub(crate) fn loadable_bridge<'a>(facts: &'a Facts, consumer: &Consumer) -> Option<&'a FilePath> {
    let home = consumer
        .runtime
        .known()
        .filter(|_| consumer.bridge.known().is_none())?
        .library
        .path
        .parent();
    let copies = facts.install.known()?.bridges_on_disk.iter();
    copies
        .filter(|file| file.file_name() == "librocdxg.so")
        .min_by_key(|file| file.parent() != home)
}

/// The distribution's libstdc++, if the consumer loads another.
pub(crate) fn system_libstdcxx(facts: &Facts, consumer: &Consumer) -> Option<FilePath> {
    let system = facts.install.known()?.libstdcxx_on_disk.as_ref()?;
    // By its soname, so that the fix outlives the next update.
    (consumer.libstdcxx.known()?.file != *system).then(|| system.parent().join("libstdc++.so.6"))
}

/// The allocator settings that turn expandable segments on.
pub(crate) fn expandable_segments(facts: &Facts) -> impl Iterator<Item = Variable> {
    Variable::ALLOCATOR_SETTINGS.into_iter().filter(|variable| {
        let value = facts.var(variable.name()).unwrap_or_default().replace(' ', "");
        value.contains("expandable_segments:True")
    })
}

/// Whether `route` pins a matrix of `size` in the user's environment. Beside HIP, the HSA route
/// never does, and so is the control.
pub(crate) fn pins(facts: &Facts, consumer: &Consumer, route: Route, size: u32) -> bool {
    (route != Route::Hsa || consumer.hip.known().is_none())
        && matrix_bytes(size) > pinning_threshold(facts.var(PINNING_THRESHOLD))
}
