//! `triage` on logs and on saved reports.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn details_are_drawn_out_and_lines_quoted_with_their_numbers() {
    let text = "Windows version: 10.0.19045.5487\nWSL environment detected.\n\n\
                  Marketing Name:   AMD Radeon RX 9060 XT   \n  Name:   gfx1200\n  Chip ID:   30096(0x7590)\n\
                torch 2.9.1+rocm7.2.1\n(4096, 16987488256)\n(4096, 16987488256)\n";
    let report = triage(text);
    let mut log = report["facts"]["log"].clone();
    log.as_object_mut().unwrap().retain(|key, value| key != "sightings" && !value.is_null());
    let expected = json!({
        "origin": "wsl", "gpu": "AMD Radeon RX 9060 XT", "gfx": "gfx1200", "device_id": 0x7590, "rocm": "7.2.1",
        "torch": "2.9.1+rocm7.2.1", "windows_build": 19045, "vram_free_bytes": 4096, "vram_total_bytes": 16_987_488_256u64,
    });
    assert_eq!(log, expected);
    assert_eq!(report["findings"][0]["evidence"], json!(["line 8 (2 times): (4096, 16987488256)"]));
}

#[test]
fn a_message_with_several_causes_lists_them_and_what_would_decide() {
    let ran = doctor(&["triage", "--json"], "WSL environment detected.\nhsa_init Failed\n");
    let finding = &ran.json()["findings"][0];
    assert_eq!((ran.status, &finding["inferred"]), (1, &json!(true)));
    assert_eq!(finding["also_possible"][0], "native-runtime-on-wsl");
    assert_eq!(finding["decide_with"], "rocdxg-doctor run --passive");
}

#[test]
fn a_teardown_that_blocks_in_a_copy_is_not_an_exit_hang() {
    for line in [
        "no progress in stage \"upload at 1024x1024\" (wchan: vmbus_teardown_gpadl)",
        "step \"copy to GPU at 1024x1024\", waiting in the Linux kernel (vmbus_teardown_gpadl)",
    ] {
        assert_eq!(triage(line)["findings"][0]["id"], "pinned-copy-hang");
    }
}

#[test]
fn logs_from_elsewhere_get_no_wsl_diagnosis() {
    let symptoms = "HSA_STATUS_ERROR_OUT_OF_RESOURCES\nFailed to infer device type\n";
    for (sign, text) in [
        ("ROCk module is loaded", symptoms),
        (r#"File "C:\env\Lib\site-packages\torch\cuda.py""#, symptoms),
        (
            "NVIDIA GeForce RTX 4070 on microsoft-standard-WSL2",
            "UVA is not available\ndxgkio_make_resident: Ioctl failed: -12",
        ),
    ] {
        let ran = doctor(&["triage", "--json"], format!("{sign}\n{text}"));
        assert_eq!(
            (outline(&ran.json()).as_str(), ran.status),
            ("inconclusive: info:not-wsl", 3),
            "{sign}"
        );
    }
    let native = triage(fs::read(checkout().join("tests/fixtures/logs/not-wsl.log")).unwrap());
    assert_eq!(outline(&native), "inconclusive: info:not-wsl info:harmless-message");
}

#[test]
fn several_files_share_their_context() {
    let folder = tempfile::tempdir().unwrap();
    let [versions, error] =
        ["versions.txt", "error.txt"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&versions, "ROCm version: 6.4.2").unwrap();
    fs::write(&error, "hsa_init Failed").unwrap();
    let report = doctor(&["triage", "--json", &versions, &error], "").json();
    assert_has(
        &entry(&report, "findings", "native-runtime-on-wsl")["evidence"][0],
        "error.txt, line 1: ",
    );
}

#[test]
fn unreadable_input_exits_2_and_names_the_cause() {
    let program = fs::read(DOCTOR).unwrap();
    for (file, input, cause) in [
        ("-", &b""[..], "standard input: it is empty"),
        ("-", b"\xef\xbb\xbf \r\n", "it is empty"),
        ("-", &program[..9000], "a binary program"),
        ("-", &[0; 5000], "binary data"),
        ("/no/such/log", b"", "/no/such/log: no such file"),
        ("/etc", b"", "is a directory"),
    ] {
        let ran = doctor(&["triage", file], input);
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{cause}");
        assert_has(ran.stderr, cause);
    }
}

#[test]
fn text_from_a_log_stays_text() {
    let log = "```\n</details><img src=x> @someone [a](b) \x1b]8;;x\x07\x08\u{9b}\u{202e} ``` hsa_init Failed\n";
    let markdown = doctor(&["triage", "--format", "markdown"], log).stdout;
    assert_has(&markdown, "````text\n- line 2: </details>");
    assert_eq!(markdown.lines().filter(|line| line.contains("</details>")).count(), 2);
    for text in
        [markdown, doctor(&["triage"], log).stdout, doctor(&["triage", "--json"], log).stdout]
    {
        assert!(!text.contains(['\x1b', '\x07', '\x08', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}

fn demo(format: &str) -> String {
    doctor(&["demo", "three-faults", "--format", format], "").stdout
}

#[test]
fn a_saved_report_is_judged_afresh_whatever_it_says_and_wherever_it_is() {
    let report: Value = serde_json::from_str(&demo("json")).unwrap();
    let stale = demo("json").replacen("\"broken\"", "\"ready\"", 1);
    let sorted_keys = serde_json::to_string_pretty(&report).unwrap();
    let buried = format!("{0}{1}{0}", "a line of a long CI log\n".repeat(200_000), demo("json"));
    for text in [stale, sorted_keys, buried] {
        assert_eq!(triage(text)["findings"], report["findings"]);
    }
}

#[test]
fn a_reports_keys_may_come_in_any_order() {
    fn rotated(value: &Value, by: usize) -> String {
        let rotate = |mut parts: Vec<String>, by: usize| {
            let by = by % parts.len().max(1);
            parts.rotate_left(by);
            parts.join(",")
        };
        match value {
            Value::Object(entries) => {
                let parts =
                    entries.iter().map(|(key, value)| format!("{key:?}:{}", rotated(value, by)));
                format!("{{{}}}", rotate(parts.collect(), by))
            }
            Value::Array(items) => {
                format!("[{}]", rotate(items.iter().map(|value| rotated(value, by)).collect(), 0))
            }
            _ => value.to_string(),
        }
    }
    let report: Value = serde_json::from_str(&demo("json")).unwrap();
    for by in 0..16 {
        assert_eq!(triage(rotated(&report, by))["findings"], report["findings"], "{by}");
    }
}

#[test]
fn a_damaged_report_says_where_and_is_still_searched() {
    let json = demo("json");
    let line_of = |text: &str| 1 + json[..json.find(text).unwrap()].lines().count() - 1;
    let cut = json.find("\"gpu_was_reset\"").unwrap();
    for (text, place) in [
        (
            json.replacen("\"passive\": false", "\"passive\": 7", 1),
            format!("at line {}, column 18, in facts.request.passive", line_of("\"passive\"")),
        ),
        (json[..cut].to_owned(), "it ends too soon".into()),
    ] {
        let report = triage(text);
        assert_has(&report["notes"][0], &place);
        entry(&report, "findings", "rocprofiler-agent-abort");
    }
}

#[test]
fn a_newer_or_oversized_report_is_refused() {
    let newer = demo("json")
        .replacen("\"schema\": 1", "\"schema\": 2", 1)
        .replace("\"request\"", "\"reworked\"");
    let oversized = demo("json").replacen(
        "\"notes\": [",
        &format!("\"notes\": [\"{}\",", "x".repeat(3 << 20)),
        1,
    );
    for (text, cause) in [
        (newer, "has schema 2, and this rocdxg-doctor reads up to schema 1"),
        (oversized, "more than 2 MiB"),
    ] {
        let ran = doctor(&["triage"], text);
        assert_eq!(ran.status, 2);
        assert_has(ran.stderr, cause);
    }
}

#[test]
fn lines_that_were_never_one_stay_apart() {
    for text in [
        "calling hsa_init\nFailed tests: 0\n",
        "ls: cannot access '/home/me/models/a-rather-long-name.safetensors': No such file\n$ ls /dev/dxg\n",
        "cat: /home/me/.config/some/rather/long/path/to/settings.toml: No such file or directory\n/dev/dxg\n",
    ] {
        assert_eq!(outline(&triage(text)), "inconclusive:", "{text}");
    }
}

#[test]
fn text_that_only_resembles_an_encoding_is_left_as_it_is() {
    let error = "RuntimeError: UVA is not available";
    let issue = json!({"body": format!("Help\n{error}\nThanks")});
    for text in [
        format!("{}\n", json!({"log": "app", "message": error})),
        format!("$ gh issue view 7 --json body\n{issue}\n"),
        format!("Conv(kind=3D, mode=3D)\n{error}\n"),
    ] {
        assert_eq!(triage(&text)["findings"][0]["id"], "vllm-uva-unavailable", "{text}");
    }
    for kept in [r"KeyError: .\venv\.cache", "KeyError: Conv(kind=3D, mode=3D)"] {
        let report = triage(format!("{kept}\n"));
        assert_has(report["notes"][0].as_str().unwrap(), kept);
    }
}

#[test]
fn the_cause_that_a_run_found_outranks_a_guess_from_its_log() {
    let facts = rig::recordings::load("bridge-off-path").unwrap();
    let saved = triage_facts(&facts);
    let beside = triage(format!("{saved}\nCannot load librocdxg.so, failed:(null)\n"));
    assert_eq!(outline(&beside), outline(&saved));

    let folder = tempfile::tempdir().unwrap();
    let [table, json] = ["table", "json"].map(|format| {
        let file = folder.path().join(format);
        fs::write(&file, demo(format)).unwrap();
        file.display().to_string()
    });
    let both = doctor(&["triage", "--json", &table, &json], "").json();
    assert_eq!(outline(&both), outline(&triage(demo("json"))));
}

fn healthy(format: &str) -> String {
    doctor(&["demo", "healthy", "--format", format], "").stdout
}

#[test]
fn a_log_beside_a_report_is_judged_and_the_reports_rendering_is_not() {
    for format in ["json", "markdown"] {
        let report = triage(healthy(format) + "RuntimeError: UVA is not available\n");
        assert_eq!(report["findings"][0]["id"], "vllm-uva-unavailable");
        assert_has(&report["notes"], "beside the report");
    }
    let unknown = triage(healthy("markdown") + "KeyError: 'model'\n");
    assert_eq!(unknown["verdict"], "ready");
    assert_has(&unknown["notes"], "KeyError: 'model'");
    let (table, json) = (demo("table"), demo("json"));
    for text in [demo("markdown"), format!("{table}{json}"), format!("{json}{table}")] {
        assert_eq!(triage(text)["facts"], triage(&json)["facts"]);
    }
}

#[test]
fn every_report_of_a_thread_is_accounted_for() {
    let (first, second) = (healthy("markdown"), demo("markdown"));
    let log = "step 1 loss 0.1\n".repeat(250_000);
    let report = triage([&*first, &log, &second, &first[..first.len() - 2000]].concat());
    assert_eq!(report["verdict"], "broken");
    let line = 1 + first.lines().position(|line| line.starts_with('{')).unwrap();
    assert_has(&report["notes"], "holds 3 saved reports");
    assert_has(&report["notes"], &format!("An earlier report, at line {line}, is "));
    assert_has(&report["notes"], "A later report in standard input is damaged");
}

#[test]
fn a_thread_is_judged_by_its_newest_state() {
    let (broken, cured) = (demo("markdown"), healthy("markdown"));
    let crash = "RuntimeError: UVA is not available\n";
    let reply = doctor(&["triage", "--format=reply"], &broken).stdout;
    let solved = triage([crash, &broken, &reply, &cured].concat());
    assert_eq!(solved["facts"], triage(&cured)["facts"]);
    assert_has(&solved["notes"], "so the text before that line was ignored");

    for unsolved in [[&broken, crash, &cured], [crash, &cured, &cured], [crash, &broken, &broken]] {
        entry(&triage(unsolved.concat()), "findings", "vllm-uva-unavailable");
    }
    let quoted: String = broken.lines().map(|line| format!("> {line}\n")).collect();
    let mail = triage(format!("{cured}{quoted}"));
    assert_eq!(mail["facts"], solved["facts"]);
    assert_has(&mail["notes"], "is BROKEN, and is quoted");

    let cut_short = triage(healthy("json") + &demo("json")[..300]);
    assert_ne!(cut_short["verdict"], "ready");
}

#[test]
fn what_people_say_around_a_report_raises_no_alarm() {
    let report = healthy("markdown");
    let told = triage(format!("I had torch 2.5.1+cu121 on my RX 7900 XTX before.\n{report}"));
    assert_eq!(told["facts"], triage(&report)["facts"]);
}

#[test]
fn a_later_release_loses_only_what_is_unknown() {
    let mut later: Value = serde_json::from_str(&demo("json")).unwrap();
    later["facts"]["request"]["skip"] = json!(["warp-drive"]);
    let report = triage(later.to_string());
    assert_eq!(outline(&report), outline(&later));
    assert_has(&report["notes"], "facts.request.skip.0 (`warp-drive`). Upgrade");
}
