use super::{Check, Outcome, Weight};
use crate::facts::CheckId;
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "Known faults of rocBLAS, vLLM, JAX and Ollama, read from their files. They are \
            information unless the software is what --app names, or is in the Python environment \
            in use.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    vec![
        run.facts
            .install
            .get()
            .map_or_else(Outcome::unknown, |_| Outcome::pass("no known fault").giving_way()),
    ]
}
