//! An engine on this machine, through its own client. The client runs as the doctor does, so that
//! sudo gives access to it.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rocdxg_doctor_checks::facts::{self, Ending, EngineClient, Flag, Process};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files;
use crate::supervise::Supervisor;

const TIME_TO_ANSWER: Duration = Duration::from_secs(10);
const REMOTE: &str = "The doctor tests this machine's GPU, so run it where the engine runs";

#[derive(Clone)]
pub struct Engine {
    pub client: EngineClient,
    program: PathBuf,
    pub is_docker_desktop: bool,
}

impl Engine {
    /// Those that are installed, Docker first.
    pub fn installed() -> impl Iterator<Item = EngineClient> {
        let all = [facts::Engine::Docker, facts::Engine::Podman].into_iter();
        let installed =
            all.filter(|engine| files::linux_programs(engine.program()).next().is_some());
        installed.map(|engine| EngineClient { engine, ..EngineClient::default() })
    }

    /// Fails unless it is on this machine, and answers. `file` is its client, if not that on the PATH.
    pub fn connect(mut client: EngineClient, file: Option<PathBuf>) -> Result<Self> {
        let name = client.engine.program();
        let program = file.or_else(|| files::linux_programs(name).next());
        let program =
            program.with_context(|| format!("{name} is not installed in this distribution"))?;
        // The package podman-docker installs a script of that name.
        if files::is_script(&program) && files::text_or_empty(&program).contains("podman") {
            client.engine = facts::Engine::Podman;
        }
        client.with_sudo = crate::launch::caller::name().is_some();
        let mut engine = Self { client, program, is_docker_desktop: false };
        if engine.is_podman() {
            let by_flag = ["remote", "r", "url", "connection", "c"]
                .map(|name| engine.client.flags.iter().any(|flag| flag.long() == name));
            let by_variable = ["CONTAINER_HOST", "CONTAINER_CONNECTION"].map(std::env::var_os);
            ensure!(
                !by_flag.contains(&true) && by_variable.iter().all(Option::is_none),
                "podman is set to use a remote engine. {REMOTE}"
            );
            return Ok(engine);
        }
        // This reads only the client's settings, so nothing is sent to another machine.
        let address =
            engine.ask(["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"])?;
        let scheme = address.split(':').next().unwrap_or_default();
        ensure!(scheme == "unix", "docker is set to use a remote engine, over {scheme}. {REMOTE}");
        let server: Value = engine.ask_json(["version", "--format", "{{json .Server}}"])?;
        let kernel = sysinfo::System::kernel_version().ok();
        ensure!(
            server["KernelVersion"].as_str().zip(kernel).is_none_or(|(its, ours)| its == ours),
            "docker's engine runs on another Linux kernel, as in a virtual machine. {REMOTE}"
        );
        engine.is_docker_desktop = server["Platform"]["Name"]
            .as_str()
            .is_some_and(|platform| platform.starts_with("Docker Desktop"));
        Ok(engine)
    }

    pub fn is_podman(&self) -> bool {
        self.client.engine == facts::Engine::Podman
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.client.flags.iter().flat_map(Flag::words));
        command
    }

    pub fn with<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.command();
        command.args(words);
        command
    }

    pub fn ask<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
        answer(self.with(words))
    }

    pub fn ask_json<'a, T: DeserializeOwned>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<T> {
        json(self.with(words))
    }

    /// The record of a "container" or an "image", if there is one of that name.
    pub fn inspect(&self, kind: &str, name: &str) -> Result<Option<Value>> {
        match self.ask_json::<[Value; 1]>([kind, "inspect", "--", name]) {
            Err(error)
                if [
                    "no such container",
                    "no such image",
                    "image not known",
                    "invalid reference",
                ]
                .iter()
                .any(|words| error.to_string().to_lowercase().contains(words)) =>
            {
                Ok(None)
            }
            answer => answer.map(|[record]| Some(record)),
        }
    }
}

pub(super) fn supervisor(patience: Duration) -> Result<Supervisor> {
    Ok(Supervisor::new(patience)?.within(Instant::now(), patience * 2))
}

pub(super) fn json<T: DeserializeOwned>(command: Command) -> Result<T> {
    let name = name_of(&command);
    serde_json::from_str(&answer(command)?)
        .with_context(|| format!("the answer of {name} is not as expected"))
}

pub(super) fn answer(command: Command) -> Result<String> {
    let name = name_of(&command);
    match supervisor(TIME_TO_ANSWER)?.run(command, TIME_TO_ANSWER) {
        (output, process) if process.succeeded() => {
            Ok(String::from_utf8_lossy(&output).trim().into())
        }
        (_, process) => Err(refusal(&name, &process)),
    }
}

pub(super) fn name_of(command: &Command) -> String {
    facts::FilePath::from(command.get_program()).file_name().into()
}

/// The engine could not make a directory inside a read-only mount.
#[derive(Debug)]
pub struct NoMountPoint;

impl std::fmt::Display for NoMountPoint {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a mount point cannot be made")
    }
}

impl std::error::Error for NoMountPoint {}

pub(super) fn refusal(name: &str, process: &Process) -> anyhow::Error {
    let said = complaint(&process.output.join("\n"));
    let has = |words| said.to_lowercase().contains(words);
    match &process.ending {
        Ending::CutOff => anyhow!("it was interrupted"),
        Ending::Hung { seconds, .. } => {
            anyhow!(
                "{name} did not answer within {seconds} s. Its engine may be stuck, so restart that"
            )
        }
        _ if has("permission denied") && has("docker") && has("connect") => anyhow!(
            "your account may not use Docker's socket. Run the doctor as root, with: sudo \"$(command \
             -v rocdxg-doctor)\", followed by the same words"
        ),
        _ if has("cannot connect to the docker") || has("failed to connect to the docker") => {
            anyhow!(
                "Docker's engine is not running. Start Docker Desktop, or run: sudo systemctl start docker"
            )
        }
        // A long line has lost its end, which says why.
        _ if has("read-only file system") || has("during container init") => {
            anyhow::Error::new(NoMountPoint).context(said)
        }
        _ if said.is_empty() => anyhow!("{name} {}", process.fate()),
        _ => anyhow!("{name} said: {said}"),
    }
}

/// What a client printed when it failed, without its warnings and its pointer to the help.
pub fn complaint(output: &str) -> String {
    let matters = |line: &&str| !line.contains("--help'") && !line.to_lowercase().contains("warn");
    let lines = output.lines().map(str::trim).filter(|line| !line.is_empty()).filter(matters);
    Vec::from_iter(lines).join(" ").trim_end_matches('.').into()
}
