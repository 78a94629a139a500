use super::prelude::*;
use crate::facts::Runtime;
use crate::install::bridge;
use crate::symptoms::no_gpu::BRIDGE_NOT_LOADED;

pub static FAULT: Fault = Fault::new(
    "librocdxg-missing",
    Detection::Check(CheckId::Bridge),
    "librocdxg, which ROCm needs on WSL, is not installed",
    "librocdxg is the library that connects ROCm to the Windows driver, through WSL's GPU device \
     /dev/dxg. Before ROCm 10.1 it is a separate package, which is not installed with ROCm. \
     Without it, ROCm's runtime prints that it cannot load the library, and then crashes with a \
     segmentation fault.",
)
.upstream("ROCm/librocdxg/issues/35")
.signatures(SymptomKind::NoGpu, &[Signature::new("wsl_rocdxg_missing")])
.reads(&[Input::Package("rocdxg-"), Input::Package("amdrocm-wsl")])
.condition(holds)
.rules(&[Rule::StopsStartup(predict)])
.fixes(install);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = runtime_without_bridge(target)?;
    let summary =
        format!("{} is installed, but librocdxg, which it needs on WSL, is not", runtime.label());
    let diagnosis = Diagnosis::fail(summary).because(what_it_asks_for(runtime));
    Some(
        diagnosis.because(match target.install()?.bridges_on_disk.first() {
            Some(other) => format!("{other} did not come with this ROCm, and may crash it"),
            None => {
                "librocdxg.so is not on the library search path, under /opt/rocm, or in the Python \
                 environment"
                    .into()
            }
        }),
    )
}

/// The target's runtime, if it needs librocdxg and the loader finds none.
pub(super) fn runtime_without_bridge<'a>(target: &Target<'a>) -> Option<&'a Runtime> {
    target.runtime_that(Generation::LoadsBridge).filter(|_| target.consumer.bridge.is_absent())
}

pub(super) fn what_it_asks_for(runtime: &Runtime) -> String {
    format!("{} needs to load librocdxg.so", runtime.library.file)
}

pub(super) fn install(stack: &Stack) -> Vec<Fix> {
    bridge::restore(stack, |fix| fix.by_maintainer("ROCm/librocdxg/issues/35"))
}

fn holds(stack: &Stack) -> Holds {
    let asks_for_it = BRIDGE_NOT_LOADED.is_in(&stack.output);
    let is_needless = stack.predates_bridge() && !asks_for_it;
    Holds::no_if((is_needless || stack.has_bridge == Some(true)) && !stack.output.shows(FAULT.id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Package;
    use crate::testing::{Machine, commands, fix_ids};

    #[test]
    fn a_copy_on_disk_or_a_legacy_runtime_means_that_none_is_missing() {
        Machine::recorded("bridge-missing").assert_has(&FAULT);
        Machine::recorded("bridge-off-path").assert_lacks(&FAULT);
        Machine::recorded("legacy").assert_lacks(&FAULT);
    }

    #[test]
    fn wheels_get_it_from_their_own_package_and_not_from_apt() {
        let core = Package { name: "rocm-sdk-core".into(), version: "10.1.0".into() };
        let machine = Machine::recorded("apu-amd-smi")
            .passive()
            .python_setup(|setup| setup.packages = vec![core])
            .consumers(|consumer| consumer.bridge = Fact::Absent)
            .runtime(|runtime| runtime.rocm = Some(Version::new([10, 1, 0])));
        let commands = commands(&machine.assert_has(&FAULT));
        assert!(
            commands[0].ends_with(" 'rocm-sdk-core==10.1.0'") && commands[1].starts_with("ln -sfn")
        );
    }

    #[test]
    fn an_older_wheel_is_updated_where_its_bridge_would_overwrite_the_systems() {
        let machine = Machine::recorded("torch-own-runtime")
            .passive()
            .without_vllm()
            .consumers(|consumer| consumer.bridge = Fact::Absent);
        assert_eq!(fix_ids(&machine.assert_has(&FAULT)), ["install-librocdxg"]);
        let beside_10_1 = machine.package("amdrocm-runtime10.1", "10.1.0-1");
        assert_eq!(fix_ids(&beside_10_1.assert_has(&FAULT)), ["install-rocm-torch"]);
    }
}
