use super::prelude::*;
use crate::facts::{Correction, RunLine, SHARED_MEMORY};

pub static FAULT: Fault = Fault::new(
    "container-shm-too-small",
    Detection::Check(CheckId::Program),
    "The container has too little shared memory",
    "A container gets 64 MiB of shared memory, in /dev/shm, unless its options say otherwise. \
     PyTorch's data loaders and vLLM pass data between their processes there, and end with a bus \
     error when it is full. This is ordinary RAM, not GPU memory.",
)
.signatures(
    SymptomKind::OutOfMemory,
    &[
        Signature::new("insufficient shared memory (shm)|workers are out of shared memory"),
        Signature::new("unable to allocate shared memory(shm)"),
        Signature::only_if("unable to write to file </torch_", |line| line.has("No space")),
    ],
)
.condition(|stack| Holds::no_if(stack.is_measured() && !stack.is_in_a_container))
.rules(&[Rule::Machine(|run| Vec::from_iter(as_a_risk(run))), Rule::ProgramMayGoOn])
.fixes(fixes);

fn has_the_default(line: &RunLine) -> bool {
    let has_a_mount = line.mounts().any(|mount| mount.target.0 == "/dev/shm");
    !has_a_mount
        && !line.has("shm-size")
        && line.value_of("ipc").is_none_or(|mode| mode == "private")
}

fn as_a_risk(run: &Run) -> Option<Diagnosis> {
    let line = &run.facts.container.as_ref()?.options;
    let output =
        run.facts.program.as_ref()?.execution.as_ref().map(|execution| &execution.messages);
    let has_struck = output.is_some_and(|log| log.shows(FAULT.id));
    let is_at_risk = has_the_default(line) && run.stack.has_rocm_torch == Some(true) && !has_struck;
    let summary =
        "The container has only 64 MiB of shared memory, which PyTorch's data loaders can exhaust";
    is_at_risk.then(|| Diagnosis::info(summary))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let summary =
        format!("Give the container more shared memory, as with --shm-size {SHARED_MEMORY}");
    let more = Fix::new("raise-shared-memory", summary).correcting([Correction::RaiseSharedMemory]);
    let less = Fix::new("use-fewer-workers", "Use fewer data loader workers, or a smaller batch");
    let is_shared = stack
        .container
        .as_ref()
        .and_then(|line| line.value_of("ipc"))
        .is_some_and(|mode| mode == "host");
    (!is_shared).then_some(more).into_iter().chain([less]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, commands};

    const BUS_ERROR: &str = "ERROR: Unexpected bus error encountered in worker. This might be \
        caused by insufficient shared memory (shm).";

    #[test]
    fn it_is_a_failure_only_once_it_has_struck() {
        let machine = Machine::recorded("torch").in_a_container("docker run --device /dev/dxg app");
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Info);
        let finding = machine.logging(End::Exited(1), BUS_ERROR).assert_has(&FAULT);
        assert_eq!(finding.severity, Severity::Fail);
        assert_eq!(commands(&finding), ["docker run --device /dev/dxg --shm-size 8G app"]);
    }

    #[test]
    fn a_container_with_more_or_without_pytorch_is_clear() {
        for line in ["docker run --ipc=host app", "docker run --shm-size 2g app"] {
            Machine::recorded("torch").in_a_container(line).assert_lacks(&FAULT);
        }
        Machine::container("docker run app").assert_lacks(&FAULT);
    }
}
