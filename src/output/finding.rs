//! A finding as plain lines, for the formats that CI systems show.

use rocdxg_doctor_checks::report::Finding;

use super::{REDACTED, place_words};

/// A finding's summary, which never passes an inference off as an observation.
pub fn claim(finding: &Finding) -> String {
    finding.headline() + &qualifiers(finding.inferred, finding.allowed)
}

pub fn qualifiers(inferred: bool, allowed: bool) -> String {
    let words = [(inferred, " (inferred)"), (allowed, " (allowed)")];
    words.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect()
}

pub fn lines(finding: &Finding) -> Vec<String> {
    let mut lines = vec![claim(finding)];
    lines.extend(finding.evidence.iter().map(|line| format!("- {line}")));
    for fix in &finding.fixes {
        lines.push(format!("Fix{}: {} ({})", place_words(fix.place), fix.summary, fix.standing()));
        lines.extend(
            fix.compose_settings.iter().chain(&fix.commands).map(|line| format!("    {line}")),
        );
        lines.extend(fix.redacted.then(|| REDACTED.into()));
    }
    lines
}
