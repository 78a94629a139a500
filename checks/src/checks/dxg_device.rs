use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Dxg, Fact};
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "That /dev/dxg exists, opens, and reaches Windows. A fence is signalled through the \
            host and waited for; this runs nothing on the GPU.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Foundation,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    vec![run.facts.dxg.get().map_or_else(Outcome::unknown, describe).giving_way()]
}

fn describe(dxg: &Dxg) -> Outcome {
    let lists_adapters = || Outcome::pass("opens, and lists its adapters");
    match (&dxg.answers.fence, dxg.answers.adapters.get()) {
        (Fact::Known(_), _) => Outcome::pass("opens, and Windows answers a fence round trip"),
        _ if !dxg.process.succeeded() => {
            Outcome::unknown(format!("the worker {}", dxg.process.fate()))
        }
        (_, Err(reason)) => Outcome::unknown(format!("opens, but lists no adapters: {reason}")),
        (Fact::Absent, _) => lists_adapters(),
        (Fact::Unknown(reason), _) => {
            lists_adapters().showing([format!("No fence test: {reason}")])
        }
    }
}
