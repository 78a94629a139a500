//! Sampling the threads of one process.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use rocdxg_doctor_checks::facts::{
    FilePath, NoStacks, PythonLine, SampledThread, ThreadPlace, ThreadState,
};

use super::pause::Tracer;
use super::python::Python;
use super::stack::{Stack, Stacks};
use super::tally::Tally;
use crate::proc::{self, Thread};

pub struct Process {
    pid: u32,
    /// A process that becomes another program has new memory.
    executable: Option<PathBuf>,
    readers: Option<io::Result<(Stacks, Python)>>,
    tallies: BTreeMap<u32, Tally>,
    pub no_stacks: Option<NoStacks>,
}

impl Process {
    pub fn of(pid: u32) -> Self {
        Self { pid, executable: None, readers: None, tallies: BTreeMap::new(), no_stacks: None }
    }

    pub fn threads(&self) -> impl Iterator<Item = SampledThread> {
        self.tallies.values().map(|own| own.thread.clone())
    }

    pub fn mapped_files(&self) -> impl Iterator<Item = FilePath> {
        self.readers.iter().flatten().flat_map(|(stacks, _)| stacks.modules.files())
    }

    /// It has ended, or is no longer part of the program.
    pub fn end(&mut self) {
        self.readers = None;
        self.tallies.values_mut().for_each(|own| own.thread.wait = None);
    }

    /// Without `tracer`, only what /proc says of each thread is taken.
    pub fn sample(&mut self, tracer: Option<&Tracer>) {
        let (pid, threads) = (self.pid, proc::threads(self.pid));
        let gone =
            self.tallies.iter_mut().filter(|(id, _)| threads.iter().all(|own| own.id != **id));
        gone.for_each(|(_, tally)| tally.thread.wait = None);
        let executable = std::fs::read_link(format!("/proc/{pid}/exe")).ok();
        self.readers.take_if(|_| executable != self.executable);
        self.executable = executable;
        if tracer.is_some() {
            let readers =
                self.readers.get_or_insert_with(|| Ok((Stacks::of(pid)?, Python::of(pid))));
            match readers {
                Ok((stacks, _)) => stacks.begin_a_round(),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.no_stacks = Some(NoStacks::NeedsRoot)
                }
                Err(_) => {}
            }
        }

        let mut samples = Vec::new();
        for thread in &threads {
            let Some(state) = state_of(thread) else { continue };
            let stack = match tracer.map(|tracer| self.stack_of(thread, state, tracer)) {
                Some(Ok(None)) => continue,
                Some(Ok(stack)) => stack,
                _ => None,
            };
            samples.push((thread, state, stack));
        }
        let pointers =
            samples.iter().filter_map(|(thread, _, stack)| Some((thread.id, stack.as_ref()?.sp)));
        let mut lines = self.python_lines(&pointers.collect());
        for (thread, state, stack) in samples {
            let place = ThreadPlace {
                samples: 1,
                state,
                wchan: thread.wchan.clone().filter(|_| state != ThreadState::Running),
                calls: stack.as_ref().map_or(Vec::new(), Stack::calls),
                python: lines.remove(&thread.id).unwrap_or_default(),
            };
            self.tallies
                .entry(thread.id)
                .or_insert_with(|| Tally::of(pid, thread))
                .add(thread, place, stack);
        }
    }

    fn python_lines(&mut self, pointers: &HashMap<u32, u64>) -> HashMap<u32, Vec<PythonLine>> {
        let is_python = |file: FilePath| {
            file.file_name().starts_with("python") || file.file_name().starts_with("libpython")
        };
        let has_python = self.mapped_files().any(is_python);
        let readers = self.readers.iter_mut().flatten().find(|_| has_python);
        readers.map(|(_, python)| python.lines(pointers)).unwrap_or_default()
    }

    /// `None` for a sample that was missed, and an error for a stack that may not be read.
    fn stack_of(
        &mut self,
        thread: &Thread,
        state: ThreadState,
        tracer: &Tracer,
    ) -> Result<Option<Stack>, ()> {
        let (stacks, _) = self.readers.iter_mut().flatten().next().ok_or(())?;
        let last = self.tallies.get(&thread.id).and_then(|own| own.stack.as_ref());
        // The list of threads is a moment old by now.
        let now = proc::stat(format!("{}/task/{}", self.pid, thread.id)).map(|own| own.state);
        let stack = match state {
            _ if now != Some(thread.stat.state) => return Ok(None),
            ThreadState::Running => stacks.of_running(thread.id, tracer),
            ThreadState::Sleeping => stacks.of_sleeping(thread.id, last, Some(tracer)),
            ThreadState::Blocked | ThreadState::Suspended => {
                stacks.of_sleeping(thread.id, last, None)
            }
        };
        match stack {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let tracer = proc::status(format!("{}/task/{}", self.pid, thread.id))
                    .map_or(0, |own| own.tracerpid as u32);
                self.no_stacks = Some(match tracer {
                    0 if proc::stat(thread.id).is_none_or(|own| "ZX".contains(own.state)) => {
                        return Ok(None);
                    }
                    0 => NoStacks::NeedsRoot,
                    // The tracer of the last pause has yet to end.
                    id if proc::process_of(id).is_none_or(|own| own == std::process::id()) => {
                        return Ok(None);
                    }
                    _ => NoStacks::AlreadyTraced,
                });
                Err(())
            }
            stack => Ok(stack.ok().flatten()),
        }
    }
}

fn state_of(thread: &Thread) -> Option<ThreadState> {
    match thread.stat.state {
        'R' => Some(ThreadState::Running),
        'S' => Some(ThreadState::Sleeping),
        'D' => Some(ThreadState::Blocked),
        'T' => Some(ThreadState::Suspended),
        // It has ended, or is with its tracer for a moment.
        _ => None,
    }
}
