use super::{Area, Check, Outcome, Run, Weight};
use crate::facts::{Adapter, CheckId, PagingCause, PagingStop, Stage};
use crate::planner::controls::{reason_for_none, why_no_paging};

pub(super) static CHECK: Check = Check {
    about: "Whether Windows can make WSL's memory available to the GPU, without ROCm. The test \
            pins, which means locks in RAM, 64 KiB and then 2 MiB. It gives each block a GPU \
            address, waits until Windows signals that the GPU can reach it, and releases it. No \
            AMD driver is known to have been asked in exactly this way, so a refusal counts as \
            \"not tested\" and not as a failure. It runs where the d3d12 check does, after a hang, \
            with --deep, or when --only names it. On a driver model older than WDDM 3.0, only \
            --only runs it.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    has_a_reading: false,
    areas: &[Area::Driver, Area::Kernel],
    outcomes: |run| Outcome::each_gpu(run, |gpu| measure(run, gpu)),
};

fn measure(run: &Run, gpu: &Adapter) -> Outcome {
    let Some(test) = run.facts.paging_test(gpu) else {
        let reason = why_no_paging(run.facts, run.request, gpu);
        return reason
            .map_or_else(|| Outcome::not_started(reason_for_none(run.facts)), Outcome::skip);
    };
    let sizes: Vec<_> =
        test.observed.sizes_passed.iter().map(|size| format!("{} KiB", size.0 >> 10)).collect();
    let passed = format!("Windows can share memory with the GPU ({})", sizes.join(" and "));
    let reason = match &test.observed.stop {
        None if test.observed.finished && test.process.succeeded() => return Outcome::pass(passed),
        None => format!("not tested: the test process {}", test.process.fate()),
        Some(PagingStop { cause: PagingCause::SilentFence, .. }) => {
            "Windows never signalled that the memory was ready".into()
        }
        Some(PagingStop { cause: PagingCause::DeviceLost, .. }) => {
            "Windows reported the GPU as lost".into()
        }
        Some(PagingStop { cause: PagingCause::Refused(error), step, .. }) => {
            format!("not tested: in step \"{}\", {error}", Stage::from(*step))
        }
    };
    Outcome::unknown(reason).giving_way().showing((!sizes.is_empty()).then_some(passed))
}

#[cfg(test)]
mod tests {
    use crate::facts::CheckId::DxgMemory;
    use crate::report::{Status, Verdict};
    use crate::testing::Machine;
    use crate::{Control, next_control};

    #[test]
    fn a_refusal_is_not_tested_and_no_alarm() {
        let machine = Machine::recorded("pin-refused");
        let (report, row) = (machine.report(), machine.row(DxgMemory));
        assert_eq!(
            (report.verdict, report.findings.len(), row.status),
            (Verdict::Ready, 0, Status::Unknown)
        );
        assert!(row.summary.starts_with("not tested: in step \"pin"), "{}", row.summary);
        assert_eq!(Machine::recorded("deep").row(DxgMemory).status, Status::Pass);
    }

    #[test]
    fn it_runs_only_where_rocm_is_missing_or_has_failed_or_hung() {
        for (machine, runs) in [
            ("healthy", false),
            ("gpu-hidden", false),
            ("no-rocm", true),
            ("bridge-fails", true),
            ("stalls-once", true),
        ] {
            assert_eq!(
                Machine::recorded(machine).row(DxgMemory).status == Status::Pass,
                runs,
                "{machine}"
            );
        }
    }

    #[test]
    fn it_is_left_out_of_a_passive_run_and_of_windows_10_unless_it_is_named() {
        assert_eq!(next_control(&Machine::healthy().passive().facts), None);
        let on_10 = Machine::recorded("win10-working");
        assert_eq!((next_control(&on_10.facts), on_10.row(DxgMemory).status), (None, Status::Skip));
        let named = on_10.request(|request| request.only = vec![DxgMemory]);
        assert_eq!(next_control(&named.facts), Some(Control::Paging(0)));
    }
}
