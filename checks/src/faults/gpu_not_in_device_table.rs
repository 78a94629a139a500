use super::prelude::*;
use super::{gpu_hidden, runtime_error};
use crate::advice::Action;
use crate::advice::common::{do_without_rocm, print_the_install, update_driver};
use crate::evidence::owner::needs_root;
use crate::facts::{Detail, DidsConf, Request};
use crate::install::bridge;
use crate::symptoms::no_gpu::NO_WDDM_ADAPTERS;
use crate::tables;
use crate::tables::devices;
use crate::tables::releases::{
    BRIDGE_WITH_WINDOWS_10_FIXES, FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITH_IN_TREE_BRIDGE,
    legacy_runtime_lacks,
};
use crate::tables::support::Support;
use crate::variables::ROCR_MASK;

pub static FAULT: Fault = Fault::new(
    "gpu-not-in-device-table",
    Detection::Check(CheckId::HsaAgents),
    "The GPU is not on the list of devices that ROCm accepts on WSL",
    "On WSL, ROCm uses a GPU only if its PCI device id is on a built-in list. The list is in \
     librocdxg, the library that connects ROCm to the Windows driver, or in the legacy WSL runtime \
     that came before it. From librocdxg 1.2.1, you can add ids in a file named dids.conf. Setting \
     HSA_OVERRIDE_GFX_VERSION does not add a GPU, because it does not change the id.",
)
.upstream("ROCm/librocdxg/pull/44")
.signatures(SymptomKind::NoGpu, &[Signature::new("ROCR: unsupported GPU")])
.reads(&[Input::Variable(ROCR_MASK)])
.condition(holds)
.rules(&[
    Rule::MayStopStartup(every_gpu_unlisted),
    Rule::Explains(Basis::Output, by_its_message),
    Rule::Explains(Basis::Circumstances, by_the_table),
    Rule::EachTarget(beside_a_listed_gpu),
])
.fit(by_the_gpu)
.by_facts_alone(Severity::Info)
.fixes(|stack| {
    let is_legacy = stack.rocm.is_some_and(|rocm| rocm < FIRST_ROCM_WITH_BRIDGE);
    (!is_legacy).then(|| add_to_dids_conf(stack)).into_iter().chain(upgrade(stack)).collect()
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
    let stack = target.stack.clone().for_gpu(gpu);
    let newer = if reads_conf { Vec::new() } else { upgrade(&stack) };
    // The legacy runtime never loads the file, and its successor may list the GPU itself.
    let line = (!is_legacy).then(|| add_to_dids_conf(&stack));
    let too_old = (!reads_conf).then(|| {
        "This installation does not read dids.conf, the file for adding GPUs, which needs \
         librocdxg 1.2.1"
            .into()
    });
    let dropped = conf.into_iter().flat_map(|conf| &conf.dropped);
    let diagnosis =
        Diagnosis::warn(format!("{} ({id}) is not on ROCm's list of devices for WSL", gpu.label()))
            .because_all(too_old)
            .because_all(
                dropped.map(|line| {
                    format!("dids.conf line {} is ignored: {}", line.line, line.reason)
                }),
            )
            .fixed_by(newer.into_iter().chain(line));
    // Our table describes standalone releases, and goes out of date.
    if gpu.model().is_none() || bridge.is_some_and(|bridge| bridge.release().is_none()) {
        let caveat = format!(
            "This is based on the doctor's list of {}, and the list in this ROCm may differ",
            tables::AS_OF
        );
        return Some(diagnosis.with_severity(Severity::Info).because(caveat));
    }
    Some(diagnosis)
}

fn every_gpu_unlisted(target: &Target) -> Option<Diagnosis> {
    target.runtime_on_wsl()?;
    let each: Option<Vec<_>> = target.facts.gpus().map(|gpu| unlisted(gpu, target)).collect();
    each?.into_iter().min_by_key(|diagnosis| diagnosis.severity)
}

fn at_startup(failed: &FailedTrial) -> Option<Diagnosis> {
    Some(
        every_gpu_unlisted(failed.target)
            .filter(|_| failed.is_at_startup())?
            .with_severity(Severity::Fail),
    )
}

fn by_its_message(failed: &FailedTrial) -> Option<Diagnosis> {
    at_startup(failed).filter(|_| FAULT.is_shown(&failed.stack))
}

/// A GPU that is passed over makes ROCr give up, not crash or hang.
fn by_the_table(failed: &FailedTrial) -> Option<Diagnosis> {
    let diagnosis =
        at_startup(failed).filter(|_| !failed.trial.process.crashed() && !failed.hung())?;
    Some(diagnosis.inferred_if(!NO_WDDM_ADAPTERS.is_in(&failed.stack.output)))
}

fn beside_a_listed_gpu(target: &Target) -> Vec<Diagnosis> {
    let left_out = target.gpus_left_out();
    let is_listed = |gpu: &&Adapter| left_out.iter().all(|adapter| adapter.index != gpu.index);
    let lists_a_card = target.facts.gpus().filter(is_listed).any(|gpu| !gpu.is_apu());
    let describe = |gpu: &Adapter| {
        let mut diagnosis = match unlisted(gpu, target) {
            // A newer librocdxg lists it.
            Some(diagnosis) if Support::of(gpu.gfx()) == Support::Supported => diagnosis,
            Some(Diagnosis { evidence, .. }) => Diagnosis::info(format!(
                "ROCm does not support {}, and does not use it",
                gpu.label()
            ))
            .because_all(evidence)
            .fixed_by([]),
            None if gpu.is_apu() && target.facts.variable(ROCR_MASK).is_absent() => {
                Diagnosis::info(format!(
                    "ROCm's runtime does not list the integrated {}",
                    gpu.label()
                ))
                .inferred()
                .fixed_by(upgrade(&target.stack.clone().for_gpu(gpu)))
            }
            None => return None,
        };
        if lists_a_card && gpu.is_apu() {
            diagnosis = sparing_the_card(diagnosis, gpu, target.request);
        }
        let diagnosis = diagnosis.of_a_spare_gpu(gpu.gfx(), target.request);
        Some(diagnosis.about_gpu(gpu.index).hiding(&[&gpu_hidden::FAULT, &runtime_error::FAULT]))
    };
    left_out.iter().copied().filter_map(describe).collect()
}

/// Programs use the first GPU listed, so adding `apu` can take them off a card that works.
fn sparing_the_card(diagnosis: Diagnosis, apu: &Adapter, request: &Request) -> Diagnosis {
    if diagnosis.fixes.as_ref().is_some_and(Vec::is_empty) {
        return diagnosis;
    }
    let risk = "If ROCm listed it, programs might choose it instead of the card";
    match request.strict || request.gpu.as_ref().is_some_and(|choice| choice.names(apu)) {
        true => diagnosis.because(format!("{risk}. {ROCR_MASK} then chooses between them")),
        false => diagnosis
            .because(format!("{risk}. To add it anyway, run again with --strict for the fix"))
            .fixed_by([]),
    }
}

fn upgrade(stack: &Stack) -> Vec<Fix> {
    bridge::upgrade(stack, Fix::unconfirmed)
}

fn add_to_dids_conf(stack: &Stack) -> Fix {
    const ID: &str = "add-to-dids-conf";
    let path = DidsConf::path_for(&stack.bridge_path());
    let fix = match stack.device_id.zip(stack.gfx) {
        Some((id, gfx)) => {
            let line = devices::dids_line(id, gfx);
            Fix::new(
                ID,
                "Add the GPU to librocdxg's dids.conf file (needs librocdxg 1.2.1 or later)",
            )
            .then(Action::AppendLine { needs_root: needs_root(&path), path, line })
        }
        None => {
            let summary = format!(
                "With librocdxg 1.2.1 or later, add a line device_id,major,minor,stepping to \
                 {path}. This command shows the id"
            );
            Fix::new(ID, summary).run("rocdxg-doctor gpus")
        }
    };
    fix.by_maintainer("ROCm/librocdxg/pull/44")
}

/// The runtime also complains of each GPU that it passes over, such as an iGPU beside a card.
fn holds(stack: &Stack) -> Holds {
    let Some(gfx) = stack.gfx else { return Holds::no_if(stack.runtime_has_gpu) };
    let gpu =
        stack.output.gpu.as_ref().map_or(gfx.to_string(), |name| format!("the {name} ({gfx})"));
    // The librocdxg that is built with ROCm has run GPUs that the standalone one leaves out.
    let may_have_more = stack.rocm >= Some(FIRST_ROCM_WITH_IN_TREE_BRIDGE)
        && Support::of(Some(gfx)) == Support::WorksByReport;
    let model = stack.device_id.and_then(devices::find);
    let is_built_in = model.map_or(
        Support::of(Some(gfx)) == Support::Supported && stack.device_id.is_none(),
        |model| {
            model
                .built_in_since
                .is_some_and(|since| stack.librocdxg.is_none_or(|version| version >= since))
        },
    );
    // Without a release, it may be the first one.
    let is_in_any = !legacy_runtime_lacks(stack.rocm.unwrap_or(Version::new([6])), gfx);
    match stack.rocm.filter(|_| stack.predates_bridge()) {
        _ if stack.runtime_has_gpu => Holds::No,
        _ if devices::is_left_out(gfx) && !may_have_more => {
            stack.yes(&[Detail::Gpu], format!("No release of ROCm for WSL lists {gpu}"))
        }
        Some(rocm) if !is_in_any => {
            let reason = format!("ROCm {rocm} for WSL does not list {gpu}, but later releases do");
            stack.yes(&[Detail::Gpu, Detail::Rocm], reason)
        }
        _ => Holds::no_if(
            is_built_in && (is_in_any || stack.generation.is_some()) && stack.adapters.len() < 2,
        ),
    }
}

fn by_the_gpu(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let reason = holds(stack)
        .reason()
        .map(String::from)
        .filter(|reason| !diagnosis.evidence.contains(reason));
    let diagnosis = diagnosis.because_all(reason);
    let upgrade = |summary: &str| [print_the_install(summary), update_driver()];
    match Support::of(stack.gfx) {
        _ if stack.is_measured() => diagnosis,
        Support::NoKnownPath
            if stack.origin == Some(Origin::Wsl) || diagnosis.severity == Severity::Fail =>
        {
            let gpu = log.gpu.as_deref().unwrap_or("text's GPU");
            let (also_possible, is_likeliest) = (Vec::new(), false);
            Diagnosis {
                severity: Severity::Fail,
                comes_first: true,
                also_possible,
                is_likeliest,
                ..diagnosis
            }
            .saying(format!("No ROCm is known to work on WSL with the {gpu}"))
            .fixed_by([do_without_rocm()])
        }
        _ if diagnosis.severity == Severity::Info => diagnosis.fixed_by([]),
        _ if stack.predates_bridge() => diagnosis.fixed_by(upgrade(
            "Upgrade ROCm, since a GPU cannot be added to this release. This prints the commands",
        )),
        // librocdxg has had it built in, so a line in dids.conf would change nothing.
        Support::Supported if stack.librocdxg.is_none() => diagnosis.fixed_by(upgrade(
            "Upgrade to a ROCm that uses librocdxg, which lists this GPU. This prints the commands",
        )),
        _ => diagnosis,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Step;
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
            .bridge(|bridge| bridge.version = Some(Version::new([1, 1, 1])));
        assert_eq!(fix_ids(&old.assert_has(&FAULT)), ["install-librocdxg", "add-to-dids-conf"]);
    }

    #[test]
    fn an_igpu_beside_a_working_card_is_information_with_no_fix() {
        let finding = Machine::recorded("mixed-adapters").assert_has(&FAULT);
        assert_eq!((finding.severity, finding.fixes.len()), (Severity::Info, 0));
    }

    #[test]
    fn an_apu_is_added_beside_a_working_card_only_on_request_and_with_a_warning() {
        // This librocdxg's list lacks the first, and has the second.
        for id in [0x1902, 0x1586] {
            let machine = Machine::with_a_second_gpu_left_out(id)
                .bridge(|bridge| bridge.version = Some(Version::new([1, 2, 0])));
            for strict in [false, true] {
                let finding =
                    machine.clone().request(|request| request.strict = strict).assert_has(&FAULT);
                assert_eq!(!finding.fixes.is_empty(), strict, "{finding:?}");
                assert!(finding.evidence.concat().contains("instead of the card"));
            }
        }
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
        let in_a_venv = Machine::recorded("unlisted-gpu").bridge(|bridge| {
            bridge.library.path = "/home/a/site-packages/_rocm_sdk_core/lib/librocdxg.so".into()
        });
        assert!(!commands(&in_a_venv.assert_has(&FAULT)).concat().contains("sudo"));
    }

    #[test]
    fn a_legacy_runtime_is_given_neither_dids_conf_nor_librocdxg_alone() {
        let finding = Machine::recorded("legacy").device_id(0x7480).assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["install-rocm"]);
        let in_a_log =
            Machine::log("ROCm version: 6.2.3\nROCR: unsupported GPU").assert_has(&FAULT);
        assert_eq!(fix_ids(&in_a_log), ["print-the-install", "update-driver"]);
    }

    #[test]
    fn a_rocminfo_with_only_the_cpu_is_judged_by_the_card_and_the_release() {
        let text = |gpu, rocm| {
            format!(
                "WSL environment detected.\nDevice Type: CPU\n*** Done ***\n### GPU\n{gpu}\n### ROCm Version\n{rocm}"
            )
        };
        for (gpu, rocm, fix) in [
            ("RX 9070 XT", "6.3.4", "print-the-install"),
            ("RX 6700 XT", "7.2.4", "add-to-dids-conf"),
            ("RX 580", "7.2.4", "use-vulkan-or-native-linux"),
        ] {
            assert_eq!(
                Machine::log(&text(gpu, rocm)).assert_has(&FAULT).fixes[0].id.to_string(),
                fix
            );
        }
        Machine::log(&text("RX 7900 XTX", "6.3.4")).assert_lacks(&FAULT);
        let cut_short = Machine::log("WSL2, RX 9070 XT, ROCm 6.3.4\nDevice Type: CPU");
        assert_eq!(cut_short.assert_has(&FAULT).severity, Severity::Info);
    }
}
