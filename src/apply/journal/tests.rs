use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::apply::Contents;
use crate::apply::draft::Draft;
use crate::apply::testing::Home;

const ALL: Which = Which::From(0);

fn program(number: usize) -> Scope {
    Scope::Program(format!("/app/{number}").into())
}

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
 draft.changes().iter().for_each(|change| journal.make(&Scope::Shell, change).unwrap());
            }
        }
        prop_assert!(outcomes(home.journal().undo(ALL)).iter().all(|outcome| *outcome == Outcome::TakenBack));
        prop_assert_eq!(home.tree(), before);
        prop_assert!(home.journal().undo(ALL).is_empty());
    }

    #[test]
    fn programs_that_share_files_are_undone_one_by_one_in_any_order(
        text in "([a-c ]{0,3}\r?\n){0,3}[a-c]?",
        steps in prop::collection::vec((0..3usize, 0..2usize), 1..7),
        order in Just(vec![0, 1, 2]).prop_shuffle(),
    ) {
        let home = Home::with(&[("rc", text.as_bytes())]);
        let (before, files) = (home.tree(), ["rc", "new/folder/env"]);
        for (number, (owner, file)) in steps.iter().enumerate() {
            let line = format!("line {number} of {owner}");
            let add = |draft: &mut Draft| draft.end_with(&home.at(files[*file]), &line, &line, Some("# ours"));
            home.change_for(&program(*owner), add);
        }
        for (turn, owner) in order.iter().enumerate() {
            let foreseen = outcomes(home.journal().foresee_undo(Which::For(&program(*owner))));
            let done = outcomes(home.journal().undo(Which::For(&program(*owner))));
            prop_assert!(foreseen.iter().chain(&done).all(|outcome| *outcome == Outcome::TakenBack));
            for (number, (owner, file)) in steps.iter().enumerate() {
                let text = fs::read_to_string(home.at(files[*file])).unwrap_or_default();
                let is_there = text.lines().any(|line| line == format!("line {number} of {owner}"));
                prop_assert_eq!(is_there, order[turn + 1..].contains(owner), "{}", text);
            }
        }
        prop_assert_eq!(home.tree(), before);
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
    assert_eq!(outcomes(home.journal().foresee_undo(ALL)), expected);
    assert_eq!(outcomes(home.journal().undo(ALL)), expected);
    assert_eq!(home.read("rc"), b"mine\none\ntwo\nmore\n");
    assert!(!home.at("new").exists());

    let once = home.tree();
    assert_eq!(outcomes(home.journal().undo(ALL)), [Outcome::Edited]);
    assert_eq!(home.tree(), once);

    fs::write(home.at("rc"), "mine\nmore\n").unwrap();
    assert_eq!(outcomes(home.journal().undo(ALL)), [Outcome::Overwritten, Outcome::Overwritten]);
    assert_eq!(home.read("rc"), b"mine\nmore\n");
    assert!(!home.at(".local").exists());
}

#[test]
fn a_library_that_was_reinstalled_is_not_replaced_by_the_old_one() {
    let home = Home::with(&[("lib/a", b"old")]);
    home.change(|draft| draft.move_all_aside(&home.at("lib"), "a"));
    fs::write(home.at("lib/a"), "new").unwrap();
    assert_eq!(outcomes(home.journal().undo(ALL)), [Outcome::Edited]);
    assert_eq!([home.read("lib/a"), home.read("lib/aside/a")], [b"new", b"old"]);
}

#[test]
fn going_back_fails_where_a_change_stays() {
    let home = Home::with(&[("lib/a", b"old")]);
    home.change(|draft| draft.move_all_aside(&home.at("lib"), "a"));
    fs::write(home.at("lib/a"), "new").unwrap();
    let error = home.journal().go_back_to(0).unwrap_err();
    assert!(error.to_string().contains("could not be undone"), "{error}");
    fs::remove_file(home.at("lib/a")).unwrap();
    home.journal().go_back_to(0).unwrap();
    assert_eq!(home.read("lib/a"), b"old");
}

#[test]
fn a_file_that_changes_between_the_diff_and_the_answer_is_not_written() {
    let home = Home::with(&[("rc", b"mine\n")]);
    let mut draft = Draft::default();
    draft.end_with(&home.at("rc"), "ours", "ours", None).unwrap();
    fs::write(home.at("rc"), "newer\n").unwrap();
    let before = home.tree();
    assert!(
        home.journal()
            .make(&Scope::Shell, &draft.changes()[0])
            .unwrap_err()
            .to_string()
            .contains("meantime")
    );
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
        (r#"{"version":2,"steps":[]}"#, "damaged"),
        (r#"{"version":3,"steps":[]}"#, "version 3"),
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
        Vec::from_iter(saved.entries.into_iter().map(|entry| entry.change)),
        [
            Change::MakeFolder { path: "/a".into() },
            Change::Write { path: "/a/b".into(), before: None, after: bytes("1\n") },
            Change::Write { path: "/a/b".into(), before: Some(bytes("1\n")), after: bytes("2\n") },
            Change::Link { path: "/a/c".into(), before: Some("d".into()), after: "/a/b".into() },
            Change::Move { path: "/a/e".into(), to: "/a/aside/e".into() },
        ]
    );
}

#[test]
fn the_line_that_reads_our_file_stays_while_another_program_needs_it() {
    let home = Home::with(&[("rc", b"mine\n")]);
    let before = home.tree();
    for (number, line) in ["A=1", "B=1"].into_iter().enumerate() {
        home.change_for(&program(number), |draft| {
            draft.end_with(&home.at("rocdxg-doctor/env.sh"), line, line, None)?;
            draft.end_with(&home.at("rc"), ". ~/rocdxg-doctor/env.sh", line, None)
        });
    }
    home.journal().undo(Which::For(&program(0)));
    assert_eq!(home.read("rc"), b"mine\n. ~/rocdxg-doctor/env.sh\n");
    assert_eq!(home.read("rocdxg-doctor/env.sh"), b"B=1\n");
    home.journal().undo(Which::For(&program(1)));
    assert_eq!(home.tree(), before);
}

#[test]
fn a_line_that_two_programs_changed_is_left_until_the_later_is_undone() {
    let home = Home::with(&[("rc", b"A=1\n")]);
    home.change_for(&program(0), |draft| draft.replace(&home.at("rc"), 1, "1", "2"));
    home.change_for(&program(1), |draft| draft.replace(&home.at("rc"), 1, "2", "3"));
    assert_eq!(outcomes(home.journal().undo(Which::For(&program(0)))), [Outcome::BuiltOn]);
    assert_eq!(home.read("rc"), b"A=3\n");
}

#[test]
fn a_library_is_not_put_into_a_package_that_has_changed_even_by_a_journal_of_version_1() {
    const LIBRARY: &str = "env/site-packages/torch/lib/a.so";
    const VERSION: &str = "env/site-packages/torch/version.py";
    for (is_old, is_upgraded) in [(false, false), (false, true), (true, false), (true, true)] {
        let home = Home::with(&[(LIBRARY, b"old"), (VERSION, b"2.8")]);
        home.change(|draft| draft.move_all_aside(home.at(LIBRARY).parent().unwrap(), "a.so"));
        let journal = home.journal();
        if is_old {
            let changes = Vec::from_iter(journal.entries().iter().map(|entry| &entry.change));
            let first = serde_json::json!({"version": 1, "own_folders": [], "changes": changes});
            fs::write(journal.file(), first.to_string()).unwrap();
        }
        // The times of files move in steps of some milliseconds.
        let time = |path: PathBuf| path.metadata().unwrap().modified().unwrap();
        while is_upgraded && time(home.at(VERSION)) <= time(journal.file()) {
            fs::write(home.at(VERSION), "2.11").unwrap();
        }
        let named = Scope::Program(home.at("env"));
        let results = home.journal().undo(if is_old { Which::For(&named) } else { ALL });
        let expected = if is_upgraded { Outcome::Outdated } else { Outcome::TakenBack };
        assert_eq!((&results[0].1, home.at(LIBRARY).exists()), (&expected, !is_upgraded));
        assert_eq!(home.journal().position(), 0);
    }
}
