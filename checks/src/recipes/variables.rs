//! Making variables last. `fix --set` does it, so that they go where `fix` puts its own.

use super::job::InstallJob;
use crate::facts::{Adapter, EnvChange, Gfx};
use crate::tables::support::Support;
use crate::variables::GFX_OVERRIDE;

/// Such as `NAME=1`. The values are our own, and need no quoting.
fn assignment(change: &EnvChange) -> String {
    format!("{}={}", change.variable(), change.applied_to(None).unwrap_or_default())
}

impl InstallJob<'_> {
    /// The command that sets `variables` for `target`, which is options of `fix`.
    pub fn set_variables(&mut self, target: &str, variables: &[EnvChange]) -> Option<String> {
        let options = variables.iter().map(|change| format!(" --set {}", assignment(change)));
        let options = Some(String::from_iter(options)).filter(|options| !options.is_empty())?;
        self.needs_the_doctor = true;
        self.refuse_sudo();
        Some(format!("rocdxg-doctor fix --yes{target}{options}"))
    }

    /// The command that sets them for every new terminal, and the words that a program must still
    /// be started with. The override would take the GPU from a program that works without it.
    pub fn set_for_terminals(
        &mut self,
        variables: &[EnvChange],
        is_for_ollama: bool,
    ) -> (Option<String>, String) {
        let has_others = self.has_a_gpu_of_another_series()
            || self.stack.bundles().any(|(_, is_ollama)| !(is_ollama && is_for_ollama));
        let (own, shared): (Vec<_>, Vec<_>) = variables
            .iter()
            .cloned()
            .partition(|change| has_others && change.variable() == GFX_OVERRIDE);
        let given = String::from_iter(own.iter().map(|change| assignment(change) + " "));
        (self.set_variables("", &shared), given)
    }

    fn has_a_gpu_of_another_series(&self) -> bool {
        let series = |gfx: Gfx| (gfx.major, gfx.minor);
        let is_one = |gpu: &Adapter| {
            Support::of(gpu.gfx()) <= Support::Unknown
                && gpu.gfx().map(series) != self.card.gfx.map(series)
        };
        self.stack.adapters.iter().filter(|adapter| adapter.is_amd()).any(is_one)
    }
}
