//! What a library is, by its symbols and strings before its name.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rocdxg_doctor_checks::facts::{
    Bridge, DidsConf, Fact, FilePath, Generation, Library, Need, Package, Runtime, Version,
};

use super::dids;
use super::packages::Packages;
use crate::files;
use crate::loader::{Object, elf};

pub const SYSTEM_LIBRARIES: [&str; 4] =
    ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"];
const DXCORE: &str = "libdxcore.so";
/// The compiler may fold a longer constant's tail into the code, and does fold "librocdxg.so".
const DXG_MARKS: [&str; 3] = ["HSA_ENABLE_DXG_D", "/dev/dxg", "librocdxg.so"];
const HANDSHAKE: &str = "DxgAbiCheck";
const OVERRIDE_ASSERTION: &str = "HSA_OVERRIDE_GFX_VERSION may be needed";
const DIDS_CONF: &str = "dids.conf";
const RUNTIME_BUILD: &str = "ROCR BUILD ID: ";
const BRIDGE_BUILD: &str = "ROCDXG BUILD ID: ";
const THUNK_PREFIXES: [&str; 2] = ["hsaKmt", "amdgpu_"];
const MOST_LACKING: usize = 128;

/// The strings of a library that start with one of our marks.
#[derive(Default)]
struct Strings(BTreeSet<String>);

impl Strings {
    fn of(path: &Path) -> Self {
        static MARKS: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let single =
                [DXCORE, HANDSHAKE, OVERRIDE_ASSERTION, DIDS_CONF, RUNTIME_BUILD, BRIDGE_BUILD];
            let mut builder = AhoCorasick::builder();
            builder.match_kind(aho_corasick::MatchKind::LeftmostFirst);
            // The quickest to build. Its prefilter does the searching.
            builder.kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA));
            builder
                .build([&single[..], &DXG_MARKS, &THUNK_PREFIXES].concat())
                .expect("a few short patterns")
        });
        let mut found = BTreeSet::new();
        if let Some(file) = open(path) {
            elf::scan_constants(&file, |piece| {
                for mark in MARKS.find_iter(piece).take(1000) {
                    let rest = &piece[mark.start()..piece.len().min(mark.start() + 100)];
                    // A name that the piece cuts short is whole in the next one.
                    let end = memchr::memchr(0, rest).unwrap_or(mark.len());
                    found.insert(String::from_utf8_lossy(&rest[..end]).into_owned());
                }
            });
        }
        Self(found)
    }

    fn starting_with(&self, mark: &str) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(move |text| text.starts_with(mark))
    }

    fn has(&self, mark: &str) -> bool {
        self.starting_with(mark).next().is_some()
    }

    fn version_after(&self, mark: &str) -> Option<Version> {
        self.starting_with(mark)
            .find_map(|text| Version::leading(text[mark.len()..].trim_start_matches('"')))
    }
}

fn open(path: &Path) -> Option<File> {
    match files::open_regular(path) {
        Fact::Known(file) => Some(file),
        _ => None,
    }
}

pub struct InspectedRuntime {
    pub runtime: Runtime,
    strings: Rc<Strings>,
}

pub struct Inspector<'a> {
    packages: &'a Packages,
    /// Consumers often share a file.
    scanned: Memory<Strings>,
    /// Each one's real path, and the package that it is from.
    origins: Memory<(PathBuf, Option<Package>)>,
    releases: Memory<Option<Version>>,
    /// Also by the runtime that loads it, which decides what it lacks.
    bridges: RefCell<BTreeMap<(FilePath, Option<FilePath>), Bridge>>,
    versions_defined: Memory<Option<Vec<String>>>,
    versions_needed: Memory<Option<Vec<String>>>,
}

/// What was learnt of each file.
#[derive(Default)]
pub struct Memory<T>(RefCell<HashMap<OsString, Rc<T>>>);

impl<T> Memory<T> {
    pub fn of(&self, file: &Path, learn: impl FnOnce(&Path) -> T) -> Rc<T> {
        self.0.borrow_mut().entry(file.into()).or_insert_with(|| learn(file).into()).clone()
    }
}

impl<'a> Inspector<'a> {
    pub fn new(packages: &'a Packages) -> Self {
        Self {
            packages,
            scanned: Memory::default(),
            origins: Memory::default(),
            releases: Memory::default(),
            bridges: RefCell::default(),
            versions_defined: Memory::default(),
            versions_needed: Memory::default(),
        }
    }

    fn strings(&self, file: &FilePath) -> Rc<Strings> {
        self.scanned.of(file.as_path(), Strings::of)
    }

    pub fn library(&self, object: &Object) -> Library {
        let (file, package) = &*self.origins.of(&object.path, |path| {
            let file = path.canonicalize().unwrap_or(path.into());
            let package = self.packages.owner(&file);
            (file, package)
        });
        Library {
            path: tidy(&object.path).into(),
            found_by: object.found_by,
            package: package.clone(),
            file: file.as_path().into(),
        }
    }

    pub fn runtime(&self, object: &Object) -> InspectedRuntime {
        let library = self.library(object);
        let strings = self.strings(&library.file);
        let generation = if strings.has(DXCORE) {
            Generation::LegacyWsl
        } else if DXG_MARKS.iter().any(|mark| strings.has(mark)) {
            Generation::LoadsBridge
        } else {
            Generation::KfdOnly
        };
        let built_for =
            strings.starting_with(RUNTIME_BUILD).find_map(|id| Version::after("rocm-rel-", id));
        let runtime = Runtime {
            generation,
            hsa_version: strings.version_after(RUNTIME_BUILD),
            rocm: self
                .releases
                .of(library.file.as_path(), |_| rocm_release(&library))
                .filter(|rocm| {
                    built_for.is_none_or(|version| version.truncated(2) == rocm.truncated(2))
                })
                .or(built_for),
            has_abi_handshake: strings.has(HANDSHAKE),
            asserts_on_override: strings.has(OVERRIDE_ASSERTION)
                && generation == Generation::LegacyWsl,
            library,
        };
        InspectedRuntime { runtime, strings }
    }

    pub fn bridge(&self, object: &Object, runtime: Option<&InspectedRuntime>) -> Bridge {
        let library = self.library(object);
        let pair =
            (library.path.clone(), runtime.map(|runtime| runtime.runtime.library.file.clone()));
        let mut bridges = self.bridges.borrow_mut();
        let known =
            bridges.entry(pair).or_insert_with(|| self.read_bridge(library.clone(), runtime));
        Bridge { library, ..known.clone() }
    }

    fn read_bridge(&self, library: Library, runtime: Option<&InspectedRuntime>) -> Bridge {
        let strings = self.strings(&library.file);
        let exports = open(library.file.as_path()).and_then(|file| elf::exports(&file));
        let named = runtime.iter().flat_map(|runtime| {
            THUNK_PREFIXES.iter().flat_map(|prefix| runtime.strings.starting_with(prefix))
        });
        // The Ctx variants are the runtime's own KFD code, and a bare prefix is no name.
        let is_a_name = |name: &&str| {
            !name.ends_with("Ctx")
                && !THUNK_PREFIXES.contains(name)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let lacks = named
            .filter(is_a_name)
            .filter(|name| exports.as_ref().is_some_and(|exports| !exports.contains(*name)));
        Bridge {
            version: strings.version_after(BRIDGE_BUILD),
            lacks: lacks.take(MOST_LACKING).map(String::from).collect(),
            loads_dxcore: strings.has(DXCORE),
            reads_dids_conf: strings.has(DIDS_CONF),
            asserts_on_override: strings.has(OVERRIDE_ASSERTION),
            dids_conf: files::read(DidsConf::path_for(&library.path).as_path(), 1 << 20)
                .map(|bytes| dids::parse(&bytes)),
            library,
        }
    }

    pub fn missing_glibcxx<'o>(
        &self,
        libstdcxx: &Object,
        users: impl Iterator<Item = &'o Object>,
    ) -> Vec<Need> {
        let defined_in = |library: &Path| {
            self.versions_defined.of(library, |path| elf::versions_defined(&open(path)?))
        };
        let Some(defined) = &*defined_in(&libstdcxx.path) else { return Vec::new() };
        let highest_missing = |user: &Object| {
            let needed =
                self.versions_needed.of(&user.path, |path| elf::versions_needed(&open(path)?));
            let missing = needed
                .iter()
                .flatten()
                .filter(|name| name.starts_with("GLIBCXX_") && !defined.contains(name));
            let name = missing.max_by_key(|name| Version::after("GLIBCXX_", name))?.clone();
            let has_it =
                |file: &PathBuf| defined_in(file).iter().flatten().any(|listed| *listed == name);
            let on_disk = systems_libstdcxx().filter(has_it).map(FilePath::from);
            Some(Need { name, needed_by: tidy(&user.path).into(), on_disk })
        };
        users.filter_map(highest_missing).collect()
    }
}

/// The ROCm release that a runtime came with, by whatever its surroundings say.
fn rocm_release(library: &Library) -> Option<Version> {
    let (file, prefix) = (&library.file.0, library.file.parent().parent());
    // AMD's builds end in the release, as in libhsa-runtime64.so.1.18.70204.
    let from_suffix = library.suffix().and_then(|suffix| match suffix.parts() {
        [_, _, packed @ (10000..)] => {
            Some(Version::new([packed / 10000, packed / 100 % 100, packed % 100]))
        }
        _ => None,
    });
    let from_package = || {
        library.package.as_ref().filter(|package| package.name == "libhsa-runtime64-1")?.number()
    };
    let from_conda = || {
        let records = files::list(prefix.join("conda-meta").as_path());
        records.iter().find_map(|record| Version::leading(record.strip_prefix("rocr-runtime-")?))
    };
    from_suffix
        .or_else(|| {
            Version::leading(files::text_or_empty(prefix.join(".info/version").as_path()).trim())
        })
        .or_else(from_package)
        .or_else(from_conda)
        .or_else(|| Version::after("/core-", file).or(Version::after("/rocm-", file)))
        // Ollama's bundle is rocm_v7_2.
        .or_else(|| Version::after("/rocm.v", &file.replace('_', ".")))
        .map(|release| release.truncated(3))
}

/// The distribution's own, with links followed.
pub fn systems_libstdcxx() -> Option<PathBuf> {
    SYSTEM_LIBRARIES
        .iter()
        .find_map(|folder| Path::new(folder).join("libstdc++.so.6").canonicalize().ok())
}

/// The targets in the names of rocBLAS's kernel files, such as TensileLibrary_lazy_gfx1100.dat.
pub fn blas_targets(library_folder: &Path) -> Fact<Vec<String>> {
    targets_in(&library_folder.join("rocblas/library"))
}

/// The same for one copy of rocBLAS. Debian keeps each release's kernels in a folder of its number.
pub fn targets_of_blas(library: &Path) -> Fact<Vec<String>> {
    let (folder, name) = (library.parent().unwrap_or(library), FilePath::from(library));
    let major = name.file_name().split('.').nth(2).unwrap_or_default();
    let mut numbered = files::starting_with(folder.join("rocblas"), major).into_iter();
    let known = numbered.find_map(|folder| targets_in(&folder.join("library")).known().cloned());
    known.map_or_else(|| blas_targets(folder), Fact::Known)
}

fn targets_in(folder: &Path) -> Fact<Vec<String>> {
    let names = files::list(folder);
    let targets: BTreeSet<_> = names.iter().filter_map(|name| target_in(name)).collect();
    Fact::from(Some(Vec::from_iter(targets)).filter(|targets| !targets.is_empty()))
}

/// A target such as gfx90a, or a family such as gfx110X or gfx11-generic.
pub fn target_in(name: &str) -> Option<String> {
    let rest = &name[name.find("gfx")?..];
    let (target, after) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
    Some(target.replace("0x", "0X") + if after.contains("generic") { "-generic" } else { "" })
}

/// `path` without the `..` that `$ORIGIN` leaves in it, where that names the same file.
pub fn tidy(path: &Path) -> PathBuf {
    if !path.components().any(|part| part == Component::ParentDir) {
        return path.components().collect();
    }
    let real = path.parent().and_then(|folder| folder.canonicalize().ok()).zip(path.file_name());
    real.map_or(path.into(), |(folder, name)| folder.join(name))
}
