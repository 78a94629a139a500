use super::prelude::*;
use super::wddm_too_old;
use crate::advice::common::update_windows;
use crate::facts::Detail;
use crate::tables::releases::WINDOWS_WITH_SEGMENT_TYPES;

pub static FAULT: Fault = Fault::new(
    "windows-too-old",
    Detection::Check(CheckId::WindowsBuild),
    "Windows is older than Windows 11 22H2",
    "librocdxg, the library that connects ROCm to the Windows GPU driver, relies on version 3.1 of \
     WDDM, the graphics driver model of Windows. That version came with Windows 11 22H2 (build \
     22621). From 1.2.1, librocdxg also works on Windows 10, but AMD does not support that. A GPU \
     program that is killed there can still get stuck in the Linux kernel.",
)
.upstream("ROCm/librocdxg/issues/22")
.by_facts_alone(Severity::Warn)
.condition(holds)
.rules(&[Rule::Machine(by_build), Rule::EachGpu(by_driver)])
.fixes(|_| vec![update_windows()]);

fn by_build(run: &Run) -> Vec<Diagnosis> {
    let old = run.facts.windows_build().filter(|_| !FAULT.is_excluded(&run.stack));
    Vec::from_iter(old.map(|build| {
        Diagnosis::warn(format!("{build} is older than AMD supports"))
            .because("librocdxg expects WDDM 3.1, which came with Windows 11 22H2, build 22621")
    }))
}

/// Without the build, an old WDDM version is more often Windows' doing than the driver's.
fn by_driver(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let summary =
        wddm_too_old::shortfall(gpu).filter(|_| wddm_too_old::checked_build(run).is_none())?;
    Some(
        Diagnosis::warn(summary)
            .inferred()
            .or_else(&wddm_too_old::FAULT)
            .under(CheckId::WddmVersion),
    )
}

fn holds(stack: &Stack) -> Holds {
    let name =
        stack.windows_build.map_or("Windows 10".into(), |build| format!("Windows build {build}"));
    let is_old = stack.windows_build.map(|build| build < WINDOWS_WITH_SEGMENT_TYPES);
    let holds = stack.yes(&[Detail::Windows], format!("{name} is older than AMD supports"));
    holds
        .only_if(is_old.unwrap_or(stack.is_windows_10) && stack.origin == Some(Origin::Wsl))
        .unless(is_old == Some(false))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_line_is_at_22h2() {
        Machine::healthy().windows_build(22000).assert_has(&FAULT);
        Machine::healthy().windows_build(22621).assert_lacks(&FAULT);
    }

    #[test]
    fn without_the_build_it_is_inferred_from_the_driver() {
        let machine = Machine::recorded("old-wddm-driver");
        machine.assert_lacks(&FAULT);
        assert!(
            machine
                .windows(|windows| windows.build = Fact::unknown("no interop"))
                .assert_has(&FAULT)
                .inferred
        );
    }

    #[test]
    fn a_text_shows_it_by_the_build_or_else_the_name() {
        let on = |windows| Machine::log(&format!("WSL2, RX 7900 XTX\n{windows}"));
        on("| OS | Windows 10 Pro Build 19045 |").assert_has(&FAULT);
        on("on Windows 10").assert_has(&FAULT);
        on("Windows 10.0.26100").assert_lacks(&FAULT);
        on("Windows 10 Pro, 10.0.22631").assert_lacks(&FAULT);
    }
}
