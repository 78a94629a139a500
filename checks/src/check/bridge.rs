use super::{Case, Check, CheckId, Outcome, Weight};
use crate::diagnosis::Subject;
use crate::facts::{Bridge, ConsumerKind, DidsConf, Fact, Generation, Route};
use crate::faults;
use crate::remedy::Remedy;
use crate::report::Finding;

pub(super) static CHECK: Check = Check {
    about: "Whether the runtime finds librocdxg, its bridge to /dev/dxg, and whether the two fit. \
            This covers the exports that the runtime requires, libdxcore, and dids.conf.",
    needs: &[CheckId::Platform, CheckId::DxgDevice],
    wsl_only: true,
    weight: Weight::Foundation,
    run,
};

fn run(case: &Case) -> Outcome {
    let outcome = Outcome::merge(case.subjects.iter().map(judge));
    outcome
        .unwrap_or_else(|| Outcome::unknown("the installation was not examined"))
        .with(case.findings(CheckId::Bridge))
}

fn judge(subject: &Subject) -> Outcome {
    let consumer = subject.consumer;
    let trial = subject.inquiry.started(Route::Hsa);
    let mut mapped = trial.into_iter().flat_map(|trial| &trial.observed.libraries);
    let loaded = mapped.find(|file| file.file_name().starts_with("librocdxg"));
    let blocked = |why: &str| Outcome::unknown(why).unless_failed(&[CheckId::Runtime]);
    match (consumer.runtime.known().map(|runtime| runtime.generation), &consumer.bridge, loaded) {
        (Some(Generation::LegacyWsl), ..) => Outcome::pass("built into the legacy runtime"),
        (Some(Generation::LoadsBridge), Fact::Known(bridge), _) => {
            Outcome::pass(format!("{} in {}", bridge.label(), bridge.library.path.parent()))
                .with(ignored_lines(subject, bridge))
                .with(private_runtime(subject))
        }
        (_, _, Some(file)) => Outcome::pass(format!("the runtime loaded {file}")),
        (None | Some(Generation::KfdOnly), ..) => blocked("there is no runtime that could load it"),
        (_, Fact::Unknown(reason), _) => blocked(reason),
        (_, _, None) => blocked("librocdxg was not found"),
    }
}

fn ignored_lines(subject: &Subject, bridge: &Bridge) -> Option<Finding> {
    let conf = bridge.dids_conf.known()?;
    let first = conf.dropped.first()?;
    let summary = format!("librocdxg ignores line {} of dids.conf: {}", first.line, first.reason);
    let lines = conf
        .dropped
        .iter()
        .map(|line| format!("line {}: {} ({})", line.line, line.text, line.reason));
    let finding = faults::DIDS_LINE_IGNORED.info(&subject.setting, summary);
    Some(finding.because(DidsConf::path_for(&bridge.library.path).0).because_all(lines))
}

/// Our worker loads the runtime globally, which an app need not, so no trial can clear this.
fn private_runtime(subject: &Subject) -> Option<Finding> {
    let own =
        subject.consumer.runtime.known().filter(|_| subject.consumer.kind == ConsumerKind::App)?;
    let system = subject.facts.consumer(ConsumerKind::System)?.runtime.known()?;
    (own.library.file != system.library.file).then(|| {
        let summary = "The app has its own HSA runtime beside the system's; if it hangs loading a model, this is why";
        let mut finding = faults::TWO_HSA_RUNTIMES.info(&subject.setting, summary).inferred();
        finding.fixes[0].commands = vec![Remedy::Preload(system.library.path.clone()).command()];
        finding.fixes[0].summary = "Start the app with the system's runtime".into();
        finding.because(format!("the app loads {}", own.library)).because(format!("the system loads {}", system.library))
    })
}
