//! Which librocdxg to install. ROCm before 7.14 takes the standalone package, 7.14 and 10.0 have a
//! package of their own for it, and from 10.1 it is part of the runtime, which crashes on the
//! standalone one.

use super::script::driver_first;
use super::{ollama, rocm};
use crate::advice::bridge::{BARE_NAME, ID, by_release, from_amds_packages, in_tree_package};
use crate::advice::common::{examine_the_machine, report_upstream, update_windows};
use crate::advice::python::{self, Pip, SDK_CORE};
use crate::advice::standalone::{self, BRIDGE_PACKAGE, RUNTIME_PACKAGE};
use crate::advice::{Action, Fix};
use crate::evidence::owner::{Owner, needs_root};
use crate::evidence::stack::Stack;
use crate::facts::{EnvChange, FilePath, FoundBy, Generation, Version};
use crate::tables::releases::{
    BRIDGE_WITH_WINDOWS_10_FIXES, FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITH_IN_TREE_BRIDGE,
    FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE, NEWEST_BRIDGE,
};
use crate::variables::LIBRARY_PATH;

/// Says who confirmed the standalone package as the cure for one fault.
pub(crate) type Confirm = fn(Fix) -> Fix;

/// Where the program's runtime gets its librocdxg.
enum Source {
    /// It is too old to load one.
    Nowhere,
    Standalone,
    /// It is built with this release of ROCm.
    InTree(Version),
    Unknown,
}

fn source(stack: &Stack) -> Source {
    let runtime = stack.program_runtime();
    match (runtime, stack.rocm) {
        (Some(runtime), _) if runtime.generation != Generation::LoadsBridge => Source::Nowhere,
        (None, Some(rocm)) if rocm < FIRST_ROCM_WITH_BRIDGE => Source::Nowhere,
        (_, Some(rocm)) if rocm < FIRST_ROCM_WITH_IN_TREE_BRIDGE => Source::Standalone,
        (_, Some(rocm)) => Source::InTree(rocm),
        // The handshake came some months before 7.14.
        (Some(runtime), None) if !runtime.has_abi_handshake => Source::Standalone,
        (_, None) => Source::Unknown,
    }
}

/// For a librocdxg that is missing, damaged, or not the one that the runtime needs.
pub(crate) fn restore(stack: &Stack, confirm: Confirm) -> Vec<Fix> {
    match (source(stack), &stack.runtime) {
        _ if stack.is_native_linux => Vec::new(),
        (Source::Nowhere, _) => rocm::replace(stack),
        (Source::Standalone, Some(runtime))
            if stack.owner_of(runtime) == Owner::Ollama && stack.bridge.is_none() =>
        {
            vec![ollama::complete(stack)]
        }
        (Source::Standalone, Some(runtime)) if standalone::would_harm_the_system(stack) => {
            instead_of_the_standalone(runtime, stack)
        }
        (Source::Standalone, _) if loads_the_newest_release(stack) => vec![report_upstream()],
        (Source::Standalone, _) => vec![confirm(install_standalone(stack))],
        (Source::InTree(release), Some(runtime)) => match stack.owner_of(runtime) {
            Owner::Amd => vec![from_amds_packages(release, stack)],
            Owner::SdkWheel => from_the_wheel(runtime, stack),
            _ => rocm::update_owner(runtime, stack),
        },
        (Source::InTree(release), None) => {
            let package = if release < FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE {
                in_tree_package(release)
            } else {
                RUNTIME_PACKAGE.into()
            };
            vec![examine_the_machine(&format!(
                "Use the librocdxg that is built with ROCm {release}. It is in the {package} \
                 package, or for Python in {SDK_CORE}, so first find out which of those you use"
            ))]
        }
        (Source::Unknown, _) => {
            vec![by_release("Install the librocdxg that goes with this ROCm", stack)]
        }
    }
}

/// For a librocdxg that loads, but is too old for something. There may be no newer one.
pub(crate) fn upgrade(stack: &Stack, confirm: Confirm) -> Vec<Fix> {
    let is_a_log = stack.install.is_none();
    let may_be_older = stack.librocdxg.map_or(is_a_log, |version| version < NEWEST_BRIDGE);
    match source(stack) {
        _ if stack.is_native_linux => Vec::new(),
        Source::Nowhere => rocm::replace(stack),
        Source::Standalone if may_be_older && !standalone::would_harm_the_system(stack) => {
            vec![confirm(install_standalone(stack))]
        }
        Source::Unknown if may_be_older => vec![by_release("Use a newer librocdxg", stack)],
        _ => Vec::new(),
    }
}

/// For the faults of Windows 10 that librocdxg 1.2.1 works around.
pub(crate) fn update_windows_or_upgrade(stack: &Stack) -> Vec<Fix> {
    let confirm = |fix: Fix| {
        let summary = format!("{}. AMD does not support it on Windows 10", fix.summary);
        Fix { summary, ..fix }.by_user("ROCm/librocdxg/pull/36")
    };
    let has_the_workarounds = stack.librocdxg >= Some(BRIDGE_WITH_WINDOWS_10_FIXES);
    let newer = if has_the_workarounds { Vec::new() } else { upgrade(stack, confirm) };
    [update_windows()].into_iter().chain(newer).collect()
}

/// A build from source may have the release's number, and not its contents.
fn loads_the_newest_release(stack: &Stack) -> bool {
    stack.librocdxg >= Some(NEWEST_BRIDGE)
        && (stack.install.is_none() || standalone::is_installed(stack))
}

fn install_standalone(stack: &Stack) -> Fix {
    let in_the_way = stack.bridge.as_ref().filter(|bridge| stack.owner_of(bridge) != Owner::Amd);
    let summary = match (in_the_way, standalone::is_installed(stack)) {
        (Some(old), true) => {
            return Fix::new(
                ID,
                format!("Delete {old}, which overrides librocdxg {NEWEST_BRIDGE}"),
            );
        }
        (Some(old), false) => {
            format!("Install librocdxg {NEWEST_BRIDGE}, and delete {old}, which would override it")
        }
        (None, true) => format!("Restore the files of librocdxg {NEWEST_BRIDGE}"),
        (None, false) => format!("Install librocdxg {NEWEST_BRIDGE}"),
    };
    let fix = Fix::new(ID, driver_first(stack) + &summary);
    standalone::install(fix.run_all(standalone::shield_the_wheels(stack)), BRIDGE_PACKAGE, stack)
}

fn instead_of_the_standalone(runtime: &FilePath, stack: &Stack) -> Vec<Fix> {
    if matches!(stack.owner_of(runtime), Owner::TorchWheel | Owner::SdkWheel) {
        return rocm::update_owner(runtime, stack);
    }
    let summary = format!(
        "Use a build of the program that uses the system's ROCm. Do not install {BRIDGE_PACKAGE} \
         for the program's own ROCm, because that would overwrite the system's own librocdxg"
    );
    vec![Fix::new("use-build-for-installed-rocm", summary)]
}

fn from_the_wheel(runtime: &FilePath, stack: &Stack) -> Vec<Fix> {
    let (folder, program) = (runtime.parent(), stack.program());
    let own = folder.join("librocdxg.so.1");
    let loaded = program.and_then(|program| program.bridge.known()).map(|bridge| &bridge.library);
    let is_sound =
        stack.install.as_ref().is_some_and(|install| install.bridges_on_disk.contains(&own))
            && loaded.is_some_and(|loaded| loaded.path.parent() != folder);
    let pip = Pip::of(stack);
    let fix = match python::installed_wheels(stack) {
        _ if is_sound => {
            Fix::new(ID, "Make the environment use the librocdxg that came with its ROCm")
        }
        Some(wheels) if !pip.is_new() => pip.install(
            ID,
            &format!("Reinstall {SDK_CORE}, which has the librocdxg for this ROCm"),
            &format!(
                "--force-reinstall --no-deps {}",
                python::from_amds_index(&[format!("{SDK_CORE}=={}", wheels.rocm)], pip.uses_uv)
            ),
        ),
        _ => return rocm::update_owner(runtime, stack),
    };
    let link = folder.join(BARE_NAME);
    let fix = fix.then(Action::Link { needs_root: needs_root(&link), link, target: own });
    let is_outranked = loaded.is_some_and(|loaded| loaded.found_by == FoundBy::LibraryPath);
    vec![if is_outranked { fix.changing(EnvChange::prepend(LIBRARY_PATH, folder)) } else { fix }]
}
