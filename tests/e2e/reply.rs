//! `--format reply`.

use serde_json::json;

use crate::support::*;

const NO_BRIDGE: &str = "Cannot load librocdxg.so, failed:librocdxg.so: cannot open shared object \
                         file: No such file or directory";

fn reply(text: impl AsRef<[u8]>) -> Ran {
    doctor(&["triage", "--format", "reply"], text)
}

fn reply_to_saved(name: &str) -> Ran {
    reply(std::fs::read(checkout().join(format!("tests/reports/0.1.0-{name}.json"))).unwrap())
}

#[test]
fn a_tested_fix_comes_with_its_commands_and_what_to_send() {
    let ran = reply_to_saved("three-faults");
    assert_eq!(ran.status, 1);
    assert!(ran.stdout.starts_with("**Cause:** librocdxg is in /opt/rocm/lib"), "{}", ran.stdout);
    for expected in [
        "**How sure:** Tested.",
        "\nexport HSA_ENABLE_DXG_DETECTION=1\n",
        "\nrocdxg-doctor run --format markdown -- COMMAND\n",
        "librocdxg is the library that",
    ] {
        assert_has(&ran.stdout, expected);
    }
}

#[test]
fn an_untested_fix_says_who_confirmed_it() {
    let inferred = reply_to_saved("legacy-beside-nvidia").stdout;
    assert_has(&inferred, "**How sure:** Inferred");
    assert_has(&inferred, "a maintainer has confirmed it ([source](https://github.com/");
    let measured = reply_to_saved("wrong-results").stdout;
    assert_has(&measured, "**How sure:** Measured");
    assert_has(&measured, "nobody has confirmed");
}

#[test]
fn the_likeliest_of_several_causes_has_the_command_that_decides() {
    let (text, report) = (reply(NO_BRIDGE).stdout, triage(NO_BRIDGE));
    let first = &report["findings"][0];
    assert!(text.starts_with("**Likeliest cause:** "), "{text}");
    assert_has(&text, &format!("```sh\n{}\n```", first["decide_with"].as_str().unwrap()));
    assert_has(&text, first["also_possible"][0].as_str().unwrap());
}

#[test]
fn ready_says_what_it_covers_and_inconclusive_asks_for_one_thing() {
    let ready = reply_to_saved("leftovers");
    assert_eq!(ready.status, 0);
    assert_has(&ready.stdout, "**No fault was found.**");
    assert_has(&ready.stdout, "your own app were not tested");
    let unknown = reply("Good morning.\n");
    assert_eq!((unknown.status, unknown.stdout.matches("```sh").count()), (3, 1));
    assert_has(&unknown.stdout, "**To decide,**");
}

#[test]
fn outside_text_stays_text_and_is_redacted() {
    let outside = "@octocat <img src=x> [a](https://example.com) ``` #12 /home/marguerite/x";
    let mut facts = rig::recordings::load("wrong-results").unwrap();
    for trial in facts["trials"].as_array_mut().unwrap() {
        trial["observed"]["devices"][0]["name"] = json!(outside);
    }
    let report = json!({"schema": 1, "tool": {"name": "rocdxg-doctor"}, "facts": facts});
    for input in [report.to_string(), format!("{NO_BRIDGE} {outside}")] {
        let text = reply(input).stdout;
        assert!(text.contains("octocat") && !text.contains("marguerite"), "{text}");
        let mut fence = None;
        for line in text.lines() {
            match fence {
                Some(open) => fence = fence.filter(|_| line != open),
                None if line.starts_with("```") => {
                    fence = Some(line.trim_end_matches(char::is_alphabetic))
                }
                None => {
                    let live = ["@octocat", "<img", "https://example", "#12"];
                    assert!(!live.iter().any(|mark| line.contains(mark)), "{line}");
                }
            }
        }
        assert_eq!(fence, None);
    }
}

#[test]
fn demo_writes_it_to_a_file_and_says_that_it_is_simulated() {
    let file = tempfile::NamedTempFile::with_suffix(".md").unwrap();
    let ran = doctor(&["demo", "--format", "reply", "-o", file.path().to_str().unwrap()], "");
    assert_has(ran.stdout, "BROKEN: ");
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert!(text.starts_with("**Cause:**") && text.contains("simulated machine"), "{text}");
}

#[test]
fn a_symptom_with_no_cause_is_quoted_and_only_a_text_is_told_how_to_get_the_doctor() {
    let ran = reply("On WSL2 with an RX 7800 XT:\nHIP error: unspecified launch failure\n");
    assert_eq!(ran.status, 3);
    for expected in [
        "**The cause is not known yet.** ROCm reports an error",
        "line 2: HIP error: unspecified launch failure",
        "**Possible causes:**",
        "\nrocdxg-doctor run -- COMMAND\n",
        "To get the doctor,",
    ] {
        assert_has(&ran.stdout, expected);
    }
    assert!(!reply_to_saved("three-faults").stdout.contains("To get the doctor"));
}

#[test]
fn an_error_that_is_solved_gets_no_fix() {
    let text = reply("On WSL2:\nhsa_init Failed\nA restart fixed it.\n").stdout;
    assert!(text.starts_with("**No remaining failure was found.**"), "{text}");
    assert!(text.contains("**If something still fails,**") && !text.contains("export"), "{text}");
}
