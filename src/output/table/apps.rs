//! The user's apps, each with its status and its command.

use owo_colors::Style;
use rocdxg_doctor_checks::report::{App, AppStatus, Report, Status};

use super::style::colour;
use crate::output::Page;
use crate::output::finding::qualifiers;

pub const HEADING: &str = "Your apps, each with the command that examines it:";

pub fn label(status: AppStatus) -> &'static str {
    match status {
        AppStatus::Fault => "has a fault",
        AppStatus::Works => "works",
        AppStatus::Untested => "not tested",
    }
}

/// Its name, and its fault unless that is one of the report's causes, which have lines of their own.
pub fn description(app: &App, report: &Report) -> String {
    let App { name, summary, .. } = app;
    let Some(id) = app.fault else { return name.clone() };
    let is_a_cause =
        report.findings.iter().any(|finding| finding.counts() && finding.summary == *summary);
    let claim = format!("{summary}{} [{id}]", qualifiers(app.inferred, false));
    match () {
        () if is_a_cause => name.clone(),
        () if summary.starts_with(name) => claim,
        () => format!("{name}: {claim}"),
    }
}

pub fn write(heading: &str, apps: &[App], report: &Report, page: &mut Page) {
    if apps.is_empty() {
        return;
    }
    page.blank();
    page.styled("", heading, Style::new().bold());
    for app in apps {
        let status = match app.status {
            AppStatus::Fault => Status::Warn,
            AppStatus::Works => Status::Pass,
            AppStatus::Untested => Status::Info,
        };
        let row = [format!("{:11}", label(app.status)), description(app, report)];
        page.row_with_a_command(row, &app.command, colour(status));
    }
}
