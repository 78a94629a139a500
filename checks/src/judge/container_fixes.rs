//! Fixes for a fault in a container. They change its options or its image, and never the ROCm that
//! WSL itself has.

use std::collections::BTreeSet;

use super::container::is_of_the_host;
use crate::advice::docker::fetch_the_bridge;
use crate::advice::{Action, Fix, FixPlace, TestedFixes, bridge, compose, run_line};
use crate::facts::{
    Container, Correction, EnvChange, Facts, Operation, PastedContainer, Program, RunLine,
};
use crate::faults::{self, Fault, container_missing_bridge};
use crate::model::{Finding, Severity};
use crate::report::Report;
use crate::symptoms::SymptomKind;
use crate::text::shell::quote;

/// How the container is started, as far as that is known.
enum Start<'a> {
    Seen(&'a Container, &'a Program),
    Pasted(&'a PastedContainer),
    Unknown,
}

/// Does nothing unless the report is about a container that the reader is outside of.
pub(super) fn place(facts: &Facts, text_has_one: bool, report: &mut Report) {
    let pasted = facts.log.as_ref().and_then(|log| log.container.as_ref());
    let start = match facts.container.as_ref().zip(facts.program.as_ref()) {
        Some((container, program)) => Start::Seen(container, program),
        None if text_has_one && facts.request.is_none() => {
            pasted.map_or(Start::Unknown, Start::Pasted)
        }
        None => return,
    };
    let fixes = report.findings.iter().flat_map(|finding| &finding.fixes);
    let cures =
        BTreeSet::from_iter(fixes.filter(|fix| fix.tested).filter_map(|fix| fix.change().cloned()));
    for finding in &mut report.findings {
        start.keep_off_the_host(finding);
        let fixes = finding.fixes.iter_mut();
        fixes.for_each(|fix| start.turn_into_corrections(fix, &cures, facts));
    }
    // One command has all the corrections, since none of them helps alone.
    let gather = |is_wanted: fn(&Finding, &Fix) -> bool| {
        let counted = report.findings.iter().filter(|finding| finding.severity != Severity::Info);
        let fixes = counted
            .flat_map(|finding| finding.fixes.iter().filter(move |fix| is_wanted(finding, fix)));
        Vec::from_iter(fixes.flat_map(corrections_of))
    };
    let tested = gather(|_, fix| fix.tested);
    let needed = gather(|finding, fix| {
        let first = finding.fixes.iter().find(|fix| corrections_of(fix).next().is_some());
        fix.tested || first == Some(fix) && finding.severity == Severity::Fail && !finding.likeliest
    });
    for fix in report.findings.iter_mut().flat_map(|finding| &mut finding.fixes) {
        let others = if fix.tested { &tested } else { &needed };
        start.write_out(fix, others);
    }
    let mut fixes = report
        .findings
        .iter()
        .filter(|finding| finding.counts())
        .flat_map(|finding| &finding.fixes);
    let block = fixes.find(|fix| fix.tested && !fix.commands.is_empty());
    let has_a_line = report
        .findings
        .iter()
        .flat_map(|finding| &finding.fixes)
        .any(|fix| corrections_of(fix).next().is_some());
    if has_a_line && matches!(start, Start::Seen(Container { typed: None, compose: None, .. }, _)) {
        let note =
            "The new command is rebuilt from the engine's record, and may lack a rare option.";
        report.notes.insert(0, note.into());
    }
    let changes = tested.iter().filter_map(|correction| match correction {
        Correction::Variable { change, .. } => Some(change.clone()),
        _ => None,
    });
    report.tested_fixes =
        block.map(|fix| TestedFixes::of(&changes.collect(), fix.commands.clone()));
}

pub(crate) fn corrections_of(fix: &Fix) -> impl Iterator<Item = Correction> {
    fix.actions.iter().filter_map(|action| match action {
        Action::ChangeContainer { correction } => Some(correction.clone()),
        _ => None,
    })
}

fn bare(fix: &Fix, summary: String) -> Fix {
    Fix { summary, actions: Vec::new(), commands: Vec::new(), redacted: false, ..fix.clone() }
}

impl Start<'_> {
    fn options(&self) -> Option<&RunLine> {
        match self {
            Self::Seen(container, _) => Some(&container.options),
            Self::Pasted(pasted) => Some(&pasted.options),
            Self::Unknown => None,
        }
    }

    /// What names the container to `rocdxg-doctor run`.
    fn target(&self) -> String {
        match self {
            Self::Seen(Container { instance: Some(_), .. }, program) => program.source.option(),
            Self::Seen(..) => "-- COMMAND".into(),
            _ => "--container NAME".into(),
        }
    }

    /// Commands that install or edit something would be pasted into WSL's own shell.
    fn keep_off_the_host(&self, finding: &mut Finding) {
        // Whoever typed a failed install types its fix in the same place.
        let was_typed = |fault: &Fault| {
            fault.kind == Some(SymptomKind::InstallFailed) && !matches!(self, Self::Seen(..))
        };
        let stays = |fault: &Fault| is_of_the_host(fault) || was_typed(fault);
        if faults::find(finding.id).is_none_or(stays) {
            return;
        }
        let mut fixes: Vec<Fix> = Vec::new();
        for fix in finding.fixes.iter().map(|fix| self.for_the_image(fix)) {
            fixes.extend(fixes.iter().all(|other| other.id != fix.id).then_some(fix));
        }
        finding.fixes = fixes;
    }

    fn for_the_image(&self, fix: &Fix) -> Fix {
        let starts_so = |start: &str| fix.commands.iter().any(|command| command.starts_with(start));
        let is_ours = |id: &str| fix.id.to_string() == id;
        match &fix.commands[..] {
            _ if fix.suits_a_container || fix.place != FixPlace::Wsl || fix.change().is_some() => {
                fix.clone()
            }
            _ if is_ours(bridge::ID) => match self.options() {
                Some(line) => fetch_the_bridge(line),
                None => (container_missing_bridge::FAULT.fixes)(&Default::default()).remove(0),
            },
            [] => fix.clone(),
            [command] if starts_so("rocdxg-doctor run") => {
                let targets = [" -- ", " --app ", " --python ", " --unit ", " --pid "];
                let end = targets.iter().filter_map(|prefix| command.find(prefix)).min();
                let tests = &command[..end.unwrap_or(command.len())];
                bare(fix, fix.summary.clone()).run(format!("{tests} {}", self.target()))
            }
            commands if commands.iter().any(|command| command.contains("rocdxg-doctor setup")) => {
                Fix::new(
                    "use-another-image",
                    "Use an image that is built for AMD GPUs, with ROCm 7.1 or later. Its tag usually has \
                 rocm in it, as in ollama/ollama:rocm. Installing ROCm in WSL would not change the \
                 container",
                )
            }
            _ => bare(fix, format!("In the container's image, and not in WSL: {}", fix.summary)),
        }
    }

    /// A change of variable becomes one of the options, unless something in the image overrules those.
    fn turn_into_corrections(&self, fix: &mut Fix, cures: &BTreeSet<EnvChange>, facts: &Facts) {
        let Some(change) = fix.change().cloned() else { return };
        let (name, now) = (change.variable(), facts.environment.get(change.variable()));
        let by_hand = |place: String| {
            let proof = if fix.tested { ", which fixed the fault in a test" } else { "" };
            Fix { tested: false, ..bare(fix, format!("{}{proof}. {place}", fix.summary)) }
        };
        let extends = matches!(change.operation(), Operation::Prepend(_));
        // Several cures may each put a path on the same list.
        let others =
            cures.iter().filter(|change| change.variable() == name && (fix.tested || extends));
        let changes = others.chain(Some(&change).filter(|change| !cures.contains(change)));
        let now = now.filter(|commands| !commands.is_empty()).cloned();
        let whole = change.with_value(changes.fold(now, |value, change| change.applied_to(value)));
        *fix = match self {
            Self::Seen(_, program) if let Some(line) = program.assignment(name) => {
                by_hand(format!("Make the change inside the container, in {}", line.place()))
            }
            Self::Seen(container, _) if !container.can_make(&whole) => by_hand(format!(
                "Make the change where the container gets {name}, as from an --env-file"
            )),
            Self::Pasted(_) | Self::Unknown if extends || self.options().is_none() => {
                let summary = format!("{}. Do that in the container's own options", fix.summary);
                let example = whole.applied_to(None).filter(|_| !extends);
                let example = example.map(|value| format!(", as with -e {name}={}", quote(&value)));
                bare(fix, summary + &example.unwrap_or_default())
            }
            _ => {
                let is_in_image =
                    matches!(self, Self::Seen(own, _) if own.image_variables.contains(name));
                bare(fix, fix.summary.clone())
                    .correcting([Correction::Variable { change: whole, is_in_image }])
            }
        };
    }

    /// Gives `fix` the commands or the settings that make its corrections together with `others`.
    fn write_out(&self, fix: &mut Fix, others: &[Correction]) {
        let own = Vec::from_iter(corrections_of(fix));
        if own.is_empty() {
            return;
        }
        let of_obstacles = match self {
            Self::Seen(container, _) => &container.obstacles[..],
            _ => &[],
        };
        // The obstacles' own order matters, since a later one may replace a mount.
        let in_order = of_obstacles.iter().flat_map(|obstacle| &obstacle.corrections);
        let mut all: Vec<Correction> = Vec::new();
        for correction in in_order.chain(others).chain(&own) {
            all.extend((!all.contains(correction)).then(|| correction.clone()));
        }
        let start = bare(fix, fix.summary.clone()).correcting(all.clone());
        *fix = match self {
            Self::Seen(Container { compose: Some(service), .. }, _)
                if fix.tested && compose::can_override(service, &all) =>
            {
                let words = Vec::from_iter(service.command.iter().map(|word| quote(word)));
                let target = if words.is_empty() {
                    self.target()
                } else {
                    format!("-- {}", words.join(" "))
                };
                let sudo = self.options().is_some_and(|line| line.client.with_sudo);
                let doctor = if sudo { crate::facts::DOCTOR_AS_ROOT } else { "rocdxg-doctor" };
                Fix { compose_settings: compose::settings(&all), ..start }
                    .run(format!("{doctor} fix {target}"))
            }
            Self::Seen(Container { compose: Some(service), .. }, _) => {
                in_compose(start, &service.name, &all)
            }
            Self::Pasted(PastedContainer { service: Some(name), .. }) => {
                in_compose(start, name, &all)
            }
            Self::Seen(container, _) => {
                let line = container.typed.as_ref().unwrap_or(&container.options);
                start.run_all(run_line::commands(line, &all, container.instance.as_ref()))
            }
            Self::Pasted(pasted) => start.run_all(run_line::commands(&pasted.options, &all, None)),
            Self::Unknown => start,
        };
    }
}

impl Container {
    /// Only a variable that we know the source of can be taken away.
    fn can_make(&self, change: &EnvChange) -> bool {
        let (name, line) = (change.variable(), self.typed.as_ref().unwrap_or(&self.options));
        let is_in_the_line = line.flags.iter().any(|flag| flag.variable().as_deref() == Some(name));
        *change.operation() != Operation::Unset
            || is_in_the_line
            || self.image_variables.contains(name) && !line.has("env-file")
    }
}

fn in_compose(fix: Fix, service: &str, corrections: &[Correction]) -> Fix {
    let (removals, compose_settings) =
        (compose::removals(corrections), compose::settings(corrections));
    let steps = [
        (!removals.is_empty()).then(|| format!("take out {}", removals.join(" and "))),
        (!compose_settings.is_empty()).then(|| "add the settings below".into()),
    ];
    let steps = Vec::from_iter(steps.into_iter().flatten()).join(", and ");
    let summary = format!("{}. In the Compose service {service}, {steps}", fix.summary);
    Fix { summary, compose_settings, ..fix }
}
