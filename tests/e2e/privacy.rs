//! Reports are pasted in public.

use std::fs;
use std::process::Command;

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

const FORMATS: [&str; 6] = ["table", "json", "markdown", "github", "reply", "junit"];
/// Lines that programs print, each with what is left of it.
const LINKS: [(&str, &str); 5] = [
    ("Running on public URL: https://LEAK1abcdef0123456789.gradio.live", "REDACTED.gradio.live"),
    (
        "Not Found for url: https://hooks.slack.com/services/T000/B000/LEAK2abcdefghijklmnop",
        "REDACTED.slack.com/REDACTED",
    ),
    (
        "Not Found for url: https://discord.com/api/webhooks/123456/LEAK3abcdefghijklmnop",
        "discord.com/REDACTED",
    ),
    (
        "Max retries exceeded with url: /bot123456789:AALEAK4bcdefghijklmnopqrstuvwxyz012/sendMessage",
        "url: /REDACTED",
    ),
    ("llama-server -hft LEAK5 -ngl 99", "-hft REDACTED -ngl 99"),
];

#[test]
fn triage_quotes_no_share_link_or_webhook_in_any_format() {
    for (line, left) in LINKS {
        let log = format!("{line} Found 0 rocprofiler agents and 2 HSA agents.\n");
        for format in FORMATS {
            let text = doctor(&["triage", "--format", format], &log).prose();
            assert_has(&text, left);
            assert!(!text.contains("LEAK"), "{text}");
        }
        let real = doctor(&["triage", "--json", "--no-redact"], &log).json();
        assert_has(&real, line);
        assert_eq!(outline(&triage(triage(&log).to_string())), outline(&real));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn no_share_link_or_webhook_of_a_failing_program_is_in_any_format() {
    let rig = Rig::new("healthy");
    let output = LINKS.map(|(line, _)| line).join("\n");
    let app = format!(
        "import ctypes, sys\n\
         hip = ctypes.CDLL('libamdhip64.so.7', ctypes.RTLD_GLOBAL)\n\
         hip.hipGetDeviceCount(ctypes.byref(ctypes.c_int()))\n\
         sys.exit('''{output}''')\n"
    );
    fs::write(rig.shared("app.py"), app).unwrap();
    let run = |options: &str| {
        rig.sh(&format!("rocdxg-doctor run {} -- python3 /rig/share/app.py", quick_with(options)))
    };
    let (real, shown) = (run("--json --no-redact").json(), run("--json").json());
    for (line, left) in LINKS {
        assert_has(&real, line);
        assert_has(&shown, left);
    }
    assert_eq!(outline(&triage(shown.to_string())), outline(&real));
    for format in FORMATS {
        let text = run(&format!("--verbose --format {format}")).stdout;
        assert!(!text.is_empty() && !text.contains("LEAK"), "{text}");
    }
}

fn triage_as(variables: &[(&str, &str)], inputs: &[&str], format: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(DOCTOR);
    command.args(["triage", "--format", format]).env_clear().envs(variables.iter().copied());
    for (index, text) in inputs.iter().enumerate() {
        fs::write(folder.path().join(index.to_string()), text).unwrap();
        command.arg(index.to_string());
    }
    command.current_dir(&folder).output().unwrap().into()
}

/// A saved report, with the folder of its tested fix changed.
fn report_with_bridge_in(folder: &str) -> String {
    let facts = rig::recordings::load("bridge-off-path").unwrap();
    let report = triage_facts(&facts);
    let change = &report["findings"][0]["fixes"][0]["actions"][0]["operation"]["prepend"];
    report.to_string().replace(change.as_str().unwrap(), folder)
}

#[test]
fn a_user_named_like_a_word_of_a_message_gets_the_same_report() {
    let log = "F agent.cpp:1093] Found 0 rocprofiler agents and 2 HSA agents.\n\
               Failed to get segment id for type 1\nUnable to open /dev/kfd read-write: No such file";
    let report = |user| triage_as(&[("USER", user)], &[log], "json").json();
    assert_eq!(report("marlo")["verdict"], "broken");
    for user in ["agent", "agents", "win10", "kfd", "amdgpu"] {
        assert_eq!(report(user), report("marlo"), "for a user named {user}");
    }
}

#[test]
fn a_log_beside_a_saved_report_and_the_report_itself_are_redacted() {
    let variables = [("USER", "marlo"), ("MY_API_KEY", "FAKE-value")];
    let inputs = [&*report_with_bridge_in("/data/marlo"), "marlo FAKE-value hsa_init Failed"];
    let text = triage_as(&variables, &inputs, "markdown").stdout;
    assert_has(&text, "hsa_init Failed");
    assert!(!text.contains("marlo") && !text.contains("FAKE"), "{text}");
}

#[test]
fn a_line_that_only_gives_context_is_not_kept() {
    let report = triage("ask Watson about WSL\ntorch 2.9.1+rocm7.2.1 for Watson\nhsa_init Failed");
    assert_eq!(report["facts"]["log"]["rocm"], "7.2.1");
    assert!(!report.to_string().contains("Watson"), "{report}");
    assert_has(&triage("Linux-6.8.0-45-generic-x86_64")["findings"], "Linux-6.8.0-45-generic");
}

#[test]
fn every_format_says_that_a_redacted_command_does_not_work() {
    const WARNING: &str = "does not work as it stands";
    let whole = report_with_bridge_in("/home/kai/lib");
    let table = doctor(&["triage"], &whole).prose();
    assert!(table.contains("export LD_LIBRARY_PATH=/home/kai/lib") && !table.contains(WARNING));

    let published = triage(&whole);
    assert_fits_the_schema(&published);
    assert_eq!(published["findings"][0]["fixes"][0]["redacted"], true);
    assert_eq!(items(&published["tested_fixes"], "redacted"), ["commands", "systemd", "container"]);
    for saved in [published.to_string(), report_with_bridge_in("$WINHOME/lib")] {
        for format in ["table", "markdown", "github"] {
            assert_has(doctor(&["triage", "--format", format], &saved).prose(), WARNING);
        }
        assert_has(doctor(&["triage", "--no-redact"], &saved).prose(), WARNING);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_tables_block_cures_the_machine_whoever_owns_the_folder() {
    for (folder, variables) in [
        ("/home/shared/rocm", ""),
        ("/data/Marlo/rocm", ""),
        ("/home/marlo/rocm", "HOME=/root USER=root SUDO_USER=marlo"),
    ] {
        let changes = format!("bridge.at = \"{folder}/lib\"\nenv.ROCM_PATH = \"{folder}\"");
        let rig = Rig::like("bridge-off-path", &changes);
        let ran = rig.sh(&format!(
            "{variables} rocdxg-doctor run --verbose --sizes 8 -o /rig/share/issue.md > /rig/share/table
             . <(sed '1,/^Paste this/d' /rig/share/table)
             rocdxg-doctor run --json --sizes 8"
        ));
        assert_eq!(outline(&ran.json()), "ready:", "{folder}");
        assert_has(rig.read("table"), &format!("Environment=\"LD_LIBRARY_PATH={folder}/lib\""));
        assert_has(rig.read("issue.md"), "does not work as it stands");
        assert!(!rig.read("issue.md").contains(folder));
    }
}
