use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::BuildSource;
use crate::faults;
use crate::tables::releases::WINDOWS_WITH_SEGMENT_TYPES;

pub(super) static CHECK: Check = Check {
    about: "The Windows build, against 11 22H2 (22621). The exact build comes through interop. \
            Without interop the hypervisor gives the base build, such as 19041 for 19045, which is \
            enough to decide.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    let windows = match case.facts.windows.get() {
        Ok(windows) => windows,
        Err(reason) => return Outcome::unknown(reason),
    };
    let failures = windows.failed_programs.iter().map(|program| {
        faults::INTEROP_FAILED
            .info(&case.setting, format!("{} {}", program.name, program.process.fate()))
            .because_all(program.process.last_output())
    });
    let outcome = match windows.build.get() {
        Err(reason) => Outcome::unknown(reason),
        Ok(build) => {
            let source = match build.source {
                BuildSource::Interop => "Read through interop",
                BuildSource::Hypervisor => {
                    "Read from the hypervisor; the build that Windows shows may be higher"
                }
            };
            let too_old = (build.build < WINDOWS_WITH_SEGMENT_TYPES).then(|| {
                faults::WINDOWS_TOO_OLD
                    .warn(&case.setting, format!("{build} is older than AMD supports"))
                    .because(
                        "librocdxg expects WDDM 3.1, which came with Windows 11 22H2, build 22621",
                    )
            });
            Outcome::pass(build.to_string()).showing([source.into()]).with(too_old)
        }
    };
    outcome.with(failures)
}
