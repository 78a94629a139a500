use super::{Case, Check, CheckId, Outcome, Weight, matmul_ladder};
use crate::diagnosis::{Subject, missing_libraries};
use crate::facts::{Adapter, ConsumerKind, Fact, PciId, Route, TorchBuild};
use crate::faults;
use crate::inquiry::expandable_segments;
use crate::remedy::Remedy;
use crate::report::{Finding, Severity, Status};

pub(super) static CHECK: Check = Check {
    about: "PyTorch in your own interpreter: import, device count, mem_get_info and the ladder. It \
            tests --python, or else an active virtual or conda environment that has torch, and \
            records which ROCr and librocdxg were really loaded.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: false,
    weight: Weight::Essential,
    run,
};

const FOUNDATIONS: &[CheckId] = &[
    CheckId::Runtime,
    CheckId::Bridge,
    CheckId::HsaAgents,
    CheckId::MatmulLadder,
    CheckId::RocprofilerAgents,
    CheckId::VramAvail,
];

fn run(case: &Case) -> Outcome {
    let subject =
        case.subjects.iter().find(|subject| subject.consumer.kind == ConsumerKind::Python);
    let Some((subject, python)) = subject.zip(case.facts.python()) else {
        return Outcome::skip("no Python environment with torch is in use");
    };
    if let Some(build) = python.torch.known().filter(|build| build.hip.is_none()) {
        return Outcome::of(wrong_build(case, subject, build));
    }
    let trial = subject.inquiry.on(Route::Torch).next().map(|attempt| attempt.last);
    let build = trial.and_then(|trial| trial.observed.torch.as_ref()).or(python.torch.known());
    if build.is_none()
        && python.torch == Fact::Absent
        && (!subject.consumer.named || python.jax_rocm_plugin.is_some())
    {
        return Outcome::skip("the Python environment has no torch");
    }
    let mut outcome = match subject.inquiry.started(Route::Torch) {
        Some(_) if case.request.skip.contains(&CheckId::MatmulLadder) => {
            Outcome::pass("lists the GPU")
        }
        _ => matmul_ladder::climbed(case, subject, &[Route::Torch], FOUNDATIONS),
    };
    if let Some(build) = build.filter(|_| outcome.status == Status::Pass) {
        outcome.summary = format!("{}: {}", build.version, outcome.summary);
    }
    let loaded = trial
        .into_iter()
        .flat_map(|trial| &trial.observed.libraries)
        .map(|file| format!("loaded {file}"));
    let outcome = outcome.showing(loaded).with(case.findings(CheckId::Torch));
    if trial.is_some() { outcome } else { outcome.with(predictions(case, subject)) }
}

fn wrong_build(case: &Case, subject: &Subject, build: &TorchBuild) -> Finding {
    let kind = if build.cuda.is_some() { "CUDA" } else { "CPU" };
    let summary =
        format!("PyTorch {} is a {kind} build, which cannot use an AMD GPU", build.version);
    let finding = faults::CUDA_BUILD_INSTALLED
        .fail(&subject.setting, summary)
        .because("Its version.py has hip = None");
    let has_nvidia =
        case.facts.adapters().iter().map(Adapter::vendor).any(|v| v == Some(PciId::NVIDIA));
    if build.cuda.is_some() && has_nvidia && !subject.consumer.named {
        return Finding {
            severity: Severity::Info,
            ..finding.because("It is probably meant for the NVIDIA card")
        };
    }
    finding
}

/// What the files and variables suggest, where torch was not run.
fn predictions(case: &Case, subject: &Subject) -> Vec<Finding> {
    let is_reported = subject.findings.iter().any(|(check, _)| *check == CheckId::Runtime);
    let needs: Vec<_> =
        subject.consumer.missing_libraries.iter().filter(|_| !is_reported).collect();
    let expandable = expandable_segments(case.facts).map(|variable| {
        let summary =
            format!("{} turns on expandable segments, which have failed on WSL", variable.name());
        let fixes = vec![Remedy::Unset(variable).fix().by_unlinked_user()];
        Finding { fixes, ..faults::EXPANDABLE_SEGMENTS.info(&subject.setting, summary) }
    });
    missing_libraries(&needs, &subject.setting)
        .into_iter()
        .chain(expandable)
        .map(Finding::inferred)
        .collect()
}
