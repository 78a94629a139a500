use super::prelude::*;
use crate::facts::{Host, Platform, Sighting};

pub static FAULT: Fault = Fault::new(
    "not-wsl",
    Detection::Check(CheckId::Platform),
    "This is not WSL2",
    "ROCm cannot reach a GPU here, because this machine is neither WSL2 nor native Linux with \
     /dev/kfd, the device of AMD's GPU driver. When triage reports this, the text that you gave it \
     comes from native Windows, native Linux or an NVIDIA machine. The faults of ROCm on WSL do \
     not apply there.",
)
.rules(&[Rule::Machine(detect)])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let platform =
        run.facts.platform.known().filter(|platform| platform.host() == Host::PlainLinux);
    Vec::from_iter(platform.map(|Platform { kernel, .. }| {
        Diagnosis::fail("This is not WSL2").because(format!(
            "The kernel {kernel} is not a WSL kernel, and neither /dev/dxg nor /dev/kfd exists"
        ))
    }))
}

pub(crate) fn in_a_text(origin: Origin, sign: &Sighting) -> Diagnosis {
    let source = match origin {
        Origin::NativeLinux => "native Linux, not WSL",
        Origin::NativeWindows => "native Windows, not WSL",
        Origin::Nvidia | Origin::Wsl => "an NVIDIA machine, not one with ROCm",
    };
    let summary =
        format!("The text comes from {source}, so the faults of ROCm on WSL do not apply");
    Diagnosis::info(summary).because(sign.quote()).fixed_by([])
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let summary = "Run the doctor inside WSL2, or see what it says about a simulated machine";
    vec![Fix::new("run-in-wsl", summary).run("rocdxg-doctor demo")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn linux_with_no_gpu_device_fails_and_native_rocm_does_not() {
        Machine::recorded("plain-linux").assert_has(&FAULT);
        Machine::recorded("plain-linux")
            .platform(|platform| platform.has_kfd = true)
            .assert_lacks(&FAULT);
    }

    #[test]
    fn a_log_from_elsewhere_is_told_so_and_gets_no_fix() {
        let finding = Machine::log("ROCk module is loaded").assert_has(&FAULT);
        assert_eq!((finding.severity, finding.fixes.len()), (Severity::Info, 0));
        Machine::log("ROCk module is loaded\nWSL environment detected.").assert_lacks(&FAULT);
    }
}
