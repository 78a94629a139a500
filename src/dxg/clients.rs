//! What Windows counts for one of Linux's processes. Nobody has seen its answers on hardware.

use rocdxg_doctor_checks::facts::{Bytes, HeldMemory};

use super::layout::{self, ProcessMemory, SegmentGroup};
use super::{Adapter, Opener, Result, RunningTime, plausible};

impl Adapter<'_> {
    /// `most` is all the memory that the adapter can reach.
    pub fn memory_of(&self, process: Opener, most: Bytes) -> Result<HeldMemory> {
        let ask = |group| self.statistics_of(process, layout::PROCESS_MEMORY, group as u32);
        held(ask(SegmentGroup::Local)?, ask(SegmentGroup::NonLocal)?, most)
    }

    pub fn running_time_of(&self, process: Opener) -> Result<RunningTime> {
        self.running_time(|node| self.statistics_of(process, layout::PROCESS_NODE, node))
    }
}

/// Nothing at all is also what a host would say if it answered for the process that asks.
fn held(local: ProcessMemory, shared: ProcessMemory, most: Bytes) -> Result<HeldMemory> {
    let paged_out = local.demoted.into_iter().map(Bytes).sum();
    let memory = HeldMemory { vram: Bytes(local.usage), shared: Bytes(shared.usage), paged_out };
    plausible(memory, |memory| {
        let is_possible =
            [memory.vram, memory.shared, memory.paged_out].iter().all(|size| *size <= most);
        local.budget > 0 && memory.total().0 > 0 && is_possible
    })
}

#[cfg(test)]
mod tests {
    use zerocopy::FromZeros;

    use super::*;

    #[test]
    fn an_answer_that_is_blank_or_impossible_is_no_figure() {
        let vram = |budget, usage, demoted| {
            let local = ProcessMemory { budget, usage, demoted, ..FromZeros::new_zeroed() };
            held(local, FromZeros::new_zeroed(), Bytes(100)).ok().map(|memory| memory.vram.0)
        };
        assert_eq!(vram(90, 40, [0; 5]), Some(40));
        for (budget, usage, demoted) in [(0, 40, 0), (90, 0, 0), (90, 101, 0), (90, 40, u64::MAX)] {
            assert_eq!(vram(budget, usage, [demoted; 5]), None, "{budget} {usage} {demoted}");
        }
    }
}
