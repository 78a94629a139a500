//! What the report says of each app and environment that was found. Only one of them is tested, and
//! only that one decides the verdict.

use super::{standing, startup};
use crate::evidence::stack::Stack;
use crate::evidence::trials::Series;
use crate::facts::{
    CheckId, Consumer, ConsumerKind, Discovered, Fact, PciId, Request, Route, Software,
};
use crate::faults::cuda_build_installed;
use crate::model::{Found, Run, Severity, Target};
use crate::report::{App, AppStatus, Report, Verdict};

pub(super) fn add(run: &Run, report: &mut Report) {
    report.notes.extend(about_a_script(run).map(Into::into));
    if run.facts.program.is_some() || run.targets.iter().any(|target| target.consumer.named) {
        return;
    }
    let in_use = run.target(ConsumerKind::Python).map(|target| in_use(target, report));
    let others = run.facts.discovered().iter().map(|found| by_its_files(run, found));
    report.apps = in_use.into_iter().chain(others).collect();
    report.apps.sort_by_key(|app| app.status);
}

/// The reader may have come because of that very app. An environment may well be meant for the CPU.
pub(super) fn qualify_good_news(report: &mut Report) {
    let counts = |app: &&App| app.status == AppStatus::Fault && !app.is_only_an_environment;
    let faulty = Vec::from_iter(report.apps.iter().filter(counts));
    report.summary += &match faulty[..] {
        _ if report.verdict != Verdict::Ready => return,
        [] => return,
        [app] => format!(", but this app seems to have a fault: {}", app.name),
        _ => format!(", but {} of your apps seem to have a fault", faulty.len()),
    };
}

fn untested(name: &str, command: String) -> App {
    let (name, summary) = (name.into(), "It was not tested".into());
    App {
        name,
        status: AppStatus::Untested,
        summary,
        fault: None,
        inferred: false,
        command,
        is_only_an_environment: false,
    }
}

/// The environment that the run is about.
fn in_use(target: &Target, report: &Report) -> App {
    let app = untested("The active Python environment", target.consumer.command());
    let as_it_is = |series: &Series| series.verified() && series.last.plan.changes.is_empty();
    let failures = report.findings.iter().filter(|finding| finding.severity == Severity::Fail);
    match failures.min_by_key(|finding| finding.allowed) {
        Some(failure) => App {
            status: AppStatus::Fault,
            summary: failure.summary.clone(),
            fault: Some(failure.id),
            inferred: failure.inferred,
            ..app
        },
        None if target.results.on(Route::Torch).any(as_it_is) => {
            let summary = "Its PyTorch gave right results on the GPU".into();
            App { status: AppStatus::Works, summary, ..app }
        }
        None => app,
    }
}

fn by_its_files(run: &Run, found: &Discovered) -> App {
    let app = untested(&found.software.to_string(), found.command(run.facts));
    let is_only_an_environment = matches!(found.software, Software::Python | Software::Conda);
    let app = App { is_only_an_environment, ..app };
    match first_fault(run, found) {
        Some((id, summary, inferred)) => {
            App { status: AppStatus::Fault, summary, fault: Some(id), inferred, ..app }
        }
        None => app,
    }
}

/// What a passive run that named it would say first: an id, a summary, and whether that is inferred.
fn first_fault(run: &Run, found: &Discovered) -> Option<(&'static str, String, bool)> {
    let torch = found.python.as_ref().and_then(|python| python.torch.known());
    if let Some(build) = torch.filter(|build| build.hip.is_none()) {
        let has_nvidia = run.facts.adapters().iter().any(|gpu| gpu.vendor() == Some(PciId::NVIDIA));
        let summary = format!("PyTorch {} is not built for AMD GPUs", build.version);
        let is_for_the_other_card = has_nvidia && build.cuda.is_some();
        return (!is_for_the_other_card).then_some((
            cuda_build_installed::FAULT.id,
            summary,
            false,
        ));
    }
    let mut facts = run.facts.clone();
    let Fact::Known(install) = &mut facts.install else { return None };
    let consumer = Consumer { named: true, ..found.consumer.clone() };
    install.consumers.retain(|other| other.kind == ConsumerKind::System);
    install.consumers.push(consumer.clone());
    install.python = found.python.clone().into();
    install.bridges_on_disk = found.bridges_on_disk.clone();
    install.discovered.clear();
    facts.trials.clear();
    let request = Request { passive: true, ..Request::default() };
    let target = Target::new(&facts, &request, &consumer, |_| false);

    // A server is usually a service, whose variables are not those of this shell.
    let is_a_server = matches!(found.software, Software::Ollama | Software::Lemonade);
    // Without a ROCm of its own, it would only repeat what is said of the system's.
    let predictions = consumer.links_rocm.then(|| startup::predictions(&target));
    let mut predictions = predictions.into_iter().flatten();
    let at_startup = predictions.find(|(_, claim)| !is_a_server || claim.expected_cure.is_none());
    at_startup.map(|(fault, claim)| (fault.id, claim.summary, true)).or_else(|| {
        let stack = Stack::of(&facts);
        let run = Run { facts: &facts, request: &request, targets: vec![target], stack };
        let is_its_own = |Found { finding, placement }: &Found| {
            // An app that is not seen to link ROCm may still load it, so that warning is left out.
            let is_known = consumer.links_rocm || finding.severity == Severity::Fail;
            is_known && finding.counts() && placement.check == Some(CheckId::Frameworks)
        };
        let faults = standing::findings(&run).into_iter().filter(is_its_own);
        let gravest = faults.min_by_key(|fault| fault.finding.severity)?.finding;
        Some((gravest.id, gravest.summary, gravest.inferred))
    })
}

fn about_a_script(run: &Run) -> Option<String> {
    let app = run.target(ConsumerKind::App)?.consumer;
    // Ollama's libraries are found by its folder, whatever starts it.
    let script = app.program.as_ref().filter(|program| !program.is_ollama())?;
    app.is_script.then(|| {
        format!(
            "{} is a script, so what it starts was not tested. To start it and test that: \
             rocdxg-doctor run -- {}",
            script.file_name(),
            script.quoted()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{FilePath, Install};
    use crate::redact::{Identity, Reader};
    use crate::testing::{Machine, known};

    fn found_on(machine: &Machine, software: Software) -> Discovered {
        let consumer =
            Consumer { named: false, ..machine.facts.consumers().last().unwrap().clone() };
        let python = machine.facts.python().cloned();
        Discovered { software, consumer, python, bridges_on_disk: Vec::new() }
    }

    /// The healthy machine, on which the last program of each of these was found.
    fn with(software: Software, machines: &[&str]) -> Machine {
        let found = machines.iter().map(|name| found_on(&Machine::recorded(name), software));
        Machine::healthy().install(|install| install.discovered = found.clone().collect())
    }

    /// A plain run on a machine whose recording names its Ollama.
    fn beside_ollama(name: &str) -> Machine {
        let machine = Machine::recorded(name).without_program();
        let ollama = found_on(&machine, Software::Ollama);
        let machine = machine.install(|install| {
            install.consumers.truncate(1);
            install.discovered = vec![ollama.clone()];
        });
        machine.passive()
    }

    fn statuses(machine: &Machine) -> Vec<AppStatus> {
        machine.report().apps.iter().map(|app| app.status).collect()
    }

    #[test]
    fn a_fault_in_what_was_only_found_qualifies_the_verdict_and_is_no_finding() {
        let report = with(Software::Comfyui, &["torch-old-runtime"]).report();
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Ready, 0));
        assert!(report.summary.ends_with("but this app seems to have a fault: ComfyUI"));
        let [app] = &report.apps[..] else { panic!("{:?}", report.apps) };
        assert!(
            app.name == "ComfyUI" && app.inferred && app.summary.contains("does not support WSL")
        );
        assert_eq!(app.command, r#"rocdxg-doctor run --python "$HOME"/venv"#);
    }

    #[test]
    fn every_app_is_listed_and_those_with_a_fault_come_first() {
        use AppStatus::*;
        let machine = with(Software::Conda, &["torch", "apu-amd-smi", "torch", "torch-cpu"]);
        assert_eq!(statuses(&machine), [Fault, Untested, Untested, Untested]);
        assert_eq!(machine.report().summary, Machine::healthy().report().summary);
    }

    #[test]
    fn only_an_environment_whose_pytorch_passed_as_it_is_works() {
        let unnamed = |name| Machine::recorded(name).consumers(|consumer| consumer.named = false);
        assert_eq!(statuses(&unnamed("torch")), [AppStatus::Works]);
        assert_eq!(statuses(&unnamed("torch").passive()), [AppStatus::Untested]);
        assert_eq!(statuses(&unnamed("pytorch-abort")), [AppStatus::Fault]);
        assert_eq!(statuses(&Machine::recorded("ollama")), []);
    }

    #[test]
    fn an_ollama_that_runs_on_the_cpu_has_a_fault_and_is_examined_as_a_service() {
        let apps = beside_ollama("ollama-igpu").report().apps;
        assert_eq!(apps[0].fault, Some("ollama-skips-integrated-gpu"));
        assert_eq!(apps[0].command, "rocdxg-doctor run --unit ollama");

        let by_hand = beside_ollama("ollama").install(|install| {
            let ollama = install.ollama.as_mut().unwrap();
            (ollama.has_rocm_bundle, ollama.service_enables_detection) = (false, Fact::Absent);
        });
        let apps = by_hand.report().apps;
        assert!(apps[0].summary.ends_with("runs on the CPU") && apps[0].command.contains("--app"));
        assert_eq!(statuses(&beside_ollama("ollama")), [AppStatus::Untested]);
    }

    #[test]
    fn a_server_is_not_judged_by_the_variables_of_this_shell() {
        let has_a_fault = |software| {
            let machine = with(software, &["ollama"]).unset(crate::variables::DETECTION);
            statuses(&machine) == [AppStatus::Fault]
        };
        assert!(has_a_fault(Software::Python) && !has_a_fault(Software::Ollama));
    }

    #[test]
    fn a_script_points_to_running_it_unless_it_is_ollama() {
        let notes = |path: &str, is_script| {
            let change = |install: &mut Install| {
                (install.consumers[1].program, install.consumers[1].is_script) =
                    (Some(path.into()), is_script)
            };
            let mut notes =
                Machine::recorded("ollama").without_program().install(change).report().note_texts();
            notes.retain(|note| note.contains("is a script"));
            notes
        };
        assert!(notes("/a b/webui.sh", true)[0].ends_with("rocdxg-doctor run -- '/a b/webui.sh'"));
        assert!(notes("/a/ollama", true).is_empty() && notes("/a/server", false).is_empty());
    }

    #[test]
    fn a_command_with_a_private_name_works_for_its_owner_and_shows_its_gap_to_others() {
        let mut machine = with(Software::Python, &["torch"]);
        known(&mut machine.facts.install).unwrap().discovered[0].consumer.program =
            Some(FilePath::from("/srv/marlo/bin/python"));
        let identity = Identity { users: vec!["marlo".into()], ..Identity::default() };
        let app =
            |reader| identity.redact_report(&machine.report(), reader).unwrap().apps.remove(0);
        assert!(app(Reader::Owner).command.ends_with("--python /srv/marlo"));
        assert!(app(Reader::Public).command.ends_with("--python /srv/REDACTED"));
    }
}
