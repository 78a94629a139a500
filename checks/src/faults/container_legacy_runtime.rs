use super::prelude::*;
use crate::facts::Cause;

pub static FAULT: Fault = Fault::new(
    "container-legacy-runtime",
    Detection::Check(CheckId::Containers),
    "The container mounts a ROCm runtime that no longer reaches the GPU",
    "Older guides mount WSL's libhsa-runtime64, ROCm's runtime, over the image's own. That works \
     only while WSL has AMD's legacy runtime, which had the connection to Windows built in. Once \
     ROCm in WSL is upgraded or removed, the same path holds another runtime, or nothing. An image \
     with ROCm 7.1 or later needs the library librocdxg instead.",
)
.rules(&[Rule::Machine(|run| Vec::from_iter(in_its_options(run)))])
.fixes(|_| vec![fix()]);

fn fix() -> Fix {
    Fix::new("unmount-legacy-runtime", "Let the container use its image's own ROCm runtime")
        .for_a_container()
}

fn in_its_options(run: &Run) -> Option<Diagnosis> {
    let obstacles = run.obstacles(|cause| matches!(cause, Cause::StaleRuntime(_)));
    let Cause::StaleRuntime(source) = &obstacles.first()?.cause else { return None };
    let evidence = format!("It mounts {source}, which is not AMD's legacy runtime for WSL");
    run.of_obstacles(&obstacles, Diagnosis::fail(FAULT.title).because(evidence), fix())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    const LINE: &str = "docker run --device /dev/dxg \
        -v /opt/rocm/lib/libhsa-runtime64.so.1:/opt/rocm/lib/libhsa-runtime64.so.1 app";

    #[test]
    fn the_mount_goes_once_it_is_of_another_runtime() {
        let machine = Machine::container(LINE).found(Machine::recorded("bridge-missing"));
        assert_eq!(commands(&machine.assert_has(&FAULT)), ["docker run --device /dev/dxg app"]);
    }

    #[test]
    fn the_legacy_runtime_itself_is_left_in_place() {
        Machine::container(LINE).passive().found(Machine::recorded("legacy")).assert_lacks(&FAULT);
    }
}
