//! The doctor's own calls on /dev/dxg, against hosts that answer in unusual ways.

use serde_json::{Value, json};

use crate::support::*;

fn adapter(report: &Value, index: usize) -> &Value {
    &report["facts"]["dxg"]["known"]["answers"]["adapters"]["known"][index]
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_apu_with_unified_memory_counts_its_shared_memory_once() {
    for (used, free) in [(4400, 26112), (20400, 10112)] {
        let rig = Rig::like("apu-unified", &format!("adapter.main.used_mib = {used}"));
        let report = rig.report("--require-vram 4G");
        assert_eq!(report["verdict"], "ready");
        assert_eq!(adapter(&report, 0)["shared_used"], json!({"known": 0}));
        assert_has(
            entry(&report, "checks", "vram-avail"),
            &format!("physically free: {free} of 30512 MiB; Windows' budget: 9216 MiB"),
        );
    }
    let rig = Rig::new("apu-unified");
    let table = rig.sh(&format!("rocdxg-doctor run {QUICK} --require-vram 4G"));
    assert_eq!(table.status, 0);
    assert_has(table.prose(), "9.9 GiB of 29.8 GiB of GPU memory is free");
    assert_eq!(outline(&rig.report("--require-vram 10G")), "broken: fail:vram-below-required");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_query_that_fills_in_nothing_is_no_answer_and_a_written_zero_is_one() {
    let blank = Rig::like("no-rocm", "dxg.blank_queries = [15, 62, 70]");
    let report = blank.report("--passive");
    for key in ["kind", "hws"] {
        assert_eq!(adapter(&report, 0)[key], json!({"unknown": "Windows does not report it"}));
    }
    // The statistics have the sensors too.
    assert_eq!(blank.sh("rocdxg-doctor gpus --json").json()["gpus"][0]["fan_rpm"], 820);

    let report = Rig::like("no-rocm", "adapter.main.without_hws = true").report("--passive");
    assert_eq!(
        entry(&report, "checks", "hws")["summary"],
        "this driver has no hardware GPU scheduling"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_program_that_opened_the_gpu_from_a_thread_is_named_for_its_process() {
    let script = r#"
import os, subprocess, sys, threading
def hold():
    open("/proc/thread-self/comm", "w").write("loader")
    os.open("/dev/dxg", os.O_RDWR)
def ask():
    subprocess.run(["rocdxg-doctor", "run", "--passive", "--json"])
def on_a_thread(*steps):
    thread = threading.Thread(target=lambda: [step() for step in steps])
    thread.start()
    thread.join()
print(os.getpid(), file=sys.stderr)
"#;
    let run = |rest: &str| Rig::new("no-rocm").sh(&format!("python3 -c '{script}{rest}'"));
    let ran = run("on_a_thread(hold, ask)");
    let pid: u32 = ran.stderr.trim().parse().unwrap();
    let clients = |ran: &Ran| adapter(&ran.json(), 0)["clients"]["known"].clone();
    assert_eq!(
        [&clients(&ran)[0]["pid"], &clients(&ran)[0]["name"]],
        [&json!(pid), &json!("python3")]
    );
    assert_eq!(clients(&run("on_a_thread(hold); ask()"))[0]["name"], "an unidentified program");
}

fn fence(report: &Value) -> &Value {
    &report["facts"]["dxg"]["known"]["answers"]["fence"]
}

fn row(report: &Value) -> String {
    let row = entry(report, "checks", "dxg-device");
    format!("{}: {}", row["status"].as_str().unwrap(), row["summary"].as_str().unwrap())
}

fn with_fences(machine: &str, adapter: &str, behaviour: &str) -> Rig {
    Rig::like(machine, &format!("adapter.{adapter}.fences = {behaviour:?}"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fence_passes_only_with_the_wake_up_after_the_signal_and_the_exact_value() {
    for (behaviour, result, status) in [
        ("work", "passed", "pass"),
        ("wake-nobody", "never_woken", "warn"),
        ("wake-at-once", "woken_early", "unknown"),
        ("overshoot", "wrong_value", "unknown"),
        ("lost-in-a-reset", "device_lost", "warn"),
    ] {
        let report = with_fences("rocr-only", "main", behaviour).report("--passive");
        assert_eq!(adapter(&report, 0)["fence"]["known"], result);
        assert_eq!(entry(&report, "checks", "dxg-device")["status"], status, "{behaviour}");
        assert_eq!(fence(&report)["known"] == "signalled", status == "pass", "{behaviour}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_chosen_gpu_has_its_own_fence_test() {
    let rig = with_fences("two-radeons", "second", "wake-nobody");
    let report = rig.report("--passive");
    assert_eq!(adapter(&report, 0)["fence"]["known"], "passed");
    assert_eq!(fence(&report)["known"], "silent");
    assert_has(
        row(&report),
        "warn: Windows did not answer a test signal (a fence) on AMD Radeon RX 7900",
    );

    let report = rig.report("--passive --gpu 0");
    assert_eq!(outline(&report), "ready:");
    assert_eq!(fence(&report)["known"], "signalled");
    assert!(adapter(&report, 1)["fence"].is_null());
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_unsupported_igpu_does_not_speak_for_the_card() {
    let rig = with_fences("mixed-adapters", "igpu", "lost-in-a-reset");
    let report = rig.report("--passive");
    assert_eq!(adapter(&report, 1)["fence"]["known"], "device_lost");
    assert_eq!(fence(&report)["known"], "signalled");
    assert_eq!(report["verdict"], "ready");
    assert_eq!(row(&report), "pass: /dev/dxg opens, and on GPU 2 Windows responds");
    assert_has(outline(&rig.report("--passive --gpu 1")), "warn:gpu-device-lost");

    let report = with_fences("mixed-adapters", "main", "overshoot").report("--passive");
    assert_has(
        row(&report),
        "unknown: /dev/dxg opens, but on GPU 2 Windows left a fence with a value",
    );

    let stalling = with_fences("mixed-adapters", "igpu", "device-stalls");
    for options in ["--passive", "--only dxg-device,matmul-ladder"] {
        assert_has(outline(&stalling.report(options)), "ready: info:host-unresponsive");
    }
    let report = with_fences("mixed-adapters", "main", "device-stalls").report("");
    assert_eq!(outline(&report), "broken: fail:host-unresponsive");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_call_that_windows_turns_down_is_named_and_breaks_nothing() {
    for (behaviour, reason) in [
        ("queue-refused", "Windows did not create a paging queue"),
        ("refused", "Windows did not create a fence"),
        ("signal-fails", "Windows failed the call with status 0xC0000001"),
    ] {
        let report = with_fences("rocr-only", "main", behaviour).report("--passive");
        assert_eq!(outline(&report), "ready:");
        assert_eq!(
            row(&report),
            format!(
                "unknown: /dev/dxg opens, but the test of whether Windows responds did not run: \
                 {reason}"
            )
        );
    }
}
