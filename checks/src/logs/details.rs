//! Drawing the GPU, versions and memory figures out of lines.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{Bytes, Gfx, LogFacts, PciId, Version};
use crate::messages::values::{free_and_total, rocm_release};
use crate::pattern::ascii;

type Extract = fn(&str, &mut LogFacts) -> bool;

pub(super) static EXTRACTORS: &[(&str, Extract)] = &[
    ("Radeon", gpu),
    ("gfx1", gfx),
    ("gfx9", gfx),
    ("Chip ID:", |line, log| device_id(line, "(0x", log)),
    ("VEN_1002&DEV_", |line, log| device_id(line, "VEN_1002&DEV_", log)),
    ("ROCm version: ", |line, log| rocm(Version::after("ROCm version: ", line), log)),
    ("/opt/rocm-", |line, log| rocm(Version::after("/opt/rocm-", line), log)),
    ("/opt/rocm/core-", |line, log| rocm(Version::after("/opt/rocm/core-", line), log)),
    ("### ROCm Version", form_answer),
    ("/rocm/apt/", |line, log| rocm(Version::after("/rocm/apt/", line), log)),
    ("rocm-core", |line, log| rocm(number_after("rocm-core", line), log)),
    ("ROCm ", |line, log| rocm(Version::after("ROCm ", line), log)),
    ("rocdxg-roct", |line, log| keep(&mut log.librocdxg, number_after("rocdxg-roct", line))),
    ("librocdxg.so.1.", |line, log| {
        keep(&mut log.librocdxg, Version::after("librocdxg.so.", line))
    }),
    ("10.0.19", windows_build),
    ("10.0.2", windows_build),
    ("Total VRAM ", comfyui_memory),
    ("MiB free", llama_memory),
    ("(4096,", memory_pair),
    ("mem_get_info", memory_pair),
];

/// The first value found stays.
fn keep<T>(slot: &mut Option<T>, value: Option<T>) -> bool {
    if slot.is_none() {
        *slot = value;
    }
    slot.is_some()
}

fn number_after(marker: &str, line: &str) -> Option<Version> {
    let rest = line.split_once(marker)?.1;
    Some(Version::leading(rest.trim_start_matches([' ', '\t', '_', '(']))?.truncated(3))
}

fn gpu(line: &str, log: &mut LogFacts) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"RX|XTX?|GRE|PRO|Pro|AI|VII|Graphics|[A-Za-z]?\d{3,5}[A-Za-z]{0,2}";
        ascii(&format!(r"(with\s*|w/\s*)?Radeon(?:\(TM\))?((?:\s*(?:{word})\b){{0,5}})"))
    });
    // "with Radeon Graphics" is part of a CPU's name.
    let found = NAME.captures(line).filter(|found| found.get(1).is_none() && !found[2].is_empty());
    let model = found.map(|found| found[2].split_whitespace().collect::<Vec<_>>().join(" "));
    keep(&mut log.gpu, model.map(|model| format!("AMD Radeon {model}")))
}

fn gfx(line: &str, log: &mut LogFacts) -> bool {
    // A line with several targets lists what a library supports, not what the machine has.
    // So does a listing of kernel files, unless it complains that one is missing.
    if line.contains("_gfx") && !line.contains("No such file") && !line.contains("Cannot") {
        return false;
    }
    let target = Gfx::find(line);
    let is_alone =
        |own: &Gfx| line.matches("gfx").count() == line.matches(&own.to_string()).count();
    keep(&mut log.gfx, target.filter(is_alone))
}

fn device_id(line: &str, marker: &str, log: &mut LogFacts) -> bool {
    let digits = line.split_once(marker).and_then(|(_, rest)| rest.get(..4));
    keep(&mut log.device_id, digits.and_then(|hex| u16::from_str_radix(hex, 16).ok()).map(PciId))
}

fn rocm(version: Option<Version>, log: &mut LogFacts) -> bool {
    keep(&mut log.rocm, version.and_then(rocm_release))
}

/// The answer to a question of AMD's issue form, which ends the text.
fn form_answer(text: &str, log: &mut LogFacts) -> bool {
    let answer = text.split_whitespace().next_back().unwrap_or_default();
    let is_a_number = answer.chars().all(|c| c.is_ascii_digit() || c == '.');
    rocm(Version::leading(answer).filter(|_| is_a_number), log)
}

fn windows_build(line: &str, log: &mut LogFacts) -> bool {
    // These carry the number of the SDK that something was built with.
    let is_an_sdk = ["DXCore", "Kits", "SDK"].iter().any(|name| line.contains(name));
    static BUILD: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"10\.0\.(19[0-9]{3}|[23][0-9]{4})(?:(?u:[^0-9])|$)"));
    let build = BUILD.captures(line).and_then(|found| found[1].parse().ok());
    keep(&mut log.windows_build, build.filter(|_| !is_an_sdk))
}

fn mib_after(marker: &str, line: &str) -> Option<Bytes> {
    Some(Bytes::mib(Version::after(marker, line)?.parts()[0].into()))
}

fn comfyui_memory(line: &str, log: &mut LogFacts) -> bool {
    keep(&mut log.ram_bytes, mib_after("total RAM ", line));
    keep(&mut log.vram_total_bytes, mib_after("Total VRAM ", line))
}

fn llama_memory(line: &str, log: &mut LogFacts) -> bool {
    static FREE: LazyLock<Regex> = LazyLock::new(|| ascii(r"(\d+)\s*MiB free"));
    let free = FREE.captures(line).and_then(|found| found[1].parse::<u32>().ok());
    keep(&mut log.vram_free_bytes, free.map(|mib| Bytes::mib(mib.into())))
}

fn memory_pair(line: &str, log: &mut LogFacts) -> bool {
    let Some((free, total)) = free_and_total(line) else { return false };
    (log.vram_free_bytes, log.vram_total_bytes) = (Some(free), Some(total));
    true
}
