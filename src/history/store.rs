//! The history's files: for each subject, its latest report and the last in which GPU work passed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use rocdxg_doctor_checks::facts::{Fact, Facts};
use rocdxg_doctor_checks::report::Report;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::input::{Saved, read_report};

const VERSION: u32 = 1;
const MOST_SUBJECTS: usize = 32;
/// A usual report has a tenth of this.
const MOST_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub enum Slot {
    Latest,
    Passed,
}

/// It stands for a subject, and says nothing about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub String);

/// The keys that a file has beside those of a saved report.
#[derive(Serialize, Deserialize)]
struct Label {
    history_version: u32,
    /// In seconds since 1970. A later version may have none.
    #[serde(default)]
    saved_at: i64,
}

pub struct Entry {
    pub time: DateTime<Utc>,
    pub facts: Facts,
}

pub struct Store {
    pub folder: PathBuf,
}

impl Store {
    fn file(&self, key: &Key, slot: Slot) -> PathBuf {
        let slot = match slot {
            Slot::Latest => "latest",
            Slot::Passed => "passed",
        };
        self.folder.join(format!("{}.{slot}.json", key.0))
    }

    pub fn load(&self, key: &Key, slot: Slot) -> Result<Option<Entry>> {
        let file = self.file(key, slot);
        let bytes = match files::read(&file, MOST_BYTES) {
            Fact::Known(bytes) => bytes,
            Fact::Absent => return Ok(None),
            Fact::Unknown(reason) => bail!(reason),
        };
        let damaged = || format!("{} is damaged", file.display());
        let label: Label = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(
            label.history_version <= VERSION,
            "{} is from a later release of rocdxg-doctor",
            file.display()
        );
        let time = DateTime::from_timestamp(label.saved_at, 0).with_context(damaged)?;
        match read_report(&bytes, 1, 0).0 {
            Saved::Sound(report) => Ok(Some(Entry { time, facts: *report.facts })),
            Saved::Damaged(_) | Saved::TooNew(_) => bail!(damaged()),
        }
    }

    /// It is not synced to the disk, which would take longer than a whole passive run.
    pub fn save(&self, key: &Key, slots: &[Slot], report: &Report) -> Result<()> {
        #[derive(Serialize)]
        struct File<'a> {
            #[serde(flatten)]
            label: Label,
            #[serde(flatten)]
            report: &'a Report,
        }
        let label = Label { history_version: VERSION, saved_at: Utc::now().timestamp() };
        let bytes = serde_json::to_vec(&File { label, report })?;
        ensure!(bytes.len() as u64 <= MOST_BYTES, "the report is too large");
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        for file in slots.iter().map(|slot| self.file(key, *slot)) {
            let old = files::read(&file, MOST_BYTES);
            let old = old.known().and_then(|bytes| serde_json::from_slice::<Label>(bytes).ok());
            ensure!(
                old.is_none_or(|label| label.history_version <= VERSION),
                "a later release wrote it"
            );
            // Only its owner can read a temporary file.
            let mut new = tempfile::Builder::new()
                .prefix(&format!("{}.", key.0))
                .tempfile_in(&self.folder)?;
            new.write_all(&bytes)?;
            new.persist(file)?;
        }
        for (_, files) in self.subjects().into_iter().skip(MOST_SUBJECTS) {
            files.into_iter().try_for_each(fs::remove_file)?;
        }
        Ok(())
    }

    pub fn latest_subject(&self) -> Option<Key> {
        self.subjects()
            .into_iter()
            .map(|(key, _)| key)
            .find(|key| self.file(key, Slot::Latest).exists())
    }

    /// With their files, the one that was examined last first.
    fn subjects(&self) -> Vec<(Key, Vec<PathBuf>)> {
        let mut all = HashMap::<Key, (Option<SystemTime>, Vec<PathBuf>)>::new();
        for name in files::list(&self.folder) {
            let is_a_key =
                |key: &&str| key.len() == 8 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
            let Some(key) = name.split('.').next().filter(is_a_key) else { continue };
            let (file, (newest, files)) =
                (self.folder.join(&name), all.entry(Key(key.into())).or_default());
            *newest =
                file.symlink_metadata().and_then(|metadata| metadata.modified()).ok().max(*newest);
            files.push(file);
        }
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, (newest, _))| Reverse(*newest));
        all.into_iter().map(|(key, (_, files))| (key, files)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    fn report() -> Report {
        rocdxg_doctor_checks::judge(
            serde_json::from_value(rig::recordings::load("torch").unwrap()).unwrap(),
        )
    }

    #[test]
    fn it_is_private_and_forgets_only_the_subjects_that_were_examined_longest_ago() {
        let (home, report) = (tempfile::tempdir().unwrap(), report());
        let store = Store { folder: home.path().join("history") };
        let key = |number: usize| Key(format!("{number:08x}"));
        let age = |number, slot| {
            let file = fs::File::open(store.file(&key(number), slot)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        };
        (0..MOST_SUBJECTS).for_each(|index| {
            store.save(&key(index), &[Slot::Latest, Slot::Passed], &report).unwrap()
        });
        [(0, Slot::Passed), (1, Slot::Latest), (1, Slot::Passed)]
            .into_iter()
            .for_each(|(number, slot)| age(number, slot));
        fs::write(store.folder.join("notes.txt"), "").unwrap();
        store.save(&key(99), &[Slot::Latest], &report).unwrap();

        assert_eq!(store.load(&key(0), Slot::Passed).unwrap().unwrap().facts, report.facts);
        assert!(store.load(&key(1), Slot::Passed).unwrap().is_none());
        assert_eq!(files::list(&store.folder).len(), 2 * MOST_SUBJECTS);
        let mode = |path: PathBuf| path.metadata().unwrap().mode() & 0o777;
        assert_eq!(
            (mode(store.folder.clone()), mode(store.file(&key(99), Slot::Latest))),
            (0o700, 0o600)
        );
    }

    #[test]
    fn a_damaged_file_is_replaced_and_one_from_a_later_release_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (store, key) = (Store { folder: folder.path().into() }, Key("0000000a".into()));
        for (text, error, is_replaced) in [
            ("{\"history_ver", "is damaged", true),
            ("{\"history_version\":2}", "later release", false),
        ] {
            fs::write(store.file(&key, Slot::Latest), text).unwrap();
            assert!(store.load(&key, Slot::Latest).err().unwrap().to_string().contains(error));
            assert_eq!(store.save(&key, &[Slot::Latest], &report()).is_ok(), is_replaced);
            assert_eq!(store.load(&key, Slot::Latest).is_ok(), is_replaced);
        }
    }
}
