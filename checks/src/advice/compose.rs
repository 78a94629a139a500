//! A container's corrected options, as YAML for Compose.

use serde_json::{Value, json};

use crate::facts::{ComposeService, Correction, SHARED_MEMORY};
use crate::text::shell::HOME;

/// JSON's strings are YAML's too. Compose expands a single dollar sign, as is right only for the
/// `$HOME` that redaction writes.
fn scalar(text: &str) -> String {
    let (home, rest) = text.strip_prefix(HOME).map_or(("", text), |rest| (HOME, rest));
    json!(format!("{home}{}", rest.replace('$', "$$"))).to_string()
}

/// Those that a later one has not made pointless.
fn in_force(corrections: &[Correction]) -> impl Iterator<Item = &Correction> {
    let target = |correction: &'_ Correction| match correction {
        Correction::Mount { target, .. } | Correction::Unmount { target } => Some(target.clone()),
        _ => None,
    };
    let is_last = move |(at, correction): &(usize, &Correction)| {
        target(correction).is_none()
            || corrections[at + 1..].iter().all(|later| target(later) != target(correction))
    };
    corrections.iter().enumerate().filter(is_last).map(|(_, correction)| correction)
}

/// The lines that `corrections` add under each key of a service.
#[derive(Default)]
struct Additions {
    devices: Vec<String>,
    volumes: Vec<String>,
    environment: Vec<String>,
    shm_size: Option<String>,
}

impl Additions {
    fn of(corrections: &[Correction]) -> Self {
        let mut all = Self::default();
        for correction in in_force(corrections) {
            match correction {
                Correction::AddDevice { path } => {
                    all.devices.push(format!("- {}", scalar(&path.0)))
                }
                // The short form makes a directory in place of a file that is missing.
                Correction::Mount { source, target } => all.volumes.extend([
                    "- type: bind".into(),
                    format!("  source: {}", scalar(&source.0)),
                    format!("  target: {}", scalar(&target.0)),
                    "  read_only: true".into(),
                    "  bind: {create_host_path: false}".into(),
                ]),
                Correction::Variable { change, .. } => {
                    // With no value, and none in the shell, Compose removes the variable.
                    let value =
                        change.applied_to(None).map_or("null".into(), |value| scalar(&value));
                    all.environment.push(format!("{}: {value}", change.variable()));
                }
                Correction::RaiseSharedMemory => {
                    all.shm_size = Some(format!("shm_size: {SHARED_MEMORY}"))
                }
                _ => {}
            }
        }
        all
    }
}

fn block(heading: &str, lines: Vec<String>) -> Vec<String> {
    let heading = (!lines.is_empty()).then(|| heading.to_owned());
    heading.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

/// What the user is to add to the service by hand.
pub(crate) fn settings(corrections: &[Correction]) -> Vec<String> {
    let Additions { devices, volumes, environment, shm_size } = Additions::of(corrections);
    let blocks = [("devices:", devices), ("volumes:", volumes), ("environment:", environment)];
    blocks.into_iter().flat_map(|(heading, lines)| block(heading, lines)).chain(shm_size).collect()
}

/// What they are to take out of it, each in a few words.
pub(crate) fn removals(corrections: &[Correction]) -> Vec<String> {
    let removal = |correction: &Correction| match correction {
        Correction::RemoveDevice { path } => Some(format!("the device {path}")),
        Correction::RemoveGroup { name } => Some(format!("the group {name}")),
        Correction::RemoveNvidia => Some("the request for NVIDIA's GPU or runtime".into()),
        Correction::Unmount { target } => Some(format!("the volume at {target}")),
        _ => None,
    };
    corrections.iter().filter_map(removal).collect()
}

/// A volume can be replaced, but removed only by repeating all the others. Those would then keep
/// today's paths, whatever the user's file and variables later say, and data could go astray.
pub fn can_override(service: &ComposeService, corrections: &[Correction]) -> bool {
    service.takes_an_override()
        && !in_force(corrections).any(|correction| matches!(correction, Correction::Unmount { .. }))
}

/// A document for an override file. `service` is what `compose config` printed for `name`. A list
/// is replaced only if it loses an entry, so that the user's later edits of the others still count.
pub fn override_document(name: &str, service: &Value, corrections: &[Correction]) -> Vec<String> {
    let Additions { devices, volumes, environment, shm_size } = Additions::of(corrections);
    let has = |wanted: Correction| in_force(corrections).any(|correction| *correction == wanted);
    let without_nvidia = has(Correction::RemoveNvidia);
    let list = |key: &str, old: &Value, added: Vec<String>, goes: &dyn Fn(&Value) -> bool| {
        let old = old.as_array().map_or(&[][..], Vec::as_slice);
        let kept = old.iter().filter(|value| !goes(value)).map(|value| format!("- {value}"));
        match (old.iter().any(goes), Vec::from_iter(kept.chain(added.clone()))) {
            (false, _) => block(&format!("{key}:"), added),
            (true, all) if all.is_empty() => vec![format!("{key}: !reset []")],
            (true, all) => block(&format!("{key}: !override"), all),
        }
    };
    let text = |value: &Value, key: &str| {
        value.as_str().or(value[key].as_str()).unwrap_or_default().to_owned()
    };
    let mut lines = list("devices", &service["devices"], devices, &|value| {
        let source = text(value, "source");
        let path = source.split(':').next().unwrap_or_default().trim_end_matches('/');
        has(Correction::RemoveDevice { path: path.into() })
            || without_nvidia && path.contains("nvidia")
    });
    lines.extend(list("group_add", &service["group_add"], Vec::new(), &|value| {
        has(Correction::RemoveGroup { name: text(value, "") })
    }));
    lines.extend(block("volumes:", volumes));
    if without_nvidia {
        let reserved = &service["deploy"]["resources"]["reservations"]["devices"];
        let devices = list("devices", reserved, Vec::new(), &|_| true);
        let nested = ["reservations:", "resources:", "deploy:"];
        lines.extend(nested.into_iter().fold(devices, |inner, heading| block(heading, inner)));
        let is_for_nvidia = |key: &&str| match *key {
            "runtime" => text(&service[key], "").contains("nvidia"),
            _ => !service[key].is_null(),
        };
        lines.extend(
            ["runtime", "gpus"]
                .into_iter()
                .filter(is_for_nvidia)
                .map(|key| format!("{key}: !reset null")),
        );
    }
    lines.extend(block("environment:", environment).into_iter().chain(shm_size));
    block("services:", block(&format!("{}:", scalar(name)), lines))
}
