use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::{Dxg, Ending, Fact, Fence, Host, NodeKind, Platform};
use crate::faults::{self, Setting};
use crate::inquiry::halt;
use crate::report::{Finding, Fix, Severity};

pub(super) static CHECK: Check = Check {
    about: "That /dev/dxg exists, opens, and reaches Windows. A fence is signalled through the host \
            and waited for; this runs nothing on the GPU.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Foundation,
    run,
};

fn run(case: &Case) -> Outcome {
    let Some(platform) = case.facts.platform.known() else { return Outcome::unknown("not probed") };
    if matches!(platform.dxg_node, Fact::Absent | Fact::Known(NodeKind::Directory)) {
        return Outcome::of(missing(case, platform));
    }
    let dxg = match case.facts.dxg.get() {
        Ok(dxg) => dxg,
        Err(reason) => return Outcome::unknown(reason),
    };
    if let Some(errno) = &dxg.answers.open_error {
        return Outcome::of(will_not_open(case, platform, errno));
    }
    if dxg.process.hung() || dxg.answers.fence == Fact::Known(Fence::Silent) {
        return Outcome::of(unresponsive(case, dxg));
    }
    if dxg.process.crashed() {
        let finding = faults::RUNTIME_CRASH
            .fail(&case.setting, format!("The worker on /dev/dxg {}", dxg.process.fate()));
        let severity = if case.runtime_starts() { Severity::Info } else { Severity::Fail };
        return Outcome::of(Finding { severity, ..finding.because_all(dxg.process.last_output()) });
    }
    match (&dxg.answers.fence, dxg.answers.adapters.get()) {
        (Fact::Known(_), _) => Outcome::pass("opens, and Windows answers a fence round trip"),
        _ if dxg.process.ending != Ending::Exited(0) => {
            Outcome::unknown(format!("the worker {}", dxg.process.fate()))
        }
        (_, Err(reason)) => Outcome::unknown(format!("opens, but lists no adapters: {reason}")),
        (Fact::Absent, _) => Outcome::pass("opens, and lists its adapters"),
        (Fact::Unknown(reason), _) => Outcome::pass("opens, and lists its adapters")
            .showing([format!("No fence test: {reason}")]),
    }
}

fn missing(case: &Case, platform: &Platform) -> Finding {
    if platform.host() == Host::Wsl2Container {
        return faults::CONTAINER_MISSING_BRIDGE
            .fail(&Setting::default(), "This container was not given /dev/dxg")
            .or_else(&faults::CONTAINER_DEV_KFD);
    }
    let mut finding = faults::DXG_NOT_EXPOSED.fail(&case.setting, "There is no /dev/dxg");
    if !platform.has_wsl2_kernel() || wslconfig_setting(case, "wsl2.kernel").is_some() {
        finding = finding
            .because(format!("{} is a custom kernel, which may lack dxgkrnl", platform.kernel))
            .first_try(edit_wslconfig("Remove the kernel= line"));
    }
    blame_gpu_support(case, finding)
}

fn will_not_open(case: &Case, platform: &Platform, errno: &str) -> Finding {
    let summary = format!("/dev/dxg exists, but will not open ({errno})");
    let is_forbidden = errno == "EACCES" || errno == "EPERM";
    if is_forbidden && platform.container {
        return faults::CONTAINER_MISSING_BRIDGE.fail(&Setting::default(), summary);
    }
    let finding = faults::DXG_NOT_EXPOSED.fail(&case.setting, summary);
    match errno {
        "EBADF" => blame_gpu_support(
            case,
            finding.because("That is how dxgkrnl says that Windows attached no GPU"),
        ),
        _ if is_forbidden => {
            finding.first_try(Fix::in_wsl("Give it its usual mode").run("sudo chmod 666 /dev/dxg"))
        }
        _ => finding,
    }
}

fn wslconfig_setting<'a>(case: &'a Case, key: &str) -> Option<&'a str> {
    case.facts.windows.known()?.wslconfig.setting(key)
}

fn edit_wslconfig(what: &str) -> Fix {
    Fix::in_windows(format!("{what} from %USERPROFILE%\\.wslconfig, then restart WSL"))
        .run("wsl --shutdown")
}

fn blame_gpu_support(case: &Case, finding: Finding) -> Finding {
    match case.facts.windows.known().is_some_and(|w| w.wslconfig.switches_off("wsl2.gpusupport")) {
        true => finding
            .because(".wslconfig has gpuSupport=false")
            .first_try(edit_wslconfig("Remove gpuSupport=false")),
        false => finding,
    }
}

fn unresponsive(case: &Case, dxg: &Dxg) -> Finding {
    let what = match dxg.process.hung() {
        true => format!("The worker on /dev/dxg {}", dxg.process.fate()),
        false => "Windows accepted a fence signal, and never delivered it".into(),
    };
    let fault = &faults::HOST_UNRESPONSIVE;
    let is_overruled = case.compute_verified()
        || (case.runtime_starts() && !case.request.wants(CheckId::MatmulLadder));
    let others_hung = case.facts.trials.iter().any(|trial| trial.process.hung());
    let finding = if is_overruled && !halt::hung_on_an_essential_call(dxg) {
        fault.info(&case.setting, "One of the doctor's own calls went unanswered, but ROCm works")
    } else if dxg.process.hung() || others_hung {
        fault.fail(&case.setting, "Windows does not answer through /dev/dxg")
    } else {
        // Signalling from the CPU has little use in the field, so alone it proves little.
        fault.warn(&case.setting, "Windows did not answer the fence test").inferred()
    };
    finding.because(what)
}
