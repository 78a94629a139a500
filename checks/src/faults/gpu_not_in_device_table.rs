use super::{dxg_detection_unset, gpu_hidden, runtime_error};
use crate::facts::{Adapter, CheckId, DidsConf, Generation, LogFacts};
use crate::fix::owner::needs_root;
use crate::fix::{Action, Fix, FixContext, bridge};
use crate::messages::Signature;
use crate::messages::shared::{INIT_FAILED, NO_WDDM_ADAPTERS, rocr_lists_a_gpu};
use crate::model::{
    Basis, Detection, Diagnosis, Fault, Input, Likelihood, Rule, Severity, Symptom, Target,
};
use crate::tables;
use crate::tables::devices;
use crate::tables::releases::{BRIDGE_WITH_WINDOWS_10_FIXES, FIRST_ROCM_WITH_BRIDGE};
use crate::variables::ROCR_MASK;

pub static FAULT: Fault = Fault::new(
    "gpu-not-in-device-table",
    Detection::Check(CheckId::HsaAgents),
    "The GPU is not on the WSL runtime's list of devices",
    "librocdxg and the legacy runtime take only the PCI device ids that they list. From librocdxg \
     1.2.1, dids.conf adds ids. HSA_OVERRIDE_GFX_VERSION does not, because the list is keyed by \
     id.",
)
.upstream("ROCm/librocdxg/pull/44")
.signatures(&[Signature::new("ROCR: unsupported GPU")])
.reads(&[Input::Variable(ROCR_MASK)])
.rules(&[
    Rule::MayStopStartup(every_gpu_unlisted),
    Rule::Explains(Basis::Output, by_its_message),
    Rule::Explains(Basis::Circumstances, by_the_table),
    Rule::EachTarget(beside_a_listed_gpu),
    // The runtime says so for each GPU that it passes over, such as an iGPU beside a card.
    Rule::Excuse(|_, log| rocr_lists_a_gpu(log)),
    Rule::may_cause(&NO_WDDM_ADAPTERS, 1),
    Rule::Causes { message: &INIT_FAILED, rank: 3, weigh: behind_failed_init },
    Rule::Remarks(unlisted_target),
])
.fixes(|context| {
    let is_legacy = context.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE);
    (!is_legacy).then(|| add_to_dids_conf(context)).into_iter().chain(upgrade(context)).collect()
});

/// The diagnosis for a GPU that is in neither librocdxg's table nor its dids.conf.
fn unlisted(gpu: &Adapter, target: &Target) -> Option<Diagnosis> {
    let (id, bridge) = (gpu.device_id()?, target.consumer.bridge.known());
    let conf = bridge.and_then(|bridge| bridge.dids_conf.known());
    let reads_conf = bridge.is_some_and(|bridge| !bridge.predates(BRIDGE_WITH_WINDOWS_10_FIXES));
    let is_added =
        reads_conf && conf.is_some_and(|conf| conf.entries.iter().any(|entry| entry.device == id));
    let is_legacy = target.runtime_that(Generation::LegacyWsl).is_some();
    let is_built_in = gpu.model().and_then(|model| model.built_in_since).is_some_and(|since| {
        !(is_legacy && gpu.is_apu()) && bridge.is_none_or(|bridge| !bridge.predates(since))
    });
    if is_built_in || is_added {
        return None;
    }
    let context = target.context.clone().for_gpu(gpu);
    let newer = if reads_conf { Vec::new() } else { upgrade(&context) };
    // The legacy runtime never loads the file, and its successor may list the GPU itself.
    let line = (!is_legacy).then(|| add_to_dids_conf(&context));
    let too_old = (!reads_conf)
        .then(|| "This runtime does not read dids.conf, which came with librocdxg 1.2.1".into());
    let dropped = conf.into_iter().flat_map(|conf| &conf.dropped);
    let diagnosis = Diagnosis::warn(format!(
        "{} ({id}) is not on the WSL runtime's list of devices",
        gpu.label()
    ))
    .because_all(too_old)
    .because_all(
        dropped.map(|own| format!("dids.conf line {} is ignored: {}", own.line, own.reason)),
    )
    .fixed_by(newer.into_iter().chain(line));
    // Our table describes standalone releases, and goes out of date.
    if gpu.model().is_none() || bridge.is_some_and(|bridge| bridge.release().is_none()) {
        let caveat =
            format!("Judged by our table of {}; this runtime's own may differ", tables::AS_OF);
        return Some(diagnosis.with_severity(Severity::Info).because(caveat));
    }
    Some(diagnosis)
}

fn every_gpu_unlisted(target: &Target) -> Option<Diagnosis> {
    target.runtime_on_wsl()?;
    let each: Option<Vec<_>> = target.facts.gpus().map(|gpu| unlisted(gpu, target)).collect();
    each?.into_iter().min_by_key(|diagnosis| diagnosis.severity)
}

fn at_startup(symptom: &Symptom) -> Option<Diagnosis> {
    Some(
        every_gpu_unlisted(symptom.target)
            .filter(|_| symptom.is_at_startup())?
            .with_severity(Severity::Fail),
    )
}

fn by_its_message(symptom: &Symptom) -> Option<Diagnosis> {
    at_startup(symptom).filter(|_| FAULT.is_shown_in(&symptom.output))
}

/// A GPU that is passed over makes ROCr give up, not crash or hang.
fn by_the_table(symptom: &Symptom) -> Option<Diagnosis> {
    let diagnosis =
        at_startup(symptom).filter(|_| !symptom.trial.process.crashed() && !symptom.hung())?;
    Some(diagnosis.inferred_if(!NO_WDDM_ADAPTERS.is_in(&symptom.output)))
}

fn beside_a_listed_gpu(target: &Target) -> Vec<Diagnosis> {
    let describe = |gpu: &Adapter| {
        let diagnosis = match unlisted(gpu, target) {
            Some(Diagnosis { evidence, .. }) => Diagnosis::info(format!(
                "ROCm does not support {}, and leaves it alone",
                gpu.label()
            ))
            .because_all(evidence)
            .fixed_by([]),
            None if gpu.is_apu() && target.facts.variable(ROCR_MASK).is_absent() => {
                Diagnosis::info(format!("ROCr does not list the integrated {}", gpu.label()))
                    .inferred()
                    .fixed_by(upgrade(&target.context.clone().for_gpu(gpu)))
            }
            None => return None,
        };
        Some(diagnosis.about_gpu(gpu.index).hiding(&[&gpu_hidden::FAULT, &runtime_error::FAULT]))
    };
    target.gpus_left_out().into_iter().filter_map(describe).collect()
}

/// With detection on and a runtime that can use it, little else makes `hsa_init` fail.
fn behind_failed_init(log: &LogFacts) -> Likelihood {
    let names_a_version = log.rocm.or(log.librocdxg).is_some();
    Likelihood::Likely.when(names_a_version && dxg_detection_unset::is_on_before(&INIT_FAILED, log))
}

fn unlisted_target(log: &LogFacts) -> Vec<Diagnosis> {
    Vec::from_iter(log.gfx.filter(|gfx| devices::is_left_out(*gfx)).map(|gfx| {
        let summary = format!(
            "{gfx} is not in librocdxg's built-in table, so AMD does not support it on WSL"
        );
        Diagnosis::info(summary).fixed_by([])
    }))
}

fn upgrade(context: &FixContext) -> Vec<Fix> {
    bridge::upgrade(context, Fix::unconfirmed)
}

fn add_to_dids_conf(context: &FixContext) -> Fix {
    const ID: &str = "add-to-dids-conf";
    let path = DidsConf::path_for(&context.bridge_path());
    let fix = match context.device_id.zip(context.gfx) {
        Some((id, gfx)) => {
            let line = devices::dids_line(id, gfx);
            Fix::new(ID, "Add the GPU to dids.conf (librocdxg 1.2.1 or later)")
                .then(Action::AppendLine { needs_root: needs_root(&path), path, line })
        }
        None => {
            let summary = format!(
                "With librocdxg 1.2.1 or later, add a line device_id,major,minor,stepping to \
                 {path}; this shows the id"
            );
            Fix::new(ID, summary).run("rocdxg-doctor gpus")
        }
    };
    fix.by_maintainer("ROCm/librocdxg/pull/44")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Step, Version};
    use crate::faults::compute_hang;
    use crate::testing::{Does, Machine, commands, fix_ids};

    #[test]
    fn an_unlisted_card_gets_its_line_and_is_listed_with_it() {
        let finding = Machine::recorded("unlisted-gpu").assert_has(&FAULT);
        assert!(matches!(&finding.fixes[..], [fix] if fix.commands[1].contains("0x73DF,10,3,1")));
        Machine::recorded("rdna2-working").passive().assert_lacks(&FAULT);
    }

    #[test]
    fn a_bridge_that_reads_no_dids_conf_is_upgraded_first() {
        let old = Machine::recorded("rdna2-working")
            .passive()
            .bridge(|own| own.version = Some(Version::new([1, 1, 1])));
        assert_eq!(fix_ids(&old.assert_has(&FAULT)), ["install-librocdxg", "add-to-dids-conf"]);
    }

    #[test]
    fn an_igpu_beside_a_working_card_is_information_with_no_fix() {
        let finding = Machine::recorded("mixed-adapters").assert_has(&FAULT);
        assert_eq!((finding.severity, finding.fixes.len()), (Severity::Info, 0));
    }

    #[test]
    fn its_message_about_another_gpu_does_not_explain_a_hang() {
        let machine = Machine::healthy()
            .run(|_| Does::Hang(Step::Wait, 64))
            .printing("ROCR: unsupported GPU");
        machine.assert_lacks(&FAULT);
        machine.assert_has(&compute_hang::FAULT);
    }

    #[test]
    fn a_file_in_the_users_own_environment_is_not_written_as_root() {
        let in_a_venv = Machine::recorded("unlisted-gpu").bridge(|own| {
            own.library.path = "/home/a/site-packages/_rocm_sdk_core/lib/librocdxg.so".into()
        });
        assert!(!commands(&in_a_venv.assert_has(&FAULT)).concat().contains("sudo"));
    }

    #[test]
    fn a_legacy_runtime_is_given_neither_dids_conf_nor_librocdxg_alone() {
        let finding = Machine::recorded("legacy").device_id(0x7480).assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["remove-rocm", "install-rocm"]);
        let in_a_log =
            Machine::log("ROCm version: 6.2.3\nROCR: unsupported GPU").assert_has(&FAULT);
        assert_eq!(fix_ids(&in_a_log), ["examine-the-machine"]);
    }
}
