//! What the user has, where the command line names nothing. Only usual homes are looked at.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::Software;

use super::places::{self, MOST_ENTRIES};
use super::python::{self, Environment};
use super::{lemonade, shims};
use crate::launch::Launch;
use crate::{files, text};

/// Each costs a reading of its libraries.
const MOST_ENVIRONMENTS: usize = 10;
const ENVIRONMENTS_OF_A_PROJECT: [&str; 2] = ["venv", ".venv"];
/// Under the home folder.
const PROJECTS: [(Software, &str); 10] = [
    (Software::Comfyui, "ComfyUI"),
    (Software::Comfyui, "comfyui"),
    (Software::Comfyui, "comfy/ComfyUI"),
    (Software::StableDiffusion, "stable-diffusion-webui"),
    (Software::StableDiffusion, "stable-diffusion-webui-forge"),
    (Software::StableDiffusion, "stable-diffusion-webui-reForge"),
    (Software::StableDiffusion, "stable-diffusion-webui-amdgpu"),
    (Software::StableDiffusion, "sd-webui-forge-classic"),
    (Software::StableDiffusion, "sdnext"),
    (Software::StableDiffusion, "automatic"),
];
const CONDAS: [&str; 6] =
    ["miniconda3", "miniforge3", "anaconda3", "mambaforge", "micromamba", ".conda"];

/// The interpreter of an environment, or of the one that a project keeps in its folder.
pub fn interpreter_of(folder: &Path) -> Option<PathBuf> {
    let inner = ENVIRONMENTS_OF_A_PROJECT.map(|name| folder.join(name));
    python::interpreter_in(folder)
        .or_else(|| inner.iter().find_map(|folder| python::interpreter_in(folder)))
}

/// The app that is unpacked or built in `folder`.
pub fn app_in(folder: &Path) -> Option<PathBuf> {
    let folders = ["", "bin", "build/bin"].map(|inner| folder.join(inner));
    let names = ["ollama", "llama-server", "llama-cli"];
    let mut programs =
        names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    programs.find(|program| files::is_program(program)).or_else(|| lemonade::server_in(folder))
}

/// What `python3` and `python` would start.
fn on_path(launch: &Launch) -> impl Iterator<Item = PathBuf> {
    let first = |name| shims::resolve(&places::on_path(name, launch).next()?, launch).ok();
    ["python3", "python"].into_iter().filter_map(first)
}

/// The environment that the user evidently runs: the active one, or else a ROCm build on PATH.
pub fn evident(launch: &Launch) -> Option<Environment> {
    let of = |interpreter| Environment::of(interpreter, launch);
    let active = python::active_interpreter(launch).map(of).filter(Environment::uses_a_gpu);
    active.or_else(|| on_path(launch).map(of).find(Environment::is_built_for_rocm))
}

/// The other environments that have a GPU framework, the nearest to the user first.
pub fn others(launch: &Launch, tested: Option<&Environment>) -> Vec<(Software, Environment)> {
    // Many interpreters can lead to one copy of torch.
    let mut seen: HashSet<_> = tested.and_then(Environment::framework).into_iter().collect();
    let mut tried: HashSet<_> =
        tested.map(|environment| environment.interpreter.clone()).into_iter().collect();
    candidates(launch)
        .into_iter()
        .filter(|(_, interpreter)| tried.insert(interpreter.clone()))
        .map(|(software, interpreter)| (software, Environment::of(interpreter, launch)))
        .filter(|(_, environment)| {
            environment.framework().is_some_and(|framework| seen.insert(framework))
        })
        .take(MOST_ENVIRONMENTS)
        .collect()
}

fn candidates(launch: &Launch) -> Vec<(Software, PathBuf)> {
    let home = places::home(launch);
    let in_home =
        |name: &str| Some(home.as_ref()?.join(name)).filter(|folder| places::is_local(folder));
    let in_prefixes = |software, prefixes: Vec<PathBuf>| {
        let first = |prefix: PathBuf| {
            python::interpreters_in(&prefix)
                .into_iter()
                .find(|program| places::is_local_program(program))
        };
        prefixes.into_iter().filter_map(first).map(move |interpreter| (software, interpreter))
    };
    let in_project = |(software, folder): (Software, PathBuf)| {
        in_prefixes(software, ENVIRONMENTS_OF_A_PROJECT.map(|name| folder.join(name)).into())
    };
    let here = places::working_folder(launch).map(|folder| {
        let known = PROJECTS.iter().find(|(_, name)| folder.ends_with(name));
        (known.map_or(Software::Python, |(software, _)| *software), folder)
    });
    let projects = PROJECTS.iter().filter_map(|(software, name)| Some((*software, in_home(name)?)));
    let mut found: Vec<_> = here.into_iter().chain(projects).flat_map(in_project).collect();
    found.extend(
        on_path(launch).chain(of_user_site(launch)).map(|program| (Software::Python, program)),
    );

    let roots = CONDAS.iter().filter_map(|name| in_home(name)).chain(["/opt/conda".into()]);
    let mut condas: Vec<_> =
        roots.flat_map(|root| [places::entries(&root.join("envs")), vec![root]].concat()).collect();
    let registered = in_home(".conda/environments.txt").map(files::text_or_empty);
    let registered = registered.iter().flat_map(|list| text::lines(list)).map(PathBuf::from);
    condas.extend(registered.filter(|prefix| prefix.is_absolute()).take(MOST_ENTRIES));
    found.extend(in_prefixes(Software::Conda, condas));

    let root = |variable, usual| places::folder_in(variable, launch).or_else(|| in_home(usual));
    let versions = [
        root("PYENV_ROOT", ".pyenv").map(|root| root.join("versions")),
        root("ASDF_DATA_DIR", ".asdf").map(|root| root.join("installs/python")),
    ];
    let mut loose: Vec<_> = ENVIRONMENTS_OF_A_PROJECT.into_iter().filter_map(in_home).collect();
    loose.extend(versions.iter().flatten().flat_map(|folder| places::entries(folder)));
    found.extend(in_prefixes(Software::Python, loose));
    found
}

/// The interpreters that `pip install --user` has installed for.
fn of_user_site(launch: &Launch) -> Vec<PathBuf> {
    let versions = python::user_base(launch).map(|base| places::entries(&base.join("lib")));
    let names = versions.iter().flatten().filter_map(|folder| folder.file_name()?.to_str());
    let programs = names
        .filter(|name| name.starts_with("python3."))
        .flat_map(|name| places::on_path(name, launch));
    programs.filter_map(|program| shims::resolve(&program, launch).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::places::tests::home_with;
    use super::*;

    const ROCM: &str = "__version__ = '2.11.0+rocm7.2'\nhip = '7.2'\n";
    const CPU: &str = "__version__ = '2.11.0+cpu'\nhip = None\n";

    /// A home with an environment at each prefix, which has that build of torch or none.
    fn with(environments: &[(&str, &str)], rest: &[(&str, &str)]) -> (tempfile::TempDir, Launch) {
        let files = environments.iter().flat_map(|(prefix, torch)| {
            let package = if torch.is_empty() { "numpy" } else { "torch" };
            let version = format!("lib/python3.12/site-packages/{package}/version.py");
            [("bin/python3", ""), ("pyvenv.cfg", ""), (&version, *torch)]
                .map(|(name, text)| (format!("{prefix}/{name}"), text))
        });
        let files: Vec<_> = files.collect();
        let files = files.iter().map(|(name, text)| (&**name, *text));
        home_with(&Vec::from_iter(files.chain(rest.iter().copied())))
    }

    fn listed(home: &Path, launch: &Launch) -> Vec<(Software, String)> {
        let prefix = |environment: Environment| {
            let inner = environment.interpreter.strip_prefix(home).ok()?;
            Some(inner.ancestors().nth(2)?.display().to_string())
        };
        let others = others(launch, evident(launch).as_ref()).into_iter();
        others
            .filter_map(|(software, environment)| Some((software, prefix(environment)?)))
            .collect()
    }

    #[test]
    fn only_a_rocm_build_on_path_is_evident_and_what_is_tested_is_not_listed() {
        let (home, mut launch) = with(&[("work/venv", ROCM), ("cpu", CPU)], &[]);
        let here = (Software::Python, "work/venv".to_owned());
        launch.set("PATH", home.path().join("cpu/bin"));
        assert!(evident(&launch).is_none());
        assert_eq!(listed(home.path(), &launch), [here, (Software::Python, "cpu".into())]);
        launch.set("PATH", home.path().join("work/venv/bin"));
        assert!(evident(&launch).is_some());
        assert_eq!(listed(home.path(), &launch), []);
    }

    #[test]
    fn the_usual_homes_are_found_if_they_have_a_framework_and_no_others() {
        let expected = [
            (Software::Comfyui, "ComfyUI/.venv"),
            (Software::StableDiffusion, "stable-diffusion-webui/venv"),
            (Software::Conda, "miniforge3/envs/ml"),
            (Software::Conda, "registered"),
            (Software::Python, ".pyenv/versions/3.12.1"),
        ];
        let unlisted = [("work/venv", ""), ("src/ComfyUI/venv", ROCM)];
        let (home, launch) = with(
            &[&expected.map(|(_, prefix)| (prefix, ROCM))[..], &unlisted].concat(),
            &[(".conda/environments.txt", "")],
        );
        let list = format!("{0}/registered\r\n{0}/miniforge3/envs/ml\r\n", home.path().display());
        std::fs::write(home.path().join(".conda/environments.txt"), list).unwrap();
        assert_eq!(
            listed(home.path(), &launch),
            expected.map(|(software, at)| (software, at.to_owned()))
        );
    }

    #[test]
    fn the_user_site_of_another_version_is_found_unless_it_is_turned_off() {
        let torch = (".local/lib/python3.10/site-packages/torch/version.py", ROCM);
        let (home, mut launch) = with(&[], &[torch, ("usr/bin/python3.10", "")]);
        launch.set("PATH", home.path().join("usr/bin"));
        assert_eq!(listed(home.path(), &launch), [(Software::Python, "usr".into())]);
        launch.set("PYTHONNOUSERSITE", "1");
        assert_eq!(listed(home.path(), &launch), []);
    }

    #[test]
    fn the_list_is_bounded() {
        let prefixes: Vec<_> = (0..50).map(|number| format!(".conda/envs/{number}")).collect();
        let (_home, launch) =
            with(&Vec::from_iter(prefixes.iter().map(|prefix| (&**prefix, CPU))), &[]);
        assert_eq!(others(&launch, None).len(), MOST_ENVIRONMENTS);
    }
}
