//! What is installed. Nothing here runs a program or loads a library, and only known folders are
//! listed, each one level deep.

mod consumers;
pub mod dids;
pub mod discovery;
pub mod lemonade;
mod libraries;
mod ollama;
pub mod packages;
pub mod places;
pub mod python;
pub mod shims;

use std::path::{Path, PathBuf};

use consumers::Resolver;
use packages::Packages;
use python::Environment;
use rocdxg_doctor_checks::facts::{
    Consumer, Discovered, FilePath, Generation, Install, Runtime, Software,
};
use rocdxg_doctor_checks::tables::releases::WSL_AMD_SMI;
use rocdxg_doctor_checks::tables::symbols::is_required;
use serde::{Deserialize, Serialize};

use crate::launch::Launch;
use crate::loader::Loader;
use crate::python::Startup;
use crate::{files, text};

const WSL_LIBRARIES: &str = "/usr/lib/wsl/lib";
const MOST_LISTED: usize = 8;

/// The programs that the command line names, and what they are started with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Programs {
    pub python: Option<PathBuf>,
    /// A program, or the folder of a Python project.
    pub app: Option<PathBuf>,
    pub launch: Launch,
    /// The libraries of ROCm that the program was seen to load, if it was seen to run.
    pub loaded: Vec<PathBuf>,
    /// Whether other software is looked for even though a program is named.
    pub with_others: bool,
}

impl Programs {
    /// Our file in the Python environment whose faults will decide the verdict.
    pub fn python_startup(&self) -> Option<Startup> {
        let Self { python, app, launch, .. } = self;
        if python.is_some() || app.is_some() {
            return Startup::of(&self.named().0?);
        }
        // Finding that environment takes longer than seeing that none has such a file.
        let on_path = ["python3", "python"]
            .into_iter()
            .filter_map(|name| places::on_path(name, launch).next());
        python::active_interpreter(launch)
            .into_iter()
            .chain(on_path)
            .find_map(|file| Startup::of(&file))?;
        Startup::of(&discovery::evident(launch)?.interpreter)
    }

    /// The interpreter and the app, where a Python project stands for its interpreter.
    fn named(&self) -> (Option<PathBuf>, Option<PathBuf>) {
        match (self.python.clone(), self.app.as_deref().and_then(discovery::interpreter_of)) {
            (None, Some(of_project)) => (Some(of_project), None),
            (python, of_project) => (python, of_project.or(self.app.clone())),
        }
    }
}

pub fn probe(programs: &Programs) -> Install {
    let (packages, launch) = (Packages::read(), &programs.launch);
    let loader = Loader::for_launch(launch);
    let (python, app) = programs.named();
    let is_named = python.is_some() || app.is_some();
    let environment = match &python {
        Some(interpreter) => Some(Environment::of(interpreter.clone(), launch)),
        None if is_named => python::active_interpreter(launch)
            .map(|interpreter| Environment::of(interpreter, launch))
            .filter(Environment::uses_a_gpu),
        None => discovery::evident(launch),
    };
    let ollama = match is_named {
        true => app
            .clone()
            .filter(|app| ollama::is_it(app))
            .or_else(|| places::on_path("ollama", launch).next()),
        false => ollama::find(launch),
    };
    let resolver = Resolver::new(&loader, &packages, rocm_folders(launch), &programs.loaded);

    let mut consumers = vec![resolver.system()];
    consumers.extend(
        environment.as_ref().map(|environment| resolver.python(environment, python.is_some())),
    );
    consumers.extend(app.as_deref().map(|app| resolver.app(app)));

    let runtimes = || consumers.iter().filter_map(|consumer| consumer.runtime.known());
    let is_old = runtimes().any(|runtime| runtime.generation != Generation::LoadsBridge);
    let is_in_a_wheel = runtimes().any(Runtime::is_inside_a_torch_wheel);
    Install {
        bridges_on_disk: bridges_for(&consumers, environment.as_ref(), &resolver),
        discovered: match is_named && !programs.with_others {
            true => Vec::new(),
            false => discovered(launch, environment.as_ref(), ollama.clone(), &resolver),
        },
        wsl_runtimes_on_disk: if is_old {
            resolver.wsl_runtimes(consumers[0].runtime.known())
        } else {
            Vec::new()
        },
        dxcore_on_disk: Some(Path::new(WSL_LIBRARIES).join("libdxcore.so"))
            .filter(|file| file.is_file())
            .map(FilePath::from),
        libstdcxx_on_disk: libraries::systems_libstdcxx().map(FilePath::from),
        runtime_under_bare_name: is_in_a_wheel
            .then(|| resolver.runtime_under_bare_name())
            .flatten(),
        apt_source: packages::apt_source(),
        smi_tools: smi_tools(),
        ollama: ollama.as_deref().and_then(ollama::describe),
        docker: docker(),
        compose_files_with_kfd: compose_files_with_kfd(),
        python: environment.as_ref().map(Environment::describe).into(),
        packages: packages.installed.clone(),
        consumers,
    }
}

fn discovered(
    launch: &Launch,
    tested: Option<&Environment>,
    ollama: Option<PathBuf>,
    resolver: &Resolver,
) -> Vec<Discovered> {
    let describe = |software, consumer: Consumer, environment: Option<&Environment>| Discovered {
        software,
        python: environment.map(Environment::describe),
        bridges_on_disk: bridges_for(std::slice::from_ref(&consumer), environment, resolver),
        consumer: Consumer { named: false, ..consumer },
    };
    let environments =
        discovery::others(launch, tested).into_iter().map(|(software, environment)| {
            describe(software, resolver.python(&environment, false), Some(&environment))
        });
    let apps = [(Software::Ollama, ollama), (Software::Lemonade, lemonade::server(launch))]
        .into_iter()
        .filter_map(|(software, program)| Some(describe(software, resolver.app(&program?), None)));
    environments.chain(apps).collect()
}

/// The library folders of AMD's installs, the one in use first.
fn rocm_folders(launch: &Launch) -> Vec<PathBuf> {
    let chosen = launch.get("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    let others = [files::starting_with("/opt/rocm", "core"), files::starting_with("/opt", "rocm-")];
    let roots = chosen.chain(others.into_iter().flat_map(|roots| roots.into_iter().rev()));
    roots
        .flat_map(|root| ["lib", "lib64"].map(|lib| root.join(lib)))
        .filter(|folder| folder.is_dir())
        .collect()
}

/// The copies of librocdxg in the usual places, if one of `consumers` loads none that suits it.
fn bridges_for(
    consumers: &[Consumer],
    environment: Option<&Environment>,
    resolver: &Resolver,
) -> Vec<FilePath> {
    let has_a_bridge = |consumer: &Consumer| {
        consumer
            .bridge
            .known()
            .is_some_and(|bridge| !bridge.lacks.iter().any(|name| is_required(name)))
    };
    if consumers.iter().all(has_a_bridge) {
        return Vec::new();
    }
    let runtimes = consumers.iter().filter_map(|consumer| consumer.runtime.known());
    let mut folders: Vec<PathBuf> =
        runtimes.map(|runtime| runtime.library.path.parent().as_path().into()).collect();
    folders.extend(resolver.rocm_folders.iter().cloned());
    folders.extend(environment.into_iter().flat_map(Environment::wheel_library_folders));
    folders.extend(environment.into_iter().flat_map(Environment::devel_library_folders));
    folders.extend(libraries::SYSTEM_LIBRARIES.map(PathBuf::from));
    let copies = folders.iter().flat_map(|folder| files::starting_with(folder, "librocdxg.so"));
    distinct(copies.filter(|file| file.is_file()))
}

fn distinct(paths: impl Iterator<Item = PathBuf>) -> Vec<FilePath> {
    let mut found = Vec::new();
    for path in paths.map(FilePath::from) {
        if found.len() < MOST_LISTED && !found.contains(&path) {
            found.push(path);
        }
    }
    found
}

/// A link to the WSL build is listed as that build.
fn smi_tools() -> Vec<FilePath> {
    let for_wsl = Path::new(WSL_AMD_SMI).canonicalize().ok();
    let usual = [WSL_AMD_SMI, "/opt/rocm/bin/amd-smi"]
        .map(PathBuf::from)
        .into_iter()
        .filter(|tool| files::is_program(tool));
    let tools =
        files::linux_programs("amd-smi").chain(usual).chain(files::linux_programs("rocm-smi"));
    distinct(tools.map(|tool| {
        if for_wsl.is_some() && tool.canonicalize().ok() == for_wsl {
            WSL_AMD_SMI.into()
        } else {
            tool
        }
    }))
}

fn docker() -> Option<FilePath> {
    let of_docker_desktop = |folder: &PathBuf| folder.to_string_lossy().contains("/Docker/");
    let windows = files::path_folders()
        .into_iter()
        .filter(of_docker_desktop)
        .map(|folder| folder.join("docker"));
    files::linux_programs("docker")
        .chain(windows.filter(|client| client.exists()))
        .next()
        .map(FilePath::from)
}

fn compose_files_with_kfd() -> Vec<FilePath> {
    let asks_for_kfd =
        |line: &str| line.split('#').next().is_some_and(|code| code.contains("/dev/kfd"));
    let names =
        ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"].into_iter();
    names
        .filter(|name| text::lines(&files::text_or_empty(name)).any(asks_for_kfd))
        .map(FilePath::from)
        .collect()
}
