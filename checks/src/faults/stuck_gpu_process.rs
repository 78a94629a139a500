use super::prelude::*;
use super::{host_unresponsive, win10_exit_hang};
use crate::advice::common::restart;
use crate::facts::{GLOBAL_LOCK, GpuProcess, Program};
use crate::symptoms::failures::TEARDOWN_BLOCKED;
use crate::tables::releases::WINDOWS_11;

pub static FAULT: Fault = Fault::new(
    "stuck-gpu-process",
    Detection::Check(CheckId::GpuProcesses),
    "A process is stuck in the GPU driver and cannot be killed",
    "The stuck process keeps its GPU memory until WSL restarts. If it got stuck while exiting, it \
     also holds a lock in the driver, so every new GPU program hangs, in all distributions and \
     containers. While there is such a process, the doctor does not test the GPU, because its own \
     test processes would get stuck too.",
)
.upstream("ROCm/librocdxg/issues/17")
.signatures(SymptomKind::Hang, &[Signature::new(GLOBAL_LOCK)])
.condition(holds)
.rules(&[
    Rule::Machine(|run| Vec::from_iter(blocks_our_queries(run))),
    Rule::Explains(Basis::Measurement, blocks_a_trial),
    Rule::Machine(left_behind),
    Rule::Machine(found_stuck),
])
.fixes(|stack| vec![restart(stack)]);

fn cure(run: &Run) -> &'static str {
    if run.stack.is_native_linux { "only a restart clears it" } else { "wsl --shutdown clears it" }
}

fn locked_out() -> Diagnosis {
    Diagnosis::fail("A stuck process holds the GPU driver's lock, so no GPU program can start")
        .because(
            "That process may be in another distribution or a container. Running wsl --shutdown \
             clears it",
        )
}

/// The lock is the guest kernel's, so Windows is not to blame.
fn blocks_our_queries(run: &Run) -> Option<Diagnosis> {
    let worker =
        &run.facts.dxg.known().filter(|dxg| dxg.process.waits_for_the_global_lock())?.process;
    let diagnosis =
        locked_out().because(format!("The test process for /dev/dxg {}", worker.fate()));
    Some(diagnosis.under(CheckId::DxgDevice).hiding(&[&host_unresponsive::FAULT]))
}

fn blocks_a_trial(failed: &FailedTrial) -> Option<Diagnosis> {
    (failed.health == Health::NoGpu && failed.trial.process.waits_for_the_global_lock())
        .then(locked_out)
}

/// The doctor must say that it left a process behind, whichever checks were chosen.
fn left_behind(run: &Run) -> Vec<Diagnosis> {
    Vec::from_iter(run.facts.workers().find(|worker| worker.survived_kill).map(|worker| {
        Diagnosis::warn(format!("A test process is stuck and could not be killed; {}", cure(run)))
            .because(format!("It {}", worker.fate()))
            .because(
                "The doctor started no more GPU tests after that, so the remaining fixes are \
                 untested",
            )
            .always_shown()
    }))
}

fn found_stuck(run: &Run) -> Vec<Diagnosis> {
    let describe = |process: &GpuProcess| {
        let who = process.label();
        let what = match () {
            () if process.is_our_worker() => {
                format!("A test process from an earlier run, {who}, is still stuck")
            }
            () if process.is_hidden => {
                format!(
                    "Another user's {who} is stuck in the Linux kernel, perhaps in the GPU driver"
                )
            }
            () if process.waits_for_another() => {
                format!("{who} waits for a lock that a stuck GPU process holds")
            }
            () => format!("{who} is stuck in the GPU driver"),
        };
        let where_to_look = format!(
            "To see where it is stuck, run: sudo grep . /proc/{}/task/*/wchan",
            process.pid
        );
        let is_the_program = run.facts.program.as_ref().and_then(Program::pid) == Some(process.pid);
        let severity = if is_the_program { Severity::Fail } else { Severity::Warn };
        Diagnosis::new(severity, format!("{what}; {}", cure(run)))
            .inferred_if(process.is_hidden)
            .because_all(if process.is_hidden {
                Some(where_to_look)
            } else {
                process.where_it_sleeps()
            })
    };
    let stuck = run.facts.gpu_processes.items().iter().filter(|process| process.is_stuck());
    stuck
        .filter(|process| !win10_exit_hang::accounts_for(process, run.facts))
        .map(describe)
        .collect()
}

/// Where the text shows the process that holds the lock, that one is the fault.
fn holds(stack: &Stack) -> Holds {
    let (is_releasing, is_on_11) =
        (TEARDOWN_BLOCKED.says("vmbus", &stack.output), stack.windows_build >= Some(WINDOWS_11));
    Holds::likely_if(is_releasing && is_on_11, "The text is from Windows 11")
        .unless(is_releasing && !is_on_11 && stack.output.shows(FAULT.id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Ending, Facts};
    use crate::testing::{Does, Machine, stuck_process};

    #[test]
    fn a_worker_left_behind_is_reported_whichever_checks_were_chosen() {
        Machine::recorded("bridge-wedges")
            .request(|request| request.only = vec![CheckId::HsaAgents])
            .assert_has(&FAULT);
        Machine::recorded("unpin-hang").assert_lacks(&FAULT);
    }

    #[test]
    fn a_program_that_is_only_waiting_is_not_stuck() {
        Machine::healthy().process(stuck_process("python")).assert_has(&FAULT);
        let waiting = GpuProcess {
            blocked_in: Some("dxgvmb_send_sync_msg".into()),
            kill_pending: false,
            ..stuck_process("python")
        };
        Machine::healthy().process(waiting).assert_lacks(&FAULT);
    }

    #[test]
    fn a_program_behind_the_drivers_lock_or_another_users_that_cannot_die_stops_all_gpu_work() {
        let locked_out = GpuProcess {
            blocked_in: Some(GLOBAL_LOCK.into()),
            kill_pending: false,
            ..stuck_process("python")
        };
        let hidden = GpuProcess {
            blocked_in: Some("the kernel".into()),
            is_hidden: true,
            ..stuck_process("ollama")
        };
        for process in [locked_out, hidden] {
            let machine =
                Machine::recorded("win10-working").process(process.clone()).run(|_| Does::Pass);
            assert_eq!(machine.assert_has(&FAULT).inferred, process.is_hidden);
            assert!(matches!(machine.facts, Facts { trials, .. } if trials.is_empty()));
        }
    }

    #[test]
    fn a_worker_that_waits_for_the_lock_is_not_waiting_for_windows() {
        let ending = Ending::Hung { seconds: 3.0, wchan: Some(GLOBAL_LOCK.into()) };
        let machine = Machine::recorded("host-silent").dxg(|dxg| dxg.process.ending = ending);
        assert!(machine.assert_has(&FAULT).summary.contains("lock"));
        machine.assert_lacks(&host_unresponsive::FAULT);
    }
}
