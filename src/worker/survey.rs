//! The worker that asks Windows about its adapters.

use std::collections::BTreeMap;
use std::time::Duration;

use nix::errno::Errno;
use rocdxg_doctor_checks::evidence::fences;
use rocdxg_doctor_checks::facts::{
    self, Bytes, DxgAnswers, Fact, Fence, FenceTest, GpuChoice, Step, Wddm,
};
use serde::{Deserialize, Serialize};

use super::clients;
use crate::channel::Channel;
use crate::dxg::{self, Adapter, Dxg, RunningTime, Sensors};

/// In a report. `gpus` lists them all.
const MOST_CLIENTS: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub answers: DxgAnswers,
    /// One for each adapter, if they were asked for.
    pub sensors: Vec<Sensors>,
    /// The same.
    pub counters: Vec<Counters>,
}

/// What shows who uses an adapter, when it is read twice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    pub evicted: Fact<Bytes>,
    /// By process id.
    pub running_times: BTreeMap<u32, Fact<RunningTime>>,
}

/// What is read beside what a report needs. Each has the one before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Extras {
    None,
    Sensors,
    Counters,
}

/// What the fence test is to cover.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FenceJob {
    pub patience: Duration,
    pub gpu: Option<GpuChoice>,
}

pub fn run(channel: &Channel, fence: Option<FenceJob>, extras: Extras) {
    let with_sensors = extras >= Extras::Sensors;
    let mut survey = Survey::default();
    channel.enter(Step::OpenDevice);
    let dxg = match Dxg::open() {
        Ok(dxg) => dxg,
        Err(error) => {
            survey.answers.open_error =
                Some(format!("{:?}", Errno::from_raw(error.raw_os_error().unwrap_or(0))));
            return channel.publish(&survey);
        }
    };
    channel.enter(Step::ListAdapters);
    let adapters = match dxg.adapters() {
        Ok(adapters) => adapters,
        Err(error) => {
            survey.answers.adapters = Fact::unknown(error);
            return channel.publish(&survey);
        }
    };
    let identify = |(index, adapter): (usize, &Adapter)| facts::Adapter {
        index,
        ids: adapter.ids().into(),
        ..Default::default()
    };
    let mut listed: Vec<_> = adapters.iter().enumerate().map(identify).collect();
    let mut publish = |listed: &[facts::Adapter], readings: Option<(Sensors, Counters)>| {
        survey.answers.adapters = Fact::Known(listed.to_vec());
        if let Some((sensors, counters)) = readings {
            survey.sensors.push(sensors);
            survey.counters.push(counters);
        }
        channel.publish(&survey);
    };
    publish(&listed, None);
    for (index, adapter) in adapters.iter().enumerate() {
        channel.enter(Step::QueryAdapters);
        describe(adapter, &mut listed[index]);
        // A report needs no more of another vendor's adapter than its name.
        if !listed[index].is_amd() && !with_sensors {
            publish(&listed, None);
            continue;
        }
        measure(adapter, &mut listed[index]);
        let clients = clients::of(adapter, &listed[index]);
        let counters = || {
            let each = clients.iter().flatten();
            let times =
                each.map(|(opener, client)| (client.pid, adapter.running_time_of(*opener).into()));
            Counters { evicted: adapter.evicted().into(), running_times: times.collect() }
        };
        let counters = (extras == Extras::Counters).then(counters).unwrap_or_default();
        let readings = with_sensors.then(|| (adapter.sensors(), counters));
        let most = if with_sensors { usize::MAX } else { MOST_CLIENTS };
        listed[index].clients = Fact::from(clients)
            .map(|all| all.into_iter().take(most).map(|(_, client)| client).collect());
        publish(&listed, readings);
    }
    if let Some(FenceJob { patience, gpu: choice }) = fence {
        let is_chosen = |gpu: &&facts::Adapter| {
            gpu.is_amd() && choice.as_ref().is_none_or(|choice| choice.names(gpu))
        };
        let [speakers, bystanders] = fences::split(listed.iter().filter(is_chosen))
            .map(|gpus| gpus.iter().map(|gpu| gpu.index).collect::<Vec<_>>());
        let test = |index: usize, listed: &mut [facts::Adapter], survey: &mut Survey| {
            listed[index].fence = test_fence(&adapters[index], channel, patience).into();
            survey.answers.adapters = Fact::Known(listed.to_vec());
            channel.publish(survey);
        };
        speakers.iter().for_each(|index| test(*index, &mut listed, &mut survey));
        survey.answers.fence = Fence::summing_up(speakers.iter().map(|index| &listed[*index]));
        channel.publish(&survey);
        // Last, so that a hang on one of these costs no result that matters.
        bystanders.iter().for_each(|index| test(*index, &mut listed, &mut survey));
    }
    channel.enter(Step::Shutdown);
}

fn describe(adapter: &Adapter, facts: &mut facts::Adapter) {
    facts.kind = adapter.kind().into();
    facts.name = adapter.name().into();
    facts.driver = adapter.driver().into();
    facts.wddm = adapter.wddm().into();
    facts.bus = adapter.bus().into();
}

fn measure(adapter: &Adapter, facts: &mut facts::Adapter) {
    facts.hws = adapter.hws().into();
    facts.sizes = adapter.heap_sizes().into();
    facts.segments = adapter.segments().into();
    facts.resets = adapter.resets().into();
    facts.budget = adapter.budget(facts.is_apu()).into();
    [facts.local_used, facts.shared_used] = match facts.wddm.known() {
        Some(version) if *version < Wddm::V3_1 => [Fact::Absent, Fact::Absent],
        _ => adapter.group_usage().map(Fact::from),
    };
}

/// Makes the objects that librocdxg makes before anything else, then tests a fence.
fn test_fence(adapter: &Adapter, channel: &Channel, patience: Duration) -> dxg::Result<FenceTest> {
    channel.enter(Step::CreateDevice);
    let device = adapter.device()?;
    let _queue = device.paging_queue()?;
    let fence = device.fence()?;
    channel.enter(Step::SignalFence);
    fence.round_trip(patience)
}
