//! What must be done in Windows before an install can work.

use crate::advice::Fix;
use crate::facts::{Depth, Facts, Request};
use crate::judge;
use crate::recipes::card::Card;

/// The faults that lie outside the distribution, and that no install cures.
const FAULTS: [&str; 4] = ["wsl1", "dxg-not-exposed", "windows-too-old", "gpu-fails-without-rocm"];
/// The faults that explain why no GPU could be seen.
pub(super) const NO_GPU_IN_SIGHT: [&str; 4] =
    ["no-amd-adapter", "stuck-gpu-process", "host-unresponsive", "container-missing-bridge"];

/// The fixes that `run` gives for those faults and for `others`, the first with its reason.
pub(super) fn repairs(facts: &Facts, others: &[&str]) -> Vec<Fix> {
    // Every check is judged, and none that needs ROCm's trials misses them.
    let request = Request { passive: true, depth: Depth::Usual, ..Request::default() };
    let mut findings = judge(Facts { request: Some(request), ..facts.clone() }).findings;
    findings.retain(|finding| FAULTS.iter().chain(others).any(|id| finding.id == *id));
    let with_reason = |finding: crate::model::Finding| {
        let mut fixes = finding.fixes;
        if let Some(first) = fixes.first_mut() {
            first.summary = format!("{}. {}", finding.summary, first.summary);
        }
        fixes
    };
    findings.into_iter().flat_map(with_reason).collect()
}

/// What the copy with Direct3D 12 showed, if it passed on this card.
pub(super) fn proof(card: &Card, facts: &Facts) -> Option<String> {
    let test = facts.d3d12_tests.iter().find(|test| Some(test.gpu) == card.adapter)?;
    test.passed().then(|| {
        "The card and its Windows driver work from here: a GPU test without ROCm passed.".into()
    })
}
