//! What has become of the user's container since it was made. Nothing here changes it.

use std::time::Duration;

use anyhow::Result;
use rocdxg_doctor_checks::facts::{End, Execution, Fact, FilePath, RunLine};

use super::engine::supervisor;
use super::record::text;
use super::{Engine, Record};
use crate::input;
use crate::supervise::{MOST_REPLY_BYTES, Tail, signal_name};

const TIME_TO_READ: Duration = Duration::from_secs(5);
const KILLED: i32 = 137;
const MOST_FILES: usize = 8;
/// The starts of the names of the files that decide which ROCm a program gets.
const OF_ROCM: [&str; 7] = [
    "libhsa-runtime64",
    "librocdxg",
    "libdxcore",
    "libamdhip64",
    "libtorch_hip",
    "libggml-hip",
    "dids.conf",
];

/// How its latest start went. `None` if nobody has tried to start it.
pub fn execution(engine: &Engine, record: &Record) -> Result<Option<Execution>> {
    let state = &record.0["State"];
    let error = state["Error"].as_str().filter(|error| !error.is_empty());
    let (started, has_run) = (text(&state["StartedAt"]), record.instance().has_run);
    let latest = || logs(engine, record, &["--since", started]);
    let (end, text) = match (state["ExitCode"].as_i64().unwrap_or_default() as i32, error) {
        _ if let Some(since) = record.start_of_a_restart_loop() => {
            (End::Restarted, logs(engine, record, &["--since", &since, "--until", started])?)
        }
        _ if state["Running"] == true && state["Restarting"] != true => (End::Running, latest()?),
        (_, Some(error)) => (End::NotStarted, error.into()),
        _ if !has_run => return Ok(None),
        // That is also how the engine stops a program that ignores SIGTERM.
        (KILLED, _) if state["OOMKilled"] != true => (End::Stopped, latest()?),
        (status, _) => (end_of(status), latest()?),
    };
    let mut tail = Tail::default();
    // A server may log what its users ask of it, which has no place in a report that needs none of it.
    tail.push(if end.is_a_failure() { &text } else { &[] });
    Ok(Some(Execution {
        ran_out_of_memory: Fact::Known(state["OOMKilled"] == true),
        ..Execution::unwatched(end, tail.lines(), input::messages_in(&text[..])?)
    }))
}

/// An engine gives a signal as its number plus 128.
pub fn end_of(status: i32) -> End {
    let killed = End::Killed(signal_name(status - 128));
    match status {
        // Ctrl-C and SIGTERM, with which it is asked to stop.
        130 | 143 => End::Exited(0),
        _ if status == KILLED || killed.is_a_crash() => killed,
        _ => End::Exited(status),
    }
}

/// Of a long log, the start has the search for a GPU and the end has the failure.
fn logs(engine: &Engine, record: &Record, period: &[&str]) -> Result<Vec<u8>> {
    let read = |tail: &[&str]| {
        let words = [&["logs"], period, tail, &[record.id()]].concat();
        anyhow::Ok(supervisor(TIME_TO_READ)?.run_for_all_output(engine.with(words), TIME_TO_READ))
    };
    let (mut text, process) = read(&[])?;
    if text.len() >= MOST_REPLY_BYTES || process.hung() {
        text.push(b'\n');
        text.extend(read(&["--tail", "2000"])?.0);
    }
    Ok(text)
}

/// ROCm's files among those that it has added to its image, or changed. Mounts show there too.
pub fn own_files(engine: &Engine, record: &Record, line: &RunLine) -> Result<Vec<FilePath>> {
    let changes = engine.ask(["diff", record.id()])?;
    anyhow::ensure!(changes.len() + 1 < MOST_REPLY_BYTES, "there are too many");
    let paths =
        changes.lines().filter_map(|change| Some(FilePath::from(change.split_once(' ')?.1)));
    let mounted = Vec::from_iter(line.mounts().map(|mount| mount.target));
    // A mount's target may have led through a link.
    let is_mounted =
        |path: &FilePath| mounted.iter().any(|listed| listed.file_name() == path.file_name());
    let is_rocms =
        |path: &FilePath| OF_ROCM.iter().any(|start| path.file_name().starts_with(start));
    Ok(paths.filter(|path| is_rocms(path) && !is_mounted(path)).take(MOST_FILES).collect())
}

/// Whether the container has a directory at `path`, by the first header of the engine's archive of it.
pub fn is_a_directory_in(engine: &Engine, record: &Record, path: &FilePath) -> bool {
    const TYPE_FLAG: usize = 156;
    let copy = engine.with(["cp", &format!("{}:{path}", record.id()), "-"]);
    supervisor(TIME_TO_READ)
        .is_ok_and(|supervisor| supervisor.run(copy, TIME_TO_READ).0.get(TYPE_FLAG) == Some(&b'5'))
}
