use super::prelude::*;
use crate::advice::jax::{self, FIRST_JAX_FOR_WSL};
use crate::advice::python::Pip;

const REPORT: &str = "ROCm/librocdxg/issues/5";
const NO_GPUS: &str = "No AMD GPUs were found";
/// JAX logs this for any exception in a plugin.
const PLUGIN_FAILED: &str = "Jax plugin configuration error";

static JAX: Clue = Clue::new("clue:jax", &[Signature::new("jax|ROCm plugin init")]);
static OLD_JAX: Clue = Clue::new("clue:old-jax", &[Signature::only_if("jax", names_an_old_one)]);
static CURRENT_JAX: Clue = Clue::new(
    "clue:current-jax",
    &[Signature::only_if("jax", names_a_current_one), Signature::new("xla_rocm10")],
);
static OTHER_EXCEPTION: Clue = Clue::new(
    "clue:jax-other-exception",
    &[Signature::only_if("Error: ", |line| {
        ![NO_GPUS, PLUGIN_FAILED, " backend"].iter().any(|words| line.contains(words))
    })],
);

pub static FAULT: Fault = Fault::new(
    "jax-kfd-check",
    Detection::Check(CheckId::Frameworks),
    "This version of JAX cannot find the GPU on WSL",
    "Before version 0.9.1, JAX's ROCm plugin counts GPUs in /sys/class/kfd, which WSL does not \
     have. It finds none, so JAX runs on the CPU or crashes.",
)
.upstream(REPORT)
.signatures(
    SymptomKind::NoGpu,
    &[Signature::only_if(PLUGIN_FAILED, |line| line.has("rocm")), Signature::new(NO_GPUS)],
)
.condition(holds)
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.clues(&[&JAX, &OLD_JAX, &CURRENT_JAX, &OTHER_EXCEPTION])
.fit(by_the_evidence)
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let (python, severity) = run.python_on_wsl()?;
    let plugin = python.jax_rocm_plugin.as_ref()?;
    (plugin.number()? < FIRST_JAX_FOR_WSL).then(|| {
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

/// The versions that follow the name of one of JAX's packages, as in `jax_rocm7_plugin-0.8.0`.
fn versions_in(line: &str) -> Vec<Version> {
    let line = line.to_lowercase().replace('_', "-");
    let version_after = |name: &str| {
        let rest = name.strip_prefix("lib").unwrap_or(name);
        let of_plugin = rest.strip_prefix("-rocm").and_then(|plugin| {
            let part = plugin.trim_start_matches(|c: char| c.is_ascii_digit());
            part.strip_prefix("-plugin").or(part.strip_prefix("-pjrt"))
        });
        let rest = of_plugin.unwrap_or(rest).trim_start().trim_start_matches("version");
        let version = Version::leading(rest.trim_start_matches([' ', '=', ':', '-', 'v']))?;
        matches!(version.parts(), [0, _, ..]).then_some(version)
    };
    line.split("jax").skip(1).filter_map(version_after).collect()
}

fn names_an_old_one(line: &str) -> bool {
    versions_in(line).iter().any(|version| *version < FIRST_JAX_FOR_WSL)
}

fn names_a_current_one(line: &str) -> bool {
    versions_in(line).iter().any(|version| *version >= FIRST_JAX_FOR_WSL)
}

/// With neither the plugin's own message nor a version, the text is only cut short.
fn by_the_evidence(diagnosis: Diagnosis, log: &LogFacts, stack: &Stack) -> Diagnosis {
    if !log.shows(FAULT.id) || log.says(FAULT.id, NO_GPUS) || OLD_JAX.is_in(log) {
        return diagnosis;
    }
    let summary = format!(
        "See which version of JAX is installed. If it is {FIRST_JAX_FOR_WSL} or later, the cause \
         is another, and is in the lines that follow this error"
    );
    let check = Fix::new("show-jax-version", summary)
        .run(format!("{} | grep -i jax", Pip::of(stack).command("list")));
    let upgrades = jax::upgrade(stack);
    Diagnosis { is_likeliest: true, ..diagnosis }
        .inferred()
        .fixed_by([check].into_iter().chain(upgrades))
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    // That report is from before ROCm 10 and its plugin.
    let is_confirmed = stack.rocm < Some(Version::new([10]));
    let confirm = |fix: Fix| if is_confirmed { fix.by_maintainer(REPORT) } else { fix };
    jax::upgrade(stack).into_iter().map(confirm).collect()
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let (is_old, says_so) = (OLD_JAX.is_in(log), log.says(FAULT.id, NO_GPUS));
    // The check is in the plugin, which may be older than a JAX that the text also names.
    let is_current = CURRENT_JAX.is_in(log) && !(says_so && is_old);
    let has_another_cause = !says_so && !is_old && OTHER_EXCEPTION.is_in(log);
    let is_in_question = log.shows(FAULT.id) || !stack.is_measured();
    Holds::no_if(is_in_question && (is_current || has_another_cause || !JAX.is_in(log)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands, fix_ids};

    const IN_THE_PLUGIN: &str = "WSL2\nERROR:jax._src.xla_bridge:475: Jax plugin configuration \
                                 error: Exception when calling jax_plugins.xla_rocm7.initialize()";

    fn failing(more: &str) -> Machine {
        Machine::log(&format!("{IN_THE_PLUGIN}\n{more}"))
    }

    #[test]
    fn the_plugin_knows_wsl_from_0_9_1() {
        assert!(Machine::recorded("old-frameworks").assert_has(&FAULT).summary.contains("0.8.0"));
        Machine::recorded("torch").assert_lacks(&FAULT);
    }

    #[test]
    fn an_error_of_the_plugin_counts_by_its_own_message_or_by_the_version() {
        for sure in [
            "ValueError: No AMD GPUs were found",
            "jax==0.8.0",
            "jax-rocm7-plugin  0.7.1",
            "No AMD GPUs were found\njax 0.9.2\njax-rocm7-plugin 0.8.0",
        ] {
            assert!(!failing(sure).assert_has(&FAULT).inferred, "{sure}");
        }
        for other in [
            "OSError: librccl.so.1: cannot open shared object file",
            "JAX version: 0.11.0",
            "jaxlib 0.9.1\nNo AMD GPUs were found",
            "Uninstalling jax-0.8.0\nSuccessfully installed jax-0.10.2",
        ] {
            failing(other).assert_lacks(&FAULT);
        }
        Machine::log(&IN_THE_PLUGIN.replace("rocm7", "rocm10")).assert_lacks(&FAULT);
        Machine::log("WSL2\nNo AMD GPUs were found by AMD SMI").assert_lacks(&FAULT);
    }

    #[test]
    fn with_neither_it_is_an_inference_and_the_version_is_asked_for_first() {
        let finding = failing("").assert_has(&FAULT);
        assert!(finding.inferred && fix_ids(&finding)[0] == "show-jax-version");
    }

    #[test]
    fn the_plugin_is_the_one_for_the_rocm_and_every_package_is_pinned() {
        let commands_on = |rocm, python| {
            let machine = Machine::recorded("old-frameworks")
                .runtime(|runtime| runtime.rocm = Version::leading(rocm))
                .python_setup(|setup| setup.python_version = Version::leading(python));
            let all = commands(&machine.assert_has(&FAULT));
            all.join("\n").replace("\"$HOME\"/venv/bin/python -m ", "")
        };
        assert_eq!(
            commands_on("7.2.4", "3.12"),
            "pip install jax==0.9.1 jaxlib==0.9.1 'jax-rocm7-plugin==0.9.1.*' \
             'jax-rocm7-pjrt==0.9.1.*'"
        );
        assert_eq!(
            commands_on("10.1.0", "3.12"),
            "pip install --extra-index-url https://stable.repo.amd.com/rocm/whl-next/ jax==0.11.1 \
             jaxlib==0.11.1 'jax-rocm10-plugin==0.11.1+rocm10.1.0' \
             'jax-rocm10-pjrt==0.11.1+rocm10.1.0'\n\
             pip uninstall jax-rocm7-plugin jax-rocm7-pjrt"
        );
        assert_eq!(commands_on("6.4.2", "3.12"), "rocdxg-doctor setup");
        for (rocm, python) in
            [("7.13.0", "3.12"), ("10.0.0", "3.12"), ("10.2.0", "3.12"), ("7.2.4", "3.10")]
        {
            assert_eq!(commands_on(rocm, python), "");
        }
    }
}
