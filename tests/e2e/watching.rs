//! `run -- COMMAND`: the command runs as it would have, and the right process is found.

use std::process::Command;

use crate::support::*;

/// Runs `command` behind two scripts, the first of which probes the GPU and hides the status.
fn nested(rig: &Rig, setting: &str, command: &str) -> serde_json::Value {
    let ran = rig.sh(&format!(
        r#"printf '#!/bin/sh\nrocminfo | head -1\n./inner\necho done\n' > outer
           printf '#!/bin/bash\n{setting}\n{command}\n' > inner; chmod +x outer inner
           rocdxg-doctor run --json {QUICK} -- ./outer"#
    ));
    assert_has(&ran.stderr, "done\n");
    ran.json()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn rocminfo_a_hip_client_and_python_are_each_found_behind_scripts() {
    let rig = Rig::new("healthy");
    let hip = rig::Packages::locate()
        .unwrap()
        .debian("hip")
        .join("lib/x86_64-linux-gnu/libamdhip64.so.7");
    let mut compiler = Command::new("cc");
    compiler.arg(checkout().join("tests/fixtures/apps/client.c")).arg(hip);
    let built =
        compiler.args(["-Wl,--allow-shlib-undefined", "-o"]).arg(rig.shared("client")).output();
    assert!(built.as_ref().unwrap().status.success(), "{built:?}");

    let python = r#"python3 -c "import ctypes; exit(ctypes.CDLL(\\"libhsa-runtime64.so.1\\", 256).hsa_init() != 0)""#;
    for (command, executable) in
        [("rocminfo", "rocminfo"), ("/rig/share/client", "client"), (python, "python3")]
    {
        let healthy = nested(&rig, "", command);
        assert_eq!(outline(&healthy), "ready:", "{command}");
        let broken = nested(&rig, "unset HSA_ENABLE_DXG_DETECTION", command);
        assert_eq!(outline(&broken), "broken: fail:dxg-detection-unset*", "{command}");
        assert_has(&broken["findings"][0]["evidence"], "line 2 of $HOME/inner");
        let program = &broken["facts"]["program"];
        assert!(program["executable"].as_str().unwrap().ends_with(executable), "{program}");
        assert_has(&program["libraries"], "libhsa-runtime64.so");
        assert_eq!(triage(broken.to_string())["findings"], broken["findings"]);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_runtime_that_the_program_loads_by_its_own_path_is_the_one_that_is_tested() {
    let rig =
        Rig::like("rocr-only", r#"copies."~/app/libhsa-runtime64.so.1" = { of = "old-rocr" }"#);
    let python = r#"python3 -c "import ctypes; exit(ctypes.CDLL('app/libhsa-runtime64.so.1').hsa_init() != 0)""#;
    assert_eq!(outline(&rig.report(&format!("-- {python}"))), "broken: fail:native-runtime-on-wsl");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_programs_own_fault_a_cpu_fallback_and_a_kill_for_memory_are_told_apart() {
    let oom = "echo oom_kill 1 > /proc/vmstat; kill -9 $$";
    for (command, expected) in [
        ("python -c 'import torch, yaml_missing'", "broken: fail:program-failed"),
        ("sh -c 'exit 3'", "broken: fail:program-failed"),
        ("python -c 'import torch'", "degraded: warn:cpu-fallback"),
        ("python -c 'import torch; torch.cuda.is_available()'", "ready:"),
        (&format!("sh -c '{oom}'"), "broken: fail:vm-out-of-memory"),
        ("sh -c 'grep -q x /dev/null; rocminfo'", "ready:"),
    ] {
        let ran = Rig::new("torch")
            .sh(&format!("PATH=~/venv/bin:$PATH rocdxg-doctor run --json --sizes 64 -- {command}"));
        assert_eq!(outline(&ran.json()), expected, "{command}");
        assert_eq!(ran.status, i32::from(expected.starts_with("broken")));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_command_that_shows_no_use_of_rocm_has_no_verdict_and_the_last_screen_says_why() {
    // Docker's client is replaced by a program that does nothing, which is all that can be seen of it.
    let rig = Rig::like(
        "rocr-only",
        r##"files."~/app.py" = "print(1)"
        files."~/bin/docker" = "#!/bin/sh\n""##,
    );
    for (command, reason) in [
        ("true", "true never loaded ROCm"),
        ("sh -c 'rocminfo; python3 app.py'", "app.py never loaded ROCm"),
        ("sh -c 'bin/docker compose up'", "The command hands its work to docker"),
        ("sh -c 'rocminfo && bin/docker run image'", "The command hands its work to docker"),
    ] {
        let ran = rig.sh(&format!("rocdxg-doctor run --sizes 64 -- {command}"));
        let screen = Vec::from_iter(ran.stdout.lines().rev().take(22)).into_iter().rev();
        assert_has(
            unwrapped(&Vec::from_iter(screen).join(" ")),
            &format!("INCONCLUSIVE: {reason}"),
        );
        assert!(ran.status == 3 && !ran.stdout.contains("was tested"), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_limit_that_a_launcher_sets_is_set_for_the_tests_too() {
    let report = Rig::new("rocr-only").report("-- sh -c 'ulimit -v 90000000; exec rocminfo'");
    assert_eq!(
        report["facts"]["limits"][0],
        serde_json::json!({"resource": "address_space", "value": 92_160_000_000u64})
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_server_is_stopped_by_ctrl_c_or_the_deadline_and_has_not_failed() {
    let server = "import signal, time, torch; torch.cuda.is_available(); open('/tmp/up', 'w'); time.sleep(300)";
    let run = |options| {
        format!(
            "rocdxg-doctor run --sizes 64 -o /rig/share/report.json {options} -- venv/bin/python server.py"
        )
    };
    let wait = "until [ -e /tmp/up ]; do sleep 0.05; done";
    for script in [
        run("--deadline 3"),
        format!(
            "({wait}; printf '\\003'; until [ -s /rig/share/report.json ]; do sleep 0.05; done) | script -qec 'exec {}' /dev/null",
            run("")
        ),
        format!("set -m; {} & {wait}; kill -INT $!; wait $!", run("")),
    ] {
        let rig = Rig::new("torch").alone();
        let ran = rig.sh(&format!("echo \"{server}\" > server.py; {script}"));
        let report = serde_json::from_str(&rig.read("report.json")).unwrap();
        assert_eq!((outline(&report).as_str(), ran.status), ("ready:", 0), "{script}");
        assert_has(&report["summary"], "but it had to be stopped");
        assert_eq!((ran.stdout + &ran.stderr).matches("KeyboardInterrupt").count(), 1, "{script}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_restart_loop_a_worker_a_pipe_or_a_probe_does_not_hide_a_failure() {
    let crashes =
        "import os, time, torch\nif not os.fork(): time.sleep(0.3); os._exit(0)\nos.abort()";
    for (app, launcher) in [
        (crashes, "while true; do python app.py; done"),
        (crashes, "python app.py | cat"),
        (
            "import nothing",
            "python -c 'import torch; torch.cuda.is_available()'; python app.py 2>&1 | cat",
        ),
    ] {
        let rig = Rig::new("torch").alone();
        std::fs::write(rig.shared("app.py"), app).unwrap();
        std::fs::write(rig.shared("start.sh"), launcher).unwrap();
        let report = rig.sh("cd /rig/share; PATH=~/venv/bin:$PATH rocdxg-doctor run --json --sizes 64 --deadline 3 -- bash start.sh");
        assert_eq!(outline(&report.json()), "broken: fail:program-failed", "{launcher}");
        assert_eq!(report.json()["facts"]["program"]["script"], "/rig/share/app.py");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn ctrl_z_stops_every_thread_and_a_key_reaches_a_program_that_sets_modes_on_its_output() {
    let rig = Rig::new("rocr-only");
    let app = "import os, threading, time, tty
tty.setcbreak(1)
threading.Thread(target=time.sleep, args=(99,), daemon=True).start()
open('/tmp/pid', 'w').write(str(os.getpid()))
open('/rig/share/key', 'wb').write(os.read(0, 1))";
    std::fs::write(rig.shared("app.py"), app).unwrap();
    rig.sh(r"(ready() { until [ -s /tmp/pid ] && stty -a -F /proc/$(< /tmp/pid)/fd/0 | grep -q -e -icanon; do sleep 0.02; done; }
           echo 'rocdxg-doctor run --passive -- python3 /rig/share/app.py'; ready; printf '\032'
           doctor=$(cut -d ' ' -f 4 /proc/$(< /tmp/pid)/stat)
           until grep -q 'State:.T' /proc/$doctor/status; do sleep 0.02; done
           cut -d ' ' -f 3 /proc/$(< /tmp/pid)/task/*/stat > /rig/share/states
           kill -9 $(< /tmp/pid); rm /tmp/pid; echo 'kill -9 %1; stty sane'
           echo 'rocdxg-doctor run --passive -- python3 /rig/share/app.py; exit'; ready; printf k
           until [ -s /rig/share/key ]; do sleep 0.02; done; echo) | script -qec 'bash --norc -i' /dev/null");
    assert_eq!((rig.read("states").to_lowercase(), rig.read("key")), ("t\nt\n".into(), "k".into()));
}

/// The rest need no GPU, and so run on any machine.
fn watch(script: &str, input: &str) -> Ran {
    doctor(&["run", "--passive", "--json", "--", "/bin/sh", "-c", script], input)
}

#[test]
fn the_command_gets_the_input_and_its_output_goes_to_standard_error_whole() {
    let ran = watch("read line; echo \"$line\"; echo err >&2; /usr/bin/seq 200000", "typed\n");
    assert!(ran.stderr.starts_with("typed\nerr\n1\n") && ran.stderr.ends_with("\n200000\n"));
    assert_eq!(ran.json()["facts"]["program"]["execution"]["end_of_command"]["exited"], 0);
}

#[test]
fn signals_and_job_control_reach_the_command_as_if_it_were_not_watched() {
    let script = "trap 'echo caught' 40; kill -40 $$
                  is_stopped() { /bin/grep -qi '^State:.t' /proc/$$/status; }
                  (until [ -e /proc/$$/fd/9 ] && is_stopped; do kill -0 $$ || exit; done
                   echo waking; while [ -e /proc/$$/fd/9 ]; do kill -CONT $$ 2>&-; done) &
                  exec 9< /dev/null; kill -STOP $$; exec 9<&-; echo awake";
    assert_eq!(watch(script, "").stderr, "caught\nwaking\nawake\n");
}

#[test]
fn what_is_left_running_is_no_longer_traced_and_can_still_print() {
    let scratch = tempfile::tempdir().unwrap();
    let (report, status) = (scratch.path().join("report"), scratch.path().join("status"));
    let script = format!(
        "(until [ -e {report:?} ]; do /bin/sleep 0.02; done; echo late; /bin/cat /proc/self/status > {status:?}) &"
    );
    let mut command = Command::new(DOCTOR);
    let ran = Ran::from(
        command
            .args(["run", "--passive", "-o"])
            .arg(&report)
            .args(["--", "sh", "-c", &script])
            .output()
            .unwrap(),
    );
    assert_eq!(ran.stderr, "late\n");
    assert_has(std::fs::read_to_string(status).unwrap(), "TracerPid:\t0\n");
    assert_has(ran.prose(), "left a process running");
}

#[test]
fn a_command_that_cannot_start_is_bad_usage() {
    let script = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&script, "#!/bin/sh\r\n").unwrap();
    let start = |command: &str| doctor(&["run", "--", command], "");
    assert_has(start(script.to_str().unwrap()).stderr, "permission denied");
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert_has(start(script.to_str().unwrap()).stderr, "Windows line endings");
    let missing = start("/no/such/app");
    assert_eq!((missing.status, &*missing.stdout), (2, ""));
    assert_has(missing.stderr, "cannot start /no/such/app: no such file");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_failure_after_start_up_is_named_from_the_programs_own_words() {
    for (error, id) in [
        ("torch.OutOfMemoryError: CUDA out of memory.", "gpu-out-of-memory"),
        ("HIP error: an illegal memory access was encountered", "gpu-memory-fault"),
        ("RuntimeError: Failed to find C compiler.", "triton-toolchain-missing"),
        ("Configured ROCm binary not found at libbitsandbytes_rocm84.so", "extension-without-rocm"),
    ] {
        let report = Rig::new("torch").report(&format!(
            "-- ~/venv/bin/python -c 'import torch; raise SystemExit(\"{error}\")'"
        ));
        assert_eq!(outline(&report), format!("broken: fail:{id}"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_loader_that_is_only_in_lib64_is_not_missing() {
    let ran = Rig::like("rocr-only", "starts_as_root = true").sh(
        "lib=/usr/lib/x86_64-linux-gnu; loader=ld-linux-x86-64.so.2; mkdir /tmp/{lib64,hide}
         cp $lib/$loader /tmp/lib64; mknod /tmp/hide/$loader c 0 0; rm /lib64
         $lib/$loader /usr/bin/mv /tmp/lib64 /lib64
         mount -t overlay overlay -o lowerdir=/tmp/hide:$lib $lib; rm /etc/ld.so.cache; ls $lib/$loader >&2
         LD_LIBRARY_PATH=/opt/rocm/lib:/usr/lib/wsl/lib rocdxg-doctor run --json --sizes 64 -- rocminfo",
    );
    assert_has(&ran.stderr, "No such file");
    assert_eq!(outline(&ran.json()), "ready:");
}
