//! Lemonade, which downloads llama.cpp and a ROCm into its cache, and joins them when it starts one.

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::Version;

use super::places;
use crate::launch::Launch;
use crate::{files, text};

const STABLE: &str = "rocm-stable";
/// Its default channel first. Older releases had only the last.
const BACK_ENDS: [&str; 3] = [STABLE, "rocm-nightly", "rocm"];

pub fn is_launcher(program: &Path) -> bool {
    ["lemond", "lemonade", "lemonade-server"].iter().any(|name| program.ends_with(name))
}

/// The llama-server for ROCm in the user's cache, or else in the service's.
pub fn server(launch: &Launch) -> Option<PathBuf> {
    let users = places::folder_in("XDG_CACHE_HOME", launch)
        .or_else(|| Some(places::home(launch)?.join(".cache")));
    let caches = [
        places::folder_in("LEMONADE_CACHE_DIR", launch),
        users.map(|cache| cache.join("lemonade")),
        Some("/var/cache/lemonade".into()),
    ];
    caches.iter().flatten().find_map(|cache| server_in(cache))
}

pub fn server_in(cache: &Path) -> Option<PathBuf> {
    let back_ends = Some(cache.join("bin/llamacpp")).filter(|folder| places::is_local(folder))?;
    BACK_ENDS.iter().find_map(|name| {
        // An archive may unpack into a folder of its own.
        let top = back_ends.join(name);
        let folders = [top.clone(), top.join("build/bin")].into_iter().chain(places::entries(&top));
        folders
            .map(|folder| folder.join("llama-server"))
            .find(|program| places::is_local_program(program))
    })
}

/// What Lemonade puts before `LD_LIBRARY_PATH`, if `program` is one of its back ends for ROCm.
pub fn library_path(program: &Path) -> Option<Vec<PathBuf>> {
    let is_a_back_end = |folder: &&Path| {
        BACK_ENDS.iter().any(|name| folder.ends_with(Path::new("bin/llamacpp").join(name)))
    };
    let back_end = program.ancestors().find(is_a_back_end)?;
    let downloads = back_end.ancestors().nth(2)?;
    let mut folders = if back_end.ends_with(STABLE) { runtime(downloads) } else { Vec::new() };
    folders.push(program.parent()?.into());
    Some(folders)
}

/// The folders of the newest ROCm that it has downloaded. Of one release, it prefers the wheels.
fn runtime(downloads: &Path) -> Vec<PathBuf> {
    let of_archive = |install: PathBuf| (vec![install.join("lib")], install);
    let of_wheels = |install: PathBuf| {
        let listed = files::text_or_empty(install.join("runtime_paths.txt"));
        (text::lines(&listed).take(places::MOST_ENTRIES).map(PathBuf::from).collect(), install)
    };
    let usable = |(folders, install): (Vec<PathBuf>, PathBuf)| {
        let folders: Vec<_> = folders
            .into_iter()
            .flat_map(|folder| [folder.clone(), folder.join("llvm/lib")])
            .filter(|folder| folder.is_absolute() && places::is_local(folder))
            .collect();
        // Such as gfx120X-7.14.0.
        let release = install.file_name()?.to_str()?.rsplit('-').next().and_then(Version::leading);
        (!folders.is_empty()).then_some((release, folders))
    };
    let archives = places::entries(&downloads.join("therock")).into_iter().map(of_archive);
    let wheels = places::entries(&downloads.join("therock-wheels")).into_iter().map(of_wheels);
    let newest = archives.chain(wheels).filter_map(usable).max_by_key(|(release, _)| *release);
    newest.map(|(_, folders)| folders).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::places::tests::home_with;
    use super::*;

    #[test]
    fn only_the_stable_channel_gets_a_runtime_and_live_wheels_come_first() {
        let (home, mut launch) = home_with(&[
            ("bin/llamacpp/rocm-stable/llama-b1/llama-server", ""),
            ("bin/therock/gfx1151-7.9.0/lib/a", ""),
            ("bin/therock/gfx1151-7.14.0/lib/llvm/lib/a", ""),
            ("bin/therock-wheels/gfx1151-7.14.0/runtime_paths.txt", "/no/such/folder\n"),
            ("core/lib/a", ""),
        ]);
        let at = |name: &str| home.path().join(name);
        launch.set("LEMONADE_CACHE_DIR", home.path());
        let (server, own) = (server(&launch).unwrap(), "bin/llamacpp/rocm-stable/llama-b1");
        let archive = ["lib", "lib/llvm/lib"].map(|lib| at("bin/therock/gfx1151-7.14.0").join(lib));
        assert_eq!(library_path(&server).unwrap(), [&archive[..], &[at(own)]].concat());

        let list = at("bin/therock-wheels/gfx1151-7.14.0/runtime_paths.txt");
        std::fs::write(list, format!("{}\r\n\r\n", at("core/lib").display())).unwrap();
        assert_eq!(library_path(&server).unwrap(), [at("core/lib"), at(own)]);

        let nightly = at("bin/llamacpp/rocm-nightly");
        assert_eq!(library_path(&nightly.join("llama-server")).unwrap(), [nightly]);
        assert_eq!(library_path(&at("bin/llamacpp/vulkan/llama-server")), None);
    }
}
