use super::{Area, Check, Outcome, Run, Weight};
use crate::facts::{Adapter, CheckId, Wddm};
use crate::report::Status;
use crate::tables::releases::WINDOWS_WITH_SEGMENT_TYPES;

pub(super) static CHECK: Check = Check {
    about: "Whether each AMD GPU uses WDDM 3.1 or later. WDDM is Windows' driver model for GPUs. \
            Version 3.1 added the types of memory segments, which librocdxg expects.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    has_a_reading: true,
    areas: &[Area::Driver, Area::Windows],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let build = run.facts.windows_build().filter(|_| run.request.wants(CheckId::WindowsBuild));
    let is_windows_to_blame = build.is_some_and(|build| build.build < WINDOWS_WITH_SEGMENT_TYPES);
    Outcome::each_gpu(run, |gpu| match gpu.wddm.get() {
        // windows-build has the finding.
        Ok(version) if *version < Wddm::V3_1 && is_windows_to_blame => Outcome::new(
            Status::Warn,
            format!("WDDM {version}, below the 3.1 that librocdxg expects"),
        ),
        Ok(version) => Outcome::pass(format!("WDDM {version}"))
            .showing(older_first_adapter(run, gpu))
            .giving_way(),
        Err(reason) => Outcome::unknown(reason),
    })
}

/// The standalone librocdxg takes one version for all GPUs, from the first adapter of any vendor.
fn older_first_adapter(run: &Run, gpu: &Adapter) -> Option<String> {
    let first = run.facts.adapters().first()?;
    let version = first.wddm.known().filter(|version| **version < Wddm::V3_1)?;
    (*gpu.wddm.known()? >= Wddm::V3_1).then(|| {
        format!(
            "Windows lists {} first, with WDDM {version}. librocdxg may use that version for every \
             GPU, and so count free memory by an older method than the doctor's",
            first.label()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Fact;
    use crate::testing::Machine;

    #[test]
    fn an_older_adapter_that_is_listed_first_is_named() {
        let names_it = |machine: &str, version| {
            let machine = Machine::recorded(machine).gpu(|first| first.wddm = Fact::Known(version));
            let rows = machine.report().checks;
            let row = rows.iter().find(|row| row.id == CheckId::WddmVersion).unwrap();
            row.evidence.iter().any(|line| line.contains("first, with WDDM"))
        };
        assert!(names_it("mixed-adapters", Wddm::V3_0));
        assert!(!names_it("mixed-adapters", Wddm::V3_1) && !names_it("rocr-only", Wddm::V3_0));
    }
}
