//! `--deny`: findings that count as failures, however grave they are by themselves.

use super::rows::Row;
use crate::checks::operations;
use crate::facts::{CheckId, Request};
use crate::faults;
use crate::model::{Finding, Found, Run, Severity};
use crate::report::Status;

pub(super) fn raise(request: &Request, finding: &mut Finding) {
    if request.denies(finding.id) && finding.severity != Severity::Fail {
        finding.severity = Severity::Fail;
        finding.evidence.push("This counts as a failure because --deny names it".into());
    }
}

pub(super) fn raise_all(request: &Request, all: &mut [Found]) {
    for Found { finding, placement } in all {
        // A GPU that no program uses must not fail the one that they do.
        let is_irrelevant = placement.is_about_a_spare_gpu && finding.severity == Severity::Info;
        if finding.severity != Severity::Fail && !is_irrelevant {
            // The later tests did run.
            placement.blocks_nothing = true;
            raise(request, finding);
        }
    }
}

/// Why the machine cannot be called ready: a test that would show a denied finding has no answer.
pub(super) fn left_untested(run: &Run, rows: &[Row]) -> Option<String> {
    run.request.deny.iter().find_map(|id| {
        let check = faults::find(id)?.check()?;
        let status = rows.iter().find(|row| row.result.id == check)?.result.status;
        let is_unfinished =
            check == CheckId::Torch && (run.request.passive || operations::note(run).is_some());
        (status == Status::Unknown || is_unfinished)
            .then(|| format!("--deny names {id}, but the {check} check could not rule that out"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{End, OperationResult};
    use crate::report::{Report, Verdict};
    use crate::testing::Machine;

    fn denying(machine: Machine, id: &str) -> Report {
        machine.request(|request| request.deny = vec![id.into()]).report()
    }

    #[test]
    fn a_denied_warning_or_remark_fails_its_check_and_no_other() {
        for (machine, id) in [("win10-working", "windows-too-old"), ("hws-off", "hws-off")] {
            let plain = Machine::recorded(machine).report();
            let report = denying(Machine::recorded(machine), id);
            let first = &report.findings[0];
            assert_eq!((report.verdict, first.id), (Verdict::Broken, id));
            assert!(first.evidence.last().unwrap().contains("--deny"));
            for (before, after) in plain.checks.iter().zip(&report.checks) {
                let is_its_own = after.findings.contains(&id);
                assert_eq!(after.status, if is_its_own { Status::Fail } else { before.status });
            }
        }
    }

    #[test]
    fn it_changes_nothing_where_the_finding_is_absent_or_on_a_spare_gpu() {
        for machine in ["torch", "wrong-radeon-hidden"] {
            let report = denying(Machine::recorded(machine), "wrong-result");
            assert_eq!(report.verdict, Verdict::Ready);
            assert_eq!(report.findings, Machine::recorded(machine).report().findings);
        }
    }

    #[test]
    fn a_denied_finding_is_not_made_the_cause_of_a_programs_failure() {
        let machine = Machine::recorded("hws-off").watching(End::Exited(1), "KeyError: 'model'");
        let ids =
            Vec::from_iter(denying(machine, "hws-off").findings.iter().map(|finding| finding.id));
        assert_eq!(ids, ["hws-off", "program-failed"]);
    }

    #[test]
    fn an_operation_that_was_not_tested_is_no_pass() {
        let mut machine = Machine::recorded("torch");
        machine.facts.trials.last_mut().unwrap().observed.operations[0].result =
            OperationResult::Untested("HIP out of memory".into());
        assert_eq!(machine.report().verdict, Verdict::Ready);
        assert_eq!(denying(machine, "torch-operation-failed").verdict, Verdict::Inconclusive);
    }
}
