//! A Python environment, read without running its interpreter.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{
    Fact, Installer, Package, PythonEnv, PythonSetup, TorchBuild, Version, Vllm,
};

use super::libraries::target_in;
use super::places;
use crate::launch::Launch;
use crate::python::{PREFIX_VARIABLES, Prefix};
use crate::{files, text};

/// The only entries of site-packages that are kept from its listing.
const OF_INTEREST: [&str; 7] = [
    "_rocm_sdk_",
    "rocm_sdk_",
    "amd_torch_device_",
    "vllm-",
    "jax_rocm",
    "torchvision-",
    "torchaudio-",
];
const DEVEL_WHEEL: &str = "_rocm_sdk_devel";
/// The amdsmi for WSL puts this into site-packages, and so itself ahead of any other.
const WSL_AMDSMI_PATH_FILE: &str = "zz-wsl-amdsmi.pth";

pub struct Environment {
    pub interpreter: PathBuf,
    /// The interpreter, with links followed.
    real: PathBuf,
    /// In the order of `sys.path`.
    folders: Vec<PathBuf>,
    torch_folder: Option<PathBuf>,
    /// Listed only when needed, since most environments are passed over without it.
    entries: OnceCell<Vec<PathBuf>>,
}

pub fn active_interpreter(launch: &Launch) -> Option<PathBuf> {
    let prefixes = PREFIX_VARIABLES.into_iter().filter_map(|name| launch.get(name));
    prefixes
        .filter(|prefix| !prefix.is_empty())
        .find_map(|prefix| interpreter_in(Path::new(&prefix)))
}

pub fn interpreters_in(prefix: &Path) -> [PathBuf; 2] {
    ["bin/python", "bin/python3"].map(|name| prefix.join(name))
}

pub fn interpreter_in(prefix: &Path) -> Option<PathBuf> {
    interpreters_in(prefix).into_iter().find(|python| files::is_program(python))
}

/// Where `pip install --user` installs, unless Python is told to ignore that.
pub fn user_base(launch: &Launch) -> Option<PathBuf> {
    let usual = || Some(places::home(launch).or_else(std::env::home_dir)?.join(".local"));
    let is_used = launch.get("PYTHONNOUSERSITE").is_none_or(|value| value.is_empty());
    places::folder_in("PYTHONUSERBASE", launch).or_else(usual).filter(|_| is_used)
}

fn prefix_of(program: &Path) -> PathBuf {
    program.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned()
}

/// The version in a name such as python3.12.
fn version_in(path: &Path) -> Option<Version> {
    Version::after("python", path.file_name()?.to_str()?)
        .filter(|version| version.parts().len() == 2)
}

fn site_folders(interpreter: &Path, real: &Path, launch: &Launch) -> Vec<PathBuf> {
    let own = version_in(real);
    let under = |prefix: PathBuf, any_version: bool| {
        let versions = files::starting_with(prefix.join("lib"), "python3")
            .into_iter()
            .rev()
            .filter(move |folder| {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                any_version
                    || name == "python3"
                    || own.is_none()
                    || Version::after("python", &name) == own
            });
        versions.flat_map(|folder| ["site-packages", "dist-packages"].map(|name| folder.join(name)))
    };
    let settings = files::text(prefix_of(interpreter).join("pyvenv.cfg"));
    let sees_the_system = settings
        .known()
        .is_none_or(|text| text.replace(' ', "").to_lowercase().contains("site-packages=true"));

    let mut folders = launch.paths("PYTHONPATH");
    folders.retain(|folder| folder.is_absolute());
    if settings.known().is_some() {
        folders.extend(under(prefix_of(interpreter), true));
    }
    if sees_the_system {
        folders.extend(user_base(launch).into_iter().flat_map(|base| under(base, false)));
        folders.extend(under(prefix_of(real).join("local"), false));
        folders.extend(under(prefix_of(real), false));
        if prefix_of(interpreter) != prefix_of(real) {
            folders.extend(under(prefix_of(interpreter), false));
        }
    }
    let mut seen = std::collections::HashSet::new();
    folders.retain(|folder| {
        folder.metadata().is_ok_and(|metadata| seen.insert((metadata.dev(), metadata.ino())))
    });
    folders
}

fn package_in(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|package| package.is_dir())
}

impl Environment {
    pub fn of(interpreter: PathBuf, launch: &Launch) -> Self {
        let real = interpreter.canonicalize().unwrap_or(interpreter.clone());
        let folders = site_folders(&interpreter, &real, launch);
        let torch_folder = package_in(&folders, "torch");
        Self { interpreter, real, folders, torch_folder, entries: OnceCell::new() }
    }

    fn list(&self) -> Vec<PathBuf> {
        let listed = self.folders.iter().flat_map(|folder| {
            std::fs::read_dir(folder).into_iter().flatten().map_while(Result::ok)
        });
        let is_of_interest =
            |name: &[u8]| OF_INTEREST.iter().any(|start| name.starts_with(start.as_bytes()));
        let mut entries: Vec<_> = listed
            .filter(|e| is_of_interest(e.file_name().as_encoded_bytes()))
            .map(|e| e.path())
            .collect();
        entries.sort();
        entries
    }

    /// The real folder of its GPU framework, found without listing its packages.
    pub fn framework(&self) -> Option<PathBuf> {
        let for_jax = [
            "jax_plugins/xla_rocm10",
            "jax_plugins/xla_rocm7",
            "jax_plugins/xla_rocm60",
            "jax_plugins/xla_rocm",
        ];
        let mut names = ["vllm", "_rocm_sdk_core"].into_iter().chain(for_jax);
        self.torch_folder()
            .or_else(|| names.find_map(|name| self.package(name)))?
            .canonicalize()
            .ok()
    }

    pub fn is_built_for_rocm(&self) -> bool {
        match self.torch() {
            Fact::Absent => self.framework().is_some_and(|framework| !framework.ends_with("vllm")),
            torch => torch.known().is_some_and(|build| build.hip.is_some()),
        }
    }

    pub fn uses_a_gpu(&self) -> bool {
        let is_a_companion = |(_, name): (_, &str)| name.starts_with("torch");
        self.torch_folder().is_some() || !self.entries("").all(is_a_companion)
    }

    pub fn package(&self, name: &str) -> Option<PathBuf> {
        package_in(&self.folders, name)
    }

    pub fn torch_folder(&self) -> Option<PathBuf> {
        self.torch_folder.clone()
    }

    fn entries(&self, start: &str) -> impl Iterator<Item = (&PathBuf, &str)> {
        let named = self
            .entries
            .get_or_init(|| self.list())
            .iter()
            .filter_map(|path| Some((path, path.file_name()?.to_str()?)));
        named.filter(move |(_, name)| name.starts_with(start))
    }

    fn distributions(&self, start: &str) -> impl Iterator<Item = Package> {
        self.entries(start).filter_map(|(_, entry)| {
            let (name, version) = entry.strip_suffix(".dist-info")?.split_once('-')?;
            Some(Package { name: name.replace('_', "-"), version: version.into() })
        })
    }

    /// The folders of AMD's `_rocm_sdk_*` wheels from which torch loads libraries, core first.
    pub fn wheel_library_folders(&self) -> Vec<PathBuf> {
        const FOLDERS: [&str; 4] =
            ["lib", "lib/host-math/lib", "lib/rocm_sysdeps/lib", "lib/llvm/lib"];
        let loaded = self.entries("_rocm_sdk_").filter(|(_, name)| !name.starts_with(DEVEL_WHEEL));
        let folders = loaded.flat_map(|(wheel, _)| FOLDERS.map(|folder| wheel.join(folder)));
        folders.filter(|folder| folder.is_dir()).collect()
    }

    /// The development wheel's, from which torch loads nothing.
    pub fn devel_library_folders(&self) -> Vec<PathBuf> {
        self.entries(DEVEL_WHEEL).map(|(wheel, _)| wheel.join("lib")).collect()
    }

    /// The ROCm release of the wheel that `file` is in, if it is in one.
    pub fn rocm_of(&self, file: &Path) -> Option<Version> {
        if self.wheel_library_folders().iter().any(|folder| file.starts_with(folder)) {
            return self.distributions("rocm_sdk_").find_map(|package| package.number());
        }
        let torch = self
            .torch()
            .known()
            .cloned()
            .filter(|_| self.torch_folder().is_some_and(|folder| file.starts_with(folder)))?;
        Version::after("+rocm", &torch.version)
    }

    /// The targets for which a multi-architecture install has its device packages.
    pub fn device_targets(&self) -> Vec<String> {
        let wheels = ["amd_torch_device_", "rocm_sdk_device_"]
            .into_iter()
            .flat_map(|start| self.entries(start));
        let targets: std::collections::BTreeSet<_> =
            wheels.filter_map(|(_, name)| target_in(name)).collect();
        targets.into_iter().collect()
    }

    fn torch(&self) -> Fact<TorchBuild> {
        Fact::from(self.torch_folder()).and_then(|torch| {
            let source = files::text_or_empty(torch.join("version.py"));
            torch_build(&source).ok_or("torch/version.py does not say which build it is").into()
        })
    }

    pub fn describe(&self) -> PythonEnv {
        let vllm = self.distributions("vllm-").next().zip(self.package("vllm")).map(
            |(package, folder)| Vllm {
                version: package.version,
                has_rocm_extension: !files::starting_with(&folder, "_rocm_C").is_empty(),
                has_rocm_fallback: files::text(folder.join("platforms/__init__.py"))
                    .and_then(|source| has_rocm_fallback(&source).into()),
                has_wsl_amdsmi: self.package("amdsmi").is_some_and(|amdsmi| is_for_wsl(&amdsmi))
                    || self.folders.iter().any(|site| site.join(WSL_AMDSMI_PATH_FILE).exists()),
                pins_on_rocm: files::text_or_empty(folder.join("platforms/rocm.py"))
                    .contains("def is_pin_memory_available"),
                has_uva_runner: folder.join("v1/worker/gpu/buffer_utils.py").exists(),
            },
        );
        PythonEnv {
            interpreter: self.interpreter.as_path().into(),
            torch: self.torch(),
            vllm,
            jax_rocm_plugin: self.distributions("jax_rocm").next(),
            setup: Some(self.setup()),
        }
    }

    fn setup(&self) -> PythonSetup {
        let mut of_folders = self.folders.iter().filter_map(|site| version_in(site.parent()?));
        let python_version = version_in(&self.real).or_else(|| of_folders.next());
        let is_managed = |version| {
            prefix_of(&self.real).join(format!("lib/python{version}/EXTERNALLY-MANAGED")).exists()
        };
        let is_uvs = |line: &str| line.split('=').next().is_some_and(|key| key.trim() == "uv");
        let installer = match files::text(prefix_of(&self.interpreter).join("pyvenv.cfg")).known() {
            Some(settings) if text::lines(settings).any(is_uvs) => Installer::Uv,
            None if python_version.is_some_and(is_managed) => Installer::ExternallyManaged,
            _ if self.package("pip").is_none() => Installer::Uv,
            _ => Installer::Pip,
        };
        let companions = ["torchvision-", "torchaudio-", "rocm_sdk_core-"];
        let prefix = prefix_of(&self.interpreter);
        PythonSetup {
            is_shared: Prefix::of_program(&self.interpreter)
                .is_none_or(|prefix| prefix.is_shared()),
            has_uv_lock: prefix.ends_with(".venv") && prefix.with_file_name("uv.lock").exists(),
            python_version,
            installer,
            is_conda: prefix.join("conda-meta").is_dir(),
            packages: companions
                .iter()
                .filter_map(|start| self.distributions(start).next())
                .collect(),
        }
    }
}

pub fn torch_build(version_py: &str) -> Option<TorchBuild> {
    // The outer option is whether the name is assigned, and the inner whether it is not None.
    let assigned = |name: &str| {
        text::lines(version_py).find_map(|line| {
            let (target, value) = line.split_once('=')?;
            let quoted = value.split('#').next()?.split(['\'', '"']).nth(1);
            (target.split(':').next()?.trim() == name
                && (quoted.is_some() || value.trim().starts_with("None")))
            .then(|| quoted.map(|text| text.chars().take(64).collect::<String>()))
        })
    };
    Some(TorchBuild {
        version: assigned("__version__")??,
        hip: assigned("hip")?,
        cuda: assigned("cuda").flatten(),
    })
}

fn is_for_wsl(amdsmi: &Path) -> bool {
    amdsmi.canonicalize().is_ok_and(|real| real.starts_with("/opt/rocm-wsl"))
        || files::text_or_empty(amdsmi.join("amdsmi_wrapper.py")).contains("rocm-wsl")
}

/// Whether vLLM's ROCm detection mentions anything but amdsmi that could succeed on WSL.
fn has_rocm_fallback(source: &str) -> Option<bool> {
    let detection = source
        .split_once("def rocm_platform_plugin")
        .map_or(source, |(_, rest)| rest.split("\ndef ").next().unwrap_or(rest));
    let code = || text::lines(detection).map(|line| line.split('#').next().unwrap_or_default());
    code()
        .any(|line| line.contains("amdsmi"))
        .then(|| code().any(|line| line.contains("torch") || line.contains("wsl")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_py_tells_the_build_in_old_and_new_styles() {
        let annotated = "__all__ = ['hip']\n__version__ = '2.11.0+rocm7.2'\ncuda: Optional[str] = None\nhip: Optional[str] = '7.2.5'\n";
        assert_eq!(torch_build(annotated).unwrap().hip.as_deref(), Some("7.2.5"));
        let plain = torch_build(
            "__version__ = \"1.13.0\"\r\ncuda = '11.7'\r\nhip = None  # not 'this'\r\n",
        )
        .unwrap();
        assert_eq!((plain.hip, plain.cuda.as_deref()), (None, Some("11.7")));
        assert_eq!(torch_build("__version__ = '2'\nhip = compute()"), None);
    }

    fn environment(files: &[(&str, &str)]) -> (tempfile::TempDir, Environment) {
        let prefix = tempfile::tempdir().unwrap();
        for (name, text) in [("bin/python3.12", "")].iter().chain(files) {
            let file = prefix.path().join(name.replace("SITE", "lib/python3.12/site-packages"));
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        let environment = Environment::of(prefix.path().join("bin/python3.12"), &Launch::default());
        (prefix, environment)
    }

    #[test]
    fn the_installer_is_the_one_that_can_work_there() {
        let (pip, managed) = (("SITE/pip/a", ""), ("lib/python3.12/EXTERNALLY-MANAGED", ""));
        for (files, installer) in [
            (&[("pyvenv.cfg", "home = /uv"), pip, managed][..], Installer::Pip),
            (&[("pyvenv.cfg", "home = /a\r\nuv = 0.13.0\r\n"), pip], Installer::Uv),
            (&[("pyvenv.cfg", "home = /a")], Installer::Uv),
            (&[pip, managed], Installer::ExternallyManaged),
        ] {
            assert_eq!(environment(files).1.setup().installer, installer, "{files:?}");
        }
    }

    #[test]
    fn the_amdsmi_for_wsl_can_register_itself_with_a_path_file() {
        let vllm = [("pyvenv.cfg", ""), ("SITE/vllm/a", ""), ("SITE/vllm-0.25.1.dist-info/a", "")];
        let has_it = |files: &[_]| environment(files).1.describe().vllm.unwrap().has_wsl_amdsmi;
        assert!(!has_it(&vllm) && has_it(&[&vllm[..], &[("SITE/zz-wsl-amdsmi.pth", "")]].concat()));
    }
}
