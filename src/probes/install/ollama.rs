//! Ollama: where it is, its ROCm bundle, and what its service is told.

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{Fact, FilePath, Ollama};
use rocdxg_doctor_checks::variables::{DETECTION, OLLAMA_INTEGRATED};

use super::places;
use crate::launch::Launch;
use crate::{files, text};

pub fn is_it(program: &Path) -> bool {
    FilePath::from(program).is_ollama()
}

pub fn find(launch: &Launch) -> Option<PathBuf> {
    let own = places::home(launch).map(|home| home.join(".local"));
    let prefixes = ["/usr/local", "/usr", "/opt/ollama", "/snap"].map(PathBuf::from);
    let usual = prefixes.into_iter().chain(own).map(|prefix| prefix.join("bin/ollama"));
    places::on_path("ollama", launch)
        .chain(usual.filter(|program| places::is_local_program(program)))
        .next()
}

/// Where it keeps its back ends: `lib/ollama` beside the folder of its program.
pub fn folder(program: &Path) -> Option<PathBuf> {
    let real = program.canonicalize().ok()?;
    // Each of a snap's commands is a link to snap itself.
    let prefix = match real.ends_with("snap") {
        true => Path::new("/snap/ollama/current"),
        false => real.parent()?.parent()?,
    };
    Some(prefix.join("lib/ollama"))
}

/// The folders that it puts on the library path of its runner.
pub fn library_path(program: &Path) -> Option<Vec<PathBuf>> {
    let folder = folder(program).filter(|_| is_it(program))?;
    Some(vec![files::starting_with(&folder, "rocm").pop()?, folder])
}

/// A snap is left out: no bundle can be added to it, and its service is not `ollama.service`.
pub fn describe(program: &Path) -> Option<Ollama> {
    let folder = folder(program).filter(|folder| !folder.starts_with("/snap"))?;
    let units = ["/etc/systemd/system", "/usr/lib/systemd/system"]
        .map(|folder| Path::new(folder).join("ollama.service"));
    let unit = units.iter().find_map(|unit| files::text(unit).known().cloned());
    let settings = unit.map(|unit| {
        let overrides = files::starting_with("/etc/systemd/system/ollama.service.d", "");
        let read = overrides
            .iter()
            .filter(|file| file.extension().is_some_and(|extension| extension == "conf"));
        Vec::from_iter(std::iter::once(unit).chain(read.map(files::text_or_empty))).join("\n")
    });
    let enables_detection = |unit: &String| value_in(unit, DETECTION).as_deref() == Some("1");
    Some(Ollama {
        has_rocm_bundle: !files::starting_with(&folder, "rocm").is_empty(),
        is_from_conda: folder
            .ancestors()
            .nth(2)
            .is_some_and(|folder| folder.join("conda-meta").is_dir()),
        is_packaged: is_packaged(&folder),
        folder: folder.into(),
        service_enables_detection: Fact::from(settings.as_ref().map(enables_detection)),
        service_igpu_enable: settings.and_then(|unit| value_in(&unit, OLLAMA_INTEGRATED)),
    })
}

/// Its own installer and its archives put no unit in /usr/lib.
fn is_packaged(folder: &Path) -> bool {
    let has_a_record = ["/var/lib/dpkg/info/ollama.list", "/usr/lib/systemd/system/ollama.service"]
        .iter()
        .any(|record| Path::new(record).exists());
    (folder == Path::new("/usr/lib/ollama") && has_a_record)
        || folder.starts_with("/nix/store")
        || folder.iter().any(|part| part == "Cellar")
}

/// The last value that a unit's `Environment=` lines give to a variable.
fn value_in(unit: &str, variable: &str) -> Option<String> {
    let assignments = text::lines(unit)
        .filter_map(|line| line.split_once('=').filter(|(key, _)| key.trim() == "Environment"))
        .flat_map(|(_, list)| list.split_whitespace())
        .filter_map(|word| word.trim_matches(['"', '\'']).split_once('='));
    let (_, value) = assignments.filter(|(name, _)| *name == variable).last()?;
    Some(value.trim_matches(['"', '\'']).chars().take(16).collect())
}

#[cfg(test)]
mod tests {
    use super::places::tests::home_with;
    use super::*;

    #[test]
    fn a_snap_is_not_looked_for_beside_snap_itself() {
        let (home, _) = home_with(&[("usr/bin/snap", ""), ("usr/bin/ollama", "")]);
        let command = home.path().join("ollama");
        std::os::unix::fs::symlink("usr/bin/snap", &command).unwrap();
        assert_eq!(folder(&command).unwrap(), Path::new("/snap/ollama/current/lib/ollama"));
        assert_eq!(describe(&command), None);
        assert!(!describe(&home.path().join("usr/bin/ollama")).unwrap().has_rocm_bundle);
    }

    #[test]
    fn the_last_assignment_counts_and_a_comment_does_not() {
        let unit = "Environment=A=0\r\nEnvironment=\"B=2\" \"A=1\"\r\n#Environment=A=3\r\n";
        assert_eq!((value_in(unit, "A").as_deref(), value_in(unit, "C")), (Some("1"), None));
    }
}
