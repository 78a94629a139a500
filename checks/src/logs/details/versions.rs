//! The releases of ROCm, Windows and what lies between them.

use std::sync::LazyLock;

use regex::Regex;

use super::Source::{Form, Output, Prose};
use super::{ANSWER, Details, Extractor, Settled, Source, answer};
use crate::facts::{Package, Version};
use crate::symptoms::Search;
use crate::symptoms::values::rocm_release;
use crate::tables::drivers;
use crate::tables::releases::release_of_installer;
use crate::text::pattern::ascii;

pub(super) static EXTRACTORS: &[Extractor] = &[
    ("### ROCm Version", ANSWER, |text, details| rocm(Form, in_an_answer(answer(text)), details)),
    ("ROCm version", 0, |line, details| rocm(Output, number_after("ROCm version", line), details)),
    ("/opt/rocm-", 0, |line, details| rocm(Output, Version::after("/opt/rocm-", line), details)),
    ("/opt/rocm/core-", 0, |line, details| {
        rocm(Output, Version::after("/opt/rocm/core-", line), details)
    }),
    ("/rocm/apt/", 0, |line, details| rocm(Output, Version::after("/rocm/apt/", line), details)),
    ("rocm-core", 0, |line, details| rocm(Output, number_after("rocm-core", line), details)),
    ("rocm-sdk-core", 0, |line, details| {
        rocm(Output, number_after("rocm-sdk-core", line), details)
    }),
    ("amdrocm", 0, |line, details| rocm(Output, Version::after("amdrocm", line), details)),
    // Its own number, which starts with 1, is no release of ROCm.
    ("hsa-rocr ", 0, |line, details| rocm(Output, number_after("hsa-rocr", line), details)),
    ("amdgpu-install_", 0, |line, details| rocm(Output, of_the_installer(line), details)),
    ("ROCm", 0, |line, details| rocm(Prose, in_a_sentence(line), details)),
    ("rocdxg-roct", 0, |line, details| {
        details.librocdxg.offer(Output, number_after("rocdxg-roct", line))
    }),
    ("librocdxg.so.1.", 0, |line, details| {
        details.librocdxg.offer(Output, Version::after("librocdxg.so.", line))
    }),
    ("librocdxg ", 0, |line, details| {
        details.librocdxg.offer(
            Prose,
            number_after("librocdxg", line).filter(|version| version.parts().len() == 3),
        )
    }),
    ("10.0.19|10.0.2", 0, full_build),
    ("build 19|build 2|Windows 1", 0, bare_build),
    ("PyTorch version: |+rocm|+cu1|+cpu", 0, torch),
    ("Adrenalin|driver", 0, adrenalin),
    ("WSL version: ", 0, |line, details| {
        details.wsl.offer(Output, number_after("WSL version", line))
    }),
    ("WSL Version", ANSWER, |text, details| details.wsl.offer(Output, of_wsl(text))),
    ("Ubuntu", 0, ubuntu),
];

/// The number after `marker`, and after whatever a table, a list or Markdown puts between them.
fn number_after(marker: &str, line: &str) -> Option<Version> {
    let between = [' ', '\t', '_', '(', ':', '|', '*', '`', '=', '-', 'v'];
    Some(Version::leading(line.after(marker)?.trim_start_matches(between))?.truncated(3))
}

fn first_group<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

fn rocm(source: Source, version: Option<Version>, details: &mut Details) -> Settled {
    let is_a_release = |version: &Version| (3..20).contains(&version.parts()[0]);
    details.rocm.offer(source, version.and_then(rocm_release).filter(is_a_release))
}

/// A log's own prefix may come before the answer, and a remark after it.
fn in_an_answer(line: &str) -> Option<Version> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"(?i)(?:^|[\s>]|rocm-?|v)(\d{1,2}\.\d[\d.]*)(?:$|[\s,+(a-z-])"));
    Version::leading(first_group(&NUMBER, line)?)
}

fn in_a_sentence(line: &str) -> Option<Version> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        ascii(r"(?i)(?:^|(?u-i:[^+/]))\brocm(?: version)?(?: is)?[ :|*`v]*(\d{1,2}\.\d[\d.]*)")
    });
    // That is HIP's version, which is not ROCm's.
    Version::leading(first_group(&NUMBER, line)?).filter(|_| !line.has("used to build"))
}

fn of_the_installer(line: &str) -> Option<Version> {
    let version = line.split_once("amdgpu-install_")?.1.split(['_', ' ']).next()?.into();
    release_of_installer(&Package { name: "amdgpu-install".into(), version })
}

fn full_build(line: &str, details: &mut Details) -> Settled {
    // These carry the number of the SDK that something was built with.
    let is_an_sdk = line.has("DXCore|Kits|SDK");
    static BUILD: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"10\.0\.(19[0-9]{3}|[23][0-9]{4})(?:(?u:[^0-9])|$)"));
    let build = first_group(&BUILD, line).and_then(|digits| digits.parse().ok());
    details.windows_build.offer(Output, build.filter(|_| !is_an_sdk))
}

fn bare_build(line: &str, details: &mut Details) -> Settled {
    static BUILD: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"(?i)(?:Windows 1[01]|OS build)[ A-Za-z0-9,(:|*]{0,28}?\b(190[0-9]{2}|2[2-9][0-9]{3})\b",
        )
    });
    details
        .windows_build
        .offer(Prose, first_group(&BUILD, line).and_then(|digits| digits.parse().ok()))
}

fn torch(line: &str, details: &mut Details) -> Settled {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"(?i)torch(?: version| / ROCm)?[ :=|*`-]+(\d\.\d{1,2}\.\d[a-z0-9.]{0,16}(?:\+[a-z0-9.]{1,24})?)",
        )
    });
    let version = first_group(&VERSION, line).map(|version| version.trim_end_matches('.').into());
    details.torch.offer(if line.has("version: ") { Form } else { Output }, version)
}

fn adrenalin(line: &str, details: &mut Details) -> Settled {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"(?i)(?:Adrenalin(?: Edition)?|driver(?: ?version)?)[ :|*`v]*(2[3-9]\.\d{1,2}\.\d\b|32\.0\.\d{5}\.\d+)",
        )
    });
    let number = first_group(&NUMBER, line).and_then(Version::leading);
    let release = number.and_then(|version| {
        if version.parts().len() == 3 { Some(version) } else { drivers::adrenalin(version) }
    });
    details.adrenalin.offer(Output, release.filter(|_| !line.has("Mesa")))
}

/// Microsoft's form has the number on the next line, and a table on the same one.
fn of_wsl(text: &str) -> Option<Version> {
    let version = number_after("WSL Version", text).or_else(|| in_an_answer(answer(text)));
    version.filter(|version| version.parts().len() >= 3).map(|version| version.truncated(3))
}

fn ubuntu(line: &str, details: &mut Details) -> Settled {
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"(?i)Ubuntu[ -]?([12][0-9]\.(?:04|10))"));
    details.ubuntu.offer(Prose, first_group(&RELEASE, line).map(String::from))
}
