//! Sampling the threads of one process.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use rocdxg_doctor_checks::facts::{
    FilePath, NoStacks, PythonLine, SampledThread, ThreadPlace, ThreadState,
};

use super::pause::Tracer;
use super::python::Python;
use super::stack::{CallStack, Stacks};
use super::tally::Tally;
use crate::proc::{self, Thread};
use crate::process::is_a_gpu_library;

/// What came of looking at a thread's stack.
enum Look {
    Seen(CallStack),
    /// The thread changed under our eyes, so there is no sample.
    Missed,
    Unseen,
}

pub struct Process {
    pid: u32,
    /// A process that becomes another program has new memory.
    executable: Option<PathBuf>,
    readers: Option<io::Result<(Stacks, Python)>>,
    /// Known only once its maps have been read.
    lacks_gpu_libraries: bool,
    threads: Vec<Thread>,
    tallies: BTreeMap<u32, Tally>,
    pub no_stacks: Option<NoStacks>,
}

impl Process {
    pub fn of(pid: u32) -> Self {
        Self {
            pid,
            executable: None,
            readers: None,
            lacks_gpu_libraries: false,
            threads: Vec::new(),
            tallies: BTreeMap::new(),
            no_stacks: None,
        }
    }

    pub fn sampled_threads(&self) -> impl Iterator<Item = SampledThread> {
        self.tallies.values().map(|tally| tally.thread.clone())
    }

    pub fn mapped_files(&self) -> impl Iterator<Item = FilePath> {
        self.readers.iter().flatten().flat_map(|(stacks, _)| stacks.modules.files())
    }

    /// ROCm starts threads, and a shell or another tool has only one.
    pub fn may_use_rocm(&self) -> bool {
        self.threads.len() > 1
            || self.threads.iter().any(|thread| thread.stat.comm.starts_with("python"))
    }

    pub fn is_running(&self) -> bool {
        self.threads.iter().any(|thread| thread.stat.state == 'R')
    }

    /// It has ended, or is no longer part of the program.
    pub fn end(&mut self) {
        self.readers = None;
        self.tallies.values_mut().for_each(|tally| tally.thread.wait = None);
    }

    /// The first half of a round. The second then knows which threads have stayed awake meanwhile.
    pub fn list_the_threads(&mut self) {
        self.threads = proc::threads(self.pid);
        for (id, tally) in &mut self.tallies {
            if self
                .threads
                .binary_search_by_key(&(*id != self.pid, *id), |thread| {
                    (thread.id != self.pid, thread.id)
                })
                .is_err()
            {
                tally.thread.wait = None;
            }
        }
        for thread in &self.threads {
            self.tallies
                .entry(thread.id)
                .or_insert_with(|| Tally::of(self.pid, thread))
                .note(thread);
        }
    }

    /// Without `tracer`, only what /proc says of each thread is taken.
    pub fn sample(&mut self, tracer: Option<&Tracer>) {
        if tracer.is_some() {
            self.prepare_to_read();
        }
        let mut samples = Vec::new();
        for listed in std::mem::take(&mut self.threads) {
            let tally = self.tallies.get_mut(&listed.id);
            let has_slept_through = listed.stat.state == 'S'
                && tally.as_ref().is_some_and(|tally| tally.has_not_woken(&listed));
            let Some(thread) =
                (if has_slept_through { Some(listed) } else { proc::thread(self.pid, listed.id) })
            else {
                continue;
            };
            let Some((state, tally)) = state_of(&thread).zip(tally) else { continue };
            tally.note(&thread);
            let look = match (tally.stack.clone().filter(|_| has_slept_through), tracer) {
                (Some(stack), _) => Look::Seen(stack),
                (_, Some(tracer)) => self.look_at(thread.id, state, tracer),
                _ => Look::Unseen,
            };
            match look {
                Look::Seen(stack) => samples.push((thread, state, Some(stack))),
                Look::Unseen => samples.push((thread, state, None)),
                Look::Missed => {}
            }
        }
        let pointers =
            samples.iter().filter_map(|(thread, _, stack)| Some((thread.id, stack.as_ref()?.sp)));
        let mut lines = self.python_lines(&pointers.collect());
        for (thread, state, stack) in samples {
            let place = ThreadPlace {
                samples: 1,
                state,
                wchan: thread.wchan.clone().filter(|_| state != ThreadState::Running),
                calls: stack.as_ref().map_or(Vec::new(), CallStack::calls),
                python: lines.remove(&thread.id).unwrap_or_default(),
                lacks_gpu_libraries: self.lacks_gpu_libraries,
            };
            self.tallies.entry(thread.id).and_modify(|tally| tally.add(&thread, place, stack));
        }
    }

    fn prepare_to_read(&mut self) {
        let pid = self.pid;
        let executable = std::fs::read_link(format!("/proc/{pid}/exe")).ok();
        self.readers.take_if(|_| executable != self.executable);
        self.executable = executable;
        match self.readers.get_or_insert_with(|| Ok((Stacks::of(pid)?, Python::of(pid)))) {
            Ok((stacks, _)) => {
                // With no stacks to lead there, a library that it has just loaded would go unnoticed.
                stacks.begin_a_round(self.lacks_gpu_libraries);
                self.lacks_gpu_libraries =
                    !stacks.modules.files().any(|file| is_a_gpu_library(&file));
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.no_stacks = Some(NoStacks::NeedsRoot)
            }
            Err(_) => {}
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

    fn look_at(&mut self, thread: u32, state: ThreadState, tracer: &Tracer) -> Look {
        let stacks = self.readers.iter_mut().flatten().next().filter(|_| !self.lacks_gpu_libraries);
        let Some(((stacks, _), tally)) = stacks.zip(self.tallies.get_mut(&thread)) else {
            return Look::Unseen;
        };
        let stack = match state {
            ThreadState::Running if tally.caution.allows_a_pause() => {
                tally.caution.note_a_pause();
                stacks.of_running(thread, tracer)
            }
            ThreadState::Running if tally.may_miss_a_sample() => return Look::Missed,
            ThreadState::Running => return Look::Unseen,
            _ => {
                let may_pause = state == ThreadState::Sleeping && !tally.caution.is_writing();
                stacks.of_sleeping(thread, tally.stack.as_ref(), may_pause.then_some(tracer))
            }
        };
        match stack {
            // It could be any thread, in any call.
            Ok(Some(stack)) if state == ThreadState::Running && stack.ends_in_the_runtime() => {
                Look::Unseen
            }
            Ok(Some(stack)) => Look::Seen(stack),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                match why_refused(thread) {
                    Some(reason) => {
                        self.no_stacks = Some(reason);
                        Look::Unseen
                    }
                    None => Look::Missed,
                }
            }
            _ => Look::Missed,
        }
    }
}

/// `None` if the thread is ending, or the tracer of the last pause has yet to.
fn why_refused(thread: u32) -> Option<NoStacks> {
    let status = proc::status(thread).filter(|status| !status.state.starts_with(['Z', 'X']))?;
    match status.tracerpid {
        0 => Some(NoStacks::NeedsRoot),
        tracer => (proc::process_of(tracer as u32)? != std::process::id())
            .then_some(NoStacks::AlreadyTraced),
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
