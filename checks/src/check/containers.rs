use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Host;
use crate::faults;

pub(super) static CHECK: Check = Check {
    about: "Whether containers started from here can get the GPU. It looks at which docker is on \
            PATH, and at compose files in the working folder. Inside a container, dxg-device and \
            bridge do this work.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Advisory,
    run,
};

fn run(case: &Case) -> Outcome {
    let Some(install) =
        case.facts.install.known().filter(|_| case.facts.host() != Some(Host::Wsl2Container))
    else {
        return Outcome::skip("only for the distribution that starts them");
    };
    let compose = install.compose_files_with_kfd.iter().map(|file| {
        faults::CONTAINER_DEV_KFD.info(
            &case.setting,
            format!("{} asks for /dev/kfd, which WSL does not have", file.file_name()),
        )
    });
    let windows_client = install
        .docker
        .as_ref()
        .filter(|docker| docker.0.contains("/Program Files/") || docker.0.ends_with(".exe"));
    let client = windows_client.map(|docker| {
        let summary = "docker is the Windows client, which mounts empty folders in place of the GPU's libraries";
        faults::CONTAINER_MISSING_BRIDGE.info(&case.setting, summary).because(docker.to_string()).inferred()
    });
    let flags = (faults::CONTAINER_DEV_KFD.fixes)(&case.setting).remove(0).commands;
    let outcome = match install.docker {
        Some(_) => Outcome::pass("docker is installed").showing(flags),
        None => Outcome::pass("docker is not installed"),
    };
    outcome.with(compose).with(client)
}
