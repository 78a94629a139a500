//! The reference pages of the manual, from the same text that `explain` prints.

use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::evidence::stack::Stack;
use rocdxg_doctor_checks::faults::{self, Detection, Fault, Topic};
use rocdxg_doctor_checks::logs::HARMLESS;
use rocdxg_doctor_checks::report::link;
use rocdxg_doctor_checks::tables::AS_OF;

use crate::output::explain::{confirmation, faults_found_by, messages};
use crate::output::place_words;

const NOTICE: &str = "<!-- Generated from checks/src by src/tests/reference.rs. -->";

fn prose(text: &str) -> String {
    text.replace('*', r"\*")
}

pub fn checks() -> String {
    let section = |check: &CheckId| {
        let needs: Vec<_> =
            check.prerequisites().iter().map(|other| format!("[{other}](#{other})")).collect();
        let finds: Vec<_> =
            faults_found_by(*check).iter().map(|id| format!("[{id}](faults.md#{id})")).collect();
        let lists =
            [("Needs", needs), ("Finds", finds)].into_iter().filter(|(_, ids)| !ids.is_empty());
        let lists: String =
            lists.map(|(label, ids)| format!("- {label}: {}\n", ids.join(", "))).collect();
        format!("\n## {check}\n\n{}\n\n{lists}", prose(check.about()))
    };
    format!(
        "{NOTICE}\n# Checks\n\n`rocdxg-doctor run` does these in order. `--only` and `--skip` take their ids. \
         A check is skipped when one that it needs has failed.\n{}",
        CheckId::ALL.iter().map(section).collect::<String>()
    )
}

fn fault(fault: &Fault) -> String {
    let mut text = format!(
        "\n### {}\n\n**{}.** {}\n\n",
        fault.id,
        prose(fault.title),
        prose(fault.explanation)
    );
    text += &match fault.found_by {
        Detection::Check(check) => format!("- Found by [{check}](checks.md#{check}).\n"),
        Detection::LogsOnly(why) => format!("- This shows only in logs. {why}\n"),
    };
    if !messages(fault).is_empty() {
        text += &format!("- `triage` looks for: `{}`\n", messages(fault).join("`, `"));
    }
    let symptoms = Vec::from_iter(faults::likelihood::symptoms_of(fault));
    if !symptoms.is_empty() {
        text += &format!("- One cause of: {}.\n", symptoms.join("; "));
    }
    text +=
        &fault.report.map_or(String::new(), |report| format!("- Upstream: <{}>\n", link(report)));
    for fix in (fault.fixes)(&Stack::default()) {
        let basis = confirmation(fix.confirmed_by);
        let basis = fix.source.map_or(basis.into(), |source| format!("[{basis}]({source})"));
        text += &format!("\nFix{}: {} ({basis}).\n", place_words(fix.place), prose(&fix.summary));
        if !fix.commands.is_empty() {
            text += &format!("\n```sh\n{}\n```\n", fix.commands.join("\n"));
        }
    }
    text
}

fn topic(topic: &Topic) -> String {
    format!(
        "\n## {}\n{}",
        topic.title,
        String::from_iter(topic.faults.iter().map(|other| fault(other)))
    )
}

pub fn faults() -> String {
    let harmless = HARMLESS.iter().map(|message| {
        let phrases: Vec<_> = message.signatures.iter().map(|signature| signature.phrase).collect();
        format!("| `{}` | {}. |\n", phrases.join("`, `"), message.why)
    });
    format!(
        "{NOTICE}\n# Faults\n\nEvery finding's id, as `rocdxg-doctor explain ID` describes it. The commands here \
         assume AMD's usual install on Ubuntu; a report fits them to its machine. Versions and device ids are as \
         of {AS_OF}.\n{}\n## Messages that are harmless\n\n| Message | Why |\n|---|---|\n{}",
        faults::TOPICS.iter().map(topic).collect::<String>(),
        harmless.collect::<String>()
    )
}
