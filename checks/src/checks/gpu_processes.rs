use super::{Check, Outcome, Weight};
use crate::facts::CheckId;
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "Processes that are stuck in the GPU driver or spinning, the doctor's own workers \
            included. After a stuck one, no more GPU work is started.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    vec![
        run.facts
            .gpu_processes
            .get()
            .map_or_else(Outcome::unknown, |_| Outcome::pass("none is stuck")),
    ]
}
