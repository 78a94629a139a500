//! The processes that a command has started, and which of them is the program.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;

use rocdxg_doctor_checks::facts::{End, FilePath};

use super::clients::Client;
use super::ptrace::Event;
use crate::proc;
use crate::process::{Snapshot, Start, is_a_shell, is_python, is_setuid};
use crate::supervise::signal_name;

/// How likely a process is to be the one that the user means, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Shell,
    Other,
    /// A tool of ROCm's or a line of Python, with which a launcher asks about the GPU.
    Probe,
    /// It loaded a framework, or failed where it might have gone on to.
    Near,
    LoadedRocm,
}

#[derive(Clone)]
pub struct Candidate {
    pub snapshot: Snapshot,
    pub end: End,
    /// Whether it is a copy that its program made of itself.
    is_a_fork: bool,
    /// How many programs the command had started, up to this one.
    turn: usize,
}

impl Candidate {
    /// Whether it is something of the user's, and no ordinary tool that a script calls.
    fn is_an_app(&self) -> bool {
        let start = &self.snapshot.start;
        let is_a_tool =
            ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].contains(&&*start.executable.parent().0);
        !is_a_shell(&start.executable) && (start.script.is_some() || !is_a_tool)
    }

    /// Whether it was only there to start `other`, as uv is in `uv run rocminfo`.
    fn wraps(&self, other: &Self) -> bool {
        let name = |word: &OsString| Path::new(word).file_name().map(ToOwned::to_owned);
        let mut arguments = self.snapshot.start.words.iter().skip(1).map(name);
        other
            .snapshot
            .start
            .words
            .first()
            .is_some_and(|first| arguments.any(|argument| argument == name(first)))
    }

    /// Whether its failure stands although `later` ended after it. Neither a restart nor the end of
    /// a worker makes up for a crash, and a server that fails after one is not the cause.
    fn outlasts(&self, later: &Self) -> bool {
        let (own, other) = (&self.snapshot.start, &later.snapshot.start);
        let is_the_same_program =
            (&own.executable, &own.script) == (&other.executable, &other.script);
        let was_put_right = later.end == End::Exited(0) && !later.is_a_fork;
        match self.end {
            End::Exited(1..) => {
                is_the_same_program
                    && !self.is_a_fork
                    && !was_put_right
                    && !later.end.is_a_failure()
            }
            _ => self.end.is_a_crash() && (is_the_same_program || later.end.is_a_failure()),
        }
    }

    fn rank(&self) -> Rank {
        // That is the loader's status for a library that it cannot find.
        let has_no_library = self.end == End::Exited(127);
        let (snapshot, executable) = (&self.snapshot, &self.snapshot.start.executable);
        let is_a_python_probe = is_python(executable)
            && snapshot.start.words.get(1).is_some_and(|word| word == "-c")
            && self.end == End::Exited(0);
        match () {
            () if snapshot.is_a_rocm_tool() || is_a_python_probe => Rank::Probe,
            () if snapshot.has_rocm() => Rank::LoadedRocm,
            () if is_a_shell(executable) => Rank::Shell,
            () if !snapshot.libraries.is_empty() || has_no_library => Rank::Near,
            () if is_python(executable) && self.end != End::Exited(0) => Rank::Near,
            () => Rank::Other,
        }
    }
}

#[derive(Default)]
struct Member {
    /// `None` while it is still the doctor's own code.
    start: Option<Arc<Start>>,
    last: Option<Snapshot>,
    is_a_fork: bool,
    turn: usize,
}

#[derive(Default)]
pub struct Family {
    pub root: u32,
    members: HashMap<u32, Member>,
    /// The best of each rank is the last to end: launchers probe first, and run the program last.
    best: Option<Candidate>,
    /// The last app to end that had nothing of ROCm's.
    app: Option<Candidate>,
    /// The last client that was started, and its turn.
    client: Option<(Client, usize)>,
    turns: usize,
    pub end_of_root: Option<End>,
    pub is_stopping: bool,
    pub unprivileged: Option<FilePath>,
}

impl Family {
    pub fn new(root: u32) -> Self {
        Self { root, members: [(root, Member::default())].into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn alive(&self) -> Vec<u32> {
        let mut pids = Vec::from_iter(self.members.keys().copied());
        pids.sort_unstable();
        pids
    }

    /// The thread is waiting, unless it has ended, so what /proc says of it holds still.
    pub fn note(&mut self, thread: u32, event: Event) {
        match event {
            // Either of these may come first.
            Event::Created(new) => self.adopt(new),
            Event::Paused => self.adopt(thread),
            Event::Executed => {
                let Some(member) = self.members.get_mut(&thread) else { return };
                let Ok(start) = Start::read(thread, member.start.clone()) else { return };
                self.unprivileged = is_setuid(&start.file)
                    .then(|| start.executable.clone())
                    .or(self.unprivileged.take());
                let start = Arc::new(start);
                self.turns += 1;
                if let Some(new) = Client::of(&start)
                    && self
                        .client
                        .as_ref()
                        .is_none_or(|(old, _)| new.runs_containers || !old.runs_containers)
                {
                    self.client = Some((new, self.turns));
                }
                *member = Member { start: Some(start), turn: self.turns, ..Member::default() };
            }
            Event::Exiting => {
                if let Some(Member { start: Some(start), last, .. }) = self.members.get_mut(&thread)
                {
                    *last = Some(Snapshot::take(thread, start.clone()));
                }
            }
            Event::Ended(status) => self.bury(thread, ExitStatus::from_raw(status)),
            Event::Signalled(_) | Event::Suspended => {}
        }
    }

    fn adopt(&mut self, id: u32) {
        if self.members.contains_key(&id) {
            return;
        }
        // A child can have ended, and been reported, before we hear from its parent that it exists.
        if let Some(parent) = proc::parent_if_a_traced_process(id) {
            let parent = self.members.get(&parent);
            let (start, turn) =
                parent.map_or((None, 0), |member| (member.start.clone(), member.turn));
            self.members.insert(id, Member { start, last: None, is_a_fork: true, turn });
        }
    }

    fn bury(&mut self, pid: u32, status: ExitStatus) {
        let end = match status.signal() {
            _ if self.is_stopping => End::Stopped,
            Some(signal) => End::Killed(signal_name(signal)),
            None => End::Exited(status.code().unwrap_or_default()),
        };
        if pid == self.root {
            self.end_of_root = Some(end.clone());
        }
        let Some(Member { start: Some(start), last, is_a_fork, turn }) = self.members.remove(&pid)
        else {
            return;
        };
        let candidate =
            Candidate { snapshot: last.unwrap_or(Snapshot::of_start(start)), end, is_a_fork, turn };
        // Scripts use the status of ordinary commands, such as grep's, to choose their way.
        let is_a_mere_test = candidate.rank() <= Rank::Other && pid != self.root;
        let may_be_best =
            !(is_a_mere_test && candidate.end.is_a_failure() && !candidate.end.is_a_crash());
        self.consider(candidate, may_be_best);
    }

    fn consider(&mut self, candidate: Candidate, may_be_best: bool) {
        if candidate.rank() == Rank::Other && candidate.is_an_app() {
            self.app = Some(candidate.clone());
        }
        let gives_way = |best: &Candidate| match best.rank().cmp(&candidate.rank()) {
            Ordering::Equal => !best.outlasts(&candidate),
            order => order.is_lt(),
        };
        if may_be_best && self.best.as_ref().is_none_or(gives_way) {
            self.best = Some(candidate);
        }
    }

    /// The program, and the client that may have had the real work done. `None` if no program was
    /// ever started. Of those that are alive, any that is not `left_running` could not be ended.
    pub fn into_program(mut self, left_running: &[u32]) -> Option<(Candidate, Option<FilePath>)> {
        for pid in self.alive() {
            let Some(Member { start: Some(start), last, is_a_fork, turn }) =
                self.members.remove(&pid)
            else {
                continue;
            };
            // Reading the memory of a process that is stuck can get stuck too.
            let snapshot = last.unwrap_or_else(|| match proc::has_a_blocked_thread(pid) {
                true => Snapshot::of_start(start),
                false => Snapshot::take(pid, start),
            });
            let end = if left_running.contains(&pid) { End::LeftRunning } else { End::Stopped };
            self.consider(Candidate { snapshot, end, is_a_fork, turn }, true);
        }
        // That a launcher's rocminfo found the GPU says nothing of the app that it went on to start.
        let best = self.best?;
        let app = self.app.filter(|app| best.rank() == Rank::Probe && !app.wraps(&best));
        let program = app.unwrap_or(best);
        let takes_over = |(client, turn): &(Client, usize)| {
            let is_its_helper = client.was_started_by(&program.snapshot.start);
            program.rank() < Rank::LoadedRocm
                || client.runs_containers && *turn > program.turn && !is_its_helper
        };
        let client = self.client.filter(takes_over).map(|(client, _)| client.file());
        Some((program, client))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_whose_end_was_reported_before_its_birth_is_not_waited_for() {
        let mut child = std::process::Command::new("true").spawn().unwrap();
        let mut family = Family::new(std::process::id());
        family.note(child.id(), Event::Ended(0));
        family.note(family.root, Event::Created(child.id()));
        assert_eq!(family.alive(), [family.root]);
        child.wait().unwrap();
    }
}
