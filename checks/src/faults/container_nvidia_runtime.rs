use super::prelude::*;
use crate::advice::docker::pass_the_gpu_in;
use crate::facts::Cause;
use crate::model::obstacles::missing_parts;

pub static FAULT: Fault = Fault::new(
    "container-nvidia-runtime",
    Detection::Check(CheckId::Containers),
    "The container asks for an NVIDIA GPU",
    "The container does not start, because its options are for NVIDIA's container toolkit: --gpus, \
     --runtime nvidia, or a GPU under deploy in a Compose file. On WSL, an AMD GPU is passed in as \
     the device /dev/dxg and two libraries. The image must also be one that is built for ROCm.",
)
.upstream("Lex-au/Orpheus-FastAPI/issues/63")
.signatures(
    SymptomKind::NoGpu,
    &[
        Signature::new("nvidia-container-cli: init|could not select device driver"),
        Signature::new("invalid runtime name: nvidia|failed to discover GPU vendor from CDI"),
    ],
)
.condition(holds)
.rules(&[Rule::Machine(|run| Vec::from_iter(in_its_options(run)))])
.fixes(pass_the_gpu_in);

fn in_its_options(run: &Run) -> Option<Diagnosis> {
    run.obstacles(|cause| *cause == Cause::Nvidia).first()?;
    let has_them_all = run.obstacles(|cause| *cause == Cause::NativeDevices).is_empty();
    let obstacles = run.obstacles(|cause| {
        *cause == Cause::Nvidia || has_them_all && cause.missing_part().is_some()
    });
    let lacks = missing_parts(&obstacles).map(|parts| format!("It was not given {parts}"));
    let fix = Fix::new(
        "pass-dxg-to-container",
        "Replace the container's options for NVIDIA with those for an AMD GPU",
    );
    run.of_obstacles(&obstacles, Diagnosis::fail(FAULT.title).because_all(lacks), fix)
}

/// NVIDIA's users get the same messages when its toolkit is not installed.
fn holds(stack: &Stack) -> Holds {
    let asks = stack.container.as_ref().is_some_and(|line| line.asks_for_nvidia());
    let is_suspect = asks && !stack.is_measured();
    Holds::likely_if(is_suspect, "The container's options are for NVIDIA's toolkit")
        .unless(!stack.is_amd || !asks && !stack.output.shows(FAULT.id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    const REFUSAL: &str = r#"could not select device driver "" with capabilities: [[gpu]]"#;

    #[test]
    fn the_engines_refusal_is_cured_by_the_options_for_amd() {
        let machine =
            Machine::container("docker run --gpus all -p 80:80 app").refused(REFUSAL).closed();
        let finding = machine.assert_has(&FAULT);
        assert!(finding.fixes[0].tested && !finding.inferred);
        assert_eq!(commands(&finding), ["docker run -p 80:80 --device /dev/dxg app"]);
    }

    #[test]
    fn a_machine_that_honours_the_request_or_has_no_amd_gpu_is_clear() {
        Machine::container("docker run --gpus all app").assert_lacks(&FAULT);
        Machine::log(&format!("WSL2, RTX 4090\n{REFUSAL}")).assert_lacks(&FAULT);
    }
}
