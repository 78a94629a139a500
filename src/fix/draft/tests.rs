use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::fix::testing::Home;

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
        draft.start_with(&home.at("start"), "B=1")?;
        draft.start_with(&home.at("real/start"), "B=1")
    });
    assert_eq!(home.read("real/start"), b"#!/bin/sh\r\nB=1\nA=2 run # \xe9 A=1\r\nA=1");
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
