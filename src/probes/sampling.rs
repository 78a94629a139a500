//! Reading a GPU's sensors while a long trial runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rocdxg_doctor_checks::facts::Sample;

use super::threads::side_by_side;
use crate::launch::Launch;
use crate::supervise::Supervisor;
use crate::worker::{Extras, Job, Survey};

/// Enough to show a trend, in a report that is still small enough to paste.
const MOST_SAMPLES: u32 = 60;
const LEAST_INTERVAL: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(20);

/// Does `work`, which should take about `duration`, and samples the adapter `gpu` meanwhile.
pub fn during<T>(
    work: impl FnOnce() -> T,
    gpu: usize,
    duration: Duration,
    supervisor: &Supervisor,
) -> (T, Vec<Sample>) {
    let (started, is_done) = (Instant::now(), AtomicBool::new(false));
    let interval = LEAST_INTERVAL.max(duration / MOST_SAMPLES);
    let sample_all = || {
        let mut samples = Vec::new();
        while !is_done.load(Ordering::Relaxed) && supervisor.cutoff().is_none() {
            if started.elapsed() < interval * samples.len() as u32 {
                std::thread::sleep(TICK);
                continue;
            }
            // Another worker would only get stuck behind one that failed.
            let Some(sample) = sample(gpu, started, supervisor) else { break };
            samples.push(sample);
        }
        samples
    };
    let work = || {
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        result
    };
    side_by_side(work, sample_all)
}

fn sample(gpu: usize, started: Instant, supervisor: &Supervisor) -> Option<Sample> {
    let job = Job::Survey { fence: None, extras: Extras::Sensors };
    let (survey, process) = supervisor.work::<Survey>(&job, &Launch::of_the_doctor());
    let sensors = survey.sensors.get(gpu).filter(|_| process.succeeded())?;
    Some(Sample {
        millis: started.elapsed().as_millis() as u64,
        tenths_celsius: sensors.tenths_celsius.known().copied(),
        core_hz: sensors.core_hz.known().copied(),
        memory_hz: sensors.memory_hz.known().copied(),
        resets: survey.answers.adapters.items().get(gpu)?.resets.known().copied(),
    })
}
