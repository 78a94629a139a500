//! Which change is the likeliest culprit. It is an inference from what each new finding is about.

use super::change::{Area, Change};
use crate::faults;
use crate::model::{Finding, Input, Severity};
use crate::report::Action;
use crate::variables::{LIBRARY_PATH, PRELOAD};

/// How a change bears on a finding, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bearing {
    /// The finding or its fix names the very thing.
    Named,
    /// Its fix is to the same area.
    Fix,
    /// The fault reads the variable or the package.
    Read,
    /// Its check depends on the area.
    Check,
}

/// `new` has the findings that came, gravest first.
pub(super) fn sort(changes: &mut Vec<Change>, new: &[&Finding]) {
    // Beside a failure or a warning, nobody asks what caused a remark.
    let has_fault = new.iter().any(|finding| finding.severity != Severity::Info);
    let new = new.iter().filter(|finding| !has_fault || finding.severity != Severity::Info);
    let ranked = changes.drain(..).map(|mut change| {
        let ties = new.clone().filter_map(|finding| Some((finding, bearing(&change, finding)?)));
        let ties = Vec::from_iter(ties.filter(|_| !change.is_aside));
        let closest = ties.iter().map(|(finding, bearing)| (finding.severity, *bearing)).min();
        change.bears_on = ties.iter().map(|(finding, _)| finding.id).collect();
        ((closest.is_none(), closest, change.is_aside, change.area), change)
    });
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by_key(|(rank, _)| *rank);
    changes.extend(ranked.into_iter().map(|(_, change)| change));
}

fn bearing(change: &Change, finding: &Finding) -> Option<Bearing> {
    let is_fixed = |words: &&str| {
        finding.fixes.iter().any(|fix| format!("-{}-", fix.id).contains(&format!("-{words}-")))
    };
    let chooses_libraries = [LIBRARY_PATH, PRELOAD].contains(&&*change.name);
    let area = if chooses_libraries { Area::Library } else { change.area };
    let bearings = [
        (is_named(change, finding), Bearing::Named),
        (fix_words(area).iter().any(is_fixed), Bearing::Fix),
        (is_read(change, finding), Bearing::Read),
        (
            faults::check_of(finding).is_some_and(|id| id.check().areas.contains(&area)),
            Bearing::Check,
        ),
    ];
    bearings.into_iter().find_map(|(holds, bearing)| holds.then_some(bearing))
}

fn is_named(change: &Change, finding: &Finding) -> bool {
    let mut actions = finding.fixes.iter().flat_map(|fix| &fix.actions);
    let is_set = |action: &Action| matches!(action, Action::ChangeVariable(own) if own.variable() == change.name);
    // Most summaries name ROCm or Windows, and mean no blame by it.
    let is_specific = !matches!(change.area, Area::Rocm | Area::Windows | Area::Gpu | Area::Hip);
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let summary = &finding.summary;
    let is_in_summary = summary.match_indices(&change.name).any(|(at, name)| {
        !summary[..at].ends_with(is_in_name) && !summary[at + name.len()..].starts_with(is_in_name)
    });
    actions.any(is_set) || is_specific && is_in_summary
}

fn is_read(change: &Change, finding: &Finding) -> bool {
    let mut inputs = faults::find(finding.id).into_iter().flat_map(|fault| fault.inputs);
    inputs.any(|input| match *input {
        Input::Variable(name) => name == change.name,
        Input::Variables(names) => names.contains(&&*change.name),
        Input::Package(start) => change.area == Area::Package && change.name.starts_with(start),
    })
}

/// The words in the ids of the fixes that are to `area`.
fn fix_words(area: Area) -> &'static [&'static str] {
    match area {
        Area::Wsl => &["wsl2", "dxg-mode"],
        Area::Gpu => &["adapter", "adapters", "dids", "build-for-gpu"],
        Area::Driver => &["driver"],
        Area::Rocm => {
            &["install-rocm", "matching-rocm", "build-for-gpu", "upgrade-rocm", "runtime"]
        }
        Area::Librocdxg => &["librocdxg", "dids"],
        Area::Python => &["torch", "python", "vllm", "amdsmi", "bundled"],
        Area::Hip => &["hip"],
        Area::Library => &["library", "libstdcxx", "profiler"],
        Area::WslConfig => &["wsl-config", "wsl-conf", "vm-memory", "wsl-memory"],
        Area::Limit => &["limit"],
        Area::Kernel => &["dkms", "update-wsl"],
        Area::Windows => &["update-windows"],
        Area::GpuSetting => &["hws", "rebar"],
        Area::Distribution => &["distribution", "ubuntu"],
        Area::Variable | Area::Package => &[],
    }
}
