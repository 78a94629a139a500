//! An engine that cannot be asked, one that is not in this distribution, and a host that is at fault.

use super::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_engine_that_cannot_be_asked_gets_a_message_and_exit_code_2() {
    let rig = Engines::new();
    let ran = rig.sh(r#"
        mkdir bin; ln -s /usr/bin/docker bin
        try() { env PATH=~/bin "$@" /rig/bin/rocdxg-doctor run --container app 2>&1; echo $?; }
        try PATH=/nowhere
        try
        try DOCKER_HOST=tcp://127.0.0.1:1
        rocdxg-doctor run -- sudo docker run stock 2>&1; echo $?
        rocdxg-doctor run -- docker run --pull never absent 2>&1 | tail -n 1; echo ${PIPESTATUS[0]}
        sudo chgrp root /run/docker.sock; try; sudo chgrp docker /run/docker.sock
        sudo systemctl kill --signal STOP --kill-whom main docker; try
        sudo systemctl kill --signal CONT docker; sudo systemctl stop docker; try"#);
    let messages = Vec::from_iter(ran.stdout.split_terminator("\n2\n"));
    let expected = [
        "neither docker nor podman is installed",
        "there is no container of that name",
        "remote engine, over tcp",
        "Put sudo before the doctor",
        "the image absent is not on this machine",
        "may not use Docker's socket",
        "did not answer within 10 s",
        "engine is not running",
    ];
    assert_eq!(messages.len(), expected.len(), "{}", ran.stdout);
    messages.iter().zip(expected).for_each(|(said, words)| assert_has(said, words));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_fault_of_wsl_is_blamed_on_wsl_and_not_on_the_container() {
    let rig = Engines::like("no-dxg", "");
    rig.sh("shape given $right stock; shape bare stock");
    ["given", "bare"]
        .iter()
        .for_each(|name| rig.assert_agrees(name, "broken: fail:dxg-not-exposed"));
}

/// The real engine, without this distribution's /opt. The script stands in for Docker Desktop's WSL
/// integration, which names itself and gives the engine another way to those files.
#[test]
#[ignore = "needs the rig: run tests/run"]
fn docker_desktop_has_no_file_of_this_distribution_for_a_container_from_windows() {
    let rig = Engines::like(
        "rocr-only",
        r##"files."/etc/systemd/system/docker.service.d/desktop.conf" = "[Service]\nTemporaryFileSystem=/opt\nBindPaths=/opt:/mnt/distribution\n"
           files."/mnt/distribution/" = ""
           files."~/bin/docker" = """#!/bin/bash
           [ $1 != version ] || { /usr/bin/docker "$@" | sed 's/"Name":""/"Name":"Docker Desktop 4"/'; exit; }
           exec /usr/bin/docker "${@/src=\\/opt/src=/mnt/distribution}"
           """"##,
    );
    rig.sh("
        /usr/bin/docker run --name app $right stock
        PATH=~/bin:$PATH; report app --container app; paste_fixes app");
    rig.assert_is("app", "broken: fail:container-missing-bridge*");
    assert_has(
        rig.table("app"),
        "Docker Desktop gave it an empty directory for /opt/rocm/lib/librocdxg.so",
    );
    assert_has(rig.0.read("app.after"), HAS_THE_GPU);
}
