use super::prelude::*;
use super::{missing_rocm_libs, native_runtime_on_wsl};
use crate::facts::{ConsumerKind, Discovered};
use crate::install::Install;
use crate::install::rocm;
use crate::tables::support::{self, Support};

pub static FAULT: Fault = Fault::new(
    "rocm-missing",
    Detection::Check(CheckId::Runtime),
    "ROCm is not installed",
    "ROCm's runtime, libhsa-runtime64, is not on Linux's library search path, under /opt/rocm, or \
     in the Python environment in use. If ROCm is installed in another Python environment, name \
     that with --python. If the doctor finds software that brings its own ROCm, it gives no \
     verdict until you have tested that software.",
)
.condition(|stack| Holds::no_if(stack.rocm.is_some() && !stack.is_measured()))
.rules(&[Rule::EachTarget(detect)])
.fixes(fixes);

fn detect(target: &Target) -> Vec<Diagnosis> {
    let diagnosis = match with_own_rocm(target) {
        _ if !has_none(target) => return Vec::new(),
        None => for_the_gpu(target),
        Some(found) => Diagnosis::info(format!(
            "{} has its own ROCm, which was not tested, and there is no system-wide ROCm",
            found.software
        ))
        .leaving_no_verdict()
        .fixed_by([Fix::new("test-what-was-found", "Test that copy of ROCm")
            .run(found.command(target.facts))]),
    };
    vec![diagnosis.because(
        "ROCm's runtime, libhsa-runtime64, is not on Linux's library search path or under \
         /opt/rocm",
    )]
}

fn for_the_gpu(target: &Target) -> Diagnosis {
    let Some(gpu) = support::best(target.facts.gpus()) else {
        return Diagnosis::fail(FAULT.title);
    };
    let (title, name) = (FAULT.title, gpu.label());
    let diagnosis = match Support::of(gpu.gfx()) {
        Support::NoKnownPath => Diagnosis::fail(format!(
            "{title}, and no release is known to work on WSL with the {name}"
        )),
        Support::Disputed => Diagnosis::fail(format!(
            "{title}, and on WSL it works with the {name} only for some users"
        )),
        _ => Diagnosis::fail(format!("{title} for the {name}")),
    };
    diagnosis.fixed_by(fixes(&target.stack.clone().for_gpu(gpu)))
}

/// With no program named, most people want PyTorch, which needs no ROCm on the system.
fn fixes(stack: &Stack) -> Vec<Fix> {
    let has_a_script = !stack.is_native_linux && Support::of(stack.gfx) != Support::NoKnownPath;
    if !has_a_script || stack.consumer == Some(ConsumerKind::App) {
        return rocm::install(stack);
    }
    let others = Fix::new(
        "install-rocm",
        "For a program such as llama.cpp, get the script that installs ROCm for the system. There \
         are others, with --for ollama and --for docker",
    );
    vec![Install::Pytorch.fix(stack), others.run("rocdxg-doctor setup --for system")]
}

fn has_none(target: &Target) -> bool {
    target.consumer.runtime.is_absent() && !missing_rocm_libs::FAULT.stops(target)
}

/// Software that may need no ROCm from the system, where the system is all that was tested.
fn with_own_rocm<'a>(target: &Target<'a>) -> Option<&'a Discovered> {
    let can_work = |found: &&Discovered| {
        let runtime = found.consumer.runtime.known();
        runtime.is_some_and(|runtime| {
            runtime.generation != Generation::KfdOnly || !target.facts.uses_dxg()
        })
    };
    let is_the_system = target.consumer.kind == ConsumerKind::System;
    target.facts.discovered().iter().find(can_work).filter(|_| is_the_system)
}

fn is_missing(target: &Target) -> bool {
    has_none(target) && with_own_rocm(target).is_none()
}

/// Whether an attempt to install ROCm for WSL, if there was one, has come to nothing.
pub(super) fn install_failed(run: &Run) -> bool {
    let lacks_one =
        |target: &Target| is_missing(target) || native_runtime_on_wsl::FAULT.stops(target);
    // An app's own old copy says nothing of the system's.
    let system_has_one =
        run.facts.system_runtime().is_some_and(|runtime| runtime.generation != Generation::KfdOnly);
    run.facts.uses_dxg() && !system_has_one && run.targets.iter().any(lacks_one)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands, fix_ids, known, script_behind};

    #[test]
    fn no_runtime_anywhere_is_plain_to_see() {
        assert!(!Machine::recorded("no-rocm").assert_has(&FAULT).inferred);
    }

    #[test]
    fn wheels_need_no_system_rocm_and_an_unreadable_runtime_is_not_a_missing_one() {
        Machine::recorded("apu-amd-smi").assert_lacks(&FAULT);
        Machine::recorded("runtime-truncated").assert_lacks(&FAULT);
    }

    #[test]
    fn wheels_that_were_found_are_to_be_tested_first_unless_they_cannot_work() {
        let machine = Machine::recorded("found-wheels");
        assert_eq!(machine.report().verdict, crate::report::Verdict::Inconclusive);
        assert_eq!(
            commands(&machine.assert_has(&FAULT)),
            [r#"rocdxg-doctor run --python "$HOME"/ComfyUI/venv"#]
        );
        let too_old = machine.install(|install| {
            known(&mut install.discovered[0].consumer.runtime).unwrap().generation =
                Generation::KfdOnly
        });
        assert!(too_old.assert_has(&FAULT).summary.starts_with(FAULT.title));
    }

    #[test]
    fn the_gpu_is_named_and_one_with_no_path_is_offered_no_install() {
        let with = |id, name: &str| {
            let machine = Machine::recorded("no-rocm").device_id(id);
            machine.gpu(|gpu| gpu.name = Fact::Known(name.into())).assert_has(&FAULT)
        };
        let (new, disputed) = (with(0x7590, "RX 9060 XT"), with(0x73DF, "RX 6700 XT"));
        assert_eq!(new.summary, "ROCm is not installed for the RX 9060 XT");
        assert!(disputed.summary.ends_with("the RX 6700 XT only for some users"));
        for finding in [new, disputed] {
            assert_eq!(fix_ids(&finding), ["print-the-install", "install-rocm"]);
        }
        let old = with(0x67DF, "RX 580");
        assert!(old.summary.ends_with("no release is known to work on WSL with the RX 580"));
        assert_eq!(fix_ids(&old), ["use-vulkan-or-native-linux"]);
    }

    #[test]
    fn the_first_fix_is_what_setup_does_by_default() {
        let machine = Machine::recorded("no-rocm");
        let default = crate::setup::plan(&machine.facts, &Default::default()).unwrap();
        assert_eq!(script_behind(&machine, &FAULT), default.recipe.unwrap().script);
        assert!(machine.assert_has(&FAULT).fixes[0].summary.contains("from 26.5.1 to 26.10.1"));
    }
}
