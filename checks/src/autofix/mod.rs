//! What `rocdxg-doctor fix` may do by itself, and whether a later run shows that it helped.

pub mod container;
mod restart;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use restart::{got_the_gpu, new_failure, reason_it_proves_nothing, reason_not_to_restart};

use crate::advice::{Action, Fix, launcher};
use crate::evidence::trials::halt;
use crate::facts::{CheckId, Cutoff, EnvChange, Facts, FilePath, Operation};
use crate::model::{Finding, Severity};
use crate::report::{Report, Verdict};
use crate::{faults, judge};

/// Changes that are made and taken back together: one fix, or the tested fixes of one variable.
#[derive(Clone, Debug)]
pub struct Repair {
    pub aims: Vec<Aim>,
    /// None is manual. A change of variable is left where no edit of a line makes it.
    pub actions: Vec<Action>,
    /// The findings that were there already, so that a new one can be told from them.
    known: BTreeSet<&'static str>,
    /// The variables that the fault was found with.
    before: BTreeMap<String, String>,
    is_for_a_program: bool,
}

/// A finding, and the fix that is meant to cure it.
#[derive(Clone, Debug)]
pub struct Aim {
    pub finding: Finding,
    pub fix: Fix,
}

/// The repairs for a live run's facts, the tested ones first. `tried` are not offered again.
pub fn repairs(facts: &Facts, tried: &[Repair]) -> Vec<Repair> {
    let mut findings = judge::unplaced_findings(facts);
    findings.retain(|finding| finding.severity != Severity::Info);
    let is_new = |aim: &Aim| !tried.iter().any(|repair| repair.has_tried(aim, facts));
    let (mut tested, mut untested) = (Vec::new(), Vec::new());
    for finding in &findings {
        let aims =
            finding.fixes.iter().map(|fix| Aim { finding: finding.clone(), fix: fix.clone() });
        if finding.fixes.iter().any(|fix| fix.tested) {
            tested.extend(aims.filter(|aim| aim.fix.tested).filter(is_new));
        } else if finding.also_possible.is_empty() && halt::reason(facts).is_none() {
            // A later fix is only a fallback, so it waits until the better one has failed.
            untested.extend(aims.filter(is_new).take(1).map(|aim| vec![aim]));
        }
    }
    let variable = |aim: &Aim| aim.fix.change().map(|change| change.variable().to_owned());
    tested.sort_by_key(variable);
    let tested = tested.chunk_by(|one, other| variable(one) == variable(other)).map(Vec::from);
    let repair = |aims: Vec<Aim>| {
        let actions = placed_actions(&aims, facts);
        let is_typed = !actions.iter().any(|action| matches!(action, Action::Manual { .. }));
        (is_typed && !actions.is_empty()).then(|| Repair {
            aims,
            actions,
            known: findings.iter().map(|finding| finding.id).collect(),
            before: facts.environment.clone(),
            is_for_a_program: facts.program.is_some(),
        })
    };
    tested.chain(untested).filter_map(repair).collect()
}

/// Why the checks must not run again after these, as a clause. A new run would not always see it:
/// it takes a worker that is stuck for one of its own.
pub fn reason_not_to_check(facts: &Facts) -> Option<&'static str> {
    halt::reason(facts).filter(|_| facts.cutoff != Some(Cutoff::Deadline))
}

/// The libraries that the target is to get from `folder`, if that is put on the library path.
pub fn libraries_wanted_from(folder: &FilePath, facts: &Facts) -> BTreeSet<FilePath> {
    let Some(install) = facts.install.known() else { return BTreeSet::new() };
    let targets = facts.targets();
    let in_use = targets.iter().filter_map(|consumer| Some(&consumer.bridge.known()?.library.path));
    // Every runtime falls back on the bare name, so one copy is enough.
    let copies = install.bridges_on_disk.iter().chain(in_use);
    let named = |name| copies.clone().find(|file| **file == folder.join(name));
    let bridges = named("librocdxg.so").or_else(|| named("librocdxg.so.1")).into_iter();
    let missing = targets
        .iter()
        .flat_map(|consumer| &consumer.missing_libraries)
        .flat_map(|need| &need.on_disk);
    let all =
        bridges.chain(missing).chain(&install.dxcore_on_disk).chain(&install.wsl_runtimes_on_disk);
    all.filter(|file| file.parent() == *folder).cloned().collect()
}

/// A process that a run left stuck, which taking a repair back does not clear away.
pub fn stuck_process(report: &Report) -> Option<&Finding> {
    report.findings.iter().find(|finding| finding.id == faults::stuck_gpu_process::FAULT.id)
}

fn variable_changes(aims: &[Aim]) -> BTreeSet<EnvChange> {
    let actions = aims.iter().flat_map(|aim| &aim.fix.actions);
    let change = |action: &Action| match action {
        Action::ChangeVariable(change) => Some(change.clone()),
        _ => None,
    };
    actions.filter_map(change).collect()
}

fn placed_actions(aims: &[Aim], facts: &Facts) -> Vec<Action> {
    let actions = aims.iter().flat_map(|aim| aim.fix.actions.iter().cloned());
    let on_files = actions.filter(|action| !matches!(action, Action::ChangeVariable(_)));
    on_files.chain(launcher::placed_or_left(&variable_changes(aims), facts)).collect()
}

impl Repair {
    pub fn is_tested(&self) -> bool {
        self.aims.iter().all(|aim| aim.fix.tested)
    }

    /// What it does to the program's variables, wherever that is written.
    pub fn variable_changes(&self) -> BTreeSet<EnvChange> {
        variable_changes(&self.aims)
    }

    pub fn is_for(&self, finding: &Finding) -> bool {
        self.aims.iter().any(|aim| aim.finding.id == finding.id)
    }

    /// Removing a variable is another fix for each value that is at fault.
    fn has_tried(&self, aim: &Aim, facts: &Facts) -> bool {
        let has_the_same_value = |change: &EnvChange| {
            matches!(change.operation(), Operation::Prepend(_)) || self.is_as_before(change, facts)
        };
        self.aims
            .iter()
            .any(|other| other.finding.id == aim.finding.id && other.fix.actions == aim.fix.actions)
            && aim.fix.change().is_none_or(has_the_same_value)
    }

    fn is_as_before(&self, change: &EnvChange, facts: &Facts) -> bool {
        self.before.get(change.variable()) == facts.environment.get(change.variable())
    }

    /// Why `after`, a run with this repair in place, shows that it did not help.
    pub fn failure(&self, after: &Report) -> Option<String> {
        // A command is not started on a stuck machine, so its variables are then not known.
        let has_its_variables = after.facts.program.is_some() == self.is_for_a_program;
        // Another value may show from behind the one that was removed.
        let is_lost = |change: &EnvChange| {
            !change.holds_in(&after.facts.environment)
                && (*change.operation() != Operation::Unset
                    || self.is_as_before(change, &after.facts))
        };
        let lost = self.variable_changes().into_iter().find(is_lost).filter(|_| has_its_variables);
        if let Some(change) = lost {
            return Some(format!(
                "a startup file or the command itself overrides {}",
                change.variable()
            ));
        }
        // A link can be right, and yet leave a folder to be put on the library path.
        let has_moved_on = |aim: &Aim| {
            let mut others = repairs(&after.facts, &[]).into_iter().flat_map(|repair| repair.aims);
            others.any(|other| other.follows(aim) && !self.has_tried(&other, &after.facts))
        };
        let persists = |aim: &Aim| aim.remains_in(after) && !has_moved_on(aim);
        self.aims.iter().any(persists).then(|| "the fault is still there".into())
    }

    /// Why it should not be kept, where `last` is the run after all repairs. A tested repair was
    /// proved before it was made, but any other needs that run to prove it.
    pub fn doubt(&self, last: &Report) -> Option<String> {
        if self.is_tested() {
            return None;
        }
        if let Some(reason) = halt::reason(&last.facts) {
            return Some(format!("its check could not be finished: {reason}"));
        }
        if last.verdict == Verdict::Inconclusive {
            return Some("the checks could not show that it helped".into());
        }
        // Only behind a failure, and in a later check, can a new failure have been hidden before.
        let layer = |finding: &Finding| faults::check_of(finding).map(CheckId::layer);
        let was_hidden = |new: &Finding| {
            let hid_it = |old: &Finding| old.severity == Severity::Fail && layer(old) < layer(new);
            self.aims.iter().any(|aim| hid_it(&aim.finding))
        };
        let failures = last.findings.iter().filter(|finding| finding.severity == Severity::Fail);
        let mut new =
            failures.filter(|finding| !self.known.contains(finding.id) && !was_hidden(finding));
        new.next().map(|new| format!("it caused a new failure, [{}]", new.id))
    }
}

impl Aim {
    fn remains_in(&self, report: &Report) -> bool {
        let Finding { id, severity, .. } = &self.finding;
        report.findings.iter().any(|finding| finding.id == *id && finding.severity <= *severity)
    }

    /// Whether it is for a further case of the fault of `made`. A change of variable is not offered
    /// once it is in place, whether or not it helped, so its fallbacks are no sign of that.
    fn follows(&self, made: &Self) -> bool {
        let others = || made.finding.fixes.iter().filter(|fix| **fix != made.fix);
        let is_a_fallback = |fix: &Fix| others().any(|other| other.actions == fix.actions);
        self.finding.id == made.finding.id
            && (made.fix.change().is_none() || !self.finding.fixes.iter().all(is_a_fallback))
    }
}
