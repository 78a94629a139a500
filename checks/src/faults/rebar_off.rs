use crate::facts::{Adapter, Bytes, CheckId};
use crate::fix::{Fix, Place};
use crate::model::{Detection, Diagnosis, Fault, Rule, Run};
use crate::vram;

pub static FAULT: Fault = Fault::new(
    "rebar-off",
    Detection::Check(CheckId::Rebar),
    "Resizable BAR seems to be off",
    "The CPU sees only a window of the card's memory. The guest cannot read BARs, so this is \
     inferred from a small first memory segment beside a second one. ROCm works either way, and \
     reports the same free memory.",
)
.upstream("ROCm/librocdxg/issues/57")
.rules(&[Rule::EachGpu(detect)])
.fixes(|_| {
    vec![Fix::new("enable-rebar", "Enable Above 4G Decoding and Resizable BAR").at(Place::Firmware)]
});

fn detect(_: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let [visible, hidden] = vram::local_heaps(gpu)[..] else { return None };
    let state = if visible <= Bytes::mib(512) { "off" } else { "on but capped" };
    let heaps = format!("{} MiB visible, {} MiB invisible", visible.in_mib(), hidden.in_mib());
    (!gpu.is_apu())
        .then(|| Diagnosis::info(format!("Resizable BAR seems {state}: {heaps}")).inferred())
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
}
