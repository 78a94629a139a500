//! The one start of the user's command after its repairs: whether to make it, and what it shows.

use crate::facts::{CheckId, End, Execution, Facts};
use crate::model::{Finding, Severity, evidence};
use crate::report::Report;
use crate::{faults, logs};

fn execution(facts: &Facts) -> Option<&Execution> {
    facts.program.as_ref()?.execution.as_ref()
}

/// Why the command that `first` watched must not run again, as a clause.
pub fn reason_not_to_restart(first: &Facts, is_asked_for: bool) -> Option<&'static str> {
    match execution(first) {
        None => Some("it was not started the first time"),
        Some(execution) if execution.end == End::LeftRunning => Some("it is still running"),
        Some(execution) if execution.end_of_command == End::Exited(0) && !is_asked_for => {
            Some("it had exited with 0, and a second run could replace its results")
        }
        Some(_) => None,
    }
}

/// Why a run that started the user's command says nothing about that, as a clause.
pub fn reason_it_proves_nothing(facts: &Facts) -> Option<&'static str> {
    let program = facts.program.as_ref().filter(|program| !program.has_loaded_rocm())?;
    let was_stopped = matches!(program.execution.as_ref()?.end, End::Stopped | End::LeftRunning);
    was_stopped.then_some("the command had not loaded ROCm yet when it was stopped")
}

/// Whether the program itself was seen to get the GPU, and nothing speaks against it.
pub fn got_the_gpu(report: &Report) -> bool {
    let program = report.facts.program.as_ref();
    report.works()
        && program.is_some_and(|program| evidence::has_opened_the_gpu(program, &report.facts))
}

/// How the program fails `after` its repairs, if it did not fail so at `first`, and no known fault
/// that had been hidden explains it. A trial proves a variable, and not the edit that sets it.
pub fn new_failure(first: &Report, after: &Report) -> Option<String> {
    let (program, now) = (after.facts.program.as_ref()?, execution(&after.facts)?);
    let end = now.failure()?;
    let last_line = |execution: &Execution| logs::quote_output(&execution.output).last();
    let is_as_before = execution(&first.facts)
        .is_some_and(|old| old.failure() == Some(end) && last_line(old) == last_line(now));
    let is_a_fault = |finding: &&Finding| {
        finding.severity == Severity::Fail && finding.id != faults::program_failed::FAULT.id
    };
    let could_be_hidden = |new: &Finding| {
        let layer = |finding| faults::check_of(finding).map(CheckId::layer);
        let mut known = first.findings.iter().filter(is_a_fault);
        known.any(|old| layer(new).is_none() || layer(old) <= layer(new))
    };
    let is_explained = after.findings.iter().filter(is_a_fault).any(could_be_hidden);
    let said = last_line(now).map_or(String::new(), |line| format!(" ({line})"));
    let doubt = match evidence::has_opened_the_gpu(program, &after.facts) {
        true => {
            ". It did get the GPU. If that error has another cause, correct it and run fix \
             again, or make the change yourself"
        }
        false => "",
    };
    (!is_as_before && !is_explained).then(|| {
        format!("{} then failed in a new way: it {}{said}{doubt}", program.name(), now.fate())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Fact;
    use crate::testing::Machine;

    fn watched(machine: &str, status: i32, output: &str) -> Report {
        Machine::recorded(machine).watching(End::Exited(status), output).report()
    }

    #[test]
    fn a_command_that_exited_with_0_is_started_again_only_on_request() {
        let (ended, failed) =
            (watched("gpu-hidden", 0, "").facts, watched("gpu-hidden", 1, "").facts);
        assert!(reason_not_to_restart(&ended, false).is_some());
        assert_eq!(
            [reason_not_to_restart(&ended, true), reason_not_to_restart(&failed, false)],
            [None; 2]
        );
        let server = Machine::healthy().watching(End::LeftRunning, "").facts;
        assert!(reason_not_to_restart(&server, true).is_some());
    }

    #[test]
    fn a_failure_is_new_unless_it_is_the_old_one_or_a_known_fault_that_the_old_one_hid() {
        let own_error = watched("healthy", 1, "KeyError: 'V'");
        for first in [watched("gpu-hidden", 0, ""), watched("gpu-hidden", 1, "no GPU")] {
            assert!(new_failure(&first, &own_error).unwrap().contains("KeyError"));
            assert_eq!(new_failure(&first, &watched("healthy", 0, "")), None);
            assert_eq!(new_failure(&first, &watched("wrong-above-512", 1, "NaN")), None);
            assert!(new_failure(&first, &watched("bridge-missing", 2, "")).is_some());
        }
        assert_eq!(new_failure(&watched("gpu-hidden", 1, "KeyError: 'V'"), &own_error), None);
    }

    #[test]
    fn a_program_that_ends_well_has_got_the_gpu_only_if_it_was_seen_to() {
        let mut facts = watched("healthy", 0, "").facts;
        let program = facts.program.as_mut().unwrap();
        program.device = Fact::Known(crate::facts::DeviceUse::Visible);
        program.libraries =
            Fact::Known(vec!["/libhsa-runtime64.so.1".into(), "/libdxcore.so".into()]);
        facts
            .trials
            .iter_mut()
            .for_each(|trial| trial.observed.libraries.push("/libhsa-runtime64.so.1".into()));
        assert!(crate::judge(facts.clone()).works() && !got_the_gpu(&crate::judge(facts.clone())));
        facts.program.as_mut().unwrap().device = Fact::Known(crate::facts::DeviceUse::Open);
        assert!(got_the_gpu(&crate::judge(facts)));
    }
}
