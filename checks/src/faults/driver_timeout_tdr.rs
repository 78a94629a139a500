use super::gpu_memory_fault;
use super::miopen_broken::skip_the_search;
use super::prelude::*;
use crate::advice::common::update_driver;
use crate::facts::{elapsed, first_reset_millis};
use crate::symptoms::clues::VAE;
use crate::symptoms::statements::reports;

/// A game can cause one or two, and they then say little about ROCm.
const REPEATEDLY: u32 = 3;

pub static FAULT: Fault = Fault::new(
    "driver-timeout-tdr",
    Detection::Check(CheckId::Adapters),
    "Windows has reset the GPU",
    "Windows resets a GPU that stays unresponsive for 2 seconds, and counts these resets. Long GPU \
     operations cause them, such as VAE decoding, the last step of generating an image, but so do \
     games. If a reset happens during the doctor's own tests, it starts no more GPU work.",
)
.upstream("ROCm/legacy-rocm-build/issues/4119")
.signatures(
    SymptomKind::GpuError,
    &[
        Signature::new("GPU fence timeout after"),
        Signature::only_if("GPU Hang", |line| line.has("HW Exception")),
        Signature::new("DXGI_ERROR_DEVICE_HUNG|hipErrorLaunchTimeOut"),
        // People copy the words of the driver's own window.
        Signature::only_if("driver timeout", |line| reports(line, "driver timeout*")),
    ],
)
.rules(&[Rule::EachGpu(since_boot), Rule::Machine(during_the_run), Rule::ProgramMayGoOn])
.fit(by_its_words)
.fixes(fixes);

fn since_boot(_: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let times = match gpu.resets.known()? {
        0 => return None,
        1 => "once".into(),
        count => format!("{count} times"),
    };
    let severity =
        if gpu.resets.known() >= Some(&REPEATEDLY) { Severity::Warn } else { Severity::Info };
    Some(Diagnosis::new(
        severity,
        format!("Windows has reset {} {times} since it booted", gpu.label()),
    ))
}

fn during_the_run(run: &Run) -> Vec<Diagnosis> {
    let reset = run.facts.trials.iter().find(|trial| trial.gpu_was_reset);
    Vec::from_iter(reset.map(|trial| {
        let millis = first_reset_millis(&trial.samples).or(trial.observed.soaked_millis);
        let when =
            millis.map_or("during".into(), |millis| format!("about {} into", elapsed(millis)));
        let route = trial.plan.route;
        Diagnosis::warn(format!(
            "Windows reset the GPU {when} the test through {route}, so no more GPU work was \
             started"
        ))
    }))
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let shorter = Fix::new(
        "use-shorter-kernels",
        "Split long GPU operations into shorter ones, for example with tiled VAE decoding",
    );
    vec![shorter.by_user("ROCm/legacy-rocm-build/issues/4119"), update_driver()]
}

fn by_its_words(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let search = skip_the_search().by_user("ROCm/legacy-rocm-build/issues/4729");
    let diagnosis =
        diagnosis.fixed_by(VAE.is_in(log).then_some(search).into_iter().chain(fixes(stack)));
    match log.says(FAULT.id, "fence timeout") {
        true => gpu_memory_fault::as_the_known_fault(diagnosis, stack),
        false => diagnosis.saying("GPU work timed out, as it does when Windows resets the GPU"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_reset_during_the_run_is_a_warning_and_a_hang_alone_is_no_reset() {
        assert_eq!(Machine::recorded("gpu-reset").assert_has(&FAULT).severity, Severity::Warn);
        Machine::recorded("dispatch-hang").assert_lacks(&FAULT);
    }

    #[test]
    fn earlier_resets_are_information() {
        let machine = Machine::healthy().gpu(|gpu| gpu.resets = Fact::Known(1));
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Info);
    }

    #[test]
    fn repeated_resets_are_a_warning_and_a_log_can_show_one() {
        let severity = |count| {
            Machine::healthy()
                .gpu(|gpu| gpu.resets = crate::facts::Fact::Known(count))
                .assert_has(&FAULT)
                .severity
        };
        assert_eq!([2, 3].map(severity), [Severity::Info, Severity::Warn]);
        let on_an_apu = Machine::log("ROCm 10.2.0, gfx1151\nGPU fence timeout after 30000ms");
        assert!(on_an_apu.assert_has(&FAULT).summary.contains("known fault"));
        Machine::log("There is no driver timeout").assert_lacks(&FAULT);
    }
}
