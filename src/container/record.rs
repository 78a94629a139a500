//! What `inspect` says of a container and of an image. Podman answers in Docker's form.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use chrono::DateTime;
use rocdxg_doctor_checks::containers::{Variables, listed_variables};
use rocdxg_doctor_checks::facts::{Instance, RunLine, Word};
use rocdxg_doctor_checks::faults;
use serde_json::Value;

use super::Engine;

const ID_DIGITS: usize = 12;
/// Longer than a server takes to load a model, and to fail at that.
const LATELY: Duration = Duration::from_secs(600);

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Of a list, or of a single value.
pub(super) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(all) => all.iter().flat_map(texts).collect(),
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    }
}

pub struct Image(pub(super) Value);

impl Image {
    /// `None` if it is not on this machine.
    pub fn find(engine: &Engine, name: &str) -> Result<Option<Self>> {
        Ok(engine.inspect("image", name)?.map(Self))
    }

    pub fn id(&self) -> &str {
        text(&self.0["Id"])
    }

    /// The recorded variables that it sets.
    pub fn variables(&self) -> BTreeSet<String> {
        let all = listed_variables(texts(&self.0["Config"]["Env"]));
        let names = all.into_iter().filter_map(|(name, value)| value.and(Some(name)));
        names.filter(|name| faults::recorded().has_variable(name)).collect()
    }

    /// What a container of it would run. An entrypoint of the user's also drops the image's command.
    pub fn command(&self, line: &RunLine) -> Vec<String> {
        let (config, own) =
            (&self.0["Config"], Vec::from_iter(line.command.iter().map(Word::whole)));
        match line.value_of("entrypoint") {
            Some(entrypoint) => [texts(&entrypoint.into()), own].concat(),
            None if own.is_empty() => {
                [texts(&config["Entrypoint"]), texts(&config["Cmd"])].concat()
            }
            None => [texts(&config["Entrypoint"]), own].concat(),
        }
    }
}

/// A container.
pub struct Record(pub(super) Value);

impl Record {
    pub fn find(engine: &Engine, name: &str) -> Result<Option<Self>> {
        Ok(engine.inspect("container", name)?.map(Self))
    }

    pub fn id(&self) -> &str {
        text(&self.0["Id"])
    }

    pub fn image_id(&self) -> &str {
        text(&self.0["Image"])
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.0["Config"]["Labels"][name].as_str()
    }

    pub fn instance(&self) -> Instance {
        let state = &self.0["State"];
        Instance {
            name: text(&self.0["Name"]).trim_start_matches('/').into(),
            id: self.id().chars().take(ID_DIGITS).collect(),
            is_running: state["Running"] == true,
            has_run: !text(&state["StartedAt"]).starts_with("0001"),
            removes_itself: self.0["HostConfig"]["AutoRemove"] == true,
        }
    }

    /// Whether it is running, or has been made or started since `time`.
    pub fn is_as_recent_as(&self, time: SystemTime) -> bool {
        let is_later = |value| {
            DateTime::parse_from_rfc3339(text(value)).is_ok_and(|at| SystemTime::from(at) >= time)
        };
        self.instance().is_running
            || [&self.0["Created"], &self.0["State"]["StartedAt"]].into_iter().any(is_later)
    }

    /// From when to read its log, if its engine has lately started it again because it had ended.
    pub(super) fn start_of_a_restart_loop(&self) -> Option<String> {
        let state = &self.0["State"];
        let started = DateTime::parse_from_rfc3339(text(&state["StartedAt"])).ok()?;
        let is_recent = SystemTime::from(started + LATELY) > SystemTime::now();
        let runs_again = self.0["RestartCount"].as_u64() > Some(0) && self.first_pid().is_some();
        (runs_again && is_recent).then(|| (started - LATELY).to_rfc3339())
    }

    /// Its first process, as numbered in its own namespace, if it has processes now.
    pub fn first_pid(&self) -> Option<u32> {
        let (state, mode) = (&self.0["State"], text(&self.0["HostConfig"]["PidMode"]));
        let pid = state["Pid"].as_u64().filter(|pid| *pid > 0 && state["Restarting"] != true)?;
        match mode {
            "host" => pid.try_into().ok(),
            "" | "private" => Some(1),
            _ => None,
        }
    }

    pub fn command(&self) -> Vec<String> {
        let mut words = [texts(&self.0["Path"]), texts(&self.0["Args"])].concat();
        // Podman repeats a command that has no arguments.
        words.dedup();
        words
    }

    pub fn variables(&self) -> Variables {
        listed_variables(texts(&self.0["Config"]["Env"]))
    }
}
