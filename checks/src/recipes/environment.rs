//! The Python environment that PyTorch goes into: the user's own, or a new one.

use super::job::InstallJob;
use super::script::{Need, only_if, quietly, require};
use crate::advice::{Fix, prerequisite, system};
use crate::facts::{FilePath, Installer, PythonEnv, Version};
use crate::tables::packages::{PYTHON, USUAL_UBUNTU};

pub(super) const INTERPRETER: &str = r#""$python""#;
/// Shows that a folder is one that this script made, and may go on with.
const MARK: &str = r#""$venv/made-by-rocdxg-doctor""#;
const IS_TAKEN: &str = r#""$venv exists. Move it, or change venv= in this script.""#;

/// Where the user wants PyTorch.
#[derive(Clone, Default, PartialEq)]
pub enum Destination {
    #[default]
    Anywhere,
    /// The environment in the facts.
    Examined,
    /// A project's folder that has no environment yet.
    Project(FilePath),
}

pub(super) struct Environment {
    pub folder: FilePath,
    /// `None` if the script makes it.
    pub own: Option<PythonEnv>,
    pub uses_uv: bool,
    pub is_conda: bool,
    pub has_uv_lock: bool,
    pub python: Option<Version>,
}

impl Environment {
    /// `pythons` are the oldest and the newest that the wheels of `rocm` are built for.
    pub fn choose(
        destination: &Destination,
        rocm: Version,
        pythons: [Version; 2],
        job: &mut InstallJob,
    ) -> Self {
        let examined = job.stack.python_env().cloned();
        let setup = examined.as_ref().and_then(|python| python.setup.clone());
        let has_uv = setup.as_ref().is_some_and(|setup| setup.installer == Installer::Uv);
        let new = Self {
            folder: match destination {
                Destination::Project(folder) if job.stack.install.is_some() => folder.join("venv"),
                _ => format!("$HOME/rocm-{rocm}-venv").into(),
            },
            own: None,
            uses_uv: has_uv || system::ubuntu(&job.stack) != Some(USUAL_UBUNTU),
            is_conda: false,
            has_uv_lock: false,
            python: Some(PYTHON),
        };
        if let Destination::Project(folder) = destination {
            job.cautions.push(format!("No environment was found in {folder}, so that one is new."));
        }
        let (Destination::Examined, Some(own), Some(setup)) = (destination, examined, setup) else {
            return new;
        };
        let [oldest, newest] = pythons;
        let reason = match setup.python_version {
            _ if setup.is_shared || setup.installer == Installer::ExternallyManaged => {
                format!("{} is shared by many programs", own.interpreter)
            }
            Some(version) if version < oldest || version > newest => {
                let range = match oldest == newest {
                    true => oldest.to_string(),
                    false => format!("{oldest} to {newest}"),
                };
                format!("Your Python is {version}, and these wheels are only for {range}")
            }
            python => {
                return Self {
                    folder: own.interpreter.parent().parent(),
                    own: Some(own),
                    uses_uv: has_uv,
                    is_conda: setup.is_conda,
                    has_uv_lock: setup.has_uv_lock,
                    python,
                };
            }
        };
        let summary = format!(
            "{reason}, so the script leaves it alone and makes a new environment. Plan to install \
             your app's requirements there"
        );
        job.first.push(Fix::new("use-new-environment", summary));
        new
    }

    /// The folder, as people write it.
    pub fn name(&self) -> String {
        self.folder
            .0
            .strip_prefix("$HOME/")
            .map_or(self.folder.0.clone(), |folder| format!("~/{folder}"))
    }

    /// Defines `pip` as this environment's installer. It needs `$python`.
    pub fn installer(&self) -> &'static str {
        match self.uses_uv {
            true => r#"pip() { uv pip "$@" --python "$python"; }"#,
            false => r#"pip() { "$python" -m pip "$@"; }"#,
        }
    }

    pub fn uninstall(&self) -> &'static str {
        if self.uses_uv { "pip uninstall" } else { "pip uninstall -y" }
    }

    /// After these steps the environment exists, and `pip` installs into it.
    pub fn prepare(&self, job: &mut InstallJob) {
        job.refuse_sudo();
        job.script.uses_scratch = true;
        job.script.guards.extend([
            format!("venv={}", self.folder.quoted()),
            "python=$venv/bin/python".into(),
            match self.own {
                Some(_) => require(
                    "[[ -x $python && -w $venv ]]",
                    "The environment is gone, or is not yours to change.",
                ),
                None => format!("[[ ! -e $venv || -e {MARK} ]] || stop {IS_TAKEN}"),
            },
            self.installer().into(),
        ]);
        if self.uses_uv {
            job.script.need_curl();
            job.script.need(Need::program("tar", "tar"));
            let summary = "Find uv, a Python package manager, or install it in ~/.local/bin";
            job.step(Fix::new("install-uv", summary).run_all(prerequisite::uv()));
        }
        if self.own.is_none() {
            self.make(job);
        }
    }

    /// The first Python on the path may be conda's, whose libstdc++ can be too old for ROCm, so it
    /// takes Ubuntu's or has uv fetch one.
    fn make(&self, job: &mut InstallJob) {
        let make = match self.uses_uv {
            // With pip in it, so that a later `pip install` does not go to another Python.
            true => format!(
                "uv venv --seed --allow-existing --python-preference only-managed --python \
                 {PYTHON} \"$venv\""
            ),
            false => {
                job.script.need(Need::package([&format!("python{PYTHON}-venv"); 2]));
                format!(r#"/usr/bin/python{PYTHON} -m venv "$venv""#)
            }
        };
        let is_unfinished = quietly(r#"[[ ! -e $venv/bin/activate ]] || ! "$python" -m pip -V"#);
        let commands = [r#"mkdir -p "$venv""#.into(), format!("touch {MARK}"), make];
        let summary = format!("Make an environment with Python {PYTHON}");
        job.step(Fix::new("make-environment", summary).run_all(only_if(&is_unfinished, &commands)));
    }
}
