//! Drawing the GPU, versions and memory figures out of lines.

use crate::facts::{Bytes, Gfx, LogFacts, PciId, Version};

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
    let Some(at) = line.find("Radeon") else { return false };
    // "with Radeon Graphics" is part of a CPU's name.
    if ["with", "w/"].iter().any(|word| line[..at].trim_end().ends_with(word)) {
        return false;
    }
    const MODEL_WORDS: [&str; 10] =
        ["RX", "XT", "XTX", "GRE", "PRO", "Pro", "AI", "VII", "Graphics", "(TM)"];
    let mut name = String::from("AMD Radeon");
    let rest = line[at + "Radeon".len()..].trim_start_matches("(TM)");
    for word in rest.split_whitespace().take(5) {
        let bare = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_number = (4..=6).contains(&bare.len())
            && bare.chars().all(|c| c.is_ascii_alphanumeric())
            && bare.chars().filter(char::is_ascii_digit).count() >= 3;
        if is_number || MODEL_WORDS.contains(&bare) {
            name = format!("{name} {bare}");
        }
        if bare != word || !name.ends_with(bare) {
            break;
        }
    }
    keep(&mut log.gpu, Some(name).filter(|name| name != "AMD Radeon"))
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
    keep(&mut log.rocm, version.and_then(release))
}

/// A lone number is no ROCm release, and what follows the third is a build.
pub(super) fn release(version: Version) -> Option<Version> {
    (version.parts().len() >= 2).then(|| version.truncated(3))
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
    let builds =
        line.split("10.0.").skip(1).filter_map(|rest| Some(Version::leading(rest)?.parts()[0]));
    let build = builds.into_iter().find(|build| (19000..40000).contains(build));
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
    let before = line.split("MiB free").next().unwrap_or_default();
    let number = before.trim_end().rsplit(|c: char| !c.is_ascii_digit()).next();
    let free = number.and_then(|digits| digits.parse::<u32>().ok());
    keep(&mut log.vram_free_bytes, free.map(|mib| Bytes::mib(mib.into())))
}

fn memory_pair(line: &str, log: &mut LogFacts) -> bool {
    let Some((free, total)) = free_and_total(line) else { return false };
    (log.vram_free_bytes, log.vram_total_bytes) = (Some(free), Some(total));
    true
}

/// The pair that `torch.cuda.mem_get_info()` prints. A tensor's shape is never as large.
pub(crate) fn free_and_total(line: &str) -> Option<(Bytes, Bytes)> {
    line.split('(').skip(1).find_map(|rest| {
        let (free, total) = rest.split_once(')')?.0.split_once(',')?;
        let (free, total) = (Bytes(free.trim().parse().ok()?), Bytes(total.trim().parse().ok()?));
        (total >= Bytes::mib(256)).then_some((free, total))
    })
}
