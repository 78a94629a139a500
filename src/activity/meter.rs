//! Asking Windows, again and again, what a program holds on each GPU and how long they have worked.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rocdxg_doctor_checks::facts::{Bytes, EngineTime, Fact, GpuActivity, HeldMemory};

use super::Pids;
use crate::dxg::{self, RunningTime};
use crate::launch::Launch;
use crate::probes::processes;
use crate::supervise::Supervisor;
use crate::worker::{Extras, Job, Survey};

/// The interval grows with the time, so that a short command is seen and a long one is not burdened.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);
const TIME_FOR_THE_LAST_READING: Duration = Duration::from_secs(1);
/// With no reading since, Windows has stopped answering, and the earlier ones say nothing of now.
const STALE: Duration = Duration::from_millis(2500);
/// More than the longest sampling takes.
const READINGS_KEPT: usize = 20;

/// One GPU at one time.
#[derive(Clone)]
struct Reading {
    at: Instant,
    memory: Fact<HeldMemory>,
    own_time: Fact<u64>,
    all_time: Fact<u64>,
    resets: Fact<u32>,
    evicted: Fact<Bytes>,
}

#[derive(Clone, Default)]
pub struct Readings {
    /// For each AMD adapter, the first and the latest.
    by_gpu: BTreeMap<usize, Vec<Reading>>,
    pub peak: Option<HeldMemory>,
}

pub struct Meter {
    readings: Arc<Mutex<Readings>>,
    /// Each message asks for a reading now, and is answered by being dropped.
    requests: Sender<Sender<()>>,
}

impl Meter {
    /// Each reading is a worker of its own, so none holds the device open behind the program.
    pub fn start(pids: Pids, first_after: Duration) -> Self {
        let (readings, (requests, asked)) = (Arc::<Mutex<Readings>>::default(), mpsc::channel());
        let shared = readings.clone();
        if std::path::Path::new(dxg::NODE).exists() {
            let _ = thread::Builder::new()
                .spawn(move || keep_reading(&pids, first_after, &asked, &shared));
        }
        Self { readings, requests }
    }

    /// With one more reading, taken now.
    pub fn read(&self) -> Readings {
        let (request, answered) = mpsc::channel();
        let _ = self.requests.send(request);
        let _ = answered.recv_timeout(TIME_FOR_THE_LAST_READING);
        self.so_far()
    }

    pub fn so_far(&self) -> Readings {
        self.readings.lock().map(|readings| readings.clone()).unwrap_or_default()
    }
}

fn keep_reading(
    pids: &Pids,
    mut interval: Duration,
    asked: &Receiver<Sender<()>>,
    readings: &Mutex<Readings>,
) -> Option<()> {
    let started = Instant::now();
    loop {
        let request = asked.recv_timeout(interval);
        // Opening /dev/dxg behind a stuck process would only add another.
        if request.as_ref().is_err_and(|why| *why == RecvTimeoutError::Disconnected)
            || processes::first_stuck().is_some()
        {
            return None;
        }
        let supervisor = Supervisor::in_the_background(TIME_TO_ANSWER)
            .within(Instant::now(), TIME_TO_ANSWER * 5);
        let job = Job::Survey { fence: None, extras: Extras::Counters };
        let (survey, process) = supervisor.work::<Survey>(&job, &Launch::of_the_doctor());
        process.succeeded().then_some(())?;
        let pids = pids();
        readings.lock().ok()?.add(&survey, &pids);
        interval = (started.elapsed() / 2).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    }
}

fn sum(all: impl Iterator<Item = HeldMemory>) -> Option<HeldMemory> {
    all.reduce(|one, other| HeldMemory {
        vram: one.vram.plus(other.vram),
        shared: one.shared.plus(other.shared),
        paged_out: one.paged_out.plus(other.paged_out),
    })
}

fn total(time: &RunningTime) -> u64 {
    time.engines.iter().fold(0, |sum, nanos_run| sum.wrapping_add(*nanos_run))
}

impl Readings {
    fn add(&mut self, survey: &Survey, pids: &[u32]) {
        const NOT_GIVEN: &str = "Windows does not give it for this program";
        let (at, mut held) = (Instant::now(), Vec::new());
        let each =
            survey.answers.adapters.items().iter().zip(&survey.sensors).zip(&survey.counters);
        for ((gpu, sensors), counters) in each.filter(|((gpu, _), _)| gpu.is_amd()) {
            let clients = gpu.clients.items().iter().filter(|client| pids.contains(&client.pid));
            let memory = sum(clients.filter_map(|client| client.memory.known().copied()));
            let times = pids.iter().filter_map(|pid| counters.running_times.get(pid)?.known());
            held.extend(memory);
            let all = self.by_gpu.entry(gpu.index).or_default();
            if all.len() >= READINGS_KEPT {
                all.remove(1);
            }
            all.push(Reading {
                at,
                memory: memory.ok_or(NOT_GIVEN).into(),
                own_time: times.map(total).reduce(u64::wrapping_add).ok_or(NOT_GIVEN).into(),
                all_time: sensors.running_time.clone().map(|time| total(&time)),
                resets: gpu.resets.clone(),
                evicted: counters.evicted.clone(),
            });
        }
        self.peak = self
            .peak
            .into_iter()
            .chain(sum(held.into_iter()))
            .max_by_key(|memory| (memory.vram, memory.shared));
    }

    /// For a sampling that took `millis`, and has just ended.
    pub fn of_the_last(&self, millis: u64) -> Vec<GpuActivity> {
        let summarise = |(index, all): (&usize, &Vec<Reading>)| {
            let (first, last) =
                (all.first()?, all.last().filter(|reading| reading.at.elapsed() < STALE)?);
            let start =
                all.iter().find(|reading| (last.at - reading.at).as_millis() <= millis.into())?;
            let resets = last.resets.known().zip(first.resets.known());
            let evicted = |now: Bytes| start.evicted.clone().map(|before| now.minus(before));
            Some(GpuActivity {
                index: *index,
                memory: last.memory.clone(),
                own_time: movement(all, |reading| &reading.own_time),
                all_time: movement(all, |reading| &reading.all_time),
                resets: last.resets.clone(),
                new_resets: resets.map_or(0, |(now, before)| now.saturating_sub(*before)),
                evicted: last.evicted.clone().and_then(evicted),
            })
        };
        self.by_gpu.iter().filter_map(summarise).collect()
    }
}

fn movement(all: &[Reading], counter: fn(&Reading) -> &Fact<u64>) -> Fact<EngineTime> {
    let Some(last) = all.last() else { return Fact::default() };
    counter(last).clone().map(|now| {
        let still =
            all.iter().rev().take_while(|reading| counter(reading).known() == Some(&now)).last();
        EngineTime {
            has_moved: all
                .iter()
                .any(|reading| counter(reading).known().is_some_and(|then| *then < now)),
            still_millis: still.map_or(0, |since| (last.at - since.at).as_millis() as u64),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_has_moved_only_between_two_answers_and_stands_still_since_its_last_change() {
        let start = Instant::now();
        let of = |times: &[Option<u64>]| {
            let reading = |(second, time): (u64, &Option<u64>)| Reading {
                at: start + Duration::from_secs(second),
                own_time: (*time).into(),
                all_time: Fact::Absent,
                memory: Fact::Absent,
                resets: Fact::Absent,
                evicted: Fact::Absent,
            };
            let time = movement(&Vec::from_iter((0..).zip(times).map(reading)), |reading| {
                &reading.own_time
            });
            time.known().map(|time| (time.has_moved, time.still_millis))
        };
        assert_eq!(of(&[Some(5), Some(5), Some(5)]), Some((false, 2000)));
        assert_eq!(of(&[Some(1), Some(5), Some(5)]), Some((true, 1000)));
        assert_eq!(of(&[None, Some(5), Some(5)]), Some((false, 1000)));
        assert_eq!(of(&[Some(1), Some(5), None]), None);
    }
}
