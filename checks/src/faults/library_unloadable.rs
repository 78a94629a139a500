use super::librocdxg_missing;
use crate::facts::{CheckId, Fact, Step};
use crate::fix::Fix;
use crate::model::{Basis, Detection, Diagnosis, Fault, Rule, Symptom};

pub static FAULT: Fault = Fault::new(
    "library-unloadable",
    Detection::Check(CheckId::Runtime),
    "A ROCm library is there, but cannot be loaded",
    "The file is truncated, built for another machine, unreadable, or a loop of links.",
)
.rules(&[
    Rule::Explains(Basis::Circumstances, bridge),
    Rule::Explains(Basis::Circumstances, runtime),
])
.fixes(|_| vec![reinstall()]);

fn bridge(symptom: &Symptom) -> Option<Diagnosis> {
    let Fact::Unknown(reason) = &symptom.target.consumer.bridge else { return None };
    (symptom.is_at_startup() && symptom.trial.process.crashed()).then(|| {
        Diagnosis::fail(format!("librocdxg cannot be loaded: {reason}"))
            .under(CheckId::Bridge)
            .fixed_by([librocdxg_missing::install(&symptom.target.context), reinstall()])
    })
}

fn runtime(symptom: &Symptom) -> Option<Diagnosis> {
    (symptom.is_at_startup() && symptom.was_refused() && symptom.stage().step == Step::Load)
        .then(|| Diagnosis::fail("The HSA runtime cannot be loaded").under(CheckId::Runtime))
}

fn reinstall() -> Fix {
    Fix::new("reinstall-library", "Reinstall the package that the file belongs to")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine};

    #[test]
    fn a_truncated_bridge_is_unloadable_and_a_dangling_link_is_not() {
        Machine::recorded("bridge-truncated").assert_has(&FAULT);
        Machine::recorded("bridge-link-dangling").assert_lacks(&FAULT);
    }

    #[test]
    fn only_an_error_while_loading_blames_the_runtimes_file() {
        Machine::healthy()
            .run(|_| Does::Refuse(Step::Load, "invalid ELF header"))
            .assert_has(&FAULT);
        Machine::healthy()
            .run(|_| Does::Refuse(Step::Init, "invalid argument"))
            .assert_lacks(&FAULT);
    }
}
