use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::report_tests::outline;
use super::tests::named;
use super::*;
use crate::facts::End;
use crate::judge;
use crate::tables::packages;
use crate::testing::Machine;

fn shown(text: &str) -> String {
    named("marlo").redact_text(text)
}

/// Each line is a text, an arrow, and what is shown of it.
fn assert_shown(table: &str) {
    for line in table.lines().skip(1) {
        let (text, expected) = line.trim().split_once(" -> ").unwrap();
        assert_eq!(shown(text), expected);
        assert_eq!(shown(expected), expected);
    }
}

#[test]
fn a_host_that_is_not_known_keeps_its_domain_and_port() {
    assert_shown(
        r#"
        public URL: https://abc.gradio.live -> public URL: https://REDACTED.gradio.live
        (https://hooks.slack.com/services/T0/B0/x). -> (https://REDACTED.slack.com/REDACTED).
        'https://discord.com/api/webhooks/1/x', 'y' -> 'https://discord.com/REDACTED', 'y'
        WSS://A.B.Example.COM:8443/x?y#z -> WSS://REDACTED.Example.COM:8443/REDACTED
        https://www.example.org/ https://example.org#x -> https://www.example.org/ https://example.org#REDACTED
        https://a.example.co.uk https://example.co.uk -> https://REDACTED.example.co.uk https://example.co.uk
        https://a.loca.lt./x -> https://REDACTED.loca.lt./REDACTED
        amqp://me:pw@a.example.org:5672/x -> amqp://REDACTED@REDACTED.example.org:5672/REDACTED
        http://127.0.0.1:8888/lab?t=x http://localhost:8188 -> http://127.0.0.1:8888/REDACTED http://localhost:8188
        http://[::1]:80/x http://[fd::7]:80/x -> http://[::1]:80/REDACTED http://REDACTED:80/REDACTED
        http://me@12.4.5.8/x http://orchid-7:80/x -> http://REDACTED@REDACTED/REDACTED http://$HOSTNAME:80/REDACTED
        cut at https://0123456789abcdef.grad -> cut at https://REDACTED.grad
        {"a":"https://example.org/x?a\u0026b\nnext"} -> {"a":"https://example.org/REDACTED\nnext"}
        "https:\/\/a.example.org\/x" to=https%3a%2f%2fa.example.org%2fx -> "https:\/\/REDACTED" to=https%3a%2f%2fREDACTED"#,
    );
}

#[test]
fn a_public_host_keeps_its_path_but_never_its_query() {
    assert_shown(
        "
        https://GitHub.com/a/b/issues/1#issuecomment-2. -> https://GitHub.com/a/b/issues/1#issuecomment-2.
        https://www.amd.com:443/a?b https://github.com?b -> https://www.amd.com:443/a?REDACTED https://github.com?REDACTED
        https://github.com/a#b=c https://github.com/a#b?c -> https://github.com/a#REDACTED https://github.com/a#REDACTED
        Is it https://github.com/a? -> Is it https://github.com/a?
        file:///home/marlo/a.whl unix:///run/a.sock?b -> file:///home/REDACTED/a.whl unix:///run/a.sock?REDACTED",
    );
}

#[test]
fn nothing_passes_for_a_public_host() {
    let urls = r"github.com.FAKE.evil.example/FAKE github.com@evil.example/FAKE notgithub.com/FAKE
        github.com:443@evil.example/FAKE evil.example/github.com/FAKE evil.example?@github.com/FAKE
        evil.example\@github.com/FAKE github.com%2eFAKE.example/FAKE gist.github.com/a/FAKE
        FAKE.github.io/FAKE FAKE.hf.space objects.githubusercontent.com/FAKE?FAKE
        a:FAKE@github.com/FAKE github.com/a,https://FAKE.gradio.live/FAKE {FAKE}.example.org/FAKE
        github.com/https%3A%2F%2FFAKE.gradio.live github.com/a\?FAKE example.org/a'FAKE(FAKE)FAKE";
    for url in urls.split_whitespace() {
        let shown = shown(&format!("https://{url}"));
        assert!(!shown.contains("FAKE"), "{url} became {shown}");
    }
}

#[test]
fn a_path_or_a_host_that_is_printed_alone_is_hidden() {
    assert_shown(
        r#"
        Pool(host='a.gradio.live', port=443) -> Pool(host='REDACTED.gradio.live', port=443)
        exceeded with url: /bot1:x/send (Caused by -> exceeded with url: /REDACTED (Caused by
        Failed to resolve 'a.gradio.live' ( -> Failed to resolve 'REDACTED.gradio.live' (
        Connection to a.gradio.live timed out -> Connection to REDACTED.gradio.live timed out
        Cannot connect to host a.gradio.live:443 -> Cannot connect to host REDACTED.gradio.live:443
        dial tcp: lookup a.gradio.live: no -> dial tcp: lookup REDACTED.gradio.live: no
        broken by 'Error('timed out')': /bot1:x/send -> broken by 'Error('timed out')': /REDACTED
        "GET /a?b=c HTTP/1.1" 200 -> "GET /REDACTED HTTP/1.1" 200
        | 500 | POST "/a/b" -> | 500 | POST "/REDACTED"
        {"request_uri": "/a"} at /a?b=c&d=e -> {"request_uri": "/REDACTED"} at /a?REDACTED"#,
    );
}

#[test]
fn what_only_looks_like_part_of_a_url_is_left_alone() {
    let lines = "\
        \"GET / HTTP/1.1\" cannot get /dev/dxg, curl /tmp/x, --host 0.0.0.0 host=repo.radeon.com
        failed to resolve libhsa-runtime64.so.1, symbol lookup error: /opt/rocm/lib/a.so
        $USER@$HOSTNAME: torch.cuda.OutOfMemoryError
        github.com/ollama/ollama/llm.Load docker.io/rocm/pytorch torch.cuda.is_available()
        OLLAMA_ORIGINS:[http://localhost:* app://* file://*] tcp://0.0.0.0:29500 env://";
    lines.lines().for_each(|line| assert_eq!(shown(line), line));
}

#[test]
fn our_own_addresses_stay_whole() {
    for url in [
        packages::APT_REPOSITORY,
        packages::BRIDGE_DOWNLOADS,
        packages::OLLAMA_SITE,
        packages::STANDALONE_REPOSITORY,
        packages::UV_INSTALLER,
        packages::VLLM_INDEX,
        packages::WHEEL_INDEX,
    ] {
        let command = format!("curl -fsSL {url}/a -o a");
        assert_eq!(shown(&command), command);
    }
}

#[test]
fn a_message_beside_a_url_is_judged_alike_from_the_redacted_facts() {
    let url = "https://FAKE.gradio.live/FAKE";
    let apt =
        "E: The repository 'https://repo.radeon.com/a?FAKE Release' does not have a Release file";
    for line in [
        format!("{url} hsa_init Failed"),
        format!("{url}?e=HIP out of memory. Tried to allocate 2.00 GiB"),
        format!("HIP error: invalid device function at {url}"),
        apt.into(),
    ] {
        for machine in [Machine::log(&line), Machine::healthy().watching(End::Exited(1), &line)] {
            let real = machine.report();
            let public = named("marlo").redact_report(&real, Reader::Public).unwrap();
            let text = serde_json::to_string(&public).unwrap();
            assert!(!text.contains("FAKE") && !text.contains("may differ"), "{text}");
            assert_eq!(outline(&judge(public.facts)), outline(&real));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn only_a_domain_and_a_port_survive_and_a_second_pass_changes_nothing(
        before in r#"(|[a-z]{1,5} |url=|\(|"|'|<|\[a\]\(|https://github\.com/a,)"#,
        scheme in "(https|HTTP|wss|git\\+ssh|s3)://(FAKE@|a:FAKE@|github\\.com@)?",
        host in r"((FAKE\.|github\.com\.){0,2}(gradio\.live|example\.co\.uk)|localhost|\[::1\]|10\.0\.0\.7|FAKE\.github\.com)(:80)?",
        tail in r"([/?#](FAKE|é|[/?#&=:;,.%+~_()-]|github\.com|://){0,8})?",
        after in r#"(|\.|\)|"|',|>|\.\.\.)"#,
    ) {
        let once = shown(&format!("{before}{scheme}{host}{tail}{after} end"));
        prop_assert!(!once.contains("FAKE") && once.ends_with(" end"), "{once}");
        prop_assert_eq!(shown(&once), once);
    }
}
