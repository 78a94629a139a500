use crate::evidence::trials::halt;
use crate::facts::{Adapter, CheckId};
use crate::model::{Found, Run, Target};
use crate::report::Status;

/// What a check measured, on the machine or on one GPU or target, before any finding is added.
pub(crate) struct Outcome {
    pub status: Status,
    pub summary: String,
    pub evidence: Vec<String>,
    /// If one of these failed, that is why there is no result.
    pub waits_on: &'static [CheckId],
    /// Whether it passed only with an earlier check's fix, and so not as the user has it.
    pub needed_a_fix: bool,
    /// Whether an option makes the verdict need it, whatever its check's weight.
    pub is_essential: bool,
    gpu: Option<usize>,
    gives_way: bool,
}

fn gravity(status: Status) -> u8 {
    match status {
        Status::Skip => 0,
        Status::Pass => 1,
        Status::Info => 2,
        Status::Unknown => 3,
        Status::Warn => 4,
        Status::Fail => 5,
    }
}

impl Outcome {
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        Self {
            status,
            summary: summary.into(),
            evidence: Vec::new(),
            waits_on: &[],
            needed_a_fix: false,
            is_essential: false,
            gpu: None,
            gives_way: false,
        }
    }

    pub fn pass(summary: impl Into<String>) -> Self {
        Self::new(Status::Pass, summary)
    }

    pub fn skip(summary: impl Into<String>) -> Self {
        Self::new(Status::Skip, summary)
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Status::Unknown, reason)
    }

    /// For a check whose trial did not run: skipped if one of `causes` failed.
    pub fn untested(run: &Run, causes: &'static [CheckId]) -> Self {
        let mishap = run.facts.trials.iter().find_map(|trial| trial.process.mishap());
        let reason = halt::reason(run.facts)
            .or(mishap.as_deref())
            .unwrap_or("an earlier check had no result");
        let request = run.request;
        let was_asked_for = !request.only.is_empty()
            || request.require_gpus.is_some()
            || request.duration_seconds.is_some();
        let is_by_choice =
            request.passive || !was_asked_for && halt::reason_of_the_program(run.facts).is_some();
        let status = if is_by_choice { Status::Skip } else { Status::Unknown };
        Self::new(status, format!("not tested: {reason}")).unless_failed(causes)
    }

    /// For an advisory test that the run kept from starting.
    pub fn not_started(reason: Option<&str>) -> Self {
        Self::skip(reason.map_or("not tested".into(), |reason| format!("not tested: {reason}")))
    }

    pub fn passed_after_fixing(causes: &'static [CheckId], summary: &str) -> Self {
        let outcome = Self::skip(format!("with the tested fix, {summary}"));
        Self { needed_a_fix: true, ..outcome.unless_failed(causes) }
    }

    pub fn unless_failed(self, waits_on: &'static [CheckId]) -> Self {
        Self { waits_on, ..self }
    }

    pub fn showing(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn essential(self) -> Self {
        Self { is_essential: true, ..self }
    }

    /// Lets even a finding that is only information take the row.
    pub fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }

    pub fn each_gpu(run: &Run, measure: impl Fn(&Adapter) -> Self) -> Vec<Self> {
        let each = run.facts.gpus().map(|gpu| Self { gpu: Some(gpu.index), ..measure(gpu) });
        or_else(each.collect(), || match run.facts.dxg.known() {
            None if run.facts.dxg.is_unknown() => {
                Self::skip("Windows was not asked about its GPUs")
            }
            Some(dxg) if dxg.answers.adapters.known().is_some() => {
                Self::unknown("Windows lists no GPU that is identified as AMD's")
            }
            _ => Self::unknown("the GPUs could not be listed"),
        })
    }

    pub fn each_target(run: &Run, measure: impl Fn(&Target) -> Self, none: Self) -> Vec<Self> {
        or_else(run.targets.iter().map(measure).collect(), || none)
    }

    /// One row from a check's outcomes and findings. Where there are several GPUs, each is named.
    pub fn combine(outcomes: Vec<Self>, found: &[&Found]) -> Self {
        let gpus: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.gpu).collect();
        let gpu_of = |found: &Found| found.placement.gpu.filter(|gpu| gpus.contains(gpu));
        let about = |gpu| found.iter().copied().filter(move |found| gpu_of(found) == gpu);
        let (mut row, mut summaries) = (Self::skip(""), Vec::new());
        for (position, mut part) in outcomes.into_iter().enumerate() {
            if let Some(gpu) = part.gpu {
                part = about(Some(gpu)).fold(part, Self::with);
                let lines = [&mut part.summary].into_iter().chain(&mut part.evidence);
                lines
                    .filter(|_| gpus.len() > 1)
                    .for_each(|line| *line = format!("GPU {gpu}: {line}"));
            }
            if position == 0 || gravity(part.status) > gravity(row.status) {
                (row.status, row.waits_on, row.gives_way) =
                    (part.status, part.waits_on, part.gives_way);
            }
            if !part.summary.is_empty() && !summaries.contains(&part.summary) {
                summaries.push(part.summary);
            }
            row.needed_a_fix |= part.needed_a_fix;
            row.is_essential |= part.is_essential;
            row.evidence.extend(part.evidence);
        }
        about(None).fold(Self { summary: summaries.join("; "), ..row }, Self::with)
    }

    /// The gravest finding sets the status, and a warning or a failure the summary too.
    fn with(mut self, found: &Found) -> Self {
        let status = Status::from(found.finding.severity);
        let is_untested = self.status == Status::Skip && status == Status::Info;
        if self.gives_way || (gravity(status) > gravity(self.status) && !is_untested) {
            if self.gives_way || status != Status::Info {
                self.summary = found.finding.summary.clone();
            }
            (self.status, self.gives_way) = (status, false);
        }
        self
    }

    /// Evidence about the whole machine, to go beside the outcomes for its GPUs or targets.
    pub fn only_evidence(evidence: impl IntoIterator<Item = String>) -> Self {
        Self::skip("").showing(evidence)
    }
}

fn or_else(outcomes: Vec<Outcome>, none: impl FnOnce() -> Outcome) -> Vec<Outcome> {
    if outcomes.is_empty() { vec![none()] } else { outcomes }
}
