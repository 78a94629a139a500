//! What Ctrl-C, the deadline and Ctrl-Z do to a command that is being watched.

use std::collections::HashMap;
use std::io::{self, Write, stderr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::sys::signal::{Signal, kill, raise};
use nix::unistd::Pid;
use procfs::process::Stat;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use signal_hook::flag;

use super::family::Family;
use crate::proc::{self, stat};

/// A sender such as `timeout` signals us and then our whole group. That is one request.
const TIME_FOR_ONE_REQUEST: Duration = Duration::from_millis(100);
/// Between the signals that follow the deadline.
pub(super) const TIME_TO_END: Duration = Duration::from_secs(5);
const TIME_TO_DIE: Duration = Duration::from_secs(2);
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(3);
const TIME_TO_SUSPEND: Duration = Duration::from_millis(100);

/// Who sent the latest signal to the command, or is to.
#[derive(Clone, Copy, PartialEq)]
enum Sender {
    /// It has signalled the whole of our process group.
    Terminal,
    /// It has signalled us, and perhaps the command too.
    Other,
    Doctor,
}

struct Step {
    signal: Signal,
    sender: Sender,
    since: Instant,
    /// When it was last sent, and the processes whose turn had not come then.
    sent: Option<(Instant, Vec<u32>)>,
}

/// Ending the command. The first request is passed on as it came, and the command then has all the
/// time that it needs. Only a further request, or the deadline, leads to SIGTERM and SIGKILL.
#[derive(Default)]
pub struct Stop {
    step: Option<Step>,
    is_on_a_timer: bool,
    has_explained: bool,
    /// When each process last got each signal that asks it to end.
    signalled: HashMap<(u32, i32), Instant>,
    /// The processes of the job when a signal was due. They stay so when their parents die of it.
    of_the_job: Vec<u32>,
}

impl Stop {
    pub fn has_begun(&self) -> bool {
        self.step.is_some()
    }

    /// Whether it has come to SIGTERM or SIGKILL, after a first signal that did not end the command.
    pub fn is_forced(&self) -> bool {
        self.step
            .as_ref()
            .is_some_and(|step| step.sender == Sender::Doctor && step.signal != Signal::SIGINT)
    }

    /// The doctor itself got this signal.
    pub fn request(&mut self, signal: &siginfo_t) {
        // A terminal that hangs up signals only the leader of its session.
        let is_typed = signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP;
        let sender = if is_typed { Sender::Terminal } else { Sender::Other };
        match (&self.step, Signal::try_from(signal.si_signo)) {
            (None, Ok(signal)) => self.take(signal, sender),
            (Some(step), _) if step.since.elapsed() >= TIME_FOR_ONE_REQUEST => self.go_further(),
            _ => {}
        }
    }

    pub fn pass_the_deadline(&mut self) {
        if !std::mem::replace(&mut self.is_on_a_timer, true) && self.step.is_none() {
            self.take(Signal::SIGINT, Sender::Doctor);
        }
    }

    /// A thread of the command is about to get `signal`.
    pub fn note(&mut self, thread: u32, signal: i32) {
        if [SIGINT, SIGTERM, SIGHUP].contains(&signal) {
            let pid = proc::process_of(thread);
            self.signalled.extend(pid.map(|pid| ((pid, signal), Instant::now())));
        }
    }

    fn take(&mut self, signal: Signal, sender: Sender) {
        self.step = Some(Step { signal, sender, since: Instant::now(), sent: None });
    }

    fn go_further(&mut self) {
        match self.step.as_ref().map(|step| step.signal) {
            Some(Signal::SIGKILL) => {}
            Some(Signal::SIGTERM) => self.take(Signal::SIGKILL, Sender::Doctor),
            _ => self.take(Signal::SIGTERM, Sender::Doctor),
        }
    }

    /// Sends what is due. It must be called only when no event is waiting, so that it knows who
    /// has had a signal. Returns whether there is still something to wait for.
    pub fn go_on(&mut self, family: &Family) -> bool {
        let waited = self.step.as_ref().map_or(Duration::ZERO, |step| step.since.elapsed());
        if self.is_on_a_timer && waited >= TIME_TO_END {
            self.go_further();
        }
        let Some(mut step) = self.step.take() else { return true };
        let (attached, waited) = (attached(family, &self.of_the_job), step.since.elapsed());
        let due = match &step.sent {
            None if step.sender == Sender::Other && waited < TIME_FOR_ONE_REQUEST => None,
            None => Some(attached.clone()),
            Some((when, rest)) => (when.elapsed() >= TIME_FOR_ONE_REQUEST).then(|| rest.clone()),
        };
        if let Some(due) = due.filter(|due| !due.is_empty()) {
            step.sent = Some((Instant::now(), self.send(&step, &due, &attached, family.root)));
            self.of_the_job.clone_from(&attached);
        }
        let step = self.step.insert(step);
        let is_gentle = step.signal == Signal::SIGINT && !self.is_on_a_timer;
        if is_gentle
            && waited >= TIME_TO_EXPLAIN
            && !std::mem::replace(&mut self.has_explained, true)
        {
            let advice = "Press Ctrl-C again to send it SIGTERM, and once more for SIGKILL.";
            let _ =
                writeln!(stderr(), "\nrocdxg-doctor is waiting for the command to end.\n{advice}");
        }
        // A script's background jobs ignore Ctrl-C, and outlive it when it runs alone too.
        let may_end =
            |pid: &u32| *pid == family.root || !(is_gentle && proc::ignores_signal(pid, SIGINT));
        attached.iter().any(may_end) && !(step.signal == Signal::SIGKILL && waited >= TIME_TO_DIE)
    }

    /// Signals those of `due` that lack the signal, and returns those that must wait. A launcher such
    /// as uv passes it on, and a second one would cut a save short, so a child waits for its parent.
    fn send(&self, step: &Step, due: &[u32], attached: &[u32], root: u32) -> Vec<u32> {
        let lacks_it = |pid: &u32| {
            let when = self.signalled.get(&(*pid, step.signal as i32));
            let had_it = when.is_some_and(|when| *when + Duration::from_secs(1) > step.since);
            match step.sender {
                Sender::Terminal => leads_a_job_of_its_own(*pid, root),
                _ => !had_it && !proc::has_pending(*pid, step.signal as i32),
            }
        };
        let lacking = Vec::from_iter(due.iter().copied().filter(lacks_it));
        let is_a_child =
            |pid: &u32| proc::parent(*pid).is_some_and(|parent| lacking.contains(&parent));
        // One that has just stopped for us may be about to report this very signal.
        let is_reporting = |pid: &u32| stat(pid).is_some_and(|stat| stat.state == 't');
        let is_at_once = step.sender == Sender::Terminal || step.signal == Signal::SIGKILL;
        let waits = |pid: &u32| !is_at_once && (is_a_child(pid) || is_reporting(pid));
        let is_meant = |pid: &u32| lacking.contains(pid) || !is_at_once && is_a_child(pid);
        let (rest, now): (_, Vec<_>) = attached.iter().copied().filter(is_meant).partition(waits);
        now.into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid as i32), step.signal));
        rest
    }

    /// The processes that are alive because nothing was meant to end them.
    pub fn left_running(&self, family: &Family) -> Vec<u32> {
        let was_killed = self.step.as_ref().is_some_and(|step| step.signal == Signal::SIGKILL);
        let unkillable = if was_killed { attached(family, &self.of_the_job) } else { Vec::new() };
        family.alive().into_iter().filter(|pid| !unkillable.contains(pid)).collect()
    }
}

/// The command's processes, but for those that have detached: into a session of their own as tmux
/// does, under nohup in the background, or as an orphan in a process group of its own.
fn attached(family: &Family, of_the_job: &[u32]) -> Vec<u32> {
    let (alive, leaders) = (family.alive(), [stat("self"), stat(family.root)]);
    let is_deaf = |pid: &dyn std::fmt::Display| {
        [SIGHUP, SIGINT].into_iter().all(|signal| proc::ignores_signal(pid, signal))
    };
    let is_attached = |pid: &u32| {
        let Some(own) = stat(pid) else { return true };
        let shares =
            |id: fn(&Stat) -> i32| leaders.iter().flatten().any(|other| id(other) == id(&own));
        let is_in_the_job = alive.contains(&(own.ppid as u32))
            || of_the_job.contains(pid)
            || shares(|stat| stat.pgrp);
        let is_under_nohup = is_deaf(pid) && !proc::ignores_signal("self", SIGHUP);
        *pid == family.root || shares(|stat| stat.session) && is_in_the_job && !is_under_nohup
    };
    alive.iter().copied().filter(is_attached).collect()
}

/// A command such as `timeout` makes a process group for itself. Started from a prompt, that would
/// be the group that the terminal signals.
fn leads_a_job_of_its_own(pid: u32, root: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.pgrp as u32 == root)
}

/// Puts off our own Ctrl-Z. A traced process gets its signals through us, so if we stopped first,
/// its other threads would run on.
pub struct Suspension {
    is_asked: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
    since: Option<Instant>,
}

impl Suspension {
    pub fn take_over() -> io::Result<Self> {
        let suspension = Self { is_asked: Arc::default(), is_over: Arc::default(), since: None };
        flag::register(SIGTSTP, suspension.is_asked.clone())?;
        flag::register_conditional_default(SIGTSTP, suspension.is_over.clone())?;
        Ok(suspension)
    }

    pub fn follow(&mut self) {
        if self.is_asked.swap(false, Ordering::Relaxed) {
            self.since.get_or_insert_with(Instant::now);
        }
        if self.since.take_if(|since| since.elapsed() >= TIME_TO_SUSPEND).is_some() {
            let _ = raise(Signal::SIGSTOP);
        }
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}
