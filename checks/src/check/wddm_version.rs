use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Wddm;
use crate::faults;
use crate::report::Status;
use crate::tables::releases::WINDOWS_WITH_SEGMENT_TYPES;

pub(super) static CHECK: Check = Check {
    about: "Each AMD adapter's WDDM version, against 3.1, which brought segment types.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    Outcome::per_gpu(case.facts, |gpu| {
        let version = match gpu.wddm.get() {
            Ok(version) if *version >= Wddm::V3_1 => {
                return Outcome::pass(format!("WDDM {version}"));
            }
            Ok(version) => version,
            Err(reason) => return Outcome::unknown(reason),
        };
        let summary = format!("WDDM {version}, below the 3.1 that librocdxg expects");
        let build =
            case.facts.windows_build().filter(|_| case.request.wants(CheckId::WindowsBuild));
        match build.map(|windows| windows.build) {
            // windows-build has the finding.
            Some(..WINDOWS_WITH_SEGMENT_TYPES) => Outcome::new(Status::Warn, summary),
            Some(_) => Outcome::of(faults::WDDM_TOO_OLD.info(&case.setting, summary)),
            None => Outcome::of(
                faults::WINDOWS_TOO_OLD
                    .warn(&case.setting, summary)
                    .inferred()
                    .or_else(&faults::WDDM_TOO_OLD),
            ),
        }
    })
}
