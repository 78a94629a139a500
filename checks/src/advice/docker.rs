//! What a container must be given.

use super::environment::container_flags;
use super::{Action, Fix};
use crate::evidence::stack::Stack;
use crate::facts::{Correction, EnvChange, FilePath, RunLine, Version, bind};
use crate::tables::releases::FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE;
use crate::text::shell::quote;
use crate::variables::DETECTION;

pub const DEVICE: &str = "/dev/dxg";
/// Its path outside a container, and inside.
pub const DXCORE: [&str; 2] = ["/usr/lib/wsl/lib/libdxcore.so", "/usr/lib/libdxcore.so"];
pub const BRIDGE_IN_CONTAINER: &str = "/usr/lib/librocdxg.so";
/// It looks above the folder that it was loaded from, which is /lib where /usr is merged.
pub const DEVICE_LISTS: [&str; 2] = ["/usr/share/rocdxg/dids.conf", "/share/rocdxg/dids.conf"];
const ID: &str = "pass-dxg-to-container";

impl Fix {
    /// A fix that changes a container's options. Its commands depend on how that is started.
    pub(crate) fn correcting(self, corrections: impl IntoIterator<Item = Correction>) -> Self {
        let actions =
            corrections.into_iter().map(|correction| Action::ChangeContainer { correction });
        actions.fold(self.for_a_container(), Self::then)
    }

    pub(crate) fn for_a_container(self) -> Self {
        Self { suits_a_container: true, ..self }
    }
}

/// The ROCm release that an image's tag names.
pub(crate) fn rocm_of_tag(image: &str) -> Option<Version> {
    let last = image.split('@').next()?.rsplit('/').next()?;
    let (_, tag) = last.split_once(':')?;
    let is_amds_base = image.contains("rocm/dev-") || image.contains("rocm/rocm-terminal");
    let marked = ["rocm", "rocm-", "rocm_"].iter().find_map(|mark| Version::after(mark, tag));
    marked
        .or(Version::leading(tag).filter(|_| is_amds_base))
        .filter(|version| version.parts().len() > 1)
}

/// Whether the image is known to have its own librocdxg.
pub(crate) fn has_its_own_bridge(line: &RunLine, stack: &Stack) -> bool {
    rocm_of_tag(&line.image.text).or(stack.rocm) >= Some(FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE)
}

pub(crate) fn mounts_dxcore(line: &RunLine) -> bool {
    line.mounts().any(|mount| mount.is_of("libdxcore") || mount.source.starts_with("/usr/lib/wsl"))
}

/// Whether it mounts librocdxg, or the legacy runtime that needs none.
pub(crate) fn mounts_a_bridge(line: &RunLine) -> bool {
    line.mounts().any(|mount| mount.is_of("librocdxg") || mount.is_of("libhsa-runtime64"))
}

pub(crate) fn fetch_the_bridge(line: &RunLine) -> Fix {
    let summary = "Get a librocdxg that suits the image. This prints a script that unpacks one in \
                   your home directory, and installs nothing for the system";
    let image = Some(&*line.image.text).filter(|name| !name.is_empty() && !name.contains('$'));
    let image = image.map_or(String::new(), |name| format!(" --image {}", quote(name)));
    Fix::new("fetch-librocdxg-for-container", summary)
        .run(format!("rocdxg-doctor setup --for docker{image}"))
        .for_a_container()
}

/// The usual fixes for a container that cannot reach the GPU.
pub fn pass_the_gpu_in(stack: &Stack) -> Vec<Fix> {
    match &stack.container {
        Some(line) if stack.is_measured() => vec![fetch_the_bridge(line)],
        Some(line) => from_its_options_alone(line, stack),
        None => docker_flags(stack).into_iter().map(Fix::for_a_container).collect(),
    }
}

/// For a pasted container, whose image and machine we cannot look at.
fn from_its_options_alone(line: &RunLine, stack: &Stack) -> Vec<Fix> {
    let mount = |[source, target]: [&str; 2]| Correction::Mount {
        source: source.into(),
        target: target.into(),
    };
    let needs_a_bridge = !has_its_own_bridge(line, stack) && !mounts_a_bridge(line);
    let detection =
        Correction::Variable { change: EnvChange::set(DETECTION, "1"), is_in_image: false };
    let bridge: FilePath = Stack::default().bridge_path();
    let groups = line.flags.iter().filter_map(|flag| flag.value_of("group-add"));
    let corrections = (line.native_devices().map(|path| Correction::RemoveDevice { path }))
        .chain(
            groups
                .filter(|name| name.contains("render"))
                .map(|name| Correction::RemoveGroup { name }),
        )
        .chain(line.asks_for_nvidia().then_some(Correction::RemoveNvidia))
        .chain((!line.has_device(DEVICE)).then(|| Correction::AddDevice { path: DEVICE.into() }))
        .chain((!mounts_dxcore(line)).then(|| mount(DXCORE)))
        .chain(
            needs_a_bridge
                .then(|| [mount([&bridge.0, BRIDGE_IN_CONTAINER]), detection])
                .into_iter()
                .flatten(),
        );
    let fix =
        Fix::new(ID, "Give the container WSL's GPU device and libraries").correcting(corrections);
    let fetch = fetch_the_bridge(line);
    let fetch = Fix {
        summary: format!(
            "If {bridge} does not exist, or the image has ROCm 10.1 or later, this works out what the image needs"
        ),
        ..fetch
    };
    match (fix.actions.is_empty(), needs_a_bridge) {
        (true, _) => vec![fetch_the_bridge(line)],
        (_, true) => vec![fix.by_maintainer("ROCm/librocdxg"), fetch],
        (_, false) => vec![fix.by_maintainer("ROCm/librocdxg")],
    }
}

/// The flags for `docker run`. An image with ROCm 10.1 or later has its own librocdxg, and crashes
/// on the standalone one, which older images need.
pub fn docker_flags(stack: &Stack) -> Vec<Fix> {
    const OLDER: [&str; 2] = [ID, "an image with ROCm 7.1 to 10.0"];
    let start = |[id, images]: [&str; 2], flags: &str| {
        let summary = format!(
            "For {images}, set IMAGE to its name and start it with the distribution's own docker \
             and these flags, in place of /dev/kfd and /dev/dri"
        );
        let dxcore = bind(DXCORE);
        Fix::new(id, summary)
            .run(format!("docker run -it --device=/dev/dxg --mount {dxcore} {flags}\"$IMAGE\""))
    };
    // Inside a container, the paths are not those of the distribution that starts it.
    let outside = Some(stack).filter(|stack| !stack.is_in_a_container);
    let systems = outside.and_then(|stack| stack.system()?.bridge.known());
    let older = match systems.filter(|bridge| bridge.release().is_some()) {
        Some(bridge) => {
            let mount = quote(&bind([&bridge.library.path.0, BRIDGE_IN_CONTAINER]));
            let variables = container_flags(&[EnvChange::set(DETECTION, "1")].into()).join(" ");
            start(OLDER, &format!("--mount {mount} {variables} ")).by_maintainer("ROCm/librocdxg")
        }
        None => {
            let summary = format!(
                "For {}, set IMAGE to its name and run this outside the container. It prints a \
                 script that fetches librocdxg, and gives the flags to use in place of /dev/kfd \
                 and /dev/dri",
                OLDER[1]
            );
            Fix::new(OLDER[0], summary).run(r#"rocdxg-doctor setup --for docker --image "$IMAGE""#)
        }
    };
    let newer = start(["pass-dxg-to-newer-container", "an image with ROCm 10.1 or later"], "");
    // Outside a container, a machine's own ROCm says nothing of its images.
    let of_the_image = stack.rocm.filter(|_| outside.is_none() || stack.install.is_none());
    match of_the_image.map(|rocm| rocm >= FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE) {
        Some(true) => vec![newer],
        Some(false) if outside.is_none() => vec![older],
        _ => vec![older, newer],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::LogFacts;
    use crate::testing::Machine;

    fn for_an_older_image(stack: &Stack) -> String {
        docker_flags(stack)[0].commands.concat()
    }

    #[test]
    fn librocdxg_is_mounted_only_where_it_is_known_to_exist() {
        let on = |name| for_an_older_image(&Stack::of(&Machine::recorded(name).facts));
        assert!(on("healthy").contains(",src=/opt/rocm/lib/librocdxg.so,dst=/usr/lib/"));
        let of_a_log = for_an_older_image(&crate::logs::stack::of_text(&LogFacts::default()));
        for command in [on("no-rocm"), on("container"), of_a_log] {
            assert!(command.starts_with("rocdxg-doctor setup --for docker"), "{command}");
        }
    }

    #[test]
    fn a_comma_in_a_path_does_not_start_another_option() {
        assert_eq!(bind([r#"/a,b"c"#, "/d"]), r#"type=bind,"src=/a,b""c",dst=/d,ro"#);
    }
}
