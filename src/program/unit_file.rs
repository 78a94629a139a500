//! What a service's files say, by the rules of systemd.unit(5) and systemd.exec(5).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use nix::unistd::User;
use rocdxg_doctor_checks::facts::{Assignment, Fact, Precedence, Syntax};

use super::launcher::{Line, assignment, read_lines};
use crate::files;

/// A variable's value, or `None` where it is removed, and the line that says so.
pub type Settings = BTreeMap<String, (Option<String>, Assignment)>;

struct Entry {
    key: String,
    value: String,
    line: Line,
}

pub struct UnitFile {
    name: String,
    /// Those of `[Service]`, from the unit and then from its drop-ins.
    entries: Vec<Entry>,
    /// The manager's `DefaultEnvironment=`.
    defaults: Vec<Entry>,
    /// The account whose systemd runs it.
    manager: Option<User>,
}

fn entries(file: &Path, section: &str) -> Result<Vec<Entry>> {
    if let Fact::Unknown(reason) = files::text(file) {
        // A drop-in is switched off by a link to /dev/null.
        return if is_masked(file) { Ok(Vec::new()) } else { bail!("{reason}") };
    }
    let (mut entries, mut is_inside) = (Vec::new(), false);
    let is_a_comment = |line: &Line| line.text.trim_start().starts_with(['#', ';']);
    let mut lines = read_lines(&file.into()).into_iter().filter(|line| !is_a_comment(line));
    while let Some(line) = lines.next() {
        let mut whole = line.text.trim().to_owned();
        while whole.ends_with('\\') {
            whole.pop();
            whole =
                format!("{whole} {}", lines.next().as_ref().map_or("", |next| next.text.trim()));
        }
        match whole.split_once('=') {
            _ if whole.starts_with('[') => is_inside = whole == section,
            Some((key, value)) if is_inside => {
                entries.push(Entry { key: key.trim().into(), value: value.trim().into(), line })
            }
            _ => {}
        }
    }
    Ok(entries)
}

fn is_masked(file: &Path) -> bool {
    file.canonicalize().is_ok_and(|real| real == Path::new("/dev/null"))
}

impl UnitFile {
    /// `folders` are in order of precedence. `None` if none of them has the unit.
    pub fn read(
        name: &str,
        folders: &[PathBuf],
        manager: Option<User>,
        its_settings: &Path,
    ) -> Result<Option<Self>> {
        let stem = name.trim_end_matches(".service");
        let template = stem.split_once('@').map(|(own, _)| format!("{own}@.service"));
        let names = Vec::from_iter([name.to_owned()].into_iter().chain(template));
        let mut places =
            names.iter().flat_map(|own| folders.iter().map(move |folder| folder.join(own)));
        let Some(unit) = places.find(|file| file.exists()) else { return Ok(None) };
        if is_masked(&unit) {
            bail!("it is masked, so systemd will not start it");
        }
        let prefixes = stem.rmatch_indices('-').map(|(at, _)| format!("{}.service", &stem[..=at]));
        let mut drop_ins = BTreeMap::new();
        for own in names.iter().cloned().chain(prefixes).chain(["service".into()]) {
            for file in folders
                .iter()
                .flat_map(|folder| files::starting_with(folder.join(format!("{own}.d")), ""))
            {
                if file.extension().is_some_and(|kind| kind == "conf") {
                    drop_ins.entry(file.file_name().map(ToOwned::to_owned)).or_insert(file);
                }
            }
        }
        let mut all = Vec::new();
        for file in [unit].into_iter().chain(drop_ins.into_values()) {
            all.extend(entries(&file, "[Service]")?);
        }
        let defaults = entries(its_settings, "[Manager]")?;
        Ok(Some(Self { name: name.into(), entries: all, defaults, manager }))
    }

    /// The entries for `key` since the last empty one, which starts its list afresh.
    fn list<'a>(&'a self, key: &str) -> Vec<&'a Entry> {
        let own =
            Vec::from_iter(self.defaults.iter().chain(&self.entries).filter(|own| own.key == key));
        own.rsplit(|own| own.value.is_empty()).next().unwrap_or_default().into()
    }

    pub fn value(&self, key: &str) -> Option<String> {
        self.list(key).last().map(|own| self.expand(&own.value))
    }

    fn words(&self, entry: &Entry) -> Vec<String> {
        shlex::split(&entry.value)
            .unwrap_or_default()
            .iter()
            .map(|word| self.expand(word))
            .collect()
    }

    /// The words of the command, without the marks that may lead its first.
    pub fn command(&self) -> Vec<String> {
        let mut words = self.list("ExecStart").last().map_or(Vec::new(), |own| self.words(own));
        if let Some(first) = words.first_mut() {
            *first = first.trim_start_matches(['-', '@', ':', '+', '!', '|']).into();
        }
        words
    }

    /// `%h` and `%u` are the manager's, whatever `User=` says.
    fn expand(&self, text: &str) -> String {
        let stem = self.name.trim_end_matches(".service");
        let (prefix, instance) = stem.split_once('@').unwrap_or((stem, ""));
        let (home, user) = match &self.manager {
            Some(user) => (user.dir.to_string_lossy().into_owned(), &*user.name),
            None => ("/root".into(), "root"),
        };
        let known = [
            ("%h", &*home),
            ("%u", user),
            ("%i", instance),
            ("%I", instance),
            ("%p", prefix),
            ("%N", stem),
            ("%n", &self.name),
        ];
        let expand = |piece: &str| {
            known.iter().fold(piece.to_owned(), |text, (mark, value)| text.replace(mark, value))
        };
        Vec::from_iter(text.split("%%").map(expand)).join("%")
    }

    /// Environment files outrank `Environment=`, and `UnsetEnvironment=` outranks both.
    pub fn settings(&self) -> Result<Settings> {
        let of_user = self.manager.iter().map(|user| user.dir.join(".config/environment.d/*.conf"));
        let mut settings = in_environment_files(of_user.flat_map(|own| matching(&own)).collect())?;
        // These, unlike a unit's own files, expand variables.
        settings.retain(|_, (value, _)| !value.as_ref().is_some_and(|value| value.contains('$')));
        for entry in
            ["DefaultEnvironment", "Environment"].into_iter().flat_map(|key| self.list(key))
        {
            for (name, value) in self.words(entry).iter().filter_map(|word| word.split_once('=')) {
                settings.insert(name.into(), (Some(value.into()), self.place(name, entry)));
            }
        }
        for entry in self.list("EnvironmentFile") {
            let pattern = self.expand(&entry.value);
            let found = matching(pattern.trim_start_matches('-').as_ref());
            if found.is_empty() && !pattern.starts_with('-') {
                bail!("its environment file {pattern} is missing, so it cannot start");
            }
            settings.extend(in_environment_files(found)?);
        }
        for entry in self.list("UnsetEnvironment") {
            for word in self.words(entry) {
                let (name, only) = word
                    .split_once('=')
                    .map_or((&*word, None), |(name, value)| (name, Some(value)));
                if only.is_none_or(|only| {
                    settings.get(name).and_then(|own| own.0.as_deref()) == Some(only)
                }) {
                    settings.insert(name.into(), (None, self.place(name, entry)));
                }
            }
        }
        Ok(settings)
    }

    /// A line is edited only if it has no other variable, and no update would write over the edit.
    fn place(&self, name: &str, entry: &Entry) -> Assignment {
        let Line { file, number, text } = &entry.line;
        let is_a_drop_in = file.parent().file_name() == format!("{}.d", self.name);
        let is_the_users = !["/usr/", "/lib/", "/run/"].iter().any(|own| file.0.starts_with(own));
        let is_editable = is_a_drop_in
            && is_the_users
            && self.words(entry).len() == 1
            && !text.trim().ends_with('\\');
        let text = is_editable.then(|| (Syntax::Unit, text.trim().into()));
        Assignment {
            precedence: Precedence::BelowDropIns,
            ..assignment(name, file, Some(*number), text)
        }
    }

    /// The place of a variable that the command sets through `env`.
    pub fn in_command(&self, name: &str) -> Option<Assignment> {
        let line = &self.list("ExecStart").pop()?.line;
        Some(assignment(name, &line.file, Some(line.number), None))
    }
}

/// The files that `pattern` names. Its last part may have one `*`.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let Some(((start, end), folder)) = name.split_once('*').zip(pattern.parent()) else {
        return Vec::from_iter((!files::open_any(pattern).is_absent()).then(|| pattern.into()));
    };
    let mut found = files::starting_with(folder, start);
    found.retain(|file| file.to_string_lossy().ends_with(end));
    found
}

fn in_environment_files(paths: Vec<PathBuf>) -> Result<Settings> {
    let mut settings = Settings::new();
    for path in paths {
        if let Fact::Unknown(reason) = files::text(&path) {
            bail!("{reason}");
        }
        settings.extend(read_lines(&path.into()).iter().filter_map(in_environment_file));
    }
    Ok(settings)
}

fn in_environment_file(line: &Line) -> Option<(String, (Option<String>, Assignment))> {
    let text = line.text.trim();
    let (name, raw) = text.split_once('=').filter(|_| !text.starts_with(['#', ';']))?;
    let (name, raw) = (name.trim(), raw.trim());
    let value = if raw.starts_with(['"', '\'']) { shlex::split(raw)?.concat() } else { raw.into() };
    let place = assignment(
        name,
        &line.file,
        Some(line.number),
        Some((Syntax::EnvironmentFile, text.into())),
    );
    // systemd does not know `export`, and drops such a line.
    (!name.contains(' ')).then(|| (name.into(), (Some(value), place)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(name: &str, files: &[(&str, &str)]) -> Result<(Vec<String>, Vec<String>)> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let file = root.path().join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text.replace("ROOT", root.path().to_str().unwrap())).unwrap();
        }
        let folders = ["etc", "lib"].map(|folder| root.path().join(folder));
        let unit = UnitFile::read(name, &folders, None, &root.path().join("system.conf"))?.unwrap();
        let describe = |(name, (value, own)): (String, (Option<String>, Assignment))| {
            let edit = if own.text.is_some() { " edit" } else { "" };
            format!(
                "{name}={} {}:{}{edit}",
                value.unwrap_or("-".into()),
                own.file.file_name(),
                own.line.unwrap()
            )
        };
        Ok((unit.command(), unit.settings()?.into_iter().map(describe).collect()))
    }

    #[test]
    fn drop_ins_environment_files_and_removals_have_systemds_order() {
        let (command, settings) = unit("a-b@0.service", &[
            ("system.conf", "[Manager]\nDefaultEnvironment=D=1 A=0"),
            ("lib/a-b@.service", "[Unit]\nEnvironment=X=1\n[Service]\nExecStart=/old\nEnvironment=GONE=1"),
            ("lib/a-b@0.service.d/20.conf", "[Service]\nEnvironment=HIDDEN=1"),
            ("etc/a-b@0.service.d/20.conf", "\u{feff}[Service]\r\nEnvironment=\"A=%i 5%%\"\r\n; B=1\r\nEnvironment=F=1 \\\r\n# note\r\n U=1\r\nUnsetEnvironment=U D=2"),
            ("etc/a-.service.d/10.conf", "[Service]\nEnvironment=\nExecStart=\nExecStart=-%h/new 'a b'\nEnvironmentFile=-/none\nEnvironmentFile=ROOT/e*v"),
            ("etc/a-b@0.service.d/30.conf.bak", "[Service]\nEnvironment=A=old"),
            ("env", "# F=3\nF = \"x y\"\nexport E=1"),
        ]).unwrap();
        assert_eq!(command, ["/root/new", "a b"]);
        assert_eq!(
            settings,
            ["A=0 5% 20.conf:2 edit", "D=1 system.conf:2", "F=x y env:2 edit", "U=- 20.conf:7"]
        );
    }

    #[test]
    fn an_environment_file_that_is_needed_and_missing_is_named() {
        let error = unit("a.service", &[("etc/a.service", "[Service]\nEnvironmentFile=/none")])
            .unwrap_err();
        assert_eq!(error.to_string(), "its environment file /none is missing, so it cannot start");
    }
}
