use super::prelude::*;
use crate::advice::common::close_windows_programs;
use crate::evidence::vram::Vram;
use crate::model::FreeMemory;

pub static FAULT: Fault = Fault::new(
    "free-vram-lower-than-windows",
    Detection::Check(CheckId::VramAvail),
    "WSL reports less free VRAM than Windows does, by design",
    "ROCm on WSL reports the GPU memory (VRAM) that is physically free on the whole card, as it \
     does on native Linux. Windows reports a budget for one process instead. The budget is larger, \
     because it includes memory that Windows could take away from other programs.",
)
.upstream("ROCm/librocdxg/issues/57")
.notices(
    Severity::Info,
    &[
        Signature::only_if("free memory", compares_with_windows),
        Signature::only_if("free VRAM", compares_with_windows),
    ],
)
.rules(&[Rule::EachGpu(detect)])
.fixes(|_| vec![close_windows_programs()]);

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let memory = FreeMemory::of(run, gpu);
    let Vram { free, total } = memory.physical.clone().ok().filter(|_| !gpu.is_apu())?;
    let (more, whose) = gpu.budget.known().map_or((total, "the card's total is"), |budget| {
        (*budget, "Windows' budget for one program is")
    });
    (more > free.plus(FreeMemory::NOISE)).then(|| {
        Diagnosis::info(format!(
            "{free} of VRAM is free, though {whose} {more}, because other programs hold the rest"
        ))
        .because_all(memory.holders())
        .because(memory.side_by_side())
    })
}

fn compares_with_windows(line: &str) -> bool {
    line.has("Windows") && line.has("less|lower|differ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Bytes;
    use crate::testing::Machine;

    #[test]
    fn a_difference_within_the_noise_is_not_worth_a_word() {
        let with_budget = |mib| {
            Machine::recorded("missing-vram").gpu(|gpu| gpu.budget = Fact::Known(Bytes::mib(mib)))
        };
        with_budget(21615 + 600).assert_has(&FAULT);
        with_budget(21615 + 500).assert_lacks(&FAULT);
    }
}
