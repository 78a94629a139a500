use super::prelude::*;
use crate::evidence::trials::{Series, halt};

pub static FAULT: Fault = Fault::new(
    "gpus-below-required",
    Detection::Check(CheckId::MatmulLadder),
    "Fewer GPUs work than --require-gpus asks for",
    "A GPU counts if it gave correct results in the matrix multiplication test, through the \
     highest layer that was tested: PyTorch, HIP or ROCm's runtime. One that Windows only lists \
     does not count, and nor does one that a variable such as HIP_VISIBLE_DEVICES hides.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(|_| {
    // A command of our own would lack the job's --python or --gpu, and test something else.
    let summary = "Run the same command with --verbose and without --format or --json, to see how \
                   far the test got on each GPU";
    vec![Fix::new("show-each-gpu", summary)]
});

fn detect(run: &Run) -> Option<Diagnosis> {
    let required = run.request.require_gpus? as usize;
    let fewest = run.targets.iter().map(verified).min_by_key(Vec::len).unwrap_or_default();
    let count = fewest.len();
    if count >= required {
        return None;
    }
    let has_mishap = run.facts.trials.iter().any(|trial| trial.process.mishap().is_some());
    if has_mishap || halt::reason(run.facts).is_some() || run.series().next().is_none() {
        let summary = format!(
            "Testing stopped when {count} of the {required} required GPUs had given correct results"
        );
        return Some(Diagnosis::info(summary).fixed_by([]).leaving_no_verdict());
    }
    let gpus = if count == 1 { "GPU" } else { "GPUs" };
    let passed = fewest.iter().filter_map(|series| {
        Some(format!("{} passed through {}", series.device()?.name, series.route()))
    });
    let offered = Vec::from_iter(run.facts.gpus().map(|gpu| gpu.label())).join(", ");
    let diagnosis = Diagnosis::fail(format!(
        "{count} {gpus} gave correct results, and --require-gpus asks for {required}"
    ))
    .because_all(passed)
    .because_all(run.request.gpu.iter().map(|choice| format!("--gpu {} limits the test", choice.0)))
    .because_all((!offered.is_empty()).then(|| format!("Windows offers: {offered}")));
    Some(diagnosis.blocking_nothing().after_its_causes())
}

/// One series for each GPU that passed on the highest route that has an answer.
fn verified<'a>(target: &'a Target) -> Vec<&'a Series<'a>> {
    let has_answer = |series: &Series| match series.health {
        Health::Undecided => false,
        Health::NoGpu | Health::Failed => true,
        // It may only have listed the GPUs.
        Health::Passed | Health::BadExit => series.device().is_some(),
    };
    let mut routes = [Route::Torch, Route::Hip, Route::Hsa].into_iter();
    let highest = routes.find(|route| target.results.on(*route).any(has_answer));
    let all = highest.into_iter().flat_map(|route| target.results.on(route));
    // A fault that was fixed for the test fails the job by itself, unless it is allowed.
    let mut fixed = target.found.iter().map(|found| &found.finding);
    let counts_fixed = fixed.any(|finding| {
        finding.fixes.iter().any(|fix| fix.tested) && !target.request.allows(finding.id)
    });
    all.filter(|series| series.verified() && (counts_fixed || series.last.plan.changes.is_empty()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Cutoff;
    use crate::report::Verdict;
    use crate::testing::Machine;

    fn requiring(count: u32, machine: &str) -> Machine {
        Machine::recorded(machine).request(|request| request.require_gpus = Some(count))
    }

    #[test]
    fn only_a_gpu_that_programs_can_compute_on_counts() {
        for (machine, count) in [
            ("two-radeons", 2),
            ("mixed-adapters", 1),
            ("second-radeon-wrong", 1),
            ("wrong-radeon-hidden", 1),
            ("rocr-only", 1),
            ("torch-hidden-comgr", 1),
            ("detection-unset", 1),
            ("torch-broken", 0),
        ] {
            requiring(count, machine).assert_lacks(&FAULT);
            let finding = requiring(count + 1, machine).assert_has(&FAULT);
            assert!(finding.summary.starts_with(&format!("{count} GPU")), "{machine}");
        }
    }

    #[test]
    fn it_comes_after_the_failure_that_caused_it() {
        let findings = requiring(1, "torch-broken").report().findings;
        assert_eq!([findings[0].id, findings[1].id], ["torch-broken", FAULT.id]);
    }

    #[test]
    fn allowing_the_failure_of_one_gpu_does_not_make_it_count() {
        let machine = requiring(2, "second-radeon-wrong");
        let report =
            machine.request(|request| request.allow = vec!["wrong-result".into()]).report();
        assert_eq!((report.verdict, report.findings[0].id), (Verdict::Broken, FAULT.id));
    }

    #[test]
    fn a_gpu_that_works_only_with_the_fix_of_an_allowed_fault_does_not_count() {
        for machine in ["gpu-hidden", "gpu-hidden-from-hip"] {
            requiring(1, machine)
                .request(|request| request.allow = vec!["gpu-hidden".into()])
                .assert_has(&FAULT);
        }
    }

    #[test]
    fn a_run_that_was_cut_short_or_tested_nothing_neither_passes_nor_blames_the_machine() {
        let mut machine = requiring(2, "healthy");
        machine.facts.cutoff = Some(Cutoff::Deadline);
        assert_eq!(machine.report().verdict, Verdict::Inconclusive);
        assert_eq!(requiring(1, "found-wheels").report().verdict, Verdict::Inconclusive);
    }
}
