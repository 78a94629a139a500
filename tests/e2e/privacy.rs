//! Reports are pasted in public.

use crate::support::*;

const PLANTED: [&str; 6] = [
    "marlo",
    "orchid-7",
    "Quill",
    "hunter2hunter2",
    "ghp_0123456789abcdefghij",
    "8c3f00aa12bc77de",
];

/// A torch that prints all that is private, and dies.
fn indiscreet_machine() -> Rig {
    let source = "import os, socket\n\
                  print('marlo on', socket.gethostname(), os.environ['MY_API_KEY'], flush=True)\n\
                  print(r'C:\\Users\\Quill Østby\\x GPU-8c3f00aa12bc77de', flush=True)\n\
                  print('https://me:ghp_0123456789abcdefghij@example.org', __file__, flush=True)\n\
                  os.abort()\n";
    let variables = "env = { MY_API_KEY = \"hunter2hunter2\", UNLISTED = \"kept-out\", LD_LIBRARY_PATH = \"~/lib\" }";
    Rig::like("torch", &format!("{variables}\nfiles.\"SITE/torch/__init__.py\" = '''{source}'''"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn nothing_planted_is_in_any_format() {
    let rig = indiscreet_machine();
    let whole = rig.sh("rocdxg-doctor run --json --sizes 8 --no-redact").stdout;
    PLANTED.iter().for_each(|secret| assert_has(&whole, secret));
    assert!(!whole.contains("kept-out"));
    for format in ["table --verbose", "json", "markdown", "github"] {
        let text = rig.sh(&format!("rocdxg-doctor run --sizes 8 --format {format}")).stdout;
        assert_has(&text, "SIGABRT");
        assert_eq!(PLANTED.iter().find(|secret| text.contains(**secret)), None, "{text}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_user_named_like_a_word_of_the_report_does_not_garble_it() {
    let findings = |user: &str| {
        let rig = Rig::like("torch-old-runtime", &format!("user = \"{user}\""));
        let report = rig.report("--passive");
        [report["findings"].clone(), report["checks"].clone()]
    };
    let usual = findings("marlo");
    for user in ["root", "rocm", "a", "torch", "cache", "amd"] {
        assert_eq!(findings(user), usual, "for a user named {user}");
    }
}

#[test]
fn triage_hides_the_reporter_in_what_it_quotes() {
    let log = "kai@TOWER:~$ /home/kai/x /mnt/c/Users/Kai Moss/y HF_TOKEN=abc123 hsa_init Failed\n";
    for format in ["table", "json", "markdown", "github"] {
        let text = doctor(&["triage", "--format", format], log).stdout;
        assert!(
            text.contains("Failed")
                && !["kai", "Kai", "TOWER", "abc123"].iter().any(|name| text.contains(name)),
            "{text}"
        );
    }
    assert_has(doctor(&["triage", "--no-redact"], log).stdout, "kai@TOWER");
}
