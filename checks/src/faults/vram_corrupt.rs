use super::prelude::*;
use crate::advice::common::{remove_overclock, update_driver};
use crate::facts::{BadMemory, BadMemoryKind};

pub static FAULT: Fault = Fault::new(
    "vram-corrupt",
    Detection::Check(CheckId::VramTest),
    "Data is corrupted in the GPU's memory",
    "The doctor copied data to the GPU and back without computing anything, and the data came back \
     changed. A memory overclock or a failing card can cause this, and so can a driver that maps \
     two addresses to the same place. A small model may never use the bad part of the memory, \
     while a large one gives garbage or NaNs.",
)
.rules(&[Rule::Explains(Basis::Measurement, explain)])
.fixes(fixes);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let seen = &failed.trial.observed;
    let diagnosis =
        Diagnosis::fail(format!("Data is corrupted in the memory of {}", failed.device()?.name));
    if let Some(copies) = seen.bandwidth.as_ref().filter(|bandwidth| bandwidth.wrong_words > 0) {
        return Some(diagnosis.because(format!(
            "In the bandwidth test, {} out of {} came back changed",
            words(copies.wrong_words),
            copies.size
        )));
    }
    let test = seen.vram_test.as_ref()?;
    let BadMemory { wrong_words, first_offset, first_bits, kind } = test.bad.as_ref()?;
    let behaviour = match kind {
        BadMemoryKind::Stuck => "It was wrong again after it was written a second time",
        BadMemoryKind::Aliased => "It held data that was written to another address",
        BadMemoryKind::Transient => "It was correct after it was written a second time",
    };
    Some(
        diagnosis
            .because(format!(
                "In the memory test, {} out of {} came back changed",
                words(*wrong_words),
                test.allocated
            ))
            .because(format!(
                "The first wrong word is at offset {first_offset}, and its wrong bits are \
                 {first_bits:#x}. {behaviour}"
            )),
    )
}

fn words(count: u64) -> String {
    format!("{count} word{} of 8 bytes", if count == 1 { "" } else { "s" })
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let summary = "Run another VRAM test outside Linux, and have the card repaired if that fails \
                   too. For an integrated GPU, test the computer's RAM instead";
    vec![remove_overclock(stack), update_driver(), Fix::new("test-the-card", summary)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn one_bad_bit_is_found_and_nothing_more_runs_on_that_gpu() {
        let machine = Machine::recorded("vram-bad-address");
        assert!(machine.assert_has(&FAULT).evidence[1].contains("0x8. It was wrong again"));
        assert_eq!(machine.row(CheckId::Bandwidth).summary, "needs vram-test, which failed");
        Machine::recorded("deep").assert_lacks(&FAULT);
    }

    #[test]
    fn a_timed_copy_that_changes_data_is_this_too() {
        let mut machine = Machine::recorded("deep");
        let mut copies =
            machine.facts.trials.iter_mut().filter_map(|trial| trial.observed.bandwidth.as_mut());
        copies.next().unwrap().wrong_words = 3;
        assert!(
            machine.assert_has(&FAULT).evidence[0].starts_with("In the bandwidth test, 3 words")
        );
    }
}
