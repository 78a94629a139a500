use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn case_d_shows_what_there_is_and_says_why_the_rest_is_not() {
    let listing = Rig::new("case-d").sh("rocdxg-doctor gpus --json").json();
    let gpu = &listing["gpus"][0];
    for (key, value) in [
        ("name", json!("AMD Radeon(TM) 8060S Graphics")),
        ("vendor_id", json!(0x1002)),
        ("device_id", json!(0x1586)),
        ("wddm", json!("3.2")),
        ("vram_total_bytes", json!(107_736_056u64 * 1024)),
        ("power_watts", json!(37.0)),
        ("temperature_celsius", Value::Null),
    ] {
        assert_eq!(gpu[key], value, "{key}");
    }
    assert_has(
        Rig::new("case-d").sh("rocdxg-doctor gpus").prose(),
        "temperature unavailable: Windows does not report it",
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn it_needs_no_rocm_and_never_makes_up_a_zero() {
    assert_eq!(
        Rig::new("no-rocm").sh("rocdxg-doctor gpus --json").json()["gpus"][0]["fan_rpm"],
        820
    );
    for machine in ["queries-refused", "queries-blank"] {
        let listing = Rig::new(machine).sh("rocdxg-doctor gpus --json").json();
        for key in [
            "name",
            "wddm",
            "vram_total_bytes",
            "vram_free_bytes",
            "temperature_celsius",
            "gpu_resets",
        ] {
            let gpu = &listing["gpus"][0];
            assert!(gpu[key].is_null() && gpu["unavailable"][key].is_string(), "{machine}: {key}");
        }
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn watching_writes_json_lines_and_works_out_the_unit_of_load() {
    let watch = |load: u32| -> Vec<Value> {
        let rig = Rig::like("no-rocm", &format!("adapter.main.load_percent = {load}"));
        let lines = rig.sh("rocdxg-doctor gpus --watch --json --interval 0.5 | head -n 2").stdout;
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["gpus"][0].clone())
            .collect()
    };
    let busy = watch(60);
    assert_eq!(busy[0]["unavailable"]["load_percent"], "needs a second sample");
    assert_eq!(busy[1]["running_time_unit"], "proven_100ns");
    assert!((40.0..80.0).contains(&busy[1]["load_percent"].as_f64().unwrap()), "{}", busy[1]);
    assert_eq!(watch(5)[1]["running_time_unit"], "assumed_microseconds");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn watching_on_a_terminal_redraws_with_a_memory_bar() {
    let screen = Rig::new("no-rocm")
        .sh("script -qec 'rocdxg-doctor gpus --watch --count 2 --interval 0.1' /dev/null")
        .stdout;
    assert_eq!(screen.matches("\x1b[2J").count(), 2);
    assert_has(screen, "[###---------------------] 14.2 GiB free of 15.8 GiB");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn without_an_answer_it_fails_and_says_why() {
    for (machine, why) in
        [("plain-linux", "there is no /dev/dxg"), ("host-silent", "made no progress")]
    {
        let ran = Rig::new(machine).sh("rocdxg-doctor gpus --json --timeout 1");
        assert_eq!((ran.status, &ran.json()["gpus"]), (1, &json!([])));
        assert_has(ran.stderr, why);
    }
}
