use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::messages::clues::is_about_amd;
use crate::model::{Detection, Fault, Rule};

pub static FAULT: Fault = Fault::new(
    "triton-toolchain-missing",
    Detection::LogsOnly("It shows only when a program compiles a kernel with Triton."),
    "Triton cannot build its kernels, because a compiler or a header is missing",
    "Triton is the compiler for GPU code that torch.compile and vLLM use. When it starts, it \
     compiles a small C module. That needs gcc and Python's header files, and a newly installed \
     WSL distribution has neither.",
)
.signatures(&[
    Signature::new("Failed to find C compiler"),
    Signature::new("Python.h: No such file"),
    Signature::only_if("ld.lld", |line| line.contains("ROCm linker") && line.contains("not found")),
])
.rules(&[
    Rule::Excuse(|_, log| !is_about_amd(log)),
    Rule::Refines(|diagnosis, log, _| {
        if log.says(FAULT.id, "ld.lld") {
            diagnosis.fixed_by([name_the_linker()])
        } else {
            diagnosis
        }
    }),
    Rule::SparesTheProcess,
    Rule::ALSO_ON_LINUX,
])
.fixes(|context| vec![install(context)]);

fn install(context: &FixContext) -> Fix {
    let fix = Fix::new(
        "install-gcc-and-python-headers",
        "Install gcc and the header files for the distribution's Python",
    )
    .by_unlinked_user();
    match context.package_manager() {
        Some("apt") => fix.run("sudo apt install gcc python3-dev"),
        Some(dnf) => fix.run(format!("sudo {dnf} install gcc python3-devel")),
        None => fix,
    }
}

fn name_the_linker() -> Fix {
    Fix::new(
        "name-triton-linker",
        "Set TRITON_HIP_LLD_PATH to the path of ld.lld in ROCm's llvm/bin directory",
    )
    .by_user("ROCm/TheRock/issues/2006")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, fix_ids};

    #[test]
    fn the_fix_is_for_what_is_missing() {
        let fix = |error| {
            fix_ids(&Machine::log(&format!("torch 2.9.1+rocm7.2\n{error}")).assert_has(&FAULT))
        };
        assert_eq!(
            fix("RuntimeError: Failed to find C compiler."),
            ["install-gcc-and-python-headers"]
        );
        assert_eq!(fix("ROCm linker /opt/rocm/llvm/bin/ld.lld not found."), ["name-triton-linker"]);
        Machine::log("fatal error: Python.h: No such file or directory").assert_lacks(&FAULT);
    }
}
