use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::{Adapter, Allocation, Bytes, Device, Generation, Route, Version};
use crate::faults;
use crate::inquiry::halt::{self, ERROR_AS_A_SIZE};
use crate::inquiry::pairing;
use crate::report::Finding;
use crate::tables::releases::{BRIDGE_WITH_APU_FIX, BRIDGE_WITH_WINDOWS_10_FIXES};
use crate::vram::{self, Vram};

pub(super) static CHECK: Check = Check {
    about: "Free video memory as the doctor computes it, beside Windows' budget and what librocdxg \
            and HIP answer. A 64 MiB allocation shows whether the runtime's figure follows it. On an \
            APU, the pool is set against the VM's RAM. --require-vram is judged here.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Supporting,
    run,
};

/// Totals differ by source, and Windows' own use drifts between two readings.
const NOISE: Bytes = Bytes::mib(512);

fn run(case: &Case) -> Outcome {
    let outcome = match case.facts.uses_dxg() {
        true => Outcome::per_gpu(case.facts, |gpu| judge(case, gpu)),
        false => Outcome::skip("only for WSL"),
    };
    let Some(required) = case.request.require_vram else { return outcome };
    match halt::most_free_vram(case.facts) {
        None => Outcome {
            findings: Vec::new(),
            ..Outcome::unknown("--require-vram cannot be judged: no free figure")
        }
        .with(outcome.findings),
        Some(free) if free < required => {
            let summary = format!(
                "{} MiB of VRAM is physically free, and {} MiB is required",
                free.in_mib(),
                required.in_mib()
            );
            let holders =
                case.facts.gpus().filter_map(|gpu| Some(holders(gpu, vram::available(gpu).ok()?)));
            outcome.with([faults::VRAM_BELOW_REQUIRED
                .fail(&case.setting, summary)
                .because_all(holders)])
        }
        Some(free) if case.facts.uses_dxg() => {
            outcome.showing([format!("{free} is free, and {required} is required")])
        }
        Some(free) => Outcome::pass(format!("{free} is free, and {required} is required")),
    }
}

/// What the vendor's libraries say about one GPU.
#[derive(Default)]
struct Answers<'a> {
    rocr: Option<&'a Device>,
    free: Vec<(&'static str, Bytes)>,
    allocation: Option<Allocation>,
    missed_segment: bool,
}

fn answers<'a>(case: &Case<'a>, gpu: &Adapter) -> Option<Answers<'a>> {
    let (subject, hsa) =
        case.subjects.iter().find_map(|s| Some((s, s.inquiry.started(Route::Hsa)?)))?;
    let devices = &hsa.observed.devices;
    let index = pairing::adapters_of(case.facts, devices)
        .iter()
        .position(|a| a.is_some_and(|a| a.index == gpu.index))?;
    let rocr = &devices[index];
    let mut free = Vec::from_iter(
        rocr.bridge_free.map(|size| ("librocdxg", size)).or(rocr.free.map(|size| ("ROCr", size))),
    );
    for (route, name) in [(Route::Hip, "HIP"), (Route::Torch, "PyTorch")] {
        let mut listed =
            subject.inquiry.started(route).into_iter().flat_map(|trial| &trial.observed.devices);
        free.extend(
            listed
                .find(|device| devices.len() == 1 || device.is(rocr))
                .and_then(|d| Some((name, d.free?))),
        );
    }
    let climbed =
        subject.inquiry.on(Route::Hsa).find(|attempt| attempt.last.plan.device == Some(index));
    Some(Answers {
        rocr: Some(rocr),
        free,
        allocation: climbed.and_then(|attempt| attempt.last.observed.allocation),
        missed_segment: hsa
            .process
            .output
            .iter()
            .any(|line| faults::WIN10_VRAM_ZERO.is_shown_by(line)),
    })
}

fn judge(case: &Case, gpu: &Adapter) -> Outcome {
    let ours = vram::available(gpu);
    let answers = answers(case, gpu).unwrap_or_default();
    let others = gpu
        .budget
        .known()
        .map(|budget| ("budget", *budget))
        .into_iter()
        .chain(answers.free.iter().copied());
    let others: Vec<_> = others.collect();
    let beside: String = others.iter().map(|(name, size)| format!(", {name} {size}")).collect();
    let mut figures = vec![match &ours {
        Ok(Vram { free, total }) => {
            format!("physically free: {} of {} MiB", free.in_mib(), total.in_mib())
        }
        Err(reason) => format!("physically free: unknown ({reason})"),
    }];
    figures.extend(others.iter().map(|(name, size)| match size.in_mib() {
        0 => format!("{name}: {size}"),
        mib => format!("{name}: {mib} MiB"),
    }));
    let side_by_side = figures.join("; ");
    let outcome = match &ours {
        Ok(Vram { free, total }) => Outcome::pass(format!("{free} of {total} free{beside}")),
        Err(reason) => Outcome::unknown(format!("physically free unknown ({reason}){beside}")),
    };
    let tracked = answers
        .allocation
        .map(|a| format!("Allocating {} lowered ROCr's figure by {}", a.size, a.free_fell_by));
    let outcome = outcome.showing([side_by_side.clone()]).showing(tracked);

    let ours = ours.ok();
    if let Some(finding) = error_code(case, gpu, ours, &answers) {
        return outcome.with([finding.because(side_by_side)]);
    }
    let explained = if gpu.is_apu() {
        apu_pool(case, gpu, &answers)
    } else {
        ours.and_then(|ours| held_elsewhere(case, gpu, ours))
    };
    outcome.with(
        explained
            .into_iter()
            .chain(untrustworthy(case, &answers))
            .map(|f| f.because(&side_by_side)),
    )
}

fn error_code(
    case: &Case,
    gpu: &Adapter,
    ours: Option<Vram>,
    answers: &Answers,
) -> Option<Finding> {
    let fault = &faults::WIN10_VRAM_ZERO;
    let untyped = gpu.has_segment_types() == Some(false);
    let why =
        untyped.then(|| "No memory segment has a type, so librocdxg finds no VRAM to count".into());
    let is_really_full = ours.is_some_and(|ours| ours.free < Bytes::mib(1));
    let says_4096 = answers.free.iter().any(|(_, size)| *size == ERROR_AS_A_SIZE);
    let says_nothing_is_free =
        answers.missed_segment && answers.free.iter().any(|(_, size)| *size < Bytes::mib(16));
    if (says_4096 && !is_really_full) || says_nothing_is_free {
        let really = ours.map_or(String::new(), |ours| format!("; {} is really free", ours.free));
        let finding =
            fault.fail(&case.setting, format!("ROCm reports 4096 bytes of free VRAM{really}"));
        return Some(
            finding
                .because("4096 is not a size: it is the error code HSA_STATUS_ERROR, 0x1000")
                .because_all(why),
        );
    }
    // With no measurement, the versions predict it.
    let consumer = case.subjects.first().filter(|_| untyped && !case.runtime_starts())?.consumer;
    let runtime = consumer.runtime.known()?;
    let culprit = match consumer.bridge.known() {
        Some(bridge) if bridge.predates(BRIDGE_WITH_WINDOWS_10_FIXES) => bridge.label(),
        _ if runtime.generation == Generation::LegacyWsl
            && runtime.rocm == Some(Version::new([7, 2, 0])) =>
        {
            runtime.label()
        }
        _ => return None,
    };
    let summary = format!("{culprit} will report 4096 bytes of free VRAM on this Windows");
    Some(fault.fail(&case.setting, summary).because_all(why).inferred())
}

fn holders(gpu: &Adapter, ours: Vram) -> String {
    let held = ours.total.minus(ours.free).in_mib();
    let names: Vec<_> =
        gpu.clients.items().iter().map(|c| format!("{} (pid {})", c.name, c.pid)).collect();
    match gpu.clients.known() {
        Some(clients) if clients.is_empty() => format!(
            "{held} MiB is in use. No other process here has the GPU open, so Windows programs, or \
             another distribution, hold it (inferred)"
        ),
        Some(_) => format!("{held} MiB is in use, by Windows programs and by {}", names.join(", ")),
        None => format!("{held} MiB is in use, by Windows programs or other WSL processes"),
    }
}

fn held_elsewhere(case: &Case, gpu: &Adapter, ours: Vram) -> Option<Finding> {
    let (reference, name) =
        gpu.budget.known().map_or((ours.total, "the card has"), |b| (*b, "Windows' budget is"));
    (reference > ours.free.plus(NOISE)).then(|| {
        let summary = format!(
            "{} is physically free and {name} {reference}; other programs hold the rest",
            ours.free
        );
        faults::FREE_VRAM_LOWER_THAN_WINDOWS
            .info(&case.setting, summary)
            .because(holders(gpu, ours))
    })
}

fn apu_pool(case: &Case, gpu: &Adapter, answers: &Answers) -> Option<Finding> {
    let ram = case.facts.platform.known()?.ram?;
    let (reported, offered) = (answers.rocr.and_then(|device| device.total), vram::total(gpu).ok());
    let old_bridge = case
        .subjects
        .iter()
        .filter_map(|s| s.consumer.bridge.known())
        .find(|b| b.predates(BRIDGE_WITH_APU_FIX));
    if let (Some(bridge), Some(pool), Some(offered)) = (old_bridge, reported, offered)
        && pool.distance(ram) < NOISE
        && offered > pool.plus(NOISE)
    {
        let summary = format!(
            "{} caps the pool at the VM's {ram}, though Windows offers {offered}",
            bridge.label()
        );
        return Some(faults::APU_POOL_CAPPED.warn(&case.setting, summary));
    }
    // An iGPU that ROCm does not use has no pool to speak of.
    let is_supported = gpu.model().is_none_or(|model| model.built_in_since.is_some());
    let is_used = answers.rocr.is_some()
        || (!case.runtime_starts() && is_supported && case.facts.gpus().all(Adapter::is_apu));
    let pool = reported.or(offered).filter(|pool| is_used && *pool > ram.plus(NOISE))?;
    let wslconfig = case.facts.windows.known().map(|windows| &windows.wslconfig);
    let limit = match wslconfig
        .map(|file| (file.setting("wsl2.memory"), file.known().is_some() || file.is_absent()))
    {
        Some((Some(size), _)) => format!(".wslconfig has memory={size}"),
        Some((None, true)) => {
            ".wslconfig sets no memory=, so the VM gets half of the host's RAM".into()
        }
        _ => ".wslconfig could not be read".into(),
    };
    let summary = format!("The APU's pool is {pool}, and the VM has {ram} of RAM");
    Some(faults::APU_MEMORY_EXCEEDS_VM_RAM.info(&case.setting, summary).because(limit))
}

fn untrustworthy(case: &Case, answers: &Answers) -> Option<Finding> {
    let fault = &faults::FREE_VRAM_DOES_NOT_TRACK;
    let total = answers.rocr?.total?;
    if let Some((name, free)) = answers.free.iter().find(|(_, free)| *free > total.plus(NOISE)) {
        return Some(
            fault.warn(&case.setting, format!("{name} says that {free} of {total} is free")),
        );
    }
    let test = answers.allocation.filter(|test| test.free_fell_by.0 < test.size.0 / 2)?;
    let summary = format!(
        "ROCr's free figure fell by {} when {} was allocated",
        test.free_fell_by, test.size
    );
    Some(fault.info(&case.setting, summary))
}
