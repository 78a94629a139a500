//! The PyTorch scripts of `setup`, run by real pip, uv and conda against made-up packages, and
//! ending in the real doctor.

use crate::support::*;

const ROCM: &str = "2.14.0+rocm10.1.0";

/// Runs `script` after the prelude, on a machine that has a second environment in `~/other`.
fn on(machine: &str, changes: &str, script: &str) -> Rig {
    let rig = Rig::like(
        machine,
        &format!(
            "has_conda = true\nenv.WSL_ONE = '1'\nlayers = ['rocr', 'hip', 'comgr']
             torch = {{ version = '2.11.0+rocm7.2', prefix = '~/other' }}
             links.'/usr/bin/python3.12' = '/opt/conda/bin/python3.12'\n{changes}"
        ),
    );
    for name in ["indexes.py", "prelude.sh"] {
        std::fs::copy(checkout().join("tests/rig/wheels").join(name), rig.shared(name)).unwrap();
    }
    let other = "find ~/other -name __pycache__ -prune -o -type f -exec cksum {} +";
    let ran = rig.sh(&format!(
        ". /rig/share/prelude.sh; {other} >/tmp/other\n{script}
         expect 'the other environment is untouched' diff /tmp/other <({other})"
    ));
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    rig
}

/// With `pip` as the environment's installer.
fn keeps_its_torch(venv: &str, pip: &str) -> String {
    format!(
        "expect 'an app that takes any torch installs' {pip} install -U takes-any-torch torch
         expect 'one that needs its own is refused' fails {pip} install needs-its-own-torch
         expect 'the torch stays' has {venv} {ROCM}"
    )
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn pip_makes_a_new_environment() {
    let venv = "~/rocm-10.1.0-venv";
    let kept = keeps_its_torch(venv, &format!("{venv}/bin/pip"));
    on("healthy", "", &format!("save; install {venv} {ROCM}\n{kept}"));
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn an_old_and_a_current_uv_make_one_whose_constraint_ends_with_it() {
    let venv = "~/rocm-10.1.0-venv";
    let debian = r#"files.'/etc/os-release' = "ID=debian\nVERSION_ID=13\n""#;
    for uv in ["old-uv", "uv"] {
        let script = format!(
            r#"use_uv {uv}; save; install {venv} {ROCM}
            . {venv}/bin/activate
            {}
            expect 'zsh keeps it' zsh -c '. {venv}/bin/activate; uv pip install -U torch'
            expect 'fish keeps it' fish -c '. {venv}/bin/activate.fish; uv pip install -U torch'
            expect 'the torch stays' has {venv} {ROCM}
            uv venv -q --python 3.12 ~/next; . ~/next/bin/activate
            expect 'the next environment is free' uv pip install needs-its-own-torch
            deactivate; rm -r {venv}
            expect 'no variable is left' fails printenv UV_CONSTRAINT
            expect 'uv works without it' uv pip install --python ~/next takes-any-torch"#,
            keeps_its_torch(venv, "uv pip")
        );
        on("healthy", debian, &script);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_projects_cuda_build_is_replaced_and_can_be_had_back() {
    let by_pip = ("uv", "python3.12 -m venv venv", "venv/bin/python -m pip");
    let by_uv = |uv| (uv, "uv venv --python 3.12 .venv", "uv pip");
    for (uv, make, pip) in [by_pip, by_uv("old-uv"), by_uv("uv")] {
        let venv = make.rsplit(' ').next().unwrap();
        let script = format!(
            r#"use_uv {uv}; mkdir ~/"it's an app"; cd ~/"it's an app"; {make}
            echo takes-any-torch >requirements.txt
            cuda=file://$indexes/download.pytorch.org/whl/cu128
            expect 'it starts with CUDA' {pip} install --extra-index-url $cuda torch==2.9.1+cu128 \
                torchvision xformers
            {pip} freeze >/tmp/before
            save --python .
            mv $indexes/stable.repo.amd.com/rocm/whl-next/triton /tmp
            expect 'a download fails' fails bash ~/setup.sh
            expect 'that costs nothing' diff /tmp/before <({pip} freeze)
            mv /tmp/triton $indexes/stable.repo.amd.com/rocm/whl-next
            install {venv} {ROCM}
            expect 'the old xformers is out of the way' fails {venv}/bin/python -c 'import xformers'
            mv $indexes/download.pytorch.org /tmp
            expect 'it cannot go back offline' fails bash {venv}/undo-rocm-setup.sh
            expect 'that costs nothing' has {venv} {ROCM}
            mv /tmp/download.pytorch.org $indexes
            expect 'it goes back' bash {venv}/undo-rocm-setup.sh
            expect 'the packages are as before' diff /tmp/before <({pip} freeze)
            expect 'the torch is as before' has {venv} 2.9.1+cu128
            expect 'nothing holds torch now' {pip} install torch==2.15.0
            expect 'it installs again' ends_ready
            {}
            rm -r {venv}; uv venv -q --python 3.12 .venv
            expect 'a new environment there is free' uv pip install needs-its-own-torch"#,
            keeps_its_torch(venv, pip)
        );
        on("healthy", "", &script);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn uv_run_and_uv_sync_keep_it_in_a_locked_project() {
    for uv in ["old-uv", "uv"] {
        let script = format!(
            r#"use_uv {uv}; mkdir ~/app; cd ~/app
            printf '%s\n' '[project]' 'name = "app"' 'version = "1"' 'requires-python = ">=3.12"' \
                'dependencies = ["torch>=2; os_name == \"posix\"", "takes-any-torch"]' \
                >pyproject.toml
            expect 'it starts with CUDA' uv sync --python 3.12
            cksum pyproject.toml uv.lock >/tmp/before
            save --python .; install .venv {ROCM}
            expect 'it runs' uv run python -c 'import torch'
            expect 'it syncs' uv sync --locked
            expect 'the torch stays' has .venv {ROCM}
            expect 'other packages keep their versions' grep -q sympy-1.14 uv.lock
            expect 'it goes back' bash .venv/undo-rocm-setup.sh
            expect 'the files are as before' diff /tmp/before <(cksum pyproject.toml uv.lock)
            expect 'the torch is as before' has .venv 2.15.0"#
        );
        on("healthy", "", &script);
    }
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn conda_takes_its_own_pytorch_out_and_puts_it_back() {
    let script = format!(
        r#"conda() {{ $CONDA_EXE "$@" -y -p ~/env; }}
        expect 'it starts with CUDA' conda create pytorch
        python3.12 -m venv ~/env; save --python ~/env
        mv $indexes/stable.repo.amd.com /tmp
        expect 'a download fails' fails bash ~/setup.sh
        expect 'that costs nothing' has ~/env 2.5.1
        mv /tmp/stable.repo.amd.com $indexes
        install ~/env {ROCM}
        expect 'conda still installs' conda install unrelated
        expect 'conda does not bring its own back' fails conda install needs-pytorch
        {}
        expect 'it goes back' bash ~/env/undo-rocm-setup.sh
        expect 'the torch is as before' has ~/env 2.5.1
        expect 'conda is free again' conda install needs-pytorch"#,
        keeps_its_torch("~/env", "~/env/bin/pip")
    );
    on("healthy", "", &script);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn the_older_wheels_get_their_variables_however_python_is_started() {
    let system = "files.'/opt/rocm/.info/version' = '7.2.4'\npackages.rocdxg-roct = '1.2.2'
                  windows = { build = 19045, base_build = 19041, release = '22H2' }
                  copies.'/opt/rocm/lib/libhsa-runtime64.so.1' = { of = 'rocr' }";
    let venv = "~/rocm-7.2.4-venv";
    let script = format!(
        r#"save; install {venv} 2.9.1+rocm7.2.4
        expect 'a shortcut gets the GPU' env -i XDG_CACHE_HOME=/rig/cache {venv}/bin/python -c \
            'import torch; assert torch.cuda.is_available()'
        . {venv}/bin/activate
        expect 'the shell gets no variable' fails printenv HSA_ENABLE_DXG_DETECTION"#
    );
    on("healthy", system, &script);
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn a_pytorch_that_works_is_kept_and_a_bad_variable_of_this_terminal_is_not_passed_over() {
    let script = format!(
        r#"python3.12 -m venv ~/app; site=~/app/lib/python3.12/site-packages
        cp -r ~/other/lib/*/site-packages/torch $site
        save --python ~/app
        expect 'it stops for a cure' fails_with 1 bash ~/setup.sh
        cp /tmp/output /rig/share/curable
        echo 'export HSA_ENABLE_DXG_DETECTION=1' >>~/app/bin/activate
        expect 'it stops' fails_with 1 bash ~/setup.sh
        cp /tmp/output /rig/share/kept
        expect 'the torch stays' grep -q 2.11.0 $site/torch/version.py
        export HSA_ENABLE_DXG_DETECTION=1
        REPLACE=1 expect 'it is replaced on request' ends_ready
        expect 'the torch is new' has ~/app {ROCM}
        expect 'a hidden GPU fails' fails_with 1 env HIP_VISIBLE_DEVICES=7 bash ~/setup.sh"#
    );
    let rig = on("healthy", "", &script);
    assert_has(rig.read("curable"), "A setting cures a fault");
    assert_has(rig.read("kept"), "No fault showed in this PyTorch");
}

#[test]
#[ignore = "needs the rig: run tests/run"]
fn without_a_compiler_it_asks_for_one_and_does_not_end_in_ready() {
    let script = "program gcc 'exit 1'; save
                  expect 'it fails' fails_with 1 bash ~/setup.sh; cp /tmp/output /rig/share/output";
    let rig = on("healthy", "", script);
    assert_has(rig.read("sudo"), "apt install -y --no-remove gcc libc6-dev");
    assert_has(rig.read("output"), "\nBROKEN: ");
}
