//! What `gpus` lists: adapters, memory and sensors, from Windows alone.

mod holder;
mod load;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use chrono::{DateTime, SecondsFormat, Utc};
pub use holder::Holder;
use load::Counter;
pub use load::{Load, LoadMeter};
use rocdxg_doctor_checks::evidence::{holders, vram};
use rocdxg_doctor_checks::facts::{Adapter, Ending, Fact, GpuChoice, Process};
use rocdxg_doctor_checks::report::SCHEMA;
use rocdxg_doctor_checks::tables::drivers;
use serde::{Serialize, Serializer};

use crate::dxg::Sensors;
use crate::probes::{processes, smi};
use crate::supervise::Supervisor;
use crate::worker::{Counters, Extras, Job, Survey};

const ADVICE: &str = "To find out why, use rocdxg-doctor run.";

#[derive(Serialize)]
pub struct Listing {
    schema: u64,
    #[serde(serialize_with = "as_rfc_3339")]
    pub time: DateTime<Utc>,
    pub gpus: Vec<Gpu>,
    /// Why the list is empty or incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Listing {
    pub fn new(time: DateTime<Utc>, gpus: Vec<Gpu>, error: Option<String>) -> Self {
        Self { schema: SCHEMA, time, gpus, error }
    }
}

fn as_rfc_3339<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time.to_rfc3339_opts(SecondsFormat::Millis, true))
}

/// Whatever is `null` has its reason in `unavailable`, under the same key.
#[derive(Default, Serialize)]
pub struct Gpu {
    pub index: usize,
    pub name: Option<String>,
    pub vendor_id: Option<u16>,
    pub device_id: Option<u16>,
    pub gfx: Option<String>,
    pub driver: Option<String>,
    pub adrenalin: Option<String>,
    pub wddm: Option<String>,
    pub vram_total_bytes: Option<u64>,
    pub vram_free_bytes: Option<u64>,
    pub vram_budget_bytes: Option<u64>,
    /// What is in use, but not by `processes`.
    pub vram_others_bytes: Option<u64>,
    pub temperature_celsius: Option<f64>,
    pub core_clock_mhz: Option<u64>,
    pub core_clock_max_mhz: Option<u64>,
    pub memory_clock_mhz: Option<u64>,
    pub fan_rpm: Option<u64>,
    pub power_percent: Option<f64>,
    pub power_watts: Option<f64>,
    pub gpu_resets: Option<u32>,
    /// Those of this distribution that have it open. Windows does not list its own.
    pub processes: Option<Vec<Holder>>,
    #[serde(flatten)]
    pub load: Load,
    pub unavailable: BTreeMap<&'static str, String>,
}

/// It fails only if `choice` names none of the GPUs that there are.
pub fn sample(
    supervisor: &Supervisor,
    choice: Option<&GpuChoice>,
    mut meter: Option<&mut LoadMeter>,
) -> Result<Listing> {
    // Opening /dev/dxg behind a stuck process would only add another.
    if let Some(stuck) = processes::first_stuck() {
        let error = format!("{} is stuck, so /dev/dxg was not opened. {ADVICE}", stuck.label());
        return Ok(Listing::new(Utc::now(), Vec::new(), Some(error)));
    }
    let extras = if meter.is_some() { Extras::Counters } else { Extras::Sensors };
    let (survey, process) =
        supervisor.work_in_a_copy::<Survey>(&Job::Survey { fence: None, extras });
    let time = Utc::now();
    let adapters = survey.answers.adapters.items();
    let error = failure(&survey, &process);
    let hardware = adapters.iter().filter(|adapter| !adapter.is_software());
    let chosen =
        Vec::from_iter(hardware.clone().filter(|adapter| choice.is_none_or(|c| c.names(adapter))));
    if let (Some(choice), None, true) = (choice, &error, chosen.is_empty()) {
        let names = Vec::from_iter(
            hardware.map(|adapter| format!("{} ({})", adapter.index, adapter.label())),
        );
        let names = names.join(", ");
        ensure!(names.is_empty(), "--gpu {} matches no GPU. Choose from: {names}", choice.0);
    }
    let watts = if chosen.iter().any(|adapter| adapter.is_amd()) && error.is_none() {
        smi::watts(supervisor)
    } else {
        Fact::Absent
    };

    let mut gpus = Vec::new();
    for adapter in chosen {
        let sensors = survey.sensors.get(adapter.index).cloned().unwrap_or_default();
        let mut gpu = describe(adapter, &sensors, watts_of(adapter, adapters, &watts));
        if let Some(meter) = &mut meter {
            let counters = survey.counters.get(adapter.index).cloned().unwrap_or_default();
            add_loads(&mut gpu, &sensors, &counters, meter);
        }
        gpus.push(gpu);
    }
    Ok(Listing::new(time, gpus, error))
}

fn add_loads(gpu: &mut Gpu, sensors: &Sensors, counters: &Counters, meter: &mut LoadMeter) {
    let (index, times) = (gpu.index, &counters.running_times);
    meter.keep_only(index, |pid| times.contains_key(&pid));
    let mut measure = |pid, time, unavailable: &mut BTreeMap<_, String>| {
        let (load, reason) = meter.measure(Counter { gpu: index, pid }, time);
        unavailable.extend(reason.map(|reason| ("load_percent", reason.into())));
        load
    };
    gpu.load = measure(None, &sensors.running_time, &mut gpu.unavailable);
    for holder in gpu.processes.iter_mut().flatten() {
        if let Some(time) = times.get(&holder.pid) {
            holder.load = measure(Some(holder.pid), time, &mut holder.unavailable);
        }
    }
}

fn failure(survey: &Survey, process: &Process) -> Option<String> {
    let cause = match (&survey.answers.open_error, survey.answers.adapters.get()) {
        (Some(errno), _) if errno == "ENOENT" => {
            "there is no /dev/dxg: this is not WSL2, or it has no GPU".into()
        }
        (Some(errno), _) => format!("/dev/dxg will not open ({errno})"),
        _ if process.ending != Ending::Exited(0) => {
            format!("the process that queries /dev/dxg {}", process.fate())
        }
        (_, Err(reason)) => format!("/dev/dxg lists no adapters: {reason}"),
        _ => return None,
    };
    Some(format!("{cause}. {ADVICE}"))
}

/// amd-smi lists the GPUs that librocdxg takes, in Windows' order. Where the counts do not show
/// which those are, a figure could land on the wrong card, so none is given.
fn watts_of(
    adapter: &Adapter,
    all: &[Adapter],
    watts: &Fact<Vec<Option<f64>>>,
) -> Result<f64, String> {
    if !adapter.is_amd() {
        return Err("not an AMD GPU".into());
    }
    let figures = watts.get()?;
    let is_built_in =
        |gpu: &Adapter| gpu.model().is_some_and(|model| model.built_in_since.is_some());
    let candidates = [Adapter::is_amd, is_built_in]
        .map(|rule: fn(&Adapter) -> bool| all.iter().filter(|gpu| rule(gpu)).collect::<Vec<_>>());
    let listed = candidates.iter().find(|listed| listed.len() == figures.len());
    let position =
        listed.and_then(|listed| listed.iter().position(|gpu| gpu.index == adapter.index));
    position
        .and_then(|position| figures[position])
        .ok_or("amd-smi gives no figure for this GPU".into())
}

fn describe(adapter: &Adapter, sensors: &Sensors, watts: Result<f64, String>) -> Gpu {
    let mut unavailable = BTreeMap::new();
    macro_rules! field {
        ($key:ident, $answer:expr) => {
            $answer.map_err(|reason| unavailable.insert(stringify!($key), reason.to_string())).ok()
        };
    }
    let tenths =
        |fact: &Fact<u64>| fact.get().map(|tenths| *tenths as f64 / 10.0).map_err(String::from);
    let mhz = |fact: &Fact<u64>| fact.get().map(|hz| hz / 1_000_000).map_err(String::from);
    let not_listed =
        if adapter.is_amd() { "the doctor does not know this device id" } else { "not an AMD GPU" };
    let release = adapter
        .driver
        .known()
        .filter(|_| adapter.is_amd())
        .and_then(|driver| drivers::adrenalin(*driver));
    Gpu {
        index: adapter.index,
        name: field!(name, adapter.name.get().cloned()),
        vendor_id: field!(vendor_id, adapter.ids.get().map(|ids| ids.vendor.0)),
        device_id: field!(device_id, adapter.ids.get().map(|ids| ids.device.0)),
        gfx: field!(gfx, adapter.gfx().map(String::from).ok_or(not_listed)),
        driver: field!(driver, adapter.driver.get().map(ToString::to_string)),
        adrenalin: field!(
            adrenalin,
            release.map(String::from).ok_or("the doctor does not know this driver")
        ),
        wddm: field!(wddm, adapter.wddm.get().map(ToString::to_string)),
        vram_total_bytes: field!(vram_total_bytes, vram::total(adapter).map(|total| total.0)),
        vram_free_bytes: field!(vram_free_bytes, vram::available(adapter).map(|vram| vram.free.0)),
        vram_budget_bytes: field!(vram_budget_bytes, adapter.budget.get().map(|budget| budget.0)),
        vram_others_bytes: field!(vram_others_bytes, holders::rest(adapter).map(|rest| rest.0)),
        temperature_celsius: field!(temperature_celsius, tenths(&sensors.tenths_celsius)),
        core_clock_mhz: field!(core_clock_mhz, mhz(&sensors.core_hz)),
        core_clock_max_mhz: field!(core_clock_max_mhz, mhz(&sensors.core_max_hz)),
        memory_clock_mhz: field!(memory_clock_mhz, mhz(&sensors.memory_hz)),
        fan_rpm: field!(fan_rpm, sensors.fan_rpm.get().copied()),
        power_percent: field!(power_percent, tenths(&sensors.power_tenths_percent)),
        power_watts: field!(power_watts, watts),
        gpu_resets: field!(gpu_resets, adapter.resets.get().copied()),
        processes: field!(
            processes,
            adapter.clients.get().map(|all| all.iter().map(Holder::of).collect())
        ),
        load: Load::default(),
        unavailable: { unavailable },
    }
}
