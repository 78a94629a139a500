use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Hws, Windows};
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "Whether Windows has hardware-accelerated GPU scheduling on. This is the Windows \
            setting; librocdxg decides for each engine from data that is private to AMD.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Advisory,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let requested = run.facts.windows.known().and_then(Windows::requested_hws);
    Outcome::each_gpu(run, |gpu| {
        let outcome = match (gpu.hws.get(), requested) {
            (Ok(Hws::On), _) => Outcome::pass("on"),
            (Ok(Hws::Off), _) => Outcome::pass("off"),
            (Ok(Hws::Unsupported), _) => Outcome::pass("not offered by this driver"),
            (Err(_), Some(Hws::On)) => {
                Outcome::pass("set to on in the registry; the driver does not confirm it")
            }
            (Err(reason), _) => Outcome::unknown(reason),
        };
        outcome.giving_way()
    })
}
