//! The command line, on the real machine.

use std::fs;
use std::process::{Command, Stdio};

use rocdxg_doctor_checks::{CheckId, faults};

use crate::support::*;

#[test]
fn every_demo_says_that_it_is_a_recording_and_exits_0() {
    for (case, verdict) in [
        ("windows-10", "BROKEN"),
        ("healthy", "READY"),
        ("missing-vram", "READY"),
        ("pytorch-abort", "BROKEN"),
        ("apu-amd-smi", "READY"),
        ("wrong-results", "BROKEN"),
        ("three-faults", "BROKEN"),
    ] {
        let ran = doctor(&["demo", case], "");
        assert_has(doctor(&["demo", "--help"], "").stdout, &format!("- {case}:"));
        assert_eq!(ran.status, 0);
        assert_has(&ran.stdout, &format!("\n{verdict}: "));
        assert_has(ran.prose(), "a recording of a simulated machine");
        assert!(ran.stdout.lines().all(|line| line.len() <= 80) && !ran.stdout.contains('\x1b'));
        assert_fits_the_schema(&doctor(&["demo", case, "--json"], "").json());
    }
    assert!(
        doctor(&["demo", "healthy"], "").stdout.lines().count() <= 24,
        "a healthy report fits one screen"
    );
}

#[test]
fn every_id_is_listed_and_explained() {
    let listing = doctor(&["explain"], "").stdout;
    let checks = CheckId::ALL.iter().map(|check| (check.name(), check.about()));
    for (id, text) in checks.chain(faults::all().map(|fault| (fault.id, fault.explanation))) {
        assert_has(&listing, &format!("  {id} "));
        let squeezed = |text: &str| text.replace([' ', '\n'], "");
        assert!(text.len() > 20, "{id} has no explanation");
        assert_has(squeezed(&doctor(&["explain", id], "").stdout), &squeezed(text));
    }
}

#[test]
fn other_words_are_searched_for_and_an_unrelated_id_is_never_suggested() {
    for (words, expected) in [
        ("ROCr", "is the part of ROCm that drives the GPU"),
        ("upgrade", "rocdxg-doctor diff"),
        ("DEGRADED", "nothing was proved to fail"),
        ("drop-in", "adds settings to a systemd service"),
        ("out of memory", "gpu-out-of-memory"),
        ("[hws-off]", "hws-off: "),
    ] {
        let ran = doctor(&Vec::from_iter(["explain"].into_iter().chain(words.split(' '))), "");
        assert_eq!(ran.status, 0);
        assert_has(ran.prose(), expected);
    }
    let ran = doctor(&["explain", "rocket"], "");
    assert!(ran.status == 2 && !ran.stderr.contains("did you mean"), "{}", ran.stderr);
}

#[test]
fn the_name_of_a_file_chooses_its_format_unless_an_option_does() {
    let folder = tempfile::tempdir().unwrap();
    for (name, options, start) in [
        ("r.xml", &[][..], "<?xml"),
        ("R.MD", &[], "## "),
        ("r.txt", &[], "{"),
        ("r.xml", &["--format", "json"], "{"),
    ] {
        let file = folder.path().join(name);
        doctor(&[&["demo", "-o", file.to_str().unwrap()], options].concat(), "");
        assert!(fs::read_to_string(file).unwrap().starts_with(start), "{name}");
    }
}

#[test]
fn bad_usage_exits_2_and_names_the_cause() {
    for (arguments, cause) in [
        ("explain win10-vram-zer", "did you mean 'win10-vram-zero'?"),
        ("run --only matmul-lader", "did you mean 'matmul-ladder'?"),
        ("run --skip ladder", "did you mean 'matmul-ladder'?"),
        ("demo z", "there is no case 'z'"),
        ("run --sizes 0", "1..=2048"),
        ("run --sizes 99999", "1..=2048"),
        ("run --timeout NaN", "a number of seconds"),
        ("run --deadline 1e99", "a number of seconds"),
        ("run --require-vram 12", "as in 12GiB"),
        ("run --require-vram lots", "a size such as 12GiB"),
        ("run --require-vram 1GiB --only platform", "vram-avail"),
        ("run --python /no/such/python", "--python /no/such/python: no such file"),
        ("run --python /etc/passwd", "not executable"),
        ("run --app /etc", "not a file"),
        (
            "run --output /no/such/folder/r.json",
            "cannot write /no/such/folder/r.json: no such file",
        ),
        ("run --json --format table", "cannot be used with"),
    ] {
        let ran = doctor(&arguments.split(' ').collect::<Vec<_>>(), "");
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{arguments}");
        assert_has(ran.stderr, cause);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    for arguments in [&["demo", "--json"][..], &["explain"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(Command::new(DOCTOR).args(arguments).stdout(writer).output().unwrap());
        assert_eq!((ran.status, &*ran.stderr), (0, ""));
    }
    let full = Stdio::from(fs::File::create("/dev/full").unwrap());
    let ran = Ran::from(Command::new(DOCTOR).arg("demo").stdout(full).output().unwrap());
    assert_eq!(ran.status, 2);
    assert_has(ran.stderr, "no space left");
}

#[test]
fn output_replaces_a_file_whole_while_the_table_still_shows() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name).display().to_string();
    fs::write(at("report"), "old").unwrap();
    fs::hard_link(at("report"), at("reader's view")).unwrap();
    std::os::unix::fs::symlink("report", at("link")).unwrap();

    assert_has(doctor(&["demo", "--output", &at("link")], "").stdout, "BROKEN: ");
    assert_eq!(triage(fs::read(at("report")).unwrap())["verdict"], "broken");
    assert_eq!(fs::read_to_string(at("reader's view")).unwrap(), "old", "it was written in place");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);

    for arguments in [&["-o", &at("issue.md")][..], &["--format", "markdown", "-o", &at("issue")]] {
        assert_has(doctor(&[&["demo"], arguments].concat(), "").stdout, "BROKEN: ");
        assert!(
            fs::read_to_string(arguments[arguments.len() - 1])
                .unwrap()
                .starts_with("## rocdxg-doctor")
        );
    }
}
