//! The folder of a virtual environment or of a conda environment.

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::Version;

use crate::files;
use crate::launch::Launch;

/// These name the environment that is active.
pub const PREFIX_VARIABLES: [&str; 2] = ["VIRTUAL_ENV", "CONDA_PREFIX"];

#[derive(Clone, Debug, PartialEq)]
pub struct Prefix {
    /// With links followed.
    pub folder: PathBuf,
    pub is_conda: bool,
}

impl Prefix {
    pub fn at(folder: &Path) -> Option<Self> {
        let is_conda = folder.join("conda-meta").is_dir();
        let is_one = is_conda || folder.join("pyvenv.cfg").is_file();
        Some(Self { folder: is_one.then(|| folder.canonicalize().ok())??, is_conda })
    }

    /// The one that has `program` in its bin. The system's Python has none.
    pub fn of_program(program: &Path) -> Option<Self> {
        Self::at(program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?)
    }

    pub fn active(launch: &Launch) -> impl Iterator<Item = Self> {
        PREFIX_VARIABLES.iter().filter_map(|name| Self::at(&launch.paths(name).pop()?))
    }

    /// Whether it is no one program's: conda's base, or one that uv keeps in its cache.
    pub fn is_shared(&self) -> bool {
        let is_in_a_cache =
            self.folder.ancestors().skip(1).any(|folder| folder.join("CACHEDIR.TAG").exists());
        is_in_a_cache
            || ["condabin", "envs", "pkgs"]
                .iter()
                .any(|name| self.is_conda && self.folder.join(name).is_dir())
    }

    /// What bash reads to activate it, in order.
    pub fn activation_scripts(&self) -> Vec<PathBuf> {
        let mut scripts = files::starting_with(self.folder.join("etc/conda/activate.d"), "");
        scripts.retain(|hook| hook.extension().is_some_and(|kind| kind == "sh"));
        scripts.extend(
            Some(self.folder.join("bin/activate")).filter(|path| !self.is_conda && path.is_file()),
        );
        scripts
    }

    /// Where its packages are installed. An upgrade of Python may have left another version's.
    pub fn site_packages(&self) -> Option<PathBuf> {
        let programs = self.folder.join("bin");
        let real =
            ["python", "python3"].iter().find_map(|name| programs.join(name).canonicalize().ok());
        let likelihood = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default();
            let is_the_real_ones = real.as_ref().is_some_and(|real_path| real_path.ends_with(name));
            // conda links lib/python3.1 to the real folder.
            (
                is_the_real_ones,
                !folder.is_symlink(),
                programs.join(name).exists(),
                Version::after("python", &name.to_string_lossy()),
            )
        };
        let versions = files::starting_with(self.folder.join("lib"), "python3").into_iter();
        Some(
            versions
                .filter(|folder| folder.join("site-packages").is_dir())
                .max_by_key(likelihood)?
                .join("site-packages"),
        )
    }
}
