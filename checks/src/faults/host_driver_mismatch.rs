use super::prelude::*;
use crate::advice::driver;
use crate::tables::drivers;

pub static FAULT: Fault = Fault::new(
    "host-driver-mismatch",
    Detection::Check(CheckId::HsaAgents),
    "The Windows driver is not the version that this ROCm expects",
    "Adrenalin is AMD's driver for Windows. Each legacy release of ROCm for WSL was paired with \
     one Adrenalin release, and a ROCm that uses the librocdxg library is meant for Adrenalin \
     26.2.2 or later. A higher driver number does not always mean a newer driver, so the doctor \
     checks only the drivers that it knows. There is little evidence that a mismatch stops ROCm \
     from working, so the doctor ignores it if ROCm starts.",
)
.upstream("ROCm/legacy-rocm-build/issues/5866")
.condition(holds)
.rules(&[
    Rule::MayStopStartup(mismatch),
    Rule::Explains(Basis::Suspicion, |failed| {
        mismatch(failed.target).filter(|_| failed.is_at_startup())
    }),
])
.fixes(fixes);

fn fixes(_: &Stack) -> Vec<Fix> {
    let summary = "Install the Adrenalin driver release that this ROCm expects, then restart \
                   Windows";
    let fix = Fix::new(driver::PAIRED, summary).at(FixPlace::Windows);
    vec![fix.by_maintainer("ROCm/legacy-rocm-build/issues/5866")]
}

fn holds(stack: &Stack) -> Holds {
    let (Some(own), Some(generation)) = (stack.adrenalin, stack.generation) else {
        return Holds::no_if(stack.runtime_has_gpu);
    };
    let (fits, wanted) = match (generation, stack.rocm.and_then(drivers::paired_with_legacy)) {
        (Generation::LegacyWsl, None) | (Generation::KfdOnly, _) => return Holds::Unknown,
        (Generation::LegacyWsl, Some(paired)) => (paired == own, paired.to_string()),
        _ => {
            (own >= drivers::OLDEST_FOR_BRIDGE, format!("{} or later", drivers::OLDEST_FOR_BRIDGE))
        }
    };
    let rocm = stack.rocm.map_or("this ROCm".into(), |rocm| format!("ROCm {rocm}"));
    Holds::Likely(format!("The Windows driver is Adrenalin {own}, but {rocm} expects {wanted}"))
        .unless(fits || stack.runtime_has_gpu)
}

fn mismatch(target: &Target) -> Option<Diagnosis> {
    target.runtime_on_wsl().and(holds(&target.stack).reason().map(Diagnosis::info))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::faults::runtime_error;
    use crate::testing::{Does, Machine};

    #[test]
    fn the_legacy_runtime_wants_the_driver_that_it_was_paired_with() {
        Machine::recorded("legacy-other-driver").assert_has(&FAULT);
        Machine::recorded("legacy").assert_lacks(&FAULT);
    }

    #[test]
    fn it_is_ignored_where_rocm_starts_and_only_suspected_where_it_does_not() {
        Machine::recorded("old-driver").assert_lacks(&FAULT);
        let failing = Machine::recorded("old-driver").run(|_| Does::FindNoGpu);
        assert_eq!(failing.assert_has(&runtime_error::FAULT).also_possible, [FAULT.id]);
    }
}
