use crate::facts::{CheckId, Version};
use crate::fix::python::Pip;
use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::model::{Detection, Diagnosis, Fault, Rule, Run};

pub static FAULT: Fault = Fault::new(
    "jax-kfd-check",
    Detection::Check(CheckId::Frameworks),
    "This version of JAX cannot find the GPU on WSL",
    "Before version 0.9.1, JAX's ROCm plugin counts GPUs in /sys/class/kfd, which WSL does not \
     have. It finds none, so JAX runs on the CPU or crashes.",
)
.upstream("ROCm/librocdxg/issues/5")
.signatures(&[
    Signature::only_if("Jax plugin configuration error", |line| line.contains("rocm")),
    Signature::new("No AMD GPUs were found"),
])
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let (python, severity) = run.python_on_wsl()?;
    let plugin = python.jax_rocm_plugin.as_ref()?;
    (plugin.number()? < Version::new([0, 9, 1])).then(|| {
        Diagnosis::new(
            severity,
            format!(
                "{plugin} will find no GPU, because it looks in /sys/class/kfd, which WSL does not \
                 have"
            ),
        )
        .inferred()
    })
}

fn fixes(context: &FixContext) -> Vec<Fix> {
    let packages = "--upgrade 'jax>=0.9.1' jax-rocm7-plugin jax-rocm7-pjrt";
    let fix = Pip::of(context).install("upgrade-jax", "Install JAX 0.9.1 or later", packages);
    vec![fix.by_maintainer("ROCm/librocdxg/issues/5")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_plugin_knows_wsl_from_0_9_1() {
        assert!(Machine::recorded("old-frameworks").assert_has(&FAULT).summary.contains("0.8.0"));
        Machine::recorded("torch").assert_lacks(&FAULT);
    }
}
