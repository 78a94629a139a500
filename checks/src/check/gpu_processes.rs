use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::{Bytes, GpuProcess};
use crate::faults;
use crate::report::Finding;

pub(super) static CHECK: Check = Check {
    about: "Processes that are stuck in the GPU driver or spinning, the doctor's own workers \
            included. After a stuck one, no more GPU work is started.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Supporting,
    run,
};

const FLOOD: Bytes = Bytes::mib(8);

fn run(case: &Case) -> Outcome {
    let outcome = match case.facts.gpu_processes.get() {
        Ok(_) => Outcome::pass("none is stuck"),
        Err(reason) => Outcome::unknown(reason),
    };
    let others = case.facts.gpu_processes.items().iter().filter_map(|process| judge(case, process));
    let abandoned = case.facts.workers().find(|worker| worker.survived_kill).map(|worker| {
        faults::STUCK_GPU_PROCESS
            .warn(
                &case.setting,
                "A worker survived SIGKILL and was left behind; wsl --shutdown clears it",
            )
            .because(format!("It {}", worker.fate()))
            .because(
                "No more GPU work was started, so any fix that was still to be tried is untested",
            )
    });
    let flood = case.facts.workers().find(|worker| worker.output_bytes > FLOOD.0).map(|worker| {
        let summary =
            format!("A worker printed over {} MiB, and {}", FLOOD.in_mib(), worker.fate());
        faults::OUTPUT_FLOOD.info(&case.setting, summary).because_all(worker.last_output())
    });
    outcome.with(abandoned).with(others).with(flood)
}

fn judge(case: &Case, process: &GpuProcess) -> Option<Finding> {
    let (setting, who) = (&case.setting, format!("{} (pid {})", process.name, process.pid));
    if process.is_stuck() {
        let wchan = format!("It sleeps uninterruptibly in {}", process.blocked_in.as_deref()?);
        let restart = (faults::STUCK_GPU_PROCESS.fixes)(setting).remove(0);
        let finding = if process.is_our_worker() {
            faults::STUCK_GPU_PROCESS.warn(
                setting,
                format!(
                    "A worker of an earlier run, {who}, is still stuck; wsl --shutdown clears it"
                ),
            )
        } else if case.facts.is_windows_10() {
            let finding = faults::WIN10_EXIT_HANG.warn(
                setting,
                format!("{who} is stuck releasing GPU memory; wsl --shutdown clears it"),
            );
            finding.inferred().or_else(&faults::PINNED_COPY_HANG).first_try(restart)
        } else {
            faults::STUCK_GPU_PROCESS.warn(
                setting,
                format!("{who} is stuck in the GPU driver; wsl --shutdown clears it"),
            )
        };
        return Some(finding.because(wchan));
    }
    if process.runtime_copies > 1 {
        let summary = format!("{who} has {} different HSA runtimes loaded", process.runtime_copies);
        return Some(faults::TWO_HSA_RUNTIMES.info(setting, summary));
    }
    (process.busy_threads >= 2 && case.facts.uses_dxg()).then(|| {
        let summary = format!(
            "{who} keeps {} CPU cores busy; if it is idle, that is the runtime polling",
            process.busy_threads
        );
        faults::IDLE_CPU_SPIN.info(setting, summary).inferred()
    })
}
