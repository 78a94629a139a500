//! A run and its targets, as a fault's rules are shown them.

use std::fmt;

use super::finding::{Found, Severity};
use crate::evidence::stack::Stack;
use crate::evidence::trials::{Results, Series, pairing};
use crate::facts::{
    Adapter, CheckId, Consumer, ConsumerKind, Device, Fact, Facts, Generation, Install,
    ProfilerCount, PythonEnv, Request, Route, Runtime, Trial,
};

pub(crate) struct Run<'a> {
    pub facts: &'a Facts,
    pub request: &'a Request,
    pub targets: Vec<Target<'a>>,
    /// For the first target.
    pub stack: Stack,
}

impl<'a> Run<'a> {
    pub fn target(&self, kind: ConsumerKind) -> Option<&Target<'a>> {
        self.targets.iter().find(|target| target.consumer.kind == kind)
    }

    /// What is installed, unless this is a container, which starts no others.
    pub fn install_outside_containers(&self) -> Option<&'a Install> {
        self.facts.install.known().filter(|_| !self.facts.is_about_a_container())
    }

    /// The Python environment, on WSL, and how grave its packages' faults are: they are only
    /// information unless it is a target.
    pub fn python_on_wsl(&self) -> Option<(&'a PythonEnv, Severity)> {
        let is_in_use = self.target(ConsumerKind::Python).is_some();
        let python = self.facts.python().filter(|_| self.facts.uses_dxg())?;
        Some((python, if is_in_use { Severity::Warn } else { Severity::Info }))
    }

    pub fn series(&self) -> impl Iterator<Item = &Series<'a>> {
        self.targets.iter().flat_map(|target| &target.results.series)
    }

    pub fn rocr_starts(&self) -> bool {
        self.targets.iter().any(|target| target.agents().is_some())
    }

    /// Whether any GPU was given work.
    pub fn compute_was_tested(&self) -> bool {
        self.series().any(|series| series.device().is_some())
    }

    pub fn compute_verified(&self) -> bool {
        self.series().any(Series::verified)
    }
}

/// A consumer that the verdict is about, and what its trials showed.
pub(crate) struct Target<'a> {
    pub facts: &'a Facts,
    pub request: &'a Request,
    pub consumer: &'a Consumer,
    pub stack: Stack,
    pub results: Results<'a>,
    /// What stops it from starting or from computing. Only the rules for standing findings see it.
    pub found: Vec<Found>,
}

impl<'a> Target<'a> {
    /// With those of its stored trials that `counts` accepts.
    pub fn new(
        facts: &'a Facts,
        request: &'a Request,
        consumer: &'a Consumer,
        counts: impl Fn(&Trial) -> bool,
    ) -> Self {
        let own = facts.trials.iter().filter(|trial| trial.plan.consumer == consumer.kind);
        let results = Results::read(facts, own.filter(|trial| counts(trial)));
        let stack = Stack::of_consumer(facts, Some(consumer));
        Self { facts, request, consumer, stack, results, found: Vec::new() }
    }

    pub fn runtime(&self) -> Option<&'a Runtime> {
        self.consumer.runtime.known()
    }

    /// Its runtime, on a machine where that must reach the GPU through `/dev/dxg`.
    pub fn runtime_on_wsl(&self) -> Option<&'a Runtime> {
        self.runtime().filter(|_| self.facts.uses_dxg())
    }

    /// The same, if it is of this generation.
    pub fn runtime_that(&self, generation: Generation) -> Option<&'a Runtime> {
        self.runtime_on_wsl().filter(|runtime| runtime.generation == generation)
    }

    /// The same, if it is able to.
    pub fn dxg_runtime(&self) -> Option<&'a Runtime> {
        self.runtime_on_wsl().filter(|runtime| runtime.generation != Generation::KfdOnly)
    }

    pub fn is_in_a_container(&self) -> bool {
        self.facts.is_about_a_container()
    }

    /// Such as "the system loads /opt/rocm/lib/libhsa-runtime64.so.1 (by RPATH)".
    pub fn loads(&self, runtime: &Runtime) -> String {
        format!("{} loads {}", self.consumer.kind, runtime.library)
    }

    /// ROCr's GPUs, if it lists a chosen one, with the cures if need be.
    pub fn agents(&self) -> Option<&'a [Device]> {
        self.results.listing(Route::Hsa).map(|trial| &trial.observed.devices[..])
    }

    /// The chosen GPUs that Windows offers and ROCr does not list, beside one that it does.
    pub fn gpus_left_out(&self) -> Vec<&'a Adapter> {
        let paired = self.agents().map(|agents| pairing::adapters_of(self.facts, agents));
        // With a device that we could not pair, we cannot tell which adapter is the missing one.
        let Some(listed) = paired.and_then(|paired| paired.into_iter().collect::<Option<Vec<_>>>())
        else {
            return Vec::new();
        };
        self.facts
            .gpus()
            .filter(|gpu| listed.iter().all(|adapter| adapter.index != gpu.index))
            .collect()
    }

    pub fn has_finding_under(&self, check: CheckId) -> bool {
        self.found.iter().any(|found| found.is_under(check))
    }

    /// Whether it is a Python environment that has, or may have, a ROCm build of torch.
    pub fn may_have_rocm_torch(&self) -> bool {
        let python = self.facts.python().filter(|_| self.consumer.kind == ConsumerKind::Python);
        python.is_some_and(|python| match &python.torch {
            Fact::Known(build) => build.hip.is_some(),
            Fact::Absent => self.consumer.named && python.jax_rocm_plugin.is_none(),
            Fact::Unknown(_) => true,
        })
    }

    pub fn torch_was_run(&self) -> bool {
        self.results.on(Route::Torch).next().is_some()
    }

    pub fn profiler_count(&self) -> Option<&'a ProfilerCount> {
        let library = self.consumer.profiler.known()?;
        self.facts.profiler_counts.iter().find(|count| count.library == library.path)
    }

    pub fn agent_counts(&self) -> Option<AgentCounts> {
        let seen = &self.results.listing(Route::Hsa)?.observed;
        let profiler = *self.profiler_count()?.agents.known()? as usize;
        let gpus = seen.devices.len();
        Some(AgentCounts { profiler, rocr: seen.cpu_agents as usize + gpus, gpus })
    }

    pub fn install(&self) -> Option<&'a Install> {
        self.facts.install.known()
    }
}

/// How many CPUs and GPUs each library sees.
pub(crate) struct AgentCounts {
    pub profiler: usize,
    pub rocr: usize,
    /// How many of the latter are GPUs.
    gpus: usize,
}

impl fmt::Display for AgentCounts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let gpus = if self.gpus == 1 { "the GPU".into() } else { format!("{} GPUs", self.gpus) };
        let seen = match self.profiler {
            0 => "none of them".into(),
            count if count == self.rocr => "the same".into(),
            count => format!("{count} of them"),
        };
        write!(f, "ROCm's runtime sees the CPU and {gpus}, and its profiler sees {seen}")
    }
}
