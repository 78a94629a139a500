//! Samples of a running program, for tests.

use super::Machine;
use crate::facts::*;

const ROUNDS: u32 = 40;

impl Machine {
    /// Healthy, with a running main.py that has the GPU open.
    pub fn sampled(activity: Activity) -> Self {
        Self::healthy().with_activity(activity)
    }

    /// Its tests are those that the planner then allows.
    pub fn with_activity(self, activity: Activity) -> Self {
        let mut machine = self.watching(End::Running, "").with_the_gpu_open().program(|program| {
            (program.source, program.execution, program.activity) =
                (Source::Process(7), None, Some(activity));
        });
        let trials = std::mem::take(&mut machine.facts.trials);
        machine.facts.trials.extend(crate::next(&machine.facts).map_or(Vec::new(), |_| trials));
        machine
    }
}

pub fn running(libraries: &[&str]) -> ThreadPlace {
    let call = |library: &&str| Call { library: library.to_string(), function: None };
    let calls = libraries.iter().map(call).collect();
    ThreadPlace { samples: ROUNDS, state: ThreadState::Running, calls, ..ThreadPlace::default() }
}

pub fn asleep() -> ThreadPlace {
    ThreadPlace { state: ThreadState::Sleeping, ..running(&["libc.so.6", "python3"]) }
}

pub fn blocked_in(wchan: &str) -> ThreadPlace {
    ThreadPlace { state: ThreadState::Blocked, wchan: Some(wchan.into()), ..asleep() }
}

pub fn at(mut place: ThreadPlace, file: &str) -> ThreadPlace {
    place.python.push(PythonLine { file: file.into(), line: 12, function: "step".into() });
    place
}

pub fn times(samples: u32, place: ThreadPlace) -> ThreadPlace {
    ThreadPlace { samples, ..place }
}

pub fn process(pid: u32, name: &str, place: ThreadPlace) -> SampledThread {
    SampledThread { pid, id: pid, name: name.into(), places: vec![place], ..Default::default() }
}

/// With the main thread in `place`, beside two of ROCr's that spin.
pub fn always(place: ThreadPlace) -> Activity {
    let spinning = running(&["[vdso]", "libc.so.6", "libhsa-runtime64.so.1", "libc.so.6"]);
    let of_rocr = |id| SampledThread { id, ..process(7, "python3", spinning.clone()) };
    Activity {
        millis: 4200,
        rounds: ROUNDS,
        cpu_millis: 8400,
        threads: vec![process(7, "python3", place), of_rocr(8), of_rocr(9)],
        gpus: vec![GpuActivity::default()],
        ..Activity::default()
    }
}

/// The main thread is always in ROCr, and has been in the latest call for `millis`.
pub fn waiting_for(millis: u64) -> Activity {
    let place = running(&["libhsa-runtime64.so.1", "libamdhip64.so.7", "python3"]);
    let mut activity = always(at(at(place, "/v/site-packages/torch/cuda.py"), "/app/main.py"));
    let samples = 1 + millis as u32 / 100;
    activity.threads[0].wait = Some(Wait { millis, samples, longest_before_millis: 100 });
    activity
}

pub fn with_vram(mut activity: Activity, mib: u64) -> Activity {
    activity.gpus[0].memory =
        Fact::Known(HeldMemory { vram: Bytes::mib(mib), ..Default::default() });
    activity
}
