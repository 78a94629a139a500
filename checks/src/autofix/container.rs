//! What `fix` may change for a container, and whether a later run shows that it helped.

pub use crate::advice::compose::{can_override, override_document};
use crate::facts::{CheckId, ComposeService, Correction};
use crate::faults::program_failed;
use crate::judge::container_fixes::corrections_of;
use crate::model::Severity;
use crate::report::{Report, Status};

pub fn service(report: &Report) -> Option<&ComposeService> {
    report.facts.container.as_ref()?.compose.as_ref()
}

/// Only those that were tested, since the program itself is not started to prove any other.
pub fn corrections(report: &Report) -> Vec<Correction> {
    let fixes = report
        .findings
        .iter()
        .filter(|finding| finding.counts())
        .flat_map(|finding| &finding.fixes);
    // Each has those of all the others too.
    let mut each = fixes.filter(|fix| fix.tested).map(|fix| Vec::from_iter(corrections_of(fix)));
    each.find(|all| !all.is_empty()).unwrap_or_default()
}

/// Why `after`, a run with what Compose now makes of the files, shows that `made` did not help.
pub fn failure(made: &[Correction], after: &Report) -> Option<String> {
    let facts = &after.facts;
    let lost = made.iter().find_map(|correction| match correction {
        Correction::Variable { change, .. } if !change.holds_in(&facts.environment) => {
            Some(change.variable())
        }
        _ => None,
    });
    let has_obstacles =
        facts.container.as_ref().is_none_or(|container| !container.obstacles.is_empty());
    let has_a_gpu = facts.trials.iter().any(|trial| !trial.observed.devices.is_empty());
    match lost {
        Some(name) => Some(format!("the service still gets {name} from elsewhere")),
        None => (has_obstacles || !has_a_gpu)
            .then(|| "a test container with the new settings has no GPU".into()),
    }
}

pub fn has_a_known_fault(report: &Report) -> bool {
    report
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Fail && finding.id != program_failed::FAULT.id)
}

/// Whether GPU work passed in the test container. The verdict may still doubt a start script.
pub fn tests_pass(report: &Report) -> bool {
    let is_a_pass =
        |id| report.checks.iter().any(|check| check.id == id && check.status == Status::Pass);
    report.works() || is_a_pass(CheckId::MatmulLadder) && !has_a_known_fault(report)
}
