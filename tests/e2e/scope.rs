//! A named program's fix reaches that program, however it is started, and no other.

use crate::launchers::{APP, comfy};
use crate::repairs::{WORKS, with_undo};
use crate::support::*;

fn with_app(machine: &str, changes: &str) -> Rig {
    Rig::like(machine, &format!("env.VIRTUAL_ENV = \"\"\nfiles.\"~/main.py\" = {APP:?}\n{changes}"))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_gets_the_change_itself_and_then_works_from_a_shortcut() {
    // The shell has one of the three variables, which a shortcut would not.
    let profile = "files.\"~/.profile\" = \"export HSA_ENABLE_DXG_DETECTION=1\"";
    let changes = format!("{profile}\nenv.HSA_ENABLE_DXG_DETECTION = \"1\"");
    let rig = comfy("three-faults", &changes, "exec venv/bin/python main.py", "");
    let ran = with_undo(
        &rig,
        "fix --yes -- ComfyUI/start.sh; shortcut ComfyUI/start.sh > /rig/share/app
         tree | diff /rig/share/before - | grep -v '/.local' | grep -o '/home[^ ]*' | sort -u > /rig/share/changed
         fix --yes -- ComfyUI/start.sh > /rig/share/again",
    );
    assert_has(&ran.stdout, "\nFIXED: main.py opened the GPU");
    assert_has(ran.prose(), "a Windows shortcut, which reads no startup file, differs in HSA_");
    assert_has(rig.read("app"), WORKS);
    assert_eq!(rig.read("changed"), "/home/marlo/ComfyUI/start.sh\n");
    assert_has(rig.read("again"), "nothing to fix");
    assert!(!rig.read("again").contains("shortcut"), "{}", rig.read("again"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_that_works_only_by_this_shells_variables_is_left_alone_and_the_next_command_cures_it()
{
    let rig = comfy("healthy", "", "venv/bin/python main.py", "");
    let ran = with_undo(
        &rig,
        &format!(
            "fix --yes -- ComfyUI/start.sh > /rig/share/table; tree | diff /rig/share/before -
             sed -i 's/doctor fix/& --yes --sizes 64/' /rig/share/table
             {{ {PASTE_THE_LAST_BLOCK}; }} > /dev/null; shortcut ComfyUI/start.sh"
        ),
    );
    assert!(rig.read("table").ends_with("status 0\n"), "{}", rig.read("table"));
    assert_eq!(ran.stdout, format!("{WORKS}\n"), "{}", rig.read("table"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_python_environment_gets_it_however_its_interpreter_is_started_and_run_knows_of_it() {
    for target in ["-- venv/bin/python main.py", "--python venv"] {
        let rig = with_app("three-faults", "has_conda = true");
        let ran = with_undo(
            &rig,
            &format!(
                "fix --yes {target} > /rig/share/said
                 shortcut venv/bin/python main.py
                 shortcut UV_NO_CACHE=1 /opt/conda/bin/uv run --offline --no-project -p venv main.py
                 shortcut venv/bin/python -I main.py
                 login env | grep -c 'HSA_\\|ROCPROF\\|LD_LIB'
                 HSA_ENABLE_DXG_DETECTION=0 venv/bin/python -c 'import os; os.system(\"printenv HSA_ENABLE_DXG_DETECTION\")'
                 rocdxg-doctor run {QUICK} --json {target} > /rig/share/named.json
                 VIRTUAL_ENV=~/venv rocdxg-doctor run {QUICK} --json > /rig/share/active.json
                 rocdxg-doctor run {QUICK} --json > /rig/share/system.json
                 rocdxg-doctor fix --undo {target} > /dev/null; tree | diff /rig/share/before -"
            ),
        );
        let expected = format!("{WORKS}\n{WORKS}\n{WORKS}\n0\n0\n");
        assert_eq!(ran.stdout, expected, "{}{}", rig.read("said"), ran.stderr);
        let word = if target.starts_with("--python") { "\nCHANGED: " } else { "\nFIXED: " };
        assert!(rig.read("said").contains(word) && rig.read("said").ends_with("status 0\n"));
        for report in ["named.json", "active.json"].map(|name| rig.saved(name)) {
            assert_eq!(outline_of_what_counts(&report), "ready:");
            assert_has(&report["notes"], "zz-rocdxg-doctor.pth");
            assert_fits_the_schema(&report);
        }
        assert_eq!(rig.saved("system.json")["verdict"], "broken");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_script_that_pip_wrote_is_python_and_no_launcher() {
    let header = "#!/bin/sh\n'''exec' \"/home/marlo/venv/bin/python\" \"$0\" \"$@\"\n' '''";
    let script = format!("{header}\n{APP}");
    let rig = with_app("sdk-devel", &format!("files.\"~/venv/bin/app\" = {script:?}"));
    let ran = with_undo(
        &rig,
        "fix --yes -- venv/bin/app; shortcut venv/bin/app; cp venv/bin/app /rig/share",
    );
    assert!(ran.stdout.ends_with(&format!("status 0\n{WORKS}\n")), "{}", ran.stdout);
    assert_eq!(rig.read("app"), script);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_program_with_no_place_of_its_own_gets_a_line_that_works_unless_it_is_fixed_everywhere() {
    let rig = Rig::like("gpu-hidden", r#"env.HSA_ENABLE_DXG_DETECTION = "none""#);
    let ran = with_undo(
        &rig,
        &format!(
            "fix --yes -- rocminfo > /rig/share/table; tree | diff /rig/share/before -
             {PASTE_THE_LAST_BLOCK} | grep -c -m1 gfx1200
             fix --yes --everywhere -- rocminfo | tail -n 1; login rocminfo | grep -c -m1 gfx1200
             rocdxg-doctor fix --undo -- rocminfo > /dev/null; tree | diff /rig/share/before -"
        ),
    );
    assert_eq!(ran.stdout, "1\nstatus 0\n1\n", "{}", rig.read("table"));
    assert!(rig.read("table").ends_with("--everywhere.\nstatus 1\n"), "{}", rig.read("table"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_users_own_global_setting_stays_whatever_one_program_needs() {
    let profile = "export HSA_ENABLE_DXG_DETECTION=1 CUDA_VISIBLE_DEVICES=1";
    let changes = format!("env.CUDA_VISIBLE_DEVICES = \"1\"\nfiles.\"~/.profile\" = {profile:?}");
    let no_place = "--everywhere -- python3 -c \"import ctypes as c; exit(c.CDLL('libamdhip64.so.7', 256).hipInit(0))\"";
    for (launcher, options, status) in [
        ("venv/bin/python main.py", "-- ComfyUI/start.sh", 0),
        ("venv/bin/python main.py", "--everywhere -- ComfyUI/start.sh", 0),
        (". ~/.profile\nvenv/bin/python main.py", "-- ComfyUI/start.sh", 0),
        ("", no_place, 1),
    ] {
        let script = format!("fix --yes {options}; login printenv CUDA_VISIBLE_DEVICES");
        let ran = with_undo(&comfy("healthy", &changes, launcher, ""), &script);
        assert!(ran.stdout.ends_with(&format!("status {status}\n1\n")), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn two_apps_that_need_opposite_values_both_work_and_undoing_one_leaves_the_other() {
    const NAME: &str = "TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL";
    let app = "import torch\nx = torch.randn((1,)).to('cuda:0')\n\
               torch.nn.functional.scaled_dot_product_attention(x, x, x)\n\
               assert torch.cuda.is_available()\nprint('works')";
    let fault = |environment: &str, condition: &str| {
        format!(
            "{{ function = 'scaled_dot_product_attention', environment = '{environment}', \
             {condition} = {{ {NAME} = '1' }}, raises = 'HIP error: invalid argument' }}"
        )
    };
    let faults = format!("torch.faults = [{}, {}]", fault("on", "unless"), fault("off", "when"));
    for start in ["$1/bin/python app.py", "./$1.sh"] {
        let rig = Rig::like(
            "torch",
            &format!("env.VIRTUAL_ENV = ''\n{faults}\nfiles.'~/app.py' = {app:?}"),
        );
        let ran = with_undo(
            &rig,
            &format!(
                r#"for name in on off; do
                       cp -a venv $name; printf '#!/bin/sh\n%s/bin/python app.py\n' $name > $name.sh; chmod +x $name.sh
                   done
                   tree > /rig/share/before
                   words() {{ echo {start}; }}
                   try() {{
                       for setting in A=1 {NAME}=1; do for name in on off; do
                           shortcut $setting $(words $name) 2> /dev/null || echo fails
                       done; done | xargs
                   }}
                   fix --yes -- $(words on) > /rig/share/said
                   {NAME}=1 fix --yes -- $(words off) >> /rig/share/said
                   try; rocdxg-doctor fix --list | grep -c '^For /home/marlo/o'
                   rocdxg-doctor fix --undo -- $(words on) > /dev/null; try"#
            ),
        );
        let expected = "works works works works\n2\nfails works fails works\n";
        assert_eq!(ran.stdout, expected, "{}", rig.read("said"));
        assert_eq!(rig.read("said").matches("\nFIXED: ").count(), 2, "{}", rig.read("said"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn undo_does_not_put_an_old_library_into_a_package_that_was_upgraded() {
    let rig = Rig::new("torch-movable-runtime");
    let ran = rig.sh(&format!(
        "rocdxg-doctor fix --yes {QUICK} > /dev/null
         sed -i 's/2.8.0+rocm6.4/2.11.0+rocm7.2/; s/6\\.4/7.2/' venv/lib/*/site-packages/torch/version.py
         rocdxg-doctor fix --undo > /rig/share/said && rocdxg-doctor run --json {QUICK}"
    ));
    assert_eq!(outline_of_what_counts(&ran.json()), "ready:");
    assert_has(unwrapped(&rig.read("said")), "its package has been changed");
}

#[test]
fn a_journal_of_the_first_version_is_listed_and_undone_for_one_program_and_then_for_all() {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    let write = |name: &str, before: &str, after: &str| {
        std::fs::write(home.join(name), after).unwrap();
        let hex = |text: &str| String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
        serde_json::json!({"kind": "write", "path": home.join(name), "before": hex(before), "after": hex(after)})
    };
    let changes = [write("start.sh", "A=1\n", "unset A\n"), write(".bashrc", "", ". env.sh\n")];
    let folder = home.join("state/rocdxg-doctor");
    std::fs::create_dir_all(&folder).unwrap();
    let journal = serde_json::json!({"version": 1, "own_folders": [folder], "changes": changes});
    std::fs::write(folder.join("journal.json"), journal.to_string()).unwrap();
    let fix = |arguments: &[&str]| {
        let mut command = std::process::Command::new(DOCTOR);
        command.env_clear().env("HOME", &home).env("XDG_STATE_HOME", home.join("state"));
        let ran =
            Ran::from(command.current_dir(&home).arg("fix").args(arguments).output().unwrap());
        assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
        ran.prose()
    };
    let read =
        || ["start.sh", ".bashrc"].map(|name| std::fs::read_to_string(home.join(name)).unwrap());

    assert!(
        ["earlier release", "+unset A", "+. env.sh"]
            .iter()
            .all(|expected| fix(&["--list"]).contains(expected))
    );
    assert_has(fix(&["--undo", "--", "./other.sh"]), "Nothing was changed for that program");
    assert_has(fix(&["--undo", "--", "./other.sh", "."]), "Nothing was changed for that program");
    assert_has(fix(&["--undo", "--", ""]), "Nothing was changed for that program");
    fix(&["--undo", "--", "bash", "start.sh"]);
    assert_eq!(read(), ["A=1\n", ". env.sh\n"]);
    fix(&["--undo"]);
    assert!(read() == ["A=1\n", ""] && !folder.exists());
}
