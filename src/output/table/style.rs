//! The colours and marks that the parts of the table share.

use owo_colors::Style;
use rocdxg_doctor_checks::report::{Fix, Status, Verdict};

use crate::output::{Page, REDACTED};

pub fn colour(status: Status) -> Style {
    match status {
        Status::Pass => Style::new().green(),
        Status::Info => Style::new().cyan(),
        Status::Warn | Status::Unknown => Style::new().yellow().bold(),
        Status::Fail => Style::new().red().bold(),
        Status::Skip => Style::new().dimmed(),
    }
}

pub fn verdict_colour(verdict: Verdict) -> Style {
    colour(match verdict {
        Verdict::Ready => Status::Pass,
        Verdict::Degraded => Status::Warn,
        Verdict::Broken => Status::Fail,
        Verdict::Inconclusive => Status::Unknown,
    })
}

pub fn verdict_line(verdict: Verdict, text: &str, page: &mut Page) {
    let word = verdict.to_string().to_uppercase();
    page.styled("", &format!("{word}: {text}"), verdict_colour(verdict).bold());
}

pub fn aside() -> Style {
    Style::new().dimmed()
}

/// For the line that tells the reader what to do.
pub fn instruction() -> Style {
    Style::new().green().bold()
}

pub fn say_if_redacted(is_redacted: bool, page: &mut Page) {
    if is_redacted {
        page.styled("  ", REDACTED, Style::new().yellow().bold());
    }
}

/// A fix's commands, with the mark of redaction and the link to its source.
pub fn commands_of(fix: &Fix, page: &mut Page) {
    fix.compose_settings.iter().for_each(|line| page.verbatim(4, line));
    fix.commands.iter().for_each(|command| page.command(4, command));
    say_if_redacted(fix.redacted, page);
    if let Some(source) = &fix.source {
        page.styled("    ", &format!("# {source}"), aside());
    }
}
