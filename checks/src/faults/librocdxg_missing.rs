use crate::facts::{CheckId, Generation, Runtime};
use crate::fix::common::install_bridge;
use crate::fix::{Fix, FixContext};
use crate::messages::shared::BRIDGE_NOT_LOADED;
use crate::model::{Detection, Diagnosis, Fault, Input, Rule, Target};

pub static FAULT: Fault = Fault::new(
    "librocdxg-missing",
    Detection::Check(CheckId::Bridge),
    "librocdxg, ROCm's bridge to /dev/dxg, is not installed",
    "The bridge is a separate package, which installing ROCm does not bring. Without it, the \
     runtime prints a loader error and then segfaults.",
)
.upstream("ROCm/librocdxg/issues/35")
.reads(&[Input::Package("rocdxg-"), Input::Package("amdrocm-wsl")])
.rules(&[Rule::StopsStartup(predict), Rule::may_cause(&BRIDGE_NOT_LOADED, 1)])
.fixes(|context| vec![install(context)]);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = runtime_without_bridge(target)?;
    let summary =
        format!("{} is installed, but its bridge to /dev/dxg, librocdxg, is not", runtime.label());
    let diagnosis = Diagnosis::fail(summary).because(what_it_asks_for(runtime));
    Some(diagnosis.because(
        "There is no such file on its path, under /opt/rocm, or in the Python environment",
    ))
}

/// The target's runtime, if it needs librocdxg and the loader finds none.
pub(super) fn runtime_without_bridge<'a>(target: &Target<'a>) -> Option<&'a Runtime> {
    target.runtime_that(Generation::LoadsBridge).filter(|_| target.consumer.bridge.is_absent())
}

pub(super) fn what_it_asks_for(runtime: &Runtime) -> String {
    format!("{} asks the loader for librocdxg.so", runtime.library.file)
}

pub(super) fn install(context: &FixContext) -> Fix {
    install_bridge(context).by_maintainer("ROCm/librocdxg/issues/35")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_copy_on_disk_or_a_legacy_runtime_means_that_none_is_missing() {
        Machine::recorded("bridge-missing").assert_has(&FAULT);
        Machine::recorded("bridge-off-path").assert_lacks(&FAULT);
        Machine::recorded("legacy").assert_lacks(&FAULT);
    }
}
