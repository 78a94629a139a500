//! Drawing the GPU, versions, memory figures and a container's options out of lines.

mod containers;
mod gpus;
mod memory;
#[cfg(test)]
mod tests;
mod versions;

use crate::facts::{Detail, Gfx, LogFacts, PastedContainer, PciId, Version};

/// Where a value stands, the least reliable first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// It stands before a cure, which may have changed it.
    Past,
    /// A sentence, which may be about a guide or somebody else's machine.
    Prose,
    /// What a program printed, a path, a package, or a labelled row.
    Output,
    /// A field of an issue form.
    Form,
}

/// The first value from the most reliable source.
#[derive(Clone)]
struct Best<T>(Option<(Source, T)>);

impl<T> Default for Best<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Best<T> {
    /// It is settled for a source once it has a value from one as reliable.
    fn offer(&mut self, source: Source, value: Option<T>) -> Settled {
        let is_open = |best: &Self| best.0.as_ref().is_none_or(|(held, _)| *held < source);
        if let Some(value) = value.filter(|_| is_open(self)) {
            self.0 = Some((source, value));
        }
        !is_open(self)
    }

    fn outdate(&mut self) {
        self.0.iter_mut().for_each(|(source, _)| *source = Source::Past);
    }

    fn is_only_mentioned(&self) -> bool {
        self.0.as_ref().is_some_and(|(source, _)| *source <= Source::Prose)
    }

    fn value(self) -> Option<T> {
        self.0.map(|(_, value)| value)
    }
}

/// Whether no later line with the same phrase can add anything.
type Settled = bool;

/// A phrase, how many lines follow it as its answer, and how to read those.
pub(super) type Extractor = (&'static str, usize, Extract);
pub(super) type Extract = fn(&str, &mut Details) -> Settled;

pub(super) fn extractors() -> impl Iterator<Item = &'static Extractor> {
    gpus::EXTRACTORS
        .iter()
        .chain(versions::EXTRACTORS)
        .chain(memory::EXTRACTORS)
        .chain(containers::EXTRACTORS)
}

#[derive(Clone, Default)]
pub(super) struct Details {
    gpus: gpus::Mentions,
    gfx: Best<Gfx>,
    device_id: Best<PciId>,
    rocm: Best<Version>,
    librocdxg: Best<Version>,
    windows_build: Best<u32>,
    torch: Best<String>,
    adrenalin: Best<Version>,
    wsl: Best<Version>,
    ubuntu: Best<String>,
    memory: memory::Figures,
    container: Option<PastedContainer>,
}

impl Details {
    pub fn outdate(&mut self) {
        [&mut self.rocm, &mut self.librocdxg, &mut self.adrenalin]
            .into_iter()
            .for_each(Best::outdate);
        self.torch.outdate();
        self.container = None;
    }

    pub fn into_facts(self) -> LogFacts {
        let mentioned = [
            (Detail::Gpu, self.gpus.are_only_mentioned() && self.gfx.0.is_none()),
            (Detail::Rocm, self.rocm.is_only_mentioned()),
            (Detail::Librocdxg, self.librocdxg.is_only_mentioned()),
            (Detail::Windows, self.windows_build.is_only_mentioned()),
        ];
        let (gpu, other_gpus, gfx, device_id) =
            self.gpus.settle(self.gfx.value(), self.device_id.value());
        LogFacts {
            gpu,
            only_mentioned: mentioned
                .into_iter()
                .filter(|mention| mention.1)
                .map(|mention| mention.0)
                .collect(),
            other_gpus,
            gfx,
            device_id,
            rocm: self.rocm.value(),
            librocdxg: self.librocdxg.value(),
            windows_build: self.windows_build.value(),
            torch: self.torch.value(),
            adrenalin: self.adrenalin.value(),
            wsl: self.wsl.value(),
            ubuntu: self.ubuntu.value(),
            vram_free_bytes: self.memory.free,
            vram_total_bytes: self.memory.total,
            ram_bytes: self.memory.ram,
            container: self.container,
            ..LogFacts::default()
        }
    }
}

/// How many lines follow a form's question. Where a log has put a prefix on each, one is blank.
const ANSWER: usize = 2;

/// What stands between a form's question and the next.
fn answer(text: &str) -> &str {
    text.split_once('\n').and_then(|(_, rest)| rest.split("###").next()).unwrap_or_default()
}
