use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tests::named;
use super::*;
use crate::facts::{FilePath, NodeKind};
use crate::judge;
use crate::report::{Form, Report};
use crate::testing::{Does, Machine};
use crate::variables::LIBRARY_PATH;

/// A recording as it was before redaction, with `home` for its home folder.
fn at_home(facts: &Facts, home: &str) -> Facts {
    let home = json!(home).to_string();
    let text = serde_json::to_string(facts).unwrap().replace(HOME, &home[1..home.len() - 1]);
    serde_json::from_str(&text).unwrap()
}

/// A machine that is cured by putting `folder` on the library path.
fn with_bridge_in(folder: &str) -> Report {
    let bridge = FilePath::from(folder).join("librocdxg.so");
    let machine = Machine::recorded("bridge-off-path")
        .install(|install| install.bridges_on_disk = vec![bridge]);
    machine.run(Does::FindNoGpu.until(LIBRARY_PATH)).report()
}

fn library_path_after(commands: &[String]) -> String {
    let script = format!("{}\nprintf %s \"$LD_LIBRARY_PATH\"", commands.join("\n"));
    let ran =
        Command::new("bash").args(["-c", &script]).env_clear().env("HOME", "/home/marlo").output();
    String::from_utf8(ran.unwrap().stdout).unwrap()
}

pub(super) fn outline(report: &Report) -> String {
    let findings: Vec<_> =
        report.findings.iter().map(|finding| (finding.id, finding.severity)).collect();
    format!("{} {findings:?}", report.verdict)
}

#[test]
fn a_command_works_for_its_owner_and_in_public_works_or_says_that_it_does_not() {
    let sudo =
        Identity { homes: vec!["".into(), "/root".into(), "/home/marlo".into()], ..named("marlo") };
    for (identity, folder, works_in_public) in [
        (named("marlo"), "/home/marlo/it's ü/lib", true),
        (named("marlo"), "/opt/builds/rocm@main", true),
        (named("marlo"), "/mnt/c/Users/Public/rocm", true),
        (named("marlo"), "/opt/$HOME/$USER/lib", true),
        (named("marlo"), "/home/shared/lib", false),
        (named("marlo"), "/home/Marlo/lib", false),
        (named("marlo"), "/backup/home/marlo/lib", false),
        (named("marlo"), "/data/Marlo/lib", false),
        (named("marlo"), "/srv/orchid-7/lib", false),
        (named("marlo"), "/mnt/d/Users/shared/lib", false),
        (named("marlo"), "/mnt/c/Users/Ann Lee/lib", false),
        (Identity::default(), "/home/kai/lib", false),
        (sudo.clone(), "/home/marlo/lib", false),
        (sudo, "/root/lib", true),
    ] {
        let real = with_bridge_in(folder);
        let own = identity.redact_report(&real, Reader::Owner).unwrap();
        let tested = own.tested_fixes.unwrap();
        assert_eq!(library_path_after(&tested.commands), folder);
        assert_eq!(library_path_after(&own.findings[0].fixes[0].commands), folder);
        assert_eq!(tested.systemd, [format!("Environment=\"LD_LIBRARY_PATH={folder}\"")]);
        assert!(
            tested.redacted.is_empty() && own.findings[0].fixes.iter().all(|fix| !fix.redacted)
        );

        let public = identity.redact_report(&real, Reader::Public).unwrap();
        let text = serde_json::to_string(&public).unwrap().to_lowercase();
        assert!(
            !["marlo", "shared/", "kai", "ann lee", "orchid", "%h"]
                .iter()
                .any(|n| text.contains(n))
        );
        for report in [judge(public.facts.clone()), public] {
            let (fix, tested) = (&report.findings[0].fixes[0], report.tested_fixes.unwrap());
            assert_eq!(library_path_after(&fix.commands) == folder, works_in_public, "{folder}");
            assert_eq!(fix.redacted, !works_in_public, "{folder}");
            assert_eq!(tested.redacted.contains(&Form::Commands), !works_in_public, "{folder}");
            assert_eq!(
                tested.redacted.contains(&Form::Systemd),
                !tested.systemd[0].contains(folder)
            );
        }
    }
}

#[test]
fn a_path_in_a_manual_command_is_treated_alike() {
    let real = judge(at_home(&Machine::recorded("torch-broken").facts, "/mnt/c/Users/Bo O'Fake"));
    let fix =
        |reader| named("marlo").redact_report(&real, reader).unwrap().findings[0].fixes[0].clone();
    assert!(real.findings[0].fixes[0].commands[0].contains("Fake"));
    assert_eq!(fix(Reader::Owner), real.findings[0].fixes[0]);
    let public = fix(Reader::Public);
    assert!(public.redacted && !format!("{public:?}").contains("Fake"), "{public:?}");
}

#[test]
fn an_old_reports_placeholders_are_not_taken_to_work() {
    for folder in ["$WINHOME/rocm", "/data/$USER/rocm", "/opt/$USER@$HOSTNAME"] {
        let report = judge(without_old_placeholders(&with_bridge_in(folder).facts).unwrap());
        assert!(report.findings[0].fixes[0].redacted);
        assert_eq!(
            report.tested_fixes.unwrap().redacted,
            [Form::Commands, Form::Systemd, Form::Container].into()
        );
    }
}

#[test]
fn a_verdict_stands_even_if_a_secret_hides_its_evidence() {
    let real = judge(at_home(&Machine::recorded("torch-movable-runtime").facts, "/home/marlo"));
    let identity = Identity { secrets: vec!["torch/lib".into()], ..named("marlo") };
    let shown = identity.redact_report(&real, Reader::Public).unwrap();
    assert_ne!(outline(&judge(shown.facts.clone())), outline(&real));
    assert_eq!(outline(&shown), outline(&real));
    let text = serde_json::to_string(&shown).unwrap();
    assert!(!text.contains("marlo") && !text.contains("torch/lib") && text.contains("may differ"));
    assert!(shown.findings[0].fixes[0].redacted);
}

#[test]
fn a_name_does_not_change_which_commands_a_fix_has() {
    let real = Machine::recorded("no-rocm").report();
    let identity = Identity { host: Some("noble".into()), ..named("marlo") };
    let shown = identity.redact_report(&real, Reader::Public).unwrap();
    assert_eq!(shown.findings[0].fixes, real.findings[0].fixes);
}

#[test]
fn a_name_that_a_fault_looks_for_is_spared_alone() {
    let real = judge(at_home(&Machine::recorded("torch-old-runtime").facts, "/data/marlo"));
    let facts = serde_json::to_string(&real.facts).unwrap();
    let in_triton = facts.replace("/torch/lib", "/triton/backends/amd/lib");
    let real = judge(serde_json::from_str(&in_triton).unwrap());
    let identity = Identity { host: Some("backends".into()), ..named("marlo") };
    let shown = identity.redact_report(&real, Reader::Public).unwrap();
    let text = serde_json::to_string(&shown).unwrap();
    assert_eq!(outline(&judge(shown.facts)), outline(&real));
    assert!(text.contains("/backends/") && !text.contains("marlo"));
}

#[test]
fn a_field_that_is_new_is_private_and_an_enum_is_not() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Work {
        Directory { arguments: Vec<String> },
    }
    #[derive(Serialize, Deserialize)]
    struct Later {
        node: NodeKind,
        variable: String,
        work: Option<Work>,
        table: BTreeMap<String, String>,
    }
    let later = |name: &str, secret: &str| {
        json!({
            "node": "directory",
            "variable": name,
            "work": {"kind": "directory", "arguments": [name, "--token", secret, "x"]},
            "table": {format!("/data/{name}"): "1", "MY_KEY": secret},
        })
    };
    let identity = named("directory");
    let names = [names::Name { text: "directory".into(), mark: USER }];
    let redactor = Redactor::new(&identity, &names);
    let real: Later = serde_json::from_value(later("directory", "FAKE")).unwrap();
    let shown = tree::map(&real, &|text, kind| redactor.hide(text, kind)).unwrap();
    assert_eq!(json!(shown), later(HIDDEN, HIDDEN));
}

/// Every recording and log fixture.
static CASES: LazyLock<Vec<Facts>> = LazyLock::new(|| {
    let logs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/logs"));
    let logs: BTreeSet<_> = logs.unwrap().map(|file| file.unwrap().path()).collect();
    let logs = logs.into_iter().map(|file| Machine::log(&std::fs::read_to_string(file).unwrap()));
    let recorded = rig::Machine::names().into_iter().map(|name| Machine::recorded(&name));
    recorded.chain(logs).map(|machine| machine.facts).collect()
});

/// The words of a report's strings, each of which could be a user's name.
fn words_of(value: &Value, words: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let own =
                text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
            words.extend(own.map(str::to_lowercase));
        }
        Value::Array(items) => items.iter().for_each(|item| words_of(item, words)),
        Value::Object(fields) => fields.values().for_each(|field| words_of(field, words)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::with_cases(300)
    })]

    #[test]
    fn no_name_changes_what_is_concluded_now_or_from_the_saved_report(
        case in any::<Index>(),
        names in any::<[Index; 8]>(),
    ) {
        let (facts, mut words) = (case.get(&CASES), BTreeSet::new());
        words_of(&json!([json!(facts), json!(judge(facts.clone()).findings), "none"]), &mut words);
        let words = Vec::from_iter(words);
        let [user, host, windows_user, aliases @ ..] = names.map(|name| name.get(&words).clone());
        let mut identity = Identity { host: Some(host), windows_user: Some(windows_user), ..named(&user) };
        identity.users.extend(aliases);

        let real = judge(at_home(facts, &identity.homes[0]));
        let shown = identity.redact_report(&real, Reader::Public).unwrap();
        let saved = serde_json::to_string(&shown.facts).unwrap();
        prop_assert_eq!(outline(&shown), outline(&real));
        prop_assert_eq!(judge(serde_json::from_str(&saved).unwrap()).findings, shown.findings);
        let home = format!("/home/{user}/");
        prop_assert!(!saved.contains(&home));
    }
}
