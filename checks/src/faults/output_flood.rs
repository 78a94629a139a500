use super::prelude::*;
use crate::facts::Bytes;

const FLOOD: Bytes = Bytes::mib(8);

pub static FAULT: Fault = Fault::new(
    "output-flood",
    Detection::Check(CheckId::GpuProcesses),
    "AMD's libraries printed megabytes of text",
    "One of the doctor's test processes printed so much that the doctor kept only the last lines. \
     The usual cause is a debug variable such as AMD_LOG_LEVEL or HSAKMT_DEBUG_LEVEL. Such a \
     variable also slows down every GPU program.",
)
.reads(&[Input::Variables(&["AMD_LOG_LEVEL", "HSAKMT_DEBUG_LEVEL"])])
.rules(&[Rule::Machine(detect)]);

fn detect(run: &Run) -> Vec<Diagnosis> {
    Vec::from_iter(run.facts.workers().find(|worker| worker.output_bytes > FLOOD.0).map(|worker| {
        Diagnosis::info(format!(
            "A test process printed over {} MiB of text, and {}",
            FLOOD.in_mib(),
            worker.fate()
        ))
        .quoting(worker)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_limit_is_8_mib() {
        let printing = |bytes| Machine::healthy().dxg(|dxg| dxg.process.output_bytes = bytes);
        printing(FLOOD.0 + 1).assert_has(&FAULT);
        printing(FLOOD.0).assert_lacks(&FAULT);
    }
}
