//! What a service's files say, by the rules of systemd.unit(5). Only these know the line that sets
//! a variable. `tests/e2e/awkward_units.rs` compares this reading with systemd's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::{Assignment, Fact, Precedence, SandboxSetting, Syntax};
use rocdxg_doctor_checks::tables::sandbox::SETTINGS;

use super::definition::{Definition, Exemption};
use super::environment_file::{self, is_a_name, is_masked};
use super::manager::Manager;
use super::words;
use crate::files;
use crate::origin::{Line, assignment, read_lines};

/// A variable's value, or `None` where it is removed, and the line that says so.
pub type LastAssignment = (Option<String>, Assignment);

struct Entry {
    key: String,
    value: String,
    line: Line,
}

pub struct UnitFile {
    /// Its real name, if it was asked for by an alias.
    pub name: String,
    /// The unit, and then its drop-ins.
    pub files: Vec<PathBuf>,
    /// The manager's `DefaultEnvironment=`, and then those of `[Service]`.
    entries: Vec<Entry>,
    manager: Manager,
}

fn entries(file: &Path, section: &str) -> Result<Vec<Entry>> {
    if let Fact::Unknown(reason) = files::text(file) {
        // A drop-in is switched off by a link to /dev/null.
        return if is_masked(file) { Ok(Vec::new()) } else { bail!("{reason}") };
    }
    let (mut entries, mut is_inside) = (Vec::new(), false);
    let is_a_comment = |line: &Line| line.text.trim_start().starts_with(['#', ';']);
    let goes_on = |text: &str| (text.len() - text.trim_end_matches('\\').len()) % 2 == 1;
    let mut lines = read_lines(&file.into()).into_iter().filter(|line| !is_a_comment(line));
    while let Some(line) = lines.next() {
        let mut whole = line.text.clone();
        while goes_on(&whole) {
            whole.pop();
            whole.push(' ');
            whole.extend(lines.next().map(|next| next.text));
        }
        match whole.split_once('=') {
            _ if whole.trim_start().starts_with('[') => is_inside = whole.trim() == section,
            Some((key, value)) if is_inside => {
                entries.push(Entry { key: key.trim().into(), value: value.trim().into(), line })
            }
            _ => {}
        }
    }
    Ok(entries)
}

/// The `.conf` files in `folders`, by name. Of two with one name, the earlier folder's counts.
fn drop_ins(folders: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let mut by_name = BTreeMap::new();
    for file in folders.flat_map(|folder| files::starting_with(folder, "")) {
        if file.extension().is_some_and(|kind| kind == "conf") {
            by_name.entry(file.file_name().map(ToOwned::to_owned)).or_insert(file);
        }
    }
    by_name.into_values()
}

pub(super) fn is_off(value: &str) -> bool {
    ["0", "no", "false", "off"].contains(&&*value.to_lowercase())
}

/// The prefix and the instance of a name such as `a@b.service`.
fn parts(name: &str) -> (&str, &str) {
    let stem = name.trim_end_matches(".service");
    stem.split_once('@').unwrap_or((stem, ""))
}

fn with_template(name: &str) -> impl Iterator<Item = String> + use<> {
    let template = name.contains('@').then(|| format!("{}@.service", parts(name).0));
    [name.to_owned()].into_iter().chain(template)
}

impl UnitFile {
    /// `folders` are in order of precedence. `None` if none of them has the unit.
    pub fn read(asked: &str, folders: &[PathBuf], manager: &Manager) -> Result<Option<Self>> {
        let within = |name: String| folders.iter().map(move |folder| folder.join(&name));
        let Some(unit) = with_template(asked).flat_map(within).find(|file| file.exists()) else {
            return Ok(None);
        };
        if is_masked(&unit) {
            bail!("it is masked, so systemd will not start it");
        }
        // A link to another unit is an alias. One that leads out of these folders keeps its name.
        let real = unit.canonicalize()?;
        let is_an_alias =
            folders.iter().any(|folder| folder.canonicalize().ok().as_deref() == real.parent());
        let name = match real.file_name().and_then(|name| name.to_str()).filter(|_| is_an_alias) {
            Some(real) => real.replace("@.", &format!("@{}.", parts(asked).1)),
            None => asked.into(),
        };
        let stem = parts(&name).0;
        let prefixes = stem.rmatch_indices('-').map(|(at, _)| format!("{}.service", &stem[..=at]));
        let links = folders.iter().flat_map(|folder| files::starting_with(folder, ""));
        let aliases = links.filter(|link| {
            link.is_symlink() && link.canonicalize().is_ok_and(|real_path| real_path == real)
        });
        let aliases = aliases.filter_map(|link| Some(link.file_name()?.to_str()?.to_owned()));
        let names = with_template(&name).chain(prefixes).chain(aliases).chain(["service".into()]);
        let drop_ins = drop_ins(names.flat_map(|name| within(format!("{name}.d"))));
        let files = Vec::from_iter([unit].into_iter().chain(drop_ins));

        let mut all = Vec::new();
        for file in settings_of(manager) {
            all.extend(
                entries(&file, "[Manager]")?
                    .into_iter()
                    .filter(|entry| entry.key == "DefaultEnvironment"),
            );
        }
        for file in &files {
            all.extend(entries(file, "[Service]")?);
        }
        Ok(Some(Self { name, files, entries: all, manager: manager.clone() }))
    }

    /// The entries for `key` since the last empty one, which starts its list afresh.
    fn list<'a>(&'a self, key: &str) -> Vec<&'a Entry> {
        let own = Vec::from_iter(self.entries.iter().filter(|entry| entry.key == key));
        own.rsplit(|entry| entry.value.is_empty()).next().unwrap_or_default().into()
    }

    /// One with a specifier that we do not know stays as it is: without its `User=`, a unit is root's.
    pub fn values(&self, key: &str) -> Vec<String> {
        let expanded = |entry: &Entry| self.expand(&entry.value).unwrap_or(entry.value.clone());
        self.list(key).into_iter().map(expanded).collect()
    }

    /// The lines that give a setting a value other than `default`, a boolean as systemd shows it.
    pub fn settings(&self, name: &str, default: &str) -> Vec<SandboxSetting> {
        let values = self.values(name);
        let last = values.last().map_or(default.into(), |value| value.to_lowercase());
        match &*last {
            _ if last == default => Vec::new(),
            _ if default == "no" && is_off(&last) => Vec::new(),
            "1" | "yes" | "true" | "on" if default == "no" => {
                vec![SandboxSetting::new(name, "yes")]
            }
            _ => values.iter().map(|value| SandboxSetting::new(name, value)).collect(),
        }
    }

    /// With what systemd.exec(5) says that its settings imply, as `systemctl show` has it.
    pub fn sandbox(&self) -> Vec<SandboxSetting> {
        let is_on = |name| !self.settings(name, "no").is_empty();
        let implied = |name| match name {
            "DevicePolicy" => is_on("PrivateDevices").then_some("closed"),
            "ProtectSystem" => is_on("DynamicUser").then_some("strict"),
            "ProtectHome" => is_on("DynamicUser").then_some("read-only"),
            "PrivateTmp" => is_on("DynamicUser").then_some("yes"),
            // Here an empty list means none, and not the default.
            "CapabilityBoundingSet" => {
                let last = self.entries.iter().rfind(|entry| entry.key == name);
                last.filter(|entry| entry.value.is_empty()).map(|_| "")
            }
            _ => None,
        };
        let read = |(name, default)| match self.settings(name, default) {
            settings if settings.is_empty() => {
                implied(name).map(|value| SandboxSetting::new(name, value)).into_iter().collect()
            }
            settings => settings,
        };
        SETTINGS.into_iter().flat_map(read).collect()
    }

    fn words(&self, entry: &Entry) -> Vec<String> {
        words::split(&entry.value).iter().filter_map(|word| self.expand(word)).collect()
    }

    fn all_words(&self, key: &str) -> Vec<String> {
        self.list(key).into_iter().flat_map(|entry| self.words(entry)).collect()
    }

    /// `None` if it has a specifier that we do not know.
    fn expand(&self, text: &str) -> Option<String> {
        let (mut expanded, mut chars) = (String::new(), text.chars());
        while let Some(c) = chars.next() {
            match (c == '%').then(|| chars.next()).flatten() {
                Some(mark) if mark.is_ascii_alphanumeric() => expanded += &self.specifier(mark)?,
                Some('%') | None => expanded.push(c),
                Some(other) => expanded.extend([c, other]),
            }
        }
        Some(expanded)
    }

    /// Those of an account are the manager's, whatever `User=` says.
    fn specifier(&self, mark: char) -> Option<String> {
        let (user, (prefix, instance)) = (self.manager.user.as_ref(), parts(&self.name));
        let folder = |of_system: &str, in_home| {
            user.map_or(of_system.into(), |user| user.dir.join(in_home).display().to_string())
        };
        let unescaped = |text: &str| words::split(&text.replace('-', "/")).concat();
        let last_part = prefix.rsplit('-').next().unwrap_or_default();
        Some(match mark {
            'n' => self.name.clone(),
            'N' => self.name.trim_end_matches(".service").into(),
            'p' => prefix.into(),
            'P' => unescaped(prefix),
            'i' => instance.into(),
            'I' => unescaped(instance),
            'j' => last_part.into(),
            'J' => unescaped(last_part),
            'f' => format!("/{}", unescaped(if instance.is_empty() { prefix } else { instance })),
            'u' => user.map_or("root".into(), |user| user.name.clone()),
            'U' => user.map_or(0, |user| user.uid.as_raw()).to_string(),
            'G' => user.map_or(0, |user| user.gid.as_raw()).to_string(),
            'h' => user.map_or("/root".into(), |user| user.dir.display().to_string()),
            't' => self.manager.runtime_folder().display().to_string(),
            'S' => folder("/var/lib", ".local/state"),
            'C' => folder("/var/cache", ".cache"),
            'L' => folder("/var/log", ".local/state/log"),
            'E' => folder("/etc", ".config"),
            'D' => folder("/usr/share", ".local/share"),
            'T' => "/tmp".into(),
            'V' => "/var/tmp".into(),
            'H' => sysinfo::System::host_name().ok()?,
            _ => return None,
        })
    }

    fn environment_files(&self) -> Vec<(String, bool)> {
        let patterns =
            self.list("EnvironmentFile").into_iter().filter_map(|entry| self.expand(&entry.value));
        let read = patterns
            .map(|pattern| (pattern.trim_start_matches('-').to_owned(), pattern.starts_with('-')));
        read.filter(|(pattern, _)| pattern.starts_with('/')).collect()
    }

    /// What a user's manager takes from environment.d, but for values that name other variables.
    fn of_the_session(&self) -> Vec<String> {
        let folders = self.manager.user.iter().map(|user| user.dir.join(".config/environment.d"));
        let entries =
            drop_ins(folders).flat_map(|file| environment_file::read(&file).unwrap_or_default());
        let literal = entries.filter(|entry| !entry.value.contains('$'));
        literal.map(|entry| format!("{}={}", entry.name, entry.value)).collect()
    }

    pub fn definition(&self) -> Definition {
        let assignments = |key| {
            let is_one =
                |word: &String| word.split_once('=').is_some_and(|(name, _)| is_a_name(name));
            Vec::from_iter(self.all_words(key).into_iter().filter(is_one))
        };
        let mut command =
            self.list("ExecStart").last().map_or(Vec::new(), |entry| self.words(entry));
        let first = command.first().cloned().unwrap_or_default();
        let program = first.trim_start_matches(['-', '@', ':', '+', '!', '|']);
        let marks = &first[..first.len() - program.len()];
        // After the mark `@`, the second word is only the program's name for itself.
        let replaced = command.len().min(1 + usize::from(marks.contains('@')));
        command.splice(..replaced, (replaced > 0).then(|| program.into()));
        Definition {
            inherited: [self.of_the_session(), assignments("DefaultEnvironment")].concat(),
            environment: assignments("Environment"),
            environment_files: self.environment_files(),
            passed: self.all_words("PassEnvironment"),
            unset: self.all_words("UnsetEnvironment"),
            command,
            exemption: match () {
                () if marks.contains('+') => Exemption::Sandbox,
                () if marks.contains('!') && !marks.contains("!!") => Exemption::Account,
                () => Exemption::None,
            },
        }
    }

    /// Every line that sets or removes a variable, those that take precedence last.
    pub fn places(&self) -> Vec<LastAssignment> {
        let mut places = Vec::new();
        for entry in
            ["DefaultEnvironment", "Environment"].into_iter().flat_map(|key| self.list(key))
        {
            for (name, value) in self.words(entry).iter().filter_map(|word| word.split_once('=')) {
                places.push((Some(value.into()), self.place(name, entry)));
            }
        }
        let patterns = self.environment_files().into_iter();
        for file in patterns.flat_map(|(pattern, _)| environment_file::matching(&pattern)) {
            let mut is_shared = None;
            for entry in environment_file::read(&file).unwrap_or_default() {
                let text =
                    entry.text.filter(|_| !*is_shared.get_or_insert_with(|| self.shares(&file)));
                let text = text.map(|text| (Syntax::EnvironmentFile, text));
                let place = assignment(&entry.name, &(&file).into(), Some(entry.line), text);
                places.push((
                    Some(entry.value),
                    Assignment { precedence: Precedence::BelowRemoval, ..place },
                ));
            }
        }
        for entry in self.list("UnsetEnvironment") {
            let words = self.words(entry);
            let names = words.iter().filter_map(|word| word.split('=').next());
            // No later `Environment=` can outrank it.
            places.extend(names.map(|name| {
                (None, Assignment { precedence: Precedence::Final, ..self.place(name, entry) })
            }));
        }
        places
    }

    /// Whether another unit may read that environment file too. Every login reads /etc/environment.
    fn shares(&self, file: &Path) -> bool {
        // Our own transient units have its settings.
        let mut folders = self.manager.folders();
        folders.retain(|folder| !folder.ends_with("transient"));
        let beside =
            Vec::from_iter(folders.iter().flat_map(|folder| files::starting_with(folder, "")));
        let in_drop_ins =
            beside.iter().filter(|path| path.extension().is_some_and(|kind| kind == "d"));
        let in_drop_ins = in_drop_ins.flat_map(|folder| files::starting_with(folder, ""));
        let is_own = |other: &PathBuf| {
            let is_for_one = !other.to_string_lossy().contains("@.");
            is_for_one
                && self
                    .files
                    .iter()
                    .any(|path| path.canonicalize().ok() == other.canonicalize().ok())
        };
        let names_it = |other: &PathBuf| {
            let line = format!("{}\n", file.display());
            (files::text_or_empty(other) + "\n").replace('\r', "").contains(&line)
        };
        file == Path::new("/etc/environment")
            || beside
                .iter()
                .cloned()
                .chain(in_drop_ins)
                .any(|other| names_it(&other) && !is_own(&other))
    }

    /// A line is edited only if it has no other variable, and no update would write over the edit.
    fn place(&self, name: &str, entry: &Entry) -> Assignment {
        let Line { file, number, text } = &entry.line;
        let is_a_drop_in = file.parent().file_name() == format!("{}.d", self.name);
        let is_the_users =
            !["/usr/", "/lib/", "/run/"].iter().any(|prefix| file.0.starts_with(prefix));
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
        let is_there = self.list("ExecStart").pop()?.value.contains(name);
        is_there.then(|| assignment(name, &line.file, Some(line.number), None))
    }
}

/// The manager's own settings, and their drop-ins.
fn settings_of(manager: &Manager) -> Vec<PathBuf> {
    let name = if manager.user.is_some() { "user.conf" } else { "system.conf" };
    let of_user = manager.user.iter().map(|user| user.dir.join(".config/systemd"));
    let folders =
        of_user.chain(["/etc/systemd", "/run/systemd", "/usr/lib/systemd"].map(PathBuf::from));
    let main = folders.clone().map(|folder| folder.join(name)).find(|file| file.exists());
    main.into_iter()
        .chain(drop_ins(folders.map(|folder| folder.join(format!("{name}.d")))))
        .collect()
}

#[cfg(test)]
mod tests;
