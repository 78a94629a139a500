use super::prelude::*;
use crate::advice::common::report_upstream;
use crate::facts::TorchOperation;

const FIND_MODE: &str = "MIOPEN_FIND_MODE";

/// Only these standard ones are reported. A missing header of ROCm's has another cause.
static LACKS_A_HEADER: Clue = Clue::new(
    "clue:standard-header-missing",
    &[Signature::only_if(" file not found", |line| line.has("'limits'|'type_traits'|'cmath'"))],
);
/// A message with memvfs is about MIOpen's own files, which are not in the cache.
static LACKS_ITS_CACHE: Clue = Clue::new(
    "clue:miopen-cache",
    &[Signature::only_if("unable to open database file", |line| !line.has("memvfs"))],
);

pub static FAULT: Fault = Fault::new(
    "miopen-broken",
    Detection::Check(CheckId::Torch),
    "Convolutions fail in MIOpen",
    "PyTorch runs convolutions in MIOpen, ROCm's library for neural networks. The first time that \
     MIOpen meets a new input shape, it compiles and times several kernels (small GPU programs), \
     and keeps them in a cache. Image and audio models need convolutions, so they fail when MIOpen \
     does. Most language models do not need them.",
)
.signatures(
    SymptomKind::GpuError,
    &[
        Signature::only_if("HIPRTC_ERROR_COMPILATION", |line| line.has("MIOpen")),
        Signature::only_if("MIOpen Error: ", |line| !line.has("Warning")),
        Signature::new("miopenStatusUnknownError|miopenStatusInternalError"),
    ],
)
.reads(&[Input::Variable(FIND_MODE)])
.rules(&[
    Rule::Try(Order::First, |failed| {
        let is_untried = is_in_a_convolution(failed) && !failed.target.stack.has(&find_fast());
        Vec::from_iter(is_untried.then(find_fast))
    }),
    Rule::Explains(Basis::Output, |failed| {
        explain(failed).filter(|_| FAULT.is_shown(&failed.stack))
    }),
    Rule::Explains(Basis::Circumstances, explain),
    Rule::ProgramMayGoOn,
])
.clues(&[&LACKS_A_HEADER, &LACKS_ITS_CACHE])
.fit(by_its_words)
.also_on_linux()
.fixes(|_| vec![skip_the_search(), report_upstream()]);

pub(super) fn is_in_a_convolution(failed: &FailedTrial) -> bool {
    matches!(
        failed.operation(),
        Some(TorchOperation::Convolution | TorchOperation::VideoConvolution)
    )
}

fn explain(failed: &FailedTrial) -> Option<Diagnosis> {
    let operation = failed.operation().filter(|_| is_in_a_convolution(failed) && !failed.hung())?;
    let diagnosis = Diagnosis::fail(format!("PyTorch fails in the {operation}"));
    Some(by_its_words(diagnosis, &failed.stack.output, &failed.target.stack))
}

fn by_its_words(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let first = [
        LACKS_A_HEADER.is_in(log).then(|| install_headers(stack)),
        LACKS_ITS_CACHE.is_in(log).then(set_the_cache_aside),
    ];
    diagnosis.fixed_by(first.into_iter().flatten().chain((FAULT.fixes)(stack)))
}

/// 2 is FAST.
fn find_fast() -> EnvChange {
    EnvChange::set(FIND_MODE, "2")
}

pub(super) fn skip_the_search() -> Fix {
    Fix::new("miopen-find-fast", "Make MIOpen pick a kernel without compiling and timing them all")
        .changing(find_fast())
}

/// MIOpen's compiler needs the headers of the newest installed GCC, which on 22.04 is 12.
fn install_headers(stack: &Stack) -> Fix {
    let fix =
        Fix::new("install-cpp-headers", "Install the C++ headers that MIOpen's compiler needs");
    match (
        stack.distribution.as_ref().map(|distribution| &*distribution.codename),
        stack.package_manager(),
    ) {
        (Some("jammy"), _) => fix
            .run("sudo apt install libstdc++-12-dev")
            .by_user("ROCm/legacy-rocm-build/issues/1889"),
        (_, Some("apt")) => fix.run("sudo apt install g++"),
        (_, Some(dnf)) => fix.run(format!("sudo {dnf} install gcc-c++")),
        (_, None) => fix,
    }
}

fn set_the_cache_aside() -> Fix {
    let summary = "Rename the directories of MIOpen's cache and tuning results, in case they are \
                   damaged. MIOpen then makes new ones";
    let rename =
        |folder| format!("[ ! -e {folder} ] || mv -T --backup=numbered {folder} {folder}.old");
    Fix::new("set-miopen-cache-aside", summary)
        .run_all(["~/.cache/miopen", "~/.config/miopen"].map(rename))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::{Does, Machine, fix_ids};

    const IN_MIOPEN: Does =
        Does::Raise(TorchOperation::Convolution, "RuntimeError: miopenStatusUnknownError");

    #[test]
    fn the_cure_is_tested_and_other_operations_are_not_blamed_on_it() {
        let finding = Machine::recorded("miopen-broken").assert_has(&FAULT);
        assert!(
            finding.fixes[0].tested && finding.fixes[0].commands == ["export MIOPEN_FIND_MODE=2"]
        );
        Machine::recorded("torch-attention-nans").assert_lacks(&FAULT);
    }

    #[test]
    fn where_that_does_not_help_its_own_words_choose_the_fix() {
        let broken = Machine::recorded("torch").run(|_| IN_MIOPEN);
        for (line, fix) in [
            ("fatal error: 'limits' file not found", "install-cpp-headers"),
            (
                "MIOpen Error: Internal error while accessing SQLite database: unable to open database file",
                "set-miopen-cache-aside",
            ),
            ("open memvfs: unable to open database file", "report-upstream"),
            ("fatal error: 'rocrand/rocrand_xorwow.h' file not found", "report-upstream"),
        ] {
            let finding = broken.clone().printing(line).assert_has(&FAULT);
            assert_eq!((&*fix_ids(&finding)[0], finding.ruled_out.len()), (fix, 1));
        }
    }

    #[test]
    fn it_is_a_programs_cause_only_if_the_program_failed_in_rocm() {
        let severity = |end, output| {
            Machine::recorded("miopen-broken").watching(end, output).assert_has(&FAULT).severity
        };
        assert_eq!(severity(End::Exited(0), ""), Severity::Warn);
        assert_eq!(severity(End::Exited(1), "FileNotFoundError: model.bin"), Severity::Warn);
        assert_eq!(
            severity(End::Exited(1), "RuntimeError: miopenStatusUnknownError"),
            Severity::Fail
        );
    }
}
