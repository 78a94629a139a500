use super::*;
use crate::facts::{CheckId, Depth, NoStacks, ThreadState};
use crate::report::Verdict;
use crate::testing::Machine;
use crate::testing::activity::*;

#[test]
fn rocms_own_threads_never_make_a_program_busy_or_waiting() {
    let mut activity = always(asleep());
    let listener = running(&["libhsa-runtime64.so.1", "libamdhip64.so.7", "libc.so.6"]);
    let in_the_driver =
        ThreadPlace { wchan: Some("dxgkio_wait_sync_object_cpu".into()), ..asleep() };
    let in_the_driver = ThreadPlace { calls: running(&["libc.so.6"]).calls, ..in_the_driver };
    for place in [listener, in_the_driver.clone()] {
        activity.threads[2].places = vec![place];
        assert_eq!(activity.state(), State::Idle);
    }
    assert_eq!(activity.threads[0].task_at(&in_the_driver), Task::InRocm);
    let report = Machine::sampled(activity).report();
    assert_eq!((report.verdict, report.findings.len()), (Verdict::Ready, 0));
    assert!(report.notes[0].contains("was idle"));
}

#[test]
fn a_thread_with_no_python_that_waits_is_given_the_main_threads_line() {
    let mut activity = waiting_for(4200);
    let backward = running(&["libhsa-runtime64.so.1", "libamdhip64.so.7", "libtorch_hip.so"]);
    (activity.threads[1].places, activity.threads[1].wait) =
        (vec![backward], activity.threads[0].wait.take());
    activity.threads[0].places = vec![at(asleep(), "/app/train.py")];
    assert!(Machine::sampled(activity).report().summary.contains("line 12 of train.py"));
}

#[test]
fn sampling_goes_on_only_while_it_could_change_the_answer() {
    let after = |millis, activity| Activity { millis, ..activity }.is_unsettled();
    assert!(after(1000, always(asleep())) && !after(2000, always(asleep())));
    assert!(!after(2000, waiting_for(100)) && after(2000, always(running(&["python3"]))));
    assert!(after(6000, waiting_for(3000)) && !after(4000, waiting_for(4000)));
    assert!(!after(LONGEST_LOOK_MILLIS, waiting_for(3000)));
}

#[test]
fn a_busy_program_that_may_not_be_looked_into_is_not_called_ready() {
    let refused = |cpu_millis| {
        let threads = vec![process(7, "python3", times(40, ThreadPlace::default()))];
        let no_stacks = Some(NoStacks::NeedsRoot);
        Machine::sampled(Activity { no_stacks, cpu_millis, threads, ..always(asleep()) }).report()
    };
    let report = refused(4000);
    assert_eq!(report.verdict, Verdict::Inconclusive);
    assert_eq!(report.note_texts().concat().matches("rocdxg-doctor)\" run --pid 7").count(), 1);
    assert_eq!(refused(0).verdict, Verdict::Ready);
}

#[test]
fn a_suspended_program_is_said_to_be() {
    let place = ThreadPlace { state: ThreadState::Suspended, ..asleep() };
    let report = Machine::sampled(always(place)).report();
    assert!(report.verdict == Verdict::Inconclusive && report.summary.contains("Ctrl-Z"));
}

#[test]
fn no_test_takes_memory_from_a_running_program() {
    let full = Machine::recorded("card-nearly-full").with_activity(waiting_for(100));
    let report = full.report();
    assert!(
        report.facts.trials.is_empty() && report.verdict == Verdict::Ready,
        "{}",
        report.summary
    );
    assert!(report.note_texts().concat().contains("could take GPU memory"));
    assert_eq!(
        full.request(|request| request.require_gpus = Some(1)).report().verdict,
        Verdict::Inconclusive
    );

    let deep = Machine::sampled(waiting_for(100)).request(|request| request.depth = Depth::Deep);
    assert!(crate::next(&deep.facts).is_none());
    let row = deep.report().checks.into_iter().find(|check| check.id == CheckId::VramTest).unwrap();
    assert!(row.summary.contains("your running program"), "{}", row.summary);
}

#[test]
fn trimming_keeps_the_thread_that_decides_among_many() {
    let mut activity = always(asleep());
    activity.threads.extend((100..200).map(|pid| process(pid, "worker", asleep())));
    let reader = SampledThread { id: 300, ..process(199, "worker", blocked_in("p9_client_rpc")) };
    activity.threads.push(reader);
    activity.trim();
    assert!(activity.threads.len() <= MOST_THREADS + 1 && activity.state() == State::Reading);
}

#[test]
fn a_program_that_polls_an_idle_gpu_or_ends_meanwhile_is_not_called_ready() {
    let mut polling = waiting_for(100);
    polling.gpus[0].own_time = Fact::Known(EngineTime { has_moved: false, still_millis: 4000 });
    for (activity, words) in [
        (polling, "may be frozen"),
        (Activity { has_ended: true, ..always(asleep()) }, "ended while"),
    ] {
        let report = Machine::sampled(activity).report();
        assert!(
            report.verdict == Verdict::Inconclusive && report.summary.contains(words),
            "{}",
            report.summary
        );
    }
}
