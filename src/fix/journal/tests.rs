use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::fix::Contents;
use crate::fix::draft::Draft;
use crate::fix::testing::Home;

fn outcomes(results: Vec<(Change, Outcome)>) -> Vec<Outcome> {
    results.into_iter().map(|(_, outcome)| outcome).collect()
}

fn add(home: &Home, name: &str, line: &str) {
    home.change(|draft| draft.end_with(&home.at(name), line, line, None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(12), ..ProptestConfig::default() })]

    #[test]
    fn any_series_of_fixes_is_undone_to_the_byte(
        text in prop::collection::vec(1u8.., 0..40),
        steps in prop::collection::vec((0..5usize, 0..4usize), 1..7),
    ) {
        let home = Home::with(&[("lib/a", &text), ("lib/b", b"b")]);
        symlink("gone", home.at("lib/c")).unwrap();
        let before = home.tree();
        for (number, (kind, place)) in steps.into_iter().enumerate() {
            let path = home.at(["lib/a", "lib/b", "lib/c", ".local/new/d"][place]);
            let (line, mut draft) = (number.to_string(), Draft::default());
            let drafted = match kind {
                0 => draft.write(&path, &[line]),
                1 => draft.end_with(&path, &line, &line, None),
                2 => draft.start_with(&path, &line),
                3 => draft.link(&path, line.as_ref()),
                _ => draft.move_all_aside(&home.at("lib"), ["a", "b", "c", "d"][place]),
            };
            if drafted.is_ok() {
                let mut journal = home.journal();
 draft.changes().iter().for_each(|change| journal.make(change).unwrap());
            }
        }
        prop_assert!(outcomes(home.journal().undo(0)).iter().all(|own| *own == Outcome::TakenBack));
        prop_assert_eq!(home.tree(), before);
        prop_assert!(home.journal().undo(0).is_empty());
    }
}

#[test]
fn a_file_that_was_edited_since_is_left_alone_until_nothing_of_the_fix_is_in_it() {
    let home = Home::with(&[("rc", b"mine\n")]);
    add(&home, "rc", "one");
    add(&home, "new/file", "ours");
    add(&home, "rc", "two # ours");
    fs::write(home.at("rc"), "mine\none\ntwo\nmore\n").unwrap();
    let expected = [Outcome::Edited, Outcome::TakenBack, Outcome::TakenBack];
    assert_eq!(outcomes(home.journal().foresee_undo()), expected);
    assert_eq!(outcomes(home.journal().undo(0)), expected);
    assert_eq!(home.read("rc"), b"mine\none\ntwo\nmore\n");
    assert!(!home.at("new").exists());

    let once = home.tree();
    assert_eq!(outcomes(home.journal().undo(0)), [Outcome::Edited]);
    assert_eq!(home.tree(), once);

    fs::write(home.at("rc"), "mine\nmore\n").unwrap();
    assert_eq!(outcomes(home.journal().undo(0)), [Outcome::Overwritten, Outcome::Overwritten]);
    assert_eq!(home.read("rc"), b"mine\nmore\n");
    assert!(!home.at(".local").exists());
}

#[test]
fn a_library_that_was_reinstalled_is_not_replaced_by_the_old_one() {
    let home = Home::with(&[("lib/a", b"old")]);
    home.change(|draft| draft.move_all_aside(&home.at("lib"), "a"));
    fs::write(home.at("lib/a"), "new").unwrap();
    assert_eq!(outcomes(home.journal().undo(0)), [Outcome::Edited]);
    assert_eq!([home.read("lib/a"), home.read("lib/aside/a")], [b"new", b"old"]);
}

#[test]
fn a_file_that_changes_between_the_diff_and_the_answer_is_not_written() {
    let home = Home::with(&[("rc", b"mine\n")]);
    let mut draft = Draft::default();
    draft.end_with(&home.at("rc"), "ours", "ours", None).unwrap();
    fs::write(home.at("rc"), "newer\n").unwrap();
    let before = home.tree();
    assert!(home.journal().make(&draft.changes()[0]).unwrap_err().to_string().contains("meantime"));
    assert_eq!(home.tree(), before);
}

#[test]
fn the_journal_is_private_and_only_one_fix_has_it() {
    let home = Home::with(&[("rc", b"TOKEN=x\n")]);
    add(&home, "rc", "ours");
    assert_eq!(home.journal().file().metadata().unwrap().mode() & 0o077, 0);
    let open = || Journal::open(&home.at("state"), &home.path).unwrap();
    let first = open();
    assert!(first.is_some() && open().is_none());
}

#[test]
fn a_journal_that_is_damaged_or_newer_is_named_and_left_as_it_is() {
    let relative =
        r#"{"version":1,"own_folders":[],"changes":[{"kind":"make_folder","path":"a"}]}"#;
    for (text, cause) in [
        ("", "damaged"),
        (r#"{"version":1,"own_folders":[],"chan"#, "damaged"),
        (relative, "damaged"),
        (
            &relative.replace(r#""make_folder","path":"a""#, r#""write","path":"/a","after":"""#),
            "damaged",
        ),
        (r#"{"version":2,"steps":[]}"#, "version 2"),
    ] {
        let home = Home::with(&[(FILE, text.as_bytes())]);
        let error = format!("{:#}", Journal::read(&home.path).err().unwrap());
        assert!(error.contains(cause) && error.contains(FILE), "{error}");
        assert_eq!(home.read(FILE), text.as_bytes());
    }
}

#[test]
fn a_journal_of_version_1_opens_whole() {
    let saved = parse(include_bytes!("../../../tests/journals/1.json")).unwrap();
    let bytes = |text: &str| Contents(text.into());
    assert_eq!(saved.own_folders, [Path::new("/home/u/.local/state/rocdxg-doctor")]);
    assert_eq!(
        saved.changes,
        [
            Change::MakeFolder { path: "/a".into() },
            Change::Write { path: "/a/b".into(), before: None, after: bytes("1\n") },
            Change::Write { path: "/a/b".into(), before: Some(bytes("1\n")), after: bytes("2\n") },
            Change::Link { path: "/a/c".into(), before: Some("d".into()), after: "/a/b".into() },
            Change::Move { path: "/a/e".into(), to: "/a/aside/e".into() },
        ]
    );
}
