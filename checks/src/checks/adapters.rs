use super::{Area, Check, CheckId, Outcome, Run, Weight};
use crate::tables::drivers;

pub(super) static CHECK: Check = Check {
    about: "The GPUs that Windows offers to WSL, which it calls adapters. Each is listed with its \
            ids, gfx target and driver, and checked for resets. GPUs of other vendors, and \
            software adapters, are listed but not tested.",
    needs: &[CheckId::Platform, CheckId::DxgDevice],
    wsl_only: true,
    weight: Weight::Foundation,
    has_a_reading: true,
    areas: &[Area::Gpu, Area::Driver],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    if let Err(reason) = run.facts.dxg.get().and_then(|dxg| dxg.answers.adapters.get()) {
        return vec![Outcome::unknown(reason)];
    }
    let mut outcomes = Outcome::each_gpu(run, |gpu| {
        let target = gpu.gfx().map_or(String::new(), |gfx| format!(" ({gfx})"));
        let driver = gpu.driver.known().map(|driver| match drivers::adrenalin(*driver) {
            Some(release) => format!(", Adrenalin {release}"),
            None => format!(", driver {driver} (the doctor does not know its Adrenalin version)"),
        });
        Outcome::pass(format!("{}{target}{}", gpu.label(), driver.unwrap_or_default()))
    });
    outcomes.push(Outcome::only_evidence(run.facts.adapters().iter().map(drivers::describe)));
    outcomes
}
