//! Asking the system's systemd, or a user's, through its own clients.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use nix::unistd::{User, geteuid};
use rocdxg_doctor_checks::facts::Process;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::launch::{Account, Launch};
use crate::supervise::Supervisor;

const TIME_TO_ANSWER: Duration = Duration::from_secs(10);
const BUS_NAME: &str = "org.freedesktop.systemd1";
const BUS_PATH: &str = "/org/freedesktop/systemd1";

#[derive(Clone)]
pub struct Manager {
    /// `None` for the system's.
    pub user: Option<User>,
}

/// What `systemctl show` printed. A list may have a line for each entry.
pub struct Properties(pub Vec<(String, String)>);

impl Properties {
    /// Empty if this release of systemd does not have it.
    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }
}

impl Manager {
    pub const SYSTEM: Self = Self { user: None };

    pub fn runtime_folder(&self) -> PathBuf {
        self.user.as_ref().map_or("/run".into(), |user| format!("/run/user/{}", user.uid).into())
    }

    pub fn is_running(&self) -> bool {
        self.runtime_folder().join("systemd/private").exists()
    }

    /// Whether it lets us start a unit, without asking anybody.
    pub fn obeys_us(&self) -> bool {
        geteuid().is_root() || self.user.as_ref().is_some_and(|user| user.uid == geteuid())
    }

    /// One of systemd's clients, set up to talk to it.
    pub fn client(&self, program: &str) -> Command {
        let account = self.user.as_ref().and_then(Account::of);
        let mut launch = Launch { account, folder: Some("/".into()), ..Launch::default() };
        launch.set("PATH", "/usr/bin:/bin:/run/current-system/sw/bin");
        launch.set("XDG_RUNTIME_DIR", self.runtime_folder());
        let mut command = Command::new(program);
        launch.configure(&mut command);
        command.args(self.user.as_ref().map(|_| "--user"));
        command
    }

    pub fn show(&self, unit: &str) -> Result<Properties> {
        let mut command = self.client("systemctl");
        command.args(["show", "--", unit]);
        let text = String::from_utf8_lossy(&answer(command)?).into_owned();
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        Ok(Properties(pairs.map(|(name, value)| (name.into(), value.into())).collect()))
    }

    /// A tuple of properties of a service, or of the manager itself. These come over D-Bus with
    /// their types, because `systemctl show` runs the words of a list together.
    pub fn typed<T: DeserializeOwned>(&self, service: Option<&str>, names: &[&str]) -> Result<T> {
        #[derive(Deserialize)]
        struct Property {
            data: Value,
        }
        let (path, interface) = match service {
            Some(name) => (format!("{BUS_PATH}/unit/{}", bus_label(name)), "Service"),
            None => (BUS_PATH.into(), "Manager"),
        };
        let mut command = self.client("busctl");
        command.args(["--json=short", "get-property", BUS_NAME, &path]);
        command.arg(format!("{BUS_NAME}.{interface}")).args(names);
        let lines = answer(command)?;
        let properties = serde_json::Deserializer::from_slice(&lines).into_iter::<Property>();
        let values = properties.map(|property| property.map(|property| property.data));
        Ok(serde_json::from_value(Value::Array(values.collect::<Result<_, _>>()?))?)
    }

    /// Where it looks for units, in order of precedence, as systemd.unit(5) lists them.
    pub fn folders(&self) -> Vec<PathBuf> {
        let of_runtime = |name| self.runtime_folder().join("systemd").join(name);
        let (kind, own) = match &self.user {
            Some(user) => ("user", user.dir.join(".config/systemd")),
            None => ("system", "/etc/systemd".into()),
        };
        let shared = |root| Path::new(root).join("systemd").join(kind);
        [own.join(format!("{kind}.control")), of_runtime("transient"), own.join(kind)]
            .into_iter()
            .chain(self.user.as_ref().map(|_| shared("/etc")))
            .chain([of_runtime(kind), of_runtime("generator")])
            .chain(self.user.as_ref().map(|user| user.dir.join(".local/share/systemd/user")))
            .chain(["/usr/local/lib", "/usr/lib", "/lib"].map(shared))
            .collect()
    }

    /// Where the administrator's or the user's own units and drop-ins go.
    pub fn own_folder(&self) -> PathBuf {
        let of_user = |user: &User| user.dir.join(".config/systemd/user");
        self.user.as_ref().map_or("/etc/systemd/system".into(), of_user)
    }
}

/// Runs a client for a short time, and returns its standard output and its fate.
pub(super) fn run(command: Command) -> Result<(Vec<u8>, Process)> {
    let supervisor = Supervisor::new(TIME_TO_ANSWER)?.within(Instant::now(), TIME_TO_ANSWER * 2);
    Ok(supervisor.run(command, TIME_TO_ANSWER))
}

pub(super) fn answer(command: Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    match run(command)? {
        (output, process) if process.succeeded() => Ok(output),
        (_, process) => bail!("{name} {}: {}", process.fate(), process.output.join(" ")),
    }
}

/// A unit's name as part of an object's path.
fn bus_label(name: &str) -> String {
    let escape = |(at, byte): (usize, u8)| match byte.is_ascii_alphabetic()
        || at > 0 && byte.is_ascii_digit()
    {
        true => char::from(byte).to_string(),
        false => format!("_{byte:02x}"),
    };
    name.bytes().enumerate().map(escape).collect()
}
