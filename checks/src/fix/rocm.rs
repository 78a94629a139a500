//! Installing ROCm, and replacing a copy of it by way of whoever owns that copy.

use super::common::{do_without_rocm, examine_the_machine, install_ubuntu};
use super::owner::Owner;
use super::prerequisite::install_unless;
use super::standalone::{self, BRIDGE_PACKAGE, RUNTIME_PACKAGE};
use super::system::{self, INSTALL, Release};
use super::{Fix, FixContext, ollama, python};
use crate::facts::{EnvChange, FilePath, Generation, Gfx, Version};
use crate::tables::packages::{PACKAGED_ROCM, STANDALONE_ROCM, USUAL_UBUNTU, Ubuntu};
use crate::tables::releases::{
    FIRST_ROCM_WITH_BRIDGE, INSTALLER_WITHOUT_WSL_USECASE, NEWEST_BRIDGE, release_of_installer,
};
use crate::tables::support::Support;
use crate::variables::DETECTION;

pub(crate) const INSTALLER: &str = "amdgpu-install";
pub(crate) const UNINSTALL: &str = "sudo amdgpu-install --uninstall --rocmrelease=all";
const ID: &str = "install-rocm";
const RUN_AGAIN: &str = "rocdxg-doctor run";

/// For a system that has no ROCm that can use the GPU. Where one is on disk, or a log names one,
/// there is nothing to install.
pub(crate) fn install(context: &FixContext) -> Vec<Fix> {
    if context.is_native_linux {
        return vec![Fix::new(
            ID,
            "Install ROCm, following AMD's instructions for this distribution",
        )];
    }
    let names_a_newer = context.rocm >= Some(FIRST_ROCM_WITH_BRIDGE) || context.librocdxg.is_some();
    match &context.install {
        _ if has_no_path(context) => vec![do_without_rocm()],
        None if names_a_newer => vec![examine_the_machine("Find out which ROCm is installed")],
        Some(_) if has_another_for_wsl(context) => Vec::new(),
        _ if installers_release(context) >= Some(INSTALLER_WITHOUT_WSL_USECASE) => {
            vec![with_the_installer(context)]
        }
        _ => vec![from_nothing(context)],
    }
}

/// The installer's release decides which librocdxg goes with it, so that waits for the next run.
pub(crate) fn with_the_installer(context: &FixContext) -> Fix {
    let summary = "Install ROCm with the amdgpu-install that you have, then run the doctor again";
    Fix::new(ID, saying_what_goes(summary, context))
        .run(system::without_standalone_bridge(INSTALL, context))
        .run(RUN_AGAIN)
        .by_unlinked_user()
}

fn installers_release(context: &FixContext) -> Option<Version> {
    context.packages(INSTALLER).find_map(release_of_installer)
}

fn has_no_path(context: &FixContext) -> bool {
    !context.is_native_linux && Support::of(context.gfx) == Support::NoKnownPath
}

fn saying_what_goes(summary: &str, context: &FixContext) -> String {
    match context.has_package(BRIDGE_PACKAGE) {
        true => format!(
            "{summary}. This first removes {BRIDGE_PACKAGE} and its dids.conf, which would block \
             the install"
        ),
        false => summary.into(),
    }
}

/// Whether the system has a ROCm for WSL, other than a legacy one that is the program's.
pub(crate) fn has_another_for_wsl(context: &FixContext) -> bool {
    let legacy = context.program_runtime().filter(|own| own.generation == Generation::LegacyWsl);
    let own = legacy.map(|runtime| &runtime.library.file);
    let systems = context.system_runtime().filter(|system| Some(&system.library.file) != own);
    systems.is_some_and(|system| system.generation != Generation::KfdOnly)
        || context.install.as_ref().is_some_and(|own| !own.wsl_runtimes_on_disk.is_empty())
        || context.has_package(RUNTIME_PACKAGE)
}

fn from_nothing(context: &FixContext) -> Fix {
    match Release::choose(context) {
        Some(Release::Standalone(ubuntu)) => with_standalone_bridge(ubuntu, context),
        Some(Release::Packaged(ubuntu)) => with_own_bridge(ubuntu, context),
        None if context.gfx.is_some_and(Gfx::is_rdna2) => {
            let ubuntu = USUAL_UBUNTU.version;
            let summary = format!(
                "Use Ubuntu {ubuntu}, which has the ROCm {STANDALONE_ROCM} that this GPU needs"
            );
            install_ubuntu(summary, None)
        }
        None => {
            let summary = "Install ROCm following AMD's instructions for this distribution, \
                           without the amdgpu kernel module, then run the doctor again";
            Fix::new(ID, summary).run(RUN_AGAIN)
        }
    }
}

/// The start of a fix that needs `programs`, each of which is in a package of its name.
fn needing(programs: &[&str], summary: String, context: &FixContext) -> Fix {
    let get = |name: &&str| install_unless(&format!("command -v {name}"), name, context);
    Fix::new(ID, summary).run_all(programs.iter().filter_map(get))
}

fn with_standalone_bridge(ubuntu: Ubuntu, context: &FixContext) -> Fix {
    let version = ubuntu.version;
    let summary =
        format!("Install ROCm {STANDALONE_ROCM} and librocdxg {NEWEST_BRIDGE} on Ubuntu {version}");
    let fix = needing(&["curl"], saying_what_goes(&summary, context), context);
    let fix = system::install_standalone(fix, ubuntu, context);
    let fix = standalone::install(fix, BRIDGE_PACKAGE, context);
    let detection = EnvChange::set(DETECTION, "1");
    if context.has(&detection) { fix } else { fix.changing(detection) }.by_unlinked_user()
}

fn with_own_bridge(ubuntu: Ubuntu, context: &FixContext) -> Fix {
    let (release, version) = (PACKAGED_ROCM.truncated(2), ubuntu.version);
    let summary = format!("Install ROCm {release}, which includes librocdxg, on Ubuntu {version}");
    let fix = needing(&["curl", "gpg"], saying_what_goes(&summary, context), context);
    system::install_packaged(fix, ubuntu, context)
}

/// Replaces the program's runtime, which is too old for WSL or for this GPU.
pub(crate) fn replace(context: &FixContext) -> Vec<Fix> {
    let Some(runtime) = &context.runtime else {
        return vec![examine_the_machine(
            "Update the copy of ROCm that the program loads. That may be the system's, or one that \
             came with an app, a snap or a Python package, so first find out which it is",
        )];
    };
    match context.owner_of(runtime) {
        _ if context.computes => vec![Fix::new(
            "upgrade-rocm",
            format!(
                "This ROCm works only in part. For the rest, move to ROCm {STANDALONE_ROCM} or \
                 later with librocdxg"
            ),
        )],
        _ if has_no_path(context) => vec![do_without_rocm()],
        Owner::Amd => replace_amds(context),
        Owner::Distribution => install(context),
        _ => update_owner(runtime, context),
    }
}

/// amdgpu-install removes every release at once, so it is used only where none of them works.
fn replace_amds(context: &FixContext) -> Vec<Fix> {
    if has_another_for_wsl(context) {
        let summary = "Use a build of the program for the newer ROCm that is already installed";
        return vec![Fix::new("use-build-for-installed-rocm", summary)];
    }
    let old = context.rocm.map_or("the old ROCm".into(), |rocm: Version| format!("ROCm {rocm}"));
    let remove = match context.has_package(INSTALLER) {
        true => Fix::new(
            "remove-rocm",
            format!(
                "First remove {old}. This removes every ROCm release that amdgpu-install installed"
            ),
        )
        .run(UNINSTALL)
        .by_maintainer("ROCm/legacy-rocm-build/issues/5535"),
        false => Fix::new(
            "remove-rocm",
            format!("First remove {old} from /opt/rocm, with the tool that installed it"),
        ),
    };
    [remove].into_iter().chain(install(context)).collect()
}

/// Updates whatever brought `file`, and leaves the system's ROCm alone.
pub(crate) fn update_owner(file: &FilePath, context: &FixContext) -> Vec<Fix> {
    match context.owner_of(file) {
        Owner::TorchWheel | Owner::SdkWheel => python::install_torch(context),
        Owner::Conda if context.python.is_some() => python::install_torch(context),
        Owner::Ollama => vec![ollama::update(context)],
        Owner::Snap => vec![Fix::new(
            "avoid-snap",
            "Use the program from AMD's packages instead of the snap, which contains its own old \
             ROCm",
        )],
        Owner::Amd | Owner::Distribution | Owner::Conda | Owner::Other => {
            let summary = format!(
                "Update whatever installed {}, to a build for a current ROCm",
                file.parent()
            );
            vec![Fix::new("update-app", summary)]
        }
    }
}
