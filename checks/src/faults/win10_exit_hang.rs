use super::pinned_copy_hang;
use super::prelude::*;
use crate::advice::common::restart_wsl;
use crate::facts::{Bridge, Facts, GpuProcess, Step};
use crate::install::bridge::update_windows_or_upgrade;
use crate::tables::releases::{BRIDGE_WITH_WINDOWS_10_FIXES, WINDOWS_11};
use crate::text::words::Words;

static AT_THE_EXIT: Clue = Clue::new(
    "clue:state-d",
    &[Signature::only_if("state|sleep|exit", |line| {
        Words::of(line)
            .has("d state|state d|uninterruptible sleep|never exit*|not exit|at exit|on exit")
    })],
);

pub static FAULT: Fault = Fault::new(
    "win10-exit-hang",
    Detection::Check(CheckId::MatmulLadder),
    "GPU programs finish their work and never exit",
    "Windows 10 uses a version of WDDM, the graphics driver model of Windows, from before 3.0. \
     There, freeing memory that is still resident (ready for the GPU to use) blocks in dxg, WSL's \
     GPU driver. The process stays in uninterruptible sleep (state D), and even kill -9 does not \
     end it. It holds a lock in the driver meanwhile, so new GPU programs hang too, in every \
     distribution and container. Version 1.2.1 of ROCm's WSL library, librocdxg, fixes normal \
     exits, but a process that is killed can still hang.",
)
.upstream("ROCm/librocdxg/pull/36")
.by_facts_alone(Severity::Warn)
.condition(holds)
.rules(&[
    Rule::Hazard(hazard),
    Rule::Explains(Basis::Circumstances, explain),
    Rule::Machine(stuck_programs),
    Rule::Machine(in_the_kernel_log),
])
.clues(&[&AT_THE_EXIT])
.fit(|diagnosis, _, stack| {
    diagnosis.fixed_by([restart_wsl()].into_iter().chain(update_windows_or_upgrade(stack)))
})
.fixes(update_windows_or_upgrade);

/// Only the legacy runtime before ROCm 7, and librocdxg from 1.2.1, are known to exit there.
fn hazard(target: &Target) -> Option<String> {
    let runtime = target.dxg_runtime().filter(|_| target.facts.is_windows_10())?;
    let bridge = target.consumer.bridge.known();
    let is_known_to_exit = match runtime.generation {
        Generation::LegacyWsl => runtime.rocm.is_some_and(|rocm| rocm < Version::new([7])),
        _ => bridge.is_some_and(|bridge| {
            bridge.release().is_some() && !bridge.predates(BRIDGE_WITH_WINDOWS_10_FIXES)
        }),
    };
    let culprit =
        bridge.filter(|bridge| bridge.release().is_some()).map_or(runtime.label(), Bridge::label);
    (!is_known_to_exit).then(|| {
        format!(
            "On Windows 10 with {culprit}, a GPU test may get stuck in the driver. That can stop \
             the GPU for every WSL distribution and container, until you run wsl --shutdown."
        )
    })
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let tears_down = [Step::Free, Step::Shutdown, Step::Exit].contains(&failed.stage().step);
    (failed.hung_at_work() && tears_down && failed.target.facts.is_windows_10())
        .then(|| Diagnosis::fail(format!("{} finishes its work and never exits", failed.route())))
}

/// On Windows 10, somebody else's stuck program is most likely this.
pub(super) fn accounts_for(process: &GpuProcess, facts: &Facts) -> bool {
    process.is_stuck()
        && !process.is_our_worker()
        && !process.is_hidden
        && !process.waits_for_another()
        && facts.is_windows_10()
}

fn stuck_programs(run: &Run) -> Vec<Diagnosis> {
    let describe = |process: &GpuProcess| {
        Diagnosis::warn(format!(
            "{} is stuck releasing GPU memory; wsl --shutdown clears it",
            process.label()
        ))
        .inferred()
        .because_all(process.where_it_sleeps())
        .or_else(&pinned_copy_hang::FAULT)
        .fixed_by([restart_wsl()].into_iter().chain(update_windows_or_upgrade(&run.stack)))
        .under(CheckId::GpuProcesses)
    };
    run.facts
        .gpu_processes
        .items()
        .iter()
        .filter(|process| accounts_for(process, run.facts))
        .map(describe)
        .collect()
}

fn in_the_kernel_log(run: &Run) -> Vec<Diagnosis> {
    let mut lines = run.facts.kernel_log.items().iter().filter(|_| run.facts.is_windows_10());
    let line = lines.find(|line| line.text.has("dxgkio_destroy_allocation: Ioctl failed"));
    let summary = "Since boot, releasing GPU memory has failed, as it does on machines where \
                   programs hang on exit";
    Vec::from_iter(line.map(|line| {
        Diagnosis::info(summary).because(line.quote()).inferred().under(CheckId::Kernel)
    }))
}

fn holds(stack: &Stack) -> Holds {
    let stays = AT_THE_EXIT.suggests(stack, "mentions a process that does not end, on Windows 10");
    stays.only_if(stack.is_windows_10).unless(stack.windows_build >= Some(WINDOWS_11))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids, stuck_process};

    #[test]
    fn a_hang_at_exit_is_this_one_on_windows_10_alone() {
        Machine::recorded("win10-exit-hang").assert_has(&FAULT);
        Machine::recorded("win10-exit-hang").windows_build(26100).assert_lacks(&FAULT);
    }

    #[test]
    fn somebody_elses_stuck_program_is_first_to_be_cleared() {
        let finding =
            Machine::recorded("win10-working").process(stuck_process("python")).assert_has(&FAULT);
        assert!(finding.inferred && fix_ids(&finding)[0] == "restart-wsl");
    }

    #[test]
    fn a_bridge_that_has_the_workaround_is_not_installed_again() {
        let log = Machine::log("ROCm 7.2.0, rocdxg-roct 1.2.2\nwchan vmbus_teardown_gpadl");
        assert_eq!(fix_ids(&log.assert_has(&FAULT)), ["restart-wsl", "update-windows"]);
    }

    #[test]
    fn a_warning_comes_first_only_where_a_test_is_expected_to_get_stuck() {
        let hazard = |name| crate::hazard(&Machine::recorded(name).facts);
        assert!(hazard("windows-10").unwrap().starts_with("On Windows 10 with librocdxg 1.1.1"));
        assert_eq!([hazard("win10-working"), hazard("healthy")], [None, None]);
    }

    #[test]
    fn a_text_needs_no_wait_channel_and_is_told_to_restart_first() {
        let finding =
            Machine::log("Windows 10 19045, WSL, ROCm: python stays in D state").assert_has(&FAULT);
        assert_eq!(finding.fixes[0].commands, ["wsl --shutdown"]);
        Machine::log("Windows 11, WSL, ROCm: python stays in D state").assert_lacks(&FAULT);
    }
}
