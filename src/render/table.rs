//! The report for a person at a terminal.

use owo_colors::Style;
use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::report::{
    CheckResult, Finding, Fix, Report, Severity, Status, TestedFixes, Verdict,
};

use super::{Page, log_details, place_words, status_word};

/// The checks whose summary is worth a row when nothing is wrong.
const HEADLINERS: [CheckId; 7] = [
    CheckId::Platform,
    CheckId::WindowsBuild,
    CheckId::Adapters,
    CheckId::VramAvail,
    CheckId::Runtime,
    CheckId::MatmulLadder,
    CheckId::Torch,
];
const BRIEF_EVIDENCE: usize = 4;

fn colour(status: Status) -> Style {
    match status {
        Status::Pass => Style::new().green(),
        Status::Info => Style::new().cyan(),
        Status::Warn | Status::Unknown => Style::new().yellow().bold(),
        Status::Fail => Style::new().red().bold(),
        Status::Skip => Style::new().dimmed(),
    }
}

pub fn render(report: &Report, verbose: bool, mut page: Page) -> String {
    page.table(&check_rows(report, verbose));
    let details = report.facts.log.iter().flat_map(log_details);
    page.table(
        &details.map(|(name, value)| ([name.into(), value], Style::new())).collect::<Vec<_>>(),
    );
    page.blank();
    let status = match report.verdict {
        Verdict::Ready => Status::Pass,
        Verdict::Degraded => Status::Warn,
        Verdict::Broken => Status::Fail,
        Verdict::Inconclusive => Status::Unknown,
    };
    page.styled(
        "",
        &format!("{}: {}.", report.verdict.to_string().to_uppercase(), report.summary),
        colour(status).bold(),
    );

    // Beside a failure, the rest gets a line each. A log has no table, so there it all shows.
    let gravest = report.findings.first().map_or(Severity::Info, |finding| finding.severity);
    let in_full = |finding: &&Finding| {
        verbose
            || report.checks.is_empty()
            || (finding.severity == gravest && gravest != Severity::Info)
    };
    let (full, brief): (Vec<_>, Vec<_>) = report.findings.iter().partition(in_full);
    let mut shown = Vec::new();
    for finding in full {
        if finding.summary != report.summary {
            page.blank();
            let status = Status::from(finding.severity);
            page.styled(
                "",
                &format!("{}: {}.", status_word(status).to_uppercase(), finding.summary),
                colour(status),
            );
        }
        details_of(finding, verbose, &mut shown, &mut page);
    }
    if let Some(tested) = &report.tested_fixes {
        paste_block(tested, &mut page);
    }
    page.blank();
    page.table(
        &brief
            .iter()
            .map(|f| {
                (
                    [status_word(f.severity.into()).into(), format!("{} [{}]", f.summary, f.id)],
                    colour(f.severity.into()),
                )
            })
            .collect::<Vec<_>>(),
    );
    page.blank();
    report.notes.iter().for_each(|note| page.paragraph("", note));
    if !verbose && !report.findings.is_empty() {
        page.styled(
            "",
            "More: --verbose, or rocdxg-doctor explain ID for an [id] above.",
            Style::new().dimmed(),
        );
    }
    page.finish().trim_end().to_owned() + "\n"
}

fn check_rows(report: &Report, verbose: bool) -> Vec<([String; 3], Style)> {
    let row = |status, name: &str, text: String| {
        ([status_word(status).into(), name.into(), text], colour(status))
    };
    let has_failure = report.checks.iter().any(|check| check.status == Status::Fail);
    let has_own_row = |check: &&CheckResult| match check.status {
        _ if verbose => true,
        Status::Fail => true,
        Status::Warn => !has_failure,
        Status::Unknown => report.verdict == Verdict::Inconclusive,
        Status::Pass | Status::Info => HEADLINERS.contains(&check.id) && !has_failure,
        Status::Skip => false,
    };
    let (own, grouped): (Vec<_>, Vec<_>) = report.checks.iter().partition(has_own_row);
    let mut rows = Vec::new();
    for check in own {
        rows.push(row(check.status, check.id.name(), check.summary.clone()));
        let evidence = check.evidence.iter().filter(|_| verbose);
        rows.extend(
            evidence
                .map(|line| ([String::new(), String::new(), format!("- {line}")], Style::new())),
        );
    }
    let groups =
        [&[Status::Warn][..], &[Status::Pass, Status::Info], &[Status::Unknown], &[Status::Skip]];
    for statuses in groups {
        let names: Vec<_> =
            grouped.iter().filter(|c| statuses.contains(&c.status)).map(|c| c.id.name()).collect();
        match names[..] {
            [] => {}
            [name] => rows.extend(
                grouped
                    .iter()
                    .find(|c| c.id.name() == name)
                    .map(|c| row(c.status, name, c.summary.clone())),
            ),
            _ if statuses == [Status::Skip] && names.len() > 6 => {
                rows.push(row(Status::Skip, &format!("{} checks", names.len()), "not run".into()))
            }
            _ => rows.push(row(statuses[0], &format!("{} checks", names.len()), names.join(", "))),
        }
    }
    rows
}

fn details_of<'a>(finding: &'a Finding, verbose: bool, shown: &mut Vec<&'a Fix>, page: &mut Page) {
    let basis = if finding.inferred { " Inferred, not observed." } else { "" };
    page.styled("  ", &format!("[{}]{basis}", finding.id), Style::new().dimmed());
    for line in finding.evidence.iter().take(if verbose { usize::MAX } else { BRIEF_EVIDENCE }) {
        page.paragraph("  - ", line);
    }
    if !finding.also_possible.is_empty() {
        page.paragraph("  ", &format!("Also possible: {}.", finding.also_possible.join(", ")));
    }
    if let Some(command) = finding.decide_with {
        page.paragraph("  ", "This would decide, on the machine itself:");
        page.command(6, command);
    }
    for fix in &finding.ruled_out {
        page.paragraph("  ", &format!("Tried and ruled out: {}", fix.commands.join("; ")));
    }
    let (repeated, new): (Vec<_>, Vec<_>) =
        finding.fixes.iter().partition(|fix| shown.contains(fix));
    for fix in new {
        page.paragraph(
            "  ",
            &format!("Fix{}: {} ({}).", place_words(fix.place), fix.summary, fix.standing()),
        );
        fix.commands.iter().for_each(|command| page.command(6, command));
        if let Some(source) = fix.source.as_ref().filter(|_| verbose || !fix.tested) {
            page.styled("      ", &format!("# {source}"), Style::new().dimmed());
        }
        shown.push(fix);
    }
    if !repeated.is_empty() {
        page.paragraph("  ", &format!("See also the fix above: {}.", repeated[0].summary));
    }
}

fn paste_block(tested: &TestedFixes, page: &mut Page) {
    page.blank();
    page.styled("", "Paste this to apply what was tested:", Style::new().green().bold());
    tested.commands.iter().for_each(|command| page.command(4, command));
    page.blank();
    page.paragraph("", "To make it last, add it to ~/.bashrc. In a systemd unit, under [Service]:");
    tested.systemd.iter().for_each(|line| page.verbatim(4, line));
    if !tested.container.is_empty() {
        page.paragraph("", "For a container, add to docker run:");
        page.command(4, &tested.container.join(" "));
    }
}
