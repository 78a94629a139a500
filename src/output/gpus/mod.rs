//! The GPUs for a person: a row for each, and under it the processes that hold it.

pub mod csv;
mod details;
mod graph;
mod holders;

use std::time::Duration;

use chrono::Local;
use owo_colors::Style;
use textwrap::core::display_width;

use super::table::style::aside;
use super::{Page, printable};
use crate::listing::{Gpu, Listing};

/// More than the widest page shows.
pub const SAMPLES_SHOWN: usize = 40;
const INDENT: &str = "     ";
const BAR_WIDTH: usize = 10;
/// Below this, the name gets the bar's room.
const NARROWEST_NAME: usize = 16;
/// A terminal of 24 rows, less one for the cursor.
const ROWS: usize = 23;
const MISSING: &str = "-";
const GIB: f64 = (1u64 << 30) as f64;

pub struct View {
    /// The time between samples, with `--watch`.
    pub interval: Option<Duration>,
    pub verbose: bool,
}

/// The last of `samples` is the one that is shown. The others are its history.
pub fn render(samples: &[Listing], view: &View, mut page: Page) -> String {
    let Some(Listing { time, gpus, .. }) = samples.last() else { return String::new() };
    let room = page.width() - INDENT.len();
    if let Some(interval) = view.interval {
        let time = time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S");
        let seconds = interval.as_secs_f64();
        page.paragraph("", &format!("{time}, a sample every {seconds} s. Press Ctrl-C to stop."));
    }
    if gpus.is_empty() {
        page.paragraph("", "Windows offers no GPU to WSL.");
        return page.finish();
    }
    let mut rows = rows(gpus, page.width()).into_iter();
    page.unfolded(&rows.next().unwrap_or_default(), Style::new().bold());
    let mut footer = page.empty();
    notes(gpus, view).for_each(|note| footer.styled("", note, aside()));
    // A frame that is taller than the screen would scroll its start away.
    let for_each_gpu = ROWS.saturating_sub(page.height() + footer.height() + 1) / gpus.len();
    let most_lines = view.interval.map(|_| for_each_gpu.saturating_sub(2));
    for (gpu, row) in gpus.iter().zip(rows) {
        page.unfolded(&row, Style::new());
        let graph = view.interval.map(|_| graph::line(gpu, samples, room));
        for line in graph.into_iter().chain(holders::lines(gpu, room, most_lines)) {
            page.unfolded(&format!("{INDENT}{line}"), Style::new());
        }
    }
    page.blank();
    page.append(&footer);
    gpus.iter().filter(|_| view.verbose).for_each(|gpu| details::write(gpu, &mut page));
    page.finish()
}

fn notes(gpus: &[Gpu], view: &View) -> impl Iterator<Item = &'static str> {
    let holders = || gpus.iter().flat_map(|gpu| gpu.processes.iter().flatten());
    let mut loads = gpus.iter().map(|gpu| &gpu.load).chain(holders().map(|holder| &holder.load));
    let lacks_a_figure = gpus
        .iter()
        .any(|gpu| figures(gpu, true).contains(&MISSING.into()) || gpu.vram_others_bytes.is_none());
    let notes = [
        (
            loads.any(|load| load.load_percent != load.load_percent_at_least),
            "A load with >= may be ten times as high: the unit in which Windows counts GPU time \
             is not known until one load passes 15%.",
        ),
        (
            !view.verbose && lacks_a_figure,
            "A dash is a figure that is not available. --verbose says why, and shows more.",
        ),
    ];
    notes.into_iter().filter_map(|(holds, note)| holds.then_some(note))
}

/// The heading, and a row for each GPU.
fn rows(gpus: &[Gpu], width: usize) -> Vec<String> {
    let name = |gpu: &Gpu| printable(gpu.name.as_deref().unwrap_or(MISSING));
    let names = Vec::from_iter(["Name".into()].into_iter().chain(gpus.iter().map(name)));
    let right_side = |has_bar| {
        let heading = ["Memory used", "Temp", "Power"].map(String::from);
        let each = gpus.iter().map(|gpu| figures(gpu, has_bar));
        let cells = Vec::from_iter([heading].into_iter().chain(each));
        let [a, b, c] =
            [0, 1, 2].map(|at| cells.iter().fold(0, |most, row| most.max(row[at].len())));
        let lines = cells.iter().map(|[x, y, z]| format!("  {x:a$}  {y:>b$}  {z:>c$}"));
        Vec::from_iter(lines)
    };
    let room = |side: &[String]| width.saturating_sub(INDENT.len() + side[0].len());
    let side = Some(right_side(true)).filter(|side| room(side) >= NARROWEST_NAME);
    let side = side.unwrap_or_else(|| right_side(false));
    let widest = names.iter().map(|name| display_width(name)).max().unwrap_or(0).min(room(&side));
    let numbers = ["GPU".into()].into_iter().chain(gpus.iter().map(|gpu| gpu.index.to_string()));
    let row = |((number, name), side): ((String, &String), String)| {
        let name = shortened(name, widest);
        let gap = " ".repeat(widest.saturating_sub(display_width(&name)));
        format!("{number:>3}  {name}{gap}{side}")
    };
    numbers.zip(&names).zip(side).map(row).collect()
}

fn figures(gpu: &Gpu, has_bar: bool) -> [String; 3] {
    let memory = gpu.vram_total_bytes.map(|total| {
        let gib = |bytes: u64| format!("{:.1}", bytes as f64 / GIB);
        let used = gpu.vram_free_bytes.map_or("?".into(), |free| gib(total.saturating_sub(free)));
        let bar = graph::memory_percent(gpu).filter(|_| has_bar).map(|percent| {
            let filled = "#".repeat((percent / 100.0 * BAR_WIDTH as f64).round() as usize);
            format!("[{filled:-<BAR_WIDTH$}] ")
        });
        format!("{}{used}/{} GiB", bar.unwrap_or_default(), gib(total))
    });
    let temperature = gpu.temperature_celsius.map(|degrees| format!("{degrees:.0} C"));
    let share = gpu.power_percent.map(|share| format!("{share:.0}%"));
    let power = gpu.power_watts.map(|watts| format!("{watts:.0} W")).or(share);
    [memory, temperature, power].map(|figure| figure.unwrap_or(MISSING.into()))
}

/// Without its start, since a GPU's model is at the end of its name.
fn shortened(name: &str, width: usize) -> String {
    if display_width(name) <= width {
        return name.into();
    }
    let mut tails = name.char_indices().map(|(at, _)| format!("...{}", &name[at..]));
    tails.find(|tail| display_width(tail) <= width).unwrap_or_default()
}

#[cfg(test)]
mod tests;
