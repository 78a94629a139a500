//! A container of our own, with the user's image. It runs only the doctor, has no network, cannot
//! write to their mounts, and removes itself.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use rocdxg_doctor_checks::facts::{
    Container, Correction, EmptyMount, FilePath, Flag, Mount, MountKind, Process, RunLine,
    SourceState, bind, part_of_volume,
};

use super::Engine;
use super::engine::{answer, name_of, refusal, supervisor};
use crate::launch::{Account, Launch};
use crate::proc;

pub const OWN_FILE: &str = "/.rocdxg-doctor/rocdxg-doctor";
const OWN_LIBRARIES: &str = "/.rocdxg-doctor/lib";
const SCRATCH: &str = "/.rocdxg-doctor/scratch";
const TIME_TO_READ: Duration = Duration::from_secs(30);
/// The flags that decide who runs in a container, and where.
const OF_THE_ACCOUNT: [&str; 3] = ["user", "userns", "workdir"];
/// Those that can decide whether the GPU works in it.
const OF_THE_GPU: [&str; 13] = [
    "cap-add",
    "cap-drop",
    "device",
    "device-cgroup-rule",
    "gpus",
    "group-add",
    "privileged",
    "read-only",
    "runtime",
    "security-opt",
    "shm-size",
    "tmpfs",
    "ulimit",
];
/// The variables that say where ROCm and PyTorch write, each with its default.
const CACHES: [(&str, &str); 5] = [
    ("TMPDIR", "/tmp"),
    ("XDG_CACHE_HOME", "~/.cache"),
    ("MIOPEN_CUSTOM_CACHE_DIR", "~/.cache/miopen"),
    ("MIOPEN_USER_DB_PATH", "~/.config/miopen"),
    ("TRITON_CACHE_DIR", "~/.triton"),
];

#[derive(Clone)]
pub struct Throwaway {
    engine: Engine,
    /// By its id, so that nothing is pulled.
    image: String,
    line: RunLine,
    empty_mounts: Vec<EmptyMount>,
    /// The engine would make any other that we named.
    volumes: Vec<String>,
    /// Whether the doctor runs on WSL's C library, which it can do in any image.
    pub borrows_libc: bool,
    /// Whether it does without what lies inside another mount. The engine cannot make a mount point
    /// there that is still missing, since the outer mount is read-only.
    pub skips_nested: bool,
    leaving: Option<Arc<Leaving>>,
}

/// All in which two test containers of one image can differ.
#[derive(PartialEq)]
pub struct Setup {
    flags: Vec<Flag>,
    borrows_libc: bool,
}

/// A test container that has answered. The tests go on while its engine removes it.
struct Leaving(Option<JoinHandle<Process>>);

impl Drop for Leaving {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

/// Removes a test container whose client could not.
pub struct Leftover(Command);

impl Leftover {
    pub fn remove(self) {
        let _ = answer(self.0);
    }
}

impl Throwaway {
    pub fn new(
        engine: &Engine,
        image: &str,
        line: RunLine,
        empty_mounts: &[EmptyMount],
    ) -> Result<Self> {
        let has_volumes = line.mounts().any(|mount| mount.kind == MountKind::Volume);
        let volumes = has_volumes.then(|| engine.ask(["volume", "ls", "--quiet"])).transpose()?;
        Ok(Self {
            engine: engine.clone(),
            image: image.into(),
            line,
            empty_mounts: empty_mounts.into(),
            volumes: volumes.iter().flat_map(|all| all.lines()).map(String::from).collect(),
            borrows_libc: true,
            skips_nested: false,
            leaving: None,
        })
    }

    /// With the corrections so far, and with the account that the user's process has taken.
    pub fn corrected(&self, container: &Container, account: Option<&Account>) -> Self {
        let mut corrected = Self { line: container.corrected(), ..self.clone() };
        // A mount of ours has its file, even where the user's of the same path had none.
        let is_as_it_was = |empty: &EmptyMount| {
            let unmount = Correction::Unmount { target: empty.target.clone() };
            container.obstacles.iter().all(|obstacle| !obstacle.corrections.contains(&unmount))
        };
        corrected.empty_mounts.retain(is_as_it_was);
        corrected.line.flags.extend(account.into_iter().flat_map(|account| {
            let groups = account
                .other_groups
                .iter()
                .map(|group| Flag::new("--group-add", group.to_string()));
            groups.chain([Flag::new("--user", format!("{}:{}", account.user, account.group))])
        }));
        corrected
    }

    /// Runs the doctor with `argument` and `variable`, with none of the options that could keep a
    /// container from starting, and returns its line of output. `flags` are added.
    pub fn read(
        &mut self,
        flags: &[Flag],
        argument: &str,
        variable: (&str, &str),
    ) -> Result<Vec<u8>> {
        let is_empty =
            |mount: &Mount| self.empty_mounts.iter().any(|empty| empty.target == mount.target);
        let mounts = self
            .line
            .mounts()
            .filter(|mount| !is_empty(mount))
            .filter_map(|mount| self.mount(&mount));
        // Its value would show in the list of processes.
        let by_name = Flag::new("-e", variable.0);
        let flags = (self.flags(&OF_THE_ACCOUNT).chain(mounts).chain(self.mounts_of_others()))
            .chain(flags.iter().cloned())
            .chain([by_name]);
        let (mut command, leftover) = self.command(flags)?;
        command.arg(argument).env(variable.0, variable.1);
        let ((sender, line), supervisor) = (mpsc::channel(), supervisor(TIME_TO_READ)?);
        let name = name_of(&command);
        let client = thread::Builder::new().spawn(move || {
            let process = supervisor.run_for_a_line(command, TIME_TO_READ, sender);
            if !process.succeeded() {
                leftover.remove();
            }
            process
        })?;
        match line.recv() {
            Ok(line) => {
                self.leaving = Some(Arc::new(Leaving(Some(client))));
                Ok(line)
            }
            Err(_) => {
                Err(client.join().map_or(anyhow!("{name} could not be watched"), |process| {
                    refusal(&name, &process)
                }))
            }
        }
    }

    /// The command that runs the doctor with the options. The container ends with its standard input.
    pub fn for_tests(&self, launch: &Launch) -> Result<(Command, Leftover)> {
        self.command(self.setup_for_tests(launch).flags.into_iter())
    }

    pub fn setup_for_tests(&self, launch: &Launch) -> Setup {
        let ipc = self.line.value_of("ipc").filter(|mode| ["host", "none"].contains(&&**mode));
        // NVIDIA's runtime reads the second.
        let variables = ["PATH", "NVIDIA_VISIBLE_DEVICES"].into_iter().filter_map(|name| {
            Some(Flag::new("-e", format!("{name}={}", launch.get(name)?.display())))
        });
        let flags = (self.flags(&OF_THE_ACCOUNT).chain(self.flags(&OF_THE_GPU)))
            .chain(self.line.mounts().filter_map(|mount| self.mount(&mount)))
            .chain(ipc.map(|mode| Flag::new("--ipc", mode)))
            .chain(self.mounts_of_others().chain(variables))
            .chain([Flag::switch("-i"), Flag::new("--tmpfs", format!("{SCRATCH}:exec,mode=1777"))]);
        Setup { flags: flags.collect(), borrows_libc: self.borrows_libc }
    }

    /// Whether it has a seccomp profile of its own. The engine has only the text of that.
    pub fn lacks_a_profile(&self) -> bool {
        self.line.flags.iter().any(is_a_profile)
    }

    /// Points each cache that we have made read-only at a directory of our own.
    pub fn redirect_caches(&self, launch: &mut Launch) {
        let home = launch.get("HOME").map_or("/root".into(), |value| value.display().to_string());
        for (name, default) in CACHES {
            let place =
                launch.get(name).map_or(default.replace('~', &home).into(), ToOwned::to_owned);
            let covers = |mount: Mount| {
                let (place, target) = (Path::new(&place), mount.target.as_path());
                !mount.is_read_only
                    && (place.starts_with(target) || name != "TMPDIR" && target.starts_with(place))
            };
            if self.line.mounts().any(covers) {
                launch.set(name, SCRATCH);
            }
        }
    }

    fn flags(&self, names: &[&str]) -> impl Iterator<Item = Flag> {
        let is_skipped = |flag: &Flag| {
            let place = flag.value_of("workdir").or(flag.value_of("tmpfs"));
            is_a_profile(flag) || place.is_some_and(|place| self.skips(place.as_ref()))
        };
        self.line
            .flags
            .iter()
            .filter(move |flag| names.contains(&flag.long()) && !is_skipped(flag))
            .cloned()
    }

    fn mounts_of_others(&self) -> impl Iterator<Item = Flag> {
        self.line.flags.iter().filter_map(|flag| flag.value_of("volumes-from")).map(|source| {
            Flag::new(
                "--volumes-from",
                format!("{}:ro", source.split(':').next().unwrap_or_default()),
            )
        })
    }

    fn skips(&self, path: &Path) -> bool {
        let holds_it = |mount: Mount| {
            path.starts_with(mount.target.as_path()) && path != mount.target.as_path()
        };
        self.skips_nested && self.line.mounts().any(holds_it)
    }

    /// Read-only, and in a form that makes nothing outside the container.
    fn mount(&self, mount: &Mount) -> Option<Flag> {
        let Mount { source, target, .. } = mount;
        let empty = self
            .empty_mounts
            .iter()
            .find(|mount| mount.target == *target && mount.source.0 == *source);
        let directory = Flag::new("--tmpfs", &target.0);
        match (mount.kind, empty.map(|mount| mount.found)) {
            _ if self.skips(target.as_path()) => None,
            _ if target.0 == "/dev/shm" => Some(directory),
            (MountKind::Bind { makes_its_source: true }, Some(SourceState::Missing))
            | (_, Some(SourceState::NotInDockerDesktop)) => Some(directory),
            (MountKind::Bind { .. }, None) if is_missing(source) => None,
            (MountKind::Bind { .. }, _) => {
                let source = FilePath::from(std::path::absolute(source).ok()?);
                Some(Flag::new("--mount", bind([&source.0, &target.0])))
            }
            (MountKind::Volume, _) if !self.volumes.contains(source) => None,
            (MountKind::Volume, _) => Some(match &mount.part {
                Some(part) => Flag::new(
                    "--mount",
                    part_of_volume([source, part, &target.0], true) + ",volume-nocopy",
                ),
                None => Flag::new("-v", format!("{source}:{target}:ro,nocopy")),
            }),
            (MountKind::Other, _) => Some(directory),
        }
    }

    fn command(&self, flags: impl Iterator<Item = Flag>) -> Result<(Command, Leftover)> {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name = format!("rocdxg-doctor-{}-{}", std::process::id(), since.as_nanos());
        let mut command =
            self.engine.with(["run", "--rm", "--pull=never", "--network=none", "--no-healthcheck"]);
        command
            .args(["--log-driver=none", "--name", &name])
            .args(flags.flat_map(|flag| flag.words()));
        let own = std::env::current_exe().context("the doctor's own file cannot be found")?;
        command.args(["--mount", &bind([&FilePath::from(own).0, OWN_FILE])]);
        let mut words = vec![OWN_FILE.to_owned()];
        if self.borrows_libc {
            let is_a_library = |path: &FilePath| path.file_name().contains(".so.");
            for file in proc::mapped_files("self").into_iter().filter(is_a_library) {
                let inside = format!("{OWN_LIBRARIES}/{}", file.file_name());
                command.args(["--mount", &bind([&file.0, &inside])]);
            }
            let loader = [
                format!("{OWN_LIBRARIES}/ld-linux-x86-64.so.2"),
                "--library-path".into(),
                OWN_LIBRARIES.into(),
            ];
            words.splice(0..0, loader);
        }
        command.args(["--entrypoint", &words[0], &self.image]).args(&words[1..]);
        Ok((command, Leftover(self.engine.with(["rm", "--force", "--volumes", &name]))))
    }
}

fn is_a_profile(flag: &Flag) -> bool {
    flag.value_of("security-opt").is_some_and(|setting| setting.starts_with("seccomp={"))
}

fn is_missing(path: &str) -> bool {
    std::fs::metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}
