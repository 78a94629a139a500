//! The tested fixes: the one form that suits the target, and the others.

use std::collections::BTreeSet;

use rocdxg_doctor_checks::facts::{Host, Source};
use rocdxg_doctor_checks::report::{Form, Report, Severity, TestedFixes};
use rocdxg_doctor_checks::text::shell::quote;

use super::style::{instruction, say_if_redacted};
use crate::output::env_command::env_command;
use crate::output::{Page, suitable_form};

/// The commands to paste, under a line that says where.
pub struct Block<'a> {
    pub lead: &'static str,
    commands: &'a [String],
    /// Whether `fix` would make the same change by itself.
    is_beside_fix: bool,
    is_redacted: bool,
    /// The same changes for a wsl line, where the run comes from Windows.
    for_a_shortcut: Option<String>,
}

impl<'a> Block<'a> {
    pub fn of(report: &'a Report) -> Option<Self> {
        let tested = report.tested_fixes.as_ref()?;
        let (form, commands) = suitable_form(tested);
        let is_redacted = tested.redacted.contains(&form);
        let is_in_a_container = report.facts.host() == Some(Host::Wsl2Container);
        let is_a_service = report
            .facts
            .program
            .as_ref()
            .is_some_and(|program| matches!(program.source, Source::Unit(_)));
        let container = report.facts.container.as_ref();
        let lead = match (form, is_in_a_container, is_redacted) {
            _ if container.is_some_and(|container| container.compose.is_some()) => {
                "Run this, to put the fixes in an override file for Compose, with an undo"
            }
            _ if container.is_some() => "Paste this, to start the container with the fixes",
            (Form::ForProgram, _, false) if is_a_service => {
                "Paste this, to change the service and restart it"
            }
            (Form::ForProgram, _, false) if report.facts.from_windows.is_some() => {
                "Or paste this into a WSL terminal. Its exports do not reach a shortcut"
            }
            (Form::ForProgram, _, false) => "Paste this, then start the program again",
            (Form::ForProgram, _, true) => "For a shell, before the program is started again",
            (_, true, false) => "Paste this into the container's shell, then start the program",
            (_, true, true) => "For the container's shell",
            (_, false, false) if report.facts.from_windows.is_some() => {
                "Or paste this into a WSL terminal, for programs that you start from it"
            }
            (_, false, false) => {
                "Paste this into your shell instead, for programs that you start from it"
            }
            (_, false, true) => "For one shell",
        };
        let for_a_shortcut = (form == Form::Commands).then(|| for_a_shortcut(report)).flatten();
        Some(Self {
            lead,
            commands,
            is_beside_fix: container.is_none(),
            is_redacted,
            for_a_shortcut,
        })
    }

    pub fn write(&self, page: &mut Page) {
        if let Some(words) = &self.for_a_shortcut {
            let hint = "In your shortcut or script, put this just before the program's name:";
            page.styled("", hint, instruction());
            page.verbatim(4, words);
        } else if self.is_beside_fix {
            let hint =
                "To apply the fix for good, with an undo, use rocdxg-doctor fix in place of run.";
            page.styled("", hint, instruction());
        }
        page.styled("", &format!("{}:", self.lead), instruction());
        self.commands.iter().for_each(|command| page.command(4, command));
        say_if_redacted(self.is_redacted, page);
    }
}

/// `None` if a value would need quotes, which each of Windows' shells reads in its own way.
fn for_a_shortcut(report: &Report) -> Option<String> {
    report.facts.from_windows.as_ref()?;
    let faults = report.findings.iter().filter(|finding| finding.severity != Severity::Info);
    let tested = faults.flat_map(|finding| &finding.fixes).filter(|fix| fix.tested);
    let changes: BTreeSet<_> = tested.map(|fix| fix.change().cloned()).collect::<Option<_>>()?;
    Some(env_command(changes, &report.facts, quote))
        .filter(|words| !words.contains(['\'', '"', '%']))
}

pub fn other_forms(report: &Report, page: &mut Page) {
    let Some(tested) = report.tested_fixes.as_ref().filter(|_| report.facts.container.is_none())
    else {
        return;
    };
    let TestedFixes { commands, systemd, container, in_container, for_program, redacted } = tested;
    page.blank();
    page.paragraph("", "For a systemd unit, the tested fixes go under [Service]:");
    systemd.iter().for_each(|line| page.verbatim(4, line));
    say_if_redacted(redacted.contains(&Form::Systemd), page);
    if !container.is_empty() {
        page.paragraph("", "For a container, they go after docker run:");
        container.iter().for_each(|flag| page.verbatim(4, flag));
        say_if_redacted(redacted.contains(&Form::Container), page);
    }
    if !in_container.is_empty() {
        page.paragraph("", "Inside a container, run this before the program:");
        in_container.iter().for_each(|command| page.command(4, command));
    }
    if !for_program.is_empty() {
        page.paragraph("", "For other programs, run this in the shell that starts them:");
        commands.iter().for_each(|command| page.command(4, command));
        say_if_redacted(redacted.contains(&Form::Commands), page);
    }
}
