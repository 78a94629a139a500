use super::prelude::*;
use crate::advice::common::{examine_the_machine, preload};
use crate::evidence::owner::Owner;
use crate::facts::{FilePath, Need};
use crate::variables::PRELOAD;

const LIBSTDCXX: &str = "libstdc++.so.6";

pub static FAULT: Fault = Fault::new(
    "conda-glibcxx",
    Detection::Check(CheckId::Runtime),
    "The libstdc++ that gets loaded is too old for ROCm",
    "ROCm fails to load, with an error that a GLIBCXX_ version was not found. libstdc++ is the C++ \
     standard library, and a conda environment has its own copy, which is loaded instead of the \
     system's. That copy can lack a version that ROCm's runtime (libhsa-runtime64) or its WSL \
     library (librocdxg) needs. Without conda, the distribution's own copy can be too old for a \
     build of ROCm that was made for a newer distribution.",
)
.upstream("ROCm/legacy-rocm-build/issues/3914")
.signatures(
    SymptomKind::MissingLibrary,
    &[Signature::only_if("GLIBCXX_3.", |line| line.has("not found"))],
)
.reads(&[Input::Variable(PRELOAD), Input::Package("libstdc++6")])
.condition(|stack| Holds::no_if(!stack.is_amd && stack.output.says(FAULT.id, "required by /")))
.rules(&[
    Rule::StopsStartup(predict),
    Rule::Try(Order::Usual, |failed| {
        Vec::from_iter(
            preload_the_systems(failed.target).filter(|_| failed.health == Health::NoGpu),
        )
    }),
    Rule::CuredBy(cured_by),
])
.fixes(fixes);

fn predict(target: &Target) -> Option<Diagnosis> {
    let need = target.runtime().and(target.consumer.missing_glibcxx.first())?;
    let summary = format!(
        "libstdc++ is too old: it lacks {}, which {} needs",
        need.name,
        need.needed_by.file_name()
    );
    let loaded = target
        .consumer
        .libstdcxx
        .known()
        .map(|library| format!("The copy that gets loaded is {library}"));
    Some(Diagnosis::fail(summary).because_all(loaded).expecting_cure(preload_the_systems(target)))
}

/// The distribution's libstdc++, if the target loads another that is too old.
fn preload_the_systems(target: &Target) -> Option<EnvChange> {
    let system = target.install()?.libstdcxx_on_disk.as_ref()?;
    let is_another = target.consumer.libstdcxx.known()?.file != *system;
    // By its soname, so that the fix outlives the next update.
    (is_another && !target.consumer.missing_glibcxx.is_empty())
        .then(|| EnvChange::prepend(PRELOAD, system.parent().join(LIBSTDCXX)))
}

fn cured_by(_: &FailedTrial, change: &EnvChange) -> Option<Diagnosis> {
    (change.prepended_to(PRELOAD)?.file_name() == LIBSTDCXX)
        .then(|| Diagnosis::fail(FAULT.title).fixed_by([]))
}

/// The first GCC whose libstdc++ has a `GLIBCXX_3.4.N`. Builds of ROCm have needed up to 3.4.32.
fn gcc_with(need: Option<&Need>) -> &'static str {
    let number = need.and_then(|need| Version::after("GLIBCXX_3.4.", &need.name));
    match number.map_or(32, |number| number.parts()[0]) {
        ..=32 => "13.2",
        33 => "14",
        _ => "15",
    }
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let Some(program) = stack.program() else {
        return vec![
            upgrade_in_conda(r#""${CONDA_PREFIX:?}""#, None),
            examine_the_machine("If you do not use conda, find out which libstdc++ is loaded"),
        ];
    };
    let Some(loaded) = program.libstdcxx.known() else { return Vec::new() };
    let need =
        program.missing_glibcxx.iter().max_by_key(|need| Version::after("GLIBCXX_", &need.name));
    let has_it = |file: &&FilePath| {
        program.missing_glibcxx.iter().all(|need| need.on_disk.as_ref() == Some(file))
    };
    let systems = need.and_then(|need| need.on_disk.as_ref()).filter(has_it);
    let systems = systems.map(|file| preload(file.parent().join(LIBSTDCXX)));
    let newer = match stack.owner_of(&loaded.path) {
        Owner::Conda => Some(upgrade_in_conda(&loaded.path.parent().parent().quoted(), need)),
        _ if systems.is_some() => None,
        _ => Some(Fix::new(
            "use-newer-distribution",
            format!(
                "Use a build of ROCm that was made for this distribution, or a distribution with \
                 the libstdc++ of GCC {} or later",
                gcc_with(need)
            ),
        )),
    };
    newer.into_iter().chain(systems).collect()
}

/// `prefix` must already be quoted for the shell.
fn upgrade_in_conda(prefix: &str, need: Option<&Need>) -> Fix {
    Fix::new("upgrade-conda-libstdcxx", "Give the conda environment a newer libstdc++").run(
        format!(
            "conda install --prefix {prefix} -c conda-forge 'libstdcxx-ng>={}'",
            gcc_with(need)
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Consumer;
    use crate::testing::{Does, Machine, commands, fix_ids};

    #[test]
    fn the_systems_copy_is_tested_against_an_old_one() {
        let machine = Machine::recorded("conda-glibcxx");
        assert!(machine.assert_has(&FAULT).inferred);
        let finding = machine.run(Does::FindNoGpu.until(PRELOAD)).assert_has(&FAULT);
        assert!(finding.fixes[0].tested && commands(&finding)[0].contains("/libstdc++.so.6\""));
    }

    #[test]
    fn a_runtime_that_starts_overrules_it() {
        Machine::recorded("conda-glibcxx").run(|_| Does::Pass).assert_lacks(&FAULT);
    }

    #[test]
    fn in_a_log_another_package_may_need_the_version() {
        let line = "version `GLIBCXX_3.4.30' not found (required by /env/scipy/_x.so)";
        Machine::log(line).assert_lacks(&FAULT);
        Machine::log(&format!("{line}\ntorch 2.9.1+rocm7.2")).assert_has(&FAULT);
    }

    #[test]
    fn conda_is_asked_for_a_release_that_has_the_missing_version() {
        for (version, floor) in [("3.4.30", "13.2"), ("3.4.32", "13.2"), ("3.4.33", "14")] {
            let needs = |consumer: &mut Consumer| {
                consumer
                    .missing_glibcxx
                    .iter_mut()
                    .for_each(|need| need.name = format!("GLIBCXX_{version}"))
            };
            let finding = Machine::recorded("conda-glibcxx").consumers(needs).assert_has(&FAULT);
            assert!(commands(&finding)[0].ends_with(&format!("'libstdcxx-ng>={floor}'")));
        }
    }

    #[test]
    fn a_distribution_whose_own_is_too_old_gets_no_conda_command() {
        let loads_the_systems = |consumer: &mut Consumer| {
            consumer.missing_glibcxx.iter_mut().for_each(|need| need.on_disk = None);
            if let Fact::Known(library) = &mut consumer.libstdcxx {
                library.path = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6".into();
            }
        };
        let finding =
            Machine::recorded("conda-glibcxx").consumers(loads_the_systems).assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["use-newer-distribution"]);
    }
}
