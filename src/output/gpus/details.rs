//! All that is known of one GPU, with the reason for what is not.

use owo_colors::Style;
use rocdxg_doctor_checks::facts::{Bytes, PciId};

use crate::listing::Gpu;
use crate::output::Page;

pub fn write(gpu: &Gpu, page: &mut Page) {
    let name = gpu.name.as_deref().unwrap_or("name unavailable");
    page.blank();
    page.styled("", &format!("GPU {}: {name}", gpu.index), Style::new().bold());
    let rows = values(gpu).into_iter().filter_map(|(label, key, value)| {
        let missing = gpu.unavailable.get(key).map(|reason| format!("unavailable: {reason}"));
        Some(([label.to_owned(), value.or(missing)?], Style::new()))
    });
    page.table(&Vec::from_iter(rows));
}

/// Each row's label, the key under which its absence is explained, and its value.
fn values(gpu: &Gpu) -> [(&'static str, &'static str, Option<String>); 15] {
    let ids = gpu
        .vendor_id
        .zip(gpu.device_id)
        .map(|(vendor, device)| format!("{}:{}", PciId(vendor), PciId(device)));
    let driver = gpu.driver.as_ref().map(|driver| match &gpu.adrenalin {
        Some(release) => format!("{driver} (Adrenalin {release})"),
        None => driver.clone(),
    });
    let core = match (gpu.core_clock_mhz, gpu.core_clock_max_mhz) {
        (Some(now), Some(most)) => Some(format!("{now} of {most} MHz")),
        (now, most) => {
            now.map(|now| format!("{now} MHz")).or(most.map(|most| format!("up to {most} MHz")))
        }
    };
    let power = gpu
        .power_watts
        .map(|watts| format!("{watts} W"))
        .or(gpu.power_percent.map(|share| format!("{share}% of the limit")));
    let size = |bytes: Option<u64>| bytes.map(|bytes| Bytes(bytes).to_string());
    [
        ("PCI ids", "device_id", ids),
        ("gfx target", "gfx", gpu.gfx.clone()),
        ("driver", "driver", driver),
        ("WDDM", "wddm", gpu.wddm.clone()),
        ("total memory", "vram_total_bytes", size(gpu.vram_total_bytes)),
        ("free memory", "vram_free_bytes", size(gpu.vram_free_bytes)),
        ("Windows and others", "vram_others_bytes", size(gpu.vram_others_bytes)),
        ("load", "load_percent", gpu.load.load_percent.map(|load| format!("{load:.0}%"))),
        (
            "temperature",
            "temperature_celsius",
            gpu.temperature_celsius.map(|degrees| format!("{degrees:.1} C")),
        ),
        ("core clock", "core_clock_mhz", core),
        ("memory clock", "memory_clock_mhz", gpu.memory_clock_mhz.map(|mhz| format!("{mhz} MHz"))),
        ("fan", "fan_rpm", gpu.fan_rpm.map(|rpm| format!("{rpm} rpm"))),
        ("power", "power_watts", power),
        ("GPU resets", "gpu_resets", gpu.gpu_resets.map(|count| count.to_string())),
        ("processes", "processes", gpu.processes.as_ref().map(|all| all.len().to_string())),
    ]
}
