//! A `docker run` line or a Compose file in a text.

use serde_json::Value;

use super::{Details, Extractor, Settled};
use crate::containers::{pasted_line, service_line};
use crate::facts::PastedContainer;

/// Less than the scanner is sure to have after a phrase, so that a file is read the same wherever
/// it lies in the text.
const LONGEST_FILE: usize = 12 << 10;

pub(super) static EXTRACTORS: &[Extractor] = &[
    ("docker run ", 30, of_a_line),
    ("podman run ", 30, of_a_line),
    ("services:", 300, of_a_file),
];

fn of_a_line(text: &str, details: &mut Details) -> Settled {
    pasted_line(text)
        .is_some_and(|options| offer(PastedContainer { options, service: None }, details))
}

fn of_a_file(text: &str, details: &mut Details) -> Settled {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.lines().map(|line| line.trim_start_matches('>'));
    let Some(first) = lines.next().filter(|line| line.trim() == "services:") else { return false };
    let is_inside = |line: &&str| {
        indent(line) > indent(first) || line.trim().is_empty() || line.trim().starts_with('#')
    };
    let block = Vec::from_iter(lines.take_while(is_inside)).join("\n");
    // An alias whose anchor comes before the services is an error, as it should be: we cannot tell
    // what it adds.
    let services = (block.len() <= LONGEST_FILE).then(|| serde_saphyr::from_str(&block).ok());
    let Some(Value::Object(services)) = services.flatten() else { return false };
    services.iter().any(|(name, service)| {
        let image = service["image"].as_str().unwrap_or_default();
        let options = service_line(service, image, |name| Some(name.into()));
        offer(PastedContainer { options, service: Some(name.clone()) }, details)
    })
}

/// Beside one for native Linux, the one for WSL is the one in use.
fn offer(new: PastedContainer, details: &mut Details) -> Settled {
    let is_for_wsl = |container: &PastedContainer| container.options.has_device("/dev/dxg");
    if new.options.is_for_a_gpu()
        && details.container.as_ref().is_none_or(|old| is_for_wsl(&new) && !is_for_wsl(old))
    {
        details.container = Some(new);
    }
    details.container.as_ref().is_some_and(is_for_wsl)
}
