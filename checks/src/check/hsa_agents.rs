use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::{Subject, unlisted};
use crate::facts::{Adapter, Route, Trial};
use crate::faults;
use crate::inquiry::pairing;
use crate::remedy::Variable;
use crate::report::{Finding, Severity};

pub(super) static CHECK: Check = Check {
    about: "Whether ROCr starts and lists the GPUs that Windows offers. If it does not, each likely \
            change of environment is tried in a fresh worker. With --passive, the variables and \
            the device table predict the answer.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    run,
};

const FOUNDATIONS: &[CheckId] = &[CheckId::Runtime, CheckId::Bridge, CheckId::VramAvail];

fn run(case: &Case) -> Outcome {
    let outcomes = case.subjects.iter().map(|subject| match subject.inquiry.started(Route::Hsa) {
        Some(trial) => listed(subject, trial),
        None => case.untested(FOUNDATIONS),
    });
    Outcome::merge(outcomes)
        .unwrap_or_else(|| case.untested(FOUNDATIONS))
        .with(case.findings(CheckId::HsaAgents))
}

fn listed(subject: &Subject, trial: &Trial) -> Outcome {
    let devices = &trial.observed.devices;
    let targets: Vec<_> =
        devices.iter().map(|d| d.gfx.map_or(d.name.clone(), |gfx| gfx.to_string())).collect();
    let summary = format!("ROCr lists {}", targets.join(", "));
    let outcome = match subject.inquiry.attempts[0]
        .episodes
        .iter()
        .any(|e| e.sick.observed.devices.is_empty())
    {
        true => Outcome::passed_after_fixing(FOUNDATIONS, &summary),
        false => Outcome::pass(summary),
    };
    let paired = pairing::adapters_of(subject.facts, devices);
    let is_unlisted = |gpu: &&Adapter| paired.iter().flatten().all(|own| own.index != gpu.index);
    // With a device that we could not pair, we cannot tell which adapter is the missing one.
    let missing =
        subject.facts.gpus().filter(is_unlisted).filter(|_| paired.iter().all(Option::is_some));
    outcome
        .showing(trial.observed.libraries.iter().map(|file| format!("loaded {file}")))
        .with(missing.map(|gpu| left_out(subject, gpu)))
}

/// A GPU that Windows offers and ROCr does not list, beside one that it does.
fn left_out(subject: &Subject, gpu: &Adapter) -> Finding {
    let mask = Variable::RocrVisibleDevices.name();
    if let Some(finding) = unlisted(gpu, subject.consumer, &subject.setting) {
        let summary = format!("ROCm does not support {}, and leaves it alone", gpu.label());
        return Finding { severity: Severity::Info, summary, fixes: Vec::new(), ..finding };
    }
    match subject.facts.var(mask) {
        Some(value) => faults::GPU_HIDDEN
            .info(&subject.setting, format!("{mask}={value} hides {}", gpu.label())),
        None if gpu.is_apu() => faults::GPU_NOT_IN_DEVICE_TABLE
            .info(
                &subject.setting.clone().for_gpu(gpu),
                format!("ROCr does not list the integrated {}", gpu.label()),
            )
            .inferred(),
        None => faults::RUNTIME_ERROR.warn(
            &subject.setting,
            format!("ROCr does not list {}, which it should support", gpu.label()),
        ),
    }
}
