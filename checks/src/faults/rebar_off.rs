use super::prelude::*;
use crate::evidence::vram;
use crate::facts::Bytes;
use crate::install::bridge;

pub static FAULT: Fault = Fault::new(
    "rebar-off",
    Detection::Check(CheckId::Rebar),
    "Resizable BAR seems to be off",
    "Resizable BAR is a firmware setting that lets the CPU reach all of the card's memory, not \
     just a small part. WSL cannot read the setting, so the doctor infers it when Windows lists a \
     small memory segment followed by a second one. ROCm works either way, and reports the same \
     free memory. On an APU (a processor with an integrated GPU), though, ROCm's WSL library \
     librocdxg before 1.1.2 then puts allocations in shared memory.",
)
.upstream("ROCm/librocdxg/issues/57")
.rules(&[Rule::EachGpu(detect)])
.fixes(|_| vec![enable_rebar()]);

fn enable_rebar() -> Fix {
    Fix::new("enable-rebar", "Enable Above 4G Decoding and Resizable BAR").at(FixPlace::Firmware)
}

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let [visible, hidden] = vram::local_heaps(gpu)[..] else { return None };
    let state = if visible <= Bytes::mib(512) { "off" } else { "on but limited" };
    let heaps = format!(
        "the CPU can reach {} MiB of VRAM, but not the other {} MiB",
        visible.in_mib(),
        hidden.in_mib()
    );
    let mut diagnosis =
        Diagnosis::info(format!("Resizable BAR seems to be {state}: {heaps}")).inferred();
    if gpu.is_apu() {
        diagnosis = diagnosis
            .because(
                "Without Resizable BAR, librocdxg before 1.1.2 puts an APU's allocations in shared \
                 memory",
            )
            .fixed_by(
                bridge::upgrade(&run.stack, Fix::unconfirmed).into_iter().chain([enable_rebar()]),
            );
    }
    vram::depends_on_rebar(run.facts, gpu).then_some(diagnosis)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn two_local_segments_suggest_it_on_a_card_and_not_on_an_apu() {
        assert!(Machine::recorded("rebar-off").assert_has(&FAULT).inferred);
        Machine::recorded("rebar-off").device_id(0x1586).assert_lacks(&FAULT);
    }

    #[test]
    fn an_apu_needs_it_under_a_bridge_before_1_1_2() {
        let with = |id, version| {
            let machine = Machine::recorded("rebar-off").device_id(id);
            machine.bridge(|bridge| bridge.version = Some(Version::new(version)))
        };
        assert_eq!(with(0x1586, [1, 1, 1]).assert_has(&FAULT).fixes.len(), 2);
        with(0x1586, [1, 1, 2]).assert_lacks(&FAULT);
        with(0x13C0, [1, 1, 1]).assert_lacks(&FAULT);
        let rows = Machine::recorded("apu-pool-capped").report().checks;
        let row = rows.iter().find(|row| row.id == CheckId::Rebar).unwrap();
        assert!(row.summary.starts_with("Resizable BAR is on (inferred)"), "{}", row.summary);
    }
}
