//! Getting a report to standard output, a file and GitHub's step summary.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anstream::AutoStream;
use anyhow::{Context, Result, anyhow, bail};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::report::{Report, Verdict};
use signal_hook::consts::SIGXFSZ;

use super::destination::{Destination, is_the_input, step_summary};
use crate::cli::{Format, OutputArgs};
use crate::files;
use crate::probes::threads::side_by_side;
use crate::render::{Page, github, json, markdown, table};

/// Prints in colour on a terminal only. Returns false if the reader has gone, which is no error.
pub fn print(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    // Stripped first, so that it takes one write and not one for each piece between colours.
    let mut bytes = AutoStream::new(Vec::new(), AutoStream::choice(&stdout));
    bytes.write_all(text.as_bytes())?;
    match stdout.write_all(&bytes.into_inner()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => bail!("cannot write to standard output: {}", files::reason(&error)),
    }
}

impl OutputArgs {
    /// The file to write. `-` is none, but standard output.
    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// Fails before a long run if its file could not be written after it, or is one of `inputs`.
    pub(super) fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let Some(path) = self.file() else { return Ok(()) };
        if path.is_dir() {
            bail!("cannot write {}: it is a folder", path.display());
        }
        if inputs.into_iter().any(|input| is_the_input(path, input)) {
            bail!("cannot write {}: it is also an input; name another file", path.display());
        }
        Destination::of(path).and_then(Destination::check).map_err(|e| cannot_write(path, &e))
    }

    /// Judges, redacts and prints. `notes` come before the report's own.
    pub(super) fn deliver(
        &self,
        facts: Facts,
        identity: &Identity,
        notes: Vec<String>,
    ) -> Result<Verdict> {
        let draft = || (!self.no_redact).then(|| identity.draft(&facts)).transpose();
        let (draft, real) = side_by_side(draft, || judge(facts.clone()));
        let draft = draft.context("cannot redact the report")?;
        let report = |format: Format, draft| -> Result<Report> {
            let reader = if format == Format::Table { Reader::Owner } else { Reader::Public };
            let (mut report, notes) = match draft {
                None => (real.clone(), notes.clone()),
                Some(draft) => (
                    identity.finish(draft, &real, reader).context("cannot redact the report")?,
                    notes.iter().map(|note| identity.redact_text(note)).collect(),
                ),
            };
            report.notes.splice(0..0, notes);
            Ok(report)
        };

        let chosen = if self.json { Some(Format::Json) } else { self.format };
        let shown = match (chosen, self.file()) {
            (Some(Format::Github), _) => Format::Github,
            (Some(format), None) => format,
            (None, None) if self.output.is_some() => Format::Json,
            _ => Format::Table,
        };
        // A limit on file size then fails the write, rather than killing us in the middle of it.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        // Whichever of these fails, the others are still done, so that the run is not lost.
        let saved = self.file().map_or(Ok(()), |path| {
            let format = chosen.filter(|own| *own != Format::Github).unwrap_or(format_of(path));
            self.save(&report(format, draft.clone())?, format, path)
        });
        let report = report(shown, draft)?;
        let summarised =
            if shown == Format::Github { append_step_summary(&report) } else { Ok(()) };
        print(&self.render(&report, shown, Page::for_stdout())?)?;
        saved.and(summarised).map(|()| real.verdict)
    }

    fn render(&self, report: &Report, format: Format, page: Page) -> Result<String> {
        match format {
            Format::Table => Ok(table::render(report, self.verbose, page)),
            Format::Json => json::pretty(report),
            Format::Markdown => markdown::render(report),
            Format::Github => Ok(github::render(report)),
        }
    }

    fn save(&self, report: &Report, format: Format, path: &Path) -> Result<()> {
        let text =
            anstream::adapter::strip_str(&self.render(report, format, Page::of_width(80))?)
                .to_string();
        Destination::of(path).and_then(|to| to.write(&text)).map_err(|e| cannot_write(path, &e))
    }
}

fn format_of(path: &Path) -> Format {
    if path.extension().is_some_and(|kind| kind == "md") { Format::Markdown } else { Format::Json }
}

fn cannot_write(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {}", path.display(), files::reason(error))
}

fn append_step_summary(report: &Report) -> Result<()> {
    let Some(path) = step_summary() else { return Ok(()) };
    let text = format!("\n{}", markdown::render(report)?);
    let appended = OpenOptions::new()
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    appended.map_err(|error| cannot_write(&path, &error))
}
