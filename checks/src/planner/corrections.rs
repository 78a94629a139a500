//! Which of a container's options to correct next, going by what a test container has shown. Each
//! function adds to the container's obstacles, and says whether there are new options to test.

use super::outside::how_it_failed;
use crate::advice::docker::{BRIDGE_IN_CONTAINER, DEVICE, DEVICE_LISTS, DXCORE};
use crate::evidence::trials::halt;
use crate::facts::{
    Bridge, Cause, Consumer, Container, ContainerObstacle, Correction, DidsConf, EmptyMount, Facts,
    FilePath, Generation, Library, Mount, Route, Runtime, Version,
};
use crate::symptoms::Search;
use crate::tables::releases::FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;
use crate::tables::symbols::is_required;

const RUNTIME: &str = "libhsa-runtime64";
const NATIVE_GROUPS: [&str; 2] = ["render", "video"];

type Step = (Cause, Vec<Correction>);

/// The engine would not start it, and said `error`.
pub fn after_a_refusal(facts: &mut Facts, error: &str) -> bool {
    let Some(container) = to_correct(facts) else { return false };
    let line = container.corrected();
    let native = Some(native_devices(container)).filter(|_| error.has("/dev/kfd|/dev/dri"));
    let nvidia = (line.asks_for_nvidia() && error.has("nvidia|device driver|CDI|GPU vendor"))
        .then(|| (Cause::Nvidia, vec![Correction::RemoveNvidia]));
    let groups = line.flags.iter().filter_map(|flag| flag.value_of("group-add"));
    let groups = groups.filter(|name| NATIVE_GROUPS.contains(&&**name) && error.has("group"));
    let groups =
        (Cause::NativeGroups, groups.map(|name| Correction::RemoveGroup { name }).collect());
    let is_named =
        |mount: &&EmptyMount| error.contains(&mount.source.0) || error.contains(&mount.target.0);
    let mounts = container.empty_mounts.iter().filter(is_named).map(unmounting);
    let steps = Vec::from_iter(native.into_iter().chain(nvidia).chain([groups]).chain(mounts));
    record(container, steps, Some(error.into()))
}

/// /dev/dxg opens in WSL, and gave `error` in the container.
pub fn after_a_closed_device(facts: &mut Facts, error: &str) -> bool {
    let Some(container) = to_correct(facts) else { return false };
    // A device that is mounted like a file is there, and may not be opened.
    let as_a_file = container.corrected().mounts().find(|mount| mount.target.0 == DEVICE);
    let unmount = as_a_file.map(|mount| Correction::Unmount { target: mount.target });
    let corrections = unmount.into_iter().chain([Correction::AddDevice { path: DEVICE.into() }]);
    let seen = format!("In a test container, {DEVICE} could not be opened ({error})");
    record(container, vec![(Cause::NoDevice, corrections.collect())], Some(seen))
}

/// The trials are over, or there were none. A runtime that lists a GPU needs nothing more.
pub fn after_the_trials(facts: &mut Facts) -> bool {
    let Some((consumer, seen)) = without_a_gpu(facts) else { return false };
    let has_a_copy =
        facts.install.known().is_some_and(|install| !install.bridges_on_disk.is_empty());
    let has_dxcore = facts.install.known().is_some_and(|install| install.dxcore_on_disk.is_some());
    let Some(container) = to_correct(facts).filter(|container| container.own_files.is_empty())
    else {
        return false;
    };
    let empty =
        container.empty_mounts.iter().filter(|mount| mount.target.file_name() != "dids.conf");
    let empty = Vec::from_iter(empty.map(unmounting));
    if record(container, empty, seen.clone()) {
        return true;
    }
    let Some(runtime) = consumer.runtime.known() else { return false };
    if let Some(step) = of_the_runtime(container, runtime, &consumer) {
        return record(container, vec![step], seen);
    }
    if runtime.generation == Generation::KfdOnly {
        return false;
    }
    let has_withdrawn = consumer.bridge.known().is_some_and(|bridge| withdraw(container, bridge));
    let dxcore =
        container.in_wsl.dxcore.as_ref().filter(|_| consumer.dxcore.is_absent() && !has_dxcore);
    let dxcore = dxcore.map(|file| (Cause::NoDxcore, vec![mounting(file, DXCORE[1])]));
    // Without a trial, a copy that the library path could reach is that other fault's.
    let may_mount =
        runtime.generation == Generation::LoadsBridge && (seen.is_some() || !has_a_copy);
    let bridge =
        (may_mount && !has_withdrawn).then(|| of_the_bridge(container, runtime, &consumer));
    let steps = Vec::from_iter(dxcore.into_iter().chain(bridge.flatten()));
    if record(container, steps, seen.clone()) || has_withdrawn {
        return true;
    }
    let list = seen.as_ref().and_then(|_| of_the_device_list(container, consumer.bridge.known()?));
    record(container, Vec::from_iter(list), seen)
}

/// A fault of WSL or Windows is blamed there, and no option would cure it.
fn to_correct(facts: &mut Facts) -> Option<&mut Container> {
    let is_sound = facts.uses_dxg() && halt::has_a_way_to_a_gpu(facts);
    facts.container.as_mut().filter(|_| is_sound)
}

/// The program's libraries, and how ROCm failed with them if it was run.
fn without_a_gpu(facts: &Facts) -> Option<(Consumer, Option<String>)> {
    let (request, consumer) = (facts.request.as_ref()?, *facts.targets().first()?);
    let is_by_files = request.passive || facts.container.as_ref()?.cannot_run_tests.is_some();
    let has_hung = facts.trials.iter().any(|trial| trial.process.hung());
    let lists_one = facts.trials.iter().any(|trial| !trial.observed.devices.is_empty());
    if lists_one || has_hung || (halt::reason(facts).is_some() && !is_by_files) {
        return None;
    }
    let trial = facts.trials.iter().find(|trial| trial.plan.route == Route::Hsa);
    let seen = trial.map(|trial| format!("In a test container, {}", how_it_failed(trial)));
    Some((consumer.clone(), seen))
}

/// Takes only what changes the options, and what has not been tried. So correcting comes to an end.
fn record(container: &mut Container, mut steps: Vec<Step>, seen: Option<String>) -> bool {
    let (line, known) = (container.corrected(), &container.obstacles);
    steps.retain(|(cause, corrections)| {
        line.corrected(corrections) != line && known.iter().all(|obstacle| obstacle.cause != *cause)
    });
    let is_new = !steps.is_empty();
    let obstacle =
        |(cause, corrections)| ContainerObstacle { cause, seen: seen.clone(), corrections };
    container.obstacles.extend(steps.into_iter().map(obstacle));
    // With --privileged, the engine passes over devices that do not exist.
    let (cause, corrections) = native_devices(container);
    if is_new && !corrections.is_empty() && line.has("privileged") {
        container.obstacles.push(obstacle((cause, corrections)));
    }
    is_new
}

/// Only those that are absent, since WSL may have a /dev/dri that serves for video.
fn native_devices(container: &Container) -> Step {
    let line = container.corrected();
    let absent = line.native_devices().filter(|device| container.absent_devices.contains(device));
    (Cause::NativeDevices, absent.map(|path| Correction::RemoveDevice { path }).collect())
}

fn unmounting(mount: &EmptyMount) -> Step {
    let cause = match mount.target.file_name().starts_with(RUNTIME) {
        true => Cause::StaleRuntime(mount.source.clone()),
        false => Cause::EmptyMount(mount.clone()),
    };
    (cause, vec![Correction::Unmount { target: mount.target.clone() }])
}

fn mounting(source: &FilePath, target: &str) -> Correction {
    Correction::Mount { source: source.clone(), target: target.into() }
}

/// The mount that is `library` itself. Its target may be a link, or lie below one.
fn mount_of(container: &Container, library: &Library) -> Option<Mount> {
    let stem = library.path.file_name().split(".so").next()?;
    let line = container.corrected();
    let mounts = Vec::from_iter(line.mounts().filter(|mount| mount.is_of(stem)));
    let is_it = |mount: &&Mount| [&library.path, &library.file].contains(&&mount.target);
    mounts.iter().find(is_it).or(mounts.first()).cloned()
}

fn is_too_old(bridge: &Bridge) -> bool {
    bridge.lacks.iter().any(|name| is_required(name))
}

fn of_the_runtime(container: &Container, runtime: &Runtime, consumer: &Consumer) -> Option<Step> {
    let release = |rocm: Option<Version>| rocm.map(|version| version.truncated(2));
    match (mount_of(container, &runtime.library), runtime.generation) {
        (_, Generation::LegacyWsl) => None,
        (Some(mount), _) => consumer.bridge.is_absent().then(|| {
            (
                Cause::StaleRuntime(mount.source.into()),
                vec![Correction::Unmount { target: mount.target }],
            )
        }),
        (None, Generation::KfdOnly) => {
            let (file, rocm) = container.in_wsl.legacy_runtime.as_ref()?;
            (release(*rocm) == release(runtime.rocm))
                .then(|| (Cause::NoLegacyRuntime, vec![mounting(file, &runtime.library.file.0)]))
        }
        (None, Generation::LoadsBridge) => None,
    }
}

/// Takes back a librocdxg that we mounted, if it turns out too old, so that the next is tried.
fn withdraw(container: &mut Container, bridge: &Bridge) -> bool {
    let Some(mount) = mount_of(container, &bridge.library).filter(|_| is_too_old(bridge)) else {
        return false;
    };
    let (source, before) = (FilePath::from(mount.source), container.obstacles.len());
    let copies = container.in_wsl.bridges.iter_mut();
    copies.filter(|bridge| bridge.path == source).for_each(|bridge| bridge.is_too_old = true);
    let ours = Correction::Mount { source, target: mount.target };
    container.obstacles.retain(|obstacle| !obstacle.corrections.contains(&ours));
    container.obstacles.len() < before
}

fn of_the_bridge(container: &Container, runtime: &Runtime, consumer: &Consumer) -> Option<Step> {
    let has_its_own = runtime.rocm >= Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE);
    let best =
        container.in_wsl.bridges.iter().find(|bridge| !bridge.is_too_old).filter(|_| !has_its_own);
    let Some(bridge) = consumer.bridge.known() else {
        let best = best.filter(|_| consumer.bridge.is_absent())?;
        return Some((Cause::NoBridge, vec![mounting(&best.path, BRIDGE_IN_CONTAINER)]));
    };
    let Mount { source, target, .. } =
        mount_of(container, &bridge.library).filter(|_| is_too_old(bridge))?;
    Some(match has_its_own {
        true => (Cause::BridgeOverItsOwn(source.into()), vec![Correction::Unmount { target }]),
        false => (Cause::BridgeTooOld(source.into()), vec![mounting(&best?.path, &target.0)]),
    })
}

/// The user has added their GPU to librocdxg's list in WSL, and the container's copy needs that too.
fn of_the_device_list(container: &Container, bridge: &Bridge) -> Option<Step> {
    let has_one = bridge.dids_conf.known().is_some_and(|conf| !conf.entries.is_empty());
    let list = container.in_wsl.bridges.iter().find_map(|bridge| bridge.device_list.as_ref())?;
    let place = DidsConf::path_for(&bridge.library.path);
    let places = match DEVICE_LISTS.contains(&&*place.0) {
        true => DEVICE_LISTS.to_vec(),
        false => vec![&*place.0],
    };
    (bridge.reads_dids_conf && !has_one).then(|| {
        (Cause::NoDeviceList, places.into_iter().map(|place| mounting(list, place)).collect())
    })
}
