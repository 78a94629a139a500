//! `fix` for a Compose project.

use super::*;

/// An app's own file, for native Linux. `gpu_at WORD...` says how many GPUs the next `up` finds.
const PROJECT: &str = r#"
    mkdir app; cd app
    cat > compose.yaml <<'END'
x-base: &base {image: stock, network_mode: none}
services:
  llm:
    <<: *base
    devices: [/dev/kfd, /dev/dri, /dev/full]
    group_add: [video, render]
    environment: {PRICE: $$5, ROCR_VISIBLE_DEVICES: "${GPU-3}"}
    volumes: [data:/data]
  db: {<<: *base, command: "true"}
volumes: {data: }
END
    gpu_at() { echo "GPUs: $(docker compose "$@" up 2>&1 | grep -c 'Marketing.*Radeon')"; }"#;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_file_for_native_linux_works_at_the_next_up_and_is_as_before_after_the_undo() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{PROJECT}
        state() {{ ls -A; cksum compose.yaml; docker compose config; }}
        state > ~/before; gpu_at
        doctor fix -- docker compose up &> /rig/share/unasked; state | diff ~/before -
        doctor fix --yes -- docker compose up &> /rig/share/fix; echo status $?
        doctor fix --yes --container app-llm-1 | grep -o '^ALREADY CHANGED'
        docker compose ps --all --format '{{{{.State}}}}' llm
        gpu_at; docker compose config | grep -c -e /dev/full -e '\$\$5' -e video
        doctor fix --yes -- docker compose up 2> /dev/null | tail -n 1
        rocdxg-doctor fix --undo -- docker compose up > /dev/null; state | diff ~/before -; gpu_at"#
    ));
    assert_eq!(
        ran.stdout,
        "GPUs: 0\nstatus 0\nALREADY CHANGED\ncreated\nGPUs: 1\n3\nThere is nothing to fix.\nGPUs: 0\n",
        "{}",
        rig.0.read("fix")
    );
    let said = unwrapped(&rig.0.read("fix"));
    assert_has(&said, "CHANGED: The doctor's tests pass in a test container");
    assert_has(&said, "recreates the container, and drops whatever it has stored outside a volume");
    assert!(!said.contains("FIXED"));
    assert_has(unwrapped(&rig.0.read("unasked")), "there is no terminal in which to ask you");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn where_compose_would_not_read_an_override_the_printed_command_does() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{PROJECT}
        export GPU=0
        fixed() {{
            doctor fix --yes "$@" > ~/said 2>&1 || cat ~/said
            sed -n '/^The next .compose up/,/^To undo/{{/^    /p}}' ~/said > ~/command
            grep -c rocdxg-doctor.override.yaml ~/command
            (cd "$from" && bash ~/command &> /dev/null); docker wait app-llm-1 > /dev/null
            docker logs app-llm-1 2>&1 | grep -c 'Marketing.*Radeon'
            rocdxg-doctor fix --undo "$@" > /dev/null; docker rm app-llm-1 > /dev/null; echo $(ls)
        }}
        from=.; echo 'services: {{llm: {{shm_size: 1g}}}}' > compose.override.yml
        fixed -- docker compose up -d
        rm compose.override.yml; mv compose.yaml gpu.yml
        fixed -- docker compose -f gpu.yml up llm
        echo COMPOSE_FILE=gpu.yml > .env; docker compose up &> /dev/null
        from=/; fixed --container app-llm-1"#
    ));
    assert_eq!(
        ran.stdout, "1\n1\ncompose.override.yml compose.yaml\n1\n1\ngpu.yml\n1\n1\ngpu.yml\n",
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn only_the_services_in_use_are_judged_and_each_of_them_is_fixed() {
    let rig = Engines::new();
    let ran = rig.sh(r#"
        cat > compose.yaml <<'END'
x-base: &base {image: stock, network_mode: none}
x-wsl: &wsl
  <<: *base
  devices: [/dev/dxg]
  volumes: [/usr/lib/wsl/lib/libdxcore.so:/usr/lib/libdxcore.so, /opt/rocm/lib/librocdxg.so:/usr/lib/librocdxg.so]
services:
  linux: {<<: *base, profiles: [linux], devices: [/dev/kfd]}
  wsl: {<<: *wsl, profiles: [wsl, all], environment: [HSA_ENABLE_DXG_DETECTION=1]}
  unset: {<<: *wsl, profiles: [all]}
  nvidia:
    <<: *base
    profiles: [all]
    runtime: nvidia
    deploy: {resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu]}]}}}
    volumes: [/gone/librocdxg.so:/usr/lib/librocdxg.so, ./compose.yaml:/kept:ro]
END
        cat > overlay.yaml <<'END'
services:
  linux:
    extends: {file: compose.yaml, service: wsl}
    devices: !override [/dev/dxg]
END
        report profile -- docker compose --profile wsl up
        report overlay -- docker compose -f compose.yaml -f overlay.yaml up linux
        report exited -- docker compose up unset
        report two -- docker compose up wsl unset
        doctor fix --yes -- docker compose --profile all up &> /rig/share/fix; echo status $?
        docker compose --profile all up 2>&1 | grep -c 'Marketing.*Radeon'
        docker compose config nvidia | grep -c /kept"#);
    rig.assert_is("profile", "ready:");
    rig.assert_is("overlay", "ready:");
    rig.assert_is("exited", "broken: fail:dxg-detection-unset*");
    assert_has(rig.table("exited"), "rocminfo exited with status 1");
    rig.assert_is("two", "broken: fail:dxg-detection-unset*");
    assert_has(rig.table("two"), "leaves out the service wsl, whose verdict is ready");
    assert_eq!(ran.stdout, "status 0\n3\n1\n", "{}", rig.0.read("fix"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_mount_point_that_the_first_start_has_yet_to_make_is_left_to_it() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{PROJECT}
        mkdir src models; sed -i 's|volumes: .data:/data.|volumes: [./src:/app, ./models:/app/models]\n    working_dir: /app/run|' compose.yaml
        doctor fix --yes -- docker compose up &> /rig/share/fix; echo status $? $(ls src); gpu_at"#
    ));
    assert_eq!(ran.stdout, "status 0\nGPUs: 1\n", "{}", rig.0.read("fix"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_later_fix_adds_to_the_file_and_one_that_does_not_arrive_is_undone() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{PROJECT}
        GPU=0 doctor fix --yes -- docker compose up &> /dev/null
        doctor fix --yes -- docker compose up &> /rig/share/fix; echo status $?; gpu_at
        rocdxg-doctor fix --undo > /dev/null
        echo ROCR_VISIBLE_DEVICES=3 > .env
        doctor fix --yes -- docker compose up &> /rig/share/lost; echo status $?; echo $(ls)"#
    ));
    assert_eq!(ran.stdout, "status 0\nGPUs: 1\nstatus 1\ncompose.yaml\n", "{}", rig.0.read("fix"));
    assert_has(unwrapped(&rig.0.read("lost")), "still gets ROCR_VISIBLE_DEVICES from elsewhere");
}
