//! PyTorch, in a new virtual environment.

use super::job::{Job, Obstacle, Outline};
use super::script::{Need, add_line, require};
use super::system::{clashes, lacks_packages};
use crate::facts::{EnvChange, Generation, Gfx, Installer, PythonEnv, Version};
use crate::fix::owner::Owner;
use crate::fix::rocm::has_another_for_wsl;
use crate::fix::standalone::would_harm_the_system;
use crate::fix::system::{self, Release};
use crate::fix::{Fix, prerequisite, python};
use crate::shell::quote;
use crate::tables::packages::{
    PYTHON, RECOMMENDED_WHEELS, STANDALONE_REPOSITORY, STANDALONE_ROCM, STANDALONE_WHEELS,
    USUAL_UBUNTU, WHEEL_INDEX, WHEEL_LIBRARIES,
};

const INTERPRETER: &str = r#""$venv/bin/python""#;
/// Shows that a folder is one that this script made, and may go on with.
const MARK: &str = r#""$venv/made-by-rocdxg-doctor""#;
const CONSTRAINTS: &str = "rocm-constraints.txt";

pub(super) fn recipe(job: &mut Job) -> Result<Outline, Obstacle> {
    // The wheels' own librocdxg is not known to read dids.conf, or to work on Windows 10.
    let is_on_the_system = match job.card.gfx.is_some_and(Gfx::is_rdna2) {
        true => give_the_system_rocm(job).map(|()| true)?,
        false => job.is_windows_10 && give_the_system_rocm(job).is_ok(),
    };
    let (rocm, torch, confirmation) = match is_on_the_system {
        true => (
            STANDALONE_ROCM,
            STANDALONE_WHEELS[0][1],
            "The Python packages are AMD's own, and users report those of ROCm 7.2 working on WSL.",
        ),
        false => (
            RECOMMENDED_WHEELS.rocm,
            RECOMMENDED_WHEELS.torch,
            "The versions are AMD's own. We infer that /opt/rocm is not needed.",
        ),
    };
    let folder = format!("~/rocm-{rocm}-venv");
    let install = make_environment(&folder, job);
    let step = Fix::new("install-rocm-torch", format!("Install PyTorch {torch} for ROCm {rocm}"));
    let step = match is_on_the_system {
        true => from_files(step, &install),
        false => from_the_index(step, &install, job),
    };
    job.step(step);
    job.step(keep_torch(&job.variables(Some(rocm))));

    note_what_is_there(job);
    job.note(format!("Afterwards, start each session with: source {folder}/bin/activate"));
    let exports = job.variables(Some(rocm)).iter().map(EnvChange::command).collect();
    let place = if is_on_the_system { " for the system" } else { "" };
    Ok(Outline {
        effect: format!(
            "installs ROCm {rocm}{place}, and PyTorch {torch} with torchvision and torchaudio in \
             {folder}"
        ),
        confirmation,
        rocm: Some(rocm),
        test: [exports, vec![r#"rocdxg-doctor run --python "$venv""#.into()]].concat(),
    })
}

/// The ROCm that the older wheels take their libraries from. With an obstacle, nothing is added.
fn give_the_system_rocm(job: &mut Job) -> Result<(), Obstacle> {
    let line = |rocm: Version| rocm.truncated(2);
    let suits = job.system_runtime(Generation::LoadsBridge).map(|own| {
        own.rocm.map(line) == Some(line(STANDALONE_ROCM))
            && job.context.owner_of(&own.library.path) == Owner::Amd
    });
    match (suits, Release::choose(&job.context)) {
        _ if suits == Some(false) || would_harm_the_system(&job.context) => {
            return Err(clashes());
        }
        (None, _) if has_another_for_wsl(&job.context) => return Err(clashes()),
        (Some(_), Some(Release::Standalone(_))) => job.complete_bridge(),
        (None, Some(Release::Standalone(ubuntu))) => job.install_standalone_rocm(ubuntu),
        _ => return Err(lacks_packages()),
    }
    Ok(())
}

/// Returns the command that installs into it. The first Python on the path may be conda's, whose
/// libstdc++ can be too old for ROCm, so it takes Ubuntu's or has uv fetch one.
fn make_environment(folder: &str, job: &mut Job) -> String {
    job.script.guards.extend([
        require(
            r#"[[ $(id -u) != 0 || -z ${SUDO_USER-} ]]"#,
            "Run this without sudo, so that the environment is your own.",
        ),
        format!("venv={folder}"),
        format!(
            r#"[[ ! -e $venv || -e {MARK} ]] || stop "$venv exists. Move it, or change venv= in this script.""#
        ),
    ]);
    let setup = job.context.python_env().and_then(|python| python.setup.as_ref());
    let uses_uv = setup.is_some_and(|own| own.installer == Installer::Uv)
        || system::ubuntu(&job.context) != Some(USUAL_UBUNTU);
    let step = Fix::new("make-environment", format!("Make an environment with Python {PYTHON}"))
        .run(r#"mkdir -p "$venv""#)
        .run(format!("touch {MARK}"));
    if uses_uv {
        job.script.need_curl();
        job.script.need(Need::program("tar", "tar"));
        job.note("If uv, a Python package manager, is missing, it is installed in ~/.local/bin.");
        // With pip in it, so that a later `pip install` does not go to another Python.
        let make = format!(
            r#"uv venv --seed --allow-existing --python-preference only-managed --python {PYTHON} "$venv""#
        );
        job.step(step.run_all(prerequisite::uv()).run(make));
        format!("uv pip install --python {INTERPRETER}")
    } else {
        job.script.need(Need::package([&format!("python{PYTHON}-venv"); 2]));
        job.step(step.run(format!(r#"/usr/bin/python{PYTHON} -m venv "$venv""#)));
        format!("{INTERPRETER} -m pip install")
    }
}

fn from_the_index(step: Fix, install: &str, job: &mut Job) -> Fix {
    WHEEL_LIBRARIES.into_iter().for_each(|names| job.script.need(Need::package(names)));
    if job.context.package_manager().is_none() {
        let names = WHEEL_LIBRARIES.map(|[_, name]| name).join(" and ");
        let summary = format!("Install this distribution's packages of {names}");
        job.first.push(Fix::new("install-prerequisites", summary));
    }
    let device = job.card.known_target().map_or("all".into(), String::from);
    let pins = RECOMMENDED_WHEELS.pins(&device).map(|(_, pin)| quote(&pin)).join(" ");
    step.run(format!("{install} --index-url {WHEEL_INDEX} {pins}"))
        .run(python::link_own_bridge(INTERPRETER))
}

fn from_files(step: Fix, install: &str) -> Fix {
    let tag = format!("cp{}", PYTHON.to_string().replace('.', ""));
    let files = STANDALONE_WHEELS.map(|[name, version, build]| {
        format!(r#""$from/{name}-{version}%2Brocm{STANDALONE_ROCM}.{build}-$ending""#)
    });
    step.run(format!("from={STANDALONE_REPOSITORY}/rocm/manylinux/rocm-rel-{STANDALONE_ROCM}"))
        .run(format!("ending={tag}-{tag}-linux_x86_64.whl"))
        .run(format!("{install} {}", files.join(" ")))
}

/// Without constraints, a package that asks for another torch gets PyPI's, which is for NVIDIA.
fn keep_torch(variables: &[EnvChange]) -> Fix {
    let file = format!(r#""$venv/{CONSTRAINTS}""#);
    let names = "^(torch(vision|audio)?|(pytorch-)?triton(-rocm)?)==";
    let activate = r#""$venv/bin/activate""#;
    // The path is written out as the script runs, and `%q` quotes it.
    let for_uv = format!(
        r"grep -qs UV_CONSTRAINT {activate} || printf '\nexport UV_CONSTRAINT=%q\n' {file} >>{activate}"
    );
    Fix::new("constrain-torch", "Keep pip and uv from replacing this PyTorch")
        .run(format!("{INTERPRETER} -m pip list --format=freeze | grep -iE '{names}' >{file}"))
        .run(format!("{INTERPRETER} -m pip config --site set install.constraint {file}"))
        .run(for_uv)
        .run_all(variables.iter().map(|change| add_line(&change.command(), activate, "")))
}

fn note_what_is_there(job: &mut Job) {
    let discovered = job.context.install.iter().flat_map(|install| &install.discovered);
    let mut all =
        job.context.python_env().into_iter().chain(discovered.flat_map(|own| &own.python));
    let with_rocm = |python: &PythonEnv| {
        let torch = python.torch.known().filter(|torch| torch.hip.is_some())?;
        Some(format!(
            "PyTorch {} is installed already, and the script leaves it alone. It may be all that \
             you need. To find out: rocdxg-doctor run --python {}",
            torch.version,
            python.interpreter.quoted()
        ))
    };
    let note = all.find_map(with_rocm).filter(|_| job.script.removals.is_empty());
    job.notes.splice(..0, note);
}
