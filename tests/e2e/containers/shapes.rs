//! The ways in which people write `docker run` for WSL, the right ones and the wrong ones.

use super::*;

const MISSING: &str = "broken: fail:container-missing-bridge*";

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_right_shapes_raise_no_alarm() {
    let rig = Engines::new();
    rig.sh(r#"
        make-image built-in 'cp /opt/rocm/lib/librocdxg.so usr/lib
            printf "%s\n" \#!/bin/sh "export HSA_ENABLE_DXG_DETECTION=1" "exec \"\$@\"" > entry.sh; chmod +x entry.sh' \
            'ENTRYPOINT ["/entry.sh"]' 'ENV LD_LIBRARY_PATH=/usr/lib/wsl/lib'
        shape mounted $right --ipc=host --cap-add SYS_PTRACE --security-opt seccomp=unconfined --group-add video stock
        shape built-in --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl --user app built-in
        shape privileged --privileged --device /dev/kfd $dxcore $bridge $detect --read-only stock
        docker create --name parts $dxcore $bridge -v /usr/bin/rocminfo:/app/info stock
        shape of-another --device /dev/dxg --volumes-from parts $detect stock /app/info"#);
    for name in ["mounted", "built-in", "privileged", "of-another"] {
        rig.assert_agrees(name, "ready:");
    }
    assert_has(rig.table("mounted"), "READY: ROCm gives right results in a test container");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn options_for_another_machine_come_back_corrected() {
    let rig = Engines::new();
    rig.sh("
        shape kfd --device /dev/kfd --device /dev/dri --group-add render stock
        shape hidden --privileged --device /dev/kfd stock
        shape gpus --gpus all stock
        shape runtime --runtime nvidia $right stock");
    let with_the_variable = |id| format!("broken: fail:{id}* fail:dxg-detection-unset*");
    rig.assert_agrees("kfd", &with_the_variable("container-dev-kfd"));
    rig.assert_agrees("hidden", &with_the_variable("container-dev-kfd"));
    rig.assert_agrees("gpus", &with_the_variable("container-nvidia-runtime"));
    rig.assert_agrees("runtime", "broken: fail:container-nvidia-runtime*");
    let (saved, report) = (rig.0.shared("kfd.json"), rig.report("kfd"));
    assert_fits_the_schema(&report);
    let again = doctor(&["triage", "--json", "--no-redact", saved.to_str().unwrap()], "").json();
    assert_eq!(again["findings"], report["findings"]);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn each_part_that_is_left_out_is_named() {
    let rig = Engines::new();
    rig.sh(r#"
        shape device $dxcore $bridge $detect stock
        shape as-a-file -v /dev/dxg:/dev/dxg $dxcore $bridge $detect stock
        shape dxcore --device /dev/dxg $bridge $detect stock
        shape intel --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl $detect stock
        shape folders --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl -v /opt/rocm:/opt/rocm $detect stock
        shape variable --device /dev/dxg $dxcore $bridge stock sh -c 'rocminfo; true'
        shape cleared $right stock env -i /usr/bin/rocminfo
        make-image masked '' 'ENV ROCR_VISIBLE_DEVICES=3'
        shape masked $right masked
        shape directory --device /dev/dxg $dxcore -v /opt/x/librocdxg.so:/usr/lib/librocdxg.so $detect stock"#);
    for (name, words) in [
        ("device", "not given /dev/dxg."),
        ("as-a-file", "not given /dev/dxg."),
        ("dxcore", "not given libdxcore.so."),
        ("directory", "/opt/x/librocdxg.so, which is a directory"),
    ] {
        rig.assert_agrees(name, MISSING);
        assert_has(rig.table(name), words);
    }
    rig.assert_agrees("intel", &format!("{MISSING} fail:libdxcore-missing*"));
    rig.assert_agrees(
        "folders",
        "broken: fail:librocdxg-not-on-loader-path* fail:libdxcore-missing*",
    );
    rig.assert_agrees("variable", "broken: fail:dxg-detection-unset*");
    rig.assert_agrees("cleared", "broken: fail:dxg-detection-unset");
    assert_has(rig.table("cleared"), "in the arguments of env");
    rig.assert_agrees("masked", "broken: fail:gpu-hidden*");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_library_of_another_generation_is_replaced_or_unmounted() {
    let rig = Engines::like(
        "rocr-only",
        r#"copies."/opt/old/librocdxg.so" = { of = "bridge", patch = { "hsaKmtCreateQueueExt" = "_saKmtCreateQueueExt" } }
           copies."/opt/6.3/libhsa-runtime64.so.1" = { of = "old-rocr" }"#,
    );
    rig.sh(r#"
        lib=/usr/lib/x86_64-linux-gnu old='-v /opt/old/librocdxg.so:/usr/lib/librocdxg.so'
        shape too-old --device /dev/dxg $dxcore $old $detect stock
        make-image ten 'cp /opt/rocm/lib/librocdxg.so usr/lib; mkdir usr/lib/.info; echo 10.1.0 > usr/lib/.info/version'
        shape over-its-own --device /dev/dxg $dxcore $old $detect ten
        shape moved-on --device /dev/dxg $dxcore -v $lib/libhsa-runtime64.so.1:$lib/libhsa-runtime64.so.1 $detect stock
        shape removed --device /dev/dxg $dxcore -v /opt/gone/libhsa-runtime64.so.1:$lib/libhsa-runtime64.so.1 $detect stock
        make-image native "cp /opt/6.3/* .$lib; add $lib/lib{dl.so.2,pthread.so.0,rt.so.1}"
        shape native $right native
        sudo cp /opt/old/librocdxg.so /opt/rocm/lib/librocdxg.so
        shape none --device /dev/dxg $dxcore $detect stock"#);
    rig.assert_agrees("too-old", "broken: fail:librocdxg-abi-mismatch*");
    rig.assert_agrees("over-its-own", "broken: fail:librocdxg-abi-mismatch*");
    assert_has(rig.table("over-its-own"), "over the newer librocdxg of its own ROCm");
    for name in ["moved-on", "removed"] {
        rig.assert_agrees(
            name,
            "broken: fail:container-legacy-runtime* fail:container-missing-bridge*",
        );
    }
    rig.assert_agrees("native", "broken: fail:native-runtime-on-wsl");
    assert_has(rig.table("native"), "Use an image that is built for AMD GPUs");
    rig.assert_agrees("none", "broken: fail:container-missing-bridge");
    assert_has(rig.table("none"), "rocdxg-doctor setup --for docker --image stock");
}

/// Real ROCr plays the legacy runtime, with that one's string. The images' librocdxg plays the part
/// that is built into it.
#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_legacy_runtime_of_wsl_is_mounted_over_that_of_an_image_of_its_release() {
    let rig = Engines::like(
        "rocr-only",
        r#"files."/opt/rocm/.info/version" = "6.3.4-76\n"
           copies."/opt/6.3/libhsa-runtime64.so.1" = { of = "old-rocr" }
           files."/etc/ld.so.conf.d/0-rocm.conf" = "/opt/rocm/lib"
           env.IS_FOR_WSL = "1"
           [copies."/opt/rocm/lib/libhsa-runtime64.so.1"]
           of = "rocr"
           patch.HSA_ENABLE_DXG_DETECTION = "IS_FOR_WSL"
           patch."The runtime failed to allocate the necessary" = "libdxcore.so""#,
    );
    rig.sh(r#"
        runtime=/opt/rocm/lib/libhsa-runtime64.so.1
        image() {
            make-image $1 "cp /opt/rocm/lib/librocdxg.so usr/lib; add /usr/lib/x86_64-linux-gnu/lib{dl.so.2,pthread.so.0,rt.so.1}
                mkdir -p opt/rocm/{lib,.info}; cp /opt/6.3/* opt/rocm/lib; echo $2 > opt/rocm/.info/version" \
                'ENV IS_FOR_WSL=1 LD_LIBRARY_PATH=/opt/rocm/lib'
        }
        image same 6.3.4; image other 6.1.3
        shape mounted --device /dev/dxg $dxcore -v $runtime:$runtime same
        shape left-out --device /dev/dxg $dxcore same
        shape kfd --device /dev/kfd same
        shape other --device /dev/dxg $dxcore other"#);
    rig.assert_agrees("mounted", "ready:");
    rig.assert_agrees("left-out", MISSING);
    rig.assert_agrees("kfd", "broken: fail:container-dev-kfd*");
    rig.assert_agrees("other", "broken: fail:native-runtime-on-wsl");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_gpu_that_was_added_to_the_device_list_in_wsl_is_added_in_the_container() {
    let rig = Engines::like("rdna2-working", "");
    rig.sh("shape list $right -e HSA_OVERRIDE_GFX_VERSION=10.3.0 stock");
    rig.assert_agrees("list", MISSING);
    assert_has(rig.table("list"), "not given dids.conf.");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_app_with_its_own_runtime_is_judged_by_that_and_setup_reads_its_image() {
    let rig = Engines::new();
    let ran = rig.sh(r#"
        bundle=usr/lib/ollama/rocm_v7_2
        make-image ollama:rocm "mkdir -p $bundle; mv usr/lib/*/libhsa-runtime64* $bundle; mv usr/bin/rocminfo usr/bin/ollama"
        shape whole-rocm --device /dev/dxg $dxcore -v /opt/rocm:/opt/rocm $detect -e LD_LIBRARY_PATH=/$bundle ollama:rocm ollama
        rocdxg-doctor setup --for docker --image ollama:rocm
        make-image empty:rocm7.2 'rm usr/lib/*/libhsa-runtime64*'
        rocdxg-doctor setup --for docker --image empty:rocm7.2
        rocdxg-doctor setup --for docker --image absent:latest; echo status $?
        docker ps --all --quiet"#);
    rig.assert_agrees("whole-rocm", "broken: fail:librocdxg-not-on-loader-path*");
    for words in [
        "dst=/usr/lib/librocdxg.so",
        "ollama:rocm rocdxg-doctor run --app /usr/bin/ollama",
        "No ROCm was found in empty:rocm7.2",
    ] {
        assert_has(ran.prose().replace("\\ ", "").replace("# ", ""), words);
    }
    assert_has(&ran.stderr, "run docker pull absent:latest");
    assert!(ran.stdout.ends_with("status 2\n"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn pytorch_is_tested_in_its_image_and_the_users_cache_stays_as_it_is() {
    let rig = Engines::like("torch", "");
    let ran = rig.sh(r#"
        make-image torch 'lib=/usr/lib/x86_64-linux-gnu
            python=/usr/lib/$(readlink /usr/bin/python3)
            add /usr/bin/python3 $python/lib-dynload/_ctypes.* $lib/libamdhip64.so.7 $lib/libamd_comgr.so.3
            cp -a --parents "$VIRTUAL_ENV" $python .' "ENV PATH=$VIRTUAL_ENV/bin:/usr/bin" 'CMD ["python", "-c", "import torch"]'
        mkdir cache tmp
        report torch --timeout 30 -- docker run --rm $right -v ~/cache:/root/.cache -v ./tmp:/tmp torch
        find cache tmp -mindepth 1"#);
    rig.assert_is("torch", "ready:");
    assert_has(rig.table("torch"), "HIP and PyTorch");
    assert_eq!(
        entry(&rig.report("torch"), "findings", "container-shm-too-small")["severity"],
        "info"
    );
    assert_eq!(ran.stdout, "");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_image_that_cannot_run_the_doctor_is_judged_from_its_files() {
    let rig = Engines::new();
    rig.sh(r"
        make-image old 'sed -i s/GLIBC_2.34/GLIBC_2.3X/g usr/lib/*/libc.so.6'
        docker create --name lacking --device /dev/dxg $dxcore $detect old; report lacking --container lacking
        docker create --name complete $right old; report complete --container complete");
    rig.assert_is("lacking", "broken: fail:container-missing-bridge");
    assert_eq!(rig.report("lacking")["findings"][0]["inferred"], true);
    rig.assert_is("complete", "inconclusive:");
    assert_has(
        rig.table("complete"),
        "(its C library is too old), so it judged from the image's files",
    );
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn podman_gets_the_same_answers() {
    let rig = Engines::new();
    let ran = rig.sh("
        as=sudo engine=podman; ENGINE='sudo podman' make-image stock 2> /dev/null
        shape right $right stock
        shape kfd --device /dev/kfd $detect stock
        sudo podman run --name app -p 80:80 --device /dev/dxg $dxcore $detect stock &> /dev/null
        report app --container app; paste_fixes app
        sudo podman run --detach --name idle $right stock sleep 1000 > /dev/null; report idle --container idle
        sudo podman ps --all --format '{{.Names}}' | sort");
    rig.assert_agrees("right", "ready:");
    rig.assert_agrees("kfd", "broken: fail:container-dev-kfd*");
    rig.assert_is("app", MISSING);
    assert_has(rig.table("app"), "--name app -p 80:80");
    assert_has(rig.0.read("app.after"), HAS_THE_GPU);
    rig.assert_is("idle", "ready:");
    assert_eq!(Vec::from_iter(ran.stdout.lines().map(|name| &name[..3])), ["app", "app", "idl"]);
}
