use super::prelude::*;
use crate::advice::wsl_smi::{self, install_wsl_amd_smi};
use crate::facts::FilePath;
use crate::model::Watched;
use crate::symptoms::clues::TRACEBACK;
use crate::symptoms::failures::{CRASH, ERROR};
use crate::symptoms::no_gpu::APP_HAS_NO_GPU;
use crate::tables::releases::WSL_AMD_SMI;

pub static FAULT: Fault = Fault::new(
    "smi-needs-amdgpu",
    Detection::Check(CheckId::Smi),
    "The standard amd-smi and rocm-smi cannot work on WSL",
    "amd-smi and rocm-smi are AMD's tools for monitoring a GPU. They read the files of amdgpu, the \
     GPU driver of native Linux, which WSL does not have. Their errors are harmless: they say \
     nothing about whether programs can use the GPU. For ROCm 7.1 to 7.14 there is an amd-smi for \
     WSL, in the package rocdxg-amd-smi-lib. It is not known to suit any other ROCm, and there is \
     no rocm-smi for WSL.",
)
.upstream("ROCm/amdsmi/issues/75")
.notices(
    Severity::Info,
    &[
        Signature::new("RSMI_STATUS_INIT_ERROR|amdgpu not found in modules"),
        Signature::new("/sys/module/amdgpu/initstate|check amdgpu version and module status"),
        Signature::new("any CPU devices, check amd_hsmp|Drivers not loaded (amdgpu"),
        Signature::new("initialize amdsmi - Error code: 34|ROCm SMI returned 8"),
        Signature::new("AMDSMI_STATUS_DRIVER_NOT_LOADED|amd-smi unavailable"),
    ],
)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run))), Rule::Program(when_it_is_the_program)])
.fit(where_it_blocks_an_app)
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let (tools, for_wsl) = (&run.facts.install.known()?.smi_tools, FilePath::from(WSL_AMD_SMI));
    let first = tools.iter().find(|tool| tool.file_name() == "amd-smi").or(tools.first());
    let stock = first.filter(|tool| **tool != for_wsl)?;
    let name = stock.file_name();
    let diagnosis = if tools.contains(&for_wsl) {
        let fix = Fix::new("use-wsl-amd-smi", "Use the amd-smi that is built for WSL")
            .run(format!("{for_wsl} monitor"));
        Diagnosis::info(format!("The standard {name} cannot work on WSL, so use {for_wsl}"))
            .fixed_by([fix.by_user(wsl_smi::REPORT), use_the_doctor()])
    } else {
        Diagnosis::info(format!(
            "The standard {name} cannot work on WSL, and its errors are harmless"
        ))
    };
    Some(diagnosis.because(format!("{stock} is the one that is found first")).inferred())
}

/// rocm-smi exits with 0 even so.
fn when_it_is_the_program(watched: &Watched) -> Option<Diagnosis> {
    let Watched { run, program, execution, .. } = watched;
    let is_the_tool =
        ["amd-smi", "rocm-smi", "amdsmi_cli.py", "rocm_smi.py"].contains(&program.name());
    (is_the_tool && run.facts.uses_dxg() && execution.messages.shows(FAULT.id)).then(|| {
        let summary = format!("{} needs amdgpu, a driver that WSL does not have", program.name());
        let fixes = detect(run).and_then(|as_installed| as_installed.fixes);
        Diagnosis { fixes, ..Diagnosis::fail(summary) }
            .because_all(execution.messages.quotes(FAULT.id))
            .under(CheckId::Program)
    })
}

fn use_the_doctor() -> Fix {
    Fix::new("use-doctor-gpus", "See the GPU's memory and sensors with the doctor instead")
        .run("rocdxg-doctor gpus")
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    [use_the_doctor()].into_iter().chain(install_wsl_amd_smi(stack)).collect()
}

fn where_it_blocks_an_app(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    if !(APP_HAS_NO_GPU.is_in(log) && log.says(FAULT.id, "SMI_STATUS")) {
        // A program may have died of it.
        if TRACEBACK.is_in(log)
            || CRASH.is_in(log)
            || ERROR.is_in(log)
            || log.shows(super::vllm_platform_undetected::FAULT.id)
        {
            return diagnosis;
        }
        let summary = "The warning from amd-smi or rocm-smi is harmless: their standard builds \
                       cannot work on WSL";
        return Diagnosis { summary: summary.into(), ..diagnosis };
    }
    let summary = "The app looks for the GPU through SMI, ROCm's monitoring library, which cannot \
                   work on WSL"
        .into();
    let fix = Fix::new(
        "avoid-smi-in-the-app",
        "Use a release of the app that finds the GPU through HIP, or tell the app's authors",
    );
    let test =
        Fix::new("test-rocm", "Test ROCm itself, which may be working").run("rocdxg-doctor run");
    Diagnosis { summary, severity: Severity::Fail, ..diagnosis }.fixed_by([fix, test])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn the_wsl_build_is_installed_only_where_it_is_not_there() {
        let fixes = |machine| fix_ids(&Machine::recorded(machine).assert_has(&FAULT));
        assert_eq!(fixes("apu-amd-smi"), ["use-wsl-amd-smi", "use-doctor-gpus"]);
        assert_eq!(fixes("leftovers"), ["use-doctor-gpus", "install-wsl-amd-smi"]);
    }

    #[test]
    fn it_is_the_cause_where_the_tool_itself_is_the_program() {
        let failed = Machine::recorded("leftovers")
            .watching(End::Exited(255), "ERROR:root:Drivers not loaded (amdgpu, amd_hsmp)");
        assert_eq!(failed.assert_has(&FAULT).severity, Severity::Info);
        let findings = failed
            .program(|program| program.script = Some("/bin/amd-smi".into()))
            .report()
            .findings;
        let counted = findings.iter().filter(|finding| finding.counts() || finding.id == FAULT.id);
        assert_eq!(
            Vec::from_iter(counted.map(|finding| (finding.id, finding.severity))),
            [(FAULT.id, Severity::Fail)]
        );
    }

    #[test]
    fn a_stock_one_behind_the_wsl_build_is_no_matter() {
        Machine::recorded("apu-amd-smi")
            .install(|install| install.smi_tools.reverse())
            .assert_lacks(&FAULT);
    }

    #[test]
    fn it_is_a_failure_where_an_app_gives_up_over_it() {
        let severity = |text| Machine::log(text).assert_has(&FAULT).severity;
        assert_eq!(severity("RSMI_STATUS_INIT_ERROR\nAMD GPU not detected!"), Severity::Fail);
        assert_eq!(severity("RSMI_STATUS_INIT_ERROR"), Severity::Info);
    }

    #[test]
    fn with_a_rocm_that_the_wsl_build_does_not_suit_the_warning_is_only_harmless() {
        let finding = Machine::log(
            "WSL2, torch 2.14.0+rocm10.1.0\nUserWarning: Can't initialize amdsmi - Error code: 34",
        )
        .assert_has(&FAULT);
        assert!(finding.severity == Severity::Info && finding.summary.contains("is harmless"));
        assert_eq!(fix_ids(&finding), ["use-doctor-gpus"]);
    }

    #[test]
    fn the_tools_own_error_is_not_also_called_unknown_and_a_crash_is_not_called_harmless() {
        let error = "WSL2\nERROR: Unable to get devices (amdgpu not found in modules)";
        assert_eq!(Machine::log(error).report().symptoms, []);
        let later = Machine::log(&format!("{error}\nERROR: no such model")).report();
        assert!(later.note_texts()[0].ends_with("ERROR: no such model"));
        for crash in ["Traceback (most recent call last):", "terminate called", "RuntimeError: smi"]
        {
            let log = Machine::log(&format!("{crash}\nAMDSMI_STATUS_DRIVER_NOT_LOADED"));
            assert_eq!(log.assert_has(&FAULT).summary, FAULT.title);
        }
    }
}
