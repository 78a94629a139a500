//! A systemd service: its process if we can read one, and otherwise what systemd would start.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::{Uid, User};
use rocdxg_doctor_checks::facts::{DOCTOR_AS_ROOT, Fact, Fallback, Hidden, Program, Source};
use rocdxg_doctor_checks::text::shell::quote;

use super::seen::{Seen, assignments};
use super::{Description, NextStart, Subject, exec_start};
use crate::launch::{Launch, caller};
use crate::process::{self, Reading, Snapshot, Start, is_a_shell};
use crate::systemd::{Manager, Service};
use crate::{activity, origin};

struct Unit {
    service: Service,
    /// Its program, where `--app` names that.
    app: Option<PathBuf>,
    seen: Seen,
}

pub fn find(name: &str) -> Result<Box<dyn Subject>> {
    ensure!(is_valid(name), "--unit {name}: that is not the name of a service, such as ollama");
    let full = with_suffix(name);
    let missing =
        || anyhow!("there is no such service, either as a system service or as a user service");
    let unit = service(&full).and_then(|service| as_it_is(service.ok_or_else(missing)?, None));
    unit.map_err(|error| with_advice(error, &full)).with_context(|| format!("--unit {name}"))
}

fn with_suffix(name: &str) -> String {
    format!("{}.service", name.trim_end_matches(".service"))
}

/// The real name of the service that `name` is, or is an alias of. It need not exist any more.
pub fn full_name(name: &str) -> String {
    let full = with_suffix(name);
    let found = is_valid(name).then(|| service(&full).ok()?).flatten();
    found.map_or(full, |service| service.name)
}

fn is_valid(name: &str) -> bool {
    !name.starts_with('-')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.@\\".contains(c))
}

/// Ollama's service, if there is one and it runs `app`.
pub fn of_ollama(app: &Path) -> Result<Option<Box<dyn Subject>>> {
    const NAME: &str = "ollama.service";
    let runs_it = |service: &Service| {
        let program = service.command().first();
        program
            .is_none_or(|program| Path::new(program).canonicalize().ok() == app.canonicalize().ok())
    };
    let unit = service(NAME).and_then(|service| {
        service.filter(runs_it).map(|service| as_it_is(service, Some(app))).transpose()
    });
    unit.map_err(|error| with_advice(error, NAME)).context(NAME)
}

/// The system's, or else the user's own. Under sudo, that is whoever ran it.
fn service(name: &str) -> Result<Option<Service>> {
    let user = caller::user().or_else(|| User::from_uid(Uid::current()).ok()?);
    let managers =
        [Manager::SYSTEM].into_iter().chain(user.map(|user| Manager { user: Some(user) }));
    managers.map(|manager| Service::find(name, &manager)).find_map(Result::transpose).transpose()
}

fn with_advice(error: anyhow::Error, name: &str) -> anyhow::Error {
    match error.to_string().ends_with("permission denied") {
        true => {
            anyhow!("{error}. Run: {DOCTOR_AS_ROOT} run --unit {}", quote(name))
        }
        false => error,
    }
}

/// Whether the process is what `service` starts, or was started by that.
pub fn starts(service: &Service, snapshot: &Snapshot) -> bool {
    let shell = Launch { folder: snapshot.start.launch.folder.clone(), ..snapshot.launch() };
    let words =
        service.command().iter().filter_map(|word| shell.find(word.as_ref())?.canonicalize().ok());
    // In `env A=1 app`, the program is a later word.
    let is_env = service.command().first().is_some_and(|first| first.ends_with("/env"));
    words.take(if is_env { 2 } else { 1 }).any(|started| {
        snapshot.start.lineage().iter().any(|start| {
            let script =
                start.script.as_ref().and_then(|script| script.as_path().canonicalize().ok());
            start.file == started || script.as_ref() == Some(&started)
        })
    })
}

fn as_it_is(service: Service, app: Option<&Path>) -> Result<Box<dyn Subject>> {
    let pids = service.pids();
    let read = pids.iter().filter_map(|pid| match process::read(*pid) {
        Reading::Read(snapshot) => Some((*pid, snapshot)),
        _ => None,
    });
    let best = read.min_by_key(|(_, snapshot)| {
        (Reverse(snapshot.use_of_the_gpu()), is_a_shell(&snapshot.start.executable))
    });
    if let Some((pid, snapshot)) = best {
        return Ok(of_process(service, pid, &snapshot, app));
    }
    let mut seen = as_it_would_start(&service, pids.first().copied(), app)?;
    seen.program.execution = service.latest_start();
    Ok(Box::new(Unit { service, app: app.map(Path::to_owned), seen }))
}

pub fn of_process(
    service: Service,
    pid: u32,
    snapshot: &Snapshot,
    app: Option<&Path>,
) -> Box<dyn Subject> {
    let mut seen = Seen::of(snapshot, Source::Unit(service.describe(Some(pid), None)));
    seen.program.hidden = (!process::can_read_memory(pid)).then_some(Hidden::LaterVariables);
    if snapshot.is_worth_sampling() {
        let others = service.pids().into_iter().filter(|other| *other != pid);
        seen.program.activity = activity::of_running([pid].into_iter().chain(others).collect());
    }
    seen.program.execution = service.latest_start();
    add_the_script_that_made_way(&service, &mut seen);
    add_the_service(&service, &mut seen);
    Box::new(Unit { service, app: app.map(Path::to_owned), seen })
}

/// `hidden` is its process, if it has one that we may not read.
fn as_it_would_start(service: &Service, hidden: Option<u32>, app: Option<&Path>) -> Result<Seen> {
    let (mut launch, read_from_files) = service.launch()?;
    let started = exec_start::follow(service.command(), app, &mut launch)?;
    let source = Source::Unit(service.describe(hidden, read_from_files));
    let mut program = Program {
        script: started.script,
        assignments: started.assignments,
        readers: started.readers,
        ..Program::new(source, started.executable)
    };
    if hidden.is_some() {
        let reason = "only root can read its process";
        (program.libraries, program.device) = (Fact::unknown(reason), Fact::unknown(reason));
        program.hidden = Some(Hidden::Process);
    }
    let mut seen = Seen::unread(program, launch);
    add_the_service(service, &mut seen);
    Ok(seen)
}

/// A launcher that ends in `exec` has left no process to read.
fn add_the_script_that_made_way(service: &Service, seen: &mut Seen) {
    let (Some(start), Some((script, shell))) =
        (seen.start.clone(), exec_start::launcher(service.command(), &seen.launch))
    else {
        return;
    };
    let lineage = start.lineage();
    let is_there = lineage.iter().any(|start| start.script.as_ref() == Some(&script));
    let Some(Ok((launch, _))) = (!is_there).then(|| service.launch()) else { return };
    let (words, file) =
        (service.command().iter().map(Into::into).collect(), shell.as_path().into());
    let first =
        Start { executable: shell, file, words, script: Some(script), launch, parent: None };
    let lineage = [vec![&first], lineage].concat();
    // Without a line, the difference may only be that the unit has changed since.
    let mut found = assignments(&lineage, &seen.launch);
    found.retain(|assignment| {
        assignment.line.is_some() && seen.program.assignment(&assignment.variable).is_none()
    });
    seen.program.assignments.extend(found);
    seen.program.readers = origin::readers_in(&lineage, &seen.launch);
}

/// What the program's own script sets outranks the unit.
fn add_the_service(service: &Service, seen: &mut Seen) {
    let mut assignments = service.assignments(&seen.launch);
    assignments.retain(|assignment| seen.program.assignment(&assignment.variable).is_none());
    seen.program.assignments.extend(assignments);
    seen.confine_like(service);
}

impl Unit {
    fn next_start(&self, repairs: Option<&NextStart>) -> Result<Seen> {
        let found = self.service.again().and_then(|service| {
            let mut next = as_it_would_start(&service, None, self.app.as_deref())?;
            self.seen.carry_over_to(&mut next, repairs);
            // This is about the start that follows the reload which `fix` asks for.
            if let Source::Unit(unit) = &mut next.program.source {
                unit.read_from_files.take_if(|why| *why == Fallback::NotReloaded);
            }
            Ok(next)
        });
        found.with_context(|| format!("cannot check {}", self.service.name))
    }
}

impl Subject for Unit {
    fn describe(&self) -> Description {
        self.seen.describe()
    }

    fn again(&self, next: &NextStart) -> Result<Description> {
        Ok(self.next_start(Some(next))?.describe())
    }

    fn own_launch(&self) -> Option<Result<Launch>> {
        Some(self.next_start(None).map(|next| next.launch))
    }

    fn starts_from_a_shell(&self) -> bool {
        false
    }
}
