//! A program written against release 0.1.0 of this crate. It must keep compiling and passing as it
//! is, so add to it, and change nothing in it.
#![allow(deprecated)]

use std::collections::BTreeSet;

use rocdxg_doctor_checks::facts::*;
use rocdxg_doctor_checks::faults::{self, Setting};
use rocdxg_doctor_checks::logs::{self, Collector, HARMLESS, Harmless, Position, Signature};
use rocdxg_doctor_checks::redact::{self, Identity};
use rocdxg_doctor_checks::remedy::{self, Change, Remedy, Variable};
use rocdxg_doctor_checks::report::{
    self, CheckResult, Confirmation, Finding, Fix, Place, Report, Severity, Status, TestedFixes,
    Tool, Verdict,
};
use rocdxg_doctor_checks::tables::{self, devices, drivers, releases, symbols};
use rocdxg_doctor_checks::{CheckId, Probe, judge, next, shell, vram};

fn stacked() -> Facts {
    let report = include_str!("../../tests/reports/0.1.0-stacked.json");
    let report: serde_json::Value = serde_json::from_str(report).unwrap();
    serde_json::from_value(report["facts"].clone()).unwrap()
}

#[test]
fn facts_are_read_planned_from_and_judged() {
    let mut facts = stacked();
    assert_eq!(facts.var("WSL_DISTRO_NAME"), Some("Ubuntu-24.04"));
    assert!(facts.package("libhsa-runtime64-1").is_some() && !facts.is_windows_10());
    let subjects: Vec<&Consumer> = facts.subjects();
    assert_eq!(subjects[0].kind, ConsumerKind::Python);
    assert_eq!(releases::detects_dxg_by_default(subjects[0].runtime.known().unwrap()), Some(false));
    let gpu: &Adapter = facts.gpus().next().unwrap();
    let model: &devices::Model = gpu.model().unwrap();
    assert_eq!((Some(model.gfx), gpu.is_apu()), (gpu.gfx(), false));
    let vram::Vram { total, free } = vram::available(gpu).unwrap();
    assert!(free < total && vram::total(gpu) == Ok(total) && vram::local_heaps(gpu) == [total]);
    let abort = &facts.trials[5].process;
    assert!(
        abort.printed("rocprofiler") && abort.last_output().any(|line| line.contains("agents"))
    );

    let report: Report = judge(facts.clone());
    let (Tool { name, .. }, CheckResult { id, status, .. }) = (&report.tool, &report.checks[0]);
    assert_eq!((*name, *id, *status), (report::TOOL_NAME, CheckId::Platform, Status::Pass));
    assert_eq!((report.schema, report.verdict), (report::SCHEMA, Verdict::Broken));
    assert_eq!(next(&facts), None);

    let last = facts.trials.pop().unwrap();
    let Some(Probe::Trial(plan)) = next(&facts) else { panic!("the last trial is missing") };
    assert_eq!(
        (plan.consumer, plan.route, plan.device),
        (ConsumerKind::Python, Route::Torch, Some(0))
    );
    let remedies: &BTreeSet<Remedy> = &plan.remedies;
    assert!(*remedies == last.plan.remedies && remedies.contains(&Remedy::DisableProfiler));
    assert_eq!(TestedFixes::new(remedies).commands, report.tested_fixes.unwrap().commands);
}

#[test]
fn the_catalogue_is_read() {
    use faults::*;
    #[rustfmt::skip]
    let released: [&Fault; 70] = [
        &NOT_WSL, &WSL1, &WINDOWS_TOO_OLD, &INTEROP_FAILED, &WSL_CONFIG_MALFORMED, &DXG_NOT_EXPOSED,
        &HOST_UNRESPONSIVE, &NO_AMD_ADAPTER, &HOST_DRIVER_MISMATCH, &DRIVER_TIMEOUT_TDR,
        &WDDM_TOO_OLD, &HWS_OFF, &REBAR_OFF, &SEGMENT_TYPES_MISSING, &AMDGPU_MODULE_ON_WSL,
        &HARMLESS_MESSAGE, &ROCM_MISSING, &NATIVE_RUNTIME_ON_WSL, &TORCH_BUNDLED_HSA_RUNTIME,
        &DISTRO_ROCM_PACKAGES_SHADOW, &CONDA_GLIBCXX, &MISSING_ROCM_LIBS, &LIBRARY_UNLOADABLE,
        &WSL_PACKAGE_NOT_PUBLISHED, &WSL_USECASE_REMOVED, &DISTRO_UNSUPPORTED, &SMI_NEEDS_AMDGPU,
        &LIBROCDXG_MISSING, &LIBROCDXG_NOT_ON_LOADER_PATH, &LIBROCDXG_ABI_MISMATCH,
        &LIBDXCORE_MISSING, &TWO_HSA_RUNTIMES, &DIDS_LINE_IGNORED, &LIBROCDXG_BUILD_NEEDS_SDK,
        &GPU_NOT_IN_DEVICE_TABLE, &SECOND_ADAPTER_BREAKS_ENUMERATION, &CONTAINER_MISSING_BRIDGE,
        &CONTAINER_DEV_KFD, &DXG_DETECTION_UNSET, &GPU_HIDDEN, &GFX_OVERRIDE_ASSERT,
        &ROCPROFILER_AGENT_ABORT, &EXPANDABLE_SEGMENTS, &WIN10_VRAM_ZERO,
        &FREE_VRAM_LOWER_THAN_WINDOWS, &VRAM_BELOW_REQUIRED, &FREE_VRAM_DOES_NOT_TRACK,
        &APU_MEMORY_EXCEEDS_VM_RAM, &APU_POOL_CAPPED, &VRAM_OVERCOMMIT_PAGING, &RUNTIME_CRASH,
        &RUNTIME_HANG, &RUNTIME_ERROR, &OUTPUT_FLOOD, &PINNED_COPY_HANG, &COMPUTE_HANG,
        &RDNA2_COMPUTE_HANG, &WRONG_RESULT, &HIP_BROKEN, &WIN10_EXIT_HANG, &STUCK_GPU_PROCESS,
        &IDLE_CPU_SPIN, &CUDA_BUILD_INSTALLED, &MISSING_GFX_KERNELS, &TORCH_DEVICE_QUERY_HANG,
        &TORCH_BROKEN, &VLLM_PLATFORM_UNDETECTED, &VLLM_UVA_UNAVAILABLE, &JAX_KFD_CHECK,
        &APP_GPU_DETECTION_MISSES_WSL,
    ];
    for fault in released {
        assert!(all().any(|own| own.id == fault.id) && find(fault.id).is_some());
    }
    let Fault {
        id, title, explanation, found_by, signatures, severity_in_logs, report, fixes, ..
    } = &DXG_DETECTION_UNSET;
    let id: &'static str = id;
    assert!(id == "dxg-detection-unset" && !title.is_empty() && !explanation.is_empty());
    assert!(matches!(found_by, Detection::Check(CheckId::HsaAgents)));
    assert!(matches!(HARMLESS_MESSAGE.found_by, Detection::LogsOnly(_)));
    assert!(signatures.is_empty() && *severity_in_logs == Severity::Fail);
    let fix = &fixes(&Setting::default())[0];
    assert_eq!(fix.commands, ["export HSA_ENABLE_DXG_DETECTION=1"]);
    assert_eq!(fix.source, report.map(report::link));
    assert!(is_rocm_library("libhipblas.so") && WSL1.is_shown_by("4.4.0-19041-Microsoft"));

    assert_eq!(CheckId::find("rebar").map(CheckId::name), Some("rebar"));
    assert!(CheckId::ALL.iter().all(|check| !check.about().is_empty()));
    assert_eq!(CheckId::Runtime.prerequisites(), [CheckId::Platform]);
}

#[test]
fn findings_and_fixes_are_built() {
    let facts = stacked();
    let setting = Setting::of(&facts).for_gpu(&facts.adapters()[0]);
    assert_eq!(Setting::of_consumer(&facts, None).gfx, setting.gfx);
    let Setting { device_id, gfx, rocm, runtime, bridge, python, wsl_distribution, .. } = setting;
    let setting = Setting {
        device_id,
        gfx,
        rocm,
        runtime,
        bridge,
        python,
        wsl_distribution,
        without_apt: false,
        ..Setting::of_log(&LogFacts::default())
    };
    let own = Fix::in_wsl("Look").run("ls").by_user("a/b");
    let finding = faults::PINNED_COPY_HANG
        .fail(&setting, "It hangs")
        .because("one")
        .because_all(["two".into()])
        .inferred()
        .or_else(&faults::COMPUTE_HANG)
        .first_try(own.clone())
        .cured_by(&Remedy::AvoidPinning)
        .rule_out(&Remedy::DisableSdma);
    assert_eq!((finding.evidence.len(), &finding.also_possible[..]), (2, &["compute-hang"][..]));
    assert!(finding.inferred && finding.fixes[0].tested && finding.fixes[1] == own);
    assert_eq!((finding.fixes.len(), &finding.ruled_out[0]), (4, &Remedy::DisableSdma.fix()));
    assert_eq!(own.standing(), "untested here, confirmed by a user");

    let fault = &faults::HWS_OFF;
    let warning = Finding::new(fault, Severity::Warn, "Off".into(), &setting);
    assert_eq!(warning, fault.warn(&setting, "Off"));
    assert_eq!(Finding { severity: Severity::Info, ..warning }, fault.info(&setting, "Off"));
    let fix = Fix { tested: true, ..Fix::in_windows("a").by_maintainer("a/b") };
    assert_eq!((fix.place, fix.confirmed_by), (Place::Windows, Confirmation::Maintainer));
    assert_eq!(Fix::in_firmware("a").by_unlinked_user().place, Place::Firmware);
}

#[test]
fn remedies_say_what_they_change() {
    let name = |remedy: Remedy| -> &'static str {
        match remedy.change() {
            Change::Set(name, _) | Change::Prepend(name, _) | Change::Unset(name) => name,
        }
    };
    assert_eq!(name(Remedy::EnableDetection), remedy::DETECTION);
    assert_eq!(name(Remedy::AvoidPinning), remedy::PINNING_THRESHOLD);
    assert_eq!(name(Remedy::DisableProfiler), remedy::PROFILER_REGISTRATION);
    assert_eq!(name(Remedy::DisableSdma), remedy::SDMA);
    assert_eq!(name(Remedy::Unset(Variable::HsaOverrideGfxVersion)), remedy::GFX_OVERRIDE);
    assert_eq!(name(Remedy::Preload("/a".into())), "LD_PRELOAD");
    assert_eq!(Remedy::Unset(Variable::HIP_MASKS[0]).command(), "unset HIP_VISIBLE_DEVICES");
    assert_eq!(Variable::ALLOCATOR_SETTINGS[0].name(), "PYTORCH_HIP_ALLOC_CONF");
    assert_eq!(Remedy::LibraryPath("/a".into()).fix().summary, "Put /a on the library path");
    assert_eq!(Remedy::EnableDetection.fix().summary, "Tell ROCm to use /dev/dxg");
    assert_eq!(remedy::pinning_threshold(None), remedy::matrix_bytes(512));
}

#[test]
fn logs_are_collected_and_redacted() {
    let line = "marlo: hsa_init Failed";
    let mut collector = Collector::default();
    for (index, phrase) in collector.phrases().into_iter().enumerate() {
        if collector.wants(index) && line.contains(phrase) {
            collector.see(index, line, Position { file: (0, None), line: 1 });
        }
    }
    let facts = Facts { log: Some(collector.finish()), ..Facts::default() };
    let identity = Identity { users: vec!["marlo".into()], ..Identity::default() };
    let report = judge(identity.redact(&facts).unwrap());
    assert_eq!(
        report.findings[0].evidence[0],
        format!("line 1: {}: hsa_init Failed", redact::USER)
    );
    assert_eq!(identity.redact_text("/home/marlo"), redact::HOME);
    assert!(redact::is_secret_name("HF_TOKEN") && redact::HOST != redact::WINDOWS_HOME);

    let Harmless { key, signatures, why, .. } = &HARMLESS[0];
    let signature: Signature = signatures[0];
    assert!(signature.matches(signature.phrase) && logs::is_harmless(signature.phrase));
    assert!(logs::signatures().any(|(own, _)| own == *key) && !why.is_empty());
    assert!(logs::is_telling(line) && logs::excerpt(line, "hsa_init") == line);
    assert!(logs::messages_of(&faults::DXG_DETECTION_UNSET).any(|phrase| line.contains(phrase)));
    assert!(shell::quote("a b") == FilePath::from("a b").quoted() && shell::is_unprintable('\x1b'));
}

#[test]
fn the_tables_are_read() {
    use releases::*;
    let model = devices::find(PciId(0x1586)).unwrap();
    assert!(devices::is_apu_target(model.gfx) && !devices::is_left_out(model.gfx));
    let adrenalin = drivers::adrenalin(Version::new([32, 0, 23027, 2005]));
    assert_eq!(adrenalin, Some(drivers::OLDEST_FOR_BRIDGE));
    assert!(drivers::paired_with_legacy(Version::new([6, 3, 4])) < adrenalin);
    assert!(symbols::required_by_7_2().all(symbols::is_required) && tables::AS_OF >= "2026");
    assert!(lacks_a_wsl_build(Version::new([7, 0, 2])) && SUPPORTED_UBUNTU.contains(&"24.04"));
    assert!([WINDOWS_11, WINDOWS_WITH_SEGMENT_TYPES].is_sorted());
    assert!([BRIDGE_WITH_APU_FIX, BRIDGE_WITH_WINDOWS_10_FIXES, NEWEST_BRIDGE].is_sorted());
    let rocm = [
        FIRST_ROCM_WITH_BRIDGE,
        INSTALLER_WITHOUT_WSL_USECASE,
        DETECTION_ON_BY_DEFAULT,
        FIRST_ROCM_WITH_IN_TREE_BRIDGE,
        FIRST_ROCM_WITH_VERSIONED_BRIDGE,
    ];
    assert!(rocm.is_sorted() && LEGACY_PACKAGE.contains("wsl") && WSL_AMD_SMI.contains("wsl"));
}
