//! What to run in place of a Windows script, which the doctor never starts.

use super::Page;
use super::table::style::instruction;
use crate::windows::script::{Language, WslLine};

const MOST_LINES: usize = 5;

pub fn render(
    name: &str,
    language: Language,
    lines: &[WslLine],
    doctor: &str,
    mut page: Page,
) -> String {
    page.paragraph("", &format!("{name} is a Windows script, so the doctor has not run it."));
    let shell = if language == Language::Batch { "a Command Prompt" } else { "PowerShell" };
    let by_hand = |page: &mut Page| {
        let lead = "To diagnose a program, put this just before its name on its wsl line:";
        page.styled("", lead, instruction());
        page.verbatim(4, doctor);
    };
    if lines.is_empty() {
        page.paragraph("", "No line of it was seen to start a program with wsl. It may call another script that does.");
        by_hand(&mut page);
    }
    for WslLine { number, text, under_the_doctor } in lines.iter().take(MOST_LINES) {
        page.blank();
        page.paragraph("", &format!("Line {number} starts a program in WSL:"));
        page.unfolded(&format!("    {text}"), owo_colors::Style::new());
        let Some(command) = under_the_doctor else {
            by_hand(&mut page);
            continue;
        };
        page.styled("", &format!("To diagnose that program, run this in {shell}:"), instruction());
        page.verbatim(4, command);
    }
    page.blank();
    if lines.len() > MOST_LINES {
        page.paragraph("", &format!("{} more lines start a program.", lines.len() - MOST_LINES));
    }
    if lines.iter().any(|line| line.under_the_doctor.is_some()) {
        page.paragraph(
            "",
            "If the script sets variables or changes folder first, put that command in place of \
             its line in a copy of the script, and start the copy.",
        );
    }
    page.finish().trim_end().to_owned() + "\n"
}
