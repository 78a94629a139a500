//! `diff`.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::*;

const WORKING: &str = "tests/reports/0.1.0-leftovers.json";

fn recorded(machine: &str) -> Value {
    let facts = rig::recordings::load(machine).unwrap();
    json!({"schema": 1, "tool": {"name": "rocdxg-doctor"}, "facts": facts})
}

fn diff(old: &Value, new: &Value, options: &[&str]) -> Ran {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(old.to_string().as_bytes()).unwrap();
    doctor(&[&["diff", file.path().to_str().unwrap(), "-"], options].concat(), new.to_string())
}

#[test]
fn it_shows_the_verdicts_the_findings_and_the_culprit_first() {
    let (old, mut new) = (recorded("healthy"), recorded("detection-unset"));
    new["facts"]["platform"]["known"]["kernel"] = json!("6.99.1-microsoft-standard-WSL2");
    let ran = diff(&old, &new, &[]);
    assert_eq!(ran.status, 0);
    let places = [
        "Old: READY",
        "New: BROKEN",
        "New findings:",
        "the order is an inference",
        "HSA_ENABLE_DXG_DETECTION: 1 -> not set",
        "may explain [dxg-detection-unset]",
        "6.99.1",
    ]
    .map(|part| ran.stdout.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{}", ran.stdout);

    let json = diff(&old, &new, &["--json"]).json();
    assert_eq!([&json["old"]["verdict"], &json["new"]["verdict"]], ["ready", "broken"]);
    assert_eq!(json["came"][0]["id"], "dxg-detection-unset");
    let culprit = json!({
        "area": "variable", "name": "HSA_ENABLE_DXG_DETECTION", "of": null,
        "old": "1", "new": null, "bears_on": ["dxg-detection-unset"],
    });
    assert_eq!(json["changes"][0], culprit);
}

#[test]
fn every_saved_report_can_be_compared_in_80_columns() {
    for file in std::fs::read_dir(checkout().join("tests/reports")).unwrap() {
        let ran = doctor(&["diff", WORKING, file.unwrap().path().to_str().unwrap()], "");
        assert_eq!((ran.status, &*ran.stderr), (0, ""));
        // A path is never broken, so one may stick out.
        let fits = |line: &str| {
            let value = line.trim().trim_start_matches("old: ").trim_start_matches("new: ");
            line.chars().count() <= 80 || (value.contains('/') && !value.contains(' '))
        };
        assert!(ran.stdout.lines().all(fits), "{}", ran.stdout);
    }
}

#[test]
fn what_the_first_release_did_not_record_is_no_change() {
    let new = recorded("torch-expandable").to_string();
    let ran = doctor(&["diff", "--json", "tests/reports/0.1.0-torch-expandable.json", "-"], new);
    assert_eq!(ran.json()["changes"], json!([]));
    assert_has(&ran.json()["notes"], "rocdxg-doctor 0.1.0");
}

#[test]
fn a_file_without_a_report_is_refused() {
    let damaged = &recorded("healthy").to_string().replace("\"passive\":false", "\"passive\":7");
    for (arguments, input, reason) in [
        (["-", WORKING], "hipErrorNoDevice", "standard input holds no saved report"),
        ([WORKING, "-"], damaged, "is damaged"),
        ([WORKING, "missing.json"], "", "missing.json: "),
        (["-", "-"], "", "only once"),
    ] {
        let ran = doctor(&[&["diff"], &arguments[..]].concat(), input);
        assert_eq!((ran.status, &*ran.stdout), (2, ""));
        assert_has(ran.stderr, reason);
    }
}

#[test]
fn both_sides_are_redacted_and_stay_text() {
    let [mut old, mut new] = ["healthy"; 2].map(recorded);
    old["facts"]["environment"]["ROCM_PATH"] = json!("/home/marguerite/a");
    new["facts"]["environment"]["ROCM_PATH"] = json!("/home/marguerite/b\x1b[2J");
    for options in [&[][..], &["--json"]] {
        let text = diff(&old, &new, options).stdout;
        assert_has(&text, "/home/REDACTED/a");
        assert!(!text.contains("marguerite") && !text.contains('\x1b'), "{text}");
    }
    assert_has(diff(&old, &new, &["--no-redact"]).stdout, "/home/marguerite/a");
}
