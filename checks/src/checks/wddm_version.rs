use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Wddm};
use crate::model::Run;
use crate::report::Status;
use crate::tables::releases::WINDOWS_WITH_SEGMENT_TYPES;

pub(super) static CHECK: Check = Check {
    about: "Each AMD adapter's WDDM version, against 3.1, which brought segment types.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let build = run.facts.windows_build().filter(|_| run.request.wants(CheckId::WindowsBuild));
    let is_windows_to_blame =
        build.is_some_and(|windows| windows.build < WINDOWS_WITH_SEGMENT_TYPES);
    Outcome::each_gpu(run, |gpu| match gpu.wddm.get() {
        // windows-build has the finding.
        Ok(version) if *version < Wddm::V3_1 && is_windows_to_blame => Outcome::new(
            Status::Warn,
            format!("WDDM {version}, below the 3.1 that librocdxg expects"),
        ),
        Ok(version) => Outcome::pass(format!("WDDM {version}")).giving_way(),
        Err(reason) => Outcome::unknown(reason),
    })
}
