//! A systemd service: its process if we can read one, and otherwise what its files would start.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{Uid, User};
use rocdxg_doctor_checks::facts::{Assignment, Fact, FilePath, Hidden, Program, Source, Unit};
use rocdxg_doctor_checks::shell::quote;

use super::launcher;
use super::process::{self, Reading};
use super::snapshot::Snapshot;
use super::start::is_a_shell;
use super::statement::{Value, in_shell};
use super::unit_file::{Settings, UnitFile};
use super::{Subject, is_python};
use crate::launch::{Account, Launch};
use crate::{files, procfs};

const SYSTEM_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
const USER_FOLDERS: [&str; 3] =
    ["/etc/systemd/user", "/usr/local/lib/systemd/user", "/usr/lib/systemd/user"];
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin";

struct Service {
    unit: Unit,
    file: UnitFile,
}

fn find(name: &str) -> Result<Option<Service>> {
    let system =
        (None, SYSTEM_FOLDERS.map(PathBuf::from).into(), "/etc/systemd/system.conf".into());
    let user = User::from_uid(Uid::current()).ok().flatten().map(|user| {
        let own =
            [".config/systemd/user", ".local/share/systemd/user"].map(|own| user.dir.join(own));
        let folders = Vec::from_iter(own.into_iter().chain(USER_FOLDERS.map(PathBuf::from)));
        let settings = user.dir.join(".config/systemd/user.conf");
        (Some(user), folders, settings)
    });
    for (manager, folders, settings) in [system].into_iter().chain(user) {
        let (is_of_user, drop_in_folder) =
            (manager.is_some(), folders[0].join(format!("{name}.d")).into());
        if let Some(file) = UnitFile::read(name, &folders, manager, &settings)? {
            let unit = Unit { name: name.into(), is_of_user, drop_in_folder, pid: None };
            return Ok(Some(Service { unit, file }));
        }
    }
    Ok(None)
}

pub fn of_unit(name: &str) -> Result<Subject> {
    let is_valid = name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.@\\".contains(c));
    ensure!(
        is_valid && !name.starts_with('-'),
        "--unit {name}: that is not the name of a service, such as ollama"
    );
    let full = format!("{}.service", name.trim_end_matches(".service"));
    let subject = find(&full).and_then(|service| {
        service
            .ok_or(anyhow!(
                "there is no such service, either as a system service or as a user service"
            ))?
            .subject(None)
    });
    subject.map_err(|error| with_advice(error, &full)).with_context(|| format!("--unit {name}"))
}

/// A service as it will next start, whether or not it is running. `name` is a whole one.
pub fn of_unit_files(name: &str, app: Option<&Path>) -> Result<Subject> {
    let service = find(name).and_then(|own| own.context("there is no such service"));
    service.and_then(|own| own.of_files(app)).with_context(|| format!("cannot check {name}"))
}

fn with_advice(error: anyhow::Error, name: &str) -> anyhow::Error {
    match error.to_string().ends_with("permission denied") {
        true => {
            anyhow!("{error}. Run: sudo \"$(command -v rocdxg-doctor)\" run --unit {}", quote(name))
        }
        false => error,
    }
}

/// Ollama's service, if there is one and it runs `app`.
pub fn of_ollama(app: &Path) -> Result<Option<Subject>> {
    const NAME: &str = "ollama.service";
    let runs_it = |service: &Service| {
        let command = service.file.command();
        command
            .first()
            .is_none_or(|own| Path::new(own).canonicalize().ok() == app.canonicalize().ok())
    };
    let subject = find(NAME)
        .and_then(|service| service.filter(runs_it).map(|own| own.subject(Some(app))).transpose());
    subject.map_err(|error| with_advice(error, NAME)).context(NAME)
}

/// The service that a process belongs to, so that a fix goes into its unit.
pub fn of_its_process(pid: u32, snapshot: &Snapshot) -> Option<Subject> {
    let service = find(&procfs::service_of(pid)?).ok()??;
    // A terminal or an SSH server is a service too, and its unit is no place for the fix.
    let started =
        service.file.command().first().and_then(|own| Path::new(own).canonicalize().ok())?;
    let is_its_own = snapshot.start.lineage().iter().any(|start| {
        start.file == started || start.script.as_ref().is_some_and(|own| own.as_path() == started)
    });
    is_its_own.then(|| service.of_process(pid, snapshot))
}

impl Service {
    fn subject(mut self, app: Option<&Path>) -> Result<Subject> {
        let pids = files::list("/proc").into_iter().filter_map(|name| name.parse().ok());
        let mut pids: Vec<u32> =
            pids.filter(|pid| procfs::service_of(*pid).as_ref() == Some(&self.unit.name)).collect();
        pids.sort_unstable();
        let read = pids.iter().filter_map(|pid| match process::read(*pid) {
            Reading::Read(snapshot) => Some((*pid, snapshot)),
            _ => None,
        });
        let best = read.min_by_key(|(_, own)| {
            (!own.has_rocm(), own.libraries.is_empty(), is_a_shell(&own.start.executable))
        });
        if let Some((pid, snapshot)) = best {
            return Ok(self.of_process(pid, &snapshot));
        }
        self.unit.pid = pids.first().copied();
        self.of_files(app)
    }

    fn of_process(self, pid: u32, snapshot: &Snapshot) -> Subject {
        let mut subject =
            process::subject(pid, snapshot, Source::Unit(Unit { pid: Some(pid), ..self.unit }));
        for (name, (value, place)) in self.file.settings().unwrap_or_default() {
            let real = subject.launch.get(&name).map(|own| own.to_string_lossy().into_owned());
            if real == value && subject.program.assignment(&name).is_none() && is_recorded(&place) {
                subject.program.assignments.push(place);
            }
        }
        subject
    }

    fn of_files(self, app: Option<&Path>) -> Result<Subject> {
        let (mut settings, mut launch) = (self.file.settings()?, self.base_launch());
        let mut words = self.file.command();
        if words.first().is_some_and(|first| first.ends_with("/env") || first == "env") {
            let count = words.iter().skip(1).take_while(|word| word.contains('=')).count();
            for word in words.drain(..=count) {
                settings.extend(word.split_once('=').and_then(|(name, value)| {
                    Some((name.into(), (Some(value.into()), self.file.in_command(name)?)))
                }));
            }
        }
        apply(&settings, &mut launch);
        let named = app.map(Path::to_owned).or_else(|| launch.find(words.first()?.as_ref()));
        let named = FilePath::from(named.ok_or_else(|| match words.first() {
            Some(program) => anyhow!("its ExecStart= names {program}, which does not exist"),
            None => anyhow!("it has no ExecStart= line; name its program with --app instead"),
        })?);
        let argument = || {
            words
                .iter()
                .skip(1)
                .map(|word| launch.resolve(word))
                .find(|own| own.is_file())
                .map(FilePath::from)
        };
        let (executable, script) = match interpreter_of(&named, &launch) {
            Some(python) if is_python(&python) => (python, Some(named)),
            Some(_) if !named.is_ollama() => (named.clone(), Some(named)),
            None if is_python(&named) => (named, argument()),
            None if is_a_shell(&named) => match argument().filter(|_| !words[1].starts_with('-')) {
                Some(script) => (script.clone(), Some(script)),
                None => bail!(
                    "it uses a shell command, and the doctor cannot tell what that starts without \
                     running it. Start the service and try again, or give the command to \
                     rocdxg-doctor run --"
                ),
            },
            _ => (named, None),
        };
        if script.as_ref() == Some(&executable) {
            settings.extend(settings_of_script(&executable, &launch)?);
            apply(&settings, &mut launch);
        }
        let program = Program {
            libraries: if self.unit.pid.is_some() {
                Fact::unknown("only root can read them")
            } else {
                Fact::Absent
            },
            hidden: self.unit.pid.map(|_| Hidden::Process),
            source: Source::Unit(self.unit),
            executable,
            script,
            assignments: settings
                .into_values()
                .map(|(_, place)| place)
                .filter(is_recorded)
                .collect(),
            execution: None,
            retry: None,
        };
        Ok(Subject { program, launch })
    }

    /// What systemd gives every service. Workers that stay in our account keep its home for caches.
    fn base_launch(&self) -> Launch {
        let by_name = |name: String| {
            User::from_name(&name)
                .ok()?
                .or_else(|| User::from_uid(name.parse::<u32>().ok()?.into()).ok()?)
        };
        let user = self.file.value("User").and_then(by_name);
        let account = user.as_ref().and_then(Account::of);
        let mut launch = Launch { account, ..Launch::default() };
        launch.set("PATH", DEFAULT_PATH);
        match user.filter(|_| account.is_some()) {
            Some(user) => launch.set("HOME", user.dir),
            None => launch.variables.extend(
                std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"),
            ),
        }
        let folder = self
            .file
            .value("WorkingDirectory")
            .map(|own| PathBuf::from(own.trim_start_matches('-')));
        launch.folder = folder.filter(|own| own.is_absolute() && own.join(".").is_dir());
        launch
    }
}

fn is_recorded(place: &Assignment) -> bool {
    launcher::variables().any(|name| name == place.variable)
}

fn apply(settings: &Settings, launch: &mut Launch) {
    for (name, (value, _)) in settings {
        match value {
            Some(value) => launch.set(name, value),
            None => launch.unset(name),
        }
    }
}

/// What the first line of a script names.
fn interpreter_of(file: &FilePath, launch: &Launch) -> Option<FilePath> {
    let first = launcher::read_lines(file).into_iter().next()?.text;
    let mut words = first.strip_prefix("#!")?.split_whitespace();
    let program = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    Some(launch.find(program.as_ref()).unwrap_or(program.into()).into())
}

/// The variables that a script is sure to set. If it may set another, only running it would tell.
fn settings_of_script(script: &FilePath, launch: &Launch) -> Result<Settings> {
    let mut settings = Settings::new();
    let mut has_branched = false;
    for line in launcher::shell_lines(script, launch) {
        let first = line.text.split_whitespace().next().unwrap_or_default();
        has_branched |=
            ["if", "case", "while", "for", "function"].contains(&first) || first.ends_with("()");
        for name in launcher::variables().filter(|name| line.text.contains(name)) {
            let Some(setting) = in_shell(&line.text, name) else { continue };
            let is_sure = line.text.starts_with(name)
                || ["export ", "unset ", "exec "].iter().any(|own| line.text.starts_with(own));
            let value = match setting.value {
                Value::Literal(value) if is_sure && !has_branched => Some(value),
                Value::Removed if is_sure && !has_branched => None,
                _ => bail!(
                    "the doctor cannot tell what line {} of {} does to {name} without running that \
                     script. Run: rocdxg-doctor run -- {}",
                    line.number,
                    line.file,
                    script.quoted()
                ),
            };
            settings.insert(
                name.into(),
                (value, launcher::assignment(name, &line.file, Some(line.number), setting.text)),
            );
        }
    }
    Ok(settings)
}
