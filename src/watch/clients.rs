//! Programs that have their work done by a process which is not theirs, and so is not watched.

use std::sync::Arc;

use rocdxg_doctor_checks::facts::FilePath;

use crate::process::Start;

const ENGINES: [&str; 6] =
    ["docker", "docker-compose", "podman", "podman-compose", "nerdctl", "kubectl"];
const ENGINE_VERBS: &[&str] = &["run", "exec", "start", "restart", "up", "apply"];
/// Each with the words that start work, or with none if it always does.
const OTHERS: [(&str, &[&str]); 9] = [
    ("systemctl", &["start", "restart"]),
    ("service", &["start", "restart"]),
    ("systemd-run", &[]),
    ("ollama", &["run"]),
    ("ssh", &[]),
    ("sbatch", &[]),
    ("srun", &[]),
    ("tmux", &["new", "new-session", "new-window", "send", "send-keys"]),
    ("screen", &[]),
];

pub struct Client {
    start: Arc<Start>,
    pub runs_containers: bool,
}

impl Client {
    pub fn of(start: &Arc<Start>) -> Option<Self> {
        let name = start.name();
        let runs_containers = ENGINES.contains(&name);
        let others = || OTHERS.iter().find(|(known, _)| *known == name).map(|(_, verbs)| *verbs);
        let verbs = runs_containers.then_some(ENGINE_VERBS).or_else(others)?;
        let starts_work = verbs.is_empty()
            || verbs.iter().any(|verb| start.words.iter().any(|word| word == verb));
        starts_work.then(|| Self { start: start.clone(), runs_containers })
    }

    pub fn was_started_by(&self, program: &Start) -> bool {
        self.start.lineage().into_iter().any(|start| std::ptr::eq(start, program))
    }

    pub fn file(&self) -> FilePath {
        self.start.script.as_ref().unwrap_or(&self.start.executable).clone()
    }
}
