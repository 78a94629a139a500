use super::{Check, Outcome, Weight};
use crate::facts::CheckId;
use crate::model::Run;
use crate::tables::drivers;

pub(super) static CHECK: Check = Check {
    about: "The adapters that Windows offers, with their ids, gfx targets, drivers and resets. \
            Adapters of other vendors, and software ones, are listed and left alone.",
    needs: &[CheckId::Platform, CheckId::DxgDevice],
    wsl_only: true,
    weight: Weight::Foundation,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    if let Err(reason) = run.facts.dxg.get().and_then(|dxg| dxg.answers.adapters.get()) {
        return vec![Outcome::unknown(reason)];
    }
    let mut outcomes = Outcome::each_gpu(run, |gpu| {
        let target = gpu.gfx().map_or(String::new(), |gfx| format!(" ({gfx})"));
        Outcome::pass(format!("{}{target}", gpu.label()))
    });
    outcomes.push(Outcome::only_evidence(run.facts.adapters().iter().map(drivers::describe)));
    outcomes
}
