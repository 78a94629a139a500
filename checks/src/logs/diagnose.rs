//! From what a text shows to findings.

use super::ambiguous::{AMBIGUOUS, Ambiguous, Reading};
use super::{HARMLESS, clues, context};
use crate::CheckId;
use crate::facts::{LogFacts, Origin, Sighting};
use crate::faults::{self, Detection, Fault, Setting};
use crate::report::{Finding, Severity};
use crate::tables::devices;

pub(crate) fn diagnose(log: &LogFacts) -> Vec<Finding> {
    let setting = Setting::of_log(log);
    let mut findings: Vec<_> = faults::all()
        .filter(|fault| context::stands(fault, log))
        .map(|fault| finding(fault, &setting).because_all(quotes(log, fault.id)))
        .collect();
    for message in AMBIGUOUS.iter().filter(|message| log.shows(message.key)) {
        weigh(message, log, &setting, &mut findings);
    }
    findings.sort_by_key(|finding| faults::all().position(|fault| fault.id == finding.id));

    match clues::origin(log) {
        Some((Origin::Wsl, _)) => {}
        Some((origin, sign)) => {
            findings = findings.into_iter().filter_map(|f| off_wsl(f, origin)).collect();
            findings.insert(0, not_wsl(origin, sign, &setting));
        }
        None => findings.iter_mut().filter(|f| f.severity != Severity::Info).for_each(|finding| {
            finding
                .evidence
                .push("The text does not say that it is from WSL; that is assumed.".into());
        }),
    }
    findings.extend(unlisted_gpu(log, &findings, &setting));
    findings.extend(HARMLESS.iter().filter(|message| log.shows(message.key)).map(|message| {
        faults::HARMLESS_MESSAGE
            .info(&setting, format!("Harmless: {}", message.why))
            .because_all(quotes(log, message.key))
    }));
    findings
}

fn finding(fault: &Fault, setting: &Setting) -> Finding {
    Finding::new(fault, fault.severity_in_logs, fault.title.into(), setting)
}

/// The lines that show `key`, each once and in order.
fn quotes(log: &LogFacts, key: &str) -> Vec<String> {
    let mut sightings: Vec<_> = log.showing(key).collect();
    sightings.sort_by_key(|sighting| (&sighting.file, sighting.line));
    sightings.dedup_by_key(|sighting| (&sighting.file, sighting.line));
    sightings.into_iter().map(Sighting::quote).collect()
}

fn stops_rocm_starting(finding: &Finding) -> bool {
    use CheckId::{Bridge, DxgDevice, HsaAgents, Platform, Runtime};
    let check = faults::find(finding.id).map(|fault| fault.found_by);
    matches!(check, Some(Detection::Check(Platform | DxgDevice | Runtime | Bridge | HsaAgents)))
}

fn weigh(message: &Ambiguous, log: &LogFacts, setting: &Setting, findings: &mut Vec<Finding>) {
    let lines = quotes(log, message.key);
    if message.follows_from_startup_faults
        && let Some(cause) = findings.iter_mut().find(|finding| stops_rocm_starting(finding))
    {
        return cause.evidence.extend(lines);
    }
    let (likeliest, others) = match (message.weigh)(log) {
        Reading::NoFault => return,
        Reading::AsListed => (message.causes[0], message.causes),
        Reading::Likeliest(cause) => (cause, message.causes),
        Reading::Only(cause) => (cause, &[][..]),
    };
    if let Some(known) = findings.iter_mut().find(|finding| finding.id == likeliest.id) {
        return known.evidence.extend(lines);
    }
    let mut finding = finding(likeliest, setting).because_all(lines).inferred();
    finding.also_possible = others.iter().map(|f| f.id).filter(|id| *id != likeliest.id).collect();
    if !finding.also_possible.is_empty() {
        finding.summary = format!("Likeliest: {}", finding.summary);
    }
    finding.decide_with = Some(message.decide_with);
    findings.push(finding);
}

/// What is left of a finding when the text is not from ROCm on WSL.
fn off_wsl(finding: Finding, origin: Origin) -> Option<Finding> {
    match origin {
        Origin::NativeLinux if finding.id == faults::LIBDXCORE_MISSING.id => Some(finding),
        // Docker Desktop runs its containers in WSL2.
        Origin::NativeWindows if finding.id == faults::CONTAINER_DEV_KFD.id => Some(finding),
        Origin::NativeLinux | Origin::NativeWindows
            if finding.id == faults::MISSING_GFX_KERNELS.id =>
        {
            Some(Finding { severity: Severity::Info, ..finding })
        }
        _ => None,
    }
}

fn not_wsl(origin: Origin, sign: &Sighting, setting: &Setting) -> Finding {
    let source = match origin {
        Origin::NativeLinux => "native Linux, not WSL",
        Origin::NativeWindows => "native Windows, not WSL",
        Origin::Nvidia | Origin::Wsl => "an NVIDIA machine, not ROCm",
    };
    let summary =
        format!("The text comes from {source}, so the faults of ROCm on WSL do not apply");
    Finding { fixes: Vec::new(), ..faults::NOT_WSL.info(setting, summary).because(sign.quote()) }
}

fn unlisted_gpu(log: &LogFacts, found: &[Finding], setting: &Setting) -> Option<Finding> {
    let fault = &faults::GPU_NOT_IN_DEVICE_TABLE;
    let gfx = log.gfx.filter(|gfx| devices::is_left_out(*gfx))?;
    let summary =
        format!("{gfx} is not in librocdxg's built-in table, so AMD does not support it on WSL");
    let note = Finding { fixes: Vec::new(), ..fault.info(setting, summary) };
    found.iter().all(|finding| finding.id != fault.id).then_some(note)
}
