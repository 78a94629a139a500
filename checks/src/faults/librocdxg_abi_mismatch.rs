use super::prelude::*;
use crate::facts::{Cause, Detail};
use crate::install::bridge;
use crate::symptoms::failures::SYMBOL_NOT_FOUND;
use crate::tables::releases::{FIRST_ROCM_WITH_IN_TREE_BRIDGE, crash_together};
use crate::tables::symbols;

/// The copy that is built with ROCm has version numbers of its own.
static STANDALONE: Clue = Clue::new("clue:standalone-bridge", &[Signature::new("rocdxg-roct")]);

pub static FAULT: Fault = Fault::new(
    "librocdxg-abi-mismatch",
    Detection::Check(CheckId::Bridge),
    "librocdxg is too old for this ROCm",
    "Programs crash with a segmentation fault, because ROCm's runtime needs a function that the \
     installed librocdxg does not have. librocdxg is the library that connects the runtime to the \
     Windows driver. Its version number is not a reliable guide, so the doctor checks which \
     functions the file exports. ROCm 10.1 and later include their own librocdxg, and no separate \
     release of it is new enough for them.",
)
.upstream("ROCm/librocdxg/issues/4")
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::only_if("undefined symbol:", lacks_a_function),
        // An editor may have folded the line.
        Signature::only_if("librocdxg.so: undefined symbol:", |text| {
            text.lines().next().is_some_and(|line| line.trim_end().ends_with(':'))
                && lacks_a_function(text)
        })
        .and_next(1),
        Signature::only_if("DxgAbiCheck", |line| line.has("mismatch|DxgAbiCheck failed")),
    ],
)
.by_facts_alone(Severity::Warn)
.condition(holds)
.rules(&[Rule::StopsStartup(predict), Rule::Machine(|run| Vec::from_iter(in_a_container(run)))])
.clues(&[&STANDALONE])
.fixes(|stack| bridge::restore(stack, |fix| fix.by_maintainer("ROCm/librocdxg/issues/4")));

/// The runtime reports hsaKmtOpenKFD as missing when it has no librocdxg at all.
fn lacks_a_function(text: &str) -> bool {
    let symbol = text
        .after("undefined symbol:")
        .and_then(|rest| rest.split_whitespace().find(|word| word.has("hsa")));
    text.has("librocdxg.so")
        && symbol.is_some_and(|symbol| symbol.has("hsaKmt") && !symbol.has("OpenKFD"))
}

fn predict(target: &Target) -> Option<Diagnosis> {
    let (runtime, bridge) =
        (target.runtime_that(Generation::LoadsBridge)?, target.consumer.bridge.known()?);
    let missing: Vec<_> =
        bridge.lacks.iter().filter(|name| symbols::is_required(name)).cloned().collect();
    let summary = format!(
        "{} lacks the function {}, which {} requires",
        bridge.label(),
        missing.first()?,
        runtime.label()
    );
    Some(Diagnosis::fail(summary).because(format!(
        "{} does not export {}",
        bridge.library,
        missing.join(", ")
    )))
}

fn in_a_container(run: &Run) -> Option<Diagnosis> {
    let obstacles =
        run.obstacles(|cause| matches!(cause, Cause::BridgeTooOld(_) | Cause::BridgeOverItsOwn(_)));
    let (summary, id, fix) = match &obstacles.first()?.cause {
        Cause::BridgeTooOld(source) => (
            format!("The container mounts {source}, which is too old for the image's ROCm"),
            "mount-newer-librocdxg",
            "Mount the newer librocdxg that WSL has",
        ),
        Cause::BridgeOverItsOwn(source) => (
            format!("The container mounts {source} over the newer librocdxg of its own ROCm"),
            "unmount-librocdxg",
            "Let the container use its image's own librocdxg",
        ),
        _ => return None,
    };
    run.of_obstacles(&obstacles, Diagnosis::fail(summary), Fix::new(id, fix))
}

fn holds(stack: &Stack) -> Holds {
    let Some((rocm, bridge)) = stack.rocm.zip(stack.librocdxg) else {
        let is_the_bridges = SYMBOL_NOT_FOUND.says("hsaKmt", &stack.output);
        return Holds::likely_if(is_the_bridges, "On WSL, librocdxg provides that function")
            .unless(stack.predates_bridge() && !stack.output.shows(FAULT.id));
    };
    let is_standalone = STANDALONE.is_in(&stack.output) || rocm < FIRST_ROCM_WITH_IN_TREE_BRIDGE;
    let reason = format!("ROCm {rocm} and librocdxg {bridge} crash when they are used together");
    let holds = stack.yes(&[Detail::Rocm, Detail::Librocdxg], reason);
    holds.only_if(crash_together(rocm, bridge) && is_standalone && !stack.runtime_has_gpu)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn only_an_export_that_the_runtime_requires_counts() {
        let lacking = |name: &str| {
            Machine::healthy().passive().bridge(|bridge| bridge.lacks = vec![name.into()])
        };
        lacking("hsaKmtCreateQueueExt").assert_has(&FAULT);
        lacking("amdgpu_bo_free").assert_lacks(&FAULT);
    }

    #[test]
    fn the_standalone_package_is_for_rocm_before_7_14_alone() {
        let commands_for = |rocm: [u32; 2]| {
            let machine = Machine::healthy()
                .passive()
                .package("rocdxg-roct", "1.1.0")
                .bridge(|bridge| {
                    (bridge.version, bridge.lacks) =
                        (Version::leading("1.1.0"), vec!["hsaKmtHandleImport".into()])
                })
                .runtime(|runtime| {
                    (runtime.rocm, runtime.library.package) = (Some(Version::new(rocm)), None);
                    runtime.library.path = "/opt/rocm/lib/libhsa-runtime64.so.1".into();
                });
            commands(&machine.assert_has(&FAULT))
        };
        assert!(
            commands_for([7, 13])
                .last()
                .unwrap()
                .starts_with("sudo dpkg -i rocdxg-roct_1.2.2_amd64.deb")
        );
        let remove = "sudo apt remove rocdxg-roct";
        assert_eq!(commands_for([7, 14]), [remove, "sudo apt install amdrocm-wsl7.14"]);
        assert_eq!(commands_for([10, 0]), [remove, "sudo apt install amdrocm-wsl10.0"]);
        assert_eq!(commands_for([10, 2]), [remove, "sudo apt reinstall amdrocm-runtime10.2"]);
    }

    #[test]
    fn a_log_that_names_no_release_gets_no_package() {
        let finding = Machine::log("librocdxg.so: undefined symbol: hsaKmtGetDefaultHostGpu")
            .assert_has(&FAULT);
        assert_eq!(commands(&finding), ["rocdxg-doctor run --passive"]);
    }

    #[test]
    fn in_a_text_the_two_versions_tell() {
        let crash =
            |versions| Machine::log(&format!("{versions}\nSegmentation fault (core dumped)"));
        assert!(crash("ROCm 10.1.0, rocdxg-roct 1.2.2").assert_has(&FAULT).inferred);
        crash("ROCm 7.12 with librocdxg 1.1.0").assert_has(&FAULT);
        crash("ROCm 10.0.0, rocdxg-roct 1.2.2").assert_lacks(&FAULT);
        crash("ROCm 10.1.0, librocdxg.so.1.1.0").assert_lacks(&FAULT);
    }
}
