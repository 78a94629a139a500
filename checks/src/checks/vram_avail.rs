use super::{Check, Outcome, Weight};
use crate::facts::CheckId;
use crate::model::{FreeMemory, Run};
use crate::trials::halt;
use crate::vram::Vram;

pub(super) static CHECK: Check = Check {
    about: "Free video memory as the doctor computes it, beside Windows' budget and what librocdxg \
            and HIP answer. A 64 MiB allocation shows whether the runtime's figure follows it. On \
            an APU, the pool is set against the VM's RAM. --require-vram is judged here.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let per_gpu = || Outcome::each_gpu(run, |gpu| describe(&FreeMemory::of(run, gpu)));
    let enough = match (run.request.require_vram, halt::most_free_vram(run.facts)) {
        (Some(required), Some(free)) => Some(format!("{free} is free, and {required} is required")),
        (Some(_), None) => {
            return vec![
                Outcome::unknown("--require-vram cannot be judged: no free figure").essential(),
            ];
        }
        (None, _) => None,
    };
    match run.facts.uses_dxg() {
        true => per_gpu().into_iter().chain([Outcome::only_evidence(enough)]).collect(),
        false => vec![enough.map_or(Outcome::skip("only for WSL"), Outcome::pass)],
    }
}

fn describe(memory: &FreeMemory) -> Outcome {
    let others: String = memory.others().map(|(name, size)| format!(", {name} {size}")).collect();
    let outcome = match &memory.physical {
        Ok(Vram { free, total }) => Outcome::pass(format!("{free} of {total} free{others}")),
        Err(reason) => Outcome::unknown(format!("physically free unknown ({reason}){others}")),
    };
    let tracked = memory.allocation.map(|test| {
        format!("Allocating {} lowered ROCr's figure by {}", test.size, test.free_fell_by)
    });
    outcome.showing([memory.side_by_side()]).showing(tracked)
}
