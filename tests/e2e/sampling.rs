//! What a running job is doing: frozen, working, idle or slow. Each job must then go on unharmed.

use serde_json::Value;

use crate::jobs::{self, JOBS};
use crate::support::*;

/// Each job, its outline, and words of its report.
const KINDS: [(&str, &str, &str); 5] = [
    ("frozen", "degraded: warn:program-waits-for-gpu", "probably frozen"),
    ("labouring", "degraded: warn:program-waits-for-gpu", "may only be a long operation"),
    ("busy", "ready:", "was working normally"),
    ("idle", "ready:", "was idle"),
    ("on-the-cpu", "degraded: warn:cpu-fallback", "is computing on the CPU"),
];

fn line_of(comment: &str) -> usize {
    1 + include_str!("../fixtures/apps/sampled.py")
        .lines()
        .position(|line| line.ends_with(comment))
        .unwrap()
}

fn trials(report: &Value) -> usize {
    report["facts"]["trials"].as_array().map_or(0, Vec::len)
}

/// `RIG_REPEAT` says how often, and `RIG_LOAD` beside how many busy processes.
fn examine(kind: &str) -> Value {
    let (_, outline, words) = KINDS.into_iter().find(|case| case.0 == kind).unwrap();
    let number =
        |name, usual: u32| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let (times, load) = (number("RIG_REPEAT", 1), number("RIG_LOAD", 0));
    let rig = jobs::machine("");
    let ran = rig.sh(&format!(
        "{JOBS}; start {kind}; for _ in $(seq {load}); do while :; do :; done & done
         for n in $(seq {times}); do rocdxg-doctor run --only program -o $n.json --pid $pid > /dev/null; done
         grep -h -e ^TracerPid -e '^State:.[tT]' /proc/$pid/task/*/status | sort -u; finish"
    ));
    assert_eq!(
        (ran.status, &*ran.stdout),
        (0, "TracerPid:\t0\n"),
        "{}",
        rig.read(&format!("{kind}.log"))
    );
    for report in (1..=times).map(|n| rig.saved(&format!("{n}.json"))) {
        assert_eq!(outline_of_what_counts(&report), outline, "{}", report["facts"]["program"]);
        assert_has(format!("{} {}", report["summary"], report["notes"]), words);
        assert_fits_the_schema(&report);
    }
    rig.saved("1.json")
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_frozen_job_is_found_at_its_line() {
    let report = examine("frozen");
    assert_has(&report["summary"], &format!("at its line {}", line_of("# the wait")));
    assert_has(&report["findings"][0]["evidence"], "called from libamdhip64");
    assert_eq!(triage(report.to_string())["findings"], report["findings"]);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_long_kernel_is_only_a_warning() {
    assert_eq!(examine("labouring")["findings"][0]["inferred"], true);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_stream_of_short_kernels_is_no_hang() {
    assert_eq!(
        examine("busy")["facts"]["program"]["activity"]["gpus"][0]["own_time"]["known"]["has_moved"],
        true
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_idle_server_is_idle_though_rocm_spins_in_it() {
    assert!(examine("idle")["facts"]["program"]["activity"]["cpu_millis"].as_u64() > Some(200));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_job_on_the_cpu_is_found_at_its_line() {
    assert_has(
        &examine("on-the-cpu")["findings"][0]["evidence"],
        &format!("line {} of", line_of("# the sum")),
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_frozen_job_behind_a_launcher_gets_no_gpu_work_beside_it() {
    let ran = jobs::machine("").sh(&format!(
        "{JOBS}; sh -c '~/venv/bin/python job.py frozen; :' &> log & until [ -e frozen.up ]; do sleep 0.02; done
         rocdxg-doctor run --json --pid $!; touch release; wait"
    ));
    assert_has(outline(&ran.json()), "warn:program-waits-for-gpu");
    assert_eq!(trials(&ran.json()), 0);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_command_is_sampled_before_its_deadline_and_fails_where_the_gpu_has_stopped() {
    let rig = jobs::machine("").alone();
    let ran = rig.sh("cd /rig/share; (until grep -q SIGINT got 2> /dev/null; do sleep 0.05; done; touch release) &
         echo 'trap \"echo SIGINT > got\" INT; ~/venv/bin/python job.py stopping & wait; wait' > start.sh
         rocdxg-doctor run --json --sizes 64 --deadline 9 -- sh start.sh");
    let report = ran.json();
    assert_eq!(
        (&*outline_of_what_counts(&report), ran.status),
        ("broken: fail:program-waits-for-gpu", 1)
    );
    assert_has(
        &report["summary"],
        &format!("at its line {}, and the GPU has stopped", line_of("# the wait")),
    );
    assert_eq!(report["symptoms"][0]["kind"], "hang");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_commands_report_has_its_peak_memory() {
    let ran = jobs::machine("").sh("cd /rig/share; rocdxg-doctor run --json --only program --deadline 4 -- ~/venv/bin/python job.py holding 300");
    let peak = &ran.json()["facts"]["program"]["peak_memory"];
    assert!((300..320).contains(&(peak["gpu"]["known"]["vram"].as_u64().unwrap() >> 20)), "{peak}");
    assert!(peak["ram"]["known"].as_u64() > Some(1 << 20), "{peak}");
    assert_has(&entry(&ran.json(), "checks", "program")["summary"], "its peak was at least 30");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_job_is_left_running_and_untraced_whenever_the_doctor_is_killed() {
    let ran = jobs::machine("").sh(&format!(
        "{JOBS}; start frozen
         for _ in $(seq 10); do
             rocdxg-doctor run --pid $pid &> /dev/null & doctor=$!
             until grep -qs '^TracerPid:.[1-9]' /proc/$pid/task/*/status || ! kill -0 $doctor; do :; done
             kill -9 $doctor; wait $doctor
             grep -h -e ^TracerPid -e '^State:.[tT]' /proc/$pid/task/*/status
         done 2> /dev/null | sort -u; finish"
    ));
    assert_eq!((ran.status, &*ran.stdout), (0, "TracerPid:\t0\n"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_job_that_cannot_be_looked_into_or_is_suspended_gets_no_verdict() {
    let rig = jobs::machine("");
    let ran = rig.sh(&format!(
        "{JOBS}; start frozen; strace -f -qq -e trace=none -o /dev/null -p $pid & tracer=$!
         while grep -qs '^TracerPid:.0' /proc/$pid/task/*/status; do sleep 0.02; done
         rocdxg-doctor run --only program -o traced.json --pid $pid; kill $tracer; wait $tracer
         kill -STOP $pid; rocdxg-doctor run --only program -o suspended.json --pid $pid
         grep -q '^State:.T' /proc/$pid/status && kill -CONT $pid && finish"
    ));
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    for (file, words) in [("traced.json", "A debugger"), ("suspended.json", "SIGCONT")] {
        assert_eq!(rig.saved(file)["verdict"], "inconclusive", "{}", ran.stdout);
        assert_has(&rig.saved(file)["notes"], words);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_job_that_reads_from_a_windows_drive_or_is_paged_out_is_slow() {
    let rig = jobs::machine("files.\"/mnt/c/models/\" = \"\"\nboots = true");
    let ran = rig.sh(&format!(
        "{JOBS}; sudo truncate -s 20G /mnt/c/models/big.gguf; start reading /mnt/c/models/big.gguf
         rocdxg-doctor run --json --only program --pid $pid; finish"
    ));
    assert_eq!(outline_of_what_counts(&ran.json()), "degraded: warn:model-on-windows-drive");
    assert_has(&ran.json()["findings"][0]["evidence"], "/mnt/c/models/big.gguf");

    let ran = jobs::machine("adapter.main.memory_is_paged_out = true")
        .sh(&format!("{JOBS}; start busy 300; rocdxg-doctor run --json --pid $pid; finish"));
    assert_eq!(outline_of_what_counts(&ran.json()), "degraded: warn:vram-overcommit-paging");
    assert_has(&ran.json()["findings"][0]["evidence"], "MiB of the GPU's memory");
    assert_eq!(trials(&ran.json()), 0);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_frozen_service_is_found_and_fix_removes_a_debug_variable() {
    let rig = jobs::machine("boots = true");
    let ran = rig.sh(&format!(
        r#"{UNITS}; cd /rig/share
           unit job User=$USER Environment=HSA_ENABLE_DXG_DETECTION=1 "ExecStart=$HOME/venv/bin/python /rig/share/job.py frozen"
           sudo systemctl start job; until [ -e frozen.up ]; do sleep 0.02; done
           sudo rocdxg-doctor run -o frozen.json --unit job; touch release
           printf '#!/bin/sh\nexport HIP_LAUNCH_BLOCKING=1\n~/venv/bin/python job.py busy\n' > ~/start.sh
           rocdxg-doctor fix --yes --retry --sizes 64 -- sh ~/start.sh; echo "status $?"; cat ~/start.sh > after"#
    ));
    assert_has(outline(&rig.saved("frozen.json")), "warn:program-waits-for-gpu");
    assert_has(ran.prose(), "status 0");
    assert!(!rig.read("after").contains("\nexport HIP_LAUNCH_BLOCKING=1"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_job_that_writes_to_a_pipe_loses_nothing() {
    let rig = jobs::machine("");
    let ran = rig.sh(&format!(
        "{JOBS}; mkfifo pipe; cat pipe > /dev/null & start writing pipe
         rocdxg-doctor run --only program --pid $pid > /dev/null; finish"
    ));
    assert_eq!(ran.status, 0, "{}", rig.read("writing.log"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_frozen_command_that_outlives_ctrl_c_is_not_ready() {
    let rig = jobs::machine("");
    rig.sh("cd /rig/share; set -m
         rocdxg-doctor run --sizes 64 -o report.json -- ~/venv/bin/python job.py frozen 2> errors & doctor=$!
         until [ -e frozen.up ]; do sleep 0.02; done; kill -INT $doctor
         until grep -q 'Ctrl-C again' errors; do sleep 0.05; done; kill -INT $doctor; wait $doctor");
    let report = rig.saved("report.json");
    assert_ne!(report["verdict"], "ready");
    assert_has(&report["summary"], "was waiting for the GPU");
}
