use super::dxg_detection_unset;
use super::prelude::*;
use crate::advice::ollama;
use crate::facts::{ConsumerKind, FilePath};
use crate::symptoms::clues::OLLAMA;
use crate::symptoms::no_gpu;
use crate::tables::releases::detects_dxg_by_default;
use crate::variables::DETECTION;

pub static FAULT: Fault = Fault::new(
    "app-gpu-detection-misses-wsl",
    Detection::Check(CheckId::Frameworks),
    "The app set itself up for the CPU, because it saw no AMD GPU",
    "The app works, but runs on the CPU. Many installers detect an AMD GPU by its PCI device, the \
     amdgpu kernel module or /dev/kfd, and WSL has none of these. On WSL, Ollama's installer does \
     not look for an AMD GPU at all, so it leaves out its ROCm bundle, the libraries that it needs \
     for AMD GPUs. If you add the bundle by hand, each update of Ollama deletes it.",
)
.upstream("ollama/ollama/issues/16551")
.signatures(SymptomKind::NoGpu, &[no_gpu::MODEL_ON_THE_CPU])
.condition(holds)
.rules(&[Rule::Machine(|run| Vec::from_iter(of_ollama(run).or_else(|| links_no_rocm(run))))])
.fixes(fixes);

fn of_ollama(run: &Run) -> Option<Diagnosis> {
    let ollama = run.facts.install.known().filter(|_| run.facts.uses_dxg())?.ollama.as_ref()?;
    let app = run
        .target(ConsumerKind::App)
        .filter(|app| app.consumer.program.as_ref().is_some_and(FilePath::is_ollama));
    let if_named = |severity| if app.is_some() { severity } else { Severity::Info };
    if !ollama.has_rocm_bundle {
        let summary = format!(
            "Ollama was installed without its ROCm bundle in {}, so it runs on the CPU",
            ollama.folder
        );
        return Some(match app {
            Some(_) => Diagnosis::fail(summary).explaining_the_runtime(),
            None => Diagnosis::info(summary),
        });
    }
    let needs_no_telling =
        app.and_then(Target::runtime).and_then(detects_dxg_by_default) == Some(true);
    // Where its own environment is known, the trials have shown whether that is enough.
    let is_a_guess = app.is_none() || run.facts.program.is_none();
    (ollama.service_enables_detection == Fact::Known(false) && !needs_no_telling && is_a_guess)
        .then(|| {
            let summary = format!(
                "Ollama's service does not set {DETECTION}=1, which its bundled ROCm needs if it \
                 is older than 7.13"
            );
            let fix = Fix::new(
                "enable-dxg-for-ollama",
                "Tell Ollama's service to use the WSL GPU, /dev/dxg",
            );
            Diagnosis::new(if_named(Severity::Warn), summary)
                .inferred()
                .or_else(&dxg_detection_unset::FAULT)
                .fixed_by([ollama::tell_the_service(fix).by_user("ollama/ollama/issues/16551")])
        })
}

fn links_no_rocm(run: &Run) -> Option<Diagnosis> {
    let app = run
        .target(ConsumerKind::App)
        .filter(|app| !app.consumer.links_rocm && run.facts.program.is_none())?;
    let name = app.consumer.program.as_ref().map_or("The app", FilePath::file_name);
    let summary = format!(
        "{name} does not appear to link to any ROCm library, so it may compute on the CPU. The \
         system's ROCm was tested instead"
    );
    Some(Diagnosis::warn(summary).inferred().fixed_by([]))
}

/// A container is cured by its own options, and never by an install on the host.
fn holds(stack: &Stack) -> Holds {
    let reason = "ROCm itself finds the GPU";
    Holds::likely_if(stack.runtime_has_gpu, reason)
        .or(OLLAMA.suggests(stack, "shows Ollama, which needs a ROCm of its own"))
        .unless(stack.is_in_a_container && !stack.is_measured())
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let summary = "Update the app, or look in its settings for a way to choose the GPU. If neither \
                   helps, tell its authors that WSL has /dev/dxg in place of amdgpu and /dev/kfd";
    let update = Fix::new("update-app", summary);
    match (OLLAMA.is_in(&stack.output) || stack.is_measured(), stack.origin) {
        (true, _) => vec![crate::install::ollama::complete(stack)],
        (false, Some(_)) => vec![update],
        (false, None) => vec![update, crate::install::ollama::complete(stack)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::advice::Action;
    use crate::facts::Install;
    use crate::testing::{Machine, fix_ids, script_behind};

    #[test]
    fn an_ollama_with_its_bundle_and_its_variable_is_clear() {
        assert_eq!(Machine::recorded("leftovers").assert_has(&FAULT).severity, Severity::Info);
        Machine::recorded("ollama").assert_lacks(&FAULT);
    }

    #[test]
    fn an_ollama_without_its_bundle_is_not_told_to_install_rocm_for_the_system() {
        let machine = Machine::recorded("ollama")
            .passive()
            .install(|install| install.ollama.as_mut().unwrap().has_rocm_bundle = false)
            .consumers(|consumer| {
                (consumer.runtime, consumer.bridge) = (Fact::Absent, Fact::Absent)
            });
        let findings = machine.report().findings;
        assert_eq!([findings[0].id, findings[1].id], [FAULT.id, "rocm-missing"]);
        assert!(findings[1].caused_by == Some(FAULT.id) && findings[1].fixes.is_empty());
    }

    #[test]
    fn nothing_is_unpacked_over_a_conda_environment() {
        let machine = Machine::recorded("ollama").install(|install| {
            let ollama = install.ollama.as_mut().unwrap();
            (ollama.folder, ollama.has_rocm_bundle) = ("/envs/llm/lib/ollama".into(), false);
            ollama.is_from_conda = true;
        });
        let script = script_behind(&machine, &FAULT);
        assert!(script.contains("/ollama-rocm\n") && !script.contains("/envs/"), "{script}");
    }

    #[test]
    fn a_service_that_is_not_told_gets_only_the_drop_in() {
        let untold = |install: &mut Install| {
            install.ollama.as_mut().unwrap().service_enables_detection = Fact::Known(false)
        };
        let finding =
            Machine::recorded("ollama").without_program().install(untold).assert_has(&FAULT);
        Machine::recorded("ollama").install(untold).assert_lacks(&FAULT);
        assert_eq!(fix_ids(&finding), ["enable-dxg-for-ollama"]);
        let Action::WriteFile { lines, .. } = &finding.fixes[0].actions[0] else {
            panic!("{finding:?}")
        };
        assert_eq!(lines, &["[Service]", r#"Environment="HSA_ENABLE_DXG_DETECTION=1""#]);
    }

    #[test]
    fn the_bundle_is_unpacked_beside_the_ollama_that_is_there() {
        let script = script_behind(&Machine::recorded("leftovers"), &FAULT);
        assert!(script.contains("\nprefix=/usr\n") && !script.contains("install.sh"), "{script}");
    }

    #[test]
    fn on_wsl_the_installer_stops_before_it_looks_for_a_gpu() {
        let machine =
            Machine::log("WARNING: No NVIDIA/AMD GPU detected. Ollama will run in CPU-only mode.");
        machine.assert_lacks(&FAULT);
        assert_eq!(machine.facts.log.unwrap().origin, Some(Origin::NativeLinux));
    }
}
