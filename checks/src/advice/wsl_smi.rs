//! The amd-smi and the amdsmi module for WSL, which go under /opt/rocm-wsl.

use super::{Fix, standalone};
use crate::evidence::stack::Stack;
use crate::facts::{Generation, Runtime, Version};
use crate::tables::releases::{
    BRIDGE_WITH_WINDOWS_10_FIXES, FIRST_ROCM_WITH_BRIDGE, FIRST_ROCM_WITHOUT_WSL_AMD_SMI,
};

const PACKAGE: &str = "rocdxg-amd-smi-lib";
pub(crate) const REPORT: &str = "ROCm/librocdxg/issues/6";

/// Whether it is known to go with this ROCm. The package puts its library and module ahead of
/// ROCm's own in every shell, so it must also go with the system's.
fn suits(stack: &Stack) -> bool {
    let is_listed =
        |rocm: Version| (FIRST_ROCM_WITH_BRIDGE..FIRST_ROCM_WITHOUT_WSL_AMD_SMI).contains(&rocm);
    let suits_runtime = |runtime: &Runtime| {
        runtime.generation == Generation::LoadsBridge
            && runtime.rocm.map_or(!runtime.has_abi_handshake, is_listed)
    };
    let runtimes = [stack.program_runtime(), stack.system_runtime()];
    let answers = Vec::from_iter(
        (runtimes.into_iter().flatten().map(suits_runtime))
            .chain([stack.rocm, stack.torch_rocm].into_iter().flatten().map(is_listed)),
    );
    // A log may name only librocdxg, whose releases have had that amd-smi since this one.
    let is_known = !answers.is_empty() || stack.librocdxg >= Some(BRIDGE_WITH_WINDOWS_10_FIXES);
    is_known && !answers.contains(&false) && !stack.is_native_linux
}

pub(crate) fn install_wsl_amd_smi(stack: &Stack) -> Option<Fix> {
    (suits(stack) && !stack.has_package(PACKAGE)).then(|| {
        let summary = "If you want amd-smi itself, install its build for WSL, which takes the \
                       place of the standard one in every new shell";
        standalone::install(Fix::new("install-wsl-amd-smi", summary), PACKAGE, stack)
            .by_user(REPORT)
    })
}

/// Makes Python import the amdsmi for WSL, and find the library under it.
pub(crate) fn use_wsl_amdsmi(stack: &Stack) -> Option<Fix> {
    let summary =
        "Make Python import the WSL build of amdsmi. Do this in the shell that starts the program";
    let fix = Fix::new("use-wsl-amdsmi", summary).by_unlinked_user();
    let fix =
        if stack.has_package(PACKAGE) { fix } else { standalone::install(fix, PACKAGE, stack) };
    suits(stack).then(|| fix.run("source /opt/rocm-wsl/.env.sh"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    fn is_offered(machine: &Machine) -> bool {
        let stack = match &machine.facts.log {
            Some(log) => crate::logs::stack::of_text(log),
            None => Stack::of(&machine.facts),
        };
        assert_eq!(install_wsl_amd_smi(&stack).is_some(), use_wsl_amdsmi(&stack).is_some());
        use_wsl_amdsmi(&stack).is_some()
    }

    #[test]
    fn it_goes_with_the_releases_of_the_standalone_librocdxg() {
        for (rocm, expected) in [
            ("6.4.2", false),
            ("7.0.2", false),
            ("7.1.0", true),
            ("7.2.4", true),
            ("7.14.1", true),
            ("10.0.0", false),
            ("10.1.0", false),
        ] {
            let machine =
                Machine::healthy().runtime(|runtime| runtime.rocm = Version::leading(rocm));
            assert_eq!(is_offered(&machine), expected, "{rocm}");
            assert_eq!(is_offered(&Machine::log(&format!("/opt/rocm-{rocm}/lib"))), expected);
        }
    }

    #[test]
    fn it_is_not_for_a_legacy_runtime_a_newer_wheel_native_linux_or_a_rocm_that_is_unknown() {
        for machine in [
            Machine::healthy().runtime(|runtime| runtime.generation = Generation::LegacyWsl),
            Machine::log("/opt/rocm-7.2.4/lib\ntorch 2.14.0+rocm10.1.0"),
            Machine::recorded("wrong-results"),
            Machine::recorded("no-rocm"),
            Machine::log("WSL2"),
        ] {
            assert!(!is_offered(&machine));
        }
    }
}
