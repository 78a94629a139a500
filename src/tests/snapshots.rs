//! What the recordings look like in each format.

use rig::{Machine, recordings};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::{App, CheckResult, Finding, Report, Status};

use crate::demo::RECORDINGS;
use crate::output::finding::claim;
use crate::output::{Page, json, markdown, status_word, table};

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
fn each_demos_table() {
    for recording in &RECORDINGS {
        let report = judge(recording.facts().unwrap());
        assert_snapshot("snapshots/tables", recording.name, &plain_table(&report, false));
    }
}

#[test]
fn the_table_of_each_other_kind_of_ending() {
    for machine in
        ["no-rocm", "win10-working", "leftovers", "mixed-adapters", "bridge-fails", "found-many"]
    {
        assert_snapshot("snapshots/tables", machine, &plain_table(&report_on(machine), false));
    }
}

#[test]
fn one_report_in_the_other_formats() {
    let report = report_on("three-faults");
    let markdown = markdown::render(&report).unwrap();
    assert_snapshot("snapshots", "verbose", &plain_table(&report, true));
    assert_snapshot("snapshots", "markdown", markdown.split_once("<details>").unwrap().0);
    // The facts are the input, and `tests/reports` holds their format.
    let without_facts = Report { facts: Facts::default(), ..report_on("gpu-hidden") };
    assert_snapshot("snapshots", "json", &json::pretty(&without_facts).unwrap());
}

/// A machine shows its verdict, its findings, and the rows in which it differs from the machine
/// that it is `like`. So a change to one rule changes only the machines that it is about.
#[test]
fn what_sets_each_machine_apart() {
    let row = |check: &CheckResult| {
        format!("{} {}: {}\n", status_word(check.status), check.id, check.summary)
    };
    for machine in Machine::names() {
        let report = report_on(&machine);
        let parent = Machine::parent(&machine).unwrap();
        let inherited = parent.iter().flat_map(|parent| report_on(parent).checks);
        let inherited = Vec::from_iter(inherited.map(|check| row(&check)));
        let mut text = format!("{}: {}\n", report.verdict, report.summary);
        report.notes.iter().for_each(|note| text += &format!("note: {}\n", note.text));
        for App { status, name, summary, command, .. } in &report.apps {
            text += &format!("app: {name}, {status:?}: {summary}: {command}\n");
        }
        text += "\n";
        let ran = report.checks.iter().filter(|check| check.status != Status::Skip);
        text.extend(ran.map(row).filter(|row| !inherited.contains(row)));
        text.extend(report.findings.iter().map(outline));
        assert_snapshot("snapshots/machines", &machine, &text);
    }
}

pub(super) fn report_on(machine: &str) -> Report {
    judge(serde_json::from_value(recordings::load(machine).unwrap()).unwrap())
}

fn outline(finding: &Finding) -> String {
    let (status, claim) = (status_word(finding.severity.into()), claim(finding));
    let mut text = format!("\n{status} [{}] {claim}\n", finding.id);
    finding.evidence.iter().for_each(|line| text += &format!("  - {line}\n"));
    for fix in &finding.fixes {
        text += &format!("  fix: {} ({})\n", fix.summary, fix.standing());
        fix.commands.iter().for_each(|command| text += &format!("    {command}\n"));
    }
    finding.ruled_out.iter().for_each(|fix| text += &format!("  ruled out: {}\n", fix.summary));
    text
}
