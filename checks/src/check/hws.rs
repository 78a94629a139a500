use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Hws;
use crate::faults;
use crate::report::{Finding, Severity};

pub(super) static CHECK: Check = Check {
    about: "Whether Windows has hardware-accelerated GPU scheduling on. This is the Windows setting; \
            librocdxg decides for each engine from data that is private to AMD.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Advisory,
    run,
};

fn run(case: &Case) -> Outcome {
    let hangs =
        case.findings(CheckId::MatmulLadder).any(|finding| finding.id == faults::COMPUTE_HANG.id);
    let severity = if hangs { Severity::Warn } else { Severity::Info };
    let off =
        |summary: &str| Finding::new(&faults::HWS_OFF, severity, summary.into(), &case.setting);
    let requested = case.facts.windows.known().and_then(|windows| windows.hw_sch_mode.known());
    Outcome::per_gpu(case.facts, |gpu| match (gpu.hws.get(), requested) {
        (Ok(Hws::On), _) => Outcome::pass("on"),
        (Ok(Hws::Unsupported), _) => Outcome::pass("not offered by this driver"),
        (Ok(Hws::Off), _) => {
            Outcome::of(off("Hardware GPU scheduling is off, which librocdxg supports"))
        }
        (Err(_), Some(2)) => {
            Outcome::pass("set to on in the registry; the driver does not confirm it")
        }
        (Err(_), Some(1)) => {
            Outcome::of(off("Hardware GPU scheduling is set to off in the registry").inferred())
        }
        (Err(reason), _) => Outcome::unknown(reason),
    })
}
