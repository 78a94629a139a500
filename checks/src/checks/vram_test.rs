use super::{Area, Check, Outcome, Weight, deep};
use crate::facts::{CheckId, Trial, Workload};

pub(super) static CHECK: Check = Check {
    about: "With --deep, whether the GPU's memory keeps what is written to it. The test writes \
            patterns to most of the free memory and reads them back. Each value depends on its \
            address, and a second pass inverts every bit. It uses only memory that is physically \
            free, and leaves a tenth of the total, or at least 1 GiB, for the desktop. On an \
            integrated GPU it also leaves at least half of the memory that the GPU shares with the \
            CPU.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    has_a_reading: true,
    areas: &[Area::Driver],
    outcomes: |run| deep::outcomes(run, CheckId::VramTest, describe),
};

fn describe(trial: &Trial) -> Outcome {
    let tested = trial.observed.vram_test.as_ref().map(|test| test.allocated);
    let Some(tested) = tested.filter(|size| size.0 > 0) else {
        return Outcome::unknown("not tested: ROCm had no memory to spare");
    };
    let limit = match &trial.plan.workload {
        Some(Workload::VramTest { size, keep_free }) => {
            Some(format!("the test was allowed to use {size}, and left {keep_free} free"))
        }
        _ => None,
    };
    Outcome::pass(format!(
        "{tested} written and read back correctly twice, through {}",
        trial.plan.route
    ))
    .showing(limit)
}

#[cfg(test)]
mod tests {
    use crate::evidence::vram;
    use crate::facts::{Bytes, CheckId, Depth, Fact, Workload};
    use crate::report::{Status, Verdict};
    use crate::testing::{Does, Machine};

    fn deep(machine: Machine) -> Machine {
        machine.request(|request| request.depth = Depth::Deep).run(|_| Does::Pass)
    }

    fn sizes(machine: &Machine) -> Vec<Bytes> {
        let size = |workload: &Workload| match workload {
            Workload::VramTest { size, .. } => Some(*size),
            _ => None,
        };
        machine.facts.trials.iter().filter_map(|trial| size(trial.plan.deeper()?)).collect()
    }

    #[test]
    fn it_takes_most_of_what_is_free_and_never_more_than_the_budget() {
        let machine = deep(Machine::healthy());
        let free = vram::available(&machine.facts.adapters()[0]).unwrap().free;
        let [size] = sizes(&machine)[..] else { panic!("one test") };
        assert!(size.0 > free.0 / 4 * 3 && size.plus(Bytes::mib(1024)) <= free, "{size} of {free}");
        let pressed =
            deep(Machine::healthy().gpu(|gpu| gpu.budget = Fact::Known(Bytes::mib(4096))));
        assert!(sizes(&pressed)[0] <= Bytes::mib(3072));
    }

    #[test]
    fn an_integrated_gpu_leaves_half_of_the_shared_memory() {
        let machine = deep(Machine::recorded("apu-amd-smi"));
        let gpu = &machine.facts.adapters()[0];
        let (free, shared) =
            (vram::available(gpu).unwrap().free, gpu.sizes.known().unwrap().shared);
        assert!(sizes(&machine)[0].0 + shared.0 / 2 < free.0);
    }

    #[test]
    fn a_full_card_or_one_whose_free_memory_is_unknown_is_not_tested() {
        let full = Machine::healthy().gpu(|gpu| gpu.budget = Fact::Known(Bytes::mib(900)));
        for machine in [full, Machine::recorded("queries-refused")].map(deep) {
            assert_eq!(
                (sizes(&machine), machine.report().verdict),
                (vec![], Verdict::Inconclusive)
            );
        }
    }

    #[test]
    fn it_runs_only_when_asked_for_and_only_on_a_gpu_that_works() {
        assert_eq!(Machine::healthy().row(CheckId::VramTest).summary, "runs only with --deep");
        let named = Machine::healthy().request(|request| request.only = vec![CheckId::VramTest]);
        assert_eq!(sizes(&named.clone().run(|_| Does::Pass)).len(), 1);
        let broken = named.run(|_| Does::Miscompute(64));
        assert_eq!((sizes(&broken), broken.row(CheckId::VramTest).status), (vec![], Status::Skip));
        assert_eq!(broken.report().verdict, Verdict::Broken);
    }
}
