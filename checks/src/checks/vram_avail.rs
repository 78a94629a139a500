use super::{Area, Check, CheckId, Outcome, Weight};
use crate::evidence::trials::halt;
use crate::evidence::vram::Vram;
use crate::facts::Bytes;
use crate::model::{FreeMemory, Run};

pub(super) static CHECK: Check = Check {
    about: "How much VRAM is free, and whether ROCm reports it correctly. The doctor's own figure \
            is shown beside Windows' budget, which is how much Windows lets a program use, and \
            beside the figures from librocdxg and HIP. It allocates 64 MiB to see whether the \
            figure from ROCm's runtime falls to match. On an APU, a processor with a built-in GPU, \
            the GPU's memory is compared with WSL's RAM. This check also applies --require-vram.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Supporting,
    has_a_reading: true,
    areas: &[Area::Gpu, Area::Librocdxg, Area::Windows, Area::GpuSetting],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let per_gpu = || Outcome::each_gpu(run, |gpu| describe(&FreeMemory::of(run, gpu)));
    let enough = match (run.request.require_vram, halt::most_free_vram(run.facts)) {
        (Some(required), Some(free)) => Some(format!("{free} is free, and {required} is required")),
        (Some(_), None) => {
            return vec![
                Outcome::unknown(
                    "--require-vram cannot be checked, because the amount of free VRAM is unknown",
                )
                .essential(),
            ];
        }
        (None, _) => None,
    };
    match run.facts.uses_dxg() {
        true => per_gpu().into_iter().chain([Outcome::only_evidence(enough)]).collect(),
        false => vec![enough.map_or(Outcome::skip("applies only to WSL"), Outcome::pass)],
    }
}

fn describe(memory: &FreeMemory) -> Outcome {
    // The figures never agree exactly, and the evidence has them all.
    let free = memory.physical.as_ref().ok().map(|vram| vram.free);
    let differs =
        |size: Bytes| free.is_none_or(|free| free.0.abs_diff(size.0) > FreeMemory::NOISE.0);
    let others = memory.reported.iter().filter(|(_, size)| differs(*size));
    let others =
        String::from_iter(others.map(|(name, size)| format!("; {name} reports {size} free")));
    let outcome = match &memory.physical {
        Ok(Vram { free, total }) => {
            Outcome::pass(format!("{free} of {total} of GPU memory is free{others}"))
        }
        Err(reason) => Outcome::unknown(format!("free VRAM is unknown ({reason}){others}")),
    };
    let tracked = memory.allocation.map(|test| {
        format!(
            "Allocating {} lowered the free memory that ROCm's runtime reports by {}",
            test.size, test.free_fell_by
        )
    });
    outcome.showing([memory.side_by_side()]).showing(tracked)
}
