//! `--allow`: findings that are listed, and do not count towards the verdict.

use super::rows::Row;
use crate::facts::{CheckId, Request};
use crate::faults;
use crate::model::{Finding, Run, Severity};
use crate::report::{Report, Status, Verdict};

pub(super) fn mark(request: &Request, findings: &mut [Finding]) {
    for finding in findings {
        let mut ids = finding.caused_by.into_iter().chain([finding.id]);
        finding.allowed = ids.any(|id| request.allows(id)) && !request.denies(finding.id);
    }
}

/// Why the machine cannot be called ready: allowing a failure does not run the tests that it stopped.
pub(super) fn left_untested(run: &Run, rows: &[Row]) -> Option<String> {
    let is_stopped = |row: &&Row| match (row.result.id, row.result.status) {
        (CheckId::MatmulLadder, Status::Fail) => !run.compute_verified(),
        _ => row.is_essential && row.is_blocked,
    };
    let stopped = rows.iter().rfind(is_stopped).filter(|_| !run.request.passive)?.result.id;
    let found = rows.iter().flat_map(|row| &row.found).map(|found| &found.finding);
    let mut failures = found.filter(|finding| finding.severity == Severity::Fail);
    let id = failures.find(|finding| run.request.allows(finding.id))?.id;
    Some(format!("--allow accepts {id}, but the {stopped} check cannot pass with that failure"))
}

/// Keeps a ready verdict from claiming too much, and names the allowed ids that were not found.
pub(super) fn explain(request: &Request, report: &mut Report) {
    let has_failure = report.findings.iter().any(|finding| finding.severity == Severity::Fail);
    if report.verdict == Verdict::Ready && has_failure {
        report.summary = "Nothing failed, apart from what --allow accepts".into();
    }
    let is_missing = |id: &&String| report.findings.iter().all(|finding| finding.id != *id);
    let notes = request.allow.iter().filter(is_missing).map(|id| {
        let check = faults::find(id).and_then(|fault| fault.check());
        // A failure may hide the next one under the same check.
        let row = report.checks.iter().find(|row| Some(row.id) == check);
        match row.filter(|row| matches!(row.status, Status::Skip | Status::Unknown | Status::Fail))
        {
            Some(row) => format!(
                "--allow names {id}, which was not found, but the {} check did not pass either, \
                 so it may still occur.",
                row.id
            ),
            None if request.passive || check.is_none() => {
                format!("--allow names {id}, which this run did not find, and may not be able to.")
            }
            None => format!(
                "--allow names {id}, which no longer occurs with these options. You can remove it."
            ),
        }
    });
    report.notes.splice(0..0, Vec::from_iter(notes.map(Into::into)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::{Identity, Reader};
    use crate::testing::Machine;

    fn allowing(machine: Machine, ids: &[&str]) -> Report {
        machine
            .request(|request| request.allow = ids.iter().map(|id| id.to_string()).collect())
            .report()
    }

    fn report(machine: &str, ids: &[&str]) -> Report {
        allowing(Machine::recorded(machine), ids)
    }

    #[test]
    fn an_allowed_warning_is_listed_and_the_others_still_count() {
        let one = report("win10-working", &["windows-too-old"]);
        let listed =
            Vec::from_iter(one.findings.iter().map(|finding| (finding.id, finding.allowed)));
        assert_eq!(
            listed,
            [("segment-types-missing", false), ("windows-too-old", true), ("hws-off", false)]
        );
        assert_eq!((one.verdict, &one.summary), (Verdict::Degraded, &one.findings[0].summary));
        let both = report("win10-working", &["windows-too-old", "segment-types-missing"]);
        assert_eq!(
            (both.verdict, both.summary),
            (Verdict::Ready, Machine::healthy().report().summary)
        );
    }

    #[test]
    fn an_allowed_failure_gives_ready_only_if_some_gpu_work_was_right() {
        for (machine, id, verdict) in [
            ("second-radeon-wrong", "wrong-result", Verdict::Ready),
            ("detection-unset", "dxg-detection-unset", Verdict::Ready),
            ("torch-broken", "torch-broken", Verdict::Ready),
            ("wrong-above-512", "wrong-result", Verdict::Inconclusive),
            ("no-rocm", "rocm-missing", Verdict::Inconclusive),
            ("no-dxg", "dxg-not-exposed", Verdict::Inconclusive),
            ("wsl1", "wsl1", Verdict::Inconclusive),
        ] {
            let report = report(machine, &[id]);
            assert_eq!(report.verdict, verdict, "{machine}");
            assert!(report.summary.contains("--allow") && report.tested_fixes.is_none());
        }
    }

    #[test]
    fn with_every_finding_allowed_no_machine_is_broken_or_ready_without_verified_work() {
        for name in rig::Machine::names() {
            let plain = Machine::recorded(&name).report();
            let ids = Vec::from_iter(plain.findings.iter().map(|finding| finding.id));
            let report = report(&name, &ids);
            assert_eq!(
                (report.findings.len(), &report.checks.len()),
                (ids.len(), &plain.checks.len())
            );
            let is_whole = !plain.facts.request.as_ref().unwrap().is_partial();
            let worked = plain.facts.trials.iter().any(|trial| trial.observed.finished);
            match report.verdict {
                Verdict::Ready => assert!(worked || !is_whole, "{name}"),
                verdict => assert_eq!(verdict, Verdict::Inconclusive, "{name}"),
            }
        }
    }

    #[test]
    fn a_fix_that_the_others_were_tested_on_stays_in_their_block() {
        let block = |ids| report("three-faults", ids).tested_fixes.unwrap().commands;
        assert_eq!(block(&["dxg-detection-unset"]), block(&[]));
    }

    #[test]
    fn an_id_is_said_to_be_gone_only_if_its_check_could_have_found_it() {
        let is_gone = |report: Report| {
            assert!(report.note_texts()[0].starts_with("--allow names wrong-result,"));
            report.note_texts()[0].contains("no longer occurs")
        };
        assert!(is_gone(allowing(Machine::healthy(), &["wrong-result"])));
        assert!(!is_gone(allowing(Machine::healthy().passive(), &["wrong-result"])));
        assert!(!is_gone(report("no-rocm", &["wrong-result"])));
        assert!(!is_gone(report("dispatch-hang", &["wrong-result"])));
        assert!(!report("hws-off", &["hws-off"]).note_texts().concat().contains("--allow"));
    }

    #[test]
    fn a_user_named_like_part_of_an_id_does_not_undo_it() {
        let identity = Identity { users: vec!["rebar".into()], ..Identity::default() };
        let shown = identity.redact_report(&report("rebar-off", &["rebar-off"]), Reader::Public);
        assert_eq!(shown.unwrap().facts.request.unwrap().allow, ["rebar-off"]);
    }
}
