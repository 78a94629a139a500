use super::compute_hang;
use super::prelude::*;
use crate::facts::{Hws, Windows};

pub static FAULT: Fault = Fault::new(
    "hws-off",
    Detection::Check(CheckId::Hws),
    "Hardware-accelerated GPU scheduling is off",
    "Hardware-accelerated GPU scheduling is a graphics setting in Windows. When it is off, \
     librocdxg, the library that connects ROCm to the Windows driver, queues GPU work in software, \
     which is supported. The setting was off on one machine that hung, but was never shown to be \
     the cause. The doctor therefore warns about it only if GPU work also never finishes.",
)
.upstream("ROCm/librocdxg/issues/22")
.rules(&[Rule::EachGpu(detect)])
.fixes(fixes);

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let hangs = run.targets.iter().any(|target| compute_hang::FAULT.stops(target));
    let off =
        |summary| Diagnosis::new(if hangs { Severity::Warn } else { Severity::Info }, summary);
    match (gpu.hws.known(), run.facts.windows.known().and_then(Windows::requested_hws)) {
        (Some(Hws::Off), _) => {
            Some(off("Hardware GPU scheduling is off, but ROCm does not require it"))
        }
        (None, Some(Hws::Off)) => {
            Some(off("Hardware GPU scheduling is set to off in the Windows registry").inferred())
        }
        _ => None,
    }
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let summary = "Turn on hardware-accelerated GPU scheduling in Settings > System > Display > \
                   Graphics, then restart Windows";
    vec![Fix::new("enable-hws", summary).at(FixPlace::Windows)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Step;
    use crate::testing::{Does, Machine};

    #[test]
    fn it_is_information_until_a_kernel_hangs() {
        let off = Machine::recorded("hws-off");
        assert_eq!(off.assert_has(&FAULT).severity, Severity::Info);
        assert_eq!(
            off.run(|_| Does::Hang(Step::Wait, 64)).assert_has(&FAULT).severity,
            Severity::Warn
        );
    }

    #[test]
    fn the_registry_counts_only_where_the_driver_does_not_say() {
        let off_in_the_registry =
            |name| Machine::recorded(name).windows(|windows| windows.hw_sch_mode = Fact::Known(1));
        assert!(off_in_the_registry("queries-refused").assert_has(&FAULT).inferred);
        off_in_the_registry("rocr-only").assert_lacks(&FAULT);
    }
}
