//! JUnit XML, for the test reports of GitLab and Jenkins.

use std::collections::BTreeSet;
use std::io;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use rocdxg_doctor_checks::report::{CheckResult, Finding, Report, Severity, Status, TOOL_NAME};

use super::finding::{self, claim};
use super::printable;
use crate::exit::{self, Exit};

struct Case<'a> {
    group: &'static str,
    /// GitLab drops a case whose name it has already seen.
    name: &'a str,
    outcome: Outcome,
    message: String,
    /// They repeat the message, which GitLab does not show.
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Skipped,
    Failure,
    Error,
}

/// It has a failure or an error exactly when the exit status is not 0.
pub fn render(report: &Report, strict: bool) -> Result<String> {
    let strict = exit::is_strict(report, strict);
    let with_ids = |ids: &[&str]| {
        Vec::from_iter(report.findings.iter().filter(|finding| ids.contains(&finding.id)))
    };
    let mut cases = vec![verdict(report, strict)];
    cases.extend(
        report.checks.iter().map(|result| check(result, &with_ids(&result.findings), strict)),
    );
    // Those of a log come under no check.
    let has_check = |id: &&str| report.checks.iter().any(|check| check.findings.contains(id));
    let others = report.findings.iter().map(|finding| finding.id).filter(|id| !has_check(id));
    let others = BTreeSet::from_iter(others).into_iter();
    cases.extend(others.map(|id| of_findings("findings", id, &with_ids(&[id]), strict)));

    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count().to_string();
    let (tests, skipped) = (cases.len().to_string(), count(Outcome::Skipped));
    let (failures, errors) = (count(Outcome::Failure), count(Outcome::Error));
    let totals =
        [("name", TOOL_NAME), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        let suite = suite.with_attribute(("skipped", &*skipped));
        suite.write_inner_content(|xml| cases.iter().try_for_each(|case| case.write(xml))).map(drop)
    })?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn verdict(report: &Report, strict: bool) -> Case<'static> {
    let outcome = match Exit::for_report(report, strict) {
        Exit::Success => Outcome::Passed,
        Exit::Failure => Outcome::Failure,
        Exit::Inconclusive | Exit::Usage | Exit::Interrupted => Outcome::Error,
    };
    let message = format!("{}: {}.", report.verdict.to_string().to_uppercase(), report.summary);
    let lines =
        [&message].into_iter().chain(report.notes.iter().map(|note| &note.text)).cloned().collect();
    Case { group: "run", name: "verdict", outcome, message, lines }
}

fn check<'a>(check: &'a CheckResult, findings: &[&Finding], strict: bool) -> Case<'a> {
    let mut case = of_findings("checks", check.id.name(), findings, strict);
    case.outcome = match check.status {
        Status::Fail | Status::Warn => return case,
        Status::Pass | Status::Info => Outcome::Passed,
        // Where the verdict needed its answer, that case has the error.
        Status::Skip | Status::Unknown => Outcome::Skipped,
    };
    case.lines.insert(0, check.summary.clone());
    Case { message: check.summary.clone(), ..case }
}

/// `findings` has those that count first, and of those the gravest.
fn of_findings<'a>(
    group: &'static str,
    name: &'a str,
    findings: &[&Finding],
    strict: bool,
) -> Case<'a> {
    let outcome = match findings.first() {
        Some(finding) if finding.counts() && (strict || finding.severity == Severity::Fail) => {
            Outcome::Failure
        }
        Some(finding) if finding.allowed => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    let message = findings.first().map(|finding| claim(finding)).unwrap_or_default();
    let lines = findings.iter().flat_map(|finding| {
        let mut lines = finding::lines(finding);
        lines[0] += &format!(" [{}]", finding.id);
        lines
    });
    Case { group, name, outcome, message, lines: lines.collect() }
}

impl Case<'_> {
    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let class = format!("{TOOL_NAME}.{}", self.group);
        let body = Vec::from_iter(self.lines.iter().map(|line| text(line))).join("\n");
        let case = xml.create_element("testcase");
        let case = case.with_attributes([("classname", &*class), ("name", self.name)]);
        let written = case.write_inner_content(|xml| {
            let element = xml.create_element(match self.outcome {
                Outcome::Passed => "system-out",
                Outcome::Skipped => "skipped",
                Outcome::Failure => "failure",
                Outcome::Error => "error",
            });
            let message = (self.outcome != Outcome::Passed).then(|| text(&self.message));
            let element =
                element.with_attributes(message.as_deref().map(|message| ("message", message)));
            element.write_text_content(BytesText::new(&body)).map(drop)
        });
        written.map(drop)
    }
}

/// Without the characters that XML forbids, and the mark by which both systems attach a file.
fn text(line: &str) -> String {
    printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").replace("[[A", "[ [A")
}
