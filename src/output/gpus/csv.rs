//! A sample as rows of CSV: one for each GPU, and under it one for each of its processes.

use anyhow::Result;
use chrono::SecondsFormat;
use serde::Serialize;

use crate::listing::{Gpu, Holder, Listing};
use crate::output::printable;

/// A figure that is not available is an empty cell.
#[derive(Default, Serialize)]
struct Row<'a> {
    time: &'a str,
    gpu: usize,
    pid: Option<u32>,
    name: Option<String>,
    vram_used_bytes: Option<u64>,
    vram_total_bytes: Option<u64>,
    vram_others_bytes: Option<u64>,
    shared_bytes: Option<u64>,
    load_percent: Option<f64>,
    load_percent_at_least: Option<f64>,
    temperature_celsius: Option<f64>,
    core_clock_mhz: Option<u64>,
    power_watts: Option<f64>,
    power_percent: Option<f64>,
    gpu_resets: Option<u32>,
}

pub fn render(listing: &Listing, with_heading: bool) -> Result<String> {
    let time = listing.time.to_rfc3339_opts(SecondsFormat::Millis, true);
    let mut writer = csv::WriterBuilder::new().has_headers(with_heading).from_writer(Vec::new());
    for gpu in &listing.gpus {
        let holders = gpu.processes.iter().flatten().map(of_holder);
        for row in [of_gpu(gpu)].into_iter().chain(holders) {
            writer.serialize(Row { time: &time, gpu: gpu.index, ..row })?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn of_gpu(gpu: &Gpu) -> Row<'_> {
    let memory = gpu.vram_total_bytes.zip(gpu.vram_free_bytes);
    Row {
        name: gpu.name.as_deref().map(as_text),
        vram_used_bytes: memory.map(|(total, free)| total.saturating_sub(free)),
        vram_total_bytes: gpu.vram_total_bytes,
        vram_others_bytes: gpu.vram_others_bytes,
        load_percent: gpu.load.load_percent,
        load_percent_at_least: gpu.load.load_percent_at_least,
        temperature_celsius: gpu.temperature_celsius,
        core_clock_mhz: gpu.core_clock_mhz,
        power_watts: gpu.power_watts,
        power_percent: gpu.power_percent,
        gpu_resets: gpu.gpu_resets,
        ..Row::default()
    }
}

fn of_holder(holder: &Holder) -> Row<'_> {
    Row {
        pid: Some(holder.pid),
        name: Some(as_text(holder.title())),
        vram_used_bytes: holder.vram_bytes,
        shared_bytes: holder.shared_bytes,
        load_percent: holder.load.load_percent,
        load_percent_at_least: holder.load.load_percent_at_least,
        ..Row::default()
    }
}

/// A spreadsheet runs a cell that starts like a formula.
fn as_text(name: &str) -> String {
    let name = printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}
