//! Which libraries the system, a Python environment and an app would each load.

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{
    Consumer, ConsumerKind, Fact, FilePath, Generation, Library, Need, Runtime,
};
use rocdxg_doctor_checks::faults::is_rocm_library;
use rocdxg_doctor_checks::tables::releases::{
    FIRST_ROCM_WITH_IN_TREE_BRIDGE, FIRST_ROCM_WITH_VERSIONED_BRIDGE,
};

use super::libraries::{self, Inspector, Memory};
use super::packages::Packages;
use super::python::Environment;
use super::{lemonade, ollama};
use crate::files;
use crate::loader::{Image, Loader, MAIN, ObjectId};

const RUNTIME: &str = "libhsa-runtime64.so";
const HIP: &str = "libamdhip64.so";
const COMGR: &str = "libamd_comgr.so";
const PROFILER: &str = "librocprofiler-sdk.so";
const MOST_NEEDS: usize = 8;

pub struct Resolver<'a> {
    loader: &'a Loader,
    inspector: Inspector<'a>,
    pub rocm_folders: Vec<PathBuf>,
    /// The libraries that the user's program was seen to load.
    seen: &'a [PathBuf],
    /// What is beside each runtime, by its folder joined to a stem. Programs share the system's.
    companions: Memory<Vec<PathBuf>>,
}

/// The files in `folder` of the library that `stem` names, the least versioned first.
fn versions_in(folder: &Path, stem: &str) -> impl Iterator<Item = PathBuf> {
    let suffixes = ["", ".1", ".7", ".6", ".5", ".0"].into_iter();
    let names = suffixes.map(move |suffix| folder.join(format!("{stem}{suffix}")));
    names.filter(|file| file.symlink_metadata().is_ok())
}

/// The first of `names` that the loader finds, or fails on.
fn first_of(
    image: &mut Image,
    caller: ObjectId,
    names: impl IntoIterator<Item = PathBuf>,
) -> Fact<ObjectId> {
    let mut doubt = Fact::Absent;
    for name in names {
        match image.dlopen(&name.to_string_lossy(), caller) {
            Fact::Known(id) => return Fact::Known(id),
            unknown if doubt.is_absent() => doubt = unknown,
            _ => {}
        }
    }
    doubt
}

impl<'a> Resolver<'a> {
    pub fn new(
        loader: &'a Loader,
        packages: &'a Packages,
        rocm_folders: Vec<PathBuf>,
        seen: &'a [PathBuf],
    ) -> Self {
        Self {
            loader,
            inspector: Inspector::new(packages),
            rocm_folders,
            seen,
            companions: Memory::default(),
        }
    }

    /// What rocminfo would load, since that is what people take for "the system's ROCm".
    pub fn system(&self) -> Consumer {
        let installed = Some(PathBuf::from("/opt/rocm/bin/rocminfo"))
            .filter(|program| files::is_program(program));
        let program = files::linux_programs("rocminfo").next().or(installed);
        let image = self.loader.start(program.as_deref(), Vec::new());
        self.describe(ConsumerKind::System, program.as_deref(), image)
    }

    /// What `model` makes of a program. If the program was seen with another runtime or HIP, as it
    /// is when it loads one by a path of its own, the model is given the libraries that were seen.
    fn as_seen(&self, model: impl Fn(&[PathBuf]) -> Consumer) -> Consumer {
        let is = |file: &Path, stem| FilePath::from(file).file_name().starts_with(stem);
        let copies_of = |stem| self.seen.iter().filter(move |file| is(file, stem));
        let modelled = model(&[]);
        let agrees = |stem, library: Option<&Library>| {
            let is_it =
                |file: &PathBuf| library.is_some_and(|library| library.file.as_path() == file);
            copies_of(stem).next().is_none() || copies_of(stem).any(is_it)
        };
        let runtime = modelled.runtime.known().map(|runtime| &runtime.library);
        let links_what_it_loaded = modelled.links_rocm || copies_of(RUNTIME).next().is_none();
        match links_what_it_loaded && agrees(RUNTIME, runtime) && agrees(HIP, modelled.hip.known())
        {
            true => modelled,
            false => model(&Vec::from_iter(
                copies_of(RUNTIME).take(1).chain(copies_of(HIP).take(1)).cloned(),
            )),
        }
    }

    /// A process that runs `program`, and has loaded `libraries`.
    fn start(
        &self,
        program: &Path,
        launcher_path: Vec<PathBuf>,
        libraries: &[PathBuf],
    ) -> Image<'a> {
        let mut image = self.loader.start(Some(program), launcher_path);
        libraries.iter().for_each(|file| drop(image.dlopen(&file.to_string_lossy(), MAIN)));
        image
    }

    pub fn python(&self, environment: &Environment, named: bool) -> Consumer {
        Consumer { named, ..self.as_seen(|seen| self.model_python(environment, seen)) }
    }

    pub fn app(&self, program: &Path) -> Consumer {
        Consumer {
            named: true,
            is_script: files::is_script(program),
            ..self.as_seen(|seen| self.model_app(program, seen))
        }
    }

    fn model_python(&self, environment: &Environment, seen: &[PathBuf]) -> Consumer {
        // AMD's wheels load their libraries by full path before torch asks for them by name.
        let wheels = environment.wheel_library_folders();
        let mut image = self.start(&environment.interpreter, wheels.clone(), seen);
        let torch =
            environment.torch_folder().map(|torch| torch.join("lib")).filter(|lib| lib.is_dir());
        let stems = ["libtorch_global_deps.so", "libtorch_hip.so", "libc10_hip.so"];
        let entry_points = torch.iter().flat_map(|folder| stems.map(|stem| folder.join(stem)));
        let homes = || torch.iter().chain(&wheels);
        first_of(&mut image, MAIN, wheels.iter().flat_map(|folder| versions_in(folder, HIP)));
        entry_points.for_each(|file| drop(image.dlopen(&file.to_string_lossy(), MAIN)));
        let mut unloadable = None;
        for stem in [RUNTIME, HIP, PROFILER] {
            if image.loaded(stem).is_absent() && (stem != PROFILER || torch.is_some()) {
                let folders: Vec<_> =
                    if stem == PROFILER { torch.iter().collect() } else { homes().collect() };
                let bundled = first_of(
                    &mut image,
                    MAIN,
                    folders.into_iter().flat_map(|folder| versions_in(folder, stem)),
                );
                unloadable = unloadable.or(bundled
                    .get()
                    .err()
                    .filter(|_| stem == RUNTIME && !bundled.is_absent())
                    .map(Fact::unknown));
            }
        }
        let mut consumer =
            self.describe(ConsumerKind::Python, Some(&environment.interpreter), image);
        consumer.runtime = unloadable.unwrap_or(consumer.runtime);
        if let Fact::Known(runtime) = &mut consumer.runtime {
            runtime.rocm = environment.rocm_of(runtime.library.path.as_path()).or(runtime.rocm);
        }
        let triton = environment.package("triton").map(|triton| triton.join("backends/amd/lib"));
        consumer.other_runtimes =
            triton.iter().filter_map(|folder| self.runtime_in(folder)).collect();
        let in_wheels = homes()
            .map(|folder| libraries::blas_targets(folder))
            .find(|targets| targets.known().is_some());
        let as_packages = Some(environment.device_targets()).filter(|targets| !targets.is_empty());
        consumer.blas_targets =
            as_packages.map(Fact::Known).or(in_wheels).unwrap_or(consumer.blas_targets);
        consumer
    }

    fn model_app(&self, program: &Path, seen: &[PathBuf]) -> Consumer {
        let real = program.canonicalize().unwrap_or(program.into());
        let beside = real.parent().unwrap_or(&real).to_owned();
        let launcher_path = ollama::library_path(program)
            .or_else(|| lemonade::library_path(program))
            .unwrap_or_default();

        let mut image = self.start(program, launcher_path.clone(), seen);
        // ggml loads its back ends at run time, and they bring ROCm.
        let ggml = image
            .loaded("libggml.so")
            .known()
            .and_then(|id| image[*id].path.parent())
            .map(Path::to_owned);
        let of_package =
            ggml.iter().flat_map(|folder| files::starting_with(folder.join("ggml"), "backends"));
        let of_package =
            Vec::from_iter(of_package.chain(ggml.iter().map(|folder| folder.join("ggml"))));
        let homes = || launcher_path.iter().chain(&of_package).chain([&beside]);
        first_of(
            &mut image,
            MAIN,
            homes().flat_map(|folder| versions_in(folder, "libggml-hip.so")),
        );
        for stem in [RUNTIME, HIP] {
            if image.loaded(stem).is_absent() {
                first_of(
                    &mut image,
                    MAIN,
                    launcher_path.iter().flat_map(|folder| versions_in(folder, stem)),
                );
            }
        }
        self.describe(ConsumerKind::App, Some(program), image)
    }

    /// A copy under /opt that can use `/dev/dxg`, other than a legacy one that is in use.
    pub fn wsl_runtimes(&self, in_use: Option<&Runtime>) -> Vec<FilePath> {
        let legacy = in_use.filter(|runtime| runtime.generation == Generation::LegacyWsl);
        let runtimes = self.rocm_folders.iter().filter_map(|folder| self.runtime_in(folder));
        runtimes
            .filter(|runtime| runtime.generation != Generation::KfdOnly)
            .filter(|runtime| {
                legacy.is_none_or(|legacy| legacy.library.file != runtime.library.file)
            })
            .map(|runtime| runtime.library.path)
            .take(1)
            .collect()
    }

    /// The file that a program with no folders of its own gets for the runtime's bare name.
    pub fn runtime_under_bare_name(&self) -> Option<FilePath> {
        let mut image = self.loader.start(None, Vec::new());
        let id = *image.dlopen(RUNTIME, MAIN).known()?;
        Some(self.inspector.library(&image[id]).file)
    }

    fn runtime_in(&self, folder: &Path) -> Option<Runtime> {
        let mut image = self.loader.start(None, Vec::new());
        let id = *first_of(&mut image, MAIN, versions_in(folder, RUNTIME)).known()?;
        Some(self.inspector.runtime(&image[id]).runtime)
    }

    /// Completes an image with what a program of that kind would go on to load, and describes it.
    fn describe(&self, kind: ConsumerKind, program: Option<&Path>, mut image: Image) -> Consumer {
        let is_needed = |failure: &crate::loader::Failure| {
            failure.name.starts_with(HIP) || failure.name.starts_with(RUNTIME)
        };
        let links_rocm = !image.loaded(RUNTIME).is_absent() || image.failures.iter().any(is_needed);
        let loads_profiler = image.loaded(PROFILER).known().is_some();
        let lacks = |image: &Image, stem| {
            kind != ConsumerKind::System && image.failures.iter().any(|f| f.name.starts_with(stem))
        };
        let mut missing_libraries = self.missing_libraries(&image);

        let runtime_id = match image.loaded(RUNTIME) {
            Fact::Absent if !lacks(&image, RUNTIME) => {
                let installed =
                    self.rocm_folders.iter().flat_map(|folder| versions_in(folder, RUNTIME));
                first_of(
                    &mut image,
                    MAIN,
                    [format!("{RUNTIME}.1").into(), RUNTIME.into()].into_iter().chain(installed),
                )
            }
            loaded => loaded,
        };
        let inspected = runtime_id.clone().map(|id| self.inspector.runtime(&image[id]));
        let caller = runtime_id.known().copied().unwrap_or(MAIN);
        let bridge_id =
            match inspected.known().filter(|i| i.runtime.generation == Generation::LoadsBridge) {
                Some(inspected) => first_of(&mut image, caller, bridge_names(&inspected.runtime)),
                None => Fact::Absent,
            };
        let dxcore = image.dlopen("libdxcore.so", bridge_id.known().copied().unwrap_or(caller));
        if kind == ConsumerKind::System {
            // rocminfo's own needs say nothing about other programs.
            missing_libraries = self.missing_libraries(&image);
            missing_libraries.retain(|need| need.needed_by.file_name().starts_with(RUNTIME));
        }

        // Only a HIP or a profiler that comes from the same place as the runtime belongs with it.
        let home = inspected
            .known()
            .map(|inspected| PathBuf::from(inspected.runtime.library.path.parent().0));
        let is_private = home.as_ref().is_some_and(|home| self.rocm_folders.contains(home))
            || (links_rocm && kind == ConsumerKind::Python);
        let links_all_it_uses = links_rocm && kind == ConsumerKind::App;
        let mut companion = |stem: &'static str, suffixes: &[&str]| match image.loaded(stem) {
            Fact::Absent if !(links_all_it_uses || lacks(&image, stem)) => {
                let beside = home.iter().flat_map(|home| {
                    let list = |_: &Path| versions_in(home, stem).collect();
                    self.companions.of(&home.join(stem), list).to_vec()
                });
                let suffixes = if is_private { &[] } else { suffixes };
                let by_name = suffixes.iter().map(|suffix| format!("{stem}{suffix}").into());
                first_of(&mut image, MAIN, beside.chain(by_name))
            }
            loaded => loaded,
        };
        let hip = companion(HIP, &[".7", ".6"]);
        let profiler = companion(PROFILER, &[".1", ".0", ""]);
        let libstdcxx = image.loaded("libstdc++.so");
        let users = [&runtime_id, &bridge_id, &hip]
            .into_iter()
            .filter_map(Fact::known)
            .map(|id| &image[*id]);
        let library = |id: Fact<ObjectId>| id.map(|id| self.inspector.library(&image[id]));
        let blas = image.loaded("librocblas.so").known().map(|id| &image[*id].path);
        Consumer {
            kind,
            program: program.map(FilePath::from),
            named: false,
            is_script: false,
            links_rocm,
            search_path: image
                .inherited_path(caller)
                .iter()
                .map(|folder| FilePath::from(libraries::tidy(folder)))
                .collect(),
            missing_glibcxx: libstdcxx
                .known()
                .map(|id| self.inspector.missing_glibcxx(&image[*id], users))
                .unwrap_or_default(),
            bridge: bridge_id
                .clone()
                .map(|id| self.inspector.bridge(&image[id], inspected.known())),
            dxcore: library(dxcore),
            hip: library(hip.clone()),
            libstdcxx: library(libstdcxx),
            profiler: library(profiler),
            loads_profiler,
            missing_libraries,
            other_runtimes: Vec::new(),
            folders_for_libraries: image.folders_for_libraries.iter().map(FilePath::from).collect(),
            damaged_files: image.damaged_files.iter().map(FilePath::from).collect(),
            comgr: image.loaded(COMGR).known().map(|id| libraries::tidy(&image[*id].path).into()),
            blas_targets: match (blas, home) {
                (Some(blas), _) => libraries::targets_of_blas(blas),
                (_, home) => home.map_or(Fact::Absent, |folder| libraries::blas_targets(&folder)),
            },
            runtime: inspected.map(|inspected| inspected.runtime),
        }
    }

    fn missing_libraries(&self, image: &Image) -> Vec<Need> {
        let mut needs: Vec<Need> = Vec::new();
        let of_rocm = |failure: &&crate::loader::Failure| {
            failure.reason.is_none()
                && failure.name != "libdxcore.so"
                && (is_rocm_library(&failure.name)
                    || image[failure.needed_by].path.to_string_lossy().contains(RUNTIME))
        };
        for failure in image.failures.iter().filter(of_rocm) {
            if needs.len() < MOST_NEEDS && needs.iter().all(|need| need.name != failure.name) {
                let on_disk = self
                    .rocm_folders
                    .iter()
                    .map(|folder| folder.join(&failure.name))
                    .find(|file| file.is_file());
                needs.push(Need {
                    name: failure.name.clone(),
                    needed_by: libraries::tidy(&image[failure.needed_by].path).into(),
                    on_disk: on_disk.map(FilePath::from),
                });
            }
        }
        needs
    }
}

/// What a runtime of this age asks the loader for, in order.
fn bridge_names(runtime: &Runtime) -> Vec<PathBuf> {
    let is_at_least =
        |release| runtime.has_abi_handshake && runtime.rocm.is_none_or(|rocm| rocm >= release);
    let mut names = vec![PathBuf::from("librocdxg.so")];
    if is_at_least(FIRST_ROCM_WITH_VERSIONED_BRIDGE) {
        names.insert(0, "librocdxg.so.1".into());
    }
    if is_at_least(FIRST_ROCM_WITH_IN_TREE_BRIDGE) {
        let beside: Vec<_> =
            names.iter().map(|name| runtime.library.path.parent().as_path().join(name)).collect();
        names.extend(beside);
    }
    names
}
