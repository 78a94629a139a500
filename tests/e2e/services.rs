//! `run --unit` and `run --pid` on real systemd: finding a service, and running the tests as it runs.

use serde_json::Value;

use crate::support::*;

const DETECTION: &str = "Environment=HSA_ENABLE_DXG_DETECTION=1";
/// Starts ROCm, says how that went, and stays.
const SERVER: &str = "#!/usr/bin/python3
import ctypes, time
print('hsa_init returned', ctypes.CDLL('libhsa-runtime64.so.1', 256).hsa_init(), flush=True)
time.sleep(300)";

/// `script` has `check OPTIONS...`, which runs the doctor as root, and `up NAME`, which starts a
/// service and waits for [`SERVER`]'s line. Returns the reports that it printed.
fn reports(layers: &str, script: &str) -> Vec<Value> {
    let rig = Rig::like(layers, &format!("boots = true\nfiles.\"/opt/server\" = {SERVER:?}"));
    let ran = rig.alone().sh(&format!(
        r#"{UNITS}
           as_user() {{ rocdxg-doctor run --sizes 64 --json "$@"; }}
           check() {{ sudo rocdxg-doctor run --sizes 64 --json "$@"; }}
           wait_for() {{ until sudo journalctl -q -o cat "$@" | grep -q hsa_init; do sleep 0.05; done; }}
           up() {{ sudo systemctl start $1; wait_for -u $1; }}
           {script}"#
    ));
    let reports =
        serde_json::Deserializer::from_str(&ran.stdout).into_iter().collect::<Result<_, _>>();
    assert!(!ran.stderr.contains("rocdxg-doctor:"), "{}", ran.stderr);
    reports.unwrap_or_else(|error| panic!("{error}: {}{}", ran.stdout, ran.stderr))
}

fn outlines(reports: &[Value]) -> Vec<String> {
    reports.iter().map(outline_of_what_counts).collect()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_transient_unit_an_alias_and_ones_own_unit_under_sudo_are_found() {
    let reports = reports(
        "rocr-only",
        &format!(
            r#"sudo systemd-run -q --unit brief -p {DETECTION} -p PrivateDevices=yes /opt/server
               wait_for -u brief; check --unit brief
               unit real ExecStart=/usr/bin/rocminfo; drop_in real {DETECTION}
               sudo ln -s real.service /etc/systemd/system/alias.service; sudo systemctl daemon-reload
               check --unit alias
               sudo loginctl enable-linger $USER; export XDG_RUNTIME_DIR=/run/user/1000
               sudo systemctl start user@1000
               mkdir -p ~/.config/systemd/user
               printf '%s\n' [Service] ExecStart=/opt/server > ~/.config/systemd/user/mine.service
               systemctl --user start mine; wait_for _SYSTEMD_USER_UNIT=mine.service
               check --unit mine; as_user --unit mine
               systemctl --user set-environment HSA_ENABLE_DXG_DETECTION=1; systemctl --user stop mine
               sed -i s,/opt/server,/usr/bin/rocminfo, ~/.config/systemd/user/mine.service
               systemctl --user daemon-reload; as_user --unit mine"#
        ),
    );
    let unset = "broken: fail:dxg-detection-unset*";
    assert_eq!(
        outlines(&reports),
        ["broken: fail:sandbox-hides-gpu*", "ready:", unset, unset, "ready:"]
    );
    assert_eq!(reports[1]["facts"]["program"]["source"]["unit"]["name"], "real.service");
    assert_has(&reports[2]["tested_fixes"]["for_program"], "systemctl --user restart mine.service");
    assert_eq!(reports[4]["facts"]["program"]["source"]["unit"]["read_from_files"], Value::Null);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_tests_run_in_the_services_account_and_leave_its_control_group_and_directories_alone() {
    let site = "import os; open('/rig/share/seen', 'a').write(f'{os.geteuid()} {open(\\\"/proc/self/cgroup\\\").readlines()[-1]}')";
    let rig = Rig::like("torch", &format!("boots = true\nfiles.\"SITE/note.pth\" = \"{site}\""));
    let ran = rig.sh(&format!(
        r#"{UNITS}
           install -m 666 /dev/null /rig/share/seen
           unit a {DETECTION} User=marlo RuntimeDirectory=kept StateDirectory=own MemoryMax=200M \
               "ExecStart=$HOME/venv/bin/python -c \"import torch, time; torch.cuda.is_available(); open('/run/kept/up', 'w'); time.sleep(300)\""
           sudo systemctl start a; until [ -e /run/kept/up ]; do sleep 0.05; done; : > /rig/share/seen
           chmod 700 /var/lib/own; sudo rocdxg-doctor run --sizes 64 --json --unit a
           {{ ls /run/kept; stat -c %a /var/lib/own; }} >&2"#
    ));
    assert_eq!(
        (outline_of_what_counts(&ran.json()).as_str(), &*ran.stderr),
        ("ready:", "up\n700\n")
    );
    let seen = rig.read("seen");
    assert!(
        !seen.is_empty() && seen.lines().all(|line| line.starts_with("1000 0::/system.slice/run-")),
        "{seen}"
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn what_keeps_a_service_from_gpu_work_is_found_by_tests_with_and_without_it() {
    let reports = reports(
        "healthy",
        &format!(
            r#"echo 'import ctypes; ctypes.CDLL("libamdhip64.so.7", 256); exec(open("/opt/server").read())' > /tmp/hip.py
               sudo cp /tmp/hip.py /opt; start="ExecStart=/usr/bin/python3 /opt/hip.py"
               unit a {DETECTION} "$start" User=marlo ProtectSystem=strict ProtectHome=yes
               up a; check --unit a; sudo systemctl stop a
               unit b {DETECTION} ExecStart=/usr/bin/rocminfo User=marlo PrivateTmp=yes NoExecPaths=/opt
               check --unit b
               unit c {DETECTION} ExecStart=/usr/bin/rocminfo DynamicUser=yes
               sudo chmod 700 /opt/rocm; check --unit c; sudo chmod 755 /opt/rocm
               sudo chmod 600 /dev/dxg; check --unit c"#
        ),
    );
    let (tested, untested) = ("broken: fail:sandbox-hides-gpu*", "broken: fail:sandbox-hides-gpu");
    assert_eq!(outlines(&reports), [tested, tested, untested, untested]);
    let fixes = [
        "'[Service]' 'PrivateTmp=yes' |",
        "'[Service]' 'NoExecPaths=' |",
        "namei -l /opt/rocm/lib/",
        "chmod 666",
    ];
    for (report, fix) in reports.iter().zip(fixes) {
        assert_has(&report["findings"][0]["fixes"][0]["commands"], fix);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_journal_of_the_latest_start_is_read_as_a_commands_output_is() {
    let reports = reports(
        "rocr-only",
        &format!(
            r#"printf '%s\n' '#!/usr/bin/python3' 'import sys; print("hsa_init", open("/tmp/say").read()); sys.exit(int(sys.argv[1]))' |
                   sudo install /dev/stdin /opt/says
               ended() {{ sudo systemctl start $1 2> /dev/null; sudo journalctl --sync; }}
               unit a {DETECTION} Type=oneshot 'ExecStart=/opt/says 1'
               echo 'HIP error: an illegal memory access was encountered' > /tmp/say; ended a; check --unit a
               echo 'KeyError: model' > /tmp/say; ended a; check --unit a
               drop_in a ExecStart= ExecStart=/usr/bin/rocminfo; check --unit a
               unit b {DETECTION} Type=oneshot 'ExecStart=/opt/says 0'
               echo 'Device: cpu' > /tmp/say; ended b; check --unit b"#
        ),
    );
    let expected = [
        "broken: fail:gpu-memory-fault",
        "broken: fail:program-failed",
        "ready:",
        "degraded: warn:cpu-fallback",
    ];
    assert_eq!(outlines(&reports), expected);
    assert_has(&reports[1]["findings"][0]["evidence"], "KeyError: model");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_process_from_before_its_unit_was_corrected_or_under_a_slices_rules_is_not_ready() {
    let reports = reports(
        "rocr-only",
        &format!(
            r#"unit a {DETECTION} ExecStart=/opt/server PrivateDevices=yes; up a
               drop_in a PrivateDevices=no; check --unit a
               printf '%s\n' [Slice] DevicePolicy=closed | sudo tee /etc/systemd/system/shut.slice > /dev/null
               unit b {DETECTION} ExecStart=/opt/server Slice=shut.slice; up b; check --unit b
               unit c {DETECTION} ExecStart=/opt/server User=marlo DevicePolicy=closed; up c; as_user --unit c
               unit d {DETECTION} ExecStart=/opt/server User=marlo PrivateTmp=yes; up d; as_user --unit d"#
        ),
    );
    let hidden = "broken: fail:sandbox-hides-gpu";
    assert_eq!(outlines(&reports), [hidden, "inconclusive:", hidden, "ready:"]);
    assert_eq!(reports[0]["findings"][0]["fixes"][0]["id"], "restart-the-service");
    assert_has(&reports[1]["notes"], "shut.slice has rules of its own");
    assert_has(&reports[3]["summary"], "d.service opened the GPU");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn what_a_service_does_to_its_own_process_or_did_before_a_reload_counts() {
    let reports = reports(
        "rocr-only",
        &format!(
            r#"wrapped() {{ unit $1 {DETECTION} User=marlo "ExecStart=$2 /opt/server" $3; up $1; check --unit $1; }}
               wrapped a '/usr/bin/bwrap --dev-bind / / --tmpfs /usr/lib/wsl'
               wrapped b '/usr/bin/bwrap --bind / / --dev /dev'
               wrapped c '/usr/bin/bwrap --dev-bind / /'
               wrapped d '/usr/bin/prlimit --as=30000000000' LimitAS=40G
               printf '%s\n' '#!/bin/sh' 'mount -t tmpfs none /usr/lib/wsl; exec "$@"' | sudo install /dev/stdin /opt/hides
               wrapped g '/usr/bin/unshare -m /opt/hides' User=root
               echo 'import ctypes, os; ctypes.CDLL("libhsa-runtime64.so.1"); os.system("/opt/server")' | sudo tee /opt/front.py > /dev/null
               unit f {DETECTION} 'ExecStart=/usr/bin/python3 /opt/front.py'; up f; check --unit f
               unit e {DETECTION} ExecStart=/opt/server DevicePolicy=closed; up e
               drop_in e DevicePolicy=auto; check --unit e"#
        ),
    );
    let hidden = "broken: fail:sandbox-hides-gpu";
    assert_eq!(
        outlines(&reports),
        [hidden, hidden, "ready:", "ready:", hidden, "ready:", "inconclusive:"]
    );
    assert_eq!(reports[1]["findings"][0]["fixes"][0]["id"], "pass-dxg-into-the-sandbox");
    assert_has(&reports[3]["facts"]["limits"], "30000000000");
    assert_has(&reports[6]["notes"], "restart it");
    assert!(!reports[2].to_string().contains("hsa_init returned"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_unit_that_systemd_has_not_read_again_is_tested_in_the_account_and_sandbox_of_its_files() {
    let reports = reports(
        "rocr-only",
        &format!(
            r#"edit() {{ printf '%s\n' "${{@:2}}" | sudo tee -a /etc/systemd/system/$1.service > /dev/null; }}
               loaded() {{ unit $1 {DETECTION} Type=oneshot ExecStartPre=/bin/false ExecStart=/usr/bin/rocminfo "${{@:2}}"; }}
               loaded a; loaded b PrivateDevices=yes; loaded c; sudo systemctl start a b c 2> /dev/null
               edit a PrivateDevices=true; check --unit a
               edit b PrivateDevices=false; check --unit b
               edit c User=marlo; sudo chmod 600 /dev/dxg; check --unit c
               sudo chown marlo /dev/dxg; edit b CapabilityBoundingSet=; check --unit b"#
        ),
    );
    let (tested, hidden) = ("broken: fail:sandbox-hides-gpu*", "broken: fail:sandbox-hides-gpu");
    assert_eq!(outlines(&reports), [tested, "inconclusive:", hidden, tested]);
    assert_has(&reports[1]["summary"], "The tests pass with the changed files");
    assert_has(&reports[0]["findings"][0]["fixes"][0]["commands"], "DeviceAllow=/dev/dxg rw");
    assert_has(&reports[2]["summary"], "The account of c.service");
    for report in &reports {
        assert_has(&report["notes"], "has not read their latest changes");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_ordinary_account_keeps_its_shared_memory_although_its_unit_asks_for_a_dynamic_one() {
    let ran = Rig::like("rocr-only", "boots = true").sh(&format!(
        "{UNITS}
         unit a {DETECTION} ExecStart=/usr/bin/rocminfo DynamicUser=yes User=marlo; touch /dev/shm/mine
         sudo rocdxg-doctor run --sizes 64 --json --unit a; ls /dev/shm/mine >&2"
    ));
    assert_eq!((outline_of_what_counts(&ran.json()).as_str(), ran.status), ("ready:", 0));
}
