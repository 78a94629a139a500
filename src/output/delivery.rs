//! Getting a report to standard output, a file and GitHub's step summary.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anstream::AutoStream;
use anyhow::{Result, anyhow, bail};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::report::Note;
use rocdxg_doctor_checks::report::Report;
use signal_hook::consts::SIGXFSZ;

use super::destination::{Destination, is_the_input, step_summary};
use super::judged::JudgedReport;
use super::{Page, github, json, junit, markdown, reply, table};
use crate::cli::{Format, OutputArgs};
use crate::exit::Exit;
use crate::files;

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
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// Fails before a long run if its file could not be written after it, or is one of `inputs`.
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let Some(path) = self.file() else { return Ok(()) };
        if path.is_dir() {
            bail!("cannot write {}: it is a directory", path.display());
        }
        if inputs.into_iter().any(|input| is_the_input(path, input)) {
            bail!("cannot write {}: it is also an input; name another file", path.display());
        }
        Destination::of(path).and_then(Destination::check).map_err(|e| cannot_write(path, &e))
    }

    /// Judges, redacts and prints. `notes` come before the report's own, and with `strict` a
    /// warning is a failure.
    pub fn deliver(
        &self,
        facts: Facts,
        identity: &Identity,
        notes: Vec<Note>,
        strict: bool,
    ) -> Result<Exit> {
        self.deliver_judged(
            &JudgedReport::new(facts, (!self.no_redact).then_some(identity), notes)?,
            strict,
        )
    }

    pub fn deliver_judged(&self, judged: &JudgedReport, strict: bool) -> Result<Exit> {
        let report = |format: Format| {
            judged.report(if format == Format::Table { Reader::Owner } else { Reader::Public })
        };
        let shown = self.shown_format();
        survive_size_limit()?;
        // Whichever of these fails, the others are still done, so that the run is not lost.
        let saved = self.saved_format().map_or(Ok(()), |format| {
            self.save(&self.render(&report(format)?, format, strict, Page::of_width(80))?)
        });
        let report = report(shown)?;
        let summarised =
            if shown == Format::Github { append_step_summary(&report) } else { Ok(()) };
        print(&self.render(&report, shown, strict, Page::for_stdout())?)?;
        saved.and(summarised).map(|()| judged.exit(strict))
    }

    fn chosen_format(&self) -> Option<Format> {
        if self.json { Some(Format::Json) } else { self.format }
    }

    /// The format of standard output.
    pub fn shown_format(&self) -> Format {
        match (self.chosen_format(), self.file()) {
            (Some(Format::Github), _) => Format::Github,
            (Some(format), None) => format,
            (None, None) if self.output.is_some() => Format::Json,
            _ => Format::Table,
        }
    }

    /// The format of the file, if there is one to write.
    pub fn saved_format(&self) -> Option<Format> {
        let chosen = self.chosen_format().filter(|format| *format != Format::Github);
        self.file().map(|path| chosen.unwrap_or(format_of(path)))
    }

    fn render(&self, report: &Report, format: Format, strict: bool, page: Page) -> Result<String> {
        match format {
            Format::Table => Ok(table::render(report, self.verbose, page)),
            Format::Json => json::pretty(report),
            Format::Markdown => markdown::render(report),
            Format::Reply => Ok(reply::render(report)),
            Format::Github => Ok(github::render(report)),
            Format::Junit => junit::render(report, strict),
        }
    }

    /// Writes the file, if there is one, without colours.
    pub fn save(&self, text: &str) -> Result<()> {
        let Some(path) = self.file() else { return Ok(()) };
        let text = anstream::adapter::strip_str(text).to_string();
        Destination::of(path).and_then(|to| to.write(&text)).map_err(|e| cannot_write(path, &e))
    }
}

/// A limit on file size then fails a write, rather than killing us in the middle of it.
pub fn survive_size_limit() -> Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

fn format_of(path: &Path) -> Format {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("md") => Format::Markdown,
        Some("xml") => Format::Junit,
        _ => Format::Json,
    }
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
