//! Every machine of the rig. Its recording is judged in plain `cargo test`, and the rig then checks
//! that the recording is still true.

use rig::recordings;
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::faults::{self, Detection};
use serde::Deserialize;

use crate::support::*;

const TOKEN: &str = "hf_PlantedTokenPlantedToken1234";

macro_rules! machines {
    ($($machine:ident $(($options:literal))? => $expected:literal;)*) => {
        const EXPECTED: &[(&str, &str)] = &[$((stringify!($machine), $expected)),*];
        $(
            mod $machine {
                #[test]
                fn recorded() {
                    super::judge(&stringify!($machine).replace('_', "-"), $expected);
                }

                #[test]
                #[ignore = "needs the rig: run tests/run"]
                fn live() {
                    let machine = stringify!($machine).replace('_', "-");
                    super::examine(&machine, concat!($($options)?), $expected);
                }
            }
        )*
    };
}

// machine("options of run") => "verdict: severity:id ...", where * marks a finding with a tested fix.
machines! {
    apu_before_card => "ready: info:integrated-gpu-chosen";
    apu_pool_capped => "degraded: warn:apu-pool-capped";
    apu_unified => "ready:";
    bridge_aborts => "broken: fail:runtime-crash";
    bridge_fails => "broken: fail:runtime-error";
    bridge_floods => "broken: fail:runtime-hang info:output-flood";
    bridge_link_dangling => "broken: fail:librocdxg-not-on-loader-path";
    bridge_missing => "broken: fail:librocdxg-missing";
    bridge_off_path => "broken: fail:librocdxg-not-on-loader-path*";
    bridge_segfaults => "broken: fail:runtime-crash";
    bridge_too_old => "broken: fail:librocdxg-abi-mismatch";
    bridge_truncated => "broken: fail:library-unloadable";
    bridge_wedges => "broken: fail:runtime-hang warn:stuck-gpu-process";
    build_22000 => "degraded: warn:windows-too-old warn:segment-types-missing";
    card_nearly_full => "degraded: warn:gpu-out-of-memory";
    windows_10 => "broken: fail:win10-vram-zero fail:pinned-copy-hang* \
        warn:windows-too-old warn:segment-types-missing warn:stuck-gpu-process \
        info:hws-off";
    healthy => "ready:";
    missing_vram => "ready: info:free-vram-lower-than-windows info:distro-unsupported";
    pytorch_abort => "broken: fail:rocprofiler-agent-abort* info:apu-memory-exceeds-vm-ram";
    apu_amd_smi => "ready: info:apu-memory-exceeds-vm-ram info:smi-needs-amdgpu";
    wrong_results("--repeat 5") => "broken: fail:wrong-result";
    chinese_windows => "ready:";
    conda_glibcxx("--passive") => "broken: fail:conda-glibcxx";
    container_empty_mount => "broken: fail:container-missing-bridge";
    container_no_device => "broken: fail:container-missing-bridge";
    container => "ready:";
    d3d12_hangs => "broken: fail:gpu-fails-without-rocm";
    d3d12_without_rocm => "broken: fail:rocm-missing";
    deep("--deep") => "ready:";
    detection_true => "broken: fail:dxg-detection-unset*";
    detection_unset => "broken: fail:dxg-detection-unset*";
    device_lost => "ready: info:gpu-device-lost";
    dispatch_hang => "broken: fail:compute-hang";
    distro_shadow => "broken: fail:distro-rocm-packages-shadow";
    dxcore_off_path => "broken: fail:libdxcore-missing*";
    dxg_private => "broken: fail:dxg-not-exposed";
    fence_lost => "ready: info:host-unresponsive";
    fence_never_wakes => "ready: info:host-unresponsive";
    found_many => "ready:";
    found_wheels => "inconclusive: info:apu-memory-exceeds-vm-ram info:rocm-missing";
    four_gpus => "broken: fail:win10-vram-zero fail:librocdxg-not-on-loader-path* \
        fail:dxg-detection-unset* fail:rocprofiler-agent-abort* \
        warn:windows-too-old warn:segment-types-missing info:hws-off \
        info:rebar-off";
    frozen_free_figure => "ready: info:free-vram-does-not-track";
    german_windows => "ready:";
    gpu_hidden_from_hip => "broken: fail:gpu-hidden*";
    gpu_hidden => "broken: fail:gpu-hidden*";
    gpu_reset => "broken: fail:compute-hang warn:driver-timeout-tdr";
    gpu_support_off => "broken: fail:dxg-not-exposed";
    hip_without_comgr => "broken: fail:hip-broken";
    host_silent => "broken: fail:host-unresponsive";
    hws_off => "ready: info:hws-off";
    interop_hangs => "ready: info:interop-failed info:interop-failed";
    kernel_complaints => "degraded: warn:dxg-channel-congested warn:dxg-allocation-failed \
        warn:vm-out-of-memory info:dxg-call-failed";
    late_error("--duration 60") => "broken: fail:gpu-error-under-load";
    late_wrong_result("--duration 60") => "broken: fail:wrong-result";
    leftovers => "ready: info:wsl-config-malformed info:driver-timeout-tdr \
        info:dids-line-ignored info:app-gpu-detection-misses-wsl \
        info:amdgpu-module-on-wsl info:smi-needs-amdgpu info:container-dev-kfd";
    legacy_beside_nvidia("--passive") => "degraded: warn:second-adapter-breaks-enumeration";
    legacy_on_native("--passive") => "broken: fail:libdxcore-missing";
    legacy_other_driver("--passive") => "ready: info:host-driver-mismatch";
    legacy_override("--passive") => "broken: fail:gfx-override-assert";
    legacy("--passive") => "ready:";
    lemonade("--app lemond") => "ready:";
    miopen_broken => "broken: fail:miopen-broken*";
    miopen_slow => "degraded: warn:torch-operation-slow*";
    mixed_adapters => "ready: info:gpu-not-in-device-table";
    native_runtime => "broken: fail:native-runtime-on-wsl";
    no_amd_adapter => "broken: fail:no-amd-adapter";
    no_dxg => "broken: fail:dxg-not-exposed";
    no_interop => "ready:";
    no_rocm => "broken: fail:rocm-missing";
    old_driver => "ready:";
    old_frameworks => "degraded: warn:vllm-platform-undetected warn:jax-kfd-check \
        info:vllm-uva-unavailable";
    old_ubuntu => "broken: fail:rocm-missing warn:distro-unsupported";
    old_wddm_driver => "degraded: warn:segment-types-missing info:wddm-too-old";
    ollama_igpu("--app /opt/ollama/bin/ollama") => "degraded: warn:ollama-skips-integrated-gpu \
        info:two-hsa-runtimes";
    ollama_old_bundle("--app /opt/ollama/bin/ollama") => "broken: fail:native-runtime-on-wsl";
    ollama("--app /opt/ollama/bin/ollama") => "ready: info:two-hsa-runtimes";
    overcommitted => "degraded: warn:vram-overcommit-paging";
    override_malformed => "broken: fail:gfx-override-assert*";
    override_wrong => "broken: fail:gfx-override-assert*";
    package_not_published => "broken: fail:rocm-missing warn:wsl-package-not-published";
    paging_silent => "broken: fail:paging-stalled";
    pin_refused("--deep") => "ready:";
    plain_linux => "broken: fail:not-wsl";
    profiler_unused => "ready: info:rocprofiler-agent-abort";
    pyenv => "ready: info:apu-memory-exceeds-vm-ram";
    queries_blank => "ready:";
    queries_refused => "ready:";
    rdna2_hang => "broken: fail:rdna2-compute-hang*";
    rdna2_working => "ready:";
    rebar_off => "ready: info:rebar-off";
    rocm_10_1_overwritten("--passive") => "broken: fail:librocdxg-abi-mismatch";
    rocr_only => "ready:";
    runtime_truncated => "broken: fail:library-unloadable";
    safe_mode => "broken: fail:dxg-not-exposed";
    sdk_devel => "broken: fail:librocdxg-not-on-loader-path* info:apu-memory-exceeds-vm-ram info:smi-needs-amdgpu";
    sdk_preloads("--passive") => "ready: info:apu-memory-exceeds-vm-ram info:smi-needs-amdgpu";
    second_radeon_wrong => "broken: fail:wrong-result";
    settings_ignored => "ready: info:wsl-config-malformed info:wsl-config-malformed \
        info:wsl-config-malformed";
    slow_settings => "ready: info:debug-variable-set info:model-on-windows-drive";
    sometimes_wrong => "broken: fail:wrong-result";
    three_faults => "broken: fail:librocdxg-not-on-loader-path* fail:dxg-detection-unset* \
        fail:rocprofiler-agent-abort*";
    stalls_once => "degraded: warn:intermittent-stall";
    torch_amdsmi => "degraded: warn:torch-amdsmi-miscount";
    torch_attention_nans => "broken: fail:torch-operation-wrong*";
    torch_broken => "broken: fail:torch-broken";
    torch_cpu => "broken: fail:cuda-build-installed";
    torch_expandable => "broken: fail:expandable-segments*";
    torch_hidden_comgr => "ready: info:hip-broken";
    torch_hipblaslt => "broken: fail:torch-operation-failed*";
    torch_missing_library => "broken: fail:missing-rocm-libs";
    torch_modest_gpu => "ready: info:torch-operation-not-offered info:torch-operation-not-offered";
    torch_movable_runtime => "broken: fail:torch-bundled-hsa-runtime";
    torch_needs_mpi => "broken: fail:torch-broken";
    torch_no_compiler => "degraded: warn:triton-toolchain-missing*";
    torch_no_headers => "degraded: warn:triton-toolchain-missing*";
    torch_no_kernels => "broken: fail:missing-gfx-kernels";
    torch_old_hip("--passive") => "broken: fail:hip-too-old-for-runtime";
    torch_old_runtime => "broken: fail:torch-bundled-hsa-runtime";
    torch_over_old_system => "ready: info:apu-memory-exceeds-vm-ram info:native-runtime-on-wsl \
        info:smi-needs-amdgpu";
    torch_own_comgr => "ready:";
    torch_own_runtime => "ready:";
    torch_query_hang => "broken: fail:torch-device-query-hang";
    torch_slow_import => "ready:";
    torch_triton => "ready:";
    torch => "ready:";
    torch_without_system => "broken: fail:torch-bundled-hsa-runtime";
    torchvision_mismatch => "degraded: warn:torchvision-mismatch";
    two_radeons => "ready:";
    unlisted_gpu => "broken: fail:gpu-not-in-device-table";
    unpin_hang_in_hip => "broken: fail:pinned-copy-hang*";
    unpin_hang => "broken: fail:pinned-copy-hang";
    usecase_removed => "broken: fail:rocm-missing warn:wsl-usecase-removed";
    vllm_wsl_amdsmi => "ready:";
    vram_bad_address("--deep") => "broken: fail:vram-corrupt";
    vram_paged_out("--only bandwidth") => "degraded: warn:vram-as-slow-as-bus";
    win10_exit_hang => "broken: fail:win10-exit-hang warn:windows-too-old \
        warn:segment-types-missing warn:stuck-gpu-process info:hws-off";
    win10_working => "degraded: warn:windows-too-old warn:segment-types-missing info:hws-off";
    windows_docker => "ready: info:container-missing-bridge";
    wrong_above_512 => "broken: fail:wrong-result";
    wrong_radeon_hidden => "ready: info:wrong-result";
    wsl1 => "broken: fail:wsl1";
}

fn judge(machine: &str, expected: &str) {
    let report = triage_facts(&recordings::load(machine).unwrap());
    assert_eq!(outline(&report), expected);
    assert_fits_the_schema(&report);

    // A command is folded only between words, and a path not at all, so one word may overflow.
    let table = doctor(&["triage"], report.to_string()).stdout;
    let fixes = items(&report, "findings").iter().flat_map(|finding| items(finding, "fixes"));
    let commands: Vec<_> = fixes.flat_map(|fix| items(fix, "commands")).collect();
    for line in table.lines().filter(|line| line.chars().count() > 80) {
        let word = line.trim().trim_end_matches(" \\");
        let is_in_a_command = commands.iter().any(|text| text.as_str().unwrap().contains(word));
        let is_one_word = is_in_a_command && shlex::split(word).unwrap().len() == 1;
        let is_a_path = word.contains('/') && !word.trim_start_matches("- ").contains(' ');
        assert!(is_one_word || is_a_path, "too wide: {line}");
    }
}

fn examine(machine: &str, options: &str, expected: &str) {
    // The machines that take options are mostly those that measure a speed.
    let rig = if options.is_empty() { Rig::new(machine) } else { Rig::new(machine).alone() };
    // One run gives three formats, so they are all of the same facts.
    let ran = rig.sh(&format!(
        "HF_TOKEN={TOKEN} GITHUB_STEP_SUMMARY=/rig/share/summary.md \
         rocdxg-doctor run --yes --format github --output /rig/share/report.json {}",
        quick_with(options)
    ));
    let (json, markdown) = (rig.read("report.json"), rig.read("summary.md"));
    let report = serde_json::from_str(&json).unwrap();
    assert_eq!(outline(&report), expected, "{}", ran.stdout);
    let status = [("broken", 1), ("inconclusive", 3)]
        .into_iter()
        .find(|(verdict, _)| expected.starts_with(verdict));
    assert_eq!(ran.status, status.map_or(0, |(_, status)| status));
    // Standard error has the warning before a test that may get stuck, and nothing else.
    let hazard = rocdxg_doctor_checks::hazard(&Facts::deserialize(&report["facts"]).unwrap());
    assert_eq!(unwrapped(&ran.stderr), hazard.unwrap_or_default());
    assert!(markdown.chars().count() <= 65_536);

    for saved in [&json, &markdown] {
        let again = triage(saved);
        for key in ["verdict", "findings", "checks", "facts"] {
            assert_eq!(again[key], report[key], "triage differs from the run in {key}");
        }
    }
    let table = doctor(&["triage"], &json).stdout;
    for format in [&json, &markdown, &table, &ran.stdout] {
        for private in ["marlo", "orchid", "Quill", TOKEN, "\x1b"] {
            assert!(!format.contains(private), "{private} is in:\n{format}");
        }
    }

    let facts = steady_facts(&report);
    if is_updating() {
        recordings::save(machine, &facts).unwrap();
    }
    let change = json_patch::diff(&recordings::load(machine).unwrap(), &facts);
    assert!(change.is_empty(), "the recording is stale (INSTA_UPDATE=always tests/run): {change}");
}

#[test]
fn every_machine_is_listed() {
    let mut listed: Vec<_> = EXPECTED.iter().map(|(name, _)| name.replace('_', "-")).collect();
    listed.sort();
    assert_eq!(listed, rig::Machine::names());
}

/// These need an option, a limit or another process, and are shown in this folder's other files.
const SHOWN_ELSEWHERE: [&str; 14] = [
    "program-waits-for-gpu",
    "program-compiles-kernels",
    "vm-swapping",
    "vram-below-required",
    "gpus-below-required",
    "process-limit-too-low",
    "idle-cpu-spin",
    "program-failed",
    "sandbox-hides-gpu",
    "cpu-fallback",
    "gpu-memory-fault",
    "container-nvidia-runtime",
    "container-legacy-runtime",
    "container-shm-too-small",
];

/// A fault's own tests start from facts. A machine shows that the probes can gather such facts.
#[test]
fn every_fault_has_a_machine_that_shows_it() {
    let shows = |expected: &str, id: &str| expected.split([' ', ':', '*']).any(|word| word == id);
    let detected = faults::all().filter(|fault| matches!(fault.found_by, Detection::Check(_)));
    for id in detected.map(|fault| fault.id).filter(|id| !SHOWN_ELSEWHERE.contains(id)) {
        assert!(EXPECTED.iter().any(|(_, expected)| shows(expected, id)), "no machine shows {id}");
    }
}
