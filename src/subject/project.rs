//! The environment that `setup --python` stands for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::setup::Destination;

use super::interpreter;
use crate::files;
use crate::launch::Launch;
use crate::probes::install::python::interpreter_in;
use crate::python::Prefix;

/// Where the one-click installers of several apps put theirs.
const OF_AN_INSTALLER: &str = "installer_files/env";

/// With the interpreter, if there is one already. A new environment beside the one that the app
/// really uses would pass its test and help nobody, so any doubt is an error.
pub fn destination(path: Option<&Path>, launch: &Launch) -> Result<(Destination, Option<PathBuf>)> {
    let examined = |path| Ok((Destination::Examined, Some(interpreter(path, launch)?)));
    let Some(path) = path else { return Ok((Destination::Anywhere, None)) };
    if !path.is_dir() || interpreter_in(path).is_some() {
        return examined(path.into());
    }
    let name = path.display();
    ensure!(
        Prefix::at(path).is_none(),
        "--python {name}: that environment has no Python that can be started"
    );
    let mut inside = files::starting_with(path, "");
    inside.push(path.join(OF_AN_INSTALLER));
    inside.retain(|folder| Prefix::at(folder).is_some());
    inside.sort_by_key(|folder| folder.canonicalize().ok());
    inside.dedup_by_key(|folder| folder.canonicalize().ok());
    match (&inside[..], Prefix::active(launch).find(|prefix| !prefix.is_shared())) {
        ([only], _) => examined(only.clone()),
        ([first, second, ..], _) => bail!(
            "--python {name}: it has several environments, such as {} and {}. Name one of them",
            first.display(),
            second.display()
        ),
        ([], Some(active)) => bail!(
            "--python {name}: it has no environment, and {} is active. If the app runs in that, \
             name that. For a new one, deactivate it first",
            active.folder.display()
        ),
        ([], None) if path.join("uv.lock").exists() => {
            bail!("--python {name}: that project has no environment yet. Run uv venv in it first")
        }
        ([], None) => Ok((Destination::Project(std::path::absolute(path)?.into()), None)),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_projects_environment_is_found_under_any_name_and_never_guessed_at() {
        let folder = tempfile::tempdir().unwrap();
        let (app, mut launch) = (folder.path().join("app"), Launch::default());
        let make = |environment: PathBuf| {
            fs::create_dir_all(environment.join("bin")).unwrap();
            fs::write(environment.join("pyvenv.cfg"), "").unwrap();
            symlink("/bin/sh", environment.join("bin/python")).unwrap();
            environment
        };
        let python = |launch: &Launch| destination(Some(&app), launch).map(|answer| answer.1);
        fs::create_dir(&app).unwrap();
        assert_eq!(python(&launch).unwrap(), None);

        launch.set("VIRTUAL_ENV", make(folder.path().join("elsewhere")));
        assert!(python(&launch).unwrap_err().to_string().contains("elsewhere is active"));
        let own = make(app.join("comfy-env"));
        assert_eq!(python(&launch).unwrap(), Some(own.join("bin/python")));
        make(app.join("venv"));
        assert!(python(&launch).unwrap_err().to_string().contains("several environments"));
    }
}
