//! A GPU's load, from two readings of how long each of its engines has run.

use std::collections::HashMap;

use rocdxg_doctor_checks::facts::Fact;
use serde::Serialize;

use crate::dxg::RunningTime;

/// A load that is impossible in microseconds.
const PROOF_OF_100NS: f64 = 1.5;
const UNIT_UNKNOWN: &str = "the unit in which Windows counts GPU time is not known yet";

#[derive(Default, Serialize)]
pub struct Load {
    /// Only where it does not depend on a guess at the unit.
    pub load_percent: Option<f64>,
    /// The lower of the two readings.
    pub load_percent_at_least: Option<f64>,
    /// The busiest engine's raw running time since the last sample, and how long ago that was.
    running_time_delta: Option<u64>,
    interval_micros: Option<u64>,
    running_time_unit: Option<TimeUnit>,
}

/// Microsoft's header says microseconds, and Windows' own monitors use 100 ns.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
enum TimeUnit {
    #[default]
    #[serde(rename = "assumed_microseconds")]
    Unproven,
    #[serde(rename = "proven_100ns")]
    Proven100Ns,
}

/// Whose time it is: a whole GPU's, or that of one process on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Counter {
    pub gpu: usize,
    pub pid: Option<u32>,
}

#[derive(Default)]
pub struct LoadMeter {
    last: HashMap<Counter, RunningTime>,
    unit: TimeUnit,
}

impl LoadMeter {
    /// Forgets the processes of `gpu` that are gone, since a new one may get the same id.
    pub fn keep_only(&mut self, gpu: usize, is_there: impl Fn(u32) -> bool) {
        self.last.retain(|counter, _| counter.gpu != gpu || counter.pid.is_none_or(&is_there));
    }

    /// The load, and why it has no exact figure if it has none.
    pub fn measure<'a>(
        &mut self,
        counter: Counter,
        running_time: &'a Fact<RunningTime>,
    ) -> (Load, Option<&'a str>) {
        let now = match running_time.get() {
            Ok(now) => now,
            Err(reason) => return (Load::default(), Some(reason)),
        };
        let Some(then) = self.last.insert(counter, now.clone()) else {
            return (Load::default(), Some("needs a second sample"));
        };
        let deltas = now
            .engines
            .iter()
            .zip(then.engines)
            .map(|(after, before)| after.saturating_sub(before));
        let delta = deltas.max().unwrap_or(0);
        let interval = now.read_at.saturating_sub(then.read_at).as_micros().max(1) as u64;
        let in_microseconds = delta as f64 / interval as f64;
        if in_microseconds > PROOF_OF_100NS {
            self.unit = TimeUnit::Proven100Ns;
        }
        let at_least = (in_microseconds * 100.0).round().min(1000.0) / 10.0;
        // An idle GPU reads the same in both units.
        let is_exact = self.unit == TimeUnit::Proven100Ns || at_least == 0.0;
        let load = Load {
            load_percent: is_exact.then_some(at_least),
            load_percent_at_least: Some(at_least),
            running_time_delta: Some(delta),
            interval_micros: Some(interval),
            running_time_unit: Some(self.unit),
        };
        (load, (!is_exact).then_some(UNIT_UNKNOWN))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The exact and the least load in each second, where Windows counts `ticks` in a busy one.
    fn readings(ticks: u64, true_percents: &[u64]) -> Vec<(Option<f64>, f64)> {
        let (mut meter, mut now, mut total) = (LoadMeter::default(), Duration::ZERO, 1);
        let reading =
            |total, read_at| Fact::Known(RunningTime { engines: vec![1, total], read_at });
        meter.measure(Counter { gpu: 0, pid: None }, &reading(total, now));
        let second = |percent: &u64| {
            (now, total) = (now + Duration::from_secs(1), total + ticks / 100 * percent);
            let (load, _) = meter.measure(Counter { gpu: 0, pid: None }, &reading(total, now));
            (load.load_percent, load.load_percent_at_least.unwrap())
        };
        true_percents.iter().map(second).collect()
    }

    #[test]
    fn in_either_unit_no_figure_is_above_the_true_load_and_an_exact_one_is_true() {
        for ticks in [1_000_000, 10_000_000] {
            for percent in 0..=100 {
                let (exact, at_least) = readings(ticks, &[percent])[0];
                assert!(at_least <= percent as f64, "{percent}% in {ticks}");
                assert!(exact.is_none_or(|exact| exact == percent as f64), "{percent}% in {ticks}");
            }
        }
    }

    #[test]
    fn one_busy_second_settles_the_unit_for_good() {
        assert_eq!(
            readings(10_000_000, &[0, 10, 60, 10]),
            [(Some(0.0), 0.0), (None, 10.0), (Some(60.0), 60.0), (Some(10.0), 10.0)]
        );
    }
}
