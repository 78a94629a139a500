//! Getting a report to standard output, a file and GitHub's step summary.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::redact::Identity;
use rocdxg_doctor_checks::report::{Report, Verdict};
use tempfile::NamedTempFile;

use crate::cli::{Format, OutputArgs};
use crate::files;
use crate::render::{Page, github, json, markdown, table};

/// Prints in colour on a terminal only. Returns false if the reader has gone, which is no error.
pub fn print(text: &str) -> Result<bool> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => bail!("cannot write to standard output: {}", files::reason(&error)),
    }
}

impl OutputArgs {
    /// Fails before a long run if its file could not be written after it.
    pub(super) fn check(&self) -> Result<()> {
        match &self.output {
            Some(path) if path.is_dir() => bail!("cannot write {}: it is a folder", path.display()),
            Some(path) if !is_a_stream(path) => {
                scratch_for(path).map(drop).map_err(|e| cannot_write(path, &e))
            }
            _ => Ok(()),
        }
    }

    /// Redacts, judges and prints. `notes` come before the report's own.
    pub(super) fn deliver(
        &self,
        facts: Facts,
        identity: &Identity,
        notes: Vec<String>,
    ) -> Result<Verdict> {
        let (facts, notes) = match self.no_redact {
            true => (facts, notes),
            false => {
                let notes = notes.iter().map(|note| identity.redact_text(note)).collect();
                (identity.redact(&facts).context("cannot redact the report")?, notes)
            }
        };
        let mut report = judge(facts);
        report.notes.splice(0..0, notes);

        let chosen = if self.json { Some(Format::Json) } else { self.format };
        let shown = match (chosen, &self.output) {
            (Some(Format::Github), _) => Format::Github,
            (Some(format), None) => format,
            _ => Format::Table,
        };
        // Whichever of these fails, the others are still done, so that the run is not lost.
        let saved = self.output.as_deref().map_or(Ok(()), |path| self.save(&report, chosen, path));
        let summarised =
            if shown == Format::Github { append_step_summary(&report) } else { Ok(()) };
        print(&self.render(&report, shown, Page::for_stdout())?)?;
        saved.and(summarised).map(|()| report.verdict)
    }

    fn render(&self, report: &Report, format: Format, page: Page) -> Result<String> {
        match format {
            Format::Table => Ok(table::render(report, self.verbose, page)),
            Format::Json => json::pretty(report),
            Format::Markdown => markdown::render(report),
            Format::Github => Ok(github::render(report)),
        }
    }

    fn save(&self, report: &Report, chosen: Option<Format>, path: &Path) -> Result<()> {
        let by_name = if path.extension().is_some_and(|kind| kind == "md") {
            Format::Markdown
        } else {
            Format::Json
        };
        let format = chosen.filter(|format| *format != Format::Github).unwrap_or(by_name);
        let text =
            anstream::adapter::strip_str(&self.render(report, format, Page::of_width(80))?)
                .to_string();
        write_atomically(path, &text).map_err(|error| cannot_write(path, &error))
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {}", path.display(), files::reason(error))
}

/// A device or a pipe cannot be replaced, only written to.
fn is_a_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
        || path.starts_with("/dev/fd")
        || path == Path::new("/dev/stdout")
}

/// A new file beside the one that `path` leads to, with the same mode, and that file's path.
fn scratch_for(path: &Path) -> io::Result<(NamedTempFile, std::path::PathBuf)> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(Path::new("/"));
    // tempfile's own error would name the scratch file instead of the cause.
    fs::metadata(folder)?;
    let mode = fs::metadata(&target)
        .map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
    let scratch = tempfile::Builder::new()
        .permissions(mode)
        .tempfile_in(folder)
        .map_err(|error| error.kind())?;
    Ok((scratch, target))
}

fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    if is_a_stream(path) {
        return OpenOptions::new().append(true).open(path)?.write_all(text.as_bytes());
    }
    let (mut scratch, target) = scratch_for(path)?;
    scratch.as_file_mut().write_all(text.as_bytes())?;
    scratch.as_file().sync_all()?;
    scratch.persist(target).map(drop).map_err(|failure| failure.error)
}

fn append_step_summary(report: &Report) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let text = format!("\n{}", markdown::render(report)?);
    let appended = OpenOptions::new()
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    appended.map_err(|error| cannot_write(path.as_ref(), &error))
}
