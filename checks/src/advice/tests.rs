//! No fix does harm. The rules here are written from AMD's releases and from what the commands do,
//! and share nothing with the code that chooses the fixes.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Fix, FixPlace};
use crate::evidence::stack::Stack;
use crate::facts::{Fact, Installer, LogFacts, Origin, Route, Step, Version};
use crate::model::Diagnosis;
use crate::testing::settings::{Configuration, Rocm, any_setting};
use crate::testing::{Does, Machine, known, plan_behind};
use crate::{faults, judge};

/// What only the scripts of `setup` may do on WSL, so that every command gives the same steps.
const FOR_SETUP: [&str; 5] =
    ["amdgpu-install", "install amdrocm10", "'torch[", "ollama.com/", "purge rocdxg-roct"];
const INSTALL_STANDALONE: &str = "rocdxg-roct_1.2.2_amd64.deb";

/// What every fault would offer, whether or not the machine has it.
fn usual_fixes(stack: &Stack) -> Vec<Fix> {
    faults::all()
        .flat_map(|fault| judge::finding(fault, Diagnosis::fail(""), stack).fixes)
        .collect()
}

fn runs(fix: &Fix, words: &str) -> bool {
    fix.commands.iter().any(|command| command.contains(words))
}

fn names_windows(text: &str) -> bool {
    text.contains("Windows") || text.contains("wsl --") || text.contains("wslconfig")
}

/// The rule that `fix` breaks on any machine with this setting, if it breaks one.
fn harm(fix: &Fix, setting: &Configuration) -> Option<&'static str> {
    let from = |rocm: Option<Rocm>, release| rocm.is_some_and(|rocm| rocm.is_from(release));
    let installs_rocm = runs(fix, "--for system >");
    let has_in_tree_package = setting.packages().iter().any(|(name, _)| name == "amdrocm-wsl");
    let installs_torch = runs(fix, "'torch[") || runs(fix, "setup --python");
    let [distribution, ..] = setting.distribution;
    let rules = [
        (
            "installs ROCm for a GPU that none works on",
            installs_rocm && setting.device_id == 0x67DF,
        ),
        (
            "has a recipe of its own",
            !setting.is_native && FOR_SETUP.iter().any(|words| runs(fix, words)),
        ),
        ("runs a script for WSL elsewhere", setting.is_native && runs(fix, "bash rocdxg-setup")),
        (
            "overwrites the system's own bridge",
            runs(fix, INSTALL_STANDALONE) && (from(setting.system, "10.1") || has_in_tree_package),
        ),
        (
            "gives the standalone bridge to a ROCm with its own",
            runs(fix, INSTALL_STANDALONE) && from(setting.in_use(), "7.14"),
        ),
        (
            "installs the bridge that is there",
            runs(fix, INSTALL_STANDALONE) && setting.standalone == Some("1.2.2"),
        ),
        (
            "mounts ROCm 10.1's bridge into an older image",
            runs(fix, "librocdxg.so,dst=")
                && from(setting.system, "10.1")
                && setting.standalone.is_none(),
        ),
        ("makes a directory where a file is missing", runs(fix, "docker ") && runs(fix, " -v ")),
        (
            "asks for amdrocm-wsl where there is none",
            runs(fix, "amdrocm-wsl")
                && (setting.bundle.is_some()
                    || !from(setting.system, "7.14")
                    || from(setting.system, "10.1")),
        ),
        (
            "replaces the torch that vLLM pins",
            installs_torch && setting.has_python() && setting.has_vllm,
        ),
        (
            "leaves a companion of torch behind",
            runs(fix, "'torch[")
                && setting.has_python()
                && !setting.companions.iter().all(|name| runs(fix, name)),
        ),
        (
            "takes whichever torch is newest",
            runs(fix, "pip install") && runs(fix, "torch") && !runs(fix, "=="),
        ),
        (
            "uses a pip that is not there, or that refuses",
            runs(fix, "/venv/bin/python -m pip") && setting.installer != Installer::Pip,
        ),
        (
            "brings in Ubuntu's ROCm 5.7 with Open MPI",
            runs(fix, "install libopenmpi") && setting.distribution[2] == "noble",
        ),
        (
            "asks for the amdrocm-wsl that has no files, or for another release's",
            runs(fix, "amdrocm-wsl")
                && !runs(
                    fix,
                    if from(setting.system, "10.0") {
                        "amdrocm-wsl10.0"
                    } else {
                        "amdrocm-wsl7.14"
                    },
                ),
        ),
        (
            "makes or fills an environment in a folder that may exist",
            fix.commands.iter().any(|command| {
                command.contains("-venv")
                    && command.contains("~/")
                    && !command.starts_with("mkdir ~/")
            }),
        ),
        (
            "uses a uv that may not be there",
            (runs(fix, "uv venv") || runs(fix, "uv pip")) && !runs(fix, "command -v uv || "),
        ),
        (
            "uses a venv module that may not be there",
            runs(fix, "-m venv")
                && ["ubuntu", "debian"].contains(&distribution)
                && !runs(fix, "--no-remove python3"),
        ),
        (
            "uses apt without it",
            runs(fix, "apt install -y") && ["fedora", "arch"].contains(&distribution),
        ),
        ("uses dnf without it", runs(fix, "dnf ") && distribution != "fedora"),
        (
            "names Windows on native Linux",
            setting.is_native
                && (fix.place == FixPlace::Windows
                    || names_windows(&fix.summary)
                    || fix.commands.iter().any(|command| names_windows(command))),
        ),
    ];
    rules.into_iter().find_map(|(rule, is_broken)| is_broken.then_some(rule))
}

const BEHAVIOURS: [Does; 8] = [
    Does::Pass,
    Does::FindNoGpu,
    Does::Crash(""),
    Does::Refuse(Step::Load, "invalid ELF header"),
    Does::Hang(Step::Wait, 64),
    Does::Wedge(Step::Upload, 513),
    Does::HangAtExit,
    Does::Miscompute(512),
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(10),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn no_fault_has_a_fix_that_would_harm_any_machine(setting in any_setting()) {
        for fix in usual_fixes(&Stack::of(&setting.machine().facts)) {
            prop_assert_eq!(harm(&fix, &setting), None, "{:?}", fix);
        }
    }

    #[test]
    fn a_fix_that_installs_says_all_that_setup_says_must_come_first(setting in any_setting()) {
        let machine = setting.machine();
        let mut fixes = usual_fixes(&Stack::of(&machine.facts));
        fixes.retain(|fix| runs(fix, "bash rocdxg-setup"));
        // One fix of each kind is enough, and a plan takes a while.
        fixes.sort_by_key(|fix| fix.id.clone());
        fixes.dedup_by_key(|fix| fix.id.clone());
        for fix in fixes {
            let plan = plan_behind(&fix, &machine).unwrap();
            let recipe = plan.recipe.unwrap();
            let effect = recipe.summary.split_once(" It ").unwrap().1.trim_end_matches('.');
            prop_assert!(recipe.runs_here && fix.summary.contains(effect), "{effect}: {fix:?}");
            // A fault of Windows is a finding of its own in a report.
            for step in plan.first.iter().filter(|fix| fix.id.0 != "update-windows") {
                prop_assert!(fix.summary.contains(&step.summary), "{step:?} is not in {fix:?}");
            }
        }
    }

    #[test]
    fn no_fix_for_a_library_that_torch_lacks_does_harm(setting in any_setting()) {
        let import = Does::Refuse(Step::Import, "libmpi.so.40: cannot open shared object file");
        let report = setting.machine().run(import.through(Route::Torch).always()).report();
        for fix in report.findings.iter().flat_map(|finding| &finding.fixes) {
            prop_assert_eq!(harm(fix, &setting), None, "{:?}", fix);
        }
    }

    #[test]
    fn no_report_offers_a_fix_that_harms_or_is_in_place(
        setting in any_setting(),
        does in prop::option::of(select(&BEHAVIOURS[..])),
    ) {
        let machine = does.iter().fold(setting.machine(), |machine: Machine, does| machine.run(|_| *does));
        let works = machine.facts.trials.iter().any(|trial| !trial.observed.sizes_verified.is_empty());
        for finding in machine.report().findings {
            prop_assert!(!setting.is_native || !names_windows(&finding.summary), "{}", finding.summary);
            for fix in finding.fixes {
                prop_assert_eq!(harm(&fix, &setting), None, "{}: {:?}", finding.id, fix);
                let changes = ["bash rocdxg-setup", "apt remove", "pip install"];
                let changes_packages = changes.iter().any(|words| runs(&fix, words));
                prop_assert!(!(works && changes_packages), "it changes what works: {:?}", fix);
                for (name, value) in &setting.variables {
                    prop_assert!(!runs(&fix, &format!("export {name}={value}")), "{:?}", fix);
                }
                for (name, _) in setting.packages() {
                    prop_assert!(!runs(&fix, &format!(" install {name}")), "{:?}", fix);
                }
            }
        }
    }
}

/// A log shows only part of a machine, so the rest may be anything.
#[test]
fn no_fix_for_a_log_removes_a_rocm_or_guesses_at_its_bridge() {
    for rocm in ["", "6.4.2", "7.2.4", "7.13", "7.14", "10.0", "10.1", "10.2"].map(Version::leading)
    {
        for librocdxg in ["", "1.1.1", "1.2.2"].map(Version::leading) {
            for origin in [None, Some(Origin::Wsl), Some(Origin::NativeLinux)] {
                let log = LogFacts { rocm, librocdxg, origin, ..LogFacts::default() };
                for fix in usual_fixes(&crate::logs::stack::of_text(&log)) {
                    let takes_the_standalone = match rocm {
                        Some(rocm) => Some(rocm) < Version::leading("7.14"),
                        None => false,
                    };
                    let is_there = librocdxg == Version::leading("1.2.2");
                    assert!(
                        !runs(&fix, INSTALL_STANDALONE) || (takes_the_standalone && !is_there),
                        "{log:?}: {fix:?}"
                    );
                    assert!(
                        FOR_SETUP[..2].iter().all(|command| !runs(&fix, command))
                            && !runs(&fix, "remove libhsa"),
                        "{log:?}: {fix:?}"
                    );
                    assert!(
                        origin != Some(Origin::NativeLinux) || !names_windows(&fix.summary),
                        "{fix:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn amds_wheels_without_pytorch_are_not_given_it() {
    let advice = |machine: Machine| {
        let stack = Stack::of(&machine.facts);
        crate::install::rocm::update_owner(stack.runtime.as_ref().unwrap(), &stack)[0]
            .id
            .to_string()
    };
    let with_torch = Machine::recorded("apu-amd-smi");
    let without = with_torch
        .clone()
        .install(|install| known(&mut install.python).unwrap().torch = Fact::Absent);
    assert_eq!([with_torch, without].map(advice), ["install-rocm-torch", "update-app"]);
}
