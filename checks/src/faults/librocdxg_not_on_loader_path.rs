use super::prelude::*;
use super::{librocdxg_missing, missing_rocm_libs};
use crate::advice::Action;
use crate::advice::bridge::BARE_NAME;
use crate::evidence::owner::{Owner, needs_root};
use crate::facts::FilePath;
use crate::symptoms::no_gpu::BRIDGE_NOT_LOADED;
use crate::tables::releases::FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;
use crate::variables::LIBRARY_PATH;

pub static FAULT: Fault = Fault::new(
    "librocdxg-not-on-loader-path",
    Detection::Check(CheckId::Bridge),
    "librocdxg is installed, but ROCm cannot find it",
    "librocdxg is the library that connects ROCm to the Windows driver. ROCm's runtime loads it by \
     the name librocdxg.so, without a directory, so it must be on Linux's library search path. \
     That fails if the dynamic linker's cache is out of date, if a launcher overwrote \
     LD_LIBRARY_PATH, or if the file exists only with a version number in its name. The error \
     messages are the same as when it is not installed (librocdxg-missing).",
)
.upstream("ROCm/librocdxg/issues/46")
.reads(&[Input::Variable(LIBRARY_PATH)])
.condition(holds)
.rules(&[
    Rule::StopsStartup(predict),
    Rule::Try(Order::Usual, changes_to_try),
    Rule::CuredBy(cured_by),
])
.fixes(|stack| vec![put_on_path(&stack.bridge_path())]);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = librocdxg_missing::runtime_without_bridge(target)?;
    let diagnosis = match loadable_copy(target) {
        Some(file) => Diagnosis::fail(format!(
            "librocdxg is in {}, which is not on Linux's library search path",
            file.parent()
        ))
        .fixed_by([put_on_path(file)].into_iter().chain(register(file, target)))
        .expecting_cure(Some(add_its_folder(file))),
        None => {
            let file = fitting_copies(target).into_iter().next()?;
            Diagnosis::fail(format!(
                "{file} exists, but no working link to it is named {BARE_NAME}"
            ))
            .fixed_by([link_to(file), put_on_path(file)])
        }
    };
    Some(
        diagnosis
            .because(librocdxg_missing::what_it_asks_for(runtime))
            .hiding(&[&librocdxg_missing::FAULT]),
    )
}

/// The copies on disk that the runtime can use, those beside it first. A runtime that has its own
/// crashes on the standalone one, so it is given none from elsewhere.
fn fitting_copies<'a>(target: &Target<'a>) -> Vec<&'a FilePath> {
    let (Some(runtime), Some(install)) =
        (target.runtime_that(Generation::LoadsBridge), target.install())
    else {
        return Vec::new();
    };
    let is_beside = |file: &FilePath| {
        [&runtime.library.path, &runtime.library.file]
            .iter()
            .any(|copy| copy.parent() == file.parent())
    };
    let is_in_a_wheel = |file| target.stack.owner_of(file) == Owner::SdkWheel;
    let fits = |file: &&'a FilePath| {
        runtime.rocm < Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE)
            || is_beside(file)
            || (is_in_a_wheel(*file) && is_in_a_wheel(&runtime.library.path))
    };
    let mut copies: Vec<_> = install.bridges_on_disk.iter().filter(fits).collect();
    copies.sort_by_key(|file| !is_beside(file));
    copies
}

/// A librocdxg.so that the loader does not find.
fn loadable_copy<'a>(target: &Target<'a>) -> Option<&'a FilePath> {
    let copy = fitting_copies(target).into_iter().find(|file| file.file_name() == BARE_NAME);
    copy.filter(|_| target.consumer.bridge.known().is_none())
}

fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    // Our test processes are given the wheels' directories, so they may find a copy that torch
    // does not.
    let is_torchs_miss =
        failed.route() == Route::Torch && BRIDGE_NOT_LOADED.is_in(&failed.stack.output);
    let ours = failed.target.consumer.bridge.known().filter(|_| is_torchs_miss);
    let copy = loadable_copy(failed.target).or(ours.map(|bridge| &bridge.library.path));
    Vec::from_iter(copy.filter(|_| failed.health == Health::NoGpu).map(add_its_folder))
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    // The cure may have needed libdxcore's directory too, which is that other fault's.
    let of_dxcore = failed.target.install()?.dxcore_on_disk.as_ref().map(FilePath::parent);
    let folder = change.prepended_to(LIBRARY_PATH).filter(|folder| {
        BRIDGE_NOT_LOADED.is_in(&failed.stack.output) && Some(*folder) != of_dxcore.as_ref()
    })?;
    let diagnosis = Diagnosis::fail(format!(
        "{} does not find librocdxg, which is in {folder}",
        failed.route()
    ));
    Some(
        diagnosis
            .fixed_by([put_on_path(&folder.join(BARE_NAME))])
            .hiding(&[&missing_rocm_libs::FAULT]),
    )
}

fn add_its_folder(file: &FilePath) -> EnvChange {
    EnvChange::prepend(LIBRARY_PATH, file.parent())
}

fn put_on_path(file: &FilePath) -> Fix {
    Fix::for_change(add_its_folder(file)).by_maintainer("ROCm/librocdxg/issues/46")
}

/// Only for system directories. A wheel's would put all its libraries into every program.
fn register(file: &FilePath, target: &Target) -> Option<Fix> {
    let (path, lines) = ("/etc/ld.so.conf.d/rocdxg.conf".into(), vec![file.parent().0]);
    (target.stack.owner_of(file) == Owner::Amd).then(|| {
        Fix::new(
            "register-library-folder",
            "Add librocdxg's directory to the library search path of every program",
        )
        .then(Action::WriteFile { path, lines, needs_root: true })
        .run("sudo ldconfig")
    })
}

fn link_to(file: &FilePath) -> Fix {
    let link = file.parent().join(BARE_NAME);
    Fix::new(
        "link-librocdxg",
        "Create a link named librocdxg.so, the name that ROCm's runtime looks for",
    )
    .then(Action::Link { needs_root: needs_root(&link), link, target: file.clone() })
}

fn holds(stack: &Stack) -> Holds {
    let is_not_found = BRIDGE_NOT_LOADED.is_in(&stack.output);
    Holds::likely_if(is_not_found && stack.has_bridge.is_some(), "librocdxg is installed")
        .unless(stack.has_bridge == Some(false) || (stack.predates_bridge() && !is_not_found))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, commands, fix_ids};

    #[test]
    fn the_folder_is_tested_and_can_also_be_registered() {
        let finding = Machine::recorded("bridge-off-path").assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["extend-ld-library-path", "register-library-folder"]);
        assert!(finding.fixes[0].tested && !finding.fixes[1].tested);
        Machine::recorded("bridge-missing").assert_lacks(&FAULT);
    }

    #[test]
    fn a_versioned_copy_gets_its_link() {
        let finding = Machine::recorded("bridge-link-dangling").assert_has(&FAULT);
        assert_eq!(
            commands(&finding)[0],
            "sudo ln -sfn /opt/rocm/lib/librocdxg.so.1 /opt/rocm/lib/librocdxg.so"
        );
    }

    #[test]
    fn in_a_log_an_installed_package_points_here() {
        Machine::log("ii  rocdxg-roct 1.2.2\nCannot load librocdxg.so").assert_has(&FAULT);
        Machine::log("Cannot load librocdxg.so").assert_lacks(&FAULT);
    }

    #[test]
    fn a_runtime_with_its_own_is_not_pointed_at_the_standalone_copy() {
        let machine = Machine::recorded("bridge-off-path")
            .runtime(|runtime| runtime.rocm = Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE))
            .run(Does::FindNoGpu.until(LIBRARY_PATH));
        machine.assert_lacks(&FAULT);
        assert_eq!(machine.facts.trials.len(), 1);
    }

    #[test]
    fn a_copy_that_only_our_workers_found_is_tried_for_torch() {
        let crash = Does::Crash("Cannot load librocdxg.so").through(Route::Torch);
        let finding =
            Machine::recorded("apu-amd-smi").run(crash.until(LIBRARY_PATH)).assert_has(&FAULT);
        assert!(finding.fixes[0].tested);
    }
}
