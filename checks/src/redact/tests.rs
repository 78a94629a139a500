use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub(super) fn named(user: &str) -> Identity {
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
        ("/home/a/x /home/b/x /home/a/y", "/home/REDACTED/x /home/REDACTED2/x /home/REDACTED/y"),
        ("marlo@orchid-7:~$ ls", "$USER@$HOSTNAME:~$ ls"),
        ("built on ORCHID-7 by marlo", "built on $HOSTNAME by $USER"),
        ("/tmp/pip-marlo/x", "/tmp/pip-$USER/x"),
        ("/mnt/c/Users/Ann Lee/env", "$WINHOME/env"),
        (
            r"D:\Users\Bo Ek\a.py and C:\users\kai>",
            r"D:\Users\REDACTED\a.py and C:\users\REDACTED2>",
        ),
        ("/mnt/c/Users/Ann Lee:/x C:\\Users\\Ann Lee", "$WINHOME:/x %USERPROFILE%"),
        ("/home/ørjan/x by jørn@kåre", "/home/REDACTED/x by $USER@$HOSTNAME"),
        ("max_tokens=5?api_key=abc", "max_tokens=5?REDACTED"),
        ("https://me:p@ss@proxy.example/x", "https://REDACTED@proxy.example/REDACTED"),
        ("HF_TOKEN=abc def", "HF_TOKEN=REDACTED def"),
        ("Authorization: Bearer abc.def", "Authorization: REDACTED"),
        ("use hf_AbCdEfGhIjKlMnOpQrStUv now", "use REDACTED now"),
        ("-t 00000000-0000-4000-8000-000000000000 -c 8", "-t REDACTED -c 8"),
        ("oops s3cr3t-value!", "oops REDACTED!"),
        ("Uuid: GPU-8c3f00aa12bc77de", "Uuid: GPU-REDACTED"),
    ] {
        assert_eq!(named("marlo").redact_text(text), expected);
    }
}

#[test]
fn nothing_fake_is_left_however_it_is_written() {
    let lines = r#"
        --api-key=FAKE
        --api-key FAKE
        --ngrok FAKE
        --password 'FAKE FAKE'
        --hf-token FAKE
        llama-server -hft FAKE -t 8
        ['-hft', 'FAKE']
        app -t FAKE0123456789abcdef -k=FAKE-0123456789abcdef== -a "1:FAKE0123456789abcdef"
        ['-k', 'FAKE0123456789abcdef']
        api_key = "FAKE"
        apiKey: FAKE
        accessKey=FAKE
        API key: FAKE
        WANDB_KEY=FAKE
        MYSQL_PWD=FAKE
        SMTP_PASS=FAKE&FAKE;FAKE,FAKE
        {'api_key': ['FAKE', 'FAKE']}
        ['--api-key', 'FAKE']
        os.environ["HF_TOKEN"] = "FAKE"
        token=b'FAKE'
        :secret => "FAKE"
        ENV HF_TOKEN FAKE0123456789
        Authorization: token FAKE
        Authorization: bearer FAKE
        -H "Authorization: Digest FAKE, FAKE"
        {"Authorization": "Bearer FAKE"}
        sent Bearer FAKE0123456789
        X-Api-Key: FAKE
        Cookie: a=FAKE; b=FAKE
        {\"token\":\"FAKE\"}
        {\\\"token\\\":\\\"FAKE FAKE\\\"}
        {"password": "FAKE\"FAKE"}
        DB_PASSWORD="FAKE FAKE FAKE"
        -e "DB_PASSWORD=FAKE FAKE"
        DB_PASSWORD=FAKE\ FAKE
        password: FAKE FAKE FAKE
        https://example.org/?key=FAKE0123456789&sig=FAKE0123456789
        https://FAKE:FAKE/FAKE@example.org/x
        curl -u FAKE:FAKE
        docker login -u x -p FAKE; wandb login FAKE0123456789
        [FAKE@dev ~]$ ls
        ghu_FAKE0123456789abcdef \nghr_FAKE0123456789abcdef
        xoxb-000000-000000-FAKE0123 sk-ant-FAKE0123456789abcdef
        eyJFAKE0123456789abcdef.FAKE.FAKE
        FAKE@FAKE:/mnt/c/Users/Mary FAKE$ ls
        /mnt/c/Users/mary fake$ ls
        /mnt/c/Users/Mary FAKE:/usr/lib
        /usr/lib:/mnt/c/Users/mary jane fake
        cd /mnt/c/Users/Mary Jane O'FAKE and look
        in /mnt/c/Users/Mary van der FAKE, it fails
        /mnt/c/Users/Mary\ Jane\ O\'FAKE/x
        '/mnt/c/Users/Mary O'\''FAKE/x'
        /mnt/c/Users/"Mary FAKE"/x
        PS C:\Users\Mary FAKE> wsl
        "C:\\\\Users\\\\FAKE, Mary (FAKE)\\\\x"
        file:///C:/Users/Mary%20FAKE/x
        /Users/FAKE/x \\nas\Users\FAKE /run/desktop/mnt/host/c/Users/FAKE
        \\wsl.localhost\Ubuntu\home\FAKE\venv \\wsl$\Ubuntu\home\FAKE
        \/home\/FAKE %2Fhome%2FFAKE%2Fx /var/home/FAKE /home/FAKE@FAKE.org/x
        FAKE@163.com FAKE.FAKE+FAKE@FAKE.org <FAKE.o'FAKE@FAKE.org>
        ssh FAKE@FAKE; ssh FAKE@10.0.0.7; FAKE@0FAKE:/# ls
        [sudo] password for FAKE:
        Dec  5 10:00:00 FAKE kernel: misc dxg
        2026-07-01T10:00:00.123+02:00 FAKE ollama[7]: failed
        Linux FAKE 6.6.87.2-microsoft-standard-WSL2 #1 SMP
        on DESKTOP-FAKE123"#;
    for line in lines.lines().skip(1).map(str::trim) {
        for identity in [Identity::default(), named("marlo")] {
            let shown = identity.redact_text(line);
            assert!(!shown.to_uppercase().contains("FAKE"), "{line} became {shown}");
            assert_eq!(identity.redact_text(&shown), shown, "a second pass changes {line}");
        }
    }
}

#[test]
fn addresses_are_hidden_but_not_versions() {
    let text = "192.0.2.7 and http://10.0.0.7:8000 and 2001:db8::7, in WSL version: 2.6.1.0";
    assert_eq!(
        Identity::default().redact_text(text),
        "REDACTED and http://REDACTED:8000 and REDACTED, in WSL version: 2.6.1.0"
    );
}

#[test]
fn each_part_of_the_windows_name_is_hidden_in_any_case() {
    let identity = Identity { windows_user: Some("Quill Østby".into()), ..Identity::default() };
    assert_eq!(identity.redact_text("by østby, QUILL"), "by REDACTED, REDACTED");
}

#[test]
fn a_message_outlives_what_is_hidden_before_it() {
    assert_eq!(
        Identity::default().redact_text("password: a b No WDDM adapters found"),
        "password: REDACTED No WDDM adapters found"
    );
}

#[test]
fn ordinary_text_is_left_alone() {
    let lines = "\
        /opt/rocm/lib is a root cause: max_tokens=5 hf_hub_download memcpy@GLIBC_2.14
        GPU-ffffffffffffffff /chroot/x /rootfs agent.cpp:1093 /dev/kfd amdgpu win10
        rocm/vllm@sha256:abcd image@sha256:abcd git@github.com:ROCm/x ssh://git@github.com/x
        drm@LIBDRM_1.0 hsa_init@@ROCR_1 free@plt /opt/builds/rocm@main checkout@v4 node@20.1.0
        getty@tty1.service /mnt/c/Users/Public/rocm https://api.github.com/users/x
        HF_TOKEN is not set, hf_token=None, eos_token_id=2, Token::parse, KeyError: 'x', key=name
        --api-key --port 80 /run/secrets:/x docker run -p 80:80 -u 1000:1000 -u root:root
        -t 8 -p 8080 -ngl 99 -hf unsloth/Qwen3Coder30BInstruct -a Meta-Llama-3-8B-Instruct-Q4_K_M
        -m realisticVision60B1_v51.safetensors -hft, --version
        127.0.0.1:11434 0.0.0.0 driver 32.0.21.1 curand==10.3.5.147 0000:03:00.0
        2026-07-01T10:00:00Z ERROR main[1]: failed on Linux with 6.6 kernels";
    for user in ["root", "rocm", "a", "lib", "agent", "kfd", "amdgpu", "WIN10"] {
        for line in lines.lines() {
            assert_eq!(named(user).redact_text(line), line, "for a user named {user}");
        }
    }
}

#[test]
fn what_is_never_closed_ends_with_its_line() {
    let units = "a=|://|a://a:|a@|a+|key=|token |token=\"|token=[|token=\\|-u |/home/|/Users/a |hf_|\
                 -|Dec 1 |abcd:|marlo|/home/marlo:|\\|a://github.com/|a%3A%2F%2F|?a=|GET /|host |-t ";
    for unit in units.split('|') {
        let text = format!("{}\n/home/marlo/x", unit.repeat(300));
        assert!(named("marlo").redact_text(&text).ends_with("/x"), "{unit}");
    }
}

#[test]
fn common_names_are_still_hidden_where_they_are_names() {
    assert_eq!(named("rocm").redact_text("/home/rocm/rocm/lib"), "$HOME/rocm/lib");
    assert_eq!(named("root").redact_text("root@box:/root/a"), "$USER@$HOSTNAME:$HOME/a");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(600)
    })]

    #[test]
    fn the_home_folder_never_survives(
        before in r"(\PC|@|://|/Users/|:\\Users\\|token=|GPU-|/home/){0,12}",
        after in r"(\PC|@|/|:){0,12}",
    ) {
        let redacted = named("marlo").redact_text(&format!("{before} /home/marlo/{after}"));
        prop_assert!(!redacted.contains("marlo"), "{redacted}");
    }

    #[test]
    fn any_text_can_be_redacted_and_cut(
        text in r#"(\PC|é|[ /\\%@:='",\[+-]|Users|home|token|Dec|Linux|hf_|GPU-|://|1\.|-u|x{90}){0,30}"#,
    ) {
        let line = crate::logs::excerpt(&format!("{text} end"), "end");
        prop_assert!(line.contains("end"));
        let redacted = named("marlo").redact_text(&format!("{text} marlo"));
        prop_assert!(!redacted.contains("marlo"), "{redacted}");
    }
}
