use super::prelude::*;
use crate::advice::common::{print_the_install, report_upstream, unset, update_driver};
use crate::facts::Gfx;
use crate::symptoms::clues::OVERRIDE;
use crate::tables::releases::has_the_apu_fault;
use crate::variables::GFX_OVERRIDE;

pub static FAULT: Fault = Fault::new(
    "gpu-memory-fault",
    Detection::Check(CheckId::Program),
    "Code on the GPU accessed memory that does not belong to it",
    "The program stops with a memory access fault or an illegal memory access. The usual causes \
     are an HSA_OVERRIDE_GFX_VERSION that names the wrong GPU, or a bug in one kernel (a function \
     that runs on the GPU) of the program or of ROCm. AMD also lists it as a known fault of ROCm \
     10.2.0 on WSL with gfx1150, gfx1151 and gfx1153 GPUs, where it can appear as a GPU fence \
     timeout too.",
)
.signatures(
    SymptomKind::GpuError,
    &[
        Signature::new("Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION"),
        Signature::new("HSA_STATUS_ERROR_MEMORY_FAULT|an illegal memory access was encountered"),
        Signature::new("hipErrorIllegalAddress"),
    ],
)
.reads(&[Input::Variable(GFX_OVERRIDE)])
.rules(&[Rule::EachTarget(|target| Vec::from_iter(risk(target))), Rule::ProgramMayGoOn])
.fit(refine)
.also_on_linux()
.fixes(|_| vec![find_the_kernel(), update_driver(), report_upstream()]);

/// The release and the GPU, if AMD knows that they fail together on WSL.
fn known_pair(stack: &Stack) -> Option<(Version, Gfx)> {
    stack
        .rocm
        .zip(stack.gfx)
        .filter(|(rocm, gfx)| !stack.is_native_linux && has_the_apu_fault(*rocm, *gfx))
}

/// `diagnosis` as ROCm 10.2's known fault, or the same again if that does not apply.
pub(super) fn as_the_known_fault(diagnosis: Diagnosis, stack: &Stack) -> Diagnosis {
    let Some((rocm, gfx)) = known_pair(stack) else { return diagnosis };
    let summary =
        format!("ROCm {rocm} has a known fault on WSL with {gfx}, and this error fits it");
    Diagnosis { summary, ..diagnosis }.inferred().fixed_by([go_back()])
}

fn refine(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let is_overridden = OVERRIDE.is_in(log) || stack.environment.contains_key(GFX_OVERRIDE);
    let summary =
        format!("Try without {GFX_OVERRIDE}, but keep it if your GPU is not found without it");
    let without = is_overridden.then(|| Fix { summary, ..unset(GFX_OVERRIDE) });
    as_the_known_fault(diagnosis.fixed_by(without.into_iter().chain((FAULT.fixes)(stack))), stack)
}

fn risk(target: &Target) -> Option<Diagnosis> {
    let (rocm, gfx) = known_pair(&target.stack)?;
    let summary = format!(
        "AMD reports that some programs crash or time out on {gfx} with ROCm {rocm} on WSL"
    );
    Some(Diagnosis::info(summary).inferred().fixed_by([go_back()]).under(CheckId::Runtime))
}

fn go_back() -> Fix {
    print_the_install(
        "Go back to ROCm 10.1, since AMD gives no workaround. This prints the install commands",
    )
}

fn find_the_kernel() -> Fix {
    let summary = "Start the program once with AMD_SERIALIZE_KERNEL=3 before its command. That \
                   fixes nothing, but the traceback then shows which operation to avoid or report";
    Fix::new("find-the-faulting-kernel", summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, fix_ids};

    const ERROR: &str = "RuntimeError: HIP error: an illegal memory access was encountered";

    #[test]
    fn the_first_fix_fits_the_rest_of_the_text() {
        for (stack, fix) in [
            ("ROCm 10.2.0 on a Radeon 8060S", "print-the-install"),
            ("ROCm 10.1.0 on a Radeon 8060S", "find-the-faulting-kernel"),
            ("ROCm 10.2.0 on an RX 9070 XT", "find-the-faulting-kernel"),
            ("export HSA_OVERRIDE_GFX_VERSION=11.0.0", "unset-hsa-override-gfx-version"),
        ] {
            assert_eq!(
                fix_ids(&Machine::log(&format!("{stack}\n{ERROR}")).assert_has(&FAULT))[0],
                fix
            );
        }
        Machine::log(&format!("NVIDIA RTX A4000\n{}", ERROR.replace("HIP", "CUDA")))
            .assert_lacks(&FAULT);
    }

    #[test]
    fn on_a_machine_the_known_fault_is_information_until_it_shows() {
        let machine = Machine::healthy()
            .device_id(0x1586)
            .runtime(|runtime| runtime.rocm = Some(Version::new([10, 2, 0])));
        assert_eq!(machine.assert_has(&FAULT).severity, Severity::Info);
        assert!(
            machine.watching(End::Exited(1), ERROR).assert_has(&FAULT).summary.contains("fits it")
        );
    }
}
