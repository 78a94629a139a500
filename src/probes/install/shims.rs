//! Which interpreter a shim of pyenv or asdf would start, worked out without running it.

use std::path::{Component, Path, PathBuf};

use rocdxg_doctor_checks::facts::Version;

use super::places;
use crate::launch::Launch;
use crate::{files, text};

const SYSTEM: &str = "system";
const PYENV_FILE: &str = ".python-version";

/// The folder of the version manager, if `program` is one of its shims.
fn manager_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with("shims"))?.parent()
}

/// `program` itself, unless it is a shim. The error says why a shim leads nowhere.
pub fn resolve(program: &Path, launch: &Launch) -> Result<PathBuf, String> {
    let real = program.canonicalize().unwrap_or(program.into());
    let shim = [program, &real].into_iter().find_map(|file| Some((file, manager_of(file)?)));
    let Some((shim, root)) = shim else { return Ok(program.into()) };
    let name = shim.file_name().unwrap_or_default().to_string_lossy();
    let script = files::text_or_empty(shim);
    let (installs, versions) = match () {
        () if script.contains("PYENV_ROOT") => (root.join("versions"), of_pyenv(root, launch)),
        () if script.contains("asdf") => (root.join("installs/python"), of_asdf(launch)),
        () => return Err("it is a shim, but not one of pyenv or asdf".into()),
    };
    let in_version = |version: &String| match &**version {
        SYSTEM => places::on_path(&name, launch).find(|program| manager_of(program).is_none()),
        _ => Some(installed(&installs, version)?.join("bin").join(&*name)),
    };
    let found = versions.iter().filter_map(in_version).find(|program| files::is_program(program));
    found.ok_or_else(|| match versions.first() {
        Some(version) => format!("it is a shim for Python {version:?}, which has no {name} here"),
        None => "it is a shim, and no version of Python is chosen for this directory".into(),
    })
}

/// The folder of `version`, or of the latest release that starts so.
fn installed(installs: &Path, version: &str) -> Option<PathBuf> {
    // A version file comes with a project, and must not name a program of that project's.
    if !Path::new(version).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let version = version.strip_prefix("python-").unwrap_or(version).replace("ref:", "ref-");
    let latest = || {
        let is_a_release = |name: &String| {
            let rest = name.strip_prefix(&format!("{version}."));
            rest.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '.'))
        };
        let releases = files::list(installs).into_iter().filter(is_a_release);
        Some(installs.join(releases.max_by_key(|name| Version::leading(name))?))
    };
    Some(installs.join(&version)).filter(|folder| folder.is_dir()).or_else(latest)
}

fn variable(name: &str, launch: &Launch) -> Option<String> {
    Some(launch.get(name)?.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

/// The words of each line that has any, without comments.
fn lines_in(file: &Path) -> Vec<Vec<String>> {
    let words = |line: &str| {
        line.split('#').next().unwrap_or_default().split_whitespace().map(String::from).collect()
    };
    let text = files::text_or_empty(file);
    text::lines(&text).map(words).filter(|words: &Vec<_>| !words.is_empty()).collect()
}

fn first_words(file: &Path) -> Vec<String> {
    let lines = lines_in(file).into_iter().take(places::MOST_ENTRIES);
    lines.filter_map(|words| words.into_iter().next()).collect()
}

fn of_pyenv(root: &Path, launch: &Launch) -> Vec<String> {
    if let Some(versions) = variable("PYENV_VERSION", launch) {
        return versions.split(':').map(String::from).collect();
    }
    let starts = [places::folder_in("PYENV_DIR", launch), places::working_folder(launch)];
    let folders = starts.iter().flatten().flat_map(|start| start.ancestors());
    let local = folders.map(|folder| folder.join(PYENV_FILE)).find(|file| file.is_file());
    let versions = first_words(&local.unwrap_or(root.join("version")));
    if versions.is_empty() { vec![SYSTEM.into()] } else { versions }
}

fn of_asdf(launch: &Launch) -> Vec<String> {
    if let Some(versions) = variable("ASDF_PYTHON_VERSION", launch) {
        return versions.split_whitespace().map(String::from).collect();
    }
    let name = ["ASDF_TOOL_VERSIONS_FILENAME", "ASDF_DEFAULT_TOOL_VERSIONS_FILENAME"]
        .into_iter()
        .find_map(|name| variable(name, launch))
        .unwrap_or(".tool-versions".into());
    let (home, here) = (places::home(launch), places::working_folder(launch));
    let settings = places::folder_in("ASDF_CONFIG_FILE", launch)
        .or(home.as_ref().map(|home| home.join(".asdfrc")));
    let mut settings = settings.iter().flat_map(|file| lines_in(file));
    let reads_pyenvs = settings.any(|words| words.concat() == "legacy_version_file=yes");
    let chosen_in = |folder: &Path| {
        let own = lines_in(&folder.join(&name)).into_iter().find(|words| words[0] == "python");
        own.map(|words| words.into_iter().skip(1).take(places::MOST_ENTRIES).collect())
            .or_else(|| reads_pyenvs.then(|| first_words(&folder.join(PYENV_FILE))))
            .filter(|versions| !versions.is_empty())
    };
    let mut folders = here.iter().flat_map(|here| here.ancestors()).chain(home.as_deref());
    folders.find_map(chosen_in).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::places::tests::home_with;
    use super::*;

    const INSTALLED: [(&str, &str); 9] = [
        ("pyenv/shims/python", "#!/bin/bash\nexport PYENV_ROOT=/a\n"),
        ("pyenv/versions/3.12.9/bin/python", ""),
        ("pyenv/versions/3.12.10/bin/python", ""),
        ("pyenv/versions/ml/bin/python", ""),
        ("tools/shims/python", "#!/bin/bash\nexec asdf exec python\n"),
        ("tools/installs/python/3.11.2/bin/python", ""),
        ("other/shims/python", "#!/bin/sh\n"),
        ("usr/bin/python", ""),
        ("work/bin/python", ""),
    ];

    /// The name of the prefix that the shim of `manager` leads to.
    fn chosen(manager: &str, files: &[(&str, &str)], set: &[(&str, &str)]) -> Option<String> {
        let (home, mut launch) = home_with(&[&INSTALLED, files].concat());
        launch.set("PATH", format!("{0}/{manager}/shims:{0}/usr/bin", home.path().display()));
        set.iter().for_each(|(name, value)| launch.set(name, value));
        let found = resolve(&home.path().join(manager).join("shims/python"), &launch).ok()?;
        Some(found.ancestors().nth(2)?.file_name()?.to_str()?.into())
    }

    #[test]
    fn pyenv_asks_its_variable_then_the_nearest_file_then_its_own() {
        let global = ("pyenv/version", "3.12\n");
        let local = (".python-version", "\u{feff}# ours\r\nabsent\r\nml\r\n");
        assert_eq!(chosen("pyenv", &[], &[]).unwrap(), "usr");
        assert_eq!(chosen("pyenv", &[global], &[]).unwrap(), "3.12.10");
        assert_eq!(chosen("pyenv", &[global, local], &[]).unwrap(), "ml");
        assert_eq!(chosen("pyenv", &[local], &[("PYENV_VERSION", "3.12.9:ml")]).unwrap(), "3.12.9");
    }

    #[test]
    fn asdf_takes_the_nearest_file_that_names_python() {
        let files = [("work/.tool-versions", "nodejs 22\n"), (".tool-versions", "python 3.11.2")];
        assert_eq!(chosen("tools", &files, &[]).unwrap(), "3.11.2");
        assert_eq!(chosen("tools", &files, &[("ASDF_PYTHON_VERSION", "system")]).unwrap(), "usr");
        let pyenvs = ("work/.python-version", "3.11.2");
        assert_eq!(chosen("tools", &[pyenvs], &[]), None);
        let legacy = (".asdfrc", "legacy_version_file = yes\n");
        assert_eq!(chosen("tools", &[pyenvs, legacy], &[]).unwrap(), "3.11.2");
    }

    #[test]
    fn a_missing_version_a_path_and_an_unknown_manager_lead_nowhere() {
        for version in ["3.9", "../../work"] {
            assert_eq!(chosen("pyenv", &[("work/.python-version", version)], &[]), None);
        }
        assert_eq!(chosen("other", &[], &[]), None);
    }
}
