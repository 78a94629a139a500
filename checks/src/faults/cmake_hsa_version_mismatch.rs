use super::prelude::*;

const LIBRARY: &str = "libhsa-runtime64.so.1.";

pub static FAULT: Fault = Fault::new(
    "cmake-hsa-version-mismatch",
    Detection::LogsOnly("It appears only when you compile a program."),
    "CMake looks for a ROCm library that has another name on WSL",
    "A build stops because CMake cannot find ROCm's runtime, libhsa-runtime64. ROCm's CMake files \
     use the name that the library has on native Linux, including its full version number. Before \
     ROCm 7.2.1, the package for WSL installs the same library with a different number.",
)
.upstream("ROCm/legacy-rocm-build/issues/3606")
.signatures(
    SymptomKind::InstallFailed,
    &[Signature::only_if("hsa-runtime64::hsa-runtime64", |text| {
        text.has(LIBRARY) && text.has("references")
    })
    .and_next(2)],
)
.fit(with_its_name)
.fixes(|_| vec![link()]);

fn link() -> Fix {
    Fix::new(
        "link-hsa-runtime-name",
        "In /opt/rocm/lib, create a link from the name that CMake expects to the installed library",
    )
    .by_maintainer("ROCm/legacy-rocm-build/issues/3606")
}

fn with_its_name(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    let rest = log.showing(FAULT.id).find_map(|line| line.text.after(LIBRARY));
    let number = rest.and_then(|rest| rest.split(|c: char| !c.is_ascii_digit() && c != '.').next());
    let command = number.map(|number| number.trim_end_matches('.')).filter(|number| !number.is_empty()).map(|number| {
        format!("(cd /opt/rocm/lib && set -- {LIBRARY}* && test -f \"$1\" && sudo ln -s \"$1\" {LIBRARY}{number})")
    });
    diagnosis.fixed_by([link().run_all(command)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn the_link_gets_the_name_in_the_error() {
        let error = "The imported target \"hsa-runtime64::hsa-runtime64\" references the file\n\n  \"/opt/rocm/lib/libhsa-runtime64.so.1.13.60103\"";
        assert!(
            commands(&Machine::log(error).assert_has(&FAULT))[0]
                .ends_with(" libhsa-runtime64.so.1.13.60103)")
        );
        Machine::log("target_link_libraries(app hsa-runtime64::hsa-runtime64)")
            .assert_lacks(&FAULT);
    }
}
