use super::{Check, Outcome, Weight};
use crate::facts::{BuildSource, CheckId};
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "The Windows build, against 11 22H2 (22621). The exact build comes through interop. \
            Without interop the hypervisor gives the base build, such as 19041 for 19045, which is \
            enough to decide.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    let build = match run.facts.windows.get().and_then(|windows| windows.build.get()) {
        Ok(build) => build,
        Err(reason) => return vec![Outcome::unknown(reason)],
    };
    let source = match build.source {
        BuildSource::Interop => "Read through interop",
        BuildSource::Hypervisor => {
            "Read from the hypervisor; the build that Windows shows may be higher"
        }
    };
    vec![Outcome::pass(build.to_string()).showing([source.into()])]
}
