//! Telling which program the command line names, without starting it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::fix::Scope;
use crate::launch::Launch;
use crate::probes::install::discovery;
use crate::process::{self, Reading};
use crate::procfs;
use crate::python::Prefix;
use crate::subject::{self, Named};
use crate::systemd::Service;

/// Every scope that a fix for it may have been recorded under. There is none if nothing is named.
pub fn scopes(named: &Named, shell: &Launch) -> Result<Vec<Scope>> {
    if let Some(name) = &named.unit {
        return Ok(vec![Scope::Service(subject::full_name(name))]);
    }
    if let Some(pid) = named.pid {
        return of_process(pid);
    }
    let options = named.python.iter().chain(&named.app).map(|path| path.as_os_str());
    let words = Vec::from_iter(options.chain(named.command.iter().map(|word| word.as_os_str())));
    let files = words.iter().map(|word| shell.find(word).unwrap_or(word.into()));
    let mut files = Vec::from_iter(files.filter_map(|file| std::path::absolute(file).ok()));
    // uv finds the environment of the project by itself.
    if files.first().is_some_and(|first| first.ends_with("uv")) {
        files.extend(std::env::current_dir());
    }
    let in_folder = |own: &PathBuf| discovery::app_in(own).or(discovery::interpreter_of(own));
    let inside = Vec::from_iter(files.iter().filter_map(in_folder));
    let is_ollama =
        named.app.is_some() && files.iter().chain(&inside).any(|own| own.ends_with("ollama"));
    let paths = Vec::from_iter(files.iter().chain(&inside).flat_map(|file| stand_for(file)));
    let program = (!paths.is_empty()).then_some(Scope::Program(paths));
    Ok(program
        .into_iter()
        .chain(is_ollama.then(|| Scope::Service("ollama.service".into())))
        .collect())
}

fn of_process(pid: u32) -> Result<Vec<Scope>> {
    let service = Service::of_cgroup(&procfs::cgroup(pid)).map(|own| Scope::Service(own.name));
    let program = match process::read(pid) {
        Reading::Read(snapshot) => {
            let starts = snapshot.start.lineage().into_iter();
            let files = starts.flat_map(|start| start.script.iter().chain([&start.executable]));
            Some(Scope::Program(files.flat_map(|file| stand_for(file.as_path())).collect()))
        }
        _ if service.is_some() => None,
        _ => bail!(
            "--pid {pid}: that process cannot be read. To name its program in another way, see: rocdxg-doctor fix --list"
        ),
    };
    Ok(service.into_iter().chain(program).collect())
}

/// An environment's programs stand for the environment. Its Python is only a link to a shared one.
fn stand_for(file: &Path) -> Vec<PathBuf> {
    let environment = Prefix::of_program(file).map(|own| own.folder);
    let is_a_link_out = environment.is_some() && process::is_python(&file.into());
    let own = (!is_a_link_out).then(|| file.canonicalize().unwrap_or(file.into()));
    own.into_iter().chain(environment).collect()
}
