use super::prelude::*;

const V2_RUNNER: &str = "VLLM_USE_V2_MODEL_RUNNER";

pub static FAULT: Fault = Fault::new(
    "vllm-uva-unavailable",
    Detection::Check(CheckId::Frameworks),
    "vLLM's V2 model runner needs pinned memory, which vLLM turns off on WSL",
    "vLLM stops as it starts, with an error about UVA. Its V2 model runner needs pinned memory, \
     which is memory that is locked in RAM, but vLLM turns pinned memory off on WSL. This affects \
     releases from about 0.20 until September 2026. Setting VLLM_WSL2_ENABLE_PIN_MEMORY=1 fixes it \
     on NVIDIA GPUs, but vLLM 0.25.1 ignores that variable on ROCm.",
)
.upstream("vllm-project/vllm/issues/49861")
.signatures(SymptomKind::GpuError, &[Signature::new("UVA is not available")])
.reads(&[Input::Variable(V2_RUNNER), Input::Variable("VLLM_WSL2_ENABLE_PIN_MEMORY")])
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let vllm = run
        .python_on_wsl()?
        .0
        .vllm
        .as_ref()
        .filter(|vllm| vllm.has_uva_runner && !vllm.pins_on_rocm)?;
    let is_affected =
        (Version::new([0, 20])..Version::new([0, 29])).contains(&Version::leading(&vllm.version)?);
    let may_pick_it = !matches!(run.facts.variable(V2_RUNNER), Fact::Known("0") | Fact::Unknown(_));
    (is_affected && may_pick_it).then(|| {
        let version = &vllm.version;
        Diagnosis::info(format!(
            "vLLM {version} may stop with \"UVA is not available\" if it picks its V2 model runner"
        ))
        .inferred()
    })
}

fn fixes(_: &Stack) -> Vec<Fix> {
    vec![
        Fix::new("upgrade-vllm", "Upgrade vLLM").by_maintainer("vllm-project/vllm/pull/56908"),
        Fix::new("use-v1-model-runner", "Make vLLM use its V1 model runner")
            .changing(EnvChange::set(V2_RUNNER, "0")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn the_v1_runner_or_a_newer_release_avoids_it() {
        let old = || Machine::recorded("old-frameworks");
        old().assert_has(&FAULT);
        old().set(V2_RUNNER, "0").assert_lacks(&FAULT);
        old().vllm(|vllm| vllm.version = "0.29.0".into()).assert_lacks(&FAULT);
    }
}
