//! A line with the load and the memory in use over the last samples.

use crate::listing::{Gpu, Listing, Load};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// What the line takes beside its two graphs.
const TEXT_WIDTH: usize = "Load >=100%   Memory 100% ".len();

/// How many samples a line of `width` shows.
fn length(width: usize) -> usize {
    width.saturating_sub(TEXT_WIDTH) / 2
}

pub fn line(gpu: &Gpu, samples: &[Listing], width: usize) -> String {
    let length = length(width);
    let graph = |percent: fn(&Gpu) -> Option<f64>| {
        let shown = samples[samples.len().saturating_sub(length)..].iter().map(|sample| {
            let then = sample.gpus.iter().find(|other| other.index == gpu.index);
            then.and_then(percent).map_or(' ', level)
        });
        format!("{:length$}", String::from_iter(shown))
    };
    let load = load(&gpu.load);
    format!(
        "Load {load:>6} {}  Memory {:>4} {}",
        graph(|gpu| gpu.load.load_percent_at_least),
        figure(memory_percent(gpu)),
        graph(memory_percent)
    )
}

fn figure(percent: Option<f64>) -> String {
    percent.map_or("-".into(), |percent| format!("{percent:.0}%"))
}

pub fn load(load: &Load) -> String {
    match (load.load_percent, load.load_percent_at_least) {
        (None, Some(least)) => format!(">={}%", least.floor()),
        (exact, _) => figure(exact),
    }
}

pub fn memory_percent(gpu: &Gpu) -> Option<f64> {
    let (total, free) = gpu.vram_total_bytes.filter(|total| *total > 0).zip(gpu.vram_free_bytes)?;
    Some(total.saturating_sub(free) as f64 / total as f64 * 100.0)
}

fn level(percent: f64) -> char {
    let top = LEVELS.len() - 1;
    LEVELS[top.min((percent / 100.0 * top as f64).round() as usize)]
}
