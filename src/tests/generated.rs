//! Files that are generated from the code. `INSTA_UPDATE=always cargo test` writes them again.

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::Report;

use super::reference;
use crate::cli::{self, Cli};
use crate::output::{Page, table};

#[track_caller]
fn assert_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, expected).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|text| text == expected);
    assert!(is_current, "{name} is out of date: run INSTA_UPDATE=always cargo test");
}

#[test]
fn man_pages() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    for command in std::iter::once(&root).chain(root.get_subcommands()) {
        let manual = clap_mangen::Man::new(command.clone()).source("rocdxg-doctor");
        let mut page = Vec::new();
        manual.render(&mut page).unwrap();
        assert_current(
            &format!("man/{}", manual.get_filename()),
            &String::from_utf8(page).unwrap(),
        );
    }
}

#[test]
fn completions_with_every_id() {
    for (shell, name) in [
        (Shell::Bash, "rocdxg-doctor.bash"),
        (Shell::Zsh, "_rocdxg-doctor"),
        (Shell::Fish, "rocdxg-doctor.fish"),
    ] {
        let script = cli::completions(shell);
        assert!(script.contains("matmul-ladder") && script.contains("win10-vram-zero"), "{shell}");
        assert_current(&format!("completions/{name}"), &script);
    }
}

#[test]
fn schema() {
    let generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let schema = generator.into_root_schema_for::<Report>();
    assert_current(
        "docs/report.schema.json",
        &(serde_json::to_string_pretty(&schema).unwrap() + "\n"),
    );
}

#[test]
fn reference_pages() {
    assert_current("docs/checks.md", &reference::checks());
    assert_current("docs/faults.md", &reference::faults());
}

#[test]
fn the_readmes_verdict_and_its_picture() {
    let facts = serde_json::from_str(include_str!("../demo/pytorch-abort.json")).unwrap();
    let coloured = table::render(&judge(facts), false, Page::of_width(80));
    assert_current("docs/demo.svg", &anstyle_svg::Term::new().render_svg(&coloured));

    let plain = anstream::adapter::strip_str(&coloured).to_string();
    let verdict = plain[plain.find("BROKEN").unwrap()..].trim_end();
    let readme = include_str!("../../README.md");
    let (before, rest) = readme.split_once("```text\n").unwrap();
    assert_current(
        "README.md",
        &format!("{before}```text\n{verdict}\n```{}", rest.split_once("```").unwrap().1),
    );
}
