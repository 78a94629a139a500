//! The adapters and their sensors, for a person.

use owo_colors::Style;
use rocdxg_doctor_checks::facts::{Bytes, PciId};

use super::Page;
use crate::listing::{Gpu, Listing, TimeUnit};

const BAR_WIDTH: usize = 24;

pub fn render(listing: &Listing, mut page: Page) -> String {
    for gpu in &listing.gpus {
        page.blank();
        page.styled(
            "",
            &format!("GPU {}: {}", gpu.index, gpu.name.as_deref().unwrap_or("name unavailable")),
            Style::new().bold(),
        );
        let mut rows = Vec::new();
        for (label, key, value) in values(gpu) {
            let missing = gpu.unavailable.get(key).map(|reason| format!("unavailable: {reason}"));
            rows.extend(value.or(missing).map(|text| ([label.to_owned(), text], Style::new())));
        }
        page.table(&rows);
    }
    if listing.gpus.is_empty() {
        page.paragraph("", "No GPU is listed.");
    }
    page.finish()
}

/// Each row's label, the key under which its absence is explained, and its value.
fn values(gpu: &Gpu) -> [(&'static str, &'static str, Option<String>); 12] {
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
    let load = gpu.load_percent.map(|load| match gpu.running_time_unit {
        Some(TimeUnit::Proven100Ns) => format!("{load:.0}%"),
        _ => format!("{load:.0}% (inferred; a tenth of that if Windows counts in 100 ns)"),
    });
    [
        ("ids", "device_id", ids),
        ("target", "gfx", gpu.gfx.clone()),
        ("driver", "driver", driver),
        ("WDDM", "wddm", gpu.wddm.clone()),
        ("memory", "vram_free_bytes", memory(gpu)),
        ("load", "load_percent", load),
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
    ]
}

fn memory(gpu: &Gpu) -> Option<String> {
    let total = Bytes(gpu.vram_total_bytes?);
    let Some(free) = gpu.vram_free_bytes.map(Bytes) else {
        return Some(format!(
            "{total}; use unavailable: {}",
            gpu.unavailable.get("vram_free_bytes")?
        ));
    };
    let filled = (total.minus(free).0 as f64 / total.0 as f64 * BAR_WIDTH as f64).round() as usize;
    Some(format!("[{:-<BAR_WIDTH$}] {free} free of {total}", "#".repeat(filled)))
}
