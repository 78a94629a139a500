use std::os::unix::fs::{PermissionsExt, symlink};

use rocdxg_doctor_checks::facts::LineOfFile;

use super::*;
use crate::apply::testing::Home;
use crate::origin::MARK;

#[test]
fn a_line_is_added_once_and_every_other_byte_stays() {
    for (before, after) in [
        (&b""[..], &b"# ours\nA=1\n"[..]),
        (b"caf\xe9\r\nno end", b"caf\xe9\r\nno end\nA=1\n"),
        (b"\xef\xbb\xbfecho \\\n", b"\xef\xbb\xbfecho \\\n\nA=1\n"),
        (b"A=1\r\nB=2\n", b"A=1\r\nB=2\n"),
        (b"A=1\nunset A\n", b"A=1\nunset A\nA=1\n"),
        (b"if b; then\n  A=1\nfi\n", b"if b; then\n  A=1\nfi\nA=1\n"),
    ] {
        let home = Home::with(&[("file", before)]);
        let add = |draft: &mut Draft| draft.end_with(&home.at("file"), "A=1", "A", Some("# ours"));
        home.change(add);
        assert_eq!(home.read("file").escape_ascii().to_string(), after.escape_ascii().to_string());
        assert_eq!(home.change(add), 0);
    }
}

#[test]
fn a_launcher_keeps_its_link_its_mode_and_its_line_endings() {
    let home = Home::with(&[("real/start", b"#!/bin/sh\r\nA=1 run # \xe9 A=1\r\nA=1")]);
    fs::set_permissions(home.at("real/start"), PermissionsExt::from_mode(0o4751)).unwrap();
    symlink("real/start", home.at("start")).unwrap();
    home.change(|draft| {
        draft.replace(&home.at("start"), 2, "A=1", "A=2")?;
        draft.start_with(&home.at("start"), &format!("B=1 {MARK}"))?;
        draft.start_with(&home.at("real/start"), &format!("B=1 {MARK}"))
    });
    assert_eq!(
        home.read("real/start"),
        b"#!/bin/sh\r\nB=1 # rocdxg-doctor fix\nA=2 run # \xe9 A=1\r\nA=1"
    );
    assert!(home.at("start").is_symlink());
    assert_eq!(home.at("start").metadata().unwrap().mode() & 0o7777, 0o4751);
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_refused_with_the_cause() {
    let large = vec![b'#'; MOST_FILE_BYTES as usize + 1];
    let home =
        Home::with(&[("large", &large), ("wide", b"A\0=\0"), ("twin", b""), ("other", b"B=1")]);
    fs::hard_link(home.at("twin"), home.at("its twin")).unwrap();
    symlink("nowhere", home.at("dangling")).unwrap();
    symlink("loop", home.at("loop")).unwrap();
    nix::unistd::mkfifo(&home.at("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (name, cause) in [
        ("large", "larger than 1 MiB"),
        ("wide", "UTF-16"),
        ("twin", "hard links"),
        ("dangling", "is broken"),
        ("loop", "is broken"),
        ("fifo", "not a regular file"),
        ("", "not a regular file"),
        ("other", "line 1 has changed"),
    ] {
        let error = Draft::default().replace(&home.at(name), 1, "A=1", "A=2").unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{name}: {error:#}");
    }
}

#[test]
fn nothing_that_is_linked_over_or_moved_aside_is_lost() {
    let home =
        Home::with(&[("lib/a.so", b"real"), ("lib/b.so.1", b"new"), ("lib/aside/b.so.1", b"old")]);
    home.change(|draft| {
        draft.link(&home.at("lib/a.so"), &home.at("lib/a.so.1"))?;
        draft.move_all_aside(&home.at("lib"), "b.so")
    });
    assert_eq!(fs::read_link(home.at("lib/a.so")).unwrap(), home.at("lib/a.so.1"));
    let aside = ["a.so", "b.so.1", "b.so.1~"].map(|name| home.read(&format!("lib/aside/{name}")));
    assert_eq!(aside, [&b"real"[..], b"old", b"new"]);
}

#[test]
fn an_edit_that_the_files_interpreter_refuses_is_an_error() {
    let home = Home::with(&[("start", b"if true; then\n  A=1\nfi\n")]);
    for (to, is_accepted) in [("unset A", true), ("# A=1", false)] {
        let mut draft = Draft::default();
        draft.replace(&home.at("start"), 2, "A=1", to).unwrap();
        draft.is_run_by(&home.at("start"), "/bin/sh".as_ref()).unwrap();
        assert_eq!(draft.check_syntax(None).is_ok(), is_accepted, "{to}");
    }
}

#[test]
fn a_new_line_goes_below_the_header_or_below_its_anchor_wherever_that_has_moved() {
    let home = Home::with(&[("start", b"#!/bin/sh\n#SBATCH -n 1\nif a; then\n\tA=1 B=1\nfi")]);
    let anchor = |line| Anchor::below(&LineOfFile { file: home.at("start").into(), line }).unwrap();
    let (inner, last) = (anchor(4), anchor(5));
    let add = |draft: &mut Draft| {
        ["one", "two"].iter().try_for_each(|owner| {
            draft.start_with(&home.at("start"), &format!("{owner} {MARK}"))
        })?;
        draft.add_at(&home.at("start"), &inner, &format!("three {MARK}"))?;
        draft.add_at(&home.at("start"), &last, &format!("four {MARK}"))
    };
    home.change(add);
    assert_eq!(
        String::from_utf8(home.read("start")).unwrap().replace(&format!(" {MARK}"), ""),
        "#!/bin/sh\n#SBATCH -n 1\none\ntwo\nif a; then\n\tA=1 B=1\n\tthree\nfi\nfour\n"
    );
    assert_eq!(home.change(add), 0);
}
