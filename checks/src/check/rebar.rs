use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Bytes;
use crate::{faults, vram};

pub(super) static CHECK: Check = Check {
    about: "Whether Resizable BAR is on, inferred from the card's memory segments. One local \
            segment means that the CPU sees all of VRAM; a second is the part that it cannot see.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Advisory,
    run,
};

fn run(case: &Case) -> Outcome {
    Outcome::per_gpu(case.facts, |gpu| {
        if gpu.is_apu() {
            return Outcome::skip("does not apply to an APU");
        }
        if let Err(reason) = gpu.segments.get() {
            return Outcome::unknown(reason);
        }
        let heaps = |visible: Bytes, hidden: Bytes| {
            format!("{} MiB visible, {} MiB invisible", visible.in_mib(), hidden.in_mib())
        };
        match vram::local_heaps(gpu)[..] {
            [all] => Outcome::pass(format!("on (inferred): {}", heaps(all, Bytes(0)))),
            [visible, hidden] => {
                let state = if visible <= Bytes::mib(512) { "off" } else { "on but capped" };
                let summary = format!("Resizable BAR seems {state}: {}", heaps(visible, hidden));
                Outcome::of(faults::REBAR_OFF.info(&case.setting, summary).inferred())
            }
            _ => Outcome::unknown("the segments fit no layout that we know"),
        }
    })
}
