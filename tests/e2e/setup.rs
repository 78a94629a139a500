//! `setup`. Its scripts are run in the tests of `checks/src/setup`, and in `wheels.rs`.

use crate::support::*;

#[test]
fn a_named_gpu_is_answered_on_any_machine() {
    let ran = doctor(&["setup", "--gpu", "rx 9060 xt"], "");
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    let (prose, script) = ran.stdout.split_once("\n\nbash ").unwrap();
    assert!(prose.starts_with("#!/usr/bin/env bash\n# SUPPORTED: "));
    assert!(prose.lines().all(|line| line.starts_with('#')));
    assert!(
        script.contains("rocdxg-doctor run --python \"$venv\"")
            && script.ends_with("\nEND_OF_SCRIPT\n")
    );
    assert!(ran.stdout.lines().all(|line| line.len() <= 80));

    let plan = doctor(&["setup", "--gpu", "rx 9060 xt", "--json"], "").json();
    assert_eq!(
        (&plan["gpu"]["support"], &plan["gpu"]["gfx"]),
        (&"supported".into(), &"gfx1200".into())
    );
    assert_eq!(plan["recipe"]["script"], format!("bash {script}"));
}

#[test]
fn with_no_path_it_exits_1_and_prints_nothing_that_would_run() {
    for (name, answer) in [("RX 580", "Vulkan"), ("GeForce RTX 4070", "CUDA")] {
        let ran = doctor(&["setup", "--gpu", name], "");
        assert_eq!(ran.status, 1);
        assert!(ran.stdout.lines().all(|line| line.starts_with('#')));
        assert_has(ran.stdout, answer);
        assert_has(ran.stderr, "no setup script can be written");
    }
}

#[test]
fn bad_usage_exits_2() {
    for (arguments, cause) in [
        ("--for cuda", "pytorch, system, ollama, docker"),
        ("--gpu 840M", "different chips"),
        ("--gpu voodoo\x1b[2J", r"'voodoo\u{1b}[2J' is not in the doctor's list"),
        ("--image a:rocm7.2", "--image needs --for docker"),
        ("--for system --python /bin/sh", "--python is only for PyTorch"),
        ("--python /no/such", "--python /no/such: "),
        ("--for ollama --app /bin/sh", "it is not Ollama"),
        ("--for docker --image rocm/pytorch:latest", "run docker pull rocm/pytorch:latest"),
    ] {
        let ran = doctor(&Vec::from_iter(["setup"].into_iter().chain(arguments.split(' '))), "");
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{arguments}");
        assert_has(ran.stderr, cause);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_card_comes_from_windows_and_no_vendor_code_is_loaded() {
    for (machine, id, status, answer) in [
        ("healthy", 0x7590, 0, "torch[device-gfx1200]"),
        ("no-rocm", 0x73DF, 0, "0x73DF,10,3,1"),
        ("no-rocm", 0x67DF, 1, "NO KNOWN PATH"),
        ("legacy", 0x744C, 0, "so it may stop"),
    ] {
        let rig = Rig::like(machine, &format!("adapter.main.device = {id}"));
        let ran = rig.sh("LD_DEBUG=files LD_DEBUG_OUTPUT=/rig/share/ld rocdxg-doctor setup
                          status=$?; cat /rig/share/ld.* >/rig/share/loaded; exit $status");
        assert_eq!(ran.status, status, "{}", ran.stderr);
        assert_has(ran.stdout, answer);
        let loaded = rig.read("loaded");
        assert!(
            loaded.contains("libc.so")
                && !loaded.contains("libhsa")
                && !loaded.contains("librocdxg")
        );
    }
}

/// Ollama is a program that only waits. Its server is a folder with the rig's runtime and bridge.
const OLLAMA: &str = r#"
    PATH=/tmp/tools:$PATH:/opt/ollama/bin; mkdir -p /tmp/{tools,served}; cd /tmp/served
    ln -s /opt/conda/bin/zstd /tmp/tools
    printf '%s\n' '#!/bin/sh' 'url=${2%%\?*}' 'case $1 in *O) cp "/tmp/served/${url##*/}" . ;;' \
        '*) echo "$2" >>/rig/share/fetched; cat "/tmp/served/${url##*/}" ;; esac' >/tmp/tools/curl
    printf '%s\n' '#!/bin/sh' 'case $1 in -s) ;; -x) tar -C "$3" -xf "$2" ;; *) exit 1 ;; esac' \
        >/tmp/tools/dpkg
    printf '%s\n' '#!/bin/sh' 'exec /usr/bin/sudo env "PATH=$PATH" "$@"' >/tmp/tools/sudo
    printf '%s\n' '#!/bin/sh' 'test "$1" != run || set -- "$@" --sizes 64' \
        'exec /rig/bin/rocdxg-doctor "$@"' >/tmp/tools/rocdxg-doctor
    chmod +x /tmp/tools/{curl,dpkg,sudo,rocdxg-doctor}
    install -D /usr/lib/x86_64-linux-gnu/libhsa-runtime64.so.1 -t lib/ollama/rocm_v7_2
    tar --zstd -cf ollama-linux-amd64-rocm.tar.zst lib
    tar -C / -cf rocdxg-roct_1.2.2_amd64.deb opt/rocm
    sudo rm -r /opt/rocm; sudo ldconfig; cd
    gcc -x c -o /tmp/ollama - <<<'int puts(const char *), pause(void);
        int main(int n, char **words) {
            *words[1] == 45 ? puts("ollama version is 0.33.0") : pause(); }'
    sudo install -D /tmp/ollama /opt/ollama/bin/ollama; sudo mkdir -p /opt/ollama/lib/ollama
    unit ollama 'ExecStart=/opt/ollama/bin/ollama serve' Environment=OLLAMA_MODELS=/mnt/d
    sudo systemctl start ollama"#;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_fix_for_ollama_gets_it_the_gpu_and_leaves_its_unit_and_the_system_alone() {
    let rig = Rig::like("rocr-only", "boots = true\nhas_conda = true");
    let ran = rig.sh(&format!(
        "{UNITS}\n{OLLAMA}
         cp /etc/systemd/system/ollama.service /tmp/unit
         sudo rocdxg-doctor run --unit ollama >/rig/share/table
         set -e; ({PASTE_THE_LAST_BLOCK}); ({PASTE_THE_LAST_BLOCK})
         cmp /etc/systemd/system/ollama.service /tmp/unit; test ! -e /opt/rocm
         sudo cat /proc/$(systemctl show -P MainPID ollama)/environ >/rig/share/variables"
    ));
    assert_has(rig.read("table"), "BROKEN: ");
    assert_eq!(ran.status, 0, "{}{}{}", rig.read("table"), ran.stdout, ran.stderr);
    assert_eq!(ran.stdout.matches("\nREADY: ").count(), 2, "{}", ran.stdout);
    assert_has(rig.read("variables"), "OLLAMA_MODELS=/mnt/d\0HSA_ENABLE_DXG_DETECTION=1\0");
    assert!(rig.read("fetched").ends_with("-rocm.tar.zst?version=0.33.0\n"));
    assert_eq!(rig.read("fetched").lines().count(), 1);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_ollama_that_is_started_by_hand_gets_the_gpu_and_another_ones_service_is_left_running() {
    let stopped = "sudo systemctl stop ollama; app=/opt/ollama/bin/ollama";
    let second = "app=~/mine/bin/ollama; install -D /tmp/ollama $app";
    for (first, tells_the_service) in [(stopped, true), (second, false)] {
        let rig = Rig::like("rocr-only", "boots = true\nhas_conda = true\nenv.SHELL = '/bin/bash'");
        let ran = rig.sh(&format!(
            "{UNITS}\n{TREE_AND_LOGIN}\n{OLLAMA}\n{first}
             set -e; was=$(systemctl show -P MainPID ollama)
             rocdxg-doctor setup --for ollama --app $app >setup.sh; bash setup.sh
             test $was = $(systemctl show -P MainPID ollama)
             login printenv HSA_ENABLE_DXG_DETECTION; systemctl show -P Environment ollama"
        ));
        assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
        assert_has(&ran.stdout, "bin/ollama' serve\n1\n");
        assert_eq!(ran.stdout.ends_with("DETECTION=1\n"), tells_the_service);
    }
}
