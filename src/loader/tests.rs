//! Our resolution against the real loader's, over generated layouts.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const FOLDERS: [&str; 4] = ["a", "b", "c", "d"];

/// What lies under a library's name in one folder.
#[derive(Clone, Copy, Debug)]
enum Entry {
    Nothing,
    Library,
    Dangling,
    Foreign,
    Garbage,
    /// A link to the library of the next folder, so that `$ORIGIN` differs from the file's folder.
    Link,
}

#[derive(Clone, Debug)]
struct SearchPath {
    is_runpath: bool,
    by_origin: bool,
    folders: Vec<&'static str>,
}

/// The program needs libmid, which needs libleaf, which dlopens libplug.
#[derive(Clone, Debug)]
struct Layout {
    paths: [SearchPath; 3],
    entries: [[Entry; 4]; 3],
    library_path: Vec<&'static str>,
    preload_leaf_from: Option<&'static str>,
}

fn layouts() -> impl Strategy<Value = Layout> {
    let folders = || proptest::sample::subsequence(&FOLDERS[..], 0..=3).prop_shuffle();
    let path = (any::<bool>(), any::<bool>(), folders())
        .prop_map(|(is_runpath, by_origin, folders)| SearchPath { is_runpath, by_origin, folders });
    let entry = prop_oneof![
        3 => Just(Entry::Nothing), 14 => Just(Entry::Library), 1 => Just(Entry::Dangling),
        1 => Just(Entry::Foreign), 1 => Just(Entry::Garbage), 2 => Just(Entry::Link),
    ];
    let preload = proptest::option::weighted(0.2, proptest::sample::select(&FOLDERS[..]));
    (
        proptest::array::uniform3(path),
        proptest::array::uniform3(proptest::array::uniform4(entry)),
        folders(),
        preload,
    )
        .prop_map(|(paths, entries, library_path, preload_leaf_from)| Layout {
            paths,
            entries,
            library_path,
            preload_leaf_from,
        })
}

const NAMES: [&str; 3] = ["libmid.so", "libleaf.so", "libplug.so"];
const SOURCES: [(&str, &str); 4] = [
    ("plug", "int plug;"),
    ("leaf", "#include <dlfcn.h>\nvoid *leaf(void) { return dlopen(\"libplug.so\", RTLD_NOW); }"),
    ("mid", "void *leaf(void); void *mid(void) { return leaf(); }"),
    (
        "main",
        "#define _GNU_SOURCE\n#include <link.h>\n#include <stdio.h>\nvoid *mid(void);\n\
         static int show(struct dl_phdr_info *i, size_t n, void *d) { return puts(i->dlpi_name) < 0; }\n\
         int main(void) { mid(); return dl_iterate_phdr(show, 0); }",
    ),
];

fn cc(folder: &Path, arguments: &[&str]) {
    let output = Command::new("cc").current_dir(folder).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn compile(build: &Path) {
    for (name, source) in SOURCES {
        fs::write(build.join(format!("{name}.c")), source).unwrap();
        cc(build, &["-c", "-fPIC", &format!("{name}.c")]);
    }
    cc(build, &["-shared", "plug.o", "-o", "libplug.so", "-Wl,-soname,libplug.so"]);
}

fn lay_out(layout: &Layout, build: &Path, root: &Path) {
    let flags = |path: &SearchPath| {
        let base = if path.by_origin { "$ORIGIN/..".into() } else { root.display().to_string() };
        let folders: String = path.folders.iter().map(|f| format!(",-rpath,{base}/{f}")).collect();
        format!("-Wl,--{}-new-dtags{folders}", if path.is_runpath { "enable" } else { "disable" })
    };
    fs::create_dir(root.join("bin")).unwrap();
    let program = root.join("bin/main").display().to_string();
    cc(
        build,
        &[
            "-shared",
            "leaf.o",
            "-o",
            "libleaf.so",
            "-Wl,-soname,libleaf.so",
            &flags(&layout.paths[2]),
        ],
    );
    cc(
        build,
        &[
            "-shared",
            "mid.o",
            "-o",
            "libmid.so",
            "-Wl,-soname,libmid.so",
            "-L.",
            "-lleaf",
            &flags(&layout.paths[1]),
        ],
    );
    cc(
        build,
        &["main.o", "-o", &program, "-L.", "-lmid", "-Wl,-rpath-link,.", &flags(&layout.paths[0])],
    );
    for (name, entries) in NAMES.iter().zip(layout.entries) {
        let mut library = fs::read(build.join(name)).unwrap();
        for (index, entry) in entries.into_iter().enumerate() {
            fs::create_dir_all(root.join(FOLDERS[index])).unwrap();
            let path = root.join(FOLDERS[index]).join(name);
            library[4] = if matches!(entry, Entry::Foreign) { 1 } else { 2 };
            match entry {
                Entry::Nothing => Ok(()),
                Entry::Library | Entry::Foreign => fs::write(path, &library),
                Entry::Garbage => fs::write(path, [b'x'; 999]),
                Entry::Dangling => symlink("gone", path),
                Entry::Link => symlink(
                    format!("../{}/{name}", FOLDERS.get(index + 1).unwrap_or(&"gone")),
                    path,
                ),
            }
            .unwrap();
        }
    }
}

#[test]
fn resolution_agrees_with_the_real_loader() {
    let build = tempfile::tempdir().unwrap();
    compile(build.path());
    let mut runner = TestRunner::deterministic();
    let (mut routes, mut failures) = (Vec::new(), 0);
    for _ in 0..100 {
        let layout = layouts().new_tree(&mut runner).unwrap().current();
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        lay_out(&layout, build.path(), &root);
        let absolute = |folder: &&str| format!("{}/{folder}", root.display());
        let library_path = layout.library_path.iter().map(absolute).collect::<Vec<_>>().join(":");
        let preload =
            layout.preload_leaf_from.map_or(String::new(), |f| absolute(&f) + "/libleaf.so");
        let program = root.join("bin/main");

        let real = Command::new(&program)
            .env("LD_LIBRARY_PATH", &library_path)
            .env("LD_PRELOAD", &preload)
            .output()
            .unwrap();
        let printed = String::from_utf8(real.stdout).unwrap();
        let theirs =
            NAMES.map(|name| printed.lines().find(|line| line.ends_with(name)).map(PathBuf::from));

        let loader = Loader::new(&library_path, &preload, Path::new("/etc/ld.so.cache"));
        let mut image = loader.start(Some(&program), Vec::new());
        assert_eq!(image.failures.is_empty(), real.status.success(), "{layout:#?}");
        if !real.status.success() {
            failures += 1;
            continue;
        }
        image.dlopen("libplug.so", *image.loaded("libleaf.so").known().unwrap());
        let ours = NAMES.map(|name| image.loaded(name).known().map(|id| &image[*id]));
        assert_eq!(
            ours.map(|object| object.map(|object| object.path.clone())),
            theirs,
            "{layout:#?}"
        );
        routes.extend(ours.iter().flatten().map(|object| object.found_by));
    }
    for route in [FoundBy::Preload, FoundBy::Rpath, FoundBy::LibraryPath, FoundBy::Runpath] {
        assert!(routes.contains(&route), "no layout exercised {route:?}");
    }
    assert!(failures > 0, "no layout failed to load");
}

#[test]
fn the_cache_gives_what_ldconfig_lists() {
    let listing = Command::new("/sbin/ldconfig").arg("-p").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let cache = Cache::parse(fs::read("/etc/ld.so.cache").unwrap()).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for (name, path) in
        listing.lines().filter_map(|line| line.trim().split_once(" (libc6,x86-64) => "))
    {
        if seen.insert(name) {
            assert_eq!(cache.find(name), Some(path.into()));
        }
    }
    assert!(seen.contains("libc.so.6"));
    assert_eq!(cache.find("libc.so"), None);
}

#[test]
fn odd_files_give_an_unknown_with_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let sound = fs::read(std::env::current_exe().unwrap()).unwrap();
    fs::write(at("truncated.so"), &sound[..5000]).unwrap();
    fs::write(at("foreign.so"), [&sound[..18], &[183, 0], &sound[20..999]].concat()).unwrap();
    fs::write(at("cache"), b"glibc-ld.so.cache1.1\xff\xff\xff\xff").unwrap();
    symlink("loop.so", at("loop.so")).unwrap();
    symlink("gone", at("dangling.so")).unwrap();
    nix::unistd::mkfifo(&at("fifo.so"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::create_dir(at("folder.so")).unwrap();

    let open = |name, cache: &Path| {
        Loader::new(folder.path().to_str().unwrap(), "", cache)
            .start(None, Vec::new())
            .dlopen(name, MAIN)
    };
    for (name, reason) in [
        ("truncated.so", "is truncated"),
        ("foreign.so", "another CPU architecture"),
        ("loop.so", "symbolic links"),
        ("fifo.so", "not a regular file"),
        ("folder.so", "is a folder"),
    ] {
        let fact = open(name, &at("no-cache"));
        assert!(matches!(&fact, Fact::Unknown(why) if why.contains(reason)), "{name}: {fact:?}");
    }
    assert_eq!(open("dangling.so", &at("no-cache")), Fact::Absent);
    assert!(
        matches!(open("dangling.so", &at("cache")), Fact::Unknown(why) if why.ends_with("is damaged"))
    );
}
