use super::prelude::*;
use crate::advice::common::{restart_wsl, update_driver};
use crate::tables::devices;
use crate::variables::ROCR_MASK;

pub static FAULT: Fault = Fault::new(
    "second-gpu-context-fails",
    Detection::LogsOnly("The doctor's own tests show each process only one GPU."),
    "Windows refuses to start work on the second GPU of a process",
    "librocdxg, the library that connects ROCm to the Windows GPU driver, can use only one GPU in \
     each process. If a program can see two AMD GPUs, the first one works. The second one is \
     listed, but using it crashes the program.",
)
.upstream("ROCm/librocdxg/issues/33")
.signatures(
    SymptomKind::GpuError,
    &[Signature::new("[CreateContext] fail|dxgkio_create_context_virtual: invalid host handle")],
)
.reads(&[Input::Variable(ROCR_MASK)])
.fit(refine)
.fixes(|_| vec![one_at_a_time()]);

fn refine(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    if log.other_gpus.iter().filter_map(|gpu| gpu.gfx).all(devices::is_apu_target) {
        // The command would hide a machine's only GPU, and ROCm may not list an integrated one.
        let if_two = Fix::new(
            "show-one-gpu",
            "If you have two AMD GPUs, set ROCR_VISIBLE_DEVICES so that each process sees only one",
        );
        let summary =
            "Windows refuses to start work on the GPU, as it does for a second GPU or after a reset".into();
        return Diagnosis { summary, ..diagnosis }.inferred().fixed_by([
            restart_wsl(),
            if_two,
            update_driver(),
        ]);
    }
    let names: Vec<_> =
        log.gpu.iter().chain(log.other_gpus.iter().map(|gpu| &gpu.name)).cloned().collect();
    diagnosis.because(format!("The text mentions {}", names.join(" and ")))
}

fn one_at_a_time() -> Fix {
    Fix::new(
        "show-one-gpu",
        "Let each process see only one of the two AMD GPUs: 0 selects the first, and 1 the second",
    )
    .changing(EnvChange::set(ROCR_MASK, "1"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn without_a_second_gpu_in_the_text_it_is_an_inference() {
        let error = "pid:1 tid:0x7f [CreateContext] fail c000000d";
        let finding = Machine::log(error).assert_has(&FAULT);
        assert!(finding.inferred && crate::testing::commands(&finding) == ["wsl --shutdown"]);
        assert!(
            !Machine::log(&format!("{error}\nGPU: RX 9070 XT, RX 9060 XT"))
                .assert_has(&FAULT)
                .inferred
        );
        Machine::log("GPU: RX 9070 XT, RX 9060 XT").assert_lacks(&FAULT);
    }

    #[test]
    fn a_card_beside_an_integrated_gpu_is_not_hidden() {
        let text = "pid:1 tid:0x7f [CreateContext] fail c000000d\nGPU: RX 7900 XTX, Radeon 780M";
        let finding = Machine::log(text).assert_has(&FAULT);
        assert!(finding.inferred);
        assert_eq!(crate::testing::commands(&finding), ["wsl --shutdown"]);
    }
}
