//! What happens to the doctor itself is never blamed on the machine, and never passes for a test.

use crate::support::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_binary_that_is_replaced_or_removed_in_mid_run_still_starts_its_workers() {
    for upgrade in ["cp /bin/true /tmp/new; mv /tmp/new /tmp/doctor", "rm /tmp/doctor"] {
        let ran = Rig::new("hip-without-comgr").sh(&format!(
            "cp /rig/bin/rocdxg-doctor /tmp/doctor; /tmp/doctor run --json --sizes 512 --repeat 8 &
             {WAIT_FOR_BRIDGE}; {upgrade}; wait $!"
        ));
        assert_eq!(outline(&ran.json()), "broken: fail:hip-broken");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_healthy_machine_is_ready_however_the_doctor_was_started() {
    let run = format!("run --json {QUICK}");
    for script in [
        format!("trap '' CHLD; exec rocdxg-doctor {run}"),
        format!("/lib64/ld-linux-x86-64.so.2 /rig/bin/rocdxg-doctor {run}"),
        format!("/lib64/ld-linux-x86-64.so.2 --library-path /tmp /rig/bin/rocdxg-doctor {run}"),
        format!("rocdxg-doctor {run} <&- 2>&-"),
        format!("nohup rocdxg-doctor {run} & {WAIT_FOR_BRIDGE}; kill -HUP $!; wait $!"),
    ] {
        let ran = Rig::new("rocr-only").sh(&script);
        assert_eq!((outline(&ran.json()).as_str(), ran.status), ("ready:", 0), "{script}");
    }
    let listed = Rig::new("rocr-only").sh("trap '' CHLD; exec rocdxg-doctor gpus --json");
    assert_eq!((items(&listed.json(), "gpus").len(), listed.status), (1, 0));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn time_for_which_the_doctor_or_its_worker_was_frozen_is_no_hang() {
    for frozen in ["$! $worker", "$worker"] {
        let report = Rig::new("rocr-only").sh(&format!(
            "rocdxg-doctor run --json --sizes 512 --repeat 30 --timeout 2 & {WAIT_FOR_A_PRODUCT}
             worker=$(cat /proc/$!/task/*/children)
             kill -STOP {frozen} && sleep 4 && kill -CONT {frozen} && wait $!"
        ));
        assert_eq!(outline(&report.json()), "ready:", "{frozen}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_worker_that_is_killed_from_outside_leaves_no_verdict() {
    let ran = Rig::new("rocr-only").sh(&format!(
        "rocdxg-doctor run --json --sizes 512 --repeat 100 & {WAIT_FOR_A_PRODUCT}
         kill -KILL $(cat /proc/$!/task/*/children); wait $!"
    ));
    assert_eq!((outline(&ran.json()).as_str(), ran.status), ("inconclusive:", 3));
    assert_has(&ran.json()["summary"], "the test process was killed by SIG");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn under_a_low_limit_a_healthy_machine_is_ready_or_untested_and_the_fix_lifts_the_limit() {
    let run = format!("rocdxg-doctor run --json {QUICK}");
    for limit in ["v 200000", "d 20000", "u 3", "u 5", "u 7", "n 8", "n 12", "n 20", "s 512", "f 0"]
    {
        // The limit on processes counts those of the same user on every machine.
        let rig = Rig::new("healthy").alone();
        let report = rig.sh(&format!("ulimit -S{limit}; exec {run}")).json();
        if outline(&report) != "ready:" {
            assert_eq!(outline(&report), "inconclusive: warn:process-limit-too-low", "{limit}");
            let fix = &entry(&report, "findings", "process-limit-too-low")["fixes"][0];
            let raise = fix["commands"][0].as_str().unwrap();
            let script = format!("ulimit -S{limit}; {}; {run}", raise);
            assert_eq!(outline(&rig.sh(&script).json()), "ready:", "{limit}");
        }
    }
}
