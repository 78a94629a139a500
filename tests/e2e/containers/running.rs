//! Containers that the user has, running or stopped. The doctor only reads them.

use super::*;

/// An image whose program starts ROCm, says how that went, and stays. `up NAME` waits for that.
const SERVER: &str = r#"
    cat > server.c <<END
int hsa_init(void), pause(void), dprintf(int, const char *, ...);
int main(void) { dprintf(1, "status %d for a private prompt\n", hsa_init()); pause(); }
END
    PATH=/usr/bin gcc server.c -o ~/server -l:libhsa-runtime64.so.1 -Wl,--allow-shlib-undefined
    server() {
        printf '%s\n' '#!/bin/sh' "$2" 'exec "$@"' > ~/entry.sh; chmod +x ~/entry.sh
        make-image $1 'cp ~/server usr/bin; cp ~/entry.sh .' 'ENTRYPOINT ["/entry.sh"]' 'CMD ["server"]'
    }
    up() { until docker logs $1 2>&1 | grep -q status; do sleep 0.05; done; }"#;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_running_process_shows_what_its_entrypoint_has_set() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{SERVER}
        server app 'if [ -e /dev/dxg ]; then export HSA_ENABLE_DXG_DETECTION=1; fi'
        docker run -d --name good --user app --device /dev/dxg $dxcore $bridge app > /dev/null; up good
        state() {{ docker inspect good | tr -d , | sort; docker diff good | sort; docker ps --all --quiet; docker volume ls; }}
        state > before; report running --container good; state | diff before -
        docker stop --time 0 good > /dev/null; report stopped --container good
        server hiding 'export HSA_ENABLE_DXG_DETECTION=0'
        docker run -d --name bad $right hiding > /dev/null; up bad; report overruled --container bad
        server clearing 'exec bash -c "exec -c $1"'
        docker run -d --name bare --device /dev/dxg $dxcore $bridge clearing > /dev/null; up bare; report cleared --container bare"#
    ));
    assert_eq!(ran.stdout, "");
    rig.assert_is("running", "ready:");
    assert_has(rig.table("running"), "READY: good opened the GPU");
    assert!(!rig.report("running").to_string().contains("private prompt"));
    rig.assert_is("stopped", "inconclusive:");
    assert_has(rig.table("stopped"), "through /entry.sh");
    rig.assert_is("overruled", "broken: fail:dxg-detection-unset");
    assert_has(rig.table("overruled"), "inside the container, in line 2 of /entry.sh");
    rig.assert_is("cleared", "broken: fail:dxg-detection-unset");
    assert_has(rig.table("cleared"), "Make the change inside the container");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_new_container_has_the_name_ports_and_data_of_the_old_one_which_stays() {
    let rig = Engines::new();
    let ran = rig.sh(&format!(
        r#"{SERVER}
        server app 'echo started >> /data/log'
        docker run --rm -v parts:/parts stock cp -r /etc /parts/a
        report detached -- docker run -d --name web --restart always -p 127.0.0.1:81:80/udp -v data:/data \
            --mount type=volume,src=parts,dst=/part,volume-subpath=a --health-cmd true --health-retries 7 --stop-timeout 1 \
            --log-opt max-size=1m --label traefik.docker.network=x -v /anonymous -e 'A=b c' --shm-size 1g --ulimit nofile=999 --device /dev/dxg $dxcore $bridge app
        settings() {{
            docker inspect web --format '{{{{json .HostConfig.PortBindings}}}} {{{{.HostConfig.RestartPolicy}}}} {{{{.HostConfig.ShmSize}}}}'
            docker inspect web --format '{{{{range .Mounts}}}}{{{{println .Source .Destination}}}}{{{{end}}}}' | sort
            docker inspect web --format '{{{{.Config.Healthcheck}}}} {{{{json .Config.StopTimeout}}}} {{{{.Config.Labels}}}} {{{{.HostConfig.LogConfig}}}}'
            docker exec web sh -c 'echo $A /part/*; ulimit -n'
        }}
        settings > before
        report named --container web; paste_fixes named; up web; settings | diff before -
        report after --container web
        docker exec web cat /data/log; docker ps --all --format '{{{{.State}}}}'"#
    ));
    for name in ["detached", "named"] {
        rig.assert_is(name, "broken: fail:dxg-detection-unset*");
    }
    rig.assert_is("after", "ready:");
    assert_eq!(ran.stdout, "started\nstarted\nrunning\nexited\n");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn no_verdict_is_given_on_what_was_not_tested() {
    let rig = Engines::new();
    rig.sh(r#"
        docker run -d --name own --device /dev/dxg $dxcore $detect stock sleep 1000
        docker cp -L /opt/rocm/lib/librocdxg.so own:/usr/lib/librocdxg.so; report own --container own
        report unknown -- docker run --rm $right stock true
        report refused -- docker run --rm $right --network no-such-network stock
        report killed -- docker run --rm --init $right stock sh -c 'kill -9 $$; rocminfo'
        report vanished -- docker run --rm -itd $right stock rocminfo
        docker run -d --name loop --restart always $right stock sh -c \
            '[ -e /again ] || { : > /again; echo out of luck; exit 1; }; sleep 1000'
        until [ "$(docker inspect loop --format '{{.RestartCount}} {{.State.Status}}')" = '1 running' ]; do sleep 0.05; done
        report loop --container loop
        report stopped --deadline 1 -- docker run --rm --init $right stock sleep 1000"#);
    rig.assert_is("own", "inconclusive:");
    assert_has(rig.table("own"), "such as /usr/lib/librocdxg.so, and those were not tested");
    rig.assert_is("unknown", "inconclusive:");
    rig.assert_is("vanished", "inconclusive:");
    for (name, words) in
        [("refused", "no-such-network"), ("killed", "SIGKILL"), ("loop", "out of luck")]
    {
        rig.assert_is(name, "broken: fail:program-failed");
        assert_has(rig.table(name), words);
    }
    assert_has(rig.table("stopped"), "but it had to be stopped");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_test_container_has_no_network_and_goes_even_if_the_doctor_is_killed() {
    let rig = Engines::like("rocr-only", r#"bridge.on_open = "stalls""#);
    let ran = rig.sh(r#"
        mkdir data; docker create --name app -p 80:80 -v ~/data:/data -v ~/missing:/missing $right stock > /dev/null
        ours() { docker ps --all --quiet --filter name=rocdxg-doctor; }
        set -m
        for signal in INT KILL; do
            rocdxg-doctor run --container app --timeout 100 > /dev/null &
            until docker exec "$(ours)" cat /rig/log/events 2> /dev/null | grep -q open; do sleep 0.05; done
            docker inspect $(ours) --format '{{.HostConfig.NetworkMode}} {{.HostConfig.PortBindings}} {{range .Mounts}}{{if .RW}}writable{{end}}{{end}}'
            kill -$signal $!; wait $!; echo status $?
            [ $signal = INT ] || until [ -z "$(ours)" ]; do sleep 0.05; done
            ours
        done; ls"#);
    assert_eq!(
        ran.stdout, "none map[] \nstatus 130\nnone map[] \nstatus 137\ndata\n",
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_program_that_waits_for_ever_in_a_container_is_found_and_left_running() {
    let rig = Engines::new();
    let ran = rig.sh(
        r#"cat > waiter.c <<END
int hsa_init(void), dprintf(int, const char *, ...), hsa_signal_create(long, int, void *, long *);
long hsa_signal_wait_scacquire(long, int, long, long, int);
int main(void) {
    long signal; hsa_init(); hsa_signal_create(1, 0, 0, &signal); dprintf(1, "waiting");
    for (dprintf(1, "\n");;) hsa_signal_wait_scacquire(signal, 0, 0, -1, 0);
}
END
        PATH=/usr/bin gcc waiter.c -o ~/waiter -l:libhsa-runtime64.so.1 -Wl,--allow-shlib-undefined
        make-image app 'cp ~/waiter usr/bin'; docker run -d --name job --user app $right app waiter > /dev/null
        until docker logs job 2>&1 | grep -q waiting; do sleep 0.05; done; report frozen --container job
        docker top job -L -o pid,stat | grep -c ' [tT]'; docker ps --format '{{.Names}}'"#,
    );
    rig.assert_is("frozen", "degraded: warn:program-waits-for-gpu");
    assert_has(rig.table("frozen"), "The GPU seems idle");
    assert!(rig.report("frozen")["facts"]["trials"].is_null());
    assert_eq!(ran.stdout, "0\njob\n");
}
