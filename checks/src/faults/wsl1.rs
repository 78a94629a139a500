use super::prelude::*;
use crate::facts::Host;

pub static FAULT: Fault = Fault::new(
    "wsl1",
    Detection::Check(CheckId::Platform),
    "This distribution runs under WSL1, which has no GPU",
    "WSL1 only translates Linux system calls for Windows, and gives Linux no GPU. ROCm needs WSL2.",
)
.signatures(SymptomKind::NoGpu, &[Signature::only_if("-Microsoft", |line| line.has("4.4.0-"))])
.reads(&[Input::Variable("WSL_DISTRO_NAME")])
.rules(&[Rule::Machine(detect)])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let platform = run.facts.platform.known().filter(|platform| platform.host() == Host::Wsl1);
    Vec::from_iter(platform.map(|platform| {
        Diagnosis::fail(FAULT.title)
            .because(format!("The kernel {} is a WSL1 kernel", platform.kernel))
    }))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    // The command is for PowerShell or cmd, which quote differently, so odd names stay out.
    let is_plain =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let (summary, command) = match stack.wsl_distribution.as_deref().filter(is_plain) {
        Some(name) => ("Convert the distribution to WSL2", format!("wsl --set-version {name} 2")),
        None => (
            "Find the distribution's NAME, then run wsl --set-version NAME 2",
            "wsl --list --verbose".into(),
        ),
    };
    vec![Fix::new("convert-to-wsl2", summary).at(FixPlace::Windows).run(command)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn only_the_capital_m_kernel_is_wsl1() {
        let finding = Machine::recorded("wsl1").assert_has(&FAULT);
        assert_eq!(commands(&finding), ["wsl --set-version Ubuntu-24.04 2"]);
        Machine::recorded("wsl1")
            .platform(|platform| platform.kernel = "4.19.128-microsoft-standard".into())
            .assert_lacks(&FAULT);
    }

    #[test]
    fn an_odd_name_stays_out_of_the_command() {
        let finding =
            Machine::recorded("wsl1").set("WSL_DISTRO_NAME", "a; calc").assert_has(&FAULT);
        assert_eq!(commands(&finding), ["wsl --list --verbose"]);
    }
}
