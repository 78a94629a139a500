//! Which file glibc's loader would load for a name, worked out without loading anything.
//!
//! Not modelled: `glibc-hwcaps` subfolders, `-z nodefaultlib`, and secure-execution mode.

pub mod cache;
pub mod elf;
#[cfg(test)]
mod tests;
mod window;

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cache::Cache;
use elf::{Dynamic, Unloadable};
use rocdxg_doctor_checks::facts::{Fact, FoundBy};

use crate::files;
use crate::launch::Launch;

const MULTIARCH: &str = "lib/x86_64-linux-gnu";
const MOST_CACHE_BYTES: u64 = 8 << 20;
/// Where the x86-64 ABI puts the loader.
const ITSELF: &str = "/lib64/ld-linux-x86-64.so.2";
const MOST_OBJECTS: usize = 1000;

type Candidate = (PathBuf, FoundBy);

/// What every process on the machine shares.
pub struct Loader {
    library_path: String,
    preload: Vec<String>,
    cache: Fact<Cache>,
    /// The value of `$LIB`, which also says which folders are searched by default.
    lib: &'static str,
    /// What is at each path that was looked at, since programs share most of their libraries.
    opened: RefCell<HashMap<OsString, Result<Object, Miss>>>,
    /// The system's own places for each name that was asked for.
    of_system: RefCell<HashMap<String, Rc<[Candidate]>>>,
}

impl Loader {
    pub fn new(library_path: &str, preload: &str, cache: &Path) -> Self {
        let damaged = || Fact::Unknown(format!("{} is damaged", cache.display()));
        Self {
            library_path: library_path.into(),
            preload: preload
                .split([':', ' '])
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect(),
            cache: files::read(cache, MOST_CACHE_BYTES)
                .and_then(|bytes| Cache::parse(bytes).map_or_else(damaged, Fact::Known)),
            lib: if Path::new("/usr").join(MULTIARCH).is_dir() { MULTIARCH } else { "lib64" },
            opened: RefCell::default(),
            of_system: RefCell::default(),
        }
    }

    fn open(&self, path: &Path, found_by: FoundBy) -> Result<Object, Miss> {
        let mut opened = self.opened.borrow_mut();
        let known =
            opened.entry(path.into()).or_insert_with(|| Object::open(path.into(), found_by));
        known.clone().map(|object| Object { found_by, ..object })
    }

    /// The cache's entry, and then the default folders.
    fn system_candidates(&self, name: &str) -> Rc<[Candidate]> {
        let find = || {
            let cached = self.cache.known().and_then(|cache| cache.find(name));
            let defaults = [("/", self.lib), ("/usr", self.lib), ("/", "lib"), ("/usr", "lib")]
                .map(|(root, lib)| (PathBuf::from_iter([root, lib, name]), FoundBy::DefaultFolder));
            // The loader answers to its own name, whether or not it is in any of those places.
            let itself =
                ITSELF.ends_with(&format!("/{name}")).then(|| (ITSELF.into(), FoundBy::FullPath));
            cached
                .map(|path| (path, FoundBy::Cache))
                .into_iter()
                .chain(defaults)
                .chain(itself)
                .collect()
        };
        self.of_system.borrow_mut().entry(name.into()).or_insert_with(find).clone()
    }

    /// This machine's, for a program that is started so.
    pub fn for_launch(launch: &Launch) -> Self {
        let folders = std::env::join_paths(launch.paths("LD_LIBRARY_PATH")).unwrap_or_default();
        let preload = launch.get("LD_PRELOAD").unwrap_or_default().to_string_lossy();
        Self::new(&folders.to_string_lossy(), &preload, Path::new("/etc/ld.so.cache"))
    }

    /// A process that runs `program`, or one with no paths of its own if that is not an ELF file.
    /// `launcher_path` is what its launcher puts before `LD_LIBRARY_PATH`.
    pub fn start(&self, program: Option<&Path>, launcher_path: Vec<PathBuf>) -> Image<'_> {
        let real = program.and_then(|program| program.canonicalize().ok());
        let opened = real.and_then(|path| self.open(&path, FoundBy::FullPath).ok());
        let mut image = Image {
            loader: self,
            launcher_path,
            objects: vec![opened.unwrap_or_else(Object::blank)],
            failures: Vec::new(),
            folders_for_libraries: Vec::new(),
            damaged_files: Vec::new(),
        };
        for name in &self.preload {
            let known = image.objects.len();
            if image.map(name, MAIN, true).known().is_some_and(|id| id.0 >= known) {
                image.objects[known].found_by = FoundBy::Preload;
            }
        }
        image.load_dependencies(0);
        image
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ObjectId(usize);
pub const MAIN: ObjectId = ObjectId(0);

#[derive(Clone)]
pub struct Object {
    pub path: PathBuf,
    pub found_by: FoundBy,
    inode: (u64, u64),
    dynamic: Rc<Dynamic>,
    /// The names by which it was asked for.
    names: Vec<String>,
    /// The object that needed it, and whose RPATH it inherits. Nothing needs what dlopen loads.
    needed_by: Option<ObjectId>,
}

#[derive(Clone)]
enum Miss {
    Absent,
    /// The loader goes on to the next folder.
    PassedOver(String),
    /// The loader gives up.
    Fatal(String),
    /// The loader gives up on a folder too.
    Folder(PathBuf),
}

impl Object {
    fn blank() -> Self {
        Self {
            path: PathBuf::new(),
            found_by: FoundBy::FullPath,
            inode: (0, 0),
            dynamic: Rc::default(),
            names: vec![],
            needed_by: None,
        }
    }

    fn open(path: PathBuf, found_by: FoundBy) -> Result<Self, Miss> {
        let file = match files::open_any(&path) {
            Fact::Known(file) => file,
            Fact::Absent => return Err(Miss::Absent),
            Fact::Unknown(reason) => return Err(Miss::PassedOver(reason)),
        };
        let fatal = |what: &str| Miss::Fatal(format!("{} {what}", path.display()));
        let metadata = file.metadata().map_err(|_| fatal("cannot be examined"))?;
        if metadata.is_dir() {
            return Err(Miss::Folder(path));
        }
        if !metadata.is_file() {
            return Err(fatal("is not a regular file"));
        }
        let dynamic = elf::dynamic(&file).map_err(|error| match error {
            Unloadable::Foreign => Miss::PassedOver(format!(
                "{} is built for another CPU architecture",
                path.display()
            )),
            Unloadable::Damaged => fatal("is truncated, or not an ELF file"),
        })?;
        Ok(Self {
            path,
            found_by,
            inode: (metadata.dev(), metadata.ino()),
            dynamic: dynamic.into(),
            ..Self::blank()
        })
    }

    /// Whether it is some version of the library that `stem` names, such as `libamdhip64.so`.
    fn is(&self, stem: &str) -> bool {
        let file_name = self.path.file_name().and_then(|name| name.to_str());
        file_name
            .into_iter()
            .chain(self.dynamic.soname.as_deref())
            .any(|name| name.starts_with(stem))
    }

    /// An object with a RUNPATH has no RPATH, whatever its file says.
    fn rpath(&self) -> Option<&str> {
        self.dynamic.rpath.as_deref().filter(|_| self.dynamic.runpath.is_none())
    }
}

/// A dependency that could not be loaded.
pub struct Failure {
    pub name: String,
    pub needed_by: ObjectId,
    /// `None` where there is simply no such file.
    pub reason: Option<String>,
}

/// The libraries of one imagined process.
pub struct Image<'a> {
    loader: &'a Loader,
    launcher_path: Vec<PathBuf>,
    objects: Vec<Object>,
    pub failures: Vec<Failure>,
    /// The folders that stood where a library was looked for.
    pub folders_for_libraries: Vec<PathBuf>,
    /// The files that stood there, and that the loader gave up on.
    pub damaged_files: Vec<PathBuf>,
}

impl std::ops::Index<ObjectId> for Image<'_> {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }
}

impl Image<'_> {
    /// What `dlopen(name)` would load if `caller` called it, with everything that that needs.
    pub fn dlopen(&mut self, name: &str, caller: ObjectId) -> Fact<ObjectId> {
        let known = self.objects.len();
        let opened = self.map(name, caller, false);
        self.load_dependencies(known);
        opened
    }

    /// The first loaded version of the library that `stem` names, or why one that is needed is not.
    pub fn loaded(&self, stem: &str) -> Fact<ObjectId> {
        let failure = || {
            self.failures.iter().filter(|f| f.name.starts_with(stem)).find_map(|f| f.reason.clone())
        };
        match self.objects.iter().skip(1).position(|object| object.is(stem)) {
            Some(index) => Fact::Known(ObjectId(index + 1)),
            None => failure().map_or(Fact::Absent, Fact::Unknown),
        }
    }

    /// The folders that `id` searches only because of how it came to be loaded.
    pub fn inherited_path(&self, id: ObjectId) -> Vec<PathBuf> {
        let inherited = self.rpath_chain(id).into_iter().filter(|(owner, _)| *owner != id);
        inherited.map(|(_, folder)| folder).chain(self.launcher_path.iter().cloned()).collect()
    }

    /// Breadth first, as the loader goes.
    fn load_dependencies(&mut self, first: usize) {
        let mut queue: VecDeque<_> = (first..self.objects.len()).map(ObjectId).collect();
        while let Some(id) = queue.pop_front().filter(|_| self.objects.len() < MOST_OBJECTS) {
            for name in &self[id].dynamic.clone().needed {
                let known = self.objects.len();
                let failure = |reason| Failure { name: name.clone(), needed_by: id, reason };
                match self.map(name, id, true) {
                    Fact::Known(new) => queue.extend((new.0 >= known).then_some(new)),
                    Fact::Absent => self.failures.push(failure(None)),
                    Fact::Unknown(why) => self.failures.push(failure(Some(why))),
                }
            }
        }
    }

    fn map(&mut self, name: &str, requester: ObjectId, is_needed: bool) -> Fact<ObjectId> {
        let answers_to = |o: &Object| {
            o.dynamic.soname.as_deref() == Some(name) || o.names.iter().any(|n| n == name)
        };
        if let Some(index) = self.objects.iter().position(answers_to) {
            return Fact::Known(ObjectId(index));
        }
        self.search(name, requester).map(|object| {
            let index =
                self.objects.iter().position(|known| known.inode == object.inode).unwrap_or_else(
                    || {
                        self.objects
                            .push(Object { needed_by: is_needed.then_some(requester), ..object });
                        self.objects.len() - 1
                    },
                );
            self.objects[index].names.push(name.into());
            ObjectId(index)
        })
    }

    fn search(&mut self, name: &str, requester: ObjectId) -> Fact<Object> {
        let mut doubt = None;
        let of_system = (!name.contains('/')).then(|| self.loader.system_candidates(name));
        let own = self.own_candidates(name, requester);
        for (path, found_by) in own.iter().chain(of_system.as_deref().unwrap_or_default()) {
            match self.loader.open(path, *found_by) {
                Ok(object) => return Fact::Known(object),
                Err(Miss::Absent) => {}
                Err(Miss::PassedOver(reason)) => doubt = doubt.or(Some(reason)),
                Err(Miss::Fatal(reason)) => {
                    self.damaged_files
                        .extend((!self.damaged_files.contains(path)).then(|| path.clone()));
                    return Fact::Unknown(reason);
                }
                Err(Miss::Folder(path)) => {
                    let reason = format!("{} is a folder", path.display());
                    self.folders_for_libraries.push(path);
                    return Fact::Unknown(reason);
                }
            }
        }
        let cache_fault = match &self.loader.cache {
            Fact::Unknown(reason) if !name.contains('/') => Some(reason.clone()),
            _ => None,
        };
        doubt.or(cache_fault).map_or(Fact::Absent, Fact::Unknown)
    }

    /// The places that come before the system's.
    fn own_candidates(&self, name: &str, requester: ObjectId) -> Vec<Candidate> {
        if name.contains('/') {
            return vec![(self.expand(name, requester), FoundBy::FullPath)];
        }
        let runpath = self[requester].dynamic.runpath.as_deref().unwrap_or_default();
        let library_path = [
            self.launcher_path.clone(),
            self.folders(&self.loader.library_path, MAIN, &[':', ';']),
        ]
        .concat();
        let within = |folders: Vec<PathBuf>, by| {
            folders.into_iter().map(move |folder| (folder.join(name), by))
        };
        within(
            self.rpath_chain(requester).into_iter().map(|(_, folder)| folder).collect(),
            FoundBy::Rpath,
        )
        .chain(within(library_path, FoundBy::LibraryPath))
        .chain(within(self.folders(runpath, requester, &[':']), FoundBy::Runpath))
        .collect()
    }

    /// The RPATHs of `requester`, of those that needed it, and of the program. A RUNPATH on the
    /// requester turns them all off.
    fn rpath_chain(&self, requester: ObjectId) -> Vec<(ObjectId, PathBuf)> {
        if self[requester].dynamic.runpath.is_some() {
            return Vec::new();
        }
        let ancestors = std::iter::successors(Some(requester), |id| self[*id].needed_by);
        let owners = ancestors.filter(|id| *id != MAIN).chain([MAIN]);
        let own = |id: ObjectId| {
            self.folders(self[id].rpath().unwrap_or_default(), id, &[':'])
                .into_iter()
                .map(move |f| (id, f))
        };
        owners.flat_map(own).collect()
    }

    /// An empty entry means the working folder, but an empty list means nothing.
    fn folders(&self, list: &str, owner: ObjectId, separators: &[char]) -> Vec<PathBuf> {
        let entries = list.split(separators).filter(|_| !list.is_empty());
        entries
            .map(|entry| self.expand(if entry.is_empty() { "." } else { entry }, owner))
            .collect()
    }

    fn expand(&self, entry: &str, owner: ObjectId) -> PathBuf {
        let origin = self[owner].path.parent().unwrap_or(Path::new(".")).to_string_lossy();
        let tokens = [("ORIGIN", &*origin), ("LIB", self.loader.lib), ("PLATFORM", "x86_64")];
        let expanded = tokens.iter().filter(|_| entry.contains('$')).fold(
            entry.to_owned(),
            |entry, (token, value)| {
                entry.replace(&format!("${{{token}}}"), value).replace(&format!("${token}"), value)
            },
        );
        std::path::absolute(&expanded).unwrap_or(expanded.into())
    }
}
