//! `--deep` and `--duration`.

use crate::support::*;

#[test]
fn options_that_contradict_each_other_are_refused() {
    for (options, words) in [
        ("--deep --passive", "cannot be used with"),
        ("--deep --only hws", "--deep adds"),
        ("--deep --skip matmul-ladder", "only after matmul-ladder"),
        ("--duration 5 --only torch", "--duration is part of"),
        ("--duration 60 --deadline 60", "--deadline must be longer"),
        ("--duration 0", "a number of seconds"),
    ] {
        let ran = doctor(&Vec::from_iter(["run"].into_iter().chain(options.split(' '))), "");
        assert_eq!(ran.status, 2, "{options}");
        assert_has(ran.stderr, words);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn both_tests_run_on_bare_rocr_too() {
    let report = Rig::like("rocr-only", "adapter.main.used_mib = 14400").alone().report("--deep");
    assert_eq!(report["verdict"], "ready");
    assert_has(
        entry(&report, "checks", "vram-test"),
        "128 MiB written and read back correctly twice, through ROCm's runtime",
    );
    assert_eq!(
        entry(&report, "checks", "bandwidth")["summary"].to_string().matches("GB/s").count(),
        5
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_long_run_shows_a_bar_and_reports_its_readings() {
    let rig = Rig::new("healthy").alone();
    let ran = rig.sh(&format!(
        "TERM=xterm script -qec 'rocdxg-doctor run {QUICK} --duration 3 -o /rig/share/report.json' /dev/null"
    ));
    assert_has(&ran.stdout, "[##########--------------------] 1 of 3 s");
    let report = serde_json::from_str(&rig.read("report.json")).unwrap();
    assert_eq!(outline(&report), "ready:");
    let row = entry(&report, "checks", "matmul-ladder")["summary"].to_string();
    assert!(
        row.contains("correct matrix multiplications in 3.") && row.contains(" C, core "),
        "{row}"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_late_stall_and_a_reset_come_with_their_time() {
    let stalls =
        Rig::like("healthy", "adapter.main = { stalls_at_product = 27, resets_on_hang = true }")
            .alone();
    let report = stalls.report("--duration 60");
    assert_eq!(outline(&report), "broken: fail:compute-hang warn:driver-timeout-tdr");
    assert_has(&report["summary"], " s and 20 correct matrix multiplications");
    assert_has(
        &entry(&report, "findings", "driver-timeout-tdr")["summary"],
        " s into the test through HIP",
    );
    assert_has(&entry(&report, "findings", "compute-hang")["evidence"], "During the test");
}

/// The bridge's stand-in fails the run if memory is still held when ROCr shuts down.
#[test]
#[ignore = "needs the rig: run tests/run"]
fn ctrl_c_frees_everything_and_gives_no_verdict() {
    // The slow page holds each memory test near the end of its first upload.
    let copying = "grep -q 'slow page' /rig/log/events";
    let multiplying = "sed '1,/close/d' /rig/log/events | grep -q multiply";
    for (options, slow_page, is_at_work) in [
        ("--only vram-test", 60, copying),
        ("--only bandwidth", 250, copying),
        ("--duration 60", 250, multiplying),
    ] {
        let card = format!("used_mib = 14000, budget_mib = 2200, slow_page_at_mib = {slow_page}");
        let rig = Rig::like("rocr-only", &format!("adapter.main = {{ {card} }}")).alone();
        let ran = rig.sh(&format!(
            "set -m; rocdxg-doctor run {} --json > /rig/share/report &
             until {is_at_work} || ! kill -0 $!; do sleep 0.05; done
             kill -INT $!; wait $!; echo $?; tail -n 1 /rig/log/events",
            quick_with(options)
        ));
        assert_eq!(ran.prose(), "130 close", "{options}");
        assert_eq!(outline(&serde_json::from_str(&rig.read("report")).unwrap()), "inconclusive:");
    }
}
