//! A command, which the doctor starts and watches.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::{EnvChange, Gap, Retry, Source};

use super::seen::Seen;
use super::{Description, NextStart, Subject, shell};
use crate::launch::Launch;
use crate::probes::processes;
use crate::proc;
use crate::process::Start;
use crate::watch::{Input, Invocation, WatchedCommand, watch};

struct Command {
    invocation: Invocation,
    input: Input,
    deadline: Option<Duration>,
    /// How the process that is the program was started.
    start: Arc<Start>,
    seen: Seen,
    was_terminated: bool,
}

/// `words` has at least the command's name.
pub fn find(
    words: &[OsString],
    deadline: Option<Duration>,
    launch: Launch,
) -> Result<Box<dyn Subject>> {
    if let Some(stuck) = processes::first_stuck() {
        let who = stuck.label();
        let note = format!("The command was not started, since it would get stuck behind {who}.");
        return Ok(shell::find(launch, Some(note)));
    }
    let invocation = Invocation { file: words[0].clone(), words: words.into(), launch };
    let input = Input::of(words);
    let WatchedCommand { snapshot, execution, activity, peak_memory, was_terminated } =
        watch(&invocation, deadline)?;
    let mut seen = Seen::of(&snapshot, Source::Command);
    seen.program.execution = Some(execution);
    (seen.program.activity, seen.program.peak_memory) = (activity, Some(peak_memory));
    match &snapshot.surroundings {
        // systemd has forgotten the scope by now, and its rules with it.
        Some(surroundings) if surroundings.cgroup != proc::cgroup("self") => {
            let reason = "it moved to a control group that may have rules on devices";
            seen.program.untested.push(Gap::Other(reason.into()));
        }
        Some(_) => {}
        None => seen.launch.account = invocation.launch.account.clone(),
    }
    Ok(Box::new(Command {
        invocation,
        input,
        deadline,
        start: snapshot.start,
        seen,
        was_terminated,
    }))
}

impl Subject for Command {
    fn describe(&self) -> Description {
        Description { was_terminated: self.was_terminated, ..self.seen.describe() }
    }

    fn start(&self) -> Option<&Start> {
        Some(&self.start)
    }

    fn again(&self, next: &NextStart) -> Result<Description> {
        Ok(self.seen.at_next_start(&self.invocation.launch, &(next.shell)()?, next).describe())
    }

    fn prepare_to_restart(&self) -> Result<()> {
        self.input.rewind()
    }

    fn restart(&self, shell: Launch) -> Result<Box<dyn Subject>> {
        find(&self.invocation.words, self.deadline, shell)
    }

    /// A launcher that would undo one of the changes is left out.
    fn retry(&self, changes: BTreeSet<EnvChange>) -> Result<Retry> {
        let Self { start, seen, .. } = self;
        self.input.rewind()?;
        let names = changes.iter().map(EnvChange::variable);
        let decided = Vec::from_iter(names.filter(|name| seen.program.assignment(name).is_some()));
        if let Some(name) =
            decided.iter().find(|name| start.launch.get(name) != seen.launch.get(name))
        {
            bail!("the program sets {name} itself, so only editing the program can change it");
        }
        let mut again = match decided.is_empty() {
            true => self.invocation.clone(),
            false => Invocation {
                file: start.executable.0.clone().into(),
                words: start.words.clone(),
                launch: Launch { account: seen.launch.account.clone(), ..start.launch.clone() },
            },
        };
        changes.iter().for_each(|change| again.launch.apply(change));
        Ok(Retry { changes, execution: watch(&again, self.deadline)?.execution })
    }
}
