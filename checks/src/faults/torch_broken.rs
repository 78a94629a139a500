use crate::facts::{CheckId, Route};
use crate::fix::common::install_torch;
use crate::model::{Basis, Detection, Diagnosis, Fault, Rule, Symptom};

pub static FAULT: Fault = Fault::new(
    "torch-broken",
    Detection::Check(CheckId::Torch),
    "PyTorch fails over a working ROCm",
    "Importing torch, or using the GPU through it, raised an error that matches no known fault.",
)
.rules(&[Rule::Explains(Basis::Ending, explain)])
.fixes(|context| vec![install_torch(context)]);

fn explain(symptom: &Symptom) -> Option<Diagnosis> {
    (symptom.route() == Route::Torch).then(|| {
        Diagnosis::fail(format!("PyTorch {}, though ROCr works", symptom.error()))
            .because_all(symptom.failing_size())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn an_error_that_a_known_fault_explains_is_not_this_one() {
        Machine::recorded("torch-broken").assert_has(&FAULT);
        Machine::recorded("torch-no-kernels").assert_lacks(&FAULT);
    }
}
