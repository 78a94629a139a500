//! Telling which program the command line names, without starting it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::apply::{OwnPlaces, Scope};
use crate::login::User;
use crate::probes::install::discovery;
use crate::process::{self, Reading, is_python};
use crate::python::Prefix;
use crate::subject::{self, Named};
use crate::systemd::Service;
use crate::{files, proc};

/// Every scope that a fix for it may have been recorded under. There is none if nothing is named.
pub fn scopes(named: &Named, user: &User) -> Result<Vec<Scope>> {
    if let Some(name) = &named.unit {
        return Ok(vec![Scope::Service(subject::full_name(name))]);
    }
    let compose_file = subject::container::compose_file(named)?;
    if compose_file.is_some() || named.container.is_some() {
        return Ok(Vec::from_iter(compose_file.map(Scope::Compose)));
    }
    if let Some(pid) = named.pid {
        return of_process(pid);
    }
    let options = named.python.iter().chain(&named.app).map(|path| path.as_os_str());
    let words = options.chain(named.command.iter().map(|word| word.as_os_str()));
    let files = words.map(|word| user.launch.find(word).unwrap_or(word.into()));
    let mut files = Vec::from_iter(files.filter_map(|file| std::path::absolute(file).ok()));
    // A folder among a command's arguments is its data, and may hold other programs' files.
    files.retain(|file| named.command.is_empty() || !file.is_dir() || Prefix::at(file).is_some());
    let folders = named.python.iter().chain(&named.app);
    files.extend(folders.flat_map(|folder| {
        discovery::app_in(folder).into_iter().chain(discovery::interpreter_of(folder))
    }));
    let is_ollama = named.app.is_some() && files.iter().any(|path| path.ends_with("ollama"));
    let service = is_ollama.then(|| Scope::Service("ollama.service".into()));
    Ok(service.into_iter().chain(of_files(&files, &named.command, user)).collect())
}

/// A script of the user's stands for itself. Any other program may stand for its environment.
fn of_files(files: &[PathBuf], command: &[OsString], user: &User) -> Vec<Scope> {
    let real = |file: &PathBuf| file.canonicalize().unwrap_or(file.clone());
    let mut paths = BTreeSet::from_iter(files.iter().map(real));
    let Some(first) = files.first() else { return Vec::new() };
    let after = |options: [&str; 2]| {
        let mut pairs =
            command.windows(2).filter(move |pair| options.iter().any(|option| pair[0] == *option));
        pairs.next().map(|pair| &pair[1])
    };
    let environment = match first.file_name().and_then(|name| name.to_str()) {
        Some("uv") => {
            let here = std::env::current_dir().unwrap_or_default();
            let project = here.ancestors().find_map(|folder| Prefix::at(&folder.join(".venv")));
            project
                .or(Prefix::active(&user.launch).next())
                .filter(|_| after(["-p", "--python"]).is_none())
        }
        Some("conda" | "mamba" | "micromamba") => after(["-n", "--name"]).and_then(|name| {
            let all = files::text_or_empty(user.home.join(".conda/environments.txt"));
            all.lines().map(Path::new).find(|path| path.ends_with(name)).and_then(Prefix::at)
        }),
        _ if files::is_script(first)
            || is_python(&first.into())
            || process::is_a_shell(&first.into())
            || first.is_dir() =>
        {
            None
        }
        _ => Prefix::active(&user.launch).find(|prefix| prefix.is_conda),
    };
    let installed_in = files.iter().filter_map(|file| Prefix::of_program(file));
    paths.extend(installed_in.chain(environment).map(|prefix| prefix.folder));
    paths.into_iter().map(Scope::Program).collect()
}

fn of_process(pid: u32) -> Result<Vec<Scope>> {
    let service =
        Service::of_cgroup(&proc::cgroup(pid)).map(|service| Scope::Service(service.name));
    let program = match process::read(pid) {
        Reading::Read(snapshot) => Some(OwnPlaces::of_process(&snapshot.start).scope()),
        _ if service.is_some() => None,
        _ => bail!(
            "--pid {pid}: that process cannot be read. To name its program in another way, run: \
             rocdxg-doctor fix --list"
        ),
    };
    Ok(service.into_iter().chain(program).collect())
}
