use super::prelude::*;
use crate::facts::Allocation;
use crate::install::bridge;
use crate::model::FreeMemory;

pub static FAULT: Fault = Fault::new(
    "free-vram-does-not-track",
    Detection::Check(CheckId::VramAvail),
    "The amount of free VRAM that ROCm reports cannot be trusted",
    "ROCm reports more free GPU memory (VRAM) than the total, or the amount did not fall when the \
     doctor allocated memory. Programs that use this amount to decide how much of a model to load \
     may choose wrongly. The amount would also seem not to fall if a Windows program freed memory \
     at the same moment.",
)
.rules(&[Rule::EachGpu(detect)])
.fixes(|stack| bridge::upgrade(stack, Fix::unconfirmed));

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let memory = FreeMemory::of(run, gpu);
    let total = memory.reported_total()?;
    let diagnosis =
        match memory.reported.iter().find(|(_, free)| *free > total.plus(FreeMemory::NOISE)) {
            Some((name, free)) => Diagnosis::warn(format!(
                "{name} reports {free} of free VRAM, more than the total of {total}"
            )),
            None => {
                let Allocation { size, free_fell_by } =
                    memory.allocation.filter(|test| test.free_fell_by.0 < test.size.0 / 2)?;
                Diagnosis::info(format!(
                    "Allocating {size} lowered the free VRAM that ROCm reports by only \
                     {free_fell_by}"
                ))
            }
        };
    Some(diagnosis.because(memory.side_by_side()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Bytes;
    use crate::testing::Machine;

    #[test]
    fn a_figure_that_stands_still_is_information() {
        assert_eq!(
            Machine::recorded("frozen-free-figure").assert_has(&FAULT).severity,
            Severity::Info
        );
    }

    #[test]
    fn a_figure_must_be_well_above_the_total_to_be_a_warning() {
        let above_by = |mib| {
            Machine::healthy().devices(|device| {
                device.free = device.total.map(|total| total.plus(Bytes::mib(mib)))
            })
        };
        assert_eq!(above_by(600).assert_has(&FAULT).severity, Severity::Warn);
        above_by(500).assert_lacks(&FAULT);
    }
}
