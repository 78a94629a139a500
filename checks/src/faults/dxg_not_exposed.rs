use super::prelude::*;
use crate::advice::common::{restore_dxg_mode, update_driver};
use crate::facts::OpenFailure;

pub static FAULT: Fault = Fault::new(
    "dxg-not-exposed",
    Detection::Check(CheckId::DxgDevice),
    "WSL has no working /dev/dxg",
    "/dev/dxg is the device file through which Linux reaches the GPU on WSL, and there is no other \
     way. It is missing if a custom kernel was built without its driver, dxgkrnl. Opening it fails \
     with the error EBADF if Windows attached no GPU to WSL. Every user can normally open it (its \
     mode is 666), so joining the render or video group makes no difference.",
)
.upstream("microsoft/WSL/issues/41473")
.signatures(
    SymptomKind::NoGpu,
    &[
        Signature::new("CreateVm/ConfigureGpu"),
        Signature::only_if("/dev/dxg", |line| line.has("o such file")),
    ],
)
.condition(holds)
.rules(&[Rule::Machine(|run| Vec::from_iter(missing(run).or_else(|| will_not_open(run))))])
.fixes(|_| update_wsl_and_driver());

fn missing(run: &Run) -> Option<Diagnosis> {
    let platform = run.facts.platform.known().filter(|platform| platform.lacks_dxg())?;
    let names_a_kernel =
        run.facts.wslconfig().is_some_and(|file| file.setting("wsl2.kernel").is_some());
    let custom_kernel = (!platform.has_wsl2_kernel() || names_a_kernel).then(|| {
        let evidence = format!(
            "{} is a custom kernel, which may lack WSL's GPU driver, dxgkrnl",
            platform.kernel
        );
        (evidence, edit_wslconfig("use-stock-kernel", "Remove the kernel= line"))
    });
    Some(diagnose(
        Diagnosis::fail("WSL's GPU device, /dev/dxg, does not exist"),
        gpu_support_off(run).into_iter().chain(custom_kernel),
    ))
}

fn will_not_open(run: &Run) -> Option<Diagnosis> {
    let (failure, errno) = run.facts.dxg.known()?.answers.open_failure()?;
    let diagnosis = Diagnosis::fail(format!("/dev/dxg exists, but cannot be opened ({errno})"));
    Some(match failure {
        OpenFailure::NoGpu => diagnose(
            diagnosis.because("This error means that Windows attached no GPU to WSL"),
            gpu_support_off(run).or_else(|| unseen_setting(run)),
        ),
        OpenFailure::Forbidden => {
            diagnosis.fixed_by([restore_dxg_mode()].into_iter().chain(update_wsl_and_driver()))
        }
        OpenFailure::Other => diagnosis,
    })
}

/// Adds the settings that could be to blame, each with its evidence and its fix.
fn diagnose(diagnosis: Diagnosis, settings: impl IntoIterator<Item = (String, Fix)>) -> Diagnosis {
    let (evidence, fixes): (Vec<_>, Vec<_>) = settings.into_iter().unzip();
    diagnosis.because_all(evidence).fixed_by(fixes.into_iter().chain(update_wsl_and_driver()))
}

fn gpu_support_off(run: &Run) -> Option<(String, Fix)> {
    let file = run.facts.wslconfig()?;
    if file.known()?.asks_for_safe_mode() {
        let fix = edit_wslconfig("leave-safe-mode", "Remove safeMode=true");
        return Some((".wslconfig has safeMode=true, which turns the GPU off".into(), fix));
    }
    file.switches_off("wsl2.gpusupport").then(|| {
        (
            ".wslconfig has gpuSupport=false".into(),
            edit_wslconfig("enable-gpu-support", "Remove gpuSupport=false"),
        )
    })
}

/// Safe mode also cuts off Windows' programs and drives, and so hides the file that asks for it.
fn unseen_setting(run: &Run) -> Option<(String, Fix)> {
    run.facts.wslconfig()?.is_unknown().then(|| {
        (
            ".wslconfig cannot be read from WSL, which also happens when it has safeMode=true"
                .into(),
            edit_wslconfig("check-wslconfig", "Remove any safeMode=true or gpuSupport=false"),
        )
    })
}

fn edit_wslconfig(id: &str, what: &str) -> Fix {
    let summary = format!("{what} from %USERPROFILE%\\.wslconfig, then restart WSL");
    Fix::new(id, summary).at(FixPlace::Windows).run("wsl --shutdown")
}

pub(super) fn update_wsl_and_driver() -> Vec<Fix> {
    let update = Fix::new("update-wsl", "Update and restart WSL").at(FixPlace::Windows);
    vec![update.run("wsl --update").run("wsl --shutdown"), update_driver()]
}

/// In a container, the device is missing because nobody passed it in.
fn holds(stack: &Stack) -> Holds {
    let is_the_hosts = stack.output.says(FAULT.id, "custom device|ConfigureGpu");
    Holds::no_if(
        !is_the_hosts && !stack.is_measured() && (stack.is_in_a_container || stack.runtime_has_gpu),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn each_cause_gets_its_own_fix_first() {
        for (machine, fix) in [
            ("no-dxg", "use-stock-kernel"),
            ("gpu-support-off", "enable-gpu-support"),
            ("dxg-private", "restore-dxg-mode"),
        ] {
            let finding = Machine::recorded(machine).assert_has(&FAULT);
            assert_eq!(fix_ids(&finding), [fix, "update-wsl", "update-driver"]);
        }
    }

    #[test]
    fn safe_mode_is_named_or_suspected() {
        let first_fix = |machine: Machine| fix_ids(&machine.assert_has(&FAULT)).remove(0);
        let with = |value| Machine::recorded("gpu-support-off").wslconfig("wsl2.safemode", value);
        assert_eq!(first_fix(with("true")), "leave-safe-mode");
        assert_eq!(first_fix(with("false")), "update-wsl");
        assert_eq!(first_fix(Machine::recorded("safe-mode")), "check-wslconfig");
    }

    #[test]
    fn a_container_that_was_not_given_the_device_is_another_fault() {
        Machine::recorded("container-no-device").assert_lacks(&FAULT);
        Machine::log("ls: /dev/dxg: No such file").assert_has(&FAULT);
        Machine::log("docker run image\nls: /dev/dxg: No such file").assert_lacks(&FAULT);
    }
}
