//! The report for a GitHub issue.

use anyhow::Result;
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::report::{App, Finding, Fix, Form, Report, Status, TestedFixes};
use rocdxg_doctor_checks::tables::drivers;

use super::finding::qualifiers;
use super::table::apps;
use super::{REDACTED, json, log_details, place_words, printable, status_word, suitable_form};

/// GitHub takes 65,536 characters, and the reporter needs some for their own words.
const MOST_CHARACTERS: usize = 62_000;

pub fn render(report: &Report) -> Result<String> {
    let mut sections = vec![heading(report), environment(&report.facts)];
    sections.extend(report.tested_fixes.iter().map(tested_fixes));
    sections.extend(report.findings.iter().map(finding));
    sections.extend([list_of_apps(report), checks(report)]);

    // Triage needs only the facts, so the JSON gives up its copy of the prose before the prose goes.
    let facts_only = Report { findings: Vec::new(), checks: Vec::new(), ..report.clone() };
    let fits = |sections: &[String], json: &str| {
        sections.iter().map(String::len).sum::<usize>() + json.len() < MOST_CHARACTERS
    };
    let mut folded = fold(report)?;
    if !fits(&sections, &folded) {
        folded = fold(&facts_only)?;
    }
    if !fits(&sections[..1], &folded) {
        folded = "The JSON is too large for an issue. Attach the file of `--output report.json`.\n"
            .into();
    }
    while !fits(&sections, &folded) && sections.len() > 1 {
        sections.pop();
    }
    sections.push(folded);
    sections.retain(|section| !section.is_empty());
    Ok(sections.join("\n"))
}

fn fold(report: &Report) -> Result<String> {
    let json = json::one_line(report)?;
    Ok(format!(
        "<details>\n<summary>JSON, for <code>rocdxg-doctor triage</code></summary>\n\n```json\n{json}```\n\n</details>\n"
    ))
}

/// `text` as Markdown that shows exactly that text, and mentions nobody.
pub(super) fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '@' => "@\u{2060}".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '#' => "\\#\u{2060}".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let short: String = printable(text).chars().take(1000).map(escape).collect();
    short.replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

/// A fence that is longer than any run of backticks in it.
pub(super) fn fenced(language: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| printable(line) + "\n").collect();
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{body}{fence}\n")
}

pub(super) fn commands(lines: &[String], is_redacted: bool) -> String {
    fenced("sh", lines) + &if is_redacted { format!("\n{REDACTED}\n") } else { String::new() }
}

pub(super) fn blocks_of(fix: &Fix) -> impl Iterator<Item = String> {
    let settings =
        (!fix.compose_settings.is_empty()).then(|| fenced("yaml", &fix.compose_settings));
    settings
        .into_iter()
        .chain((!fix.commands.is_empty()).then(|| commands(&fix.commands, fix.redacted)))
}

fn tested_fixes(tested: &TestedFixes) -> String {
    let (form, lines) = suitable_form(tested);
    let block = commands(lines, tested.redacted.contains(&form));
    let mut text = format!("### Tested fixes\n\n{block}");
    for (form, name) in [(Form::Systemd, "systemd"), (Form::Container, "a container")] {
        if tested.redacted.contains(&form) {
            text += &format!(
                "\nThe JSON's lines for {name} were redacted, and do not work as they stand.\n"
            );
        }
    }
    text
}

fn list_of_apps(report: &Report) -> String {
    let entry = |app: &App| {
        let text = format!("{}: {}", apps::label(app.status), apps::description(app, report));
        format!("\n{}\n\n{}", plain(&text), fenced("sh", std::slice::from_ref(&app.command)))
    };
    let entries = String::from_iter(report.apps.iter().map(entry));
    if entries.is_empty() { entries } else { format!("### Apps\n{entries}") }
}

fn heading(report: &Report) -> String {
    let notes: String = report.notes.iter().map(|note| format!("\n{}\n", plain(note))).collect();
    let verdict = report.verdict.to_string().to_uppercase();
    format!(
        "## rocdxg-doctor {}: {verdict}\n\n**{}.**\n{notes}",
        report.tool.version,
        plain(&report.summary)
    )
}

/// The fields of AMD's issue form, and then those that WSL adds.
fn environment(facts: &Facts) -> String {
    let mut rows: Vec<(&str, String)> = facts.log.iter().flat_map(log_details).collect();
    if let Some(platform) = facts.platform.known() {
        let or_unknown = |value: Option<String>| value.unwrap_or("unknown".into());
        rows.push((
            "Operating System",
            or_unknown(platform.distribution.known().map(|d| d.name.clone())),
        ));
        rows.push(("CPU", or_unknown(platform.cpu.clone())));
        let adapters =
            facts.adapters().iter().filter(|adapter| !adapter.is_software()).map(|adapter| {
                let mut parts = vec![adapter.label()];
                parts.extend(adapter.device_id().map(|id| id.to_string()));
                parts.extend(adapter.gfx().map(|gfx| gfx.to_string()));
                parts.extend(adapter.driver.known().map(|driver| format!("driver {driver}")));
                parts.extend(
                    adapter
                        .driver
                        .known()
                        .and_then(|d| drivers::adrenalin(*d))
                        .map(|r| format!("Adrenalin {r}")),
                );
                parts.extend(adapter.wddm.known().map(|wddm| format!("WDDM {wddm}")));
                parts.join(", ")
            });
        let mut gpus: Vec<_> = adapters.collect();
        if let (true, Some(trial)) = (gpus.is_empty(), facts.trials.last()) {
            gpus.extend(trial.observed.devices.iter().map(|device| device.name.clone()));
        }
        rows.extend(gpus.into_iter().map(|gpu| ("GPU", gpu)));
        for consumer in facts.targets() {
            rows.push((
                "ROCm Version",
                or_unknown(consumer.runtime.known().map(|runtime| runtime.label())),
            ));
            rows.extend(consumer.bridge.known().map(|bridge| ("ROCm Component", bridge.label())));
        }
        rows.extend(
            facts
                .python()
                .and_then(|python| python.torch.known())
                .map(|torch| ("PyTorch", torch.version.clone())),
        );
        rows.extend(facts.windows_build().map(|build| ("Windows", build.to_string())));
        rows.push(("Kernel", platform.kernel.clone()));
    }
    let body: String =
        rows.iter().map(|(name, value)| format!("| {name} | {} |\n", plain(value))).collect();
    if body.is_empty() { body } else { format!("| Environment | |\n|---|---|\n{body}") }
}

fn finding(finding: &Finding) -> String {
    let severity = status_word(finding.severity.into()).to_uppercase();
    let basis = qualifiers(finding.inferred, finding.allowed);
    let mut parts = vec![format!(
        "### {severity}: `{}`{basis}\n\n**{}.**\n",
        finding.id,
        plain(&finding.headline())
    )];
    if !finding.evidence.is_empty() {
        parts.push(fenced(
            "text",
            &finding.evidence.iter().map(|line| format!("- {line}")).collect::<Vec<_>>(),
        ));
    }
    if !finding.also_possible.is_empty() {
        parts.push(format!("Also possible: `{}`.\n", finding.also_possible.join("`, `")));
    }
    parts.extend(
        finding.decide_with.map(|command| format!("To make sure of the cause, run `{command}`.\n")),
    );
    for fix in &finding.fixes {
        let source = fix.source.as_ref().map_or(String::new(), |url| format!("; [source]({url})"));
        parts.push(format!(
            "Fix{}: {} ({}{source}).\n",
            place_words(fix.place),
            plain(&fix.summary),
            fix.standing()
        ));
        parts.extend(blocks_of(fix));
    }
    parts.extend(finding.ruled_out.iter().map(|fix| {
        format!("This was tried, and did not help:\n\n{}", commands(&fix.commands, fix.redacted))
    }));
    parts.join("\n")
}

fn checks(report: &Report) -> String {
    let shown = report.checks.iter().filter(|check| check.status != Status::Skip);
    let rows = String::from_iter(shown.map(|check| {
        let (word, summary) = (status_word(check.status), plain(&check.summary));
        let mark = if report.allows(check) { " (allowed)" } else { "" };
        format!("| {word} | `{}` | {summary}{mark} |\n", check.id)
    }));
    if rows.is_empty() {
        rows
    } else {
        format!("### Checks\n\n| | Check | Result |\n|---|---|---|\n{rows}")
    }
}
