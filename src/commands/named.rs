//! The programs that `--python` and `--app` name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::files;
use crate::launch::Launch;
use crate::probes::install::{discovery, lemonade, shims};

/// `path` may also be the folder of an environment or a project, or a shim.
pub fn interpreter(path: PathBuf) -> Result<PathBuf> {
    let path = discovery::interpreter_of(&path).unwrap_or(path);
    let found =
        program("--python", &path, "contains no Python environment (such as venv or .venv)")?;
    ensure!(files::is_program(&found), "--python {}: it is not executable", path.display());
    shims::resolve(&found, &Launch::of_the_doctor()).map_err(|reason| {
        anyhow!(
            "--python {}: {reason}. Name the interpreter itself; this prints its path: \
             python3 -c 'import sys; print(sys.executable)'",
            path.display()
        )
    })
}

/// `path` may also be the folder of an app, or of a Python project, which is kept as it is.
pub fn app(path: PathBuf) -> Result<PathBuf> {
    // A bare name is a command first, whatever folder of that name is here.
    let path = on_path(&path).or_else(|| discovery::app_in(&path)).unwrap_or(path);
    if discovery::interpreter_of(&path).is_some() {
        return Ok(std::path::absolute(path)?);
    }
    let found = program(
        "--app",
        &path,
        "contains no app or Python environment that the doctor recognizes",
    )?;
    // Lemonade itself loads no ROCm. The server that it starts does.
    let server = lemonade::is_launcher(&found).then(|| lemonade::server(&Launch::of_the_doctor()));
    Ok(server.flatten().unwrap_or(found))
}

fn on_path(path: &Path) -> Option<PathBuf> {
    files::linux_programs(path.to_str().filter(|name| !name.contains('/'))?).next()
}

/// Finds a program as a shell would. Links are kept, since they are what makes a virtual environment.
fn program(option: &str, path: &Path, if_a_folder: &str) -> Result<PathBuf> {
    let found = on_path(path).unwrap_or(path.into());
    let metadata = found.metadata().map_err(|error| anyhow!(files::reason(&error)));
    let metadata = metadata.with_context(|| format!("{option} {}", path.display()))?;
    ensure!(
        metadata.is_file(),
        "{option} {}: it is not a file, and {if_a_folder}. Name the program itself",
        path.display()
    );
    Ok(std::path::absolute(found)?)
}
