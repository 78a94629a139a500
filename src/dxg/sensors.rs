//! Temperature, clocks, fan and engine time. Windows gives 0 for what it does not report.

use std::time::Duration;

use nix::time::ClockId;
use rocdxg_doctor_checks::facts::Fact;
use serde::{Deserialize, Serialize};
use zerocopy::{FromZeros, IntoBytes};

use super::layout::{self, AdapterPerfData, NodeMetadata, NodePerfData, NodeStatistics};
use super::{Adapter, Result, plausible};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sensors {
    pub tenths_celsius: Fact<u64>,
    pub fan_rpm: Fact<u64>,
    /// Of the card's limit. This is never watts.
    pub power_tenths_percent: Fact<u64>,
    pub memory_hz: Fact<u64>,
    pub core_hz: Fact<u64>,
    pub core_max_hz: Fact<u64>,
    /// Each engine's running time, in a unit that the documentation and the field disagree on.
    pub running_time: Fact<RunningTime>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningTime {
    pub engines: Vec<u64>,
    /// By the monotonic clock, which all processes share. A later query may be slow.
    pub read_at: Duration,
}

fn reading<T>(answer: Result<T>, field: impl FnOnce(T) -> u64) -> Fact<u64> {
    answer.and_then(|answer| plausible(field(answer), |value| *value != 0)).into()
}

impl Adapter<'_> {
    pub fn sensors(&self) -> Sensors {
        // An older host refuses a query by succeeding with nothing filled in.
        let has_a_reading = |perf: &AdapterPerfData| perf.as_bytes().iter().any(|byte| *byte != 0);
        let perf = self
            .query(layout::ADAPTER_PERF)
            .and_then(|perf| plausible(perf, has_a_reading))
            .or_else(|_| self.statistics(layout::PERF_STATISTICS, 0));
        let core = self.core_perf(self.overview().map_or(1, |overview| overview.nodes));
        Sensors {
            tenths_celsius: reading(perf, |perf| perf.tenths_celsius.into()),
            fan_rpm: reading(perf, |perf| perf.fan_rpm.into()),
            power_tenths_percent: reading(perf, |perf| perf.power_tenths_percent.into()),
            memory_hz: reading(perf, |perf| perf.memory_hz),
            core_hz: reading(core, |core| core.hz),
            core_max_hz: reading(core, |core| core.max_hz),
            running_time: self
                .running_time(|node| self.statistics(layout::NODE_STATISTICS, node))
                .into(),
        }
    }

    pub(super) fn running_time(
        &self,
        ask: impl Fn(u32) -> Result<NodeStatistics>,
    ) -> Result<RunningTime> {
        let each = (0..self.overview()?.nodes).map(|node| Ok(ask(node)?.running_time));
        let engines =
            plausible(each.collect::<Result<Vec<_>>>()?, |all| all.iter().any(|time| *time > 0))?;
        let read_at = ClockId::CLOCK_MONOTONIC.now().map(Duration::from).unwrap_or_default();
        Ok(RunningTime { engines, read_at })
    }

    fn core_perf(&self, engines: u32) -> Result<NodePerfData> {
        let is_3d = |node: &u32| {
            let input = NodeMetadata { node: (*node).into(), ..FromZeros::new_zeroed() };
            self.query_with(layout::NODE_METADATA, input)
                .is_ok_and(|m| m.engine == layout::ENGINE_3D)
        };
        let node = (0..engines).find(is_3d).unwrap_or(0);
        self.query_with(layout::NODE_PERF, NodePerfData { node, ..FromZeros::new_zeroed() })
    }
}
