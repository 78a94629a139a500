use crate::facts::{CheckId, EnvChange};
use crate::fix::{Fix, FixContext};
use crate::messages::Signature;
use crate::messages::clues::AMD;
use crate::model::{Detection, Diagnosis, Fault, Input, Order, Rule, Symptom, Target};
use crate::trials::Health;
use crate::variables::PRELOAD;

const LIBSTDCXX: &str = "libstdc++.so.6";

pub static FAULT: Fault = Fault::new(
    "conda-glibcxx",
    Detection::Check(CheckId::Runtime),
    "The libstdc++ that gets loaded is too old for ROCm",
    "A conda environment brings its own libstdc++, which wins over the system's and lacks a \
     GLIBCXX_ version that the HSA runtime or librocdxg needs.",
)
.upstream("ROCm/legacy-rocm-build/issues/3914")
.signatures(&[Signature::only_if("GLIBCXX_3.", |line| line.contains("not found"))])
.reads(&[Input::Variable(PRELOAD), Input::Package("libstdc++6")])
.rules(&[
    Rule::StopsStartup(predict),
    Rule::Try(Order::Usual, |symptom| {
        Vec::from_iter(
            preload_the_systems(symptom.target).filter(|_| symptom.health == Health::NoGpu),
        )
    }),
    Rule::CuredBy(cured_by),
    Rule::Excuse(|line, log| line.text.contains("required by /") && !AMD.is_in(log)),
])
.fixes(fixes);

fn predict(target: &Target) -> Option<Diagnosis> {
    let need = target.runtime().and(target.consumer.missing_glibcxx.first())?;
    let summary =
        format!("libstdc++ lacks {}, which {} needs", need.name, need.needed_by.file_name());
    let loaded = target.consumer.libstdcxx.known().map(|library| format!("loads {library}"));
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

fn cured_by(_: &Symptom, change: &EnvChange) -> Option<Diagnosis> {
    (change.prepended_to(PRELOAD)?.file_name() == LIBSTDCXX)
        .then(|| Diagnosis::fail(FAULT.title).fixed_by([]))
}

fn fixes(_: &FixContext) -> Vec<Fix> {
    vec![
        Fix::new("upgrade-conda-libstdcxx", "Give the conda environment a newer libstdc++")
            .run("conda install -c conda-forge 'libstdcxx-ng>=12'"),
        Fix::new(
            "link-system-libstdcxx",
            "Or link the system's into it, keeping the old one as a backup",
        )
        .run(r#"ln -sfb /usr/lib/x86_64-linux-gnu/libstdc++.so.6 "${CONDA_PREFIX:?}/lib/""#)
        .by_user("ROCm/legacy-rocm-build/issues/3914"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Does, Machine, commands};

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
}
