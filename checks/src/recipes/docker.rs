//! A container that can use the GPU. What it must be given depends on the ROCm in its image.

use super::job::{InstallJob, Obstacle, Outline};
use super::script::{only_if, quietly, require};
use crate::advice::docker::{BRIDGE_IN_CONTAINER, DEVICE_LISTS, DXCORE, rocm_of_tag};
use crate::advice::{Fix, FixPlace, system};
use crate::facts::{Consumer, ConsumerKind, Generation, Gfx, Install, Operation, Version, bind};
use crate::tables::packages::{
    PACKAGED_IMAGE, PACKAGED_ROCM, STANDALONE_IMAGE, STANDALONE_ROCM, needs_a_later_rocm,
};
use crate::tables::releases::{
    FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE, NEWEST_BRIDGE, UNPACKED_BRIDGE,
};

/// A file outside the container, which may start with a shell variable, and its path inside.
type Mount = [&'static str; 2];

#[derive(Clone, Debug)]
pub struct Image {
    name: String,
    rocm: ImageRocm,
    /// The options of `rocdxg-doctor run` that name the program with that ROCm.
    target: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum ImageRocm {
    Missing,
    /// With its release, if that is known.
    ForNativeLinux(Option<Version>),
    NeedsBridge(Option<Version>),
    Complete(Option<Version>),
}

impl ImageRocm {
    fn of_release(rocm: Version) -> Self {
        match rocm {
            _ if rocm < FIRST_ROCM_WITH_BRIDGE => Self::ForNativeLinux(Some(rocm)),
            _ if rocm < FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE => Self::NeedsBridge(Some(rocm)),
            _ => Self::Complete(Some(rocm)),
        }
    }

    fn of_consumer(consumer: &Consumer) -> Self {
        let Some(runtime) = consumer.runtime.known() else { return Self::Missing };
        let has_a_bridge = consumer.bridge.known().is_some()
            || runtime.rocm >= Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE);
        match runtime.generation {
            Generation::KfdOnly => Self::ForNativeLinux(runtime.rocm),
            Generation::LoadsBridge if !has_a_bridge => Self::NeedsBridge(runtime.rocm),
            Generation::LoadsBridge | Generation::LegacyWsl => Self::Complete(runtime.rocm),
        }
    }
}

impl Image {
    /// Only a name that needs no quoting, in a shell or in YAML, is taken.
    pub fn checked_name(name: &str) -> Result<String, &'static str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        let is_valid = name.chars().all(is_plain) && name.starts_with(char::is_alphanumeric);
        is_valid.then(|| name.into()).ok_or("that is not the name of an image")
    }

    /// For one that is not on this machine. Its tag must name its ROCm release.
    pub fn by_its_tag(name: &str) -> Option<Self> {
        let rocm = ImageRocm::of_release(rocm_of_tag(name)?);
        Some(Self { name: Self::checked_name(name).ok()?, rocm, target: String::new() })
    }

    /// `name` has been checked. PyTorch's own ROCm counts before the system's, and that before an app's.
    pub fn by_its_files(name: &str, install: &Install) -> Self {
        let usual = install.consumers.iter().rev().map(|consumer| (consumer, String::new()));
        let found = install.discovered.iter().map(|found| {
            let option =
                if found.consumer.kind == ConsumerKind::Python { "--python" } else { "--app" };
            let program =
                found.consumer.program.as_ref().map(|file| format!(" {option} {}", file.quoted()));
            (&found.consumer, program.unwrap_or_default())
        });
        let mut each =
            usual.chain(found).map(|(consumer, target)| (ImageRocm::of_consumer(consumer), target));
        let (rocm, target) = each
            .find(|found| found.0 != ImageRocm::Missing)
            .unwrap_or((ImageRocm::Missing, String::new()));
        Self { name: name.into(), rocm, target }
    }
}

pub(super) fn recipe(job: &mut InstallJob, image: Option<&Image>) -> Result<Outline, Obstacle> {
    let is_rdna2 = job.card.gfx.is_some_and(Gfx::is_rdna2);
    // Only the standalone librocdxg is known to read dids.conf, and to work on Windows 10.
    let suits_older = job.card.known_target().is_some_and(|gfx| !needs_a_later_rocm(gfx));
    let (name, rocm) = match image {
        Some(image) => (&*image.name, image.rocm),
        None if is_rdna2 || (job.stack.is_windows_10 && suits_older) => {
            (STANDALONE_IMAGE, ImageRocm::of_release(STANDALONE_ROCM))
        }
        None => (PACKAGED_IMAGE, ImageRocm::of_release(PACKAGED_ROCM)),
    };
    let unsuitable = |why| {
        Obstacle::no_script(
            why,
            "Leave out --image, to get an image that is known to reach the GPU",
        )
    };
    let out_of_reach = |rocm: Option<Version>| {
        let rocm = rocm.map_or("that ROCm".into(), |version| format!("ROCm {version}"));
        unsuitable(format!(
            "An image with {rocm} is not known to reach the {} on WSL.",
            job.card.name
        ))
    };
    let (rocm, has_own_bridge) = match rocm {
        ImageRocm::Missing => {
            return Err(unsuitable(format!(
                "No ROCm was found in {name}. An image for AMD GPUs usually has rocm in its tag."
            )));
        }
        ImageRocm::ForNativeLinux(rocm) => return Err(out_of_reach(rocm)),
        ImageRocm::Complete(rocm)
            if is_rdna2 && rocm >= Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE) =>
        {
            return Err(out_of_reach(rocm));
        }
        ImageRocm::Complete(rocm) => (rocm, true),
        ImageRocm::NeedsBridge(rocm) => (rocm, false),
    };
    let target = image.map_or("", |image| &image.target);
    get_docker(job);
    let mut mounts = vec![DXCORE];
    if !has_own_bridge {
        mounts.extend(unpack_bridge(job));
    }
    let variables = job.variables(rocm);
    let variables = variables.iter().filter_map(|change| match change.operation() {
        Operation::Set(value) => Some(format!("{}={value}", change.variable())),
        _ => None,
    });
    let variables: Vec<_> = variables.collect();
    let show = format!("cat <<END\n{}END", compose(name, &mounts, &variables));
    job.step(Fix::new("show-compose", "Print the same settings as a Compose service").run(show));
    job.note(
        "The script prints the docker flags for your own containers, also as a Compose service. \
         They depend on the image, so name any other with --image.",
    );
    Ok(Outline {
        effect: format!("fetches {name}, and tests the GPU in a container"),
        confirmation: match has_own_bridge {
            true => "The flags are AMD's own. We infer that this image needs nothing more.",
            false => "The flags are AMD's own, and users report them working on WSL.",
        },
        rocm,
        test: vec![
            // Only root and the docker group may use it.
            "via='env'".into(),
            format!("{} || via='sudo'", quietly("docker info")),
            require(r#""$via" docker info >/dev/null"#, "Start Docker, and run this again."),
            flags(&mounts, &variables),
            "doctor=$(command -v rocdxg-doctor)".into(),
            format!(r#"flags+=(--mount "{}")"#, bind(["$doctor", "/usr/local/bin/rocdxg-doctor"])),
            format!(
                r#""$via" docker run --rm "${{flags[@]}}" --entrypoint '' {name} rocdxg-doctor run{target}"#
            ),
        ],
    })
}

fn get_docker(job: &mut InstallJob) {
    let is_there = quietly("command -v docker");
    let found = job.stack.install.as_ref().and_then(|install| install.docker.as_ref());
    match found {
        Some(docker) if docker.0.ends_with(".exe") || docker.0.contains("/Program Files/") => {
            let summary = "Start Docker Desktop, and turn on its WSL integration for this \
                           distribution. Its Windows client cannot mount the GPU's libraries";
            job.first.push(Fix::new("enable-docker-integration", summary).at(FixPlace::Windows));
        }
        Some(_) => {}
        None if job.stack.is_in_a_container => {
            job.script.guards.push(require(&is_there, "Leave this container first."));
        }
        None if system::ubuntu(&job.stack).is_some() => {
            let install =
                ["sudo apt update", "sudo apt install -y --no-remove docker.io docker-compose-v2"];
            let commands = only_if(&format!("! {is_there}"), &install);
            job.step(Fix::new("install-docker", "Install Docker").run_all(commands));
        }
        None => {
            job.first.push(Fix::new("install-docker", "Install Docker in this distribution"));
            job.script.guards.push(require(&is_there, "Install Docker first."));
        }
    }
}

/// Returns the mounts. In the home folder, it cannot clash with a ROCm on the system.
fn unpack_bridge(job: &mut InstallJob) -> Vec<Mount> {
    let summary = format!("Unpack librocdxg {NEWEST_BRIDGE}, which connects ROCm to Windows");
    job.script.guard(format!("bridge=~/{UNPACKED_BRIDGE}{NEWEST_BRIDGE}"));
    let step = job.unpack_bridge(summary, r#""$bridge""#);
    job.step(step);
    job.list_the_card_in(r#""$bridge""#, r#""$bridge/dids.conf""#, "");

    let mut mounts = vec![["$bridge/opt/rocm/lib/librocdxg.so", BRIDGE_IN_CONTAINER]];
    if !job.card.dids_lines().is_empty() {
        mounts.extend(DEVICE_LISTS.map(|inside| ["$bridge/dids.conf", inside]));
    }
    mounts
}

fn flags(mounts: &[Mount], variables: &[String]) -> String {
    let mounts = mounts.iter().map(|mount| format!("  --mount\n  \"{}\"\n", bind(*mount)));
    let variables = variables.iter().map(|variable| format!("  -e {variable}\n"));
    format!(
        "flags=(\n  --device=/dev/dxg --ipc=host --shm-size 8G\n  --cap-add=SYS_PTRACE \
         --security-opt seccomp=unconfined\n{})",
        String::from_iter(mounts.chain(variables))
    )
}

fn compose(image: &str, mounts: &[Mount], variables: &[String]) -> String {
    // The short form, like -v, makes a directory in place of a file that is missing.
    let volumes = mounts.iter().map(|[source, target]| {
        format!(
            "      - type: bind\n        source: \"{source}\"\n        target: {target}\n        \
             read_only: true\n        bind: {{create_host_path: false}}\n"
        )
    });
    let environment = match variables {
        [] => String::new(),
        _ => format!("    environment:\n      - \"{}\"\n", variables.join("\"\n      - \"")),
    };
    format!(
        r#"services:
  rocm:
    image: {image}
    devices: [/dev/dxg]
    ipc: host
    shm_size: 8G
    cap_add: [SYS_PTRACE]
    security_opt: ["seccomp=unconfined"]
    volumes:
{}{environment}"#,
        String::from_iter(volumes)
    )
}
