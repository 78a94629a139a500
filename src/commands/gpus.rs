use std::io::{IsTerminal, Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Result;
use rocdxg_doctor_checks::facts::{Cutoff, GpuChoice};

use crate::cli::{GpusArgs, ListFormat};
use crate::exit::Exit;
use crate::listing::{LoadMeter, sample};
use crate::output::gpus::{SAMPLES_SHOWN, View, csv};
use crate::output::{self, Page, json, print};
use crate::supervise::Supervisor;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
/// Clearing the whole screen would add each frame to Windows Terminal's scrollback.
const CLEAR_FRAME: &str = "\x1b[H\x1b[J";

pub fn main(args: &GpusArgs) -> Result<Exit> {
    let unbounded = Supervisor::new(args.timeout)?;
    let format =
        if args.json { ListFormat::Json } else { args.format.unwrap_or(ListFormat::Table) };
    let view = View { interval: args.watch.then_some(args.interval), verbose: args.verbose };
    let choice = args.gpu.clone().map(GpuChoice);
    let (mut meter, mut samples) = (LoadMeter::default(), Vec::new());
    for taken in 1.. {
        let started = Instant::now();
        let supervisor = unbounded.within(started, (args.timeout * 10).max(args.interval * 2));
        samples.drain(..samples.len().saturating_sub(SAMPLES_SHOWN));
        samples.push(sample(&supervisor, choice.as_ref(), args.watch.then_some(&mut meter))?);
        let listing = &samples[samples.len() - 1];
        if supervisor.cutoff() == Some(Cutoff::Interrupted) {
            break;
        }
        let text = match format {
            ListFormat::Json if args.watch => json::one_line(listing)?,
            ListFormat::Json => json::pretty(listing)?,
            ListFormat::Csv => csv::render(listing, taken == 1)?,
            ListFormat::Table if listing.gpus.is_empty() && listing.error.is_some() => {
                String::new()
            }
            ListFormat::Table => output::gpus::render(&samples, &view, Page::for_stdout()),
        };
        if args.watch && format == ListFormat::Table {
            begin_frame(taken);
        }
        let has_reader = print(&text)?;
        if let Some(error) = &listing.error {
            crate::complain(error);
            return Ok(Exit::Failure);
        }
        if !args.watch || !has_reader || args.count == Some(taken) {
            return Ok(Exit::Success);
        }
        while started.elapsed() < args.interval && supervisor.cutoff().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    Ok(if args.watch { Exit::Success } else { Exit::Interrupted })
}

/// Writes past the stream that strips colours, since NO_COLOR does not mean no redrawing.
fn begin_frame(number: u64) {
    let separator = match number {
        1 if stdout().is_terminal() => CLEAR_SCREEN,
        _ if stdout().is_terminal() => CLEAR_FRAME,
        1 => "",
        _ => "\n",
    };
    let _ = stdout().write_all(separator.as_bytes());
}
