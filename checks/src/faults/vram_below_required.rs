use crate::facts::CheckId;
use crate::fix::common::close_windows_programs;
use crate::model::{Detection, Diagnosis, Fault, FreeMemory, Rule, Run};
use crate::trials::halt;

pub static FAULT: Fault = Fault::new(
    "vram-below-required",
    Detection::Check(CheckId::VramAvail),
    "Less VRAM is free than --require-vram asks for",
    "None of the selected GPUs has as much VRAM physically free as --require-vram asks for. The \
     doctor then runs no GPU tests, so that a CI job fails early.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(|_| vec![close_windows_programs()]);

fn detect(run: &Run) -> Option<Diagnosis> {
    let required = run.request.require_vram?;
    let free = halt::most_free_vram(run.facts).filter(|free| *free < required)?;
    let (free, required) = (free.in_mib(), required.in_mib());
    let diagnosis = Diagnosis::fail(format!(
        "Only {free} MiB of VRAM is physically free, but --require-vram asks for {required} MiB"
    ));
    Some(
        diagnosis
            .because_all(run.facts.gpus().filter_map(|gpu| FreeMemory::of(run, gpu).holders())),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Bytes;
    use crate::testing::Machine;

    #[test]
    fn what_is_physically_free_must_reach_the_requirement() {
        let requiring = |mib| {
            Machine::recorded("case-b").request(|own| own.require_vram = Some(Bytes::mib(mib)))
        };
        requiring(21616).assert_has(&FAULT);
        requiring(21615).assert_lacks(&FAULT);
    }
}
