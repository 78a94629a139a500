use super::prelude::*;
use crate::advice::common::{close_windows_programs, restart, update_driver};
use crate::evidence::trials::{Series, pairing};
use crate::facts::Bandwidth;

/// A card's own memory copies at least 2.5 times as fast as its slot, by their specifications.
const LEAST_ADVANTAGE: f64 = 1.25;

pub static FAULT: Fault = Fault::new(
    "vram-as-slow-as-bus",
    Detection::Check(CheckId::Bandwidth),
    "The card's memory is no faster than its PCIe connection",
    "A graphics card normally copies data within its own memory several times as fast as over \
     PCIe, its connection to the PC. If it does not, Windows has probably put the data in system \
     memory, or another program is keeping the card busy. Models then work, but very slowly. This \
     check does not apply to an integrated GPU, which has no such connection to compare with.",
)
.rules(&[Rule::EachTarget(|target| {
    target
        .results
        .deeper_under(CheckId::Bandwidth)
        .filter_map(|series| detect(target, series))
        .collect()
})])
.fixes(|stack| vec![close_windows_programs().unconfirmed(), restart(stack), update_driver()]);

fn detect(target: &Target, series: &Series) -> Option<Diagnosis> {
    let gpu = pairing::adapter_of(target.facts, series.last)?;
    let is_a_card = gpu.model().is_some() && !gpu.is_apu();
    // Start-up overhead dominates the time of a smaller copy.
    let copies = series
        .last
        .observed
        .bandwidth
        .as_ref()
        .filter(|bandwidth| bandwidth.size >= Bandwidth::USUAL_SIZE)?;
    let (within, across) = (copies.on_device_micros?, copies.best_crossing()?);
    (is_a_card && series.verified() && (across as f64) < within as f64 * LEAST_ADVANTAGE).then(
        || {
            let (within, across) = (copies.rate(within), copies.rate(across));
            Diagnosis::warn(format!(
                "The memory of {} is no faster than its PCIe connection, so models will be very \
                 slow",
                gpu.label()
            ))
            .inferred()
            .because(format!(
                "A copy within the card ran at {within}, and a copy over PCIe at {across}"
            ))
            .because("Windows may be keeping the GPU's data in system memory")
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::AdapterKind;
    use crate::testing::Machine;

    fn with_times(within: u64, across: u64) -> Machine {
        let mut machine = Machine::recorded("deep");
        for copies in
            machine.facts.trials.iter_mut().filter_map(|trial| trial.observed.bandwidth.as_mut())
        {
            let (on_device_micros, pinned_upload_micros) = (Some(within), Some(across));
            *copies = Bandwidth {
                size: copies.size,
                on_device_micros,
                pinned_upload_micros,
                ..Bandwidth::default()
            };
        }
        machine
    }

    #[test]
    fn only_a_card_that_is_no_faster_than_its_bus_is_warned_of() {
        assert!(with_times(10_000, 10_500).assert_has(&FAULT).inferred);
        // An RX 9060 XT in a PCIe 5 slot, and any card on one lane of PCIe 3.
        with_times(1_900, 5_300).assert_lacks(&FAULT);
        with_times(1_900, 300_000).assert_lacks(&FAULT);
        let integrated = with_times(10_000, 10_500).device_id(0x1586);
        integrated.gpu(|gpu| gpu.kind = Fact::Known(AdapterKind::Integrated)).assert_lacks(&FAULT);
    }
}
