//! The same message means different things, or nothing, depending on the lines around it.

use serde_json::{Value, json};

use crate::support::*;

const WSL: &str = "WSL environment detected.";
const AGENT: &str = "  Name:    gfx1100\n  Device Type:    GPU";
const INIT_FAILED: &str = "hsa_init Failed, possibly no supported GPU devices";
const NO_HIP_GPUS: &str = "RuntimeError: No HIP GPUs are available";
const NO_GGML_GPUS: &str =
    "ggml_cuda_init: failed to initialize ROCm: no ROCm-capable device is detected";
const NO_AMDSMI: &str = "ROCm platform is not available because: No module named 'amdsmi'";
const EVENT_THREAD: &str = "#3 0x00007f in rocr::core::Runtime::AsyncEventsLoop(void*) ()";
const NO_DXG: &str = "ls: cannot access '/dev/dxg': No such file or directory";

fn report(lines: &[&str]) -> Value {
    triage(lines.join("\n"))
}

#[test]
fn innocent_lines_raise_no_alarm() {
    for lines in [
        &[NO_AMDSMI][..],
        &[
            WSL,
            "msg=\"failure during llama-server GPU discovery\"",
            "msg=\"dropping ROCm device: no rocblas support\" gfx_target=gfx1036",
            "msg=\"inference compute\" library=ROCm compute=gfx1100",
        ],
        &[WSL, AGENT, "No more driver timeouts, and it freezes the encoder on the GPU."],
        &[WSL, AGENT, "GPU: RX 7900 XTX", "Uninstalling torch-2.5.1+cu124:"],
        &[WSL, AGENT, "cudaMalloc failed: out of memory", "retrying without pipeline parallelism"],
        &[WSL, AGENT, "Returned hipErrorNoBinaryForGpu : continue parsing remaining modules"],
        &[WSL, "GPU: RX 7900 XTX", "ROCm available: True", "CUDA available: False"],
        &["RuntimeError: Torch is not able to use GPU"],
        &[WSL, "  Device Type:    CPU", AGENT, "*** Done ***"],
        &["Total VRAM 98304 MB, total RAM 31726 MB"],
        &[WSL, NO_AMDSMI, "Automatically detected platform rocm."],
        &["No WDDM adapters found.", "ggml_cuda_init: found 1 ROCm devices:"],
        &[WSL, "ROCR: unsupported GPU", AGENT],
        &["version `GLIBCXX_3.4.30' not found (required by /env/scipy/_x.so)"],
        &[WSL, EVENT_THREAD],
        &["msg=\"no compatible GPUs were discovered\""],
        &["$ docker run -it image", NO_DXG],
        &["E: Failed to fetch hsa-runtime-rocr4wsl-amdgpu_25.30_amd64.deb"],
        &["Total VRAM 49040 MB, total RAM 32000 MB", "Device: cuda:0 AMD Radeon Pro W7900"],
        &[WSL, "TensileLibrary_lazy_gfx1030.dat", AGENT],
    ] {
        assert_eq!(outline(&report(lines)), "inconclusive:", "{lines:?}");
    }
}

#[test]
fn other_platforms_are_recognised() {
    for sign in [
        "configuration: depth=32 driver=amdgpu latency=0",
        "ggml_vulkan: 0 = AMD Radeon Graphics (RADV GFX1151)",
        "Unable to open /dev/kfd read-write: Permission denied",
        "Linux box 6.12.1-arch1-1 #1 SMP x86_64 GNU/Linux",
        "ROCk module is loaded\nstat(\"/dev/dxg\") = -1 ENOENT (No such file or directory)",
    ] {
        assert_eq!(outline(&report(&[sign, INIT_FAILED])), "inconclusive: info:not-wsl", "{sign}");
    }
    let laptop = [
        "torch 2.5.1+cu124",
        "Is CUDA available: False",
        "GeForce RTX 4060",
        "AMD Radeon(TM) Graphics",
    ];
    assert_eq!(outline(&report(&laptop)), "inconclusive: info:not-wsl");
}

#[test]
fn context_picks_the_cause() {
    for (cause, lines) in [
        ("dxg-not-exposed", &[NO_DXG, INIT_FAILED][..]),
        (
            "dxg-not-exposed",
            &["docker run", "adding custom device \"/dev/dxg\": no such file or directory"],
        ),
        ("dxg-detection-unset", &["torch 2.5.1+rocm6.2", "ii rocm-core 7.2.1.70201", INIT_FAILED]),
        (
            "dxg-detection-unset",
            &["HSA_ENABLE_DXG_DETECTION=0 /opt/rocm/core-7.14/bin/rocminfo", INIT_FAILED],
        ),
        ("dxg-detection-unset", &[WSL, NO_GGML_GPUS]),
        (
            "gpu-not-in-device-table",
            &["HSA_ENABLE_DXG_DETECTION: \"1\"", "ii rocdxg-roct 1.2.2", INIT_FAILED],
        ),
        ("native-runtime-on-wsl", &[INIT_FAILED, "### ROCm Version", "", "6.4.2"]),
        (
            "native-runtime-on-wsl",
            &["> ### ROCm Version\r", "> \r", "> ROCm 6.1.0\r", NO_GGML_GPUS],
        ),
        ("torch-bundled-hsa-runtime", &[AGENT, "torch 2.9.1+rocm7.2.1", NO_HIP_GPUS]),
        ("torch-bundled-hsa-runtime", &["/opt/rocm-7.2.1", "torch 2.5.1+rocm6.2", NO_HIP_GPUS]),
        ("gpu-hidden", &[AGENT, "$ HIP_VISIBLE_DEVICES=1 python main.py", NO_HIP_GPUS]),
        (
            "cuda-build-installed",
            &["WSL2, with an RX 9070 XT", "Found no NVIDIA driver on your system."],
        ),
        ("app-gpu-detection-misses-wsl", &[WSL, AGENT, "no compatible GPUs were discovered"]),
        (
            "amdgpu-module-on-wsl",
            &["On WSL2:", "/lib/modules/6.8.0-45-generic", "amdgpu dkms failed for running kernel"],
        ),
        (
            "wsl-package-not-published",
            &["E: Paket hsa-runtime-rocr4wsl-amdgpu kann nicht gefunden werden."],
        ),
        ("vllm-platform-undetected", &[WSL, NO_AMDSMI]),
        ("idle-cpu-spin", &["python takes 200% CPU", EVENT_THREAD]),
    ] {
        assert_eq!(report(lines)["findings"][0]["id"], cause, "{lines:?}");
    }
}

#[test]
fn a_processors_name_is_not_the_gpus() {
    let report = report(&["AMD Ryzen 7 7840HS w/ Radeon 780M Graphics", "AMD Radeon RX 7900 XTX"]);
    assert_eq!(report["facts"]["log"]["gpu"], "AMD Radeon RX 7900 XTX");
}

#[test]
fn lines_of_different_files_have_no_order() {
    let folder = tempfile::tempdir().unwrap();
    let blames_detection = |texts: [&str; 2]| {
        let files = ["a", "b"].map(|name| folder.path().join(name).display().to_string());
        files.iter().zip(texts).for_each(|(file, text)| std::fs::write(file, text).unwrap());
        let report = doctor(&["triage", "--json", &files[0], &files[1]], "").json();
        report["findings"][0]["id"] == "dxg-detection-unset"
    };
    let setting = "\n\n\n\n\nHSA_ENABLE_DXG_DETECTION=1";
    let advised = format!("{INIT_FAILED}\ntry HSA_ENABLE_DXG_DETECTION=1");
    for failure in [INIT_FAILED, &advised] {
        assert!(!blames_detection([setting, failure]) && !blames_detection([failure, setting]));
    }
    assert!(blames_detection([&advised, &advised]));
}

#[test]
fn with_no_known_fault_it_shows_the_facts_the_first_error_and_the_next_step() {
    let lines = [
        WSL,
        "GPU: RX 7800 XT",
        "    raise KeyError(name)",
        "KeyError: 'lora_unet'",
        "Error: the job failed",
    ];
    let table = doctor(&["triage"], lines.join("\n")).prose();
    for words in ["gfx1101", "line 4: KeyError: 'lora_unet'", "rocdxg-doctor run -- COMMAND"] {
        assert_has(&table, words);
    }
    // Beside a known fault, nothing quotes that line, so it is not kept.
    assert!(!report(&[&lines[..], &[INIT_FAILED]].concat()).to_string().contains("lora_unet"));
}

#[test]
fn a_thread_is_diagnosed_for_whoever_opened_it() {
    let (opener, other) = ("RuntimeError: UVA is not available", "My RX 580 says: hsa_init Failed");
    let page = format!("A title\nopener commented on May 4\n{opener}\nother commented\n{other}\n");
    let post = |login, body| json!({"author": {"login": login}, "body": body});
    let mut issue = post("opener", opener);
    issue["comments"] = json!([post("other", other)]);
    for text in [page, issue.to_string()] {
        let report = triage(&text);
        assert_eq!(outline(&report), "broken: fail:vllm-uva-unavailable", "{text}");
        assert_eq!(report["facts"]["log"]["gpu"], Value::Null);
        assert_has(&report["notes"], "Only the posts of the person who opened the thread");
    }
}

#[test]
fn a_bare_carriage_return_ends_a_line() {
    let report = triage("step 1 of 9\rstep 2 of 9\rSegmentation fault\r\n");
    let seen = &report["symptoms"][0];
    assert_eq!(
        [&seen["kind"], &seen["line"], &seen["text"]],
        [&json!("crash"), &json!(3), &json!("Segmentation fault")]
    );
}
