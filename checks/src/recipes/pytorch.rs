//! PyTorch: which of AMD's builds, and the steps that install it.

use super::environment::{Destination, Environment, INTERPRETER};
use super::job::{InstallJob, Obstacle, Outline};
use super::packages::Release;
use super::script::{Need, only_if, quietly, say};
use super::{conda, constraints, going_back, uv_project};
use crate::advice::rocm::has_another_for_wsl;
use crate::advice::standalone::would_harm_the_system;
use crate::advice::{Fix, prerequisite, python};
use crate::evidence::owner::Owner;
use crate::facts::{Generation, Gfx, PciId, PythonEnv, Version};
use crate::tables::packages::{
    PYTHON, RECOMMENDED_WHEELS, STANDALONE_REPOSITORY, STANDALONE_ROCM, STANDALONE_WHEELS,
    WHEEL_LIBRARIES, WHEEL_PYTHONS, Wheels,
};
use crate::tables::support::Support;

/// What a language model needs is a warning in any other run, since many programs never use it.
const TEST: &str = r#"--python "$venv" --deny triton-toolchain-missing,torch-operation-failed"#;

#[derive(Clone, Copy)]
enum Build {
    /// From AMD's index, with a ROCm of its own.
    Bundled(&'static Wheels),
    /// For the ROCm in /opt/rocm.
    OnTheSystem,
}

pub(super) fn recipe(job: &mut InstallJob, destination: &Destination) -> Result<Outline, Obstacle> {
    let build = choose(job, destination)?;
    let (rocm, torch, pythons, confirmation) = match build {
        Build::OnTheSystem => (
            STANDALONE_ROCM,
            STANDALONE_WHEELS[0][1],
            [PYTHON; 2],
            "The Python packages are AMD's own, and users report those of ROCm 7.2 working on WSL.",
        ),
        Build::Bundled(wheels) => (
            wheels.rocm,
            wheels.torch,
            WHEEL_PYTHONS,
            "The versions are AMD's own. We infer that /opt/rocm is not needed.",
        ),
    };
    let environment = Environment::choose(destination, rocm, pythons, job);
    environment.prepare(job);
    let version = format!("{torch}+rocm{rocm}");
    keep_one_that_works(&environment, &version, job);
    get_a_compiler(&environment, job);
    if environment.own.is_some() {
        going_back::prepare(&environment, job);
    }
    let step = Fix::new("install-rocm-torch", format!("Install PyTorch {torch} for ROCm {rocm}"));
    let step = install(step, build, &environment, job);
    job.step(step);
    let old = environment.own.as_ref().and_then(|python| python.torch.known());
    if old.is_some_and(|build| !build.version.starts_with(&version)) {
        job.step(going_back::set_extensions_aside());
    }
    job.step(constraints::keep_torch(&environment));
    if environment.has_uv_lock {
        uv_project::lock_torch(matches!(build, Build::Bundled(_)), job);
    }
    if let Some(command) = job.set_variables(r#" --python "$venv""#, &job.variables(Some(rocm))) {
        job.step(Fix::new("set-variables", "Set ROCm's variables for this Python").run(command));
    }

    let (name, has_a_place) = (environment.name(), matches!(build, Build::OnTheSystem));
    if environment.own.is_none() {
        note_what_is_there(job);
        job.afterwards.push("echo 'To use it, start each session with:'".into());
        job.afterwards.push(r#"echo "  source ${venv@Q}/bin/activate""#.into());
    }
    if environment.own.is_none() && *destination != Destination::Anywhere {
        job.afterwards
            .push(say("This environment is new, so then install your app's requirements."));
    }
    Ok(Outline {
        effect: format!(
            "installs ROCm {rocm}{}, and PyTorch {torch} with torchvision and torchaudio in {name}",
            if has_a_place { " for the system" } else { "" }
        ),
        confirmation,
        rocm: Some(rocm),
        test: job.test_with_no_variables(TEST),
    })
}

fn choose(job: &mut InstallJob, destination: &Destination) -> Result<Build, Obstacle> {
    if *destination == Destination::Examined {
        if let Some((why, instead)) = python::reason_against_amds_torch(&job.stack) {
            return Err(Obstacle::NoScript(why.into(), instead.into()));
        }
        if let Some(wheels) = python::installed_wheels(&job.stack) {
            return Ok(Build::Bundled(wheels));
        }
    }
    // The wheels' own librocdxg is not known to read dids.conf, or to work on Windows 10.
    let is_on_the_system = match job.card.gfx.is_some_and(Gfx::is_rdna2) {
        true => give_the_system_rocm(job).map(|()| true)?,
        false => job.stack.is_windows_10 && give_the_system_rocm(job).is_ok(),
    };
    Ok(if is_on_the_system { Build::OnTheSystem } else { Build::Bundled(&RECOMMENDED_WHEELS) })
}

/// The ROCm that the older wheels take their libraries from. With an obstacle, nothing is added.
fn give_the_system_rocm(job: &mut InstallJob) -> Result<(), Obstacle> {
    let line = |rocm: Version| rocm.truncated(2);
    let suits = job.system_runtime(Generation::LoadsBridge).map(|runtime| {
        runtime.rocm.map(line) == Some(line(STANDALONE_ROCM))
            && job.stack.owner_of(&runtime.library.path) == Owner::Amd
    });
    match (suits, Release::choose(&job.stack)) {
        _ if suits == Some(false) || would_harm_the_system(&job.stack) => Err(Obstacle::CLASH),
        (None, _) if has_another_for_wsl(&job.stack) => Err(Obstacle::CLASH),
        (Some(_), Some(Release::Standalone(_))) => {
            job.complete_bridge();
            Ok(())
        }
        (None, Some(release @ Release::Standalone(_))) => release.install(job),
        _ => Err(Obstacle::NO_PACKAGES),
    }
}

fn found<'a>(job: &'a InstallJob) -> impl Iterator<Item = &'a PythonEnv> {
    let discovered = job.stack.install.iter().flat_map(|install| &install.discovered);
    job.stack.python_env().into_iter().chain(discovered.flat_map(|found| &found.python))
}

/// A build for the CPU, or for an NVIDIA card that is not here, is what the user asked to replace.
fn keep_one_that_works(environment: &Environment, version: &str, job: &mut InstallJob) {
    let from_home = environment.folder.0.trim_start_matches("$HOME");
    let is_there =
        |python: &&PythonEnv| python.interpreter.parent().parent().0.ends_with(from_home);
    let torch = found(job).find(is_there).and_then(|python| python.torch.known());
    let has_nvidia =
        job.stack.adapters.iter().any(|adapter| adapter.vendor() == Some(PciId::NVIDIA));
    let is_another = quietly(&format!(r#"! ls "$venv"/lib/*/site-packages/torch-{version}*"#));
    match torch.filter(|build| !build.version.starts_with(version)) {
        Some(build) if build.hip.is_some() => {
            // Its activation may set what it needs.
            let activate = r#"bash -c '. "$0"; exec "$@"' "$venv/bin/activate" "#;
            let activate = if environment.is_conda { "" } else { activate };
            let run = format!(r#"{activate}rocdxg-doctor run --python "$venv""#);
            job.keep_if_it_works("this PyTorch", &is_another, &run)
        }
        Some(build) if build.cuda.is_some() && has_nvidia => {
            let test = r#""$python" -c 'import torch; torch.ones(1, device="cuda")'"#;
            job.keep_unless_it_fails("this PyTorch", &is_another, test, None)
        }
        _ => return,
    }
    job.cautions
        .push("The script tests your PyTorch first, and stops if it works on a GPU.".into());
}

/// PyTorch 2.14 compiles code for some products, such as one in every recent language model.
fn get_a_compiler(environment: &Environment, job: &mut InstallJob) {
    let step = prerequisite::compiler(INTERPRETER, environment.python, &job.stack);
    if step.commands.is_empty() { job.first.push(step) } else { job.step(step) }
}

fn install(step: Fix, build: Build, environment: &Environment, job: &mut InstallJob) -> Fix {
    let (step, arguments) = match build {
        Build::Bundled(wheels) => (step, from_the_index(wheels, environment, job)),
        Build::OnTheSystem => from_files(step),
    };
    // The constraints of an earlier install would refuse this one.
    let mut step = step.run("export PIP_CONSTRAINT=/dev/null").run("unset UV_CONSTRAINT");
    let torch = environment.own.as_ref().and_then(|python| python.torch.known());
    if torch.is_some_and(|build| build.hip.is_some()) {
        // These have the files of AMD's triton, under other names.
        let has_one = r#"ls "$venv"/lib/*/site-packages/*triton_rocm-*"#;
        let remove = format!("{} pytorch-triton-rocm triton-rocm", environment.uninstall());
        step = step.run_all(only_if(&quietly(has_one), &[remove]));
    }
    let install = format!("pip install {arguments}");
    let step = match environment.is_conda {
        true => step.run_all(conda::in_place_of_its_own(&install)),
        false => step.run(install),
    };
    step.run_all(matches!(build, Build::Bundled(_)).then(|| python::link_own_bridge(INTERPRETER)))
}

fn from_the_index(wheels: &Wheels, environment: &Environment, job: &mut InstallJob) -> String {
    WHEEL_LIBRARIES.into_iter().for_each(|names| job.script.need(Need::package(names)));
    if job.stack.package_manager().is_none() {
        let names = WHEEL_LIBRARIES.map(|[_, name]| name).join(" and ");
        let summary = format!("Install this distribution's packages of {names}");
        job.first.push(Fix::new("install-prerequisites", summary));
    }
    // The torch that it replaces may have had the kernels of every GPU here.
    let others = job.stack.adapters.iter().filter_map(|adapter| adapter.gfx());
    let others = others.filter(|gfx| {
        environment.own.is_some() && Support::of(Some(*gfx)) <= Support::WorksByReport
    });
    let targets = job.card.known_target().map(|gfx| [gfx].into_iter().chain(others));
    let pins = wheels.pins(targets.into_iter().flatten()).map(|(_, pin)| pin);
    python::from_amds_index(&pins, environment.uses_uv)
}

fn from_files(step: Fix) -> (Fix, String) {
    let tag = format!("cp{}", PYTHON.to_string().replace('.', ""));
    let files = STANDALONE_WHEELS.map(|[name, version, build]| {
        format!(r#""$from/{name}-{version}%2Brocm{STANDALONE_ROCM}.{build}-$ending""#)
    });
    let step = step
        .run(format!("from={STANDALONE_REPOSITORY}/rocm/manylinux/rocm-rel-{STANDALONE_ROCM}"))
        .run(format!("ending={tag}-{tag}-linux_x86_64.whl"));
    (step, files.join(" "))
}

fn note_what_is_there(job: &mut InstallJob) {
    let with_rocm = |python: &PythonEnv| {
        let torch = python.torch.known().filter(|torch| torch.hip.is_some())?;
        Some(format!(
            "PyTorch {} is installed already. It may be all that you need. To find out: \
             rocdxg-doctor run --python {}",
            torch.version,
            python.interpreter.quoted()
        ))
    };
    let note = found(job).find_map(with_rocm);
    job.notes.splice(..0, note);
}
