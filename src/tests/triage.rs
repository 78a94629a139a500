//! Logs and reports through the whole reader, however they were saved or pasted.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;

use rocdxg_doctor_checks::report::{Report, Severity, Verdict};
use rocdxg_doctor_checks::{judge, logs};

use super::pasted::variants;
use super::snapshots::{plain_table, report_on};
use crate::demo::RECORDINGS;
use crate::input::{self, Input};
use crate::output::{github, json, markdown, reply};

/// Each fixture's text, and the id that its name starts with.
pub fn fixtures() -> Vec<(String, String)> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs"))
        .unwrap()
        .map(|file| file.unwrap());
    let named = |file: fs::DirEntry| {
        (
            file.file_name().to_string_lossy().split('.').next().unwrap().into(),
            fs::read_to_string(file.path()).unwrap(),
        )
    };
    files.map(named).collect()
}

pub fn triage(text: impl Into<Vec<u8>>) -> Report {
    let input = Input { name: "log".into(), reader: Box::new(Cursor::new(text.into())) };
    judge(input::read([Ok(input)].into_iter()).unwrap().facts)
}

fn demo(name: &str) -> Report {
    judge(RECORDINGS.iter().find(|recording| recording.name == name).unwrap().facts().unwrap())
}

/// The verdict, and each finding with whether it has a tested fix.
fn outline(report: &Report) -> (Verdict, Vec<(&'static str, Severity, bool)>) {
    let findings = report
        .findings
        .iter()
        .map(|finding| (finding.id, finding.severity, finding.fixes.iter().any(|fix| fix.tested)));
    (report.verdict, findings.collect())
}

#[test]
fn every_signature_of_a_fault_has_a_fixture() {
    let fixtures = fixtures();
    for (key, signature) in logs::signatures().filter(|(key, _)| !key.starts_with("message:")) {
        let is_shown = fixtures.iter().any(|(_, text)| {
            let lines = Vec::from_iter(text.lines());
            let mut passages = (1..=6).flat_map(|length| lines.windows(length));
            passages.any(|window| {
                window[0].contains(signature.phrase) && signature.matches(&window.join("\n"))
            })
        });
        assert!(is_shown, "no fixture has {key}'s {:?}", signature.phrase);
    }
}

#[test]
fn each_fixture_gives_its_fault_first_however_it_was_pasted() {
    let schema = serde_json::from_str(include_str!("../../docs/report.schema.json")).unwrap();
    let schema = jsonschema::validator_for(&schema).unwrap();
    for (id, text) in fixtures() {
        let clean = triage(&*text);
        assert!(schema.is_valid(&serde_json::to_value(&clean).unwrap()), "{id}");
        match id.as_str() {
            "nothing" => assert_eq!(outline(&clean), (Verdict::Inconclusive, vec![]), "{text}"),
            _ => assert_eq!(clean.findings[0].id, id, "{text}"),
        }
        for (name, bytes) in variants(&text) {
            assert_eq!(outline(&triage(bytes)), outline(&clean), "{id} with {name}");
        }
    }
}

#[test]
fn a_saved_report_gives_the_same_findings_however_it_was_pasted() {
    let report = demo("three-faults");
    for text in [json::pretty(&report).unwrap(), markdown::render(&report).unwrap()] {
        for (name, bytes) in variants(&text) {
            assert_eq!(outline(&triage(bytes)), outline(&report), "with {name}");
        }
    }
}

#[test]
fn a_phrase_is_found_wherever_a_block_ends_in_it_and_in_an_endless_line() {
    let phrase = "Failed to get segment id for type 1";
    for (filler, lines) in [("x", 0), ("\n", 1)] {
        // Before it, inside its first word, between two words, and before its last letter.
        for inside in [0, 1, 7, phrase.len() - 1, phrase.len()] {
            let before = (256 << 10) - 1 - inside;
            let report =
                triage(format!("a{}{phrase}{}", filler.repeat(before), " y".repeat(200_000)));
            let quote = &report.findings[0].evidence[0];
            assert!(quote.starts_with(&format!("line {}: ", 1 + lines * before)), "{quote}");
        }
    }
}

#[test]
fn each_fault_is_seen_beside_a_healthy_report() {
    let report = markdown::render(&demo("healthy")).unwrap();
    let (prose, fold) = report.split_at(report.find("<details>").unwrap());
    let mut tried = 0;
    for (name, text) in fixtures() {
        let first = triage(&*text).findings.into_iter().next();
        let certain = first.filter(|first| first.severity == Severity::Fail && !first.inferred);
        let Some(fault) = certain else { continue };
        let beside =
            triage(format!("{prose}\nThen I tried it again.\nThis is all of it.\n{text}\n{fold}"));
        assert!(beside.findings.iter().any(|finding| finding.id == fault.id), "{name}");
        tried += 1;
    }
    assert!(tried > fixtures().len() / 3, "only {tried} fixtures show a certain failure");
}

#[test]
fn the_doctors_own_table_is_read_by_its_ids() {
    let ids = |report: &Report| {
        let causes = report.findings.iter().filter(|finding| finding.severity != Severity::Info);
        BTreeSet::from_iter(causes.map(|finding| (finding.severity, finding.id)))
    };
    for machine in rig::Machine::names() {
        let real = report_on(&machine);
        let (brief, verbose) = (plain_table(&real, false), plain_table(&real, true));
        let markdown = markdown::render(&real).unwrap();
        // The Markdown of a very large report leaves out its checks, and then findings.
        let prose = markdown.split("<details>").next().filter(|text| text.contains("### Checks"));
        for text in [&*brief, &verbose].into_iter().chain(prose) {
            assert_eq!(ids(&triage(text)), ids(&real), "{machine}:\n{text}");
        }
        let all = [verbose, markdown, reply::render(&real), github::render(&real)];
        assert_eq!(triage(all.concat()).facts.log, None, "{machine}");
    }
}
