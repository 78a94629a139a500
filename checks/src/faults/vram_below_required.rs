use super::prelude::*;
use crate::advice::common::close_windows_programs;
use crate::evidence::trials::{halt, pairing};
use crate::evidence::vram;
use crate::facts::{Bytes, Facts};
use crate::model::FreeMemory;

pub static FAULT: Fault = Fault::new(
    "vram-below-required",
    Detection::Check(CheckId::VramAvail),
    "Less VRAM is free than --require-vram asks for",
    "None of the selected GPUs has as much VRAM physically free as --require-vram asks for. The \
     doctor then runs no GPU tests, so that a CI job fails early. Closing programs helps only if \
     a GPU has that much memory in all. The memory of several GPUs is not added up.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(|_| vec![close_windows_programs()]);

fn detect(run: &Run) -> Option<Diagnosis> {
    let required = run.request.require_vram?;
    let free = halt::most_free_vram(run.facts).filter(|free| *free < required)?;
    let asked = format!("but --require-vram asks for {} MiB", required.in_mib());
    let totals = totals(run.facts).unwrap_or_default();
    let Some(largest) = totals.iter().max().filter(|largest| **largest < required) else {
        let is_large_enough = |gpu: &&Adapter| vram::total(gpu).is_ok_and(|all| all >= required);
        let candidates = run.facts.gpus().filter(is_large_enough);
        let summary = format!("Only {} MiB of VRAM is physically free, {asked}", free.in_mib());
        let holders = candidates.filter_map(|gpu| FreeMemory::of(run, gpu).holders());
        return Some(Diagnosis::fail(summary).because_all(holders));
    };
    let is_one_of_several = totals.len() > 1;
    let subject = match is_one_of_several {
        true => "Every GPU is too small: the largest",
        false => "The GPU is too small: it",
    };
    let summary = format!("{subject} has {} MiB of memory in all, {asked}", largest.in_mib());
    let not_added = is_one_of_several.then(|| "The memory of several GPUs is not added up".into());
    let fixes = for_too_small_a_gpu(run, required);
    Some(Diagnosis::fail(summary).because_all(not_added).fixed_by(fixes))
}

/// The size of each chosen GPU, unless one is unknown. On native Linux the runtime gives them.
fn totals(facts: &Facts) -> Option<Vec<Bytes>> {
    if facts.gpus().next().is_some() {
        return facts.gpus().map(|gpu| vram::total(gpu).ok()).collect();
    }
    let mut listings = facts.trials.iter().map(|trial| &trial.observed.devices);
    let devices = listings.find(|devices| !devices.is_empty())?;
    pairing::chosen(facts, devices).into_iter().map(|index| devices[index].total).collect()
}

fn for_too_small_a_gpu(run: &Run, required: Bytes) -> Vec<Fix> {
    let mut all = run.facts.adapters().iter().filter(|gpu| gpu.is_amd());
    let left_out = all.find(|gpu| vram::total(gpu).is_ok_and(|total| total >= required));
    let other = left_out.map(|gpu| {
        let summary =
            format!("Choose the {}, which is large enough, with --gpu {}", gpu.label(), gpu.index);
        Fix::new("choose-larger-gpu", summary)
    });
    let more = run.facts.gpus().any(Adapter::is_apu).then(|| {
        let summary = "If the computer has enough RAM, give more of it to the integrated GPU in \
                       the firmware's settings, where it is often called UMA frame buffer size";
        Fix::new("enlarge-integrated-gpu-memory", summary).at(FixPlace::Firmware)
    });
    let less = Fix::new(
        "require-less-vram",
        "Ask for less with --require-vram, or run the job on a GPU with more memory",
    );
    other.into_iter().chain([less]).chain(more).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::GpuChoice;
    use crate::model::Finding;
    use crate::testing::{Machine, fix_ids, known};

    fn requiring(machine: Machine, size: Bytes) -> Finding {
        machine.request(|request| request.require_vram = Some(size)).assert_has(&FAULT)
    }

    /// A card of 16 GiB, and after it one of 24.
    fn two_cards() -> Machine {
        let larger = Machine::recorded("missing-vram").facts.adapters()[0].clone();
        let larger = Adapter { index: 1, ..larger };
        Machine::healthy().dxg(|dxg| known(&mut dxg.answers.adapters).unwrap().push(larger))
    }

    #[test]
    fn what_is_physically_free_must_reach_the_requirement() {
        let requiring = |mib| {
            Machine::recorded("missing-vram")
                .request(|request| request.require_vram = Some(Bytes::mib(mib)))
        };
        requiring(21616).assert_has(&FAULT);
        requiring(21615).assert_lacks(&FAULT);
    }

    #[test]
    fn closing_programs_is_advised_only_up_to_the_size_of_the_card() {
        let total = vram::total(&Machine::healthy().facts.adapters()[0]).unwrap();
        assert_eq!(fix_ids(&requiring(Machine::healthy(), total)), ["close-windows-programs"]);
        assert_eq!(
            fix_ids(&requiring(Machine::healthy(), total.plus(Bytes(1)))),
            ["require-less-vram"]
        );
        let finding = requiring(Machine::healthy(), Bytes::mib(24576));
        assert_eq!(
            finding.summary,
            "The GPU is too small: it has 16200 MiB of memory in all, but --require-vram asks for \
             24576 MiB"
        );
        assert!(finding.evidence.is_empty());
    }

    #[test]
    fn an_integrated_gpu_counts_its_shared_memory_and_can_be_given_more() {
        let fixes = |mib| fix_ids(&requiring(Machine::recorded("apu-unified"), Bytes::mib(mib)));
        assert_eq!(fixes(30512), ["close-windows-programs"]);
        assert_eq!(fixes(30513), ["require-less-vram", "enlarge-integrated-gpu-memory"]);
    }

    #[test]
    fn of_several_gpus_the_largest_decides() {
        let busy = requiring(two_cards(), Bytes::mib(23000));
        assert_eq!((&*fix_ids(&busy)[0], busy.evidence.len()), ("close-windows-programs", 1));
        let small = requiring(two_cards(), Bytes::mib(30000));
        assert!(small.summary.starts_with("Every GPU is too small: the largest has 24"));
        let first = two_cards().request(|request| request.gpu = Some(GpuChoice("0".into())));
        assert!(requiring(first, Bytes::mib(20000)).fixes[0].summary.ends_with("with --gpu 1"));
    }

    #[test]
    fn a_gpu_of_unknown_size_is_not_called_too_small() {
        let unknown = Machine::healthy().gpu(|gpu| {
            (gpu.segments, gpu.sizes) = (Fact::unknown("refused"), Fact::unknown("refused"));
        });
        assert!(requiring(unknown, Bytes::mib(99999)).summary.starts_with("Only "));
    }

    #[test]
    fn on_native_linux_the_runtime_gives_the_size() {
        let finding = requiring(Machine::recorded("wrong-results"), Bytes::mib(999_999));
        assert_eq!(fix_ids(&finding), ["require-less-vram"]);
    }
}
