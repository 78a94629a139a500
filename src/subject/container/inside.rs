//! Finding a container's program, from inside a test container. That shares the process numbers of
//! the user's, if it is running, and so can read its processes without root on this machine.

use std::cmp::Reverse;
use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::containers::Variables;
use rocdxg_doctor_checks::facts::{
    Assignment, ConsumerKind, FilePath, Flag, Install, Program, PythonStartup, Setter, Source,
};
use serde::{Deserialize, Serialize};

use super::entrypoint::{self, Followed};
use crate::container::{OWN_FILE, Throwaway};
use crate::launch::Launch;
use crate::probes::install::{self, Programs};
use crate::process::{self, Reading, Snapshot, is_a_shell};
use crate::subject::Description;
use crate::subject::seen::Seen;
use crate::{activity, files, origin, proc};

pub const ARGUMENT: &str = "__read-container";
const QUESTION: &str = "ROCDXG_DOCTOR_QUESTION";
const MOST_PROCESSES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Question {
    /// What the user's container has beside the variables of this one.
    pub variables: Variables,
    pub command: Vec<String>,
    pub first_pid: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub program: Program,
    pub programs: Programs,
    pub python_startup: Option<PythonStartup>,
    pub install: Install,
    /// The user, group and other groups of its process, unless that is root's.
    pub account: Option<(u32, u32, Vec<u32>)>,
    pub has_read_a_process: bool,
    pub start_script: Option<FilePath>,
    pub has_unknown_program: bool,
    pub cannot_run_tests: Option<String>,
}

pub fn ask(throwaway: &mut Throwaway, flags: &[Flag], question: &Question) -> Result<Answer> {
    let answer = throwaway.read(flags, ARGUMENT, (QUESTION, &serde_json::to_string(question)?));
    let answer = answer.context("cannot read the image's files in a test container")?;
    serde_json::from_slice(&answer).context("the test container's answer is not as expected")
}

pub fn main() -> Result<()> {
    let question =
        std::env::var(QUESTION).context("this can be started only by the doctor itself")?;
    let Question { variables, command, first_pid } = serde_json::from_str(&question)?;
    let mut launch = Launch { folder: std::env::current_dir().ok(), ..Launch::of_the_doctor() };
    launch.unset(QUESTION);
    for (name, value) in variables {
        match value {
            Some(value) => launch.set(&name, value),
            None => launch.unset(&name),
        }
    }
    let answer = describe(&command, launch, first_pid);
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&answer)?)?)
}

fn describe(command: &[String], given: Launch, first_pid: Option<u32>) -> Answer {
    let followed = entrypoint::follow(command, given.clone());
    let (pids, snapshot) = first_pid.and_then(main_process).unzip();
    let has_rocm = snapshot.as_ref().is_some_and(Snapshot::has_rocm);
    let (mut seen, is_idle, start_script) = match &snapshot {
        Some(snapshot) => {
            // Until its script has started the program, the process shows only part of what that does.
            let script =
                followed.start_script.clone().filter(|_| is_a_shell(&snapshot.start.executable));
            (as_it_runs(snapshot, &followed, &given), is_idle(snapshot), script)
        }
        None => (
            Seen::unread(followed.program, followed.launch),
            followed.is_idle,
            followed.start_script,
        ),
    };
    let root = first_pid.map_or(String::new(), |pid| format!("/proc/{pid}/root"));
    let start_script =
        start_script.or_else(|| entrypoint::startup_file(&root, &seen.launch).filter(|_| is_idle));
    let account = seen
        .launch
        .account
        .clone()
        .map(|account| (account.user, account.group, account.other_groups));
    let Description { mut programs, python_startup, .. } = seen.describe();
    let mut install = install::probe(&programs);
    let named = install.consumers.iter().find(|consumer| consumer.named);
    let is_known = has_rocm
        || programs.python.is_some()
        || seen.program.executable.is_ollama()
        || named.is_some_and(|consumer| consumer.links_rocm);
    if !is_known {
        (programs, install) = the_images_own(programs.launch);
    }
    let cannot_run_tests = why_we_cannot_run();
    // Last, since the GPUs are read from outside as soon as this answer is there.
    let pids = pids.filter(|_| snapshot.as_ref().is_some_and(Snapshot::is_worth_sampling));
    seen.program.activity =
        pids.and_then(|pids| activity::without_the_gpus(activity::with_descendants(pids)));
    Answer {
        program: seen.program,
        programs,
        python_startup,
        install,
        account,
        has_read_a_process: snapshot.is_some(),
        start_script,
        has_unknown_program: !is_known && !is_idle,
        cannot_run_tests,
    }
}

fn is_idle(process: &Snapshot) -> bool {
    entrypoint::is_idle(&Vec::from_iter(
        process.start.words.iter().map(|word| word.display().to_string()),
    ))
}

/// The processes that share the files of `first`, led by the one that comes nearest to using the
/// GPU, and what that one is like.
fn main_process(first: u32) -> Option<(Vec<u32>, Snapshot)> {
    let files_of = |pid: u32| std::fs::read_link(format!("/proc/{pid}/ns/mnt")).ok();
    let files = files_of(first)?;
    let pids = proc::pids().into_iter().filter(|pid| files_of(*pid).as_ref() == Some(&files));
    let mut pids = Vec::from_iter(pids.take(MOST_PROCESSES));
    let read = pids.iter().filter_map(|&pid| match process::read(pid) {
        Reading::Read(snapshot) => Some((pid, *snapshot)),
        _ => None,
    });
    let best = read.min_by_key(|(pid, snapshot)| {
        let only_starts = is_a_shell(&snapshot.start.executable)
            || entrypoint::is_a_wrapper(snapshot.start.name());
        (Reverse(snapshot.use_of_the_gpu()), is_idle(snapshot), only_starts, *pid)
    });
    let (best, snapshot) = best?;
    pids.sort_by_key(|pid| *pid != best);
    Some((pids, snapshot))
}

/// A script that ends in `exec` has left no process, and may still overrule the container's options.
fn as_it_runs(snapshot: &Snapshot, followed: &Followed, given: &Launch) -> Seen {
    let mut seen = Seen::of(snapshot, Source::Command);
    // The engine sets this one. Where `su -` or the like has dropped it, no other would arrive.
    let is_cleared = given.get("HOSTNAME").is_some() && seen.launch.get("HOSTNAME").is_none();
    let (place, setter) = match &followed.start_script {
        Some(script) => (script, Setter::File),
        None => (&followed.program.executable, Setter::Program),
    };
    for name in origin::variables() {
        let by_value = (is_cleared || seen.launch.get(name) != given.get(name))
            .then(|| Assignment { setter, ..origin::assignment(name, place, None, None) });
        let found = followed.program.assignment(name).cloned().or(by_value);
        let is_new = seen.program.assignment(name).is_none();
        seen.program.assignments.extend(found.filter(|_| is_new));
    }
    seen
}

/// What a user would run in the image: its PyTorch or its system's ROCm, or else an app's own.
fn the_images_own(launch: Launch) -> (Programs, Install) {
    let mut programs = Programs { launch, ..Programs::default() };
    let install = install::probe(&programs);
    let has_one = install.consumers.iter().any(|consumer| consumer.runtime.known().is_some());
    let found = install
        .discovered
        .iter()
        .map(|found| &found.consumer)
        .find(|consumer| consumer.runtime.known().is_some());
    if let Some(consumer) = found.filter(|_| !has_one) {
        let place = if consumer.kind == ConsumerKind::Python {
            &mut programs.python
        } else {
            &mut programs.app
        };
        *place = consumer.program.as_ref().map(|program| program.as_path().into());
    }
    (programs, install)
}

/// This process runs on WSL's C library. The tests must run on the image's, as its ROCm does.
fn why_we_cannot_run() -> Option<String> {
    match Command::new(OWN_FILE).arg("--version").output() {
        Ok(output) if output.status.success() => None,
        Ok(output) if output.stderr.windows(6).any(|bytes| bytes == b"GLIBC_") => {
            Some("its C library is too old".into())
        }
        Ok(_) => Some("it lacks a library that they need".into()),
        Err(error) => Some(format!("it has no glibc for x86-64: {}", files::reason(&error))),
    }
}
