//! `fix --unit` on real systemd, for a service that is running and sets its variable in its own way.

use crate::support::*;

const SERVER: &str = "import ctypes, time
print('hipInit returned', ctypes.CDLL('libamdhip64.so.7', 256).hipInit(0), flush=True)
time.sleep(300)";

/// Starts the services a and b, which `setup` may add to, and fixes a. Returns the status of that,
/// then whether each has the GPU after a restart, and what `fix` said.
fn fix_one_of_two(setup: &str) -> (String, String) {
    let rig =
        Rig::like("healthy", &format!("boots = true\nfiles.'~/server.py' = {SERVER:?}")).alone();
    let ran = rig.sh(&format!(
        r#"{UNITS}
           service() {{
               unit $1 User=marlo WorkingDirectory=/home/marlo "ExecStart=$2" \
                   'Environment=XDG_CACHE_HOME=/rig/cache HSA_ENABLE_DXG_DETECTION=1' "${{@:3}}"
           }}
           launcher() {{ printf '%s\n' '#!/bin/sh' "$@" > start; chmod +x start; service a ~/start; }}
           output() {{ sudo journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID $1); }}
           up() {{
               sudo systemctl daemon-reload; sudo systemctl restart $1
               until output $1 | grep -q hipInit; do sleep 0.05; done
               output $1 | grep -q 'returned 0' && echo gpu || echo none
           }}
           service b '/usr/bin/python3 server.py'
           {setup}
           up a > /dev/null
           sudo rocdxg-doctor fix --yes --sizes 64 --unit a > /rig/share/said; echo $?
           up a; sudo systemctl stop a; up b"#
    ));
    (unwrapped(&ran.stdout), unwrapped(&rig.read("said")))
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_launcher_is_fixed_whether_or_not_it_makes_way_for_the_program() {
    for lines in [
        "'export HIP_VISIBLE_DEVICES=1' 'exec python3 server.py'",
        "'export HIP_VISIBLE_DEVICES=1' 'python3 server.py'",
        "'export HIP_VISIBLE_DEVICES=${HIP_VISIBLE_DEVICES:-1}' 'exec python3 server.py'",
    ] {
        let (result, said) = fix_one_of_two(&format!("launcher {lines}"));
        assert_eq!(result, "0 gpu gpu", "{said}");
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_variable_that_its_python_sets_is_named_and_not_called_changed() {
    let (result, said) = fix_one_of_two(
        "printf '%s\n' 'import os' 'os.environ[\"HIP_VISIBLE_DEVICES\"] = \"1\"' 'import server' > a.py
         service a '/usr/bin/python3 a.py'",
    );
    assert_eq!(result, "1 none gpu", "{said}");
    assert_has(said, "line 2 of /home/marlo/a.py");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_environment_file_is_edited_only_if_no_other_service_reads_it() {
    for (services, expected, place) in
        [("a", "0 gpu gpu", "line 1 of gpu"), ("a b", "0 gpu none", "drop-in")]
    {
        let (result, said) = fix_one_of_two(&format!(
            "echo HIP_VISIBLE_DEVICES=1 > gpu
             for name in {services}; do service $name '/usr/bin/python3 server.py' EnvironmentFile=$PWD/gpu; done"
        ));
        assert_eq!(result, expected, "{said}");
        assert_has(said, place);
    }
}
