use super::prelude::*;
use super::vm_out_of_memory;
use crate::facts::{Activity, Bytes};
use crate::model::Sampled;

/// In each second. A program that wakes after a long idle time reads a little back, and is done.
const MANY_FAULTS: u64 = 100;
const MUCH_SWAP: Bytes = Bytes::mib(4);

pub static FAULT: Fault = Fault::new(
    "vm-swapping",
    Detection::Check(CheckId::Program),
    "The program is slow because WSL is short of RAM",
    "When its RAM is full, Linux moves parts of programs to a file on the disk, called swap, and \
     reads them back when they are needed. The program goes on, but many times more slowly. WSL \
     gets half of the computer's RAM unless .wslconfig gives it more.",
)
.rules(&[Rule::Activity(detect)])
.fixes(|stack| (vm_out_of_memory::FAULT.fixes)(stack));

/// Linux must be reading from swap, and it must be this program's memory that it reads.
pub(super) fn is_swapping(activity: &Activity) -> bool {
    let per_second = |count: u64| count.saturating_mul(1000) / activity.millis.max(1000);
    activity.in_swap.0 > 0
        && per_second(activity.major_faults) >= MANY_FAULTS
        && activity.swapped_in.known().is_some_and(|size| per_second(size.0) >= MUCH_SWAP.0)
}

fn detect(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { program, activity, .. } = *sampled;
    let swapped_in = activity.swapped_in.known().filter(|_| is_swapping(activity))?;
    let summary = format!(
        "{} is slow, because RAM is full and part of it has been moved to the disk",
        program.name()
    );
    Some(Diagnosis::warn(summary).because_all([
        format!("{} of its memory is in swap", activity.in_swap),
        format!(
            "In {}, it waited for the disk {} times, and Linux read {swapped_in} back from swap",
            activity.duration(),
            activity.major_faults
        ),
    ]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;
    use crate::testing::activity::*;

    #[test]
    fn it_takes_its_own_memory_in_swap_its_own_faults_and_swap_that_is_read() {
        let with = |in_swap, major_faults, swapped_in| {
            let (in_swap, swapped_in) = (Bytes::mib(in_swap), Fact::Known(Bytes::mib(swapped_in)));
            Machine::sampled(Activity { in_swap, major_faults, swapped_in, ..waiting_for(100) })
        };
        assert_eq!(with(900, 5000, 200).assert_has(&FAULT).severity, Severity::Warn);
        for (in_swap, faults, swapped_in) in [(0, 5000, 200), (900, 30, 200), (900, 5000, 1)] {
            with(in_swap, faults, swapped_in).assert_lacks(&FAULT);
        }
    }
}
