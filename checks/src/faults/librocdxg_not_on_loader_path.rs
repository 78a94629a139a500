use super::{librocdxg_missing, missing_rocm_libs};
use crate::facts::{CheckId, EnvChange, FilePath, Generation};
use crate::fix::{Action, Fix};
use crate::messages::shared::BRIDGE_NOT_LOADED;
use crate::messages::{Clue, Signature};
use crate::model::{Detection, Diagnosis, Fault, Input, Likelihood, Order, Rule, Symptom, Target};
use crate::trials::Health;
use crate::variables::LIBRARY_PATH;

const BARE_NAME: &str = "librocdxg.so";

static INSTALLED: Clue = Clue::new(
    "clue:bridge-installed",
    &[
        Signature::only_if("rocdxg-roct", |line| {
            line.contains("ii ") || line.contains("Setting up")
        }),
        Signature::only_if("/lib/librocdxg.so", |line| {
            !line.contains("No such file") && !line.contains("docker")
        }),
    ],
);

pub static FAULT: Fault = Fault::new(
    "librocdxg-not-on-loader-path",
    Detection::Check(CheckId::Bridge),
    "librocdxg is installed, but the loader cannot find it",
    "The runtime asks for librocdxg.so by bare name. The loader's cache is stale, a launcher \
     overwrote LD_LIBRARY_PATH, or only the versioned name exists. The messages are those of \
     librocdxg-missing.",
)
.upstream("ROCm/librocdxg/issues/46")
.reads(&[Input::Variable(LIBRARY_PATH)])
.rules(&[
    Rule::StopsStartup(predict),
    Rule::Try(Order::Usual, |symptom| {
        Vec::from_iter(
            loadable_copy(symptom.target)
                .filter(|_| symptom.health == Health::NoGpu)
                .map(add_its_folder),
        )
    }),
    Rule::CuredBy(cured_by),
    Rule::Notes(&INSTALLED),
    Rule::Causes {
        message: &BRIDGE_NOT_LOADED,
        rank: 2,
        weigh: |log| Likelihood::Likely.when(INSTALLED.is_in(log)),
    },
])
.fixes(|context| vec![put_on_path(&context.bridge_path())]);

fn predict(target: &Target) -> Option<Diagnosis> {
    let runtime = librocdxg_missing::runtime_without_bridge(target)?;
    let diagnosis = match loadable_copy(target) {
        Some(file) => Diagnosis::fail(format!(
            "librocdxg is in {}, where the loader does not look",
            file.parent()
        ))
        .fixed_by([put_on_path(file), register(file.parent())])
        .expecting_cure(Some(add_its_folder(file))),
        None => {
            let file = target.install()?.bridges_on_disk.first()?;
            Diagnosis::fail(format!(
                "{file} exists, but no working link to it is named {BARE_NAME}"
            ))
            .fixed_by([link_to(file), put_on_path(file)])
        }
    };
    Some(
        diagnosis
            .because(librocdxg_missing::what_it_asks_for(runtime))
            .hiding(&[&librocdxg_missing::FAULT]),
    )
}

/// A librocdxg.so that the loader does not find, preferably the one beside the runtime.
fn loadable_copy<'a>(target: &Target<'a>) -> Option<&'a FilePath> {
    let runtime = target
        .runtime_that(Generation::LoadsBridge)
        .filter(|_| target.consumer.bridge.known().is_none())?;
    let copies =
        target.install()?.bridges_on_disk.iter().filter(|file| file.file_name() == BARE_NAME);
    copies.min_by_key(|file| file.parent() != runtime.library.path.parent())
}

fn cured_by(symptom: &Symptom, change: &EnvChange) -> Option<Diagnosis> {
    let folder =
        change.prepended_to(LIBRARY_PATH).filter(|_| BRIDGE_NOT_LOADED.is_in(&symptom.output))?;
    let diagnosis =
        Diagnosis::fail(format!("{} does not find the librocdxg in {folder}", symptom.route()));
    Some(
        diagnosis
            .fixed_by([put_on_path(&folder.join(BARE_NAME))])
            .hiding(&[&missing_rocm_libs::FAULT]),
    )
}

fn add_its_folder(file: &FilePath) -> EnvChange {
    EnvChange::prepend(LIBRARY_PATH, file.parent())
}

fn put_on_path(file: &FilePath) -> Fix {
    Fix::for_change(add_its_folder(file)).by_maintainer("ROCm/librocdxg/issues/46")
}

fn register(folder: FilePath) -> Fix {
    let path = "/etc/ld.so.conf.d/rocdxg.conf".into();
    Fix::new("register-library-folder", "Or register the folder with the loader, for every program")
        .then(Action::WriteFile { path, lines: vec![folder.0], needs_root: true })
        .run("sudo ldconfig")
}

fn link_to(file: &FilePath) -> Fix {
    let (link, needs_root) = (file.parent().join(BARE_NAME), !file.0.contains("site-packages"));
    Fix::new("link-librocdxg", "Give it the name that the runtime asks for").then(Action::Link {
        link,
        target: file.clone(),
        needs_root,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands, fix_ids};

    #[test]
    fn the_folder_is_tested_and_can_also_be_registered() {
        let finding = Machine::recorded("bridge-off-path").assert_has(&FAULT);
        assert_eq!(fix_ids(&finding), ["extend-ld-library-path", "register-library-folder"]);
        assert!(finding.fixes[0].tested && !finding.fixes[1].tested);
        Machine::recorded("bridge-missing").assert_lacks(&FAULT);
    }

    #[test]
    fn a_versioned_copy_gets_its_link() {
        let finding = Machine::recorded("bridge-link-dangling").assert_has(&FAULT);
        assert_eq!(
            commands(&finding)[0],
            "sudo ln -sfn /opt/rocm/lib/librocdxg.so.1 /opt/rocm/lib/librocdxg.so"
        );
    }

    #[test]
    fn in_a_log_an_installed_package_points_here() {
        Machine::log("ii  rocdxg-roct 1.2.2\nCannot load librocdxg.so").assert_has(&FAULT);
        Machine::log("Cannot load librocdxg.so").assert_lacks(&FAULT);
    }
}
