use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Adapter;
use crate::faults;
use crate::inquiry::halt;
use crate::report::Finding;
use crate::tables::drivers;

pub(super) static CHECK: Check = Check {
    about: "The adapters that Windows offers, with their ids, gfx targets, drivers and resets. \
            Adapters of other vendors, and software ones, are listed and left alone.",
    needs: &[CheckId::Platform, CheckId::DxgDevice],
    wsl_only: true,
    weight: Weight::Foundation,
    run,
};

fn run(case: &Case) -> Outcome {
    let facts = case.facts;
    if let Err(reason) = facts.dxg.get().and_then(|dxg| dxg.answers.adapters.get()) {
        return Outcome::unknown(reason);
    }
    let listing = || facts.adapters().iter().map(describe);
    if halt::has_no_amd_adapter(facts) {
        let finding = faults::NO_AMD_ADAPTER.fail(&case.setting, faults::NO_AMD_ADAPTER.title);
        let none = facts.adapters().is_empty().then(|| "It offers no adapter at all".into());
        return Outcome::of(finding.because_all(listing()).because_all(none));
    }
    Outcome::per_gpu(facts, |gpu| {
        let target = gpu.gfx().map_or(String::new(), |gfx| format!(" ({gfx})"));
        Outcome::pass(format!("{}{target}", gpu.label())).with(past_resets(case, gpu))
    })
    .showing(listing())
    .with(facts.trials.iter().find(|trial| trial.gpu_was_reset).map(|trial| {
        let summary = format!(
            "Windows reset the GPU during the {} trial, so no more GPU work was started",
            trial.plan.route
        );
        faults::DRIVER_TIMEOUT_TDR.warn(&case.setting, summary)
    }))
}

fn describe(adapter: &Adapter) -> String {
    let mut parts = vec![format!("{}: {}", adapter.index, adapter.label())];
    parts.extend(adapter.ids.known().map(|ids| format!("{}:{}", ids.vendor, ids.device)));
    parts.extend(adapter.gfx().map(|gfx| gfx.to_string()));
    parts.extend(adapter.is_software().then(|| "software".into()));
    parts.extend(adapter.driver.known().map(|driver| match drivers::adrenalin(*driver) {
        Some(release) if adapter.is_amd() => format!("driver {driver} (Adrenalin {release})"),
        _ => format!("driver {driver}"),
    }));
    parts.join(", ")
}

fn past_resets(case: &Case, gpu: &Adapter) -> Option<Finding> {
    let count = gpu.resets.known().filter(|count| **count > 0)?;
    let times = if *count == 1 { "once".into() } else { format!("{count} times") };
    Some(
        faults::DRIVER_TIMEOUT_TDR.info(
            &case.setting,
            format!("Windows has reset {} {times} since it started", gpu.label()),
        ),
    )
}
