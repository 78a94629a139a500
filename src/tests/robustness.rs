//! No input panics a parser, a check or a renderer. The seeds are fixed, so a failure repeats.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use regex::Regex;
use rocdxg_doctor_checks::facts::{Bytes, Facts, Gfx, Version};
use rocdxg_doctor_checks::logs;
use rocdxg_doctor_checks::redact::{Identity, Reader};
use rocdxg_doctor_checks::text::shell::{self, is_unprintable};
use rocdxg_doctor_checks::{judge, next};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{self, Input};
use crate::loader::cache::Cache;
use crate::loader::elf;
use crate::output::{Page, github, json, markdown, reply, table};
use crate::probes::install::{dids, packages, python};
use crate::probes::{config, kernel_log, smi, windows};
use crate::text;
use crate::windows::Drives;
use crate::windows::script::{Language, wsl_lines};

const RECORDINGS: [&str; 4] = [
    include_str!("../demo/windows-10.json"),
    include_str!("../demo/apu-amd-smi.json"),
    include_str!("../demo/wrong-results.json"),
    include_str!("../demo/three-faults.json"),
];
const FRAGMENTS: &str = "\n|\r\n| |\0|\x1b[|\x1b[2J|\x1b[8m|\x1b]|\u{feff}|\u{202e}|é|日本|\"|'|`|{|}|[|]|(|)|,|.|:|=|#|-|/|\\|0|0x|4096|\
    99999999999999999999|gfx|gfx1|10.0.|\"schema\"|\"name\": \"rocdxg-doctor\"|\"facts\"|Package: hsa-rocr\n|Version:|\
    /rocm/apt/|REG_DWORD|CurrentBuildNumber|Hyper-V| Build| - 9p drvfs|__version__|hip|[wsl2]|memory|/home/|@|/Users/";

/// The only escape sequences that the table may have: bold, dim, and its four colours.
static OWN_STYLES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[([012]|3[1236](;1)?)m").unwrap());

/// Random bytes, between pieces that lead a parser somewhere.
fn inputs() -> impl Strategy<Value = Vec<u8>> {
    static PIECES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        [Vec::from_iter(logs::phrases()), FRAGMENTS.split('|').collect()].concat()
    });
    let piece = prop_oneof![
        3 => select(FRAGMENTS.split('|').collect::<Vec<_>>()).prop_map(Vec::from),
        2 => select(&PIECES[..]).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..6),
        1 => (select(vec!["é", "x", "日 "]), 0..200usize).prop_map(|(unit, count)| unit.repeat(count).into_bytes()),
    ];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

/// Judges and renders, and checks that nothing in the facts can act on a terminal.
fn present(facts: &Facts) -> Result<(), TestCaseError> {
    next(facts);
    let report = Identity::default().redact_report(&judge(facts.clone()), Reader::Public).unwrap();
    let report = judge(report.facts);
    let plain_table = |verbose| {
        OWN_STYLES.replace_all(&table::render(&report, verbose, Page::of_width(80)), "").into()
    };
    for text in [
        plain_table(true),
        plain_table(false),
        markdown::render(&report).unwrap(),
        reply::render(&report),
        github::render(&report),
        json::pretty(&report).unwrap(),
    ] {
        prop_assert!(!text.contains(|c| c != '\n' && is_unprintable(c)), "{text:?}");
    }
    Ok(())
}

fn nodes(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| nodes(field, format!("{pointer}/{key}"), found))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| nodes(item, format!("{pointer}/{at}"), found)),
        _ => {}
    }
    found.push(pointer);
}

/// Another value of the same shape, so that the report still opens.
fn altered(value: &Value, number: u64, text: &str) -> Value {
    match value {
        Value::Bool(flag) => json!(!flag),
        Value::Number(_) | Value::Null => json!(number),
        Value::String(_) => json!(text),
        Value::Array(items) if number.is_multiple_of(2) => json!(items[..items.len() / 2]),
        Value::Array(items) => json!([&items[..], items].concat()),
        Value::Object(_) => {
            [json!("absent"), json!({"unknown": text}), Value::Null][number as usize % 3].clone()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::with_cases(256) })]

    #[test]
    fn any_bytes_can_be_triaged(bytes in inputs()) {
        let input = Input { name: "input".into(), reader: Box::new(Cursor::new(bytes)) };
        if let Ok(input::Reading { facts, .. }) = input::read([Ok(input)].into_iter()) {
            present(&facts)?;
        }
    }

    #[test]
    fn any_report_that_opens_can_be_judged(
        recording in select(&RECORDINGS[..]),
        changes in prop::collection::vec((any::<Index>(), select(vec![0, 1, 2, 5, 4096, u64::from(u32::MAX), u64::MAX]), inputs()), 1..25),
    ) {
        let (mut tree, mut pointers) = (serde_json::from_str(recording).unwrap(), Vec::new());
        nodes(&tree, String::new(), &mut pointers);
        for (place, number, bytes) in changes {
            let pointer = place.get::<String>(&pointers);
            let Some(node) = tree.pointer_mut(pointer) else { continue };
            let new = altered(node, number, &String::from_utf8_lossy(&bytes));
            let old = std::mem::replace(node, new);
            if Facts::deserialize(&tree).is_err() {
                *tree.pointer_mut(pointer).unwrap() = old;
            }
        }
        present(&serde_json::from_value(tree).unwrap())?;
    }

    #[test]
    fn any_bytes_can_be_parsed(bytes in inputs()) {
        let text = text::decode(&bytes);
        prop_assert!(dids::parse(&bytes).entries.len() <= text.lines().count());
        let after_a_setting = config::parse(config::File::Wslconfig, format!("[wsl2]\nmemory=8GB\n{text}").as_bytes());
        let _ = config::parse(config::File::WslConf, &bytes);
        prop_assert_eq!(&after_a_setting.settings["wsl2.memory"], "8GB");
        prop_assert!(after_a_setting.malformed_lines.iter().all(|line| *line > 2));
        prop_assert!(packages::installed(&bytes[..]).iter().all(|package| text.contains(package.name.get(..8).unwrap_or_default())));
        let _ = (packages::rocm_source(&text), python::torch_build(&text), smi::parse(&text));
        let _ = (windows::build_in_banner(&text), windows::build_in_registry(&text), Drives::listed_in(&text));
        let _ = [Language::Batch, Language::PowerShell].map(|language| wsl_lines(&format!("wsl {text}"), language, ""));
        let _ = crate::windows::path::to_linux(text.clone().into());
        let _ = (kernel_log::build_in(&text), Version::leading(&text), Gfx::find(&text), text.parse::<Bytes>());
    }

    #[test]
    fn any_damage_to_a_library_or_the_loader_cache_can_be_read(
        damage in prop::collection::vec((prop_oneof![0..700usize, any::<usize>()], any::<u8>()), 0..30),
        length in prop::option::weighted(0.3, any::<Index>()),
    ) {
        let damaged = |path: &str| {
            let mut bytes = std::fs::read(path).unwrap();
            let size = bytes.len();
            // The section headers are at the end.
            damage.iter().for_each(|(at, byte)| bytes[if *at < 700 { *at } else { size - 1 - at % 2000.min(size) }] = *byte);
            bytes.truncate(length.map_or(size, |length| length.index(size)));
            bytes
        };
        let mut file = tempfile::tempfile().unwrap();
        let bytes = damaged("/bin/true");
        file.write_all(&bytes).unwrap();
        let _ = (elf::dynamic(&file), elf::exports(&file), elf::versions_defined(&file), elf::versions_needed(&file));
        let mut scanned = 0;
        elf::scan_constants(&file, |piece| scanned += piece.len());
        prop_assert!(scanned <= 2 * bytes.len());
        let _ = Cache::parse(damaged("/etc/ld.so.cache")).map(|cache| cache.find("libc.so.6"));
    }

    #[test]
    fn a_quoted_word_comes_back_from_a_shell_unchanged(word in r"[^\x00$]{0,12}|[$`'\\ !*(){}a\n]{1,8}") {
        let quoted = shell::quote(&word);
        prop_assert!(!quoted.contains(is_unprintable));
        let echoed = std::process::Command::new("bash").args(["-c", &format!("printf %s {quoted}")]).output().unwrap();
        prop_assert_eq!(String::from_utf8(echoed.stdout).unwrap(), word);
    }
}
