use super::prelude::*;
use crate::advice::common::close_windows_programs;
use crate::evidence::{activity, vram};
use crate::facts::{Bytes, Sighting};
use crate::symptoms::clues::GGML;

/// With less than this and a tenth of the card free, hardly any model loads.
const LITTLE: Bytes = Bytes::mib(1024);

/// llama.cpp then tries again with less.
static RETRIES: Clue =
    Clue::new("clue:retries-with-less", &[Signature::new("retrying without pipeline parallelism")]);

pub static FAULT: Fault = Fault::new(
    "gpu-out-of-memory",
    Detection::Check(CheckId::VramAvail),
    "The GPU's memory is full",
    "The job is too large for the card, or other programs hold its memory. The Windows desktop \
     alone can take over 1 GiB. A program that was built for ROCm may still call this a CUDA \
     error. Do not follow the error message's advice to set expandable_segments, because that \
     option has failed on WSL.",
)
.signatures(
    SymptomKind::OutOfMemory,
    &[
        Signature::new("HIP out of memory|CUDA out of memory|HIP_ERROR_OutOfMemory"),
        Signature::new("hipErrorOutOfMemory"),
        Signature::only_if(" error: out of memory", |line| line.has("HIP|ROCm|CUDA")),
        Signature::new("cudaMalloc failed: out of memory|unable to allocate ROCm0 buffer"),
        Signature::new("OutOfMemoryError: Allocation on device"),
    ],
)
.condition(holds)
.rules(&[Rule::EachGpu(nearly_full), Rule::ProgramMayGoOn, Rule::NamesTheHolders])
.clues(&[&RETRIES])
.fit(for_the_program)
.also_on_linux()
.fixes(|_| {
    vec![shrink("Use a smaller model, batch or image, or use tiled decoding"), close_others()]
});

fn nearly_full(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let vram::Vram { total, free } = vram::available(gpu).ok()?;
    // A process that is being diagnosed holds what it needs, and --require-vram has its own rule.
    let is_expected = run.request.require_vram.is_some()
        || run.facts.program.as_ref().is_some_and(|program| program.pid().is_some())
        || activity::is_beside_the_program(run.facts);
    (free < LITTLE && free.0 < total.0 / 10 && !is_expected).then(|| {
        Diagnosis::warn(format!(
            "The memory of {} is nearly full: {free} of {total} is free",
            gpu.label()
        ))
        .fixed_by([
            Fix::new("stop-other-gpu-programs", "Stop the other programs that use the GPU"),
            close_others(),
        ])
    })
}

fn for_the_program(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    let summary = "Use a smaller model or context, or put fewer layers on the GPU \
                   (llama.cpp's -ngl, Ollama's num_gpu)";
    if GGML.is_in(log) { diagnosis.fixed_by([shrink(summary), close_others()]) } else { diagnosis }
}

fn shrink(summary: &str) -> Fix {
    Fix::new("use-less-vram", summary)
}

fn close_others() -> Fix {
    close_windows_programs().unconfirmed()
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let is_retried =
        |line: &Sighting| line.text.has("cudaMalloc") && line.count == 1 && RETRIES.is_in(log);
    let goes_on = log.shows(FAULT.id) && log.showing(FAULT.id).all(is_retried);
    // On Windows 10, that free figure is wrong.
    Holds::no_if(goes_on || log.says(FAULT.id, " 4.00 KiB is free"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, commands};

    const ERROR: &str =
        "torch.OutOfMemoryError: CUDA out of memory. Try setting expandable_segments:True";

    #[test]
    fn the_word_cuda_does_not_make_it_nvidias() {
        let finding = Machine::log(&format!("WSL2, RX 7900 XTX\n{ERROR}")).assert_has(&FAULT);
        assert!(!commands(&finding).concat().contains("expandable"));
        Machine::log(&format!("GeForce RTX 4090\n{ERROR}")).assert_lacks(&FAULT);
        Machine::log("HIP out of memory. GPU 0 has 16 GiB of which 4.00 KiB is free.")
            .assert_lacks(&FAULT);
    }

    #[test]
    fn it_counts_for_less_the_better_the_program_ended() {
        let severity = |end| Machine::healthy().watching(end, ERROR).assert_has(&FAULT).severity;
        assert_eq!(
            [End::Exited(1), End::Stopped, End::Exited(0)].map(severity),
            [Severity::Fail, Severity::Warn, Severity::Info]
        );
    }

    #[test]
    fn a_nearly_full_card_is_a_warning() {
        assert_eq!(
            Machine::recorded("card-nearly-full").assert_has(&FAULT).severity,
            Severity::Warn
        );
        Machine::recorded("deep").assert_lacks(&FAULT);
    }
}
