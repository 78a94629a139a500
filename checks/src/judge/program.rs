//! What the user's own program adds to the machine's findings.

use std::collections::BTreeSet;

use super::findings::{Tried, found};
use super::{operations, text};
use crate::advice::launcher;
use crate::facts::{
    Blocked, CheckId, End, EnvChange, Execution, Facts, Fallback, Layer, Program, Unit,
};
use crate::faults::sandbox_hides_gpu;
use crate::faults::triton_toolchain_missing::is_from_other_code;
use crate::model::doubt::gaps;
use crate::model::{Finding, Found, Placement, Rule, Run, Severity, Watched};
use crate::report::{Report, Verdict};
use crate::{faults, logs};

fn is_a_failure(found: &Found) -> bool {
    found.finding.severity == Severity::Fail
}

/// `all` has the machine's findings. Those decide what the program's messages mean.
pub(super) fn add_findings(run: &Run, all: &mut Vec<Found>) {
    let Some(program) = &run.facts.program else { return };
    let Some(execution) = &program.execution else { return };
    let only_work_fails = program
        .obstacle
        .as_ref()
        .is_some_and(|obstacle| matches!(obstacle.blocked, Blocked::Work(_)));
    let has_no_gpu = |found: &Found| {
        let stops_startup = found.layer() <= Some(Layer::Agents);
        is_a_failure(found)
            && (stops_startup
                || found.finding.id == sandbox_hides_gpu::FAULT.id && !only_work_fails)
    };
    let has_no_gpu = all.iter().any(has_no_gpu);
    let messages = messages(run, execution);
    let has_rocm_message = !messages.is_empty()
        || execution.output.iter().any(|line| logs::gpu_error_in(line).is_some());

    operations::weigh(all, execution, &messages, has_rocm_message);
    // A program that works outranks its own complaints.
    if execution.failure().is_some() {
        let is_another = |found: &Found| messages.iter().all(|said| said.id != found.finding.id);
        let failures = all.iter_mut().filter(|found| is_a_failure(found));
        match failures.min_by_key(|found| (is_another(found), found.layer())) {
            Some(cause) => {
                let fate = format!("{} {}", program.name(), execution.fate());
                let last = logs::quote_output(&execution.output).last();
                let evidence = &mut cause.finding.evidence;
                let said = last.filter(|line| !evidence.contains(line));
                evidence.splice(0..0, [fate].into_iter().chain(said));
            }
            None => {
                let open =
                    Vec::from_iter(messages.into_iter().filter(|finding| is_open(finding, run)));
                // The program met that fault elsewhere, so the cure of our operation is not its.
                all.retain(|found| !open.iter().any(|said| operations::has_shown(found, said)));
                all.extend(open.into_iter().map(place));
            }
        }
    } else if !has_no_gpu {
        // A server survives a job that fails. A program that ends well has probably dealt with it.
        let severity =
            if execution.end == End::Exited(0) { Severity::Info } else { Severity::Warn };
        let of_jobs = Vec::from_iter(messages.into_iter().filter(may_go_on));
        // As above, the cure of our operation would not help code that it compiles itself.
        if is_from_other_code(&execution.messages) {
            all.retain(|found| !of_jobs.iter().any(|said| operations::has_shown(found, said)));
        }
        let is_new = |said: &Finding| !all.iter().any(|found| operations::has_shown(found, said));
        let new = Vec::from_iter(of_jobs.into_iter().filter(is_new));
        all.extend(new.into_iter().map(|finding| place(Finding { severity, ..finding })));
    }
    let failures = all.iter().filter(|found| is_a_failure(found));
    let cause = failures.min_by_key(|found| found.layer()).map(|found| found.finding.id);
    let watched = Watched { run, program, execution, cause, has_no_gpu, has_rocm_message };
    let claim = faults::rules().find_map(|(fault, rule)| match rule {
        Rule::Program(detect) => Some((fault, detect(&watched)?.always_shown())),
        _ => None,
    });
    all.extend(claim.map(|claim| found(claim, None, &run.stack, &Tried::default())));
}

/// The faults that its output would show to a reader who knew nothing else.
fn messages(run: &Run, execution: &Execution) -> Vec<Finding> {
    let mut findings = text::of_output(&run.stack.with_output(execution.messages.clone())).findings;
    findings.retain(|finding| {
        finding.severity != Severity::Info && faults::check_of(finding) != Some(CheckId::Platform)
    });
    findings
}

/// Whether the trials leave room for it. GPU work that verified rules out whatever stops ROCm
/// starting, and every guess at a message with several causes.
fn is_open(finding: &Finding, run: &Run) -> bool {
    let check = faults::check_of(finding).filter(|_| !may_go_on(finding));
    let stops_startup = check
        .is_some_and(|check| check.layer() <= Layer::Agents || check == CheckId::RocprofilerAgents);
    !run.compute_verified() || !(stops_startup || finding.decide_with.is_some())
}

fn may_go_on(finding: &Finding) -> bool {
    faults::rules()
        .any(|(fault, rule)| fault.id == finding.id && matches!(rule, Rule::ProgramMayGoOn))
}

fn place(finding: Finding) -> Found {
    let check = Some(CheckId::Program);
    Found { finding, placement: Placement { check, always_shown: true, ..Placement::default() } }
}

/// For each failure, the changes that cured it, or else the first that its fault suggests.
pub(super) fn changes_to_retry(findings: &[Finding]) -> BTreeSet<EnvChange> {
    let failures = findings.iter().filter(|finding| finding.severity == Severity::Fail);
    let fixes = failures.flat_map(|finding| {
        finding.fixes.iter().enumerate().filter(|(index, fix)| fix.tested || *index == 0)
    });
    fixes.filter_map(|(_, fix)| fix.change().cloned()).collect()
}

/// A suggestion is tested too, if it was the only change and the program then ran to its end.
pub(super) fn credit_retry(program: &Program, findings: &mut [Finding]) {
    let cured = program.retry.as_ref().filter(|retry| {
        retry.changes.len() == 1
            && retry.execution.failure().is_none()
            && retry.execution.end == End::Exited(0)
            && program.execution.as_ref().is_some_and(|first| first.failure().is_some())
    });
    let Some(retry) = cured else { return };
    let fixes = findings.iter_mut().flat_map(|finding| &mut finding.fixes);
    let was_tried = |change: &EnvChange| retry.changes.contains(change);
    fixes.filter(|fix| fix.change().is_some_and(was_tried)).for_each(|fix| fix.tested = true);
}

/// Turns each change of environment into the edit that the program needs for it, and says where the
/// variable comes from.
pub(super) fn place_fixes(facts: &Facts, findings: &mut [Finding]) {
    for finding in findings {
        for fix in &mut finding.fixes {
            let origin = fix.change().and_then(|change| launcher::origin(change, facts));
            finding.evidence.splice(0..0, origin.filter(|_| fix.tested));
            if let Some(placed) = launcher::for_program(fix, facts) {
                *fix = placed;
            }
        }
    }
}

/// Good news stands only with evidence, unless a finding already says how the program fares.
/// Returns the advice for a verdict that it has withdrawn.
pub(super) fn weigh_good_news(run: &Run, report: &mut Report) -> Option<String> {
    // A difference is also why a check of the image may have had no answer.
    let is_open = report.verdict == Verdict::Ready || run.difference().is_some();
    let program = run.facts.program.as_ref().filter(|_| is_open)?;
    let Some(doubt) = run.doubt(program) else {
        report.summary = run.good_news(program);
        return None;
    };
    let is_news = |finding: &Finding| {
        let of_the_program = [&faults::cpu_fallback::FAULT, &faults::program_waits_for_gpu::FAULT];
        finding.counts()
            && (finding.severity == Severity::Fail
                || of_the_program.iter().any(|fault| fault.id == finding.id))
    };
    if report.findings.iter().any(is_news) {
        return None;
    }
    (report.verdict, report.summary) = (Verdict::Inconclusive, doubt.summary(program));
    doubt.advice(program)
}

/// The notes that the reader needs beside the verdict.
pub(super) fn first_notes(program: &Program, facts: &Facts) -> Vec<String> {
    let by_files = facts.container.iter().flat_map(|container| &container.cannot_run_tests).map(|reason| {
        format!("The doctor's tests cannot run in this image ({reason}), so it judged from the image's files.")
    });
    let stopped = program.was_stopped().then(|| match (&facts.container, &program.activity) {
        (_, Some(_)) => format!("{} did not end by itself: the doctor stopped it.", program.name()),
        (None, _) => format!(
            "{} did not end by itself: Ctrl-C or --deadline stopped it. If it was hanging, run this \
             again with a --deadline that ends 10 s or more after it freezes.",
            program.name()
        ),
        _ => format!(
            "{} did not end by itself: Ctrl-C, --deadline or its engine stopped it. If it was \
             hanging, give its name to --container while it hangs, to see where.",
            program.name()
        ),
    });
    stopped.into_iter().chain(by_files).chain(gaps(program)).collect()
}

/// What the service's facts were drawn from, where that may not be what it will start with.
fn sources(unit: &Unit, program: &Program, findings: &[Finding]) -> Vec<String> {
    let fallback = unit.read_from_files.map(|why| {
        let (files, reason) = match why {
            Fallback::NoSystemd => ("files", "systemd did not answer"),
            Fallback::NotReloaded => ("files", "systemd has not read their latest changes"),
            Fallback::EnvironmentFiles => ("environment files", "systemd could not be asked to"),
        };
        format!("The doctor read the service's {files} itself, because {reason}.")
    });
    let is_from_the_journal = |finding: &Finding| {
        let ids = [faults::cpu_fallback::FAULT.id, faults::program_failed::FAULT.id];
        program.execution.is_some() && finding.caused_by.is_none() && ids.contains(&finding.id)
    };
    let journal = findings.iter().any(is_from_the_journal).then(|| {
        format!(
            "That is from the service's latest start. If you have changed anything since, run: {}",
            unit.restart_command()
        )
    });
    journal.into_iter().chain(fallback).collect()
}

pub(super) fn notes(program: &Program, findings: &[Finding]) -> Vec<String> {
    let mut notes = program.unit().map_or(Vec::new(), |unit| sources(unit, program, findings));
    let left = program.execution.iter().filter_map(|execution| execution.left_running.first());
    notes.extend(left.map(|pid| {
        format!("The command left a process running. To look at it later, run: rocdxg-doctor run --pid {pid}")
    }));
    notes.extend(program.retry.iter().map(|retry| {
        let (name, again) = (program.name(), &retry.execution);
        let last = logs::quote_output(&again.output).last();
        match (again.failure(), last) {
            (None, _) => {
                format!("When it was started again with the fixes, {name} {}.", again.fate())
            }
            (Some(_), last) => format!(
                "The fixes are not enough. When it was started again with them, {name} {}{}.",
                again.fate(),
                last.map_or(String::new(), |line| format!(" ({line})"))
            ),
        }
    }));
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Retry;
    use crate::testing::Machine;

    const NO_GPUS: &str = "RuntimeError: No HIP GPUs are available";
    const NO_KERNEL: &str = "RuntimeError: HIP error: invalid device function";

    fn ids(machine: &Machine) -> Vec<&'static str> {
        machine.report().findings.iter().map(|finding| finding.id).collect()
    }

    #[test]
    fn the_machine_decides_which_cause_a_message_has() {
        for (machine, cause) in [
            ("gpu-hidden", "gpu-hidden"),
            ("detection-unset", "dxg-detection-unset"),
            ("bridge-missing", "librocdxg-missing"),
            ("healthy", "program-failed"),
        ] {
            let machine = Machine::recorded(machine).watching(End::Exited(1), NO_GPUS);
            assert_eq!(ids(&machine), [cause]);
            assert_eq!(
                machine.report().findings[0]
                    .evidence
                    .iter()
                    .filter(|line| line.contains(NO_GPUS))
                    .count(),
                1
            );
        }
    }

    #[test]
    fn a_fault_that_the_trials_cannot_rule_out_is_taken_from_a_program_that_failed() {
        let printing = |end| Machine::healthy().watching(end, NO_KERNEL);
        assert_eq!(ids(&printing(End::Exited(1))), ["missing-gfx-kernels"]);
        assert!(ids(&printing(End::Exited(0))).is_empty());
    }

    #[test]
    fn a_retry_says_whether_the_fixes_were_enough() {
        let retried = |end| {
            let mut machine = Machine::recorded("gpu-hidden").watching(End::Exited(1), NO_GPUS);
            let changes = crate::changes_to_retry(&machine.facts);
            assert_eq!(changes, [EnvChange::unset("ROCR_VISIBLE_DEVICES")].into());
            let again = Machine::healthy().watching(end, "KeyError: 'model'").facts.program;
            let execution = again.unwrap().execution.unwrap();
            machine.facts.program.as_mut().unwrap().retry = Some(Retry { changes, execution });
            machine.report().note_texts().concat()
        };
        assert!(retried(End::Exited(0)).contains("with the fixes, main.py ended normally"));
        assert!(retried(End::Exited(1)).contains("not enough"));
    }

    #[test]
    fn there_is_nothing_to_retry_for_a_program_that_worked_or_on_a_stuck_machine() {
        for machine in [
            Machine::healthy().watching(End::Exited(0), ""),
            Machine::recorded("windows-10").watching(End::Exited(1), ""),
        ] {
            assert!(crate::changes_to_retry(&machine.facts).is_empty());
        }
    }
}
