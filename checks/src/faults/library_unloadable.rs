use super::librocdxg_missing;
use super::prelude::*;
use crate::evidence::owner::Owner;
use crate::facts::{FilePath, Step};

pub static FAULT: Fault = Fault::new(
    "library-unloadable",
    Detection::Check(CheckId::Runtime),
    "A ROCm library is installed, but cannot be loaded",
    "The library's file exists, but Linux cannot load it. The file is truncated, was built for \
     another kind of machine, cannot be read, or is a symbolic link that leads back to itself.",
)
.rules(&[
    Rule::EachTarget(|target| Vec::from_iter(runtime_on_disk(target))),
    Rule::Explains(Basis::Circumstances, bridge),
    Rule::Explains(Basis::Circumstances, runtime),
])
.fixes(|stack| vec![reinstall(stack.runtime.as_ref(), stack)]);

fn bridge(failed: &FailedTrial) -> Option<Diagnosis> {
    let Fact::Unknown(reason) = &failed.target.consumer.bridge else { return None };
    (failed.is_at_startup() && failed.trial.process.crashed()).then(|| {
        Diagnosis::fail(format!("librocdxg cannot be loaded: {reason}"))
            .under(CheckId::Bridge)
            .fixed_by(librocdxg_missing::install(&failed.target.stack))
    })
}

fn runtime(failed: &FailedTrial) -> Option<Diagnosis> {
    (failed.is_at_startup() && failed.was_refused() && failed.stage().step == Step::Load)
        .then(|| Diagnosis::fail("ROCm's runtime cannot be loaded").under(CheckId::Runtime))
}

/// With no runtime to load, no worker starts, so only the file can show it.
fn runtime_on_disk(target: &Target) -> Option<Diagnosis> {
    let Fact::Unknown(reason) = &target.consumer.runtime else { return None };
    let mut damaged = target.consumer.damaged_files.iter();
    let file = damaged.find(|file| file.file_name().starts_with("libhsa-runtime64"));
    let diagnosis = Diagnosis::fail(format!("ROCm's runtime cannot be loaded: {reason}"));
    Some(diagnosis.fixed_by([reinstall(file, &target.stack)]))
}

fn reinstall(file: Option<&FilePath>, stack: &Stack) -> Fix {
    let fix = |what: &str| Fix::new("reinstall-library", format!("Reinstall {what}"));
    let package = fix("the package that the file belongs to");
    let Some(file) = file else { return package };
    match stack.owner_of(file) {
        Owner::Amd | Owner::Distribution if !stack.without_apt => {
            let owner = r"xargs -d '\n' dpkg -S | cut -d: -f1";
            package
                .run(format!("realpath {} | {owner} | xargs -ro sudo apt reinstall", file.quoted()))
        }
        Owner::TorchWheel => fix("the same version of torch, from where you got it"),
        Owner::SdkWheel => fix("the same version of rocm-sdk-core, from where you got it"),
        Owner::Conda => fix("rocr-runtime in the conda environment"),
        Owner::Ollama => fix("Ollama's ROCm bundle"),
        _ => package,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;
    use crate::testing::{Does, Machine, commands};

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

    #[test]
    fn a_truncated_runtime_is_a_failure_and_goes_back_to_its_owner() {
        let owned_by = |file: &'static str| {
            Machine::recorded("runtime-truncated")
                .consumers(|consumer| consumer.damaged_files = vec![file.into()])
        };
        let amds = owned_by("/opt/rocm/lib/libhsa-runtime64.so.1");
        assert_eq!(amds.report().verdict, Verdict::Broken);
        assert!(commands(&amds.assert_has(&FAULT))[0].ends_with("sudo apt reinstall"));
        let torchs = owned_by("/venv/torch/lib/libhsa-runtime64.so").assert_has(&FAULT);
        assert!(torchs.fixes[0].summary.contains("torch") && commands(&torchs).is_empty());
    }
}
