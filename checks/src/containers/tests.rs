use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::advice::run_line::commands;
use crate::facts::{MountKind, RunLine, Word, bind};

fn again(text: &str) -> Option<String> {
    Some(commands(&pasted_line(text)?, &[], None).concat())
}

fn typed(words: &[&str]) -> RunLine {
    run_line(&Vec::from_iter(words.iter().map(|word| Word::plain(*word)))).unwrap().0
}

#[test]
fn flags_are_told_from_the_image_however_they_are_written() {
    let line = "sudo docker --context default container run -itp80:80 -v=/a:/b --rm=true \
                --device=/dev/kfd --name app -e A -- my/image:1 -v x";
    let line = typed(&Vec::from_iter(line.split(' ')));
    assert_eq!(
        commands(&line, &[], None),
        ["sudo docker --context default run -it -p 80:80 -v /a:/b '--rm=true' --device /dev/kfd \
          --name app -e A my/image:1 -v x"]
    );
    assert!(line.has("rm") && line.has_device("/dev/kfd") && line.mounts().count() == 1);
}

#[test]
fn a_pasted_line_is_found_after_a_prompt_in_backticks_and_over_several_lines() {
    for text in [
        "$ docker run -d --device /dev/kfd app",
        "I ran `docker run -d --device /dev/kfd app` and it failed",
        "docker run -d \\\r\n\r\n    --device /dev/kfd \\\r\n    app\r\nError",
        "$ docker run -d \\\n> --device /dev/kfd app",
        "PS C:\\> docker run -d `\n  --device /dev/kfd `\n  app",
        "docker run -d --device /dev/kfd app | tee log # once",
    ] {
        assert_eq!(again(text).as_deref(), Some("docker run -d --device /dev/kfd app"), "{text}");
    }
}

#[test]
fn the_usual_expansions_still_expand_and_no_other_is_given_back() {
    assert_eq!(
        again(r#"docker run -v ~/m:/m -v "$(pwd)/a b":/w -u $(id -u) app sh -c 'echo $X'"#)
            .unwrap(),
        r#"docker run -v "$HOME"/m:/m -v "$(pwd)"'/a b:/w' -u "$(id -u)" app sh -c 'echo $X'"#
    );
    assert!(again("docker run --group-add $(getent group video | cut -d: -f3) app").is_some());
    for text in [
        "docker run -e A=$(curl x) app",
        "docker run -v C:\\a:/a app",
        "docker run app;reboot",
        "docker run --device /dev/kfd \\",
        "docker run --device /dev/kfd ...",
        "docker run --device",
    ] {
        assert_eq!(again(text), None, "{text}");
    }
}

#[test]
fn only_what_bears_on_the_gpu_is_public() {
    let line = "docker run -e KEY=a1 -e HSA_ENABLE_DXG_DETECTION=1 -l team=b2 app serve --token c3";
    let line = pasted_line(line).unwrap();
    let words = line.flags.iter().filter_map(|flag| flag.value.as_ref()).chain(&line.command);
    assert_eq!(
        String::from_iter(words.map(|word| &*word.text)),
        "KEY=HSA_ENABLE_DXG_DETECTION=1serve"
    );
}

#[test]
fn both_forms_of_a_compose_service_give_the_same_options() {
    let short = json!({"devices": ["/dev/dxg:/dev/dxg"], "volumes": ["/a:/b:ro"], "environment": ["A=$$1"]});
    let long = json!({
        "devices": [{"source": "/dev/dxg", "target": "/dev/dxg"}],
        "volumes": [{"type": "bind", "source": "/a", "target": "/b", "read_only": true, "bind": {"create_host_path": true}}],
        "environment": {"A": "$$1"},
    });
    let [short, long] = [short, long].map(|value| service_line(&value, "app", |_| None));
    assert_eq!(
        commands(&short, &[], None),
        ["docker run --device /dev/dxg:/dev/dxg -v /a:/b:ro -e 'A=$1' app"]
    );
    assert_eq!(short, long);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(26),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_shell_gets_the_users_own_words_back(value in "[ -~é]{0,12}", argument in "[ -~é]{0,12}") {
        let words = ["docker", "run", "--label", &value, "app", "x", &argument];
        prop_assert_eq!(shlex::split(&commands(&typed(&words), &[], None)[0]).unwrap(), words);
    }

    #[test]
    fn a_mount_of_ours_reads_back_as_it_was_meant(source in "/[ -~]{0,12}", target in "/[ -~]{0,12}") {
        let line = typed(&["docker", "run", "--mount", &bind([&source, &target]), "app"]);
        let mount = line.mounts().next().unwrap();
        prop_assert_eq!((mount.kind, mount.is_read_only), (MountKind::Bind { makes_its_source: false }, true));
        prop_assert_eq!((mount.source, mount.target.0), (source, target));
    }

    #[test]
    fn no_text_makes_the_reader_panic(rest in "[-a-z =\"'`$\\\\\n()é~]{0,30}") {
        let text = format!("docker run {rest}");
        prop_assert!(again(&text).is_none_or(|line| line.starts_with("docker run ")));
    }
}
