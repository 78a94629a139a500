//! `triage --each`: every file is judged alone.

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::report::Report;

use crate::cli::{Format, OutputArgs};
use crate::exit::Exit;
use crate::input::source::{self, OutputGuard};
use crate::input::{self, Reading};
use crate::output::delivery::survive_size_limit;
use crate::output::each::{Entry, Tally};
use crate::output::judged::{JudgedReport, redacted};
use crate::output::{Page, json, print};
use crate::probes::environment;

pub fn main(paths: &[PathBuf], strict: bool, output: &OutputArgs) -> Result<Exit> {
    check(output)?;
    source::check_standard_input(paths)?;
    output.check(paths)?;
    survive_size_limit()?;
    let identity = (!output.no_redact).then(environment::identity);
    let (mut exit, mut saved) = (Exit::Success, String::new());
    let mut tally = Tally::default();
    let guard = OutputGuard::of(output.file());
    for path in paths {
        let entry = entry(path, &guard, identity.as_ref());
        let own = entry.report().map_or(Exit::Usage, |report| Exit::for_report(report, strict));
        exit = std::cmp::max_by_key(exit, own, gravity);
        if let Some(format) = output.saved_format() {
            saved += &render(&entry, format, None)?;
        }
        tally.add(&entry);
        let terminal = stdout().is_terminal().then(Page::for_stdout);
        print(&render(&entry, output.shown_format(), terminal)?)?;
    }
    if stdout().is_terminal() && output.shown_format() == Format::Table && paths.len() > 1 {
        print(&tally.counts(Page::for_stdout()))?;
    }
    guard.check()?;
    output.save(&saved).map(|()| exit)
}

fn check(output: &OutputArgs) -> Result<()> {
    ensure!(
        !output.verbose,
        "--each prints one line per file, so --verbose does not apply. Use --json for every detail"
    );
    match (output.shown_format(), output.saved_format()) {
        (Format::Table | Format::Json, None | Some(Format::Table | Format::Json)) => Ok(()),
        _ if output.format.is_none() => {
            bail!("--each cannot write Markdown. Give --output a name such as verdicts.jsonl")
        }
        _ => bail!(
            "--each takes --format table or json. For another format, give one file at a time"
        ),
    }
}

/// A file that was not judged outranks every verdict, since it might have had any of them.
fn gravity(exit: &Exit) -> u8 {
    match exit {
        Exit::Success => 0,
        Exit::Inconclusive => 1,
        Exit::Failure => 2,
        Exit::Usage | Exit::Interrupted => 3,
    }
}

fn entry(path: &Path, guard: &OutputGuard, identity: Option<&Identity>) -> Entry {
    let name = source::name(path);
    let outcome = report(path, guard, identity).map_err(|error| {
        let reason = format!("{error:#}");
        redacted(reason.strip_prefix(&format!("{name}: ")).unwrap_or(&reason), identity)
    });
    Entry::new(redacted(&name, identity), outcome)
}

fn report(path: &Path, guard: &OutputGuard, identity: Option<&Identity>) -> Result<Report> {
    let Reading { facts, notes, .. } = input::read(std::iter::once(guard.open(path)))?;
    JudgedReport::new(facts, identity, notes)?.report(Reader::Public)
}

fn render(entry: &Entry, format: Format, terminal: Option<Page>) -> Result<String> {
    if format == Format::Json { json::one_line(entry) } else { Ok(entry.line(terminal)) }
}
