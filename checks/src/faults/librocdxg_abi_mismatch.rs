use crate::facts::{CheckId, Generation};
use crate::fix::common::install_bridge;
use crate::messages::Signature;
use crate::model::{Detection, Diagnosis, Fault, Rule, Target};
use crate::tables::symbols;

pub static FAULT: Fault = Fault::new(
    "librocdxg-abi-mismatch",
    Detection::Check(CheckId::Bridge),
    "librocdxg is too old for this ROCm",
    "The runtime asks the bridge for a function that it does not export, and segfaults. The \
     file's version says little, so the doctor compares symbols.",
)
.upstream("ROCm/librocdxg/issues/4")
.signatures(&[
    Signature::only_if("undefined symbol: hsaKmt", |line| {
        line.contains("librocdxg.so") && !line.contains("hsaKmtOpenKFD")
    }),
    Signature::only_if("DxgAbiCheck", |line| {
        line.contains("mismatch") || line.contains("DxgAbiCheck failed")
    }),
])
.rules(&[Rule::StopsStartup(predict)])
.fixes(|context| vec![install_bridge(context).by_maintainer("ROCm/librocdxg/issues/4")]);

fn predict(target: &Target) -> Option<Diagnosis> {
    let (runtime, bridge) =
        (target.runtime_that(Generation::LoadsBridge)?, target.consumer.bridge.known()?);
    let missing: Vec<_> =
        bridge.lacks.iter().filter(|name| symbols::is_required(name)).cloned().collect();
    let summary = format!(
        "{} lacks {}, which {} requires",
        bridge.label(),
        missing.first()?,
        runtime.label()
    );
    Some(Diagnosis::fail(summary).because(format!(
        "{} does not export {}",
        bridge.library,
        missing.join(", ")
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn only_an_export_that_the_runtime_requires_counts() {
        let lacking =
            |name: &str| Machine::healthy().passive().bridge(|own| own.lacks = vec![name.into()]);
        lacking("hsaKmtCreateQueueExt").assert_has(&FAULT);
        lacking("amdgpu_bo_free").assert_lacks(&FAULT);
    }
}
