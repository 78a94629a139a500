use super::prelude::*;
use super::{
    apu_memory_exceeds_vm_ram, apu_pool_capped, free_vram_does_not_track,
    free_vram_lower_than_windows,
};
use crate::evidence::trials::halt;
use crate::facts::Bytes;
use crate::install::bridge::update_windows_or_upgrade;
use crate::model::FreeMemory;
use crate::symptoms::values::free_and_total;
use crate::tables::releases::{BRIDGE_WITH_WINDOWS_10_FIXES, WINDOWS_WITH_SEGMENT_TYPES};

static WINDOWS_11: Clue =
    Clue::new("clue:windows-11", &[Signature::new("Windows 11|Win 11|Win11")]);

pub static FAULT: Fault = Fault::new(
    "win10-vram-zero",
    Detection::Check(CheckId::VramAvail),
    "ROCm reports 4096 bytes of free VRAM, which is an error code",
    "Before 1.2.1, ROCm's WSL library librocdxg relies on Windows to say which segments of the \
     GPU's memory are VRAM. Windows says so only from Windows 11 22H2. When librocdxg finds no \
     VRAM, it returns the error code HSA_STATUS_ERROR (0x1000, or 4096) in place of the free size. \
     The card is not full, and neither the card nor the Resizable BAR setting is at fault.",
)
.upstream("ROCm/librocdxg/issues/22")
.signatures(
    SymptomKind::OutOfMemory,
    &[
        Signature::new("Failed to get segment id for type|GetSegmentId fails"),
        // A disk can have as little, and a larger number can end like this.
        Signature::only_if(" 4096 bytes free", |line| line.has("VRAM|GPU|ROCm|HIP|mem_get_info")),
        Signature::new(" 4.00 KiB is free"),
        Signature::only_if("(4096,", |line| {
            free_and_total(line).is_some_and(|(free, _)| free.0 == 4096)
        }),
    ],
)
.clues(&[&WINDOWS_11])
.condition(holds)
.fit(|diagnosis, log, stack| {
    let is_a_guess = diagnosis.inferred || !(has_the_figure(log) || stack.is_windows_10);
    diagnosis.inferred_if(is_a_guess)
})
.rules(&[
    Rule::EachGpu(detect),
    // The segment message comes with every memory query.
    Rule::IncidentalOutput,
])
.fixes(update_windows_or_upgrade);

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let memory = FreeMemory::of(run, gpu);
    let is_untyped = gpu.has_segment_types() == Some(false);
    let diagnosis = measured(&memory).or_else(|| predicted(run).filter(|_| is_untyped))?;
    let diagnosis = diagnosis
        .because_all(is_untyped.then(|| {
            "Windows does not say which memory segments are VRAM, so librocdxg finds none to count"
                .into()
        }))
        .because(memory.side_by_side())
        .hiding(&[
            &free_vram_lower_than_windows::FAULT,
            &free_vram_does_not_track::FAULT,
            &apu_pool_capped::FAULT,
            &apu_memory_exceeds_vm_ram::FAULT,
        ]);
    // Allocations still succeed, so GPU work is still worth testing.
    Some(diagnosis.blocking_nothing())
}

fn measured(memory: &FreeMemory) -> Option<Diagnosis> {
    let really_free = memory.physical.as_ref().ok().map(|vram| vram.free);
    let reported = || memory.reported.iter().map(|(_, size)| *size);
    let says_4096 = reported().any(|size| size == halt::ERROR_AS_A_SIZE)
        && really_free.is_none_or(|free| free >= Bytes::mib(1));
    // ROCm's runtime adds its own caches to librocdxg's answer.
    let missed_a_segment = memory
        .agent
        .is_some_and(|(_, worker)| worker.output.iter().any(|line| FAULT.is_shown_by(line)));
    (says_4096 || (missed_a_segment && reported().any(|size| size < Bytes::mib(16)))).then(|| {
        let really =
            really_free.map_or(String::new(), |free| format!(", but {free} is really free"));
        Diagnosis::fail(format!("ROCm reports 4096 bytes of free VRAM{really}"))
            .because("4096 is not a size: it is the error code HSA_STATUS_ERROR, 0x1000")
    })
}

/// With no measurement, the versions predict it.
fn predicted(run: &Run) -> Option<Diagnosis> {
    let target = run.targets.first().filter(|_| !run.rocr_starts())?;
    let runtime = target.runtime()?;
    let is_legacy_7_2 = runtime.generation == Generation::LegacyWsl
        && runtime.rocm == Some(Version::new([7, 2, 0]));
    let culprit = match target.consumer.bridge.known() {
        Some(bridge) if bridge.predates(BRIDGE_WITH_WINDOWS_10_FIXES) => bridge.label(),
        _ if is_legacy_7_2 => runtime.label(),
        _ => return None,
    };
    Some(
        Diagnosis::fail(format!("{culprit} will report 4096 bytes of free VRAM on this Windows"))
            .inferred(),
    )
}

/// The message about a segment is also printed where the free figure is right.
fn has_the_figure(log: &LogFacts) -> bool {
    log.says(FAULT.id, "4096|4.00 KiB")
}

fn holds(stack: &Stack) -> Holds {
    let is_fixed = stack.librocdxg >= Some(BRIDGE_WITH_WINDOWS_10_FIXES)
        || stack
            .windows_build
            .map_or(WINDOWS_11.is_in(&stack.output) && !stack.is_windows_10, |build| {
                build >= WINDOWS_WITH_SEGMENT_TYPES
            });
    Holds::likely_if(stack.is_windows_10, "The text is from Windows 10")
        .unless(is_fixed && !stack.is_measured() && !has_the_figure(&stack.output))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn it_is_measured_on_an_old_bridge_and_absent_on_a_new_one() {
        assert!(!Machine::recorded("windows-10").assert_has(&FAULT).inferred);
        Machine::recorded("win10-working").assert_lacks(&FAULT);
    }

    #[test]
    fn without_a_trial_the_bridges_version_decides() {
        assert!(Machine::recorded("windows-10").passive().assert_has(&FAULT).inferred);
        Machine::recorded("win10-working").passive().assert_lacks(&FAULT);
    }

    #[test]
    fn a_card_that_is_really_full_may_have_4096_bytes_free() {
        let says_4096 = Machine::healthy().devices(|device| device.bridge_free = Some(Bytes(4096)));
        says_4096.assert_has(&FAULT);
        says_4096.gpu(|gpu| gpu.local_used = Fact::Known(Bytes::mib(99_999))).assert_lacks(&FAULT);
    }

    #[test]
    fn a_persons_words_count_only_if_they_are_about_the_gpu() {
        Machine::log("On WSL2, ROCm says 4096 bytes free").assert_has(&FAULT);
        Machine::log("On WSL2, /tmp has 4096 bytes free").assert_lacks(&FAULT);
        Machine::log("On WSL2, ROCm says 8589934096 bytes free").assert_lacks(&FAULT);
    }
}
