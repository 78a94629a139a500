//! What `--deep` and `--duration` run on a GPU whose matrix test has passed.

use super::{Health, Results, Series, pairing};
use crate::evidence::{activity, vram};
use crate::facts::{
    Adapter, Bandwidth, Bytes, CheckId, Facts, Request, Route, Trial, VramTest, Workload,
};
use crate::tables::devices;
use crate::variables::PINNING_THRESHOLD;

/// The least that stays free for the desktop.
const HEADROOM: Bytes = Bytes::mib(1024);

/// The matrix tests to go on from: HIP's, or ROCr's without it. A GPU that has hung gets no more.
pub(crate) fn passed_matmuls<'a, 'b>(results: &'b Results<'a>) -> Vec<&'b Series<'a>> {
    let has_passed = |series: &&Series| series.health == Health::Passed && series.verified();
    let route = if results.on(Route::Hip).any(|series| has_passed(&series)) {
        Route::Hip
    } else {
        Route::Hsa
    };
    let has_hung = |matmul: &Series| {
        let on_it =
            |other: &&Series| other.device().zip(matmul.device()).is_some_and(|(a, b)| a.is(b));
        results
            .series
            .iter()
            .filter(on_it)
            .flat_map(|series| &series.failures)
            .any(|failure| failure.trial.process.hung())
    };
    results.on(route).filter(has_passed).filter(|matmul| !has_hung(matmul)).collect()
}

/// The workload of `check` for the GPU of `matmul`, or the reason why it cannot have one.
pub(crate) fn workload(
    check: CheckId,
    facts: &Facts,
    request: &Request,
    matmul: &Trial,
) -> Result<Workload, String> {
    let adapter = pairing::adapter_of(facts, matmul);
    if check == CheckId::MatmulLadder {
        let size = request.sizes.iter().copied().max().unwrap_or(1);
        let seconds = request.duration_seconds.unwrap_or(0);
        return Ok(Workload::Soak { size, seconds, adapter: adapter.map(|adapter| adapter.index) });
    }
    if activity::is_beside_the_program(facts) {
        return Err("it would take GPU memory that your running program may need".into());
    }
    let (free, keep_free) = match adapter {
        Some(adapter) => by_windows(facts, adapter),
        None if facts.uses_dxg() => None,
        None => by_the_runtime(facts, matmul),
    }
    .ok_or("it is not known how much of the GPU's memory is free")?;
    let size = free.minus(keep_free);
    if size.0 < 2 * VramTest::CHUNK.0 {
        return Err(format!("only {free} is free, and {keep_free} must stay free"));
    }
    // Releasing pinned memory can block the driver there, or wherever the user avoids pinning.
    let with_pinned = !facts.is_windows_10() && facts.variable(PINNING_THRESHOLD).known().is_none();
    Ok(match check {
        CheckId::VramTest => Workload::VramTest { size, keep_free },
        _ => Workload::Bandwidth {
            size: Bandwidth::USUAL_SIZE.min(Bytes::mib(size.in_mib() / 2)),
            with_pinned,
        },
    })
}

fn headroom(total: Bytes) -> Bytes {
    HEADROOM.max(Bytes(total.0 / 10))
}

/// What is free, and how much of it to leave. Windows pages rather than refuse, so the runtime's
/// own limit is no guard.
fn by_windows(facts: &Facts, adapter: &Adapter) -> Option<(Bytes, Bytes)> {
    let memory = vram::available(adapter).ok()?;
    let free = adapter.budget.known().map_or(memory.free, |budget| memory.free.min(*budget));
    // An APU's shared memory is the RAM that Windows and this VM live in.
    let for_the_vm = adapter.sizes.known().filter(|_| adapter.is_apu()).map(|sizes| {
        let ram = facts.platform.known().and_then(|platform| platform.ram).unwrap_or_default();
        sizes.shared.min(Bytes(sizes.shared.max(ram).0 / 2))
    });
    Some((free, headroom(memory.total).plus(for_the_vm.unwrap_or_default())))
}

/// On native Linux, an APU's memory is the system's own.
fn by_the_runtime(facts: &Facts, matmul: &Trial) -> Option<(Bytes, Bytes)> {
    let device = matmul.observed.devices.get(matmul.plan.device?)?;
    let mut listed = facts.trials.iter().flat_map(|trial| &trial.observed.devices);
    let model = listed
        .find_map(|other| other.device_id.filter(|_| other.is(device)))
        .and_then(devices::find);
    let total = device.total?;
    let for_the_system = if model.is_some_and(|model| !model.apu) { 0 } else { total.0 / 2 };
    Some((device.free?, headroom(total).plus(Bytes(for_the_system))))
}
