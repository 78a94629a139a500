use super::prelude::*;
use crate::evidence::activity::State;
use crate::evidence::vram;
use crate::facts::Bytes;
use crate::model::Sampled;
use crate::symptoms::failures::{SLOW, WORK_HANGS};

/// Windows moves less than this about on a healthy machine too.
const MUCH: Bytes = Bytes::mib(256);

static SHARES_THE_CARD: Clue = Clue::new(
    "clue:shares-the-card",
    &[Signature::new(
        "gpu-memory-utilization|gpu_memory_utilization|shared GPU memory|spills|VRAM is full|\
         VRAM to system|into system RAM|into shared memory|also loaded|both loaded",
    )],
);

pub static FAULT: Fault = Fault::new(
    "vram-overcommit-paging",
    Detection::Check(CheckId::Kernel),
    "A program asked for more VRAM than there is",
    "When VRAM is full, Windows moves data in and out of the card over PCIe, so the program may \
     get no out-of-memory error. The job instead runs very slowly, or seems to hang. Linux logs \
     error -12 (out of memory) when a request to make memory available to the GPU fails. The dxg \
     lines that it logs at boot are harmless, but this one shows a real problem.",
)
.notices(Severity::Warn, &[Signature::new("dxgkio_make_resident: Ioctl failed: -12")])
.clues(&[&SHARES_THE_CARD])
.condition(|stack| {
    SHARES_THE_CARD
        .suggests(stack, "suggests that the VRAM is full")
        .only_if(SLOW.is_in(&stack.output) || WORK_HANGS.says("VRAM", &stack.output))
})
.rules(&[Rule::Machine(detect), Rule::Activity(while_it_runs), Rule::NamesTheHolders])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let line = FAULT.in_kernel_log(run);
    let summary = "Since boot, a program has asked for more VRAM than there is";
    Vec::from_iter(line.map(|line| Diagnosis::warn(summary).because(line.quote())))
}

fn while_it_runs(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { run, program, activity, state, .. } = *sampled;
    // Windows rightly pages out what an idle program holds, and an APU's memory is all of one kind.
    let used = activity.gpu().filter(|_| matches!(state, State::OnTheGpu | State::Waiting))?;
    let gpu = run.facts.adapters().get(used.index).filter(|gpu| !gpu.is_apu())?;
    let is_full = vram::available(gpu).is_ok_and(|vram| vram.free.0 < vram.total.0 / 10);
    let paged_out = used.memory.known().map(|memory| memory.paged_out).filter(|size| *size >= MUCH);
    let evicted = used.evicted.known().filter(|size| **size >= MUCH && is_full);
    let evidence = Vec::from_iter(
        [
            paged_out.map(|size| format!("Windows keeps {size} of its GPU memory in ordinary RAM")),
            evicted.map(|size| {
                format!(
                    "In {}, Windows moved {size} out of the card's full memory",
                    activity.duration()
                )
            }),
        ]
        .into_iter()
        .flatten(),
    );
    (!evidence.is_empty()).then(|| {
        Diagnosis::warn(format!(
            "{} is slow, because its data does not all fit in the GPU's memory",
            program.name()
        ))
        .inferred()
        .because_all(evidence)
        .about_gpu(gpu.index)
    })
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let summary = "Use a smaller model or batch, or lower vLLM's --gpu-memory-utilization";
    vec![Fix::new("use-less-vram", summary).by_unlinked_user()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn memory_that_is_paged_out_counts_only_while_the_program_uses_the_gpu() {
        use crate::testing::activity::*;
        let paged_out = |activity, mib| {
            let mut activity = with_vram(activity, 9000);
            crate::testing::known(&mut activity.gpus[0].memory).unwrap().paged_out =
                Bytes::mib(mib);
            Machine::sampled(activity)
        };
        let machine = paged_out(waiting_for(100), 2000);
        let evidence = machine.assert_has(&FAULT).evidence.concat();
        assert!(
            evidence.contains("2.0 GiB of its GPU memory")
                && evidence.contains("distributions hold")
        );
        assert!(machine.facts.trials.is_empty());
        paged_out(waiting_for(100), 10).assert_lacks(&FAULT);
        paged_out(always(asleep()), 2000).assert_lacks(&FAULT);
    }

    #[test]
    fn evictions_count_only_on_a_full_card() {
        use crate::testing::activity::*;
        let mut activity = waiting_for(100);
        activity.gpus[0].evicted = Fact::Known(Bytes::mib(3000));
        Machine::sampled(activity.clone()).assert_lacks(&FAULT);
        Machine::recorded("card-nearly-full").with_activity(activity).assert_has(&FAULT);
    }

    #[test]
    fn only_enomem_means_it() {
        Machine::healthy()
            .kernel_line("dxgk: dxgkio_make_resident: Ioctl failed: -12")
            .assert_has(&FAULT);
        Machine::healthy()
            .kernel_line("dxgk: dxgkio_make_resident: Ioctl failed: -22")
            .assert_lacks(&FAULT);
    }
}
