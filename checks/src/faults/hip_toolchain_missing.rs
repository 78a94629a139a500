use super::prelude::*;
use crate::symptoms::clues::AMDROCM_PACKAGES;
use crate::tables::releases::FIRST_ROCM_WITH_IN_TREE_BRIDGE;

pub static FAULT: Fault = Fault::new(
    "hip-toolchain-missing",
    Detection::LogsOnly("The headers and the compiler are not needed to run GPU programs."),
    "A build cannot find HIP's headers or its compiler",
    "Compiling a program for ROCm needs the header files of HIP, ROCm's programming interface. \
     They are in separate development packages, which are not installed with ROCm's runtime. CMake \
     also needs the path of ROCm's clang++ compiler, which is not in ROCm's bin directory, and it \
     does not accept the hipcc wrapper instead.",
)
.signatures(
    SymptomKind::InstallFailed,
    &[
        Signature::only_if("hip/hip_runtime", |line| line.has("not found|No such file")),
        Signature::only_if("CMAKE_HIP_COMPILER", |text| text.has("not a full path|hipcc wrapper"))
            .and_next(4),
        Signature::new("No CMAKE_HIP_COMPILER could be found"),
        Signature::only_if("hipcc: ", |line| line.has("not found|No such file")),
    ],
)
.fit(for_wheels)
.also_on_linux()
.fixes(fixes);

/// AMD's wheels bring no repository that apt could install from.
fn for_wheels(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    let has_only_wheels =
        stack.rocm >= Some(FIRST_ROCM_WITH_IN_TREE_BRIDGE) && !AMDROCM_PACKAGES.is_in(log);
    let summary = "Install ROCm's development files the same way that you installed ROCm: with \
                   pip, rocm[devel] of the same release, or with apt, amdrocm-core-dev";
    if has_only_wheels {
        diagnosis.fixed_by([Fix::new("install-hip-headers", summary)])
    } else {
        diagnosis
    }
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let headers = Fix::new(
        "install-hip-headers",
        "Install the development packages of the ROCm that you have",
    );
    let (headers, compiler) = match stack.rocm.map(|version| version.truncated(2)) {
        Some(rocm) if rocm >= FIRST_ROCM_WITH_IN_TREE_BRIDGE => {
            let target = stack.gfx.map_or(String::new(), |gfx| format!("-{gfx}"));
            let install = format!("sudo apt install amdrocm-core-dev{rocm}{target}");
            (
                headers.run(install).by_unlinked_user(),
                format!("/opt/rocm/core-{rocm}/lib/llvm/bin/clang++"),
            )
        }
        Some(_) => {
            (headers.run("sudo apt install rocm-hip-sdk"), "/opt/rocm/llvm/bin/clang++".into())
        }
        None => {
            let summary = format!(
                "{}: rocm-hip-sdk up to ROCm 7.2, or amdrocm-core-dev from 7.14",
                headers.summary
            );
            (Fix { summary, ..headers }, "the clang++ in ROCm's lib/llvm/bin".into())
        }
    };
    vec![
        headers,
        Fix::new("name-hip-compiler", format!("Set CMake's CMAKE_HIP_COMPILER to {compiler}")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn the_packages_are_those_of_the_release() {
        let packages = |stack| {
            commands(
                &Machine::log(&format!("{stack}\n'hip/hip_runtime.h' file not found"))
                    .assert_has(&FAULT),
            )
        };
        assert_eq!(
            packages("amdrocm7.14-gfx1102"),
            ["sudo apt install amdrocm-core-dev7.14-gfx1102"]
        );
        assert_eq!(packages("ROCm 7.2.4"), ["sudo apt install rocm-hip-sdk"]);
        assert!(packages("").is_empty() && packages("torch 2.14.0+rocm10.1.0").is_empty());
        Machine::log("#include <hip/hip_runtime.h>").assert_lacks(&FAULT);
    }
}
