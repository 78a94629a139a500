use super::prelude::*;
use crate::evidence::vram;
use crate::install::bridge;
use crate::model::FreeMemory;
use crate::tables::releases::BRIDGE_WITH_APU_FIX;

pub static FAULT: Fault = Fault::new(
    "apu-pool-capped",
    Detection::Check(CheckId::VramAvail),
    "The APU's GPU memory is limited to the size of WSL's RAM",
    "Programs see less GPU memory than Windows offers on an APU, a processor with a built-in GPU. \
     librocdxg, the library that connects ROCm to the Windows driver, took that size from WSL's \
     RAM before version 1.1.2. The memory that is reserved for the GPU then goes unused.",
)
.upstream("ROCm/legacy-rocm-build/issues/6022")
.rules(&[Rule::EachGpu(detect)])
.fixes(|stack| bridge::upgrade(stack, |fix| fix.by_user("ROCm/legacy-rocm-build/issues/6022")));

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let mut bridges = run.targets.iter().filter_map(|target| target.consumer.bridge.known());
    let bridge = bridges.find(|bridge| gpu.is_apu() && bridge.predates(BRIDGE_WITH_APU_FIX))?;
    let (ram, memory) = (run.facts.platform.known()?.ram?, FreeMemory::of(run, gpu));
    let (pool, offered) = (memory.reported_total()?, vram::total(gpu).ok()?);
    (pool.distance(ram) < FreeMemory::NOISE && offered > pool.plus(FreeMemory::NOISE)).then(|| {
        Diagnosis::warn(format!(
            "{} limits GPU memory to WSL's {ram} of RAM, though Windows offers {offered}",
            bridge.label()
        ))
        .because(memory.side_by_side())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn only_a_bridge_before_1_1_2_is_blamed() {
        let machine = Machine::recorded("apu-pool-capped");
        machine.assert_has(&FAULT);
        machine.bridge(|bridge| bridge.version = Some(BRIDGE_WITH_APU_FIX)).assert_lacks(&FAULT);
    }
}
