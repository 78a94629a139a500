//! What a verdict that ROCm works rests on, and what it leaves out.

use crate::evidence::trials::{Series, pairing};
use crate::facts::{Adapter, CheckId, ConsumerKind, Device, Facts, Host, Route, Source};
use crate::model::{Run, Severity, Target};
use crate::report::{Note, Report, Status, Verdict};
use crate::variables::{
    DETECTION, GFX_OVERRIDE, LIBRARY_PATH, PINNING_THRESHOLD, PROFILER_REGISTRATION, SDMA,
};

const ADVICE: &str = "If your app still fails, start it this way: rocdxg-doctor run -- COMMAND";

pub(super) fn notes(run: &Run, report: &Report) -> Vec<Note> {
    let has_failure = report
        .findings
        .iter()
        .any(|finding| finding.counts() && finding.severity == Severity::Fail);
    if report.verdict != Verdict::Ready || has_failure {
        return Vec::new();
    }
    let has_program = report
        .checks
        .iter()
        .any(|check| check.id == CheckId::Program && check.status != Status::Skip);
    let mut untested = gpus_left_out(run);
    untested.extend(routes_left_out(run).map(|route| route.to_string()));
    untested.extend((!has_program).then(|| "your own app".into()));

    let mut sentences: Vec<_> = run.targets.iter().flat_map(tested).collect();
    if !untested.is_empty() {
        let verb = if untested.len() > 1 { "were" } else { "was" };
        sentences.push(sentence(&format!("{} {verb} not tested", listed(&untested))));
    }
    let coverage = Some(sentences.join(" ")).filter(|text| !text.is_empty());
    let advice = (!has_program).then(|| Note::guidance(ADVICE));
    let terminal = from_the_terminal(run.facts).map(Note::guidance);
    coverage.map(Note::from).into_iter().chain(advice).chain(terminal).collect()
}

/// Whoever has pasted a fix into a terminal has a command that works only there.
fn from_the_terminal(facts: &Facts) -> Option<String> {
    const OF_FIXES: [&str; 6] =
        [DETECTION, GFX_OVERRIDE, PINNING_THRESHOLD, PROFILER_REGISTRATION, SDMA, LIBRARY_PATH];
    let is_in_a_terminal = facts.host() == Some(Host::Wsl2) && facts.from_windows.is_none();
    let program = facts.program.as_ref().filter(|program| program.source == Source::Command)?;
    let is_inherited =
        |name: &&str| facts.environment.contains_key(*name) && program.assignment(name).is_none();
    let names = Vec::from_iter(OF_FIXES.into_iter().filter(is_inherited).map(String::from));
    (is_in_a_terminal && !names.is_empty()).then(|| {
        format!(
            "This terminal gave it {}, which a Windows shortcut or a .bat file would not. If you \
             use one, start the doctor from Windows too, with wsl -e.",
            listed(&names)
        )
    })
}

/// Whose variables were tested, where they are not those of a terminal.
pub(super) fn of_the_start(facts: &Facts) -> Option<String> {
    let terminal = match facts.from_windows.as_ref()?.differs_in.known() {
        Some(names) if names.is_empty() => "gets the same ROCm variables".into(),
        Some(names) => format!("would differ, since its startup files change {}", listed(names)),
        None => "may differ, since it reads startup files such as ~/.bashrc".into(),
    };
    Some(format!(
        "This run seems to come from Windows, so it shows what a shortcut or a .bat file gets. A \
         new WSL terminal {terminal}. Paste any command of this report into a WSL terminal."
    ))
}

/// A sentence for each set of GPUs that passed through the same routes.
fn tested(target: &Target) -> Vec<String> {
    let verified = || target.results.series.iter().filter(|series| series.verified());
    let mut gpus: Vec<(&Device, Vec<String>)> = Vec::new();
    for series in verified() {
        let (Some(device), route) = (series.device(), series.route().to_string()) else { continue };
        let lacks_it = |(other, routes): &&mut (&Device, Vec<String>)| {
            other.is(device) && !routes.contains(&route)
        };
        let is_known = gpus.iter().any(|(other, _)| *other == device);
        match gpus.iter_mut().find(lacks_it) {
            Some((_, routes)) => routes.push(route),
            None if is_known => {}
            None => gpus.push((device, vec![route])),
        }
    }
    let needed_a_fix = verified().any(|series| !series.last.plan.changes.is_empty());
    let proviso = if needed_a_fix { ", with the tested fixes" } else { "" };
    let describe = |same: &[(&Device, Vec<String>)]| {
        let names = same.chunk_by(|a, b| a.0.name == b.0.name).map(|twins| match twins.len() {
            1 => twins[0].0.name.clone(),
            count => format!("{count} {} GPUs", twins[0].0.name),
        });
        let (names, routes) = (listed(&names.collect::<Vec<_>>()), listed(&same[0].1));
        sentence(&format!("{} was tested on {names}, through {routes}{proviso}", whose(target)))
    };
    gpus.chunk_by(|a, b| a.1 == b.1).map(describe).collect()
}

fn whose(target: &Target) -> String {
    let version = target.runtime().and_then(|runtime| runtime.rocm);
    let rocm = version.map_or("ROCm".into(), |version| format!("ROCm {version}"));
    let program = match target.consumer.kind {
        ConsumerKind::System => None,
        ConsumerKind::Python => target.facts.python().map(|python| &python.interpreter),
        ConsumerKind::App if !target.consumer.links_rocm && target.facts.program.is_none() => {
            return format!("the system's {rocm}");
        }
        ConsumerKind::App => target.consumer.program.as_ref(),
    };
    match program {
        Some(program) => format!("the {rocm} that {program} loads"),
        None if target.facts.container.is_some() => format!("the image's {rocm}"),
        None => format!("{}'s {rocm}", target.consumer.kind),
    }
}

/// The layers above the highest that passed. One that could not be tested has its own note.
fn routes_left_out(run: &Run) -> impl Iterator<Item = Route> {
    let counts = |series: &&Series| series.verified() || series.last.observed.untestable.is_some();
    let highest = run.series().filter(counts).map(Series::route).max();
    [Route::Hip, Route::Torch].into_iter().filter(move |route| highest.is_some_and(|h| *route > h))
}

/// The AMD GPUs that were given no work, beside one that was.
fn gpus_left_out(run: &Run) -> Vec<String> {
    let adapter = |series: &Series| Some(pairing::adapter_of(run.facts, series.last)?.index);
    let worked =
        run.series().filter(|series| series.route() == Route::Hsa && series.device().is_some());
    // With a device that we could not pair, we cannot tell which adapters are left.
    let worked: Vec<_> = worked.map(adapter).collect::<Option<_>>().unwrap_or_default();
    let is_left_out = |gpu: &&Adapter| !worked.is_empty() && !worked.contains(&gpu.index);
    let amd = run.facts.adapters().iter().filter(|adapter| adapter.is_amd());
    amd.filter(is_left_out).map(|gpu| format!("GPU {} ({})", gpu.index, gpu.label())).collect()
}

fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

fn sentence(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

#[cfg(test)]
mod tests {
    use super::ADVICE;
    use crate::facts::{End, Fact, FromWindows};
    use crate::testing::Machine;

    fn notes(machine: &str) -> Vec<String> {
        Machine::recorded(machine).report().note_texts()
    }

    #[test]
    fn ready_names_the_rocm_the_gpu_the_routes_and_what_is_left() {
        let coverage = "The system's ROCm 7.2.4 was tested on AMD Radeon RX 9060 XT, through \
                        ROCm's runtime and HIP. PyTorch and your own app were not tested.";
        assert_eq!(notes("healthy")[..2], [coverage, ADVICE]);
        assert!(notes("rocr-only")[0].ends_with("HIP, PyTorch and your own app were not tested."));
    }

    #[test]
    fn a_python_environment_is_named_by_its_interpreter() {
        let machine = Machine::recorded("torch");
        let coverage = &machine.report().note_texts()[0];
        assert!(coverage.contains(&machine.facts.python().unwrap().interpreter.0), "{coverage}");
        assert!(
            coverage.ends_with("ROCm's runtime, HIP and PyTorch. Your own app was not tested.")
        );
    }

    #[test]
    fn a_command_that_works_is_told_what_it_has_only_from_the_terminal() {
        let mut machine = Machine::healthy().watching(End::Exited(0), "");
        let says = |machine: &Machine| machine.report().note_texts().concat();
        assert!(says(&machine).contains("This terminal gave it HSA_ENABLE_DXG_DETECTION, which"));
        machine.facts.from_windows = Some(FromWindows { differs_in: Fact::Known(Vec::new()) });
        assert!(!says(&machine).contains("This terminal"));
        assert!(!says(&Machine::healthy().service()).contains("This terminal"));
    }

    #[test]
    fn a_gpu_that_got_no_work_is_named() {
        assert!(notes("mixed-adapters")[0].contains("GPU 1 (AMD Radeon(TM) Graphics), PyTorch"));
        assert!(!notes("two-radeons")[0].contains("GPU"));
    }

    #[test]
    fn nothing_is_called_tested_on_a_passive_run_or_a_broken_machine() {
        assert_eq!(
            Machine::healthy().passive().report().note_texts()[0],
            "Your own app was not tested."
        );
        assert!(!notes("three-faults").concat().contains("tested"));
    }
}
