use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::facts::{Fact, NodeKind, Platform, Route, Step};
use crate::testing::{Does, Machine};
use crate::variables::PINNING_THRESHOLD;
use crate::{faults, judge};

fn named(user: &str) -> Identity {
    Identity {
        homes: vec![if user == "root" { "/root".into() } else { format!("/home/{user}") }],
        users: vec![user.into()],
        host: Some("orchid-7.example.org".into()),
        windows_user: Some("Ann Lee".into()),
        secrets: vec!["s3cr3t-value".into()],
    }
}

#[test]
fn names_paths_and_credentials_are_hidden() {
    for (text, expected) in [
        ("/home/marlo/venv:/home/marlo2/x", "$HOME/venv:/home/REDACTED/x"),
        ("marlo@orchid-7:~$ ls", "$USER@$HOSTNAME:~$ ls"),
        ("built on ORCHID-7 by marlo", "built on $HOSTNAME by $USER"),
        ("/tmp/pip-marlo/x", "/tmp/pip-$USER/x"),
        ("/mnt/c/Users/Ann Lee/env", "$WINHOME/env"),
        (r"D:\Users\Bo Ek\a.py and C:\users\kai>", r"%USERPROFILE%\a.py and %USERPROFILE%>"),
        ("/mnt/c/Users/Ann Lee:/x C:\\Users\\Ann Lee", "$WINHOME:/x %USERPROFILE%"),
        ("/home/ørjan/x by jørn@kåre", "/home/REDACTED/x by $USER@$HOSTNAME"),
        ("max_tokens=5?api_key=abc", "max_tokens=5?api_key=REDACTED"),
        ("https://me:p@ss@proxy.example/x", "https://REDACTED@proxy.example/x"),
        ("HF_TOKEN=abc def", "HF_TOKEN=REDACTED def"),
        ("Authorization: Bearer abc.def", "Authorization: REDACTED"),
        ("use hf_AbCdEfGhIjKlMnOpQrStUv now", "use REDACTED now"),
        ("oops s3cr3t-value!", "oops REDACTED!"),
        ("Uuid: GPU-8c3f00aa12bc77de", "Uuid: GPU-REDACTED"),
    ] {
        assert_eq!(named("marlo").redact_text(text), expected);
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let text = "/opt/rocm/lib is a root cause: max_tokens=5 hf_hub_download memcpy@GLIBC_2.14 \
                GPU-ffffffffffffffff /chroot/x /rootfs";
    for user in ["root", "rocm", "a", "lib"] {
        assert_eq!(named(user).redact_text(text), text, "for a user named {user}");
    }
}

#[test]
fn common_names_are_still_hidden_where_they_are_names() {
    assert_eq!(named("rocm").redact_text("/home/rocm/rocm/lib"), "$HOME/rocm/lib");
    assert_eq!(named("root").redact_text("root@box:/root/a"), "$USER@$HOSTNAME:$HOME/a");
}

#[test]
fn a_user_named_after_a_term_of_the_format_does_not_spoil_the_facts() {
    let platform = Platform { dxg_node: Fact::Known(NodeKind::Directory), ..Platform::default() };
    let facts = Facts { platform: Fact::Known(platform), ..Facts::default() };
    assert_eq!(named("directory").redact(&facts).unwrap(), facts);
}

#[test]
fn a_user_named_like_part_of_a_variable_or_an_id_gets_the_same_findings() {
    let hang = Does::Hang(Step::Upload, 513).through(Route::Hip).until(PINNING_THRESHOLD);
    let mut hangs = Machine::healthy().run(hang);
    hangs.facts.recorded = Some(faults::recorded().clone());
    for (user, machine) in
        [("min", hangs), ("win10", Machine::log("Failed to get segment id for type 1"))]
    {
        let findings = machine.report().findings;
        assert!(!findings.is_empty());
        assert_eq!(judge(named(user).redact(&machine.facts).unwrap()).findings, findings);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn the_home_folder_never_survives(
        before in r"(\PC|@|://|/Users/|:\\Users\\|token=|GPU-|/home/){0,12}",
        after in r"(\PC|@|/|:){0,12}",
    ) {
        let redacted = named("marlo").redact_text(&format!("{before} /home/marlo/{after}"));
        prop_assert!(!redacted.contains("marlo"), "{redacted}");
    }
}
