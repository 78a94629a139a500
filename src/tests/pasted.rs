//! A text in the forms that terminals, mail and other programs give it.

use std::io::Write;

use serde_json::{Value, json};

fn forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let each_line = |change: &dyn Fn(&str) -> String| text.lines().map(change).collect::<String>();
    let fold = |width: usize| {
        let cut = |line: &str| line.as_bytes().chunks(width).collect::<Vec<_>>().join(&b'\n');
        text.lines().flat_map(|line| [cut(line), b"\n".into()].concat()).collect()
    };
    let wrap = |width: usize, change: &dyn Fn(&str) -> String| {
        each_line(&|line| textwrap::wrap(line, width).iter().map(|part| change(part)).collect())
    };
    let lines = Value::from_iter(text.split_inclusive('\n'));
    let cell = json!({"outputs": [{"data": {"image/png": "a+GeForce+"}}, {"text": lines}]});
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    let rule = "─".repeat(78);
    let texts = [
        ("a mail", wrap(72, &|line| format!("{line}\n"))),
        ("a box", format!("╭{rule}╮\n{}╰{rule}╯\n", wrap(76, &|line| format!("│ {line:76} │\n")))),
        ("PowerShell", wrap(119, &|line| format!("{line}\r\n")) + "At line:1 char:1\r\n+ wsl\r\n"),
        ("Markdown escapes", text.replace('_', "\\_").replace('[', "\\[")),
        ("HTML entities", html_escape::encode_safe(text).into()),
        ("an issue", json!({"body": "Help", "comments": [{"body": text}]}).to_string()),
        ("a notebook", format!("{:#}", json!({"cells": [cell], "nbformat": 4}))),
        ("docker", each_line(&|line| format!("{}\n", json!({"log": format!("{line}\n")})))),
        ("a journal", each_line(&|line| format!("{}\n", json!({"_PID": "7", "MESSAGE": line})))),
    ];
    let bytes = [
        ("a terminal of 80 columns", fold(80)),
        ("a terminal of 120 columns", fold(120)),
        ("quoted-printable", quoted_printable::encode(text.replace('\n', "\r\n"))),
        ("gzip", gzip.finish().unwrap()),
    ];
    texts.map(|(name, text)| (name, text.into_bytes())).into_iter().chain(bytes).collect()
}

fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit_bytes).collect()
}

/// The text as terminals, editors and web pages leave it.
pub fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let each_line = |change: &dyn Fn(&str) -> String| {
        text.lines().map(|line| change(line) + "\n").collect::<String>().into_bytes()
    };
    let windows = text.replace('\n', "\r\n");
    let variants = vec![
        ("CRLF with a mark", format!("\u{feff}{windows}").into_bytes()),
        ("UTF-16LE with a mark", utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes)),
        ("UTF-16LE", utf16(&windows, u16::to_le_bytes)),
        ("UTF-16BE", utf16(text, u16::to_be_bytes)),
        (
            "the output of wsl.exe before",
            [utf16(&"WSLg-Version: 1.0.66\r\n".repeat(400), u16::to_le_bytes), text.into()]
                .concat(),
        ),
        ("colours", text.replace('e', "\x1b[01;31m\x1b[Ke\x1b[m").into_bytes()),
        ("invalid UTF-8 before", [b"\xff\xc3 \xe2\x80\n", text.as_bytes()].concat()),
        ("a Markdown quote", each_line(&|line| format!("> > {line}"))),
        ("a fence", format!("Here it is:\n```text\n{text}```\nThanks.").into_bytes()),
        ("log prefixes", each_line(&|line| format!("2026-07-01T10:00:00.123Z [stderr] {line}"))),
        ("smart quotes", text.replace('\'', "\u{2019}").replace('"', "\u{201c}").into_bytes()),
        ("non-breaking spaces", text.replace(' ', "\u{a0}").into_bytes()),
        (
            "collapsed alignment",
            each_line(&|line| line.split_whitespace().collect::<Vec<_>>().join(" ")),
        ),
    ];
    [variants, forms(text)].concat()
}
