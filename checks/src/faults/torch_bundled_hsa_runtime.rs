use super::{
    container_missing_bridge, distro_rocm_packages_shadow, dxg_detection_unset,
    gfx_override_assert, librocdxg_missing, librocdxg_not_on_loader_path, native_runtime_on_wsl,
};
use crate::facts::{CheckId, Generation, Library, Runtime};
use crate::fix::common::{install_torch, move_aside_by_hand};
use crate::fix::{Action, Fix, FixContext};
use crate::messages::shared::NO_HIP_GPUS;
use crate::model::{Detection, Diagnosis, Fault, Rule, Run, Target};

const RUNTIME: &str = "libhsa-runtime64.so";

pub static FAULT: Fault = Fault::new(
    "torch-bundled-hsa-runtime",
    Detection::Check(CheckId::Runtime),
    "PyTorch loads its own HSA runtime, which cannot reach the GPU here",
    "The wheel's copy of libhsa-runtime64 wins over the system's, so rocminfo works and PyTorch \
     finds no GPU. It returns whenever torch is reinstalled. A bundled copy is no fault in \
     itself: one from ROCm 7.1 or later works with librocdxg, and must stay.",
)
.upstream("ROCm/hip/issues/3710")
.rules(&[
    Rule::StopsStartup(knows_only_kfd),
    Rule::StopsStartup(outgrew_the_system),
    Rule::Machine(other_copies),
    Rule::may_cause(&NO_HIP_GPUS, 1),
])
.fixes(fixes);

fn knows_only_kfd(target: &Target) -> Option<Diagnosis> {
    let runtime =
        target.runtime_that(Generation::KfdOnly).filter(|own| own.is_inside_a_torch_wheel())?;
    let diagnosis = Diagnosis::fail(format!(
        "PyTorch loads its own {}, which knows only /dev/kfd",
        runtime.label()
    ))
    .because_all(native_runtime_on_wsl::evidence(target, runtime))
    .hiding(&[&native_runtime_on_wsl::FAULT, &distro_rocm_packages_shadow::FAULT]);
    Some(diagnosis)
}

/// A legacy install has no librocdxg for a newer wheel to load.
fn outgrew_the_system(target: &Target) -> Option<Diagnosis> {
    let runtime =
        target.runtime_that(Generation::LoadsBridge).filter(|own| own.is_inside_a_torch_wheel())?;
    let is_legacy = target.facts.system_runtime()?.generation == Generation::LegacyWsl;
    (is_legacy && target.consumer.bridge.is_absent()).then(|| {
        Diagnosis::fail("PyTorch loads its own HSA runtime instead of the system's WSL one")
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
        Diagnosis::info(format!("{path} knows only /dev/kfd, so what loads it finds no GPU"))
            .inferred()
            .fixed_by(fixes(&FixContext { runtime: Some(path.clone()), ..run.context.clone() }))
    };
    stale.map(describe).collect()
}

fn fixes(context: &FixContext) -> Vec<Fix> {
    let fix = Fix::new(
        "move-bundled-runtime-aside",
        "Move the wheel's copy aside, so that the system's is used",
    );
    let fix = match &context.runtime {
        Some(file) => fix.then(Action::MoveAside { folder: file.parent(), prefix: RUNTIME.into() }),
        None => {
            let folder = r#""$(python3 -c 'import torch; print(torch.__path__[0])')/lib""#;
            move_aside_by_hand(fix, folder, RUNTIME)
        }
    };
    vec![fix.by_maintainer("ROCm/legacy-rocm-build/issues/4749"), install_torch(context)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Fact;
    use crate::testing::Machine;

    #[test]
    fn an_old_copy_in_the_wheel_is_the_one_fault_and_a_new_one_is_none() {
        let machine = Machine::recorded("torch-old-runtime");
        let finding = machine.assert_has(&FAULT);
        let [Action::MoveAside { folder, .. }] = &finding.fixes[0].actions[..] else {
            panic!("{:?}", finding.fixes[0]);
        };
        assert!(folder.0.ends_with("/torch/lib"));
        machine.assert_lacks(&native_runtime_on_wsl::FAULT);
        Machine::recorded("torch-own-runtime").assert_lacks(&FAULT);
    }

    #[test]
    fn a_new_copy_over_a_legacy_install_is_not_told_to_get_librocdxg() {
        let machine = Machine::recorded("torch-own-runtime")
            .passive()
            .consumers(|own| own.bridge = Fact::Absent);
        machine.assert_lacks(&FAULT);
        let machine = machine.runtime(|own| {
            if !own.is_inside_a_torch_wheel() {
                own.generation = Generation::LegacyWsl;
            }
        });
        machine.assert_has(&FAULT);
        machine.assert_lacks(&librocdxg_missing::FAULT);
    }
}
