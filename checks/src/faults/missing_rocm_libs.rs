use super::prelude::*;
use super::torch_broken::install_library;
use crate::advice::system;
use crate::facts::{ConsumerKind, Need};
use crate::symptoms::clues::{AMDROCM_PACKAGES, TORCH};
use crate::symptoms::failures::LIBRARY_NOT_FOUND;
use crate::symptoms::values::missing_library;
use crate::variables::LIBRARY_PATH;

const TENSORFLOW_LACKS_SOME: &str = "Cannot dlopen some GPU libraries";

pub static FAULT: Fault = Fault::new(
    "missing-rocm-libs",
    Detection::Check(CheckId::Runtime),
    "A ROCm library that the program needs cannot be found",
    "The program cannot load one of ROCm's libraries. It may have been built for another ROCm \
     release, or the ROCm installation may be incomplete. The library may also be in a directory \
     that is not on Linux's library search path.",
)
.upstream("ROCm/legacy-rocm-build/issues/6053")
.signatures(
    SymptomKind::MissingLibrary,
    &[
        Signature::only_if(": cannot open shared object file", names_a_rocm_library),
        Signature::new(TENSORFLOW_LACKS_SOME),
    ],
)
.reads(&[Input::Variable(LIBRARY_PATH)])
// Plain TensorFlow prints this about NVIDIA's libraries, and PyTorch apps often import it.
.condition(|stack| {
    let is_the_programs_own =
        LIBRARY_NOT_FOUND.says("libllama|libggml|libtorch|libc10", &stack.output);
    Holds::no_if(is_the_programs_own && !stack.output.shows(FAULT.id)).unless(
        stack.output.says(FAULT.id, TENSORFLOW_LACKS_SOME)
            && !LIBRARY_NOT_FOUND.is_in(&stack.output)
            && (!stack.is_amd || TORCH.is_in(&stack.output)),
    )
})
.rules(&[
    Rule::StopsStartup(stops_rocr),
    Rule::EachTarget(|target| Vec::from_iter(stops_the_program(target))),
    Rule::Try(Order::Usual, changes_to_try),
    Rule::CuredBy(cured_by),
])
.fit(refine)
.fixes(|_| vec![install_matching_release()]);

fn stops_rocr(target: &Target) -> Option<Diagnosis> {
    let all = target.consumer.missing_libraries.iter();
    match &target.consumer.runtime {
        Fact::Known(runtime) => {
            let own: Vec<_> = all.filter(|need| need.needed_by == runtime.library.path).collect();
            Some(diagnose(&own)?.expecting_cure(own.first().copied().and_then(add_its_folder)))
        }
        // Without one on the system either, ROCm is simply not installed.
        Fact::Absent => target.facts.system_runtime().and(diagnose(&all.collect::<Vec<_>>())),
        Fact::Unknown(_) => None,
    }
}

/// Libraries that only an app or PyTorch lacks, if it was not run.
fn stops_the_program(target: &Target) -> Option<Diagnosis> {
    let check = match target.consumer.kind {
        _ if target.has_finding_under(CheckId::Runtime) => return None,
        _ if target.consumer.runtime.is_absent() => return None,
        ConsumerKind::App => CheckId::Frameworks,
        _ if target.may_have_rocm_torch() && !target.torch_was_run() => CheckId::Torch,
        _ => return None,
    };
    Some(diagnose(&Vec::from_iter(&target.consumer.missing_libraries))?.inferred().under(check))
}

fn diagnose(needs: &[&Need]) -> Option<Diagnosis> {
    let first = needs.first()?;
    let summary = format!(
        "{} needs {}, which is not on Linux's library search path",
        first.needed_by.file_name(),
        first.name
    );
    let on_disk = add_its_folder(first).map(Fix::for_change);
    let diagnosis = Diagnosis::fail(summary)
        .because_all(needs.iter().map(|need| format!("{} needs {}", need.needed_by, need.name)))
        .because_all(first.on_disk.iter().map(|file| format!("The library exists at {file}")));
    Some(diagnosis.fixed_by(on_disk.into_iter().chain([install_matching_release()])))
}

fn add_its_folder(need: &Need) -> Option<EnvChange> {
    Some(EnvChange::prepend(LIBRARY_PATH, need.on_disk.as_ref()?.parent()))
}

fn changes_to_try(failed: &FailedTrial) -> Vec<EnvChange> {
    let needs = failed.target.consumer.missing_libraries.iter();
    needs.filter(|_| failed.health == Health::NoGpu).filter_map(add_its_folder).collect()
}

fn cured_by(failed: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    let folder = change.prepended_to(LIBRARY_PATH)?;
    Some(
        Diagnosis::fail(format!(
            "{} cannot find a library that it needs, which is in {folder}",
            failed.route()
        ))
        .fixed_by([]),
    )
}

fn install_matching_release() -> Fix {
    Fix::new(
        "install-matching-rocm",
        "Install the ROCm release that the program was built for, or a build of the program for \
         this release",
    )
}

/// Whether `name` is a file of ROCm's, other than librocdxg.
pub fn is_rocm_library(name: &str) -> bool {
    const FAMILIES: [&str; 7] =
        ["libroc", "libhip", "libamd", "libhsa", "libMIOpen", "librccl", "libmigraphx"];
    FAMILIES.iter().any(|family| name.position_of(family) == Some(0)) && !name.has("librocdxg")
}

/// AMD's newer packages are not on the library search path. An older soname needs another release.
fn refine(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let other = log.showing(LIBRARY_NOT_FOUND.key).find_map(|line| missing_library(&line.text));
    if let Some(name) = other.filter(|_| !log.shows(FAULT.id)) {
        let summary =
            format!("The program needs {name}, which is not on Linux's library search path");
        let diagnosis = Diagnosis { is_likeliest: false, also_possible: Vec::new(), ..diagnosis };
        return diagnosis.saying(summary).fixed_by([install_library(name, stack)]);
    }
    let is_older =
        ["libamdhip64.so.5", "libamdhip64.so.6"].iter().any(|name| log.says(FAULT.id, name));
    match log.rocm.filter(|_| AMDROCM_PACKAGES.is_in(log) && !is_older && stack.install.is_none()) {
        Some(rocm) => {
            let fix = Fix::new(
                "register-rocm-libraries",
                "Add this ROCm's libraries to Linux's library search path",
            );
            diagnosis.fixed_by([system::register_libraries(fix, rocm).by_unlinked_user()])
        }
        None if log.says(FAULT.id, TENSORFLOW_LACKS_SOME) => {
            let summary = "Use AMD's tensorflow-rocm for the installed ROCm release. The plain \
                           tensorflow package is for NVIDIA GPUs";
            diagnosis.fixed_by([Fix::new("install-rocm-tensorflow", summary)])
        }
        None => diagnosis,
    }
}

fn names_a_rocm_library(line: &str) -> bool {
    // librocdxg looks for the runtime's unversioned name, and carries on without it.
    let is_optional = |name: &str| name.has("aqlprofile|librccl-net");
    missing_library(line).is_some_and(|name| is_rocm_library(name) && !is_optional(name))
        && !line.has("dlopen libhsa-runtime64.so|hsa_loader_init")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Consumer;
    use crate::testing::{Does, Machine};

    #[test]
    fn it_is_predicted_from_the_files_and_overruled_by_a_torch_that_works() {
        let machine = || Machine::recorded("torch-missing-library");
        assert!(!machine().assert_has(&FAULT).inferred);
        assert!(machine().passive().assert_has(&FAULT).inferred);
        machine().run(|_| Does::Pass).assert_lacks(&FAULT);
    }

    #[test]
    fn a_copy_off_the_path_is_tried() {
        let on_disk = |consumer: &mut Consumer| {
            consumer
                .missing_libraries
                .iter_mut()
                .for_each(|need| need.on_disk = Some("/x/libroc.so".into()));
        };
        let machine = Machine::recorded("torch-missing-library").consumers(on_disk);
        let finding = machine
            .run(Does::FindNoGpu.through(Route::Torch).until(LIBRARY_PATH))
            .assert_has(&FAULT);
        assert_eq!(finding.summary, "PyTorch cannot find a library that it needs, which is in /x");
        assert!(finding.fixes[0].tested);
    }

    #[test]
    fn only_rocms_own_libraries_count_in_a_log() {
        Machine::log("ImportError: libhipblas.so.2: cannot open shared object file")
            .assert_has(&FAULT);
        Machine::log("ImportError: libGL.so.1: cannot open shared object file")
            .assert_lacks(&FAULT);
    }

    #[test]
    fn amds_newer_packages_only_need_registering() {
        let fix = |name| {
            let text = format!("amdrocm7.14-gfx1102\n{name}: cannot open shared object file");
            Machine::log(&text).assert_has(&FAULT).fixes[0].commands.concat()
        };
        assert!(
            fix("libamdhip64.so.7").contains("/opt/rocm/core-7.14/lib")
                && fix("libamdhip64.so.6").is_empty()
        );
        Machine::log("librccl-net.so: cannot open shared object file").assert_lacks(&FAULT);
    }
}
