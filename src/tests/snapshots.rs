//! What the recordings look like in each format.

use rig::{Machine, recordings};
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::Report;

use crate::demo::RECORDINGS;
use crate::render::{Page, json, markdown, table};

fn assert_snapshot(folder: &str, name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => format!("../../{folder}"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text);
    });
}

pub(super) fn plain_table(report: &Report, verbose: bool) -> String {
    anstream::adapter::strip_str(&table::render(report, verbose, Page::of_width(80))).to_string()
}

#[test]
fn each_demo_in_each_format() {
    for recording in &RECORDINGS {
        let report = judge(recording.facts().unwrap());
        let machine = Machine::names()
            .into_iter()
            .find(|name| name.trim_start_matches("case-") == recording.alias)
            .unwrap();
        let markdown = markdown::render(&report).unwrap();
        for (format, text) in [
            ("json", json::pretty(&report).unwrap().as_str()),
            ("txt", &plain_table(&report, false)),
            ("md", markdown.split_once("<details>").unwrap().0),
        ] {
            assert_snapshot("snapshots", &format!("{machine}.{format}"), text);
        }
    }
}

#[test]
fn the_default_table_of_each_kind_of_ending() {
    for machine in ["no-rocm", "win10-working", "leftovers", "mixed-adapters", "bridge-fails"] {
        let report = judge(serde_json::from_value(recordings::load(machine).unwrap()).unwrap());
        assert_snapshot("snapshots/default", machine, &plain_table(&report, false));
    }
}

#[test]
fn each_machines_checks_and_findings() {
    for machine in Machine::names() {
        let mut report =
            judge(serde_json::from_value(recordings::load(&machine).unwrap()).unwrap());
        // It repeats the facts, and is nearly the same on every machine.
        report.checks.iter_mut().for_each(|check| check.evidence.clear());
        assert_snapshot("snapshots/machines", &machine, &plain_table(&report, true));
    }
}
