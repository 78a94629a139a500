//! Objections to the environment, and doubts about the hardware, that would leave ROCr with no GPU.

use super::Objection;
use crate::CheckId;
use crate::facts::{Adapter, Consumer, Facts, Generation, Gfx, Runtime, Version};
use crate::faults::{self, Setting};
use crate::remedy::{DETECTION, GFX_OVERRIDE, Remedy, Variable};
use crate::report::{Finding, Severity};
use crate::tables::releases::{BRIDGE_WITH_WINDOWS_10_FIXES, detects_dxg_by_default};
use crate::tables::{self, drivers};

pub(super) fn objections(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Vec<Objection> {
    let object =
        |finding, remedy| Objection::new(CheckId::HsaAgents, finding).cured_by(Some(remedy));
    let detection =
        detection_off(facts, runtime, setting).map(|f| object(f, Remedy::EnableDetection));
    let overridden = bad_override(facts, consumer, runtime, setting)
        .map(|f| object(f, Remedy::Unset(Variable::HsaOverrideGfxVersion)));
    detection.into_iter().chain(overridden).collect()
}

fn detection_off(facts: &Facts, runtime: &Runtime, setting: &Setting) -> Option<Finding> {
    let value = facts.var(DETECTION);
    let is_off = value == Some("0")
        || (value != Some("1") && detects_dxg_by_default(runtime) == Some(false));
    (runtime.generation == Generation::LoadsBridge && is_off).then(|| {
        let state = value.map_or("is not set".into(), |value| format!("is \"{value}\", not 1"));
        let rule = match value {
            Some("0") => "With 0, no release uses /dev/dxg",
            _ => "Releases before 7.13 use /dev/dxg only when told to",
        };
        faults::DXG_DETECTION_UNSET
            .fail(setting, format!("{} is not looking for the WSL GPU", runtime.label()))
            .because(format!("{DETECTION} {state}. {rule}"))
    })
}

fn bad_override(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Option<Finding> {
    let value = facts.var(GFX_OVERRIDE)?;
    let asserts = runtime.asserts_on_override
        || consumer.bridge.known().is_some_and(|b| b.asserts_on_override);
    let why = match Gfx::from_override(value) {
        None => "is not three dotted numbers",
        Some(_) if asserts => "trips an assertion in this runtime",
        Some(_) => return None,
    };
    Some(faults::GFX_OVERRIDE_ASSERT.fail(setting, format!("{GFX_OVERRIDE}={value} {why}")))
}

/// Things that often, but not always, stop the runtime. A warning is likely enough to name as the
/// cause of a failure; information is not.
pub(super) fn doubts(
    facts: &Facts,
    consumer: &Consumer,
    runtime: &Runtime,
    setting: &Setting,
) -> Vec<Finding> {
    let unlisted: Option<Vec<_>> =
        facts.gpus().map(|gpu| unlisted(gpu, consumer, setting)).collect();
    let all_unlisted =
        unlisted.and_then(|findings| findings.into_iter().min_by_key(|f| f.severity));
    [
        hides_everything(facts, setting),
        second_adapter(facts, runtime, setting),
        all_unlisted,
        old_driver(facts, runtime, setting),
    ]
    .into_iter()
    .flatten()
    .map(Finding::inferred)
    .collect()
}

/// The finding for a GPU that is in neither librocdxg's table nor its dids.conf.
pub(crate) fn unlisted(gpu: &Adapter, consumer: &Consumer, setting: &Setting) -> Option<Finding> {
    let (id, bridge) = (gpu.device_id()?, consumer.bridge.known());
    let conf = bridge.and_then(|bridge| bridge.dids_conf.known());
    let ignores_conf = bridge.is_none_or(|bridge| bridge.predates(BRIDGE_WITH_WINDOWS_10_FIXES));
    let added = conf.is_some_and(|conf| conf.entries.iter().any(|entry| entry.device == id));
    let legacy = consumer.runtime.known().is_some_and(|r| r.generation == Generation::LegacyWsl);
    let built_in = gpu.model().and_then(|model| model.built_in_since).is_some_and(|since| {
        !(legacy && gpu.is_apu()) && bridge.is_none_or(|bridge| !bridge.predates(since))
    });
    if built_in || (added && !ignores_conf) {
        return None;
    }
    let summary = format!("{} ({id}) is not on the WSL runtime's list of devices", gpu.label());
    let mut finding = faults::GPU_NOT_IN_DEVICE_TABLE.warn(&setting.clone().for_gpu(gpu), summary);
    if ignores_conf {
        finding.fixes.reverse();
        finding
            .evidence
            .push("This runtime does not read dids.conf, which came with librocdxg 1.2.1".into());
    } else {
        finding.fixes.truncate(1);
    }
    let dropped = conf.into_iter().flat_map(|conf| &conf.dropped);
    finding
        .evidence
        .extend(dropped.map(|l| format!("dids.conf line {} is ignored: {}", l.line, l.reason)));
    // Our table describes standalone releases, and goes out of date.
    if gpu.model().is_none() || bridge.is_some_and(|bridge| bridge.release().is_none()) {
        finding.severity = Severity::Info;
        finding.evidence.push(format!(
            "Judged by our table of {}; this runtime's own may differ",
            tables::AS_OF
        ));
    }
    Some(finding)
}

fn hides_everything(facts: &Facts, setting: &Setting) -> Option<Finding> {
    let variable = Variable::RocrVisibleDevices;
    let value = facts.var(variable.name())?;
    let count = facts.adapters().iter().filter(|adapter| adapter.is_amd()).count();
    let first = value.split(',').next()?.trim().parse::<i64>().ok()?;
    (count > 0 && !(0..count as i64).contains(&first)).then(|| {
        faults::GPU_HIDDEN
            .warn(setting, format!("{}={value} names no GPU of this machine", variable.name()))
            .first_try(Remedy::Unset(variable).fix())
    })
}

fn second_adapter(facts: &Facts, runtime: &Runtime, setting: &Setting) -> Option<Finding> {
    let affected = runtime.generation == Generation::LegacyWsl
        && runtime.rocm == Some(Version::new([6, 3, 4]));
    let other = facts.adapters().iter().find(|a| affected && !a.is_amd() && !a.is_software())?;
    let summary =
        format!("ROCm 6.3.4 for WSL aborts beside another adapter, here {}", other.label());
    Some(faults::SECOND_ADAPTER_BREAKS_ENUMERATION.warn(setting, summary))
}

fn old_driver(facts: &Facts, runtime: &Runtime, setting: &Setting) -> Option<Finding> {
    facts.gpus().find_map(|gpu| {
        let own = drivers::adrenalin(*gpu.driver.known()?)?;
        let wanted = match runtime.generation {
            Generation::LegacyWsl => drivers::paired_with_legacy(runtime.rocm?)
                .filter(|paired| *paired != own)?
                .to_string(),
            _ if own < drivers::OLDEST_FOR_BRIDGE => {
                format!("{} or later", drivers::OLDEST_FOR_BRIDGE)
            }
            _ => return None,
        };
        let summary = format!(
            "The Windows driver is Adrenalin {own}; {} goes with {wanted}",
            runtime.label()
        );
        Some(faults::HOST_DRIVER_MISMATCH.info(setting, summary))
    })
}
