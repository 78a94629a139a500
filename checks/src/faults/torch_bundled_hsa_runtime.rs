use super::prelude::*;
use super::{
    container_missing_bridge, distro_rocm_packages_shadow, dxg_detection_unset,
    gfx_override_assert, librocdxg_missing, librocdxg_not_on_loader_path, native_runtime_on_wsl,
};
use crate::advice::Action;
use crate::facts::{FilePath, Library, Runtime};
use crate::install::torch::install_torch;
use crate::symptoms::no_gpu::{INIT_FAILED, may_be_about_torch};
use crate::tables::releases::{
    DETECTION_ON_BY_DEFAULT, FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITH_GENERIC_ISA,
};

const RUNTIME: &str = "libhsa-runtime64.so";

pub static FAULT: Fault = Fault::new(
    "torch-bundled-hsa-runtime",
    Detection::Check(CheckId::Runtime),
    "PyTorch loads its own copy of ROCm's runtime, which cannot reach the GPU here",
    "The PyTorch package includes a copy of ROCm's runtime, libhsa-runtime64, and loads that \
     instead of the system's copy. That is why rocminfo works while PyTorch finds no GPU. The \
     problem comes back whenever torch is reinstalled. Such a copy is not always a fault: one from \
     ROCm 7.1 or later works with ROCm's WSL library, librocdxg, and must be kept.",
)
.upstream("ROCm/hip/issues/3710")
.condition(holds)
.rules(&[
    Rule::StopsStartup(knows_only_kfd),
    Rule::StopsStartup(outgrew_the_system),
    Rule::Machine(other_copies),
])
.fixes(fixes);

fn knows_only_kfd(target: &Target) -> Option<Diagnosis> {
    let runtime = target
        .runtime_that(Generation::KfdOnly)
        .filter(|runtime| runtime.is_inside_a_torch_wheel())?;
    let diagnosis = Diagnosis::fail(format!(
        "PyTorch loads its own copy of {}, which does not support WSL",
        runtime.label()
    ))
    .because_all(native_runtime_on_wsl::evidence(target, runtime))
    .hiding(&[&native_runtime_on_wsl::FAULT, &distro_rocm_packages_shadow::FAULT]);
    Some(diagnosis)
}

/// A legacy install has no librocdxg for a newer wheel to load.
fn outgrew_the_system(target: &Target) -> Option<Diagnosis> {
    let runtime = target
        .runtime_that(Generation::LoadsBridge)
        .filter(|runtime| runtime.is_inside_a_torch_wheel())?;
    let is_legacy = target.facts.system_runtime()?.generation == Generation::LegacyWsl;
    (is_legacy && target.consumer.bridge.is_absent()).then(|| {
        Diagnosis::fail(
            "PyTorch loads its own copy of ROCm's runtime instead of the system's copy for WSL",
        )
        .because(target.loads(runtime))
        .hiding(&[
            &dxg_detection_unset::FAULT,
            &librocdxg_missing::FAULT,
            &librocdxg_not_on_loader_path::FAULT,
            &container_missing_bridge::FAULT,
            &gfx_override_assert::FAULT,
        ])
    })
}

/// Parts of a program, such as triton, may bring yet another copy.
fn other_copies(run: &Run) -> Vec<Diagnosis> {
    let copies = run.facts.consumers().iter().flat_map(|consumer| &consumer.other_runtimes);
    let stale =
        copies.filter(|copy| copy.generation == Generation::KfdOnly && run.facts.uses_dxg());
    let describe = |Runtime { library: Library { path, .. }, .. }: &Runtime| {
        Diagnosis::info(format!(
            "{path} does not support WSL, so a program that loads it finds no GPU"
        ))
        .inferred()
        .fixed_by(move_aside(path, &run.stack))
    };
    stale.map(describe).collect()
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let aside = match &stack.runtime {
        Some(file) => move_aside(file, stack),
        None => try_moving_aside(stack),
    };
    aside.into_iter().chain(install_torch(stack)).collect()
}

fn moving_aside(summary: &str) -> Fix {
    Fix::new("move-bundled-runtime-aside", summary)
        .by_maintainer("ROCm/legacy-rocm-build/issues/4749")
}

/// Only where the wheel then finds a runtime that can reach the GPU, and that its HIP accepts.
fn move_aside(file: &FilePath, stack: &Stack) -> Option<Fix> {
    let system =
        stack.system_runtime().filter(|runtime| runtime.generation != Generation::KfdOnly)?;
    let is_found =
        stack.install.as_ref()?.runtime_under_bare_name.as_ref() == Some(&system.library.file);
    let is_accepted = stack.torch_rocm >= Some(FIRST_ROCM_WITH_GENERIC_ISA)
        || system.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_GENERIC_ISA);
    (is_found && is_accepted).then(|| {
        moving_aside("Move PyTorch's copy of the runtime aside, so that it uses the system's")
            .then(Action::MoveAside { folder: file.parent(), prefix: RUNTIME.into() })
    })
}

/// A log does not show what the system has, so these commands undo themselves if they do not help.
fn try_moving_aside(stack: &Stack) -> Option<Fix> {
    let system_is_newer =
        stack.rocm >= Some(FIRST_ROCM_WITH_GENERIC_ISA) || stack.librocdxg.is_some();
    let is_hopeless = stack
        .torch_rocm
        .is_some_and(|wheel| wheel < FIRST_ROCM_WITH_GENERIC_ISA && system_is_newer);
    let is_needless = stack.torch_rocm >= Some(FIRST_ROCM_WITH_BRIDGE) && stack.librocdxg.is_some();
    let summary = "Move PyTorch's copy of the runtime aside, so that it uses the system's. The \
                   last command puts the copy back if PyTorch still cannot use the GPU";
    (!is_hopeless && !is_needless).then(|| {
        moving_aside(summary)
            .run("torch=$(python3 -c 'import torch; print(torch.__path__[0])')")
            .run(format!(r#"mkdir -p "${{torch:?}}/aside" && mv "$torch"/lib/{RUNTIME}* "$torch/aside""#))
            .run(r#"python3 -c 'import torch; torch.cuda.init()' || mv "${torch:?}"/aside/* "$torch/lib""#)
    })
}

fn holds(stack: &Stack) -> Holds {
    let is_legacy = stack.generation == Some(Generation::LegacyWsl);
    match stack.torch_rocm {
        _ if stack.is_measured() => Holds::no_if(stack.has_rocm_torch != Some(true)),
        _ if !may_be_about_torch(stack) => Holds::No,
        Some(wheel) if wheel >= DETECTION_ON_BY_DEFAULT => Holds::No,
        // That is mostly rocminfo's message, which uses the system's runtime.
        _ if INIT_FAILED.is_in(&stack.output) => Holds::Unknown,
        Some(wheel) if wheel < FIRST_ROCM_WITH_BRIDGE => Holds::Likely(format!(
            "A PyTorch for ROCm {wheel} comes with a runtime for native Linux"
        )),
        _ => Holds::likely_if(
            stack.runtime_has_gpu || is_legacy,
            "The system's own ROCm can use the GPU",
        ),
    }
    .unless(stack.has_rocm_torch == Some(false))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Install;
    use crate::testing::{Machine, fix_ids, known};

    #[test]
    fn an_old_copy_in_the_wheel_is_the_one_fault_and_a_new_one_is_none() {
        let machine = Machine::recorded("torch-old-runtime");
        machine.assert_has(&FAULT);
        machine.assert_lacks(&native_runtime_on_wsl::FAULT);
        Machine::recorded("torch-own-runtime").assert_lacks(&FAULT);
    }

    #[test]
    fn the_copy_is_moved_aside_only_for_a_system_runtime_that_the_wheel_finds_and_accepts() {
        let first_fix = |wheel: &str, system: &str, is_found: bool| {
            let arrange = |install: &mut Install| {
                let runtime = known(&mut install.consumers[0].runtime).unwrap();
                runtime.rocm = Version::leading(system);
                install.runtime_under_bare_name = is_found.then(|| runtime.library.file.clone());
                known(&mut known(&mut install.python).unwrap().torch).unwrap().version =
                    format!("2.7.0+rocm{wheel}");
            };
            let machine = Machine::recorded("torch-old-runtime").without_vllm().install(arrange);
            fix_ids(&machine.assert_has(&FAULT)).remove(0)
        };
        assert_eq!(first_fix("6.4", "7.2.4", true), "move-bundled-runtime-aside");
        assert_eq!(first_fix("6.2", "6.3.4", true), "move-bundled-runtime-aside");
        assert_eq!(first_fix("6.3", "7.2.4", true), "install-rocm-torch");
        assert_eq!(first_fix("6.4", "7.2.4", false), "install-rocm-torch");
    }

    #[test]
    fn in_a_log_an_old_wheel_over_a_new_system_gets_a_new_wheel() {
        let log = Machine::log("/opt/rocm-7.2.1\ntorch 2.5.1+rocm6.2\nNo HIP GPUs are available");
        assert_eq!(fix_ids(&log.assert_has(&FAULT)), ["install-rocm-torch"]);
    }

    #[test]
    fn a_new_copy_over_a_legacy_install_is_not_told_to_get_librocdxg() {
        let machine = Machine::recorded("torch-own-runtime")
            .passive()
            .consumers(|consumer| consumer.bridge = Fact::Absent);
        machine.assert_lacks(&FAULT);
        let machine = machine.runtime(|runtime| {
            if !runtime.is_inside_a_torch_wheel() {
                runtime.generation = Generation::LegacyWsl;
            }
        });
        machine.assert_has(&FAULT);
        machine.assert_lacks(&librocdxg_missing::FAULT);
    }

    #[test]
    fn a_program_without_torch_is_not_told_to_replace_it() {
        let error = "WSL2\nhipGetDeviceCount: no ROCm-capable device is detected";
        let findings = Machine::log(error).report().findings;
        assert_eq!(findings[0].id, dxg_detection_unset::FAULT.id);
        assert!(!findings[0].also_possible.contains(&FAULT.id));
        Machine::log(&format!("torch 2.5.1+rocm6.2\n{error}")).assert_has(&FAULT);
    }
}
