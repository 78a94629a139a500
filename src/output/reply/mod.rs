//! A short answer to post in a thread, for a reader who knows nothing of ROCm's parts.

mod certainty;

use rocdxg_doctor_checks::facts::{Origin, Source};
use rocdxg_doctor_checks::faults;
use rocdxg_doctor_checks::report::{Finding, Fix, Report, SeenSymptom, TestedFixes, Verdict};

use super::finding::claim;
use super::markdown::{blocks_of, commands, fenced, plain};
use super::table::next_step::{NextAction, NextStep, causes, is_cured};
use super::{log_details, place_words, suitable_form, terms};

const MOST_EVIDENCE: usize = 3;
const MOST_OTHERS: usize = 4;
const HOW_TO_GET_IT: &str = "To get the doctor, install Rust from rustup in WSL, and run `cargo install \
                             --locked --path .` in a copy of its source.";

pub fn render(report: &Report) -> String {
    let mut parts = match (report.verdict, causes(report).next()) {
        (Verdict::Ready, _) => ready(report),
        (Verdict::Inconclusive, _) if let Some(symptom) = report.open_symptom() => {
            unexplained(report, symptom)
        }
        (_, Some(cause)) => diagnosed(report, cause),
        (_, None) => undecided(report),
    };
    parts.extend(allowed(report));
    // Whoever posted a report has the doctor already.
    parts.extend(report.checks.is_empty().then(|| HOW_TO_GET_IT.into()));
    parts.extend(terms::explained(&parts.concat()));
    parts.extend(details(report));
    parts.push(format!(
        "_From rocdxg-doctor {}. Verdict: {}._",
        report.tool.version, report.verdict
    ));
    Vec::from_iter(parts.iter().map(|part| part.trim_end())).join("\n\n") + "\n"
}

fn ready(report: &Report) -> Vec<String> {
    let other = if allowed(report).is_some() { " other" } else { "" };
    let mut parts = vec![format!("**No{other} fault was found.** {}.", plain(&report.summary))];
    parts.extend(notes(report));
    parts.extend(ask("**If your program still fails,**", report));
    parts
}

fn diagnosed(report: &Report, cause: &Finding) -> Vec<String> {
    let mut parts = Vec::new();
    if report.verdict == Verdict::Inconclusive && report.headline != Some(cause.id) {
        parts.push(format!(
            "**It is not yet known whether ROCm works.** {}.",
            plain(&report.summary)
        ));
    }
    let label = match report.verdict {
        _ if cause.likeliest => "Likeliest cause",
        Verdict::Broken => "Cause",
        _ => "Nothing failed, but there is a warning",
    };
    parts.push(format!("**{label}:** {} (`{}`).", plain(&cause.summary), cause.id));
    parts.extend(evidence(cause));
    parts.push(format!("**How sure:** {}", certainty::of_cause(cause, report)));

    let step = NextStep::of(report);
    parts.extend(others(report, Some(cause)));
    parts.extend(report.tested_fixes.iter().flat_map(|tested| tested_fixes(tested, report)));
    parts.extend(step.iter().flat_map(|step| next_step(step, cause)));
    parts.extend(notes(report));
    parts.extend(match step.map(|step| step.action) {
        Some(NextAction::Decide(_)) => {
            vec!["**If that does not show the cause,** please post its full output.".into()]
        }
        _ => ask("**If this is wrong, or does not help,**", report),
    });
    parts
}

fn unexplained(report: &Report, symptom: &SeenSymptom) -> Vec<String> {
    let mut parts = vec![format!("**The cause is not known yet.** {}.", plain(&report.summary))];
    parts.extend(symptom.quote().map(|line| fenced("text", &[line])));
    let causes = symptom.possible_causes.iter().filter_map(|id| faults::find(id)).take(MOST_OTHERS);
    let causes =
        Vec::from_iter(causes.map(|fault| format!("- `{}`: {}.", fault.id, plain(fault.title))));
    parts.extend(
        (!causes.is_empty()).then(|| format!("**Possible causes:**\n\n{}", causes.join("\n"))),
    );
    parts.extend(others(report, None));
    parts.extend(notes(report));
    parts.extend(symptom.decide_with.into_iter().flat_map(to_decide));
    parts
}

fn to_decide(command: &str) -> [String; 2] {
    let ask = format!(
        "**To decide,** please run this in a Linux terminal{}, and post its full output:",
        for_command(command)
    );
    [ask, fenced("sh", &[command.into()])]
}

fn for_command(command: &str) -> &'static str {
    match command.rsplit(' ').next() {
        Some("COMMAND") => ", with the command that starts your program in place of `COMMAND`",
        Some("NAME") => ", with your container's name in place of `NAME`",
        _ => "",
    }
}

/// It asks for one thing only.
fn undecided(report: &Report) -> Vec<String> {
    // A run's information is about the machine, and not about why it has no verdict.
    let lead = report.findings.first().filter(|_| report.checks.is_empty());
    let is_calm = lead.is_some() && report.symptoms.is_empty();
    let heading = match allowed(report) {
        Some(_) => "It is not yet known whether ROCm works.",
        None if is_calm => "No remaining failure was found.",
        None => "The cause is not known yet.",
    };
    let mut parts = vec![format!("**{heading}** {}.", plain(&report.summary))];
    if let Some(finding) = lead {
        parts.push(format!("{} (`{}`).", plain(&claim(finding)), finding.id));
        parts.extend(evidence(finding));
    }
    parts.extend(notes(report));
    let origin = report.facts.log.as_ref().and_then(|log| log.origin);
    let is_from_elsewhere = lead.is_some() && origin.is_some_and(|origin| origin != Origin::Wsl);
    let fix = lead.and_then(|finding| finding.fixes.first());
    match (lead.and_then(|finding| finding.decide_with), fix) {
        (Some(command), _) => parts.extend(to_decide(command)),
        (None, Some(fix)) => {
            parts.extend(instruction("Next step", fix));
            parts.push("Then please post what happened, with the full output.".into());
        }
        (None, None) if is_from_elsewhere => {
            parts.extend(ask("**If the trouble is on WSL after all,**", report))
        }
        (None, None) if is_calm => parts.extend(ask("**If something still fails,**", report)),
        (None, None) => parts.extend(ask("**To decide,**", report)),
    }
    parts
}

fn evidence(finding: &Finding) -> Option<String> {
    let lines = &finding.evidence[..finding.evidence.len().min(MOST_EVIDENCE)];
    (!lines.is_empty()).then(|| fenced("text", lines))
}

fn others(report: &Report, cause: Option<&Finding>) -> Option<String> {
    let others = causes(report).filter(|other| Some(*other) != cause);
    let mut lines = Vec::from_iter(
        others.map(|finding| format!("- `{}`: {}.", finding.id, plain(&claim(finding)))),
    );
    if lines.len() > MOST_OTHERS {
        let rest = lines.split_off(MOST_OTHERS - 1).len();
        lines.push(format!("- And {rest} more."));
    }
    (!lines.is_empty()).then(|| format!("**Also found:**\n\n{}", lines.join("\n")))
}

fn allowed(report: &Report) -> Option<String> {
    let allowed = report.findings.iter().filter(|finding| finding.allowed);
    let lines = Vec::from_iter(
        allowed.map(|finding| format!("- `{}`: {}.", finding.id, plain(&claim(finding)))),
    );
    (!lines.is_empty())
        .then(|| format!("**Found, and accepted by `--allow`:**\n\n{}", lines.join("\n")))
}

fn tested_fixes(tested: &TestedFixes, report: &Report) -> [String; 3] {
    let (form, lines) = suitable_form(tested);
    let cured = causes(report)
        .filter(|finding| is_cured(finding))
        .map(|finding| format!("`{}`", finding.id));
    let place = match tested.for_program.is_empty() {
        true => "Paste this into your shell, and start your program from that shell",
        false => "Paste this into your shell, and start your program again",
    };
    [
        format!("**Fix:** {place}."),
        commands(lines, tested.redacted.contains(&form)),
        format!(
            "This was tested on your machine, and it fixed {}. To make it permanent, in a way that \
             can be undone, use `rocdxg-doctor fix` in place of `rocdxg-doctor run`.",
            Vec::from_iter(cured).join(", ")
        ),
    ]
}

fn next_step(step: &NextStep, cause: &Finding) -> Vec<String> {
    let id = step.finding.id;
    let about = if step.finding == cause { String::new() } else { format!(" for `{id}`") };
    let fix = |label: &str, fix: &Fix| {
        let mut parts = instruction(label, fix);
        parts.push(certainty::of_fix(fix));
        parts
    };
    match step.action {
        NextAction::Apply(offered) => fix(&format!("Fix{about}"), offered),
        NextAction::Decide(command) => {
            let mut parts = vec![
                format!(
                    "**First step{about}:** Run this in a Linux terminal{}. It shows what the cause is.",
                    for_command(command)
                ),
                fenced("sh", &[command.into()]),
            ];
            // A fix that only asks for another look at the machine would ask twice.
            let is_a_cure =
                |fix: &&Fix| !fix.commands.iter().any(|c| c.starts_with("rocdxg-doctor"));
            let cure = step.finding.fixes.first().filter(is_a_cure);
            parts.extend(
                cure.iter().flat_map(|cure| fix(&format!("If it names `{id}`, the fix"), cure)),
            );
            parts
        }
        NextAction::ReadUp => vec![format!(
            "**Fix{about}:** None is known. `rocdxg-doctor explain {id}` says what is known."
        )],
    }
}

fn instruction(label: &str, fix: &Fix) -> Vec<String> {
    let words = format!("**{label}{}:** {}.", place_words(fix.place), plain(&fix.summary));
    std::iter::once(words).chain(blocks_of(fix)).collect()
}

fn notes(report: &Report) -> impl Iterator<Item = String> {
    // The label keeps a note that starts with a file's name from starting a list or a block.
    report
        .notes
        .iter()
        .filter(|note| !note.is_guidance)
        .map(|note| format!("Note: {}", plain(&note.text)))
}

/// Asks for the run that would tell more than this report does.
fn ask(lead: &str, report: &Report) -> Vec<String> {
    let is_whole = report.facts.request.as_ref().is_some_and(|request| !request.is_partial());
    let is_testable = report.verdict != Verdict::Inconclusive;
    let has_a_container = report.facts.container.is_some()
        || report.facts.log.as_ref().is_some_and(|log| log.container.is_some());
    let (target, hint) = match report.facts.program.as_ref().map(|program| &program.source) {
        Some(Source::Unit(_)) => (" --unit NAME", " with your service in place of `NAME`,"),
        _ if has_a_container => (" --container NAME", " with your container in place of `NAME`,"),
        None if !(is_whole && is_testable) => ("", ""),
        _ => (" -- COMMAND", " with the command that starts your program in place of `COMMAND`,"),
    };
    vec![
        format!(
            "{lead} please run this in a Linux terminal,{hint} and post the report that it prints. The report \
             hides your user name and anything that looks like a password."
        ),
        fenced("sh", &[format!("rocdxg-doctor run --format markdown{target}")]),
    ]
}

/// So that the reader can see if their text was misread.
fn details(report: &Report) -> Option<String> {
    let details = report.facts.log.iter().flat_map(log_details);
    let details = Vec::from_iter(details.map(|(name, value)| format!("{name}: {}", plain(&value))));
    (!details.is_empty()).then(|| format!("Read from your text: {}.", details.join("; ")))
}
