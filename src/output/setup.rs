//! The answer of `setup`: for a terminal, and as a file that bash can run.

use owo_colors::Style;
use rocdxg_doctor_checks::report::FixPlace;
use rocdxg_doctor_checks::setup::{FILE, SetupPlan};
use rocdxg_doctor_checks::tables::support::Support;

use super::{Page, place_words};

const COMMENT_WIDTH: usize = 78;

/// The script comes first, so that the answer is what stays on the screen. `command` prints it again.
pub fn for_terminal(plan: &SetupPlan, command: &str, mut page: Page) -> String {
    let Some(recipe) = &plan.recipe else {
        answer(plan, &mut page);
        return page.finish();
    };
    recipe.script.lines().for_each(|line| page.verbatim(0, line));
    page.blank();
    answer(plan, &mut page);
    page.blank();
    let instruction = match recipe.runs_here {
        true => "Nothing was changed. Save the script above, and run it:",
        false => "Nothing was changed. In the new distribution, install rocdxg-doctor and run:",
    };
    page.styled("", instruction, Style::new().green().bold());
    page.command(4, &format!("{command} > {FILE}"));
    page.command(4, &format!("bash {FILE}"));
    page.finish()
}

/// All that is not the script is a comment.
pub fn for_file(plan: &SetupPlan) -> String {
    let mut page = Page::of_width(COMMENT_WIDTH);
    answer(plan, &mut page);
    let prose = anstream::adapter::strip_str(&page.finish()).to_string();
    let comment = |line| format!("{}\n", format!("# {line}").trim_end());
    let comments: String = prose.trim_end().lines().map(comment).collect();
    match &plan.recipe {
        Some(recipe) => format!("#!/usr/bin/env bash\n{comments}\n{}", recipe.script),
        None => comments,
    }
}

fn answer(plan: &SetupPlan, page: &mut Page) {
    let (word, colour) = match (plan.gpu.as_ref().map(|gpu| gpu.support), &plan.recipe) {
        (None, _) => ("NO AMD GPU FOUND", Style::new().red()),
        (Some(Support::Unknown), _) => ("UNKNOWN", Style::new().yellow()),
        (Some(Support::NoKnownPath), _) => ("NO KNOWN PATH", Style::new().red()),
        (_, None) => ("NO SCRIPT", Style::new().red()),
        (Some(Support::Supported), _) => ("SUPPORTED", Style::new().green()),
        (Some(Support::WorksByReport), _) => ("WORKS BY REPORT", Style::new().yellow()),
        (Some(Support::Disputed), _) => ("REPORTS CONFLICT", Style::new().yellow()),
    };
    page.styled("", &format!("{word}: {}", plan.summary), colour.bold());

    let lead = if plan.gpu.is_some() && plan.recipe.is_none() { "Instead" } else { "First" };
    let mut last: Option<FixPlace> = None;
    for fix in &plan.first {
        if last.replace(fix.place) != Some(fix.place) {
            page.blank();
            let place = place_words(fix.place).replacen(' ', ", ", 1);
            page.styled("", &format!("{lead}{place}:"), Style::new().bold());
        }
        page.paragraph("  - ", &format!("{}.", fix.summary));
        fix.commands.iter().for_each(|command| page.command(6, command));
    }
    page.blank();
    plan.recipe.iter().for_each(|recipe| page.paragraph("", &recipe.summary));
    plan.notes.iter().for_each(|note| page.note(note));
    page.blank();
    let dated = match &plan.recipe {
        Some(recipe) => {
            format!("These instructions date from {}. {}", plan.as_of, recipe.confirmation)
        }
        None => format!("The doctor's support tables date from {}.", plan.as_of),
    };
    page.styled("", &dated, Style::new().dimmed());
}

#[cfg(test)]
mod tests {
    use rocdxg_doctor_checks::facts::{Fact, Facts};
    use rocdxg_doctor_checks::setup::{Purpose, SetupRequest, plan};
    use rocdxg_doctor_checks::text::shell::is_unprintable;

    use super::*;

    fn facts(machine: &str) -> Facts {
        serde_json::from_value(rig::recordings::load(machine).unwrap()).unwrap()
    }

    fn on_a_terminal(plan: &SetupPlan) -> String {
        let text = for_terminal(plan, "rocdxg-doctor setup", Page::of_width(80));
        anstream::adapter::strip_str(&text).to_string()
    }

    #[test]
    fn the_whole_answer_is_on_the_last_screen_below_the_same_script() {
        let purposes = [Purpose::Pytorch, Purpose::System, Purpose::Ollama, Purpose::Docker];
        for name in rig::Machine::names() {
            let facts = facts(&name);
            for purpose in purposes {
                let plan =
                    plan(&facts, &SetupRequest { purpose, ..SetupRequest::default() }).unwrap();
                let text = on_a_terminal(&plan);
                let script = plan.recipe.as_ref().map_or("", |recipe| &recipe.script);
                let answer = text.strip_prefix(script).unwrap().trim();
                let rows: usize = answer.lines().map(|line| line.len().div_ceil(80).max(1)).sum();
                assert!(rows <= 23, "{name}:\n{answer}");
            }
        }
    }

    #[test]
    fn the_last_lines_say_where_to_save_and_run_the_script() {
        let commands = ":\n    rocdxg-doctor setup > rocdxg-setup.sh\n    bash rocdxg-setup.sh\n";
        for (machine, place) in [("no-rocm", "and run it"), ("old-ubuntu", "rocdxg-doctor and run")]
        {
            let text = on_a_terminal(&plan(&facts(machine), &SetupRequest::default()).unwrap());
            assert!(text.ends_with(&format!("{place}{commands}")), "{text}");
        }
    }

    #[test]
    fn outside_text_stays_in_comments_and_cannot_act_on_a_terminal() {
        let hostile = "X\ntouch pwned\r\x1b]0;t\x07 $(touch pwned) \\";
        let mut facts = facts("no-rocm");
        let (Fact::Known(dxg), Fact::Known(platform)) = (&mut facts.dxg, &mut facts.platform)
        else {
            panic!("it is recorded with both");
        };
        dxg.answers.adapters = dxg.answers.adapters.clone().map(|mut all| {
            all[0].name = Fact::Known(hostile.into());
            all
        });
        platform.distribution = platform.distribution.clone().map(|mut distribution| {
            (distribution.name, distribution.codename) = (hostile.into(), hostile.into());
            distribution
        });
        let plan =
            plan(&facts, &SetupRequest { purpose: Purpose::System, ..SetupRequest::default() })
                .unwrap();
        let file = for_file(&plan);
        assert!(file.contains("pwned"));
        assert!(file.lines().all(|line| line.starts_with('#') || !line.contains("pwned")));
        for text in [file, on_a_terminal(&plan)] {
            assert!(!text.replace('\n', "").contains(is_unprintable), "{text:?}");
        }
    }
}
