//! Sampling a running program: where its threads are, what it uses, and what the GPU does for it.

mod caution;
mod meter;
mod modules;
pub mod pause;
mod process;
mod python;
mod stack;
mod tally;
mod totals;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

pub use meter::Meter;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use pause::Tracer;
use process::Process;
use rocdxg_doctor_checks::evidence::activity::LONGEST_LOOK_MILLIS;
use rocdxg_doctor_checks::facts::{Activity, FilePath};
use totals::Totals;

use crate::probes::processes;
use crate::proc;
use crate::supervise::Progress;

const INTERVAL: Duration = Duration::from_millis(100);
const MOST_PROCESSES: usize = 256;
/// The stacks of more would make a round too slow. A process that sleeps gets no more than a third.
const MOST_WITH_STACKS: usize = 36;
/// Two ticks of the clock by which Linux counts a thread's time.
const TIME_TO_STAY_AWAKE: Duration = Duration::from_millis(20);

/// Lists the program's processes as they are now, the main ones first.
pub type Pids = Arc<dyn Fn() -> Vec<u32> + Send + Sync>;

/// These, and all that they have started but for the doctor.
pub fn with_descendants(roots: Vec<u32>) -> Pids {
    Arc::new(move || {
        let mut children = BTreeMap::<u32, Vec<u32>>::new();
        for pid in proc::pids()
            .into_iter()
            .filter(|pid| !roots.contains(pid) && *pid != std::process::id())
        {
            proc::parent(pid)
                .into_iter()
                .for_each(|parent| children.entry(parent).or_default().push(pid));
        }
        let (mut all, mut done) = (roots.clone(), 0);
        while let Some(parent) = all.get(done) {
            all.extend(children.remove(parent).into_iter().flatten());
            done += 1;
        }
        all
    })
}

/// Samples a program that the doctor did not start, and its GPUs.
pub fn of_running(roots: Vec<u32>) -> Option<Activity> {
    let pids = with_descendants(roots);
    // Ctrl-Z must not stop us while a thread of the program is paused. Our new threads inherit this.
    let suspension = SigSet::from_iter([Signal::SIGTSTP, Signal::SIGTTOU, Signal::SIGTTIN]);
    let mask = suspension.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok()?;
    let meter = Meter::start(pids.clone(), Duration::ZERO);
    let activity = without_the_gpus(pids)
        .map(|activity| Activity { gpus: meter.read().of_the_last(activity.millis), ..activity });
    let _ = mask.thread_set_mask();
    activity
}

/// Samples it for as long as it takes to tell what it is doing.
pub fn without_the_gpus(pids: Pids) -> Option<Activity> {
    let (started, mut progress, main) = (Instant::now(), Progress::new(), pids().first().copied());
    let has_ended =
        || main.and_then(proc::stat).is_none_or(|stat| stat.state == 'Z' && stat.num_threads <= 1);
    let activity = sample(pids, pause::own_tracer(), |so_far| {
        progress.say("Watching what the program does");
        let has_time = started.elapsed().as_millis() < u128::from(LONGEST_LOOK_MILLIS);
        has_time && !has_ended() && so_far.is_none_or(Activity::is_unsettled)
    });
    activity.map(|activity| Activity { has_ended: has_ended(), ..activity })
}

/// Samples until `goes_on` says no. A round that ends after that does not count. It runs on a
/// thread, since reading the memory of a process that is stuck can get stuck too.
pub fn sample(
    pids: Pids,
    tracer: Tracer,
    mut goes_on: impl FnMut(Option<&Activity>) -> bool,
) -> Option<Activity> {
    if processes::first_stuck().is_some() {
        return None;
    }
    let (sender, rounds) = mpsc::sync_channel(0);
    // The round that is under way when we return must pause nothing more.
    let is_wanted = Arc::new(());
    let wanted = Arc::downgrade(&is_wanted);
    let tracer: Tracer = Box::new(move |request| {
        if wanted.strong_count() > 0 {
            tracer(request);
        }
    });
    thread::Builder::new().spawn(move || keep_sampling(&pids, &tracer, &sender)).ok()?;
    let mut latest = None;
    loop {
        let round = rounds.recv_timeout(INTERVAL / 2);
        let has_failed = round == Err(RecvTimeoutError::Disconnected);
        if has_failed || !goes_on(latest.as_ref()) {
            return Some(latest.unwrap_or_default());
        }
        latest = round.ok().or(latest);
    }
}

fn keep_sampling(pids: &Pids, tracer: &Tracer, results: &SyncSender<Activity>) {
    let (started, mut totals) = (Instant::now(), Totals::new());
    let (mut processes, mut with_stacks) = (BTreeMap::<u32, Process>::new(), BTreeSet::new());
    for rounds in 1.. {
        let (round, mut now) = (Instant::now(), pids());
        now.truncate(MOST_PROCESSES);
        with_stacks.retain(|pid| now.contains(pid));
        processes
            .iter_mut()
            .filter(|(pid, _)| !now.contains(pid))
            .for_each(|(_, process)| process.end());
        now.iter().for_each(|&pid| {
            processes.entry(pid).or_insert_with(|| Process::of(pid)).list_the_threads()
        });
        thread::sleep(TIME_TO_STAY_AWAKE);
        for pid in &now {
            let Some(process) = processes.get_mut(pid) else { continue };
            let room = if process.is_running() { MOST_WITH_STACKS } else { MOST_WITH_STACKS / 3 };
            if with_stacks.len() < room && (*pid == now[0] || process.may_use_rocm()) {
                with_stacks.insert(*pid);
            }
            process.sample(with_stacks.contains(pid).then_some(tracer));
        }
        totals.update(&now);

        let mut activity = Activity {
            millis: started.elapsed().as_millis() as u64,
            rounds,
            threads: processes.values().flat_map(Process::sampled_threads).collect(),
            no_stacks: processes.values().find_map(|process| process.no_stacks),
            ..Activity::default()
        };
        totals.fill_in(&mut activity);
        let mapped = || {
            processes.values().flat_map(Process::mapped_files).find(FilePath::is_on_a_windows_drive)
        };
        activity.file_on_a_drive = activity.file_on_a_drive.or_else(mapped);
        activity.trim();
        if results.send(activity).is_err() {
            return;
        }
        // A loop that takes as long as the interval must not always be met at one point.
        let jitter = INTERVAL * (rounds * 7 % 10) / 20;
        thread::sleep(
            (INTERVAL * 3 / 4 + jitter).saturating_sub(round.elapsed()).max(INTERVAL / 4),
        );
    }
}

fn millis(ticks: u64) -> u64 {
    ticks * 1000 / procfs::ticks_per_second()
}
