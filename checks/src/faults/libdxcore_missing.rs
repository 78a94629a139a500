use super::prelude::*;
use super::{dxg_not_exposed, missing_rocm_libs};
use crate::advice::common::add_to_library_path;
use crate::tables::releases::LEGACY_PACKAGE;
use crate::variables::LIBRARY_PATH;

const USUAL_FOLDER: &str = "/usr/lib/wsl/lib";

pub static FAULT: Fault = Fault::new(
    "libdxcore-missing",
    Detection::Check(CheckId::Bridge),
    "Microsoft's libdxcore cannot be found",
    "libdxcore.so is Microsoft's library through which ROCm reaches the GPU on WSL. WSL provides \
     it in /usr/lib/wsl/lib, unless a setting in /etc/wsl.conf turns that off. On native Linux, \
     this error means that the WSL package of ROCm's runtime was installed by mistake.",
)
.upstream("ROCm/legacy-rocm-build/issues/4053")
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::new("libdxcore.so: cannot open shared object file|Cannot load libdxcore.so"),
        Signature::new("Failed to load libdxcore.so"),
    ],
)
.reads(&[Input::Variable(LIBRARY_PATH)])
.elsewhere(&[Origin::NativeLinux], Severity::Fail)
.condition(|stack| {
    Holds::no_if(stack.generation == Some(Generation::KfdOnly) && !stack.output.shows(FAULT.id))
})
.rules(&[
    Rule::StopsStartup(on_wsl),
    Rule::StopsStartup(on_native_linux),
    Rule::Try(Order::Usual, changes_to_try),
    Rule::CuredBy(cured_by),
])
.fixes(|stack| match stack.is_native_linux {
    true => vec![use_the_native_runtime()],
    false => vec![add_to_library_path(USUAL_FOLDER.into())],
});

/// Whether the target's runtime, or its bridge, loads libdxcore.
pub(super) fn is_needed(target: &Target) -> bool {
    target.dxg_runtime().is_some_and(|runtime| {
        runtime.generation == Generation::LegacyWsl
            || target.consumer.bridge.known().is_some_and(|bridge| bridge.loads_dxcore)
    })
}

fn on_wsl(target: &Target) -> Option<Diagnosis> {
    let on_disk = target
        .install()
        .filter(|_| is_needed(target) && target.consumer.dxcore.is_absent())?
        .dxcore_on_disk
        .as_ref();
    let switches = [("gpu", "enabled"), ("automount", "ldconfig")].into_iter();
    let switched_off: Vec<_> = switches
        .filter(|(section, key)| target.facts.wsl_conf.switches_off(&format!("{section}.{key}")))
        .map(|(section, key)| format!("/etc/wsl.conf has {key}=false under [{section}]"))
        .collect();
    let edit = (!switched_off.is_empty()).then(|| {
        Fix::new(
            "edit-wsl-conf",
            "Remove the line that turns it off from /etc/wsl.conf, then run wsl --shutdown in \
             Windows",
        )
        .run("sudoedit /etc/wsl.conf")
    });
    let fixes: Vec<_> =
        add_its_folder(target).map(Fix::for_change).into_iter().chain(edit).collect();
    let diagnosis =
        Diagnosis::fail("Microsoft's libdxcore.so is not on Linux's library search path")
            .because_all(on_disk.map(|file| format!("{file} exists")))
            .because_all(switched_off)
            .fixed_by(if fixes.is_empty() {
                dxg_not_exposed::update_wsl_and_driver()
            } else {
                fixes
            });
    Some(diagnosis.expecting_cure(add_its_folder(target)))
}

fn on_native_linux(target: &Target) -> Option<Diagnosis> {
    let runtime = target.runtime().filter(|runtime| {
        runtime.generation == Generation::LegacyWsl && !target.facts.uses_dxg()
    })?;
    let summary = "The WSL version of ROCm's runtime is installed on native Linux, where it cannot \
                   load";
    Some(
        Diagnosis::fail(summary)
            .because(target.loads(runtime))
            .under(CheckId::Runtime)
            .fixed_by([use_the_native_runtime()]),
    )
}

fn add_its_folder(target: &Target) -> Option<EnvChange> {
    Some(EnvChange::prepend(LIBRARY_PATH, target.install()?.dxcore_on_disk.as_ref()?.parent()))
}

fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let target = failed.target;
    let may_lack_it = target.dxg_runtime().is_some() && target.consumer.dxcore.known().is_none();
    Vec::from_iter(add_its_folder(target).filter(|_| may_lack_it && failed.health == Health::NoGpu))
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    let folder = change
        .prepended_to(LIBRARY_PATH)
        .filter(|_| add_its_folder(failed.target).as_ref() == Some(change))?;
    let diagnosis = Diagnosis::fail(format!(
        "{} does not find libdxcore, which is in {folder}",
        failed.route()
    ));
    Some(diagnosis.fixed_by([]).hiding(&[&missing_rocm_libs::FAULT]))
}

fn use_the_native_runtime() -> Fix {
    Fix::new(
        "use-native-runtime",
        "Replace the WSL version of ROCm's runtime with the one for native Linux",
    )
    .run(format!("sudo apt install hsa-rocr {LEGACY_PACKAGE}-"))
    .by_user("ROCm/legacy-rocm-build/issues/4053")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn the_fixes_follow_the_cause() {
        let fixes = |machine: Machine| fix_ids(&machine.assert_has(&FAULT));
        assert_eq!(
            fixes(Machine::recorded("dxcore-off-path")),
            ["extend-ld-library-path", "edit-wsl-conf"]
        );
        assert_eq!(fixes(Machine::recorded("legacy-on-native")), ["use-native-runtime"]);
        let nowhere =
            Machine::healthy().passive().consumers(|consumer| consumer.dxcore = Fact::Absent);
        assert_eq!(
            fixes(nowhere.install(|install| install.dxcore_on_disk = None)),
            ["update-wsl", "update-driver"]
        );
    }

    #[test]
    fn a_bridge_that_does_not_load_it_does_not_miss_it() {
        Machine::recorded("dxcore-off-path")
            .passive()
            .bridge(|bridge| bridge.loads_dxcore = false)
            .assert_lacks(&FAULT);
    }

    #[test]
    fn only_a_log_from_native_linux_is_told_to_remove_the_runtime_for_wsl() {
        let fixes = |sign| {
            fix_ids(&Machine::log(&format!("{sign}\nCannot load libdxcore.so")).assert_has(&FAULT))
        };
        assert_eq!(fixes("driver=amdgpu"), ["use-native-runtime"]);
        assert_eq!(fixes("WSL environment detected"), ["extend-ld-library-path"]);
    }
}
