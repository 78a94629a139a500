//! From a crashing app to a working one, by pasting only what the doctor prints.

use serde_json::Value;

use crate::support::*;

pub const APP: &str = include_str!("../fixtures/apps/main.py");

/// ComfyUI in an environment that is not active, on a machine that is `like` another.
pub fn comfy(like: &str, changes: &str, launcher: &str, prelude: &str) -> Rig {
    Rig::like(
        like,
        &format!(
            r#"torch = {{ version = "2.12.0+rocm7.2", prefix = "~/ComfyUI/venv" }}
               env.VIRTUAL_ENV = ""
               {changes}
               files."~/ComfyUI/main.py" = {:?}
               files."~/ComfyUI/start.sh" = {:?}"#,
            format!("import os\n{prelude}\n{APP}"),
            format!("#!/bin/bash\ncd ~/ComfyUI\n{launcher}\n"),
        ),
    )
}

/// Diagnoses the launcher, pastes the table's last block, starts the app and diagnoses it again.
fn apply_the_fix(rig: &Rig) -> Value {
    let ran = rig.sh(&format!(
        "rocdxg-doctor run {QUICK} -o /rig/share/before.json -- ComfyUI/start.sh > /rig/share/table
         {PASTE_THE_LAST_BLOCK}
         ComfyUI/start.sh > /rig/share/app
         rocdxg-doctor run {QUICK} --json -- ComfyUI/start.sh"
    ));
    assert_eq!(rig.read("app"), "IMAGE OK [[7.0, 10.0], [15.0, 22.0]]\n", "{}", rig.read("table"));
    assert_eq!(ran.json()["verdict"], "ready", "{}", rig.read("table"));
    serde_json::from_str(&rig.read("before.json")).unwrap()
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launchers_wrong_override_is_named_by_its_line_and_edited_there() {
    let profiler = r#"copies."SITE/torch/lib/librocprofiler-sdk.so" = { of = "profiler" }"#;
    let launcher = "export HSA_OVERRIDE_GFX_VERSION=11.0.0\nexec venv/bin/python main.py";
    let before = apply_the_fix(&comfy("healthy", profiler, launcher, ""));
    assert_eq!(outline(&before), "broken: fail:gfx-override-assert* fail:rocprofiler-agent-abort*");
    assert_has(&before["findings"][0]["evidence"], "line 3 of $HOME/ComfyUI/start.sh");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_that_overwrites_the_library_path_gets_the_folder_added_to_its_own_line() {
    let launcher = "export LD_LIBRARY_PATH=/usr/lib/wsl/lib
        export PYTORCH_HIP_ALLOC_CONF=expandable_segments:True
        exec venv/bin/python main.py";
    let before = apply_the_fix(&comfy("three-faults", "", launcher, ""));
    assert_eq!(items(&before, "findings").len(), 4, "{}", outline(&before));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_is_found_before_the_programs_own_command_and_in_a_sourced_file() {
    let sourced = r#"files."~/ComfyUI/user.sh" = "\nexport HIP_VISIBLE_DEVICES=3""#;
    for (launcher, place) in [
        (
            "env TOKEN=x HIP_VISIBLE_DEVICES=3 venv/bin/python main.py",
            "line 3 of $HOME/ComfyUI/start.sh",
        ),
        (
            ". \"$(dirname \"$0\")/user.sh\" 2> /dev/null || . ./user.sh; . venv/activate; python main.py",
            "line 2 of $HOME/ComfyUI/user.sh",
        ),
    ] {
        let files =
            format!("{sourced}\nfiles.\"~/ComfyUI/venv/activate\" = \"PATH=$PWD/venv/bin:$PATH\"");
        let before = apply_the_fix(&comfy("healthy", &files, launcher, ""));
        assert_eq!(outline(&before), "broken: fail:gpu-hidden*");
        assert_has(&before["findings"][0]["evidence"], place);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_that_fixes_a_broken_shell_is_ready() {
    let launcher =
        "export HSA_ENABLE_DXG_DETECTION=1; unset ROCR_VISIBLE_DEVICES; venv/bin/python main.py";
    let shell = "env.HSA_ENABLE_DXG_DETECTION = \"none\"\nenv.ROCR_VISIBLE_DEVICES = \"7\"";
    let report = comfy("healthy", shell, launcher, "").report("-- ComfyUI/start.sh");
    assert_eq!(outline(&report), "ready:");
    assert_eq!(report["facts"]["program"]["executable"], "$HOME/ComfyUI/venv/bin/python");
    assert_eq!(entry(&report, "checks", "torch")["status"], "pass");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_retry_starts_it_twice_and_then_the_cure_is_proved_on_the_program() {
    let counted = "open('/rig/share/starts', 'a').write('x')";
    for (launcher, option, starts, note) in [
        ("venv/bin/python main.py", "", "x", ""),
        ("venv/bin/python main.py", "--retry", "xx", "with the fixes, main.py ended normally"),
        (
            "HSA_ENABLE_DXG_DETECTION=0 venv/bin/python main.py",
            "--retry",
            "xx",
            "main.py ended normally",
        ),
        ("venv/bin/python main.py && exit 4", "--retry", "xx", "The fixes are not enough"),
    ] {
        let rig = comfy("healthy", "env.HSA_ENABLE_DXG_DETECTION = \"none\"", launcher, counted);
        let report = rig.report(&format!("{option} -- ComfyUI/start.sh"));
        assert_eq!(outline(&report), "broken: fail:dxg-detection-unset*");
        assert_eq!(rig.read("starts"), starts);
        assert_has(&report["notes"], note);
    }
}
