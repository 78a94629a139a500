use super::prelude::*;
use crate::symptoms::HARMLESS;

pub static FAULT: Fault = Fault::new(
    "harmless-message",
    Detection::LogsOnly("It describes a line of text, not a machine."),
    "A message that is often blamed, but is not a fault",
    "Some messages look like errors, but machines that work print them too. The triage command \
     points them out so that you do not spend time on them.",
)
.elsewhere(&[Origin::NativeLinux, Origin::NativeWindows, Origin::Nvidia], Severity::Info);

pub(crate) fn remarks(log: &LogFacts) -> Vec<Diagnosis> {
    let shown = HARMLESS.iter().filter(|message| log.shows(message.key));
    shown
        .map(|harmless| {
            Diagnosis::info(format!("Harmless: {}", harmless.why))
                .because_all(log.quotes(harmless.key))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_refused_query_is_harmless_and_a_failed_residency_is_not() {
        Machine::log("dxgk: dxgkio_query_adapter_info: Ioctl failed: -22").assert_has(&FAULT);
        Machine::log("dxgk: dxgkio_make_resident: Ioctl failed: -12").assert_lacks(&FAULT);
    }
}
