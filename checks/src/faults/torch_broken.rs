use super::prelude::*;
use crate::advice::common::print_the_install;
use crate::advice::python::{Pip, interpreter};
use crate::evidence::trials::Series;
use crate::facts::Step;
use crate::symptoms::no_gpu::may_be_about_torch;
use crate::symptoms::values::missing_library;
use crate::text::shell::quote;

const OPEN_MPI: &str = "libopenmpi3";
/// Open MPI on Ubuntu 24.04, with what its libraries link to.
const NOBLE_OPEN_MPI: &str =
    "libopenmpi3t64 libhwloc15 libevent-core-2.1-7t64 libevent-pthreads-2.1-7t64";

/// Libraries that ROCm builds of torch take from the system, and their packages on Ubuntu 22.04
/// and 24.04. On 24.04 apt picks the renamed package by itself.
const UBUNTU_PACKAGES: [(&str, &str); 8] = [
    ("libatomic.so.1", "libatomic1"),
    ("libdw.so.1", "libdw1"),
    ("libjpeg.so.8", "libjpeg-turbo8"),
    ("libmpi.so.40", OPEN_MPI),
    ("libmpi_cxx.so.40", OPEN_MPI),
    ("libnuma.so.1", "libnuma1"),
    ("libquadmath.so.0", "libquadmath0"),
    ("libtbb.so.12", "libtbb12"),
];

pub static FAULT: Fault = Fault::new(
    "torch-broken",
    Detection::Check(CheckId::Torch),
    "PyTorch fails to import, or to use the GPU",
    "Importing torch, or using the GPU through it, raised an error that matches no known fault. \
     The doctor does not suggest reinstalling torch, because the cause is usually another package. \
     Also, torchvision, torchaudio and vLLM each need the version of torch that they came with.",
)
.signatures(
    SymptomKind::MissingLibrary,
    &[Signature::only_if("torch._", |line| {
        // Old programs still import that one, which no current release has.
        line.has("ModuleNotFoundError|No module named") && !line.has("torch._six")
    })],
)
.condition(|stack| Holds::no_if(!may_be_about_torch(stack)))
.rules(&[Rule::Explains(Basis::Ending, explain)])
.fit(half_installed)
.fixes(fixes);

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    // Where HIP refuses our worker too, that is the one root cause.
    let hip_refuses = failed.target.results.series.iter().any(Series::is_a_hip_refusal);
    let error = failed.trial.observed.refusal.as_ref();
    let diagnosis = match error.and_then(|error| missing_library(&error.message)) {
        Some(name) => Diagnosis::fail(format!(
            "PyTorch needs {name}, which is not on Linux's library search path"
        ))
        .fixed_by([install_library(name, &failed.target.stack)]),
        None if hip_refuses && failed.stage().step != Step::Import => return None,
        None => {
            Diagnosis::fail(format!("PyTorch {}, although ROCm's runtime works", failed.error()))
        }
    };
    (failed.route() == Route::Torch).then(|| diagnosis.because_all(failed.failing_size()))
}

pub(super) fn install_library(name: &str, stack: &Stack) -> Fix {
    let fix = Fix::new("install-system-library", format!("Install the package that has {name}"));
    let codename = stack.distribution.as_ref().map_or("", |distribution| &distribution.codename);
    let is_listed = ["jammy", "noble"].contains(&codename);
    let package = UBUNTU_PACKAGES.iter().find(|(library, _)| is_listed && *library == name);
    match (package, stack.package_manager()) {
        (Some((_, OPEN_MPI)), _) if codename == "noble" => unpack_open_mpi(),
        _ if name.starts_with("libmpi") && stack.distribution.is_none() => Fix::new(
            "examine-the-machine",
            "Install Open MPI. Its package can harm ROCm on some releases of Ubuntu, so run this \
             on the machine for the right commands",
        )
        .run("rocdxg-doctor run --python python3"),
        (Some((_, package)), _) => fix.run(format!("sudo apt install {package}")),
        (None, Some("apt")) => {
            Fix { summary: format!("{}. These commands find its name", fix.summary), ..fix }
                .run("sudo apt install apt-file && sudo apt-file update")
                .run(format!("apt-file search {}", quote(name)))
        }
        (None, Some(dnf)) => {
            fix.run(format!("sudo {dnf} install {}", quote(&format!("{name}()(64bit)"))))
        }
        (None, None) => fix,
    }
}

/// The package depends on UCX, which depends on Ubuntu's own ROCm.
fn unpack_open_mpi() -> Fix {
    let summary = "Unpack Open MPI into ~/openmpi-for-torch, and put it on the library path of the \
                   shell that starts the program. Installing its package would bring in Ubuntu's \
                   ROCm 5.7, which can hide yours";
    let unpack = r#"for deb in *.deb; do dpkg -x "$deb" . || exit; done"#;
    Fix::new("unpack-open-mpi", summary)
        .run("mpi=~/openmpi-for-torch")
        .run(format!(
            r#"sudo apt update; mkdir -p "$mpi" && (cd "$mpi" && apt download {NOBLE_OPEN_MPI} && {unpack})"#
        ))
        .run(r#"lib="$mpi/usr/lib/x86_64-linux-gnu""#)
        .run(r#"export LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}""#)
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let work = r#"import torch; print(torch.ones(9, device="cuda").sum())"#;
    let traceback = Fix::new("show-torch-error", "See the whole error, and where it comes from")
        .run(format!("{} -c '{work}'", interpreter(stack)));
    let pip = Pip::of(stack);
    let conflicts = (!pip.is_new()).then(|| {
        Fix::new("check-python-packages", "List the packages that are missing or in conflict")
            .run(pip.command("check"))
    });
    [traceback].into_iter().chain(conflicts).collect()
}

fn half_installed(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    if !log.shows(FAULT.id) {
        return diagnosis;
    }
    let summary = "A part of PyTorch is missing: it is too old, or only half installed".into();
    let fresh = print_the_install(
        "Install PyTorch in a new virtual environment. This command prints a script that does so",
    );
    Diagnosis { summary, ..diagnosis }.inferred().fixed_by([fresh])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, commands, fix_ids};

    #[test]
    fn an_error_that_a_known_fault_explains_is_not_this_one() {
        Machine::recorded("torch-broken").assert_has(&FAULT);
        Machine::recorded("torch-no-kernels").assert_lacks(&FAULT);
    }

    #[test]
    fn an_unexplained_error_replaces_nothing() {
        let finding = Machine::recorded("torch-broken").assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["show-torch-error", "check-python-packages"]);
    }

    #[test]
    fn a_library_that_the_system_lacks_is_named() {
        let lacking = |error| {
            let import = Does::Refuse(Step::Import, error).through(Route::Torch);
            Machine::recorded("torch").run(import.always()).assert_has(&FAULT)
        };
        let mpi =
            lacking("OSError: libmpi_cxx.so.40: cannot open shared object file: No such file");
        assert_eq!(
            mpi.summary,
            "PyTorch needs libmpi_cxx.so.40, which is not on Linux's library search path"
        );
        assert_eq!(fix_ids(&mpi), ["unpack-open-mpi"]);
        let numa = lacking("OSError: libnuma.so.1: cannot open shared object file");
        assert_eq!(commands(&numa), ["sudo apt install libnuma1"]);
        let other = lacking("ImportError: libx;y.so: cannot open shared object file");
        assert_eq!(commands(&other)[1], "apt-file search 'libx;y.so'");
    }
}
