//! The lines under a GPU that say who holds its memory.

use rocdxg_doctor_checks::facts::Bytes;
use textwrap::core::display_width;

use super::graph;
use crate::listing::{Gpu, Holder};
use crate::output::printable;

const OTHERS: &str = "Windows and others";
/// With less room for the names, only the first figure is shown.
const NARROWEST_NAME: usize = 24;

/// The largest first. `most_lines` is given with `--watch`, which also adds the loads.
pub fn lines(gpu: &Gpu, width: usize, most_lines: Option<usize>) -> Vec<String> {
    let Some(all) = &gpu.processes else { return Vec::new() };
    let most = most_lines.map_or(all.len(), |most| most.saturating_sub(1));
    let (shown, more) = all.split_at(most.min(all.len()));
    let row = |holder: &Holder| {
        let load = most_lines.map(|_| format!("  {:>6} load", graph::load(&holder.load)));
        let rest = format!("  {} shared{}", size(holder.shared_bytes), load.unwrap_or_default());
        (format!("pid {} {}", holder.pid, printable(holder.title())), holder.vram_bytes, rest)
    };
    let others =
        if more.is_empty() { OTHERS.into() } else { format!("{} more, {OTHERS}", more.len()) };
    let of_others =
        more.iter().map(|holder| holder.vram_bytes).chain([gpu.vram_others_bytes]).sum();
    let rows = Vec::from_iter(shown.iter().map(row).chain([(others, of_others, String::new())]));

    let room = width.saturating_sub(format!("  {} VRAM", size(None)).len());
    let for_the_rest = Some(rows[0].2.len()).filter(|rest| room >= NARROWEST_NAME + rest);
    let widest = rows.iter().map(|(name, ..)| display_width(name)).max().unwrap_or(0);
    let column = widest.min(room - for_the_rest.unwrap_or(0));
    let line = |(name, vram, rest): &(String, Option<u64>, String)| {
        format!(
            "{}  {} VRAM{}",
            fitted(name, column),
            size(*vram),
            for_the_rest.map_or("", |_| rest)
        )
    };
    rows.iter().map(line).collect()
}

fn size(bytes: Option<u64>) -> String {
    let text = bytes.map_or("-".into(), |bytes| match Bytes(bytes) {
        size if size.in_mib() == 0 && bytes > 0 => "<1 MiB".into(),
        size if size.in_mib() == 0 => "0 MiB".into(),
        size => size.to_string(),
    });
    format!("{text:>9}")
}

/// Exactly `width` wide.
fn fitted(name: &str, width: usize) -> String {
    let heads = name.char_indices().rev().map(|(at, _)| format!("{}...", &name[..at]));
    let mut forms = [name.to_owned()].into_iter().chain(heads);
    let name = forms.find(|form| display_width(form) <= width).unwrap_or_default();
    format!("{name}{}", " ".repeat(width - display_width(&name)))
}
