use super::prelude::*;
use super::vm_swapping::is_swapping;
use crate::evidence::activity::Task;
use crate::facts::{Bytes, FilePath};
use crate::model::Sampled;

/// In each second. At the drives' speed, it takes a good part of that second.
const MUCH: Bytes = Bytes::mib(20);

const FOLDERS_OF_MODELS: [&str; 3] = ["HF_HOME", "HF_HUB_CACHE", "OLLAMA_MODELS"];

pub static FAULT: Fault = Fault::new(
    "model-on-windows-drive",
    Detection::Check(CheckId::Frameworks),
    "Models on a Windows drive load slowly",
    "WSL reads /mnt/c and the other Windows drives through Windows, at a speed that users have \
     measured at 90 to 250 MB/s. A large model then takes minutes to load, which looks like a \
     hang.",
)
.upstream("microsoft/WSL/issues/4197")
.notices(Severity::Info, &[Signature::only_if("/mnt/", names_a_model)])
.reads(&[Input::Variables(&FOLDERS_OF_MODELS)])
.rules(&[Rule::Machine(detect), Rule::Activity(while_it_runs)])
.fixes(|_| {
    vec![Fix::new(
        "move-models-into-wsl",
        "Keep the models and the data in your Linux home directory",
    )]
});

fn is_on_a_drive(path: &str) -> bool {
    FilePath::from(path.get(..7).unwrap_or_default()).is_on_a_windows_drive()
}

fn names_a_model(line: &str) -> bool {
    // A shell's prompt has its folder before the dollar sign.
    let is_a_model = |rest: &str| {
        rest.split('$').next().is_some_and(|path| path.has(".safetensors|.gguf|.ckpt"))
    };
    line.match_indices("/mnt/").any(|(at, _)| is_on_a_drive(&line[at..]) && is_a_model(&line[at..]))
}

fn detect(run: &Run) -> Vec<Diagnosis> {
    let is_there = |name: &&str| run.facts.variable(name).into_known().is_some_and(is_on_a_drive);
    let by_variable = FOLDERS_OF_MODELS
        .into_iter()
        .find(is_there)
        .map(|name| format!("{name} points to a Windows drive"));
    let script = run.facts.program.as_ref().and_then(|program| program.script.as_ref());
    let by_script = script
        .filter(|script| is_on_a_drive(&script.0))
        .map(|_| "The program is on a Windows drive, so its models may be there too".into());
    let place = by_variable.or(by_script).filter(|_| run.facts.uses_dxg());
    Vec::from_iter(place.map(|place| Diagnosis::info(FAULT.title).because(place)))
}

fn while_it_runs(sampled: &Sampled) -> Option<Diagnosis> {
    let Sampled { program, activity, .. } = *sampled;
    let (file, waits) = (activity.file_on_a_drive.as_ref(), [Task::OnADrive, Task::OnADisk]);
    let reads_much = activity.read_from_drives.0 / (activity.millis / 1000).max(1) >= MUCH.0;
    let was_seen = reads_much || activity.share_of(&[Task::OnADrive]) >= 0.3;
    // The pages of a mapped file are waited for as any disk's are.
    let is_likely = file.is_some() && activity.share_of(&waits) >= 0.3 && !is_swapping(activity);
    (sampled.run.facts.uses_dxg() && (was_seen || is_likely)).then(|| {
        let time = activity.duration();
        let how = match reads_much {
            true => format!("It read {} from there in {time}", activity.read_from_drives),
            false => format!(
                "It waited for files for {:.0}% of {time}",
                activity.share_of(&waits) * 100.0
            ),
        };
        Diagnosis::warn(format!(
            "{} is slowed down by reading from a Windows drive",
            program.name()
        ))
        .inferred_if(!was_seen)
        .because(how)
        .because_all(file.map(|file| format!("It is using {file}")))
        .because_all(activity.whereabouts_of(&waits))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn only_a_drive_of_windows_counts() {
        Machine::healthy().set("OLLAMA_MODELS", "/mnt/d/models").assert_has(&FAULT);
        Machine::healthy().set("OLLAMA_MODELS", "/mnt/data/models").assert_lacks(&FAULT);
        Machine::log("Loading weights from /mnt/c/sd/models/v1-5.safetensors").assert_has(&FAULT);
        Machine::log("cd /mnt/c/work").assert_lacks(&FAULT);
    }

    #[test]
    fn a_program_that_waits_for_a_drive_gets_one_warning_and_an_open_file_alone_gets_none() {
        use crate::testing::activity::*;
        let with_a_file = |mut activity: crate::facts::Activity| {
            activity.file_on_a_drive = Some("/mnt/c/model.gguf".into());
            Machine::sampled(activity).set("HF_HOME", "/mnt/c/hub")
        };
        for (wchan, is_inferred) in [("p9_client_rpc", false), ("folio_wait_bit_common", true)] {
            let findings = with_a_file(always(blocked_in(wchan))).report().findings;
            let [only] = &findings[..] else { panic!("{findings:?}") };
            assert_eq!(
                (only.id, only.severity, only.inferred),
                (FAULT.id, Severity::Warn, is_inferred)
            );
        }
        assert_eq!(with_a_file(always(asleep())).assert_has(&FAULT).severity, Severity::Info);
        Machine::sampled(always(blocked_in("folio_wait_bit_common"))).assert_lacks(&FAULT);
    }
}
