use super::{Case, Check, Outcome, Weight};
use crate::facts::Host;
use crate::faults;

pub(super) static CHECK: Check = Check {
    about: "Whether this is WSL2, WSL1, a container on WSL2, or native Linux. On native Linux with \
            /dev/kfd, the WSL checks are skipped and the runtime and the ladder are still tested.",
    needs: &[],
    wsl_only: false,
    weight: Weight::Essential,
    run,
};

fn run(case: &Case) -> Outcome {
    let platform = match case.facts.platform.get() {
        Ok(platform) => platform,
        Err(reason) => return Outcome::unknown(reason),
    };
    let kernel = format!("kernel {}", platform.kernel);
    let on = |host: &str| match platform.distribution.known() {
        Some(distribution) => Outcome::pass(format!("{} {host}", distribution.name)),
        None => Outcome::pass(format!("Linux {host}")),
    };
    let outcome = match platform.host() {
        Host::Wsl2 if platform.has_wsl2_kernel() => on("on WSL2"),
        Host::Wsl2 => on("on WSL2, with a custom kernel"),
        Host::Wsl2Container => on("in a container on WSL2"),
        Host::DxgGuest => on("with /dev/dxg but no sign of WSL; probably a Hyper-V guest"),
        Host::NativeRocm => on("running natively, with /dev/kfd; not WSL"),
        Host::Wsl1 => {
            Outcome::of(faults::WSL1.fail(&case.setting, faults::WSL1.title).because(&kernel))
        }
        Host::PlainLinux => {
            Outcome::of(faults::NOT_WSL.fail(&case.setting, "This is not WSL2").because(format!(
                "The {kernel} is not WSL's, and there is neither /dev/dxg nor /dev/kfd"
            )))
        }
    };
    outcome
        .showing([kernel])
        .showing(platform.wsl_signs.iter().map(|sign| format!("{sign} exists")))
}
