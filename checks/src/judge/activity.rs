//! What the samples of a running program add to the findings and the notes.

use super::findings::{Tried, found};
use crate::evidence::activity::{State, Task, is_moving};
use crate::evidence::holders;
use crate::evidence::trials::halt;
use crate::facts::{Activity, CheckId, Facts, Program};
use crate::faults;
use crate::model::{Found, Rule, Run, Sampled, Severity};

pub(super) fn add_findings(run: &Run, all: &mut Vec<Found>) {
    let Some(program) = &run.facts.program else { return };
    let Some(activity) = &program.activity else { return };
    let failures = all.iter().filter(|found| found.finding.severity == Severity::Fail);
    let cause = failures.min_by_key(|found| found.layer()).map(|found| found.finding.id);
    let sampled = Sampled { run, program, activity, state: activity.state(), cause };
    for (fault, rule) in faults::rules() {
        let Rule::Activity(detect) = rule else { continue };
        let Some(diagnosis) = detect(&sampled) else { continue };
        // What was seen of this program takes the place of what was supposed of any.
        let earlier = all.extract_if(.., |found| found.finding.id == fault.id);
        let diagnosis = diagnosis.because_all(earlier.flat_map(|found| found.finding.evidence));
        let diagnosis = diagnosis.under(CheckId::Program).always_shown();
        all.push(found((fault, diagnosis), None, &run.stack, &Tried::default()));
    }
}

pub(super) fn name_the_holders(facts: &Facts, all: &mut [Found]) {
    let names_them = |found: &&mut Found| {
        let mut rules = faults::find(found.finding.id).into_iter().flat_map(|fault| fault.rules);
        rules.any(|rule| matches!(rule, Rule::NamesTheHolders))
    };
    for Found { finding, placement } in all.iter_mut().filter(names_them) {
        let gpus = Vec::from_iter(
            facts.gpus().filter(|gpu| placement.gpu.is_none_or(|index| index == gpu.index)),
        );
        finding.evidence.extend(facts.program.iter().filter_map(peak));
        for gpu in &gpus {
            let lead = if gpus.len() > 1 { format!("GPU {}: ", gpu.index) } else { String::new() };
            finding.evidence.extend(holders::lines(gpu).iter().map(|line| format!("{lead}{line}")));
        }
    }
}

fn peak(program: &Program) -> Option<String> {
    let held = program.peak_memory.as_ref()?.gpu.known()?;
    Some(format!("{} held at least {} of the GPU's memory", program.name(), held.vram))
}

/// What the program is doing, where no finding says so, and what was left out for its sake.
pub(super) fn notes(program: &Program, facts: &Facts, has_a_finding: bool) -> Vec<String> {
    let doing = program
        .activity
        .as_ref()
        .filter(|_| !has_a_finding)
        .and_then(|activity| doing(program, activity));
    let spared = halt::reason_of_the_program(facts);
    let spared =
        spared.map(|reason| format!("The doctor ran no GPU test of its own, because {reason}."));
    doing.into_iter().chain(spared).collect()
}

fn doing(program: &Program, activity: &Activity) -> Option<String> {
    let what = match activity.state() {
        State::Waiting
        | State::BeginningToWait
        | State::Polling
        | State::Unseen
        | State::Suspended
        | State::Ended => return None,
        State::OnTheGpu if activity.gpus.iter().any(|gpu| is_moving(&gpu.own_time)) => {
            "was working normally: the GPU was doing its work, and none of that stalled"
        }
        State::OnTheGpu => "seemed to be working: it called ROCm, and no call took long",
        State::Compiling => "was compiling",
        State::Reading => "was mostly waiting for a disk",
        State::Loading => "was still loading its modules and libraries",
        State::OnTheCpu => "was using the CPU, and gave the GPU no work",
        State::Idle => "was idle: it was not seen to compute, or to wait for the GPU",
    };
    let place = activity.busiest(&[Task::CpuMath, Task::Computing, Task::OnADisk, Task::OnADrive]);
    let main = || activity.threads.iter().find(|thread| thread.id == thread.pid)?.places.last();
    let place =
        place.filter(|_| activity.state() != State::Idle).map(|(_, place)| place).or_else(main);
    let line = place.filter(|_| activity.state() != State::OnTheGpu).and_then(|place| place.line());
    let line = line.map_or(String::new(), |line| format!(" It was at {line}."));
    Some(format!(
        "For the {} that the doctor watched it, {} {what}.{line}",
        activity.duration(),
        program.name()
    ))
}
