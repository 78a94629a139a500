use super::{Area, Check, CheckId, Outcome, Run, Weight};
use crate::advice::docker::docker_flags;

pub(super) static CHECK: Check = Check {
    about: "Whether a container can get the GPU. For one that you name, it starts a test container \
            with the same image and options, and corrects those until ROCm finds the GPU. \
            Otherwise it looks at which docker is on PATH, and at Compose files in the current \
            directory. Inside a container, the dxg-device and bridge checks answer this instead.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Advisory,
    has_a_reading: false,
    areas: &[Area::Wsl],
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    if let Some(container) = &run.facts.container {
        let image = &container.options.image.text;
        let outcome = match run.facts.install.get() {
            Ok(_) => Outcome::pass(format!("a test container of {image} starts")),
            Err(reason) => Outcome::unknown(reason).unless_failed(&[CheckId::DxgDevice]),
        };
        let devices =
            container.options.devices().map(|device| format!("it has the device {device}"));
        let mounts = container
            .options
            .mounts()
            .map(|mount| format!("it mounts {} at {}", mount.source, mount.target));
        return vec![outcome.showing(devices.chain(mounts))];
    }
    vec![match run.install_outside_containers().map(|install| &install.docker) {
        Some(Some(_)) => {
            let each = docker_flags(&run.stack).into_iter();
            Outcome::pass("docker is installed")
                .showing(each.flat_map(|fix| [vec![fix.summary], fix.commands].concat()))
        }
        Some(None) => Outcome::pass("docker is not installed"),
        None => Outcome::skip("runs only in WSL itself, outside a container"),
    }]
}
