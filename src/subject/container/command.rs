//! A `docker run`, `podman run` or `compose up`, which the doctor runs once.

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stderr};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::containers::{run_line, service_line, service_variables};
use rocdxg_doctor_checks::facts::{
    ComposeService, End, EngineClient, Execution, Instance, RunLine, Version, Word,
};
use serde_json::Value;

use super::describe::FoundContainer;
use super::{Containers, record_of};
use crate::container::compose::Up;
use crate::container::{Engine, Record, end_of};
use crate::files;
use crate::probes::processes;
use crate::subject::{Description, Named};
use crate::watch::untraced;

/// How long a container that was left running is given to start its program, or to fail.
const TIME_TO_SETTLE: Duration = Duration::from_secs(2);
const FIRST_COMPOSE_WITH_JSON: Version = Version::new([2]);

fn plain_words(command: &[OsString]) -> Option<Vec<Word>> {
    command.iter().map(|word| word.to_str().map(Word::plain)).collect()
}

/// `None` for any other command, which is then watched as a program.
pub fn run(command: &[OsString], deadline: Option<Duration>) -> Result<Option<Containers>> {
    let Some(words) = plain_words(command) else { return Ok(None) };
    let (line, up) = (run_line(&words), Up::of_words(&words));
    let client = line.as_ref().map(|(line, _)| &line.client).or(up.as_ref().map(|up| &up.client));
    let Some(client) = client.filter(|_| processes::first_stuck().is_none()) else {
        return Ok(None);
    };
    let after_sudo = usize::from(client.with_sudo);
    let engine = connect(client, &words[after_sudo])?;
    let command = Vec::from_iter(words[after_sudo..].iter().map(Word::whole));
    match (line, up) {
        (Some((line, at)), _) => {
            run_one(engine, line, (command, at - after_sudo), deadline).map(Some)
        }
        (_, Some(up)) => run_project(engine, up, command, deadline),
        _ => Ok(None),
    }
}

fn connect(client: &EngineClient, program: &Word) -> Result<Engine> {
    ensure!(
        !client.with_sudo || nix::unistd::geteuid().is_root(),
        "the doctor must ask the same engine as your command, and never raises its own privileges. \
         Put sudo before the doctor, and leave it out of the command. Start the line with: sudo \
         \"$(command -v rocdxg-doctor)\""
    );
    // The client may be off the PATH.
    let file = Some(PathBuf::from(&program.text))
        .filter(|path| path.ends_with(client.engine.program()) && program.text.contains('/'));
    Engine::connect(client.clone(), file)
}

fn start(words: &[String], deadline: Option<Duration>) -> Result<(Execution, bool)> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    untraced::run(command, deadline)
}

/// `at` is where the flags start among `words`.
fn run_one(
    engine: Engine,
    mut typed: RunLine,
    (mut words, at): (Vec<String>, usize),
    deadline: Option<Duration>,
) -> Result<Containers> {
    typed.client = engine.client.clone();
    // The client makes this file itself, and refuses one that exists.
    let own_file = tempfile::NamedTempFile::with_prefix("rocdxg-doctor-")?.into_temp_path();
    std::fs::remove_file(&own_file)?;
    let id_file = typed.value_of("cidfile").map_or(own_file.to_path_buf(), PathBuf::from);
    words.splice(
        at..at,
        (!typed.has("cidfile")).then(|| format!("--cidfile={}", own_file.display())),
    );
    let (run, was_terminated) = start(&words, deadline)?;

    let id = Some(files::text_or_empty(id_file).trim().to_owned()).filter(|id| !id.is_empty());
    let record = id.as_ref().map(|id| Record::find(&engine, id)).transpose()?.flatten();
    let mut found = match record
        .map(|record| settled(&engine, record, Instant::now()))
        .transpose()?
        .flatten()
    {
        Some(record) => FoundContainer::of_record(&engine, record)?.after(&run),
        // Podman removes that file with the container.
        None => without_a_record(&engine, &typed, run, id.is_some() || engine.is_podman())?,
    };
    found.typed = Some(typed);
    let each = vec![Description { was_terminated, ..found.describe(&engine)? }];
    Ok(Containers { engine, up: None, each })
}

fn without_a_record(
    engine: &Engine,
    line: &RunLine,
    run: Execution,
    may_have_run: bool,
) -> Result<FoundContainer> {
    let was_refused =
        !may_have_run || run.output.iter().any(|line| line.contains("Error response from daemon"));
    let end = match run.end.clone() {
        End::Exited(status) if status == 125 || was_refused && status > 0 => End::NotStarted,
        End::Exited(status) => end_of(status),
        end => end,
    };
    let is_unseen = line.is_detached() && !end.is_a_failure();
    // An earlier start may have left one of that name, which is then in the way.
    let earlier = line.value_of("name").map(|name| Record::find(engine, &name));
    Ok(FoundContainer {
        execution: Some(Execution { end_of_command: end.clone(), end, ..run })
            .filter(|_| !is_unseen),
        instance: earlier.transpose()?.flatten().map(|record| record.instance()),
        gaps: Vec::from_iter(
            is_unseen.then(|| "it ended at once, and --rm removed it with its log".into()),
        ),
        ..FoundContainer::of_line(engine, line.clone())?
    })
}

/// The record once the container has ended, or has had time to start its program. `None` if it has
/// removed itself.
fn settled(engine: &Engine, mut record: Record, since: Instant) -> Result<Option<Record>> {
    while record.instance().is_running && since.elapsed() < TIME_TO_SETTLE {
        std::thread::sleep(TIME_TO_SETTLE / 10);
        let Some(now) = Record::find(engine, record.id())? else { return Ok(None) };
        record = now;
    }
    let Instance { is_running, removes_itself, .. } = record.instance();
    Ok(Some(record).filter(|_| is_running || !removes_itself))
}

fn run_project(
    engine: Engine,
    up: Up,
    words: Vec<String>,
    deadline: Option<Duration>,
) -> Result<Option<Containers>> {
    let version = up.version(&engine)?;
    if version < Some(FIRST_COMPOSE_WITH_JSON) {
        return Ok(None);
    }
    let config = up.config(&engine)?;
    let names = gpu_services(&config)?;
    if stderr().is_terminal()
        && !words.iter().any(|word| ["-d", "--detach", "--wait"].contains(&&**word))
    {
        let _ = writeln!(
            stderr(),
            "If it keeps running, press Ctrl-C once it has tried to use the GPU."
        );
    }
    let before = SystemTime::now();
    let (run, was_terminated) = start(&words, deadline)?;
    let (since, mut each) = (Instant::now(), Vec::new());
    for name in names {
        let record = up.container_of(&engine, &name)?.map(|record| settled(&engine, record, since));
        // Where Compose could not make a new one, the old one's options are not those in the files.
        let is_old = |record: &Record| run.end.is_a_failure() && !record.is_as_recent_as(before);
        let found = match record.transpose()?.flatten().filter(|record| !is_old(record)) {
            Some(record) => FoundContainer::of_record(&engine, record)?,
            None => of_config(&engine, &config, &name)?,
        };
        let compose = Some(ComposeService { name, version, command: words.clone() });
        each.push(Description {
            was_terminated,
            ..FoundContainer { compose, ..found.after(&run) }.describe(&engine)?
        });
    }
    Ok(Some(Containers { engine, up: Some(up), each }))
}

fn line_of(config: &Value, name: &str) -> RunLine {
    let service = &config["services"][name];
    let built = format!("{}-{name}", config["name"].as_str().unwrap_or_default());
    let volume = |name: &str| Some(config["volumes"][name]["name"].as_str()?.into());
    service_line(service, service["image"].as_str().unwrap_or(&built), volume)
}

fn of_config(engine: &Engine, config: &Value, name: &str) -> Result<FoundContainer> {
    let line = RunLine { client: engine.client.clone(), ..line_of(config, name) };
    Ok(FoundContainer {
        variables: Some(service_variables(&config["services"][name])),
        ..FoundContainer::of_line(engine, line)?
    })
}

/// Those whose settings show that they are meant to use a GPU, or else the only one.
fn gpu_services(config: &Value) -> Result<Vec<String>> {
    let all = Vec::from_iter(
        config["services"].as_object().into_iter().flat_map(|services| services.keys().cloned()),
    );
    let for_a_gpu =
        Vec::from_iter(all.iter().filter(|name| line_of(config, name).is_for_a_gpu()).cloned());
    match (&all[..], for_a_gpu.is_empty()) {
        (_, false) => Ok(for_a_gpu),
        ([_], _) => Ok(all),
        ([], _) => bail!("that command starts no service. It may need a --profile"),
        _ => bail!(
            "none of its services ({}) asks for a GPU. Start them yourself, and give the name of the \
             container that should use the GPU to --container",
            all.join(", ")
        ),
    }
}

/// The services `names` as the next `up` would make them. Nothing is started.
pub fn services(engine: &Engine, up: &Up, names: &[ComposeService]) -> Result<Vec<Description>> {
    let config = up.config(engine)?;
    let describe = |service: &ComposeService| {
        FoundContainer {
            compose: Some(service.clone()),
            ..of_config(engine, &config, &service.name)?
        }
        .describe(engine)
    };
    names.iter().map(describe).collect()
}

/// The first file of the Compose project that is named, if one is. Nothing is started.
pub fn compose_file(named: &Named) -> Result<Option<PathBuf>> {
    let up = match &named.container {
        Some(name) => {
            record_of(name).map(|(engine, record)| Up::of_labels(&record, &engine.client))?
        }
        None => plain_words(&named.command).and_then(|words| Up::of_words(&words)),
    };
    Ok(up.and_then(|up| up.files_in_use().into_iter().next()))
}
