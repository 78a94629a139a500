//! What must be said beside a change of the Windows driver, which every ROCm here depends on.

use super::Fix;
use crate::evidence::stack::Stack;
use crate::facts::{Generation, Runtime};
use crate::tables::drivers;

pub(crate) const UPDATE: &str = "update-driver";
pub(crate) const PAIRED: &str = "install-paired-driver";

/// `fix`, with what it may cost and the way back, if it is such a change.
pub(crate) fn with_caution(fix: Fix, stack: &Stack) -> Fix {
    const ROLL_BACK: &str = "To go back, choose Roll Back Driver in Device Manager";
    let caution = match (&*fix.id.0, legacy_runtime(stack)) {
        (UPDATE, Some(legacy)) => format!("{}. {ROLL_BACK}", pairing(legacy)),
        (UPDATE | PAIRED, _) => ROLL_BACK.into(),
        _ => return fix,
    };
    Fix { summary: format!("{}. {caution}", fix.summary), ..fix }
}

/// Only that generation is tied to a driver release.
fn legacy_runtime(stack: &Stack) -> Option<&Runtime> {
    let install = stack.install.as_ref()?;
    let all =
        install.consumers.iter().chain(install.discovered.iter().map(|found| &found.consumer));
    all.filter_map(|consumer| consumer.runtime.known())
        .find(|runtime| runtime.generation == Generation::LegacyWsl)
}

fn pairing(legacy: &Runtime) -> String {
    let driver = legacy.rocm.and_then(drivers::paired_with_legacy);
    let driver = driver.map_or("an older driver".into(), |version| format!("Adrenalin {version}"));
    format!("AMD made your {} for {driver}, so it may stop working", legacy.label())
}

#[cfg(test)]
mod tests {
    use crate::facts::Step;
    use crate::testing::{Does, Machine};

    fn advice(machine: &str) -> String {
        let report = Machine::recorded(machine).run(|_| Does::Hang(Step::Wait, 64)).report();
        let mut fixes = report.findings.iter().flat_map(|finding| &finding.fixes);
        fixes.find(|fix| fix.id.0 == super::UPDATE).unwrap().summary.clone()
    }

    #[test]
    fn a_driver_update_has_a_way_back_and_names_the_rocm_that_it_may_break() {
        let [legacy, current] = ["legacy", "healthy"].map(advice);
        assert!(legacy.contains("for Adrenalin 25.3.1, so it may stop working"), "{legacy}");
        assert!(!current.contains("stop working"));
        assert!(
            [legacy, current].iter().all(|advice| advice.ends_with("Driver in Device Manager"))
        );
    }
}
