//! The doctor's speed as ratios to peers in the same run. `benches/run` starts this.
//!
//! It starts itself again inside the rig for the ratios that need a machine.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rocdxg_doctor_checks::logs;
use serde_json::Value;

const DOCTOR: &str = env!("CARGO_BIN_EXE_rocdxg-doctor");
const ENGINES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/engines.toml");
const SLOW_STARTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/slow-starts.toml");
const FASTFETCH_MODULE: &str =
    r#"{"modules": [{"type": "gpu", "temp": true, "driverSpecific": true}]}"#;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("healthy") => on_a_healthy_machine(),
        Some("found-many") => with_a_large_environment(),
        Some("torch") => with_a_program(),
        Some("no-rocm") => with_many_processes(),
        Some(SLOW_STARTS) => with_pytorch(),
        Some(ENGINES) => with_a_container(),
        Some("triage") => {
            build_as_shipped();
            triage();
        }
        Some("containers") => {
            build_as_shipped();
            in_the_rig(ENGINES);
        }
        _ => {
            build_as_shipped();
            println!("| Measure | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|");
            [SLOW_STARTS, "healthy", "no-rocm", "found-many", "torch", ENGINES]
                .into_iter()
                .for_each(in_the_rig);
            triage();
        }
    }
}

/// `cargo bench` gives the binary's libraries the features that the tests' libraries ask for, such
/// as Unicode tables, and it then starts more slowly than the one that users get.
fn build_as_shipped() {
    let build = Command::new(env!("CARGO")).args(["build", "--locked", "--release"]).status();
    assert!(build.unwrap().success());
}

fn in_the_rig(machine: &str) {
    let this = std::env::current_exe().unwrap();
    let inside = Path::new("/rig/share").join(this.file_name().unwrap());
    let mut launcher = Command::new(Path::new(DOCTOR).with_file_name("examples/rig"));
    launcher.arg(machine).arg(inside).arg(machine).env("RIG_SHARE", this.parent().unwrap());
    assert!(launcher.status().unwrap().success());
}

/// Runs a command to its end. A failure would be quick, so it must not count.
fn timed(command: &[&str]) -> (Duration, Output) {
    let start = Instant::now();
    let output = Command::new(command[0]).args(&command[1..]).output().unwrap();
    let elapsed = start.elapsed();
    let is_a_finding = command.contains(&"triage") && output.status.code() == Some(1);
    assert!(output.status.success() || is_a_finding, "{command:?}: {output:?}");
    (elapsed, output)
}

/// Prints the medians of `runs` turns of each, taken alternately after one to warm up.
fn compare(what: &str, target: f64, runs: usize, ours: impl Fn() -> Duration, peer: &[&str]) {
    compare_times(what, target, runs, ours, || timed(peer).0)
}

fn compare_times(
    what: &str,
    target: f64,
    runs: usize,
    ours: impl Fn() -> Duration,
    peer: impl Fn() -> Duration,
) {
    let (mut our_times, mut their_times): (Vec<_>, Vec<_>) =
        (0..=runs).map(|_| (ours(), peer())).skip(1).unzip();
    let [ours, theirs] = [&mut our_times, &mut their_times].map(|times| {
        times.sort();
        times[runs / 2].as_secs_f64() * 1000.0
    });
    println!("| {what} | {ours:.1} ms | {theirs:.1} ms | {:.3} | {target} |", ours / theirs);
}

/// The most memory that the process itself had resident, its children aside.
fn report_peak_memory(what: &str, target_mib: u32, command: &[&str]) {
    let mut child =
        Command::new(command[0]).args(&command[1..]).stdout(Stdio::null()).spawn().unwrap();
    let mut peak_kib = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak_kib = field.map_or(peak_kib, |kib| kib.parse().unwrap());
        std::thread::sleep(Duration::from_micros(200));
    }
    println!("| {what} | {:.1} MiB | | | {target_mib} MiB |", peak_kib / 1024.0);
}

fn with_pytorch() {
    let product =
        "import torch; a = torch.tensor([[1.0]], dtype=torch.float32).to('cuda:0'); (a @ a).cpu()";
    let without_the_arithmetic = || {
        fs::write("/rig/log/arithmetic", "").unwrap();
        let elapsed = timed(&["rocdxg-doctor", "run", "--no-history"]).0;
        let products = fs::read_to_string("/rig/log/arithmetic").unwrap();
        elapsed
            - Duration::from_micros(products.lines().map(|line| line.parse::<u64>().unwrap()).sum())
    };
    let what = "A healthy run with PyTorch, against `import torch` and one product";
    compare(what, 1.3, 7, without_the_arithmetic, &["venv/bin/python", "-c", product]);
}

fn on_a_healthy_machine() {
    let passive = || timed(&["rocdxg-doctor", "run", "--passive"]).0;
    compare("`run --passive`, against rocminfo", 1.0, 101, passive, &["rocminfo"]);
    report_peak_memory("A full run's parent process", 20, &["rocdxg-doctor", "run"]);
    fs::write("gpu.jsonc", FASTFETCH_MODULE).unwrap();
    let gpus = || timed(&["rocdxg-doctor", "gpus", "--json"]).0;
    compare(
        "`gpus --json`, against fastfetch",
        2.0,
        101,
        gpus,
        &["fastfetch", "--config", "gpu.jsonc", "--format", "json"],
    );
}

/// Each process has the GPU's device open. If the time grows linearly, the ratio is at most 4.
fn with_many_processes() {
    let gpus_beside = |count: usize| {
        let start = |_| {
            let device = File::open("/dev/dxg").unwrap();
            Command::new("sleep").arg("600").stdin(device).spawn().unwrap()
        };
        let holders = Vec::from_iter((0..count).map(start));
        let (time, output) = timed(&["rocdxg-doctor", "gpus", "--json"]);
        let listing: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(listing["gpus"][0]["processes"].as_array().unwrap().len(), count);
        holders.into_iter().for_each(|mut holder| drop(holder.kill().and_then(|()| holder.wait())));
        time
    };
    let what = "`gpus --json` with 200 GPU processes, against itself with 50";
    compare_times(what, 4.0, 15, || gpus_beside(200), || gpus_beside(50));
}

fn with_a_large_environment() {
    let prefix = Path::new(&std::env::var("HOME").unwrap()).join("ComfyUI/venv");
    let library = prefix.join("lib");
    let packages =
        fs::read_dir(library).unwrap().next().unwrap().unwrap().path().join("site-packages");
    for package in 0..500 {
        let folder = packages.join(format!("package{package}"));
        fs::create_dir(&folder).unwrap();
        (0..100)
            .for_each(|module| fs::write(folder.join(format!("module{module}.py")), "").unwrap());
    }
    let report = timed(&["rocdxg-doctor", "run", "--passive", "--json"]).1.stdout;
    let report: Value = serde_json::from_slice(&report).unwrap();
    assert_eq!(report["facts"]["install"]["known"]["discovered"].as_array().unwrap().len(), 4);
    let passive = || timed(&["rocdxg-doctor", "run", "--passive"]).0;
    compare(
        "`run --passive` that finds four programs, one with 50,000 files, against rocminfo",
        1.0,
        101,
        passive,
        &["rocminfo"],
    );
}

/// The image has what the machine has, ROCr without HIP, so both runs have the same GPU work.
fn with_a_container() {
    timed(&["make-image", "stock"]);
    let start = "docker run --detach --name app --device /dev/dxg -e HSA_ENABLE_DXG_DETECTION=1 \
                 -v /usr/lib/wsl/lib/libdxcore.so:/usr/lib/libdxcore.so \
                 -v /opt/rocm/lib/librocdxg.so:/usr/lib/librocdxg.so stock sleep infinity";
    timed(&Vec::from_iter(start.split(' ')));
    compare_times(
        "`run --container`, against a full run plus three of `docker run IMAGE true`",
        1.0,
        15,
        || timed(&["rocdxg-doctor", "run", "--container", "app"]).0,
        || timed(&["rocdxg-doctor", "run"]).0 + timed(&["docker", "run", "stock", "true"]).0 * 3,
    );
}

/// A training loop on real PyTorch, whose DataLoader starts four workers for each epoch.
fn with_a_program() {
    fs::write("train.py", include_str!("train.py")).unwrap();
    // `times` gives the CPU time of the shell and of all that it has waited for.
    let alone = ["bash", "-c", "/rig/real-torch/bin/python train.py && times > times"];
    let watched = [&["rocdxg-doctor", "run", "--passive", "--"][..], &alone].concat();
    let cpu_time = |command: &[&str]| {
        let _ = fs::remove_file("times");
        let before = cpu_time_of_children();
        Command::new(command[0]).args(&command[1..]).output().unwrap();
        let seconds = |word: &str| {
            let (minutes, seconds) = word.trim_end_matches('s').split_once('m').unwrap();
            minutes.parse::<f64>().unwrap() * 60.0 + seconds.parse::<f64>().unwrap()
        };
        let times = fs::read_to_string("times").expect("the training loop ends well");
        let of_program = Duration::from_secs_f64(times.split_whitespace().map(seconds).sum());
        (cpu_time_of_children() - before, of_program)
    };
    let in_the_same_run = Cell::default();
    compare_times(
        "CPU time of a watched training loop and the doctor, against the loop's share of it",
        1.02,
        5,
        || {
            let (whole, of_program) = cpu_time(&watched);
            in_the_same_run.set(of_program);
            whole
        },
        || in_the_same_run.get(),
    );
    let (ours, peer) = (|| cpu_time(&watched).0, || cpu_time(&alone).0);
    compare_times("The same, against the loop in a run of its own", 1.02, 11, ours, peer);
}

fn cpu_time_of_children() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

/// A server's log, coloured in places or on every line, with a known message every thousand lines.
fn write_log(path: &Path, bytes: usize, is_coloured: bool) {
    let level =
        if is_coloured { "\x1b[1;36m(EngineCore)\x1b[0m \x1b[32mINFO\x1b[0m" } else { "INFO" };
    let mut file = BufWriter::new(File::create(path).unwrap());
    let (mut written, mut number) = (0, 0u64);
    while written < bytes {
        number += 1;
        let line = match number % 1000 {
            0 => format!(
                "pid:{number} tid:0x7f00 [GetSegmentId] Failed to get segment id for type 1\n"
            ),
            1..20 => format!(
                "\x1b[32mINFO\x1b[0m  42%|████▏     | {number}/100000 [00:12<00:17, 3.4it/s]\n"
            ),
            _ => format!(
                "{level} 07-09 21:{:02}:{:02} [loggers.py:118] Engine 000: Avg prompt throughput: {}.1 tokens/s, \
                 Running: {} reqs, GPU KV cache usage: 3.1%\n",
                number / 60 % 60,
                number % 60,
                number % 977,
                number % 7
            ),
        };
        written += file.write(line.as_bytes()).unwrap();
    }
}

fn triage() {
    let folder = tempfile::tempdir().unwrap();
    let [small, coloured, large, phrases] = ["100MB.log", "coloured.log", "1GB.log", "phrases"]
        .map(|name| folder.path().join(name).display().to_string());
    fs::write(&phrases, Vec::from_iter(logs::phrases()).join("\n")).unwrap();
    write_log(small.as_ref(), 100_000_000, false);
    write_log(large.as_ref(), 1_000_000_000, false);
    write_log(coloured.as_ref(), 100_000_000, true);
    for (what, log) in [("100 MB", &small), ("100 MB with colours on every line", &coloured)] {
        let ripgrep = [
            "rg",
            "--no-config",
            "-i",
            "--line-number",
            "--fixed-strings",
            "--file",
            &phrases,
            log,
        ];
        let ours = || timed(&[DOCTOR, "triage", log]).0;
        compare(&format!("`triage` on {what}, against `rg -i`"), 1.5, 11, ours, &ripgrep);
    }
    compare(
        "`triage` on 1 GB, against itself on 100 MB",
        10.0,
        3,
        || timed(&[DOCTOR, "triage", &large]).0,
        &[DOCTOR, "triage", &small],
    );
    report_peak_memory("`triage` on 1 GB", 32, &[DOCTOR, "triage", &large]);

    let line = fs::read_to_string(&small).unwrap().replace('\n', " ");
    fs::write(&small, &line).unwrap();
    let mut file = File::create(&large).unwrap();
    (0..10).for_each(|_| file.write_all(line.as_bytes()).unwrap());
    compare(
        "`triage` on one line of 1 GB, against itself on one of 100 MB",
        10.0,
        3,
        || timed(&[DOCTOR, "triage", &large]).0,
        &[DOCTOR, "triage", &small],
    );
    report_peak_memory("`triage` on one line of 1 GB", 32, &[DOCTOR, "triage", &large]);
}
