//! The tests that use no ROCm. They run last, so that a mishap in one costs no other result.

use crate::evidence::fences;
use crate::evidence::trials::{Series, halt, pairing};
use crate::facts::{Adapter, CheckId, Depth, Facts, FenceTest, Process, Request, Wddm};
use crate::model::Target;

/// Each holds an adapter's index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    Paging(usize),
    D3d12(usize),
}

/// The test to run once [`next`](super::next) has none left, or `None` when the run is complete.
pub fn next_control(facts: &Facts) -> Option<Control> {
    let request = facts.request.as_ref().filter(|_| reason_for_none(facts).is_none())?;
    let paging = |gpu: &&Adapter| {
        facts.paging_test(gpu).is_none() && why_no_paging(facts, request, gpu).is_none()
    };
    let d3d12 = |gpu: &&Adapter| {
        facts.d3d12_test(gpu).is_none() && why_no_d3d12(facts, request, gpu).is_none()
    };
    let first = facts.gpus().filter(|_| request.wants(CheckId::DxgMemory)).find(paging);
    first.map(|gpu| Control::Paging(gpu.index)).or_else(|| {
        let gpu = facts.gpus().filter(|_| request.wants(CheckId::D3d12)).find(d3d12)?;
        Some(Control::D3d12(gpu.index))
    })
}

/// Why no such test may start, as a clause.
pub(crate) fn reason_for_none(facts: &Facts) -> Option<&'static str> {
    let has_hung = facts.paging_tests.iter().any(|test| test.process.hung())
        || facts.d3d12_tests.iter().any(|test| test.process.hung())
        || facts.workers().any(Process::waits_for_the_global_lock);
    halt::reason(facts).or(has_hung.then_some("a call to the driver hung"))
}

fn is_a_bystander(facts: &Facts, gpu: &Adapter) -> bool {
    fences::split(facts.gpus())[1].contains(&gpu)
}

pub(crate) fn why_no_paging(
    facts: &Facts,
    request: &Request,
    gpu: &Adapter,
) -> Option<&'static str> {
    // Windows 10 has crashed during a guest's allocations, and can hang in releasing them.
    let is_safe =
        !facts.is_windows_10() && gpu.wddm.known().is_some_and(|wddm| *wddm >= Wddm::V3_0);
    // Where ROCm works, this request would be a risk with nothing to gain.
    let has_a_reason = request.depth == Depth::Deep
        || facts.trials.iter().any(|trial| trial.process.hung())
        || why_no_d3d12(facts, request, gpu).is_none();
    if request.only.contains(&CheckId::DxgMemory) {
        None
    } else if is_a_bystander(facts, gpu) {
        Some("ROCm does not use this GPU")
    } else if !is_safe {
        Some("before WDDM 3.0, runs only with --only dxg-memory")
    } else if !has_a_reason {
        Some("runs only if ROCm is missing or has failed, or with --deep")
    } else {
        let fence = gpu.fence.clone().into_known();
        fence
            .is_some_and(|test| test != FenceTest::Passed)
            .then_some("the GPU did not pass the dxg-device check")
    }
}

pub(crate) fn why_no_d3d12(
    facts: &Facts,
    request: &Request,
    gpu: &Adapter,
) -> Option<&'static str> {
    let targets = facts.targets().into_iter();
    let targets: Vec<_> =
        targets.map(|consumer| Target::new(facts, request, consumer, |_| true)).collect();
    let all = || targets.iter().flat_map(|target| &target.results.series);
    let is_on_it = |series: &&Series| pairing::adapter_of(facts, series.last) == Some(gpu);
    let has_rocm = targets.iter().any(|target| target.runtime().is_some());
    let has_failed = match all().any(Series::verified) {
        true => all().any(|series| is_on_it(&series)),
        false => !has_rocm || request.wants(CheckId::MatmulLadder),
    };
    if all().filter(is_on_it).any(Series::verified) {
        Some("not needed, since the GPU works through ROCm")
    } else if request.only.contains(&CheckId::D3d12) {
        None
    } else if is_a_bystander(facts, gpu) {
        Some("ROCm does not use this GPU")
    } else {
        (!has_failed).then_some("runs only if ROCm is missing or has failed")
    }
}
