use serde_json::{Value, json};

use crate::jobs::{self, JOBS};
use crate::support::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn case_d_shows_what_there_is_and_says_why_the_rest_is_not() {
    let listing = Rig::new("apu-amd-smi").sh("rocdxg-doctor gpus --json").json();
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
        Rig::new("apu-amd-smi").sh("rocdxg-doctor gpus --verbose").prose(),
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
        let rig = Rig::like("no-rocm", &format!("adapter.main.load_percent = {load}")).alone();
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
    let light = &watch(10)[1];
    assert_eq!(light["running_time_unit"], "assumed_microseconds");
    assert!(light["load_percent"].is_null() && light["unavailable"]["load_percent"].is_string());
    assert!((7.0..14.0).contains(&light["load_percent_at_least"].as_f64().unwrap()), "{light}");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn watching_on_a_terminal_redraws_with_a_memory_bar() {
    let screen = Rig::new("no-rocm")
        .sh("script -qec 'rocdxg-doctor gpus --watch --count 2 --interval 0.1' /dev/null")
        .stdout;
    assert_eq!((screen.matches("\x1b[H").count(), screen.matches("\x1b[2J").count()), (2, 1));
    assert_has(&screen, "[#---------] 1.7/15.8 GiB");
    assert_has(&screen, "Memory  11% ▂▂");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_sample_carries_its_time_and_the_screen_has_it_in_the_local_zone() {
    let before = chrono::Utc::now().timestamp_millis();
    let ran = Rig::new("no-rocm").sh("rocdxg-doctor gpus --watch --json --count 2 --interval 0.2");
    let time = |line| {
        let sample: Value = serde_json::from_str(line).unwrap();
        chrono::DateTime::parse_from_rfc3339(sample["time"].as_str().unwrap()).unwrap()
    };
    let times = Vec::from_iter(ran.stdout.lines().map(|line| time(line).timestamp_millis()));
    assert!(before <= times[0] && times[0] < times[1], "{times:?}");
    assert!(times[1] <= chrono::Utc::now().timestamp_millis());

    let script =
        "export TZ=JST-9; date '+%F %T'; rocdxg-doctor gpus --watch --count 1; date '+%F %T'";
    let ran = Rig::new("no-rocm").sh(script);
    let lines = Vec::from_iter(ran.stdout.lines());
    assert!([lines[0], &lines[1][..19], lines[lines.len() - 1]].is_sorted(), "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn gpu_chooses_among_all_vendors_and_a_name_of_none_is_bad_usage() {
    let rig = Rig::new("mixed-adapters");
    for (choice, name) in
        [("geforce", "NVIDIA GeForce RTX 3060"), ("0x7590", "AMD Radeon RX 9060 XT")]
    {
        let listing = rig.sh(&format!("rocdxg-doctor gpus --json --gpu {choice}")).json();
        assert!(matches!(items(&listing, "gpus"), [only] if only["name"] == name), "{listing}");
    }
    let ran = rig.sh("rocdxg-doctor gpus --gpu 9");
    assert_eq!((ran.status, &*ran.stdout), (2, ""));
    assert_has(
        ran.stderr,
        "--gpu 9 matches no GPU. Choose from: 0 (NVIDIA GeForce RTX 3060), 1 (AMD",
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn without_an_answer_it_fails_and_says_why() {
    for (machine, why) in [("plain-linux", "there is no /dev/dxg"), ("host-silent", "hung for 1 s")]
    {
        let ran = Rig::new(machine).sh("rocdxg-doctor gpus --json --timeout 1");
        assert_eq!((ran.status, &ran.json()["gpus"]), (1, &json!([])));
        assert_has(ran.stderr, why);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_process_is_listed_with_its_script_its_memory_and_its_load() {
    let rig = jobs::machine("");
    let ran = rig.sh(&format!(
        "{JOBS}; start holding 300; start labouring
         rocdxg-doctor gpus > table; rocdxg-doctor gpus --watch --count 2 --format csv > csv
         rocdxg-doctor gpus --watch --count 2 --json | tail -n 1"
    ));
    let gpu = &ran.json()["gpus"][0];
    let [big, busy] = items(gpu, "processes") else { panic!("{gpu}") };
    assert_eq!(big["pid"].to_string(), rig.read("holding.pid").trim());
    let mib = big["vram_bytes"].as_u64().unwrap() >> 20;
    assert!(big["script"] == "job.py" && (300..320).contains(&mib), "{big}");
    assert!(busy["load_percent"].as_f64().unwrap() > 80.0, "{busy}");
    let idle = Rig::new("torch").sh("rocdxg-doctor gpus --json").json();
    assert_eq!(gpu["vram_others_bytes"], idle["gpus"][0]["vram_others_bytes"]);
    assert_has(unwrapped(&rig.read("table")), &format!("pid {} job.py {mib} MiB VRAM", big["pid"]));
    let csv = rig.read("csv");
    assert_eq!((csv.lines().count(), csv.matches("vram_used_bytes").count()), (7, 1), "{csv}");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn memory_that_windows_does_not_give_for_a_process_is_unknown_and_never_0() {
    for answer in ["refused", "blank"] {
        let rig = jobs::machine(&format!("dxg.process_queries = {answer:?}"));
        let listing =
            rig.sh(&format!("{JOBS}; start holding 300; rocdxg-doctor gpus --json")).json();
        let gpu = &listing["gpus"][0];
        for (owner, key) in [(&gpu["processes"][0], "vram_bytes"), (gpu, "vram_others_bytes")] {
            assert!(owner[key].is_null() && owner["unavailable"][key].is_string(), "{owner}");
        }
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_a_copy_of_the_doctor_opens_the_device() {
    let trace = "strace -f -qq -o /rig/share/trace -e trace=execve,openat rocdxg-doctor gpus";
    let rig = Rig::new("no-rocm");
    assert_has(rig.sh(trace).stdout, "RX 9060 XT");
    let trace = rig.read("trace");
    let callers = |call| {
        let lines = trace.lines().filter(|line| line.contains(call));
        Vec::from_iter(lines.filter_map(|line| line.split(' ').next()))
    };
    let (started, opened) = (callers("execve("), callers("\"/dev/dxg\""));
    assert!(started.len() == 1 && opened.len() == 1 && started != opened, "{trace}");
}
