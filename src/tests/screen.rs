//! The last screen of the table holds the answer, whatever the machine or the log.

use rig::{Machine, recordings};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::{Finding, Form, Report, Severity, Verdict};

use super::snapshots::plain_table;
use super::triage::{fixtures, triage};
use crate::output::markdown;

fn facts(machine: &str) -> Facts {
    serde_json::from_value(recordings::load(machine).unwrap()).unwrap()
}

fn every_report() -> impl Iterator<Item = (String, Report)> {
    let machines = Machine::names().into_iter().map(|name| (name.clone(), judge(facts(&name))));
    machines.chain(fixtures().into_iter().map(|(name, text)| (name, triage(text))))
}

/// `text` with its wrapping and folding undone.
fn unwrapped(text: &str) -> String {
    text.replace("\\\n", "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What a terminal of 80 by 24 still shows above a prompt of two lines.
fn last_screen(report: &Report) -> String {
    let (table, mut rows) = (plain_table(report, false), 0);
    let fits = |line: &&str| {
        rows += line.chars().count().div_ceil(80).max(1);
        rows <= 22
    };
    let mut lines: Vec<_> = table.lines().rev().take_while(fits).collect();
    lines.reverse();
    unwrapped(&lines.join("\n"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(&unwrapped(part)), "no {part:?} in: {text}");
}

#[test]
fn the_last_screen_has_the_verdict_each_cause_and_the_next_step() {
    for (name, report) in every_report() {
        let screen = format!("{name}: {}", last_screen(&report));
        let verdict = report.verdict.to_string().to_uppercase();
        assert_has(&screen, &format!("{verdict}: {}", report.summary));
        let causes = || report.findings.iter().filter(|finding| finding.severity != Severity::Info);
        for cause in causes() {
            let label = if cause.inferred { " (inferred)" } else { "" };
            assert_has(&screen, &format!("{}{label}", cause.summary));
        }
        for command in report.tested_fixes.iter().flat_map(|tested| &tested.commands) {
            assert_has(&screen, command);
        }
        let open = causes().find(|finding| finding.fixes.iter().all(|fix| !fix.tested));
        let is_partly_cured = open.is_some() && report.tested_fixes.is_some();
        assert_eq!(screen.contains("do not fix everything"), is_partly_cured, "{screen}");
        if let Some(Finding { fixes, also_possible, decide_with, .. }) = open {
            assert_has(&screen, "Next step");
            match decide_with.filter(|_| !also_possible.is_empty()) {
                Some(command) => assert_has(&screen, command),
                None => {
                    let words = fixes
                        .iter()
                        .take(1)
                        .flat_map(|fix| [&fix.summary].into_iter().chain(&fix.commands));
                    words.for_each(|words| assert_has(&screen, words));
                }
            }
        }
        if report.verdict == Verdict::Ready {
            report.notes.iter().for_each(|note| assert_has(&screen, note));
            report.apps.iter().for_each(|app| assert_has(&screen, &app.command));
            let is_advised = screen.contains("rocdxg-doctor run -- COMMAND");
            assert_eq!(is_advised, report.facts.program.is_none(), "{screen}");
        }
    }
}

#[test]
fn every_id_shows_no_path_is_broken_and_no_cause_is_said_twice() {
    for (name, report) in every_report() {
        let (brief, verbose) = (plain_table(&report, false), plain_table(&report, true));
        let checks = report.checks.iter().map(|check| (&check.summary, &check.evidence));
        let findings = report.findings.iter().map(|finding| (&finding.summary, &finding.evidence));
        let lines = checks.chain(findings).flat_map(|(first, rest)| rest.iter().chain([first]));
        for path in lines.flat_map(|line| line.split(' ')).filter(|word| word.contains('/')) {
            assert!(verbose.contains(path), "{name} breaks {path}");
        }
        report.findings.iter().for_each(|finding| assert_has(&brief, &format!("[{}]", finding.id)));
        for cause in report.findings.iter().filter(|finding| finding.severity == Severity::Fail) {
            assert_eq!(unwrapped(&brief).matches(&cause.summary).count(), 1, "{name}: {brief}");
        }
    }
}

#[test]
fn a_step_that_is_too_long_is_named_and_pointed_to() {
    let mut report = judge(facts("no-rocm"));
    let fix = &mut report.findings[0].fixes[0];
    fix.commands = (0..30).map(|step| format!("echo {step}")).collect();
    let (summary, commands) = (fix.summary.clone(), fix.commands.join(" "));
    let screen = last_screen(&report);
    assert_has(&screen, "BROKEN: ROCm is not installed");
    assert_has(&screen, &format!("Next step: {summary}"));
    assert_has(&screen, "scroll up to \"Commands for the next step\"");
    let table = unwrapped(&plain_table(&report, false));
    assert_has(&table, &format!("Commands for the next step: {commands}"));
}

#[test]
fn what_does_not_fit_goes_above_and_is_not_lost() {
    let mut report = triage(String::from_iter(fixtures().into_iter().map(|(_, text)| text + "\n")));
    report.notes = (0..9).map(|note| format!("This is note {note}.").into()).collect();
    let (screen, table) = (last_screen(&report), unwrapped(&plain_table(&report, false)));
    ["BROKEN: ", "Scroll up for", "Next step"].iter().for_each(|part| assert_has(&screen, part));
    let summaries = report.findings.iter().map(|finding| &finding.summary);
    summaries
        .chain(report.notes.iter().map(|note| &note.text))
        .for_each(|text| assert_has(&table, text));

    let mut report = judge(facts("three-faults"));
    report.tested_fixes.as_mut().unwrap().for_program = vec!["true".into(); 30];
    let screen = last_screen(&report);
    assert_has(&screen, "BROKEN: ");
    assert_has(&screen, "scroll up to \"Paste this, then start the program again\"");
}

#[test]
fn only_the_form_that_suits_the_target_is_shown() {
    let mut report = judge(facts("three-faults"));
    let forms = |report: &Report, verbose| {
        let table = plain_table(report, verbose);
        ["into your shell", "export HSA", "[Service]", "docker run", "sed -i"]
            .map(|s| table.contains(s))
    };
    assert_eq!(forms(&report, false), [true, true, false, false, false]);
    assert_eq!(forms(&report, true), [true, true, true, true, false]);

    report.facts.platform = facts("container").platform;
    assert_eq!(forms(&report, false), [false, true, false, false, false]);

    report.tested_fixes.as_mut().unwrap().for_program = vec!["sed -i 3d start.sh".into()];
    assert_eq!(forms(&report, false), [false, false, false, false, true]);
    assert_eq!(forms(&report, true), [false, true, true, true, true]);
    let block = "Paste this, then start the program again:\n    sed -i 3d start.sh\n";
    assert!(plain_table(&report, false).ends_with(block));
    assert!(markdown::render(&report).unwrap().contains("```sh\nsed -i 3d start.sh\n```"));

    report.tested_fixes.as_mut().unwrap().redacted.insert(Form::ForProgram);
    let screen = last_screen(&report);
    assert!(screen.contains("does not work as it stands") && !screen.contains("Paste this"));
}

#[test]
fn a_healthy_card_shows_each_measured_value_in_order() {
    let ids = "windows-build dxg-device wddm-version hws rebar segments vram-avail matmul-ladder \
               rocprofiler-agents";
    for machine in ["healthy", "missing-vram", "apu-amd-smi", "torch"] {
        let report = judge(facts(machine));
        let table = unwrapped(&plain_table(&report, false));
        let place = |id: &str| {
            let check = report.checks.iter().find(|check| check.id.name() == id).unwrap();
            table.find(&format!("{id} {}", check.summary)).expect(id)
        };
        assert!(ids.split(' ').map(place).is_sorted(), "{table}");
    }
}
