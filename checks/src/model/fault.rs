//! A fault: its text, and the rules by which it is found.

use super::diagnosis::Diagnosis;
use super::failed_trial::FailedTrial;
use super::finding::Severity;
use super::run::{Run, Target};
use super::sampled::Sampled;
use super::watched::Watched;
use crate::advice::Fix;
use crate::evidence::condition::Holds;
use crate::evidence::stack::Stack;
use crate::facts::{Adapter, CheckId, EnvChange, KernelLine, LogFacts, Origin, TrialPlan};
use crate::symptoms::{Clue, Signature, SymptomKind};

pub struct Fault {
    pub id: &'static str,
    /// The fault in one sentence; the summary of a finding drawn from a log.
    pub title: &'static str,
    pub explanation: &'static str,
    pub found_by: Detection,
    /// Lines that show this fault and no other, in a log or in a worker's output.
    pub signatures: &'static [Signature],
    pub severity_in_logs: Severity,
    /// The symptom that those lines are, if they are a failure.
    pub(crate) kind: Option<SymptomKind>,
    /// The upstream report, as a path on GitHub.
    pub report: Option<&'static str>,
    /// Its usual fixes, the best first.
    pub fixes: fn(&Stack) -> Vec<Fix>,
    pub(crate) inputs: &'static [Input],
    pub(crate) rules: &'static [Rule],
    pub(crate) condition: fn(&Stack) -> Holds,
    /// The lines that its condition or its wording looks for.
    pub(crate) clues: &'static [&'static Clue],
    /// How grave it is in a text that meets its condition, and shows no symptom of it.
    pub(crate) by_facts_alone: Option<Severity>,
    /// Fits the words and fixes of its finding to the lines that it was drawn from.
    pub(crate) fit: fn(Diagnosis, &LogFacts, &Stack) -> Diagnosis,
    /// Where else than on WSL it occurs, and how grave it is there.
    pub(crate) elsewhere: (&'static [Origin], Severity),
}

#[derive(Clone, Copy)]
pub enum Detection {
    /// The check that it usually comes under.
    Check(CheckId),
    /// With the reason why a machine cannot show it.
    LogsOnly(&'static str),
}

/// Something that a run records only because a fault reads it.
pub(crate) enum Input {
    Variable(&'static str),
    Variables(&'static [&'static str]),
    /// The Debian packages whose names start like this.
    Package(&'static str),
}

/// One way in which a fault is found, tested or told from others. Where two faults tie, the one
/// that is earlier in the list wins.
pub(crate) enum Rule {
    // Findings that stand whatever the trials showed.
    Machine(fn(&Run) -> Vec<Diagnosis>),
    EachGpu(fn(&Run, &Adapter) -> Option<Diagnosis>),
    EachTarget(fn(&Target) -> Vec<Diagnosis>),

    /// Why ROCr will list no GPU, by files and variables alone. A ROCr that does overrules it.
    StopsStartup(fn(&Target) -> Option<Diagnosis>),
    /// Why ROCr may list no GPU. It is reported, as an inference, only where ROCr was not run.
    MayStopStartup(fn(&Target) -> Option<Diagnosis>),

    /// Changes of environment to try against a failed trial.
    Try(Order, fn(&FailedTrial) -> Vec<EnvChange>),
    /// A change with which all trials run first, since one without it may block the driver.
    Precaution(fn(&Target) -> Option<EnvChange>),
    /// Why any trial may block the driver for good, in sentences to show before the first.
    Hazard(fn(&Target) -> Option<String>),
    /// What a change of the fault's own does in a trial; `None` for other changes.
    EffectOf(fn(&Target, &TrialPlan, &EnvChange) -> Option<Effect>),

    /// Claims a failure because this change cured it. That outranks every explanation.
    CuredBy(fn(&FailedTrial, &EnvChange) -> Option<Diagnosis>),
    /// Claims a failure for what it looks like. The strongest basis wins.
    Explains(Basis, fn(&FailedTrial) -> Option<Diagnosis>),
    /// Its signatures are printed whatever else goes wrong, so they explain no failed trial.
    IncidentalOutput,

    /// What became of the program that the doctor started. The first fault to say so wins.
    Program(fn(&Watched) -> Option<Diagnosis>),
    /// A server goes on after it, so its signatures count even if the program did not fail.
    ProgramMayGoOn,
    /// What the samples of the running program show.
    Activity(fn(&Sampled) -> Option<Diagnosis>),
    /// Its findings are to say who holds the GPU's memory.
    NamesTheHolders,
}

/// When a change is tried, among all those that are worth trying.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    /// The failure itself points at it, or no other change can help without it.
    First,
    Usual,
    /// Nothing speaks for it but that it could be changed.
    Last,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// The trial is the same without it.
    Nothing,
    /// The worker only imitates it, which is no test of the fix. With what a cure shows instead.
    Imitated(&'static str),
    Real,
}

/// What an explanation of a failed trial rests on, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Basis {
    /// Too little to name the fault. It is listed as also possible, if nothing better is known.
    Suspicion,
    /// Only how the worker ended.
    Ending,
    /// Where it failed, and on what machine.
    Circumstances,
    /// A message of the vendor's.
    Output,
    /// What the doctor itself measured.
    Measurement,
}

impl Fault {
    pub(crate) const fn new(
        id: &'static str,
        found_by: Detection,
        title: &'static str,
        explanation: &'static str,
    ) -> Self {
        Self {
            id,
            title,
            explanation,
            found_by,
            signatures: &[],
            severity_in_logs: Severity::Fail,
            report: None,
            fixes: |_| Vec::new(),
            inputs: &[],
            rules: &[],
            kind: None,
            condition: |_| Holds::Unknown,
            clues: &[],
            by_facts_alone: None,
            fit: |diagnosis, _, _| diagnosis,
            elsewhere: (&[], Severity::Info),
        }
    }

    pub(crate) const fn upstream(self, report: &'static str) -> Self {
        Self { report: Some(report), ..self }
    }

    pub(crate) const fn signatures(self, kind: SymptomKind, all: &'static [Signature]) -> Self {
        Self { kind: Some(kind), signatures: all, ..self }
    }

    /// For lines that show it, and are no failure.
    pub(crate) const fn notices(self, severity: Severity, all: &'static [Signature]) -> Self {
        Self { severity_in_logs: severity, signatures: all, ..self }
    }

    pub(crate) const fn condition(self, condition: fn(&Stack) -> Holds) -> Self {
        Self { condition, ..self }
    }

    pub(crate) const fn clues(self, clues: &'static [&'static Clue]) -> Self {
        Self { clues, ..self }
    }

    pub(crate) const fn by_facts_alone(self, severity: Severity) -> Self {
        Self { by_facts_alone: Some(severity), ..self }
    }

    pub(crate) const fn fit(self, fit: fn(Diagnosis, &LogFacts, &Stack) -> Diagnosis) -> Self {
        Self { fit, ..self }
    }

    pub(crate) const fn elsewhere(self, origins: &'static [Origin], severity: Severity) -> Self {
        Self { elsewhere: (origins, severity), ..self }
    }

    /// It is the same on native Linux, where it is only named.
    pub(crate) const fn also_on_linux(self) -> Self {
        self.elsewhere(&[Origin::NativeLinux], Severity::Info)
    }

    pub(crate) const fn reads(self, inputs: &'static [Input]) -> Self {
        Self { inputs, ..self }
    }

    pub(crate) const fn rules(self, rules: &'static [Rule]) -> Self {
        Self { rules, ..self }
    }

    pub(crate) const fn fixes(self, fixes: fn(&Stack) -> Vec<Fix>) -> Self {
        Self { fixes, ..self }
    }

    pub fn is_shown_by(&self, line: &str) -> bool {
        self.signatures.iter().any(|signature| signature.matches(line))
    }

    pub(crate) fn holds(&self, stack: &Stack) -> Holds {
        let line = stack.output.first(self.id).map(|line| format!("Line {} fits it", line.line));
        (self.condition)(stack).or(line.map_or(Holds::Unknown, Holds::Likely))
    }

    pub(crate) fn is_excluded(&self, stack: &Stack) -> bool {
        (self.condition)(stack) == Holds::No
    }

    /// Whether the output has one of its signatures, and no fact excludes it.
    pub(crate) fn is_shown(&self, stack: &Stack) -> bool {
        stack.output.shows(self.id) && !self.is_excluded(stack)
    }

    /// Whether it is among what stops `target` from starting or from computing.
    pub(crate) fn stops(&self, target: &Target) -> bool {
        target.found.iter().any(|found| found.finding.id == self.id)
    }

    pub(crate) fn has_incidental_output(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::IncidentalOutput))
    }

    /// The first line of the kernel's log with one of its signatures.
    pub(crate) fn in_kernel_log<'a>(&self, run: &'a Run) -> Option<&'a KernelLine> {
        run.facts.kernel_log.items().iter().find(|line| self.is_shown_by(&line.text))
    }

    pub fn check(&self) -> Option<CheckId> {
        match self.found_by {
            Detection::Check(check) => Some(check),
            Detection::LogsOnly(_) => None,
        }
    }
}

impl Diagnosis {
    pub fn or_else(mut self, other: &Fault) -> Self {
        self.also_possible.push(other.id);
        self
    }

    pub fn hiding(mut self, others: &[&Fault]) -> Self {
        self.hides.extend(others.iter().map(|fault| fault.id));
        self
    }
}
