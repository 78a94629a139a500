use super::prelude::*;
use crate::advice::ollama;
use crate::symptoms::clues::{GGML, OLLAMA, WORK_WAS_DONE};
use crate::symptoms::failures::HANG;
use crate::text::words::Words;

const FIT: &str = "LLAMA_ARG_FIT";

static FITS: Clue =
    Clue::new("clue:fits-to-memory", &[Signature::new("fitting params to device memory")]);

pub static FAULT: Fault = Fault::new(
    "llama-fit-hang",
    Detection::LogsOnly("It appears only while a model is loaded."),
    "Ollama or llama.cpp hangs while it fits the model to the GPU's memory",
    "Before it loads a model, llama.cpp tries out how much of it fits in the GPU's memory. Ollama \
     is built on llama.cpp. On some WSL machines that step takes minutes, or never ends. Without it, \
     a model that is too large fails to load, unless you give the GPU fewer layers yourself.",
)
.upstream("ggml-org/llama.cpp/issues/19912")
.clues(&[&FITS])
.condition(holds)
.fixes(fixes);

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let mut clauses = log.showing(HANG.key).flat_map(|line| Words::clauses(&line.text));
    let is_at_load =
        clauses.any(|words| words.has("load*|fit*|waiting for llama") && !words.has("fine"));
    Holds::likely_if(is_at_load, "It happens while the model is loaded")
        .or(FITS.suggests(stack, "shows that step").only_if(!WORK_WAS_DONE.is_in(log)))
        .unless(!GGML.is_in(log) && !FITS.is_in(log))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let change = EnvChange::set(FIT, "off");
    let in_shell = Fix::new("skip-memory-fit", "Make llama.cpp load the model without that step");
    let in_service = Fix::new("skip-memory-fit-in-ollama", "Make Ollama's service skip that step");
    let in_service = in_service.then(ollama::drop_in(change.clone())).run(ollama::RESTART);
    let is_a_service = OLLAMA.is_in(&stack.output) && !stack.is_in_a_container;
    let fixes = is_a_service.then_some(in_service).into_iter().chain([in_shell.changing(change)]);
    fixes.map(Fix::by_unlinked_user).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn it_is_told_from_its_near_miss() {
        let finding =
            Machine::log("WSL, RX 7900 XTX\nOllama hangs loading a model").assert_has(&FAULT);
        assert!(
            finding.fixes.iter().all(|fix| fix.commands.concat().contains("LLAMA_ARG_FIT=off"))
        );
        Machine::log("WSL, RX 7900 XTX\nComfyUI hangs loading a model").assert_lacks(&FAULT);
    }
}
