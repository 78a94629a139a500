use super::*;
use crate::facts::{Cutoff, End};
use crate::testing::{Machine, stuck_process};

fn of(machine: &str) -> Vec<Repair> {
    repairs(&Machine::recorded(machine).facts, &[])
}

fn only(machine: &str) -> Repair {
    let [repair] = &of(machine)[..] else { panic!("{:?}", of(machine)) };
    repair.clone()
}

#[test]
fn on_every_machine_a_repair_is_typed_and_is_for_a_failure_or_a_warning() {
    for name in rig::Machine::names() {
        let report = Machine::recorded(&name).report();
        let all = of(&name);
        for repair in &all {
            assert!(
                !repair.actions.iter().any(|action| matches!(action, Action::Manual { .. })),
                "{name}"
            );
            assert!(repair.aims.iter().all(|aim| aim.finding.severity != Severity::Info), "{name}");
        }
        assert!(report.verdict != Verdict::Ready || all.is_empty(), "{name}");
        assert_eq!(all.iter().any(Repair::is_tested), report.tested_fixes.is_some(), "{name}");
        assert!(all.is_sorted_by_key(|repair| !repair.is_tested()), "{name}");
    }
}

#[test]
fn a_log_gives_no_repair() {
    let log = Machine::log("Found 0 rocprofiler agents and 2 HSA agents.");
    assert!(log.report().findings[0].fixes[0].change().is_some());
    assert!(repairs(&log.facts, &[]).is_empty());
}

#[test]
fn files_are_changed_where_that_is_the_best_fix_and_packages_never() {
    assert!(matches!(only("bridge-link-dangling").actions[..], [Action::Link { .. }]));
    assert!(matches!(only("unlisted-gpu").actions[..], [Action::AppendLine { .. }]));
    assert!(matches!(only("torch-movable-runtime").actions[..], [Action::MoveAside { .. }]));
    assert!(matches!(only("ollama-igpu").actions[..], [Action::WriteFile { .. }]));
    assert!(["no-rocm", "bridge-missing", "torch-cpu"].iter().all(|name| of(name).is_empty()));
}

#[test]
fn a_fallback_is_offered_only_once_the_better_fix_has_been_tried() {
    let facts = Machine::recorded("bridge-link-dangling").facts;
    let mut tried = repairs(&facts, &[]);
    let second = repairs(&facts, &tried);
    assert!(matches!(second[0].actions[..], [Action::ChangeVariable(_)]));
    tried.extend(second);
    assert!(repairs(&facts, &tried).is_empty());
}

#[test]
fn a_stuck_machine_gets_only_what_was_tested_and_no_second_check() {
    assert!(only("windows-10").is_tested());
    assert!(reason_not_to_check(&Machine::recorded("windows-10").facts).is_some());
    let stuck = Machine::recorded("unlisted-gpu").process(stuck_process("python"));
    assert!(repairs(&stuck.facts, &[]).is_empty());

    let mut late = Machine::recorded("three-faults").facts;
    late.cutoff = Some(Cutoff::Deadline);
    assert_eq!(reason_not_to_check(&late), None);
}

#[test]
fn a_variable_has_helped_only_if_it_arrived_and_its_fault_is_gone() {
    let repair = only("pytorch-abort");
    let with_it = |machine: Machine| machine.set("ROCPROFILER_REGISTER_ENABLED", "0").report();
    assert_eq!(repair.failure(&with_it(Machine::healthy())), None);
    // Another fault may hide its own, which does not make the repair a bad one.
    assert_eq!(repair.failure(&with_it(Machine::recorded("gpu-hidden"))), None);
    assert!(repair.failure(&Machine::healthy().report()).unwrap().contains("overrides"));

    let mut unchanged = with_it(Machine::healthy());
    unchanged.findings.push(repair.aims[0].finding.clone());
    assert!(repair.failure(&unchanged).unwrap().contains("still there"));
}

#[test]
fn a_link_that_leaves_only_the_library_path_to_fix_has_helped() {
    let link = only("bridge-link-dangling");
    assert_eq!(link.failure(&Machine::recorded("bridge-off-path").report()), None);
    assert!(link.failure(&Machine::recorded("bridge-link-dangling").report()).is_some());
}

#[test]
fn a_variable_that_leaves_only_its_fallbacks_has_not_helped_however_the_fault_is_worded() {
    let [made, fallback] = ["A", "B"].map(|name| Fix::for_change(EnvChange::set(name, "1")));
    let aim = |fixes: &[&Fix], summary: &str| {
        let (old, fix) = (only("pytorch-abort").aims.remove(0).finding, fixes[0].clone());
        let fixes = fixes.iter().copied().cloned().collect();
        Aim { finding: Finding { fixes, summary: summary.into(), ..old }, fix }
    };
    assert!(!aim(&[&fallback], "other words").follows(&aim(&[&made, &fallback], "words")));
    assert!(aim(&[&fallback], "words").follows(&aim(&[&made], "words")));
}

#[test]
fn an_untested_repair_is_kept_only_if_the_last_run_bears_it_out() {
    let doubt = |before, after: Machine| only(before).doubt(&after.report());
    assert_eq!(doubt("unlisted-gpu", Machine::healthy()), None);
    // ROCm now starts, and reaches a fault that the first one hid.
    assert_eq!(doubt("unlisted-gpu", Machine::recorded("wrong-above-512")), None);
    assert!(doubt("unlisted-gpu", Machine::recorded("bridge-missing")).is_some());
    assert!(doubt("unlisted-gpu", Machine::healthy().process(stuck_process("python"))).is_some());
    // A warning is not worth a failure.
    assert!(doubt("ollama-igpu", Machine::healthy().watching(End::Exited(1), "")).is_some());
    assert_eq!(doubt("pytorch-abort", Machine::recorded("bridge-missing")), None);
}

#[test]
fn a_program_that_ran_on_the_cpu_does_not_work_but_one_beside_a_warning_does() {
    assert!(Machine::recorded("win10-working").report().works());
    let on_the_cpu = Machine::healthy().watching(End::Exited(0), "Device: cpu").report();
    assert!(on_the_cpu.verdict == Verdict::Degraded && !on_the_cpu.works());
}

#[test]
fn only_the_library_that_is_missed_is_wanted_from_a_folder() {
    let facts = Machine::recorded("three-faults").facts;
    let wanted = |folder: &str| Vec::from_iter(libraries_wanted_from(&folder.into(), &facts));
    assert_eq!(wanted("/opt/rocm/lib"), ["/opt/rocm/lib/librocdxg.so".into()]);
    assert_eq!(wanted("/opt"), []);
}
