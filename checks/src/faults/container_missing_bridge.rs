use super::prelude::*;
use super::{container_dev_kfd, dxg_not_exposed, libdxcore_missing, librocdxg_missing};
use crate::advice::docker::{
    DEVICE, has_its_own_bridge, mounts_a_bridge, mounts_dxcore, pass_the_gpu_in,
};
use crate::facts::{Cause, EmptyMount, OpenFailure, RunLine, SourceState};
use crate::model::obstacles::missing_parts;
use crate::symptoms::clues::CONTAINER;
use crate::tables::releases::FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;

static MOUNTS_BRIDGE: Clue = Clue::new(
    "clue:mounts-bridge",
    &[
        Signature::new("librocdxg.so:/"),
        Signature::only_if("librocdxg.so,", |line| line.has("source=|src=")),
    ],
);

pub static FAULT: Fault = Fault::new(
    "container-missing-bridge",
    Detection::Check(CheckId::Bridge),
    "The container was not given the GPU's device and libraries",
    "To use the GPU, a container needs three things from your WSL distribution: the GPU's device \
     file /dev/dxg, Microsoft's library libdxcore.so and ROCm's WSL library librocdxg.so. If you \
     start the container with Windows' docker.exe, it mounts empty directories in their place. \
     Docker also makes such a directory when you mount a file with -v that does not exist yet.",
)
.upstream("microsoft/WSL/issues/40988")
.clues(&[&MOUNTS_BRIDGE])
.condition(holds)
.rules(&[
    Rule::Machine(|run| Vec::from_iter(no_device(run))),
    Rule::Machine(|run| Vec::from_iter(in_its_options(run))),
    Rule::Machine(directories_that_docker_made),
    Rule::StopsStartup(no_bridge),
    Rule::StopsStartup(no_dxcore),
    Rule::Machine(|run| Vec::from_iter(windows_client(run))),
])
.fixes(pass_the_gpu_in);

fn not_given(what: &str) -> Diagnosis {
    Diagnosis::fail(format!("This container was not given {what}"))
}

fn in_its_options(run: &Run) -> Option<Diagnosis> {
    let obstacles =
        run.obstacles(|cause| cause.missing_part().is_some() && !run.has_foreign_options());
    let empty = obstacles.iter().filter_map(|obstacle| match &obstacle.cause {
        Cause::EmptyMount(mount) => Some(why_it_is_empty(mount)),
        _ => None,
    });
    let diagnosis =
        Diagnosis::fail(format!("The container was not given {}", missing_parts(&obstacles)?));
    let fix = Fix::new(
        "pass-dxg-to-container",
        "Start the container from WSL, with the GPU's device and libraries",
    );
    run.of_obstacles(&obstacles, diagnosis.because_all(empty), fix)
}

fn why_it_is_empty(EmptyMount { source, found, .. }: &EmptyMount) -> String {
    match found {
        SourceState::Missing => format!("It mounts {source}, which does not exist"),
        SourceState::Directory => {
            format!(
                "It mounts {source}, which is a directory. Docker makes one in place of a missing file"
            )
        }
        SourceState::NotInDockerDesktop => format!(
            "Docker Desktop gave it an empty directory for {source}. It has this distribution's \
             files only for a container that is started from here"
        ),
    }
}

/// Such a directory later keeps the real file from being installed.
fn directories_that_docker_made(run: &Run) -> Vec<Diagnosis> {
    let mounts = run.facts.container.iter().flat_map(|container| &container.empty_mounts);
    let describe = |EmptyMount { source, .. }: &EmptyMount| {
        let fix = Fix::new("remove-empty-directory", "Remove that directory, if it is empty")
            .run(format!("sudo rmdir {}", source.quoted()));
        Diagnosis::info(format!("{source} is a directory, where the file of that name belongs"))
            .fixed_by([fix.for_a_container()])
            .under(CheckId::Containers)
    };
    mounts.filter(|mount| mount.found == SourceState::Directory).map(describe).collect()
}

fn no_device(run: &Run) -> Option<Diagnosis> {
    let platform = run.facts.platform.known().filter(|platform| platform.container)?;
    let diagnosis = match run.facts.dxg.known().and_then(|dxg| dxg.answers.open_failure()) {
        _ if platform.lacks_dxg() => not_given("/dev/dxg").or_else(&container_dev_kfd::FAULT),
        Some((OpenFailure::Forbidden, errno)) => {
            Diagnosis::fail(format!("/dev/dxg exists, but cannot be opened ({errno})"))
        }
        _ => return None,
    };
    Some(diagnosis.under(CheckId::DxgDevice).hiding(&[&dxg_not_exposed::FAULT]))
}

fn no_bridge(target: &Target) -> Option<Diagnosis> {
    const NAME: &str = "librocdxg.so";
    let runtime =
        target.runtime_that(Generation::LoadsBridge).filter(|_| target.is_in_a_container())?;
    // A newer image has its own, so there is nothing to give it.
    let must_be_given = runtime.rocm < Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE);
    let is_nowhere = must_be_given
        && target.consumer.bridge.is_absent()
        && target.install()?.bridges_on_disk.is_empty();
    let missing = &librocdxg_missing::FAULT;
    let diagnosis = match &target.facts.container {
        Some(container) => {
            let old = container.in_wsl.bridges.iter().filter(|bridge| bridge.is_too_old);
            Diagnosis::fail(format!(
                "The image's {} needs {NAME}, and WSL has none that suits it",
                runtime.label()
            ))
            .because_all(old.map(|bridge| format!("{} is too old for it", bridge.path)))
        }
        None => not_given(NAME).or_else(missing),
    };
    empty_mount(target, NAME).or(is_nowhere.then(|| diagnosis.hiding(&[missing])))
}

fn no_dxcore(target: &Target) -> Option<Diagnosis> {
    const NAME: &str = "libdxcore.so";
    let install = target
        .install()
        .filter(|_| target.is_in_a_container() && libdxcore_missing::is_needed(target))?;
    let is_nowhere = target.consumer.dxcore.is_absent() && install.dxcore_on_disk.is_none();
    empty_mount(target, NAME)
        .or(is_nowhere.then(|| not_given(NAME).hiding(&[&libdxcore_missing::FAULT])))
}

/// Docker makes a directory where it was asked to mount a file that it could not find.
fn empty_mount(target: &Target, library: &str) -> Option<Diagnosis> {
    let folder = target.consumer.folder_in_place_of(library)?;
    Some(not_given(library).because(format!("{folder} is a directory, not the library")))
}

fn windows_client(run: &Run) -> Option<Diagnosis> {
    let docker = run.install_outside_containers()?.docker.as_ref()?;
    let diagnosis = if docker.0.ends_with(".exe") {
        Diagnosis::info(
            "docker is the Windows client, which mounts empty directories in place of the GPU's \
             libraries",
        )
    } else if docker.0.contains("/Program Files/") {
        let summary = "Start Docker Desktop, and turn on its WSL integration for this distribution";
        Diagnosis::info(
            "docker is only Docker Desktop's placeholder, which cannot start containers",
        )
        .fixed_by([Fix::new("enable-docker-integration", summary).at(FixPlace::Windows)])
    } else {
        return None;
    };
    Some(diagnosis.because(docker.to_string()).inferred().under(CheckId::Containers))
}

fn holds(stack: &Stack) -> Holds {
    if let Some(line) = &stack.container {
        return of_its_options(line, stack).unless(stack.is_measured() && stack.runtime_has_gpu);
    }
    let named = CONTAINER.suggests(stack, "shows that it runs in a container");
    named.only_if(!MOUNTS_BRIDGE.is_in(&stack.output)).unless(!stack.is_in_a_container)
}

fn of_its_options(line: &RunLine, stack: &Stack) -> Holds {
    let lacks = |what| format!("The container's options have no {what}");
    match () {
        // The faults of those options come with the same cure.
        () if !line.has_device(DEVICE)
            && (line.has_device("/dev/kfd") || line.asks_for_nvidia()) =>
        {
            Holds::Unknown
        }
        () if !line.has_device(DEVICE) && !line.has("privileged") => Holds::Yes(lacks(DEVICE)),
        // An image may have either library built in.
        () if !mounts_dxcore(line) => Holds::Likely(lacks("libdxcore.so")),
        () if !mounts_a_bridge(line) && !has_its_own_bridge(line, stack) => {
            Holds::Likely(lacks("librocdxg.so"))
        }
        () => Holds::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands, fix_ids};

    #[test]
    fn each_thing_that_a_container_lacks_is_named() {
        let summary = |machine: Machine| machine.assert_has(&FAULT).summary;
        assert!(summary(Machine::recorded("container-no-device")).ends_with("/dev/dxg"));
        assert!(summary(Machine::recorded("container-empty-mount")).ends_with("librocdxg.so"));
        let without_dxcore = Machine::recorded("container")
            .passive()
            .consumers(|consumer| consumer.dxcore = Fact::Absent);
        without_dxcore.assert_lacks(&libdxcore_missing::FAULT);
        assert!(summary(without_dxcore).ends_with("libdxcore.so"));
    }

    #[test]
    fn a_distribution_without_the_bridge_or_a_container_with_it_is_clear() {
        Machine::recorded("bridge-missing").assert_lacks(&FAULT);
        Machine::recorded("container").passive().assert_lacks(&FAULT);
    }

    #[test]
    fn docker_desktops_placeholder_is_told_from_its_windows_client() {
        let placeholder = Machine::recorded("windows-docker").assert_has(&FAULT);
        assert_eq!(placeholder.severity, Severity::Info);
        assert_eq!(fix_ids(&placeholder), ["enable-docker-integration"]);
        let client = Machine::recorded("windows-docker")
            .install(|install| install.docker = Some("/mnt/c/docker.exe".into()));
        assert!(client.assert_has(&FAULT).summary.contains("mounts empty directories"));
    }

    #[test]
    fn an_image_with_its_own_librocdxg_is_given_no_other() {
        let fetches_one = |rocm| {
            let machine = Machine::recorded("container-no-device")
                .runtime(|runtime| runtime.rocm = Some(Version::new(rocm)));
            commands(&machine.assert_has(&FAULT)).concat().contains("--for docker")
        };
        assert!(fetches_one([10, 0]) && !fetches_one([10, 1]));
    }
}
