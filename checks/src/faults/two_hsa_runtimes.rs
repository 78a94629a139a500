use super::prelude::*;
use crate::advice::common::preload;
use crate::facts::{ConsumerKind, GpuProcess};
use crate::variables::PRELOAD;

const REPORT: &str = "unslothai/unsloth/pull/7295";

pub static FAULT: Fault = Fault::new(
    "two-hsa-runtimes",
    Detection::Check(CheckId::Bridge),
    "librocdxg does not work with the app's own copy of ROCm's runtime",
    "Ollama and prebuilt llama.cpp load their own copy of ROCm's runtime, libhsa-runtime64. \
     librocdxg, the library that connects ROCm to the Windows GPU driver, has to call functions in \
     that copy. Older versions of librocdxg look for the runtime again under another name, and the \
     app then hangs while it loads a model.",
)
.upstream("unslothai/unsloth/pull/7295")
.signatures(
    SymptomKind::MissingLibrary,
    &[Signature::only_if("undefined symbol: hsa_", |line| line.has("librocdxg"))],
)
.reads(&[Input::Variable(PRELOAD)])
.rules(&[
    Rule::EachTarget(|target| Vec::from_iter(private_copy(target))),
    Rule::Machine(in_other_processes),
    Rule::Try(Order::First, |failed| {
        Vec::from_iter(preload_the_systems(failed.target).filter(|_| FAULT.is_shown(&failed.stack)))
    }),
    Rule::CuredBy(cured_by),
])
.fixes(|_| vec![preload("/opt/rocm/lib/libhsa-runtime64.so.1".into()).by_user(REPORT)]);

/// Our worker loads the runtime globally, which an app need not, so no trial can clear this.
fn private_copy(target: &Target) -> Option<Diagnosis> {
    let is_an_app =
        target.consumer.kind == ConsumerKind::App && target.consumer.bridge.known().is_some();
    let own = target.runtime_that(Generation::LoadsBridge).filter(|_| is_an_app)?;
    let system =
        target.facts.system_runtime().filter(|system| system.library.file != own.library.file)?;
    let fix = Fix::new(
        "preload-system-runtime",
        "Start the app with the system's copy of ROCm's runtime",
    )
    .changing(preload_the_systems(target)?);
    let summary = "The app has its own copy of ROCm's runtime beside the system's. That matters \
                   only if it hangs while loading a model";
    let diagnosis = Diagnosis::info(summary).inferred().fixed_by([fix.by_user(REPORT)]);
    Some(
        diagnosis
            .because(target.loads(own))
            .because(format!("the system loads {}", system.library)),
    )
}

fn in_other_processes(run: &Run) -> Vec<Diagnosis> {
    let processes = run.facts.gpu_processes.items().iter();
    let describe = |process: &GpuProcess| {
        let (who, copies) = (process.label(), process.runtime_copies);
        Diagnosis::info(format!("{who} has loaded {copies} different copies of ROCm's runtime"))
            .under(CheckId::GpuProcesses)
    };
    processes
        .filter(|process| process.runtime_copies > 1 && !process.is_stuck())
        .map(describe)
        .collect()
}

fn preload_the_systems(target: &Target) -> Option<EnvChange> {
    Some(EnvChange::prepend(PRELOAD, target.facts.system_runtime()?.library.path.clone()))
}

fn cured_by(_: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    let library = change
        .prepended_to(PRELOAD)
        .filter(|file| file.file_name().starts_with("libhsa-runtime64"))?;
    Some(Diagnosis::fail(FAULT.title).fixed_by([preload(library.clone()).by_user(REPORT)]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, fix_ids};

    #[test]
    fn an_apps_own_copy_is_a_risk_and_a_wheels_is_not() {
        assert_eq!(
            fix_ids(&Machine::recorded("ollama").assert_has(&FAULT)),
            ["preload-system-runtime"]
        );
        Machine::recorded("torch-own-runtime").assert_lacks(&FAULT);
    }

    #[test]
    fn its_message_gets_the_systems_copy_tried() {
        let crash = Does::Crash("librocdxg.so: undefined symbol: hsa_signal_store_screlease");
        assert!(Machine::healthy().run(crash.until(PRELOAD)).assert_has(&FAULT).fixes[0].tested);
    }
}
