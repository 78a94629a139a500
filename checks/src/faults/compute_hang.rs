use super::prelude::*;
use crate::advice::common::{report_upstream, restart, update_driver};
use crate::facts::Step;
use crate::variables::SDMA;

static AFTER_SLEEP: Clue = Clue::new(
    "clue:after-sleep",
    &[
        Signature::only_if("sleep", |line| line.has("after ") && !line.has("sleep(")),
        Signature::new("hibernat"),
    ],
);

pub static FAULT: Fault = Fault::new(
    "compute-hang",
    Detection::Check(CheckId::MatmulLadder),
    "GPU work never finishes",
    "A program hangs while it waits for the GPU. The GPU was given a kernel (a function that \
     runs on the GPU) or a copy, and never completed it. Copies that pin memory, which means lock \
     it in RAM, are not counted here, because a hang in one is a separate fault.",
)
.reads(&[Input::Variable(SDMA)])
.rules(&[Rule::Try(Order::Usual, changes_to_try), Rule::Explains(Basis::Circumstances, explain)])
.clues(&[&AFTER_SLEEP])
.fit(after_sleep)
.fixes(|stack| vec![restart(stack), update_driver(), report_upstream()]);

pub(super) fn hung_in_gpu_work(failed: &FailedTrial) -> bool {
    failed.hung() && failed.health == Health::Failed
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    hung_in_gpu_work(failed).then(|| {
        Diagnosis::fail(format!("GPU work never finishes {}", failed.place(failed.stage().size)))
    })
}

/// A broken copy engine (SDMA) causes hangs and wrong results, but no errors, and has no part in
/// pinning.
fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let is_gpu_work = failed.health == Health::Failed
        && !failed.is_after_the_ladder()
        && !failed.was_refused()
        && !failed.trial.process.crashed()
        && ![Step::Pin, Step::Unpin].contains(&failed.stage().step);
    Vec::from_iter(
        (is_gpu_work && failed.target.facts.variable(SDMA) != Fact::Known("0")).then(disable_sdma),
    )
}

pub(super) fn disable_sdma() -> EnvChange {
    EnvChange::set(SDMA, "0")
}

fn after_sleep(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    let summary = "Restart Windows. After Windows has been asleep, restarting only WSL has not \
                   been enough";
    let restart = Fix::new("restart-windows", summary).at(FixPlace::Windows).by_unlinked_user();
    if AFTER_SLEEP.is_in(log) {
        diagnosis.fixed_by([restart, update_driver(), report_upstream()])
    } else {
        diagnosis
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, fix_ids};

    #[test]
    fn a_kernel_that_never_ends_is_this_one_and_a_pinned_copy_is_not() {
        let finding = Machine::recorded("dispatch-hang").assert_has(&FAULT);
        assert_eq!(finding.ruled_out[0].commands, ["export HSA_ENABLE_SDMA=0"]);
        Machine::recorded("unpin-hang-in-hip").assert_lacks(&FAULT);
    }

    #[test]
    fn copying_without_sdma_is_offered_only_once_it_has_worked() {
        let cured =
            Machine::healthy().run(Does::Hang(Step::Upload, 64).until(SDMA)).assert_has(&FAULT);
        assert!(cured.fixes[0].tested && fix_ids(&cured)[0] == "disable-sdma");
    }

    #[test]
    fn a_persons_words_count_where_nothing_else_fails() {
        let told =
            |more| Machine::log(&format!("WSL2, RX 7900 XTX. It hangs on t.to(\"cuda\")\n{more}"));
        assert_eq!(told("").assert_has(&FAULT).decide_with, Some("rocdxg-doctor run"));
        assert_eq!(
            fix_ids(&told("Only after system sleep.").assert_has(&FAULT))[0],
            "restart-windows"
        );
        told("HIP out of memory").assert_lacks(&FAULT);
        Machine::log("WSL2, RX 7900 XTX. The installer hangs.").assert_lacks(&FAULT);
    }
}
