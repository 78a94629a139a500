//! `--format junit`, read by another XML parser.

use std::collections::BTreeSet;

use rig::recordings;
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use crate::support::*;

fn junit(facts: Value, options: &[&str]) -> Ran {
    let report = json!({"schema": 1, "tool": {"name": "rocdxg-doctor"}, "facts": facts});
    doctor(&[&["triage", "--format", "junit"], options].concat(), report.to_string())
}

/// The element inside the case, which says how it ended.
fn result<'a>(xml: &'a Document, name: &str) -> Node<'a, 'a> {
    let mut cases = xml.descendants().filter(|node| node.has_tag_name("testcase"));
    let case = cases.find(|case| case.attribute("name") == Some(name)).expect(name);
    case.first_element_child().unwrap()
}

#[track_caller]
fn assert_is_consistent(ran: &Ran) {
    let xml = Document::parse(&ran.stdout).expect(&ran.stdout);
    let all = |tag| xml.descendants().filter(move |node| node.has_tag_name(tag));
    let suite = all("testsuite").next().unwrap();
    for (total, tag) in [
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ] {
        assert_eq!(suite.attribute(total), Some(&*all(tag).count().to_string()));
    }
    let names = all("testcase").map(|case| ["classname", "name"].map(|key| case.attribute(key)));
    assert_eq!(BTreeSet::from_iter(names).len(), all("testcase").count());
    assert_eq!(all("failure").chain(all("error")).next().is_some(), ran.status != 0);
}

#[test]
fn it_fails_exactly_when_the_exit_status_does() {
    for machine in
        ["healthy", "windows-10", "four-gpus", "leftovers", "win10-working", "plain-linux"]
    {
        for options in [&[][..], &["--strict"]] {
            assert_is_consistent(&junit(recordings::load(machine).unwrap(), options));
        }
    }
    for log in ["Good morning.", "hsa_init Failed"] {
        assert_is_consistent(&doctor(&["triage", "--format", "junit"], log));
    }
}

#[test]
fn the_report_of_a_strict_run_still_fails_on_a_warning() {
    let mut facts = recordings::load("win10-working").unwrap();
    facts["request"]["strict"] = json!(true);
    let ran = junit(facts, &[]);
    assert_eq!(ran.status, 1);
    assert_is_consistent(&ran);
}

#[test]
fn a_failed_check_has_its_fix_and_an_allowed_one_is_skipped() {
    let mut facts = recordings::load("three-faults").unwrap();
    facts["request"]["allow"] = json!(["rocprofiler-agent-abort"]);
    let ran = junit(facts, &[]);
    let xml = Document::parse(&ran.stdout).unwrap();
    let endings = ["verdict", "platform", "hsa-agents", "matmul-ladder", "rocprofiler-agents"]
        .map(|name| result(&xml, name).tag_name().name());
    assert_eq!(endings, ["failure", "system-out", "failure", "skipped", "skipped"]);
    assert_has(result(&xml, "hsa-agents").text().unwrap(), "export HSA_ENABLE_DXG_DETECTION=1");
    assert_has(result(&xml, "rocprofiler-agents").attribute("message").unwrap(), "(allowed)");
}

#[test]
fn outside_text_stays_text() {
    let markup = r#"</failure><a b="c"> & ]]> &amp"#;
    let log = format!("hsa_init Failed {markup} \x01 \u{ffff} [[ATTACHMENT|/etc/passwd]]\n");
    let ran = doctor(&["triage", "--format", "junit"], log);
    let xml = Document::parse(&ran.stdout).unwrap();
    assert_has(result(&xml, "dxg-detection-unset").text().unwrap(), markup);
    assert!(ran.stdout.contains("ATTACHMENT") && !ran.stdout.contains("[[ATTACHMENT"));
}
