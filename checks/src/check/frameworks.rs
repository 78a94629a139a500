use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::{Subject, missing_libraries};
use crate::facts::{ConsumerKind, Fact, Gfx, Ollama, PythonEnv, Route, Version};
use crate::faults;
use crate::remedy::GFX_OVERRIDE;
use crate::report::{Finding, Severity};
use crate::tables::releases::detects_dxg_by_default;

pub(super) static CHECK: Check = Check {
    about: "Known faults of rocBLAS, vLLM, JAX and Ollama, read from their files. They are \
            information unless the software is what --app names, or is in the Python environment \
            in use.",
    needs: &[CheckId::Platform],
    wsl_only: false,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    let install = match case.facts.install.get() {
        Ok(install) => install,
        Err(reason) => return Outcome::unknown(reason),
    };
    let mut found: Vec<_> =
        case.subjects.iter().filter_map(|subject| missing_kernels(case, subject)).collect();
    let app = case.subjects.iter().find(|subject| subject.consumer.kind == ConsumerKind::App);
    if let Some(app) =
        app.filter(|app| app.findings.iter().all(|(check, _)| *check != CheckId::Runtime))
    {
        let needs: Vec<_> = app.consumer.missing_libraries.iter().collect();
        found.extend(missing_libraries(&needs, &app.setting).map(Finding::inferred));
    }
    if case.facts.uses_dxg() {
        found.extend(
            install.python.known().into_iter().flat_map(|python| python_packages(case, python)),
        );
        found.extend(install.ollama.as_ref().and_then(|ollama| ollama_setup(case, ollama, app)));
    }
    if let Some(app) = app.filter(|app| {
        !app.consumer.links_rocm
            && found.iter().all(|f| f.id != faults::APP_GPU_DETECTION_MISSES_WSL.id)
    }) {
        let name = app.consumer.program.as_ref().map_or("The app", |program| program.file_name());
        let summary = format!(
            "{name} links no ROCm library that we can see, so the system's ROCm was tested instead"
        );
        found.push(Finding {
            fixes: Vec::new(),
            ..faults::APP_GPU_DETECTION_MISSES_WSL.warn(&case.setting, summary).inferred()
        });
    }
    Outcome::pass(found.first().map_or("no known fault", |finding| &finding.summary)).with(found)
}

fn missing_kernels(case: &Case, subject: &Subject) -> Option<Finding> {
    // PyTorch's own ladder goes through rocBLAS, and so settles the question.
    if subject.inquiry.on(Route::Torch).any(|attempt| attempt.device().is_some()) {
        return None;
    }
    let built = subject.consumer.blas_targets.known().filter(|targets| !targets.is_empty())?;
    let wanted: Vec<Gfx> = match (
        subject.inquiry.started(Route::Hsa),
        case.facts.var(GFX_OVERRIDE).and_then(Gfx::from_override),
    ) {
        (Some(trial), _) => trial.observed.devices.iter().filter_map(|device| device.gfx).collect(),
        (None, Some(overridden)) => vec![overridden],
        (None, None) => case.facts.gpus().filter_map(|gpu| gpu.gfx()).collect(),
    };
    // A family, such as gfx110X or gfx11-generic, covers the targets that start like it.
    let covers = |name: &String, gfx: &Gfx| match name.split_once(['X', '-']) {
        Some((family, _)) => gfx.to_string().starts_with(family),
        None => *name == gfx.to_string(),
    };
    let gfx = wanted
        .first()
        .filter(|_| !wanted.iter().any(|gfx| built.iter().any(|name| covers(name, gfx))))?;
    let summary = format!("The rocBLAS of {} has no kernels for {gfx}", subject.consumer.kind);
    let severity =
        if subject.consumer.kind == ConsumerKind::System { Severity::Info } else { Severity::Warn };
    let mut finding =
        Finding::new(&faults::MISSING_GFX_KERNELS, severity, summary, &subject.setting);
    if subject.consumer.kind != ConsumerKind::Python {
        finding.fixes =
            vec![crate::report::Fix::in_wsl(format!("Install a build that includes {gfx}"))];
    }
    Some(finding.because(format!("It has {}", built.join(", "))).inferred())
}

fn python_packages(case: &Case, python: &PythonEnv) -> Vec<Finding> {
    let setting = &case.setting;
    let mut found = Vec::new();
    if let Some(vllm) = &python.vllm {
        let name = format!("vLLM {}", vllm.version);
        if !vllm.has_rocm_extension {
            let mut finding = faults::CUDA_BUILD_INSTALLED.warn(
                setting,
                format!("{name} has no _rocm_C extension, so it is not a ROCm build"),
            );
            finding.fixes = vec![(faults::VLLM_PLATFORM_UNDETECTED.fixes)(setting).remove(0)];
            found.push(finding);
        }
        if vllm.has_rocm_fallback == Fact::Known(false) && !vllm.has_wsl_amdsmi {
            let summary = format!(
                "{name} detects ROCm only through amdsmi, and the stock one cannot start on WSL"
            );
            found.push(faults::VLLM_PLATFORM_UNDETECTED.warn(setting, summary));
        }
        let affected = Version::new([0, 20])..Version::new([0, 29]);
        if vllm.has_uva_runner
            && !vllm.pins_on_rocm
            && Version::leading(&vllm.version).is_some_and(|v| affected.contains(&v))
            && case.facts.var("VLLM_USE_V2_MODEL_RUNNER") != Some("0")
        {
            let summary = format!(
                "{name} may stop with \"UVA is not available\" if it picks its V2 model runner"
            );
            found.push(faults::VLLM_UVA_UNAVAILABLE.info(setting, summary));
        }
    }
    let old_jax = python
        .jax_rocm_plugin
        .as_ref()
        .filter(|p| p.number().is_some_and(|v| v < Version::new([0, 9, 1])));
    found.extend(old_jax.map(|plugin| {
        faults::JAX_KFD_CHECK
            .warn(setting, format!("{plugin} counts GPUs in /sys/class/kfd, and will find none"))
    }));
    let in_use = case.subjects.iter().any(|subject| subject.consumer.kind == ConsumerKind::Python);
    found
        .into_iter()
        .map(|f| Finding {
            severity: if in_use { f.severity } else { Severity::Info },
            ..f.inferred()
        })
        .collect()
}

fn ollama_setup(case: &Case, ollama: &Ollama, app: Option<&Subject>) -> Option<Finding> {
    let app = app.filter(|app| {
        app.consumer.program.as_ref().is_some_and(|p| p.file_name().contains("ollama"))
    });
    let fault = &faults::APP_GPU_DETECTION_MISSES_WSL;
    if !ollama.has_rocm_bundle {
        let summary = format!(
            "Ollama was installed without its ROCm bundle in {}, so it runs on the CPU",
            ollama.folder
        );
        return Some(Finding::new(
            fault,
            if app.is_some() { Severity::Fail } else { Severity::Info },
            summary,
            &case.setting,
        ));
    }
    let needs_no_telling =
        app.and_then(|app| app.consumer.runtime.known()).and_then(detects_dxg_by_default)
            == Some(true);
    (ollama.service_enables_detection == Fact::Known(false) && !needs_no_telling).then(|| {
        let summary = "Ollama's service does not set HSA_ENABLE_DXG_DETECTION=1, which its own ROCm needs before 7.13";
        let mut finding = Finding::new(fault, if app.is_some() { Severity::Warn } else { Severity::Info }, summary.into(), &case.setting);
        finding.fixes[0].summary = "Tell the service to use /dev/dxg".into();
        finding.inferred().or_else(&faults::DXG_DETECTION_UNSET)
    })
}
