//! Where a variable really comes from, with real conda and uv.

use crate::support::*;

const NAME: &str = "ROCR_VISIBLE_DEVICES";

fn machine() -> Rig {
    Rig::like(
        "rocr-only",
        "has_conda = true\nenv.PATH = \"$PATH:/opt/conda/condabin:/opt/conda/bin\"",
    )
}

/// Defines `terminal`, which runs its arguments in a new shell in which the environment is active.
const CONDA: &str = r#"
    . /opt/conda/etc/profile.d/conda.sh
    conda create -q -y --offline -p ~/ml > /dev/null
    conda env config vars set ROCR_VISIBLE_DEVICES=1 -p ~/ml > /dev/null
    terminal() { bash -lc '. /opt/conda/etc/profile.d/conda.sh; conda activate ~/ml; eval "$*"' bash "$@"; }
    sees_the_gpu() { "$@" rocminfo | grep -q gfx1200 && echo yes || echo no; }"#;

/// What goes before the doctor, what it is given, and what goes before the app.
const WAYS: [(&str, &str, &str); 3] = [
    ("terminal", "", "terminal"),
    ("terminal", "-- rocminfo", "terminal"),
    ("", "-- conda run -p ~/ml rocminfo", "conda run -p ~/ml"),
];

#[test]
#[ignore = "needs the rig: run tests/run"]
fn condas_own_variable_is_named_and_the_printed_commands_end_it_for_good() {
    for (before, target, app) in WAYS {
        let rig = machine();
        let ran = rig.sh(&format!(
            "{CONDA}
             sees_the_gpu {app}
             {before} rocdxg-doctor run --sizes 64 {target} > /rig/share/table
             {{ {PASTE_THE_LAST_BLOCK}; }} > /dev/null; sees_the_gpu {app}"
        ));
        assert_eq!(ran.stdout, "no\nyes\n", "{}{}", rig.read("table"), ran.stderr);
        assert_has(unwrapped(&rig.read("table")), "from conda's settings for the environment");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn fix_changes_condas_own_variable_as_conda_does_and_undo_brings_it_back() {
    for (before, target, app) in WAYS {
        let rig = machine();
        let ran = rig.sh(&format!(
            "{CONDA}
             echo export HSA_ENABLE_DXG_DETECTION=1 > ~/.profile; cp -a ~/ml ~/twin
             conda env config vars unset {NAME} -p ~/twin > /dev/null
             {before} rocdxg-doctor fix --yes --sizes 64 {target} > /rig/share/said; echo $?
             sees_the_gpu {app}; diff -r ~/ml ~/twin; ls -A ~/.config 2> /dev/null
             {before} rocdxg-doctor fix --undo {target} > /dev/null; sees_the_gpu {app}"
        ));
        assert_eq!(ran.stdout, "0\nyes\nno\n", "{target}: {}", rig.read("said"));
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_that_activates_the_environment_that_is_active_already_is_cured_for_a_shortcut() {
    let rig = machine();
    let ran = rig.sh(&format!(
        "{CONDA}{TREE_AND_LOGIN}
         printf '. /opt/conda/etc/profile.d/conda.sh\nconda activate ~/ml\npython3 app.py\n' > start
         echo \"import ctypes, os; ctypes.CDLL('libhsa-runtime64.so.1', 256).hsa_init(); os.system('rocminfo')\" > app.py
         terminal rocdxg-doctor fix --yes --sizes 64 -- bash start > /rig/share/said
         shortcut bash start | grep -c -m1 gfx1200; terminal bash start | grep -c -m1 gfx1200"
    ));
    assert_eq!(ran.stdout, "1\n1\n", "{}", rig.read("said"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn condas_base_is_no_one_programs_place() {
    let ran = machine().sh(&format!(
        "{CONDA}
         mkdir ~/ml/condabin; cksum ~/ml/conda-meta/* > /tmp/before
         terminal rocdxg-doctor fix --yes --sizes 64 -- rocminfo; echo status $?
         cksum ~/ml/conda-meta/* | diff /tmp/before -"
    ));
    assert!(ran.stdout.ends_with("status 1\n"), "{}", ran.stdout);
    assert_has(ran.stdout, &format!("env -u {NAME} rocminfo"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_line_of_uvs_env_file_is_named_and_edited() {
    let uv = "uv run --offline --no-project --no-python-downloads";
    for (start, subcommand) in [
        (format!("{uv} --env-file gpu.env"), "run"),
        (format!("env UV_ENV_FILE=gpu.env {uv}"), "run"),
        (format!("{uv} --env-file gpu.env"), "fix --yes"),
    ] {
        let rig = machine();
        let paste = if subcommand == "run" { PASTE_THE_LAST_BLOCK } else { "" };
        let ran = rig.sh(&format!(
            "export UV_NO_CACHE=1; printf 'A=1\n{NAME}=1\n' > gpu.env; {start} rocminfo | grep -c gfx1200
             rocdxg-doctor {subcommand} --sizes 64 -- {start} rocminfo > /rig/share/table; {paste}
             {start} rocminfo | grep -c -m1 gfx1200"
        ));
        assert_eq!(ran.stdout, "0\n1\n", "{}{}", rig.read("table"), ran.stderr);
        assert_has(unwrapped(&rig.read("table")), "line 2 of");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_startup_file_is_named_and_a_variable_that_is_in_none_is_said_not_to_be_found() {
    for (bashrc, expected) in [
        ("export ROCR_VISIBLE_DEVICES=1", "gets its value from line 1 of $HOME/.bashrc"),
        ("export ROCR_VISIBLE_DEVICES=0", "could not find where ROCR_VISIBLE_DEVICES is set"),
    ] {
        let report =
            Rig::like("gpu-hidden", &format!("files.\"~/.bashrc\" = {bashrc:?}")).report("");
        assert_has(&report["findings"][0]["evidence"][0], expected);
    }
}
