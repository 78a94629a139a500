//! `fix`: from a crashing app to one that works from a new shell, and back again.

use crate::launchers::{APP, comfy};
use crate::running::{SERVICE_OUTPUT, ollama};
use crate::support::*;

pub const WORKS: &str = "IMAGE OK [[7.0, 10.0], [15.0, 22.0]]";
const UBUNTUS_FILES: &str = r#"
    files."~/.profile" = "[ -n \"$BASH_VERSION\" ] && . ~/.bashrc\n"
    files."~/.bashrc" = "case $- in *i*) ;; *) return ;; esac\n""#;
const STAYS: &str = r#""import time; open('/tmp/up', 'w'); time.sleep(300)""#;
const PROFILER: &str = r#"copies."SITE/torch/lib/librocprofiler-sdk.so" = { of = "profiler" }"#;

/// Runs `script` with `fix` as a command, and makes sure that an undo then leaves no trace.
pub fn with_undo(rig: &Rig, script: &str) -> Ran {
    let ran = rig.sh(&format!(
        r#"{TREE_AND_LOGIN}
           fix() {{ rocdxg-doctor fix {QUICK} "$@"; echo "status $?"; }}
           tree > /rig/share/before
           {script}
           rocdxg-doctor fix --undo > /rig/share/undo; tree > /rig/share/after"#
    ));
    assert_eq!(rig.read("before"), rig.read("after"), "{}{}", ran.stdout, rig.read("undo"));
    ran
}

/// `app` fails from a new login shell, and works there after one `fix`. A second changes nothing.
fn assert_fixes(rig: &Rig, target: &str, app: &str) -> String {
    let ran = with_undo(
        rig,
        &format!(
            "login '{app}' &> /rig/share/crashing
             fix --yes {target}; login '{app}' &> /rig/share/working
             tree > /rig/share/once; fix --yes {target} > /rig/share/again; tree > /rig/share/twice"
        ),
    );
    assert!(!rig.read("crashing").contains(WORKS));
    assert!(
        ran.stdout.contains("\nFIXED: ") && ran.stdout.ends_with("status 0\n"),
        "{}",
        ran.stdout
    );
    assert_has(rig.read("working"), WORKS);
    assert_eq!(rig.read("once"), rig.read("twice"), "{}", rig.read("again"));
    assert_has(rig.read("again"), "status 0");
    ran.prose()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn three_faults_are_fixed_for_a_login_shell_that_never_reads_bashrc() {
    let rig = Rig::like("three-faults", &format!("{UBUNTUS_FILES}\nfiles.\"~/main.py\" = {APP:?}"));
    assert_fixes(&rig, "", "venv/bin/python main.py");
    assert_has(rig.read("again"), "ALREADY FIXED");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_that_only_bashrc_has_is_passed_on_to_a_shell_with_no_prompt() {
    let files = UBUNTUS_FILES.replace("esac", "esac; export HSA_ENABLE_DXG_DETECTION=1");
    let machine = format!("{files}\nenv.SHELL = \"/bin/bash\"\nfiles.\"~/main.py\" = {APP:?}");
    let said = assert_fixes(&Rig::like("pytorch-abort", &machine), "", "venv/bin/python main.py");
    assert_has(said, "bash -lc, differs in HSA_ENABLE_DXG_DETECTION");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_value_that_was_tried_in_this_shell_does_not_cost_the_user_their_own() {
    let profile = "export HSA_ENABLE_DXG_DETECTION=1 ROCR_VISIBLE_DEVICES=0";
    let rig = Rig::like("gpu-hidden", &format!("files.\"~/.profile\" = {profile:?}"));
    let ran = with_undo(&rig, "fix --yes; tree | diff /rig/share/before -");
    assert!(ran.stdout.ends_with("status 0\n"), "{}", ran.stdout);
    assert_has(ran.prose(), "Use a new terminal, since ROCR_VISIBLE_DEVICES is wrong in this one");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_command_that_is_stopped_before_it_loads_rocm_proves_nothing() {
    let ran = with_undo(
        &Rig::new("detection-unset"),
        "fix --yes --everywhere --deadline 0.3 -- sleep 300",
    );
    assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
    assert_has(ran.prose(), "NOT CHECKED");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_is_fixed_in_its_own_lines() {
    let overrides = "export HSA_OVERRIDE_GFX_VERSION=11.0.0\nexec venv/bin/python main.py";
    let overwrites = "export LD_LIBRARY_PATH=/usr/lib/wsl/lib
        export PYTORCH_HIP_ALLOC_CONF=expandable_segments:True
        exec venv/bin/python main.py";
    for rig in
        [comfy("healthy", PROFILER, overrides, ""), comfy("three-faults", "", overwrites, "")]
    {
        let said = assert_fixes(&rig, "-- ComfyUI/start.sh", "ComfyUI/start.sh");
        assert_has(said, "in line 3 of start.sh");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn what_only_one_environment_needs_goes_into_that_environment_and_needs_no_activation() {
    let rig = Rig::like("sdk-devel", &format!("files.\"~/main.py\" = {APP:?}"));
    let said = assert_fixes(&rig, "", "venv/bin/python main.py");
    assert_has(said, "library path, in the Python environment /home/marlo/venv");
    let ran = with_undo(&rig, "fix --yes > /dev/null; login 'echo \"[$LD_LIBRARY_PATH]\"'");
    assert_eq!(ran.stdout, "[]\n");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_that_an_activation_script_sets_is_overruled_in_that_script() {
    let files = format!(
        r#"files."~/main.py" = {APP:?}
           files."~/venv/conda-meta/" = ""
           files."~/venv/etc/conda/activate.d/env.sh" = "export HIP_VISIBLE_DEVICES=3"
           env.CONDA_PREFIX = "~/venv"
           env.HIP_VISIBLE_DEVICES = "3""#
    );
    let app =
        "for hook in venv/etc/conda/activate.d/*.sh; do . $hook; done; venv/bin/python main.py";
    let said = assert_fixes(&Rig::like("torch", &files), "", app);
    assert_has(said, "in the activation script env.sh");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_wheels_runtime_is_moved_aside_and_back() {
    let rig = Rig::like("torch-movable-runtime", &format!("files.\"~/main.py\" = {APP:?}"));
    assert_has(assert_fixes(&rig, "", "venv/bin/python main.py"), "lib/aside/libhsa-runtime64.so");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_service_is_fixed_in_its_unit_and_works_after_the_printed_restart() {
    let wrong =
        ["HSA_ENABLE_DXG_DETECTION=1", "HSA_OVERRIDE_GFX_VERSION=10.3.0", "ROCR_VISIBLE_DEVICES=1"];
    for (settings, target) in [(&[][..], "--app ollama"), (&wrong, "--unit ollama")] {
        let rig = ollama("", settings);
        let ran = with_undo(
            &rig,
            &format!(
                "{SERVICE_OUTPUT}
                 sudo rocdxg-doctor fix {QUICK} --yes {target} > /rig/share/table; echo status $?
                 eval \"$(grep '^    sudo systemctl' /rig/share/table)\"; service_output > /rig/share/service
                 rocdxg-doctor fix --list > /rig/share/list
                 ls -A ~ > /rig/share/home; sudo rocdxg-doctor fix --undo > /dev/null"
            ),
        );
        assert_has(&ran.stdout, "status 0");
        assert_has(rig.read("service"), "gfx1200");
        let undo = r#"sudo "$(command -v rocdxg-doctor)" fix --undo --unit ollama"#;
        assert_has(rig.read("table"), undo);
        assert_has(rig.read("list"), undo);
        assert_eq!(rig.read("home"), ".local\n", "a service reads no shell's files");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_service_that_still_runs_with_its_old_variables_is_not_fixed_twice() {
    let variables = "HSA_ENABLE_DXG_DETECTION=1 ROCR_VISIBLE_DEVICES=1 XDG_CACHE_HOME=/rig/cache";
    let lines = variables.replace(' ', "\nEnvironment=");
    let unit = format!(
        "[Service]\nUser=marlo\nExecStart=/home/marlo/venv/bin/python -c {STAYS}\nEnvironment={lines}"
    );
    let machine = format!("boots = true\nfiles.\"/etc/systemd/system/a.service\" = {unit:?}");
    let ran = with_undo(
        &Rig::like("torch", &machine),
        &format!(
            "fix() {{ sudo rocdxg-doctor fix {QUICK} \"$@\"; echo status $?; }}
             sudo systemctl start a; until [ -e /tmp/up ]; do sleep 0.05; done
             fix --yes --unit a; tree > /tmp/once
             fix --yes --pid $(systemctl show -P MainPID a); tree | diff /tmp/once -
             sudo rocdxg-doctor fix --undo > /dev/null"
        ),
    );
    assert_has(&ran.stdout, "+UnsetEnvironment=ROCR_VISIBLE_DEVICES");
    assert_has(&ran.stdout, "ALREADY CHANGED");
    assert_eq!(ran.stdout.matches("systemctl restart a.service").count(), 2);
    assert!(ran.stdout.ends_with("status 0\n"), "{}", ran.stdout);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_untested_change_that_makes_things_worse_is_taken_back() {
    let rig = Rig::like("unlisted-gpu", "starts_as_root = true\nbridge.on_unpin = \"wedges\"");
    let ran = with_undo(&rig, "fix --yes; tree | diff /rig/share/before -");
    assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
    for expected in ["+0x73DF,10,3,1", "was undone", "NOT FIXED", "wsl --shutdown"] {
        assert_has(ran.prose(), expected);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_running_process_is_checked_with_the_variables_that_it_will_get() {
    let rig = Rig::like(
        "torch",
        &format!("env.HSA_ENABLE_DXG_DETECTION = \"none\"\nfiles.\"~/main.py\" = {APP:?}"),
    );
    let script = format!(
        "venv/bin/python -c {STAYS} & until [ -e /tmp/up ]; do sleep 0.05; done
         fix --yes --pid $!; login venv/bin/python main.py
         rocdxg-doctor run {QUICK} --json --pid $! > /rig/share/still.json"
    );
    let ran = with_undo(&rig, &script);
    assert_has(ran.prose(), "CHANGED: The change is made, and the doctor's tests pass");
    assert_has(ran.prose(), "To confirm the fix, stop it and run");
    assert!(ran.stdout.contains("status 0") && ran.stdout.contains(WORKS), "{}", ran.stdout);
    assert_has(outline(&rig.saved("still.json")), "fail:dxg-detection-unset");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn nothing_is_changed_on_a_healthy_machine_in_a_dry_run_or_without_consent() {
    let unchanged = "tree | cmp - /rig/share/before";
    let terminal = format!("script -qec 'rocdxg-doctor fix {QUICK}' /dev/null; echo status $?");
    for (machine, command, expected, status) in [
        ("rocr-only", "fix --yes", "nothing to fix", 0),
        ("no-rocm", "fix --yes", "left for you to do", 1),
        ("detection-unset", "fix --dry-run --yes", "+export HSA_ENABLE_DXG_DETECTION=1", 1),
        ("detection-unset", "yes | fix", "no terminal in which to ask you", 1),
        ("detection-unset", &format!("echo n | {terminal}"), "as you chose", 1),
    ] {
        let ran = with_undo(&Rig::new(machine), &format!("{command}; {unchanged}"));
        assert_has(ran.prose(), expected);
        assert!(ran.stdout.ends_with(&format!("status {status}\n")), "{}", ran.stdout);
    }
    let ran = with_undo(&Rig::new("detection-unset"), &format!("echo y | {terminal}"));
    assert_has(ran.prose(), "FIXED: ROCm runs real work");
    assert_has(ran.prose(), "PyTorch and your own app were not tested");
    let hidden = terminal.replace("' /dev/null", " > /dev/null' /dev/null");
    let ran = with_undo(&Rig::new("detection-unset"), &format!("echo n | {hidden}"));
    assert_has(ran.stdout, "+export HSA_ENABLE_DXG_DETECTION=1");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_change_that_does_not_reach_a_new_shell_or_cannot_be_checked_is_taken_back() {
    for (profile, cause) in [
        ("return", "a startup file or the command itself overrides HSA_ENABLE_DXG_DETECTION"),
        ("exit", "it exited in its startup files"),
    ] {
        let rig = Rig::like("detection-unset", &format!("files.\"~/.profile\" = {profile:?}"));
        let ran = with_undo(&rig, "fix --yes; tree | cmp - /rig/share/before");
        assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
        for expected in [cause, "NOT FIXED", "do: 1. ROCm 7.2.4 is not looking"] {
            assert_has(ran.prose(), expected);
        }
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_stuck_machine_gets_the_tested_fix_and_no_more_gpu_work() {
    let rig = Rig::new("windows-10");
    let ran = with_undo(&rig, "fix --yes; login 'echo $GPU_PINNED_MIN_XFER_SIZE'");
    assert!(ran.stdout.ends_with("status 1\n1000000\n"), "{}", ran.stdout);
    assert!(!ran.stdout.contains("Checking again"));
    assert_has(ran.prose(), "NOT CHECKED");
    assert_has(ran.prose(), "wsl --shutdown");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_printed_sudo_command_does_what_needs_root_and_the_users_files_stay_the_users() {
    for machine in ["bridge-link-dangling", "unlisted-gpu"] {
        let rig = Rig::like(machine, "boots = true");
        let ran = with_undo(
            &rig,
            &format!(
                "rocdxg-doctor fix --yes {QUICK} > /rig/share/table; echo status $?
                 tree | cmp - /rig/share/before
                 {PASTE_THE_LAST_BLOCK} > /rig/share/as-root; echo status $?
                 find ~ -user root; find /opt /etc -user 1000
                 login rocminfo | grep -c -m1 'Name: *gfx'
                 rocdxg-doctor fix --undo > /rig/share/table; echo status $?
                 {PASTE_THE_LAST_BLOCK} > /dev/null; echo status $?"
            ),
        );
        let expected = "status 1\nstatus 0\n1\nstatus 1\nstatus 0\n";
        assert_eq!(ran.stdout, expected, "{}{}", rig.read("as-root"), ran.stderr);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn under_sudo_the_users_command_and_its_workers_never_run_as_root() {
    // Every Python of that environment runs this as it starts.
    let site = r#"files."SITE/note.pth" = "import os; open('/rig/share/users', 'a').write(f'{os.geteuid()} ')""#;
    let launcher = "HIP_VISIBLE_DEVICES=3 venv/bin/python main.py";
    let rig = comfy("healthy", &format!("boots = true\n{site}"), launcher, "");
    let script = format!(
        "sudo rocdxg-doctor fix --yes {QUICK} -- ComfyUI/start.sh; echo status $?
         find ~ -user root; sudo rocdxg-doctor fix --undo > /dev/null"
    );
    let ran = with_undo(&rig, &script);
    assert!(ran.stdout.ends_with("status 0\n"), "{}{}", ran.stdout, ran.stderr);
    let users = rig.read("users");
    assert!(
        users.split_whitespace().count() > 3 && users.replace("1000 ", "").is_empty(),
        "{users}"
    );
}

#[test]
fn list_takes_no_target_and_fix_takes_no_report() {
    for arguments in [&["fix", "--list", "--unit", "a"][..], &["fix", "report.json"]] {
        assert_eq!(doctor(arguments, "").status, 2);
    }
}
