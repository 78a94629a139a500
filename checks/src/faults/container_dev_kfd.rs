use super::prelude::*;
use crate::advice::docker::{DEVICE, pass_the_gpu_in};
use crate::facts::Cause;
use crate::model::obstacles::missing_parts;

static ASKS_FOR_KFD: Clue = Clue::passing(
    "clue:asks-for-kfd",
    &[Signature::only_if("/dev/kfd", |line| {
        line.has("--device|- /dev/kfd|devices:|/dev/kfd:/dev")
    })],
);
static GIVES_DXG: Clue = Clue::new(
    "clue:gives-dxg",
    &[Signature::only_if("/dev/dxg", |line| line.has("--device|- /dev/dxg|devices:"))],
);

pub static FAULT: Fault = Fault::new(
    "container-dev-kfd",
    Detection::Check(CheckId::Containers),
    "The container asks for /dev/kfd, which WSL does not have",
    "The container does not start, because its options come from instructions for native Linux, \
     where the GPU is /dev/kfd. On WSL the GPU is /dev/dxg, and --privileged cannot supply a \
     device that does not exist. If you change only the device, the app runs on the CPU, because \
     the container also needs WSL's GPU libraries.",
)
.upstream("ROCm/legacy-rocm-build/issues/1893")
.signatures(
    SymptomKind::NoGpu,
    &[
        Signature::only_if("adding custom device", |line| line.has("/dev/kfd|/dev/dri")),
        Signature::new("stat /dev/kfd: no such file"),
    ],
)
.clues(&[&ASKS_FOR_KFD, &GIVES_DXG])
// Docker Desktop runs its containers in WSL2.
.elsewhere(&[Origin::NativeWindows], Severity::Fail)
.condition(holds)
.by_facts_alone(Severity::Warn)
.rules(&[Rule::Machine(|run| Vec::from_iter(in_its_options(run))), Rule::Machine(in_compose_files)])
.fixes(pass_the_gpu_in);

fn in_its_options(run: &Run) -> Option<Diagnosis> {
    let has_devices = !run.obstacles(|cause| *cause == Cause::NativeDevices).is_empty();
    let obstacles = run.obstacles(|cause| {
        matches!(cause, Cause::NativeDevices | Cause::NativeGroups)
            || has_devices && cause.missing_part().is_some()
    });
    let line = &run.facts.container.as_ref()?.options;
    let summary = match line.native_devices().next().filter(|_| has_devices) {
        Some(device) => format!("The container asks for {device}, which WSL does not have"),
        None => {
            "The container asks for a group of native Linux, which its image does not have".into()
        }
    };
    let hidden = line
        .has("privileged")
        .then(|| "--privileged only lets it start without that device".into());
    let lacks = missing_parts(&obstacles).map(|parts| format!("It was not given {parts}"));
    let fix = Fix::new(
        "pass-dxg-to-container",
        "Replace the container's options for native Linux with those for WSL",
    );
    run.of_obstacles(
        &obstacles,
        Diagnosis::fail(summary).because_all(hidden.into_iter().chain(lacks)),
        fix,
    )
}

fn in_compose_files(run: &Run) -> Vec<Diagnosis> {
    let files = run
        .install_outside_containers()
        .into_iter()
        .flat_map(|install| &install.compose_files_with_kfd);
    files
        .map(|file| {
            let summary = "Let the doctor start it, and work out the settings for WSL";
            let fix =
                Fix::new("diagnose-compose", summary).run("rocdxg-doctor fix -- docker compose up");
            Diagnosis::info(format!(
                "{} asks for /dev/kfd, which WSL does not have",
                file.file_name()
            ))
            .fixed_by([fix])
            .after_its_causes()
        })
        .collect()
}

fn holds(stack: &Stack) -> Holds {
    if let Some(line) = stack.container.as_ref().filter(|_| !stack.output.shows(FAULT.id)) {
        let asks = line.has_device("/dev/kfd") && !line.has_device(DEVICE) && !stack.is_measured();
        let reason = "The container's options have /dev/kfd, and no /dev/dxg";
        return Holds::Yes(reason.into()).unless(!asks);
    }
    let asks = ASKS_FOR_KFD.suggests(stack, "gives the container /dev/kfd, and no /dev/dxg");
    let is_elsewhere = !stack.is_in_a_container && !stack.output.shows(FAULT.id);
    asks.only_if(!GIVES_DXG.is_in(&stack.output)).or(Holds::no_if(is_elsewhere))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Install;
    use crate::testing::Machine;

    #[test]
    fn a_compose_file_that_asks_for_kfd_is_wrong_on_wsl_alone() {
        let compose =
            |install: &mut Install| install.compose_files_with_kfd = vec!["compose.yaml".into()];
        Machine::healthy().install(compose).assert_has(&FAULT);
        Machine::recorded("wrong-results").install(compose).assert_lacks(&FAULT);
    }
}
