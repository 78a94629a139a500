use super::run::Run;
use crate::evidence::holders;
use crate::evidence::trials::pairing;
use crate::evidence::vram::{self, Vram};
use crate::facts::{Adapter, Allocation, Bytes, Device, Process, Route};

/// One GPU's free memory, by each of those who have a figure for it.
pub(crate) struct FreeMemory<'a> {
    gpu: &'a Adapter,
    /// As the doctor computes it from Windows' answers.
    pub physical: Result<Vram, String>,
    /// The GPU as ROCr lists it, and the worker that it was listed in.
    pub agent: Option<(&'a Device, &'a Process)>,
    /// By the name of the library that gave each.
    pub reported: Vec<(&'static str, Bytes)>,
    pub allocation: Option<Allocation>,
}

impl<'a> FreeMemory<'a> {
    /// Totals differ by source, and Windows' own use drifts between two readings.
    pub const NOISE: Bytes = Bytes::mib(512);

    pub fn of(run: &Run<'a>, gpu: &'a Adapter) -> Self {
        let physical = vram::available(gpu);
        let mut figures =
            Self { gpu, physical, agent: None, reported: Vec::new(), allocation: None };
        figures.add_the_libraries(run);
        figures
    }

    fn add_the_libraries(&mut self, run: &Run<'a>) -> Option<()> {
        let mut results = run.targets.iter().map(|target| &target.results);
        let (results, hsa) =
            results.find_map(|results| Some((results, results.listing(Route::Hsa)?)))?;
        let agents = &hsa.observed.devices;
        let adapters = pairing::adapters_of(run.facts, agents);
        let index = adapters
            .iter()
            .position(|adapter| adapter.is_some_and(|adapter| adapter.index == self.gpu.index))?;
        let agent = &agents[index];
        self.agent = Some((agent, &hsa.process));
        let from_bridge = agent.bridge_free.map(|size| ("librocdxg", size));
        self.reported.extend(from_bridge.or(agent.free.map(|size| ("ROCm's runtime", size))));
        for (route, name) in [(Route::Hip, "HIP"), (Route::Torch, "PyTorch")] {
            let mut listed =
                results.listing(route).into_iter().flat_map(|trial| &trial.observed.devices);
            let device = listed.find(|device| agents.len() == 1 || device.is(agent));
            self.reported.extend(device.and_then(|device| Some((name, device.free?))));
        }
        let own = results.on(Route::Hsa).find(|series| series.last.plan.device == Some(index))?;
        self.allocation = own.last.observed.allocation;
        Some(())
    }

    /// The size of the pool, as ROCr has it.
    pub fn reported_total(&self) -> Option<Bytes> {
        self.agent?.0.total
    }

    /// Windows' budget, and the libraries' figures.
    pub fn others(&self) -> impl Iterator<Item = (&'static str, Bytes)> {
        let budget = self.gpu.budget.known().map(|budget| ("Windows' budget", *budget));
        budget.into_iter().chain(self.reported.iter().copied())
    }

    /// Every figure in one line of evidence.
    pub fn side_by_side(&self) -> String {
        let physical = match &self.physical {
            Ok(Vram { free, total }) => format!("{} of {} MiB", free.in_mib(), total.in_mib()),
            Err(reason) => format!("unknown ({reason})"),
        };
        let others = self.others().map(|(name, size)| match size.in_mib() {
            0 => format!("; {name}: {size}"),
            mib => format!("; {name}: {mib} MiB"),
        });
        format!("physically free: {physical}{}", others.collect::<String>())
    }

    /// Who holds the memory that is not free, as a line of evidence.
    pub fn holders(&self) -> Option<String> {
        let Vram { total, free } = self.physical.as_ref().ok()?;
        let held = total.minus(*free).in_mib();
        let clients = self.gpu.clients.items().iter();
        let names = Vec::from_iter(clients.map(|client| holders::label(self.gpu, client)));
        Some(match self.gpu.clients.known() {
            Some(clients) if clients.is_empty() => format!(
                "{held} MiB is in use. No other process here has the GPU open, so Windows programs \
                 or another WSL distribution must be using it (inferred)"
            ),
            Some(_) => {
                format!("{held} MiB is in use, by Windows programs and by {}", names.join(", "))
            }
            None => format!("{held} MiB is in use, by Windows programs or other WSL processes"),
        })
    }
}
